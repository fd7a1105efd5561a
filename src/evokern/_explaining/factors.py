"""What is varied to find an effect: a column, or columns that move together, with the values that it takes."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc

from evokern._tables.table import ORDERED, Table
from evokern._typing import Array, Floats, Indices

DRAWS = 400
FEW_LEVELS = 12

_UNEVEN = 0.01  # the p-value below which a column is not taken as uniform


@dataclass(frozen=True, eq=False)
class Factor:
    """A distribution on some levels, in the order of the first of `positions`, with any gap last.

    The training rows are only a sample of it. `weights[0]` is the estimate, and the other rows are as plausible.
    """

    positions: Indices
    levels: Floats  # (levels, positions)
    strings: dict[int, Array]
    weights: Floats  # (1 + DRAWS, levels)

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def lead(self) -> int:
        return int(self.positions[0])

    def placed(self, table: Table, levels: Indices) -> Table:
        """The table with this factor at the given level in each row."""
        values = table.values.copy()
        values[:, self.positions] = self.levels[levels]
        strings = table.strings | {position: column[levels] for position, column in self.strings.items()}
        return replace(table, values=values, strings=strings)

    def quantiles(self, shares: Floats) -> Indices:
        return np.minimum(np.searchsorted(np.cumsum(self.weights[0]), shares), len(self) - 1)


def factor_of(table: Table, weights: Floats, positions: Indices, most: int, rng: np.random.Generator) -> Factor:
    """With about `most` levels at most. A column as evenly spread as a design's would be is taken as uniform."""
    count, lead = effective_count(weights), table.values[:, positions[0]]
    keys = [np.unique(table.strings.get(j, table.values[:, j]), return_inverse=True)[1] for j in positions[:FEW_LEVELS]]
    _, first, level_of_row = np.unique(np.column_stack(keys), axis=0, return_index=True, return_inverse=True)
    shares = np.bincount(level_of_row.ravel(), weights) / weights.sum()
    levels, is_number = table.values[first][:, positions], len(positions) == 1 and table.kinds[positions[0]] in ORDERED

    if (
        is_number
        and len(first) > FEW_LEVELS
        and not np.isnan(lead).any()
        and _fills_its_range(levels[:, 0], shares, count)
    ):
        return _uniform(positions, levels[:, 0], most, rng)
    if len(first) > most:
        cells = np.where(np.isnan(levels[:, 0]), most, ((np.cumsum(shares) - shares / 2) * most).astype(int))
        _, starts, cells = np.unique(cells, return_index=True, return_inverse=True)
        totals, middles = np.bincount(cells, shares), starts + np.bincount(cells) // 2
        levels = (np.bincount(cells, shares * levels[:, 0]) / totals)[:, None] if is_number else levels[middles]
        first, shares = first[middles], totals
    strings = {j: table.strings[j][first] for j in positions.tolist() if j in table.strings}
    if len(shares) <= FEW_LEVELS and chdtrc(len(shares) - 1, count * (len(shares) * shares @ shares - 1)) > _UNEVEN:
        return Factor(positions, levels, strings, np.full((1 + DRAWS, len(shares)), 1 / len(shares)))
    return Factor(positions, levels, strings, np.vstack([shares, rng.dirichlet(count * shares, DRAWS)]))


def effective_count(weights: Floats) -> float:
    """The number of equal rows that would give as precise a mean."""
    return float(1 / ((weights / weights.sum()) ** 2).sum())


def _fills_its_range(values: Floats, shares: Floats, count: float) -> bool:
    """Neyman's smooth test, which is keen on the usual departures: a skew and a bell."""
    places = (2 * (values - values[0]) / np.ptp(values) - 1) * (1 - 1 / len(values))
    moments = (shares @ legvander(places, 4))[1:] * np.sqrt([3, 5, 7, 9])
    return bool(chdtrc(4, count * moments @ moments) > _UNEVEN)


def _uniform(positions: Indices, values: Floats, n_levels: int, rng: np.random.Generator) -> Factor:
    """Only the ends are in doubt. Each lies as far beyond the last value as a random point does from the one before."""
    gaps = np.diff(values) / np.ptp(values)
    margins = rng.choice(gaps, (DRAWS, 2), p=gaps) * rng.random((DRAWS, 2))
    margin = gaps @ gaps / 2
    places = (np.arange(n_levels) + 0.5) / n_levels * (1 + 2 * margin) - margin
    if values[0] >= 0 > values[0] + np.ptp(values) * places[0] * 2:  # a positive quantity stays clear of 0
        places = np.linspace(0, places[-1], n_levels)
    weights = np.ones((1 + DRAWS, n_levels))
    weights[1:, [0, -1]] += (margins - margin) * n_levels / (1 + 2 * margin)
    levels = values[0] + np.ptp(values) * places
    return Factor(positions, levels[:, None], {}, weights / weights.sum(axis=1, keepdims=True))
