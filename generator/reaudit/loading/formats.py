"""Send each of a dataset's files to the reader for its format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from reaudit.data.dataset import Dataset, is_coordinate
from reaudit.data.trees import TipDistances, Tree
from reaudit.errors import InputError, listed, under
from reaudit.findings.datasets import DatasetSpec, Pattern, Pin
from reaudit.readers.genomes.annotations import read_annotation
from reaudit.readers.genomes.distances import read_distances
from reaudit.readers.genomes.newick import read_newick
from reaudit.readers.genomes.pangenomes import is_pangenome, read_pangenome
from reaudit.readers.long import read_long
from reaudit.readers.names import at_rank
from reaudit.readers.tables import read_lineages, read_table, read_typed_metadata, stack

Paths = Callable[[Sequence[Pin | Pattern]], Iterator[tuple[Path, str]]]


def read_files(spec: DatasetSpec, paths: Paths) -> tuple[Dataset, DatasetSpec]:
    """The dataset, and its description without the conditions that reading has applied."""
    metadata, sheets, types = None, dict[str, pd.DataFrame](), dict[str, str]()
    if spec.metadata:
        with under("metadata"):
            layout = spec.metadata.id, spec.metadata.sheet
            for path, name in paths(spec.metadata.table):
                sheets[name], declared = read_typed_metadata(path, name, *layout)
                types |= declared
            metadata = stack(sheets)
    files = list(paths(spec.table or spec.distances or spec.tree or spec.annotation))
    if spec.annotation:
        data = _annotation(spec, files)
    elif spec.distances:
        data = _apart({n: read_distances(p, n, spec.similarity) for p, n in files}, "distances")
    elif spec.tree:
        data = _trees({n: read_newick(p, n) for p, n in files})
    elif not spec.long and all(is_pangenome(p, n) for p, n in files):
        data = _apart({n: read_pangenome(p, n, spec.drop) for p, n in files}, "table")
    else:
        with under("taxonomy"):
            taxonomy = {n: read_lineages(p, n).to_frame("lineage") for p, n in paths(spec.taxonomy)}
            lineages = stack(taxonomy)["lineage"] if taxonomy else None
        data, spec = _tables(spec, files, None if metadata is None else metadata.index, lineages)
    if metadata is None:
        return data, spec
    own = data.metadata[data.metadata.columns.difference(metadata.columns)]
    # One table with a metadata file for each cohort tells its cohorts apart by those files.
    by_metadata = len(files) == 1 and len(sheets) > 1
    return replace(
        data,
        metadata=metadata.join(own),
        categorical=frozenset(name for name, kind in types.items() if kind == "categorical"),
        numeric=frozenset(name for name, kind in types.items() if kind == "numeric"),
        file_by_sample=_file_by_sample(sheets) if by_metadata else data.file_by_sample,
    ), spec


def without(data: Dataset, features: Sequence[str]) -> Dataset:
    """Drop features. Coordinates move to the metadata, where the audit can still find them."""
    metadata = data.described(filter(is_coordinate, features))
    return replace(
        data, table=data.table.drop(columns=features, errors="ignore"), metadata=metadata
    )


def _tables(
    spec: DatasetSpec,
    files: list[tuple[Path, str]],
    known_ids: pd.Index | None,
    lineages: pd.Series | None,
) -> tuple[Dataset, DatasetSpec]:
    tables, texts, applied = {}, {}, list[str]()
    for path, name in files:
        if spec.long:
            table, text, applied = read_long(
                path,
                name,
                **spec.long.model_dump(),
                duplicates=spec.duplicates,
                where=spec.where,
                worksheet=spec.sheet,
            )
        else:
            table, text = read_table(
                path,
                name,
                id_columns=spec.id,
                samples=spec.samples,
                known_ids=known_ids,
                sheet=spec.sheet,
                by_lineage=bool(spec.rank) or lineages is not None,
                lineages=lineages,
                drop=[column for column in spec.drop if not is_coordinate(column)],
            )
            if spec.id[1:] and spec.samples != "columns":
                steps = text.index.to_series().str.split(" / ", n=len(spec.id) - 1)
                if (steps.str.len() == len(spec.id)).all():
                    text = text.assign(**{c: steps.str[i] for i, c in enumerate(spec.id)})
        tables[name], texts[name] = at_rank(table, spec.rank), text
    with under("table"):
        data = Dataset(
            stack(tables, absent=0), stack(texts), file_by_sample=_file_by_sample(tables)
        )
    data = without(data, spec.drop)
    rest = {key: value for key, value in (spec.where or {}).items() if key not in applied}
    return data, spec.model_copy(update={"where": rest or None})


def _apart(parts: Mapping[str, pd.DataFrame], form: Literal["table", "distances"]) -> Dataset:
    """Files that each hold one species."""
    ids = stack({name: part.iloc[:, :0] for name, part in parts.items()})
    data = Dataset(ids, ids, file_by_sample=_file_by_sample(parts))
    if form == "table" and len(parts) == 1:
        return replace(data, table=next(iter(parts.values())), file=next(iter(parts)))
    return replace(data, form=form, parts=parts)


def _trees(trees: Mapping[str, Tree]) -> Dataset:
    tips = {name: pd.DataFrame(index=tree.names) for name, tree in trees.items()}
    return replace(_apart(tips, "distances"), trees=trees, parts=TipDistances(trees))


def _file_by_sample(tables: Mapping[str, pd.DataFrame]) -> dict[str, str]:
    return {sample: name for name, table in tables.items() for sample in table.index.tolist()}


def _annotation(spec: DatasetSpec, files: list[tuple[Path, str]]) -> Dataset:
    if spec.id[1:]:
        raise InputError(f"genes have one id column, not {listed(spec.id)}", key=("id",))
    options = {"id_column": next(iter(spec.id), None), "column": spec.column, "split": spec.split}
    parts = {n: read_annotation(p, n, **options).to_frame() for p, n in files}
    genes = pd.DataFrame(index=pd.concat(parts.values()).index.unique())
    if genes.index.empty:
        raise InputError("no gene has a category", key=("annotation",))
    return Dataset(genes, genes, form="annotation", parts=parts)
