"""Whole-number arithmetic over axes, as task files write it."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

from .errors import InputError

Sizes = Mapping[str, int]


def _quotient(left: int, right: int) -> int:
    """Rounded towards zero, as in C."""
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Div: _quotient,
    ast.Mod: lambda left, right: left - right * _quotient(left, right),
}


def _value(node: ast.expr, sizes: Sizes) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.Name(id=name) if name in sizes:
            return sizes[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_value(operand, sizes)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, sizes), _value(right, sizes))
        case ast.Call(func=ast.Name(id="min" | "max" as name), args=[first, second]):
            return (min if name == "min" else max)(_value(first, sizes), _value(second, sizes))
    raise InputError(f"`{ast.unparse(node)}` is not arithmetic over the axes")


def value_of(text: str, sizes: Sizes) -> int:
    # Each name gets a prefix, since a task may call an axis `in` or `lambda`.
    marked = re.sub(r"\b(?!(?:min|max)\s*\()(?=[A-Za-z_])", "_", " ".join(text.split()))
    try:
        return _value(ast.parse(marked, mode="eval").body, {"_" + name: size for name, size in sizes.items()})
    except (SyntaxError, ValueError, ArithmeticError, InputError):
        raise InputError(f"`{text}` is not whole-number arithmetic over the axes {', '.join(sizes)}") from None


def names_in(text: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*\b(?!\s*\()", text))


def linear(factor: int, name: str, offset: int) -> str:
    text = name if factor == 1 else f"{factor} * {name}"
    return text if offset == 0 else f"{text} {'+' if offset > 0 else '-'} {abs(offset)}"
