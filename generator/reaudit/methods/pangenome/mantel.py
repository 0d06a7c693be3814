"""Partial Mantel tests: for one species or many, on all genes or on subsets of them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reaudit.errors import AnalysisError, InputError, require_choice, under
from reaudit.methods.design.alignment import Columns
from reaudit.methods.design.shuffles import codes
from reaudit.methods.pangenome import cohort, pairs
from reaudit.methods.pangenome.downsampling import downsampled
from reaudit.methods.pangenome.genes import Tables
from reaudit.methods.repeats import repeat
from reaudit.methods.stats.distances import Distance, as_distance
from reaudit.methods.stats.inference import draws_needed, q_values, ratio, two_sided_p
from reaudit.methods.stats.moments import r_interval

FEWEST_GENOMES = 5
MOST_PERMUTATIONS = 999_999
ALTERNATIVES = ("greater", "less", "two-sided")
Source: TypeAlias = Distance | pd.DataFrame
_NUMBERS = ("r", "ci_low", "ci_high", "p")
_NAIVE = ("ci_low", "ci_high", "p")


@dataclass(frozen=True)
class NaiveMantel:
    """Pairs taken as independent. The interval and `p` are those of the only test."""

    ci_low: float
    ci_high: float
    p: float
    tests: pd.DataFrame


@dataclass(frozen=True)
class PartialMantel:
    """The result of `partial_mantel`.

    Attributes:
        r, ci_low, ci_high, p: Of the only test; NaN with `by` or `subsets`.
        n: The genomes used.
        tests: Per species and subset: `n`, `n_blocks`, `r`, its interval, `p`, `q`, and `why` not.
        follows: Per species and structure: the predictor's plain Mantel `r` and `p` against it.
        predictor: "x" or "y": the one that was not gene content, or that described the sites.
        sizes: Per sampling and size: the median `r` over repeats, and its range `low` to `high`.
        dropped: Why each genome that was left out was.
    """

    r: float
    ci_low: float
    ci_high: float
    p: float
    n: int
    permutations: int
    tests: pd.DataFrame
    naive: NaiveMantel
    follows: pd.DataFrame
    predictor: str
    sizes: pd.DataFrame | None
    genomes: pd.Index
    dropped: Mapping[str, str]

    @property
    def left_out(self) -> dict[str, int]:
        return cohort.counted(self.dropped)

    @property
    def median_r(self) -> float:
        return float(self.tests["r"].dropna().median())


@dataclass(frozen=True)
class _Design:
    """`sources` are x, y, the controls, and the structures that are only checked."""

    sources: list[tuple[tuple[str | int, ...], Distance]]
    controls: int
    structures: list[int]
    subsets: Mapping[str, Sequence[str]]
    blocks: pd.Series | None
    strata: pd.Series | None
    spearman: bool
    alternative: str
    permutations: int
    sizes: list[int]
    repeats: int
    seed: int

    def narrowed(self, ids: pd.Index) -> "_Design":
        blocks, strata = (None if s is None else s[ids] for s in (self.blocks, self.strata))
        sources = [(key, source.narrowed(ids)) for key, source in self.sources]
        return replace(self, sources=sources, blocks=blocks, strata=strata)

    @property
    def response(self) -> int:
        """y, unless x alone is gene content."""
        x, y = (source.measure == "jaccard" for _, source in self.sources[:2])
        return int(y or not x)


@dataclass
class _Species:
    dropped: dict[str, str]
    predictor: str = "x"
    permutations: int = 0
    tests: dict[str, dict[str, Any]] = field(default_factory=dict)
    follows: dict[str, tuple[float, float]] = field(default_factory=dict)
    sizes: dict[tuple[str, int], list[float]] = field(default_factory=dict)


def partial_mantel(
    x: Distance | Tables,
    y: Distance | Tables,
    given: Source | Sequence[Source] = (),
    metadata: pd.DataFrame | None = None,
    *,
    block: Columns = None,
    strata: Columns = None,
    by: Columns = None,
    check: Source | Sequence[Source] = (),
    subsets: Mapping[str, Sequence[str]] | None = None,
    sizes: Sequence[int] = (),
    repeats: int = 20,
    method: str = "pearson",
    alternative: str = "greater",
    permutations: int | None = None,
    alpha: float = 0.05,
    seed: int = 0,
) -> PartialMantel:
    """Correlate two sets of distances between genomes, given others (Smouse et al. 1986).

    Args:
        x, y: Each a table of features, a square table of distances, or a `Distance`.
        given: The distances to control for; with none, this is the simple Mantel test.
        metadata: One row per genome, for `block`, `strata` and `by`.
        block: Columns that say which genomes share a site. These are permuted together.
        strata: Columns that permutations stay within.
        by: Columns that name the species. Each is tested apart, with one correction.
        check: Geography or phylogeny that the predictor may follow, beside any in `given`.
        subsets: Named lists of genes. Each is tested in place of the whole gene table.
        sizes: Numbers of genomes to downsample to, `repeats` times each.
        method: "pearson" or "spearman".
        alternative: "greater", "less" or "two-sided".
        permutations: By default 9,999, or 2 × tests / alpha if that is more.
        alpha: The false discovery rate that the permutations must be enough for.
        seed: Seeds permutations and downsampling.

    Example:
        >>> from reaudit.methods.simulators.pangenomes import simulate_pangenomes
        >>> data = simulate_pangenomes(adapted=0.3)
        >>> environment, tree = data.companions["environment"], data.companions["tree"]
        >>> partial_mantel(environment.table, data.table, tree.parts["species_1"]).p < 0.01
        True
    """
    require_choice("method", method, ("pearson", "spearman"))
    require_choice("alternative", alternative, ALTERNATIVES)
    if sizes and min(sizes) < FEWEST_GENOMES:
        raise InputError(f"a size must be at least {FEWEST_GENOMES}", key=("sizes",))
    if sizes and subsets:
        raise InputError("downsample one subset of genes at a time", key=("sizes",))
    if permutations is not None and not 1 <= permutations <= MOST_PERMUTATIONS:
        raise InputError(f"use 1 to {MOST_PERMUTATIONS:,} permutations", key=("permutations",))
    controls, checks = _several(given, "given"), _several(check, "check")
    sources = [(("x",), as_distance(x, "x")), (("y",), as_distance(y, "y")), *controls, *checks]
    model, known = sources[: 2 + len(controls)], []
    for key, source in model:
        with under(*key):
            known.append((source.name or str(key[0]), source.ids))
            source.measure  # noqa: B018  (a wrong option shows before any work)
    ids, dropped = cohort.shared_ids(known)
    needed = {"block": block, "strata": strata, "by": by}
    labels = {}
    for key_name, columns in needed.items():
        with under(key_name):
            labels[key_name] = cohort.labels(metadata, columns, ids)
    ids, unlabelled = cohort.labelled(
        ids, {"block": labels["block"], "stratum": labels["strata"], "species": labels["by"]}
    )
    species = dict(cohort.each_species(ids, labels["by"]))
    n_tests = len(species) * len(subsets or [None])
    least = min(draws_needed(n_tests, alpha), MOST_PERMUTATIONS) if n_tests > 1 else 1
    design = _Design(
        sources,
        len(controls),
        [
            i
            for i, (_, source) in enumerate(sources)
            if i >= len(model) or (i > 1 and source.measure in ("precomputed", "haversine"))
        ],
        subsets or {},
        labels["block"],
        labels["strata"],
        method == "spearman",
        alternative,
        max(permutations or 9999, least),
        sorted(set(sizes)),
        repeats,
        seed,
    )
    if by:
        jobs = [(design.narrowed(members), name, members) for name, members in species.items()]
        found = repeat(_test_species, jobs, "species")
    else:
        found = [_test_species((design, cohort.ALL, ids))]
    return _gathered(
        dict(zip(species, found, strict=True)), ids, dropped | unlabelled, bool(by), design
    )


def _several(given: Source | Sequence[Source], name: str) -> list[Any]:
    if not isinstance(given, list | tuple):
        return [((name,), as_distance(given, name))]
    return [((name, i), as_distance(one, f"{name} {i + 1}")) for i, one in enumerate(given)]


def _test_species(job: tuple[_Design, str, pd.Index]) -> _Species:
    design, name, ids = job
    found, model = _Species({}), design.sources[: 2 + design.controls]
    # Tables come first, so that no genome is lost over a pair with one that goes anyway.
    for key, source in sorted(model, key=lambda pair: pair[1].measure == "precomputed"):
        with under(*key):
            unusable = source.unusable(ids)
        found.dropped |= {g: f"{why} in {source.name or key[0]}" for g, why in unusable.items()}
        ids = ids[~ids.isin(unusable)] if unusable else ids
    blocks, strata = _codes(design.blocks, ids, np.arange(len(ids))), _codes(design.strata, ids, 0)
    size = {"n": len(ids), "n_blocks": len(np.unique(blocks))}
    if size["n_blocks"] < FEWEST_GENOMES:
        why = f"a test needs {FEWEST_GENOMES} genomes from different blocks, not {size['n_blocks']}"
        found.tests = {subset: size | {"why": why} for subset in design.subsets or [cohort.ALL]}
        return found

    prepared = pairs.ranked if design.spearman else np.asarray
    raw = [_between(key, source, ids) for key, source in model]
    x, y, *given = map(prepared, raw)
    genes = design.response
    swap = not genes
    if (sites := [pairs.by_site(matrix, blocks) for matrix in raw[:2]]).count(True) == 1:
        swap = sites[1]
    found.predictor = "xy"[swap]

    for subset in design.subsets or [cohort.ALL]:
        pair = [x, y]
        if design.subsets:
            key, source = model[genes]
            part = replace(source, metric=source.measure, features=design.subsets[subset])
            pair[genes] = prepared(_between(key, replace(part, scale=source.scaled), ids))
        try:
            outcome = pairs.mantel(
                [*(pair[::-1] if swap else pair), *given],
                blocks,
                strata,
                cohort.generator(design.seed, name),
                design.permutations,
                design.alternative,
            )
        except AnalysisError as error:
            found.tests[subset] = size | {"why": str(error)}
            continue
        found.permutations = outcome.permutations
        naive = _naive(outcome.r, len(ids), len(given), design.alternative)
        found.tests[subset] = size | vars(outcome) | {"naive": naive}
        for i in design.structures:
            if i < len(model):
                found.follows[model[i][1].name or f"given {i - 1}"] = outcome.follows[i - 2]

    for key, source in design.sources[len(model) :]:
        # A genome with no position still counts in the test, so the check has its own genomes.
        with under(*key):
            if len(held := ids[ids.isin(source.ids)]) < FEWEST_GENOMES:
                continue
            rows = np.flatnonzero(ids.isin(held) & ~ids.isin(source.unusable(held)))
        if len(np.unique(blocks[rows])) >= FEWEST_GENOMES:
            both = [raw[swap][np.ix_(rows, rows)], _between(key, source, ids[rows])]
            rng = cohort.generator(design.seed, name)
            with suppress(AnalysisError):  # Genomes from one place follow no geography.
                outcome = pairs.mantel(
                    [*map(prepared, both)], codes(blocks[rows]), strata[rows], rng
                )
                found.follows[source.name or str(key[0])] = outcome.r, outcome.p

    if design.sizes:

        def estimate(rows: np.ndarray) -> float:
            return pairs.statistic([prepared(matrix[np.ix_(rows, rows)]) for matrix in raw])

        spread = raw[2] if given else raw[genes]
        rng = cohort.generator(design.seed, name, "sizes")
        found.sizes = downsampled(estimate, spread, design.sizes, design.repeats, rng)
    return found


def _between(key: tuple[str | int, ...], source: Distance, ids: pd.Index) -> np.ndarray:
    with under(*key):
        return source.between(ids)


def _codes(labels: pd.Series | None, ids: pd.Index, otherwise: np.ndarray | int) -> np.ndarray:
    if labels is None:
        return np.zeros(len(ids), np.intp) + otherwise
    return codes(labels[ids].tolist())


def _naive(r: float, genomes: int, controls: int, alternative: str) -> tuple[float, float, float]:
    df = genomes * (genomes - 1) / 2 - 2 - controls
    p = float(two_sided_p(ratio(np.array(r * df**0.5), np.array((1 - r * r) ** 0.5), np.inf), df))
    if alternative != "two-sided":
        p = p / 2 if (r > 0) == (alternative == "greater") else 1 - p / 2
    return *r_interval(r, max(df - 1, 1) ** -0.5, np.inf), p


def _gathered(
    found: dict[str, _Species], ids: pd.Index, dropped: dict[str, str], by: bool, design: _Design
) -> PartialMantel:
    rows = {(s, subset): row for s, one in found.items() for subset, row in one.tests.items()}
    single = not by and not design.subsets
    if all("why" in row for row in rows.values()):
        raise AnalysisError(next((row["why"] for row in rows.values()), "no genome has a species"))
    if by and design.subsets:
        index = pd.MultiIndex.from_tuples(list(rows), names=["species", "subset"])
    else:
        level = int(bool(design.subsets))
        index = pd.Index([key[level] for key in rows], name=("species", "subset")[level])
    numbers = {n: np.array([row.get(n, np.nan) for row in rows.values()]) for n in _NUMBERS}
    usual = np.array([row.get("naive", [np.nan] * 3) for row in rows.values()])
    counts = {n: [row[n] for row in rows.values()] for n in ("n", "n_blocks")}
    why = np.array([row.get("why") for row in rows.values()], dtype=object)
    follows = [(s, n, *rp) for s, one in found.items() for n, rp in one.follows.items()]
    dropped = dropped | {
        genome: why for one in found.values() for genome, why in one.dropped.items()
    }
    used = ids[~ids.isin(dropped)] if dropped else ids
    return PartialMantel(
        **{name: float(values[0]) if single else np.nan for name, values in numbers.items()},
        n=len(used),
        permutations=max(one.permutations for one in found.values()),
        tests=pd.DataFrame(counts | numbers | {"q": q_values(numbers["p"]), "why": why}, index),
        naive=NaiveMantel(
            **dict(zip(_NAIVE, usual[0].tolist() if single else [np.nan] * 3, strict=True)),
            tests=pd.DataFrame(
                np.column_stack([usual, q_values(usual[:, 2])]), index, [*_NAIVE, "q"]
            ),
        ),
        follows=pd.DataFrame(follows, columns=["species", "structure", "r", "p"]),
        predictor=max(one.predictor for one in found.values()),
        sizes=_sizes(found, float(np.nanmedian(numbers["r"]))) if design.sizes else None,
        genomes=used,
        dropped=dropped,
    )


def _sizes(found: dict[str, _Species], full: float) -> pd.DataFrame:
    """With several species, each repeat gives the median over those that could be tested."""
    tested = [one.sizes for one in found.values() if "why" not in one.tests[cohort.ALL]]
    rows = {}
    for key in tested[0]:
        medians = pd.DataFrame([sizes[key] for sizes in tested]).dropna(how="all", axis=1).median()
        low, r, high = medians.quantile([0.025, 0.5, 0.975])
        rows[key] = {"r": r, "low": low, "high": high, "shift": r - full}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["sampling", "size"])
