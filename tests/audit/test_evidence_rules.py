"""For each rule on lists, validation sets and checks: findings that must fire, and near misses."""

import pytest

from tests.lab import ARMS, Lab, rules

DATASETS = """
demo: {simulate: {model: cohorts, subjects: 30, features: 30, effect: 3, affected: 0.2, ecotypes: 2, separation: 2.5}}
first: {from: demo, where: {study: [study_1, study_2]}}
second: {from: demo, where: {study: study_3}}
overlapping: {from: demo, where: {study: [study_2, study_3]}}
cleaned: {from: demo, exclude_subjects_of: first}
noise: {simulate: {model: cohorts, subjects: 20, features: 60, ecotypes: 1, affected: 0, study_effect: 0}}
"""
TEST = f"kind: differential_abundance, {ARMS}"
ANALYSES = {
    "found": f"{TEST}, data: first",
    "later": f"{TEST}, data: second",
    "ranks": f"{TEST}, data: first, method: mann_whitney",
    "linda": f"{TEST}, data: first, method: linda",
    "clr": f"{TEST}, data: first, scale: clr",
    "groups": "kind: ecotypes, data: first, method: kmeans, k: 2, starts: 2",
    "made_up": "kind: ecotypes, data: noise, method: kmeans, k: 5, starts: 1",
    "inside": f"{TEST}, data: first, within: groups",
    "given": f"{TEST}, data: first, within: groups, strata: as_given",
    "folds": f"{TEST}, data: first, within: groups, strata: held_out",
    "blind": f"{TEST}, data: first, within: groups, strata: outcome_blind",
    "held": "kind: held_out_features, of: inside, top: 4, splits: 2",
    "lofo": "kind: leave_one_feature_out, of: inside, controls: 1",
    "null_": "kind: overlap_null, of: inside, top: 4, permutations: 1",
    "steady": "kind: stability, of: given, repeats: 3, leave_out: 0",
}
LIST = f"{TEST}, features: [species_01, species_02]"


def both(first, second, table="features"):
    return (
        f"kind: candidates, filters: {{a: {{of: {first}, table: {table}, keep: {{call: up}}}}, "
        f"b: {{of: {second}, keep: {{effect: {{min: 0}}}}}}}}"
    )


CORPUS = [
    ("outcome-selected", True, f"{LIST}, data: first, chosen_from: found", "a.n_significant >= 0"),
    (
        "outcome-selected",
        True,
        f"{LIST}, data: overlapping, chosen_from: found",
        "a.n_significant >= 0",
    ),
    ("outcome-selected", True, f"{LIST}, data: first, chosen_from: lofo", "a.n_significant >= 0"),
    (
        "outcome-selected",
        False,
        f"{LIST}, data: second, chosen_from: found",
        "a.n_significant >= 0",
    ),
    (
        "outcome-selected",
        False,
        f"{LIST}, data: first, chosen_from: external",
        "a.n_significant >= 0",
    ),
    (
        "outcome-selected",
        False,
        f"{LIST}, data: first, chosen_from: groups",
        "a.n_significant >= 0",
    ),
    ("validation-overlap", True, "kind: replication, of: found, data: overlapping", "a.p < 2"),
    (
        "validation-overlap",
        True,
        "kind: replication, of: inside, data: demo",
        "a.n_replicated >= 0",
    ),
    (
        "validation-overlap",
        True,
        "kind: replication, of: groups, data: first",
        "a.projection.ari > 0",
    ),
    ("validation-overlap", False, "kind: replication, of: found, data: second", "a.p < 2"),
    (
        "validation-overlap",
        False,
        "kind: replication, of: inside, data: cleaned",
        "a.n_replicated >= 0",
    ),
    (
        "validation-overlap",
        False,
        "kind: replication, of: found, data: demo",
        "a.overlap.n_shared > 0",
    ),
    ("shared-evidence", True, both("found", "ranks"), "a.n_candidates > 0"),
    ("shared-evidence", True, both("inside", "steady"), "max(a.features.score) > 1"),
    ("shared-evidence", True, both("inside", "blind"), "a.n_candidates > 0"),
    ("shared-evidence", False, both("found", "later"), "a.n_candidates > 0"),
    ("shared-evidence", False, both("found", "inside"), "a.n_candidates > 0"),
    ("shared-evidence", False, both("found", "ranks"), "a.n_independent == 1"),
    ("same-axis", True, both("found", "given"), "a.n_candidates > 0"),
    ("same-axis", True, None, "max(steady.features.frequency) > 0.9"),
    ("same-axis", True, None, "min(lofo.features.p) < 1"),
    ("same-axis", False, both("found", "inside"), "a.n_candidates > 0"),
    ("same-axis", False, None, "steady.ari > 0"),
    ("same-axis", False, None, "lofo.changed <= lofo.changed_chance + 1"),
    ("naive-evidence", True, both("found", "later", "naive.features"), "a.n_candidates > 0"),
    ("naive-evidence", False, both("found", "later"), "a.n_candidates > 0"),
    ("no-null", True, None, "held.jaccard < 2"),
    ("no-null", True, None, "lofo.changed < 2"),
    ("no-null", True, "kind: replication, of: found, data: second", "a.sign_agreement > 0.6"),
    ("no-null", True, None, "null_.pairs.E1.E2.jaccard < 2"),
    ("no-null", False, None, "held.like_for_like > held.like_for_like_chance"),
    ("no-null", False, None, "null_.pairs.E1.E2.jaccard < 2 and null_.pairs.E1.E2.p < 2"),
    ("no-null", False, "kind: replication, of: found, data: second", "a.sign_agreement > a.chance"),
    ("no-null", False, None, "groups.seed_ari > 0.5"),
    ("uncalibrated", True, None, "folds.n_significant > 0"),
    ("uncalibrated", True, None, "blind.n_significant > 0"),
    ("uncalibrated", True, None, "clr.n_significant > 0"),
    ("uncalibrated", True, None, "linda.n_significant > 0"),
    ("uncalibrated", False, None, "inside.n_significant > 0"),
    ("uncalibrated", False, None, "found.n_significant > 0"),
    ("uncalibrated", False, None, "ranks.n_significant > 0"),
    ("uncalibrated", False, None, "clr.n_cases > 0"),
    ("unstable", True, None, "made_up.sizes.E1 > 0"),
    ("unstable", False, None, "made_up.seed_ari < 0.5"),
    ("unstable", False, None, "groups.sizes.E1 > 0"),
]


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    """The whole corpus as one project, so that it shares its analyses."""
    lab = Lab(tmp_path_factory.mktemp("corpus"))
    lab.write("findings/datasets.yml", DATASETS)
    own = {
        analysis: f"a{i}"
        for i, analysis in enumerate(dict.fromkeys(row[2] for row in CORPUS if row[2]))
    }
    analyses = ANALYSES | {name: analysis for analysis, name in own.items()}
    lines = ["analyses:", *(f"  {name}: {{{body}}}" for name, body in analyses.items()), "claims:"]
    for i, (_, _, analysis, criterion) in enumerate(CORPUS):
        let = f", let: {{a: {own[analysis]}}}" if analysis else ""
        lines.append(f"  c{i}: {{text: t, holds_if: '{criterion}'{let}}}")
    lab.finding("\n".join(lines))
    return lab.claims()


@pytest.mark.parametrize("case", range(len(CORPUS)), ids=[f"{row[0]}-{row[1]}" for row in CORPUS])
def test_corpus(claims, case):
    rule, fires, *_ = CORPUS[case]
    assert claims[f"c{case}"]["verdict"] in ("supported", "provisional", "compromised")
    assert (rule in rules(claims[f"c{case}"])) == fires


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        ("It is raised (q = 0.003).", True),
        ("It rises 4-fold.", True),
        ("It holds in 66% of studies.", True),
        ("It is raised at q < 0.05.", False),
        ("The 95% interval excludes zero in 16S data from 2019.", False),
        ("It is raised (q = {{ min(across.features.q) }}).", False),
    ],
)
def test_typed_numbers_are_noted_and_change_no_status(lab, text, fires):
    lab.finding(
        f"analyses:\n  across: {{{TEST}, data: demo}}\nclaims:\n  c: {{text: '{text}', holds_if: across.n_up > 0}}"
    )
    claim = lab.claims()["c"]
    assert (claim["status"], "typed-number" in rules(claim)) == ("supported", fires)


def test_a_typed_list_must_say_where_it_came_from(lab):
    lab.finding(f"analyses:\n  a: {{{LIST}, data: demo}}")
    assert "chosen_from: external" in lab.cli("run", code=2)
