"""Repeat a trial on made-up datasets until its false discovery rate is clear, and summarise it."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from reaudit.errors import AnalysisError, InputError, MachineError, note
from reaudit.methods import repeats
from reaudit.methods.diagnostics.calibration.experiment import Experiment, Planted
from reaudit.methods.diagnostics.calibration.planting import Scenario

OWN, DEFAULT = "analysis", "default"
MOST_REPEATS = 300
_MOST_FAILURES = 20
# The rate is looked at many times, so stopping early takes more than the 95% that is reported.
_LEVEL_TO_STOP = 0.99
_WHAT = "planted datasets"


class Score(NamedTuple):
    """One run's share of false discoveries, its power, and its number of discoveries."""

    fdp: float = np.nan
    power: float = np.nan
    n_found: float = np.nan


@dataclass(frozen=True)
class Failure:
    """`reason` is published, and `details` are for the terminal."""

    reason: str
    details: str = field(default="", compare=False)


# Scores by name, `OWN` among them. It is given a made-up dataset, and its number in its scenario.
Trial = Callable[[Planted, int], Mapping[str, Score]]
Run = Mapping[str, Score] | Failure


@dataclass(frozen=True)
class Calibration:
    """The result of `calibration` and of `error_rate`.

    Attributes:
        rates: The analysis's `fdr`, the higher of those with no effect and with planted ones, and
            its `power`. Each has a 95% interval, as `_low` and `_high`.
        default: The same for reaudit's default test, on the same datasets; empty if it did not run.
        scenarios: The analysis's rates by scenario, with its mean number of `discoveries`,
            `n_repeats` and `n_failed`.
        n_samples: The profiles that were dealt out; `n_subjects` gave them.
        failures: Failed repeats, by reason.
        designs: From `calibration`, per design: `fdr` and `power`, the mean number of discoveries,
            and `n_tested`, the repeats in which it could test anything.
        causes: The same for the default test without groups ("none"), and with one thing changed:
            groups clustered from the planted data, studies ignored, samples as units, groups
            fixed before planting (which only shrinks the sample), or the CLR scale.
    """

    rates: Mapping[str, float]
    default: Mapping[str, float]
    scenarios: pd.DataFrame
    n_samples: int
    n_subjects: int
    failures: Mapping[str, int]
    designs: pd.DataFrame | None = None
    causes: pd.DataFrame | None = None


def run_trials(
    experiment: Experiment,
    trial: Trial,
    scenarios: Mapping[str, Scenario],
    *,
    limit: float,
    most: int,
    least: Mapping[str, int],
    seed: int,
    journal: Path | None = None,
) -> dict[str, list[Run]]:
    """Each scenario's runs: enough to tell its rate from `limit`, from `least` to `most` of them.

    Runs are added in fixed batches, so their number does not depend on the workers. Each is noted
    in the `journal`, from which a later call takes them up.
    """
    noted, report = _noted(journal), repeats.progress.get() or (lambda *_: None)
    runs: dict[str, list[Run]] = {name: [] for name in scenarios}
    attempt = partial(_attempt, experiment, trial, scenarios, seed)
    going, done = list(scenarios), 0
    for size in _batch_ends(most, least):
        wanted = [(name, number) for name in going for number in range(len(runs[name]), size)]
        total = done + sum(most - len(runs[name]) for name in going)
        todo = [item for item in wanted if item not in noted]
        done += len(wanted) - len(todo)
        report(_WHAT, done, total)
        for item, run in zip(todo, repeats.each(attempt, todo), strict=True):
            noted[item], done = run, done + 1
            _note(journal, item, run)
            report(_WHAT, done, total)
        for name, number in wanted:
            runs[name].append(noted[name, number])
        if not (going := _unsettled(runs, going, limit, least)):
            break
    report(_WHAT, done, done)
    if journal:
        journal.unlink(missing_ok=True)
    return runs


def _batch_ends(most: int, least: Mapping[str, int]) -> list[int]:
    ends = [10]
    while ends[-1] < most:
        ends.append(ends[-1] + 10 * max(1, ends[-1] // 40))
    return sorted({min(end, most) for end in (*ends, *least.values())})


def _unsettled(
    runs: Mapping[str, Sequence[Run]], going: Sequence[str], limit: float, least: Mapping[str, int]
) -> list[str]:
    """One scenario that is clearly over the limit settles them all."""
    rates = {name: rates_of(own, OWN, _LEVEL_TO_STOP) for name, own in runs.items()}
    broken = any(rate["fdr_low"] > limit for rate in rates.values())

    def needs_more(name: str) -> bool:
        n_failed = sum(isinstance(run, Failure) for run in runs[name])
        if n_failed >= min(_MOST_FAILURES, len(runs[name])):
            return False
        return len(runs[name]) < least.get(name, 0) or (
            not broken and rates[name]["fdr_high"] >= limit
        )

    return list(filter(needs_more, going))


def _attempt(
    experiment: Experiment,
    trial: Trial,
    scenarios: Mapping[str, Scenario],
    seed: int,
    item: tuple[str, int],
) -> Run:
    name, number = item
    own_seed = np.random.default_rng([seed, zlib.crc32(name.encode()), number]).integers(2**30)
    planted = experiment.draw(scenarios[name], int(own_seed))
    try:
        return trial(planted, number)
    except AnalysisError as error:
        return Failure(str(error), error.details or "")
    except (MachineError, MemoryError):
        raise
    except Exception as error:
        # A lab's code may raise anything, and its message may hold ids.
        cause = (
            "its input was refused"
            if isinstance(error, InputError)
            else f"it stopped with {type(error).__name__}"
        )
        return Failure(cause, str(error))


def _noted(journal: Path | None) -> dict[tuple[str, int], Run]:
    noted: dict[tuple[str, int], Run] = {}
    for line in journal.read_bytes().splitlines() if journal and journal.is_file() else ():
        # A kill may have cut a line short.
        with suppress(ValueError):
            name, number, scores = json.loads(line)
            noted[name, number] = {key: Score(*score) for key, score in scores.items()}
    if noted:
        note(f"taking up {len(noted)} repeats from a run that was stopped")
    return noted


def _note(journal: Path | None, item: tuple[str, int], run: Run) -> None:
    """A failure is not noted, since whatever stopped the run may have caused it."""
    if journal and not isinstance(run, Failure):
        journal.parent.mkdir(parents=True, exist_ok=True)
        with journal.open("a") as file:
            file.write("\n" + json.dumps([*item, {k: [*map(float, s)] for k, s in run.items()}]))


def summarised(runs: Mapping[str, Sequence[Run]], experiment: Experiment) -> Calibration:
    failures = [run for own in runs.values() for run in own if isinstance(run, Failure)]
    if len(failures) == sum(map(len, runs.values())):
        raise AnalysisError(
            f"all {len(failures)} repeats failed: {failures[0].reason}", details=failures[0].details
        )
    for failure in dict.fromkeys(failures):
        note(f"a repeat failed: {failure.reason}\n{failure.details}".strip())
    own, default = (
        pd.DataFrame.from_dict({name: rates_of(runs[name], key) for name in runs}, orient="index")
        for key in (OWN, DEFAULT)
    )
    scenarios = own.drop(columns="n_tested").assign(
        n_repeats=[len(some) for some in runs.values()],
        n_failed=[sum(isinstance(run, Failure) for run in some) for some in runs.values()],
    )
    return Calibration(
        _worst(own),
        _worst(default) if default["n_tested"].any() else {},
        scenarios.rename_axis("scenario"),
        int(experiment.eligible.sum()),
        experiment.n_subjects,
        dict(sorted(Counter(failure.reason for failure in failures).items())),
    )


def _worst(by_scenario: pd.DataFrame) -> dict[str, float]:
    """A rate is controlled only if it is in every scenario. Just one has effects, and so a power."""
    return by_scenario.filter(regex="^(fdr|power)").max().to_dict()


def rates_of(runs: Sequence[Run], name: str, level: float = 0.95) -> dict[str, Any]:
    """The mean of one name's scores, with intervals.

    What a failed run of the analysis would have found is unknown. It counts as all false, with no
    power, in the rates and at the bad end of their intervals, and as the opposite at the good end.
    """
    scores = [run[name] for run in runs if not isinstance(run, Failure) and name in run]
    fdp, power, found = np.array(scores, dtype=float).reshape(-1, 3).T
    unknown = sum(isinstance(run, Failure) for run in runs) if name == OWN else 0
    known = found[~np.isnan(found)]
    return {
        **dict(_rate("fdr", fdp, unknown, 1, level)),
        **dict(_rate("power", power, unknown * (~np.isnan(power)).any(), 0, level)),
        "discoveries": known.mean() if len(known) else np.nan,
        "n_tested": len(known),
    }


def _rate(
    name: str, values: np.ndarray, unknown: int, worst: float, level: float
) -> Iterator[tuple[str, float]]:
    least, most = (np.r_[values[~np.isnan(values)], [fill] * unknown] for fill in (0, 1))
    yield name, float((most if worst else least).mean()) if len(most) else np.nan
    yield f"{name}_low", mean_interval(least, level)[0]
    yield f"{name}_high", mean_interval(most, level)[1]


def mean_interval(shares: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """For the mean of values from 0 to 1: Clopper and Pearson's, at the effective sample size.

    That is Korn and Graubard's interval, and exact for zeros and ones. The variance takes in an added
    0 and 1, so that a rare run that is all false is allowed for before one is seen.
    """
    if not len(shares):
        return np.nan, np.nan
    padded, tail = np.r_[shares, 0, 1], (1 - level) / 2
    size = len(shares) * padded.mean() * (1 - padded.mean()) / padded.var()
    hits, misses = size * shares.mean(), size * (1 - shares.mean())
    low = special.betaincinv(hits, misses + 1, tail) if hits > 0 else 0
    high = special.betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1
    return float(low), float(high)


def score(called: np.ndarray, true: np.ndarray, power: float) -> Score:
    """From masks over an analysis's tests: which are discoveries, and which would be true ones."""
    return Score((called & ~true).sum() / max(called.sum(), 1), power, called.sum())
