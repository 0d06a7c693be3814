"""The design that common practice takes a study to have."""

from dataclasses import replace

import numpy as np

from reaudit.data.selectors import Selector
from reaudit.methods.design.design import Design
from reaudit.methods.design.exclusions import design_of
from reaudit.methods.design.outcome import Outcome, either


def pooled_design(design: Design, outcome: Outcome, change: dict[str, Selector] | None) -> Design:
    """Every sample as a unit of one study, with no covariates; under `change`, the later samples.

    `outcome` is that of every sample of `design.source`.
    """
    data = replace(design.source, subject=(), study=(), block=())
    if change is None:
        return design_of(data, outcome)
    phase = either(data, ("from", "to"), (change["from"], change["to"]))
    return design_of(data, outcome, lacking={"not `to`": np.not_equal(phase, 1)})
