"""An expression with its constants filled in, as a vector of length 1."""

from collections.abc import Callable

import numpy as np

from evokern._expressions.calculus import evaluate
from evokern._expressions.primitives import DEFINITIONS
from evokern._expressions.tree import Call, Column, Expression, Level
from evokern._lowering.vectors import Vector, constant, elementwise, exp, less, log, sin, sqrt, tanh

_HALVINGS, _SERIES_TERMS = 3, 11


def lowered(expression: Expression, values: Vector) -> Vector:
    """`values` is a row of the table."""
    known: dict[Expression, Vector] = {}

    def lower(node: Expression) -> Vector:
        if node not in known:
            known[node] = afresh(node)
        return known[node]

    def afresh(node: Expression) -> Vector:
        if isinstance(node, Column):
            return values[node.position]
        if isinstance(node, Level):
            return _equal(lower(node.column), node.code)
        if not node.find(Column):
            return constant(evaluate(node, np.empty(0)))
        assert isinstance(node, Call)
        if node.function in DEFINITIONS:
            return lower(DEFINITIONS[node.function](*node.operands))
        return _OPERATIONS[node.function](*map(lower, node.operands))

    return lower(expression)


def _equal(x: Vector, value: float) -> Vector:
    return 1 - less(x, value) - less(value, x)


def _power(base: Vector, exponent: Vector) -> Vector:
    if exponent.operation == "constant" and (power := float(exponent.data[0])).is_integer():
        whole = _whole_power(base, int(abs(power)))  # so that the base may be negative
        return whole if power >= 0 else 1 / whole
    is_zero = _equal(base, 0.0)  # a spreadsheet has no log of 0
    return exp(exponent * log(base + is_zero * 1e-300)) * (1 - is_zero * less(0.0, exponent))


def _whole_power(base: Vector, power: int) -> Vector:
    if power < 2:
        return base if power else constant(1.0)
    half = _whole_power(base * base, power // 2)
    return half * base if power % 2 else half


def _arctan(x: Vector) -> Vector:
    """ONNX Runtime has it only in single precision. Halving the angle makes its series converge at once."""
    for _ in range(_HALVINGS):
        x = x / (sqrt(x * x + 1) + 1)
    series = constant(0.0)
    for k in reversed(range(_SERIES_TERMS)):
        series = 1 / (2 * k + 1) - x * x * series
    return x * series * 2.0**_HALVINGS


_OPERATIONS: dict[str, Callable[..., Vector]] = {
    "+": Vector.__add__,
    "-": Vector.__sub__,
    "*": Vector.__mul__,
    "/": Vector.__truediv__,
    "**": _power,
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "sin": sin,
    "tanh": tanh,
    "arctan": _arctan,
    "max": lambda a, b: elementwise("maximum", a, b),
    "<": less,
}
