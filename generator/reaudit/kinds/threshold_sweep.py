"""The kind `threshold_sweep`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.columns import NAIVE, OnColumns, made_from, magnitude, paths, predicted
from reaudit.kinds.base.designed import Tested, designed_lineage, samples_left_out
from reaudit.kinds.base.parameters import Seed, Several
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.decisions import Decision
from reaudit.results.facts.design import Arms
from reaudit.results.facts.genomes import SharedComponents, TiedCut
from reaudit.results.facts.selection import LabelDefined
from reaudit.results.records import Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.association import thresholds

_TEST = ("excess", "ci_low", "ci_high", "p")
_MEANS = paths("classes.*.mean", "sweep.*.*.mean")
_GAPS = paths("gap", "changes.*.gap", "naive.gap", "naive.p")
# Ties are too few to matter if they are at most this share of the rows.
_FEW_TIES = 0.05
_LEVEL = 0.05


def _cut(given: Any) -> Any:
    share = given.get("quantile") if isinstance(given, dict) and len(given) == 1 else None
    if given in ("mean", "median") or type(given) in (int, float):
        return given
    if type(share) in (int, float) and 0 <= share <= 1:  # type: ignore[operator]
        return given
    raise InputError(f"a cut is mean, median, {{quantile: 0.75}} or a number, not {given}")


class ThresholdSweep(OnColumns):
    """Classify rows by cuts, move the cuts, and show how much of the gap the cut alone makes."""

    cuts: dict[str, Annotated[Any, AfterValidator(_cut)]] = Field(
        min_length=1,
        max_length=2,
        description="For one or two columns: `mean`, `median`, `{quantile:}` or a number.",
    )
    ties: Literal["high", "low"] | None = Field(
        None,
        description="The class of rows that lie on a cut. By default, the one that splits the rows "
        "nearest to the median or quantile asked for, and `low` at a mean or a number.",
    )
    value: str | None = Field(
        None, description="The column compared between classes; by default the first that is cut."
    )
    module: Several[str] = Field(
        [], description="Columns that name a module; members are averaged."
    )
    min_members: int = Field(1, ge=1, description="Leave out modules with fewer scored members.")
    permutations: int = Field(999, ge=1, le=10**6, description="Shuffles for `gap_chance`.")
    seed: Seed = 0

    version: ClassVar = 2
    results: ClassVar = {
        "n": "Rows, or modules; `n_members` counts what was averaged.",
        "classes": "Per class: `n` and the `mean` of the value. An empty class has n = 0.",
        "gap": "High minus low, at the first column's `cut`.",
        "gap_chance": "The gap that the cut alone would produce.",
        "excess": "The gap beyond that, with `ci_low`, `ci_high` and `p`.",
        "n_tied": "Rows that lie on that cut; `ties` names the class that took them.",
        "cuts": "The same, per cut column.",
        "association": "Per cut column: Spearman's `rho` `against` the value or the other column, "
        "with its interval and `p`.",
        "sweep": "`classes` with the cuts `at` the mean, the median and each decile.",
        "changes": "At each of those: the first `cut`, its `gap` and `n_tied`, and `n_changed` rows.",
        "changed": "With `publish_samples`: the class of each row that ever changes.",
        "naive": "`gap` and the `p` of a Mann-Whitney test between the classes; and so per `cuts`.",
        "left_out": "Dropped rows, by reason.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        found = methods.threshold_sweep(**self.arguments(data))
        names = ("n", "n_members", "classes", "cuts", "association", "sweep", "changes")
        first = found.cuts.iloc[0]
        values = {name: getattr(found, name) for name in names} | {
            **first.to_dict(),
            "naive": {**found.naive.iloc[0].to_dict(), "cuts": found.naive},
            "left_out": samples_left_out(found.design, data),
        }
        if data.publish_samples:
            labels = found.labels.astype(str).rename_axis("row")
            values["changed"] = labels[labels.ne(labels["declared"], axis=0).any(axis=1)]
        sizes = ", ".join(f"{n:,} {name}" for name, n in found.classes["n"].items())
        summary = f"The {found.n:,} {'modules' if self.module else 'rows'} fall into {sizes}."
        notes = ["A class is empty."] if (found.classes["n"] == 0).any() else []
        if first["n_tied"]:
            summary += f" The {first['ties']} class takes the {first['n_tied']:,} on the cut."
        if first[["gap", "gap_chance"]].notna().all():
            summary += (
                f" In {found.value}, high minus low is {show(float(first['gap']))}; the cut alone "
                f"would give {show(float(first['gap_chance']))}."
            )
        used = data.only(found.samples)
        lineage = designed_lineage(
            found.design,
            replace(data, subject=tuple(self.module)) if self.module else data,
            facts=[*self._facts(found, used), *self._ties(found)],
            noun="modules" if self.module else None,
            outcome=[found.value],
            tested=self._tested(found),
        )
        return Result(values, lineage, summary, notes, {"samples": list(found.samples)})

    def _tested(self, found: thresholds.ThresholdSweep) -> Tested | None:
        """The value against the first other column that is cut. A column's own cut has no rival."""
        column = next((name for name in self.cuts if name != found.value), None)
        if column is None:
            return None
        values, p = found.values[[found.value]], found.cuts.loc[column, "p"]
        return Tested(values=values, p=p, against=found.values[column])

    def _ties(self, found: thresholds.ThresholdSweep) -> Iterator[Fact]:
        """Counts and means turn on many ties, and a test on any that would turn its verdict."""
        if self.ties:
            return
        many = max(1, _FEW_TIES * found.n)
        for i, (column, cut) in enumerate(found.cuts.iterrows()):
            about: list[ValuePath] = []
            if cut["n_tied"] > many:
                about += [("classes",), ("cuts", column, "gap"), ("changes", "*", "n_changed")]
                about += [] if i else [("gap",)]
            other = found.p_other_side.get(column, math.nan)
            if min(other, cut["p"]) <= _LEVEL < max(other, cut["p"]):
                about += [("cuts", column, name) for name in _TEST] + ([] if i else paths(*_TEST))
            if about:
                yield TiedCut(about=about, column=column, n_tied=cut["n_tied"], n_rows=found.n)
        for at, n_tied in found.changes["n_tied"].items():
            if n_tied > many:
                about = [("sweep", at), ("changes", at, "gap"), ("changes", at, "n_changed")]
                yield TiedCut(
                    about=about, column=found.cuts.index[0], n_tied=n_tied, n_rows=found.n
                )

    def _facts(self, found: thresholds.ThresholdSweep, data: Dataset) -> Iterator[Fact]:
        tests = [*paths(*_TEST, "association"), *(("cuts", "*", name) for name in _TEST)]
        yield from predicted([*tests, *_MEANS, *_GAPS, *NAIVE], data, [*self.cuts, found.value])
        yield magnitude([*_MEANS, ("gap",), ("excess",)], data)
        labels = found.labels["declared"].astype(str).str.split(" / ")
        for i, column in enumerate(self.cuts):
            own = [("cuts", column, name) for name in _TEST] + paths(*_TEST) * (i == 0)
            gaps = [*_MEANS, ("cuts", column, "gap"), ("naive", "cuts", column), *_GAPS * (i == 0)]
            typed = isinstance(rule := self.cuts[column], int | float)
            yield Decision(
                what=f"The cut on {column}",
                value=show(float(found.cuts["cut"][column])),
                basis="fixed" if typed else "estimated",
                detail=""
                if typed
                else f"the {rule if isinstance(rule, str) else 'quantile'} of these rows",
                parameters=["cuts"],
            )
            if len(sides := labels.str[i].value_counts()) > 1:
                yield Arms(about=own, smallest=sides.min())
            shared = sorted(made_from(data, [column]) & made_from(data, [found.value]))
            if shared:
                yield LabelDefined(
                    about=gaps if column == found.value else [*gaps, *own],
                    label="The class",
                    inputs=", ".join(shared),
                    evidence=f"it is cut from {column}, and {found.value} is then compared",
                    repair="Read `excess`, the gap beyond what the cut alone produces."
                    if column == found.value
                    else "Compare a column that has no part in the cut.",
                )
        for column, other in found.association["against"].items():
            if shared := sorted(made_from(data, [column]) & made_from(data, [other])):
                about = [("association", column)]
                yield SharedComponents(about=about, first=column, second=other, shared=shared)

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        values = record.values
        order = ["mean", "q10", "q20", "q30", "q40", "median", "q60", "q70", "q80", "q90"]
        rows = record.rows("sweep")
        colours = dict(zip(values["classes"], charts.PALETTE[2:], strict=False))
        counted = "Modules" if record.params["module"] else "Rows"
        scale = {"domain": list(colours), "range": list(colours.values())}
        sizes = {
            "data": {"values": rows},
            "mark": "bar",
            "encoding": {
                "x": {"field": "n", "type": "quantitative", "title": counted},
                "y": {"field": "at", "type": "nominal", "title": "Cut at", "sort": order},
                "color": {"field": "class", "type": "nominal", "scale": scale, "title": None},
                "tooltip": [{"field": name} for name in ("at", "class", "n", "mean")],
            },
            "width": charts.WIDTH,
            "height": {"step": 16},
        }
        parts = {"Observed": "gap", "From the cut alone": "gap_chance", "Beyond it": "excess"}
        gaps = [
            {"label": label, "series": label, "value": values[name]}
            for label, name in parts.items()
            if values[name] is not None
        ]
        shades = dict(zip(parts, (charts.NAIVE, charts.NEUTRAL, charts.SOUND), strict=True))
        axis = f"{record.lineage.outcome[0]}, high minus low"
        title = "The gap between the classes"
        parts_caption = (
            "The observed gap is split into what the cut would make of shuffled data, and the rest."
        )
        sizes_caption = "Each bar shows the classes when the cut lies at the mean or at a decile."
        return charts.stacked(
            charts.bars(gaps, title, axis, shades, ".3~g", caption=parts_caption),
            charts.panel(sizes, "Class sizes as the cut moves", sizes_caption),
        )

    @staticmethod
    def procedure(record: Record) -> list[str]:
        if record.is_withheld:
            return []
        params, values = record.params, record.values
        rows = "modules" if params["module"] else "rows"
        cuts = [f"{name} at {show(cut['cut'])}" for name, cut in values["cuts"].items()]
        steps = [f"The {rows} were classed as high or low by cutting {' and '.join(cuts)}."]
        if values.get("n_tied"):
            steps.append(f"Those on the cut ({values['n_tied']:,}) were classed {values['ties']}.")
        value, draws = record.lineage.outcome[0], f"up to {params['permutations']:,} times"
        if set(params["cuts"]) - {value}:
            steps.append(f"The gap in {value} was tested by shuffling it within studies, {draws}.")
        if params["module"] and value in params["cuts"]:
            steps.append(
                "The gap that the cut alone produces was found by dealing members at random to "
                f"modules of the same sizes, within studies, and cutting again, {draws}."
            )
        return steps


KIND = ThresholdSweep
