"""Every example in the README and the manual runs as written."""

import os
import shutil
import socket
import subprocess
import sys
import time
import types
import urllib.request
from pathlib import Path

import pytest
import yaml

from reaudit.loading.datasets import Loader
from reaudit.runner.session import open_session
from tests.docs.examples import DATASETS, EARLIER, examples, write_files
from tests.lab import ACROSS, Lab
from tests.public_data import ROOT
from tests.rlang import RSCRIPT

EXAMPLES = list(examples())
TUTORIALS = ("tutorial.md", "script-tutorial.md")
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}{os.pathsep}{RSCRIPT.parent}"
# These set up the environment that the tests run in: .ci/run and test_install.py execute them.
SETTING_UP = ("make site", "make test", "pip install .")


def written_in(language):
    chosen = [e for e in EXAMPLES if e.language == language and e.page not in TUTORIALS]
    return pytest.mark.parametrize("example", chosen, ids=str)


def test_no_example_is_passed_over():
    assert {e.language for e in EXAMPLES} <= {"python", "markdown", "yaml", "sh", "text", "r"}
    assert {e.page for e in EXAMPLES if e.language == "sh"} == {"README.md", *TUTORIALS}
    assert {e.page for e in EXAMPLES if e.language == "r"} == {"script-tutorial.md"}


@written_in("python")
def test_python(example, lab, monkeypatch, capfd):
    if "SLURMCluster" in example.code:
        from distributed import LocalCluster

        class Local(LocalCluster):
            """Stands in for the batch system."""

            def __init__(self, **_):
                super().__init__(n_workers=0, host="127.0.0.1", dashboard_address=None)

            def scale(self, n=0, jobs=0):
                return super().scale(min(n or jobs, 1))

        monkeypatch.setitem(sys.modules, "dask_jobqueue", types.SimpleNamespace(SLURMCluster=Local))
        monkeypatch.setenv("PATH", PATH)
        lab.finding(f"analyses:\n  {ACROSS}")
    monkeypatch.chdir(lab.root)
    exec(example.code, {})
    assert capfd.readouterr().out.strip()


@written_in("markdown")
def test_findings(example, lab):
    lab.write("findings/datasets.yml", DATASETS)
    lab.write("findings/f.md", example.code)
    assert {claim["status"] for claim in lab.claims().values()} <= {
        "supported",
        "provisional",
        "retracted",
    }


@written_in("yaml")
def test_yaml(example, lab):
    write_files(lab)
    given = yaml.safe_load(example.code)
    if not {"kind", "analyses"} & given.keys() and all(
        "kind" not in entry for entry in given.values()
    ):
        lab.write("findings/datasets.yml", example.code)
        session = open_session(lab.root)
        loader = Loader(session.project, session.files)
        assert [loader.load(name).name for name in given] == list(given)
        return
    analyses = {"example": given} if "kind" in given else given.get("analyses", given)
    earlier = yaml.safe_load(EARLIER) if "filters" in example.code else {}
    lab.write("findings/datasets.yml", DATASETS)
    lab.finding(
        yaml.safe_dump(
            {"analyses": earlier | analyses, "claims": given.get("claims", {})}, sort_keys=False
        )
    )
    assert all(claim["verdict"] != "unverified" for claim in lab.claims().values())
    assert all(lab.values(name) for name in analyses)


def follow(steps, folder):
    """Do as a reader would, in an empty home. Returns all that was printed."""
    identity = {
        f"GIT_{who}_{what}": "lab@example.org"
        for who in ("AUTHOR", "COMMITTER")
        for what in ("NAME", "EMAIL")
    }
    environment = (
        os.environ
        | identity
        | {"PATH": PATH, "HOME": str(folder), "REMOTE": str(folder / "remote.git")}
    )
    printed = ""
    for step in steps:
        if step.language != "sh":
            (folder / step.title).write_text(step.code, "utf-8")
            continue
        for line in step.code.replace("\\\n", "").splitlines():
            command = f" {line}".partition(" #")[0].strip()
            if command.startswith("cd "):
                folder = folder / command[3:].replace("~", environment["HOME"])
            elif command == "mkdocs serve":
                printed += served(folder, environment)
            elif command not in SETTING_UP:
                done = subprocess.run(
                    ["bash", "-c", command],
                    cwd=folder,
                    env=environment,
                    capture_output=True,
                    text=True,
                )
                assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
                printed += done.stdout
    return printed


def served(folder, environment):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = ["mkdocs", "serve", "--quiet", "--dev-addr", address]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            for _ in range(600):
                try:
                    with urllib.request.urlopen(f"http://{address}/claims/") as page:
                        return page.read().decode()
                except OSError:
                    assert server.poll() is None
                    time.sleep(0.2)
            raise AssertionError("the server never answered")
        finally:
            server.terminate()


def test_the_readme(tmp_path):
    steps = [e for e in EXAMPLES if e.page == "README.md" and e.language == "sh"]
    assert "differ between cases and controls" in follow(steps, tmp_path)
    assert all(command in (ROOT / ".ci/run").read_text() for command in SETTING_UP[:2])


def test_the_tutorial(tmp_path, data):
    shutil.copy(data / "hmp2/HMP2_taxonomy.tsv", tmp_path / "species.tsv")
    shutil.copy(data / "hmp2/HMP2_metadata.tsv", tmp_path / "samples.tsv")
    subprocess.run(["git", "init", "--quiet", "--bare", tmp_path / "remote.git"], check=True)
    printed = follow([e for e in EXAMPLES if e.page == "tutorial.md"], tmp_path)
    assert "first-audit/differences" in printed
    assert "hominis/pooled: compromised → retracted" in printed
    across = Lab.at(tmp_path / "wiki").values("across", "first-audit")
    assert across["naive"]["n_significant"] >= max(24, 3 * across["n_significant"])
    show = [
        "git",
        "-C",
        tmp_path / "remote.git",
        "show",
        "gh-pages:findings/hominis/index.html",
    ]
    assert "Repeated samples were counted" in subprocess.check_output(show, text=True)


def test_the_script_tutorial(tmp_path, data, r):
    shutil.copy(data / "hmp2/HMP2_taxonomy.tsv", tmp_path / "species.tsv")
    shutil.copy(data / "hmp2/HMP2_metadata.tsv", tmp_path / "samples.tsv")
    printed = follow([e for e in EXAMPLES if e.page == "script-tutorial.md"], tmp_path)
    _, before, after = printed.split("first-audit/differences: ")[:3]
    assert before.startswith("compromised")
    assert "[error-rate]" in before
    assert "error rate measured" in after.splitlines()[0]
    assert Lab.at(tmp_path / "wiki").values("errors", "first-audit")["fdr_high"] < 0.1
