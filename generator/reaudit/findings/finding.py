"""One finding file: its front matter and its prose."""

import re
from dataclasses import dataclass
from pathlib import Path

from reaudit.errors import InputError
from reaudit.findings.schema import Claim, FrontMatter, check_id
from reaudit.findings.source import Source, parse_yaml, read_text

FRONT = re.compile(
    r"\A(\s*---[ \t\r]*\n)(.*?)^(?:---|\.\.\.)[ \t\r]*$\n?", re.DOTALL | re.MULTILINE
)
_HEADING = re.compile(r"\A\s*# +(.+)")


@dataclass(frozen=True)
class ClaimEntry:
    """A claim after `for_each` is expanded. `key` is the id under which the file declares it."""

    claim: Claim
    key: str
    constants: dict[str, str]


@dataclass(frozen=True)
class Finding:
    id: str
    topic: str
    title: str
    front: FrontMatter
    claims: dict[str, ClaimEntry]
    prose: str
    prose_line: int
    source: Source

    def family(self, key: str) -> list[str]:
        """The claims that a declared id stands for: itself, or one per item of its `for_each`."""
        items = [item for items in self.front.claims[key].for_each.values() for item in items]
        return [item_id(key, item) for item in items] or [key]


def read_finding(path: Path, root: Path) -> Finding:
    name = path.relative_to(root).as_posix()
    prose = text = read_text(path, name)
    source = parse_yaml("", name)
    if match := FRONT.match(text):
        source, prose = parse_yaml(match[2], name, match[1].count("\n") + 1), text[match.end() :]
    elif text.lstrip().startswith("---"):
        raise InputError("the front matter has no closing --- line", where=f"{name}:1")
    elif re.search(r"^(claims|analyses):\s*$", text.partition("```")[0], re.MULTILINE):
        raise InputError("put the front matter first, between two --- lines", where=f"{name}:1")
    with source.at():
        check_id(path.stem)
    front = source.validate(FrontMatter, source.data)
    title = front.title or path.stem
    if not front.title and (heading := _HEADING.match(prose)):
        title, prose = heading[1], prose[heading.end() :]
    claims = _expanded(front, source)
    _require_distinct_ids(front, claims, source)
    topic = "/".join(path.relative_to(root).parts[1:-1])
    line = text[: len(text) - len(prose)].count("\n") + 1
    return Finding(path.stem, topic, " ".join(title.split()), front, claims, prose, line, source)


def item_id(key: str, item: str) -> str:
    return f"{key}-{re.sub(r'[^A-Za-z0-9_-]+', '_', item)}"


def _expanded(front: FrontMatter, source: Source) -> dict[str, ClaimEntry]:
    """A `for_each` claim becomes ID-ITEM for each item. One written under that id replaces it."""
    claims: dict[str, ClaimEntry] = {}
    for key, claim in front.claims.items():
        if not claim.for_each:
            claims[key] = ClaimEntry(claim, key, {})
        for variable, items in claim.for_each.items():
            for item in items:
                name = item_id(key, item)
                if name in claims and name not in front.claims:
                    raise source.error(f'two items give the id "{name}"', "claims", key, "for_each")
                if name not in front.claims:
                    claims[name] = ClaimEntry(claim, key, {variable: item})
    return claims


def _require_distinct_ids(
    front: FrontMatter, claims: dict[str, ClaimEntry], source: Source
) -> None:
    taken = dict.fromkeys([*claims, *front.claims], "claims")
    for section in ("tensions", "directions", "objections"):
        for name in getattr(front, section):
            if taken.setdefault(name, section) != section:
                raise source.error(
                    f'"{name}" is also among the {taken[name]}; rename one', section, name
                )
    for name in front.uses.keys() & front.analyses.keys():
        raise source.error(f'"{name}" is also among the analyses; rename one', "uses", name)
