"""Every function in terms of a few, so that compiled code and exported programs need to know only those."""

import math
from collections.abc import Callable

from evokern._expressions.tree import ZERO, Expression, call

PRIMITIVES = ("+", "*", "-", "/", "**", "exp", "log", "sqrt", "sin", "tanh", "arctan", "max", "<")

DEFINITIONS: dict[str, Callable[..., Expression]] = {
    "negative": lambda x: call("*", -1, x),
    "log10": lambda x: call("log", x) / math.log(10),
    "cos": lambda x: call("sin", x + math.pi / 2),
    "tan": lambda x: call("sin", x) / call("cos", x),
    "sinh": lambda x: call("tanh", x) * call("cosh", x),
    "cosh": lambda x: (call("exp", x) + call("exp", -x)) / 2,
    "arcsin": lambda x: 2 * call("arctan", x / (1 + call("sqrt", 1 - x * x))),
    "abs": lambda x: call("max", x, -x),
    "min": lambda a, b: -call("max", -a, -b),
    ">": lambda a, b: call("<", b, a),
    "<=": lambda a, b: 1 - call("<", b, a),
    ">=": lambda a, b: 1 - call("<", a, b),
    "!=": lambda a, b: call("<", a, b) + call("<", b, a),
    "==": lambda a, b: 1 - call("!=", a, b),
    "count": lambda *operands: sum((call("!=", operand, 0) for operand in operands), ZERO),
}
