import shutil

import pytest

from reaudit.project.history import read_history
from reaudit.runner.revisions import read_revision
from tests.versioned import HOLDS, commit, declare, git


def history(lab):
    return read_history(lab.root, read_revision(lab.root, "build"))


def steps(lab):
    return [
        (bool(revision.commit), change.after.status, change.flipped_by_edit)
        for revision in reversed(history(lab).revisions)
        for change in revision.diff.claims
    ]


def test_an_edit_made_on_a_branch_stays_on_record(lab):
    lab.finding("title: First", name="first")
    commit(lab)
    git(lab, "switch", "-c", "review")
    declare(lab, {"c": "text: t, holds_if: across.n_significant > 99"})
    commit(lab)
    lab.edit("findings/f.md", "> 99", "> 0")
    commit(lab)
    git(lab, "switch", "main")
    git(lab, "merge", "--no-ff", "--no-edit", "review")
    lab.cli("retract", "f/c", "--reason", "Bent.")
    lab.cli("run")
    expected = [
        (True, "unsupported", False),
        (True, "supported", True),
        (False, "retracted", False),
    ]
    assert steps(lab) == expected
    assert steps(lab) == expected, "from the cache"


def test_what_a_draft_said_is_not_history(lab):
    declare(lab, {"c": "text: Embargoed, holds_if: across.n_significant > 99"}, "draft: true")
    commit(lab)
    declare(lab, {"c": HOLDS})
    commit(lab)
    assert steps(lab) == [(True, "supported", False)]
    assert "Embargoed" not in repr(history(lab))


def test_a_damaged_commit_is_a_gap(lab):
    declare(lab, {"c": HOLDS})
    commit(lab)
    lab.write("build/f/results.json", "<<<<<<< ours")
    commit(lab, run=False)
    git(lab, "revert", "--no-edit", "HEAD")
    assert "gaps" in history(lab).note
    assert steps(lab) == [(True, "supported", False)]


@pytest.mark.parametrize("why", ["git repository", "shallow clone"])
def test_no_history_has_a_note(lab, why):
    declare(lab, {"c": HOLDS})
    commit(lab)
    git(lab, "clone", "--depth=1", lab.root.as_uri(), "../clone")
    lab.root = lab.root.parent / "clone"
    if why == "git repository":
        shutil.rmtree(lab.root / ".git")
    assert why in history(lab).note
    assert not history(lab).revisions


def test_what_is_now_withheld_does_not_come_back_through_the_history(lab):
    rows = [f"s{i}\t{i + 1}\t{'rare' if i < 2 else 'usual'}" for i in range(12)]
    lab.write("t.tsv", "\n".join(["id\tload\tarm", *rows]).replace("\t1\t", "\t98765\t"))
    lab.write("findings/datasets.yml", "d: {table: t.tsv, publish_samples: true}")
    test = "kind: compare_groups, data: d, value: load, case: {arm: rare}, control: {arm: usual}"
    claim = "text: '{{ g.groups.case.median }}', holds_if: g.p > 0"
    lab.finding(f"analyses:\n  g: {{{test}}}\nclaims:\n  c: {{{claim}}}")
    commit(lab)
    assert "49,38" in repr(history(lab))
    lab.edit("findings/datasets.yml", ", publish_samples: true", "")
    commit(lab)
    told = repr(history(lab))
    assert "f/g" in told and not any(secret in told for secret in ("49,38", "4938", "rare"))
