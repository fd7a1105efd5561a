"""How far apart experiments are, and first designs, which have nothing else to go by."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from evokern._suggesting.options import Options, Points
from evokern._tables.decoding import stacked
from evokern._tables.table import ORDERED, Table
from evokern._typing import Array, Floats

_POOL_PER_RUN, _LEAST_POOL = 32, 1024
_LLOYD_STEPS = 20
_CHUNK_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class Ruler:
    """A quantity counts in shares of its span, and a change of level, or a gap beside a value, as 1."""

    spans: Floats

    @classmethod
    def over(cls, table: Table) -> "Ruler":
        """A column that does not vary in this table takes its size for its span."""
        low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
        return cls(np.where(high > low, high - low, np.where(np.abs(high) > 0, np.abs(high), 1.0)))

    def distances(self, first: Table, second: Table) -> Floats:
        squares = np.zeros((len(first), len(second)))
        for position, kind in enumerate(first.kinds):
            if kind in ORDERED:
                one, other = first.values[:, [position]], second.values[:, position]
                gaps = (one - other) / self.spans[position]
                squares += np.where(np.isnan(gaps), np.isnan(one) != np.isnan(other), gaps**2)
            elif kind == "category" or position in first.strings:
                one, other = (table.strings.get(position, table.values[:, position]) for table in (first, second))
                squares += one[:, None] != other
        return np.sqrt(squares)

    def nearest(self, first: Table, second: Table) -> Floats:
        """The distance from each row of the first to the second."""
        length = max(_CHUNK_ENTRIES // len(second), 1)
        chunks = (first.take(slice(start, start + length)) for start in range(0, len(first), length))
        return np.concatenate([np.empty(0), *(self.distances(chunk, second).min(axis=1) for chunk in chunks)])

    def coordinates(self, table: Table) -> Floats:
        """Numbers whose Euclidean distances are about these."""
        parts = [np.zeros((len(table), 1))]
        for position, kind in enumerate(table.kinds):
            values = table.strings.get(position, table.values[:, position])
            if kind in ORDERED:
                parts.append(np.nan_to_num((values - np.fmin.reduce(values)) / self.spans[position])[:, None])
            elif kind == "category" or position in table.strings:
                parts.append(pd.get_dummies(values).to_numpy() / np.sqrt(2))
        return np.hstack(parts)


def first_design(options: Options, count: int, taken: Table, rng: np.random.Generator) -> Array:
    """Choices that fill the space, beside the experiments already `taken`."""
    if isinstance(options, Points) and not options.region.constraints and not len(taken):
        region = options.region
        cube = qmc.LatinHypercube(len(region.axes), optimization="random-cd" if count <= 500 else None, seed=rng)
        points = np.array([region.rounded(point) for point in region.at(cube.random(count))])
        if len(np.unique(points, axis=0)) == count:
            return points
    pool = options.sample(1 << max(_POOL_PER_RUN * count, _LEAST_POOL - 1).bit_length(), rng)
    if isinstance(options, Points):
        pool = np.unique(pool, axis=0)
    everything = stacked(options.table(pool), taken)
    free, fixed = np.split(Ruler.over(everything).coordinates(everything), [len(pool)])
    chosen = pool[np.resize(_medoids(free, fixed, min(count, len(pool)), rng), count)]
    return np.array(list(map(options.region.rounded, chosen))) if isinstance(options, Points) else chosen


def _medoids(pool: Floats, fixed: Floats, count: int, rng: np.random.Generator) -> Array:
    """The rows nearest to k-means centres, of which the `fixed` cannot move. They start as far apart as can be."""
    nearest = cdist(pool, fixed).min(axis=1) if len(fixed) else 1e9 + rng.random(len(pool))
    centres = np.empty((count, pool.shape[1]))
    for centre in centres:
        centre[:] = pool[nearest.argmax()]
        nearest = np.minimum(nearest, np.linalg.norm(pool - centre, axis=1))
    for _ in range(_LLOYD_STEPS):
        owners = cdist(pool, np.vstack([centres, fixed])).argmin(axis=1)
        for index in np.unique(owners[owners < count]):
            centres[index] = pool[owners == index].mean(axis=0)
    distances, chosen = cdist(centres, pool), []
    distances += 1e6 * (cdist(fixed, pool) == 0).any(axis=0)
    for row in distances:
        chosen.append(row.argmin())
        distances[:, chosen[-1]] = np.inf
    return np.array(chosen)
