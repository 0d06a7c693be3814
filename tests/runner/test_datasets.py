import functools
import http.server
import shutil
import threading

import pytest

from reaudit.methods import simulate_cohorts
from reaudit.runner.disk import file_hash
from tests.lab import ACROSS


def test_a_dataset_cut_from_another(lab):
    lab.write(
        "findings/datasets.yml",
        lab.cohort_files("raw", samples_per_subject=2)
        + """demo:
  from: raw
  where: {study: {not: study_3}}
  exclude: {subject_001: two diagnoses, sample_003: a swap}
  min_prevalence: 0.8
""",
    )
    rare = (simulate_cohorts(subjects=20, features=30).table > 0).mean().idxmin()
    lab.finding(
        f"analyses:\n  {ACROSS}\nclaims:\n  c: {{text: t, holds_if: across.features.{rare}.q < 2}}"
    )
    claim = lab.claims()["c"]
    assert lab.values("across")["left_out"] == {
        "listed in `exclude`": 3,
        "not selected by `where`": 80,
    }
    assert claim["status"] == "unverified"
    assert "present in under 80% of samples" in claim["reasons"][0]


@pytest.fixture
def pinned(lab):
    """A project whose table is pinned to a server on this machine."""
    entry = lab.cohort_files()
    public = shutil.move(lab.root / "data/demo.tsv", lab.write("public/demo.tsv", ""))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=public.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        pin = f"{{url: 'http://127.0.0.1:{server.server_port}/demo.tsv', sha256: {file_hash(public)}}}"
        lab.write("findings/datasets.yml", entry.replace("data/demo.tsv", pin))
        lab.finding(f"analyses:\n  {ACROSS}")
        yield lab
        server.shutdown()


@pytest.mark.parametrize("local", [False, True])
def test_only_fetch_gets_a_pinned_file_and_it_checks_the_hash(pinned, local):
    fetch = ["fetch", *["--from", pinned.root / "public"] * local]
    assert "run `reaudit fetch`" in pinned.cli("run", code=1)
    pinned.edit("public/demo.tsv", "id\t", "ID\t")
    assert "hash" in pinned.cli(*fetch, code=1)
    pinned.edit("public/demo.tsv", "ID\t", "id\t")
    pinned.cli(*fetch)
    assert "computed" in pinned.cli("run")
