import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.site.links import dead_links, text_of
from tests.versioned import git


def claims(site):
    return {
        claim["id"]: claim for claim in json.loads((site / "claims.json").read_bytes())["claims"]
    }


def test_a_claim_falls_and_its_dependants_follow(story):
    assert "passes" in story.printed["first check"]
    steps = [
        "markers/raised: supported → unsupported\n      Cause, data: added data/*.counts.tsv (2 files)",
        "therapy/target: supported → compromised\n      Cause, upstream claim: markers/raised",
        "therapy/trial: supported → compromised\n      Cause, upstream claim: therapy/target",
        "Moved in features",
    ]
    places = [story.printed["diff"].index(step) for step in steps]
    assert places == sorted(places)
    assert "compromised therapy/trial" in story.printed["failed check"]
    assert "therapy/target, therapy/trial" in story.printed["retract"]


def test_nothing_published_is_lost(story):
    first, second = claims(story.site("first")), claims(story.site())
    assert second.keys() == {*first, "markers/mixed"}
    for name, claim in first.items():
        path, _, anchor = claim["url"].partition("#")
        assert second[name]["url"] == claim["url"]
        assert f'id="{anchor}"' in (story.site() / path / "index.html").read_text("utf-8")
    raised = second["markers/raised"]
    assert raised["text"] == first["markers/raised"]["text"]
    assert raised["superseded_by"] == ["markers/mixed"]
    assert [event["status"] for event in raised["history"]] == [
        "retracted",
        "unsupported",
        "supported",
    ]
    assert [event["flipped_by_edit"] for event in second["markers/some"]["history"]][-2:] == [
        True,
        False,
    ]
    assert "# The first cohorts suggested this." in story.lab.read("findings/gut/markers.md")


def test_publishing_leaves_the_checkout_clean_and_no_link_dead(story):
    assert not git(story.lab, "status", "--short")
    assert not dead_links(story.site())


def private(story, site):
    text = text_of(site)
    assert "species_07" in text
    return re.findall("|".join(["[Ee]mbargoed", *map(re.escape, story.sample_ids)]), text)


def test_no_draft_and_no_sample_id_is_published(story):
    assert not private(story, story.site())


@pytest.mark.parametrize("builder", ["zensical", "mkdocs"])
def test_the_export_builds_without_the_plugin(story, builder, tmp_path):
    story.lab.cli("export", tmp_path)
    done = subprocess.run(
        [sys.executable, "-m", builder, "build", "--strict"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not dead_links(tmp_path / "site")
    assert not private(story, tmp_path)
    assert claims(tmp_path / "site") == claims(story.site())
    assert "fonts.g" not in text_of(tmp_path / "site")


def test_the_workflow_publishes_and_freezes_editions(story, tmp_path, monkeypatch):
    lab = type(story.lab)(tmp_path / "lab")
    shutil.copytree(story.lab.root, lab.root, dirs_exist_ok=True)
    git(lab, "branch", "-D", "gh-pages")
    git(lab, "remote", "remove", "origin")
    git(lab, "init", "--bare", "../origin.git")
    git(lab, "remote", "add", "origin", "../origin.git")
    jobs = yaml.safe_load(lab.read(".github/workflows/wiki.yml"))["jobs"]
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0], prepend=":")

    def step(job, position, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        script = jobs[job]["steps"][position]["run"]
        return subprocess.run(["bash", "-ec", script], cwd=lab.root, capture_output=True, text=True)

    assert step("check", -2, BASE="first", GITHUB_STEP_SUMMARY=tmp_path / "summary").returncode == 0
    assert "**markers/raised**: supported → retracted" in (tmp_path / "summary").read_text("utf-8")
    assert "compromised therapy/target" in step("check", -1).stdout

    git(lab, "checkout", "first")
    assert step("publish", -1, GITHUB_REF_TYPE="tag", GITHUB_REF_NAME="first").returncode == 0
    git(lab, "checkout", "main")
    assert "frozen" in step("publish", -1).stderr
    assert step("publish", -1, GITHUB_REF_TYPE="branch").returncode == 0
    git(lab, "clone", "--branch=gh-pages", "../origin.git", "../pages")
    statuses = [
        claims(tmp_path / "pages" / edition)["markers/raised"]["status"]
        for edition in ("first", "latest")
    ]
    assert statuses == ["supported", "retracted"]
