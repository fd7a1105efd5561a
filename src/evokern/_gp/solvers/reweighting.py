"""Minimising a loss that is not quadratic by Newton's method, in which each step is a weighted least-squares solve.

Leaving a row out of the last solve gives approximate leave-one-out outputs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from evokern._gp.solving import Solution, System, solve
from evokern._gp.validation import Validation
from evokern._likelihoods.losses import LeastSquares, Loss
from evokern._linalg import lapack
from evokern._linalg.inverses import Cholesky, Pivoted, factorise
from evokern._linalg.triangles import add_submatrix, mirror
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices

Fitted = TypeVar("Fitted")

MAX_ROUNDS = 40

_INACTIVE = 0.007  # a row whose loss has less curvature is left out of the solve
_PATIENCE = 12  # rounds before steps are halved, which breaks the cycles that Newton's method can fall into


def minimise(
    loss: Loss,
    targets: Floats,
    guess: Floats,
    rows: Indices,
    step: Callable[[LeastSquares, Indices], tuple[Fitted, Floats]],
    has_settled: Callable[[Floats], bool],
    rounds: int,
) -> Fitted:
    """Fit one output to some `rows`, starting from the outputs `guess`.

    `step` solves on the active rows, and returns its fit and the outputs. `has_settled` is told how far those moved.
    """
    for done in range(rounds):
        local = loss.least_squares(targets, guess)
        few = np.sort(local.curvature[rows])[-min(5, len(rows))]  # keep some rows even if the loss is flat on all
        fitted, outputs = step(local, rows[local.curvature[rows] >= min(_INACTIVE, few)])
        if has_settled(np.abs(loss.clipped(outputs) - loss.clipped(guess))[rows]):
            break
        guess = outputs if done < _PATIENCE else (guess + outputs) / 2
    return fitted


@dataclass
class OutputFit:
    """One output's latest solve."""

    active: Indices
    solution: Solution
    outputs: Floats  # on every row
    weights: Floats  # on every row; 0 where inactive
    noise: Floats  # the ridge of each active row
    noise_slope: Floats  # its derivative in the row's output
    factor: Cholesky | Pivoted
    flops: float

    @cached
    def leverage(self) -> Floats:
        """The diagonal of H."""
        return self.factor.diagonal() - self.solution.bias_direction**2

    def leave_one_out(self) -> Floats:
        outputs = self.outputs.copy()
        outputs[self.active] += self.weights[self.active] * (self.noise - 1 / self.leverage)
        return outputs

    def add_gradient(self, gram: Floats, slope: Floats, W: Floats) -> float:
        """Add dL/dK to W, given the slope of L in each leave-one-out output; return dL/dlog(alpha).

        This uses up the factor.
        """
        active, h, direction = self.active, self.leverage, self.solution.bias_direction
        assert isinstance(self.factor, Cholesky)
        mirror(H := self.factor.into_matrix())
        H -= np.outer(direction, direction)
        spent = slope[active] * self.weights[active]
        B = np.zeros_like(H)  # H diag(spent / h^2) H, as two symmetric products
        for sign in (1.0, -1.0):
            if (rows := np.flatnonzero(sign * spent > 0)).size:
                lapack.add_outer(B, sign, (H[rows] * (np.sqrt(sign * spent[rows]) / h[rows])[:, None]).T)
        adjoint = slope.copy()
        adjoint[active] = 0
        from_inactive = lapack.symmetric_product(gram, adjoint[:, None])[active, 0]
        through_noise = self.noise * self.noise_slope * (spent - B.diagonal())
        through_bias = adjoint.sum() * direction / np.sqrt(self.solution.bias_precision)
        adjoint[active] = H @ (slope[active] / h + through_noise - from_inactive) - through_bias
        add_submatrix(W, active, -1.0, B)
        lapack.add_symmetrised(W, adjoint, self.weights)
        # Scaling K up is the same as scaling alpha down.
        return (spent / h).sum() - B.diagonal() @ self.noise - adjoint @ (self.outputs - self.solution.bias[0])


def fit_outputs(
    system: System,
    loss: Loss,
    alpha: float,
    start: Floats | None = None,
    rows: Indices | None = None,
    *,
    rounds: int = MAX_ROUNDS,
    tolerance: float = 0.02,
) -> list[OutputFit]:
    """Fit each column of targets on the given rows with exact solves, starting from the outputs `start`."""
    n = len(system.targets)
    start, chosen = np.zeros_like(system.targets) if start is None else start, np.arange(n) if rows is None else rows

    def fit(targets: Floats, guess: Floats) -> OutputFit:
        flops = 0.0

        def step(local: LeastSquares, active: Indices) -> tuple[OutputFit, Floats]:
            nonlocal flops
            noise = system.noise.reweighted(local.curvature).diagonal(alpha, active)
            factor = factorise(system.gram, noise, active, definite=system.definite)
            solution, weights = solve(factor, local.targets[active, None], system.intercept), np.zeros(n)
            weights[active] = solution.weights[:, 0]
            outputs = lapack.symmetric_product(system.gram, weights[:, None])[:, 0] + solution.bias[0]
            flops += len(active) ** 3 / 3 + 30 * len(active) ** 2 + 8 * n**2 + 1e7
            noise_slope = -noise * (local.curvature_slope / local.curvature)[active]
            return OutputFit(active, solution, outputs, weights, noise, noise_slope, factor, flops), outputs

        return minimise(loss, targets, guess, chosen, step, lambda moves: moves.max() < tolerance, rounds)

    return list(map(fit, system.targets.T, start.T))


def held_out_outputs(
    system: System, loss: Loss, alpha: float, validation: Validation, fitted: list[OutputFit]
) -> Floats:
    """Approximate for leave-one-out; refitted for folds."""
    if validation.tests is None:
        return np.column_stack([fit.leave_one_out() for fit in fitted])
    start, splits = outputs_of(fitted), validation.splits()
    return np.vstack([outputs_of(fit_outputs(system, loss, alpha, start, train))[test] for train, test in splits])


def outputs_of(fitted: list[OutputFit]) -> Floats:
    return np.column_stack([fit.outputs for fit in fitted])
