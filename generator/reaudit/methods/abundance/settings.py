"""How a comparison is tested, and the designs that each method can take."""

from dataclasses import dataclass

from reaudit.errors import InputError, require_choice
from reaudit.methods.design.design import Design

METHODS = ("two_part", "inverse_variance", "mann_whitney", "linda")
SCALES = ("median_ratio", "clr")
POOLED = "pooled"
_FEW, _UNEQUAL = 25, 3
_CANNOT_MODEL = {
    "mann_whitney": ("paired", "continuous", "change", "covariates"),
    "linda": ("change",),
}


@dataclass(frozen=True)
class Settings:
    """See `differential_abundance`. The method POOLED is common practice."""

    method: str = "two_part"
    scale: str | None = None
    pooling: str | None = None
    min_subjects: int = 1
    alpha: float = 0.05
    equivalence: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method != POOLED:
            require_choice("method", self.method, METHODS)
        require_choice("scale", self.scale or SCALES[0], SCALES)
        require_choice("pooling", self.pooling or "random", ("fixed", "random"))
        if self.method == "linda" and self.scale == "median_ratio":
            raise InputError("`scale` must be clr for linda, but got median_ratio", key=("scale",))
        if self.pooling and self.method != "inverse_variance":
            raise InputError(
                f"`pooling` is for inverse_variance, not {self.method}", key=("pooling",)
            )

    @property
    def tested_scale(self) -> str:
        return "clr" if self.method in ("linda", POOLED) else self.scale or SCALES[0]

    def require_suited(self, design: Design) -> None:
        design.refuse(self.method, *_CANNOT_MODEL.get(self.method, ()))
        if self.method != "linda" or design.outcome is None:
            return
        if design.outcome.form == "continuous" and "paired" in design.traits:
            raise InputError("linda cannot model a continuous outcome that varies within subjects")
        sizes = design.subjects_per_level
        if sizes and 0 < min(sizes) < _FEW and max(sizes) > _UNEQUAL * min(sizes):
            raise InputError(
                f"linda finds false effects in rare features with {min(sizes)} subjects against "
                f"{max(sizes)}; use the default method"
            )
