"""The leakage checks, against planted truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaudit import methods
from reaudit.errors import AnalysisError, InputError
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.diagnostics.refits import chance_jaccard, jaccard

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}


def inside(table, metadata, k=2, **options):
    groups = methods.ecotypes(table, method="kmeans", k=k, starts=3)
    return methods.differential_abundance(
        table, metadata, **ARMS, within=groups, strata="as_given", **options
    )


def cohort(shift=0.0, signal=0.0, n=240, m=40, seed=0):
    """Two ecotypes `shift` apart, and an effect of `signal` in the first eight features."""
    rng = np.random.default_rng(seed)
    case, ecotype = np.arange(n) % 2 == 0, np.arange(n) // 2 % 2
    logs = rng.normal(size=(n, m)) + np.outer(ecotype, rng.choice([-shift, shift], m))
    logs[case, :8] += signal * np.array([1, -1] * 4)
    table = pd.DataFrame(np.exp(logs), columns=[f"f{i:02}" for i in range(m)])
    return table, pd.DataFrame({"diagnosis": np.where(case, "case", "control"), "ecotype": ecotype})


@pytest.fixture(scope="module")
def real():
    """Effects that do not depend on the clustering, inside well-separated groups."""
    return inside(*cohort(shift=2, signal=1.5))


@pytest.fixture(scope="module")
def leaky():
    """One feature makes the groups and follows the outcome, so that leaving it out undoes them."""
    table, metadata = cohort()
    case = (metadata["diagnosis"] == "case").to_numpy()
    rng = np.random.default_rng(1)
    table["f00"] *= np.exp(rng.normal(0, 3, len(case)) + 2 * case - 3)
    return inside(table, metadata)


def test_a_real_top_list_survives_held_out_features_up_to_its_ceiling(real):
    groups = methods.held_out_features(real, top=8).groups
    assert (groups["jaccard"] <= groups["ceiling"]).all()
    assert (groups["jaccard"] > 0.9 * groups["ceiling"]).all()
    assert (groups["like_for_like"] > 0.9).all()
    assert (groups["like_for_like_chance"] < 0.3).all()


def test_holding_out_what_made_the_groups_changes_more_than_a_new_seed(leaky):
    found = methods.held_out_features(leaky, top=6, splits=8)
    assert found.refit_ari < found.control_ari - 0.2
    assert (found.groups["like_for_like"] < found.groups["like_for_like_control"] - 0.1).all()


def test_real_effects_are_kept_when_each_is_left_out(real):
    found = methods.leave_one_feature_out(real, controls=2)
    planted = found.features.query("feature < 'f08'")
    assert set(planted["outcome"]) == {"kept"}
    assert found.changed <= found.changed_chance + 0.03


def test_an_effect_that_the_groups_absorbed_comes_back_without_its_feature(leaky):
    row = methods.leave_one_feature_out(leaky, controls=1).features.xs("f00", level="feature")
    assert (row["refit_effect"] > row["effect"] + 0.5).all()


def test_a_refit_inherits_nothing_from_the_feature_left_out():
    table, _ = cohort(shift=1, m=12)
    grouping = methods.ecotypes(table, k=2, starts=2).grouping
    changed, kept = grouping.values.copy(), np.arange(12) != 3
    changed[:, 3] = np.random.default_rng(0).exponential(50, len(changed))
    np.testing.assert_array_equal(
        grouping.refit(grouping.values, kept, 1), grouping.refit(changed, kept, 1)
    )


def test_lists_overlap_less_than_chance_only_where_the_effects_differ(real):
    assert methods.overlap_null(real, top=8, permutations=99).pairs["p"].item() > 0.3
    table, metadata = cohort(shift=2, signal=1.5)
    moved = (metadata["ecotype"] == 1).to_numpy()
    table.loc[moved] = table.loc[moved].to_numpy()[:, ::-1]
    pairs = methods.overlap_null(inside(table, metadata), top=8, permutations=99).pairs
    assert (pairs["p"].item(), pairs["jaccard"].item()) == (0.01, 0)


@given(
    st.integers(2, 30).flatmap(
        lambda m: st.tuples(st.just(m), st.integers(1, m), st.integers(1, m))
    )
)
def test_the_chance_overlap_is_that_of_random_lists(sizes):
    m, a, b = sizes
    rng = np.random.default_rng(0)
    first, second = (
        rng.permuted(np.tile(np.arange(m) < size, (2000, 1)), axis=1) for size in (a, b)
    )
    assert chance_jaccard(m, a, b) == pytest.approx(jaccard(first, second).mean(), abs=0.04)


class Flaky(Clustering):
    def fit(self, values):
        if self.seed % 2:
            raise AnalysisError("no fit")
        return super().fit(values)


@pytest.mark.parametrize(
    "check", [methods.held_out_features, methods.leave_one_feature_out, methods.stability]
)
def test_failed_refits_are_counted(real, check):
    grouping = replace(real.grouping, clustering=Flaky("kmeans", 2, starts=1))
    flaky = methods.differential_abundance(**real.arguments | {"within": grouping})
    options = {
        "held_out_features": {"top": 5, "splits": 8},
        "stability": {"repeats": 8, "leave_out": 0},
    }
    assert check(flaky, **options.get(check.__name__, {})).failures["no fit"] > 1


def test_a_check_that_cannot_work_says_why(real):
    table, metadata = cohort()
    with pytest.raises(InputError, match="`within` ecotypes"):
        methods.held_out_features(
            methods.differential_abundance(table, metadata, **ARMS, within="ecotype")
        )
    with pytest.raises(InputError, match="under the 20 features"):
        methods.held_out_features(real)


def test_groups_too_small_to_test_give_missing_values_and_a_constant_feature_none():
    table, metadata = cohort(shift=2, n=24, m=12)
    arguments = inside(table.assign(flat=0.0), metadata).arguments
    small = methods.differential_abundance(**arguments | {"min_subjects": 10})
    assert np.isnan(methods.leave_one_feature_out(small, controls=1).changed)
    assert methods.held_out_features(small, top=3).groups["n_splits"].eq(0).all()
    assert methods.overlap_null(small, top=3).pairs["p"].isna().all()
    assert methods.leave_one_feature_out(small, controls=1).naive.features.notna()["p_refit"].all()
