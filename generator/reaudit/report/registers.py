"""Views across the whole wiki, each worked out once: topics, tags, backlinks and datasets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reaudit.audit.status import STATUSES
from reaudit.findings.prose import Part
from reaudit.report.features import Features
from reaudit.report.reliance import Links
from reaudit.report.wiki import QUESTIONS, Wiki, fault_beneath, is_failing, is_unfinished

_REFERRING = (
    "depends_on",
    "refines",
    "supersedes",
    "between",
    "resolved_by",
    "settles",
    "answered_by",
    "about",
    "closed_by",
)


@dataclass(frozen=True)
class Registers:
    wiki: Wiki

    @cached_property
    def claims(self) -> dict[str, dict[str, Any]]:
        return dict(self.wiki.entries("claims"))

    @cached_property
    def reliance(self) -> Links:
        return Links.of(self.wiki, "depends_on")

    @cached_property
    def succession(self) -> Links:
        return Links.of(self.wiki, "supersedes")

    @cached_property
    def refinement(self) -> Links:
        return Links.of(self.wiki, "refines")

    def title(self, name: str) -> str:
        """The title of a finding, or of the finding that holds a "finding/id"."""
        return self.wiki.documents[name.partition("/")[0]]["finding"]["title"]

    def topic(self, name: str) -> str:
        folder = self.wiki.documents[name.partition("/")[0]]["finding"]["topic"]
        words = folder.replace("-", " ").replace("_", " ").replace("/", " / ")
        return words[:1].upper() + words[1:]

    def tally(self, findings: Iterable[str]) -> dict[str, int]:
        """Claims by status, in the usual order, leaving out those with none."""
        documents = self.wiki.documents
        counts = Counter(c["status"] for f in findings for c in documents[f]["claims"].values())
        return {status: counts[status] for status in STATUSES if counts[status]}

    @cached_property
    def withdrawn_as(self) -> Counter[str]:
        """The number of withdrawn claims with each failing verdict."""
        return Counter(filter(None, map(fault_beneath, self.claims.values())))

    @cached_property
    def topics(self) -> dict[str, list[str]]:
        """The findings of each topic. Those with none come first, under ""."""
        return _grouped((self.topic(finding), finding) for finding in sorted(self.wiki.documents))

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        documents = sorted(self.wiki.documents.items())
        return _grouped((tag, name) for name, d in documents for tag in d["finding"]["tags"])

    @cached_property
    def datasets(self) -> dict[str, list[str]]:
        """The findings that read each dataset, themselves or through another finding's analysis."""
        return _grouped((d, f) for f in sorted(self.wiki.documents) for d in self.read_by(f))

    @cached_property
    def readings(self) -> dict[str, list[str]]:
        """How each dataset's files were read, by an analysis that is up to date."""
        records = (self.wiki.record(name) for name, _ in self.wiki.entries("analyses"))
        return {k: v for record in records if not record.problem for k, v in record.reading.items()}

    def read_by(self, finding: str) -> dict[str, dict[str, Any]]:
        """The datasets behind a finding, with all that they are made from."""
        documents = self.wiki.documents
        found = dict(documents[finding]["datasets"])
        own = [name for name, _ in self.wiki.entries("analyses", finding)]
        used = list(documents[finding]["finding"]["uses"].values())
        for analysis in (*used, *(up for name in own + used for up in self.wiki.upstream(name))):
            described = documents[analysis.partition("/")[0]]["datasets"]
            waiting = list(self.wiki.record(analysis).lineage.datasets)
            for name in waiting:
                if name in described and name not in found:
                    found[name] = described[name]
                    waiting += found[name]["needs"]
        return dict(sorted(found.items()))

    @cached_property
    def backlinks(self) -> dict[str, list[str]]:
        """The other findings that refer to each finding, in any way."""
        targets = (
            (t.partition("/")[0], f) for f in sorted(self.wiki.documents) for t in self._targets(f)
        )
        return _grouped((target, finding) for target, finding in targets if target != finding)

    @cached_property
    def questions_about(self) -> dict[str, list[tuple[str, str]]]:
        """The section and name of each tension and objection that names a claim."""
        found = defaultdict(list)
        for section, key in (("tensions", "between"), ("objections", "about")):
            for name, entry in self.wiki.entries(section):
                for claim in entry[key]:
                    found[claim].append((section, name))
        return found

    @cached_property
    def would_settle(self) -> dict[str, list[str]]:
        """The directions that name each tension."""
        directions = self.wiki.entries("directions")
        return _grouped((t, name) for name, entry in directions for t in entry["settles"])

    @cached_property
    def features(self) -> Features:
        return Features(self.wiki)

    @cached_property
    def attention(self) -> list[tuple[str, str]]:
        """The section and name of all that someone should act on, the gravest first."""
        order = ("compromised", "unsupported", "unverified")
        failing = [name for name, claim in self.claims.items() if is_failing(claim)]
        failing.sort(key=lambda name: order.index(self.claims[name]["status"]))
        objections = self.wiki.entries("objections")
        return [
            *(("claims", name) for name in failing),
            *(
                ("objections", n)
                for n, o in objections
                if (o["status"], o["severity"]) == ("open", "critical")
            ),
        ]

    @cached_property
    def retractions(self) -> list[str]:
        """The latest first, and those with no date last."""
        dates = {
            name: c["retracted"]["date"] or "" for name, c in self.claims.items() if c["retracted"]
        }
        return sorted(dates, key=dates.__getitem__, reverse=True)

    def open_first(self, section: str) -> list[str]:
        entries = dict(self.wiki.entries(section))
        return sorted(entries, key=lambda name: not is_unfinished(entries[name]))

    def _targets(self, finding: str) -> Iterator[str]:
        document = self.wiki.documents[finding]
        parts: list[Part] = list(document["prose"])
        yield from document["finding"]["uses"].values()
        for analysis, _ in self.wiki.entries("analyses", finding):
            yield from self.wiki.upstream(analysis)
        for section in ("claims", *QUESTIONS):
            for entry in document[section].values():
                parts += entry["parts"]
                for key in _REFERRING:
                    yield from entry[key] if isinstance(entry.get(key), list) else ()
        yield from (part["link"] for part in parts if isinstance(part, dict) and "link" in part)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for key, member in pairs:
        groups[key][member] = None
    return {key: list(groups[key]) for key in sorted(groups, key=str.casefold)}
