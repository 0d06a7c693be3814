"""Columns and tables that were prepared outside the project: mistakes, and their sound neighbours."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reaudit.audit.rules import judge
from reaudit.data.dataset import Dataset
from reaudit.kinds import kind
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.declared import Declared
from reaudit.kinds.base.parameters import Names
from reaudit.methods.diagnostics.hidden.columns import Table
from reaudit.methods.diagnostics.hidden.derived import terms_of
from reaudit.results.facts import covers
from reaudit.results.rounding import to_record
from tests.audit.criteria import faults

N, FEATURES = 90, 120
SICK = np.arange(N) % 2 == 0
ARMS = {"case": {"health": "sick"}, "control": {"health": "fit"}}
NAMES = Names("f", ["d"], {})


@pytest.fixture
def rng():
    return np.random.default_rng(58)


def reads(rng, shift=0.0, depth=None):
    levels = np.exp(rng.normal(np.linspace(2, -3, FEATURES), 1.1, (N, FEATURES)) + shift)
    depth = rng.integers(4000, 9000, N) if depth is None else depth
    counts = rng.multinomial(depth, levels / levels.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, [f"r{i:02d}" for i in range(N)]).add_prefix("otu")


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


def study(table, **columns):
    metadata = pd.DataFrame({"health": np.where(SICK, "sick", "fit"), **columns}, table.index)
    return Dataset(table, metadata, name="d", ancestors=frozenset("d"))


def run(data, name, **params):
    own = kind(name).model_validate({"data": "d", **params}, context=NAMES)
    return own.run(Inputs(Path(), {"d": data}, {}))


def found(data, name, **params):
    """The names of these checks' facts, each of which must raise one caution."""
    facts = run(data, name, **params).lineage.facts
    facts = [fact for fact in facts if type(fact).__module__.endswith("derived")]
    assert all([flag.level for flag in judge(fact)] == ["cautions"] for fact in facts)
    return [type(fact).__name__ for fact in facts]


@pytest.mark.parametrize(
    "scale",
    [
        shares,
        lambda table: np.log2(table + 1),
        lambda table: np.log10(shares(table) + 1e-6),
        lambda table: np.log(table + 0.5).pipe(lambda logs: logs.sub(logs.mean(axis=1), axis=0)),
    ],
)
def test_the_terms_of_a_score_are_recovered(rng, scale):
    table = reads(rng)
    terms = ["otu11", "otu20", "otu27", "otu4", "otu9"]
    score = scale(table)[terms] @ np.array([1, -2, 1.5, 1, -1])
    assert terms_of(Table(table), score.round(4).to_numpy()) == terms


def test_a_measurement_is_no_formula(rng):
    table = reads(rng)
    made_by_two = np.log(shares(table)[["otu1", "otu2"]]).sum(axis=1) + rng.normal(0, 0.5, N)
    for numbers in (made_by_two, table.sum(axis=1), *rng.lognormal(0, 4, (10, N))):
        assert not terms_of(Table(table), np.asarray(numbers, float))


@pytest.mark.parametrize("declared", [False, True])
def test_a_score_of_the_best_looking_features_is_cautioned(rng, declared):
    table = reads(rng)
    logs = np.log(shares(table) + 1e-5)
    t = pd.Series(stats.ttest_ind(logs[SICK], logs[~SICK]).statistic, table.columns)
    best = t.abs().nlargest(6).index
    data = study(table, index=logs[best] @ np.sign(t[best]))
    data = replace(data, components={"index": tuple(best)} if declared else {})
    assert found(data, "compare_groups", value="index", **ARMS) == ["PickedTerms"]


@pytest.mark.parametrize("effect", [0, 1.5])
def test_a_score_that_was_fixed_in_advance_is_not(rng, effect):
    table = reads(rng, effect * np.outer(SICK, np.isin(np.arange(FEATURES), [10, 11, 12, 13])))
    data = study(table, index=np.log(shares(table).iloc[:, 10:14] + 1e-5).sum(axis=1))
    assert not found(data, "compare_groups", value="index", **ARMS)


def test_a_balance_goes_with_its_own_terms_by_construction(rng):
    table = reads(rng)
    data = study(table, balance=np.log2((table["otu2"] + 1) / (table["otu7"] + 1)))
    assert found(data, "partial_correlation", x="otu7", y="balance") == ["SameSource"]
    assert found(data, "differential_abundance", outcome="balance") == ["SameSource"]
    assert not found(data, "partial_correlation", x="otu8", y="balance")


def test_classes_of_diversity_differ_in_diversity_by_construction(rng):
    table = reads(rng)
    inverse = 1 / (shares(table) ** 2).sum(axis=1)
    data = study(table, even=np.where(inverse > inverse.quantile(0.4), "yes", "no"), hill=inverse)
    assert found(data, "diversity", outcome="even") == ["SameSource"]
    assert found(data, "compare_groups", value="hill", outcome="even") == ["SameSource"]
    assert not found(data, "compare_groups", value="hill", **ARMS)


def test_a_real_collapse_of_diversity_is_no_cut(rng):
    table = reads(rng, 6.0 * np.outer(SICK, np.arange(FEATURES) < 3))
    assert not found(study(table), "diversity", **ARMS)


@pytest.mark.parametrize(("fewer", "facts"), [(8, ["RichnessAtUnequalDepth"]), (1, [])])
def test_richness_in_the_metadata_is_checked_against_depth(rng, fewer, facts):
    table = reads(rng, depth=np.repeat(rng.integers(4000, 9000, N // 2), 2) // fewer**SICK)
    data = study(table, otus=(table > 0).sum(axis=1))
    assert found(data, "compare_groups", value="otus", **ARMS) == facts


def test_a_change_goes_with_its_baseline_by_construction(rng):
    first, second = (rng.normal(80, 8, N) + rng.normal(0, 6, (2, N))).round(1)
    data = study(reads(rng), kg0=first, kg1=second, gain=second - first, mid=(first + second) / 2)
    assert found(data, "partial_correlation", x="gain", y="kg0") == ["ChangeAgainstLevel"]
    assert not found(data, "partial_correlation", x="kg0", y="kg1")
    assert not found(data, "partial_correlation", x="gain", y="mid")


def test_so_it_does_where_visits_are_rows(rng):
    kg = rng.normal(80, 8, N).round(1)
    start, loss = np.repeat(kg[::2], 2), np.repeat(kg[::2] - kg[1::2], 2)
    columns = {"who": np.arange(N) // 2, "visit": np.tile(["in", "out"], N // 2)}
    data = replace(study(reads(rng), kg=kg, start=start, loss=loss, **columns), subject=("who",))
    change = {"from": {"visit": "in"}, "to": {"visit": "out"}}
    for name, params in [
        ("partial_correlation", {"x": "start", "y": "loss", "where": {"visit": "in"}}),
        ("compare_groups", {"value": "kg", "outcome": "start", "change": change}),
    ]:
        assert found(data, name, **params) == ["ChangeAgainstLevel"]


def test_the_best_rows_of_a_table_are_corrected_over_all_features(rng):
    data = study(reads(rng))

    def cautioned(chosen_from="none", **columns):
        table = pd.DataFrame(columns, ["otu5", "otu50", "otu77"])
        lineage = {"data": "d", "chosen_from": chosen_from, **ARMS}
        declared = Declared.model_validate(lineage, context=NAMES)
        _, facts = declared.read(Inputs(Path(), {"d": data}, {}), {"hits": table})
        flags = [flag for fact in facts for flag in judge(fact) if flag.rule == "uncorrected"]
        return [
            row for row in table.index if any(covers(f.about, ("hits", row, "p")) for f in flags)
        ]

    assert cautioned(p=[1e-9, 0.01, 0.04]) == ["otu50", "otu77"]
    assert not cautioned(p=[1e-9, 0.01, 0.6])
    assert not cautioned(p=[1e-9, 0.01, 0.04], q=[1e-7, 0.5, 0.8])
    assert not cautioned("external", p=[1e-9, 0.01, 0.04])


@pytest.mark.parametrize(("effect", "rules"), [(2, []), (0, ["untested"])])
def test_the_lowest_auc_rests_on_its_own_study(rng, effect, rules):
    town = np.arange(N) // 30
    fold = np.where(town == 2, effect, 2) * SICK
    data = study(reads(rng, np.outer(fold, np.arange(FEATURES) % 9 == 0)), town=town)
    result = run(
        replace(data, study=("town",)),
        "classifier",
        cv="leave_one_study_out",
        permutations=39,
        **ARMS,
    )
    records = {"model": to_record("classifier", "key", {}, result)}
    just_under = result.values["panel"]["lowest_auc"] - 0.01
    criterion = f"model.p < 0.05 and model.panel.lowest_auc > {just_under}"
    assert list(faults(records, criterion)) == rules
