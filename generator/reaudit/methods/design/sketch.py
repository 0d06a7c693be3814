"""A sketch of a set of samples, which can be published because it names nobody."""

import hashlib

import numpy as np
import pandas as pd

_POSITIONS = 64


def sample_hashes(samples: pd.Index, values: np.ndarray) -> np.ndarray:
    """Samples × positions. Each id is hashed with its sample's three largest values, so that someone
    who knows the ids but not the data cannot look a sample up."""
    digests = (
        hashlib.shake_128(
            f"{sample}{[f'{value:.5g}' for value in np.sort(row)[-3:].tolist()]}".encode()
        ).digest(8 * _POSITIONS)
        for sample, row in zip(samples, values, strict=True)
    )
    return np.frombuffer(b"".join(digests), "<u8").reshape(-1, _POSITIONS)


def sketch(hashes: np.ndarray) -> list[int]:
    """MinHash: the share of equal positions in two sketches estimates their sets' Jaccard index."""
    return (hashes.min(axis=0) % 2**16).tolist() if len(hashes) else []
