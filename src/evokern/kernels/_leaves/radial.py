"""Leaves that are a function of the distance between two rows."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, row_sums
from evokern.kernels._constants import finite_number
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import STEP, Leaf, PerColumn, is_built_in
from evokern.kernels._leaves import loops
from evokern.kernels._leaves.features import Features
from evokern.kernels._selection import Tangents
from evokern.kernels._statistics import Statistics

_FEW_COLUMNS = 12  # up to here, computing a distance is as quick as fetching it from memory
_NEAR = 0.02  # of a column's spread
_MAX_SHARED_ROWS = 1500  # whose distances take 10 MB


@dataclass(frozen=True, repr=False)
class Radial(Leaf):
    """k(a, b) = profile(r^2), where r^2 is the sum over columns of ((a - b) / width)^2.

    `width` is one number or one per column, in the column's own units; left out, it is set from the data. Two
    different levels of a category differ by 1. To write your own, subclass this and define `profile`.
    """

    _: KW_ONLY
    width: PerColumn = None

    tunable: ClassVar[tuple[str, ...]] = ("width",)
    _per_column = ("width",)
    _reads_descriptors = True

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "profile" in vars(cls) and not is_built_in(cls):  # the parent's derivatives are those of another profile
            for name in {"slope", "_profile_and_slope"} - set(vars(cls)):
                setattr(cls, name, getattr(Radial, name))

    def profile(self, squared_distance: Floats) -> Floats:
        """The kernel's value at each scaled squared distance."""
        raise NotImplementedError(f"{type(self).__name__} must define profile(squared_distance).")

    def slope(self, squared_distance: Floats) -> Floats:
        """The derivative of `profile`; by central differences unless a subclass knows better."""
        step = STEP * squared_distance
        return (self.profile(squared_distance + step) - self.profile(squared_distance - step)) / (2 * step + 1e-300)

    @property
    def _squared(self) -> bool:
        return True

    def _profile_and_slope(self, distance: Floats) -> tuple[Floats, Floats]:
        return self.profile(distance), self.slope(distance)

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        if name != "width":
            return super()._typical(name, statistics)
        spread = self._select(statistics).spread
        return spread * (np.sqrt(len(spread)) if self._squared else len(spread))

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        features = Features.of(selection, 1 / np.asarray(self.width), left, right)
        # A choice of columns seldom comes up twice, so only the distances on all of them are kept.
        is_shared = self.columns is None and left is right and len(left) <= _MAX_SHARED_ROWS
        has_one_width = isinstance(self.width, float) and 1e-100 < self.width < 1e100
        if not (is_shared and has_one_width and len(selection.positions) > _FEW_COLUMNS):
            return _RadialTiles(self, features, tangents)
        key = ("distances", self._squared, selection.positions.tobytes())
        unscaled, known = left.remember(key, lambda: (Features.of(selection, 1.0, left, left), dict[Any, Floats]()))
        factor = float(np.asarray(self.width)) ** (-2 if self._squared else -1)
        return _RescaledTiles(self, features, tangents, unscaled, known, factor)


class Gaussian(Radial):
    """exp(-r^2 / 2): an infinitely smooth effect."""

    positive_semidefinite = True

    def profile(self, squared_distance: Floats) -> Floats:
        return decay(squared_distance, 0.5)

    def _profile_and_slope(self, distance: Floats) -> tuple[Floats, Floats]:
        values = self.profile(distance)
        return values, -0.5 * values


class _Matern(Radial):
    positive_semidefinite = True
    _order: ClassVar[int]

    def profile(self, squared_distance: Floats) -> Floats:
        return self._falloff(squared_distance)[0]

    def _profile_and_slope(self, distance: Floats) -> tuple[Floats, Floats]:
        return self._falloff(distance)

    def _falloff(self, distance: Floats) -> tuple[Floats, Floats]:
        values, slope = np.empty(distance.shape), np.empty(distance.shape)
        loops.matern(distance.ravel(), self._order, values.ravel(), slope.ravel())
        return values, slope


class Matern32(_Matern):
    """(1 + sqrt(3) r) exp(-sqrt(3) r): a once-differentiable effect."""

    _order = 3


class Near(Matern32):
    """What repeats of one setting share: a `Matern32` so narrow that it reaches no other setting, but has no jump."""

    tunable = ()
    _reads_descriptors = False

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        return np.array([float(f"{_NEAR * spread:.1g}") for spread in self._select(statistics).spread])


class Matern52(_Matern):
    """(1 + sqrt(5) r + 5 r^2 / 3) exp(-sqrt(5) r): a twice-differentiable effect."""

    _order = 5


@dataclass(frozen=True, repr=False, kw_only=True)
class Laplace(_Matern):
    """exp(-r): a rough effect. With `norm=1`, r is the sum of |a - b| / width, which favours steps along columns."""

    norm: int = 2

    _order = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.norm not in (1, 2):
            raise ValueError(f"norm must be 1 or 2; got {self.norm!r}.")
        self._set("norm", int(self.norm))

    @property
    def _squared(self) -> bool:
        return self.norm == 2

    def _falloff(self, distance: Floats) -> tuple[Floats, Floats]:
        if self._squared:
            return super()._falloff(distance)
        values = decay(distance, 1.0)
        return values, -values


@dataclass(frozen=True, repr=False, kw_only=True)
class _Quadric(Radial):
    offset: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("offset", finite_number("offset", self.offset, positive=True))


class Multiquadric(_Quadric):
    """sqrt(r^2 + offset^2). Not positive semi-definite."""

    def profile(self, squared_distance: Floats) -> Floats:
        return np.sqrt(squared_distance + self.offset * self.offset)

    def slope(self, squared_distance: Floats) -> Floats:
        return 0.5 / self.profile(squared_distance)


class InverseMultiquadric(_Quadric):
    """1 / sqrt(r^2 + offset^2): a smooth effect at many scales at once."""

    positive_semidefinite = True

    def profile(self, squared_distance: Floats) -> Floats:
        values = squared_distance + self.offset * self.offset
        return np.reciprocal(np.sqrt(values, out=values), out=values)

    def _profile_and_slope(self, distance: Floats) -> tuple[Floats, Floats]:
        values = self.profile(distance)
        return values, -0.5 * values * values * values


def decay(x: Floats, rate: float) -> Floats:
    """exp(-rate x), never below 1e-100."""
    values = np.empty(x.shape)
    loops.decay(x.ravel(), rate, values.ravel())
    return values


@dataclass
class _RadialTiles(Evaluator):
    leaf: Radial
    features: Features
    tangents: Tangents

    def values(self, rows: slice, columns: slice) -> Floats:
        distance = self.features.distances(rows, columns, squared=self.leaf._squared)
        return np.asarray(self.leaf.profile(distance), dtype=float)

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        leaf = self.leaf
        distance = self.features.distances(rows, columns, squared=leaf._squared)
        tile, slope = leaf._profile_and_slope(distance)

        def pullback(weights: Floats) -> Floats:
            features, by_distance, parts = self.features, weights * slope, []
            for name in leaf.tunable:
                if name != "width":
                    parts += [row_sums(weights, change) for change in _shape_slopes(leaf, name, distance)]
                    continue
                if isinstance(leaf.width, tuple):
                    gaps = features.by_column(features.weighted_gaps(rows, columns, by_distance, squared=leaf._squared))
                else:
                    gaps = row_sums(by_distance, distance)
                parts.append(gaps * (-2 if leaf._squared else -1))
            parts.append(features.weighted_moves(rows, columns, by_distance, self.tangents, leaf._squared))
            return np.concatenate(parts, axis=1)

        return tile, pullback


@dataclass
class _RescaledTiles(_RadialTiles):
    """For leaves with a single width, which all share the distances at width 1."""

    unscaled: Features
    known: dict[Any, Floats]
    factor: float

    def values(self, rows: slice, columns: slice) -> Floats:
        place = rows.start, rows.stop, columns.start, columns.stop
        if place not in self.known:
            self.known[place] = self.unscaled.distances(rows, columns, squared=self.leaf._squared)
        return np.asarray(self.leaf.profile(self.known[place] * self.factor), dtype=float)


def _shape_slopes(leaf: Radial, name: str, distance: Floats) -> Iterator[Floats]:
    """The derivative of a custom profile in the log of each number in one of its own fields."""
    values = np.asarray(getattr(leaf, name))
    for step in STEP * np.eye(values.size).reshape(-1, *values.shape):
        above, below = (replace(leaf, **{name: (values * np.exp(sign * step)).tolist()}) for sign in (1, -1))
        yield (above.profile(distance) - below.profile(distance)) / (2 * STEP)
