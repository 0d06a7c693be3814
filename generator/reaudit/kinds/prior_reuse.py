"""The kind `prior_reuse`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, WrapValidator, model_validator

from reaudit import methods
from reaudit.errors import AnalysisError, InputError, under, unknown
from reaudit.kinds.base import Inputs, Kind, OnData, Upstream, charts
from reaudit.kinds.base.checks import inherited
from reaudit.kinds.base.parameters import AnalysisName, DatasetName, Strict
from reaudit.kinds.base.phrases import in_series
from reaudit.kinds.base.selection import Origin, chosen
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.decisions import Decision
from reaudit.results.facts.prediction import PriorFromOutcome
from reaudit.results.records import Lineage, Record, Result
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

_WIDTH = 2 * NormalDist().inv_cdf(0.975)
_POSTERIOR = ("mean", "variance", "ci_low", "ci_high", "probability_positive")


class ContrastName(AnalysisName):
    kinds = ("differential_abundance",)


def _or_estimate(given: Any, validate: Any) -> str:
    return given if given == "estimate" else validate(given)


class Prior(Strict):
    mean: float | None = None
    variance: float | None = Field(None, gt=0)
    chosen_from: Annotated[Origin, WrapValidator(_or_estimate)]
    source: str | None = None
    version: str | None = None
    cohort: DatasetName | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not isinstance(self.chosen_from, AnalysisName) and None in (self.mean, self.variance):
            raise InputError("give `mean` and `variance`, or take them from an analysis")
        return self


class PriorReuse(Kind):
    """Combine an estimate with normal priors, and record whether each came from the same data."""

    of: ContrastName | None = Field(None, description="A `differential_abundance` analysis.")
    feature: str | None = Field(None, description="The feature whose effect is the estimate.")
    group: str | None = Field(None, description="Its group, if that analysis has `within`.")
    y: float | None = Field(None, description="In their place: a typed estimate.")
    variance: float | None = Field(None, gt=0, description="The variance of `y`.")
    data: DatasetName | None = Field(
        None, description="The cohort behind `y`, to check overlap with."
    )
    priors: dict[str, Prior] = Field(
        min_length=1,
        description="Each has `mean`, `variance` and `chosen_from`: `external`, `estimate` if it was set "
        "after seeing this one, or an analysis, which then supplies any number left out. It may name "
        "its `source`, `version`, and the dataset of its `cohort`.",
    )

    results: ClassVar = {
        "estimate": "`y`, its `variance`, `ci_low` and `ci_high`, with no prior.",
        "priors": "Per prior: the posterior `mean`, `variance`, `ci_low`, `ci_high` and "
        "`probability_positive`; `prior_mean`, `prior_variance`, `prior_weight`; and whether it is "
        "`reused` from the same subjects.",
        "n_reused": "The number of such priors.",
    }

    @model_validator(mode="after")
    def _one_estimate(self) -> Self:
        typed = self.y is not None and self.variance is not None
        computed = self.of is not None and self.feature is not None
        others = (
            (self.of, self.feature, self.group) if typed else (self.y, self.variance, self.data)
        )
        if not (typed or computed) or any(other is not None for other in others):
            raise InputError("give either `of` and `feature`, or `y` and `variance`")
        for name, prior in self.priors.items():
            traced = prior.cohort or isinstance(prior.chosen_from, AnalysisName)
            if typed and traced and not self.data:
                raise InputError("checking this prior's overlap needs `data`", key=("priors", name))
            if typed and None in (prior.mean, prior.variance):
                raise InputError(
                    "beside a typed `y`, give `mean` and `variance`", key=("priors", name)
                )
        return self

    def run(self, inputs: Inputs) -> Result:
        y, variance, data, lineage = self._estimate(inputs)
        normals, facts, reused = {}, list(lineage.facts), []
        for name, prior in self.priors.items():
            with under("priors", name):
                normals[name] = self._normal(prior, inputs)
            own = list(_prior_facts(name, prior, normals[name], data, inputs))
            reused.append(any(isinstance(f, PriorFromOutcome) and f.n_shared != 0 for f in own))
            facts += own
        table = methods.prior_reuse(y, variance, normals).assign(reused=reused)
        margin = _WIDTH / 2 * variance**0.5
        values = {
            "estimate": {"y": y, "variance": variance, "ci_low": y - margin, "ci_high": y + margin},
            "priors": table,
            "n_reused": sum(reused),
        }
        posteriors = "; ".join(
            f"{name}, {show(float(mean))}" for name, mean in table["mean"].items()
        )
        summary = (
            f"The estimate is {show(y)}. The posterior means are: {posteriors}. Priors that came from "
            f"the same subjects: {sum(reused)} of {len(reused)}."
        )
        private = dict(inputs.analyses[self.of].private) if self.of else {}
        return Result(values, replace(lineage, facts=facts), summary, private=private)

    def _estimate(self, inputs: Inputs) -> tuple[float, float, Dataset | None, Lineage]:
        """It keeps the facts, and so the flags, of the analysis that it came from."""
        if self.of is None:
            assert self.y is not None and self.variance is not None
            data = inputs.datasets[self.data] if self.data else None
            names, simulated = ([data.name], data.simulated) if data else ([], False)
            return self.y, self.variance, data, Lineage(names, simulated=simulated)
        upstream = inputs.analyses[self.of]
        assert isinstance(upstream.params, OnData)
        about = [("estimate",), *(("priors", "*", name) for name in _POSTERIOR)]
        lineage = upstream.record.lineage
        facts = list(inherited(upstream.record, self._path, about))
        data = upstream.params.dataset(inputs)
        data = data.only(data.table.index.intersection(upstream.private["samples"]))
        return *self._effect(upstream), data, replace(lineage, facts=facts, filtered={}, tags={})

    @property
    def _path(self) -> ValuePath:
        return [step for step in ("features", self.group, self.feature) if step]

    def _effect(self, upstream: Upstream) -> tuple[float, float]:
        record = upstream.record
        index = record.tables.get("features", {}).get("index", [])
        if record.kind not in ContrastName.kinds or len(index) != len(self._path) - 1:
            raise InputError(
                "an effect comes from a `differential_abundance` analysis, and needs `group` exactly "
                "where that has `within`"
            )
        row = record.values["features"]
        for what, step in zip(index, self._path[1:], strict=True):
            if step not in row:
                raise InputError(unknown(what, step, row), key=(what,))
            row = row[step]
        if row["ci_low"] is None or row["ci_low"] == row["ci_high"]:
            raise AnalysisError(f"{self.feature} has no estimate with an interval to build on")
        return row["effect"], ((row["ci_high"] - row["ci_low"]) / _WIDTH) ** 2

    def _normal(self, prior: Prior, inputs: Inputs) -> tuple[float, float]:
        if prior.mean is not None and prior.variance is not None:
            return prior.mean, prior.variance
        mean, variance = self._effect(inputs.analyses[prior.chosen_from])
        return mean if prior.mean is None else prior.mean, prior.variance or variance

    @staticmethod
    def procedure(record: Record) -> list[str]:
        estimate = record.values["estimate"]
        priors = [
            f"{row['prior']} (mean {show(row['prior_mean'])}, variance {show(row['prior_variance'])})"
            for row in record.rows("priors")
        ]
        return [
            f"The estimate, {show(estimate['y'])} with variance {show(estimate['variance'])}, was taken "
            f"to be normal, and was combined with each of these normal priors: {in_series(priors)}."
        ]

    @staticmethod
    def chart(record: Record) -> Any:
        colours = {
            "No prior": charts.NEUTRAL,
            "Independent prior": charts.SOUND,
            "Prior from the same subjects": charts.NAIVE,
        }
        flat, independent, reused = colours
        rows = [charts.estimate("The estimate", flat, record.values["estimate"], "y")] + [
            charts.estimate(row["prior"], reused if row["reused"] else independent, row, "mean")
            for row in record.rows("priors")
        ]
        feature = record.params["feature"]
        what = f"The effect on {charts.short(feature)}" if feature else "The given effect"
        return charts.intervals(
            rows,
            f"{what} under each prior",
            "Effect (natural log)" if feature else "Effect, in the estimate's units",
            colours,
            caption="Points are posterior means, with 95% intervals. A prior that came from the same "
            "subjects counts them twice.",
        )


def _prior_facts(
    name: str, prior: Prior, normal: tuple[float, float], data: Dataset | None, inputs: Inputs
) -> Iterator[Fact]:
    from reaudit.methods.diagnostics.overlap import find_overlap

    about = [("priors", name, value) for value in _POSTERIOR]
    # Each place that the prior may have learnt from, with its overlap: source, subjects, shared.
    seen: list[tuple[str, int | None, int | None]] = []
    if prior.chosen_from == "estimate":
        seen.append(("a look at this estimate", None, None))
    if data is not None:
        selections = chosen(about, name, prior.chosen_from, data, inputs)
        seen += [(fact.source, fact.n_subjects, fact.n_shared) for fact in selections]
        if prior.cohort:
            overlap = find_overlap(data, inputs.datasets[prior.cohort])
            seen.append((str(prior.cohort), overlap.n_subjects, overlap.n_shared))
    for source, subjects, shared in seen:
        yield PriorFromOutcome(
            about=about, prior=name, source=source, n_subjects=subjects, n_shared=shared
        )
    source, subjects, shared = max(
        seen,
        key=lambda one: (one[2] is None, one[2] or 0),
        default=("source not stated", None, None),
    )
    looked = prior.chosen_from == "estimate"
    yield Decision(
        what=f"Prior {name}",
        value=f"mean {show(normal[0])}, variance {show(normal[1])}",
        basis="outcome" if seen and shared != 0 else "fixed",
        detail="set after seeing this estimate" * looked,
        parameters=["priors"],
        source=None if looked else prior.source or source,
        version=prior.version,
        n_subjects=subjects,
        n_shared=shared,
    )


KIND = PriorReuse
