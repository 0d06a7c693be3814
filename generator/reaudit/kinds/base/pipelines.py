"""Any analysis, with all that it builds on, as a function of a made-up dataset."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from reaudit.errors import InputError
from reaudit.kinds.base import Inputs, Kind, OnData
from reaudit.kinds.base.own_work import OwnWork
from reaudit.kinds.base.reruns import Rerun, light

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.diagnostics.calibration.experiment import Planted

_CONTRAST = ("case", "control", "outcome", "reference", "change", "covariates")


@dataclass(frozen=True)
class Pipeline:
    """The analysis `name`. Every dataset with one of these `ancestors` gets the made-up profiles.

    The metadata columns in `carried` go with the profiles.
    """

    name: str
    inputs: Inputs
    ancestors: frozenset[str]
    carried: list[str]

    def __call__(self, planted: Planted) -> Mapping[str, Any]:
        related = {
            name: planted.into(data, self.carried)
            for name, data in self.inputs.datasets.items()
            if data.ancestors & self.ancestors and data.form == "table" and not data.parts
        }
        params, inputs = Rerun(related).prepared(self.name, self.inputs)
        return params.compute(inputs) if isinstance(params, OwnWork) else params.run(inputs).values


def pipeline_of(name: str, inputs: Inputs, tested: Dataset, outcome: Collection[str]) -> Pipeline:
    """`outcome` names the columns that it compares by."""
    params, carried = inputs.analyses[name].params, []
    # reaudit's kinds say which columns are the design. A lab's code may use any of them so.
    if not isinstance(params, OwnWork):
        design = {*outcome, *tested.subject, *tested.study, *tested.block, *_columns_named(params)}
        carried = [column for column in tested.metadata if column not in design]
    sent = light(inputs, name)
    if not per_sample_sources(name, inputs):
        sent = replace(sent, reload=None)
    return Pipeline(name, sent, tested.ancestors, carried)


def per_sample_sources(name: str, inputs: Inputs) -> list[Dataset]:
    """The datasets from which a lab's code made per-sample values for this analysis, earliest first."""
    made = (u.private.get("per_sample") for other, u in inputs.analyses.items() if other != name)
    return [inputs.datasets[one["data"]] for one in made if one]


def planting_ground(name: str, inputs: Inputs, tested: Dataset) -> Dataset:
    """The tested samples, with their values from before any code of the lab's changed them."""
    for source in per_sample_sources(name, inputs):
        if source.ancestors & tested.ancestors:
            shared = tested.table.index.intersection(source.table.index, sort=False)
            return replace(tested.only(shared), table=source.table.loc[shared])
    return tested


def tested_by(params: Kind, inputs: Inputs) -> tuple[Dataset, dict[str, Any]]:
    """The samples that an analysis tests, and the arguments that say what it compares among them."""
    stated = params.lineage if isinstance(params, OwnWork) else params
    written = stated.model_dump(by_alias=True) if stated else {}
    contrast = {key: written[key] for key in _CONTRAST if written.get(key)}
    if params.kind == "imported":
        raise InputError("an imported result cannot be rerun; run its script with `kind: command`")
    if isinstance(params, OwnWork) and not params.sees_features():
        raise InputError('the script is never given "{table}", in which the effects are planted')
    if not written.get("data") or not ("case" in contrast or type(contrast.get("outcome")) is str):
        raise InputError(
            "say what it compares: its `lineage` needs `data`, with `case` and `control` or `outcome`"
            if isinstance(params, OwnWork)
            else f"this {params.kind} analysis compares no cases with controls, and has no column "
            "as its `outcome`"
        )
    data = (
        params.dataset(inputs) if isinstance(params, OnData) else inputs.datasets[written["data"]]
    )
    return data if stated is params else data.where(written["where"]), contrast


def _columns_named(params: Kind) -> set[str]:
    """The columns by which a kind selects, adjusts or groups its samples."""
    written = params.model_dump(by_alias=True)
    selectors = [written.get("where"), *(written.get("change") or {}).values()]
    within = written.get("within")
    return {
        *(column for selector in selectors for column in selector or ()),
        *written.get("covariates", ()),
        *(within.values() if isinstance(within, dict) else ()),
    }
