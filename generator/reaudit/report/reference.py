"""What kinds and methods say about themselves, for `reaudit kinds` and the manual."""

import inspect
import re
import textwrap
from typing import Any, get_args

from reaudit import methods
from reaudit.kinds import kind, kind_names
from reaudit.kinds.base import Kind
from reaudit.report.markdown import render
from reaudit.report.wiki import Wiki, written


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


def manual_page(page: str) -> str:
    """The text of "kinds.md" or of "api.md"."""
    if page == "kinds.md":
        kinds = {name: kind(name) for name in kind_names()}
        return render(
            "kinds.md.jinja", Wiki({}), kinds=kinds, purpose=purpose, parameters=parameters
        )
    exported = (getattr(methods, name) for name in sorted(vars(methods)["__all__"]))
    return render(
        "api.md.jinja",
        Wiki({}),
        functions=[_function(f) for f in exported if inspect.isfunction(f)],
    )


def _function(function: Any) -> dict[str, str]:
    signature = inspect.signature(function, eval_str=True)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    call = f"{function.__name__}{signature.replace(parameters=bare, return_annotation=signature.empty)}"
    result = signature.return_annotation
    described = inspect.isclass(result) and "Attributes:" in (result.__doc__ or "")
    attributes = (
        ["Attributes:" + str(inspect.getdoc(result)).partition("Attributes:")[2]]
        if described
        else []
    )
    text = "\n\n".join([inspect.getdoc(function) or "", *attributes])
    return {
        "name": function.__name__,
        "signature": textwrap.fill(call, 80, subsequent_indent="    "),
        "documentation": re.sub(
            r"^(\w+):\n((?:(?:    .*)?\n)+)", _section, text + "\n", flags=re.MULTILINE
        ).strip(),
    }


def _section(match: re.Match[str]) -> str:
    """A section of a Google-style docstring, as Markdown."""
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title == "Example":
        return f"```pycon\n{body}\n```\n\n"
    if title not in ("Args", "Attributes"):
        return f"**{title}.** {body}\n\n"
    items = (" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=\S)", body))
    rows = "".join(
        f"| `{name}` | {meaning.replace('|', '&#124;')} |\n" for name, _, meaning in items
    )
    return (
        f"| {'Argument' if title == 'Args' else 'In the result'} | Meaning |\n|---|---|\n{rows}\n"
    )
