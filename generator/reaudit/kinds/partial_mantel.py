"""The kind `partial_mantel`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from reaudit import methods
from reaudit.errors import InputError, under, unknown
from reaudit.kinds.base import Inputs, Kind, lineage_of
from reaudit.kinds.base.columns import NAIVE, made_from, magnitude, paths, predicted
from reaudit.kinds.base.effects import beside, discoveries
from reaudit.kinds.base.genomes import MinGenes, Source, dropped_values, tables
from reaudit.kinds.base.parameters import Seed, Selector, Several
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.design import SamplesAsUnits
from reaudit.results.facts.genomes import Follows, SharedComponents
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    import pandas as pd

    from reaudit.data.dataset import Dataset
    from reaudit.methods.pangenome import mantel
    from reaudit.methods.stats.distances import Distance

_TESTED = ("p", "q", "ci_low", "ci_high")
_TOTALS = paths(*_TESTED, "n_significant")
_SIZES = paths("r", "median_r", "tests.*.r", "tests.*.*.r", "sizes")
_ALL = [*_TOTALS, *_SIZES, *NAIVE, ("tests",)]
_MOST_SHOWN = 25


class PartialMantel(Kind):
    """Correlate two sets of distances between genomes, given others, by permuting genomes."""

    x: Source = Field(description="A dataset, or `{data:, metric:, scale:, features:}`.")
    y: Source = Field(
        description="The same. `features` is a list, or `{annotation:, category:}`; with no "
        "`category`, each is tested in turn."
    )
    given: Several[Source] = Field([], description="The distances to control for.")
    check: Several[Source] = Field(
        [], description="Phylogeny or geography that is not controlled for, for `autocorrelated`."
    )
    where: Selector | None = Field(None, description="Use only these genomes.")
    strata: Several[str] = Field(
        [], description="Permute within these columns, and within studies."
    )
    by: Several[str] = Field([], description="Columns that name the species, each tested apart.")
    sizes: Several[Annotated[int, Field(ge=5)]] = Field(
        [], description="Numbers of genomes to downsample to, at random and by farthest points."
    )
    draws: int = Field(20, ge=1, le=10_000, description="Downsamplings at each size.")
    method: Literal["pearson", "spearman"] = Field("pearson", description="The correlation.")
    alternative: Literal["greater", "less", "two-sided"] = Field(
        "greater", description="The direction that is tested."
    )
    permutations: int | None = Field(
        None, ge=1, le=999_999, description="By default 9,999; never under 2 × tests / alpha."
    )
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The false discovery rate.")
    min_genes: MinGenes = 100
    seed: Seed = 0

    parallel: ClassVar = True
    results: ClassVar = {
        "r": "The partial correlation, with `p`, and `ci_low` and `ci_high` from a jackknife.",
        "n": "Genomes; `n_blocks` counts their sites.",
        "tests": "With `by`, or each category: `n`, `r`, its interval, `p`, `q`, or `why` not.",
        "n_significant": "Then, the tests with q under alpha, of `n_tests`; and their `median_r`.",
        "naive": "The interval and `p` (or `tests` and `n_significant`) with pairs as independent.",
        "follows": "Per geography or phylogeny: the predictor's plain Mantel `r` and `p` against it.",
        "sizes": "Per sampling and size: the median `r`, its 95% range `low` to `high`, and its `shift`.",
        "metrics": "How `x` and `y` were measured.",
        "left_out": "Dropped genomes, by reason. With `publish_samples`, `dropped` names them.",
    }

    def run(self, inputs: Inputs) -> Result:
        roles: list[tuple[tuple[str | int, ...], Source]] = [(("x",), self.x), (("y",), self.y)]
        roles += [
            ((key, i), s) for key in ("given", "check") for i, s in enumerate(getattr(self, key))
        ]
        datasets = [inputs.datasets[source.data] for _, source in roles]
        inputs = self._selected(inputs, datasets)
        datasets, found_by, subsets = [inputs.datasets[d.name] for d in datasets], [], None
        for key, source in roles:
            with under(*key):
                found_by.append(source.distance(inputs, self.min_genes))
                if source.each_category:
                    if key not in (("x",), ("y",)) or subsets or found_by[-1].measure != "jaccard":
                        raise InputError("name a `category` here", key=("features",))
                    subsets = source.subsets(inputs)
        model, check = found_by[: 2 + len(self.given)], found_by[2 + len(self.given) :]
        if all(distance.measure != "haversine" for distance in found_by):
            check += _geography(datasets)
        swapped = self.x.each_category and model[1].measure == "jaccard"
        design = self._design(datasets)
        found = methods.partial_mantel(
            model[swapped],
            model[not swapped],
            model[2:],
            design,
            **{column: column for column in design},
            check=check,
            subsets=subsets,
            repeats=self.draws,
            **self.model_dump(
                include={"sizes", "method", "alternative", "permutations", "alpha", "seed"}
            ),
        )
        values = self._values(found, bool(self.by or subsets)) | {
            "metrics": {"x": model[0].label, "y": model[1].label},
            **dropped_values(found.dropped, *datasets[: len(model)]),
        }
        predictor = ("y" if swapped else "x") != found.predictor
        used = [data.only(found.genomes) for data in datasets[: len(model)]]
        facts = [
            *self._follows(found, model[predictor].name),
            *self._facts(found, used, model, predictor),
        ]
        lineage = lineage_of(used[not predictor], *datasets, facts=facts)
        return Result(
            values, lineage, self._summary(values), private={"samples": list(found.genomes)}
        )

    def _selected(self, inputs: Inputs, datasets: Sequence[Dataset]) -> Inputs:
        """Apply `where` in the first dataset that has its columns, and its result in x and y."""
        if not self.where:
            return inputs
        with under("where"):
            holder = _holder(datasets, list(self.where))
        kept = holder.where(self.where).table.index
        cut = {
            data.name: data.keep(
                data.table.index.isin(kept) | ~data.table.index.isin(holder.table.index),
                "not selected by `where`",
            )
            for data in datasets
        }
        return Inputs(inputs.root, {**inputs.datasets, **cut}, inputs.analyses)

    def _design(self, datasets: Sequence[Dataset]) -> pd.DataFrame:
        """Each genome's block, stratum and species, from the first dataset that says."""
        import pandas as pd

        from reaudit.data.selectors import combined

        columns = {}
        blocked = sorted((d for d in datasets if d.block or d.subject), key=lambda d: not d.block)
        if blocked:
            columns["block"] = blocked[0].blocks
        for key, names in (("strata", self.strata), ("by", self.by)):
            if names:
                with under(key):
                    columns[key] = combined(_holder(datasets, names).described(names), names)
        if (studies := next((data.studies for data in datasets if data.study), None)) is not None:
            columns["strata"] = studies + " / " + columns["strata"] if self.strata else studies
        return pd.DataFrame(columns)

    def _values(self, found: mantel.PartialMantel, several: bool) -> dict[str, Any]:
        follows = found.follows.set_index(["species", "structure"] if self.by else "structure")
        values = {"n": found.n, "permutations": found.permutations, "follows": follows[["r", "p"]]}
        if found.sizes is not None:
            values["sizes"] = found.sizes
        if not several:
            interval = ("ci_low", "ci_high", "p")
            return values | {
                **{name: getattr(found, name) for name in ("r", *interval)},
                "n_blocks": found.tests["n_blocks"].item(),
                "naive": {name: getattr(found.naive, name) for name in interval},
            }
        sound, naive = (
            {"tests": tests, "n_significant": (tests["q"] < self.alpha).sum()}
            for tests in (found.tests, found.naive.tests)
        )
        totals = {"n_tests": found.tests["p"].count(), "median_r": found.median_r}
        return values | sound | totals | {"naive": naive}

    def _follows(self, found: mantel.PartialMantel, predictor: str) -> Iterator[Fact]:
        """With many species, p is corrected for their number, and the strongest speaks for totals."""
        from reaudit.methods.stats.inference import q_values

        follows = found.follows.dropna()
        follows["p"] = follows.groupby("structure")["p"].transform(q_values)
        follows = follows.sort_values(["p", "r"], ascending=[True, False], kind="stable")
        for rank, (species, rows) in enumerate(follows.groupby("species", sort=False)):
            cells: list[ValuePath] = [("tests", species if self.by else "*", n) for n in _TESTED]
            cells += [("tests", species, "*", name) for name in _TESTED if self.by]
            if not rank or rows["p"].min() < self.alpha:
                yield Follows(
                    about=cells if rank else [*_TOTALS, *cells],
                    place=f"in {species}" if self.by else "",
                    predictor=predictor,
                    **rows.set_index("structure")[["r", "p"]].to_dict(),
                )

    def _facts(
        self,
        found: mantel.PartialMantel,
        datasets: Sequence[Dataset],
        model: Sequence[Distance],
        predictor: int,
    ) -> Iterator[Fact]:
        n, blocks = (found.tests[name].max() for name in ("n", "n_blocks"))
        yield SamplesAsUnits(about=NAIVE, n_samples=n * (n - 1) // 2, n_subjects=blocks)
        settings = {"the metric": model[not predictor].label, "the correlation": self.method}
        yield magnitude(_SIZES, datasets[not predictor], settings)
        columns = [_columns(distance, data) for distance, data in zip(model, datasets, strict=True)]
        for i in (0, 1):
            yield from predicted(_ALL, datasets[i], columns[i])
        for i, j in [(0, 1), *product(range(2, len(model)), [int(not predictor)])]:
            related = datasets[i].ancestors & datasets[j].ancestors
            if related and (
                shared := made_from(datasets[i], columns[i]) & made_from(datasets[j], columns[j])
            ):
                yield SharedComponents(
                    about=_ALL,
                    first=model[i].name,
                    second=model[j].name,
                    shared=sorted(shared)[:20],
                    covariate=i > 1,
                    repair="Give each its own `features`.",
                )

    def _summary(self, values: dict[str, Any]) -> str:
        if "tests" in values:
            return (
                f"{values['n_significant']:,} of {values['n_tests']:,} tests are significant at "
                f"q < {self.alpha:g}, and their median r is {show(values['median_r'])}. With pairs "
                f"taken as independent, {values['naive']['n_significant']:,} would be."
            )
        return (
            f"r = {show(values['r'])} over {values['n']:,} genomes, with p = {show(values['p'], p=True)}. "
            f"With pairs taken as independent, p would be {show(values['naive']['p'], p=True)}."
        )

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        values, axis, tally = record.values, "Mantel r, with 95% interval", None
        name = " and ".join(record.params[role]["data"] for role in "xy")
        rows = [("All genomes", values, values["naive"])]
        if "tests" in values:
            index = record.tables["tests"]["index"]
            pairs = zip(record.rows("tests"), record.rows("naive.tests"), strict=True)
            rows = [(", ".join(a[level] for level in index), a, b) for a, b in pairs if a["q"]]
            rows = sorted(rows, key=lambda row: row[1]["p"])[:_MOST_SHOWN]
            rows.sort(key=lambda row: -row[1]["r"])
            naive = {"Pairs as independent": values["naive"]["n_significant"]}
            tally = discoveries("Tests called significant", "Tests", values["n_significant"], naive)
        sampling = {"random": "At random", "farthest": "Farthest points"}
        sizes = [
            row
            | {
                "label": f"{row['size']} genomes",
                "series": sampling[row["sampling"]],
                "value": row["r"],
            }
            for row in record.rows("sizes")
        ]
        colours = dict(zip(sampling.values(), charts.PALETTE[2:], strict=False))
        whole, spread = (
            values.get("r", values.get("median_r")),
            "Median r and 95% range (dashed: all genomes)",
        )
        return charts.stacked(
            tally,
            beside(rows, "r", f"Distances in {name}", axis),
            charts.intervals(sizes, "With fewer genomes", spread, colours, whole)
            if sizes
            else None,
        )


def _holder(datasets: Sequence[Dataset], columns: Sequence[str]) -> Dataset:
    """The first dataset that has all of these columns."""
    known = [{*data.described(columns)} for data in datasets]
    for column in columns:
        if all(column not in names for names in known):
            raise InputError(unknown("column", column, set().union(*known), "the metadata"))
    pairs = zip(datasets, known, strict=True)
    return next((data for data, names in pairs if names >= {*columns}), datasets[0])


def _columns(distance: Distance, data: Dataset) -> Sequence[str]:
    """What a distance is computed from. Ready-made distances share only themselves."""
    from reaudit.data.dataset import coordinate_columns

    if distance.measure == "precomputed":
        return list(data.parts)
    columns = distance.features or [
        name for table in tables(data) for name in table.columns.tolist()
    ]
    return coordinate_columns(columns) if distance.measure == "haversine" else columns


def _geography(datasets: Sequence[Dataset]) -> list[Distance]:
    """Positions, if any of the datasets has them."""
    import pandas as pd

    from reaudit.data.dataset import coordinate_columns
    from reaudit.methods.stats.distances import Distance

    for frame in (frame for data in datasets for frame in (data.metadata, data.table)):
        if pair := coordinate_columns(frame.columns.tolist()):
            degrees = frame[pair].apply(pd.to_numeric, errors="coerce")
            return [
                Distance(degrees.where(degrees.abs() <= [90, 360]), "haversine", name="geography")
            ]
    return []


KIND = PartialMantel
