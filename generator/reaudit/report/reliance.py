"""Which claims rest on which, and what falls with each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

from reaudit.report.wiki import Wiki


@dataclass(frozen=True)
class Links:
    """A graph with no cycle. `before` gives, for each name, those that come before it."""

    before: Mapping[str, list[str]]

    @classmethod
    def of(cls, wiki: Wiki, link: str) -> "Links":
        """The claims as `link` joins them: "depends_on", "refines" or "supersedes"."""
        return cls(
            {name: list(dict.fromkeys(claim[link])) for name, claim in wiki.entries("claims")}
        )

    @cached_property
    def after(self) -> dict[str, list[str]]:
        after: dict[str, list[str]] = {name: [] for name in self.before}
        for name, earlier in self.before.items():
            for other in earlier:
                after[other].append(name)
        return after

    @cached_property
    def depth(self) -> dict[str, int]:
        """The longest path that leads to each name, with every name after those before it."""
        depth: dict[str, int] = {}
        for name in TopologicalSorter(self.before).static_order():
            depth[name] = max((depth[other] + 1 for other in self.before[name]), default=0)
        return depth

    @cached_property
    def n_downstream(self) -> dict[str, int]:
        # Sets as the bits of an integer, so that a long chain stays cheap.
        reached: dict[str, int] = defaultdict(int)
        for position, name in enumerate(reversed(self.depth)):
            for other in self.before[name]:
                reached[other] |= reached[name] | 1 << position
        return {name: reached[name].bit_count() for name in self.before}

    def downstream(self, name: str) -> list[str]:
        return _reached(name, self.after)[1:]

    def clusters(self) -> list[list[str]]:
        """Each connected set of two or more names, largest first, and each in order of depth."""
        neighbours = {name: self.before[name] + self.after[name] for name in self.before}
        found, seen = [], set[str]()
        for name in self.before:
            if neighbours[name] and name not in seen:
                seen.update(cluster := _reached(name, neighbours))
                found.append(sorted(cluster, key=self.depth.__getitem__))
        return sorted(found, key=len, reverse=True)

    def outline(self, cluster: list[str]) -> list[tuple[str, int]]:
        """A cluster as a tree: each name and its depth, under the deepest of those before it."""
        below = defaultdict(list)
        for name in cluster:
            below[max(self.before[name], key=self.depth.__getitem__, default=None)].append(name)
        found, waiting = [], below[None][::-1]
        while waiting:
            found.append((name := waiting.pop(), self.depth[name]))
            waiting += reversed(below[name])
        return found


def _reached(start: str, edges: Mapping[str, Iterable[str]]) -> list[str]:
    found, seen = [start], {start}
    for name in found:
        found += (fresh := [other for other in edges[name] if other not in seen])
        seen.update(fresh)
    return found
