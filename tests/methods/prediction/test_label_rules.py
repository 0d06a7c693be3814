import numpy as np
import pytest

from reaudit.methods import simulate_cohorts
from reaudit.methods.design.alignment import align
from reaudit.methods.prediction.examples import examples_of
from reaudit.methods.prediction.label_rules import label_rule
from reaudit.methods.simulators.markers import simulate_markers
from reaudit.methods.simulators.predictors import simulate_predictors

GENES = simulate_predictors(subjects=300, features=40).table
MARKERS = simulate_markers().table
SPECIES = simulate_cohorts(features=40).table
COUNTS = SPECIES.mul(np.random.default_rng(0).lognormal(9, 1, len(SPECIES)), axis=0)


def rule(table, label):
    cohort = examples_of(align(table), label="class " + label.astype(str))
    return label_rule(cohort, np.arange(table.shape[1]))


@pytest.mark.parametrize(
    ("table", "label", "named"),
    [
        (GENES, GENES["gene_07"] > 0.4, "gene_07"),
        (GENES, (GENES["gene_07"] > 0) & (GENES["gene_09"] < 0.5), "gene_09"),
        (GENES, GENES["gene_01"] + GENES["gene_02"] - GENES["gene_03"] > 0, "gene_03"),
        (
            GENES,
            GENES["gene_05"].clip(-1, 1).round().abs() * 2 + (GENES["gene_05"] > 0.5),
            "gene_05",
        ),
        (MARKERS, MARKERS["marker_03"], "marker_03"),
        (MARKERS, MARKERS.iloc[:, :3].any(axis=1), "marker_02"),
        (MARKERS, MARKERS.iloc[:, :10].sum(axis=1) >= 5, "and 2 more"),
        (
            MARKERS,
            MARKERS.iloc[:, :3].any(axis=1) * 2 + MARKERS.iloc[:, 3:5].any(axis=1),
            "marker_05",
        ),
        (SPECIES, SPECIES["species_04"] > 0, "species_04"),
        (COUNTS, SPECIES["species_04"] > SPECIES["species_04"].quantile(0.7), "species_04"),
    ],
)
def test_a_definition_is_found(table, label, named):
    assert named in rule(table, label)


@pytest.mark.parametrize("subjects", [20, 100, 600])
@pytest.mark.parametrize(
    ("informative", "effect"), [(0, 0), (1, 3), (1, 4.5), (1, 8), (10, 1.5), (10, 3)]
)
def test_a_strong_marker_is_no_definition(subjects, informative, effect):
    for seed in range(3):
        data = simulate_predictors(
            subjects=subjects, informative=informative, effect=effect, seed=seed
        )
        assert rule(data.table, data.metadata["diagnosis"]) is None
        assert rule(np.exp(data.table), data.metadata["diagnosis"]) is None


def test_markers_that_only_hint_are_no_definition():
    data = simulate_markers(preference=0.6)
    assert rule(data.table, data.metadata["compartment"]) is None
