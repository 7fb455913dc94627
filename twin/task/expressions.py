"""The arithmetic of quantities. An expression has Python's syntax, and is only parsed: none of it runs as code."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, Protocol

import numpy as np

from twindeck.twin.arrays import Floats, clipped
from twindeck.twin.errors import InputError
from twindeck.twin.physics import rotations

Quantity = Callable[[], Floats]
"""Gives a flat array, from the state as it is at the call. True is 1, and false is 0."""
LONGEST_EXPRESSION = 2000
LEAST_NUMBER = 1e-3  # of a duration or a speed
_YES, _NO = np.ones(1), np.zeros(1)


def truth(holds: object) -> Floats:
    return _YES if holds else _NO


def is_true(values: Floats) -> bool:
    """NaN is not."""
    if values is _YES or values is _NO:
        return values is _YES
    return all(value > 0 or value < 0 for value in values.tolist())


def _within(values: Floats, low: Floats, high: Floats) -> Floats:
    return truth(all((low <= values).tolist()) and all((values <= high).tolist()))


def _chosen(condition: Floats, first: Floats, second: Floats) -> Floats:
    return np.where(is_true(condition), first, second)


def _quaternion(values: Floats) -> Floats:
    if len(values) != 4:
        raise ValueError(f"a quaternion has 4 numbers, not {len(values)}")
    return values


TRANSFORMS: dict[str, Callable[..., Floats]] = {
    "abs": lambda values: np.abs(values),
    "sin": lambda values: np.sin(values),
    "cos": lambda values: np.cos(values),
    "tanh": lambda values: np.tanh(values),
    "exp": lambda values: np.exp(values),
    "sqrt": lambda values: np.sqrt(values),
    "norm": lambda values: np.array([math.hypot(*values.tolist())]),
    "sum": lambda values: values.sum(keepdims=True),
    "min": lambda values, *others: reduce(np.minimum, others, values) if others else values.min(keepdims=True),
    "max": lambda values, *others: reduce(np.maximum, others, values) if others else values.max(keepdims=True),
    "clip": clipped,
    "wrap": lambda values, period: (values + period / 2) % period - period / 2,
    "within": _within,
    "relative": lambda first, second: rotations.product(_quaternion(first), rotations.inverse(_quaternion(second))),
    "matrix": lambda values: rotations.matrix_of(_quaternion(values)).ravel(),
    "angle": lambda values: np.array([math.hypot(*rotations.rotation_vector(_quaternion(values)).tolist())]),
    "rotate": lambda values, vector: rotations.matrix_of(_quaternion(values)).dot(vector),
}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Vocabulary(Protocol):
    def quantity(self, name: str, arguments: Sequence[ast.expr]) -> Quantity:
        """Whatever is not arithmetic. A bare name has no arguments."""


@dataclass(frozen=True)
class _Fixed:
    """A quantity that reads nothing, so that whatever is made of such alone is worked out only once."""

    value: Floats

    def __call__(self) -> Floats:
        return self.value


@lru_cache(1024)
def parsed(text: str) -> ast.expr:
    if len(text) > LONGEST_EXPRESSION:
        raise InputError(f"an expression may have {LONGEST_EXPRESSION} characters")
    try:
        return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{text!r} cannot be read: {getattr(error, 'msg', error)}") from error


def compiled(node: ast.expr, vocabulary: Vocabulary) -> Quantity:
    def inner(part: ast.expr) -> Quantity:
        return compiled(part, vocabulary)

    if (value := constant(node)) is not None:
        return _Fixed(value)
    match node:
        case ast.Name(name):
            return vocabulary.quantity(name, ())
        case ast.Call(ast.Name(name), arguments, []) if name in TRANSFORMS:
            return _applied(TRANSFORMS[name], [*map(inner, arguments)])
        case ast.Call(ast.Name(name), arguments, []):
            return vocabulary.quantity(name, arguments)
        case ast.List(items) if items:
            return concatenated([*map(inner, items)])
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return _arithmetic(_ARITHMETIC[type(sign)], inner(left), inner(right))
        case ast.UnaryOp(ast.USub(), operand):
            return _applied(operator.neg, [inner(operand)])
        case ast.UnaryOp(ast.Not(), operand):
            return _applied(lambda values: truth(not any(values.tolist())), [inner(operand)])
        case ast.Compare(left, [sign], [right]) if type(sign) in _COMPARISONS:
            return _compared(_COMPARISONS[type(sign)], inner(left), inner(right))
        case ast.BoolOp(word, operands):
            combine, parts = all if isinstance(word, ast.And) else any, [*map(inner, operands)]
            return lambda: truth(combine(is_true(part()) for part in parts))
        case ast.IfExp(condition, first, second):
            return _applied(_chosen, [inner(condition), inner(first), inner(second)])
        case ast.Subscript(whole, place):
            return _applied(operator.itemgetter(_slice(place)), [inner(whole)])
    raise InputError(f"{ast.unparse(node)!r} is not something that a quantity can say")


def concatenated(parts: Sequence[Quantity]) -> Quantity:
    return parts[0] if len(parts) == 1 else lambda: np.concatenate([part() for part in parts])


def name_of(node: ast.expr) -> str:
    """A name is given bare, or in quotes if it has other characters than letters, digits and underscores."""
    match node:
        case ast.Name(name) | ast.Constant(str() as name):
            return name
    raise InputError(f"{ast.unparse(node)!r} is not a name: put it in quotes")


def number_of(node: ast.expr) -> float:
    """Of a duration or a speed, which is written out."""
    if (value := constant(node)) is None or len(value) != 1 or not LEAST_NUMBER <= value.item() <= 1e3:
        raise InputError(f"{ast.unparse(node)!r} is not a number from 0.001 to 1000")
    return float(value.item())


def _applied(function: Callable[..., Floats], arguments: Sequence[Quantity]) -> Quantity:
    if all(isinstance(each, _Fixed) for each in arguments):
        with np.errstate(all="ignore"):
            return _Fixed(function(*(each() for each in arguments)))
    match arguments:
        case [first, _Fixed(value)]:
            return lambda: function(first(), value)
        case [_Fixed(value), second]:
            return lambda: function(value, second())
        case [only]:
            return lambda: function(only())
        case [first, second]:
            return lambda: function(first(), second())
        case [first, second, third]:
            return lambda: function(first(), second(), third())
    return lambda: function(*(argument() for argument in arguments))


def _arithmetic(function: Callable[[Any, Any], Any], left: Quantity, right: Quantity) -> Quantity:
    """numpy takes a third of the time over a single number if that has no axis."""
    match left, right:
        case _Fixed(), _Fixed():
            pass
        case _Fixed(value), _ if len(value) == 1:
            left = _Fixed(value.squeeze())
        case _, _Fixed(value) if len(value) == 1:
            right = _Fixed(value.squeeze())
    return _applied(function, [left, right])


def _compared(compare: Callable[[Any, Any], Any], left: Quantity, right: Quantity) -> Quantity:
    def holds(first: Floats, second: Floats) -> Floats:
        if len(first) == len(second) == 1:  # as nearly always, and plain numbers are quicker
            return truth(compare(first.item(), second.item()))
        return truth(all(compare(first, second).tolist()))

    return _applied(holds, [left, right])


def constant(node: ast.expr) -> Floats | None:
    match node:
        case ast.Constant(int() | float() as number) if abs(number) < 1e300:
            return np.array([float(number)])
        case ast.Name("pi"):
            return np.array([math.pi])
        case ast.UnaryOp(ast.USub(), operand) if (value := constant(operand)) is not None:
            return -value
        case ast.List(items) if items:
            values = [value for item in items if (value := constant(item)) is not None]
            return np.concatenate(values) if len(values) == len(items) else None
    return None


def _slice(place: ast.expr) -> slice:
    def index(node: ast.expr | None) -> int | None:
        if node is None:
            return None
        if (value := constant(node)) is None or len(value) != 1 or not value.item().is_integer():
            raise InputError(f"{ast.unparse(node)!r} is not a whole number")
        return int(value.item())

    if isinstance(place, ast.Slice):
        return slice(index(place.lower), index(place.upper), index(place.step))
    first = index(place) or 0
    return slice(first, first + 1 or None)
