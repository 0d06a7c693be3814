"""Deal real profiles out to the places of a real design, so that no profile knows its outcome."""

from collections.abc import Sequence

import numpy as np

from reaudit.methods.design.units import codes


def deal(
    stratum: np.ndarray,
    levels: Sequence[np.ndarray],
    eligible: np.ndarray,
    rng: np.random.Generator,
    leaning: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The places that get a profile, in order, and the `eligible` sample that each gets it from.

    Every array has an entry per sample. `levels` code nested groups, such as cages and then mice.
    Within a stratum, groups are paired at random, then the groups inside each pair, and at last
    their samples. No profile is used twice, so of two paired groups the larger is cut to the smaller.

    `leaning` makes the first pairing unfair: places with a high value in its first array tend to
    get donors with a high value, in log odds, in its second.
    """
    places, donors = np.arange(len(stratum)), np.flatnonzero(eligible)
    pair = stratum[np.concatenate([places, donors])]
    for depth, level in enumerate([*levels, np.arange(len(stratum))]):
        ranks = []
        for side, rows, pairs in zip(
            (0, 1), (places, donors), np.split(pair, [len(places)]), strict=True
        ):
            luck = rng.logistic(size=len(stratum))
            if leaning and not depth:
                luck = luck + leaning[1] if side else luck + 1e6 * leaning[0]
            ranks.append(_group_ranks(pairs, level[rows], luck[rows]))
        if leaning and not depth:
            ranks[0] = _spread(pair[: len(places)], ranks[0], pair[len(places) :], ranks[1])
        pair = codes(pair, np.concatenate(ranks))
    _, taken, given = np.intersect1d(pair[: len(places)], pair[len(places) :], return_indices=True)
    order = np.argsort(taken)
    return places[taken[order]], donors[given[order]]


def _group_ranks(parent: np.ndarray, group: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Per sample, its group's rank among those of its parent, by the luck of its first sample."""
    _, first, inverse = np.unique(codes(parent, group), return_index=True, return_inverse=True)
    order = np.lexsort((luck[first], parent[first]))
    owners = parent[first][order]
    ranks = np.empty(len(first), int)
    ranks[order] = np.arange(len(first)) - np.searchsorted(owners, owners)
    return ranks[inverse]


def _spread(
    parent: np.ndarray, ranks: np.ndarray, donor_parent: np.ndarray, donor_ranks: np.ndarray
) -> np.ndarray:
    """With fewer donors than places, keep evenly spaced places, and not just the lowest."""
    n_places, n_donors = np.zeros((2, parent.max() + 1), int)
    np.maximum.at(n_places, parent, ranks + 1)
    np.maximum.at(n_donors, donor_parent, donor_ranks + 1)
    before, after = ((ranks + step) * n_donors[parent] // n_places[parent] for step in (0, 1))
    return np.where(after > before, before, n_places[parent] + ranks)
