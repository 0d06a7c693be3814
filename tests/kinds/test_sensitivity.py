"""Claims are tried on every variant of an analysis, from build/ alone."""

import shutil

import pytest

from reaudit.kinds import kind
from reaudit.results.records import Record
from tests.lab import ARMS, CLEAN, rules

CODE = """
def width(data, groups, offset):
    return {"width": data.table.shape[1] + offset, "k": groups["k"]}
"""


@pytest.fixture
def varied(lab):
    lab.write("findings/datasets.yml", lab.cohort_files())
    lab.write("ours.py", CODE)

    def write(vary, of="own", criterion="own.k > 2"):
        lab.finding(f"""
            analyses:
              groups: {{kind: ecotypes, data: demo, method: kmeans, k: 3, starts: 2}}
              own: {{kind: python, call: "ours:width", inputs: {{data: demo, groups: groups}}, params: {{offset: 0}}, lineage: {{{CLEAN}}}}}
              across: {{kind: differential_abundance, data: demo, {ARMS}}}
              grid: {{kind: sensitivity, of: {of}, vary: {vary}}}
            claims:
              c: {{text: t, mode: descriptive, holds_if: {criterion}}}
        """)
        return lab

    return write


def test_it_varies_its_own_its_upstream_and_its_datasets_settings(varied):
    lab = varied("{offset: [0, 100], k: [2, 3, 4], min_prevalence: [0, 0.95]}")
    claim = lab.claims()["c"]
    assert (claim["status"], rules(claim)) == ("provisional", {"fragile"})
    assert "holds in 8 of 12" in claim["reasons"][0]
    widths = {row["width"] for row in lab.values("grid")["variants"].values()}
    lab.edit("findings/datasets.yml", "study: study", "study: study\n  min_prevalence: 0.95")
    lab.cli("run")
    assert (narrow := lab.values("own")["width"]) < 30
    assert widths == {narrow, narrow + 100, 30, 130}


def test_a_new_criterion_is_tried_without_the_data(varied):
    lab = varied("{groups.k: [2, 3, 4, 5, 6]}", criterion="own.k > 1")
    assert lab.claims()["c"]["variants"][0]["n_holds"] == 5
    for folder in ("data", ".reaudit"):
        shutil.rmtree(lab.root / folder)
    for bound, n_holds, status in ((2, 4, "supported"), (3, 3, "unsupported")):
        lab.edit("findings/f.md", f"> {bound - 1}", f"> {bound}")
        claim = lab.claims()["c"]
        assert (claim["status"], claim["variants"][0]["n_holds"]) == (status, n_holds)
        assert f"holds in {n_holds} of 5" in lab.cli("explain", "f/c")
    record = Record.from_plain(lab.results()["analyses"]["grid"])
    above, below = (
        kind("sensitivity")
        .figures["specifications"]
        .draw(record, claim["variants"][0])
        .spec["vconcat"]
    )
    assert [(row["value"], row["series"] == "Holds") for row in above["data"]["values"]] == [
        (k, k > 3) for k in range(2, 7)
    ]
    assert [row["label"] for row in below["data"]["values"]] == [
        f"groups.k: {k}" for k in range(2, 7)
    ]


def test_a_variant_without_the_feature_does_not_hold(varied):
    vary = "{demo.drop: [[], [species_01]], alpha: [0.05, 0.1]}"
    claim = varied(vary, "across", "across.features.species_01.q <= 1").claims()["c"]
    assert claim["variants"][0]["holds"] == [True, True, None, None]
    assert "fragile" in rules(claim)


def test_a_variant_that_fails_does_not_hold(varied):
    lab = varied("{offset: [0, 1, text]}")
    assert lab.claims()["c"]["variants"][0]["holds"] == [True, True, None]
    assert lab.values("grid")["n_failed"] == 1


def test_settings_that_exclude_each_other_are_no_variant(varied):
    lab = varied(
        "{within: [null, groups], strata: [null, as_given]}", "across", "across.n_tests > 0"
    )
    assert lab.claims()["c"]["variants"][0]["holds"][0]
    assert lab.values("grid")["n_variants"] == 3


@pytest.mark.parametrize(
    ("vary", "of", "message"),
    [
        ("{covariate: [[]]}", "across", 'did you mean "covariates"'),
        ("{covariates: [[], [agee]], alpha: [0.05, 0.1]}", "across", "with covariates: agee"),
        ("{k: [2, -1]}", "own", "with k: -1"),
        ("{min_prevalence: [0, 7]}", "across", "with min_prevalence: 7"),
        ("{seed: [1, 1]}", "across", "twice"),
        (f"{{seed: {list(range(300))}}}", "across", "300 variants"),
    ],
)
def test_mistakes(varied, vary, of, message):
    printed = varied(vary, of).cli("run", code=2)
    assert "findings/f.md:6" in printed
    assert message in printed
