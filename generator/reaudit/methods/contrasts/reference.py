"""The default scale: abundances relative to the features that the outcome leaves alone.

Two things make unaffected features look affected in compositional data. Affected features pull on
the size factor, so they are left out of it. And a sample whose other features bloom loses its rare
ones under the detection limit, so all samples of a study are cut off at one limit.
"""

from collections.abc import Sequence

import numpy as np

from reaudit.methods.contrasts.carriers import Carriers, compare_carriers
from reaudit.methods.contrasts.cells import Slot
from reaudit.methods.contrasts.linda import mode
from reaudit.methods.inference import ratio
from reaudit.methods.scales import nonzero_logs, row_medians

_MOST_ROUNDS = 10
_SETTLED = 0.005  # the log shift between the arms that a round may still make
_STEADY = 2  # standard errors from the modal effect
_LIMIT_QUANTILE = 0.9
_RICH = 20  # with fewer features present, a sample's smallest value says little about its limit


def size_factors(
    shares: np.ndarray, study: np.ndarray, case: np.ndarray, slots: Sequence[Slot]
) -> tuple[np.ndarray, np.ndarray]:
    """Per sample: its size factor, and its study's detection limit after dividing by them."""
    logs, own_limits = nonzero_logs(shares), _own_limits(shares, study)
    offsets = np.nan_to_num(_median_offsets(logs))
    for done in range(_MOST_ROUNDS if slots else 0):
        scaled = logs - offsets[:, None]
        limits = _common_limits(own_limits / np.exp(offsets), study, case)
        scaled[scaled < np.log(limits + 1e-300)[:, None] - 1e-9] = np.nan
        step = np.nan_to_num(_median_offsets(scaled[:, _steady(compare_carriers(slots, scaled))]))
        offsets += step
        if done and abs(step[case].mean() - step[~case].mean()) < _SETTLED:
            break
    return np.exp(offsets), _common_limits(own_limits / np.exp(offsets), study, case)


def _median_offsets(logs: np.ndarray) -> np.ndarray:
    """Per sample, the median distance of its features from their means; NaN if it has none."""
    centre = ratio(np.nansum(logs, axis=0), (~np.isnan(logs)).sum(axis=0), otherwise=0)
    return row_medians(logs - centre)


def _steady(carriers: Carriers) -> np.ndarray | slice:
    """The features that move as most do. At least half of those that can be judged are kept."""
    effect, se = carriers.effect, carriers.se
    if (known := se > 1e-9).sum() < 4:
        return slice(None)
    typical = mode(effect[known & (se <= np.median(se[known]))])
    distance = ratio(np.abs(effect - typical), np.where(known, se, 0), otherwise=0)
    return distance <= max(_STEADY, np.median(distance[known]))


def _own_limits(shares: np.ndarray, study: np.ndarray) -> np.ndarray:
    """Each sample's smallest non-zero share. With no zeros, it has met no limit."""
    present = (shares > 0).sum(axis=1)
    smallest = shares.min(axis=1, where=shares > 0, initial=1)
    lowest = np.ones(study.max() + 1)
    np.minimum.at(lowest, study, smallest)
    return np.where(present >= _RICH, smallest, lowest[study]) * (present < shares.shape[1])


def _common_limits(limits: np.ndarray, study: np.ndarray, case: np.ndarray) -> np.ndarray:
    """For each study, a limit that most samples of both its arms reach."""
    common = np.zeros(study.max() + 1)
    for code in np.unique(arm := 2 * study + case):
        reached = np.quantile(limits[arm == code], _LIMIT_QUANTILE, method="lower")
        common[code // 2] = max(common[code // 2], reached)
    return common[study]
