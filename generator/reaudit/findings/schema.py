"""What a finding's front matter may say."""

import datetime
import keyword
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_serializer, model_validator

from reaudit.errors import InputError
from reaudit.kinds.base.parameters import Selector, Several, Strict


def check_id(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        better = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")
        raise InputError(f'the id "{name}" may hold only letters, digits, _ and -; try "{better}"')
    return name


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        better = re.sub(r"^(?=\d)|\W+", "_", name) + "_" * keyword.iskeyword(name)
        raise InputError(f'expressions cannot spell "{name}"; try "{better}"')
    return name


def _iso_date(given: Any) -> Any:
    if not re.fullmatch(r"\d{4}-\d\d-\d\d", str(given)):
        raise InputError(f'write the date as YYYY-MM-DD, not "{given}"')
    return given


def _check_former(name: str) -> str:
    for part in name.split("/", 1):
        check_id(part)
    return name


Id = Annotated[str, AfterValidator(check_id)]
Name = Annotated[str, AfterValidator(_check_name)]
# An earlier id, or "finding/id" for what has moved from another finding.
Formerly = Several[Annotated[str, AfterValidator(_check_former)]]
Text = Annotated[str, Field(min_length=1)]
Code = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, bool) else v)]
Items = Annotated[list[str], Field(min_length=1)]
ForEach = Annotated[
    dict[Name, Items],
    Field(max_length=1),
    BeforeValidator(lambda v: {"feature": v} if isinstance(v, list) else v),
]


class Retraction(Strict):
    date: Annotated[datetime.date, BeforeValidator(_iso_date)] | None = None
    reason: Text


class Claim(Strict):
    text: Text
    let: dict[Name, Code] = {}
    holds_if: Code | None = None
    for_each: ForEach = {}
    depends_on: Several[str] = []
    refines: Several[str] = []
    supersedes: Several[str] = []
    retracted: Retraction | None = None
    mode: Literal["exploratory", "confirmatory", "predictive", "descriptive"] | None = None
    expect: Literal["unsupported"] | None = None
    about: Literal["method"] | None = None
    source: str | None = None
    source_status: str | None = None
    accept: dict[str, Text] = {}
    formerly: Formerly = Field([], exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _no_typed_status(cls, given: Any) -> Any:
        if isinstance(given, dict) and "status" in given:
            raise InputError(
                "a status is computed; give `holds_if` or `retracted`", key=("status",)
            )
        return given

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.retracted and not self.retracted.date and not self.source:
            raise InputError("a retraction needs a `date`", key=("retracted",))
        if self.source_status and not self.source:
            raise InputError("`source_status` needs a `source`", key=("source_status",))
        if self.expect and not self.holds_if:
            raise InputError("`expect` needs a criterion in `holds_if`", key=("expect",))
        return self


class Tension(Strict):
    text: Text
    between: Several[str] = []
    resolved_by: Several[str] = []


class Direction(Strict):
    text: Text
    settles: Several[str] = []
    answered_by: Several[str] = []
    blocked_by: str | None = None
    partly: Text | None = None

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if self.partly and not self.answered_by:
            raise InputError(
                "`partly` says what `answered_by` leaves open; give both", key=("partly",)
            )
        return self


class Objection(Strict):
    text: Text
    by: str | None = None
    severity: Literal["critical", "important", "minor"] = "important"
    about: Several[str] = []
    closed_by: Several[str] = []


class Contrast(Strict):
    """The parameters that say what is compared. The analysis that takes them checks their values."""

    description: str = ""
    case: Selector | None = None
    control: Selector | None = None
    outcome: dict[str, str] | str | None = None
    reference: str | None = None
    change: dict[str, Selector] | None = None

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if [self.case, self.control].count(None) != (0 if self.outcome is None else 2):
            raise InputError("give either `outcome`, or both `case` and `control`")
        return self

    @model_serializer
    def _given(self) -> dict[str, Any]:
        return {key: value for key, value in self if value is not None}


class FrontMatter(Strict):
    title: str | None = None
    authors: Several[str] = []
    tags: Several[str] = []
    draft: bool = False
    formerly: Several[Id] = []
    labels: dict[str, Text] = {}
    uses: dict[Name, str] = {}
    contrasts: dict[Id, Contrast] = {}
    analyses: dict[Name, dict[str, Any]] = {}
    claims: dict[Id, Claim] = {}
    tensions: dict[Id, Tension] = {}
    directions: dict[Id, Direction] = {}
    objections: dict[Id, Objection] = {}
