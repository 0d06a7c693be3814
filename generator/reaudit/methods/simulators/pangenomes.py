"""Simulated pangenomes: genes gained and lost along a tree, with planted adaptation."""

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, validate_call

from reaudit.data.dataset import Dataset
from reaudit.data.trees import TipDistances, Tree
from reaudit.methods.simulators.cohorts import Share, Spread
from reaudit.methods.simulators.cohorts import numbered as numbered

COG = "KGEMLJPCTHFVOIUDNQ"
# The share of genes in each category falls off as in a real genome.
_WEIGHTS = 1 / np.arange(4, 4 + len(COG))


@validate_call
def simulate_pangenomes(
    *,
    species: Annotated[int, Field(ge=1, le=1000)] = 1,
    genomes: Annotated[int, Field(ge=5, le=10_000)] = 60,
    genes: Annotated[int, Field(ge=20, le=100_000)] = 1500,
    core: Share = 0.3,
    turnover: Spread = 1.0,
    linked: Annotated[int, Field(ge=1, le=100)] = 1,
    annotated: Share = 0.7,
    per_site: Annotated[float, Field(ge=1, le=100)] = 1,
    environment: Literal["random", "phylogeny", "geography"] = "random",
    local: Share = 0.0,
    adapted: Share = 0.0,
    category: Annotated[str, Field(pattern=f"^[{COG}]$")] | None = None,
    seed: Annotated[int, Field(ge=0)] = 0,
) -> Dataset:
    """Simulate gene presence on a coalescent tree. With no `adapted` genes, all of it is neutral.

    Args:
        species: Each has its own tree and genes.
        genomes: Genomes per species.
        genes: Genes per species.
        core: The share of genes that every genome has.
        turnover: Gains and losses per gene, from root to tip. At 10 little of the tree is left.
        linked: Genes come in runs of this length, which share a category and mostly a history.
        annotated: The share of genes with a COG category.
        per_site: The mean number of genomes that share a site, and so an environment.
        environment: What the environment follows.
        local: The share of accessory genes that follow the site's position, and not its environment.
        adapted: The share of accessory genes that follow the environment.
        category: Put the adapted genes in this category, and all in the `high` habitat. Otherwise
            half favour each.
        seed: Seeds everything.

    Returns:
        Gene presence, with `species`, `site`, `habitat` (the sign of the environment) and `clade`
        (the side of the tree's most even split) as metadata, and `truth.adapted` by gene. Its
        `companions` are the `tree`, `environment`, `coordinates` and `annotation`.
    """
    rng = np.random.default_rng(seed)
    ids = numbered("genome", species * genomes).reshape(species, -1)
    names = numbered("gene", species * genes).reshape(species, -1)
    tables, trees, about_genomes, about_genes = {}, {}, [], []
    for name, own, gene_ids in zip(numbered("species", species), ids, names, strict=True):
        parents, lengths, tips = _coalescent(rng, genomes)
        site = np.arange(genomes)
        if per_site > 1:
            sites = max(2, round(genomes / per_site))
            site = rng.permutation(np.r_[:sites, rng.integers(sites, size=genomes - sites)])
        first = np.unique(site, return_index=True)[1][site]
        place = rng.random((genomes, 2))[first]
        drivers = {
            "random": rng.normal(size=(genomes, 3)),
            "phylogeny": _brownian(rng, parents, lengths)[tips],
            "geography": _field(rng, place, 3),
        }[environment][first]

        run = np.arange(genes) // linked
        runs = run[-1] + 1
        role = rng.random(runs)
        is_core = role < core
        is_adapted = ~is_core & (role < core + (1 - core) * adapted)
        is_local = ~is_core & ~is_adapted & (role >= 1 - (1 - core) * local)
        present = _gains_and_losses(rng, parents, lengths, runs, turnover)[tips]
        present[:, is_local] = _field(rng, place, is_local.sum()) > 0
        high = drivers[:, 0] > np.median(drivers[:, 0])
        present[:, is_adapted] = high[:, None] ^ (rng.random((genomes, is_adapted.sum())) < 0.25)
        if not category:
            present[:, is_adapted] ^= np.arange(is_adapted.sum()) % 2 == 1
        present = present[:, run]
        if linked > 1:
            present ^= rng.random(present.shape, np.float32) < 0.01
        present[:, is_core[run]] = True
        letters = rng.choice(list(COG), runs, p=_WEIGHTS / _WEIGHTS.sum())
        if category:
            letters[is_adapted] = category

        order = rng.permutation(genomes)
        index, columns = pd.Index(own[order]), pd.Index(gene_ids, name="feature")
        tables[name] = pd.DataFrame(present.view(np.uint8), index, columns).sort_index()
        trees[name] = Tree(np.array(parents), np.array(lengths), np.array(tips), index)
        described = {
            "species": name,
            "site": [f"{name}_site_{s + 1}" for s in site],
            "habitat": np.where(high, "high", "low"),
            "clade": np.where(_even_clade(parents, tips), "inner", "outer"),
            **{f"variable_{i + 1}": column for i, column in enumerate(drivers.T)},
            "latitude": 30 + 10 * place[:, 0],
            "longitude": 10 * place[:, 1],
        }
        about_genomes.append(pd.DataFrame(described, index))
        known = np.where(rng.random(genes) < annotated, letters[run], None)
        about_genes.append(pd.DataFrame({"category": known, "adapted": is_adapted[run]}, columns))
    return _dataset(tables, trees, pd.concat(about_genomes).sort_index(), pd.concat(about_genes))


def _dataset(
    tables: dict[str, pd.DataFrame],
    trees: dict[str, Tree],
    genomes: pd.DataFrame,
    genes: pd.DataFrame,
) -> Dataset:
    metadata, annotation = genomes.iloc[:, :4], genes[["category"]].dropna()

    def part(table: pd.DataFrame, **more: Any) -> Dataset:
        return Dataset(table, metadata, block=("site",), simulated=True, **more)

    no_columns, categories = genomes.iloc[:, :0], annotation.iloc[:, :0]
    companions = {
        "tree": part(no_columns, form="distances", parts=TipDistances(trees), trees=trees),
        "environment": part(genomes.filter(like="variable")),
        "coordinates": part(genomes[["latitude", "longitude"]]),
        "annotation": Dataset(
            categories, categories, form="annotation", parts={"all": annotation}, simulated=True
        ),
    }
    table, parts = (no_columns, tables) if len(tables) > 1 else (next(iter(tables.values())), {})
    return part(table, parts=parts, truth=genes[["adapted"]], companions=companions)


def _coalescent(rng: np.random.Generator, n: int) -> tuple[list[int], list[float], list[int]]:
    """Kingman's coalescent of height 1: each node's parent and branch, depth first, and the tips."""
    lineages, children, ages = list(range(n)), {}, [0.0] * n
    while (k := len(lineages)) > 1:
        children[len(ages)] = [lineages.pop(rng.integers(k - i)) for i in range(2)]
        lineages.append(len(ages))
        ages.append(ages[-1] + rng.exponential(2 / (k * (k - 1))))
    parents, lengths, tips = list[int](), list[float](), list[int]()
    waiting = [(lineages[0], -1, ages[-1])]
    while waiting:
        node, parent, above = waiting.pop()
        if node < n:
            tips.append(len(parents))
        waiting += [(child, len(parents), ages[node]) for child in children.get(node, ())]
        parents.append(parent)
        lengths.append((above - ages[node]) / ages[-1])
    return parents, lengths, tips


def _gains_and_losses(
    rng: np.random.Generator, parents: list[int], lengths: list[float], genes: int, turnover: float
) -> np.ndarray:
    """Presence at every node. At each event a gene is drawn afresh, at its own frequency."""
    frequency = rng.beta(0.8, 1.6, genes)
    states = np.empty((len(parents), genes), bool)
    states[0] = rng.random(genes) < frequency
    for node in range(1, len(parents)):
        states[node] = states[parents[node]]
        events = rng.binomial(genes, -np.expm1(-2 * turnover * lengths[node]))
        hit = rng.choice(genes, events, replace=False)
        states[node, hit] = rng.random(events) < frequency[hit]
    return states


def _brownian(rng: np.random.Generator, parents: list[int], lengths: list[float]) -> np.ndarray:
    values = rng.normal(size=(len(parents), 3)) * np.sqrt(lengths)[:, None]
    for node in range(1, len(parents)):
        values[node] += values[parents[node]]
    return values


def _field(rng: np.random.Generator, places: np.ndarray, count: int) -> np.ndarray:
    """Independent smooth surfaces over the unit square, as sums of random waves."""
    waves = np.cos(places @ rng.normal(0, 4, (2, 40)) + rng.uniform(0, 2 * np.pi, 40))
    return waves @ rng.normal(size=(40, count))


def _even_clade(parents: list[int], tips: list[int]) -> np.ndarray:
    below = np.zeros(len(parents), int)
    below[tips] = 1
    for node in range(len(parents) - 1, 0, -1):
        below[parents[node]] += below[node]
    node = int(np.abs(below - len(tips) / 2).argmin())
    position = np.arange(len(tips)) - np.searchsorted(tips, node)
    return (position >= 0) & (position < below[node])
