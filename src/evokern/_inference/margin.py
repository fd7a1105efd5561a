"""The squared hinge loss, one class against the rest, with its corner slightly rounded.

Rows beyond the margin cost nothing, so each Newton step is a weighted least-squares solve on the remaining, active
rows. Leaving a row out of that last solve gives approximate leave-one-out outputs, and the rounded corner makes them
differentiable in the kernel's constants.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from evokern._inference.solving import Solution, System, solve
from evokern._inference.validation import Validation
from evokern._linalg import lapack
from evokern._linalg.inverses import Cholesky, Pivoted, factorise
from evokern._linalg.triangles import add_submatrix, mirror
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices

SOFTNESS = 0.1  # the width of the rounded corner, in units of the margin
MAX_ROUNDS = 40

INACTIVE = 0.007  # a row whose loss has less curvature is left out of the solve
_PATIENCE = 12  # rounds before steps are halved, which breaks the cycles that Newton's method can fall into


def newton_targets(codes: Floats, outputs: Floats) -> tuple[Floats, Floats, Floats]:
    """The loss near `outputs` as least squares: each row's target, its curvature, and the slope of that curvature.

    A code between -1 and 1 stands for merged rows of both classes.
    """
    pull = curvature = slope = np.zeros_like(outputs)
    for sign in (1.0, -1.0):
        share, shortfall = (1 + sign * codes) / 2, np.maximum((1 - sign * outputs) / SOFTNESS, -30)
        inside = expit(shortfall)
        pull = pull + share * sign * SOFTNESS * np.logaddexp(0, shortfall)
        curvature = curvature + share * inside
        slope = slope - share * sign * inside * (1 - inside) / SOFTNESS
    return outputs + pull / curvature, curvature, slope


@dataclass
class Separator:
    """One class's converged solve."""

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


def separate(
    system: System,
    alpha: float,
    start: Floats | None = None,
    rows: Indices | None = None,
    *,
    rounds: int = MAX_ROUNDS,
    tolerance: float = 0.02,
) -> list[Separator]:
    """Fit each column of class codes on the given rows, starting from the outputs `start`."""
    start = np.zeros_like(system.targets) if start is None else start
    rows = np.arange(len(start)) if rows is None else rows
    return [
        _separate(system, alpha, codes, outputs, rows, rounds, tolerance)
        for codes, outputs in zip(system.targets.T, start.T, strict=True)
    ]


def held_out_outputs(system: System, alpha: float, validation: Validation, fitted: list[Separator]) -> Floats:
    """Approximate for leave-one-out; refitted for folds."""
    if validation.tests is None:
        return np.column_stack([separator.leave_one_out() for separator in fitted])
    start = outputs_of(fitted)
    return np.vstack([outputs_of(separate(system, alpha, start, train))[test] for train, test in validation.splits()])


def outputs_of(fitted: list[Separator]) -> Floats:
    return np.column_stack([separator.outputs for separator in fitted])


def _separate(
    system: System, alpha: float, codes: Floats, guess: Floats, rows: Indices, rounds: int, tolerance: float
) -> Separator:
    flops, reach = 0.0, 1 + 5 * SOFTNESS
    for done in range(rounds):
        targets, curvature, slope = newton_targets(codes, guess)
        few = np.sort(curvature[rows])[-min(5, len(rows))]  # keep some rows even if all are beyond the margin
        active = rows[curvature[rows] >= min(INACTIVE, few)]
        noise = alpha / (system.row_weights * curvature)[active]
        factor = factorise(system.gram, noise, active, definite=system.definite)
        solution = solve(factor, targets[active, None], system.intercept)
        weights = np.zeros(len(codes))
        weights[active] = solution.weights[:, 0]
        outputs = lapack.symmetric_product(system.gram, weights[:, None])[:, 0] + solution.bias[0]
        flops += len(active) ** 3 / 3 + 30 * len(active) ** 2 + 8 * len(codes) ** 2 + 1e7
        if np.abs(np.clip(outputs, -reach, reach) - np.clip(guess, -reach, reach))[rows].max() < tolerance:
            break
        guess = outputs if done < _PATIENCE else (guess + outputs) / 2
    return Separator(active, solution, outputs, weights, noise, -noise * (slope / curvature)[active], factor, flops)
