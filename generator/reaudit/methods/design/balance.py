"""Give the arms the same numbers of visits, members or reads.

A mean of twelve visits is smoother than one visit, and a deep library finds what a shallow one misses.
Where such a number goes with the outcome, units cannot trade places, and rare features look affected.
"""

import numpy as np

from reaudit.methods.design.units import codes, rank_within


def matched_down(values: np.ndarray, arms: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Lower each value to the least that any arm has at the same quantile. `order` breaks ties."""
    position = (rank_within(arms, codes(values, order)) + 0.5) / np.bincount(arms)[arms]
    lowered = values
    for arm in np.unique(arms):
        theirs = np.sort(values[arms == arm])
        lowered = np.minimum(lowered, theirs[(position * len(theirs)).astype(int)])
    return lowered


def surplus(
    member: np.ndarray, group: np.ndarray, arms: np.ndarray, pool: np.ndarray, tolerance: float
) -> np.ndarray:
    """Which samples belong to members that their group must give up for the arms to match.

    Arguments are codes per sample. Groups are matched inside each `pool`, and only where the mean of
    one over their size differs between its arms by more than the factor `tolerance`.
    """
    _, first, member = np.unique(codes(group, member), return_index=True, return_inverse=True)
    _, leader, group = np.unique(group[first], return_index=True, return_inverse=True)
    sizes, arms, pool = np.bincount(group), arms[first][leader], pool[first][leader]
    if len(sizes) == len(first):
        return np.zeros(len(member), bool)
    # A fixed lottery, so that neither the earliest visits nor the first subjects are favoured.
    lottery, allowed = np.random.default_rng(0), sizes.copy()
    for own in (np.flatnonzero(pool == code) for code in np.unique(pool)):
        arm = codes(arms[own])
        variance = np.bincount(arm, 1 / sizes[own]) / np.bincount(arm)
        if variance.max() > tolerance * variance.min():
            allowed[own] = matched_down(sizes[own], arm, lottery.random(len(own)))
    return (rank_within(group, lottery.random(len(group))) >= allowed[group])[member]
