"""Machines unlike the author's: another terminal, a read-only project, a cluster's limits."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.site.story import started
from tests.versioned import HOLDS, commit, declare

REAUDIT = ["-c", "from reaudit.cli import app; app()"]


def python(lab, *arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], cwd=lab.root, capture_output=True, **options
    )


def test_a_terminal_that_lacks_a_character_gets_its_escape(lab):
    lab.finding("claims:\n  c: {text: ρ → 1 in Århus, source: s}")
    done = python(lab, *REAUDIT, "status", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0, done.stderr
    assert r"\u03c1 \u2192 1 in Århus" in done.stdout.decode("cp1252")


@pytest.mark.parametrize("paper", [[], ["--paper", "f"]])
def test_a_read_only_project_is_exported(lab, tmp_path, monkeypatch, paper):
    declare(lab, {"c": HOLDS})
    commit(lab)
    before, access = set(lab.root.rglob("*")), os.access
    # File modes do not bind the superuser, so the system's answer is stood in for.
    monkeypatch.setattr(
        os,
        "access",
        lambda path, mode: (
            access(path, mode) and not (mode == os.W_OK and Path(path).is_relative_to(lab.root))
        ),
    )
    assert "Wrote" in lab.cli("export", tmp_path / "out", *paper)
    assert set(lab.root.rglob("*")) == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_limit_on_address_space_costs_only_the_charts(tmp_path):
    lab = started(tmp_path / "lab")
    (lab.root / "findings/example.md").unlink()
    lab.finding("claims:\n  c: {text: t, source: s}")

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))

    def limited(*arguments):
        return python(lab, *arguments, preexec_fn=limit, text=True)

    built = limited("-m", "mkdocs", "build")
    assert built.returncode == 0 and "no charts" in built.stderr, built.stderr
    assert (lab.root / "site/findings/f/index.html").is_file()
    paper = limited(*REAUDIT, "export", "paper", "--paper", "f")
    assert paper.returncode == 1 and "`ulimit -v`" in paper.stderr

    lab.cli("export", "source")
    assert "no charts" not in limited("-m", "mkdocs", "build").stderr
    assert "vegaEmbed" in lab.read("site/assets/reaudit/vega.js")
