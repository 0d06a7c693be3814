"""What one subject, or one study, does to a result."""

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError
from reaudit.methods.abundance.cells import pool
from reaudit.methods.abundance.differential import DifferentialAbundance
from reaudit.methods.clustering.agreement import adjusted_rand
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.stats.inference import ratio


def refit_without(grouping: Grouping, left_out: np.ndarray) -> tuple[float, float]:
    """Cluster the other samples. Gives the adjusted Rand index on them, and on those left out."""
    assert grouping.clustering is not None
    if left_out.all():
        raise AnalysisError("no sample is left to cluster")
    fit = grouping.clustering.fit(grouping.values[~left_out])
    assigned = fit.assign(grouping.values[left_out], np.ones(grouping.values.shape[1], bool))
    codes = grouping.codes
    # Samples of one group agree trivially, or not at all.
    held = adjusted_rand(assigned, codes[left_out]) if len(set(codes[left_out])) > 1 else np.nan
    return adjusted_rand(fit.labels, codes[~left_out]), held


def effect_shifts(test: DifferentialAbundance, grouping: Grouping) -> tuple[pd.Series, pd.Series]:
    """How far leaving one subject out moves the pooled effect, in standard errors.

    Gives the largest shift per test, and per subject code over the significant tests. The scale
    and the declared groups are held fixed, which makes the jackknife exact and quick.
    """
    comparison = test.comparison
    codes = grouping.codes[grouping.labels.index.get_indexer(comparison.samples)]
    slots = [slot for slot in comparison.slots(codes) if not slot.excluded]
    index = pd.MultiIndex.from_product([grouping.names, comparison.features])
    calls = (
        test.features["call"]
        if test.grouping
        else pd.concat({grouping.names[0]: test.features["call"]})
    )
    significant = (
        calls.reindex(index).isin(["up", "down"]).to_numpy().reshape(len(grouping.names), -1)
    )
    by_test, by_subject = np.full(significant.shape, np.nan), np.zeros(comparison.subject.max() + 1)
    for group in {slot.group for slot in slots}:
        cells = comparison.cells(slots, group)
        pooled, weight = pool(cells), sum(cell.weight for cell in cells)
        for cell in cells:
            pull = ratio(cell.exposure, 1 - cell.leverage, otherwise=0)[:, None]
            without = ratio(
                weight * pooled.effect - pull * cell.adjusted,
                weight - pull * cell.exposure[:, None],
            )
            shifts = ratio(np.abs(np.nan_to_num(without - pooled.effect)), pooled.se, otherwise=0)
            by_test[group] = np.fmax(by_test[group], shifts.max(axis=0))
            np.maximum.at(
                by_subject, cell.subjects, shifts[:, significant[group]].max(axis=1, initial=0)
            )
    shifts = pd.Series(by_test.ravel(), index)
    return (shifts if test.grouping else shifts.droplevel(0)), pd.Series(by_subject)
