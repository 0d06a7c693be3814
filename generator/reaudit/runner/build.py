"""Read and write a `build/` folder."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json

import reaudit
from reaudit.audit.documents import FORMAT, Document
from reaudit.disk import PARTIAL, digest, file_hash, write_all, write_if_changed
from reaudit.errors import InputError
from reaudit.report.markdown import render
from reaudit.report.wiki import Wiki, scalar_values
from reaudit.results.records import Record
from reaudit.results.seal import is_edited, seal
from reaudit.results.text import to_json, to_tsv


@dataclass(frozen=True)
class Build:
    """Each finding's `results.json` and `provenance.json`."""

    documents: dict[str, Document]
    provenance: dict[str, dict[str, Any]]

    def records(self) -> dict[str, Record]:
        wiki = Wiki(self.documents)
        return {name: wiki.record(name) for name, _ in wiki.entries("analyses")}

    def provenance_of(self, analysis: str) -> dict[str, Any] | None:
        finding, _, own = analysis.partition("/")
        return self.provenance.get(finding, {}).get("analyses", {}).get(own)

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Every file's path and content. A finding's `results.json` comes after its other files."""
        wiki = Wiki(self.documents)
        for finding, document in self.documents.items():
            analyses = {}
            for name, analysis in document["analyses"].items():
                tables = {}
                for table, layout in analysis["tables"].items():
                    content = to_tsv(wiki.record(f"{finding}/{name}"), table).encode()
                    tables[table] = layout | {"sha256": hashlib.sha256(content).hexdigest()}
                    yield f"{finding}/{name}.{table}.tsv", content
                entry = analysis | {"tables": tables}
                analyses[name] = entry | {"seal": seal(entry)}
            yield f"{finding}/report.md", render("report.md.jinja", wiki, id=finding).encode()
            yield f"{finding}/provenance.json", to_json(self.provenance[finding]).encode()
            yield f"{finding}/results.json", to_json(document | {"analyses": analyses}).encode()
        yield "index.md", render("index.md.jinja", wiki).encode()


def generated_names(documents: Mapping[str, Document]) -> set[str]:
    """The files in `build/` that these findings' results account for. Any other is the user's."""
    return {
        f"{finding}/{name}"
        for finding, document in documents.items()
        for name in (
            *("report.md", "provenance.json", "results.json"),
            *(f"{own}.{t}.tsv" for own, a in document["analyses"].items() for t in a["tables"]),
        )
    }


def is_intact(wiki: Wiki, name: str) -> bool:
    """Whether a stored result is as it was computed."""
    entry = wiki.entry("analyses", name)
    if "seal" in entry:
        return not is_edited(entry)
    # The first release stored no seal, but it hashed each table and copied each value that was cited.
    record = wiki.record(name)
    scalars = dict(scalar_values(record))
    claims = wiki.entries("claims", name.partition("/")[0])
    cited = (read for _, claim in claims for read in claim["evidence"] if read["analysis"] == name)
    try:
        return all(
            hashlib.sha256(to_tsv(record, table).encode()).hexdigest() == layout["sha256"]
            for table, layout in entry["tables"].items()
        ) and all(
            scalars.get(tuple(read["path"]), read["value"]) == read["value"]
            for read in cited
            if "rows" not in read
        )
    except (LookupError, TypeError, AttributeError):
        return False


def read_build(folder: Path) -> Build:
    def read(name: str) -> dict[str, Any]:
        paths = sorted(folder.glob(f"*/{name}"))
        return {
            p.parent.name: parse_stored(p.read_bytes(), f"{folder.name}/{p.parent.name}/{name}")
            for p in paths
        }

    return Build(read("results.json"), read("provenance.json"))


def parse_stored(content: bytes, name: str) -> dict[str, Any]:
    try:
        stored = from_json(content)
    except ValueError as error:
        line = re.search(r"line (\d+)", str(error))
        cause = "a merge conflict" if b"\n<<<<<<<" in b"\n" + content else "damage"
        raise _damaged(name, cause, int(line[1]) if line else 1) from None
    try:
        if stored["format"] != FORMAT:
            raise InputError(
                f"this is format {stored['format']}, not {FORMAT}; upgrade reaudit",
                where=f"{name}:1",
            )
        if name.endswith("results.json"):
            whole = "draft" in stored["finding"] and isinstance(stored["claims"], dict)
            for analysis in stored["analyses"].values():
                whole &= "position" in analysis and bool(Record.from_plain(analysis))
        else:
            whole = all(isinstance(stored[part], dict) for part in ("analyses", "files"))
    except (LookupError, TypeError, AttributeError):
        whole = False
    if not whole:
        raise _damaged(name, "a part missing", 1)
    return stored


def _damaged(name: str, cause: str, line: int) -> InputError:
    folder = name.rpartition("/")[0]
    return InputError(
        f"this generated file has {cause}. Restore one version, as with "
        f"`git checkout HEAD -- {folder}`, and then `reaudit run` brings it up to date. "
        "In a merge, do both before you commit: the run then keeps the results of both sides",
        where=f"{name}:{line}",
    )


def write_build(
    folder: Path, build: Build, earlier: Collection[str], journal: Path
) -> tuple[list[str], list[str]]:
    """Write what differs, and remove those `earlier` files that are no longer made. Returns both.

    Meanwhile `journal` lists all these files, for the next run to tidy if this one is killed.
    """
    contents = dict(build.files())
    unfinished = journal.read_text("utf-8").splitlines() if journal.is_file() else []
    generated = sorted({*earlier, *unfinished, *contents})
    write_if_changed(journal, "\n".join(generated).encode())
    written = write_all({folder / name: content for name, content in contents.items()})
    for partial in (*folder.glob(PARTIAL), *folder.glob(f"*/{PARTIAL}")):
        partial.unlink()
    for name in (removed := _leftovers(folder, generated, contents)):
        (folder / name).unlink()
        if not any((folder / name).parent.iterdir()):
            (folder / name).parent.rmdir()
    journal.unlink()
    return [path.relative_to(folder).as_posix() for path in written], removed


def signature(folder: Path, build: Build) -> bytes:
    """Covers the folder, and all that `write_build` reads but the values, which are slow to write out."""
    outline = {
        finding: document
        | {"analyses": [a | {"values": n} for n, a in document["analyses"].items()]}
        for finding, document in build.documents.items()
    }
    files = {str(p): file_hash(p) for p in (*folder.glob("*"), *folder.glob("*/*")) if p.is_file()}
    package = Path(reaudit.__file__).parent
    code = {
        str(path): file_hash(path)
        for part in ("report", "results", "runner")
        for pattern in ("*.py", "*.jinja")
        for path in (package / part).rglob(pattern)
    }
    return digest([outline, build.provenance, files, code]).encode()


def stale_files(folder: Path, build: Build, earlier: Collection[str]) -> list[str]:
    """The files that `write_build` would change."""
    contents = dict(build.files())
    differing = [
        name
        for name, content in contents.items()
        if not (folder / name).is_file()
        or (folder / name).read_bytes().replace(b"\r\n", b"\n") != content
    ]
    return differing + _leftovers(folder, earlier, contents)


def _leftovers(folder: Path, earlier: Collection[str], contents: Collection[str]) -> list[str]:
    """Names are compared as the folder lists them, so a stored name cannot lead outside it."""
    present = {path.relative_to(folder).as_posix() for path in folder.glob("*/*") if path.is_file()}
    # Where the file system ignores case, a name that changed only in case is still the same file.
    kept = {name.lower(): folder / name for name in contents if (folder / name).exists()}
    return sorted(
        name
        for name in present.intersection(earlier).difference(contents)
        if name.lower() not in kept or not kept[name.lower()].samefile(folder / name)
    )
