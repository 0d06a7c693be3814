"""Whether functional categories differ between groups of genomes, for one species or many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.clustering.choice import best_k
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.clustering.typology import Ecotypes
from reaudit.methods.design.alignment import Columns, align
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of, without
from reaudit.methods.design.units import codes
from reaudit.methods.pangenome import genes, species
from reaudit.methods.pangenome.categories import (
    CategoryTests,
    against_shuffles,
    annotated,
    whitening,
)
from reaudit.methods.pangenome.genes import Tables
from reaudit.methods.parameters import Alpha, Seed, checked
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.distances import Distance, as_distance
from reaudit.methods.stats.family import TestFamily
from reaudit.methods.stats.inference import draws_needed, q_values

_UNTESTED = "its species has no groups to compare"


@dataclass(frozen=True)
class CategoryEnrichment:
    """The result of `category_enrichment`. With `by`, tables are indexed by species first.

    Attributes:
        categories: Per category: the share of variance `explained` by the groups, with its chance
            level, `p` and `q`; and the `effect`, by which the `highest` group's share of annotated
            genes exceeds the `lowest`'s beyond chance, with its interval.
        naive: Per category: `p` and `q` of the pooled χ² test, and of an ANOVA on genomes.
        naive_chance: The pooled test's mean number of discoveries once annotations are shuffled.
        species: Per species: genomes, groups, genes, the annotated share, the `linkage` (genes
            that are shuffled together), and `why` it has no test.
        by_category: With `by`, per category: the species tested, and those where it differs.
        labels: Each genome's group.
        dropped: The exclusion reason by genome id.
    """

    n_tests: int
    n_significant: int
    annotated_share: float
    categories: pd.DataFrame
    naive: pd.DataFrame
    naive_chance: float
    species: pd.DataFrame
    labels: pd.Series
    by_category: pd.DataFrame | None
    permutations: int
    family: TestFamily
    design: Design
    dropped: Mapping[str, str]

    @property
    def left_out(self) -> dict[str, int]:
        return dict(self.design.left_out)


@dataclass(frozen=True)
class _Settings:
    grouping: Grouping | None
    k: list[int]
    unannotated: str | None
    held_out: bool
    phylogeny: Distance | None
    draws: int
    alpha: float
    seed: int


@dataclass
class _Species:
    about: dict[str, object] = field(default_factory=dict)
    labels: pd.Series | None = None
    tables: CategoryTests | None = None


def category_counts(
    table: pd.DataFrame, annotation: pd.Series, unannotated: str | None = None
) -> pd.DataFrame:
    """Genomes × categories: the genes that each genome has in each."""
    found = annotated(_presence(table), table.columns, annotation, unannotated)
    return pd.DataFrame(found.counts()[:, 0].T.astype(int), table.index, found.names)


@checked
def category_enrichment(
    table: Tables,
    metadata: pd.DataFrame | None = None,
    *,
    annotation: pd.Series | Sequence[pd.Series],
    groups: Ecotypes | Grouping | pd.Series | str | None = None,
    k: int | Sequence[int] | None = None,
    by: Columns = None,
    subject: Columns = None,
    study: Columns = None,
    block: Columns = None,
    strata: Columns = None,
    held_out: bool = False,
    phylogeny: Distance | Tables | None = None,
    unannotated: str | None = None,
    min_genes: int = genes.FEWEST_GENES,
    permutations: int | None = None,
    alpha: Alpha = 0.05,
    seed: Seed = 0,
) -> CategoryEnrichment:
    """Test whether each category differs between groups more than random sets of genes do.

    Args:
        table: Genomes × genes; a list holds one table per species.
        metadata: One row per genome, for `groups` and the columns named below.
        annotation: Categories indexed by gene, with a row for each that a gene has (see
            `reaudit.readers.genomes.annotations.split_categories`). A list goes with the tables.
        groups: Ecotypes, labels by genome, or a metadata column.
        k: Instead, cluster each species's gene content into this many groups, or choose among these.
        by: Columns that name the species. Each is tested apart, with one correction.
        subject, study, block: The design's columns. Groups are compared within studies. Genes are
            shuffled, not genomes, so genomes that are alike count for as little in the null.
        strata: Further columns to compare groups within.
        held_out: Cluster again without each category before testing it.
        phylogeny: Distances to control for, by generalised least squares.
        unannotated: A category for the genes that have none; by default they are left out.
        min_genes: The fewest genes that a usual genome can have; 0 checks nothing.
        permutations: By default 999; never under 2 × tests / alpha.
        alpha: The false discovery rate.
        seed: Seeds the shuffles and any clustering.

    Example:
        >>> from reaudit.methods.simulators.pangenomes import simulate_pangenomes
        >>> data = simulate_pangenomes(adapted=0.05, category="V")
        >>> cog = data.companions["annotation"].parts["all"]["category"]
        >>> found = category_enrichment(data.table, data.metadata, annotation=cog, groups="habitat")
        >>> found.categories["q"].idxmin()
        'V'
    """
    if (groups is None) == (k is None):
        raise InputError("give either `groups`, or `k` to cluster the gene content")
    tables = genes.as_tables(table)
    annotations = [annotation] * len(tables) if isinstance(annotation, pd.Series) else annotation
    known = [("the gene table", Distance(tables).ids)]
    tree = None if phylogeny is None else as_distance(phylogeny, "the phylogeny")
    with under("phylogeny"):
        everyone, reasons = species.matched(known + ([(tree.name, tree.ids)] if tree else []), 1)
    data = align(pd.DataFrame(index=everyone), metadata, subject, study, block)
    grouping = _grouping(groups, data)
    if held_out and grouping is not None and grouping.clustering is None:
        raise InputError(
            "only groups that were clustered can be clustered again", key=("held_out",)
        )
    names, layers = species.labels(data, by, "by"), species.labels(data, strata, "strata")
    given = grouping and grouping.labels.reindex(data.table.index)
    reasons = species.unlabelled({"group": given, "stratum": layers, "species": names}) | reasons

    parts = {}
    for name, members in species.each_species(data.table.index.difference(list(reasons)), names):
        own = genes.holding(tables, members)
        categories = _own(
            next(a for t, a in zip(tables, annotations, strict=True) if t is own), own
        )
        own = own if own.index.equals(members) else own.loc[members]
        own_tree = tree.narrowed(members) if tree and by else tree
        reasons |= _unusable(own, None if unannotated else categories, own_tree, min_genes)
        parts[name] = own, categories, own_tree
    design = design_of(data, lacking=species.lacking(data, reasons))
    stratum = design.study
    if layers is not None:
        stratum = codes(stratum, pd.factorize(layers[design.samples], sort=True)[0])
    most = sum(categories.nunique() + bool(unannotated) for _, categories, _ in parts.values())
    settings = _Settings(
        grouping,
        [] if k is None else np.atleast_1d(k).tolist(),
        unannotated,
        held_out,
        None,
        max(permutations or 999, draws_needed(most, alpha)),
        alpha,
        seed,
    )
    jobs = []
    for name, (own, categories, own_tree) in parts.items():
        rows = design.samples.get_indexer(own.index)
        kept = own if rows.min() >= 0 else own[rows >= 0]
        own_settings = replace(settings, phylogeny=own_tree)
        jobs.append((own_settings, name, kept, categories, stratum[rows[rows >= 0]]))
    results = repeat(_test_species, jobs, "species")
    found = dict(zip(parts, results, strict=True))
    tested = {name: one.tables for name, one in found.items() if one.tables}
    if not tested:
        whys = {str(one.about["why"]) for one in results}
        raise AnalysisError("; ".join(sorted(whys)) or "no genome has a group")

    sound, naive = (
        pd.concat({name: getattr(one, part) for name, one in tested.items()}, names=["species"])
        for part in ("sound", "naive")
    )
    family = TestFamily(sound[["p"]], alpha, 1 / (settings.draws + 1))
    sound["q"] = family.table["q"]
    for test in ("", "_per_genome"):
        naive[f"q{test}"] = q_values(naive[f"p{test}"].to_numpy())
    counted = {"n_species": sound["p"].notna(), "n_significant": sound["q"] < alpha}
    labels = pd.concat([one.labels for one in results if one.tables]).sort_index()
    untested = design.samples.difference(labels.index)
    design = without(design, design.samples.isin(untested), _UNTESTED)
    about = pd.DataFrame([one.about for one in results], pd.Index(list(found), name="species"))
    return CategoryEnrichment(
        n_tests=int(sound["p"].count()),
        n_significant=int((sound["q"] < alpha).sum()),
        annotated_share=float(np.average(about["annotated_share"], weights=about["n_genes"])),
        categories=sound if by else sound.droplevel("species"),
        naive=naive if by else naive.droplevel("species"),
        naive_chance=float(sum(one.naive_chance for one in tested.values())),
        species=about,
        by_category=pd.DataFrame(counted).groupby("category").sum() if by else None,
        labels=labels,
        permutations=settings.draws,
        family=family,
        design=design,
        dropped=species.dropped(design, everyone.difference(untested), reasons),
    )


def _grouping(
    groups: Ecotypes | Grouping | pd.Series | str | None, data: Dataset
) -> Grouping | None:
    if isinstance(groups, str):
        groups = species.labels(data, groups, "groups")
    if isinstance(groups, pd.Series):
        return Grouping(groups.dropna())
    return groups.grouping if isinstance(groups, Ecotypes) else groups


def _own(annotation: pd.Series, table: pd.DataFrame) -> pd.Series:
    """The rows for the table's genes. If there are none, `annotated` will say what there is."""
    own = genes.among(annotation.index, table.columns) & annotation.notna().to_numpy()
    return annotation[own] if own.any() else annotation.dropna()


def _presence(table: pd.DataFrame) -> np.ndarray:
    values = genes.numeric(table)
    if genes.incomplete(values).any() or values.min(initial=0) < 0:
        raise InputError("a gene table holds 0 and 1, or counts of copies, and no blank")
    return values > 0


def _unusable(
    table: pd.DataFrame, annotation: pd.Series | None, tree: Distance | None, min_genes: int
) -> dict[str, str]:
    """The exclusion reason by genome id. With an `annotation`, a genome needs a gene that has one."""
    blank = genes.incomplete(genes.numeric(table))
    reasons = dict.fromkeys(table.index[blank], "blank values")
    present, ids = _presence(table[~blank] if blank.any() else table), table.index[~blank]
    few = genes.too_few_genes(present, ids, min_genes)
    reasons |= dict.fromkeys(ids[few], genes.FEW_GENES)
    if annotation is not None and (known := genes.among(table.columns, annotation.index)).any():
        reasons |= dict.fromkeys(ids[~few & ~present[:, known].any(axis=1)], "no annotated gene")
    if tree:
        with under("phylogeny"):
            reasons |= tree.unusable(ids[~ids.isin(reasons)])
    return reasons


def _test_species(job: tuple[_Settings, str, pd.DataFrame, pd.Series, np.ndarray]) -> _Species:
    settings, name, table, annotation, strata = job
    found, table = _Species(), table.sort_index(axis=1)
    present, ids = _presence(table), table.index
    known = genes.among(table.columns, annotation.index)
    seen = present.any(axis=0)
    found.about = {
        "n": len(ids),
        "k": 0,
        "smallest": 0,
        "n_genes": int(seen.sum()),
        "annotated_share": (known & seen).sum() / max(seen.sum(), 1),
        "linkage": None,
        "why": None,
    }
    found_genes = annotated(present, table.columns, annotation, settings.unannotated)
    try:
        grouping = settings.grouping or _clustered(
            present[:, seen], ids, table.columns[seen], settings
        )
    except AnalysisError as error:
        found.about["why"] = str(error)
        return found
    found.labels = grouping.labels[ids]
    declared, names = pd.factorize(found.labels, sort=True)
    found.about |= {"k": len(names), "smallest": int(min(np.bincount(declared), default=0))}
    if not 1 < len(names) < len(ids) - 1:
        found.about["why"] = "the genomes form no groups to compare"
        return found

    groups = np.tile(declared, (len(found_genes.names), 1))
    if settings.held_out:
        assert grouping.table is not None
        rows = grouping.labels.index.get_indexer(ids)
        for category in range(len(groups)):
            own = found_genes.columns[found_genes.genes[found_genes.categories == category]]
            others = ~genes.among(grouping.table.columns, table.columns[own])
            if others.sum() < 2:
                raise InputError("one category holds every gene", key=("held_out",))
            refitted = grouping.refit(grouping.values[:, others])[rows]
            codes_here = names.get_indexer(grouping.names[refitted])
            groups[category] = np.where((refitted < 0) | (codes_here < 0), declared, codes_here)
    found.tables = against_shuffles(
        found_genes,
        groups,
        declared,
        whitening(settings.phylogeny.between(ids)) if settings.phylogeny else None,
        strata,
        settings.draws,
        settings.alpha,
        species.generator(settings.seed, name),
    )
    for side in ("highest", "lowest"):
        found.tables.sound[side] = names[found.tables.sound[side].to_numpy()]
    found.about["linkage"] = found.tables.linkage
    return found


def _clustered(
    present: np.ndarray, ids: pd.Index, names: pd.Index, settings: _Settings
) -> Grouping:
    """Gene-content ecotypes, as `ecotypes` finds and names them."""
    values, clustering = (
        present.astype(float),
        Clustering("kmeans", max(settings.k), seed=settings.seed),
    )
    if len(set(settings.k)) > 1:
        # A small species is offered only the k that it has genomes enough for.
        candidates = [k for k in settings.k if 1 < k <= len(ids) / 4] or settings.k
        k = best_k(values, np.arange(len(ids)), clustering, candidates)
        clustering = Clustering("kmeans", k, seed=settings.seed)
    found = pd.Series(clustering.fit(values).labels, ids)
    by_size = found.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    labels = found.map({group: f"E{rank}" for rank, group in enumerate(by_size, start=1)})
    return Grouping(labels, pd.DataFrame(values, ids, names, copy=False), clustering)
