"""Named sets of features, such as pathways."""

from pathlib import Path

from reaudit.errors import InputError
from reaudit.readers.delimited import read_sheet


def read_sets(path: Path, name: str) -> dict[str, list[str]]:
    """Read a GMT file, or a table whose two columns give a set and one of its features."""
    if path.suffix.lower() == ".gmt":
        return _gmt(path, name)
    sheet = read_sheet(path, name)
    if sheet.cells.shape[1] != 2:
        raise sheet.error(
            f"sets need two columns, the set and then the feature, but there are {sheet.cells.shape[1]}"
        )
    sets: dict[str, list[str]] = {}
    for line, owner, feature in sheet.cells.itertuples():
        if not owner or not feature:
            raise sheet.error("this row lacks its set or its feature", line)
        sets.setdefault(owner, []).append(feature)
    return sets


def _gmt(path: Path, name: str) -> dict[str, list[str]]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as such", where=f"{name}:1") from None
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        owner, *rest = (cell.strip() for cell in line.split("\t"))
        if not owner or len(rest) < 2:
            raise InputError(
                "a GMT line holds a set's name, a description and its features, separated by tabs",
                where=f"{name}:{number}",
            )
        if owner in sets:
            raise InputError(f'the set "{owner}" appears twice', where=f"{name}:{number}")
        sets[owner] = [feature for feature in rest[1:] if feature]
    return sets
