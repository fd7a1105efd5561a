"""An expression as a list of steps, which compiled loops evaluate and differentiate in its constants."""

import math
from collections.abc import Sequence

import numpy as np

from evokern._expressions.primitives import DEFINITIONS, PRIMITIVES
from evokern._expressions.tree import Call, Column, Constant, Expression, Level, Number
from evokern._runtime.compiling import compiled
from evokern._typing import Floats

CODES = {name: code for code, name in enumerate(PRIMITIVES)}
_ADD, _MULTIPLY, _SUBTRACT, _DIVIDE, _POWER, _EXP, _LOG, _SQRT, _SIN, _TANH, _ARCTAN, _MAX, _LESS = CODES.values()
NUMBER, COLUMN, _LEVEL, CONSTANT = range(-4, 0)


def record(expression: Expression, names: Sequence[str]) -> Floats:
    """A row for each step: its operation, its two operands, and whether it varies with the constants in `names`."""
    steps: list[tuple[int, float, float, bool]] = []

    def add(node: Expression) -> int:
        if type(node) is Call:
            if node.function in DEFINITIONS:
                return add(DEFINITIONS[node.function](*node.operands))
            first = add(node.operands[0])
            second = add(node.operands[1]) if len(node.operands) > 1 else first
            steps.append((CODES[node.function], first, second, steps[first][3] or steps[second][3]))
        elif type(node) is Constant:
            steps.append((CONSTANT, names.index(node.name), 0, True))
        elif type(node) is Column:
            steps.append((COLUMN, node.position, 0, False))
        elif type(node) is Number:
            steps.append((NUMBER, 0, node.value, False))
        else:
            assert isinstance(node, Level)
            steps.append((_LEVEL, node.column.position, node.code, False))
        return len(steps) - 1

    add(expression)
    return np.array(steps, dtype=float)


@compiled
def forward(tape: Floats, columns: Floats, constants: Floats, values: Floats, slopes: Floats, is_first: bool) -> None:
    """Fills each step's `values`, and in `slopes` the derivative in it of the one step that uses it."""
    for step in range(len(tape)):
        if not (is_first or tape[step, 3]):
            continue
        operation, a, number, out = int(tape[step, 0]), int(tape[step, 1]), tape[step, 2], values[step]
        if operation in (NUMBER, CONSTANT):
            out[:] = number if operation == NUMBER else constants[a]
        elif operation < 0:
            for i in range(len(out)):
                out[i] = columns[a, i] if operation == COLUMN else columns[a, i] == number
        else:
            b = int(number)
            x, y, in_x, in_y = values[a], values[b], slopes[a], slopes[b]
            if operation == _ADD:  # the commonest two have loops of their own, which are vectorised
                for i in range(len(out)):
                    out[i], in_x[i], in_y[i] = x[i] + y[i], 1.0, 1.0
            elif operation == _MULTIPLY:
                for i in range(len(out)):
                    out[i], in_x[i], in_y[i] = x[i] * y[i], y[i], x[i]
            else:
                for i in range(len(out)):
                    out[i], slope, in_y[i] = _apply(operation, x[i], y[i], not tape[b, 3])
                    in_x[i] = slope  # last, as a function's one operand stands for both


@compiled
def backward(tape: Floats, slopes: Floats, roots: Floats, jacobian: Floats) -> None:
    """After `forward`, adds the derivatives in the constants, times `roots`, to the rows of `jacobian`."""
    for i in range(len(roots)):
        slopes[-1, i] = roots[i]
    for step in range(len(tape) - 1, -1, -1):
        own, a, b = slopes[step], int(tape[step, 1]), int(tape[step, 2])
        if tape[step, 0] == CONSTANT:
            for i in range(len(own)):  # an infinite slope times a zero, as at a dose of 0, is a flat place
                jacobian[a, i] += own[i] if abs(own[i]) < math.inf else 0.0
        elif tape[step, 3]:
            for operand in (a, b):
                if tape[operand, 3]:
                    for i in range(len(own)):
                        slopes[operand, i] *= own[i]
                if a == b:
                    break


@compiled
def _apply(operation: int, x: float, y: float, is_given: bool) -> tuple[float, float, float]:
    """The value, and its slopes in x and in y. That in y is not needed if y `is_given`."""
    if operation == _EXP:
        value = math.exp(x)
        return value, value, 0.0
    if operation == _SUBTRACT:
        return x - y, 1.0, -1.0
    if operation == _DIVIDE:
        return x / y, 1 / y, -x / y / y
    if operation == _POWER:
        if is_given and (y == 2 or y == -1):
            return (x * x, 2 * x, 0.0) if y == 2 else (1 / x, -1 / x / x, 0.0)
        if x > 0:
            log = math.log(x)
            value = math.exp(y * log)
            return value, y * value / x, value * log
        value = x**y
        return value, y * value / x if x else 1.0 * (y == 1), 0.0
    if operation == _LOG:
        return np.log(x), 1 / x, 0.0
    if operation == _SQRT:
        return np.sqrt(x), 0.5 / np.sqrt(x), 0.0
    if operation == _SIN:
        return math.sin(x), math.cos(x), 0.0
    if operation == _TANH:
        value = math.tanh(x)
        return value, 1 - value * value, 0.0
    if operation == _ARCTAN:
        return math.atan(x), 1 / (1 + x * x), 0.0
    if operation == _MAX:
        return (y, 0.0, 1.0) if x < y or y != y else (x, 1.0, 0.0)
    return 1.0 * (x < y), 0.0, 0.0
