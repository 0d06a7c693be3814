"""Match the ecotypes of two runs by who is in them, and restate a record in the newer labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from reaudit.results.records import Record

# Two groups that overlap less than this are different groups.
_LEAST_OVERLAP = 0.15


def matched_labels(old: Record, new: Record) -> dict[str, str]:
    """Each old group's new label, or nothing where all keep theirs.

    Samples whose values changed have new sketches, so after reprocessing the markers decide.
    """
    ours, theirs = old.lineage.membership, new.lineage.membership
    if not ours or not theirs:
        return {}
    labels = _paired(
        {name: set(enumerate(sketch)) for name, sketch in ours.items()},
        {name: set(enumerate(sketch)) for name, sketch in theirs.items()},
    ) or _paired(_markers(old), _markers(new))
    if all(before == after for before, after in labels.items()):
        return {}
    taken = set(labels.values())
    return {name: labels.get(name, f"{name} (old)" if name in taken else name) for name in ours}


def relabelled(record: Record, labels: Mapping[str, str]) -> Record:
    """The record with its groups renamed, wherever they are keys or cells."""

    def renamed(node: Any) -> Any:
        if not isinstance(node, dict):
            return labels.get(node, node) if isinstance(node, str) else node
        by_group = node.keys() <= labels.keys()
        return {labels[key] if by_group else key: renamed(item) for key, item in node.items()}

    return replace(record, values=renamed(record.values)) if labels else record


def _markers(record: Record) -> dict[str, set[Any]]:
    return {group: set(features) for group, features in record.values.get("markers", {}).items()}


def _paired(old: Mapping[str, set[Any]], new: Mapping[str, set[Any]]) -> dict[str, str]:
    """Pair off the most alike first. A tie keeps the label."""
    overlaps = [
        (len(ours & theirs) / max(len(ours), len(theirs), 1), a == b, a, b)
        for a, ours in old.items()
        for b, theirs in new.items()
    ]
    pairs: dict[str, str] = {}
    for overlap, _, a, b in sorted(overlaps, reverse=True):
        if overlap >= _LEAST_OVERLAP and a not in pairs and b not in pairs.values():
            pairs[a] = b
    return pairs
