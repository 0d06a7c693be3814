"""What a dataset declares about its columns, as facts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from reaudit.errors import InputError
from reaudit.kinds.base import OnData
from reaudit.results.facts import Fact, ValuePath
from reaudit.results.facts.decisions import Decision
from reaudit.results.facts.design import SamplesAsUnits
from reaudit.results.facts.genomes import Magnitude, Predicted
from reaudit.results.records import Record

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset

NAIVE = [("naive",)]
_SCALES = {
    "median_ratio": "Each sample's proportions were divided by their median ratio to the features' "
    "geometric means, over non-zero values.",
    "proportion": "Each sample was scaled to the same total.",
    "clr": "Samples were transformed to centred log-ratios.",
}
_UNITS = {
    "median_ratio": "normalised proportion",
    "proportion": "proportion",
    "clr": "CLR, natural log",
}


class OnColumns(OnData):
    """A kind that reads named columns of one dataset, from its table or its metadata."""

    def arguments(self, data: Dataset, *own: str) -> dict[str, Any]:
        """A method's arguments: the data, its design, and the parameters other than `own`."""
        require_one_table(data)
        given = self.model_dump(exclude={"data", "where", *own})
        design = {**data.design, "block": data.block}
        return {"table": data.table, "metadata": data.metadata, **design, **given}


def require_one_table(data: Dataset) -> None:
    if data.parts:
        raise InputError(f"{data.name} is not one table of samples", key=("data",))


def scale_decision(scale: str, fitted_on: str = "all samples") -> Decision:
    estimated = scale == "median_ratio"
    return Decision(
        what="scale",
        value=scale,
        basis="estimated" if estimated else "fixed",
        detail=f"size factors from {fitted_on}" if estimated else "",
        parameters=["scale"],
    )


def scaling(record: Record) -> list[str]:
    """The sentence of a `procedure` on the scale that `scale_decision` recorded, if there was one."""
    decisions = (fact for fact in record.lineage.facts if isinstance(fact, Decision))
    return [_SCALES[d.value] for d in decisions if d.what == "scale" and d.value in _SCALES]


def on_scale(quantity: str, record: Record) -> str:
    """An axis's name, with the scale that `scale_decision` recorded."""
    decisions = (fact for fact in record.lineage.facts if isinstance(fact, Decision))
    units = [_UNITS[d.value] for d in decisions if d.what == "scale" and d.value in _UNITS]
    return f"{quantity} ({units[0]})" if units else quantity


def paths(*names: str) -> list[ValuePath]:
    return [tuple(name.split(".")) for name in names]


def made_from(data: Dataset, columns: Iterable[str]) -> set[str]:
    """The columns, and all that `components` says they were computed from."""
    found, waiting = set(), list(columns)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += data.components.get(name, ())
    return found


def predicted(about: Sequence[ValuePath], data: Dataset, columns: Iterable[str]) -> Iterator[Fact]:
    if data.predicted and (found := made_from(data, columns) & data.predicted):
        yield Predicted(about=about, dataset=data.name, columns=sorted(found))


def pipelines(*datasets: Dataset) -> list[str]:
    declared = (data.metadata["pipeline"] for data in datasets if "pipeline" in data.metadata)
    return sorted({str(name) for names in declared for name in names.dropna().unique()})


def magnitude(
    about: Sequence[ValuePath], data: Dataset, settings: Mapping[str, str] | None = None
) -> Magnitude:
    """With no `settings`, the values restate numbers that were computed elsewhere."""
    sources = [] if settings else sorted(data.ancestors)
    return Magnitude(
        about=about, pipelines=pipelines(data), sources=sources, settings=settings or {}
    )


def pooled(data: Dataset) -> SamplesAsUnits:
    """The naive values take each of these samples as independent."""
    return SamplesAsUnits(about=NAIVE, n_samples=len(data.table), n_subjects=data.blocks.nunique())
