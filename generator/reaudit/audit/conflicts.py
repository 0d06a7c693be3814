"""Find tensions that nobody declared: one feature and contrast, significant in both directions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from reaudit.audit.subjects import design_of
from reaudit.errors import listed
from reaudit.findings.prose import Part, plain_text
from reaudit.readers.spelling import plain_name
from reaudit.results.facts import covers
from reaudit.results.records import Record

# Which way a feature moves at the detection limit is more the pipeline's doing than the outcome's.
LEAST_PREVALENCE = 0.1
_SIGNS = {"up": 1, "down": -1}


@dataclass(frozen=True)
class Conflict:
    """`features` names each feature as the first analysis and as the second do."""

    first: str
    second: str
    features: list[tuple[str, str]]


def add_found_tensions(documents: dict[str, dict[str, Any]], records: Mapping[str, Record]) -> None:
    """Add each conflict to a finding, unless its author has declared a tension of the same id."""
    for conflict in conflicts(records):
        (one, first), (other, second) = (
            name.split("/") for name in (conflict.first, conflict.second)
        )
        home = documents[one if documents[one]["finding"]["draft"] else other]
        claims = {
            f"{finding}/{name}": claim
            for finding, document in documents.items()
            if home["finding"]["draft"] or not document["finding"]["draft"]
            for name, claim in document["claims"].items()
        }
        name = (
            f"opposite-{first}-{second}"
            if one == other
            else f"opposite-{one}-{first}-{other}-{second}"
        )
        home["tensions"].setdefault(
            name, _as_tension(conflict, claims) | {"position": len(home["tensions"])}
        )


def conflicts(records: Mapping[str, Record]) -> Iterator[Conflict]:
    """Pairs of current analyses whose sound calls disagree. Simulated data meets only itself."""
    by_contrast: dict[str, dict[str, tuple[Record, int]]] = defaultdict(dict)
    for name, record in sorted(records.items()):
        if not record.problem and (
            contrast := _contrast(
                records.get(record.params.get("of", "")) if record.kind == "replication" else record
            )
        ):
            by_contrast[contrast[0]][name] = record, contrast[1]
    for members in (members for members in by_contrast.values() if len(members) > 1):
        calls = {name: _calls(*member) for name, member in members.items()}
        for first, second in combinations(calls, 2):
            opposed = {
                (feature, calls[second][key, -sign])
                for (key, sign), feature in calls[first].items()
                if (key, -sign) in calls[second]
            }
            if opposed:
                yield Conflict(first, second, sorted(opposed))


def _as_tension(conflict: Conflict, claims: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """The conflict in the form of a declared tension, between the claims that read its features."""
    names = {
        conflict.first: [a for a, _ in conflict.features],
        conflict.second: [b for _, b in conflict.features],
    }
    between = [
        name
        for name, claim in claims.items()
        if any(
            not set(read["path"]).isdisjoint(names.get(read["analysis"], ()))
            for read in claim["evidence"]
        )
    ]
    links = [{"link": name, "section": "analyses", "label": name} for name in names]
    features = {"value": listed(names[conflict.first], 5), "analyses": list(names)}
    parts: list[Part] = [
        links[0],
        " and ",
        links[1],
        " test the same contrast, and are significant in opposite directions for ",
        features,
        ".",
    ]
    return {
        "text": plain_text(parts),
        "parts": parts,
        "between": between,
        "resolved_by": [],
        "status": "open",
    }


def _contrast(record: Record | None) -> tuple[str, int] | None:
    """A key for the outcome, whichever arm is called the case, and −1 where they were swapped."""
    if record is None:
        return None
    # A classifier's table describes its predictors, and makes no calls.
    if record.kind == "classifier":
        return None
    source = record.params.get("lineage") or record.params
    if "features" not in record.tables:
        return None
    world = list(record.lineage.datasets if record.lineage.simulated else ())
    setting = [world, source.get("change")]
    if isinstance(source.get("outcome"), str):
        design = design_of(record)
        return repr((source["outcome"], design and design.reference, setting)), 1
    if not (source.get("case") and source.get("control")):
        return None
    arms = [repr(sorted(source[arm].items())) for arm in ("case", "control")]
    return repr((sorted(arms), setting)), 1 if arms[0] < arms[1] else -1


def _calls(record: Record, orientation: int) -> dict[tuple[str, int], str]:
    found = {}
    for row in [] if covers(record.lineage.naive, ["features"]) else record.rows("features"):
        if isinstance(share := row.get("prevalence"), float) and share < LEAST_PREVALENCE:
            continue
        feature, sign = (
            row[record.tables["features"]["index"][-1]],
            _SIGNS.get(row.get("call") or ""),
        )
        effect, q = row.get("effect"), row.get("q")
        if (
            "call" not in row
            and isinstance(effect, float | int)
            and isinstance(q, float | int)
            and q < 0.05
        ):
            sign = (effect > 0) - (effect < 0)
        if sign:
            found[plain_name(feature), sign * orientation] = feature
    return found
