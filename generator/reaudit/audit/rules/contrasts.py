"""Rules on a test that stands alone in its analysis, but not in the project."""

from collections.abc import Callable, Iterator
from typing import Any

from reaudit.audit.cells import Catalogue, Cell, benjamini_hochberg
from reaudit.audit.rules import UNITS, Fault, Stated, rule
from reaudit.audit.subjects import lies_within, share_within
from reaudit.audit.trial import Trial, undiscovered
from reaudit.findings.lookups import Reading
from reaudit.readers.spelling import plain_name
from reaudit.results.records import Record

# Two analyses test the same subjects if this share of either's are the other's too.
_OVERLAP = 0.25
_NAMING_A_FEATURE = ("value", "x", "y", "feature")
_PLANNED = "If it was planned in advance, cite the plan under `accept: {uncorrected: ...}`"


@rule("uncorrected", "cautions", Stated)
def failed_in_screen(stated: Stated) -> Fault | None:
    if (trial := stated.trial) is None or stated.shows_a_method:
        return None
    for analysis in dict.fromkeys(cell.reading.analysis for cell in trial.cells):
        screens = {}
        for test, features in _named_tests(analysis, trial.catalogue):
            screened = list(_screenings(analysis, features, trial.catalogue))
            if screened and all(cell.test and cell.test.failed_correction for cell in screened):
                screens[test] = screened[0]
        if screens and _fails_without(trial, analysis, screens.__contains__):
            screen = next(iter(screens.values()))
            assert screen.test is not None
            return Fault(
                f"{screen.path[-2]} was also one of {screen.test.n_tests:,} features screened in the "
                f"same {UNITS}, and did not survive that correction.",
                f"{_PLANNED}; if it was picked from {screen.reading.analysis}, test it in other {UNITS}.",
            )
    return None


@rule("uncorrected", "cautions", Stated)
def failed_in_project(stated: Stated) -> Fault | None:
    for trial, analysis, family in _families(stated):
        corrected = benjamini_hochberg([cell.value for cell in family])
        failed = {
            cell
            for cell, q in zip(family, corrected, strict=True)
            if cell.test and cell.test.discovered and q > cell.test.level
        }
        if failed and _fails_without(trial, analysis, failed.__contains__):
            return Fault(
                f"This is one of {len(family):,} tests of this contrast in the same {UNITS}, and it "
                "would not survive a correction over them.",
                f"{_PLANNED} as the primary test; otherwise confirm it in other {UNITS}.",
            )
    return None


def one_of_many(stated: Stated) -> list[str]:
    """A sentence for the page, where the project holds other single tests of the same contrast."""
    most = max((len(family) for _, _, family in _families(stated)), default=0)
    return [f"This is one of {most:,} tests of this contrast."] if most else []


def _families(stated: Stated) -> Iterator[tuple[Trial, str, list[Cell]]]:
    """For each single test that the claim rests on, the p-values of all those like it."""
    if (trial := stated.trial) is None or stated.shows_a_method:
        return
    catalogue = trial.catalogue
    tests = (c for c in trial.cells if c.role != "size" and "equivalen" not in c.path[-1])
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
            yield trial, analysis, own + rest


def _single_tests(analysis: str, catalogue: Catalogue) -> list[Cell]:
    """An analysis's one p-value, or those of the features that it was told to test."""
    record = catalogue.records[analysis]
    if record.params.get("of"):
        return []
    if "p" in record.values:
        return catalogue.cells(Reading(analysis, ("p",)))
    if record.params.get("features") and (layout := record.tables.get("features")):
        return catalogue.cells(Reading(analysis, ("features", *"*" * len(layout["index"]), "p")))
    return []


def _named_tests(analysis: str, catalogue: Catalogue) -> Iterator[tuple[Cell, list[str]]]:
    """Its single tests, each with the names of what it tested."""
    params = catalogue.records[analysis].params
    named = [params[key] for key in _NAMING_A_FEATURE if isinstance(params.get(key), str)]
    posterior = catalogue.cells(Reading(analysis, ("estimate", "y")))
    for cell in _single_tests(analysis, catalogue) or posterior:
        yield cell, named or list(cell.path[-2:-1])


def _screenings(analysis: str, features: list[str], catalogue: Catalogue) -> Iterator[Cell]:
    """The features' p-values in each wider analysis of the same subjects and outcome."""
    wanted = set(map(plain_name, features))
    for name, other in _same_outcome(analysis, catalogue) if wanted else ():
        whole = not other.params.get("features") and not other.params.get("of")
        if whole and lies_within(catalogue.records[analysis], other):
            cells = catalogue.cells(Reading(name, ("features", "*", "p")))
            yield from (cell for cell in cells if plain_name(cell.path[-2]) in wanted)


def _same_outcome(analysis: str, catalogue: Catalogue) -> Iterator[tuple[str, Record]]:
    outcome = _outcome(catalogue.records[analysis])
    for name, other in catalogue.records.items():
        counts = analysis in catalogue.drafts or name not in catalogue.drafts
        if name != analysis and counts and not other.problem and outcome & _outcome(other):
            yield name, other


def _outcome(record: Record) -> set[str]:
    """Either column of a correlation may be taken for its outcome."""
    pair = [record.params["x"]] if record.kind == "partial_correlation" else []
    return {*record.lineage.outcome, *pair}


def _fails_without(trial: Trial, analysis: str, failed: Callable[[Cell], bool]) -> bool:
    """Whether the criterion fails once these single tests of an analysis have found nothing."""
    tests = [test for test, _ in _named_tests(analysis, trial.catalogue)]
    standing = [t for t in tests if t.test and t.test.discovered and not failed(t)]
    rows = {id(test.row) for test in tests if failed(test)}

    def world(cell: Cell) -> Any:
        if cell.reading.analysis != analysis or "equivalen" in f"{cell.path[-1]} {cell.value}":
            return cell.value
        if not standing or id(cell.row) in rows:
            return undiscovered(cell)
        return min(cell.value, len(standing)) if cell.role == "discoveries" else cell.value

    return trial.culprit(world) is not None
