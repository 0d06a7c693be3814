"""From a kind's result to the record that may be published."""

import re
from dataclasses import replace

from reaudit.kinds.base import Inputs, Kind
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.parameters import DatasetName, references
from reaudit.results.privacy.gate import Gate
from reaudit.results.records import Record, Result
from reaudit.results.rounding import to_record


def published(params: Kind, inputs: Inputs, result: Result, key: str = "") -> Record:
    """Every result passes here on its way to `build/`, and to the analyses that build on it."""
    written = params.model_dump(mode="json", by_alias=True)
    reading = {name: list(data.reading) for name, data in inputs.datasets.items() if data.reading}
    record = replace(to_record(params.kind, key, written, result), reading=reading)
    return gate_of(params, inputs, result).published(record, result)


def gate_of(params: Kind, inputs: Inputs, result: Result | None = None) -> Gate:
    """A dataset's `publish_samples` counts where an analysis names it, and not where it is cut from."""
    kinds = [params, *(upstream.params for upstream in inputs.analyses.values())]
    named = {name for kind in kinds for _, name in references(kind, DatasetName)}
    privates = [upstream.private for upstream in inputs.analyses.values()]
    privates += [result.private] if result else []
    documented = " ".join([*params.results, *(f"`{name}`" for name in type(params).model_fields)])
    quoted = re.findall(r"`(\w+)`", " ".join([documented, *params.results.values()]))
    return Gate(
        [inputs.datasets[name] for name in sorted(named or inputs.datasets)],
        [kind.model_dump(mode="json", by_alias=True) for kind in kinds],
        {sample: group for own in privates for sample, group in own.get("labels", {}).items()},
        words={*params.results, *quoted},
        own_work=isinstance(params, OwnWork),
        built_on_withheld=any(u.record.is_withheld for u in inputs.analyses.values()),
    )
