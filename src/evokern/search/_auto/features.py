"""The transforms of columns that the default search may use on a table, and those that a parent's slopes point to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import find_objects, median_filter
from scipy.ndimage import label as runs_of

from evokern._gp.tuning.diagnostics import probe_rows
from evokern._runtime.caching import cached
from evokern._tables.table import ORDERED
from evokern._typing import Floats
from evokern.kernels import band, combination, derivative, log, normalized, power, product, rank, ratio
from evokern.kernels._columns import Column, Label, label_of, pull, spread_of
from evokern.kernels._transforms.blocks import Block
from evokern.search._base import Survey

Warp = Literal["raw", "rank", "log", "power"]

MAX_LEARNED = 24  # columns with a power or a weight of their own

MOST_WARPED = 300  # each is an object of its own, which on a wider table costs more than the solves
_LEAST_RATIO = 1.2  # of a positive column's ends; over less, as with calendar years, every power is a straight line
_EVENLY_SPREAD = 0.02  # the most that a column's ranks then depart from a straight line
_SHORTEST_BLOCK, _NEIGHBOURLY = 20, 0.8  # in columns, and the correlation between neighbours
_WINDOWS = (5, 7, 11, 15, 21, 31, 45)


@dataclass(frozen=True, eq=False)
class Features:
    survey: Survey

    @cached
    def ordered(self) -> dict[Label, Floats]:
        """The knots of each column with more than two values in an order."""
        statistics = self.survey._statistics
        labels = (label for label, kind in self.survey.columns.items() if kind in ORDERED)
        return {
            label: knots for label in labels if (knots := statistics.knots_of(statistics.position(label))).shape[1] > 2
        }

    @cached
    def warpable(self) -> dict[Warp, set[Label]]:
        """Ranks would change nothing in an evenly spread column, such as time, except to stop extrapolation."""
        numbers = [label for label in self.ordered if self.survey.columns[label] == "number"]
        bendable = [label for label in numbers if self.ordered[label][0, -1] > _LEAST_RATIO * self.ordered[label][0, 0]]
        strongest = sorted(bendable, key=lambda label: -self.survey.association.get(label, 0))[:MAX_LEARNED]
        uneven = {
            label
            for label, (levels, ranks) in (self.ordered.items() if len(self.ordered) <= MOST_WARPED else ())
            if np.abs(ranks - np.interp(levels, levels[[0, -1]], ranks[[0, -1]])).max() > _EVENLY_SPREAD
        }
        positive = {label for label in numbers if self.ordered[label][0, 0] > 0 and len(numbers) <= MOST_WARPED}
        return {"raw": set(), "rank": uneven, "log": positive, "power": set(strongest)}

    @cached
    def blocks(self) -> list[tuple[int, int]]:
        """The first and last position of each long run of columns that each resemble the next, as in a spectrum."""
        statistics = self.survey._statistics
        if len(self.ordered) < _SHORTEST_BLOCK:
            return []
        rows = probe_rows(statistics).unscaled
        standard = (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-300)
        is_number = np.array([kind == "number" for kind in statistics.kinds])
        is_linked = median_filter((standard[1:] * standard[:-1]).mean(axis=1), 9) > _NEIGHBOURLY
        runs = find_objects(runs_of(is_linked & is_number[1:] & is_number[:-1])[0])
        spans = [(run.start, run.stop) for (run,) in runs if run.stop - run.start >= _SHORTEST_BLOCK]
        if statistics.names:  # the noisy ends of a spectrum are known by their names, such as nm900 and nm902
            stems = np.array([re.sub(r"[\d.,]+", "0", name) for name in statistics.names])
            family = np.cumsum(np.append(0, (stems[1:] != stems[:-1]) | ~is_number[1:] | ~is_number[:-1]))
            widened = [(family.searchsorted(family[a]), family.searchsorted(family[b], "right") - 1) for a, b in spans]
            spans = [
                (int(a), int(b)) if 2 * (last - first) > b - a else (first, last)
                for (a, b), (first, last) in zip(widened, spans, strict=True)
            ]
        return spans

    def warped(self, label: Label, warp: Warp, exponent: float = 0.5) -> Column:
        """The column as it is, where the warp does not suit it."""
        if label not in self.warpable.get(warp, ()):
            return label
        return power(label, exponent) if warp == "power" else rank(label) if warp == "rank" else log(label)

    def block(self, span: tuple[int, int], is_normalized: bool = False, order: int = 0, window: int = 7) -> Block:
        labels = self.survey._statistics.labels
        block: Block = band(labels[span[0]], labels[span[1]])
        block = normalized(block) if is_normalized else block
        window = min(window, (span[1] - span[0]) // 4 * 2 + 1)
        return derivative(block, order=order, window=window) if order and window > 2 else block

    def random_block(self, rng: np.random.Generator) -> Block:
        first, last = self.blocks[rng.integers(len(self.blocks))]
        length = max((last - first) // rng.choice([1, 1, 2, 3, 5, 8]), _SHORTEST_BLOCK // 2)
        first += int(rng.integers(2 * (last - first) // length - 1)) * length // 2
        return self.block(
            (first, min(first + length, last)), rng.random() < 0.3, int(rng.integers(3)), int(rng.choice(_WINDOWS))
        )

    def varied_block(self, block: Block, rng: np.random.Generator) -> Block:
        """With either another band or another filter."""
        span, filtered = block, self.random_block(rng)
        span, filtered = (span, filtered) if rng.random() < 0.5 else (filtered, span)
        first, last = span.positions(self.survey._statistics)[[0, -1]].tolist()
        is_normalized = normalized in (type(filtered), type(filtered.parts[0]))
        return self.block((first, last), is_normalized, getattr(filtered, "order", 0), getattr(filtered, "window", 0))

    def slopes_in(self, columns: Sequence[Column], slopes: Floats) -> Floats:
        """From slopes in the table's columns to those in warps of them, each per spread: shape (rows, columns)."""
        statistics, probes = self.survey._statistics, probe_rows(self.survey._statistics)
        rises = np.zeros(slopes.T.shape)
        for column in columns:
            pull(column, probes, np.full((1, len(probes)), 1 / spread_of(column, statistics)), rises)
        positions = [statistics.position(label_of(column)) for column in columns]
        return slopes[:, positions] / rises[positions].T

    def projections(self, columns: Sequence[Column], slopes: Floats, count: int) -> list[Column]:
        """The combinations along which the slopes are largest: the active subspace."""
        directions = np.linalg.svd(slopes, full_matrices=False)[2][:count]
        directions *= np.sign(directions[:, :1]) + (directions[:, :1] == 0)
        spreads = np.array([spread_of(column, self.survey._statistics) for column in columns])
        return [combination(columns, (direction.round(6) / spreads).tolist()) for direction in directions]

    def joined(self, first: Label, second: Label, is_ratio: bool) -> Column | None:
        if not is_ratio:
            return product(first, second)
        return ratio(first, second) if second in self.warpable["log"] else None
