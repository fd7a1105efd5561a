"""The expression type, and the contract by which it is evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import singledispatch
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from evokern._typing import Floats
from evokern.kernels._columns import Label, labels_of
from evokern.kernels._constants import Constants
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

if TYPE_CHECKING:
    from evokern.kernels._leaf import Leaf

Pullback = Callable[[Floats], Floats]

_DIAGONAL_TILE = 64


class Evaluator(ABC):
    """A kernel bound to two sets of rows, computed one cache-sized tile at a time."""

    @abstractmethod
    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        """The tile, which the caller must not change, and its pullback.

        Given weights W of the tile's shape, the pullback returns G of shape (rows, constants), where
        G[i, c] = sum over k of W[i, k] dK[i, k] / d(constant c), in its log unless it is signed.
        """

    def values(self, rows: slice, columns: slice) -> Floats:
        """The tile, as a new array that the caller may change."""
        return self.trace(rows, columns)[0]

    def diagonal(self, count: int) -> Floats:
        """k(x, x), where both sets are the same `count` rows."""
        return np.concatenate([self.values(rows, rows).diagonal() for rows in spans(0, count, _DIAGONAL_TILE)])


class Kernel(ABC):
    """An immutable, hashable kernel expression. Combine kernels and numbers with `+` and `*`.

    `str(kernel)` is a formula that `parse` reads back exactly; `f"{kernel:.3}"` rounds and shortens it for display.
    """

    __array_ufunc__ = None  # so that a NumPy number on the left defers to __radd__ and __rmul__

    @property
    @abstractmethod
    def is_positive_semidefinite(self) -> bool:
        """Whether every Gram matrix of this kernel is certain to be positive semi-definite."""

    @property
    def children(self) -> tuple["Kernel", ...]:
        return ()

    def with_children(self, *children: "Kernel") -> "Kernel":
        """This node over other operands."""
        return self

    def nodes(self) -> Iterator["Kernel"]:
        """Every node, depth first, starting with this one."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def leaves(self) -> list["Leaf"]:
        """The leaves that act on columns, from left to right."""
        return [leaf for child in self.children for leaf in child.leaves()]

    @property
    def size(self) -> int:
        """The number of nodes."""
        return 1 + sum(child.size for child in self.children)

    @property
    def depth(self) -> int:
        """The number of levels; a leaf has depth 1."""
        return 1 + max((child.depth for child in self.children), default=0)

    @property
    def used_columns(self) -> tuple[Label, ...] | None:
        """The columns that the formula names, transformed or not; None if a leaf acts on all of them."""
        leaves = self.leaves()
        if any(leaf.columns is None for leaf in leaves):
            return None
        return tuple(dict.fromkeys(label for leaf in leaves for column in leaf.columns for label in labels_of(column)))

    def simplify(self) -> "Kernel":
        """The same function in canonical form: a sorted sum of scaled, sorted products."""
        return simplified(self)

    def terms(self) -> list["Kernel"]:
        """The additive terms of the canonical form."""
        return additive_terms(self)

    def describe(self) -> list[str]:
        """Each of `terms` in plain words, such as "a smooth effect of cement and water together"."""
        return [in_words(term) for term in self.terms()]

    def to_latex(self, digits: int = 3) -> str:
        """The formula for LaTeX's math mode, rounded, and with long lists cut short."""
        if digits < 1:
            raise ValueError(f"digits must be at least 1; got {digits!r}.")
        return in_latex(self, digits)

    def to_sklearn(self, columns: Iterable[str] | None = None) -> Any:
        """The equal kernel of `sklearn.gaussian_process`, for numeric columns; a ValueError where there is none.

        `columns` are the names of X's columns in order, by which the names in the formula become positions.
        """
        return in_sklearn(self, None if columns is None else list(columns))

    def _repr_latex_(self) -> str:
        return f"${self.to_latex()}$"

    def __call__(self, A: Any, B: Any = None) -> Any:
        """The matrix of kernel values between the rows of two arrays or data frames; a number for two vectors."""
        return called(self, A, A if B is None else B)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        return added(self, other) if isinstance(other, Kernel | Real) else NotImplemented

    def __radd__(self, other: float) -> "Kernel":
        return self if other == 0 else self + other  # the built-in sum starts from 0

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        return multiplied(self, other) if isinstance(other, Kernel | Real) else NotImplemented

    def __rmul__(self, other: float) -> "Kernel":
        return self.__mul__(other)

    def __format__(self, spec: str) -> str:
        return as_formula(self, spec)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return format(self)

    @abstractmethod
    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        """Prepare to evaluate a resolved kernel between two sets of rows."""

    def _resolve(self, statistics: Statistics) -> "Kernel":
        """Check the kernel against the table, and set the constants that were left out."""
        return self.with_children(*(child._resolve(statistics) for child in self.children))

    def _constants(self, statistics: Statistics) -> list[Constants]:
        """The tunable constants in the order that pullbacks use: the children's, then the node's own."""
        return [group for child in self.children for group in child._constants(statistics)]

    def _with_constants(self, values: Iterator[float]) -> "Kernel":
        return self.with_children(*[child._with_constants(values) for child in self.children])


def _operation() -> Any:
    """A function of whole expressions. It knows every kind of node, so a later module registers it for `Kernel`."""

    @singledispatch
    def operation(kernel: object, *arguments: Any) -> Any:
        raise TypeError(f"Expected a kernel; got {kernel!r}.")

    return operation


added, multiplied, simplified, additive_terms, called = (_operation() for _ in range(5))
as_formula, in_words, in_latex, in_sklearn = (_operation() for _ in range(4))


def no_gradient(weights: Floats) -> Floats:
    """The pullback of a node without tunable constants."""
    return np.empty((len(weights), 0))


def row_sums(first: Floats, second: Floats) -> Floats:
    """The row sums of an elementwise product, as a column."""
    return np.einsum("ik,ik->i", first, second)[:, None]


def tile_shape(rows: slice, columns: slice) -> tuple[int, int]:
    return rows.stop - rows.start, columns.stop - columns.start


def spans(start: int, stop: int, length: int) -> Iterator[slice]:
    return (slice(first, min(first + length, stop)) for first in range(start, stop, length))
