"""The experimenter's terms on one table, and the way from a genome to a kernel."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from evokern._runtime.caching import cached
from evokern._sampling.evidence import Atoms
from evokern._sampling.genome import ROUGH, SMOOTH, Traits
from evokern._tables.table import LEFT_OUT
from evokern._typing import Floats, Indices
from evokern.kernels import Constant, Contrast, Curve, Gaussian, Kernel, Linear, Matern52, Near, log, rank
from evokern.kernels._columns import Column
from evokern.kernels._selection import Selection
from evokern.kernels._statistics import Statistics

CURVE_WIDTHS = (3.0, 1.0)  # in deviations of the column
MOST_COLUMNS_WITH_TRIPLES = 6
_WORTH_A_LOG = 3.0  # the highest value over the lowest
_CLEARLY = 2.0  # nats
_FEWEST_TO_RANK = 5
_FAR = 1e3


@dataclass(frozen=True, eq=False)
class Grammar:
    statistics: Statistics
    blocks: tuple[int, ...] = ()  # positions of the columns that only shift the runs, and interact with nothing

    @cached
    def positions(self) -> list[int]:
        """Of the columns that it reads."""
        return [j for j, kind in enumerate(self.statistics.kinds) if kind not in LEFT_OUT]

    @cached
    def terms(self) -> Indices:
        count = len(self.positions)
        orders = (1, 2, 3) if count <= MOST_COLUMNS_WITH_TRIPLES else (1, 2)
        factors = [column for column, position in enumerate(self.positions) if position not in self.blocks]
        chosen = [each for order in orders for each in combinations(factors if order > 1 else range(count), order)]
        return np.array([each + (-1,) * (3 - len(each)) for each in chosen])

    @cached
    def warps(self) -> list[list[Column]]:
        """For each column: itself, and the transforms of it that could make a difference. The likeliest is first."""
        found: list[list[Column]] = []
        for position in self.positions:
            label, levels = self.statistics.labels[position], self.statistics.knots_of(position)[0]
            found.append([label] * (1 + (position in self.statistics.descriptors)))  # by its descriptors, or its names
            if self._can_curve(position) and 0 < _WORTH_A_LOG * levels[0] <= levels[-1]:
                found[-1].insert(0 if _is_spaced_by_ratios(levels) else 1, log(label))
            if self._can_curve(position) and len(levels) >= _FEWEST_TO_RANK:
                found[-1].append(rank(label))
        return found

    def atoms(self, on_pairs: Callable[[Kernel], Floats]) -> Atoms:
        """`on_pairs` gives a kernel's values on the pairs of rows that are wanted."""

        def values(kernel: Kernel) -> Floats:
            return on_pairs(kernel._resolve(self.statistics))

        rough, n_warps = values(self._rough), np.array([len(each) for each in self.warps])
        lines, gaps = np.zeros((2, len(n_warps), n_warps.max(), len(rough)))
        curves = np.zeros((len(n_warps), n_warps.max(), len(CURVE_WIDTHS), len(rough)))
        for column, warps in enumerate(self.warps):
            for warp, read in enumerate(warps):
                lines[column, warp] = values(self._line(column, warp))
                if self._can_curve(self.positions[column]):
                    curves[column, warp] = [values(self._curve(read, shape)) for shape in range(len(CURVE_WIDTHS))]
                closeness = values(Gaussian([read], width=_FAR * self._spread(read)))
                gaps[column, warp] = -2 * _FAR**2 * np.log(closeness.clip(1e-300, 1))
        return Atoms(self.terms, n_warps, lines, curves, gaps, rough)

    def kernel(self, found: Traits) -> Kernel:
        """Its values are those of `evidence.gram`."""
        parts = []
        for gene in np.flatnonzero(found.variances[: len(self.terms)]):
            columns = self.terms[gene][self.terms[gene] >= 0]
            factors = (self._effect(column, found, found.is_curved[gene]) for column in columns)
            parts.append(found.variances[gene] * reduce(operator.mul, factors))
        if found.variances[SMOOTH]:
            active = np.flatnonzero(np.isfinite(found.widths))
            read = [self.warps[column][found.warps[column]] for column in active]
            widths = found.widths[active] * [self._spread(each) for each in read]
            parts.append(found.variances[SMOOTH] * Matern52(read, width=widths))
        if found.variances[ROUGH]:
            parts.append(found.variances[ROUGH] * self._rough)
        return reduce(operator.add, parts) if parts else Constant(0.0)

    @cached
    def _rough(self) -> Kernel:
        """What the runs at one setting share, and no other setting does: the lack of fit."""
        return Near([self.statistics.labels[position] for position in self.positions])

    def _effect(self, column: int, found: Traits, is_curved: bool) -> Kernel:
        line, read = self._line(column, found.warps[column]), self.warps[column][found.warps[column]]
        if is_curved and self._can_curve(self.positions[column]):
            return line + found.bends[column] * self._curve(read, found.shapes[column])
        return line

    def _line(self, column: int, warp: int) -> Kernel:
        """With a variance of about 1. Described levels are 1 apart in mean square, and so have half of that."""
        read, is_described = self.warps[column][warp], self.positions[column] in self.statistics.descriptors
        return Linear([read], width=0.5**0.5, centered=True) if is_described and not warp else Contrast([read])

    def _curve(self, read: Column, shape: int) -> Kernel:
        return Curve([read], width=CURVE_WIDTHS[shape] * self._spread(read))

    def _can_curve(self, position: int) -> bool:
        return not self.statistics.is_category[position] and self.statistics.knots_of(position).shape[1] > 2

    def _spread(self, read: Column) -> float:
        return float(Selection.of((read,), self.statistics).spread[0])


def _is_spaced_by_ratios(levels: Floats) -> bool:
    """People space their runs on the scale that they expect to matter. This is Box and Cox's test of the log."""
    logs = np.log(levels)
    return bool(len(levels) * (np.log(levels.std() / logs.std()) - logs.mean()) > _CLEARLY)
