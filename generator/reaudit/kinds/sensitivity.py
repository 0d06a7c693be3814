"""The kind `sensitivity`."""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

from pydantic import Field, ValidationInfo, field_validator

from reaudit.errors import AnalysisError, InputError, MachineError, listed, note, under, unknown
from reaudit.kinds.base import Inputs, Kind
from reaudit.kinds.base.figures import Figure
from reaudit.kinds.base.figures.specifications import specification_chart
from reaudit.kinds.base.parameters import AnalysisName, DatasetName
from reaudit.kinds.base.reruns import Rerun, light, recorded
from reaudit.results.facts.reliability import Varied
from reaudit.results.facts.selection import Reads
from reaudit.results.records import Record, Result

MOST_VARIANTS = 256
# The settings of a dataset that may be named bare. Any other is written DATASET.SETTING.
_OF_A_DATASET = ("min_prevalence", "rank", "exclude", "drop", "subject", "study", "block")


class Sensitivity(Kind):
    """Rerun an analysis over a grid of settings, and try every claim on it against each variant."""

    parallel = True
    of: AnalysisName = Field(description="Any analysis that is not imported.")
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        min_length=1,
        description="The values to try, by setting: one of this analysis, of an analysis that it "
        "builds on, or of its dataset. Where that is unclear, write `NAME.SETTING`.",
    )

    results: ClassVar = {
        "n_variants": "The valid combinations of the settings.",
        "n_failed": "Those that gave no result. No claim holds in them.",
        "variants": "Per variant: its settings, and the analysis's single numbers.",
    }
    figures: ClassVar = {
        "specifications": Figure(specification_chart, "Each variant's result, over its settings.")
    }

    @field_validator("vary")
    @classmethod
    def _a_grid(cls, vary: dict[str, list[Any]], info: ValidationInfo) -> dict[str, list[Any]]:
        if (size := math.prod(map(len, vary.values()))) > MOST_VARIANTS:
            raise InputError(f"this grid has {size:,} variants, and the most is {MOST_VARIANTS}")
        names = info.context
        assert names is not None
        for key, values in vary.items():
            if len({*map(_label, values)}) < len(values):
                raise InputError("this lists a value twice, which would count twice", key=(key,))
            # What a variant reads in place of the analysis's own must be loaded and keyed too.
            for position, value in enumerate(values):
                with under(key, position):
                    if key.rpartition(".")[2] == "data":
                        values[position] = DatasetName.resolve(value, names)
                    elif key.endswith("within") and names.qualified(str(value)) in names.analyses:
                        values[position] = AnalysisName.resolve(value, names)
        return vary

    def run(self, inputs: Inputs) -> Result:
        import pandas as pd

        from reaudit.methods.repeats import repeat

        upstream = inputs.analyses[self.of]
        if upstream.params.kind == "imported":
            raise InputError("an imported result cannot be rerun; use `kind: command`", key=("of",))
        targets = {key: self._target(key, inputs) for key in self.vary}
        grid = [
            dict(zip(self.vary, values, strict=True))
            for values in itertools.product(*self.vary.values())
        ]
        reruns = [_rerun(settings, targets) for settings in grid]
        outcomes = repeat(partial(_variant, self.of, light(inputs, self.of)), reruns, "variants")
        self._require_each_value_valid(grid, outcomes)
        valid = [
            (s, o) for s, o in zip(grid, outcomes, strict=True) if not isinstance(o, InputError)
        ]
        numbers = [name for name, v in upstream.record.values.items() if type(v) in (int, float)]
        rows, stored = {}, {}
        for number, (settings, outcome) in enumerate(valid, start=1):
            values = outcome.values if isinstance(outcome, Record) else {}
            labels = {key: _label(value) for key, value in settings.items()}
            rows[str(number)] = {name: values.get(name) for name in numbers} | labels
            if isinstance(outcome, Record):
                stored[str(number)] = {"values": values, "tables": outcome.tables}
        failures = [outcome for _, outcome in valid if isinstance(outcome, AnalysisError)]
        for failure in (f for f in failures if f.details):
            note(f"a variant failed: {failure}\n{failure.details}")
        notes = [f"A variant failed: {why.rstrip('.')}." for why in sorted({*map(str, failures)})]
        if n_invalid := len(grid) - len(valid):
            notes.append(f"{n_invalid} combinations are not valid together, and were left out.")
        facts = [
            Varied(on=self.of, about=[()], settings=list(self.vary)),
            Reads(about=[("variants",)], source=str(self.of), paths=[[name] for name in numbers]),
        ]
        return Result(
            {
                "n_variants": len(valid),
                "n_failed": len(failures),
                "variants": pd.DataFrame.from_dict(rows, orient="index", dtype=object).rename_axis(
                    "variant"
                ),
            },
            replace(
                upstream.record.lineage,
                facts=facts,
                tags={**upstream.record.lineage.tags, "n_variants": "size"},
                membership={},
            ),
            f"{self.of.partition('/')[2]} was rerun in {len(valid)} variants of {', '.join(self.vary)}.",
            notes,
            figures={"variants": stored},
        )

    def _target(self, key: str, inputs: Inputs) -> tuple[str, str]:
        """The analysis or dataset that a key of `vary` belongs to, and its setting there."""
        own = inputs.analyses[self.of]
        behind = [
            name for name in sorted(own.analyses) if inputs.analyses[name].params.kind != "imported"
        ]
        first, _, rest = key.partition(".")
        if first in _settings(own.params):
            return self.of, key
        owners: list[str] = [
            n for n in (self.of, *behind) if rest and first in (n, n.partition("/")[2])
        ]
        owners = owners or [DatasetName(name) for name in own.datasets if rest and name == first]
        setting = rest if owners else key
        owners = owners or [n for n in behind if first in _settings(inputs.analyses[n].params)]
        owners = owners or [
            DatasetName(n) for n in _datasets(own.params, own.datasets) if first in _OF_A_DATASET
        ]
        if not owners and key in (given := getattr(own.params, "params", {})):
            return self.of, f"params.{key}"
        with under("vary", key):
            if not owners:
                others = (
                    s for n in (self.of, *behind) for s in _settings(inputs.analyses[n].params)
                )
                raise InputError(unknown("setting", key, {*others, *_OF_A_DATASET, *given}))
            if len(owners) > 1:
                raise InputError(
                    f"say whose setting this is: {listed(f'{o}.{setting}' for o in owners)}"
                )
        return owners[0], setting

    def _require_each_value_valid(
        self, grid: Sequence[Mapping[str, Any]], outcomes: Sequence[object]
    ) -> None:
        """A value that is refused in every combination is a mistake, not a variant."""
        for key, values in sorted(self.vary.items(), key=lambda item: -len(item[1])):
            for position, value in enumerate(values):
                own = [o for s, o in zip(grid, outcomes, strict=True) if s[key] is value]
                if all(isinstance(outcome, InputError) for outcome in own):
                    raise InputError(
                        f"with {key}: {_label(value)}, {own[0]}", key=("vary", key, position)
                    )

    @staticmethod
    def chart(record: Record) -> Any:
        return specification_chart(record)

    @staticmethod
    def procedure(record: Record) -> list[str]:
        tried = "; ".join(
            f"{key} ({', '.join(map(_label, values))})"
            for key, values in record.params["vary"].items()
        )
        return [
            f"The analysis, and those that it builds on, were rerun for each valid combination of {tried}.",
            "Each claim's criterion was evaluated on every variant.",
        ]


def _settings(params: Kind) -> Iterator[str]:
    return (field.alias or name for name, field in type(params).model_fields.items())


def _datasets(params: Kind, behind: frozenset[str]) -> list[str]:
    """The dataset that an analysis tests, or else all that it reads."""
    tested = getattr(params, "data", None) or getattr(
        getattr(params, "lineage", None), "data", None
    )
    return [tested] if tested else sorted(behind)


def _label(value: Any) -> str:
    """A setting as a reader sees it."""
    if isinstance(value, dict):
        return "; ".join(f"{key} = {_label(part)}" for key, part in value.items()) or "none"
    if isinstance(value, list):
        return ", ".join(map(_label, value)) or "none"
    return (
        "none"
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, default=str)
    )


def _rerun(settings: Mapping[str, Any], targets: Mapping[str, tuple[str, str]]) -> Rerun:
    of_analyses: dict[str, dict[str, Any]] = {}
    of_datasets: dict[str, dict[str, Any]] = {}
    for key, (owner, setting) in targets.items():
        changes = of_datasets if isinstance(owner, DatasetName) else of_analyses
        changes.setdefault(owner, {})[setting] = settings[key]
    return Rerun(settings=of_analyses, dataset_settings=of_datasets)


def _variant(name: str, inputs: Inputs, rerun: Rerun) -> Record | InputError | AnalysisError:
    try:
        return recorded(*rerun.prepared(name, inputs))[0]
    except (InputError, AnalysisError) as error:
        return error
    except (MachineError, MemoryError):
        raise
    except Exception as error:
        # A lab's code may raise anything, and its message may hold ids.
        return AnalysisError(f"it stopped with {type(error).__name__}", details=str(error))


KIND = Sensitivity
