"""Run an analysis again on other data or settings, with all that it builds on."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from reaudit.kinds.base import Inputs, Kind, Upstream
from reaudit.kinds.base.parameters import Names, validated, with_settings
from reaudit.results.records import Record

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

Settings = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Rerun:
    """What differs from the real run: whole `datasets`, and settings by analysis and by dataset."""

    datasets: Mapping[str, Dataset] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    dataset_settings: Settings = field(default_factory=dict)

    def params(self, name: str, inputs: Inputs) -> Kind:
        params = inputs.analyses[name].params
        if name not in self.settings:
            return params
        kinds = {other: upstream.params.kind for other, upstream in inputs.analyses.items()}
        written = params.model_dump(by_alias=True, exclude_unset=True)
        if "data" in self.settings[name] and written.get("lineage"):
            written["lineage"]["data"] = self.settings[name]["data"]
        names = Names(name.partition("/")[0], inputs.datasets, kinds)
        return validated(type(params), with_settings(written, self.settings[name]), names)

    def prepared(self, name: str, inputs: Inputs) -> tuple[Kind, Inputs]:
        """The analysis's parameters and inputs, once everything before it that is affected has rerun.

        An imported result cannot be made again, and stays as it is.
        """
        finished: dict[str, Upstream] = {}
        datasets = {**inputs.datasets, **self.datasets}
        loader = inputs.reload and inputs.reload(self.dataset_settings, datasets, finished)
        changed = {*self.datasets, *self.dataset_settings}

        def inputs_of(analysis: str) -> tuple[Kind, Inputs]:
            params, upstream = self.params(analysis, inputs), inputs.analyses[analysis]
            named = {
                value
                for value in self.settings.get(analysis, {}).values()
                if isinstance(value, str)
            }
            own = {
                dataset: loader.load(dataset) if loader else datasets[dataset]
                for dataset in sorted(upstream.datasets | (named & datasets.keys()))
            }
            return params, Inputs(inputs.root, own, dict(finished))

        for other, upstream in inputs.analyses.items():
            if other == name or name in upstream.analyses:
                continue
            finished[other] = upstream
            varied = not self.settings.keys().isdisjoint({other, *upstream.analyses})
            if (varied or upstream.datasets & changed) and upstream.params.kind != "imported":
                params, own = inputs_of(other)
                record, private = recorded(params, own)
                finished[other] = replace(upstream, params=params, record=record, private=private)
        return inputs_of(name)


def recorded(params: Kind, inputs: Inputs) -> tuple[Record, Mapping[str, Any]]:
    """Run an analysis, and give its result as it would be stored, with its private part."""
    from reaudit.kinds.base.publishing import published

    result = params.run(inputs)
    return published(params, inputs, result, "rerun"), result.private


def light(inputs: Inputs, name: str) -> Inputs:
    """Without what a rerun of `name` never reads, since each worker is sent a copy."""
    upstream = inputs.analyses[name]
    bare = replace(upstream, record=Record(upstream.record.kind), private={})
    return replace(inputs, analyses={**inputs.analyses, name: bare}, previous=None, journal=None)


def frames(record: Record) -> dict[str, Any]:
    """A copy of a stored result's values, with each table as a DataFrame."""
    import pandas as pd

    values = copy.deepcopy(record.values)
    for name, layout in record.tables.items():
        *steps, last = name.split(".")
        owner = values
        for step in steps:
            owner = owner[step]
        rows = pd.DataFrame(record.rows(name), columns=layout["index"] + layout["columns"])
        owner[last] = rows.set_index(layout["index"])
    return values
