"""What there is to choose from: the points of a region, or the rows of a table of candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evokern._suggesting.region import Region
from evokern._tables.table import Table
from evokern._typing import Array, Floats

Score = Callable[[Array], Floats]

_POOL = 1024
_GENERATIONS, _CHILDREN, _PARENTS, _FAMILIES = 14, 160, 8, 4
_FIRST_STEP, _LAST_STEP = 0.3, 0.003  # as shares of a range


class Options(ABC):
    """A choice is an entry of an array: a point, or a row's position."""

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """About so many choices, from all over."""

    @abstractmethod
    def best(self, score: Score, near: Table, rng: np.random.Generator) -> Array:
        """An array of the one choice that scores highest. Good ones are likely to be `near` these rows."""

    def without(self, choices: Array) -> "Options":
        """What is left once these are chosen."""
        return self

    @abstractmethod
    def table(self, choices: Array) -> Table: ...

    @abstractmethod
    def frame(self, choices: Array) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Points(Options):
    region: Region

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.region.sample(count, rng)

    def best(self, score: Score, near: Table, rng: np.random.Generator) -> Array:
        """Evolves a few families side by side, because steps, levels and constraints leave no gradient to follow."""
        region = self.region
        points = region.sample(_POOL, rng)
        if len(near):
            starts = region.points(near)
            around = self._mutated(starts[rng.integers(len(starts), size=_POOL // 4)], _FIRST_STEP / 2, rng)
            points = np.vstack([points, region.allowed(np.vstack([starts, around]))])
        scores = score(points)
        for generation, step in enumerate(np.geomspace(_FIRST_STEP, _LAST_STEP, _GENERATIONS)):
            count = int(np.ceil(_FAMILIES * (1 - generation / _GENERATIONS) ** 2))
            families = self._families(points, scores, count, 2 * step)
            parents = families[rng.integers(len(families), size=_CHILDREN)]
            first, second = parents[np.arange(_CHILDREN), rng.integers(_PARENTS, size=(2, _CHILDREN))]
            # From a family's leader, its mean or beyond its leader, along the way in which the family has been moving.
            leaders, means = points[parents[:, 0]], points[parents].mean(axis=1)
            centres = means + rng.uniform(0, 2, (_CHILDREN, 1)) * (leaders - means)
            centres += rng.uniform(0, 0.7, (_CHILDREN, 1)) * (points[first] - points[second])
            centres = np.where(region.is_labelled | (rng.random((_CHILDREN, 1)) < 0.4), leaders, centres)
            children, kept = region.allowed(self._mutated(centres, step, rng)), np.unique(families)
            points, scores = np.vstack([points[kept], children]), np.append(scores[kept], score(children))
        return region.rounded(points[scores.argmax()])[None]

    def table(self, choices: Array) -> Table:
        return self.region.table(choices)

    def frame(self, choices: Array) -> pd.DataFrame:
        return self.region.frame(choices)

    def _families(self, points: Floats, scores: Floats, count: int, radius: float) -> Array:
        """The best point with the best of its neighbours, then the same among the rest; shape (families, _PARENTS)."""
        left, families = np.argsort(-scores, kind="stable"), list[Array]()
        shares = points / np.where(self.region.span > 0, self.region.span, 1.0)
        while len(left) and len(families) < count:
            is_near = np.abs(shares[left] - shares[left[0]]).max(axis=1) <= max(radius, 0.2)
            families.append(np.resize(left[is_near], _PARENTS))
            left = left[~is_near]
        return np.array(families)

    def _mutated(self, points: Floats, step: float, rng: np.random.Generator) -> Floats:
        """Some columns of each point take a step of some size, and now and then one takes any value."""
        region, (count, width) = self.region, points.shape
        sizes = step * 10 ** rng.uniform(-1.3, 0.2, (count, 1)) * region.span
        sizes = np.maximum(sizes, [axis.step / 2 for axis in region.axes])
        is_moved = (rng.random(points.shape) < rng.uniform(1 / width, 1, (count, 1))) & ~region.is_labelled
        moved = points + is_moved * sizes * rng.standard_normal(points.shape)
        return np.where(rng.random(points.shape) < 0.2 / width, region.at(rng.random(points.shape)), moved)


@dataclass(frozen=True, eq=False)
class Rows(Options):
    """`rows` is `given` as the model encodes it, and `left` has the positions of those that may be chosen."""

    given: pd.DataFrame
    rows: Table
    left: Array

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.permutation(self.left)[:count]

    def best(self, score: Score, near: Table, rng: np.random.Generator) -> Array:
        return self.left[[score(self.left).argmax()]]

    def without(self, choices: Array) -> "Rows":
        return replace(self, left=np.setdiff1d(self.left, choices))

    def table(self, choices: Array) -> Table:
        return self.rows.take(choices)

    def frame(self, choices: Array) -> pd.DataFrame:
        return self.given.iloc[choices]
