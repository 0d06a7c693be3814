"""Small findings on which a rule must fire, and near misses on which it must not."""

import pytest

from tests.lab import ARMS, rules

DATASETS = """
demo: {simulate: {model: cohorts, subjects: 30, features: 30, effect: 3, ecotypes: 2}}
repeated: {simulate: {model: cohorts, subjects: 12, features: 30, effect: 3, samples_per_subject: 2}}
nine: {simulate: {model: cohorts, subjects: 9, features: 30, studies: 1}}
ten: {simulate: {model: cohorts, subjects: 10, features: 30, studies: 1}}
subset: {from: demo, where: {study: [study_1, study_2]}}
"""
SOUND, NAIVE = "a.n_significant >= 0", "a.naive.n_significant >= 0"
APART = "case: {diagnosis: case, study: study_1}, control: {diagnosis: control, study: study_2}"
UNEVEN = "case: {diagnosis: case, study: [study_1, study_2]}, control: {diagnosis: control}"
CORPUS = [
    ("same-axis", True, f"data: demo, {ARMS}, within: groups, strata: as_given", SOUND),
    ("same-axis", True, f"data: subset, {ARMS}, within: groups, strata: as_given", SOUND),
    ("same-axis", True, f"data: demo, {ARMS}, within: groups", NAIVE),
    ("same-axis", False, f"data: demo, {ARMS}, within: groups", SOUND),
    ("same-axis", False, f"data: demo, {ARMS}, within: {{column: ecotype}}", SOUND),
    ("same-axis", False, f"data: demo, {ARMS}, within: groups, strata: as_given", "a.n_cases > 0"),
    ("study-confounded", True, f"data: demo, {APART}", SOUND),
    ("study-confounded", True, f"data: demo, {APART}", NAIVE),
    ("study-confounded", True, f"data: demo, {UNEVEN}", NAIVE),
    ("study-confounded", False, f"data: demo, {UNEVEN}", SOUND),
    ("study-confounded", False, f"data: demo, {ARMS}", NAIVE),
    ("study-confounded", False, f"data: ten, {ARMS}", NAIVE),
    ("repeated-subjects", True, f"data: repeated, {ARMS}", NAIVE),
    ("repeated-subjects", True, f"data: repeated, {ARMS}", "min(a.naive.features.q) < 1"),
    ("repeated-subjects", False, f"data: repeated, {ARMS}", SOUND),
    ("repeated-subjects", False, f"data: demo, {ARMS}", NAIVE),
    ("naive-evidence", True, f"data: demo, {ARMS}", NAIVE),
    ("naive-evidence", True, f"data: demo, {ARMS}", f"{SOUND} or {NAIVE}"),
    ("naive-evidence", False, f"data: demo, {ARMS}", SOUND),
    ("naive-evidence", False, f"data: repeated, {ARMS}", f"{NAIVE}, about: method"),
    ("single-study", False, f"data: ten, {ARMS}", SOUND),
    ("single-study", False, f"data: demo, {ARMS}, where: {{study: study_1}}", SOUND),
    (
        "single-study",
        True,
        "data: demo, case: {diagnosis: case, study: study_1}, control: {diagnosis: control}",
        SOUND,
    ),
    ("single-study", False, f"data: subset, {ARMS}", SOUND),
    ("single-study", False, f"data: ten, {ARMS}", "a.n_cases == 10"),
    ("small-group", True, f"data: nine, {ARMS}, min_subjects: 5", SOUND),
    (
        "small-group",
        True,
        f"data: ten, {ARMS}, min_subjects: 2, within: {{column: ecotype}}",
        SOUND,
    ),
    ("small-group", False, f"data: ten, {ARMS}", SOUND),
    ("small-group", False, f"data: demo, {ARMS}, min_subjects: 2", SOUND),
]


def claim_on(lab, analysis, criterion):
    lab.write("findings/datasets.yml", DATASETS)
    groups = "  groups: {kind: ecotypes, data: demo, k: 2, starts: 2}\n" * ("groups" in analysis)
    lab.finding(
        f"analyses:\n{groups}  a: {{kind: differential_abundance, {analysis}}}\n"
        f"claims:\n  c: {{text: t, holds_if: {criterion}}}"
    )
    return lab.claims()["c"]


@pytest.mark.parametrize(("rule", "fires", "analysis", "criterion"), CORPUS)
def test_corpus(lab, rule, fires, analysis, criterion):
    assert (rule in rules(claim_on(lab, analysis, criterion))) == fires


def test_a_clean_study_is_supported(lab):
    claim = claim_on(lab, f"data: demo, {ARMS}", "a.n_significant > 0")
    assert (claim["status"], claim["flags"]) == ("supported", [])


def test_a_caution_can_be_accepted_with_a_reason(lab):
    claim = claim_on(
        lab, f"data: demo, {ARMS}", "a.n_significant >= 0, accept: {untested: A pilot.}"
    )
    assert (claim["status"], claim["flags"][0]["accepted"]) == ("supported", "A pilot.")
