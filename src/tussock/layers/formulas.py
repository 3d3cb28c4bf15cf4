"""Arithmetic on bands. A formula is parsed into a tree and walked; it is never run as code."""

import ast
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from tussock.arrays import Array

_OPERATORS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
FUNCTIONS: dict[str, np.ufunc] = {
    "sqrt": np.sqrt,
    "abs": np.absolute,
    "log": np.log,
    "log10": np.log10,
    "exp": np.exp,
    "min": np.minimum,
    "max": np.maximum,
}
# Other programs write powers with a caret, and formulas get pasted from typeset papers.
_SPELLINGS = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "\n": " "})
_DEEPEST = 200
# Formulas that each name the next twice would double in length at every step.
_LONGEST = 20_000

Term = float | str | tuple[Any, ...]
"""A number, a name, or a NumPy function followed by its arguments."""


@lru_cache(maxsize=512)
def parse(formula: str) -> Term:
    """Raise ValueError, with the cause, for anything but arithmetic."""
    try:
        return _term(_syntax(formula), 0)
    except RecursionError:  # while quoting the part that is not arithmetic
        raise ValueError("it is nested too deeply") from None


def names_in(formula: str) -> tuple[str, ...]:
    """The names that a formula reads, in order of first use."""

    def collect(term: Term) -> list[str]:
        if isinstance(term, tuple):
            return [name for argument in term[1:] for name in collect(argument)]
        return [term] if isinstance(term, str) else []

    return tuple(dict.fromkeys(collect(parse(formula))))


def evaluate(formula: str, values: Mapping[str, Array | float]) -> Array:
    """The formula's value, with NaN wherever it is undefined."""

    def walk(term: Term) -> Any:
        if isinstance(term, tuple):
            found = term[0](*map(walk, term[1:]))
            return float(found) if np.ndim(found) == 0 else found  # keeps float32 from widening
        return values[term] if isinstance(term, str) else term

    with np.errstate(all="ignore"):
        result = walk(parse(formula))
    return np.where(np.isfinite(result), result, np.nan)


def substitute(formula: str, replacement: Callable[[str], str]) -> str:
    """The formula with each name replaced by the formula that `replacement` gives for it."""

    class Substitution(ast.NodeTransformer):
        length = 0

        def visit(self, node: ast.AST) -> ast.AST:
            if (name := _name(node)) is not None:
                text = replacement(name)
                self.length += len(text)
                _check_length(self.length)
                return _syntax(text)
            if isinstance(node, ast.Call):
                return ast.Call(node.func, [self.visit(part) for part in node.args], [])  # type: ignore[misc]
            return self.generic_visit(node)

    parse(formula)
    try:
        return ast.unparse(Substitution().visit(_syntax(formula)))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _check_length(length: int) -> None:
    if length > _LONGEST:
        raise ValueError(f"written out in full, it has over {_LONGEST:,} characters")


def _syntax(formula: str) -> ast.expr:
    _check_length(len(formula))
    try:
        return ast.parse(formula.translate(_SPELLINGS).strip(), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("it is not complete arithmetic") from None


def _term(node: ast.expr, depth: int) -> Term:
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if (name := _name(node)) is not None:
        return name
    match node:
        case ast.Constant(value=int() | float() as number) if abs(number) < 1e300:
            return float(number)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            function, arguments = _OPERATORS[type(operator)], [left, right]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            function, arguments = _OPERATORS[type(sign)], [operand]
        case ast.Call(ast.Name(called), arguments, []) if called in FUNCTIONS:
            function = FUNCTIONS[called]
            if len(arguments) != function.nin:
                raise ValueError(f"{called} takes {function.nin} value(s)")
        case _:
            raise ValueError(f"{ast.unparse(node)} is not arithmetic")
    return (function, *(_term(argument, depth + 1) for argument in arguments))


def _name(node: ast.AST) -> str | None:
    """`nir`, `ms.nir`, or in quotes any band name at all."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute):
        parts, node = [node.attr, *parts], node.value
    if isinstance(node, ast.Name):
        return ".".join([node.id, *parts])
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and not parts:
        return node.value
    return None
