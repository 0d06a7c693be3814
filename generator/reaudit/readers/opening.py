"""Open a data file, whether it is plain, compressed, or inside an archive."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from reaudit.errors import InputError, listed
from reaudit.readers import limits

_OPENERS: dict[str, Callable[..., IO[bytes]]] = {
    ".gz": gzip.open,  # type: ignore[dict-item]
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_ARCHIVES = (".zip", ".qza")
_UNREAD = (".xls", ".xlsb", ".ods", ".rds", ".rda", ".rdata", ".qzv", ".zst", ".tar", ".pkl")
_QZA_DATA = re.compile(r"[^/]+/data/[^/]+\.(biom|tsv|csv|txt|nwk)")
_DAMAGE = (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def format_of(path: Path, name: str) -> str:
    """The suffix that tells a file's format, under any compression."""
    inner = PurePosixPath(path.name.lower())
    if inner.suffix in _ARCHIVES:
        with parsing(name, "a zip archive"), zipfile.ZipFile(path) as archive:
            inner = PurePosixPath(_member(archive, path, name).filename.lower())
    elif inner.suffix in _OPENERS:
        inner = PurePosixPath(inner.stem)
    if inner.suffix in _UNREAD:
        raise InputError(
            f"{inner.suffix} files are not read; save the table as .tsv, .csv or .xlsx", where=name
        )
    return inner.suffix


@contextmanager
def opened(path: Path, name: str) -> Iterator[IO[bytes]]:
    """The file's uncompressed bytes."""
    try:
        limits.require_bytes(path.stat().st_size, name)
        if path.suffix.lower() in _ARCHIVES:
            with zipfile.ZipFile(path) as archive:
                member = _member(archive, path, name)
                limits.require_bytes(member.file_size, name)
                with archive.open(member) as file:
                    yield file
        else:
            with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
                yield file
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot be read: {cause}", where=name) from None


@contextmanager
def measured(path: Path, name: str) -> Iterator[IO[bytes]]:
    """A text file's bytes, once they are known to be within the limits."""
    with opened(path, name) as file:
        # Only the first block is kept, so that a refusal needs no memory.
        block = first = file.read(limits.MOST_LINE_BYTES)
        size = lines = 0
        width = _mean_width(first) if len(first) == limits.MOST_LINE_BYTES else 1
        while block:
            breaks = block.count(b"\n") or block.count(b"\r")
            if not breaks and len(block) == limits.MOST_LINE_BYTES:
                raise InputError(
                    f"a line is over the limit of {limits.MOST_LINE_BYTES:,} bytes", where=name
                )
            size, lines = size + len(block), lines + breaks
            limits.require_bytes(size, name)
            limits.require_shape(lines, width, name)
            block = file.read(limits.MOST_LINE_BYTES)
        if size > len(first):
            file.seek(0)
        yield file if size > len(first) else io.BytesIO(first)


def _mean_width(block: bytes) -> int:
    """Cells to a line, roughly. The exact number is checked once the header is found."""
    separators = block.count(b"\t") or max(block.count(b";"), block.count(b","))
    return separators // ((block.count(b"\n") or block.count(b"\r")) + 1) + 1


@contextmanager
def seekable(path: Path, name: str) -> Iterator[IO[bytes]]:
    """The bytes of a binary format, whose reader jumps about."""
    with opened(path, name) as file:
        if isinstance(file, io.BufferedReader):
            yield file
        else:
            file.seek(limits.MOST_BYTES + 1)
            limits.require_bytes(file.tell(), name)
            file.seek(0)
            yield io.BytesIO(file.read())


@contextmanager
def parsing(name: str, what: str) -> Iterator[None]:
    """Libraries raise whatever they like at a damaged file; make that an input error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"cannot be read as {what}: {error!s:.200}", where=name) from None


def _member(archive: zipfile.ZipFile, path: Path, name: str) -> zipfile.ZipInfo:
    files = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
    if path.suffix.lower() == ".qza":
        files = [member for member in files if _QZA_DATA.fullmatch(member.filename)]
    if len(files) != 1:
        found = listed(PurePosixPath(member.filename).name for member in files) or "none"
        raise InputError(f"the archive must hold one table or tree, but holds {found}", where=name)
    return files[0]
