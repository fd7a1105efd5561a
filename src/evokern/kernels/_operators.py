"""The operators that combine kernels, and the constant kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from evokern._priors import AMPLITUDE
from evokern._typing import Floats
from evokern.kernels._base import (
    Evaluator,
    Kernel,
    Pullback,
    added,
    multiplied,
    no_gradient,
    row_sums,
    tile_shape,
)
from evokern.kernels._columns import changed
from evokern.kernels._constants import Constants, finite_number
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaves import loops
from evokern.kernels._statistics import Statistics


class _WithNumber(Kernel):
    """A node with one number of its own, which is tunable when positive."""

    value: float

    def __post_init__(self) -> None:
        _check_operands(self)
        object.__setattr__(self, "value", finite_number(f"The number in a {type(self).__name__}", self.value))

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.value >= 0 and all(child.is_positive_semidefinite for child in self.children)

    def _constants(self, statistics: Statistics) -> list[Constants]:
        own = [Constants("scale", np.array([self.value]), np.ones(1), AMPLITUDE)] if self.value > 0 else []
        return super()._constants(statistics) + own

    def _with_constants(self, values: Iterator[float]) -> Kernel:
        node = self.with_children(*[child._with_constants(values) for child in self.children])
        return changed(node, value=next(values) if self.value > 0 else self.value)


@dataclass(frozen=True, repr=False)
class Constant(_WithNumber):
    """k(a, b) = value."""

    value: float = 1.0

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _ConstantTiles(self.value)


@dataclass(frozen=True, repr=False)
class _Adjusted(_WithNumber):
    kernel: Kernel
    value: float

    @property
    def children(self) -> tuple[Kernel, ...]:
        return (self.kernel,)

    def with_children(self, *children: Kernel) -> Self:
        return type(self)(children[0], self.value)


class Scale(_Adjusted):
    """`value * kernel`."""

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _ScaleTiles(self.kernel._bind(left, right), self.value)


class Shift(_Adjusted):
    """`kernel + value`."""

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _SumTiles(self.kernel._bind(left, right), _ConstantTiles(self.value))


@dataclass(frozen=True, repr=False)
class _Binary(Kernel):
    left: Kernel
    right: Kernel

    def __post_init__(self) -> None:
        _check_operands(self)

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.left.is_positive_semidefinite and self.right.is_positive_semidefinite

    @property
    def children(self) -> tuple[Kernel, ...]:
        return self.left, self.right

    def with_children(self, *children: Kernel) -> Self:
        return type(self)(*children)


class Sum(_Binary):
    """`left + right`."""

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _SumTiles(self.left._bind(left, right), self.right._bind(left, right))


class Product(_Binary):
    """`left * right`."""

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _ProductTiles(self.left._bind(left, right), self.right._bind(left, right))


@dataclass(frozen=True, repr=False)
class Exp(Kernel):
    """`exp(kernel)`."""

    kernel: Kernel

    def __post_init__(self) -> None:
        _check_operands(self)

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.kernel.is_positive_semidefinite

    @property
    def children(self) -> tuple[Kernel, ...]:
        return (self.kernel,)

    def with_children(self, *children: Kernel) -> Self:
        return type(self)(*children)

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return _ExpTiles(self.kernel._bind(left, right))


def exp(kernel: Kernel) -> Kernel:
    """The kernel whose values are the exponentials of another's."""
    return Exp(kernel)


@added.register(Kernel)
def _added(kernel: Kernel, other: Kernel | float) -> Kernel:
    return Sum(kernel, other) if isinstance(other, Kernel) else Shift(kernel, float(other))


@multiplied.register(Kernel)
def _multiplied(kernel: Kernel, other: Kernel | float) -> Kernel:
    return Product(kernel, other) if isinstance(other, Kernel) else Scale(kernel, float(other))


def _check_operands(node: Kernel) -> None:
    for child in node.children:
        if not isinstance(child, Kernel):
            raise TypeError(f"{type(node).__name__} applies to kernels; got {child!r}.")


@dataclass
class _ConstantTiles(Evaluator):
    value: float

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        def pullback(weights: Floats) -> Floats:
            return self.value * weights.sum(axis=1, keepdims=True)

        return np.full(tile_shape(rows, columns), self.value), pullback if self.value > 0 else no_gradient


@dataclass
class _ScaleTiles(Evaluator):
    inner: Evaluator
    factor: float

    def values(self, rows: slice, columns: slice) -> Floats:
        tile = self.inner.values(rows, columns)
        tile *= self.factor
        return tile

    def diagonal(self, count: int) -> Floats:
        return self.inner.diagonal(count) * self.factor

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        tile, inner = self.inner.trace(rows, columns)

        def pullback(weights: Floats) -> Floats:
            own = row_sums(weights, tile) if self.factor > 0 else no_gradient(weights)
            return self.factor * np.concatenate([inner(weights), own], axis=1)

        return self.factor * tile, pullback


@dataclass
class _SumTiles(Evaluator):
    left: Evaluator
    right: Evaluator

    def values(self, rows: slice, columns: slice) -> Floats:
        tile = self.left.values(rows, columns)
        tile += self.right.values(rows, columns)
        return tile

    def diagonal(self, count: int) -> Floats:
        return self.left.diagonal(count) + self.right.diagonal(count)

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        (first, left), (second, right) = self.left.trace(rows, columns), self.right.trace(rows, columns)
        return first + second, lambda weights: np.concatenate([left(weights), right(weights)], axis=1)


@dataclass
class _ProductTiles(Evaluator):
    left: Evaluator
    right: Evaluator

    def values(self, rows: slice, columns: slice) -> Floats:
        tile = self.left.values(rows, columns)
        tile *= self.right.values(rows, columns)
        return tile

    def diagonal(self, count: int) -> Floats:
        return self.left.diagonal(count) * self.right.diagonal(count)

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        (first, left), (second, right) = self.left.trace(rows, columns), self.right.trace(rows, columns)
        return first * second, lambda weights: np.concatenate([left(weights * second), right(weights * first)], axis=1)


@dataclass
class _ExpTiles(Evaluator):
    inner: Evaluator

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        exponent, inner = self.inner.trace(rows, columns)
        tile = np.empty(exponent.shape)
        loops.exp(exponent.ravel(), tile.ravel())
        return tile, lambda weights: inner(weights * tile)
