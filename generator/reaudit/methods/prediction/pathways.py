"""Whether a set of features holds more than its share of the association with the outcome."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse, special

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError, listed, unknown
from reaudit.methods.design.adjustment import Adjustment
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.outcome import outcome_of
from reaudit.methods.design.permutations import Permutations
from reaudit.methods.parameters import Seed, checked
from reaudit.methods.prediction.scaling import (
    ScaledTable,
    batches_of,
    complete,
    matched,
    require_comparison,
)
from reaudit.methods.stats.inference import ratio

_PILOT_DRAWS, _FEWEST_UNITS = 500, 4


@dataclass(frozen=True)
class PathwaySelection:
    """The prespecified `pathway` with its own p, or the best one with a p that allows for the search.

    In `sets`, p-values and intervals allow for looking at every set; in `naive` they do not.
    `skipped` counts the sets with too few of the table's features, or all of them.
    """

    pathway: str
    effect: float
    ci_low: float
    ci_high: float
    p: float
    sets: pd.DataFrame
    naive: pd.DataFrame
    n_matched: int
    skipped: int
    used: ScaledTable = field(repr=False)


@checked
def pathway_selection(
    table: pd.DataFrame,
    metadata: pd.DataFrame,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
    change: Mapping[str, Selector] | None = None,
    covariates: str | Sequence[str] = (),
    sets: Mapping[str, Sequence[str]],
    pathway: str | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
    scale: str | None = None,
    min_size: int = 3,
    permutations: int = 1999,
    aliases: Mapping[str, str] | None = None,
    seed: Seed = 0,
) -> PathwaySelection:
    """Test sets for enrichment, by shuffling the outcome as the design allows.

    A set's effect is its features' mean absolute correlation with the outcome, less that of the other
    features. Without `pathway`, every shuffle repeats the search for the best set (Westfall and
    Young's maximum statistic).

    Examples:
        >>> from reaudit.methods.simulators.predictors import simulate_predictors
        >>> data = simulate_predictors(informative=5)
        >>> genes = list(data.table)
        >>> arms = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
        >>> sets = {"planted": genes[:5], "other": genes[5:15]}
        >>> found = pathway_selection(data.table, data.metadata, **arms, sets=sets)
        >>> found.pathway, bool(found.p < 0.01)
        ('planted', True)
    """
    data = align(table, metadata, subject, study, block, categorical, numeric)
    data, scale = complete(data, scale)
    design = design_of(
        data, outcome_of(data, case, control, outcome, reference), covariates, change
    )
    design.refuse("pathway_selection", "categorical")
    used = ScaledTable(design, scale)
    values, exposure, df = _standardised(used)
    varying = values.any(axis=0)
    values = values[:, varying]
    names, members = _members(sets, used.features[varying], min_size, aliases)
    if pathway is not None and pathway not in names:
        raise InputError(
            f'"{pathway}" needs at least {min_size} of the features that vary, and not all of them'
            if pathway in sets
            else unknown("set", pathway, sets),
            key=("pathway",),
        )
    sizes, rng = members.sum(axis=1), np.random.default_rng(seed)

    def effects(strength: np.ndarray) -> np.ndarray:
        inside = (members @ strength.T).T
        return inside / sizes - (strength.sum(axis=1, keepdims=True) - inside) / (
            len(strength.T) - sizes
        )

    def enrichment(exposures: np.ndarray) -> np.ndarray:
        # In units of the spread over all features, a signal that is everywhere enriches no set.
        strength = np.abs(exposures @ values)
        return ratio(effects(strength), strength.std(axis=1, keepdims=True), otherwise=0)

    def shuffles(permutations: Permutations) -> Iterator[np.ndarray]:
        for orders in permutations:
            for batch in batches_of(len(orders), max(*values.shape, len(names))):
                yield enrichment(exposure[orders[batch]])

    # Separate shuffles put sets of any size and coherence on one scale.
    pilot = np.vstack(list(shuffles(design.permutations(_PILOT_DRAWS, rng))))
    centre, spread = pilot.mean(axis=0), pilot.std(axis=0)
    score = ratio(enrichment(exposure[None])[0] - centre, spread, otherwise=0)
    own, searched = np.zeros((2, len(names)), int)
    orders = design.permutations(permutations, rng)
    for batch in shuffles(orders):
        null = ratio(batch - centre, spread, otherwise=0) + 1e-9
        own += (null >= score).sum(axis=0)
        searched += (null.max(axis=1, keepdims=True) >= score).sum(axis=0)

    correlation = exposure @ values
    effect = effects(np.abs(correlation)[None])[0]
    influence = effects(
        (exposure[:, None] * values - correlation / len(values)) * np.sign(correlation)
    )
    se = np.linalg.norm(influence, axis=0)

    def tested(hits: np.ndarray, looks: int) -> pd.DataFrame:
        margin = special.stdtrit(df, 1 - 0.025 / looks) * se
        columns = {"effect": effect, "ci_low": effect - margin, "ci_high": effect + margin}
        return pd.DataFrame(
            {"size": sizes.astype(int), **columns, "p": orders.p_value(hits)}, names
        )

    allowed, naive = tested(searched, len(names)).assign(score=score), tested(own, 1)
    name = names[score.argmax()] if pathway is None else pathway
    row = (allowed if pathway is None else naive).loc[name]
    return PathwaySelection(
        pathway=name,
        **row[["effect", "ci_low", "ci_high", "p"]],
        sets=allowed,
        naive=naive,
        n_matched=len(np.unique(members.indices)),
        skipped=len(sets) - len(names),
        used=used,
    )


def _standardised(used: ScaledTable) -> tuple[np.ndarray, np.ndarray, int]:
    """Features and outcome per unit, adjusted and of unit length, and their degrees of freedom.

    Constant features are zero.
    """
    design = used.design
    require_comparison(design)
    adjustment = Adjustment(design)
    if (n_units := adjustment.counted.sum()) < _FEWEST_UNITS or adjustment.df < 2:
        raise AnalysisError(f"{n_units} independent units are too few for this model")
    both = np.column_stack([design.units.outcome, design.unit_values(used.scaled)])
    least = 1e-9 * np.abs(both).max(axis=0)
    both = adjustment.residuals(both)
    length = np.linalg.norm(both, axis=0)
    both /= np.where(length > least, length, np.inf)
    return both[:, 1:], both[:, 0], adjustment.df - 1


def _members(
    sets: Mapping[str, Sequence[str]],
    features: pd.Index,
    min_size: int,
    aliases: Mapping[str, str] | None,
) -> tuple[pd.Index, sparse.csr_array]:
    """The sets that can be tested, and which features each holds."""
    named = sorted({str(member) for members in sets.values() for member in members})
    place = {feature: i for i, feature in enumerate(features)}
    match = matched(named, features, aliases)
    found = {
        name: sorted({place[match[str(m)]] for m in sets[name] if str(m) in match})
        for name in sorted(sets)
    }
    found = {name: own for name, own in found.items() if min_size <= len(own) < len(features)}
    if not found:
        raise InputError(
            f"no set holds from {min_size} to all but one of the table's features. The sets name "
            f"{listed(named, 3)}; the table has {listed(features, 3)}",
            key=("sets",),
        )
    columns, ends = np.concatenate(list(found.values())), np.cumsum([0, *map(len, found.values())])
    members = sparse.csr_array((np.ones(len(columns)), columns, ends), (len(found), len(features)))
    return pd.Index(list(found), name="set"), members
