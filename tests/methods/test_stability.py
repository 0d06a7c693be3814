from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from reaudit import methods
from reaudit.methods.clustering.clustering import principal_components

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
DATA = methods.simulate_cohorts(
    subjects=15, features=40, separation=2.5, effect=3, samples_per_subject=2
)


def of_groups(data=DATA, k=3, **options):
    groups = methods.ecotypes(
        data.table, data.metadata, subject=data.subject, method="kmeans", k=k, starts=3
    )
    return groups, methods.stability(
        groups, data.metadata, **data.design, **{"repeats": 20, "leave_out": 3} | options
    )


def test_planted_groups_come_back_and_made_up_ones_do_not():
    real = of_groups()[1].groups
    assert real.groups["jaccard"].min() > 0.85
    assert real.studies["ari"].min() > 0.7
    assert real.groups[["vanished", "split", "merged"]].to_numpy().max() < 0.2
    blob = pd.DataFrame(np.random.default_rng(0).lognormal(size=DATA.table.shape), DATA.table.index)
    noise = of_groups(replace(DATA, table=blob), k=4)[1].groups
    assert noise.groups["jaccard"].max() < 0.6
    assert noise.groups["split"].mean() > 0.3


@pytest.mark.parametrize("resampling", ["subsample", "bootstrap"])
def test_subjects_move_whole_and_co_assignment_counts_only_pairs_that_were_drawn(resampling):
    groups, found = of_groups(k=4, resampling=resampling, repeats=6)
    labels, subject = found.groups.labels, DATA.subjects
    assert (labels >= 0).groupby(subject).nunique().eq(1).all().all()
    members = groups.labels.index[groups.labels == "E4"]
    pairs = [
        labels.loc[[a, b]].to_numpy()
        for a, b in combinations(members, 2)
        if subject[a] != subject[b]
    ]
    held = np.array([(a >= 0) & (b >= 0) for a, b in pairs])
    together = np.array([a == b for a, b in pairs]) & held
    assert found.groups.co_assignment.loc[("E4", "E4"), "share"] == pytest.approx(
        together.sum() / held.sum()
    )


def test_jaccard_indices_agree_with_clusterboot(r):
    data = methods.simulate_cohorts(subjects=25, features=40, separation=1.1, affected=0)
    groups = methods.ecotypes(data.table, method="kmeans", k=3)
    ours = methods.stability(groups, share=0.5, repeats=400, leave_out=0).groups.groups["jaccard"]
    theirs = r(
        """b <- fpc::clusterboot(x, B=100, bootmethod="subset", clustermethod=fpc::kmeansCBI, krange=3, runs=10,
                                 seed=1, count=FALSE); data.frame(jaccard=b$subsetmean)""",
        x=pd.DataFrame(principal_components(data.table.to_numpy(), 10)[0]),
    )["jaccard"]
    assert theirs.min() < 0.9
    np.testing.assert_allclose(sorted(ours), sorted(theirs), atol=0.12)


def test_the_choice_of_k_is_repeated_so_groups_can_merge():
    data = methods.simulate_cohorts(subjects=20, features=60, separation=1.8, affected=0)
    groups, found = of_groups(data, k=[2, 3], share=0.3, repeats=6)
    assert groups.k == 3
    assert found.groups.ks.get(1, 0) > 0
    assert found.groups.groups["merged"].max() >= found.groups.ks[1]


def test_planted_features_recur_and_null_ones_do_not():
    test = methods.differential_abundance(DATA.table, DATA.metadata, **ARMS, **DATA.design)
    found = methods.stability(test, DATA.metadata, **DATA.design, repeats=20).features
    strongest = found.features.loc[test.features["p"].idxmin()]
    assert (strongest["frequency"], strongest["consistency"]) == (1, 1)
    assert found.features.loc[DATA.truth["effect"] == 0, "frequency"].mean() < 0.05
    assert found.jaccard > 5 * found.chance


def test_a_study_at_the_size_limit_stays_in_its_subsamples():
    data = methods.simulate_cohorts(subjects=10, studies=1, features=20)
    test = methods.differential_abundance(data.table, data.metadata, **ARMS, **data.design)
    found = methods.stability(test, data.metadata, **data.design, repeats=4)
    assert found.features.features["n_tested"].eq(4).all()


def test_the_jackknife_is_exact_and_finds_a_planted_outlier():
    data = methods.simulate_cohorts(subjects=12, features=20, effect=4, studies=2, ecotypes=1)
    table, feature = data.table.copy(), data.truth["effect"].idxmax()
    table.loc["sample_01", feature] = 1e3
    table[feature] += 1e-4
    table.loc[data.metadata["diagnosis"] == "case", feature] += 0.2
    test = methods.differential_abundance(table, data.metadata, **ARMS, **data.design)
    found = methods.stability(test, data.metadata, **data.design, repeats=2)
    scaled, model = test.comparison.scaled, test.comparison.design.model
    logs = np.log(table[feature].to_numpy()) - scaled.offsets
    without = model.take(np.arange(1, len(table))).fit(logs[1:]).effect[0]
    estimator = test.comparison.estimators(test.comparison.design, scaled)[0]
    whole = estimator.columns(table.columns.get_indexer([feature]))
    shift = abs(whole["effect"][0] - without) / whole["se"][0]
    assert found.features.features.loc[feature, "shift"] == pytest.approx(shift, rel=0.02)
    assert found.subjects.loc["subject_01", "shift"] >= 0.98 * shift > 0.5


def test_one_study_has_none_to_leave_out_and_a_lone_outlier_group_vanishes():
    data = methods.simulate_cohorts(subjects=20, studies=1, features=30)
    rng = np.random.default_rng(0)
    logs = rng.normal(0, 1.5, (3, 30))[np.r_[2, np.arange(39) % 2]] + rng.normal(0, 0.2, (40, 30))
    groups, found = of_groups(
        replace(data, table=pd.DataFrame(np.exp(logs), data.table.index)), share=0.6
    )
    assert groups.sizes["E3"] == 1
    assert found.groups.studies.empty
    assert found.groups.groups.loc["E3", "vanished"] > 0.15
