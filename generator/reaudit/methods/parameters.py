"""Parameters that a kind and its Python function share. Each is declared once, with its bounds."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, ParamSpec, TypeVar, get_origin, get_type_hints

from pydantic import Field, TypeAdapter, ValidationError

from reaudit.errors import InputError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

Seed = Annotated[int, Field(ge=0, lt=2**31, description="Seeds every random step.")]
Alpha = Annotated[float, Field(ge=1e-4, lt=1, description="The false discovery rate.")]
Equivalence = Annotated[
    float | None,
    Field(gt=0, description="Call an effect equivalent if it is shown to lie within ± this."),
]
Folds = Annotated[int, Field(ge=2, description="Folds of features, for `held_out`.")]
MinSubjects = Annotated[int, Field(ge=1, description="A study needs this many in both arms.")]


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Hold each keyword argument whose type is `Annotated` to its bounds, as a finding is held."""

    @cache
    def adapter(name: str) -> TypeAdapter | None:
        hint: Any = get_type_hints(function, include_extras=True).get(name)
        return TypeAdapter(hint) if get_origin(hint) is Annotated else None

    @wraps(function)
    def call(*args: Arguments.args, **given: Arguments.kwargs) -> Returned:
        arguments: dict[str, Any] = dict(given)
        for name, value in given.items():
            if own := adapter(name):
                try:
                    arguments[name] = own.validate_python(value)
                except ValidationError as error:
                    requirement = error.errors()[0]["msg"].removeprefix("Input ")
                    message = f"`{name}` {requirement}, but got {value!r}"
                    raise InputError(message, key=(name,)) from None
        return function(*args, **arguments)

    return call
