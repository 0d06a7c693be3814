"""Rules on what reruns showed: an analysis's measured error rate, and a claim in its variants."""

from reaudit.audit.reruns import checks_of, holds_in, in_variants
from reaudit.audit.rules import Fault, Stated, rule
from reaudit.results.facts.reliability import Calibrated

LEAST_SHARE = 0.8
_RERUN = "Rerun on these samples with a known truth"


def _rate(fact: Calibrated) -> str:
    interval = f" (95% interval {fact.low:.0%} to {fact.high:.0%})" if fact.high is not None else ""
    return f"{fact.fdr:.0%}{interval}, not {fact.alpha:.0%}"


@rule("error-rate", "blocks", Calibrated)
def too_many_errors(fact: Calibrated) -> Fault | None:
    if fact.low <= 2 * fact.alpha:
        return None
    return Fault(
        f"{_RERUN}, the analysis has a false discovery rate of {_rate(fact)}.",
        "Look for samples counted as subjects, pooled studies, a filter or a clustering that saw the "
        "outcome, or a missing correction. Mend the analysis, and it is measured again.",
    )


@rule("uncalibrated", "cautions", Calibrated)
def probably_too_many_errors(fact: Calibrated) -> Fault | None:
    if fact.fdr <= 2 * fact.alpha or fact.low > 2 * fact.alpha:
        return None
    if fact.n_failed:
        return Fault(
            f"{fact.n_failed} of {fact.n_repeats} reruns with a known truth failed, so the analysis's "
            f"false discovery rate may be {_rate(fact)}.",
            "Make it finish on every dataset, also where it finds nothing. "
            "`reaudit run --force` prints why it failed.",
        )
    return Fault(
        f"{_RERUN}, the analysis seems to have a false discovery rate of {_rate(fact)}.",
        "Raise the calibration's `repeats` to settle it, or use a design that it shows to hold.",
    )


@rule("uncalibrated", "cautions", Stated)
def measurement_missing(stated: Stated) -> Fault | None:
    """Otherwise, breaking a calibration would lift its block."""
    for name, record in checks_of(stated, "calibration"):
        if record.problem:
            return Fault(
                "The error rate of its analysis was to be measured, but there is no current measurement.",
                f"Run {name}, and mend whatever stops it.",
            )
    return None


@rule("fragile", "cautions", Stated)
def fragile(stated: Stated) -> Fault | None:
    for tried in in_variants(stated) if stated.holds else ():
        if tried["n_holds"] < LEAST_SHARE * tried["n_variants"]:
            return Fault(
                holds_in(tried),
                f"Narrow the claim to what holds in {LEAST_SHARE:.0%} of them, or say with `accept` why "
                "these settings are the right ones.",
            )
    return None
