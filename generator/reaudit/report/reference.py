"""What a kind says about itself, for `reaudit kinds` and the manual."""

import inspect
from typing import get_args

from reaudit.kinds.base import Kind
from reaudit.report.wiki import written


def purpose(kind: type[Kind]) -> str:
    return " ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split())


def parameters(kind: type[Kind]) -> list[tuple[str, str, str]]:
    """Each parameter's name, its default in words, and its meaning."""
    rows = []
    for name, field in kind.model_fields.items():
        unset = field.default in (None, [], {})
        default = (
            "required"
            if field.is_required()
            else "optional"
            if unset
            else f"default {written(field.default)}"
        )
        nested = (
            item for option in get_args(field.annotation) for item in (option, *get_args(option))
        )
        choices = ", ".join(f"`{item}`" for item in nested if isinstance(item, str))
        meaning = (f"One of {choices}. " if choices else "") + (field.description or "")
        rows.append((field.alias or name, default, meaning.strip()))
    return rows
