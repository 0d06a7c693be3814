"""The kind `gene_association`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from reaudit import methods
from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, charts
from reaudit.kinds.base.columns import paths
from reaudit.kinds.base.designed import OnOutcome, Tested, designed_lineage, family_fact
from reaudit.kinds.base.effects import beside, discoveries
from reaudit.kinds.base.figures import Figure, lineages
from reaudit.kinds.base.genomes import MinGenes, Source, dropped_values, related_by
from reaudit.kinds.base.support import pooled_facts
from reaudit.methods.parameters import Alpha
from reaudit.results.records import Record, Result

if TYPE_CHECKING:
    from reaudit.methods.pangenome.gene_tests import GeneAssociation as Found

_SOUND = paths("features", "patterns", "n_significant", "n_up", "n_down", "n_significant_patterns")
_MOST_SHOWN = 16


class GeneAssociation(OnOutcome):
    """Test each gene against a binary or continuous trait, with a mixed model for lineage."""

    phylogeny: Source | None = Field(
        None, description="A tree or ANI, fitted beside the gene table's own kinship."
    )
    alpha: Alpha = 0.05
    min_genes: MinGenes = 100

    figures: ClassVar = {"tree": Figure(lineages.draw, "A tree, with the trait and the top genes.")}
    results: ClassVar = {
        "features": "Per gene: the `effect` of carrying it on the trait (with two arms, on the share "
        "of cases), its interval, `p`, `q` and `call`; its `prevalence`; `n_changes`, how often it is "
        "gained or lost; its `pattern` and that one's `n_genes`; and `why` it has no test.",
        "n_significant": "Genes with q under alpha, of `n_tests`; `n_up` and `n_down` by direction.",
        "patterns": "The significant patterns, each with all its `genes`. `n_significant_patterns` "
        "counts them, of the `n_patterns` that were corrected together.",
        "n_inseparable": "Genes that have no test, since they cannot be told from a lineage.",
        "n": "Genomes; `n_subjects` counts their subjects.",
        "lineage": "The trait's `n_changes` between nearest relatives; `n_clades` that stood out and "
        "were given means of their own; and the `share` of its remaining variance that `genes` and "
        "any `phylogeny` explain.",
        "naive": "`features` and `n_significant` by Fisher's exact test, or for numbers the t test.",
        "left_out": "Dropped genomes, by reason. With `publish_samples`, `dropped` names them.",
    }

    def run(self, inputs: Inputs) -> Result:
        data = self.dataset(inputs)
        if data.form != "table" or data.parts:
            message = f"{data.name} is not one species's gene table; pick a species with `where`"
            raise InputError(message, key=("data",))
        arguments = self.design_arguments(data, inputs)
        if arguments.pop("change"):
            raise InputError(
                "gene_association cannot model a change between two times", key=("change",)
            )
        tree, others, notes = related_by(self.phylogeny, inputs)
        found = methods.gene_association(
            data.table,
            data.described([*data.subject, *data.study, *data.block]),
            **arguments,
            phylogeny=tree,
            min_genes=self.min_genes,
            alpha=self.alpha,
        )
        design, counts = found.design, found.counts
        values = {name: counts[name] for name in ("n_tests", "n_significant", "n_up", "n_down")} | {
            "features": found.features,
            "patterns": found.patterns,
            "n_patterns": found.family.n_tests,
            "n_significant_patterns": found.family.counts["n_significant"],
            "n_inseparable": found.features["p"].isna().sum(),
            "n": design.used.sum(),
            "n_subjects": design.n_subjects,
            "lineage": {
                "n_changes": found.n_changes,
                "n_clades": found.n_clades,
                "share": found.lineage_share,
            },
            "naive": {
                "features": found.naive,
                "n_significant": (found.naive["q"] < self.alpha).sum(),
            },
            **dropped_values(design, found.dropped, data, *others),
        }
        lineage = designed_lineage(
            design,
            replace(data, filtered={**data.filtered, **found.filtered}),
            *others,
            about=_SOUND,
            facts=[family_fact(_SOUND, found.family), *pooled_facts(design)],
            noun=None if data.subject else "genomes",
            tested=Tested(
                features=list(found.features.index),
                tests=found.features,
                alpha=self.alpha,
                kinship=True,
            ),
            tags={"n_significant_patterns": "discoveries"}
            | dict.fromkeys(("n_patterns", "n_inseparable", "prevalence"), "size"),
        )
        return Result(
            values,
            lineage,
            self._summary(found, values),
            notes,
            {"samples": list(design.samples)},
            figures={"tree": lineages.stored(found, data)},
        )

    def _summary(self, found: Found, values: dict[str, Any]) -> str:
        usual = f"With genomes as independent, {values['naive']['n_significant']:,} would."
        if not values["n_tests"]:
            why = found.why or "each of them marks a lineage"
            return f"No gene can be said to go with the trait, since {why}. {usual}"
        text = (
            f"{values['n_significant']:,} of {values['n_tests']:,} genes go with the trait beyond "
            f"lineage at q < {self.alpha:g}, over {values['n']:,} genomes. {usual}"
        )
        if values["n_significant"] > values["n_significant_patterns"]:
            text += (
                f" The number of distinct patterns found is {values['n_significant_patterns']:,}."
            )
        if values["n_inseparable"]:
            text += f" Another {values['n_inseparable']:,} cannot be told from a lineage, and have no p."
        return text

    @staticmethod
    def chart(record: Record) -> Any:
        values = record.values
        tested = [
            row for row in record.rows("features") if row["feature"] == row["pattern"] and row["p"]
        ]
        rows = [
            (
                row["feature"]
                + (f" (+{row['n_genes'] - 1})" if row["n_genes"] > 1 else "")
                + (" *" if row["q"] < record.params["alpha"] else ""),
                row,
                values["naive"]["features"][row["feature"]],
            )
            for row in sorted(tested, key=lambda row: row["p"])[:_MOST_SHOWN]
        ]
        naive = {"Genomes as independent": values["naive"]["n_significant"]}
        binary = record.figures.get("tree", {}).get("binary")
        return charts.stacked(
            discoveries("Genes called significant", "Genes", values["n_significant"], naive),
            beside(
                rows,
                "effect",
                f"Genes, {charts.contrast(record)}",
                f"Carriers minus others, in {'the share of cases' if binary else 'the trait'}",
                caption="Points are effects beyond lineage, with uncorrected 95% intervals. Only "
                "genes with a star pass correction. Further genes with the same pattern are counted "
                "in brackets. Common practice ignores lineage.",
                note=charts.selection(len(rows), len(tested), "patterns with the smallest p"),
            ),
            lineages.draw(record),
        )

    @staticmethod
    def procedure(record: Record) -> list[str]:
        tree = record.params["phylogeny"]
        return [
            "Each gene that was both in and missing from three genomes was tested in a linear mixed "
            "model of the trait, with a random effect for the gene table's kinship"
            + (f" and another for {tree['data']}." if tree else "."),
            "Variances were fitted by REML without the gene. Up to three clades in which the trait "
            "stood out were fitted as fixed effects, and genes that were gained or lost under three "
            "times were not tested.",
            "The p-value was the larger of the t test's and a saddlepoint approximation to shuffling "
            "the whitened residuals.",
            "Genes with the same or the opposite pattern counted as one test in the "
            "Benjamini-Hochberg correction.",
        ]


KIND = GeneAssociation
