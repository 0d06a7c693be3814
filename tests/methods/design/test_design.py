import itertools

import numpy as np
import pandas as pd
import pytest

from reaudit.errors import InputError
from reaudit.methods.design.alignment import align
from reaudit.methods.design.exclusions import OTHER_STUDY, SURPLUS_VISIT, design_of
from reaudit.methods.design.outcome import outcome_of


def design(columns, *, outcome="arm", covariates=(), change=None, reference=None, **types):
    metadata = pd.DataFrame(columns).rename(index="s{:04}".format)
    roles = {role: role for role in ("subject", "study", "block") if role in columns}
    data = align(metadata[[]], metadata, **roles, **types)
    found = outcome and outcome_of(data, outcome=outcome, reference=reference)
    return design_of(data, found, covariates, change)


def arms(pattern, times=1):
    return list(pattern) * times


@pytest.mark.parametrize(
    ("columns", "traits", "n_units", "smallest_p"),
    [
        ({"arm": arms("ab", 4)}, [], 8, 2 / 70),
        ({"arm": arms("ab", 5), "subject": np.arange(10) // 2}, ["paired"], 10, 2 / 32),
        ({"arm": arms("aabb", 3), "subject": np.arange(12) // 2}, ["repeated"], 6, 0.1),
        ({"arm": arms("aabb", 3), "block": np.arange(12) // 4}, ["blocked"], 12, 2 / 216),
        ({"arm": arms("aabb", 3), "block": np.arange(12) // 2}, ["clustered"], 6, 0.1),
        ({"arm": arms("ab", 4), "subject": [0, 0, 1, 1, 2, 3, 4, 5]}, ["paired"], 8, 2 / 24),
    ],
)
def test_each_design_is_found_from_its_columns(columns, traits, n_units, smallest_p):
    found = design(columns)
    assert (found.traits, len(found.units)) == (traits, n_units)
    assert found.smallest_p == pytest.approx(smallest_p)
    shuffles = {tuple(found.units.outcome[o]) for o in np.vstack(list(found.permutations(999)))}
    assert len(shuffles) == round(2 / smallest_p)


def test_a_subject_counts_once_in_its_cluster():
    found = design({"subject": arms("ppqrs"), "block": arms("xxxyy")}, outcome=None)
    assert found.unit_values(np.array([1.0, 3, 10, 0, 2])).tolist() == [1, 6]


def test_a_subject_counts_in_the_study_with_most_of_its_samples():
    found = design({"arm": arms("aaabb"), "subject": arms("pppqq"), "study": arms("xyyyy")})
    assert found.left_out == {OTHER_STUDY: 1}


def test_arms_are_given_the_same_numbers_of_visits():
    who = np.repeat(np.arange(20), [7] * 10 + [1, 2] * 5)
    found = design({"arm": np.where(who < 10, "a", "b"), "subject": who})
    visits = np.bincount(found.units.of_sample)
    assert sorted(visits[found.units.outcome == 0]) == sorted(visits[found.units.outcome == 1])
    assert (found.n_subjects, found.left_out) == (20, {SURPLUS_VISIT: 55})


def test_blocks_of_unequal_sizes_trade_places():
    block = np.repeat([0, 1, 2], [1, 2, 3])
    found = design({"block": block}, outcome=None)
    dealt = block[found.donors(np.vstack(list(found.permutations(99))))]
    assert {tuple(row) for row in dealt} == {
        tuple(np.array(order)[block]) for order in itertools.permutations(range(3))
    }


def test_change_is_after_less_before():
    columns = {"arm": arms("aabba"), "subject": arms("ppqqr"), "day": [0, 7, 7, 0, 0]}
    found = design(columns, change={"from": {"day": 0}, "to": {"day": 7}})
    assert found.unit_values(np.array([1.0, 4, 10, 2])).tolist() == [3, 8]
    assert found.left_out == {"subject not sampled at both times": 1}


def test_whole_numbers_with_few_values_are_a_factor():
    columns = {"arm": arms("ab", 30), "batch": arms([1, 2, 3], 20), "age": np.arange(60) + 20}
    assert design(columns, covariates=["batch", "age"]).coding == {
        "batch": "a factor with 3 levels",
        "age": "a slope",
    }
    assert design(columns, covariates="batch", numeric="batch").coding == {"batch": "a slope"}


def test_levels_are_compared_with_the_largest():
    found = design({"arm": arms("aabbbcc")})
    assert found.outcome.levels == ("b", "a", "c")
    assert [d.subjects_per_level for d in found.contrasts().values()] == [[3, 2], [3, 2]]
    with pytest.raises(InputError, match="this cannot model an outcome with more than two"):
        found.refuse("this", "categorical")


def test_an_outcome_that_barely_moves_between_visits_is_compared_between_subjects():
    who = np.arange(40) // 2
    assert design({"arm": 3.0 * who + np.arange(40) % 2, "subject": who}).traits == [
        "repeated",
        "continuous",
    ]


def test_folds_and_resamples_keep_blocks_whole():
    block = np.arange(60) // 3
    found = design({"arm": np.where(block % 2, "a", "b"), "block": block})
    folds = found.folds(5)
    assert (pd.Series(folds).groupby(block).nunique() == 1).all()
    assert np.bincount(folds, found.outcome.values).tolist() == [6] * 5
    rows, again = found.resample(1)
    assert (len(again.units), again.subjects_per_level) == (20, [30, 30])
    assert len(set(block[rows])) < 20
