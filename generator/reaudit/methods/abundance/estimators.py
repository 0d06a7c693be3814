"""The methods that turn cells into an effect, a standard error and a p-value per feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reaudit.errors import InputError, require_choice
from reaudit.methods.abundance.cells import Cell, pool
from reaudit.methods.abundance.linda import linda_cells, linda_fit
from reaudit.methods.abundance.meta import i_squared, inverse_variance, study_effects
from reaudit.methods.abundance.permutation import permutation_test
from reaudit.methods.abundance.ranks import rank_statistic
from reaudit.methods.stats.inference import equivalence_p, interval, ratio, two_sided_p

METHODS = ("permutation", "inverse_variance", "mann_whitney", "linda")
SCALES = ("median_ratio", "clr")
COLUMNS = ("effect", "ci_low", "ci_high", "p", "p_equivalence", "concordance", "i2")
EFFECT, LOW, HIGH, P, P_EQUIVALENCE = range(5)


@dataclass(frozen=True)
class Settings:
    """How a comparison is tested; see `differential_abundance`."""

    method: str = "permutation"
    scale: str | None = None
    pooling: str | None = None
    min_subjects: int = 10
    alpha: float = 0.05
    equivalence: float | None = None
    permutations: int | None = None
    seed: int = 0
    naive: bool = False

    @property
    def tested_scale(self) -> str:
        return "clr" if self.method == "linda" else self.scale or SCALES[0]

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        require_choice("scale", self.scale or SCALES[0], SCALES)
        require_choice("pooling", self.pooling or "random", ("fixed", "random"))
        for name, allowed, requirement in (
            ("min_subjects", self.min_subjects >= 2, "must be at least 2"),
            ("alpha", 0 < self.alpha < 1, "must be between 0 and 1"),
            ("equivalence", self.equivalence is None or self.equivalence > 0, "must be positive"),
            (
                "scale",
                self.method != "linda" or self.scale != "median_ratio",
                "must be clr for linda",
            ),
            (
                "pooling",
                not self.pooling or self.method == "inverse_variance",
                "is for inverse_variance",
            ),
            (
                "permutations",
                not self.permutations or self.method == "permutation",
                "is for the permutation method",
            ),
        ):
            if not allowed:
                raise InputError(
                    f"`{name}` {requirement}, but got {getattr(self, name)}", key=(name,)
                )


@dataclass(frozen=True)
class Estimate:
    """`columns` holds one row per name in COLUMNS; `cells` are on the scale that was tested."""

    columns: np.ndarray
    cells: Sequence[Cell]


def estimate(cells: Sequence[Cell], settings: Settings, draws: int) -> Estimate:
    """Test every feature over these cells."""
    df: np.ndarray | float
    bias, p = 0.0, None
    if settings.method == "linda":
        cells = linda_cells(cells)
    effects, variances = study_effects(cells)
    if settings.method == "linda":
        effect, se, df, bias = linda_fit(cells)
    elif settings.method == "inverse_variance":
        effect, se = inverse_variance(effects, variances, random=settings.pooling != "fixed")
        df = np.inf
    else:
        pooled = pool(cells)
        effect, se, df = pooled.effect, pooled.se, pooled.df
        if settings.method == "permutation":
            p = permutation_test(cells, pooled, draws, settings.seed)
        else:
            # Ranks that point against the mean do not support the effect that is reported.
            z = rank_statistic(cells)
            p = np.where((z * effect > 0) | settings.naive, two_sided_p(z), 1.0)
    if p is None:
        p = two_sided_p(ratio(effect, se, otherwise=0), df)
    se = np.where(se > 0, se, np.nan)
    bound = np.nan if settings.equivalence is None else settings.equivalence
    columns = [
        effect,
        *interval(effect, se, df),
        p,
        equivalence_p(effect, se, df, bound),
        ((effects - bias) * effect > 0).mean(axis=0),
        i_squared(effects, variances),
    ]
    return Estimate(np.array(columns), cells)


def difference_p(groups: Sequence[Estimate]) -> np.ndarray:
    """A Wald test that each feature's effect is the same in all groups.

    The covariance is summed over subjects, so one who is in two groups does not count twice.
    """
    pooled = [pool(group.cells) for group in groups]
    effects = np.array([group.columns[EFFECT] for group in groups])
    people = np.unique(np.concatenate([c.subjects for group in groups for c in group.cells]))
    influence = np.zeros((len(groups), len(people), effects.shape[1]))
    for rows, group in zip(influence, groups, strict=True):
        total = sum(cell.weight for cell in group.cells)
        for cell in group.cells:
            rows[np.searchsorted(people, cell.subjects)] = cell.influence / total
    covariance = np.einsum("gsf,hsf->fgh", influence, influence)
    for i, group_pooled in enumerate(pooled):
        covariance[:, i, i] = group_pooled.se**2
    contrast = np.diff(np.eye(len(groups)), axis=0)
    gaps = (contrast @ effects).T
    precision = np.linalg.pinv(contrast @ covariance @ contrast.T, hermitian=True)
    statistic = np.maximum(np.einsum("fg,fgh,fh->f", gaps, precision, gaps), 0) / len(contrast)
    return special.fdtrc(len(contrast), np.min([p.df for p in pooled], axis=0), statistic)
