"""What `findings/datasets.yml` may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from reaudit.errors import InputError
from reaudit.kinds.base.parameters import DatasetName, Selector, Several, Strict

Rank = Literal["kingdom", "phylum", "class", "order", "family", "genus", "species", "strain"]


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


def _metadata(given: Any) -> Any:
    return (
        given
        if isinstance(given, dict) and given.keys().isdisjoint(Pin.model_fields)
        else {"table": given}
    )


class DatasetSpec(Strict):
    """Where a dataset comes from, its design, and the samples and features that it keeps."""

    table: Files = []
    origin: Several[DatasetName] = Field([], alias="from")
    simulate: dict[str, Any] | None = None
    metadata: Annotated[Metadata, BeforeValidator(_metadata)] | None = None
    id: Several[str] = []
    samples: Literal["rows", "columns"] | None = None
    drop: Several[str] = []
    rank: Rank | None = None

    subject: Several[str] = []
    study: Several[str] = []
    derived_from: Several[DatasetName] = []
    aliases: dict[str, str] = {}

    where: Selector | None = None
    exclude: dict[str, str] = {}
    exclude_subjects_of: Several[DatasetName] = []
    min_prevalence: float = Field(0, ge=0, le=1)

    publish_samples: bool = False
    description: str = ""
    credit: str = ""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(map(bool, (self.table, self.origin, self.simulate))) != 1:
            raise InputError("a dataset needs exactly one of `table`, `from` and `simulate`")
        for name in ("metadata", "id", "samples", "rank"):
            if getattr(self, name) and not self.table:
                raise InputError(f"`{name}` describes a file, so it needs `table`", key=(name,))
        return self
