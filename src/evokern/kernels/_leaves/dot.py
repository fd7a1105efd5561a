"""Leaves that are a function of the dot product of two rows."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback
from evokern.kernels._constants import finite_number
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves import loops
from evokern.kernels._leaves.features import Features
from evokern.kernels._selection import Tangents
from evokern.kernels._statistics import Statistics

_MOST_WIDTHS = 100  # that a training value lies from the centre


@dataclass(frozen=True, repr=False)
class _DotProduct(Leaf):
    """A function of s, the sum over columns of a b / width^2. A category counts 1 where its levels agree.

    `width=None` is set from the data; `centered=True` first subtracts each column's training mean.
    """

    _: KW_ONLY
    width: PerColumn = 1.0
    centered: bool = False

    tunable = ("width",)
    _per_column = ("width",)
    _reads_descriptors = True
    _accepts = (*Leaf._accepts, "constant")  # a column of ones is a bias term here

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.centered not in (True, False):
            raise TypeError(f"centered must be True or False; got {self.centered!r}.")
        self._set("centered", bool(self.centered))

    @abstractmethod
    def _link(self, dot: Floats) -> Floats:
        """May overwrite `dot`."""

    @abstractmethod
    def _link_slope(self, dot: Floats) -> Floats | float: ...

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        selection = self._select(statistics)
        # The spread leaves out wild values, whose products would swamp all others.
        spread = np.maximum(selection.spread, selection.reach / _MOST_WIDTHS)
        return spread * np.sqrt(len(spread))

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        features = Features.of(selection, 1 / np.asarray(self.width), left, right)
        centre = np.zeros(len(features.caps))
        if self.centered:
            centre[: len(features.scale)] = selection.centre * features.scale
        return _DotTiles(self, features, centre, tangents)


class Linear(_DotProduct):
    """The dot product s of two rows, each column divided by its width: a straight-line effect."""

    positive_semidefinite = True

    def _link(self, dot: Floats) -> Floats:
        return dot

    def _link_slope(self, dot: Floats) -> float:
        return 1.0


@dataclass(frozen=True, repr=False, kw_only=True)
class _Offset(_DotProduct):
    offset: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("offset", finite_number("offset", self.offset))


@dataclass(frozen=True, repr=False, kw_only=True)
class Polynomial(_Offset):
    """(s + offset)^degree, with s as in `Linear`."""

    degree: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.degree, Integral) or not 1 <= self.degree <= 10**6:
            raise ValueError(f"degree must be a whole number from 1 to a million; got {self.degree!r}.")
        self._set("degree", int(self.degree))

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.offset >= 0

    def _link(self, dot: Floats) -> Floats:
        if self.offset:
            dot += self.offset
        return _power(dot, self.degree)

    def _link_slope(self, dot: Floats) -> Floats | float:
        return self.degree * _power(dot + self.offset, self.degree - 1) if self.degree > 1 else 1.0


class Sigmoid(_Offset):
    """tanh(s + offset), with s as in `Linear`. Not positive semi-definite."""

    def _link(self, dot: Floats) -> Floats:
        values = np.empty(dot.shape)
        loops.tanh(dot.ravel(), self.offset, values.ravel())
        return values

    def _link_slope(self, dot: Floats) -> Floats:
        return 1 - self._link(dot) ** 2


def _power(base: Floats, degree: int) -> Floats:
    """By repeated squaring, which is many times faster than `**`. Overwrites `base`."""
    while degree % 2 == 0:
        base *= base
        degree //= 2
    if degree > 1:
        base *= _power(np.square(base), degree // 2)
    return base


class _DotTiles(Evaluator):
    def __init__(self, leaf: _DotProduct, features: Features, centre: Floats, tangents: Tangents) -> None:
        self.leaf, self.features, self.tangents = leaf, features, tangents
        self.is_level = features.caps < loops.NO_CAP
        self.left, self.right = (
            np.where(self.is_level[:, None], 0.0, side - centre[:, None]) for side in (features.left, features.right)
        )
        self.levels = None
        if self.is_level.any():
            left, right, caps = (array[self.is_level] for array in (features.left, features.right, features.caps))
            self.levels = replace(features, left=left, right=right, caps=caps)

    def values(self, rows: slice, columns: slice) -> Floats:
        return self.leaf._link(self._dot(rows, columns))

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        A, B, levels, dot = self.left[:, rows].T, self.right[:, columns], self.levels, self._dot(rows, columns)

        def pullback(weights: Floats) -> Floats:
            weights = weights * self.leaf._link_slope(dot)
            others, (moved, on_left, on_right) = weights @ B.T, self.tangents.moves
            products = A * others
            if levels is not None:
                agreeing = weights.sum(axis=1, keepdims=True) * levels.caps**2
                products[:, self.is_level] = agreeing - levels.weighted_gaps(rows, columns, weights, squared=True)
            by_width = -2 * per_field(self.leaf.width, self.features.by_column(products))
            if not len(moved):
                return by_width
            moves = on_left[:, rows].T * others[:, moved] + A[:, moved] * (weights @ on_right[:, columns].T)
            return np.concatenate([by_width, moves * self.features.scale[moved]], axis=1)

        return self.leaf._link(dot.copy()), pullback

    def _dot(self, rows: slice, columns: slice) -> Floats:
        dot = self.left[:, rows].T @ self.right[:, columns]
        if (levels := self.levels) is not None:
            dot += levels.caps @ levels.caps - levels.distances(rows, columns, squared=True)
        return dot
