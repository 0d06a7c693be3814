"""The default scale: abundances relative to the features that the outcome leaves alone.

Two things make unaffected features look affected in compositional data. Affected features pull on
the size factor, so they are left out of it. And a sample whose other features bloom loses its rare
ones under the detection limit, so all samples of a study are cut off at one limit.
"""

from collections.abc import Sequence

import numba
import numpy as np

from reaudit.methods.abundance.carriers import Carriers, compare_carriers
from reaudit.methods.abundance.cells import Slot
from reaudit.methods.abundance.linda import mode
from reaudit.methods.stats.inference import ratio
from reaudit.methods.stats.transforms import nonzero_logs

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
    offsets, scaled = _median_offsets(logs, np.ones(logs.shape[1], bool)), np.empty_like(logs)
    for done in range(_MOST_ROUNDS if slots else 0):
        limits = _common_limits(own_limits / np.exp(offsets), study, case)
        _above_limits(logs, offsets, np.log(limits + 1e-300) - 1e-9, scaled)
        step = _median_offsets(scaled, _steady(compare_carriers(slots, scaled)))
        offsets += step
        if done and abs(step[case].mean() - step[~case].mean()) < _SETTLED:
            break
    return np.exp(offsets), _common_limits(own_limits / np.exp(offsets), study, case)


@numba.njit(cache=True, nogil=True)
def _above_limits(
    logs: np.ndarray, offsets: np.ndarray, limits: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(logs)):
        for j in range(logs.shape[1]):
            value = logs[i, j] - offsets[i]
            out[i, j] = value if value >= limits[i] else np.nan


def _median_offsets(logs: np.ndarray, used: np.ndarray) -> np.ndarray:
    """Per sample, the median distance of the used features from their means; 0 if it has none."""
    distances, count = _distances(logs, used)
    distances.sort(axis=1)
    rows = np.arange(len(logs))
    return np.where(
        count > 0, (distances[rows, (count - 1) // 2] + distances[rows, count // 2]) / 2, 0
    )


@numba.njit(cache=True, nogil=True)
def _distances(logs: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's distances, packed to the left of a row of infinities, and how many it has."""
    n, m = logs.shape
    total, seen, count = np.zeros(m), np.zeros(m), np.zeros(n, np.int64)
    for i in range(n):
        own = 0
        for j in range(m):
            known = not np.isnan(logs[i, j])
            total[j] += logs[i, j] if known else 0.0
            seen[j] += known
            own += known & used[j]
        count[i] = own
    centre = np.where(used, total / np.maximum(seen, 1), np.nan)
    distances = np.full((n, count.max() + 1), np.inf)
    for i in range(n):
        position = 0
        for j in range(m):
            distances[i, position] = logs[i, j] - centre[j]
            position += not np.isnan(distances[i, position])
        distances[i, position] = np.inf
    return distances, count


def _steady(carriers: Carriers) -> np.ndarray:
    """The features that move as most do. At least half of those that can be judged are kept."""
    effect, se = carriers.effect, carriers.se
    if (known := se > 1e-9).sum() < 4:
        return np.ones(len(effect), bool)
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
