"""Facts about results that a lab made itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from reaudit.results.facts import Fact


@dataclass(frozen=True, kw_only=True)
class ImportedBeside(Fact):
    """Digests of each imported file, and of the dataset as it was when they were read."""

    data: str
    files: Sequence[str]
