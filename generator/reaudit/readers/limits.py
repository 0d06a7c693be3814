"""How large a data file may be. A reader checks before it allocates."""

from reaudit.errors import InputError

MOST_BYTES = 4_000_000_000
MOST_LINE_BYTES = 64_000_000
MOST_ROWS = 20_000_000
MOST_COLUMNS = 5_000_000
MOST_CELLS = 500_000_000
_ADVICE = "Filter out rare features, or keep fewer samples"


def require_bytes(size: int, name: str) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"uncompressed, this file is over the limit of {MOST_BYTES:,} bytes. {_ADVICE}",
            where=name,
        )


def require_shape(rows: int, columns: int, name: str | None) -> None:
    for size, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if size > most:
            raise InputError(
                f"{size:,} {what} is over the limit of {most:,}. {_ADVICE}", where=name
            )
