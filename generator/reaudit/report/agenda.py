"""What a lab should do next, from the state of its claims and questions."""

from dataclasses import dataclass
from functools import cached_property

from reaudit.report.registers import Registers
from reaudit.report.wiki import is_unfinished

_SEVERITIES = ("critical", "important", "minor")


@dataclass(frozen=True)
class Agenda:
    """Each list holds names, with the weightiest first."""

    registers: Registers

    @cached_property
    def repairs(self) -> list[str]:
        """Standing claims that fail."""
        failing = [name for section, name in self.registers.attention if section == "claims"]
        return self._by_dependants(failing)

    @cached_property
    def objections(self) -> list[str]:
        entries = self._unfinished("objections")
        return sorted(entries, key=lambda name: _SEVERITIES.index(entries[name]["severity"]))

    @cached_property
    def unplanned(self) -> list[str]:
        """Open tensions that no unfinished direction would settle."""
        planned = {t for entry in self._unfinished("directions").values() for t in entry["settles"]}
        return [name for name in self._unfinished("tensions") if name not in planned]

    @cached_property
    def ready(self) -> list[str]:
        """Directions that wait for nothing, by the open tensions that they would settle."""
        directions, tensions = self._unfinished("directions"), self._unfinished("tensions")
        names = [name for name, entry in directions.items() if not entry["blocked_by"]]
        return sorted(names, key=lambda name: -len(tensions.keys() & directions[name]["settles"]))

    @cached_property
    def waiting(self) -> list[str]:
        return [name for name, e in self._unfinished("directions").items() if e["blocked_by"]]

    @cached_property
    def confirmations(self) -> list[str]:
        """Provisional claims, with those on simulated data last."""
        claims = self.registers.claims
        names = [name for name, claim in claims.items() if claim["status"] == "provisional"]
        return sorted(self._by_dependants(names), key=lambda name: claims[name]["simulated"])

    def _by_dependants(self, claims: list[str]) -> list[str]:
        return sorted(claims, key=lambda name: -self.registers.reliance.n_downstream[name])

    def _unfinished(self, section: str) -> dict[str, dict]:
        entries = self.registers.wiki.entries(section)
        return {name: entry for name, entry in entries if is_unfinished(entry)}
