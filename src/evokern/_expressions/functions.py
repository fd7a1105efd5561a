"""The operators and functions that an expression may use, each with its values and its slopes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evokern._expressions.tree import Expression, Number, Operand, call
from evokern._typing import Floats


@dataclass(frozen=True)
class Function:
    """`slopes` takes the operands, and gives the derivative in each. An `arity` of None means any number of them."""

    arity: int | None
    values: Callable[..., Any]
    slopes: Callable[..., tuple[Operand, ...]]


def _comparison(test: np.ufunc) -> Function:
    return Function(2, lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b)), lambda a, b: (0, 0))


def _count(*operands: Floats) -> Any:
    return sum(np.abs(np.sign(operand)) for operand in operands)


def _power_slopes(base: Expression, exponent: Expression) -> tuple[Operand, Operand]:
    lowered = exponent.value - 1 if isinstance(exponent, Number) else exponent - 1
    # A dose of zero stays zero whatever the exponent, where the plain formula would give 0 * log(0).
    return exponent * base**lowered, base**exponent * call("log", base + call("==", base, 0))


COMPARISONS = {
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
}

NAMED = {
    "exp": Function(1, np.exp, lambda x: (call("exp", x),)),
    "log": Function(1, np.log, lambda x: (1 / x,)),
    "log10": Function(1, np.log10, lambda x: (np.log10(np.e).item() / x,)),
    "sqrt": Function(1, np.sqrt, lambda x: (0.5 / call("sqrt", x),)),
    "sin": Function(1, np.sin, lambda x: (call("cos", x),)),
    "cos": Function(1, np.cos, lambda x: (-call("sin", x),)),
    "tan": Function(1, np.tan, lambda x: (1 / call("cos", x) ** 2,)),
    "sinh": Function(1, np.sinh, lambda x: (call("cosh", x),)),
    "cosh": Function(1, np.cosh, lambda x: (call("sinh", x),)),
    "tanh": Function(1, np.tanh, lambda x: (1 - call("tanh", x) ** 2,)),
    "arcsin": Function(1, np.arcsin, lambda x: (1 / call("sqrt", 1 - x**2),)),
    "arctan": Function(1, np.arctan, lambda x: (1 / (1 + x**2),)),
    "abs": Function(1, np.abs, lambda x: (call(">", x, 0) - call("<", x, 0),)),
    "min": Function(2, np.minimum, lambda a, b: (call("<=", a, b), call(">", a, b))),
    "max": Function(2, np.maximum, lambda a, b: (call(">=", a, b), call("<", a, b))),
    "count": Function(None, _count, lambda *operands: (0,) * len(operands)),
}

FUNCTIONS = {
    "+": Function(2, np.add, lambda a, b: (1, 1)),
    "-": Function(2, np.subtract, lambda a, b: (1, -1)),
    "*": Function(2, np.multiply, lambda a, b: (b, a)),
    "/": Function(2, np.divide, lambda a, b: (1 / b, -a / b / b)),
    "**": Function(2, np.power, _power_slopes),
    "negative": Function(1, np.negative, lambda x: (-1,)),
    **COMPARISONS,
    **NAMED,
}
