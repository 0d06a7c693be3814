"""The ways a job fails, notes for the terminal, and the wording that their messages share."""

import difflib
import importlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

Key = tuple[str | int, ...]


class InputError(ValueError):
    """Something the user wrote is wrong.

    `key` is the path of the offending parameter, which the caller turns into a line.
    `where` is "file:line", once known.
    """

    def __init__(self, message: str, *, key: Key = (), where: str | None = None) -> None:
        super().__init__(message)
        self.message, self.key, self.where = message, key, where

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" if self.where else self.message


class AnalysisError(RuntimeError):
    """Valid input on which an analysis has no answer. The message is published: it has no ids.

    `details`, such as what a program printed, are for the terminal only. A failure that has them
    may lie with the machine, so it is tried again in the next run.
    """

    def __init__(self, message: str, *, details: str | None = None) -> None:
        super().__init__(message)
        self.details = details


class MachineError(OSError):
    """The disk or the cluster failed. That says nothing about a result, so the run stops."""


def note(message: str) -> None:
    """Tell the terminal what was done with the input. It is never published, so it may hold ids."""
    logging.getLogger("reaudit").warning("note        %s", message)


def require_extra(module: str, extra: str, purpose: str, where: str | None = None) -> Any:
    """Import an optional library, or name the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'{purpose} needs the extra "{extra}": in a clone of reaudit, '
            f'run `pip install ".[{extra}]"`',
            where=where,
        ) from None


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Attribute input errors in the block to a parameter."""
    try:
        yield
    except InputError as error:
        error.key = (*key, *error.key)
        raise


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def nearest(name: object, valid: Iterable[object], cutoff: float = 0.6) -> str | None:
    """The valid name that `name` is most likely a misspelling of."""
    folded = {str(option).casefold(): str(option) for option in valid}
    close = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=cutoff)
    return folded[close[0]] if close else None


def unknown(what: str, name: object, valid: Iterable[object], within: str = "") -> str:
    """Say that a name does not exist, and offer the nearest or else the choices."""
    options = sorted(map(str, valid))
    message = f'no {what} "{name}"' + (f" in {within}" if within else "")
    if close := nearest(name, options):
        return f'{message}; did you mean "{close}"?'
    return f"{message}; choose from {listed(options, 20)}" if options else f"{message}; none exist"


def require_choice(parameter: str, value: object, valid: Iterable[str]) -> None:
    """Refuse a value that is not one of a parameter's choices."""
    if value not in (options := list(valid)):
        raise InputError(unknown(parameter, value, options), key=(parameter,))
