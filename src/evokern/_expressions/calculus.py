"""The value of an expression, its derivatives, and its coefficients where it is linear."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evokern._expressions.functions import FUNCTIONS
from evokern._expressions.tree import ONE, ZERO, Call, Column, Constant, Expression, Level, Number
from evokern._typing import Floats


def evaluate(expression: Expression, values: Floats, constants: Mapping[str, Any] | None = None) -> Floats:
    """The value for each row of `values`, shape (..., columns), where a category is given by its codes.

    It is NaN or infinite where the expression is undefined, with no warning. Constants may be arrays that broadcast.
    """

    def value(node: Expression) -> Any:
        match node:
            case Number():
                return node.value
            case Constant():
                return (constants or {})[node.name]
            case Column():
                return values[..., node.position]
            case Level():
                return 1.0 * (values[..., node.column.position] == node.code)
        assert isinstance(node, Call)
        return FUNCTIONS[node.function].values(*map(value, node.operands))

    with np.errstate(all="ignore"):
        return value(expression) + np.zeros(values.shape[:-1])


def derivative(expression: Expression, variable: Column | Constant) -> Expression:
    """A step, such as a comparison or a level, counts as flat."""
    if not isinstance(expression, Call):
        return ONE if expression == variable else ZERO
    total: Expression = ZERO
    for operand, slope in zip(
        expression.operands, FUNCTIONS[expression.function].slopes(*expression.operands), strict=True
    ):
        total += slope * derivative(operand, variable)
    return total


def linear_form(expression: Expression, width: int) -> tuple[Floats, float] | None:
    """The coefficient of each of `width` columns and the constant term, or None if the expression is not linear."""
    if not is_linear(expression, set(expression.find(Column))) or expression.find(Constant):
        return None
    origin, coefficients = np.zeros(width), np.zeros(width)
    for column in expression.find(Column):
        coefficients[column.position] = evaluate(derivative(expression, column), origin)
    return coefficients, float(evaluate(expression, origin))


def is_linear(expression: Expression, variables: set[Column] | set[Constant]) -> bool:
    """Whether it is a sum of the variables, each times something free of them, plus something free of them."""

    def degree(node: Expression) -> int:
        degrees = list(map(degree, node.operands))
        match node, degrees:
            case Call("+" | "-" | "negative"), _:
                return max(degrees)
            case (Call("*"), _) | (Call("/"), [_, 0]):
                return sum(degrees)
        return 2 if any(degrees) else int(not degrees and node in variables)

    return degree(expression) <= 1
