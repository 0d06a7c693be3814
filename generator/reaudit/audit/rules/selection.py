"""Rules on what the outcome chose, and on data that is meant to be independent."""

from reaudit.audit.rules import UNITS, Fault, rule
from reaudit.results.facts.selection import ChosenWithOutcome, LabelDefined, Validated


@rule("outcome-selected", "blocks", ChosenWithOutcome)
def outcome_selected(fact: ChosenWithOutcome) -> Fault | None:
    if fact.n_shared == 0:
        return None
    overlap = (
        "the same"
        if fact.n_shared is None
        else f"{fact.n_shared:,} of the same {fact.n_subjects:,}"
    )
    return Fault(
        f"{fact.what} came from {fact.source}, which saw the outcome of {overlap} {UNITS}, and "
        "whatever is picked for looking strong looks strong again.",
        f"Test it on other {UNITS}, or fix it in advance.",
    )


@rule("validation-overlap", "blocks", Validated)
def validation_overlap(fact: Validated) -> Fault | None:
    if not fact.n_shared:
        return None
    return Fault(
        f"{fact.n_shared:,} of the {fact.n_subjects:,} {UNITS} in {fact.validation} are also "
        f"in {fact.discovery}: {fact.by_id:,} samples match by id, and {fact.by_profile:,} by "
        "profile.",
        f"Give {fact.validation} `exclude_subjects_of: {fact.discovery}`.",
    )


@rule("label-defined", "blocks", LabelDefined)
def label_defined(fact: LabelDefined) -> Fault:
    return Fault(
        f"{fact.label} is a function of {fact.inputs} ({fact.evidence}), so the result follows "
        "from the definition.",
        fact.repair,
    )
