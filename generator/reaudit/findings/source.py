"""YAML read as plain data that remembers its lines, and validated with errors that cite them."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from reaudit.errors import InputError, Key, unknown

Model = TypeVar("Model", bound=BaseModel)
MOST_BYTES = 5_000_000
MOST_DEPTH = 40
MOST_NODES = 200_000
_CHARACTERS_IN_A_NODE = 100

# YAML 1.2's core schema: `no` stays text, and `1e-5` is a number. So that ids survive, `007` is text.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_LAYOUT = re.compile("^[ \xa0-]+|:\xa0+", re.MULTILINE)
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_FLOAT = re.compile(
    r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]{1,2})"
)


@dataclass(frozen=True)
class Source:
    """A file's YAML data, and the line on which each key stands."""

    name: str
    data: Any
    lines: dict[Key, int]

    def where(self, *key: str | int) -> str:
        """ "file:line" for a key, or for the nearest key around it that the file has."""
        found: Key = ()
        for step in key:
            if (*found, step) in self.lines:
                found = (*found, step)
        return f"{self.name}:{self.lines.get(found, 1)}"

    def error(self, message: str, *key: str | int) -> InputError:
        return InputError(message, where=self.where(*key))

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Give this file's line to input errors in the block that have none."""
        try:
            yield
        except InputError as error:
            error.where = error.where or self.where(*key, *error.key)
            raise
        except ValidationError as errors:
            # Of a union's branches, the one that got furthest is the one that was meant.
            first = max(errors.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
            cause = first.get("ctx", {}).get("error")
            inner = cause.key if isinstance(cause, InputError) else ()
            raise self.error(_wording(first), *key, *first["loc"], *inner) from None

    def validate(
        self, model: type[Model], data: Any, *key: str | int, context: Any = None
    ) -> Model:
        with self.at(*key):
            return model.model_validate(data, context=context)


def read_text(path: Path, name: str) -> str:
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(
                f"{size:,} bytes is over the limit of {MOST_BYTES:,}", where=f"{name}:1"
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text; save it as UTF-8", where=f"{name}:1") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", where=f"{name}:1") from None


def parse_yaml(text: str, name: str, first_line: int = 1) -> Source:
    builder = _Builder(name, first_line)
    # Text copied from a web page has no-break spaces where YAML needs plain ones.
    text = _LAYOUT.sub(lambda match: match[0].replace("\xa0", " "), text)
    try:
        events = yaml.parse(text, Loader=yaml.CBaseLoader)
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        data = builder.build(start, events, ()) if (start := next(starts, None)) else None
        if extra := next(starts, None):
            raise builder.error("only one YAML document is allowed", extra)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "end of stream" in str(error.problem) else error.problem_mark
        line = first_line + (mark.line if mark else 0)
        hint = 'Indent with spaces, and quote text that holds ": " or starts with {, [ or *'
        raise InputError(f"invalid YAML: {error.problem}. {hint}", where=f"{name}:{line}") from None
    except yaml.YAMLError as error:
        raise InputError(f"invalid YAML: {error}", where=f"{name}:{first_line}") from None
    return Source(name, {} if data is None else data, builder.lines)


class _Builder:
    """Builds data from libyaml's events, which is ten times as fast as a pure-Python loader."""

    def __init__(self, name: str, first_line: int) -> None:
        self.name, self.first_line = name, first_line
        self.lines: dict[Key, int] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.nodes = self.deepest = 0

    def error(self, message: str, event: Any) -> InputError:
        return InputError(message, where=f"{self.name}:{self.first_line + event.start_mark.line}")

    def build(self, event: Any, events: Iterator[Any], key: Key) -> Any:
        before, outer, self.deepest = self.nodes, self.deepest, 0
        self.lines.setdefault(key, self.first_line + event.start_mark.line)
        self._reach(len(key), event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(
                    f"quote text that starts with *: there is no anchor {event.anchor}", event
                )
            value, size, depth = self.anchors[event.anchor]
            self.nodes += size
            self._reach(len(key) + depth, event)
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _scalar(event.value)
            self.nodes += len(event.value) // _CHARACTERS_IN_A_NODE
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self.build(item, events, (*key, len(value))))
        else:
            value = self._mapping(events, key)
        self.nodes += 1
        if self.nodes > MOST_NODES:
            raise self.error(f"with aliases expanded, there are over {MOST_NODES:,} values", event)
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self.anchors[event.anchor] = value, self.nodes - before, self.deepest - len(key)
        self.deepest = max(self.deepest, outer)
        return value

    def _reach(self, depth: int, event: Any) -> None:
        if depth > MOST_DEPTH:
            raise self.error(f"nesting is deeper than the limit of {MOST_DEPTH}", event)
        self.deepest = depth

    def _mapping(self, events: Iterator[Any], key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(name := next(events), yaml.MappingEndEvent):
            if not isinstance(name, yaml.ScalarEvent):
                raise self.error('quote text that starts with {{, as in "{{ a.k }} groups"', name)
            inner = (*key, name.value)
            self.nodes += len(name.value) // _CHARACTERS_IN_A_NODE
            if name.value in mapping:
                raise self.error(
                    f'"{name.value}" is already on line {self.lines[inner]}; rename one', name
                )
            self.lines[inner] = self.first_line + name.start_mark.line
            mapping[name.value] = self.build(next(events), events, inner)
        return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) and math.isfinite(float(text)) else text


def _wording(error: Any) -> str:
    name = next((step for step in reversed(error["loc"]) if str(step).isidentifier()), "this")
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] in ("missing", "missing_keyword_only_argument"):
        return f"`{name}` is required"
    if error["type"] == "literal_error":
        return unknown(name, error["input"], re.findall(r"'([^']*)'", error["ctx"]["expected"]))
    shape = error["type"] in ("model_type", "dict_type")
    requirement = (
        "should be a mapping of keys to values" if shape else error["msg"].removeprefix("Input ")
    )
    return f"`{name}` {requirement[0].lower()}{requirement[1:]}, but got {error['input']!r:.80}"
