"""Run independent repeats on whatever joblib back end is active, and report progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController

from reaudit.errors import note

Item = TypeVar("Item")
Value = TypeVar("Value")
Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
_MOST_DEATHS = 3

# Called with what is being repeated, how many are done, and how many there are.
progress: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("progress", default=None)
# Where set, it stands in for `on_workers`.
cluster: ContextVar[Spread | None] = ContextVar("cluster", default=None)


class WorkersDied(RuntimeError):
    """The same work killed its process every time."""


def repeat(function: Callable[[Item], Value], items: Iterable[Item], what: str) -> list[Value]:
    """`function` of each item, in order. Seed each item, so that workers cannot matter."""
    items, report, values = list(items), progress.get(), []
    for value in each(function, items):
        values.append(value)
        if report:
            report(what, len(values), len(items))
    return values


def each(function: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
    """As `repeat`, but each value comes as soon as it is known, and no progress is reported."""
    return (cluster.get() or on_workers)(function, items)


def on_workers(
    function: Callable[[Item], Value], items: Sequence[Item], jobs: int | None = None
) -> Iterator[Value]:
    """Yield the values in order. If a worker dies, new ones take up what is left."""
    done = deaths = 0
    while done < len(items):
        tasks = [delayed(single_threaded)(function, item) for item in items[done:]]
        try:
            for value in Parallel(jobs, return_as="generator")(tasks):
                done, deaths = done + 1, 0
                yield value
        except TerminatedWorkerError:
            if (deaths := deaths + 1) == _MOST_DEATHS:
                raise WorkersDied from None
            note("a worker died; starting new ones")


def single_threaded(function: Callable[[Item], Value], item: Item) -> Value:
    """Call with one BLAS and OpenMP thread: the order of a threaded sum varies with the cores."""
    with thread_pools().limit(limits=1):
        return function(item)


@cache
def thread_pools() -> ThreadpoolController:
    import sklearn.cluster  # noqa: F401  (only libraries that are already loaded are found)

    return ThreadpoolController()
