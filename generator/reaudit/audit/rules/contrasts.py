"""Rules on a test that stands alone in its analysis, but not in the project."""

from collections.abc import Collection, Iterator
from typing import Any

from reaudit.audit.cells import Catalogue, Cell, benjamini_hochberg, is_own_work
from reaudit.audit.rules import UNITS, Fault, Stated, rule
from reaudit.audit.subjects import lies_within, share_within
from reaudit.audit.trial import Trial, undiscovered
from reaudit.findings.lookups import Reading
from reaudit.readers.spelling import plain_name
from reaudit.results.records import Record

# Two analyses test the same subjects if this share of either's are the other's too.
_OVERLAP = 0.25
_NAMING_A_FEATURE = ("value", "x", "y", "feature", "pathway")
_PLANNED = "If it was planned in advance, cite the plan under `accept: {uncorrected: ...}`"


@rule("uncorrected", "cautions", Stated)
def failed_in_screen(stated: Stated) -> Fault | None:
    if (trial := stated.trial) is None or stated.shows_a_method:
        return None
    screens = {}
    for analysis in dict.fromkeys(cell.reading.analysis for cell in trial.cells):
        for test, features in _named_tests(analysis, trial.catalogue):
            screened = list(_screenings(analysis, features, trial.catalogue))
            if screened and all(cell.test and cell.test.failed_correction for cell in screened):
                screens[test] = screened[0]
    if (needed := _needed(trial, screens)) is None:
        return None
    screen = screens[needed]
    assert screen.test is not None
    return Fault(
        f"{screen.path[-2]} was also one of {screen.test.n_tests:,} tested together in the same "
        f"{UNITS}, and did not survive that correction.",
        f"{_PLANNED}; if it was picked from {screen.reading.analysis}, test it in other {UNITS}.",
    )


@rule("uncorrected", "cautions", Stated)
def failed_in_project(stated: Stated) -> Fault | None:
    sizes = {
        cell: len(family)
        for analysis, family in _families(stated)
        for cell, q in zip(family, benjamini_hochberg([c.value for c in family]), strict=True)
        if cell.reading.analysis == analysis and cell.test and cell.test.discovered
        if q > cell.test.level
    }
    if stated.trial is None or (test := _needed(stated.trial, sizes)) is None:
        return None
    return Fault(
        f"This is one of {sizes[test]:,} tests of this contrast in the same {UNITS}, and it would "
        "not survive a correction over them.",
        f"{_PLANNED} as the primary test; otherwise confirm it in other {UNITS}.",
    )


def one_of_many(stated: Stated) -> list[str]:
    """A sentence for the page, where the project holds other single tests of the same contrast."""
    most = max((len(family) for _, family in _families(stated)), default=0)
    return [f"This is one of {most:,} tests of this contrast."] if most else []


def _families(stated: Stated) -> Iterator[tuple[str, list[Cell]]]:
    """For each single test that the claim rests on, the p-values of all those like it."""
    if (trial := stated.trial) is None or stated.shows_a_method:
        return
    catalogue = trial.catalogue
    tests = (c for c in trial.cells if c.role != "size" and not c.shows_equivalence)
    for analysis in dict.fromkeys(cell.reading.analysis for cell in tests):
        if not (own := _single_tests(analysis, catalogue)):
            continue
        record = catalogue.records[analysis]
        # The same analysis, declared twice, is one test.
        others = {
            other.key: name
            for name, other in _same_outcome(analysis, catalogue)
            if other.key != record.key
            and not other.params.get("equivalence")
            and max(share_within(record, other), share_within(other, record)) >= _OVERLAP
        }
        if rest := [cell for name in others.values() for cell in _single_tests(name, catalogue)]:
            yield analysis, own + rest


def _single_tests(analysis: str, catalogue: Catalogue) -> list[Cell]:
    """An analysis's one p-value, or those of the features that it was told to test."""
    record = catalogue.records[analysis]
    if record.params.get("of"):
        return []
    if "p" in record.values:
        return catalogue.cells(Reading(analysis, ("p",)))
    return catalogue.p_values(analysis, "features") if record.params.get("features") else []


def _named_tests(analysis: str, catalogue: Catalogue) -> Iterator[tuple[Cell, list[str]]]:
    """Its single tests, each with the names of what it tested."""
    params = catalogue.records[analysis].params
    named = [params[key] for key in _NAMING_A_FEATURE if isinstance(params.get(key), str)]
    posterior = catalogue.cells(Reading(analysis, ("estimate", "y")))
    for cell in _single_tests(analysis, catalogue) or posterior:
        yield cell, named or list(cell.path[-2:-1]) or params.get("features") or []


def _screenings(analysis: str, features: list[str], catalogue: Catalogue) -> Iterator[Cell]:
    """The features' p-values in each wider analysis of the same subjects and outcome."""
    wanted = set(map(plain_name, features))
    for name, other in _same_outcome(analysis, catalogue) if wanted else ():
        whole = not other.params.get("features") and not other.params.get("of")
        if whole and lies_within(catalogue.records[analysis], other):
            for table in other.tables if is_own_work(other) else ("features", "sets"):
                cells = catalogue.p_values(name, table)
                yield from (
                    c for c in cells if len(c.path) == 3 and plain_name(c.path[1]) in wanted
                )


def _same_outcome(analysis: str, catalogue: Catalogue) -> Iterator[tuple[str, Record]]:
    outcome = _outcome(catalogue.records[analysis])
    for name, other in catalogue.records.items():
        counts = analysis in catalogue.drafts or name not in catalogue.drafts
        if name != analysis and counts and not other.problem and outcome & _outcome(other):
            yield name, other


def _outcome(record: Record) -> set[str]:
    """Either side of a correlation may be taken for its outcome."""
    paired = record.kind in ("partial_correlation", "partial_mantel")
    sides = [record.params.get(side) for side in ("x", "y") if paired]
    names = (side.get("data") if isinstance(side, dict) else side for side in sides)
    return {*record.lineage.outcome, *filter(None, names)}


def _needed(trial: Trial, failed: Collection[Cell]) -> Cell | None:
    """One of these single tests, if the criterion fails once they have all found nothing."""
    rows = {id(test.row) for test in failed}
    standing = {
        analysis: sum(
            bool(test.test and test.test.discovered) and test not in failed
            for test, _ in _named_tests(analysis, trial.catalogue)
        )
        for analysis in {test.reading.analysis for test in failed}
    }

    def world(cell: Cell) -> Any:
        left = standing.get(cell.reading.analysis)
        if left is None or cell.shows_equivalence:
            return cell.value
        if not left or id(cell.row) in rows:
            return undiscovered(cell)
        return min(cell.value, left) if cell.role == "discoveries" else cell.value

    culprit = trial.culprit(world) if failed else None
    if culprit is None:
        return None
    own = [test for test in failed if test.reading.analysis == culprit.reading.analysis]
    return next((test for test in own if test.row is culprit.row), own[0])
