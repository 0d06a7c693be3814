import copy
import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from reaudit.report.diff.compare import compare
from reaudit.report.diff.groups import matched_labels
from reaudit.report.diff.outline import outline
from reaudit.report.diff.values import moved_values
from reaudit.report.wiki import Wiki
from reaudit.results.records import Lineage, Record, Result
from reaudit.results.rounding import to_record
from reaudit.runner.revisions import commit_of, read_revision
from tests.conftest import need
from tests.lab import ARMS
from tests.public_data import ROOT
from tests.versioned import HOLDS, commit, declare, git

COUNT = "text: '{{ across.n_cases }} cases', holds_if: across.n_cases > 50"


def diff(lab, *arguments):
    return json.loads(lab.cli("diff", *arguments, "--format", "json"))


def rerun(lab, file, old, new):
    """The changes to claims that an edit makes, by claim."""
    lab.edit(file, old, new)
    lab.cli("run")
    return {change["name"]: change for change in diff(lab)["claims"]}


def causes(change):
    return [cause["kind"] for cause in change["causes"]]


@pytest.fixture
def published(lab):
    declare(lab, {"c": COUNT, "d": f"{HOLDS}, depends_on: c"})
    commit(lab)
    return lab


def test_no_change(published):
    published.edit("findings/f.md", "\n---\n", "\n---\nProse.")
    published.cli("run")
    assert "No change" in published.cli("diff", "--exit-code")


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("findings/datasets.yml", "subjects: 20", "subjects: 12", "data"),
        ("findings/f.md", "across: {", "across: {where: {study: {not: study_1}}, ", "parameters"),
        ("findings/f.md", "> 50", "> 500", "criterion"),
    ],
)
def test_each_status_change_has_its_cause(published, file, old, new, cause):
    changes = rerun(published, file, old, new)
    assert changes["f/c"]["after"]["status"] == "unsupported"
    assert causes(changes["f/c"]) == [cause]
    assert changes["f/c"]["flipped_by_edit"] == (cause == "criterion")
    assert causes(changes["f/d"]) == ["upstream claim"]
    assert published.cli("diff", "--exit-code", code=1).startswith("Status changes\n")


def test_a_criterion_bent_to_keep_a_claim_is_called_out(published):
    published.edit("findings/datasets.yml", "subjects: 20", "subjects: 12")
    change = rerun(published, "findings/f.md", "> 50", "> 30")["f/c"]
    assert change["before"]["status"] == change["after"]["status"] == "supported"
    assert change["flipped_by_edit"]
    assert "Verdict flipped by an edit" in published.cli("diff", "--format", "markdown")


def test_an_edit_is_not_blamed_for_what_the_data_did(published):
    published.edit("findings/datasets.yml", "subjects: 20", "subjects: 12")
    change = rerun(published, "findings/f.md", "> 50", "> 49")["f/c"]
    assert change["status_changed"]
    assert not change["flipped_by_edit"]


def test_a_threshold_in_let_is_part_of_the_criterion(lab):
    declare(lab, {"c": "text: t, let: {least: '500'}, holds_if: across.n_cases > least"})
    commit(lab)
    assert rerun(lab, "findings/f.md", "500", "5")["f/c"]["flipped_by_edit"]


def test_software_is_the_cause_when_nothing_else_is(published):
    shutil.copytree(published.root / "build", published.root / "old")
    published.edit(
        "old/f/results.json",
        '"n_samples": 40, "n_subjects": 40',
        '"n_samples": 39, "n_subjects": 40',
    )
    published.edit("old/f/provenance.json", '"numpy": "', '"numpy": "0.')
    [change] = diff(published, "old")["analyses"]
    assert causes(change) == ["software"]
    assert change["causes"][0]["detail"].startswith("numpy 0.")
    assert not diff(published, "old", "build", "--rtol", "0.1")["analyses"]


def test_refs_in_a_subfolder_of_a_repository(published):
    (published.root / "wiki").mkdir()
    git(published, "mv", "findings", "build", "wiki")
    git(published, "commit", "-m", "Move")
    published.root /= "wiki"
    assert list(rerun(published, "findings/f.md", "> 50", "> 500")) == ["f/c", "f/d"]
    assert "neither a git ref" in published.cli("diff", "findings", code=2)


def test_a_relabelling_is_no_change(lab):
    groups = "groups: {kind: ecotypes, data: demo, method: kmeans, k: 3}"
    inside = f"inside: {{kind: differential_abundance, data: demo, {ARMS}, within: groups, strata: as_given, min_subjects: 3, method: linda}}"
    lab.finding(f"analyses:\n  {groups}\n  {inside}")
    commit(lab)
    markers = {
        name: max(rows, key=lambda feature: rows[feature]["inside"] / rows[feature]["outside"])
        for name, rows in lab.values("groups")["markers"].items()
    }
    rerun(
        lab, "findings/f.md", "k: 3", f"k: 3, names: {{E1: {markers['E2']}, E2: {markers['E1']}}}"
    )
    assert markers["E2"] in lab.values("groups")["markers"]["E1"]
    found = diff(lab, "--exit-code")
    assert found["relabelled"] == {"f/groups": {"E1": "E2", "E2": "E1"}}


def test_groups_are_matched_by_markers_once_every_sample_is_reprocessed():
    def record(sketch, first, second):
        lineage = Lineage(membership={"E1": [sketch] * 64, "E2": [sketch + 1] * 64})
        return Record(
            "ecotypes", values={"markers": {"E1": {first: {}}, "E2": {second: {}}}}, lineage=lineage
        )

    assert matched_labels(record(0, "a", "b"), record(5, "b", "a")) == {"E1": "E2", "E2": "E1"}
    assert matched_labels(record(0, "a", "b"), record(0, "b", "a")) == {}


def test_gains_losses_flips_and_subjects():
    def record(effects, q, left_out, used):
        features = pd.DataFrame({"effect": effects, "q": q}, index=list("abcde"))
        design = pd.DataFrame({"left_out": [used]}, index=["study"])
        values = {"features": features, "design": design, "left_out": left_out, "r": effects[2]}
        return to_record("any", "key", {}, Result(values, Lineage(), ""))

    old = record([1, 1, 1, 0.1, 2.0], [0.01, 0.5, 0.01, 0.9, 0.01], {}, None)
    new = record([1, 1, -1, -0.1, 2.00001], [0.5, 0.01, 0.01, 0.9, 0.01], {"empty": 2}, "too few")
    change = moved_values("f/a", old, new, [], 1e-4)
    table = change.tables[1]
    assert (table.gained, table.lost, table.n_flipped, table.n_moved) == (["b"], ["a"], 2, 4)
    assert [moved.name for moved in (*table.flipped, *change.flipped)] == ["c: effect", "r"]
    assert [moved.text for moved in change.subjects] == ["0 → 2", "used → left out (too few)"]
    assert moved_values("f/a", old, replace(old, key="other"), [], 1e-4) is None


def test_text_stays_text_in_a_pull_request(published):
    rerun(published, "findings/f.md", "'{{ across.n_cases }} cases'", '"<img src=x> [a](b) \\e[2J"')
    assert r"&lt;img src=x> \[a\](b)" in published.cli("diff", "--format", "markdown")
    assert "\x1b" not in published.cli("diff")


def test_every_stored_kind_can_be_compared():
    def negated(node):
        if isinstance(node, dict):
            return {key: negated(item) for key, item in node.items()}
        return -node - 1 if type(node) in (int, float) else node

    old = read_revision(ROOT, "build")
    new = Wiki(copy.deepcopy(old.documents), old.provenance)
    for _, analysis in new.entries("analyses"):
        analysis["values"] = negated(analysis["values"])
    assert not compare(old, old)
    items = outline(compare(old, new))["Analyses"]
    assert [item.name for item in items] == [name for name, _ in old.entries("analyses")]
    assert all(len(item.lines) > 1 for item in items)


def test_a_cause_names_the_check_that_raised_or_lifted_a_flag(lab, monkeypatch):
    # Any resampling fails these limits, and any other seed passes them.
    monkeypatch.setattr("reaudit.audit.rules.reliability.LEAST_JACCARD", 2)
    monkeypatch.setattr("reaudit.audit.rules.reliability.LEAST_ARI", -1)
    groups = "groups: {kind: ecotypes, data: demo, method: kmeans, k: 2}"
    lab.finding(
        f"analyses:\n  {groups}\nclaims:\n  c: {{text: t, mode: descriptive, holds_if: groups.sizes.E2 > 0}}"
    )
    commit(lab)
    check = "analyses:\n  again: {kind: stability, of: f/groups, repeats: 4, leave_out: 0}"
    for front, words in [(check, "was added, which raised"), ("{}", "was removed, which lifted")]:
        lab.finding(front, name="checks")
        lab.cli("run")
        [change] = diff(lab)["claims"]
        assert change["causes"] == [
            {"kind": "analysis", "detail": f"checks/again {words} the flag unstable"}
        ]
        commit(lab)


def test_the_check_is_named_in_this_repository_s_own_history():
    need(commit_of(ROOT, "2a3d122"), "this copy lacks the commit; fetch the whole history")
    found = compare(read_revision(ROOT, "2a3d122~"), read_revision(ROOT, "2a3d122"))
    details = [change.causes[0].detail for change in found.claims if change.status_changed]
    assert details == ["crohns-shortlist/resampled changed, which lifted the flag unstable"] * 3


def test_a_change_that_nothing_explains_is_called_unknown(published):
    old = read_revision(published.root, "build")
    new = Wiki(copy.deepcopy(old.documents), old.provenance)
    flag = {"rule": "confounded", "level": "blocks", "message": "m"}
    new.entry("claims", "f/d").update(status="compromised", verdict="compromised", flags=[flag])
    [change] = compare(old, new).claims
    assert [cause.kind for cause in change.causes] == ["unknown"]
    assert "raised the flag confounded" in change.causes[0].detail
