"""Least squares on kernel functions at some of the rows, the centres, in one pass over all of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import eigh, solve_triangular
from scipy.linalg.lapack import dpstrf

from evokern._gp.candidate import Candidate
from evokern._gp.noise import Noise
from evokern._gp.problem import Problem
from evokern._gp.solvers.approximate import MIN_CENTRES, Approximate, Coefficients
from evokern._gp.solvers.base import newton_solves
from evokern._gp.work import cholesky_work, pair_cost
from evokern._linalg import lapack
from evokern._linalg.inverses import factorise
from evokern._runtime.resources import Resources
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._gram import cross_gram, gram_product, upper_gram
from evokern.kernels._inputs import Inputs

BLOCK_ROWS = 2048

_MOST_CENTRES = 4000
_HURRIED_CENTRES = 256  # rather than go lower for lack of time, the pass over the rows is cut short
_REDUNDANT = 1e-12  # a centre is dropped if the others explain all but this share of the kernel's diagonal


@dataclass(frozen=True, eq=False)
class Basis:
    """Features whose inner products approximate the kernel: U'^-1 K(centres, x), where U'U = K(centres, centres)."""

    kernel: Kernel
    kept: Indices  # which of the rows on offer became centres, in the order of the features
    centres: Inputs
    triangle: Floats

    @classmethod
    def among(cls, kernel: Kernel, inputs: Inputs, rows: Indices) -> "Basis":
        """An indefinite kernel is no norm, so it penalises by the absolute values of its eigenvalues."""
        gram = np.triu(upper_gram(kernel, inputs.take(rows))).T
        if not np.isfinite(gram).all():
            raise LinAlgError("The kernel's values overflow or are not numbers.")
        if not kernel.is_positive_semidefinite:
            eigenvalues, vectors = eigh(gram, overwrite_a=True, check_finite=False, driver="evd")
            vectors *= np.sqrt(np.abs(eigenvalues))
            gram = (vectors @ vectors.T).T
        factor, pivots, rank, _ = dpstrf(gram, tol=_REDUNDANT * gram.diagonal().max(), lower=True, overwrite_a=True)
        if not rank:
            raise LinAlgError("The kernel vanishes on every centre.")
        kept = pivots[:rank] - 1
        return cls(kernel, kept, inputs.take(rows[kept]), np.triu(np.ascontiguousarray(factor.T[:rank, :rank])))

    def __len__(self) -> int:
        return len(self.kept)

    def features(self, inputs: Inputs) -> Floats:
        """Shape (rows, features)."""
        return lapack.whiten(self.triangle, cross_gram(self.kernel, inputs, self.centres).T).T

    def weights(self, coefficients: Floats) -> Floats:
        """Of the centres' kernel functions, for the function with these coefficients on the features."""
        return solve_triangular(self.triangle, coefficients, check_finite=False)


class NystromSystem:
    """Sums the normal equations block by block, so that memory does not grow with the rows.

    The sums are kept: another ridge costs no pass, and further rows cost only their own. Rows are visited in `order`,
    which starts with the centres; if the deadline cuts a pass short, the rows seen so far give the model.
    """

    def __init__(
        self, kernel: Kernel, inputs: Inputs, order: Indices, n_centres: int, intercept: bool, resources: Resources
    ) -> None:
        self._inputs, self._order, self._intercept, self._resources = inputs, order, intercept, resources
        self._basis = Basis.among(kernel, inputs, order[:n_centres])
        self._unpivot = np.argsort(self._basis.kept)  # pivoting puts outliers first, and a prefix must be a fair sample
        self.centre_rows = order[self._basis.kept[self._unpivot]]
        self.centres = inputs.take(self.centre_rows)
        self._summed = np.zeros(len(inputs)), np.zeros((len(inputs), 0))
        self._moments = np.zeros((0, 0))

    def solve(self, targets: Floats, noise: Noise, alpha: float, start: Coefficients | None) -> Coefficients:
        """A direct solve has no use for `start`."""
        self._sum_moments(targets, noise.precisions)
        m = len(self._basis)
        system, sums, right = self._moments[:m, :m].copy(), self._moments[:m, m], self._moments[:m, m + 1 :]
        total = self._moments[m, m]
        means = self._moments[m, m + 1 :] / total if self._intercept else np.zeros(targets.shape[1])
        if self._intercept:
            lapack.add_outer(system, -1 / total, sums[:, None].copy())
        coefficients = factorise(system, np.full(m, alpha)).apply(right - np.outer(sums, means))
        bias = means - sums @ coefficients / total if self._intercept else means
        return Coefficients(self._basis.weights(coefficients)[self._unpivot], bias)

    def outputs(self, fitted: Coefficients, rows: Indices) -> Floats:
        def of_block(block: Indices) -> Floats:
            return gram_product(self._basis.kernel, self._inputs.take(block), self.centres, fitted.weights)

        return np.vstack(list(self._resources.map(of_block, blocks_of(rows)))) + fitted.bias

    def least_noise(self) -> float:
        """Every ridge costs the same here."""
        return 0.0

    def _sum_moments(self, targets: Floats, row_weights: Floats) -> None:
        """Bring `_moments` to Z'WZ, where Z holds the features, a column of ones, and the targets."""
        old_weights, old_targets = self._summed
        seen, width = old_weights > 0, len(self._basis) + 1 + targets.shape[1]
        if not seen.any() or ((old_weights != row_weights) | (old_targets != targets).any(axis=1))[seen].any():
            seen[:], self._moments = False, np.zeros((width, width))

        def of_block(rows: Indices) -> Floats:
            columns = np.hstack([self._basis.features(self._inputs.take(rows)), np.ones((len(rows), 1)), targets[rows]])
            columns *= np.sqrt(row_weights[rows, None])
            moments = np.zeros((width, width))
            lapack.add_outer(moments, 1.0, columns.T)
            return moments

        blocks = blocks_of(self._order[((row_weights > 0) & ~seen)[self._order]])
        for moments in self._resources.map(of_block, blocks, 16 * width * (width + BLOCK_ROWS)):
            self._moments += moments
            if not self._resources.seconds_left():
                break
        self._summed = row_weights, targets


class Nystrom(Approximate):
    name, system = "nystrom", NystromSystem

    @classmethod
    def options(cls, problem: Problem, candidate: Candidate, centres: int | None, memory: float) -> list[Self]:
        counts = [min(len(problem), centres or _MOST_CENTRES)]
        while centres is None and counts[-1] > MIN_CENTRES:
            counts.append(max(MIN_CENTRES, int(float(f"{0.9 * counts[-1]:.2g}"))))
        return list(map(cls, counts))

    @property
    def is_last_resort(self) -> bool:
        return self.centres <= _HURRIED_CENTRES

    def describe(self, problem: Problem) -> str:
        return f"A solve on {self.centres:,} centres"

    def memory(self, problem: Problem, candidate: Candidate) -> float:
        return 8.0 * self.centres * (5 * self.centres + 2 * min(len(problem), BLOCK_ROWS))

    def work(self, problem: Problem, candidate: Candidate) -> float:
        return self._pass_work(problem, candidate) + 1.5 * self.trial_work(problem, candidate)

    def trial_work(self, problem: Problem, candidate: Candidate) -> float:
        return cholesky_work(self.centres) + newton_solves(problem, candidate) * self._pass_work(problem, candidate) / 2

    def _pass_work(self, problem: Problem, candidate: Candidate) -> float:
        per_row = self.centres * pair_cost(candidate.kernel, problem.inputs.statistics) + 2 * self.centres**2 / 1e9
        return (len(problem) + self.centres) * per_row


def blocks_of(rows: Indices) -> list[Indices]:
    return [rows[start : start + BLOCK_ROWS] for start in range(0, len(rows), BLOCK_ROWS)]
