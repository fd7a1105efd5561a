"""Nonlinear least squares from many starts: Levenberg-Marquardt, with variable projection (Kaufman 1975)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evokern._laws.tape import backward, forward
from evokern._runtime.compiling import compiled
from evokern._typing import Floats, Indices

_DEPENDENT = 1e-26  # a column with no more than this share of its sum of squares left adds nothing to those before it
_FIRST_DAMPING, _MOST_DAMPING = 1e-2, 1e10


@dataclass(frozen=True, eq=False)
class Runs:
    """`columns` has shape (columns, rows), and `roots` are the square roots of the rows' precisions."""

    columns: Floats
    target: Floats
    roots: Floats
    distinct: int  # how many settings of the columns there are

    @classmethod
    def of(cls, values: Floats, target: Floats, weights: Floats) -> "Runs":
        columns, roots = np.array(values.T, float, order="C"), np.sqrt(weights / weights.mean())
        return cls(columns, np.array(target, float), roots, len(np.unique(values, axis=0)))

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Indices) -> "Runs":
        return Runs.of(self.columns.T[rows], self.target[rows], self.roots[rows] ** 2)

    def sample(self, count: int) -> "Runs":
        """At most `count` rows, the same on every call."""
        return self if len(self) <= count else self.take(np.random.default_rng(0).permutation(len(self))[:count])

    def with_noise(self, deviations: Floats | float) -> "Runs":
        """Where the noise of each row is in proportion to these."""
        return replace(self, roots=self.roots / deviations)


class Curve:
    """An expression to fit. It is linear in its first `n_linear` constants, which therefore need no start."""

    def __init__(self, tape: Floats, n_linear: int) -> None:
        self.tape, self.n_linear = tape, n_linear
        self.work = 0.0  # in operations on one number, so far

    def descend(self, runs: Runs, starts: Floats, steps: int, tolerance: float = 1e-5) -> tuple[Floats, Floats]:
        """The constants reached from each row of `starts`, and their sums of squares, best first.

        A descent ends when a step gains less than `tolerance` of the sum, which is infinite for a start that fails.
        """
        ends, squares = np.array(starts, float, order="C"), np.empty(len(starts))
        arrays = runs.columns, runs.target, runs.roots
        passes = _descend(self.tape, *arrays, ends, squares, self.n_linear, steps, tolerance)
        self.work += passes * len(runs) * (len(self.tape) + ends.shape[1] ** 2 / 8)
        if len(starts) == 1:
            return ends, squares
        order = np.argsort(squares, kind="stable")
        return ends[order], squares[order]

    def linearised(self, runs: Runs, constants: Floats) -> tuple[Floats, Floats]:
        """The values, and their derivatives times `runs.roots`, of shape (constants, rows)."""
        values, _, jacobian = self.steps(runs, constants)
        return values[-1].copy(), jacobian

    def steps(self, runs: Runs, constants: Floats) -> tuple[Floats, Floats, Floats]:
        """The values of every step, the result's slopes in those that hold a constant, and in the constants."""
        values, slopes = np.empty((2, len(self.tape), len(runs)))
        jacobian = np.zeros((len(constants), len(runs)))
        forward(self.tape, runs.columns, constants, values, slopes, True)
        backward(self.tape, slopes, runs.roots, jacobian)
        return values, slopes, jacobian


@compiled
def _descend(
    tape: Floats,
    columns: Floats,
    target: Floats,
    roots: Floats,
    starts: Floats,
    squares: Floats,
    n_linear: int,
    steps: int,
    tolerance: float,
) -> int:
    """Moves `starts` in place, fills `squares`, and returns how often it passed over the tape."""
    k, n, m = starts.shape[1], len(target), starts.shape[1] - n_linear
    values, slopes = np.empty((len(tape), n)), np.empty((len(tape), n))
    system, damped = np.empty((k + 1, n)), np.empty((m + 1, 2 * m))  # the Jacobian's columns, and then the residuals
    triangle, small, trial, scales = np.empty((k, k + 1)), np.empty((k, k + 1)), np.empty(k), np.empty(m)
    passes = 0

    for start in range(len(starts)):
        constants, best, damping = starts[start], math.inf, _FIRST_DAMPING
        scales[:] = 0.0
        for j in range(k):
            trial[j] = constants[j]
        for step in range(steps + 1):
            trial[:n_linear] = 0.0
            forward(tape, columns, trial, values, slopes, passes == 0)
            _linearise(tape, target, roots, values, slopes, system)
            passes += 1
            left = _triangulate(system, n_linear, k, small)
            _substitute(small, n_linear, k, trial)
            if left < best:
                is_done = step == steps or m == 0 or (best - left <= tolerance * left and damping <= _FIRST_DAMPING)
                best, damping = left, damping / 8
                for j in range(k):
                    constants[j] = trial[j]
                if is_done:
                    break
                forward(tape, columns, constants, values, slopes, False)
                _linearise(tape, target, roots, values, slopes, system)
                passes += 1
                if best - _triangulate(system, k, k, triangle) <= tolerance * best:
                    break
            elif best == math.inf or damping > _MOST_DAMPING:
                break
            else:
                damping = max(6 * damping, 1e-12)
            damped[:] = 0.0
            for j in range(m + 1):
                size = 0.0
                for i in range(min(j + 1, m)):
                    entry = triangle[n_linear + i, n_linear + j]
                    damped[j, i] = entry if entry < math.inf else 0.0
                    size += damped[j, i] ** 2
                if j < m:  # the largest yet, so that a constant that has ceased to matter does not fly off
                    scales[j] = max(scales[j], size)
                    damped[j, m + j] = math.sqrt(damping * scales[j])
            _triangulate(damped, m, m, small)
            _substitute(small, m, m, trial[n_linear:])
            for j in range(n_linear, k):
                trial[j] += constants[j]
        squares[start] = best
    return passes


@compiled
def _linearise(tape: Floats, target: Floats, roots: Floats, values: Floats, slopes: Floats, system: Floats) -> None:
    system[:] = 0.0
    backward(tape, slopes, roots, system)
    for i in range(len(target)):
        system[-1, i] = roots[i] * (target[i] - values[-1, i])


@compiled
def _triangulate(system: Floats, count: int, last: int, triangle: Floats) -> float:
    """Modified Gram-Schmidt on the first `count` rows and row `last`. Returns what is left of the last's squares."""
    left = 0.0
    for j in range(count + 1):
        place = j if j < count else last
        row, before = system[place], 0.0
        for i in range(j):
            along = 0.0
            for r in range(len(row)):
                along += system[i, r] * row[r]
            for r in range(len(row)):
                row[r] -= along * system[i, r]
            triangle[i, place] = along
            before += along * along
        left = 0.0
        for r in range(len(row)):
            left += row[r] * row[r]
        if j < count:
            triangle[j, j] = math.sqrt(left) if _DEPENDENT * before < left < math.inf else math.inf
            for r in range(len(row)):
                row[r] *= 1 / triangle[j, j]
    return left


@compiled
def _substitute(triangle: Floats, count: int, last: int, solution: Floats) -> None:
    """A dependent column has an infinite diagonal, and so gets 0."""
    for j in range(count - 1, -1, -1):
        total = triangle[j, last]
        for i in range(j + 1, count):
            total -= triangle[j, i] * solution[i]
        solution[j] = total / triangle[j, j]
