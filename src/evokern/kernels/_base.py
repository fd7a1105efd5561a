"""The expression type, and the contract by which it is evaluated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evokern._typing import Floats
from evokern.kernels._columns import Label, label_of
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

if TYPE_CHECKING:
    from evokern.kernels._leaf import Leaf

Pullback = Callable[[Floats], Floats]


class Evaluator(ABC):
    """A kernel bound to two sets of rows, computed one cache-sized tile at a time."""

    @abstractmethod
    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        """The tile, which the caller must not change, and its pullback.

        Given weights W of the tile's shape, the pullback returns G of shape (rows, constants), where
        G[i, c] = sum over k of W[i, k] dK[i, k] / dlog(constant c).
        """

    def values(self, rows: slice, columns: slice) -> Floats:
        """The tile, as a new array that the caller may change."""
        return self.trace(rows, columns)[0]


class Constants(NamedTuple):
    """One tunable field of a node: a single value, or one per column."""

    name: str
    values: Floats
    typical: Floats  # what the data would suggest before any tuning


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
        """The columns that the formula names, ranked or not; None if a leaf acts on all of them."""
        leaves = self.leaves()
        if any(leaf.columns is None for leaf in leaves):
            return None
        return tuple(dict.fromkeys(label_of(column) for leaf in leaves for column in leaf.columns or ()))

    def simplify(self) -> "Kernel":
        """The same function in canonical form: a sorted sum of scaled, sorted products."""
        from evokern.kernels._canonical import simplify

        return simplify(self)

    def terms(self) -> list["Kernel"]:
        """The additive terms of the canonical form."""
        from evokern.kernels._canonical import terms

        return terms(self)

    def describe(self) -> list[str]:
        """Each of `terms` in plain words, such as "a smooth effect of cement and water together"."""
        from evokern.kernels._text.sentences import ColumnFacts, sentence

        return [sentence(term, ColumnFacts()) for term in self.terms()]

    def to_latex(self, digits: int = 3) -> str:
        """The formula for LaTeX's math mode, rounded, and with long lists cut short."""
        from evokern.kernels._text.latex import latex

        if digits < 1:
            raise ValueError(f"digits must be at least 1; got {digits!r}.")
        return latex(self, digits)

    def to_sklearn(self, columns: Iterable[str] | None = None) -> Any:
        """The equal kernel of `sklearn.gaussian_process`, for numeric columns; a ValueError where there is none.

        `columns` are the names of X's columns in order, by which the names in the formula become positions.
        """
        from evokern.kernels._gaussian_process import export

        return export(self, None if columns is None else list(columns))

    def _repr_latex_(self) -> str:
        return f"${self.to_latex()}$"

    def __call__(self, A: Any, B: Any = None) -> Any:
        """The matrix of kernel values between the rows of two arrays or data frames; a number for two vectors."""
        from evokern.kernels._direct import call

        return call(self, A, A if B is None else B)

    def __add__(self, other: "Kernel | float") -> "Kernel":
        from evokern.kernels._operators import Shift, Sum

        if isinstance(other, Kernel):
            return Sum(self, other)
        return Shift(self, float(other)) if isinstance(other, Real) else NotImplemented

    def __radd__(self, other: float) -> "Kernel":
        return self if other == 0 else self + other  # the built-in sum starts from 0

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        from evokern.kernels._operators import Product, Scale

        if isinstance(other, Kernel):
            return Product(self, other)
        return Scale(self, float(other)) if isinstance(other, Real) else NotImplemented

    def __rmul__(self, other: float) -> "Kernel":
        return self.__mul__(other)

    def __format__(self, spec: str) -> str:
        from evokern.kernels._text.formatting import formula

        return formula(self, spec)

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


def no_gradient(weights: Floats) -> Floats:
    """The pullback of a node without tunable constants."""
    return np.empty((len(weights), 0))


def row_sums(first: Floats, second: Floats) -> Floats:
    """The row sums of an elementwise product, as a column."""
    return np.einsum("ik,ik->i", first, second)[:, None]


def tile_shape(rows: slice, columns: slice) -> tuple[int, int]:
    return rows.stop - rows.start, columns.stop - columns.start


def finite_number(name: str, value: Any, *, positive: bool = False) -> float:
    if type(value) is not float and (not isinstance(value, Real) or isinstance(value, bool)):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    if not (0 if positive else -np.inf) < float(value) < np.inf:
        raise ValueError(f"{name} must be {'positive and ' * positive}finite; got {value!r}.")
    return float(value)
