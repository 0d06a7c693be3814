"""The workflow that `init` writes, run as GitHub would: a new clone for each job."""

import json
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
import yaml

from reaudit.site.hosting import pages_address
from tests.conftest import need
from tests.lab import Lab
from tests.public_data import ROOT
from tests.site.story import started
from tests.versioned import commit, git

WORKFLOW = ".github/workflows/wiki.yml"
CLAIMS = """
claims:
  quoted: {text: It is so., source: A paper}
  other: {text: So is this., source: A paper}
"""
_CLONES = count()


def quick(root):
    """A new project, with no analysis to wait for, and a bare repository to push it to."""
    lab = started(root)
    (lab.root / "findings/example.md").unlink()
    lab.finding(CLAIMS)
    commit(lab)
    git(lab, "init", "--bare", "--initial-branch=main", "../origin.git")
    git(lab, "remote", "add", "origin", "../origin.git")
    return lab


@pytest.fixture
def lab(tmp_path):
    return quick(tmp_path / "lab")


def pushed(lab, ref="main"):
    """Push, and clone what a job would get."""
    git(lab, "push", "origin", ref)
    clone = lab.root.parent / f"job{next(_CLONES)}"
    git(lab, "clone", "--branch", ref, "../origin.git", str(clone))
    return Lab.at(clone)


def run_step(clone, job, position=-1, code=0, **variables):
    script = yaml.safe_load(clone.read(WORKFLOW))["jobs"][job]["steps"][position]["run"]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GITHUB_REPOSITORY": "Gut-Lab/wiki",
        "GITHUB_REF_TYPE": "branch",
        "SITE_URL": "",
        **variables,
    }
    done = subprocess.run(
        ["bash", "-ec", script], cwd=clone.root, env=environment, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def online(lab, path):
    return git(lab, "--git-dir=../origin.git", "show", f"gh-pages:{path}")


def statuses(lab, edition):
    return [
        claim["status"] for claim in json.loads(online(lab, f"{edition}/claims.json"))["claims"]
    ]


def test_three_pushes_and_a_tag_each_reach_the_site(lab):
    run_step(pushed(lab), "publish")
    assert statuses(lab, "latest") == ["reported", "reported"]
    assert "latest/" in online(lab, "index.html")
    assert 'href="/wiki/latest/assets/' in online(lab, "latest/404.html")

    git(lab, "tag", "v1")
    tag_job, tag = pushed(lab, "v1"), {"GITHUB_REF_TYPE": "tag", "GITHUB_REF_NAME": "v1"}
    lab.cli("retract", "f/quoted", "--reason", "It is not so.")
    commit(lab)
    run_step(pushed(lab), "publish")
    assert statuses(lab, "latest") == ["retracted", "reported"]

    # The tag's job started before that push was published, and its first push loses a race.
    refuse_once = '#!/bin/sh\nrm "$0"\nexit 1\n'
    tag_job.write(".git/hooks/pre-push", refuse_once).chmod(0o755)
    run_step(tag_job, "publish", **tag)
    assert "frozen" in run_step(pushed(lab, "v1"), "publish", code=1, **tag)

    lab.edit("findings/f.md", "So is this., source: A paper", "So is this.")
    commit(lab)
    output = run_step(pushed(lab), "publish", GITHUB_REPOSITORY="Gut-Lab/gut-lab.github.io")
    assert "::warning::" in output
    assert statuses(lab, "latest") == ["retracted", "unverified"]
    assert statuses(lab, "v1") == ["reported", "reported"]
    assert 'href="/latest/assets/' in online(lab, "latest/404.html")

    git(lab, "tag", "v2")
    tag["GITHUB_REF_NAME"] = "v2"
    assert "unverified  f/other" in run_step(pushed(lab, "v2"), "publish", code=1, **tag)


def test_a_stale_build_is_not_published(lab):
    lab.edit("findings/f.md", "It is so.", "It may be so.")
    commit(lab, run=False)
    assert "stale" in run_step(pushed(lab), "publish", code=1)
    assert "gh-pages" not in git(lab, "ls-remote", "origin")


def test_a_pull_request_gets_a_summary_and_a_check(lab, tmp_path):
    base = git(lab, "rev-parse", "HEAD").strip()
    lab.cli("retract", "f/quoted", "--reason", "It is not so.")
    lab.edit("findings/f.md", "So is this., source: A paper", "So is this.")
    commit(lab)
    clone, summary = pushed(lab), tmp_path / "summary"
    run_step(clone, "check", -2, BASE=base, GITHUB_STEP_SUMMARY=str(summary))
    assert "**f/quoted**: reported → retracted" in summary.read_text("utf-8")
    assert "unverified  f/other" in run_step(clone, "check", code=1, BASE=base)


def test_actionlint_passes_and_no_push_can_cancel_a_tag(lab):
    program = shutil.which("actionlint", path=ROOT / ".tools/actionlint/bin")
    need(program, "actionlint is absent; `make .tools/actionlint` installs it")
    done = subprocess.run([program, WORKFLOW], cwd=lab.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "github.ref" in yaml.safe_load(lab.read(WORKFLOW))["jobs"]["publish"]["concurrency"]


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@github.com:Gut-Lab/Our.wiki.git", "https://gut-lab.github.io/Our.wiki/"),
        ("https://github.com/Gut-Lab/wiki/", "https://gut-lab.github.io/wiki/"),
        ("ssh://git@github.com/Gut-Lab/Gut-Lab.github.io", "https://gut-lab.github.io/"),
        ("https://example.org/Gut-Lab/wiki.git", None),
    ],
)
def test_the_address_comes_from_the_remote_or_the_domain(lab, remote, address):
    git(lab, "remote", "set-url", "origin", remote)
    assert pages_address(lab.root / "docs", "origin") == address
    lab.write("docs/CNAME", "wiki.example.org\n")
    assert pages_address(lab.root / "docs", "origin") == "https://wiki.example.org/"


def test_gh_deploy_gives_the_404_page_its_styles_under_a_sub_path(web, page):
    folder, address = web
    lab = quick(folder / "deployed/lab")
    # The remote's name gives the address, while pushes still go to the bare repository.
    git(lab, "config", "remote.origin.pushurl", "../origin.git")
    git(lab, "config", "remote.origin.url", "git@github.com:Gut-Lab/lost.git")
    lab.mkdocs("gh-deploy", "--strict")
    git(lab, "clone", "--branch=gh-pages", "../origin.git", str(folder / "lost"))
    page.route("**/lost/no/such/page/", lambda route: route.fulfill(path=folder / "lost/404.html"))
    page.goto(f"{address}lost/no/such/page/")
    assert page.locator(".md-header").evaluate("e => getComputedStyle(e).position") == "sticky"
