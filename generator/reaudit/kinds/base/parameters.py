"""Parameter types: strict mappings, and names that refer to datasets and other analyses."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import core_schema

from reaudit.errors import InputError, Key, unknown

# The table in which a lab's own analysis gives a row for each sample. It is never published.
SAMPLES = "samples"
Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)
# One value or a list of them, always read as a list.
Several = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
Selector = Annotated[dict[str, Any], Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31, description="Seeds every random step.")]


class Strict(BaseModel):
    """A mapping that refuses an unknown key, and suggests the nearest."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        defer_build=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in keys:
                raise InputError(unknown("key", key, keys), key=(key,))
        return given


@dataclass(frozen=True)
class Names:
    """The validation context: what a parameter in `finding` may refer to.

    `analyses` gives the kind of each "finding/analysis".
    """

    finding: str
    datasets: Collection[str]
    analyses: Mapping[str, str]

    def qualified(self, name: str) -> str:
        return name if "/" in name else f"{self.finding}/{name}"

    def spellings(self, qualified: Collection[str]) -> list[str]:
        """How this finding would write each of these names."""
        return [name.removeprefix(f"{self.finding}/") for name in qualified]


class _Reference(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_after_validator_function(
            lambda name, info: cls.resolve(name, info.context),
            core_schema.str_schema(coerce_numbers_to_str=True),
        )

    @classmethod
    def resolve(cls, name: str, names: Names) -> Self:
        raise NotImplementedError


class DatasetName(_Reference):
    """A dataset that the runner loads, and whose hashes enter the key."""

    @classmethod
    def resolve(cls, name: str, names: Names) -> Self:
        if name not in names.datasets:
            raise InputError(unknown("dataset", name, names.datasets, "datasets.yml"))
        return cls(name)


class AnalysisName(_Reference):
    """An analysis that runs first, as "finding/analysis". A subclass may limit its `kinds`."""

    kinds: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def resolve(cls, name: str, names: Names) -> Self:
        if (qualified := names.qualified(name)) not in names.analyses:
            raise InputError(unknown("analysis", name, names.spellings(names.analyses)))
        if cls.kinds and (found := names.analyses[qualified]) not in cls.kinds:
            raise InputError(f'"{name}" must be of kind {" or ".join(cls.kinds)}, not {found}')
        return cls(qualified)


def with_settings(written: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters as they are written, with some changed. `a.b` names `b` in the mapping `a`."""
    changed = dict(written)
    for name, value in settings.items():
        key, _, rest = name.partition(".")
        inner = changed.get(key) or {}
        if rest and not isinstance(inner, Mapping):
            raise InputError(f'`{key}` has no part "{rest}"')
        changed[key] = with_settings(inner, {rest: value}) if rest else value
    return changed


def validated(model: type[Model], written: Mapping[str, Any], names: Names) -> Model:
    """Parameters that stand on no line of a file, such as those of a variant."""
    try:
        return model.model_validate(written, context=names)
    except ValidationError as errors:
        error = errors.errors()[0]
        where = f"`{'.'.join(map(str, error['loc']))}`: " if error["loc"] else ""
        raise InputError(where + error["msg"].removeprefix("Value error, ")) from None


def references(value: Any, sort: type[Item], key: Key = ()) -> Iterator[tuple[Key, Item]]:
    """Every value of one type among some parameters, with its key."""
    if isinstance(value, sort):
        yield key, value
    elif isinstance(value, BaseModel):
        for name, field in type(value).model_fields.items():
            yield from references(getattr(value, name), sort, (*key, field.alias or name))
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references(item, sort, (*key, step))
