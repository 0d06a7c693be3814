"""Genes against a trait of their genomes, with a mixed model for lineage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from reaudit.data.selectors import Selector
from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.outcome import outcome_of
from reaudit.methods.pangenome import clades, genes, species
from reaudit.methods.pangenome.lineage import LineageModel, between_units, fixed_effects
from reaudit.methods.parameters import Alpha, checked
from reaudit.methods.stats import mixed
from reaudit.methods.stats.distances import Distance, as_distance
from reaudit.methods.stats.family import TestFamily, counts
from reaudit.methods.stats.inference import q_values, ratio, two_sided_p

MOST_GENOMES = 10_000
FEWEST_CARRIERS = 3
# A gene that was gained or lost only once or twice marks a lineage, as all its fellow travellers do.
FEWEST_GENE_CHANGES = 3
MARKS_LINEAGE = "it marks a lineage, and cannot be told from the rest of it"
DETERMINED = "strata, covariates or the clades that stand out determine it"
TRAIT_MARKS_LINEAGE = "the trait changes so seldom that it cannot be told from lineage"
_MOST_CLADES, _CLADE_LEVEL = 3, 0.05


@dataclass(frozen=True)
class GeneAssociation:
    """The result of `gene_association`.

    Attributes:
        features: Per gene: the `effect` of carrying it on the trait (for two arms, on the share of
            cases), its interval, `p`, `q` and `call`; its `prevalence` and `n_changes`; the `pattern`,
            named after its first gene, with its `n_genes`; and `why` it has no test.
        family: The tests, one for each pattern.
        naive: Per gene, Fisher's exact test with its `odds_ratio`, or a t test for a continuous trait.
        lineage_share: The share of the trait's variance that each random effect explains.
        n_changes: How often the trait changes between nearest relatives.
        n_clades: The clades in which the trait stood out, and which were fitted as fixed effects.
        why: Why no gene has a test, if so.
        filtered: The genes that are in no table, with the reason.
        dropped: The exclusion reason by genome id.
        dendrogram: SciPy's linkage of the genomes used, by the phylogeny or else by their genes.
    """

    features: pd.DataFrame
    family: TestFamily
    naive: pd.DataFrame
    lineage_share: Mapping[str, float]
    n_changes: float
    n_clades: int
    why: str | None
    filtered: Mapping[str, str]
    dropped: Mapping[str, str]
    design: Design
    dendrogram: np.ndarray

    @property
    def counts(self) -> dict[str, int | None]:
        """Of genes. With no test they are missing, not zero."""
        return counts(self.features)

    @property
    def n_significant(self) -> int | None:
        return self.counts["n_significant"]

    @property
    def patterns(self) -> pd.DataFrame:
        """The significant patterns from the smallest p down, each with all its `genes`."""
        called = self.features[self.features["q"] < self.family.alpha]
        members = {name: list(own.index) for name, own in called.groupby("pattern")}
        table = called.loc[list(members), ["effect", "ci_low", "ci_high", "p", "q", "n_genes"]]
        table["genes"] = [", ".join(map(str, own)) for own in members.values()]
        return table.sort_values("p", kind="stable").rename_axis("pattern")


@checked
def gene_association(
    table: pd.DataFrame,
    metadata: pd.DataFrame | None = None,
    *,
    case: Selector | None = None,
    control: Selector | None = None,
    outcome: str | pd.Series | None = None,
    reference: str | None = None,
    covariates: str | Sequence[str] = (),
    phylogeny: Distance | pd.DataFrame | None = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    categorical: Columns = None,
    numeric: Columns = None,
    min_genes: int = genes.FEWEST_GENES,
    alpha: Alpha = 0.05,
) -> GeneAssociation:
    """Test each gene against a binary or continuous trait, allowing for the genomes' relatedness.

    Args:
        table: One species's genomes × genes. It must be the whole table, which gives the kinship.
        metadata: One row per genome.
        case, control: Selectors for the two arms; or
        outcome: a column of numbers or of two levels, whose base level is `reference`.
        covariates: Columns to adjust for.
        phylogeny: Distances, such as a tree's or 1 − ANI, for a second random effect.
        subject, study, block: The design's columns.
        categorical, numeric: Columns whose type is not what it looks like.
        min_genes: The fewest genes that a usual genome can have; 0 checks nothing.
        alpha: The false discovery rate.

    Example:
        >>> from reaudit.methods.simulators.pangenomes import simulate_pangenomes
        >>> data = simulate_pangenomes(genomes=200, adapted=0.003)
        >>> found = gene_association(data.table, data.metadata, outcome="habitat")
        >>> bool(data.truth["adapted"][found.features["p"].idxmin()])
        True
    """
    content = Distance(table, "jaccard", min_genes=min_genes)
    tree = None if phylogeny is None else as_distance(phylogeny, "the phylogeny")
    with under("phylogeny"):
        known = [("the gene table", content.ids), *([(tree.name, tree.ids)] if tree else [])]
        everyone, reasons = species.matched(known, n_main=1)
    data = align(table.iloc[:, :0], metadata, subject, study, block, categorical, numeric)
    reasons |= content.unusable(table.index)
    if tree:
        with under("phylogeny"):
            reasons |= tree.unusable(data.table.index.difference(list(reasons)))
    trait = outcome_of(data, case, control, outcome, reference)
    design = design_of(data, trait, covariates, lacking=species.lacking(data, reasons))
    design.refuse("gene_association", "categorical")
    if not design.used.any():
        raise AnalysisError("no study or block holds genomes that differ in the trait")
    used = design.take(design.used)
    if len(used.rows) > MOST_GENOMES:
        raise InputError(f"the model may cover {MOST_GENOMES:,} genomes, not {len(used.rows):,}")

    present = genes.numeric(table)[table.index.get_indexer(used.samples)] > 0
    carriers, n = present.sum(axis=0), len(present)
    varying = np.minimum(carriers, n - carriers) >= FEWEST_CARRIERS
    if not varying.any():
        raise AnalysisError(f"no gene is both in and missing from {FEWEST_CARRIERS} genomes")
    columns = np.flatnonzero(varying)[table.columns[varying].argsort()]
    names, by_gene = table.columns[columns].rename("feature"), present.T[columns]
    first, pattern, mirrored = _patterns(by_gene)
    patterns = by_gene[first]
    assert used.outcome is not None
    values = used.outcome.values
    linkages, relatives = [clades.dendrogram(clades.angles(patterns))], []
    kernels: dict[str, np.ndarray] = {}
    for name in ("genes", "phylogeny") if tree else ("genes",):
        with under("phylogeny"):
            distances = (
                tree.between(used.samples) if tree and kernels else clades.differences(present)
            )
        linkages.append(clades.dendrogram(distances))
        relatives.append(mixed.neighbours(distances))
        kernels[name] = mixed.brownian(between_units(used, distances))
    del distances, present
    changes = min(float(mixed.n_changes(np.abs(values[a] - values[b]))) for a, b in relatives)
    gene_changes = np.concatenate(
        [
            np.min([(own[:, a] != own[:, b]).sum(axis=1) for a, b in relatives], axis=0)
            for own in clades.in_batches(patterns)
        ]
    )
    markers = gene_changes < FEWEST_GENE_CHANGES
    model, n_clades = LineageModel(used.units.outcome, fixed_effects(used), [*kernels.values()]), 0
    why = TRAIT_MARKS_LINEAGE if changes < mixed.FEWEST_CHANGES else None
    if not why:
        candidates = np.vstack([*map(clades.clades, linkages), patterns[markers]])
        try:
            model, n_clades = _with_clades(model, used, [*kernels.values()], candidates)
        except AnalysisError:
            why = TRAIT_MARKS_LINEAGE
    tests = _slopes(model, used, patterns).assign(n_changes=gene_changes).set_axis(names[first])
    reasons_by_test = np.where(tests["p"].isna(), DETERMINED, None)  # type: ignore[call-overload]
    tests["why"] = why or np.where(markers, MARKS_LINEAGE, reasons_by_test)
    tests.loc[tests["why"].notna(), ["ci_low", "ci_high", "p"]] = np.nan
    family = TestFamily(tests, alpha, design.smallest_p)
    features = family.table.iloc[pattern].set_axis(names)
    flipped = features[mirrored]
    features.loc[mirrored, ["effect", "ci_low", "ci_high"]] = -flipped[
        ["effect", "ci_high", "ci_low"]
    ].to_numpy()
    features.loc[mirrored, "call"] = flipped["call"].replace({"up": "down", "down": "up"})
    about = {
        "prevalence": carriers[columns] / n,
        "pattern": names[first][pattern],
        "n_genes": np.bincount(pattern)[pattern],
    }
    rare = f"in or missing from under {FEWEST_CARRIERS} genomes"
    return GeneAssociation(
        features=features.assign(**about),
        family=family,
        naive=_naive(by_gene, values, used.outcome.form == "binary").set_axis(names),
        lineage_share=dict(zip(kernels, model.shares.tolist(), strict=True)),
        n_changes=changes,
        n_clades=n_clades,
        why=why,
        filtered=dict.fromkeys(table.columns[~varying].tolist(), rare),
        dropped=species.dropped(design, everyone, reasons),
        design=design,
        dendrogram=linkages[-1],
    )


def _patterns(by_gene: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pattern's first gene, each gene's pattern, and whether it is that one's mirror image."""
    packed = np.ascontiguousarray(np.packbits(by_gene ^ by_gene[:, :1], axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
    return first, pattern, by_gene[:, 0] != by_gene[first[pattern], 0]


def _with_clades(
    model: LineageModel, design: Design, kernels: Sequence[np.ndarray], candidates: np.ndarray
) -> tuple[LineageModel, int]:
    """Give a mean of its own to each of the few clades in which the trait stands out.

    A random effect expects many small steps. After one large step, it would let every gene pass that
    roughly marks that clade.
    """
    fixed = fixed_effects(design)
    for n_clades in range(_MOST_CLADES):
        p = _slopes(model, design, candidates, guarded=False)["p"].fillna(1)
        if p.min() > _CLADE_LEVEL / len(fixed):
            return model, n_clades
        fixed = np.column_stack([fixed, design.unit_values(candidates[p.argmin()] * 1.0)])
        model = LineageModel(design.units.outcome, fixed, kernels)
    return model, _MOST_CLADES


def _slopes(
    model: LineageModel, design: Design, rows: np.ndarray, guarded: bool = True
) -> pd.DataFrame:
    """The effect, its interval and p, for each of rows × genomes."""
    parts = []
    for batch in clades.in_batches(rows):
        slopes = model.slopes(design.unit_values(batch.T.astype(float)).T, guarded)
        parts.append(np.column_stack([slopes.effect, *slopes.interval, slopes.p]))
    return pd.DataFrame(np.vstack(parts), columns=["effect", "ci_low", "ci_high", "p"])


def _naive(by_gene: np.ndarray, trait: np.ndarray, binary: bool) -> pd.DataFrame:
    """Each gene on its own, with genomes as independent."""
    n, carriers = len(trait), by_gene.sum(axis=1)
    inside = np.einsum("ij,j->i", by_gene, trait)
    effect = inside / carriers - (trait.sum() - inside) / (n - carriers)
    if binary:
        cases, both = int(trait.sum()), inside.round().astype(int)
        odds = ratio(both * (n - carriers - cases + both), (carriers - both) * (cases - both))
        p, more = _fisher(both, carriers, cases, n), {"odds_ratio": odds}
    else:
        between = effect**2 * carriers * (n - carriers) / n
        t = np.sqrt(ratio(between * (n - 2), n * trait.var() - between, np.inf))
        p, more = two_sided_p(t, n - 2), {}
    return pd.DataFrame({"effect": effect, **more, "p": p, "q": q_values(p)})


def _fisher(both: np.ndarray, carriers: np.ndarray, n_cases: int, n: int) -> np.ndarray:
    """Two-sided exact p-values. Genes with as many carriers share one distribution."""
    p, log_factorial = np.empty(len(both)), special.gammaln(np.arange(n + 1) + 1)
    for count in np.unique(carriers):
        least = max(0, count + n_cases - n)
        k = np.arange(least, min(count, n_cases) + 1)
        cells = np.array([k, count - k, n_cases - k, n - count - n_cases + k])
        chances = special.softmax(-log_factorial[cells].sum(axis=0))
        own, ordered = carriers == count, np.sort(chances)
        observed = chances[both[own] - least]
        p[own] = ordered.cumsum()[np.searchsorted(ordered, observed * (1 + 1e-7), "right") - 1]
    return p.clip(max=1)
