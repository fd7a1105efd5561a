"""How one additive term changes along one column, and how sure the network is of that."""

from dataclasses import dataclass, replace

import numpy as np

from evokern._explaining.importance import used_positions
from evokern._explaining.outputs import amplitude
from evokern._explaining.terms import Terms
from evokern._model.blend import Blend
from evokern._typing import Floats
from evokern.kernels import Periodic

MAX_LEVELS = 12

_CURVE_POINTS, _AVERAGED_POINTS, _BACKGROUND_ROWS = 600, 40, 16


@dataclass(frozen=True, eq=False)
class TermCurve:
    """A term's partial dependence on a column: its mean over training rows with that column set to each of `grid`.

    `deviation` is that of the curve's departure from its mean over the rows, since a term's level is arbitrary.
    It is None where the network has no posterior.
    """

    grid: Floats
    mean: Floats  # (points, outputs)
    deviation: Floats | None


def term_curve(terms: Terms, term: int, position: int, blend: Blend) -> TermCurve:
    """`blend` is that of the network alone, whose out-of-sample errors set the size of the deviation."""
    kernel, network = terms.kernels[term], terms.member.network
    is_alone = len(used_positions([kernel], network.centres.statistics)) == 1
    n_rows = 1 if is_alone else min(_BACKGROUND_ROWS, len(terms.sample))
    grid = _grid(terms, term, position, _CURVE_POINTS if is_alone else _AVERAGED_POINTS)
    table = terms.sample.take(np.tile(np.arange(n_rows), len(grid)))
    values = table.values.copy()
    values[:, position] = np.repeat(grid, n_rows)
    table = replace(table, values=values)

    mean = terms.values(term, table).reshape(len(grid), n_rows, -1).mean(axis=1)
    density = _density(terms.sample.values[:, position], grid)
    if not is_alone:  # a few rows give the curve's shape, but not its level
        mean -= density @ mean
    size = amplitude(blend) if network.kernel.is_positive_semidefinite else None
    if size is None:
        return TermCurve(grid, mean, None)
    covariance = network.covariance(table, kernel).reshape(len(grid), n_rows, len(grid), n_rows).mean(axis=(1, 3))
    variance = covariance.diagonal() - 2 * covariance @ density + density @ covariance @ density
    return TermCurve(grid, mean, np.abs(terms.gain) * np.sqrt(np.maximum(variance, 0)[:, None] * size))


def _grid(terms: Terms, term: int, position: int, n_points: int) -> Floats:
    centres = terms.member.network.centres
    column = centres.table.values[:, position]
    levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if centres.table.kinds[position] == "category":
        return np.sort(levels[np.argsort(-counts, kind="stable")[:MAX_LEVELS]])
    if len(levels) <= 2:
        return levels if len(levels) else np.zeros(1)
    start, (leaf, *others) = levels[0], terms.kernels[term].leaves()
    is_plain = not others and not leaf._select(centres.statistics).transforms
    if isinstance(leaf, Periodic) and is_plain and np.size(leaf.period) == 1:  # two cycles say it all
        start = max(start, levels[-1] - 2 * np.ravel(leaf.period)[0] * centres.statistics.unit[position])
    return np.linspace(start, levels[-1], n_points)


def _density(column: Floats, grid: Floats) -> Floats:
    """The share of the values within the grid's range that is nearest to each point."""
    within = column[(column >= grid[0]) & (column <= grid[-1])]
    nearest = np.abs((within if len(within) else grid)[:, None] - grid).argmin(axis=1)
    return np.bincount(nearest, minlength=len(grid)) / len(nearest)
