"""The error rates of `differential_abundance` in every design, under every method."""

from functools import partial

import numpy as np
import pandas as pd

from reaudit.errors import InputError
from reaudit.methods import differential_abundance
from reaudit.methods.abundance.settings import METHODS
from reaudit.methods.abundance.tables import score_calls
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.repeats import repeat
from tests.benchmarks.designs import DESIGNS, plant

REPEATS, MORE_REPEATS, DOUBTFUL = 200, 1000, 0.075
SEED = 20270102  # the method was developed on seeds under 1,000
SCENARIOS = {
    "none": {"share": 0},
    "effects": {},
    "one-sided": {"share": 0.25, "one_sided": True},
    "bloom": {"share": 0.2, "bloom": True},
}


def calls(found, truth):
    """The false discovery proportion and the power. Of several levels, only the first is affected."""
    table = found.features if found.levels is None else found.levels
    truth = truth[table.index.get_level_values("feature").str[1:].astype(int)]
    if found.levels is not None:
        truth = truth * (table.index.get_level_values("level") == found.comparison.levels[0])
    called = table["call"].map({"up": 1, "down": -1}).fillna(0).to_numpy()
    return table, truth, score_calls(called, truth)


def default(study, run, rng):
    """With a twofold bound, which every planted effect lies beyond."""
    table, truth, score = calls(run(equivalence=np.log(2) / study.unit), study.truth)
    known, planted = table["ci_low"].notna().to_numpy(), truth != 0
    covered = ((table["ci_low"] <= truth) & (truth <= table["ci_high"])).to_numpy()
    found = {"fdr": score["fdp"], "power": score["power"], "covered": covered[known].mean()}
    if (known & planted).any():
        found["covered planted"] = covered[known & planted].mean()
        found["equivalent"] = (table["call"][planted] == "equivalent").mean()
    return found


def ecotypes(study, run, rng):
    """Two k-means groups of the planted table. Effects are the same in both."""
    table, clustering = study.table.sort_index(), Clustering("kmeans", 2)
    labels = pd.Series(clustering.fit(table.to_numpy(float)).labels, table.index)
    found = run(within=Grouping(labels, table, clustering))
    score = calls(found, study.truth)[2]
    differs = (found.heterogeneity["q"] < 0.05).any()
    return {"fdr": score["fdp"], "power": score["power"], "heterogeneous": differs}


def other(method, study, run, rng):
    try:
        score = calls(run(method=method), study.truth)[2]
    except InputError:
        return {"refused": 1}
    return {"fdr": score["fdp"], "power": score["power"], "refused": 0}


TESTS = {"default": default, "ecotypes": ecotypes} | {m: partial(other, m) for m in METHODS[1:]}


def trial(design, scenario, adjusted, tests, seed):
    rng = np.random.default_rng(
        [seed, list(DESIGNS).index(design), list(SCENARIOS).index(scenario), adjusted]
    )
    study = plant(DESIGNS[design](rng), rng, confounded=adjusted, **SCENARIOS[scenario])
    covariates = study.covariates if adjusted else []
    run = partial(
        differential_abundance,
        study.table,
        study.metadata,
        **study.arguments,
        covariates=covariates,
    )
    return {
        (name, key): value for name in tests for key, value in TESTS[name](study, run, rng).items()
    }


def cell(design, scenario, adjusted, tests=tuple(TESTS), seeds=range(SEED, SEED + REPEATS)):
    trials = repeat(partial(trial, design, scenario, adjusted, tests), seeds, design)
    return pd.DataFrame(trials, dtype=float).mean()
