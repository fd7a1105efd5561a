"""Expressions in one row of a table. Each stands for a vector of fixed length, and records how to compute it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

import numpy as np

from evokern._typing import Array, Floats

Unary = Literal["exp", "log", "sqrt", "sin", "tanh", "isnan"]
Binary = Literal["add", "subtract", "multiply", "divide", "minimum", "maximum", "less"]
Operation = (
    Literal["row", "constant", "where", "take", "join", "largest", "matmul", "distances", "squared_distances"]
    | Unary
    | Binary
)


class CannotLower(ValueError):
    """Its message names the part of a model that no program can express."""


@dataclass(frozen=True, eq=False)
class Vector:
    """In elementwise operations a vector of length 1 stands for any length, and truth is 1 or 0."""

    operation: Operation
    length: int
    operands: tuple["Vector", ...] = ()
    data: Array = field(default_factory=lambda: np.empty(0))  # a constant's values, positions to take, or a matrix
    serial: int = field(default_factory=count().__next__)  # so operands sort before their users

    __array_ufunc__ = None  # so that an array on the left defers to __radd__ and the like

    def __add__(self, other: "Operand") -> "Vector":
        return self if self._is_neutral(other, 0) else elementwise("add", self, other)

    def __sub__(self, other: "Operand") -> "Vector":
        return self if self._is_neutral(other, 0) else elementwise("subtract", self, other)

    def __mul__(self, other: "Operand") -> "Vector":
        return self if self._is_neutral(other, 1) else elementwise("multiply", self, other)

    def __truediv__(self, other: "Operand") -> "Vector":
        return self if self._is_neutral(other, 1) else elementwise("divide", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: "Operand") -> "Vector":
        return elementwise("subtract", other, self)

    def __rtruediv__(self, other: "Operand") -> "Vector":
        return elementwise("divide", other, self)

    def __matmul__(self, matrix: Floats) -> "Vector":
        """For a matrix of shape (length, results), or a plain vector."""
        matrix = np.reshape(matrix, (self.length, -1))
        return Vector("matmul", matrix.shape[1], (self,), np.ascontiguousarray(matrix, dtype=float))

    def __getitem__(self, chosen: int | slice | Array | list[int]) -> "Vector":
        positions = np.atleast_1d(np.arange(self.length)[chosen])
        if np.array_equal(positions, np.arange(self.length)):
            return self
        return Vector("take", len(positions), (self,), positions)

    def sum(self) -> "Vector":
        return self @ np.ones(self.length)

    def max(self) -> "Vector":
        return Vector("largest", 1, (self,))

    def clip(self, low: Floats | float | None = None, high: Floats | float | None = None) -> "Vector":
        above = self if low is None or np.all(low == -np.inf) else elementwise("maximum", self, low)
        return above if high is None or np.all(high == np.inf) else elementwise("minimum", above, high)

    def _is_neutral(self, other: "Operand", neutral: float) -> bool:
        if isinstance(other, np.ndarray):
            return other.size in (1, self.length) and bool((other == neutral).all())
        return other == neutral


Operand = Vector | Floats | float


def constant(values: Operand) -> Vector:
    if isinstance(values, Vector):
        return values
    return Vector("constant", np.size(values), data=np.array(values, dtype=float).ravel())


def elementwise(operation: Operation, *operands: Operand) -> Vector:
    vectors = tuple(map(constant, operands))
    length = max(vector.length for vector in vectors)
    assert all(vector.length in (1, length) for vector in vectors)  # compiled loops check no bounds
    return Vector(operation, length, vectors)


def exp(x: Vector) -> Vector:
    return elementwise("exp", x)


def log(x: Vector) -> Vector:
    return elementwise("log", x)


def sqrt(x: Vector) -> Vector:
    return elementwise("sqrt", x)


def sin(x: Vector) -> Vector:
    return elementwise("sin", x)


def tanh(x: Vector) -> Vector:
    return elementwise("tanh", x)


def isnan(x: Vector) -> Vector:
    return elementwise("isnan", x)


def less(a: Operand, b: Operand) -> Vector:
    return elementwise("less", a, b)


def where(condition: Vector, chosen: Operand, otherwise: Operand) -> Vector:
    return elementwise("where", condition, chosen, otherwise)


def join(parts: Sequence[Vector]) -> Vector:
    return parts[0] if len(parts) == 1 else Vector("join", sum(part.length for part in parts), tuple(parts))


def distances(x: Vector, centres: Floats, caps: Floats, *, squared: bool) -> Vector:
    """For each column k of `centres`, the sum over f of min(|x[f] - centres[f, k]|, caps[f]), or of its square.

    Each row of its `data` is a feature's cap, and then its values at the centres.
    """
    operation: Operation = "squared_distances" if squared else "distances"
    return Vector(operation, centres.shape[1], (x,), np.ascontiguousarray(np.column_stack([caps, centres])))
