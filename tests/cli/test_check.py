import shutil

import pytest

from tests.lab import ACROSS
from tests.versioned import commit

HOLDS, FAILS = "holds_if: across.n_significant > 0", "holds_if: across.n_significant > 99"
NAIVE = "holds_if: across.naive.n_significant > 0"


@pytest.mark.parametrize(
    ("claims", "problem"),
    [
        ([HOLDS], None),
        ([f"{HOLDS}, mode: exploratory"], None),
        (["source: A paper"], None),
        ([f"{FAILS}, expect: unsupported"], None),
        ([f"{NAIVE}, retracted: {{date: 2027-01-02, reason: r}}"], None),
        ([NAIVE, f"{HOLDS}, supersedes: c0"], None),
        ([FAILS], "unsupported f/c0"),
        ([NAIVE], "compromised f/c0"),
        (["mode: confirmatory"], "unverified  f/c0"),
        ([HOLDS, f"{FAILS}, supersedes: c0"], "It supersedes f/c0"),
    ],
)
def test_standing_claims(lab, claims, problem):
    listed = "".join(f"  c{i}: {{text: t, {claim}}}\n" for i, claim in enumerate(claims))
    lab.finding(f"analyses:\n  {ACROSS}\nclaims:\n{listed}")
    lab.cli("run")
    assert (problem or "passes") in lab.cli("check", code=1 if problem else 0)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("findings/f.md", "Prose", "Other prose"),
        ("findings/f.md", "across: {", "across: {seed: 3, "),
        ("build/f/across.features.tsv", "undecided", "up"),
        ("build/f/results.json", '"status": "supported"', '"status": "provisional"'),
    ],
)
def test_a_stale_build_fails_with_no_data(lab, file, old, new):
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.finding(f"analyses:\n  {ACROSS}\nclaims:\n  c: {{text: t, {HOLDS}}}", "Prose.")
    lab.cli("run")
    shutil.rmtree(lab.root / "data")
    lab.cli("check")
    lab.edit(file, old, new)
    assert "stale" in lab.cli("check", code=1)


def test_base_catches_a_claim_that_was_forgotten(lab):
    lab.finding("claims:\n  kept: {text: t, source: s}\n  gone: {text: t, source: s}")
    lab.finding("draft: true\nclaims:\n  idea: {text: t}", name="sketch")
    commit(lab)
    lab.finding("claims:\n  kept: {text: t, source: s}")
    (lab.root / "findings/sketch.md").unlink()
    lab.cli("run", "--forget", "f/gone")
    lab.cli("check")
    output = lab.cli("check", "--base", "main", code=1)
    assert "f/gone was published at main" in output
    assert "idea" not in output
    assert "neither a git ref" in lab.cli("check", "--base", "nowhere", code=2)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (", retracted: {date: 2027-01-02, reason: Swapped labels}", "", "retraction was removed"),
        ("Swapped labels", "A small slip", "reason was changed"),
        ("01-02", "01-01", "date was changed"),
        ("It cures", "It may help", "words were changed"),
        ("c: {", "d: {formerly: c, ", None),
    ],
)
def test_base_catches_a_retraction_that_was_undone_or_reworded(lab, old, new, problem):
    retracted = "retracted: {date: 2027-01-02, reason: Swapped labels}"
    lab.finding(f"claims:\n  c: {{text: It cures, source: s, {retracted}}}")
    commit(lab)
    lab.edit("findings/f.md", old, new)
    lab.cli("run")
    assert (problem or "passes") in lab.cli("check", "--base", "main", code=1 if problem else 0)


def test_a_claim_is_not_published_until_it_is_committed(lab):
    for name in ("first", "second"):
        lab.finding(f"claims:\n  {name}: {{text: t, source: s}}")
        lab.cli("run")
    commit(lab)
    for name in ("new", "renamed"):
        lab.finding(f"claims:\n  second: {{text: t, source: s}}\n  {name}: {{text: t, source: s}}")
        lab.cli("run")
    lab.edit("findings/f.md", "second", "third")
    assert "f/second would vanish" in lab.cli("run", code=2)


def test_any_status_passes_a_result_that_build_admits_is_out_of_date(lab):
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.finding(f"analyses:\n  {ACROSS}\nclaims:\n  c: {{text: t, {HOLDS}}}")
    lab.cli("run")
    shutil.rmtree(lab.root / "data")
    lab.edit("findings/f.md", "across: {", "across: {alpha: 0.1, ")
    lab.cli("check", "--any-status", code=1)
    lab.cli("run", code=1)
    lab.cli("check", "--any-status")
    assert "stale" in lab.cli("check", code=1)
