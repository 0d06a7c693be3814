"""Fill the `{{ }}` and `[[ ]]` in Markdown, outside code and maths.

The outcome is a list of parts, which reports and pages each render in their own way. A string is
the author's Markdown. A mapping is one of:

    {"value": text, "analyses": ["finding/analysis", ...]}, with "why" if there is no result
    {"link": "finding" or "finding/id", "section": "claims" or the like, "label": text}
    {"chart": "finding/analysis"}, and where they are given: "figure", "title" and "chosen"
    {"table": dotted name, "analysis": ..., "rows": [index values to keep], "top": n or None}
"""

import ast
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reaudit.errors import InputError, unknown
from reaudit.findings.expressions import Evaluation, Scope, parse
from reaudit.findings.finding import Finding
from reaudit.findings.lookups import Missing, Place, Reading
from reaudit.findings.project import SECTIONS, Project, require_published
from reaudit.kinds import kind
from reaudit.results.text import show

Part = str | dict[str, Any]
NO_RESULT = "(no result)"

_OF = re.compile(r"\s+(?:out\s+)?of\s+(?:the\s+|all\s+)?|\s*/\s*")
_FENCE = re.compile(r"[ \t>]*(`{3,}(?!.*`)|~{3,})")
_CONTAINER = re.compile(r" {0,3}([-*+:] |\d+[.)] |!!!|\?\?\?|===|\[\^)")
_TOKEN = re.compile(
    r"""
      \\\( .{0,2000}? \\\) | \\\[ .{0,2000}? \\\] | \\.       # maths, and an escaped character
    | (?<!`) (?P<ticks>`+) (?!`) (?:(?!\n\n).){1,2000}? (?<!`) (?P=ticks) (?!`)
    | \$\$ .{1,5000}? \$\$
    | \$ (?![\s$]) [^$\n]{0,1000} (?<![\s\\]) \$ (?!\d)
    | <!-- .{0,5000}? -->
    | \{\{ (?P<code>.{0,4000}?) \}\}
    | (?P<unclosed>\{\{)
    | \[\[ (?P<link>[\w/-]+) (?:\|(?P<label>[^\]\n]+))? \]\]
    """,
    re.VERBOSE | re.DOTALL,
)
# Code and maths keep their backslashes.
_ESCAPED = re.compile(
    r"\\(?P<character>[\\`*_\[\]{}|$])|(?P<entity>&(?:lt|amp);)|`[^`]*`|\\\(.*?\\\)|\$[^$\s][^$]*\$"
)


@dataclass
class Filled:
    parts: list[Part] = field(default_factory=list)
    evidence: dict[Reading, Any] = field(default_factory=dict)
    cited: dict[str, Evaluation] = field(default_factory=dict)


def fill(
    text: str, project: Project, finding: Finding, scope: Scope, first_line: int | None = None
) -> Filled:
    """`first_line` is given for a finding's prose, where charts and tables are allowed too."""
    filled, done = Filled(), 0
    for match in _tokens(text):
        try:
            if match["unclosed"]:
                raise InputError("this {{ is never closed; for literal braces write \\{{")
            if match["link"]:
                part = _link(project, finding, match["link"], match["label"])
            else:
                part = _placeholder(match["code"], scope, filled, figures=first_line is not None)
        except InputError as error:
            if first_line is not None:
                error.where = (
                    f"{finding.source.name}:{first_line + text.count(chr(10), 0, match.start())}"
                )
            raise
        filled.parts += [text[done : match.start()], part]
        done = match.end()
    filled.parts = _without_empty_totals([part for part in (*filled.parts, text[done:]) if part])
    return filled


def _without_empty_totals(parts: list[Part]) -> list[Part]:
    """Where nothing was tested, "{{ hits }} of {{ tests }}" has no result as a whole."""
    kept: list[Part] = []
    for part in parts:
        match [*kept[-2:], part]:
            case [{"why": _}, str(words), {"value": "0"} | {"why": _}] if _OF.fullmatch(words):
                kept.pop()
            case _:
                kept.append(part)
    return kept


def plain_text(parts: list[Part]) -> str:
    """A claim's words with its values in place, and without the escapes that Markdown needs."""
    return "".join(
        _ESCAPED.sub(_unescaped, p) if isinstance(p, str) else p.get("value") or p.get("label", "")
        for p in parts
    )


def _unescaped(match: re.Match[str]) -> str:
    return match["character"] or (html.unescape(match[0]) if match["entity"] else match[0])


def _tokens(text: str) -> Iterator[re.Match[str]]:
    for start, end in _outside_code_blocks(text):
        for match in _TOKEN.finditer(text, start, end):
            if match.lastgroup not in (None, "ticks"):
                yield match


def _outside_code_blocks(text: str) -> Iterator[tuple[int, int]]:
    start = position = 0
    fence, indented, may_indent, contained = "", False, True, False
    for line in text.splitlines(keepends=True):
        marker, deep, code = _FENCE.match(line), line.startswith(("    ", "\t")), bool(fence)
        if fence:
            fence = "" if marker and marker[1].startswith(fence) else fence
        elif line.strip():
            indented = deep and (indented or (may_indent and not contained))
            contained = contained if deep else bool(_CONTAINER.match(line))
            fence = marker[1] if marker and not indented else ""
            code = indented or bool(fence)
        may_indent = not line.strip()
        if code:
            yield start, position
            start = position + len(line)
        position += len(line)
    yield start, position


def _link(project: Project, finding: Finding, name: str, label: str | None) -> Part:
    qualified = name if "/" in name else f"{finding.id}/{name}"
    for section in SECTIONS:
        if qualified in project.ids(section) or qualified in project.renames[section]:
            [target] = project.resolve(finding, name, section)
            return {"link": target, "section": section, "label": label or name}
    owner, _, own = qualified.partition("/")
    if owner in project.findings and own in project.findings[owner].front.claims:
        first = project.resolve(finding, name, "claims")[0]
        return {"link": first, "section": "claims", "label": label or name}
    if other := project.findings.get(project.renames["findings"].get(name, name)):
        require_published(finding, other)
        return {"link": other.id, "section": None, "label": label or other.title}
    ids = [i.removeprefix(f"{finding.id}/") for section in SECTIONS for i in project.ids(section)]
    raise InputError(unknown("link target", name, [*ids, *project.findings]))


def _placeholder(code: str, scope: Scope, filled: Filled, *, figures: bool) -> Part:
    tree = parse(code)
    if isinstance(tree, ast.Call) and getattr(tree.func, "id", "") in ("chart", "table"):
        if not figures:
            raise InputError("charts and tables belong in the prose, below the front matter")
        return (_chart if getattr(tree.func, "id", "") == "chart" else _table)(tree, scope)
    result = scope.evaluate(tree)
    filled.evidence |= result.evidence
    filled.cited[code] = result
    value = result.value
    if isinstance(value, Place):
        raise InputError(f"{value.name} is not one value; pick one from it, or use table(...)")
    cells = [
        None if isinstance(v, Missing) else v
        for v in (value if isinstance(value, list) else [value])
    ]
    readings = list(result.evidence)
    p = bool(readings) and all(
        scope.records[r.analysis].lineage.tag(r.path) == "p" for r in readings
    )
    if p and value == 0 and isinstance(tree, ast.Call) and getattr(tree.func, "id", "") == "round":
        return _placeholder(ast.unparse(tree.args[0]), scope, filled, figures=False)
    if isinstance(value, Missing):
        analyses = sorted({reading.analysis for reading in readings})
        return {"value": NO_RESULT, "analyses": analyses, "why": value.reason}
    text = show(cells, p=p and isinstance(value, float | list))
    return {"value": text, "analyses": sorted({reading.analysis for reading in readings})}


def _chart(call: ast.Call, scope: Scope) -> Part:
    usage = InputError(
        'write chart(ANALYSIS), chart(ANALYSIS, "FIGURE") or chart(ANALYSIS, "FIGURE", title="TEXT")'
    )
    names: list[Any] = [getattr(argument, "value", None) for argument in call.args[1:]]
    settings: dict[Any, Any] = {k.arg: getattr(k.value, "value", None) for k in call.keywords}
    texts = [*names, *settings, *settings.values()]
    if len(call.args) not in (1, 2) or not all(isinstance(t, str) and t.strip() for t in texts):
        raise usage
    place = scope.evaluate(call.args[0]).value
    if isinstance(place, Missing):
        return _not_shown(place)
    if not isinstance(place, Place) or place.path:
        raise usage
    part: dict[str, Any] = {"chart": place.analysis}
    if title := settings.pop("title", None):
        part["title"] = title
    if names:
        figures = kind(place.record.kind).figures
        if names[0] not in figures:
            raise InputError(unknown("figure", names[0], figures, f"the kind {place.record.kind}"))
        figures[names[0]].require_choices(place.record, settings)
        part["figure"] = names[0]
    elif settings:
        raise usage
    return part | ({"chosen": settings} if settings else {})


def _table(call: ast.Call, scope: Scope) -> Part:
    usage = InputError("write table(ANALYSIS.TABLE) or table(ANALYSIS.TABLE, top=10)")
    top = {k.arg: getattr(k.value, "value", None) for k in call.keywords}
    if len(call.args) != 1 or any(
        k != "top" or type(n) is not int or n < 1 for k, n in top.items()
    ):
        raise usage
    place = scope.evaluate(call.args[0]).value
    if isinstance(place, Missing):
        return _not_shown(place)
    if isinstance(place, Place) and (table := place.table()):
        rows = list(place.path[table[0].count(".") + 1 :])
        return {"table": table[0], "analysis": place.analysis, "rows": rows, "top": top.get("top")}
    raise usage


def _not_shown(missing: Missing) -> Part:
    return {"value": f"(Not shown: {missing.reason})", "analyses": []}
