import json
import re
import subprocess
import sys

import pytest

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
        "therapy/target: supported → compromised (descriptive)\n      Cause, upstream claim: markers/raised",
        "therapy/trial: supported → compromised (descriptive)\n      Cause, upstream claim: therapy/target",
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
