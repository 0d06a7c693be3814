"""The findings and `build/` of the last release must open whole. They are taken from git."""

import io
import json
import os
import shutil
import subprocess
import tarfile
from contextlib import suppress

import pytest

from reaudit.loading.datasets import Loader
from reaudit.report.wiki import Wiki
from reaudit.runner.build import read_build
from reaudit.runner.run import run
from reaudit.runner.session import open_session
from tests.conftest import need
from tests.lab import Lab
from tests.public_data import ROOT

RELEASE = "14f8413"
# Its data is public, and its analyses are quick.
QUICK = "species-correlations"


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.setenv("REAUDIT_CACHE", str(tmp_path / "pins"))
    command = ["git", "archive", RELEASE, "findings", "build"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True).stdout
    need(archive, f"this copy lacks the commit {RELEASE}; fetch the whole history")
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tmp_path / "lab", filter="data")
    shutil.copytree(tmp_path / "lab/build", tmp_path / "lab/before")
    return Lab.at(tmp_path / "lab")


def stored(lab, folder="build"):
    return Wiki(read_build(lab.root / folder).documents)


def assert_whole(before, after):
    """Nothing is gone, and a claim is unverified only where it reads an outdated or withheld result."""
    for section in ("analyses", "claims", "tensions", "directions", "objections"):
        assert dict(after.entries(section)).keys() >= dict(before.entries(section)).keys()
    for name, claim in before.entries("claims"):
        now = after.entry("claims", name)
        outdated = any(after.record(read["analysis"]).problem for read in claim["evidence"])
        withheld = now["verdict"] == "unverified" and "are withheld" in " ".join(now["reasons"])
        expected = outdated or withheld or claim["verdict"] == "unverified"
        assert (now["verdict"] == "unverified") == expected, name
        if claim["status"] in ("retracted", "superseded", "reported"):
            assert now["status"] == claim["status"], name


def assert_values_kept(before, after):
    for name, _ in before.entries("analyses"):
        assert after.record(name).values == before.record(name).values, name
        assert "out of date" in (after.record(name).problem or "out of date"), name


def test_without_the_data_it_is_read_and_exported(released):
    before, now = stored(released, "before"), Wiki(open_session(released.root).audited())
    assert_whole(before, now)
    assert_values_kept(before, now)
    assert "crohns-leakage/other-harms" in released.cli("explain", "crohns-leakage/other-harms")
    released.cli("export", "source")
    source = released.root / "source/docs"
    exported = json.loads((source / "claims.json").read_bytes())["claims"]
    assert {c["id"] for c in exported} == dict(before.entries("claims")).keys()
    tables = {path.name for path in (released.root / "before").glob("*/*.tsv")}
    assert {path.name for path in source.rglob("*.tsv")} >= tables


def test_without_the_data_a_run_loses_nothing(released):
    before, files = stored(released, "before"), released.built()
    assert "computed" not in run(released.root, [QUICK]).states.values()
    assert_whole(before, stored(released))
    assert_values_kept(before, stored(released))
    assert released.built().keys() >= files.keys()
    changes = json.loads(released.cli("diff", "before", "--format", "json"))
    assert all(change["after"] for change in changes["claims"])


def test_with_the_data_every_dataset_loads_and_a_finding_reruns(released, data):
    released.cli("fetch", "--from", data)
    session = open_session(released.root)
    assert not any(step.absent for step in session.steps.values())
    loader = Loader(session.project, session.files)
    for name in {name for step in session.steps.values() for name in step.datasets}:
        loader.load(name)
    released.cli("run", "--force", QUICK)
    assert_whole(stored(released, "before"), stored(released))
    assert not any(entry["problem"] for _, entry in stored(released).entries("analyses", QUICK))


@pytest.mark.skipif(
    not os.environ.get("REAUDIT_NO_SKIPS"), reason="takes minutes; set REAUDIT_NO_SKIPS=1 to run it"
)
def test_with_the_data_every_finding_reruns(released, data):
    released.cli("fetch", "--from", data)
    # Most analyses are still in this repository's findings, so its cache spares their time.
    with suppress(FileNotFoundError):
        shutil.copytree(ROOT / ".reaudit/cache", released.root / ".reaudit/cache")
    released.cli("run")
    assert_whole(stored(released, "before"), stored(released))
    assert not any(entry["problem"] for _, entry in stored(released).entries("analyses"))
