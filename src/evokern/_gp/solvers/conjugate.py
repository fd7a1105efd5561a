"""The full kernel system by conjugate gradients, with a Nystrom approximation as the preconditioner."""

from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from evokern._gp.candidate import Candidate
from evokern._gp.noise import Noise
from evokern._gp.problem import Problem
from evokern._gp.solvers.approximate import MIN_CENTRES, Approximate, Coefficients
from evokern._gp.solvers.base import newton_solves
from evokern._gp.solvers.nystrom import Basis, blocks_of
from evokern._gp.solvers.tiles import TiledGram, tile_bytes
from evokern._gp.work import gram_work
from evokern._linalg import lapack
from evokern._linalg.inverses import factorise
from evokern._runtime.resources import Resources
from evokern._runtime.warning import warn
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._gram import diagonal
from evokern.kernels._inputs import Inputs

MAX_ITERATIONS = 300
TOLERANCE = 0.02  # of the system's residual, relative to the errors that the network makes anyway

# Rounding K to single precision moves its eigenvalues by about 1e-7 sqrt(rows); the ridge must dwarf that.
_SINGLE_PRECISION_RIDGE = 2e-7
_DOUBLE_PRECISION_BYTES = 2e9  # past this, tiles in double precision get no more room than in single
_SLIGHT_RIDGE = 0.02  # as a share of the variance that the preconditioner leaves unexplained
_MOST_CENTRES = 700
_TYPICAL_ITERATIONS = 30
_PER_STORED_PAIR = 8e-9  # reading a tile is bound by memory
_LEAST_NOISE = 1e-10  # relative to the kernel's diagonal


class ConjugateSystem:
    """Every row is a centre, in the given order. The first `n_centres` of them make the preconditioner."""

    def __init__(
        self, kernel: Kernel, inputs: Inputs, order: Indices, n_centres: int, intercept: bool, resources: Resources
    ) -> None:
        self.centre_rows, self.centres = order, inputs.take(order)
        self._kernel, self._intercept, self._resources = kernel, intercept, resources
        self._place = np.argsort(order)
        basis = Basis.among(kernel, inputs, order[:n_centres])
        self._features = np.empty((len(order), len(basis)))
        blocks = blocks_of(np.arange(len(order)))
        computed = resources.map(
            lambda rows: basis.features(self.centres.take(rows)), blocks, 16 * len(blocks[0]) * len(basis)
        )
        for rows, features in zip(blocks, computed, strict=True):
            self._features[rows] = features
        heights = diagonal(kernel, self.centres)
        self._height = float(heights.mean())
        self._rounding = _SINGLE_PRECISION_RIDGE * len(order) ** 0.5 * self._height
        self._unexplained = np.maximum(heights - np.einsum("ij,ij->i", self._features, self._features), 0)
        self._gram: TiledGram | None = None

    def solve(self, targets: Floats, noise: Noise, alpha: float, start: Coefficients | None) -> Coefficients:
        """Each column of targets runs its own iteration, and all share the products."""
        targets, ridge = targets[self.centre_rows], noise.diagonal(alpha, self.centre_rows)[:, None]
        active = np.isfinite(ridge)
        ridge = np.where(active, ridge, 0.0) + _LEAST_NOISE * self._height
        spread = ridge + self._unexplained[:, None]
        gram = self._tiles(float(np.quantile(ridge[active], 0.1)))
        preconditioner = _Preconditioner(self._features, active / spread, self._intercept, self._resources)

        def times_system(vectors: Floats) -> Floats:
            return active * (gram.product(vectors) + ridge * vectors)

        weights = np.zeros(targets.shape) if start is None else preconditioner.balanced(active * start.weights)
        residual = active * targets - (0 if start is None else times_system(weights))
        bias, direction, previous = np.zeros(targets.shape[1]), np.zeros(targets.shape), np.zeros(targets.shape[1])
        for iteration in range(MAX_ITERATIONS):
            step, shift = preconditioner.apply(residual)
            bias, residual = bias + shift, residual - active * shift
            # spread * weights is roughly each row's leave-one-out residual.
            solved = _dot(residual, residual) <= TOLERANCE**2 * _dot(spread * weights, spread * weights) + 1e-24
            if solved.all() or not np.isfinite(residual).all() or (iteration and not self._resources.seconds_left()):
                break
            progress = _dot(residual, step)
            direction, previous = step + _ratio(progress, previous) * direction, progress
            image = times_system(direction)
            length = _ratio(progress, _dot(direction, image))
            weights, residual = weights + length * direction, residual - length * image
        else:
            message = f"Conjugate gradients did not converge in {MAX_ITERATIONS} steps; raise alpha or n_centers."
            warn(message, ConvergenceWarning)
        return Coefficients(weights, bias)

    def outputs(self, fitted: Coefficients, rows: Indices) -> Floats:
        assert self._gram is not None
        return self._gram.product(fitted.weights)[self._place[rows]] + fitted.bias

    def least_noise(self) -> float:
        """Below this a ridge barely changes the fit, and makes it many times slower to reach."""
        unexplained = float(self._unexplained.mean())
        if 2 * tile_bytes(len(self.centres)) <= _DOUBLE_PRECISION_BYTES:
            return _SLIGHT_RIDGE * unexplained
        return max(_SLIGHT_RIDGE * unexplained, min(2 * self._rounding, 10 * unexplained))

    def _tiles(self, noise: float) -> TiledGram:
        dtype = np.float32 if noise > self._rounding and 1e-20 < self._height < 1e20 else np.float64
        if self._gram is None or self._gram.dtype is not dtype:
            self._gram = None  # frees the old tiles first
            planned = max(tile_bytes(len(self.centres)), _DOUBLE_PRECISION_BYTES)
            capacity = min(planned, self._resources.memory - 1.5 * self._features.nbytes)
            self._gram = TiledGram(self._kernel, self.centres, dtype, capacity, self._resources)
        return self._gram


class ConjugateGradients(Approximate):
    """`centres` are those of the preconditioner."""

    name, most_rows, system = "cg", 40_000, ConjugateSystem

    @classmethod
    def options(cls, problem: Problem, candidate: Candidate, centres: int | None, memory: float) -> list[Self]:
        count = centres or max(MIN_CENTRES, int(min(_MOST_CENTRES, memory / (48 * len(problem)))))
        return [cls(min(len(problem), count))] if candidate.kernel.is_positive_semidefinite else []

    def describe(self, problem: Problem) -> str:
        return f"A preconditioner of {self.centres:,} centres"

    def memory(self, problem: Problem, candidate: Candidate) -> float:
        return tile_bytes(len(problem)) + self.least_memory(problem, candidate)

    def least_memory(self, problem: Problem, candidate: Candidate) -> float:
        return 12.0 * len(problem) * self.centres

    def work(self, problem: Problem, candidate: Candidate) -> float:
        setup = gram_work(candidate.kernel, problem.inputs) + len(problem) * self.centres**2 / 1e9
        return setup + 1.5 * self.trial_work(problem, candidate)

    def trial_work(self, problem: Problem, candidate: Candidate) -> float:
        n, m, solves = len(problem), self.centres, newton_solves(problem, candidate)
        setup, iterating = n * m**2 / 1e9, _TYPICAL_ITERATIONS * _PER_STORED_PAIR * n * (n / 2 + 4 * m)
        return solves * (setup + iterating / 2) if solves else setup + iterating * (7 + problem.n_outputs) / 8


class _Preconditioner:
    """The inverse of F F' + diag(1 / precision), by Woodbury's identity.

    With an intercept the weights must sum to zero, so each step is projected to keep them so.
    """

    def __init__(self, features: Floats, precision: Floats, intercept: bool, resources: Resources) -> None:
        self._features, self._precision = features, precision
        m = features.shape[1]

        def of_block(rows: Indices) -> Floats:
            moments = np.zeros((m, m))
            lapack.add_outer(moments, 1.0, (features[rows] * np.sqrt(precision[rows])).T)
            return moments

        blocks = blocks_of(np.flatnonzero(precision))
        moments = sum(resources.map(of_block, blocks, 16 * m * (m + len(blocks[0]))), np.zeros((m, m)))
        self._core = factorise(moments, np.ones(m))
        self._of_ones = self._inverse(np.ones_like(precision)) if intercept else None

    def apply(self, residual: Floats) -> tuple[Floats, Floats]:
        """The step in the weights, and the part of the residual that the bias takes up."""
        step = self._inverse(residual)
        shift = np.zeros(step.shape[1]) if self._of_ones is None else step.sum(axis=0) / self._of_ones.sum()
        return self.balanced(step), shift

    def balanced(self, weights: Floats) -> Floats:
        return weights if self._of_ones is None else weights - self._of_ones * weights.sum(axis=0) / self._of_ones.sum()

    def _inverse(self, vectors: Floats) -> Floats:
        explained = self._features @ self._core.apply(self._features.T @ (self._precision * vectors))
        return self._precision * (vectors - explained)


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 for a column that has nothing left to solve."""
    return np.divide(above, below, where=below > 0, out=np.zeros(len(above)))
