"""Whether functional categories differ between groups of genomes, for one species or many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, under
from reaudit.methods.clustering.choice import choose_k
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.grouping import Grouping
from reaudit.methods.clustering.typology import Ecotypes
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.shuffles import codes
from reaudit.methods.pangenome import cohort, genes
from reaudit.methods.pangenome.categories import Tests, against_shuffles, annotated, whitening
from reaudit.methods.pangenome.genes import Tables
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.distances import Distance, as_distance
from reaudit.methods.stats.inference import draws_needed, q_values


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
        labels: Each genome's group.
        dropped: Why each genome that was left out was.
    """

    n_tests: int
    n_significant: int
    annotated_share: float
    categories: pd.DataFrame
    naive: pd.DataFrame
    naive_chance: float
    species: pd.DataFrame
    labels: pd.Series
    permutations: int
    dropped: Mapping[str, str]

    @property
    def left_out(self) -> dict[str, int]:
        return cohort.counted(self.dropped)


@dataclass(frozen=True)
class _Design:
    grouping: Grouping | None
    k: list[int]
    unannotated: str | None
    held_out: bool
    phylogeny: Distance | None
    strata: pd.Series | None
    min_genes: int
    draws: int
    alpha: float
    seed: int


@dataclass
class _Species:
    dropped: dict[str, str]
    about: dict[str, object] = field(default_factory=dict)
    labels: pd.Series | None = None
    tables: Tests | None = None


def category_counts(
    table: pd.DataFrame, annotation: pd.Series, unannotated: str | None = None
) -> pd.DataFrame:
    """Genomes × categories: the genes that each genome has in each."""
    found = annotated(_presence(table), table.columns, annotation, unannotated)
    return pd.DataFrame(found.counts()[:, 0].T.astype(int), table.index, found.names)


def category_enrichment(
    table: Tables,
    metadata: pd.DataFrame | None = None,
    *,
    annotation: pd.Series | Sequence[pd.Series],
    groups: Ecotypes | Grouping | pd.Series | str | None = None,
    k: int | Sequence[int] | None = None,
    by: Columns = None,
    strata: Columns = None,
    held_out: bool = False,
    phylogeny: Distance | Tables | None = None,
    unannotated: str | None = None,
    min_genes: int = genes.FEWEST_GENES,
    permutations: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> CategoryEnrichment:
    """Test whether each category differs between groups more than random sets of genes do.

    Args:
        table: Genomes × genes; a list holds one table per species.
        metadata: One row per genome, for `groups`, `by` and `strata`.
        annotation: Categories indexed by gene, with a row for each that a gene has (see
            `reaudit.readers.genomes.annotations.split_categories`). A list goes with the tables.
        groups: Ecotypes, labels by genome, or a metadata column.
        k: Instead, cluster each species's gene content into this many groups, or choose among these.
        by: Columns that name the species. Each is tested apart, with one correction.
        strata: Compare groups only within these columns, such as the study.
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
    grouping = _grouping(groups, metadata, known[0][1])
    if held_out and grouping is not None and grouping.clustering is None:
        raise InputError(
            "only groups that were clustered can be clustered again", key=("held_out",)
        )
    tree = None if phylogeny is None else as_distance(phylogeny, "the phylogeny")
    with under("phylogeny"):
        ids, dropped = cohort.shared_ids(known + ([(tree.name, tree.ids)] if tree else []))
    dropped = {genome: why for genome, why in dropped.items() if genome in known[0][1]}
    with under("by"):
        species = cohort.labels(metadata, by, ids)
    with under("strata"):
        layers = cohort.labels(metadata, strata, ids)
    needed = {"species": species, "stratum": layers, "group": grouping and grouping.labels}
    ids, unlabelled = cohort.labelled(ids, needed)

    jobs = []
    for name, members in cohort.each_species(ids, species):
        own = genes.holding(tables, members)
        categories = next(a for t, a in zip(tables, annotations, strict=True) if t is own)
        jobs.append((name, own if own.index.equals(members) else own.loc[members], categories))
    most = sum(categories.nunique() + bool(unannotated) for _, _, categories in jobs)
    design = _Design(
        grouping,
        [] if k is None else np.atleast_1d(k).tolist(),
        unannotated,
        held_out,
        tree,
        layers,
        min_genes,
        max(permutations or 999, draws_needed(most, alpha)),
        alpha,
        seed,
    )
    designs = [
        replace(design, phylogeny=tree.narrowed(own.index)) if tree and by else design
        for _, own, _ in jobs
    ]
    results = repeat(_test_species, zip(designs, jobs, strict=True), "species")
    found = {name: one for (name, _, _), one in zip(jobs, results, strict=True)}
    tested = {name: one.tables for name, one in found.items() if one.tables}
    if not tested:
        whys = {str(one.about["why"]) for one in results}
        raise AnalysisError("; ".join(sorted(whys)) or "no genome has a group")

    sound, naive = (
        pd.concat({name: getattr(one, part) for name, one in tested.items()}, names=["species"])
        for part in ("sound", "naive")
    )
    for frame, p in ((sound, "p"), (naive, "p"), (naive, "p_per_genome")):
        frame[p.replace("p", "q", 1)] = q_values(frame[p].to_numpy())
    about = pd.DataFrame([one.about for one in results], pd.Index(list(found), name="species"))
    return CategoryEnrichment(
        n_tests=int(sound["p"].count()),
        n_significant=int((sound["q"] < alpha).sum()),
        annotated_share=float(np.average(about["annotated_share"], weights=about["n_genes"])),
        categories=sound if by else sound.droplevel("species"),
        naive=naive if by else naive.droplevel("species"),
        naive_chance=float(sum(one.naive_chance for one in tested.values())),
        species=about,
        labels=pd.concat([one.labels for one in results if one.tables]).sort_index(),
        permutations=design.draws,
        dropped=dropped
        | unlabelled
        | {g: why for one in results for g, why in one.dropped.items()},
    )


def _grouping(
    groups: Ecotypes | Grouping | pd.Series | str | None,
    metadata: pd.DataFrame | None,
    ids: pd.Index,
) -> Grouping | None:
    if isinstance(groups, str):
        with under("groups"):
            groups = cohort.labels(metadata, groups, ids)
    if isinstance(groups, pd.Series):
        return Grouping(groups.dropna())
    return groups.grouping if isinstance(groups, Ecotypes) else groups


def _presence(table: pd.DataFrame) -> np.ndarray:
    values = genes.numeric(table)
    if genes.incomplete(values).any() or values.min(initial=0) < 0:
        raise InputError("a gene table holds 0 and 1, or counts of copies, and no blank")
    return values > 0


def _test_species(job: tuple[_Design, tuple[str, pd.DataFrame, pd.Series]]) -> _Species:
    design, (name, table, annotation) = job
    blank = genes.incomplete(genes.numeric(table))
    found = _Species(dict.fromkeys(table.index[blank], "blank values"))
    table = (table[~blank] if blank.any() else table).sort_index(axis=1)
    present, ids = _presence(table), table.index
    known = genes.among(table.columns, annotation.dropna().index)
    few = genes.too_few_genes(present, ids, design.min_genes)
    found.dropped |= dict.fromkeys(ids[few], genes.FEW_GENES)
    if known.any() and not design.unannotated:
        found.dropped |= dict.fromkeys(
            ids[~few & ~present[:, known].any(axis=1)], "no annotated gene"
        )
    if design.phylogeny:
        with under("phylogeny"):
            found.dropped |= design.phylogeny.unusable(ids[~ids.isin(found.dropped)])
    kept = ~ids.isin(found.dropped)
    present, ids = present[kept], ids[kept]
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
    found_genes = annotated(present, table.columns, annotation, design.unannotated)
    try:
        grouping = design.grouping or _clustered(present[:, seen], ids, table.columns[seen], design)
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
    if design.held_out:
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
        whitening(design.phylogeny.between(ids)) if design.phylogeny else None,
        np.zeros(len(ids), np.intp)
        if design.strata is None
        else codes(design.strata[ids].tolist()),
        design.draws,
        design.alpha,
        cohort.generator(design.seed, name),
    )
    for side in ("highest", "lowest"):
        found.tables.sound[side] = names[found.tables.sound[side].to_numpy()]
    found.about["linkage"] = found.tables.linkage
    return found


def _clustered(present: np.ndarray, ids: pd.Index, names: pd.Index, design: _Design) -> Grouping:
    """Gene-content ecotypes, as `ecotypes` finds and names them."""
    values, clustering = (
        present.astype(float),
        Clustering("kmeans", max(design.k), seed=design.seed),
    )
    if len(set(design.k)) > 1:
        # A small species is offered only the k that it has genomes enough for.
        candidates = [k for k in design.k if 1 < k <= len(ids) / 4] or design.k
        k = choose_k(values, np.arange(len(ids)), clustering, candidates)[0]
        clustering = Clustering("kmeans", k, seed=design.seed)
    found = pd.Series(clustering.fit(values).labels, ids)
    by_size = found.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    labels = found.map({group: f"E{rank}" for rank, group in enumerate(by_size, start=1)})
    return Grouping(labels, pd.DataFrame(values, ids, names, copy=False), clustering)
