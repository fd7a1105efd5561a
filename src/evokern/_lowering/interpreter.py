"""Running a program in one compiled call, a row at a time, so that no row's result depends on the others."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numba
import numpy as np

from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector
from evokern._runtime.compiling import OPTIONS, compiled
from evokern._typing import Array, Floats
from evokern.kernels._leaves import loops

_OPERATIONS = (
    *("add", "subtract", "multiply", "divide", "minimum", "maximum", "less", "where"),
    *("exp", "log", "sqrt", "sin", "tanh", "isnan"),
    *("row", "copy", "take", "largest", "matmul", "dots", "distances", "squared_distances"),
)
_ADD, _SUBTRACT, _MULTIPLY, _DIVIDE, _MINIMUM, _MAXIMUM, _LESS, _WHERE = range(8)
_EXP, _LOG, _SQRT, _SIN, _TANH, _ISNAN = range(8, 14)
_ROW, _COPY, _TAKE, _LARGEST, _MATMUL, _DOTS, _DISTANCES, _SQUARED_DISTANCES = range(14, 22)


@dataclass(frozen=True, eq=False)
class Interpreter:
    """An instruction is an operation, then the start and the length of its result and of three arguments.

    A start s is in the workspace, or if negative, at ~s among the constants.
    """

    instructions: Array
    constants: Floats
    workspace: int
    longest: int  # of the vectors
    length: int  # of the result

    @classmethod
    def of(cls, program: Program) -> "Interpreter":
        constants, starts, end = [], {}, 0
        for step in program.steps:
            constants.append((step.data.T if _is_dots(step) else step.data).ravel())
            starts[step], end = ~end, end + step.data.size

        def span(vector: Vector) -> list[int]:
            return [program.places.get(vector, starts[vector]), vector.length]

        def instructions(step: Vector) -> Iterator[list[int]]:
            if step.operation == "join":
                start = program.places[step]
                for part in step.operands:
                    yield [_COPY, start, part.length, *span(part)]
                    start += part.length
            elif step.operation != "constant":
                code = _DOTS if _is_dots(step) else _OPERATIONS.index(step.operation)
                operands = [number for operand in step.operands for number in span(operand)]
                yield [code, *span(step), *operands, starts[step], step.data.size]

        listed = [each for step in program.steps for each in instructions(step)]
        listed.append([_COPY, program.workspace, program.result.length, *span(program.result)])
        table = np.array([(each + [0] * 9)[:9] for each in listed], dtype=np.int64)
        longest = max(step.length for step in program.steps)
        return cls(table, np.concatenate(constants, dtype=float), program.workspace, longest, program.result.length)

    def __call__(self, rows: Floats) -> Floats:
        """Shape (rows, length)."""
        results = np.empty((len(rows), self.length))
        # A copy, since each layout of array, and a read-only one, would be compiled for anew.
        _run(self.instructions, self.constants, self.workspace, self.longest, np.array(rows, float, order="C"), results)
        return results


def _is_dots(step: Vector) -> bool:
    """Whether a product runs faster along its operand than along its result."""
    return step.operation == "matmul" and step.operands[0].length > step.length


# Counting references to each slice would take most of the time, and these allocate nothing.
_inner = numba.njit(**OPTIONS, _nrt=False)  # type: ignore[call-overload]


@compiled
def _run(instructions: Array, constants: Floats, workspace: int, longest: int, rows: Floats, results: Floats) -> None:
    work, spare = np.empty(workspace + results.shape[1]), np.empty(longest)
    for row in range(len(rows)):
        _run_row(instructions, constants, work, spare, rows[row])
        for k in range(results.shape[1]):
            results[row, k] = work[workspace + k]


@_inner
def _run_row(instructions: Array, constants: Floats, work: Floats, spare: Floats, row: Floats) -> None:
    for step in range(len(instructions)):
        code, start, length, first, n_first, second, n_second, third, n_third = instructions[step]
        out = work[start : start + length]
        a = work[first : first + n_first] if first >= 0 else constants[~first : ~first + n_first]
        b = work[second : second + n_second] if second >= 0 else constants[~second : ~second + n_second]
        if code <= _LESS:
            if n_first != n_second:  # loops over equal lengths vectorise
                single = a[0] if n_first == 1 else b[0]
                for k in range(length):
                    spare[k] = single
            _binary(code, spare if n_first < length else a, spare if n_second < length else b, out)
        elif _EXP <= code <= _ISNAN:
            _unary(code, a, out)
        elif code == _ROW:
            for k in range(length):
                out[k] = row[k]
        else:
            c = work[third : third + n_third] if third >= 0 else constants[~third : ~third + n_third]
            _other(code, a, b, c, out)


@_inner
def _binary(code: int, a: Floats, b: Floats, out: Floats) -> None:
    if code == _ADD:
        for k in range(len(out)):
            out[k] = a[k] + b[k]
    elif code == _SUBTRACT:
        for k in range(len(out)):
            out[k] = a[k] - b[k]
    elif code == _MULTIPLY:
        for k in range(len(out)):
            out[k] = a[k] * b[k]
    elif code == _DIVIDE:
        for k in range(len(out)):
            out[k] = a[k] / b[k]
    elif code == _MINIMUM:
        for k in range(len(out)):
            out[k] = a[k] if a[k] < b[k] else b[k]
    elif code == _MAXIMUM:
        for k in range(len(out)):
            out[k] = a[k] if a[k] > b[k] else b[k]
    else:
        for k in range(len(out)):
            out[k] = a[k] < b[k]


@_inner
def _unary(code: int, a: Floats, out: Floats) -> None:
    if code == _EXP:
        loops.exp(a, out)
    elif code == _TANH:
        loops.tanh(a, 0.0, out)
    elif code == _SQRT:
        for k in range(len(out)):
            out[k] = math.sqrt(a[k])
    else:
        for k in range(len(out)):
            out[k] = math.log(a[k]) if code == _LOG else math.sin(a[k]) if code == _SIN else math.isnan(a[k])


@_inner
def _other(code: int, a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    n = len(out)
    if code == _WHERE:
        for k in range(n):
            out[k] = b[min(k, len(b) - 1)] if a[min(k, len(a) - 1)] else c[min(k, len(c) - 1)]
    elif code == _COPY:
        for k in range(n):
            out[k] = a[k]
    elif code == _TAKE:
        for k in range(n):
            out[k] = a[int(b[k])]
    elif code == _LARGEST:
        out[0] = a[0]
        for f in range(len(a)):
            out[0] = max(out[0], a[f])
    elif code == _DOTS:
        for k in range(n):
            column, total = b[k * len(a) : (k + 1) * len(a)], 0.0
            for f in range(len(a)):
                total += a[f] * column[f]
            out[k] = total
    else:
        for k in range(n):
            out[k] = 0.0
        for f in range(len(a)):
            if code == _MATMUL:
                x, line = a[f], b[f * n : (f + 1) * n]
                for k in range(n):
                    out[k] += x * line[k]
            else:
                x, cap, line = a[f], b[f * (n + 1)], b[f * (n + 1) + 1 : (f + 1) * (n + 1)]
                if code == _SQUARED_DISTANCES and cap == loops.NO_CAP:
                    for k in range(n):
                        out[k] += (x - line[k]) ** 2
                else:
                    for k in range(n):
                        out[k] += loops._gap(x, line[k], cap, code == _SQUARED_DISTANCES)
