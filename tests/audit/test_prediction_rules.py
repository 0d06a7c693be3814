"""Claims on the prediction kinds on which a rule must fire, and near misses on which it must not."""

import json
import re

import pytest

from reaudit.kinds import kind
from reaudit.methods.simulators.predictors import simulate_predictors
from reaudit.report.decisions import decisions
from reaudit.report.wiki import Wiki
from tests.lab import ARMS, Lab, rules

GENES = "model: predictors, features: 12, informative: 4"
DATASETS = f"""
demo: {{simulate: {{model: cohorts, subjects: 15, features: 20, effect: 3, separation: 3}}}}
first: {{from: demo, where: {{study: [study_1, study_2]}}}}
last: {{from: demo, where: {{study: [study_2, study_3]}}}}
third: {{from: last, exclude_subjects_of: first}}
genes: {{simulate: {{{GENES}, studies: 2}}}}
fresh: {{simulate: {{{GENES}, studies: 2, seed: 1}}}}
repeated: {{simulate: {{{GENES}, subjects: 30, samples_per_subject: 2}}}}
uneven: {{simulate: {{{GENES}, studies: 2, confounding: 0.5}}}}
apart: {{simulate: {{{GENES}, studies: 2, confounding: 1}}}}
nine: {{simulate: {{{GENES}, subjects: 18}}}}
ten: {{simulate: {{{GENES}, subjects: 20}}}}
strong: {{simulate: {{{GENES}, effect: 6}}}}
marked: {{simulate: {{model: markers, genomes: 200}}}}
treated: {{simulate: {{model: treatments, subjects: 10, features: 12, innate: 2, reactive: 2, effect: 3}}}}
few_treated: {{simulate: {{model: treatments, subjects: 9, features: 12}}}}
unnamed: {{table: t.csv, metadata: m.csv}}
named: {{from: unnamed, subject: subject}}
blocked: {{from: unnamed, block: subject}}
sparse: {{simulate: {{model: sparse_counts}}}}
logged: {{simulate: {{model: sparse_counts, step: clr}}}}
blind: {{simulate: {{model: sparse_counts, step: blind_correction}}}}
supervised: {{simulate: {{model: sparse_counts, step: supervised_correction}}}}
"""
PREDICT = "kind: classifier, permutations: 39"
DIAGNOSE = f"{PREDICT}, {ARMS}"
PATHWAYS = f"kind: pathway_selection, {ARMS}, sets: sets.gmt, source: Invented, source_version: 2"
TIMING = (
    "kind: marker_timing, case: {phenotype: resistant}, control: {phenotype: sensitive}, "
    "untreated: {condition: untreated}, treated: {condition: treated}"
)
UNIT = "mean: 0, variance: 1"
ANALYSES = {
    "groups": "kind: ecotypes, data: demo, method: kmeans, k: 3",
    "early": f"kind: differential_abundance, data: first, {ARMS}",
    "late": f"kind: differential_abundance, data: third, {ARMS}",
    "leaky": f"kind: differential_abundance, data: demo, {ARMS}, within: groups, strata: as_given, min_subjects: 2",
    "plain": f"{DIAGNOSE}, data: genes, select: 4, validate_on: fresh",
    "repeated": f"{DIAGNOSE}, data: repeated",
    "uneven": f"{DIAGNOSE}, data: uneven",
    "apart": f"{DIAGNOSE}, data: apart",
    "nine": f"{DIAGNOSE}, data: nine",
    "ten": f"{DIAGNOSE}, data: ten, cv: leave_one_out",
    "strong": f"{DIAGNOSE}, data: strong",
    "overlapping": f"{DIAGNOSE}, data: first, validate_on: last",
    "itself": f"{DIAGNOSE}, data: genes, validate_on: genes",
    "disjoint": f"{DIAGNOSE}, data: first, validate_on: third, features: [species_01, species_02], chosen_from: early",
    "retested": f"{DIAGNOSE}, data: third, features: species_01, chosen_from: early",
    "lopsided": f"{PREDICT}, data: first, case: {{diagnosis: case, study: study_1}}, control: {{diagnosis: control}}",
    "published": f"{DIAGNOSE}, data: first, features: species_01, chosen_from: external",
    "defined": f"{PREDICT}, data: marked, label: kit",
    "vouched": f"{PREDICT}, data: marked, label: kit, label_from: external",
    "observed": f"{PREDICT}, data: marked, label: compartment",
    "declared": f"{PREDICT}, data: marked, label: compartment, label_from: marker_01",
    "without": f"{PREDICT}, data: marked, label: kit, label_from: marker_01, features: marker_20, chosen_from: external",
    "clustered": f"{PREDICT}, data: demo, label: groups",
    **{name: f"{DIAGNOSE}, data: {name}" for name in ("unnamed", "named", "blocked")},
    **{f"{name}_sets": f"{PATHWAYS}, data: {name}" for name in ("unnamed", "named", "blocked")},
    "batches": f"kind: batch_effects, data: uneven, {ARMS}",
    "inseparable": f"kind: batch_effects, data: apart, {ARMS}",
    "search": f"{PATHWAYS}, data: genes",
    "planned": f"{PATHWAYS}, data: genes, pathway: A, chosen_from: external",
    "picked": f"{PATHWAYS}, data: genes, pathway: A, chosen_from: search",
    "confirmed": f"{PATHWAYS}, data: fresh, pathway: A, chosen_from: search",
    "built": f"{PATHWAYS}, data: genes, sets_from: plain",
    "timing": TIMING + ", data: treated, equivalence: 2",
    "small_timing": TIMING + ", data: few_treated",
    "prior": "kind: prior_reuse, of: early, feature: species_01, priors: {"
    "own: {chosen_from: early}, other: {chosen_from: late}, "
    f"paper: {{{UNIT}, chosen_from: external, source: A paper, version: 1, cohort: last}}, "
    f"clean: {{{UNIT}, chosen_from: external, cohort: third}}}}",
    "inherited": f"kind: prior_reuse, of: leaky, group: E1, feature: species_01, priors: {{a: {{{UNIT}, chosen_from: external}}}}",
    "typed": "kind: prior_reuse, y: 2, variance: 1, priors: {"
    f"zero: {{{UNIT}, chosen_from: external}}, two: {{mean: 2, variance: 1, chosen_from: estimate}}}}",
    "clr": f"kind: empty_features, data: sparse, {ARMS}",
    **{
        name: f"kind: empty_features, data: sparse, {ARMS}, transformed: {name}"
        for name in ("logged", "blind", "supervised")
    },
}
# Per rule: criteria on which it fires, and near misses.
CORPUS = {
    "outcome-selected": (
        [
            "plain.naive.auc > 0",
            "disjoint.auc > 0",
            "search.naive.p < 2",
            "picked.p < 2",
            "built.p < 2",
            "prior.priors.own.mean < 99",
            "prior.priors.paper.ci_low < 99",
            "max(prior.priors.mean) < 99",
            "typed.priors.two.mean == 2",
            "supervised.features.empty_1.q < 0.05",
            "supervised.n_significant > 0",
        ],
        [
            "plain.auc > 0",
            "disjoint.validation.auc > 0",
            "retested.auc > 0",
            "published.auc > 0",
            "search.p < 2",
            "planned.p < 2",
            "confirmed.p < 2",
            "prior.priors.other.mean < 99",
            "prior.priors.clean.mean < 99",
            "typed.priors.zero.mean == 1",
            "clr.features.empty_1.q < 0.05",
            "logged.features.empty_1.q < 0.05",
            "blind.features.empty_1.q < 0.05",
            "supervised.n_leaked > 0",
        ],
    ),
    "validation-overlap": (
        [
            "overlapping.validation.auc > 0",
            "overlapping.validation.p < 2",
            "itself.validation.accuracy > 0",
        ],
        ["overlapping.auc > 0", "disjoint.validation.auc > 0", "plain.validation.auc > 0"],
    ),
    "label-defined": (
        ["defined.accuracy > 0.97", "declared.auc > 0", "clustered.accuracy > 0"],
        [
            "strong.accuracy == 1",
            "observed.auc > 0",
            "without.auc > 0",
            "vouched.auc > 0",
            "defined.label_is_rule",
        ],
    ),
    "no-null": (
        [
            "observed.accuracy > 0.33",
            "plain.auc > 0.7",
            "observed.accuracy > 0.33 and observed.p < 0.05",
        ],
        [
            "observed.accuracy > observed.baseline",
            "plain.auc > 0.7 and plain.p < 0.05",
            "plain.ci_low > 0.5",
        ],
    ),
    "repeated-subjects": (
        [
            "repeated.naive.auc > 0",
            "repeated.naive.accuracy > 0",
            "blocked.naive.auc > 0",
        ],
        ["repeated.auc > 0", "blocked.auc > 0", "blocked_sets.p < 2", "plain.naive.auc > 0"],
    ),
    "study-confounded": (
        [
            "uneven.naive.auc > 0",
            "apart.auc > 0",
            "batches.naive.p < 2",
            "inseparable.phenotype.p < 2",
        ],
        [
            "uneven.auc > 0",
            "plain.naive.auc > 0",
            "batches.phenotype.p < 2",
            "inseparable.shared > 0",
        ],
    ),
    "small-group": (
        ["nine.auc > 0", "small_timing.n_innate >= 0"],
        ["ten.auc > 0", "timing.n_innate >= 0"],
    ),
    "single-study": (
        ["lopsided.auc > 0"],
        [
            "retested.auc > 0",
            "disjoint.validation.auc > 0",
            "published.auc > 0",
            "plain.validation.auc > 0",
        ],
    ),
    "same-axis": (
        ["inherited.priors.a.mean < 99", "inherited.estimate.y < 99"],
        ["prior.priors.clean.mean < 99", "inherited.priors.a.prior_mean == 0"],
    ),
    "absence-of-evidence": (
        [
            "timing.innate.gene_12.q > 0.05",
            "timing.n_both == 0",
            "search.sets.C.p > 0.05",
            "published.ci_low < 0.5 < published.ci_high",
            'timing.markers.gene_12.timing == "undecided"',
        ],
        [
            'timing.innate.gene_12.call == "equivalent"',
            "timing.n_innate > 0",
            "search.sets.C.ci_high < 0.3 and search.sets.C.ci_low > -0.9",
            "published.ci_high < 0.95",
            'clr.features.empty_1.cause == "sample-wise"',
        ],
    ),
    "undeclared-design": (
        ["unnamed.auc > 0", "unnamed_sets.p < 2"],
        ["named.auc > 0", "blocked.auc > 0"],
    ),
    "imbalanced": (
        ["named.auc > 0", "named_sets.p < 2"],
        ["plain.auc > 0", "named.n_subjects > 0"],
    ),
    "naive-evidence": (
        ["search.naive.p < 2", "timing.naive.n_reactive >= 0"],
        ["search.p < 2", "timing.n_reactive >= 0"],
    ),
}
CASES = [
    (rule, fires, criterion)
    for rule, sides in CORPUS.items()
    for fires, criteria in zip((True, False), sides, strict=True)
    for criterion in criteria
]
CLEAN = [
    "plain.ci_low > 0.5",
    "planned.p < 0.05",
    "clr.features.empty_1.q < 0.05",
    "timing.n_innate > 0",
]
IDS = {
    text: f"c{i}" for i, text in enumerate(dict.fromkeys([*(case[2] for case in CASES), *CLEAN]))
}


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("prediction"))
    lab.write("findings/datasets.yml", DATASETS)
    data = simulate_predictors(subjects=60, features=12, samples_per_subject=2)
    abroad = data.metadata["diagnosis"] == "case"
    lab.write("t.csv", data.table.to_csv(index_label="id"))
    lab.write("m.csv", data.metadata.assign(country=abroad).to_csv(index_label="id"))
    sets = [
        [name, "", *(f"gene_{4 * i + j + 1:02}" for j in range(4))] for i, name in enumerate("ABC")
    ]
    lab.write("sets.gmt", "\n".join(map("\t".join, sets)))
    analyses = "".join(f"  {name}: {{{text}}}\n" for name, text in ANALYSES.items())
    claims = "".join(
        f"  {name}: {{text: t, holds_if: {json.dumps(text)}}}\n" for text, name in IDS.items()
    )
    lab.finding(f"analyses:\n{analyses}claims:\n{claims}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REAUDIT_CACHE", str(lab.root / "pins"))
        lab.cli("run")
    return lab.results()


@pytest.mark.parametrize(("rule", "fires", "criterion"), CASES)
def test_corpus(document, rule, fires, criterion):
    assert (rule in rules(document["claims"][IDS[criterion]])) == fires


@pytest.mark.parametrize("criterion", CLEAN)
def test_a_clean_study_is_supported(document, criterion):
    claim = document["claims"][IDS[criterion]]
    assert (claim["status"], claim["flags"]) == ("supported", [])


def test_a_defined_label_is_not_supported_however_accurate(document):
    assert document["claims"][IDS["defined.accuracy > 0.97"]]["status"] == "provisional"
    declared = document["claims"][IDS["declared.auc > 0"]]["flags"]
    assert ("label-defined", "blocks") in {(flag["rule"], flag["level"]) for flag in declared}


def test_every_analysis_has_a_valid_chart(document):
    wiki = Wiki({"f": document})
    for name in (
        "plain",
        "apart",
        "batches",
        "inseparable",
        "search",
        "timing",
        "prior",
        "supervised",
    ):
        record = wiki.record(f"f/{name}")
        assert kind(record.kind).chart(record).to_dict()


def test_nothing_about_one_subject_is_stored(document):
    assert not re.search("(sample|subject|genome)_[0-9]", json.dumps(document))
    assert document["analyses"]["ten"]["tables"]["folds"]["columns"] == ["n_training", "n_features"]


@pytest.mark.parametrize(
    ("analysis", "decision", "basis", "detail"),
    [
        ("plain", "Features", "chosen with the outcome", "inside each training set"),
        ("plain", "Validation set", "fixed outside", "0 of its 100 subjects are in genes"),
        ("published", "Features", "fixed outside", "declared external"),
        ("published", "scale", "estimated from the data", "each training set"),
        ("search", "Sets", "fixed outside", "Invented, version 2"),
        ("search", "Pathway", "chosen with the outcome", "a search of 3 sets"),
        ("picked", "Pathway", "chosen with the outcome", "100 of this cohort's 100"),
        ("confirmed", "Pathway", "fixed outside", "0 of this cohort's 100"),
        (
            "prior",
            "Prior paper",
            "chosen with the outcome",
            "A paper, version 1; shares 30 of this cohort's 60",
        ),
        ("prior", "Prior clean", "fixed outside", "shares 0 of"),
        ("supervised", "Transform", "chosen with the outcome", ""),
    ],
)
def test_decisions(document, analysis, decision, basis, detail):
    rows = decisions(Wiki({"f": document}), "f").rows
    [row] = [row for row in rows if analysis in row[0].split(", ") and row[1] == decision]
    assert row[3] == basis
    assert detail in row[4]


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (f"{DIAGNOSE}, data: demo, features: species_01", "say where `features` came from"),
        (f"{DIAGNOSE}, data: demo, chosen_from: external", "no effect without `features`"),
        (f"{PREDICT}, data: demo, label: diagnoses", 'did you mean "diagnosis"'),
        (f"{PREDICT}, data: demo", "give either `label`"),
        (f"{PATHWAYS}, data: demo", "sets.gmt"),
        (
            "kind: prior_reuse, y: 1, priors: {a: {mean: 0, variance: 1, chosen_from: external}}",
            "give either",
        ),
        (
            "kind: prior_reuse, y: 1, variance: 1, priors: {a: {mean: 0, variance: 1}}",
            "chosen_from",
        ),
    ],
)
def test_a_mistake_names_its_line(lab, analysis, message):
    lab.finding(f"analyses:\n  a: {{{analysis}}}")
    printed = " ".join(lab.cli("run", code=2).split())
    assert "findings/f.md:3" in printed
    assert message in printed
