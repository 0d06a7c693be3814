import shutil

import pytest

from tests.lab import ACROSS
from tests.versioned import HOLDS, commit, declare

RETRACTED = 'retracted: {date: "2027-03-04", reason: "Swapped: \\"labels\\" #2"}'
HEAD = f"---\n# Größe 🦠\nanalyses:\n  {ACROSS}  # why\nclaims:\n"
TAIL = "\n  # the next\n  other: {text: t, source: s}\n---\nProse {{ across.n_tests }}.\n"


def retract(lab, name="f/c", code=0):
    return lab.cli(
        "retract", name, "--reason", 'Swapped: "labels" #2', "--date", "2027-03-04", code=code
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "  c:\n    text: >-  # folded\n      *All* {{ across.n_tests }}\n      tested\n\n    depends_on:\n    - other # one\n",
            f'  c:\n    text: "*All* 30 tested" # folded\n\n    depends_on:\n    - other # one\n    {RETRACTED}\n',
        ),
        (
            "  c: {text: '{{ across.n_tests }}', holds_if: across.n_tests > 0,}  # flow\n",
            f'  c: {{text: "30", holds_if: across.n_tests > 0, {RETRACTED},}}  # flow\n',
        ),
        (
            "  c:\n      source: s\n      text: |\n        See [[other]].\n",
            f'  c:\n      source: s\n      text: "See other."\n      {RETRACTED}\n',
        ),
    ],
)
def test_only_the_claim_changes(lab, before, after, ending):
    def saved(claim):
        return ("\ufeff" + HEAD + claim + TAIL).replace("\n", ending).encode()

    (path := lab.root / "findings/f.md").write_bytes(saved(before))
    lab.cli("run")
    retract(lab)
    assert path.read_bytes() == saved(after)
    assert lab.claims()["c"]["status"] == "retracted"
    assert "already retracted" in retract(lab, code=2)


def test_the_words_are_those_that_were_published(lab):
    declare(lab, {"c": "text: 'Of {{ across.n_tests }}', holds_if: across.n_tests > 0"})
    lab.cli("run")
    lab.edit("findings/f.md", "Of {{", "Softened {{")
    retract(lab)
    assert lab.claims()["c"]["text"] == "Of 30"


@pytest.mark.parametrize(("name", "second"), [("c-species_01", "supported"), ("c", "retracted")])
def test_items_of_a_for_each(lab, name, second):
    each = "for_each: [species_01, species_02], text: '{{ feature }}', holds_if: 'across.features[feature].p > 0'"
    each += ", mode: descriptive"
    declare(lab, {"c": each, "all": f"{HOLDS}, depends_on: c, mode: descriptive"})
    lab.cli("run")
    assert "takes down f/all" in retract(lab, f"f/{name}")
    claims = lab.claims()
    assert {name: claim["status"] for name, claim in claims.items()} == {
        "c-species_01": "retracted",
        "c-species_02": second,
        "all": "compromised",
    }
    assert claims["c-species_01"]["text"] == "species_01"


def test_an_edit_that_would_spread_is_refused(lab):
    lab.finding("claims:\n  c: &shared {text: t, source: s}\n  d: *shared")
    before = lab.read("findings/f.md")
    for name in ("f/c", "f/d"):
        assert "edit it yourself" in retract(lab, name, code=2)
    assert 'did you mean "f/c"' in retract(lab, "f/cc", code=2)
    assert lab.read("findings/f.md") == before


CASES = "text: '{{ across.n_cases }} patients', holds_if: across.n_cases > 10"


@pytest.fixture
def corrected(lab):
    """A claim committed with 60 patients, and rerun on 45."""
    declare(lab, {"c": CASES})
    commit(lab)
    lab.edit("findings/datasets.yml", "subjects: 20", "subjects: 15")
    assert lab.claims()["c"]["text"] == "45 patients"
    return lab


def test_a_rerun_that_was_never_committed_is_not_what_is_retracted(corrected):
    retract(corrected)
    assert corrected.claims()["c"]["text"] == "60 patients"


@pytest.mark.parametrize(
    "claims",
    [
        {"c": CASES, "d": f"{CASES}, supersedes: c"},
        {"c": f"{CASES}, {RETRACTED}", "d": CASES},
    ],
)
def test_a_withdrawn_claim_keeps_the_words_of_its_last_commit(corrected, claims):
    def words():
        return [claim["text"] for claim in corrected.claims().values()]

    declare(corrected, claims)
    assert words() == ["60 patients", "45 patients"]
    commit(corrected)
    corrected.edit("findings/datasets.yml", "subjects: 15", "subjects: 12")
    assert words() == ["60 patients", "36 patients"]
    built = corrected.built()
    shutil.rmtree(corrected.root / "build")
    corrected.cli("run")
    assert corrected.built() == built
    shutil.rmtree(corrected.root / ".git")
    corrected.cli("run")
    assert corrected.built() == built
