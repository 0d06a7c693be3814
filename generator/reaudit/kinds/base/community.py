"""What `diversity` and `permanova` share: a tree, a depth, and the words for both."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import Field

from reaudit.errors import InputError, under
from reaudit.kinds.base import Inputs
from reaudit.kinds.base.designed import OnOutcome
from reaudit.kinds.base.parameters import DatasetName, Seed
from reaudit.methods.community.parameters import Depth
from reaudit.results.text import show

if TYPE_CHECKING:
    from reaudit.data.dataset import Dataset
    from reaudit.methods.design.design import Design


class OnCommunities(OnOutcome):
    """A kind that takes each sample's whole profile."""

    tree: DatasetName | None = Field(None, description="A dataset with a `tree` of the features.")
    depth: Depth = None
    seed: Seed = 0

    def community_arguments(self, data: Dataset, inputs: Inputs) -> dict[str, Any]:
        with under("tree"):
            tree = inputs.datasets[self.tree].tree if self.tree else None
        own = {"tree": tree, "depth": self.depth, "seed": self.seed}
        return self.design_arguments(data, inputs) | own

    def require_tree_for(self, choice: str, *, needed: bool) -> None:
        if needed and not self.tree:
            raise InputError(f"{choice} needs `tree`: a dataset with a tree of the features")
        if self.tree and not needed:
            raise InputError(f"`tree` has no effect on {choice}", key=("tree",))

    def trees(self, inputs: Inputs) -> list[Dataset]:
        return [inputs.datasets[self.tree]] if self.tree else []


def usual_p(naive: Mapping[str, float]) -> str:
    """A summary's last sentence."""
    p = naive["p"]
    return "" if math.isnan(p) else f" Common practice would give p = {show(p, p=True)}."


def why_untested(design: Design, p: float) -> str | None:
    if not math.isnan(p):
        return None
    if not design.used.any():
        return "No study holds two values of the outcome, so it cannot be told from the study."
    return "The covariates determine the outcome, or there is too little variation to test."
