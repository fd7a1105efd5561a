"""First designs, which have only the space to go by.

A design is made as like the whole space as so few runs can be: it has the least maximum mean discrepancy from it, under
`_likeness`. The wide part of that kernel matches the means first, then the correlations, and then the third moments. So
levels are balanced, main effects are clear of each other, and then of pairs, as in a fraction of minimum aberration.
The sharp part keeps the runs apart.
"""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from evokern._runtime.compiling import compiled
from evokern._suggesting.box import Axis, Box
from evokern._suggesting.options import Options, Points
from evokern._suggesting.region import Region
from evokern._tables.decoding import stacked
from evokern._tables.descriptors import Descriptors
from evokern._tables.table import ORDERED, Table
from evokern._typing import Array, Floats, Indices

_FEW_VALUES = 4  # a quantity with no more is balanced as a category is, so that its curvature can be told too
_POOL_PER_RUN, _LEAST_POOL = 8, 2048
_LARGEST_FRACTION = 256
_WORK = 12_000_000  # kernel values that a search may spend
_HOT, _COLD = 0.12, 0.03
_REPULSION, _CROWDING = 20.0, 2.0
_RUNS_PER_REPLICATE, _MOST_REPLICATES, _FEWEST_TO_REPLICATE = 6, 4, 12


def first_design(
    options: Options,
    count: int,
    same: Indices,
    taken: Table,
    described: Mapping[int, Descriptors],
    rng: np.random.Generator,
) -> Array:
    """Choices in random order that fill the space, beside the experiments already `taken`."""
    if len(same):  # they take the values of the best design of one run
        options = options.sharing(same, first_design(options, 1, same[:0], taken, described, rng))
    region, box = options.region, options.region.box
    is_fresh = isinstance(options, Points) and not len(taken)
    replicates = _replicates(box.counts, box.is_labelled, count) if is_fresh else 0
    if is_fresh and not region.constraints and all(box.counts[position] <= count for position in described):
        chosen = _balanced(region, count, replicates, described, rng)
    else:
        pool = options.sample(max(1 << (_POOL_PER_RUN * count).bit_length(), _LEAST_POOL), rng)
        pool = rng.permutation(np.unique(pool, axis=0))
        # A design among the descriptors themselves would always pick the same few levels, and the oddest first.
        runs = count + len(taken)
        strata = {
            position: np.eye(runs + 1)[own.strata(runs, rng)]
            for position, own in described.items()
            if runs < len(own.values) - 1
        }
        coordinates = _coordinates(stacked(options.table(pool), taken), len(pool), box, strata)[0]
        chosen = pool[np.resize(_exchanged(coordinates, len(pool), min(count - replicates, len(pool))), count)]
    return options.rounded(rng.permutation(chosen))


def _replicates(counts: Floats, is_labelled: Array, runs: int) -> int:
    """Half the runs that a full quadratic leaves over, up to a few. A regular fraction is better left whole."""
    freedoms = np.where(is_labelled, counts - 1, counts > 1)
    terms = 1 + freedoms.sum() + (freedoms.sum() ** 2 - freedoms @ freedoms) / 2 + ((counts > 2) & ~is_labelled).sum()
    cells = math.prod(map(int, counts)) if np.isfinite(counts).all() else None
    if runs < _FEWEST_TO_REPLICATE or (cells and (cells <= runs or cells % runs == 0)):
        return 0
    return int(np.clip((runs - terms) // 2, 0, min(runs // _RUNS_PER_REPLICATE, _MOST_REPLICATES)))


def _balanced(
    region: Region, count: int, replicates: int, described: Mapping[int, Descriptors], rng: np.random.Generator
) -> Floats:
    """Each column has its values equally often, or in equal strata, and only their order is searched for."""
    box, weights = region.box, np.where(np.arange(count - replicates) < replicates, 2, 1)
    if np.log(box.counts).sum() <= np.log(count) + 1e-9:  # whole factorials, and then a fraction
        whole = box.at(np.array(list(product(*((np.arange(each) + 0.5) / each for each in box.counts)))))
        rest = [_balanced(region, count % len(whole), 0, described, rng)] if count % len(whole) else []
        return np.vstack([*[whole] * (count // len(whole)), *rest])
    levels, is_varied = int(min(box.counts.max(), 4)), box.counts > 1
    is_regular = levels in (2, 3) and (box.counts[is_varied] == levels).all() and is_varied.sum() * (levels - 1) < count
    if is_regular and levels ** round(math.log(count, levels)) == count <= _LARGEST_FRACTION:
        shares = np.zeros((count, len(is_varied)))
        shares[:, is_varied] = (_fraction(levels, count, is_varied.sum(), rng) + 0.5) / levels
        return box.at(shares)
    points = np.column_stack([_column(axis, weights, rng) for axis in box.axes])
    places = {position: own.coordinates for position, own in described.items()}
    coordinates, edges = _coordinates(region.table(points), len(points), box, places)
    is_tied = box.counts < len(points)  # a swap between a replicated run and another would unbalance it
    order = _annealed(coordinates, edges, weights, is_tied, rng)
    return np.repeat(np.take_along_axis(points, order, axis=0), weights, axis=0)


def _fraction(levels: int, runs: int, factors: int, rng: np.random.Generator) -> Indices:
    """A regular one, which swaps seldom find: each factor is a sum of basic factors, modulo the number of levels."""
    cells = np.array(list(product(range(levels), repeat=round(math.log(runs, levels)))))
    words = cells[cells[np.arange(runs), (cells > 0).argmax(axis=1)] == 1]
    columns = cells @ words.T % levels
    # Every run sees the others as the first, all 0, does. Words of odd length keep main effects clear of pairs.
    squares, found = (columns > 0) * levels / (levels - 1) / factors, []
    for attempt in range(32):
        chosen = np.argsort(rng.random(len(words)) - attempt % 2 * (words.sum(axis=1) % 2))[:factors]
        for place in np.tile(np.arange(factors), 3):
            others = np.delete(chosen, place)
            costs = _likeness(squares[:, others].sum(axis=1, keepdims=True) + squares).sum(axis=0)
            costs[others] = np.inf
            chosen[place] = costs.argmin()
        found.append((costs.min(), chosen))
    return (columns[:, min(found, key=lambda each: each[0])[1]] + rng.integers(levels, size=factors)) % levels


def _column(axis: Axis, weights: Indices, rng: np.random.Generator) -> Floats:
    if axis.count >= len(weights):
        return axis.at((rng.permutation(len(weights)) + 0.5) / len(weights))
    places, used = rng.permutation(int(axis.count)), np.zeros(int(axis.count))
    found = np.empty(len(weights))
    for row, weight in enumerate(weights):
        found[row] = places[used.argmin()]
        used[used.argmin()] += weight
    return axis.marks[found.astype(int)] if axis.marks is not None else axis.low + axis.step * found


def _coordinates(table: Table, count: int, box: Box, places: Mapping[int, Floats]) -> tuple[Floats, Indices]:
    """Points whose first `count` are 1 apart in mean square, equally in each column; and where the columns start."""
    parts, numbers = [], np.where(box.is_labelled, table.values, box.shares(table.values).round(9))
    for position, kind in enumerate(table.kinds):
        values = table.strings.get(position, numbers[:, position])
        if position in places:
            part = places[position][values.astype(int)]
        elif kind in ORDERED and len(np.unique(values[:count])) > _FEW_VALUES:
            part = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))[:, None]
        elif kind in (*ORDERED, "category") or position in table.strings:
            part = 1.0 * (values[:, None] == pd.unique(values[:count]))
        else:
            part = np.empty((len(table), 0))
        spread = np.sqrt(2 * part[:count].var(axis=0).sum())
        parts.append(part / spread if spread > 1e-9 else part[:, :0])
    widths = np.array([part.shape[1] for part in parts])
    return np.hstack(parts) / math.sqrt(np.count_nonzero(widths) or 1), np.append(0, widths.cumsum())


def _likeness(squares: Any) -> Any:
    return 20 * np.exp(-squares / 2) - np.sqrt(np.abs(squares))


_compiled_likeness = compiled(_likeness)


def _exchanged(coordinates: Floats, size: int, count: int) -> Indices:
    """Of the first `size` points, those that with all the later ones are most like them. Each in turn is exchanged.

    No strata hold these apart, so they repel each other more. Later points that crowd together count as one.
    """
    lengths, taken = (coordinates**2).sum(axis=1), range(size, len(coordinates))

    def squares(row: Any, others: slice = slice(size)) -> Floats:
        return np.abs(lengths[others] + lengths[row] - 2 * (coordinates[others] @ coordinates[row]))

    def likeness(row: Any) -> Floats:
        return _likeness(own := squares(row)) + _REPULSION * np.exp(-3 * np.sqrt(own))

    sample = range(min(size, _LEAST_POOL))
    usual = sum(map(likeness, sample), start=np.zeros(size)) / len(sample)
    costs, chosen, is_used = -usual, np.full(count, -1), np.zeros(size, dtype=bool)
    for row in taken:
        costs += (likeness(row) - usual) / np.exp(-_CROWDING * squares(row, slice(size, None))).sum()
    for _ in range(1 + min(_WORK // (count * size), 20)):
        before = chosen.copy()
        for place, old in enumerate(before):
            if old >= 0:
                costs, is_used[old] = costs - likeness(old) + usual, False
            chosen[place] = new = np.where(is_used, np.inf, costs).argmin()
            costs, is_used[new] = costs + likeness(new) - usual, True
        if (chosen == before).all():
            break
    return chosen


def _annealed(
    coordinates: Floats, edges: Indices, weights: Indices, is_tied: Array, rng: np.random.Generator
) -> Indices:
    """The order of each column's values, shape (runs, columns), by annealing swaps within a column."""
    count, width = len(coordinates), len(is_tied)
    swaps = rng.integers([width, count, count], size=(min(_WORK // count, 20 * count**2 * width**2), 3))
    swaps = swaps[~is_tied[swaps[:, 0]] | (weights[swaps[:, 1]] == weights[swaps[:, 2]])]
    allowances = np.geomspace(_HOT, _COLD, len(swaps)) * rng.exponential(size=len(swaps))
    order, squares = np.arange(count)[:, None].repeat(width, axis=1), cdist(coordinates, coordinates, "sqeuclidean")
    _swap(order, squares, _likeness(squares), coordinates, edges, weights, swaps, allowances)
    return order


@compiled
def _swap(
    order: Indices,
    squares: Floats,
    values: Floats,
    coordinates: Floats,
    edges: Indices,
    weights: Indices,
    swaps: Indices,
    allowances: Floats,
) -> None:
    """A swap is made unless it adds more to the discrepancy than its allowance, a share of the usual change."""
    count, usual = len(order), 0.0
    shifts, fresh = np.empty(count), np.empty((2, count))
    for step in range(len(swaps)):
        column, i, j, change = swaps[step, 0], swaps[step, 1], swaps[step, 2], 0.0
        for k in range(count):
            shifts[k] = 0.0
            for c in range(edges[column], edges[column + 1] if k != i and k != j else 0):
                mine, theirs = coordinates[order[i, column], c], coordinates[order[j, column], c]
                shifts[k] += (theirs - mine) * (theirs + mine - 2 * coordinates[order[k, column], c])
            fresh[0, k] = _compiled_likeness(squares[i, k] + shifts[k]) if shifts[k] else values[i, k]
            fresh[1, k] = _compiled_likeness(squares[j, k] - shifts[k]) if shifts[k] else values[j, k]
            change += weights[k] * (
                weights[i] * (fresh[0, k] - values[i, k]) + weights[j] * (fresh[1, k] - values[j, k])
            )
        if change:
            usual += (abs(change) - usual) / min(step + 1, 1000)
        if change < usual * allowances[step]:
            order[i, column], order[j, column] = order[j, column], order[i, column]
            for k in range(count):
                squares[k, i] = squares[i, k] = squares[i, k] + shifts[k]
                squares[k, j] = squares[j, k] = squares[j, k] - shifts[k]
                values[k, i] = values[i, k] = fresh[0, k]
                values[k, j] = values[j, k] = fresh[1, k]
