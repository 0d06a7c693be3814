"""Three analyses as a lab's notebook would hold them. `column` is "CD" in the cases' rows."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.cluster import KMeans


def by_subject(data, column):
    """Each person's mean shares, diagnosis and study."""
    shares = data.table.div(data.table.sum(axis=1), axis=0)
    people = pd.DataFrame({"case": data.metadata[column] == "CD", "study": data.studies})
    return shares.groupby(data.subjects).mean(), people.groupby(data.subjects).first()


def rank_test(shares, people):
    """Van Elteren's test: Wilcoxon's within each study, summed over the studies."""
    score, variance = np.zeros((2, shares.shape[1]))
    for rows in people.groupby("study").indices.values():
        case = people["case"].to_numpy()[rows]
        if len(rows) > 1:
            ranks = stats.rankdata(shares.to_numpy()[rows], axis=0) / (len(rows) + 1) - 0.5
            score += ranks[case].sum(axis=0)
            variance += case.sum() * (~case).sum() / len(rows) * ranks.var(axis=0, ddof=1)
    z = np.divide(score, np.sqrt(variance), out=np.zeros_like(score), where=variance > 0)
    return pd.DataFrame({"z": z, "p": 2 * stats.norm.sf(abs(z))}, shares.columns.rename("feature"))


def corrected(tests):
    return {"features": tests.assign(q=stats.false_discovery_control(tests["p"]))}


def sound(data, column):
    """One value per person, compared within study, and corrected over every species."""
    return corrected(rank_test(*by_subject(data, column)))


def filtered(data, column):
    """The same, but corrected only over the species that a first pass found promising."""
    tests = rank_test(*by_subject(data, column))
    return corrected(tests[tests["p"] < 0.1])


def clustered(data, column):
    """Cluster the samples into community types, and compare cases with controls inside each."""
    shares, case = data.table.div(data.table.sum(axis=1), axis=0), data.metadata[column] == "CD"
    types = KMeans(3, n_init=1, random_state=0).fit_predict(np.sqrt(shares))
    tests = {}
    for label in range(3):
        cases, controls = shares[case & (types == label)], shares[~case & (types == label)]
        if min(len(cases), len(controls)) >= 5:
            p = np.nan_to_num(stats.mannwhitneyu(cases, controls).pvalue, nan=1)
            tests[f"type_{label + 1}"] = pd.DataFrame({"p": p}, shares.columns.rename("feature"))
    return corrected(pd.concat(tests, names=["type"]))
