"""A lab's two files and its comparison, as the options of `init` give them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reaudit.errors import AnalysisError, InputError
from reaudit.findings.datasets import DatasetSpec

if TYPE_CHECKING:
    from reaudit.methods.design.design import Design

_OPTIONS = {"covariates": "covariate", "change": "from"} | {
    name: name
    for name in (
        *("table", "metadata", "subject", "study", "block", "where"),
        *("case", "control", "outcome", "reference", "from", "to"),
    )
}


@dataclass(frozen=True)
class Study:
    """`case` and `control` are levels of `outcome`, or each "COLUMN=LEVEL", as are `before` and `after`.

    With neither, the whole of `outcome` is compared: its levels, or its numbers.
    """

    table: Path
    metadata: Path
    outcome: str | None
    case: str | None
    control: str | None
    reference: str | None
    before: str | None
    after: str | None
    covariates: list[str]
    subject: list[str]
    study: list[str]
    block: list[str]
    where: list[str]
    k: int

    @property
    def contrast(self) -> dict[str, Any]:
        """As a finding writes it."""
        if bool(self.case) != bool(self.control) or not (self.case or self.outcome):
            raise InputError("give --outcome; and for two of its levels, both --case and --control")
        if bool(self.before) != bool(self.after):
            raise InputError("a change needs both --from and --to")
        given: dict[str, Any] = {"outcome": self.outcome}
        if self.case:
            given = {arm: self.selector(arm) for arm in ("case", "control")}
        if self.reference:
            given["reference"] = self.reference
        if self.before and self.after:
            times = {"from": self.before, "to": self.after}
            given["change"] = {end: dict([_condition(end, time)]) for end, time in times.items()}
        return given

    def selector(self, arm: str) -> dict[str, str]:
        given = getattr(self, arm)
        if self.outcome:
            return {self.outcome: given}
        if "=" not in given:
            raise InputError(f"name the column: `--outcome COLUMN`, or `--{arm} COLUMN={given}`")
        return dict([_condition(arm, given)])

    @property
    def selection(self) -> dict[str, list[str]]:
        """The `where` of the dataset."""
        levels: dict[str, list[str]] = {}
        for column, level in (_condition("where", condition) for condition in self.where):
            levels.setdefault(column, []).append(level)
        return levels

    @cached_property
    def design(self) -> "Design":
        """Read the files as a run will, so that a mistake shows before any folder is made."""
        from reaudit.loading.formats import read_files
        from reaudit.methods.design.alignment import align, with_abundances
        from reaudit.methods.design.exclusions import design_of
        from reaudit.methods.design.outcome import outcome_of

        contrast = self.contrast
        try:
            files = {"table": self.table, "metadata": self.metadata}
            spec = DatasetSpec.model_validate({key: key for key in files})
            read = read_files(spec, partial(_located, files), "table")[0]
            data = with_abundances(
                align(read.table, read.metadata, self.subject, self.study, self.block)
            )
            data, change = data.where(self.selection or None), contrast.pop("change", None)
            return design_of(data, outcome_of(data, **contrast), self.covariates, change)
        except InputError as error:
            options = [_OPTIONS[step] for step in map(str, error.key[:2]) if step in _OPTIONS]
            if options and not error.where:
                error.where = f"--{options[-1] if error.key[0] == 'change' else options[0]}"
            raise
        except AnalysisError as error:
            raise InputError(str(error)) from None


def _located(files: Mapping[str, Path], sources: Sequence[Any]) -> Iterator[tuple[Path, str]]:
    return ((files[source.path], str(files[source.path])) for source in sources)


def _condition(option: str, written: str) -> tuple[str, str]:
    column, equals, level = written.partition("=")
    if not equals:
        raise InputError(f"write `--{option} COLUMN=LEVEL`, not `--{option} {column}`")
    return column, level
