"""Stream a text file that is too wide to hold as a sheet."""

import io
from collections.abc import Iterator
from pathlib import Path

from reaudit.errors import InputError
from reaudit.readers import limits
from reaudit.readers.opening import opened

# Tables that only the general readers can open.
BINARY = (".xlsx", ".xlsm", ".parquet", ".pq")


def lines(path: Path, name: str) -> Iterator[str]:
    try:
        with opened(path, name) as file, io.TextIOWrapper(file, "utf-8-sig") as text:
            size = 0
            while line := text.readline(limits.MOST_LINE_BYTES):
                limits.require_bytes(size := size + len(line), name)
                if len(line) == limits.MOST_LINE_BYTES:
                    raise InputError(f"a line is over the limit of {len(line):,} bytes", where=name)
                yield line
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8", where=name) from None


def filled_lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers and without their ends."""
    numbered = enumerate(lines(path, name), start=1)
    return ((number, line.rstrip("\n")) for number, line in numbered if not line.isspace())
