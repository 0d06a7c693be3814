"""Rules on columns and tables that were prepared outside the project. Being inferred, all caution."""

from reaudit.audit.rules import UNITS, Fault, rule
from reaudit.errors import listed
from reaudit.results.facts.derived import (
    ChangeAgainstLevel,
    Excerpt,
    PickedTerms,
    RichnessAtUnequalDepth,
    SameSource,
)


@rule("shared-components", "cautions", SameSource)
def same_source(fact: SameSource) -> Fault:
    source = listed(fact.shared, 5) if fact.shared else "the samples' diversity"
    return Fault(
        f'The column "{fact.column}" and what it is compared with both seem to come from {source}, '
        "so they go together by construction.",
        "Compare it with something that was measured apart. If it was, say so under `accept`.",
    )


@rule("shared-components", "cautions", ChangeAgainstLevel)
def change_against_level(fact: ChangeAgainstLevel) -> Fault:
    return Fault(
        f'The change seems to have been computed from "{fact.level}", so noise in that one '
        "measurement makes the two go together, by regression to the mean.",
        "Set the change against the mean of both measurements, or against a separate earlier one.",
    )


@rule("undeclared-design", "cautions", PickedTerms)
def picked_terms(fact: PickedTerms) -> Fault:
    return Fault(
        f'The {fact.n_terms:,} features that make up "{fact.column}" are among those that look '
        f"strongest in these {UNITS}, as they would be if they had been picked for that.",
        f"Test the score on other {UNITS}, or use `kind: classifier` with `select`. If it was "
        "fixed in advance, cite its source under `accept`.",
    )


@rule("imbalanced", "cautions", RichnessAtUnequalDepth)
def richness_at_unequal_depth(fact: RichnessAtUnequalDepth) -> Fault:
    return Fault(
        f'The column "{fact.column}" counts the features seen in each sample, but sequencing depth '
        "goes with the outcome, and a deeper sample shows more.",
        "Use `kind: diversity` with `index: richness`, which compares samples at one depth.",
    )


@rule("uncorrected", "cautions", Excerpt)
def excerpt(fact: Excerpt) -> Fault:
    return Fault(
        f"The table seems to hold only the best {fact.n_rows:,} of {fact.n_features:,} features, "
        "and this result would not survive correction for them all.",
        "Give the whole table, or its adjusted p-values. If only these features were ever tested, "
        "say `chosen_from: external` in the lineage.",
    )
