"""Weighted summaries of a table's columns, many columns at a time."""

from typing import NamedTuple

import numpy as np

from evokern._typing import Array, Floats, Indices

MAX_RANK_KNOTS = 512

_CELLS_AT_ONCE, _MOST_ROWS = 2**17, 2**18
_TAIL = 0.1  # the most weight, at each end of a column, that can be wild
_WILD_GAP = 10.0  # in ranges of all the values before the gap


class Summaries(NamedTuple):
    """An entry for each column. `centre` and `spread` are `mean` and `deviation` without any wild values."""

    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    centre: Floats
    median: Floats
    spread: Floats
    rank_spread: Floats
    knots: Floats  # values over their ranks, for one column after another
    knot_counts: Indices


def summarise(values: Floats, weights: Floats) -> Summaries:
    """`values` is (rows, columns), with NaN for a gap."""
    rows, weights = _standing_for_all(values, weights) if len(values) > _MOST_ROWS else (slice(None), weights)
    step = max(1, _CELLS_AT_ONCE // len(weights))
    parts = [_summarise(values[rows, start : start + step].T, weights) for start in range(0, values.shape[1], step)]
    return Summaries(*(np.concatenate(field, axis=-1) for field in zip(*parts, strict=True)))


def _standing_for_all(values: Floats, weights: Floats) -> tuple[Indices, Floats]:
    """Rows drawn by their weights, and those that hold each column's ends; with the shares that they stand for."""
    ends = np.unique([(column == end.reduce(column)).argmax() for column in values.T for end in (np.fmin, np.fmax)])
    drawn = np.random.default_rng(0).choice(len(values), _MOST_ROWS, p=weights / weights.sum())
    drawn = np.sort(drawn[~np.isin(drawn, ends)])
    return np.append(ends, drawn), np.append(weights[ends] / weights.sum(), np.full(len(drawn), 1 / _MOST_ROWS))


def _summarise(columns: Floats, weights: Floats) -> Summaries:
    levels, shares, counts = _levels(columns, weights)
    cumulative = shares.cumsum(axis=1)
    ranks = cumulative - shares / 2
    lower, median, upper = (_at(levels, (cumulative < share - 1e-9).sum(axis=1)) for share in (_TAIL, 0.5, 1 - _TAIL))
    low, high = levels[:, 0].copy(), levels[:, -1].copy()
    centre, spread = mean, deviation = _moments(levels, shares)

    # A column that is nearly all one value has no range in its middle, so its other values set the least.
    distances = np.where(shares > 0, np.abs(levels - median[:, None]), np.inf)
    least = np.where(counts > 2, _at(np.sort(distances, axis=1), counts // 2), np.inf)
    lower, upper = _tame_range(levels, lower, upper, least)
    if (lower > low).any() or (upper < high).any():
        tame = levels.clip(lower[:, None], upper[:, None])
        centre, spread = _moments(tame, shares * (tame == levels))
    # The standard deviation of a rare bit is tiny, and dividing by it would let that bit dominate.
    spread = np.where(counts > 2, spread, np.where(high > low, high - low, 1.0) / 2)
    rank_spread = np.where(counts > 2, np.sqrt(np.einsum("ij,ij->i", shares, (ranks - 0.5) ** 2)), 0.25)
    deviation, spread, rank_spread = (np.where(counts > 0, each, 1.0) for each in (deviation, spread, rank_spread))

    n_knots = np.minimum(counts, MAX_RANK_KNOTS)
    owners, numbers = np.nonzero(np.arange(n_knots.max()) < n_knots[:, None])
    kept = owners, (numbers * ((counts - 1) / np.maximum(n_knots - 1, 1))[owners]).round().astype(int)
    knots = np.array([levels[kept], ranks[kept]])
    return Summaries(low, high, mean, deviation, centre, median, spread, rank_spread, knots, n_knots)


def _levels(columns: Floats, weights: Floats) -> tuple[Floats, Floats, Indices]:
    """Each column's distinct values in order, their shares, and their count. The last is repeated with no share."""
    order = np.argsort(columns, axis=1)
    values = np.take_along_axis(columns, order, axis=1)
    is_present = ~np.isnan(values)
    places: Array = np.zeros(values.shape, dtype=np.intp)
    np.cumsum(values[:, 1:] > values[:, :-1], axis=1, out=places[:, 1:])
    counts = places[:, -1] + is_present[:, 0]
    width = max(int(counts.max()), 1)
    places += width * np.arange(len(values))[:, None]
    totals = np.bincount(places.ravel(), (weights[order] * is_present).ravel(), width * len(values)).reshape(-1, width)
    levels = np.repeat(np.nan_to_num(np.fmax.reduce(values, axis=1)), width)
    levels[places[is_present]] = values[is_present]
    totals[counts == 0, 0] = 1.0
    return levels.reshape(-1, width), totals / totals.sum(axis=1, keepdims=True), counts


def _moments(levels: Floats, shares: Floats) -> tuple[Floats, Floats]:
    total, extent = shares.sum(axis=1), levels[:, -1] - levels[:, 0]
    mean = np.einsum("ij,ij->i", shares, levels) / total
    offsets = (levels - mean[:, None]) / np.where(extent > 0, extent, 1.0)[:, None]  # huge values' squares overflow
    return mean, extent * np.sqrt(np.einsum("ij,ij,ij->i", shares, offsets, offsets) / total)


def _tame_range(levels: Floats, lower: Floats, upper: Floats, least: Floats) -> tuple[Floats, Floats]:
    """As far as each column's middle reaches without crossing a gap that is far wider than itself.

    A long tail has no such gap, and so is kept; a slip of the keyboard or a code such as -9999 lies beyond one.
    """
    while True:
        with np.errstate(over="ignore"):
            gap = _WILD_GAP * np.maximum(upper - lower, least)
            below, within = levels < (lower - gap)[:, None], levels <= (upper + gap)[:, None]
        wider = _at(levels, below.sum(axis=1)), _at(levels, within.sum(axis=1) - 1)
        if np.array_equal(wider, (lower, upper)):
            return wider
        lower, upper = wider


def _at(rows: Floats, places: Indices) -> Floats:
    return rows[np.arange(len(rows)), places]
