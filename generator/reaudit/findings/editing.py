"""Set keys in a finding's front matter, leaving every other byte of the file as it was."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import yaml

from reaudit.errors import InputError
from reaudit.findings.finding import FRONT
from reaudit.findings.source import parse_yaml


@dataclass
class _Node:
    """Where a YAML value stands in the text. A mapping also has its keys' and values' places."""

    start: int
    end: int
    column: int
    flow: bool = False
    items: dict[str, tuple["_Node", "_Node"]] = field(default_factory=dict)


def with_keys(text: str, name: str, path: Sequence[str], values: Mapping[str, Any]) -> str:
    """The file's text, with `values` set in the mapping at `path`.

    The result is read back, so that an anchor or a merge key cannot spread the edit elsewhere.
    """
    bom = "\ufeff" * text.startswith("\ufeff")
    match = FRONT.match(text := text.removeprefix(bom))
    assert match
    first_line = match[1].count("\n") + 1
    source, front = parse_yaml(match[2], name, first_line), match[2]
    # Through JSON, so that aliases become copies.
    wanted = target = json.loads(json.dumps(source.data))
    for step in path:
        target = target[step]
    target.update(values)
    with suppress(InputError, KeyError, StopIteration, yaml.YAMLError):
        for key, value in values.items():
            front = _set(front, path, key, value)
        if parse_yaml(front, name).data == wanted:
            return bom + text[: match.start(2)] + front + text[match.end(2) :]
    lines = "; ".join(f"{key}: {_written(value)}" for key, value in values.items())
    raise source.error(
        f"this shares YAML through an anchor, so edit it yourself. Set {lines}", *path
    )


def _set(front: str, path: Sequence[str], key: str, value: Any) -> str:
    events = yaml.parse(front, Loader=yaml.BaseLoader)
    node = _node(next(e for e in events if isinstance(e, yaml.NodeEvent)), events, front)
    for step in path:
        node = node.items[step][1]
    if key in node.items:
        old = node.items[key][1]
        # A comment may follow the `>` or `|` that opens a block of text.
        opening = front[old.start : old.end].splitlines()[0] if old.end > old.start else ""
        comment = " #" + opening.partition("#")[2] if opening[:1] in ">|" and "#" in opening else ""
        space = " " * (old.start == old.end)
        return front[: old.start] + space + _written(value) + comment + front[old.end :]
    last_key, last = next(reversed(node.items.values()))
    if node.flow:
        return f"{front[: last.end]}, {key}: {_written(value)}{front[last.end :]}"
    end, newline = front.index("\n", last.end) + 1, "\r\n" if "\r\n" in front else "\n"
    return f"{front[:end]}{' ' * last_key.column}{key}: {_written(value)}{newline}{front[end:]}"


def _node(event: Any, events: Iterator[Any], front: str) -> _Node:
    start = event.start_mark.index
    node = _Node(
        start, start + len(front[start : event.end_mark.index].rstrip()), event.start_mark.column
    )
    if isinstance(event, yaml.CollectionStartEvent):
        node.flow = bool(event.flow_style)
        while not isinstance(inner := next(events), yaml.CollectionEndEvent):
            last = _node(inner, events, front)
            if isinstance(event, yaml.MappingStartEvent):
                node.items[inner.value] = last, (last := _node(next(events), events, front))
            node.end = last.end
        if node.flow:
            node.end = inner.end_mark.index
    return node


def _written(value: Any) -> str:
    """A value on one line. Text is always quoted, as JSON quotes it, which is valid YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_written(item)}" for key, item in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
