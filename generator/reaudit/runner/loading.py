"""Turn the descriptions in `datasets.yml` into datasets in memory."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.errors import InputError, require_choice, under, unknown
from reaudit.findings.datasets import DatasetSpec, Pattern, Pin
from reaudit.findings.project import Project
from reaudit.methods import simulators
from reaudit.methods.alignment import align
from reaudit.methods.overlap import find_overlap
from reaudit.readers.dataset import Dataset
from reaudit.readers.names import at_rank
from reaudit.readers.tables import read_metadata, read_table, stack
from reaudit.runner.disk import file_hash
from reaudit.runner.files import Files


@dataclass
class Loader:
    """Reads each dataset once."""

    project: Project
    files: Files
    _loaded: dict[str, Dataset] = field(default_factory=dict)

    def load(self, name: str) -> Dataset:
        if name not in self._loaded:
            spec = self.project.datasets[name]
            with self.project.datasets_file.at(name):
                self._loaded[name] = self._filtered(self._described(name, spec), spec)
        return self._loaded[name]

    def _described(self, name: str, spec: DatasetSpec) -> Dataset:
        if spec.simulate:
            with self.project.datasets_file.at(name, "simulate"):
                data = _simulated(spec.simulate)
        else:
            data = self._read(spec) if spec.table else _united([self.load(n) for n in spec.origin])
        aligned = align(
            data.table, data.metadata, spec.subject or data.subject, spec.study or data.study
        )
        return replace(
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
            publish_samples=spec.publish_samples,
        )

    def _read(self, spec: DatasetSpec) -> Dataset:
        metadata = None
        if spec.metadata:
            with under("metadata"):
                ids = spec.metadata.id
                metadata = stack(
                    {n: read_metadata(p, n, ids) for p, n in self._paths(spec.metadata.table)}
                )
        tables, texts = {}, {}
        for path, name in self._paths(spec.table):
            table, texts[name] = read_table(
                path,
                name,
                id_columns=spec.id,
                samples=spec.samples,
                known_ids=None if metadata is None else metadata.index,
                drop=spec.drop,
            )
            tables[name] = at_rank(table, spec.rank)
        with under("table"):
            table, text = stack(tables, absent=0), stack(texts)
        if metadata is None:
            return Dataset(table, text)
        return Dataset(table, metadata.join(text[text.columns.difference(metadata.columns)]))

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
        if spec.origin or spec.simulate:
            for feature in spec.drop:
                if feature not in data.table:
                    raise InputError(unknown("feature", feature, data.table), key=("drop",))
            data = replace(data, table=data.table.drop(columns=spec.drop))
        known = {*data.table.index, *data.subjects}
        for name in spec.exclude:
            if name not in known:
                raise InputError(unknown("sample or subject", name, known), key=("exclude", name))
        data = data.where(spec.where)
        excluded = data.table.index.isin(spec.exclude) | data.subjects.isin(spec.exclude)
        data = data.keep(~excluded, "listed in `exclude`")
        for name in spec.exclude_subjects_of:
            data = data.keep(~find_overlap(data, self.load(name)).shared, f"subject is in {name}")
        if data.table.index.empty:
            raise InputError(f"no sample is left: {dict(data.left_out)}")
        return data.prevalent(spec.min_prevalence) if spec.min_prevalence else data


def _simulated(given: dict[str, Any]) -> Dataset:
    model, options = given.get("model"), {k: v for k, v in given.items() if k != "model"}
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
    return simulate(**options)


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
        if part.design != first.design:
            raise InputError(
                f'"{first.name}" and "{part.name}" differ in `subject` or `study`', key=("from",)
            )
    return replace(
        first,
        table=stack({part.name: part.table for part in parts}, absent=0),
        metadata=stack({part.name: part.metadata for part in parts}),
        left_out=pd.DataFrame([part.left_out for part in parts]).sum().astype(int).to_dict(),
        ancestors=frozenset().union(*(part.ancestors for part in parts)),
        simulated=any(part.simulated for part in parts),
        truth=None,
    )
