"""Rank correlations of many shuffled scores at once."""

import numba
import numpy as np


def ranked(scores: np.ndarray) -> np.ndarray:
    """Overwrite each row with its ranks. Scores that agree to about ten digits are tied.

    A score's last bits are replaced by its position, since a plain sort is several times faster
    than an argsort.
    """
    bits, keys = max(12, scores.shape[1].bit_length()), scores.view(np.int64)
    _pack(keys, bits)
    keys.sort(axis=1)
    _unpack(keys, scores, bits)
    return scores


@numba.njit(cache=True, nogil=True)
def _pack(keys: np.ndarray, bits: int) -> None:
    for row in range(len(keys)):
        for i in range(keys.shape[1]):
            size = ((keys[row, i] & (2**63 - 1)) + (1 << (bits - 1))) >> bits
            keys[row, i] = ((-size if keys[row, i] < 0 else size) << bits) | i


@numba.njit(cache=True, nogil=True)
def _unpack(keys: np.ndarray, ranks: np.ndarray, bits: int) -> None:
    for row in range(len(keys)):
        ordered, start = keys[row].copy(), 0
        for end in range(1, len(ordered) + 1):
            if end == len(ordered) or ordered[end] >> bits != ordered[start] >> bits:
                for i in range(start, end):
                    ranks[row, ordered[i] & ((1 << bits) - 1)] = (start + end + 1) / 2
                start = end


@numba.njit(cache=True, nogil=True)
def correlations(ranks: np.ndarray, x: np.ndarray, studies: np.ndarray) -> np.ndarray:
    """Of each row with x, which is centred within studies and has unit length."""
    sizes, found = np.bincount(studies), np.zeros(len(ranks))
    for i in range(len(ranks)):
        row = ranks[i]
        means = len(row) * (len(row) + 1) ** 2 / 4
        if len(sizes) > 1:
            means = (np.bincount(studies, row) ** 2 / sizes).sum()
        squares = row @ row - means
        if squares > 0:
            found[i] = row @ x / np.sqrt(squares)
    return found
