"""Run independent repeats on whatever joblib back end is active, and report progress."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Value = TypeVar("Value")

# Called with what is being repeated, how many are done, and how many there are.
progress: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("progress", default=None)


def repeat(function: Callable[[Item], Value], items: Iterable[Item], what: str) -> list[Value]:
    """`function` of each item, in order. Seed each item, so that workers cannot matter."""
    tasks = [delayed(single_threaded)(function, item) for item in items]
    report, values = progress.get(), []
    for value in Parallel(return_as="generator")(tasks):
        values.append(value)
        if report:
            report(what, len(values), len(tasks))
    return values


def single_threaded(function: Callable[[Item], Value], item: Item) -> Value:
    """Call with one BLAS and OpenMP thread: the order of a threaded sum varies with the cores."""
    with _thread_pools().limit(limits=1):
        return function(item)


@cache
def _thread_pools() -> ThreadpoolController:
    import sklearn.cluster  # noqa: F401  (only libraries that are already loaded are found)

    return ThreadpoolController()
