"""LinDA (Zhou, He, Chen and Zhang 2022): a linear model on CLR values, less the modal effect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reaudit.methods.abundance.cells import Cell

_WINSOR = 0.97


def linda_cells(cells: Sequence[Cell]) -> list[Cell]:
    """From cells of proportions to LinDA's scale: winsorised, zeros at half the minimum, CLR."""
    shares = np.vstack([cell.values for cell in cells])
    shares = np.minimum(shares, np.quantile(shares, _WINSOR, axis=0))
    # Winsorising empties a feature seen in under 3% of subjects, which then has no logarithm.
    seen = shares.any(axis=0)
    logs = shares[:, seen]
    logs = np.log(np.where(logs > 0, logs, np.where(logs > 0, logs, np.inf).min(axis=0) / 2))
    centred = np.zeros_like(shares)
    centred[:, seen] = logs - logs.mean(axis=1, keepdims=True)
    parts = np.split(centred, np.cumsum([len(cell.case) for cell in cells])[:-1])
    return [replace(cell, values=part) for cell, part in zip(cells, parts, strict=True)]


def linda_fit(cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Effects, standard errors, degrees of freedom and the bias removed; study is a fixed effect."""
    study = np.repeat(np.eye(len(cells)), [len(cell.case) for cell in cells], axis=0)
    model = Cell(
        np.vstack([cell.values for cell in cells]),
        np.concatenate([cell.case for cell in cells]),
        np.hstack([study, np.vstack([cell.covariates for cell in cells])]),
        np.concatenate([cell.subjects for cell in cells]),
    )
    se = np.sqrt(model.residual_variance / model.weight)
    bias = mode(model.effect[se > 0]) if (se > 0).any() else 0.0
    return np.where(se > 0, model.effect - bias, 0), se, model.df, bias


def mode(values: np.ndarray) -> float:
    """The peak of a Gaussian kernel density, by mean shift from the mean of the shortest half."""
    ordered = np.sort(values)
    half = (len(ordered) + 1) // 2
    first = np.argmin(ordered[half - 1 :] - ordered[: len(ordered) - half + 1])
    peak = ordered[first : first + half].mean()
    if np.ptp(ordered) == 0:
        return float(peak)
    sd, quartiles = ordered.std(ddof=1), np.ptp(np.quantile(ordered, [0.25, 0.75]))
    bandwidth = 0.9 * (min(sd, quartiles / 1.34) or sd) * len(ordered) ** -0.2
    for _ in range(1000):
        weights = np.exp(-0.5 * ((ordered - peak) / bandwidth) ** 2)
        previous, peak = peak, weights @ ordered / weights.sum()
        if abs(peak - previous) < 1e-9 * bandwidth:
            break
    return float(peak)
