"""Expressions: an allow-listed subset of Python, walked over stored values.

Nothing short-circuits, so every name is checked and every value counts as evidence. A column of a
table is a list, on which operators act cell by cell.
"""

import ast
import math
import operator
import statistics
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache, reduce
from itertools import pairwise
from typing import Any

from reaudit.errors import InputError, listed, unknown
from reaudit.findings.lookups import Missing, Place, Reader, Reading, Substitute
from reaudit.results.records import Record

MOST_CHARACTERS = 4000
MOST_DEPTH = 60
MOST_CELLS = 2_000_000

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_CELL_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "exp": math.exp,
    "log": math.log,
    "log10": math.log10,
    "round": lambda value, digits=None: round(value, digits and max(-15, min(digits, 15))),
    "percent": lambda share: f"{share * 100:.{0 if abs(share) >= 0.1 else 1}f}%",
}
_SUMMARIES: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "sum": sum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "count": lambda cells: sum(map(bool, cells)),
    "any": any,
    "all": all,
}
FUNCTIONS = (*_CELL_FUNCTIONS, *_SUMMARIES, "len")
_SYNTAX = (
    *(
        ast.Name,
        ast.Load,
        ast.Constant,
        ast.Attribute,
        ast.Subscript,
        ast.List,
        ast.Tuple,
        ast.Call,
    ),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.And, ast.Or, ast.Not, ast.In, ast.NotIn),
    *_ARITHMETIC,
    *_COMPARISONS,
    ast.keyword,
)


@cache
def parse(code: str) -> ast.expr:
    if len(code) > MOST_CHARACTERS:
        raise InputError(f"an expression may have {MOST_CHARACTERS} characters, not {len(code)}")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code.strip().replace("\n", " "), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"cannot read `{code.strip():.80}`: {getattr(error, 'msg', 'too complex')}"
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(MOST_DEPTH):
        for node in level:
            if isinstance(node, ast.Constant) and not _storable(node.value):
                raise InputError(f"`{code.strip():.80}` may hold only text and finite numbers")
            if not isinstance(node, _SYNTAX):
                raise InputError(
                    f"`{code.strip():.80}` uses {type(node).__name__}; an expression has names, lookups, "
                    "+ - * / **, comparisons, `in`, `and`, `or`, `not` and functions"
                )
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise InputError(f"an expression may nest {MOST_DEPTH} deep")
    return tree


def _storable(constant: Any) -> bool:
    if isinstance(constant, str):
        return not any("\ud800" <= character <= "\udfff" for character in constant)
    return isinstance(constant, int | float) and abs(constant) < 1e308


@dataclass(frozen=True)
class Evaluation:
    value: Any
    evidence: dict[Reading, Any]


@dataclass(frozen=True)
class Scope:
    """What names mean: analyses ("finding/id" by alias), a claim's `let`, and its constants."""

    records: Mapping[str, Record]
    analyses: Mapping[str, str]
    let: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)

    def evaluate(self, code: str | ast.expr, substitute: Substitute | None = None) -> Evaluation:
        walk = _Walk(self, Reader(substitute))
        try:
            value = walk.value(parse(code) if isinstance(code, str) else code)
        except RecursionError:
            raise InputError("the names in `let` nest too deeply") from None
        return Evaluation(value, walk.reader.evidence)


@dataclass
class _Walk:
    scope: Scope
    reader: Reader
    known: dict[str, Any] = field(default_factory=dict)
    open: set[str] = field(default_factory=set)
    cells: int = 0

    def value(self, node: ast.expr) -> Any:
        value = self.reader.settle(self.visit(node))
        held = value.data if isinstance(value, Place) else value
        self.cells += len(held) if isinstance(held, list | dict) else 1
        if self.cells > MOST_CELLS:
            raise InputError(f"an expression may work through {MOST_CELLS:,} cells; split it up")
        return value

    def visit(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return self.name(name)
            case ast.Attribute(value=owner, attr=key):
                return self.lookup(owner, key)
            case ast.Subscript(value=owner, slice=key):
                return self.lookup(owner, self.value(key))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                values = [self.value(item) for item in items]
                if any(isinstance(value, list | Place) for value in values):
                    raise InputError(f"`{ast.unparse(node)}` may list only single values")
                return _first_missing(values) or values
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _each(operator.not_, node, self.value(operand))
            case ast.UnaryOp(op=op, operand=operand):
                return _each(_numeric(_ARITHMETIC[type(op)]), node, self.value(operand))
            case ast.BinOp(op=op, left=left, right=right):
                return _each(
                    _numeric(_ARITHMETIC[type(op)]), node, self.value(left), self.value(right)
                )
            case ast.BoolOp(op=op, values=items):
                join = all if isinstance(op, ast.And) else any
                return _each(lambda *cells: join(cells), node, *map(self.value, items))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                pairs = pairwise([self.value(item) for item in (left, *rest)])
                steps = [self.compare(node, op, *pair) for op, pair in zip(ops, pairs, strict=True)]
                return reduce(lambda a, b: _each(operator.and_, node, a, b), steps)
            case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]):
                return self.call(node, name, [self.value(argument) for argument in arguments])
        raise InputError(
            f"`{ast.unparse(node)}` must call one of {listed(FUNCTIONS, 20)} on values"
        )

    def name(self, name: str) -> Any:
        scope = self.scope
        if name in scope.constants:
            return scope.constants[name]
        if name in scope.let and name not in self.open:
            if name not in self.known:
                self.open.add(name)
                self.known[name] = self.visit(parse(scope.let[name]))
                self.open.remove(name)
            return self.known[name]
        if name in scope.analyses:
            record = scope.records[analysis := scope.analyses[name]]
            absent = Missing(record.problem or "")
            return Place(analysis, record, (), record.values if record.key else absent)
        if name in self.open:
            raise InputError(f'"{name}" is defined by itself in `let`')
        raise InputError(unknown("name", name, [*scope.analyses, *scope.let, *scope.constants]))

    def lookup(self, owner: ast.expr, key: Any) -> Any:
        place = self.visit(owner)
        if isinstance(place, Place) and isinstance(key, str | int | float):
            return self.reader.lookup(place, str(key))
        if missing := _first_missing([place, key]):
            return missing
        raise InputError(f'`{ast.unparse(owner)}` has no part "{key!s:.40}"')

    def compare(self, node: ast.expr, op: ast.cmpop, left: Any, right: Any) -> Any:
        if not isinstance(op, ast.In | ast.NotIn):
            return _each(_comparable(_COMPARISONS[type(op)]), node, left, right)
        options = self.reader.keys(right) if isinstance(right, Place) else right
        if isinstance(options, Missing):
            return options
        if not isinstance(options, list):
            raise InputError(f"in `{ast.unparse(node)}`, `in` needs a list or a table")
        members = set(options)
        return _each(lambda cell: (cell in members) == isinstance(op, ast.In), node, left)

    def call(self, node: ast.expr, name: str, values: list[Any]) -> Any:
        if name not in FUNCTIONS:
            raise InputError(unknown("function", name, FUNCTIONS))
        if name in _CELL_FUNCTIONS:
            return _each(_numeric(_CELL_FUNCTIONS[name]), node, *values)
        if missing := _first_missing(values):
            return missing
        first = values[0]
        if name == "len" and len(values) == 1 and isinstance(first, Place | list):
            return len(self.reader.keys(first) if isinstance(first, Place) else first)
        if name == "len":
            raise InputError(f"in `{ast.unparse(node)}`, len needs one table or list")
        if len(values) == 1 and isinstance(first, Place) and isinstance(first.data, dict):
            values = [[self.reader.lookup(first, key) for key in first.data]]
        cells = [
            cell for value in values for cell in (value if isinstance(value, list) else [value])
        ]
        # A summary passes over the rows that could not be tested, unless that is all of them.
        present = [cell for cell in cells if not isinstance(cell, Missing)]
        if cells and not present:
            return cells[0]
        return _each(_numeric(lambda *numbers: _SUMMARIES[name](numbers)), node, *present)


def _first_missing(values: list[Any]) -> Missing | None:
    return next((value for value in values if isinstance(value, Missing)), None)


def _each(function: Callable[..., Any], node: ast.expr, *values: Any) -> Any:
    """Apply a function to single values, or cell by cell to columns."""
    for value in values:
        if isinstance(value, Place) and isinstance(value.data, dict):
            raise InputError(f"{value.name} is not one value; it holds {listed(value.data)}")
    if lengths := {len(value) for value in values if isinstance(value, list)}:
        if len(lengths) > 1:
            raise InputError(f"the columns in `{ast.unparse(node)}` differ in length")
        rows = zip(*(v if isinstance(v, list) else [v] * max(lengths) for v in values), strict=True)
        return [_once(function, node, row) for row in rows]
    return _once(function, node, values)


def _once(function: Callable[..., Any], node: ast.expr, values: tuple[Any, ...]) -> Any:
    for value in values:
        if isinstance(value, Missing):
            return value
    try:
        result = function(*values)
        if isinstance(result, int | float) and not math.isfinite(result):
            raise OverflowError
    except (ArithmeticError, ValueError):
        return _undefined(node)
    except TypeError:
        raise InputError(
            f"`{ast.unparse(node)}` cannot be computed from {listed(values, 3)}"
        ) from None
    return result


@lru_cache(maxsize=16)
def _undefined(node: ast.expr) -> Missing:
    return Missing(f"`{ast.unparse(node)}` is undefined for these values.")


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*values: Any) -> Any:
        if str in map(type, values):
            raise TypeError
        return function(*values)

    return checked


def _comparable(function: Callable[..., Any]) -> Callable[..., Any]:
    def checked(left: Any, right: Any) -> Any:
        if isinstance(left, str) != isinstance(right, str):
            raise TypeError
        return function(left, right)

    return checked
