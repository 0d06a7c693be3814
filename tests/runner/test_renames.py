import json
import shutil

import pytest

from reaudit.project.history import read_history
from reaudit.runner.revisions import read_revision
from tests.lab import ACROSS
from tests.versioned import commit

FINDING = f"""
analyses:
  {ACROSS}
  again: {{kind: stability, of: across, repeats: 2, leave_out: 0}}
claims:
  c: {{text: "{{{{ across.n_tests }}}} tests", holds_if: again.jaccard >= 0}}
  each: {{for_each: [x, y], text: t, source: s}}
directions:
  next: {{text: Go on.}}
"""


@pytest.fixture
def elsewhere(lab):
    """A committed project on a machine that lacks its data."""
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.finding(FINDING)
    lab.finding("claims:\n  d: {text: t, source: s, refines: [f/c, f/each-x]}", name="other")
    commit(lab)
    for folder in ("data", ".reaudit"):
        shutil.rmtree(lab.root / folder)
    return lab


def diff(lab):
    return json.loads(lab.cli("diff", "--format", "json"))


def test_a_renamed_analysis_keeps_its_results_and_so_does_what_builds_on_it(elsewhere):
    before = elsewhere.results()
    elsewhere.finding(FINDING.replace("across", "overall"))
    elsewhere.cli("run")
    after = elsewhere.results()
    assert after["analyses"]["overall"]["values"] == before["analyses"]["across"]["values"]
    assert after["analyses"]["again"]["params"]["of"] == "f/overall"
    assert after["claims"]["c"]["status"] == before["claims"]["c"]["status"]
    assert (elsewhere.root / "build/f/overall.features.tsv").is_file()
    elsewhere.cli("check", "--any-status")


def test_a_rename_with_an_edit_needs_formerly_or_forget(elsewhere):
    before, values = elsewhere.built(), elsewhere.values("again")
    elsewhere.finding(FINDING.replace("again", "anew").replace("repeats: 2", "repeats: 3"))
    message = elsewhere.cli("run", code=2)
    assert "add `formerly: f/again`" in message and elsewhere.built() == before
    elsewhere.edit("findings/f.md", "repeats: 3", "repeats: 3, formerly: again")
    elsewhere.cli("run", code=1)
    assert elsewhere.values("anew") == values
    assert elsewhere.results()["claims"]["c"]["status"] == "unverified"


def test_formerly_keeps_results_references_and_history(elsewhere):
    before = elsewhere.results()
    (elsewhere.root / "findings/f.md").unlink()
    renamed = FINDING.replace("  c: {", "  e: {formerly: c, ")
    renamed = renamed.replace("each: {", "every: {formerly: each, ")
    elsewhere.finding(f"formerly: f{renamed}", name="g")
    elsewhere.cli("run")
    assert not (elsewhere.root / "build/f").exists()
    assert elsewhere.results("g")["claims"]["e"]["status"] == before["claims"]["c"]["status"]
    assert elsewhere.results("other")["claims"]["d"]["refines"] == ["g/e", "g/every-x"]
    elsewhere.cli("check", "--any-status", "--base", "main")

    found = diff(elsewhere)
    assert not found["analyses"] and not found["questions"]
    assert {c["name"]: [cause["detail"] for cause in c["causes"]] for c in found["claims"]} == {
        "g/e": ["renamed from f/c"],
        "g/every-x": ["renamed from f/each-x"],
        "g/every-y": ["renamed from f/each-y"],
    }
    commit(elsewhere)
    history = read_history(elsewhere.root, read_revision(elsewhere.root, "build"))
    assert sum(c.name == "g/e" for r in history.revisions for c in r.diff.claims) == 2


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ("a: {T}\n  b: {T, formerly: a}", 'findings/f.md:4: "f/a" still exists'),
        ("a: {T, formerly: z}\n  b: {T, formerly: z}", "f/a also says that it was formerly"),
        ("a: {T, formerly: ../z}", "may hold only letters"),
    ],
)
def test_a_former_name_must_be_free(lab, claims, message):
    lab.finding("claims:\n  " + claims.replace("T", "text: t"))
    assert message in lab.cli("run", code=2)


def test_formerly_cannot_hide_a_deletion_behind_another_claim(lab):
    lab.finding("claims:\n  kept: {text: t, source: s}\n  gone: {text: u, source: s}")
    commit(lab)
    lab.finding("claims:\n  kept: {text: t, source: s, formerly: gone}")
    assert "f/gone would vanish" in lab.cli("run", code=2)
