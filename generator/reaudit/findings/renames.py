"""What `formerly` says: the earlier names of findings and of all that they hold."""

from collections.abc import Iterator, Mapping
from typing import Any

from reaudit.errors import InputError, Key
from reaudit.findings.finding import Finding, item_id
from reaudit.findings.schema import Formerly
from reaudit.kinds.base.parameters import Strict

# By section, each earlier "finding/id" with today's. The section "findings" has findings' own ids.
Renames = Mapping[str, Mapping[str, str]]
_SECTIONS = ("findings", "claims", "analyses", "tensions", "directions", "objections")


class _Analysis(Strict):
    formerly: Formerly


def declared_renames(findings: Mapping[str, Finding]) -> Renames:
    """A former name must be free, and have one heir."""
    renames: dict[str, dict[str, str]] = {section: {} for section in _SECTIONS}
    in_use = {(section, name) for f in findings.values() for section, name, *_ in _named(f)}
    for finding in findings.values():
        for section, name, former_names, key in _named(finding):
            for former in former_names:
                with finding.source.at(*key, "formerly"):
                    if (section, former) in in_use:
                        raise InputError(f'"{former}" still exists, so it cannot be a former name')
                    if (heir := renames[section].setdefault(former, name)) != name:
                        raise InputError(f'{heir} also says that it was formerly "{former}"')
    return renames


def _named(finding: Finding) -> Iterator[tuple[str, str, list[str], Key]]:
    """Each thing's section, its name, its former names, and the key that declares it."""
    front = finding.front

    def names(own: str, formerly: list[str]) -> tuple[str, list[str]]:
        owners = [finding.id, *front.formerly]
        spellings = [
            full
            for name in (own, *formerly)
            for full in ([name] if "/" in name else [f"{owner}/{name}" for owner in owners])
        ]
        return spellings[0], spellings[1:]

    yield "findings", finding.id, front.formerly, ()
    for own, entry in finding.claims.items():
        formerly = entry.claim.formerly
        for item in entry.constants.values():
            formerly = [item_id(name, item) for name in formerly]
        yield "claims", *names(own, formerly), ("claims", entry.key)
    for own, given in front.analyses.items():
        written: dict[str, Any] = {"formerly": given.get("formerly", [])}
        formerly = finding.source.validate(_Analysis, written, "analyses", own).formerly
        yield "analyses", *names(own, formerly), ("analyses", own)
    for section in _SECTIONS[3:]:
        for own in getattr(front, section):
            yield section, *names(own, []), ()
