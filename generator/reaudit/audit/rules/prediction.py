"""Rules on accuracies, priors and transformed tables."""

from reaudit.audit.rules import UNITS, Fault, Stated, rule
from reaudit.audit.rules.claims import no_null
from reaudit.results.facts.prediction import LabelsInTransform, PriorFromOutcome


@rule("outcome-selected", "blocks", LabelsInTransform)
def labels_in_transform(fact: LabelsInTransform) -> Fault | None:
    if not fact.n_leaked:
        return None
    return Fault(
        f"{fact.n_leaked:,} of the {fact.n_empty:,} features that are zero in the raw data "
        f"follow the label in {fact.dataset}, so a step that made that table saw the labels.",
        "Redo that step without the labels, or inside each training fold.",
    )


@rule("outcome-selected", "blocks", PriorFromOutcome)
def prior_from_outcome(fact: PriorFromOutcome) -> Fault | None:
    if fact.n_shared == 0:
        return None
    overlap = (
        ""
        if fact.n_shared is None
        else f", which holds {fact.n_shared:,} of the same {fact.n_subjects:,} {UNITS}"
    )
    return Fault(
        f'The prior "{fact.prior}" came from {fact.source}{overlap}, so the posterior counts '
        "the same evidence twice.",
        f"Take the prior from other {UNITS}, or fix it in advance.",
    )


@rule("no-null", "cautions", Stated)
def accuracy_without_baseline(stated: Stated) -> Fault | None:
    """A p-value or an AUC's chance level does not say whether guessing would do as well."""
    if stated.criterion is None or no_null(stated):
        return None
    read = [r for r in stated.criterion.evidence if r.path]
    judged = {r.analysis for r in read if r.path[-1] == "baseline"}
    for reading in (r for r in read if r.path[-1] == "accuracy" and r.analysis not in judged):
        if "baseline" in stated.scope.records[reading.analysis].values:
            return Fault(
                "An accuracy is judged without that of always guessing the largest class.",
                f"Compare {reading.name} with `baseline`.",
            )
    return None
