"""Install the package with no extras, in a clean environment outside the checkout, and use it."""

import os
import shutil
import subprocess
import sys

import pytest

from reaudit.methods import simulate_cohorts
from reaudit.results.rounding import agree
from tests.formats import WRITERS
from tests.lab import ACROSS
from tests.public_data import ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("REAUDIT_NO_SKIPS"), reason="takes minutes; set REAUDIT_NO_SKIPS=1 to run it"
)


def test_install(lab, tmp_path):
    """From a wheel; or, with REAUDIT_INSTALL=git, from the last commit."""
    scripts = tmp_path / "venv" / "bin"
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}

    def call(program, *arguments, cwd=tmp_path, code=0):
        done = subprocess.run(
            [scripts / program, *arguments], cwd=cwd, env=clean, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    call(sys.executable, "-m", "venv", "venv")
    if os.environ.get("REAUDIT_INSTALL") == "git":
        call("pip", "install", "--no-compile", f"git+{ROOT.as_uri()}")
    else:
        call("pip", "wheel", "--no-deps", ROOT)
        call("pip", "install", "--no-compile", *tmp_path.glob("reaudit-*.whl"))
    assert "ModuleNotFoundError" in call("python", "-c", "import pyarrow", code=1)

    call("reaudit", "init", "new")
    assert "supported" in call("reaudit", "run", cwd=tmp_path / "new")
    call("mkdocs", "build", "--strict", cwd=tmp_path / "new")
    assert (tmp_path / "new/site/findings/example/index.html").is_file()

    # Without pyarrow, pandas keeps text another way: files must still give the same values.
    table = simulate_cohorts(subjects=20, features=30, effect=3).table
    lab.write("findings/datasets.yml", lab.cohort_files())
    WRITERS["export.tsv"](table.add_prefix("k__B|s__", axis=1), lab.root / "data/demo.tsv")
    lab.finding(f"analyses:\n  {ACROSS}")
    lab.cli("run")
    here = lab.values("across")
    shutil.rmtree(lab.root / "build")
    call("reaudit", "run", "--force", cwd=lab.root)
    assert agree(lab.values("across"), here)

    WRITERS["t.parquet"](table, lab.root / "data/demo.parquet")
    lab.edit("findings/datasets.yml", "demo.tsv", "demo.parquet")
    assert 'the extra "parquet"' in call("reaudit", "run", cwd=lab.root, code=2)
