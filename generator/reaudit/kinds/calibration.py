"""The kind `calibration`."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from reaudit import methods
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.checks import Check, checked
from reaudit.kinds.differential_abundance import SOUND
from reaudit.results.facts.reliability import Calibrated
from reaudit.results.records import Record, Result

_DESIGNS = {
    "no_groups": "No groups",
    "guarded": "Guarded",
    "outcome_blind": "Outcome-blind",
    "held_out": "Held-out features",
    "as_given": "Groups as given",
    "naive_no_groups": "Common practice, no groups",
    "naive": "Common practice",
}
_CAUSES = {
    "none": "Sound test, no groups",
    "clustering": "Clustered groups",
    "group_size": "Smaller groups only",
    "study_structure": "Studies ignored",
    "repeated_subjects": "Samples as units",
    "clr": "CLR scale",
}


class Calibration(Check):
    """Plant known effects in your own samples, and measure each design's error rate and power."""

    scenario: Literal[
        "fold_changes",
        "no_effect",
        "dominant_species",
        "some_cases",
        "one_ecotype",
        "favoured_ecotype",
        "favoured_with_effects",
        "towards_ecotype",
        "detection_limit",
        "unequal_spread",
    ] = Field("fold_changes", description="What the made-up disease does.")
    samples: Literal["controls", "all"] = Field(
        "controls",
        description="Where to plant. `all` keeps the real sizes, with the real disease as noise.",
    )
    fold: float = Field(10, gt=1, le=1e6, description="The fold change in affected features.")
    affected: float = Field(0.2, gt=0, lt=1, description="The share of features affected.")
    repeats: int = Field(50, ge=2, le=100_000, description="Planted datasets.")

    results: ClassVar = {
        "designs": "Per design (`no_groups`, each of `strata`, `naive`, `naive_no_groups`): `fdr` and "
        "`power`, each with `_low` and `_high`; mean `discoveries`; and `n_tested` repeats.",
        "causes": "The same for the sound test without groups (`none`), and with one harm added: "
        "`clustering`, `group_size`, `study_structure`, `repeated_subjects` or `clr`.",
        "n_subjects": "The subjects that effects were planted among.",
        "n_failed": "Repeats that failed.",
    }

    def run(self, inputs: Inputs) -> Result:
        found = methods.calibration(self.test(inputs), **self.model_dump(exclude={"of"}))
        upstream = inputs.analyses[self.of].record
        own = found.designs.loc[upstream.values.get("strata") or "no_groups"]
        usual = found.designs.loc["naive" if "naive" in found.designs.index else "naive_no_groups"]
        scenario = self.scenario.replace("_", " ")
        sentences = [
            f"{name} has a false discovery rate of {rates['fdr']:.0%}."
            if rates["n_tested"]
            else f"{name} has too few subjects to test anything."
            for name, rates in (
                (f"With {scenario} planted among {found.n_subjects:,} subjects, this design", own),
                ("Common practice", usual),
            )
        ]
        alpha = upstream.params["alpha"]
        fact = Calibrated(
            on=self.of,
            about=SOUND,
            scenario=scenario,
            fdr=own["fdr"],
            low=own["fdr_low"],
            alpha=alpha,
        )
        values = {"designs": found.designs, "causes": found.causes, "n_subjects": found.n_subjects}
        facts = [fact] if own["n_tested"] else []
        return checked(
            self.of,
            inputs,
            values,
            " ".join(sentences),
            found.failures,
            facts=facts,
            simulated=True,
        )

    @staticmethod
    def chart(record: Record) -> Any:
        from reaudit.kinds.base import charts

        measures = {"fdr": "False discovery rate", "power": "Power"}
        colours = dict(zip(measures.values(), (charts.NAIVE, charts.SOUND), strict=True))

        def panel(table: str, names: dict[str, str], title: str) -> Any:
            rows = [
                {
                    "label": label,
                    "series": series,
                    "value": row[m],
                    "low": row[f"{m}_low"],
                    "high": row[f"{m}_high"],
                }
                for name, label in names.items()
                if (row := record.values[table].get(name))
                for m, series in measures.items()
                if row[m] is not None
            ]
            return charts.intervals(
                rows, title, "Rate, with 95% interval (dashed: 5%)", colours, 0.05
            )

        return charts.stacked(
            panel("designs", _DESIGNS, "Each design, on planted effects"),
            panel("causes", _CAUSES, "What does the harm"),
        )


KIND = Calibration
