"""A sketch of who is in each group, which can be published because it names nobody."""

import hashlib

import numpy as np

from reaudit.methods.clustering.grouping import Grouping

_POSITIONS = 64


def membership(grouping: Grouping) -> dict[str, list[int]]:
    """MinHash sketches: the share of equal positions estimates two groups' Jaccard index.

    Each id is hashed with its sample's three largest values, so that someone who knows the ids
    but not the data cannot look up a sample's group.
    """
    largest = np.sort(grouping.values, axis=1)[:, -3:]
    digests = (
        hashlib.shake_128(f"{sample}{[f'{value:.5g}' for value in top]}".encode()).digest(
            8 * _POSITIONS
        )
        for sample, top in zip(grouping.labels.index, largest.tolist(), strict=True)
    )
    hashes = np.frombuffer(b"".join(digests), "<u8").reshape(-1, _POSITIONS)
    return {
        name: (hashes[grouping.codes == code].min(axis=0) % 2**16).tolist()
        for code, name in enumerate(grouping.names)
    }
