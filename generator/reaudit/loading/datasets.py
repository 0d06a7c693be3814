"""Turn the descriptions in `datasets.yml` into datasets in memory."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.data.dataset import Dataset
from reaudit.data.selectors import combined
from reaudit.data.spellings import require_one_spelling
from reaudit.disk import file_hash
from reaudit.errors import InputError, listed, require_choice, under, unknown
from reaudit.findings.datasets import DatasetSpec, Pattern, Pin
from reaudit.findings.project import Project, dataset_needs, results_behind
from reaudit.kinds.base import Upstream
from reaudit.kinds.base.parameters import Names, validated, with_settings
from reaudit.loading.files import Files
from reaudit.loading.formats import read_files, without
from reaudit.loading.results import result_dataset, with_columns
from reaudit.methods import simulators
from reaudit.methods.design.alignment import align
from reaudit.methods.diagnostics.overlap import find_overlap
from reaudit.readers.tables import stack


@dataclass
class Loader:
    """Reads each dataset once. `results` holds the finished analyses, which some are made from."""

    project: Project
    files: Files
    results: Mapping[str, Upstream] = field(default_factory=dict)
    _loaded: dict[str, Dataset] = field(default_factory=dict)

    def load(self, name: str) -> Dataset:
        if name not in self._loaded:
            spec = self.project.datasets[name]
            with self.project.datasets_file.at(name):
                self._loaded[name] = self._described(name, spec)
        return self._loaded[name]

    def varied(
        self,
        settings: Mapping[str, Mapping[str, Any]],
        given: Mapping[str, Dataset],
        results: Mapping[str, Upstream],
    ) -> "Loader":
        """A loader for a rerun, in which some datasets have other `settings` than the file says.

        It takes from `given` each dataset that depends on neither those nor an analysis.
        """
        project, specs = self.project, dict(self.project.datasets)
        names = Names("", specs, {name: a.params.kind for name, a in project.analyses.items()})
        for name, changes in settings.items():
            written = with_settings(project.datasets_file.data[name], changes)
            specs[name] = validated(DatasetSpec, written, names)

        def fixed(name: str) -> bool:
            own = name not in settings and not results_behind(name, specs)
            return own and all(map(fixed, dataset_needs(specs[name])))

        kept = {name: data for name, data in given.items() if fixed(name)}
        return Loader(replace(project, datasets=specs), self.files, results, kept)

    def _described(self, name: str, spec: DatasetSpec) -> Dataset:
        if spec.simulate:
            with self.project.datasets_file.at(name, "simulate"):
                data = _simulated(spec.simulate)
        elif spec.origin:
            data = replace(_united([self.load(n) for n in spec.origin]), reading=())
        elif spec.result:
            with under("result"):
                source = self.results[spec.result.analysis]
                data = result_dataset(source, spec.result.table, self.load)
        else:
            data, spec = read_files(spec, self._paths, name)
        for analysis in spec.columns:
            with under("columns"):
                data = with_columns(data, self.results[analysis])
        if spec.join:
            with under("join"):
                data = _joined(data, self.load(spec.join.to), spec.join.on)
        data = _declared(data, spec)
        # The ids of a stored table are in build/ already.
        already_public = bool(spec.result and not spec.join and data.publish_samples)
        aligned = align(
            data.table, data.metadata, spec.subject or data.subject, spec.study or data.study
        )
        data = replace(
            data,
            table=aligned.table,
            metadata=aligned.metadata,
            subject=aligned.subject,
            study=aligned.study,
            left_out={**data.left_out, **aligned.left_out},
            name=name,
            aliases={**data.aliases, **spec.aliases},
            ancestors=data.ancestors.union(
                {name}, *(self.load(n).ancestors for n in spec.derived_from)
            ),
            publish_samples=spec.publish_samples is True or already_public,
            publish_points=bool(spec.publish_samples),
        ).sheared()
        data = self._filtered(data.keep(data.blocks.notna(), "no block"), spec)
        design = {*data.subject, *data.study, *data.block}
        require_one_spelling(data.metadata, design - data.distinct)
        return data

    def _paths(self, sources: Sequence[Pin | Pattern]) -> Iterator[tuple[Path, str]]:
        for source in sources:
            for file in self.files.find(source):
                assert file.path is not None
                if isinstance(source, Pin) and (found := file_hash(file.path)) != file.sha256:
                    raise InputError(
                        f"the cached copy of {file.name} has the hash {found}, not {file.sha256}; "
                        "`reaudit fetch` replaces it"
                    )
                yield file.path, file.name

    def _filtered(self, data: Dataset, spec: DatasetSpec) -> Dataset:
        if spec.origin or spec.simulate or spec.result:
            for feature in spec.drop:
                if feature not in data.table:
                    raise InputError(unknown("feature", feature, data.table), key=("drop",))
            data = without(data, spec.drop)
        known = {*data.table.index, *data.subjects}
        for name in spec.exclude:
            if name not in known:
                raise InputError(unknown("sample or subject", name, known), key=("exclude", name))
        data = data.where(spec.where) if len(data.table) else data
        excluded = data.table.index.isin(spec.exclude) | data.subjects.isin(spec.exclude)
        data = data.keep(~excluded, "listed in `exclude`")
        for name in spec.exclude_subjects_of:
            data = data.keep(~find_overlap(data, self.load(name)).shared, f"subject is in {name}")
        if data.table.index.empty:
            raise InputError(f"no sample is left: {dict(data.left_out)}")
        return data.prevalent(spec.min_prevalence) if spec.min_prevalence else data


def _simulated(given: dict[str, Any]) -> Dataset:
    model, part = given.get("model"), given.get("part")
    options = {key: value for key, value in given.items() if key not in ("model", "part")}
    require_choice(
        "model", model, (module.name for module in pkgutil.iter_modules(simulators.__path__))
    )
    simulate = getattr(
        importlib.import_module(f"{simulators.__name__}.{model}"), f"simulate_{model}"
    )
    parameters = inspect.signature(simulate).parameters
    for key in options:
        if key not in parameters:
            raise InputError(unknown("key", key, parameters), key=(key,))
    data = simulate(**options)
    if part is not None:
        require_choice("part", part, data.companions)
    return replace(data if part is None else data.companions[part], companions={})


def _joined(data: Dataset, to: Dataset, on: Sequence[str]) -> Dataset:
    """The rows of `data`, one for each sample of `to`. Samples that share a row form a block."""
    if data.parts:
        raise InputError("only a plain table can be joined")
    described = to.described(on)
    with under("on"):
        labels = _as_labels(described, [c for c in on if c not in to.metadata])
        keys = combined(labels, on) if on else to.table.index.to_series()
    matched = keys.isin(data.table.index)
    if matched.sum() * 2 < keys.count() or not matched.any():
        raise InputError(
            f"only {matched.sum()} of the {len(keys)} samples of {to.name} have a row here. "
            f"Their keys without one: {listed(keys[~matched].dropna().unique(), 5)}. "
            f"The ids here: {listed(data.table.index, 5)}"
        )
    to = replace(to, metadata=described).keep(matched, "no row to join")
    table, own = (
        t.reindex(keys[matched]).set_axis(to.table.index) for t in (data.table, data.metadata)
    )
    return replace(
        data,
        table=table,
        metadata=to.metadata.join(own[own.columns.difference(to.metadata.columns)]),
        subject=to.subject,
        study=to.study,
        block=to.block or (tuple(on) if keys[matched].duplicated().any() else ()),
        left_out=to.left_out,
        file_by_sample=to.file_by_sample,
        categorical=data.categorical | to.categorical,
        numeric=data.numeric | to.numeric,
        distinct=data.distinct | to.distinct,
        restates={**to.restates, **data.restates},
        predicted=data.predicted | to.predicted,
        components={**to.components, **data.components},
        simulated=data.simulated or to.simulated,
    )


def _declared(data: Dataset, spec: DatasetSpec) -> Dataset:
    """Add what the description says about columns. A column of labels is no feature."""
    coded = [
        name for name in spec.label_columns if name in data.table and name not in data.metadata
    ]
    data = replace(
        data,
        table=data.table.drop(columns=coded) if coded else data.table,
        metadata=_as_labels(data.described(spec.label_columns), coded),
    )
    predicted = list(data.table.columns) if spec.predicted is True else spec.predicted
    if both := set(spec.categorical) & set(spec.numeric):
        raise InputError(f"`categorical` also lists {listed(sorted(both))}", key=("numeric",))
    for key, names in {
        "predicted": predicted,
        "components": spec.components,
        "categorical": spec.categorical,
        "numeric": spec.numeric,
        "distinct": spec.distinct,
        "restates": [*spec.restates, *chain(*spec.restates.values())],
    }.items():
        for name in names:
            if name not in data.table and name not in data.metadata:
                raise InputError(unknown("column", name, [*data.table, *data.metadata]), key=(key,))
    return replace(
        data,
        metadata=data.metadata.assign(pipeline=spec.pipeline) if spec.pipeline else data.metadata,
        simulated=data.simulated or spec.simulated,
        block=tuple(spec.block) or data.block,
        categorical=data.categorical.difference(spec.numeric).union(spec.categorical),
        numeric=data.numeric.difference(spec.categorical).union(spec.numeric),
        distinct=data.distinct.union(spec.distinct),
        restates={**data.restates, **{k: tuple(v) for k, v in spec.restates.items()}},
        predicted=data.predicted.union(predicted),
        components={**data.components, **{k: tuple(v) for k, v in spec.components.items()}},
    )


def _as_labels(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Numeric columns as text, with 7.0 written as 7."""
    spelled = {n: frame[n].map("{:.15g}".format, na_action="ignore") for n in names if n in frame}
    return frame.assign(**spelled)


def _united(parts: Sequence[Dataset]) -> Dataset:
    """The samples of several datasets. A feature that one lacks is zero there."""
    first = parts[0]
    if len(parts) == 1:
        return first
    for part in parts:
        if part.filtered:
            raise InputError(
                f'"{part.name}" has lost features to `min_prevalence`, and they would read as zero; '
                "filter after joining instead",
                key=("from",),
            )
        if (part.design, part.block) != (first.design, first.block):
            raise InputError(
                f'"{first.name}" and "{part.name}" differ in `subject`, `study` or `block`',
                key=("from",),
            )
        if part.parts:
            raise InputError(
                f'"{part.name}" is not one table; list all the files in one dataset', key=("from",)
            )
    return replace(
        first,
        taxa={feature: own for part in parts for feature, own in part.taxa.items()},
        table=stack({part.name: part.table for part in parts}, absent=0),
        metadata=stack({part.name: part.metadata for part in parts}),
        left_out=pd.DataFrame([part.left_out for part in parts]).sum().astype(int).to_dict(),
        ancestors=frozenset().union(*(part.ancestors for part in parts)),
        simulated=any(part.simulated for part in parts),
        truth=None,
        file_by_sample={
            sample: part.file_by_sample.get(sample, part.name)
            for part in parts
            for sample in part.table.index
        },
        categorical=frozenset().union(*(part.categorical for part in parts)),
        numeric=frozenset().union(*(part.numeric for part in parts)),
        distinct=frozenset().union(*(part.distinct for part in parts)),
        restates={k: v for part in parts for k, v in part.restates.items()},
        predicted=frozenset().union(*(part.predicted for part in parts)),
        components={k: v for part in parts for k, v in part.components.items()},
    )
