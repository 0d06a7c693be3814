"""Rules on what the outcome chose, and on data that is meant to be independent."""

from reaudit.audit.rules import UNITS, Fault, rule
from reaudit.results.facts.selection import ChosenWithOutcome, Circular, LabelDefined, Validated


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


def _circle(fact: Circular) -> Fault:
    made = "was made" if fact.declared else "seems to have been made"
    seen = f'"{fact.column}" {made} from what is tested ({fact.evidence})'
    if fact.role == "outcome":
        return Fault(
            f"The outcome {seen}, so the result follows from its definition.",
            "Take an outcome that was measured apart, or leave out the features that define it.",
        )
    use, repair = {
        "where": ("selects the samples", "Select by something that was measured apart."),
        "within": (
            "names the groups",
            "Make them with `kind: ecotypes`, so that the test is guarded.",
        ),
        "covariates": ("is adjusted for", "Take it out of `covariates`."),
    }[fact.role]
    return Fault(
        f"The column {seen} and {use}, so features that the outcome leaves alone can look affected.",
        repair if fact.declared else f"{repair} If it was measured apart, say so under `accept`.",
    )


@rule("label-defined", "blocks", Circular)
def declared_outcome(fact: Circular) -> Fault | None:
    return _circle(fact) if fact.declared and fact.role == "outcome" else None


@rule("same-axis", "blocks", Circular)
def declared_groups(fact: Circular) -> Fault | None:
    return _circle(fact) if fact.declared and fact.role != "outcome" else None


@rule("label-defined", "cautions", Circular)
def inferred_outcome(fact: Circular) -> Fault | None:
    return _circle(fact) if not fact.declared and fact.role == "outcome" else None


@rule("undeclared-design", "cautions", Circular)
def inferred_groups(fact: Circular) -> Fault | None:
    return _circle(fact) if not fact.declared and fact.role != "outcome" else None
