"""Compute analyses in dependency order, here or on a cluster."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from joblib import parallel_config

from reaudit.data.spellings import require_one_spelling
from reaudit.errors import AnalysisError, InputError, MachineError, under
from reaudit.findings.project import results_behind
from reaudit.kinds.base import Inputs, Kind, OnData, Upstream
from reaudit.kinds.base.publishing import gate_of, published
from reaudit.loading.datasets import Loader
from reaudit.methods import repeats
from reaudit.results.facts.selection import Reads
from reaudit.results.records import Result
from reaudit.runner.cache import Cache, Computed, code_hash
from reaudit.runner.cluster import on_cluster
from reaudit.runner.session import Session

_DIED = Computed(
    None,
    failure="its worker process died three times",
    trace="Memory may have run out; try fewer --jobs, or workers with more memory.",
)


@dataclass(frozen=True)
class _Task:
    name: str
    key: str
    params: Kind
    inputs: Inputs
    results: tuple[tuple[str, str], ...]


def compute(
    session: Session,
    cache: Cache,
    names: Sequence[str],
    done: Mapping[str, Computed],
    jobs: int,
    progress: Callable[[str, int, int], None] | None,
    scheduler: str | None = None,
) -> Iterator[tuple[str, Computed]]:
    """Yield each of `names` as it finishes. `done` holds the analyses that they build on."""
    project, steps, waiting = session.project, session.steps, list(names)
    finished: dict[str, Upstream] = {}
    loader = Loader(project, session.files, finished)

    def finish(name: str, computed: Computed) -> None:
        if computed.record:
            step, params = steps[name], project.analyses[name].params
            needs = (step.datasets, step.analyses)
            finished[name] = Upstream(params, computed.record, computed.private, *needs)

    for name, computed in done.items():
        finish(name, computed)
    # A fault in any file shows before the first long computation.
    for dataset in (d for name in names for d in sorted(steps[name].datasets)):
        if not results_behind(dataset, project.datasets):
            loader.load(dataset)
    session.files.require_unchanged()
    token = repeats.progress.set(progress)
    try:
        while waiting:
            ready = [name for name in waiting if steps[name].analyses.isdisjoint(waiting)]
            waiting = [name for name in waiting if name not in ready]
            tasks = []
            for name in ready:
                step, analysis = steps[name], project.analyses[name]
                if failed := sorted(step.analyses - finished.keys()):
                    failure = f"it needs {failed[0]}, which failed"
                    yield name, Computed(None, failure=failure, trace="")
                    continue
                inputs = Inputs(
                    project.root,
                    {dataset: loader.load(dataset) for dataset in step.datasets},
                    {other: finished[other] for other in steps if other in step.analyses},
                    previous=session.records[name],
                    journal=cache.folder / f"{step.key}.{code_hash()}.repeats",
                    reload=Loader(project, session.files).varied
                    if analysis.params.parallel
                    else None,
                )
                tasks.append(_Task(name, step.key, analysis.params, inputs, analysis.results))
            for name, outcome in _run_all(tasks, jobs, scheduler):
                if isinstance(outcome, InputError):
                    analysis = project.analyses[name]
                    with analysis.finding.source.at("analyses", analysis.name):
                        raise outcome
                finish(name, outcome)
                yield name, outcome
    finally:
        repeats.progress.reset(token)


def _run_all(
    tasks: Sequence[_Task], jobs: int, scheduler: str | None
) -> Iterator[tuple[str, Computed | InputError]]:
    """Spread light analyses over the workers; one that repeats a lot spreads its own repeats."""
    light = [task for task in tasks if not task.params.parallel and jobs != 1 and not scheduler]
    left = {task.name: task for task in tasks}
    if len(light) > 1:
        with suppress(repeats.WorkersDied):
            for name, outcome in repeats.on_workers(_run, light, jobs):
                yield left.pop(name).name, outcome
        # Only when each has the workers to itself does it show which one kills them.
        for task in (task for task in light if task.name in left):
            try:
                yield from repeats.on_workers(_run, [left.pop(task.name)], jobs)
            except repeats.WorkersDied:
                yield task.name, _DIED
    for task in left.values():
        with parallel_config(n_jobs=jobs), on_cluster(scheduler) if scheduler else nullcontext():
            named = _run(task)
        yield named


def _require_one_spelling(params: Kind, inputs: Inputs) -> None:
    """Check the columns of levels that a parameter names. A selector checks its own."""
    if not isinstance(params, OnData):
        return
    for key, value in params:
        names = [
            name for name in (value if isinstance(value, list) else [value]) if type(name) is str
        ]
        if inputs.datasets[params.data].metadata.columns.isin(names).any():
            data = params.dataset(inputs)
            with under(key):
                require_one_spelling(data.metadata, set(names) - data.distinct, numbers=False)


def _with_results_read(result: Result, task: _Task) -> Result:
    """An analysis inherits the flags on the tables that its datasets are made from."""
    read = [
        Reads(about=[()], source=source, paths=[table.split(".")]) for source, table in task.results
    ]
    return replace(result, lineage=replace(result.lineage, facts=[*result.lineage.facts, *read]))


def _run(task: _Task) -> tuple[str, Computed | InputError]:
    params = task.params
    try:
        _require_one_spelling(params, task.inputs)
        result = repeats.single_threaded(params.run, task.inputs)
        result = _with_results_read(result, task)
        record = published(params, task.inputs, result, task.key)
        return task.name, Computed(record, dict(result.private))
    except InputError as error:
        return task.name, error
    except AnalysisError as error:
        failure = gate_of(params, task.inputs).message(str(error))
        details = error.details if failure == str(error) else error.details or str(error)
        return task.name, Computed(None, failure=failure, trace=details)
    except repeats.WorkersDied:
        return task.name, _DIED
    except MachineError:
        raise
    except Exception as error:
        # The message may hold ids or paths, so only its type is published.
        failure = f"it stopped with {type(error).__name__}; `reaudit run` prints the details"
        return task.name, Computed(None, failure=failure, trace=traceback.format_exc())
