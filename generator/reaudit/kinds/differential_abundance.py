"""The kind `differential_abundance`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from reaudit import methods
from reaudit.errors import under
from reaudit.kinds.base import Inputs, OnData, left_out, lineage_of
from reaudit.kinds.base.contrast_facts import (
    grouped,
    hidden_design_facts,
    pooled_facts,
    support_facts,
)
from reaudit.kinds.base.groups import Column, Groups, resolve_groups
from reaudit.kinds.base.parameters import Seed, Selector, Several
from reaudit.kinds.base.selection import FeaturesOrigin, chosen, require_origin
from reaudit.results.facts import Fact
from reaudit.results.facts.design import AcrossStudies, SuppliedLabels
from reaudit.results.facts.reliability import Procedure
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    import pandas as pd

    from reaudit.data.dataset import Dataset

_COUNTS = ("n_significant", "n_up", "n_down", "n_equivalent")
_TOTALS = [(name,) for name in (*_COUNTS, "heterogeneity", "n_heterogeneous")]
SOUND = [*_TOTALS, ("features",), ("blind_only",), *(("groups", "*", n) for n in _COUNTS)]
_NAIVE = [("naive",)]


class DifferentialAbundance(OnData):
    """Compare cases with controls, subject by subject and study by study."""

    case: Selector = Field(description="Selects the cases.")
    control: Selector = Field(description="Selects the controls.")
    within: Groups | None = Field(
        None, description="Test inside groups: an `ecotypes` analysis, or a metadata column."
    )
    strata: Literal["guarded", "outcome_blind", "held_out", "as_given"] | None = Field(
        None,
        description="The design inside groups: by default `guarded` for ecotypes built from the "
        "tested features, and `as_given` otherwise.",
    )
    covariates: Several[str] = Field([], description="Metadata columns to adjust for.")
    features: Several[str] | None = Field(None, min_length=1, description="Test only these.")
    chosen_from: FeaturesOrigin = None
    method: Literal["permutation", "inverse_variance", "mann_whitney", "linda"] = Field(
        "permutation", description="The test. Each takes subjects as units, within studies."
    )
    scale: Literal["median_ratio", "clr"] | None = Field(
        None, description="By default `median_ratio`; `linda` always uses `clr`."
    )
    pooling: Literal["fixed", "random"] | None = Field(
        None, description="For `inverse_variance`; by default `random`."
    )
    min_subjects: int = Field(10, ge=2, description="A study needs this many in both arms.")
    equivalence: float | None = Field(
        None, gt=0, description="Call a feature equivalent if shown within ± this log difference."
    )
    alpha: float = Field(0.05, ge=1e-4, lt=1, description="The false discovery rate.")
    permutations: int | None = Field(
        None, ge=1, le=10**7, description="By default 9,999; never under 2 × tests / alpha."
    )
    folds: int = Field(5, ge=2, description="Folds of features, for `held_out`.")
    seed: Seed = 0

    results: ClassVar = {
        "n_significant": "Tests with q under alpha; also `n_up`, `n_down` and `n_equivalent`.",
        "n_tests": "Features tested, times the groups in which they could be.",
        "n_studies": "Studies behind the estimate; their subjects are `n_cases` and `n_controls`.",
        "features": "Per feature (with `within`, per group and feature): `effect`, `ci_low`, "
        "`ci_high`, `p`, `q`, `call`, `concordance`, `i2`; and `q_equivalence`, given a bound.",
        "design": "Subjects per study and arm, with the cells that were left out and why.",
        "left_out": "Dropped samples, by reason.",
        "naive": "`features` and the counts, by CLR Mann-Whitney tests on pooled samples.",
        "groups": "With `within`: the counts per group. So has `naive`.",
        "heterogeneity": "With `within`: `p` and `q` that a feature's effect differs between "
        "groups; `n_heterogeneous` counts them.",
        "blind_only": "Under `guarded`: hits in the outcome-blind groups alone.",
        "refit_ari": "The agreement of refitted groups with the declared ones; chance is 0.",
        "truth": "On simulated data: `n_planted`, `n_true`, `n_false`, `fdp`, `power`. So has `naive`.",
    }

    @model_validator(mode="after")
    def _list_has_origin(self) -> Self:
        require_origin("features", self.features, self.chosen_from)
        return self

    def arguments(self, inputs: Inputs) -> dict[str, Any]:
        """The arguments of `methods.differential_abundance` for this analysis."""
        data = self.dataset(inputs)
        with under("within"):
            within = resolve_groups(self.within, data, inputs)[0] if self.within else None
        own = self.model_dump(exclude={"data", "where", "within", "chosen_from"})
        return {
            "table": data.table,
            "metadata": data.metadata,
            "within": within,
            **data.design,
            **own,
        }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        found = methods.differential_abundance(**self.arguments(inputs))
        features = (
            found.features if self.equivalence else found.features.drop(columns="q_equivalence")
        )
        values: dict[str, Any] = self._tests(features, data) | {
            "naive": self._tests(found.naive.features, data),
            "n_studies": found.n_studies,
            "n_cases": found.n_cases,
            "n_controls": found.n_controls,
            "design": found.design,
            "left_out": left_out(data.left_out, found.left_out),
        }
        notes = [found.why_missing] if found.why_missing else []
        if found.heterogeneity is not None:
            q = found.heterogeneity["q"].dropna()
            values |= {
                "strata": found.strata,
                "refit_ari": found.refit_ari,
                "heterogeneity": found.heterogeneity,
                "n_heterogeneous": (q < self.alpha).sum() if len(q) else None,
            }
            untested = values["groups"].query("n_tests == 0").index
            if len(untested) and not notes:
                notes.append(
                    f"Not tested: {', '.join(untested)}. There, no study keeps {self.min_subjects} "
                    "subjects in both arms."
                )
        if found.blind_only is not None:
            values["blind_only"] = found.blind_only[features.columns]
        lineage = lineage_of(
            data.only(found.comparison.samples),
            outcome=sorted({*self.case, *self.control}),
            facts=list(self._facts(found, data, inputs)),
            tags={"n_heterogeneous": "discoveries"},
        )
        private = {
            "samples": list(found.comparison.samples),
            "groups": self.within and str(self.within),
        }
        return Result(values, lineage, _summary(values, self.alpha), notes, private)

    def _tests(self, features: pd.DataFrame, data: Dataset) -> dict[str, Any]:
        from reaudit.methods.abundance.tables import against_truth, counts, group_counts

        values: dict[str, Any] = {"features": features, **counts(features)}
        if self.within:
            values["groups"] = group_counts(features)
        if data.truth is not None:
            values["truth"] = against_truth(features, data.truth["effect"])
        return values

    def _facts(
        self, found: methods.DifferentialAbundance, data: Dataset, inputs: Inputs
    ) -> Iterator[Fact]:
        for fact in pooled_facts(_NAIVE, found.naive.design):
            yield fact
            if isinstance(fact, AcrossStudies) and not any(map(min, fact.cases, fact.controls)):
                yield AcrossStudies(about=SOUND, cases=fact.cases, controls=fact.controls)
        compared = data.only(found.comparison.samples)
        columns = [self.within.column] if isinstance(self.within, Column) else []
        yield Procedure(about=SOUND, scale=found.comparison.settings.tested_scale)
        yield from hidden_design_facts(
            SOUND, data, found, [*self.case, *self.control, *self.covariates, *columns]
        )
        yield from chosen(
            [*SOUND, *_NAIVE], "The list of features", self.chosen_from, compared, inputs
        )
        if not self.within:
            yield from support_facts(SOUND, found.design, studies=bool(data.study))
            return
        for group, design in found.design.groupby("group"):
            if found.features.loc[group, "p"].notna().any():
                about = [*_TOTALS, ("features", group), *(("groups", group, n) for n in _COUNTS)]
                place = f"in group {group}"
                yield from support_facts(about, design, studies=bool(data.study), place=place)
        grouping, clustered = resolve_groups(self.within, data, inputs)
        if columns:
            from reaudit.methods.diagnostics.design_checks import predictability

            kappa = predictability(compared, grouping.labels[compared.table.index])
            yield SuppliedLabels(about=SOUND, column=columns[0], kappa=kappa)
        if clustered is not None and len(grouping.names) > 1:
            source = str(self.within)
            yield grouped(_NAIVE, source, "as_given", data, clustered)
            yield grouped(SOUND, source, str(found.strata), data, clustered)

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        sound, naive = colours = charts.TESTS
        tallies = [
            {"label": row.get("group", series), "series": series, "value": row["n_significant"]}
            for series, table, whole in (
                (sound, "groups", record.values),
                (naive, "naive.groups", record.values["naive"]),
            )
            for row in record.rows(table) or [whole]
            if row["n_significant"] is not None
        ]
        tests = {
            series: {
                (row.get("group"), row["feature"]): row
                for row in record.rows(table)
                if row["q"] is not None
            }
            for series, table in ((sound, "features"), (naive, "naive.features"))
        }
        ranked = tests[sound] or tests[naive]
        top = sorted(ranked, key=lambda key: (ranked[key]["q"], -abs(ranked[key]["effect"])))[:16]
        effects = [
            {
                "label": charts.test_name(rows[key]),
                "series": series,
                "value": rows[key]["effect"],
                "low": rows[key]["ci_low"],
                "high": rows[key]["ci_high"],
            }
            for key in sorted(top, key=lambda key: -ranked[key]["effect"])
            for series, rows in tests.items()
            if key in rows
        ]
        if not effects:
            return None
        axis = "Log difference, case minus control, with 95% interval"
        return charts.stacked(
            charts.bars(
                sorted(tallies, key=lambda row: row["label"] * ("groups" in record.tables)),
                "Features called significant",
                "Features",
                colours,
            ),
            charts.intervals(effects, "The features with the smallest q", axis, colours),
        )


def _summary(values: dict[str, Any], alpha: float) -> str:
    naive = values["naive"]
    usual = (
        f" Common practice would report {naive['n_significant']:,} of {naive['n_tests']:,}."
        if naive["n_tests"]
        else ""
    )
    if not values["n_tests"]:
        return f"There is no sound estimate.{usual}"
    return (
        f"{values['n_significant']:,} of {values['n_tests']:,} tests are significant at q < {alpha:g}, "
        f"from {values['n_cases']:,} cases and {values['n_controls']:,} controls.{usual}"
    )


KIND = DifferentialAbundance
