"""What becomes of an export in a runtime that has only 32-bit floats, as OpenVINO and TensorRT do."""

from collections.abc import Callable

import numpy as np

from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector
from evokern._typing import Array, Floats

_SAMPLE_ROWS = 16


def single_precision_gap(program: Program, rows: Floats) -> Floats:
    """For each of the program's outputs, the most that single precision moves it on a sample of these rows."""
    sample = rows[:: -(-len(rows) // _SAMPLE_ROWS)]
    with np.errstate(all="ignore"):
        gaps = np.abs(evaluate(program, sample, np.float32) - evaluate(program, sample, np.float64))
    return np.where(np.isnan(gaps), np.inf, gaps).max(axis=0)


@np.errstate(all="ignore")  # A branch that is not taken may divide by zero.
def evaluate(program: Program, rows: Floats, dtype: type) -> Array:
    """The result for each row, with every number and every step in this type."""
    values: dict[Vector, Array] = {}
    last_user = {operand: step for step in program.steps for operand in step.operands}
    for step in program.steps:
        data: Array = step.data if step.operation == "take" else step.data.astype(dtype)
        operands = [values[operand] for operand in step.operands]
        result = rows if step.operation == "row" else _step(step.operation, data, operands)
        values[step] = np.broadcast_to(result.astype(dtype, copy=False), (len(rows), step.length))
        for operand in {operand for operand in step.operands if last_user[operand] is step}:
            del values[operand]
    return values[program.result]


def _step(operation: str, data: Array, operands: list[Array]) -> Array:
    match operation:
        case "constant":
            return data
        case "join":
            return np.hstack(operands)
        case "where":
            return np.where(operands[0] > 0, *operands[1:])
        case "take":
            return operands[0][:, data]
        case "largest":
            return operands[0].max(axis=1, keepdims=True)
        case "matmul":
            return operands[0] @ data
        case "distances" | "squared_distances":
            power = 1 if operation == "distances" else 2
            features = zip(operands[0].T, data[:, 0], data[:, 1:], strict=True)
            return np.asarray(sum(np.minimum(abs(x[:, None] - at), cap) ** power for x, cap, at in features))
    function: Callable[..., Array] = getattr(np, operation)
    return function(*operands)
