"""PERMANOVA against vegan's and scikit-bio's, from the table to the p-value, with 999 shuffles."""

import numpy as np
import pandas as pd

from reaudit.methods import permanova
from tests import rlang
from tests.benchmarks.timing import isolated, race, timed
from tests.public_data import FOLDER

ADONIS = """
job <- function() vegan::adonis2(vegan::vegdist(table / rowSums(table)) ~ sex + age, about, by = "margin")
invisible(loadNamespace("vegan"))
data.frame(seconds = sum(system.time(job())[1:2]))
"""


def atlas():
    about = pd.read_csv(FOLDER / "atlas/metadata.csv", index_col=0)
    about = about.query("time == 0").dropna(subset=["age", "sex"])[["age", "sex"]]
    return pd.read_csv(FOLDER / "atlas/counts.csv", index_col=0).T.loc[about.index], about


def both_terms(table, about):
    permanova(table, about, outcome="sex", covariates=["age"])
    permanova(table, about, outcome="age", covariates=["sex"])


def one_factor(table, about):
    permanova(table, about, outcome="sex")


def everything(table, about):
    found = permanova(table, about, outcome="sex", covariates=["age"])
    return found.naive, found.dispersion, found.ordination, found.terms


def scikit_bio(table, about, engine=None):
    import skbio

    shares = table.div(table.sum(axis=1), axis=0).to_numpy()
    apart = skbio.diversity.beta_diversity("braycurtis", shares)
    skbio.stats.distance.permanova(apart, about["sex"].to_numpy(), engine=engine)


def best(job, *arguments):
    """The least of five runs, so that the first one's imports and compiling do not count."""
    return min(timed(job, *atlas(), *arguments)[0] for _ in range(5))


def large(n):
    """The atlas's people, drawn with replacement and sequenced again."""
    (table, about), rng = atlas(), np.random.default_rng(0)
    everything(table, about)
    rows = rng.integers(len(table), size=n)
    shares = table.div(table.sum(axis=1), axis=0).to_numpy()[rows]
    drawn = pd.DataFrame(rng.multinomial(10_000, shares), columns=table.columns)
    return timed(everything, drawn, about.iloc[rows].reset_index(drop=True))[0]


def measure():
    table, about = atlas()
    size = "950 × 130"
    adonis = rlang.run(ADONIS, table=table, about=about)["seconds"].iloc[0]
    ours = isolated(best, one_factor)
    return [
        race("Sex and age, by margin", size, *isolated(best, both_terms), "vegan adonis2", adonis),
        race("Sex alone", size, *ours, "scikit-bio", best(scikit_bio)),
        race(
            "Sex alone", size, *ours, "scikit-bio, with its Numba engine", best(scikit_bio, "numba")
        ),
        race("Sex given age, with every other result", "20,000 × 130", *isolated(large, 20_000)),
    ]
