"""One species's categories against random sets of its genes."""

from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd
from scipy import linalg, special

from reaudit.errors import InputError, listed
from reaudit.methods.pangenome.genes import among
from reaudit.methods.pangenome.linkage import Reannotation
from reaudit.methods.stats.inference import permutation_p, q_values, ratio
from reaudit.methods.stats.nulls import agreeing

# The share of variance that is taken to be a genome's own, so that identical genomes do no harm.
_NUGGET = 0.05
_EVERY = slice(None)
_CELLS_AT_ONCE = 1_000_000
_PLAIN_DRAWS = 100
_FULL_DRAWS = 999
_ENOUGH_HITS = 25


@dataclass(frozen=True)
class Annotated:
    """Annotated genes × genomes, and the gene and category of each annotation."""

    present: np.ndarray
    columns: np.ndarray
    genes: np.ndarray
    categories: np.ndarray
    names: pd.Index

    @property
    def totals(self) -> np.ndarray:
        return self.present.sum(axis=0, dtype=np.int64)

    def counts(
        self, orders: np.ndarray | None = None, only: np.ndarray | slice = _EVERY
    ) -> np.ndarray:
        """Categories × orders × genomes, with gene `order[g]` in the place of gene g."""
        if orders is None:
            orders = np.arange(len(self.present), dtype=np.uint32)[None]
        copies = self.present.sum(axis=1)
        core = copies == self.present.shape[1]
        edges = np.searchsorted(self.categories, np.arange(len(self.names) + 1))
        return _counts(
            self.present, core, self.genes, np.column_stack([edges[:-1], edges[1:]])[only], orders
        )


@dataclass(frozen=True)
class CategoryTests:
    """`naive_chance` is the pooled test's mean count of discoveries with shuffled annotations."""

    sound: pd.DataFrame
    naive: pd.DataFrame
    naive_chance: float
    linkage: int


def annotated(
    present: np.ndarray, genes: pd.Index, annotation: pd.Series, unannotated: str | None
) -> Annotated:
    """`annotation` has a row for each gene and category. Genes that no genome has are left out."""
    annotation = annotation.dropna()
    if not among(annotation.index, genes).any():
        raise InputError(
            f"no gene is annotated. The genes are {listed(genes, 3)}, and the annotation's are "
            f"{listed(annotation.index, 3)}",
            key=("annotation",),
        )
    seen = genes[present.any(axis=0)]
    annotation = annotation[among(annotation.index, seen)]
    if unannotated:
        annotation = pd.concat(
            [annotation, pd.Series(unannotated, seen.difference(annotation.index))]
        )
    rows, ids = pd.factorize(annotation.index, sort=True)
    categories, names = pd.factorize(annotation, sort=True)
    categories, rows = np.divmod(np.unique(categories * len(ids) + rows), max(len(ids), 1))
    columns = genes.get_indexer(ids)
    by_gene = np.ascontiguousarray(present.T[columns]).view(np.uint8)
    return Annotated(by_gene, columns, rows, categories, pd.Index(names, name="category"))


def whitening(distances: np.ndarray) -> np.ndarray:
    """The map under which Brownian change along these distances becomes independent noise."""
    centred = (
        distances - distances.mean(axis=0) - distances.mean(axis=1)[:, None] + distances.mean()
    )
    variances, axes = linalg.eigh(-centred / 2)
    variances = variances.clip(min=0)
    return axes / np.sqrt(variances + _NUGGET * (variances.mean() or 1))


def against_shuffles(
    genes: Annotated,
    groups: np.ndarray,
    declared: np.ndarray,
    whiten: np.ndarray | None,
    strata: np.ndarray,
    draws: int,
    alpha: float,
    rng: np.random.Generator,
) -> CategoryTests:
    """`groups` has each category's labels, which differ from the `declared` if it was held out."""
    totals, k, n = genes.totals, declared.max() + 1, len(declared)
    member = (groups[..., None] == np.arange(k)).astype(float)
    counts = genes.counts()
    shares = counts / totals
    means = ratio((shares @ member)[:, 0], member.sum(axis=1))
    highest, lowest = np.nanargmax(means, axis=1), np.nanargmin(means, axis=1)
    sides = [groups == side[:, None] for side in (highest, lowest)]
    contrast = sides[0] / sides[0].sum(axis=1)[:, None] - sides[1] / sides[1].sum(axis=1)[:, None]
    explain = _Explained(member, whiten, strata)
    pooled = (declared[:, None] == np.arange(k)).astype(float)
    observed, difference = explain(shares)[:, 0], (shares @ contrast[..., None])[:, 0, 0]

    leading = genes.categories[np.unique(genes.genes, return_index=True)[1]]
    single = Reannotation(genes.present, leading)
    fake = genes.counts(single.orders(rng, _PLAIN_DRAWS))
    fake_p = _chi_squared(fake @ pooled, totals @ pooled)
    chance = np.mean([(q_values(p) < alpha).sum() for p in fake_p.T])
    # Linked genes vary together inside the groups too, which genes that mark the groups do not.
    real, random = (
        (_squares(s) - _squares(s @ (pooled / np.sqrt(pooled.sum(axis=0))))).mean()
        for s in (shares, fake / totals)
    )
    run = max(1, round(real / random)) if random > 1e-15 else 1
    reannotation = Reannotation(genes.present, leading, run) if run > 1 else single

    explained, differences = [], []
    batch = max(1, _CELLS_AT_ONCE // max(shares.size, len(leading)))
    full = min(draws, _FULL_DRAWS)
    for done in range(0, full, batch):
        fake = genes.counts(reannotation.orders(rng, min(batch, full - done)))
        fake /= totals
        explained.append(explain(fake))
        differences.append(ratio((fake @ contrast[..., None])[..., 0], _spread(fake), 0))
    null = np.concatenate(explained, axis=1)
    # The null is put on the category's own scale, as the test is.
    scaled = np.concatenate(differences, axis=1) * shares.std(axis=2)
    low, high = np.quantile(difference[:, None] - scaled, [0.025, 0.975], axis=1)
    split = np.array([len(np.unique(labels)) for labels in groups])
    least = observed[:, None] - 1e-10
    hits, drawn = (null >= least).sum(axis=1), np.full(len(null), full)
    # Many species need many draws, but only for the few categories whose p is small.
    for done in range(full, draws, batch):
        if not (unsettled := hits < _ENOUGH_HITS).any():
            break
        wanted = np.bincount(genes.genes, unsettled[genes.categories]) > 0
        orders = reannotation.orders(rng, min(batch, draws - done), wanted)
        fake = genes.counts(orders, unsettled) / totals
        hits[unsettled] += (explain(fake, unsettled) >= least[unsettled]).sum(axis=1)
        drawn[unsettled] += fake.shape[1]
    p = np.where(split > 1, permutation_p(hits, drawn), np.nan)
    # The highest and the lowest group differ by choice, so only the test can exclude zero.
    low, high = np.transpose([agreeing(*row) for row in zip(low, high, p, strict=True)])
    sound = {
        "n_genes": np.bincount(genes.categories),
        "explained": observed,
        "explained_chance": null.mean(axis=1),
        "highest": highest,
        "lowest": lowest,
        "effect": difference - scaled.mean(axis=1),
        "ci_low": low,
        "ci_high": high,
        "p": p,
    }
    plain = _Explained(member, None, np.zeros(n, np.intp))(shares)[:, 0].clip(0, 1)
    naive = {
        "effect": difference,
        "p": _chi_squared(counts @ pooled, totals @ pooled)[:, 0],
        "p_per_genome": special.betainc((n - split) / 2, np.maximum(split - 1, 1) / 2, 1 - plain),
    }
    frames = pd.DataFrame(sound, genes.names), pd.DataFrame(naive, genes.names)
    return CategoryTests(*frames, float(chance), run)


class _Explained:
    """Between-group over total variance, inside strata and after any whitening."""

    def __init__(self, member: np.ndarray, whiten: np.ndarray | None, strata: np.ndarray) -> None:
        self.whiten = whiten
        fixed = (strata[:, None] == np.unique(strata)).astype(float)
        if whiten is not None:
            fixed, member = whiten.T @ fixed, whiten.T @ member
        self.fixed = linalg.orth(fixed)
        left = member - self.fixed @ (self.fixed.T @ member)
        axes, lengths, _ = np.linalg.svd(left, full_matrices=False)
        real = lengths > 1e-8 * np.linalg.norm(member, axis=(1, 2))[:, None]
        self.between = axes * real[:, None]

    def __call__(self, shares: np.ndarray, only: np.ndarray | slice = _EVERY) -> np.ndarray:
        if self.whiten is not None:
            shares = (shares.reshape(-1, shares.shape[2]) @ self.whiten).reshape(shares.shape)
        whole = _squares(shares)
        total = whole - _squares(shares @ self.fixed)
        return ratio(_squares(shares @ self.between[only]), total * (total > 1e-12 * whole), 0)


def _squares(values: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", values, values)


def _spread(shares: np.ndarray) -> np.ndarray:
    """`shares.std(axis=-1)` in a third of the time, and exactly zero where they are all alike."""
    n = shares.shape[-1]
    squares = _squares(shares) / n
    variance = squares - (shares @ np.full(n, 1 / n)) ** 2
    return np.sqrt(variance * (variance > 1e-12 * squares))


def _chi_squared(inside: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Pearson's test of groups × (in the category or not), on pooled gene occurrences."""
    share = inside.sum(axis=-1, keepdims=True) / totals.sum()
    statistic = ratio((inside - totals * share) ** 2, totals * share * (1 - share), 0).sum(axis=-1)
    return special.chdtrc(len(totals) - 1, statistic)


@numba.njit(cache=True, nogil=True)
def _counts(
    present: np.ndarray, core: np.ndarray, genes: np.ndarray, edges: np.ndarray, orders: np.ndarray
) -> np.ndarray:
    n = present.shape[1]
    counts, running = np.empty((len(edges), len(orders), n)), np.empty(n, np.uint32)
    for draw, order in enumerate(orders):
        for category in range(len(counts)):
            running[:], everywhere = 0, 0
            for entry in range(edges[category, 0], edges[category, 1]):
                gene = order[genes[entry]]
                if core[gene]:
                    everywhere += 1
                    continue
                for genome in range(n):
                    running[genome] += present[gene, genome]
            for genome in range(n):
                counts[category, draw, genome] = running[genome] + everywhere
    return counts
