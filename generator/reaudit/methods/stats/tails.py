"""The tail of a score, Σ exposure × y, when the exposure is dealt at random within strata.

Few arrangements are enumerated. Otherwise the tail is a saddlepoint approximation in Barndorff-
Nielsen's form. Its cumulant generating function is exact in a small stratum, and conditions on the
number of cases as Skovgaard (1987) does in a large one. A continuous exposure is drawn from its own
residuals. All arrays are in order of stratum, which `starts` delimits; y sums to zero in each.
"""

import math

import numba
import numpy as np

compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
MOST_ENUMERATED = 20_000
_SMALL_STRATUM = 12
# Nearer the centre the normal tail is close enough, and no correction could make a call.
_CENTRE = 1.5
_FEW_UNITS = 30
_MOST_TILT = 40.0


@compiled
def tail_probability(
    score: float,
    y: np.ndarray,
    arm: np.ndarray,
    chance: np.ndarray,
    variance: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    rank: int,
    atoms: np.ndarray,
    step: float,
    excess: float,
) -> float:
    """The chance of a score at least as far out on its own side, with the sign of that side.

    `rank` counts the covariates that were fitted, and `excess` is a factor on the variance.
    """
    n, binary = starts[n_strata], not atoms.size
    by_unit = by_stratum = approximated = log_count = 0.0
    for s in range(n_strata):
        size, cases, squares, weighted = starts[s + 1] - starts[s], 0.0, 0.0, 0.0
        for i in range(starts[s], starts[s + 1]):
            cases += arm[i]
            squares += y[i] * y[i]
            weighted += variance[i] * y[i] * y[i]
        own, shuffled = (
            weighted * size / (size - 1),
            squares * cases * (1 - cases / size) / (size - 1),
        )
        by_unit += own
        by_stratum += shuffled
        approximated += shuffled if binary and size <= _SMALL_STRATUM else own
        log_count += math.lgamma(size + 1.0)
        if binary:
            log_count -= math.lgamma(cases + 1) + math.lgamma(size - cases + 1)
    # Fitting the covariates takes from both the exposure and y, but the score loses it only once.
    target = by_unit * (n - n_strata) / max(n - n_strata - rank, 1)
    side, distance = (1.0 if score > 0 else -1.0), abs(score)
    z = max(distance - step / 2, 0.0) / math.sqrt(target * excess)
    few = binary and log_count < math.log(MOST_ENUMERATED)
    if few and (z > _CENTRE or len(y) <= _FEW_UNITS):
        return side * _enumerated(
            side * distance * math.sqrt(by_stratum / target), y, arm, starts, n_strata
        )
    if z <= _CENTRE:
        return side * _normal_tail(z)
    reach = side * z * math.sqrt(approximated)
    tail = _saddlepoint(reach, y, arm, chance, variance, starts, n_strata, atoms, step)
    return side * max(tail, math.exp(-min(log_count, 690.0)))


@compiled
def _enumerated(
    score: float, y: np.ndarray, arm: np.ndarray, starts: np.ndarray, n_strata: int
) -> float:
    totals, chosen = np.zeros(MOST_ENUMERATED), np.empty(starts[n_strata] + 1, np.int64)
    count, largest = 1, 0.0
    for s in range(n_strata):
        first, last, cases = starts[s], starts[s + 1], 0
        for i in range(first, last):
            cases += int(arm[i])
            largest = max(largest, abs(y[i]))
        # The smaller arm's total gives the other's, since y sums to zero.
        k = min(cases, last - first - cases)
        sign, earlier = (1.0 if k == cases else -1.0), totals[:count].copy()
        for j in range(k):
            chosen[j] = first + j
        count = 0
        while True:
            total = 0.0
            for j in range(k):
                total += sign * y[chosen[j]]
            for before in earlier:
                totals[count] = before + total
                count += 1
            j = k - 1
            while j >= 0 and chosen[j] == last - k + j:
                j -= 1
            if j < 0:
                break
            chosen[j] += 1
            for later in range(j + 1, k):
                chosen[later] = chosen[later - 1] + 1
    side, hits = (1.0 if score > 0 else -1.0), 0
    for i in range(count):
        hits += side * totals[i] >= abs(score) - 1e-9 * largest
    return max(hits, 1) / count


@compiled
def _saddlepoint(
    score: float,
    y: np.ndarray,
    arm: np.ndarray,
    chance: np.ndarray,
    variance: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    atoms: np.ndarray,
    step: float,
) -> float:
    side, largest = (1.0 if score > 0 else -1.0), 0.0
    scaled, shifts = np.empty(starts[n_strata]), np.zeros(n_strata)
    for s in range(n_strata):
        size = starts[s + 1] - starts[s]
        for i in range(starts[s], starts[s + 1]):
            spread = math.sqrt(variance[i] * size / (size - 1)) if atoms.size else 1.0
            scaled[i] = side * y[i] * spread
            largest = max(largest, abs(scaled[i]))
    base, mean, curvature, log_spread = _cumulants(
        0.0, scaled, arm, chance, starts, n_strata, atoms, shifts
    )
    goal, low, high = mean + abs(score), 0.0, _MOST_TILT / largest
    t, value, slope, tilted_spread = 0.0, base, mean, log_spread
    for _ in range(60):
        move = (goal - slope) / curvature
        if abs(move) < 1e-4 * t or high - low < 1e-3 * t:
            break
        t = t + move if low < t + move < high else (low + high) / 2
        value, slope, curvature, tilted_spread = _cumulants(
            t, scaled, arm, chance, starts, n_strata, atoms, shifts
        )
        low, high = (t, high) if slope < goal else (low, t)
    exponent = max(t * min(goal, slope + curvature * t) - (value - base), 1e-12)
    w = math.sqrt(2 * exponent)
    u = 2 * math.sinh(t * step / 2) / step if step > 0 else t
    u *= math.sqrt(max(curvature, 1e-300)) * math.exp((tilted_spread - log_spread) / 2)
    # At the edge of what is possible the approximation fails, and Chernoff's bound becomes exact.
    bound = math.exp(min(log_spread / 2 - exponent, 0.0))
    return min(_normal_tail(w + math.log(max(u, 1e-300) / w) / w), bound, 0.5)


@compiled
def _cumulants(
    t: float,
    y: np.ndarray,
    arm: np.ndarray,
    chance: np.ndarray,
    starts: np.ndarray,
    n_strata: int,
    atoms: np.ndarray,
    shifts: np.ndarray,
) -> tuple[float, float, float, float]:
    """K(t), its two derivatives, and the sum of log(2π variance) of large strata's numbers of cases."""
    value = slope = curvature = log_spread = 0.0
    moments = np.empty((3, _SMALL_STRATUM + 1))
    for s in range(n_strata):
        first, last = starts[s], starts[s + 1]
        if atoms.size:
            own = _drawn(t, y[first:last], atoms)
        elif last - first <= _SMALL_STRATUM:
            own = _dealt(t, y[first:last], arm[first:last], moments)
        else:
            own = _conditioned(t, y[first:last], chance[first:last], shifts, s)
        value, slope, curvature = value + own[0], slope + own[1], curvature + own[2]
        log_spread += own[3]
    return value, slope, curvature, log_spread


@compiled
def _drawn(t: float, y: np.ndarray, atoms: np.ndarray) -> tuple[float, float, float, float]:
    """Each unit draws its exposure from the sorted values atoms[0], with the chances atoms[1]."""
    value = slope = curvature = 0.0
    for own in y:
        top = t * own * (atoms[0, -1] if own > 0 else atoms[0, 0])
        mass = first = second = 0.0
        for k in range(atoms.shape[1]):
            term = own * atoms[0, k]
            share = atoms[1, k] * math.exp(t * term - top)
            mass, first, second = mass + share, first + share * term, second + share * term * term
        value += top + math.log(mass)
        slope += first / mass
        curvature += second / mass - (first / mass) ** 2
    return value, slope, curvature, 0.0


@compiled
def _dealt(
    t: float, y: np.ndarray, arm: np.ndarray, moments: np.ndarray
) -> tuple[float, float, float, float]:
    """Sums over every choice of the cases, by the recurrence of the symmetric polynomials."""
    cases = 0
    for own in arm:
        cases += int(own)
    for k in range(cases + 1):
        moments[0, k], moments[1, k], moments[2, k] = k == 0, 0.0, 0.0
    for own in y:
        tilt = math.exp(t * own)
        for k in range(cases, 0, -1):
            mass, first, second = moments[0, k - 1], moments[1, k - 1], moments[2, k - 1]
            moments[0, k] += tilt * mass
            moments[1, k] += tilt * (first + own * mass)
            moments[2, k] += tilt * (second + 2 * own * first + own * own * mass)
    mean = moments[1, cases] / moments[0, cases]
    return math.log(moments[0, cases]), mean, moments[2, cases] / moments[0, cases] - mean**2, 0.0


@compiled
def _conditioned(
    t: float, y: np.ndarray, chance: np.ndarray, shifts: np.ndarray, s: int
) -> tuple[float, float, float, float]:
    """Independent draws, with the log odds shifted so that the expected number of cases is kept.

    `shifts` holds the stratum's last shift per unit of t, as the next first guess.
    """
    odds, cases = np.empty(len(y)), 0.0
    for i in range(len(y)):
        odds[i] = chance[i] / (1 - chance[i]) * math.exp(t * y[i])
        cases += chance[i]
    shift, low, high = shifts[s] * t, -_MOST_TILT - 1, _MOST_TILT + 1
    spread = slope = first = second = 0.0
    for _ in range(100):
        factor, expected = math.exp(shift), 0.0
        spread = slope = first = second = 0.0
        for i in range(len(y)):
            miss = 1 / (1 + odds[i] * factor)
            p = odds[i] * factor * miss
            expected, slope, spread = expected + p, slope + p * y[i], spread + p * miss
            first, second = first + p * miss * y[i], second + p * miss * y[i] * y[i]
        move = (cases - expected) / spread
        if not abs(move) > 1e-5:
            break
        low, high = (shift, high) if move > 0 else (low, shift)
        shift = shift + move if low < shift + move < high else (low + high) / 2
    shifts[s] = shift / t if t > 0 else 0.0
    value, product, factor = -shift * cases, 1.0, math.exp(shift)
    for own in odds:
        product *= 1 + own * factor
        if product > 1e200:
            value, product = value + math.log(product), 1.0
    spread = max(spread, 1e-300)
    curvature = second - first * first / spread
    return value + math.log(product), slope, curvature, math.log(2 * math.pi * spread)


@compiled
def _normal_tail(z: float) -> float:
    return 0.5 * math.erfc(z / math.sqrt(2))
