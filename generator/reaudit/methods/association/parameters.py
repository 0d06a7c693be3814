"""Parameters of the analyses of named columns, shared by each kind and its function."""

from typing import Annotated, Literal

from pydantic import Field

CorrelationBound = Annotated[
    float | None, Field(gt=0, lt=1, description="Test that r is within ± this.")
]
Alternative = Annotated[
    Literal["two-sided", "greater", "less"],
    Field(description="`greater` asks whether cases are higher."),
]
ShiftMethod = Annotated[
    Literal["ranks", "linear"],
    Field(description="`ranks` tests a shift, as Wilcoxon does; `linear` a difference of means."),
]
ColumnScale = Annotated[
    Literal["median_ratio", "proportion", "none"] | None,
    Field(description="For the table's own columns. By default only abundances are scaled."),
]
