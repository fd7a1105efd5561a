"""What there is to choose from: the points of a region, or the rows of a table of candidates."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evokern._suggesting.region import Region
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

Score = Callable[[Array], Floats]

_POOL = 1024
_GENERATIONS, _CHILDREN, _PARENTS, _FAMILIES = 14, 160, 8, 4
_FIRST_STEP, _LAST_STEP = 0.3, 0.003  # as shares of a range
_CELL = 0.02  # a shortlist has one point from each cell of this width


@dataclass(frozen=True, eq=False)
class Options(ABC):
    """A choice is an entry of an array: a point, or a row's position."""

    region: Region

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """About `count` choices from all over, where `count` is a power of 2."""

    @abstractmethod
    def shortlist(self, score: Score, near: Table, count: int, rng: np.random.Generator) -> Array:
        """At most `count` choices that score high; if that is one, the highest. Good ones may lie `near` those rows."""

    @abstractmethod
    def sharing(self, same: Indices, choices: Array) -> "Options":
        """Those that have the first choice's values in these columns."""

    def without(self, choices: Array) -> "Options":
        return self

    def rounded(self, choices: Array) -> Array:
        return choices

    @abstractmethod
    def table(self, choices: Array) -> Table: ...

    @abstractmethod
    def frame(self, choices: Array) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False)
class Points(Options):
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.region.sample(count, rng)

    def shortlist(self, score: Score, near: Table, count: int, rng: np.random.Generator) -> Array:
        """Evolves a few families side by side, because steps, levels and constraints leave no gradient to follow."""
        region, box = self.region, self.region.box
        points = region.sample(_POOL, rng)
        if len(near):
            starts = np.nan_to_num(box.shares(region.points(near)))
            around = self._mutated(starts[rng.integers(len(starts), size=_POOL // 4)], _FIRST_STEP / 2, rng)
            points = np.vstack([points, region.allowed(np.vstack([box.values(starts), around]))])
        scores, shares, alive = score(points), box.shares(points), np.arange(len(points))
        for generation, step in enumerate(np.geomspace(_FIRST_STEP, _LAST_STEP, _GENERATIONS)):
            many = int(np.ceil(_FAMILIES * (1 - generation / _GENERATIONS) ** 2))
            families = alive[_families(shares[alive], scores[alive], many, 2 * step)]
            parents = families[rng.integers(len(families), size=_CHILDREN)]
            first, second = parents[np.arange(_CHILDREN), rng.integers(_PARENTS, size=(2, _CHILDREN))]
            # From a family's leader, its mean or beyond its leader, along the way in which the family has been moving.
            leaders, means = shares[parents[:, 0]], shares[parents].mean(axis=1)
            centres = means + rng.uniform(0, 2, (_CHILDREN, 1)) * (leaders - means)
            centres += rng.uniform(0, 0.7, (_CHILDREN, 1)) * (shares[first] - shares[second])
            centres = np.where(box.is_labelled | (rng.random((_CHILDREN, 1)) < 0.4), leaders, centres)
            if len(children := region.allowed(self._mutated(centres, step, rng))):
                alive = np.append(np.unique(families), len(points) + np.arange(len(children)))
                points, shares = np.vstack([points, children]), np.vstack([shares, box.shares(children)])
                scores = np.append(scores, score(children))
        order = np.argsort(-scores, kind="stable")
        cells = np.where(np.isinf(box.counts), np.round(shares / _CELL), points)[order]
        return points[order[~pd.DataFrame(cells).duplicated()][:count] if count > 1 else order[:1]]

    def sharing(self, same: Indices, choices: Array) -> "Points":
        return Points(self.region.fixed(same, choices[0])) if len(same) else self

    def rounded(self, choices: Array) -> Array:
        return np.array([self.region.rounded(point) for point in choices])

    def table(self, choices: Array) -> Table:
        return self.region.table(choices)

    def frame(self, choices: Array) -> pd.DataFrame:
        return self.region.frame(choices)

    def _mutated(self, shares: Floats, step: float, rng: np.random.Generator) -> Floats:
        """Points in which some columns have taken a step of some size, and now and then one has any value."""
        box, (count, width) = self.region.box, shares.shape
        sizes = np.maximum(step * 10 ** rng.uniform(-1.3, 0.2, (count, 1)), 0.5 / box.counts)
        is_moved = (rng.random(shares.shape) < rng.uniform(1 / width, 1, (count, 1))) & ~box.is_labelled
        moved = box.values(shares + is_moved * sizes * rng.standard_normal(shares.shape))
        return np.where(rng.random(shares.shape) < 0.2 / width, box.at(rng.random(shares.shape)), moved)


def _families(shares: Floats, scores: Floats, count: int, radius: float) -> Array:
    """The best point with the best of its neighbours, then the same among the rest; shape (families, _PARENTS)."""
    left, families = np.argsort(-scores, kind="stable"), list[Array]()
    while len(left) and len(families) < count:
        is_near = np.abs(shares[left] - shares[left[0]]).max(axis=1) <= max(radius, 0.2)
        families.append(np.resize(left[is_near], _PARENTS))
        left = left[~is_near]
    return np.array(families)


@dataclass(frozen=True, eq=False)
class Rows(Options):
    """`rows` is `given` as the model encodes it, and `left` has the positions of those that may be chosen."""

    given: pd.DataFrame
    rows: Table
    left: Array

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.permutation(self.left)[:count]

    def shortlist(self, score: Score, near: Table, count: int, rng: np.random.Generator) -> Array:
        """A quarter of it is left to chance, as the score may be a rough one."""
        if len(self.left) <= count:
            return self.left
        best, rest = np.split(self.left[np.argsort(-score(self.left), kind="stable")], [count - count // 4])
        return np.append(best, rng.choice(rest, count // 4, replace=False))

    def sharing(self, same: Indices, choices: Array) -> "Rows":
        groups = self.groups(same)
        return replace(self, left=self.left[groups[self.left] == groups[choices[0]]])

    def without(self, choices: Array) -> "Rows":
        return replace(self, left=np.setdiff1d(self.left, choices))

    def groups(self, same: Indices) -> Indices:
        """A number for each row, which is equal where these columns are."""
        if not len(same):
            return np.zeros(len(self.rows), dtype=np.intp)
        columns = self.given.iloc[:, same].set_axis(range(len(same)), axis=1)
        return columns.groupby(list(columns), dropna=False, observed=True).ngroup().to_numpy()

    def table(self, choices: Array) -> Table:
        return self.rows.take(choices)

    def frame(self, choices: Array) -> pd.DataFrame:
        return self.given.iloc[choices]
