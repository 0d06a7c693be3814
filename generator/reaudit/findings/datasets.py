"""What `findings/datasets.yml` may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reaudit.errors import InputError
from reaudit.kinds.base.parameters import AnalysisName, DatasetName, Selector, Several, Strict

Rank = Literal[
    "realm", "domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain"
]
# YAML reads a key with nothing after it as null.
Words = Annotated[str, BeforeValidator(lambda given: "" if given is None else given)]


class Pin(Strict):
    """A public file, which `reaudit fetch` stores by its hash."""

    url: str = Field(pattern=r"^(https?|ftp)://|^doi:")
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")


class Pattern(Strict):
    """A path or glob, relative to the project's root."""

    path: str = Field(min_length=1)


def _file(given: Any) -> Any:
    return Pin.model_validate(given) if isinstance(given, dict) else Pattern(path=given)


Files = Several[Annotated[Pin | Pattern, BeforeValidator(_file)]]


class Metadata(Strict):
    table: Files = Field(min_length=1)
    id: Several[str] = []
    sheet: str | None = None


def _metadata(given: Any) -> Any:
    return (
        given
        if isinstance(given, dict) and given.keys().isdisjoint(Pin.model_fields)
        else {"table": given}
    )


class Long(Strict):
    """The columns of a table that has a row for each sample and feature."""

    sample: Several[str] = Field(min_length=1)
    feature: str
    value: str | None = None
    absent: Literal["zero", "missing"] | None = None


class Join(Strict):
    """Give each sample of `to` the row whose id is in its columns `on`, or else its own."""

    to: DatasetName
    on: Several[str] = []


class ResultTable(Strict):
    """An analysis's table, written FINDING/ANALYSIS.TABLE."""

    analysis: AnalysisName
    table: str


def _result(given: Any) -> Any:
    analysis, _, table = str(given).partition(".")
    if "/" not in analysis or not table:
        raise InputError(f'write FINDING/ANALYSIS.TABLE, not "{given}"')
    return {"analysis": analysis, "table": table}


_ORIGINS = ("table", "distances", "tree", "annotation", "origin", "simulate", "result")
# Keys that describe a file, and the keys that may name it.
_NEEDS = {
    "metadata": ("table", "distances", "tree"),
    "id": ("table", "annotation"),
    "samples": ("table",),
    "rank": ("table",),
    "ranks": ("table",),
    "cumulative": ("table",),
    "sample_columns": ("table",),
    "sample_names": ("table",),
    "taxonomy_column": ("table",),
    "sheet": ("table",),
    "taxonomy": ("table",),
    "long": ("table",),
    "duplicates": ("long",),
    "similarity": ("distances",),
    "column": ("annotation",),
    "split": ("annotation",),
}


class DatasetSpec(Strict):
    """Where a dataset comes from, its design, and the samples and features that it keeps."""

    table: Files = []
    distances: Files = []
    tree: Files = []
    annotation: Files = []
    origin: Several[DatasetName] = Field([], alias="from")
    simulate: dict[str, Any] | None = None
    result: Annotated[ResultTable, BeforeValidator(_result)] | None = None
    columns: Several[AnalysisName] = []
    metadata: Annotated[Metadata, BeforeValidator(_metadata)] | None = None
    id: Several[str] = []
    samples: Literal["rows", "columns"] | None = None
    drop: Several[str] = []
    sample_columns: Several[str] = []
    sample_names: Annotated[str, Field(pattern=r"\*")] | dict[str, str] = "*"
    rank: Rank | None = None
    ranks: list[Annotated[str, Field(pattern=r"^[a-z][a-z0-9]*$")]] = []
    cumulative: bool | None = None
    sheet: str | None = None
    taxonomy: Files = []
    taxonomy_column: str | None = None
    long: Long | None = None
    duplicates: Literal["sum", "mean"] | None = None
    similarity: bool | None = None
    column: str | None = None
    split: str | None = Field(None, min_length=1)
    join: Join | None = None

    subject: Several[str] = []
    study: Several[str] = []
    block: Several[str] = []
    categorical: Several[str] = []
    numeric: Several[str] = []
    distinct: Several[str] = []
    restates: dict[str, Several[str]] = {}
    predicted: Literal[True] | Several[str] = []
    components: dict[str, Several[str]] = {}
    pipeline: str | None = None
    derived_from: Several[DatasetName] = []
    aliases: dict[str, str] = {}

    where: Selector | None = None
    exclude: dict[str, str] = {}
    exclude_subjects_of: Several[DatasetName] = []
    min_prevalence: float = Field(0, ge=0, le=1)

    simulated: bool = False
    publish_samples: bool | Literal["points"] = False
    description: Words = ""
    credit: Words = ""
    labels: dict[str, str] = {}

    @property
    def label_columns(self) -> list[str]:
        """The columns that hold labels, whatever they look like."""
        return list(dict.fromkeys([*self.subject, *self.study, *self.block, *self.categorical]))

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(bool(getattr(self, name)) for name in _ORIGINS) != 1:
            raise InputError(
                "a dataset needs exactly one of `table`, `distances`, `tree`, `annotation`, `from`, "
                "`result` and `simulate`"
            )
        if self.columns and not self.origin:
            raise InputError(
                "`columns` adds to another dataset; name it in `from`", key=("columns",)
            )
        for name, sources in _NEEDS.items():
            given = getattr(self, name) not in (None, [], "*")
            if given and not any(getattr(self, source) for source in sources):
                needed = " or ".join(f"`{source}`" for source in sources)
                raise InputError(f"`{name}` describes a file, so it needs {needed}", key=(name,))
        if self.long and (self.id or self.samples):
            raise InputError(
                "`long` names the ids, so `id` and `samples` do not apply", key=("long",)
            )
        if self.sample_columns and (self.long or self.samples == "rows"):
            raise InputError(
                "`sample_columns` needs a table with a column for each sample",
                key=("sample_columns",),
            )
        return self
