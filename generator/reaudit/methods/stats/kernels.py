"""The compiled loop behind `Model`: one weighted regression and one score test per feature."""

import numpy as np

from reaudit.methods.stats.tails import compiled, tail_probability

_TINY = 1e-9
_LEAST_CHANCE = 0.02


@compiled
def analyse(
    values: np.ndarray,
    weights: np.ndarray,
    exposure: np.ndarray,
    covariates: np.ndarray,
    stratum: np.ndarray,
    atoms: np.ndarray,
    serial: bool,
    step: float,
    studentised: bool,
    quantiles: np.ndarray,
    influence: np.ndarray,
) -> np.ndarray:
    """Rows of effect, robust and plain variance, degrees of freedom, and the signed tail probability.

    `values` and `weights` (empty for all ones) are features × units, and `covariates` is covariates
    × units. A feature's fit equals weighted least squares on the exposure, the covariates and an
    indicator of each stratum. A NaN `step` skips the test. Given a table of `quantiles`, the test
    is of the residuals' ranks, mapped through it. Unless it is empty, `influence` receives how much
    each unit adds to each effect.
    """
    n_features, n_units = values.shape
    out = np.full((5, n_features), np.nan)
    unit, starts = np.empty(n_units, np.int64), np.empty(n_units + 1, np.int64)
    basis, work = np.empty((len(covariates), n_units)), np.ones((10, n_units))
    weight, root, x, y, leverage = work[0], work[1], work[2], work[3], work[4]
    arm, chance, variance, pull, scores = work[5], work[6], work[7], work[8], work[9]
    n = n_strata = rank = 0
    information = fourth = 0.0
    for feature in range(n_features):
        if len(weights) or feature == 0:
            own = weights[feature] if len(weights) else weight
            n, n_strata = _informative_units(own, exposure, stratum, unit, starts)
            for i in range(n):
                weight[i], arm[i] = own[unit[i]], exposure[unit[i]]
                root[i] = np.sqrt(weight[i])
            rank = 0
            for column in covariates:
                if _residuals(column, unit, root, starts, n_strata, basis, rank, basis[rank]):
                    length = np.sqrt(_dot(basis[rank], basis[rank], n))
                    for i in range(n):
                        basis[rank, i] /= length
                    rank += 1
            information = fourth = 0.0
            if _residuals(exposure, unit, root, starts, n_strata, basis, rank, x):
                information = _dot(x, x, n)
                _leverages(weight, starts, n_strata, basis, rank, x, information, leverage)
                _exposure_law(arm, weight, x, starts, n_strata, not atoms.size, chance, variance)
                for i in range(n):
                    fourth += x[i] ** 4
                    pull[i] = x[i] / np.sqrt(max(1 - leverage[i], _TINY))
        if information == 0:
            continue
        varies = _residuals(values[feature], unit, root, starts, n_strata, basis, rank, y)
        effect, squares, robust = _least_squares(x, y, pull, information, n)
        out[0, feature], df = effect, n - n_strata - rank - 1
        for i in range(n if len(influence) else 0):
            moved = x[i] * (y[i] - effect * x[i]) / information
            influence[feature, unit[i]] = moved / max(1 - leverage[i], _TINY)
        # Kish's effective size of the squared weights stands in for Satterthwaite's formula.
        robust_df = max(information**2 / fourth - 1, 1.0)
        if serial:
            robust = max(robust, _clustered(x, y, effect, starts, n_strata))
            robust_df = min(robust_df, max(n_strata - 1, 1))
        if df > 0:
            out[1, feature], out[2, feature] = robust / information**2, squares / df / information
            out[3, feature] = min(df, robust_df)
        if varies and not np.isnan(step):
            if len(quantiles):
                _rank_scores(y, root, unit, n, quantiles, scores)
                if not _residuals(scores, unit, root, starts, n_strata, basis, rank, y):
                    continue
                effect, squares, robust = _least_squares(x, y, pull, information, n)
            score, excess = effect * information, 1.0
            if studentised and df > 0 and squares > 0:
                excess = max(robust * df / (squares * information), 1.0)
            for i in range(n):
                y[i] *= root[i]
            out[4, feature] = tail_probability(
                score, y, arm, chance, variance, starts, n_strata, rank, atoms, step, excess
            )
    return out


@compiled
def _informative_units(
    weights: np.ndarray,
    exposure: np.ndarray,
    stratum: np.ndarray,
    unit: np.ndarray,
    starts: np.ndarray,
) -> tuple[int, int]:
    """List the units with weight, in strata where their exposure varies. Returns both counts."""
    n = n_strata = starts[0] = 0
    for i in range(len(weights)):
        unit[n] = i
        n += weights[i] > 0
        if i + 1 == len(weights) or stratum[i + 1] != stratum[i]:
            first, varies = starts[n_strata], False
            for j in range(first + 1, n):
                if exposure[unit[j]] != exposure[unit[first]]:
                    varies = True
                    break
            if varies:
                n_strata += 1
                starts[n_strata] = n
            else:
                n = first
    return n, n_strata


@compiled
def _residuals(
    column: np.ndarray,
    unit: np.ndarray,
    root: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    basis: np.ndarray,
    rank: int,
    out: np.ndarray,
) -> bool:
    """Write √weight × what strata and the basis leave of a column. False, and zeros, if nothing."""
    n, before = starts[n_strata], 0.0
    for s in range(n_strata):
        total = mass = 0.0
        for i in range(starts[s], starts[s + 1]):
            out[i] = root[i] * column[unit[i]]
            total += root[i] * out[i]
            mass += root[i] * root[i]
            before += out[i] * out[i]
        for i in range(starts[s], starts[s + 1]):
            out[i] -= root[i] * (total / mass)
    for k in range(rank):
        along = _dot(basis[k], out, n)
        for i in range(n):
            out[i] -= along * basis[k, i]
    if _dot(out, out, n) > _TINY**2 * before:
        return True
    for i in range(n):
        out[i] = 0.0
    return False


@compiled
def _least_squares(
    x: np.ndarray, y: np.ndarray, pull: np.ndarray, information: float, n: int
) -> tuple[float, float, float]:
    """The slope, and the sums of the squared errors and of their squared pulls on the score."""
    effect, squares, robust = _dot(x, y, n) / information, 0.0, 0.0
    for i in range(n):
        error = y[i] - effect * x[i]
        squares += error * error
        robust += (pull[i] * error) ** 2
    return effect, squares, robust


@compiled
def _rank_scores(
    y: np.ndarray,
    root: np.ndarray,
    unit: np.ndarray,
    n: int,
    quantiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write, by unit, the quantile at each residual's midrank. Rounding keeps ties tied."""
    largest = 0.0
    for i in range(n):
        y[i] /= root[i]
        largest = max(largest, abs(y[i]))
    # Sorting integers that carry their position is far quicker than an argsort.
    keys, shift = np.empty(n, np.int64), 24
    for i in range(n):
        keys[i] = (round(y[i] / largest * 2.0**32) << shift) + i
    keys.sort()
    start = 0
    for end in range(1, n + 1):
        if end == n or keys[end] >> shift != keys[start] >> shift:
            score = quantiles[int((start + end + 1) / (2 * n + 2) * len(quantiles))]
            for key in keys[start:end]:
                out[unit[key & ((1 << shift) - 1)]] = score
            start = end


@compiled
def _leverages(
    weight: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    basis: np.ndarray,
    rank: int,
    x: np.ndarray,
    information: float,
    out: np.ndarray,
) -> None:
    for s in range(n_strata):
        mass = 0.0
        for i in range(starts[s], starts[s + 1]):
            mass += weight[i]
        for i in range(starts[s], starts[s + 1]):
            out[i] = weight[i] / mass + x[i] * x[i] / information
    for k in range(rank):
        for i in range(starts[n_strata]):
            out[i] += basis[k, i] ** 2


@compiled
def _exposure_law(
    arm: np.ndarray,
    weight: np.ndarray,
    x: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    binary: bool,
    chance: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Each unit's chance of being a case given its covariates, and its exposure's variance.

    The chance is a linear fit, kept further from 0 and 1 the fewer units it rests on.
    """
    doubt = min(max(_LEAST_CHANCE, 4 / starts[n_strata]), 0.5)
    for s in range(n_strata):
        first, last = starts[s], starts[s + 1]
        plain = weighted = mass = 0.0
        for i in range(first, last):
            plain += arm[i] / (last - first)
            weighted += weight[i] * arm[i]
            mass += weight[i]
        spread, least = 0.0, doubt * min(plain, 1 - plain)
        for i in range(first, last):
            residual = x[i] / np.sqrt(weight[i]) + weighted / mass - plain
            chance[i] = min(max(arm[i] - residual, least), 1 - least)
            variance[i] = chance[i] * (1 - chance[i]) + (arm[i] - residual - chance[i]) ** 2
            spread += residual * residual / (last - first)
        for i in range(first, first if binary else last):
            variance[i] = spread


@compiled
def _clustered(
    x: np.ndarray, y: np.ndarray, effect: float, starts: np.ndarray, n_strata: int
) -> float:
    """The score's variance, from one total per stratum."""
    squares = 0.0
    for s in range(n_strata):
        total = 0.0
        for i in range(starts[s], starts[s + 1]):
            total += x[i] * (y[i] - effect * x[i])
        squares += total * total
    return squares * n_strata / max(n_strata - 1, 1)


@compiled
def _dot(a: np.ndarray, b: np.ndarray, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total
