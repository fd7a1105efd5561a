"""Fitting a candidate without a factorisation of all rows: first without the held-out rows, then with them."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference import margin
from evokern._inference.candidate import Candidate
from evokern._inference.margin import INACTIVE
from evokern._inference.network import Network
from evokern._inference.problem import Problem
from evokern._inference.sampling import holdout
from evokern._inference.solvers.conjugate import ConjugateSolver
from evokern._inference.solvers.exact import Solved
from evokern._inference.solvers.methods import Method
from evokern._inference.solvers.nystrom import Coefficients, NystromSolver
from evokern._inference.solving import HeldOut
from evokern._runtime.resources import Resources
from evokern._typing import Floats

OBSERVED_CENTRES = 1000  # those that predictive variances are conditioned on

_NEWTON_ROUNDS = 10
_SETTLED = 0.02  # the root mean square move of the outputs, in margins, that ends Newton's method


class Trial(NamedTuple):
    """A fit to the training side of the split, and its outputs on the other side."""

    alpha: float
    fitted: Coefficients
    outputs: Floats


class Approximation:
    """A trial depends only on its own ridge, so a fit that is given the chosen ridge repeats the result."""

    def __init__(self, problem: Problem, candidate: Candidate, method: Method, resources: Resources) -> None:
        assert method.centres is not None
        self._problem, self._candidate, self._resources = problem, candidate, resources
        self._targets = problem.encoded(candidate.target_transform)
        train, self.rows = holdout(problem)
        self._n_train, self._train_weights = len(train), np.zeros(len(problem))
        self._train_weights[train] = problem.weights[train]
        order = np.concatenate([train, np.flatnonzero(self._train_weights == 0)])
        solver = ConjugateSolver if method.solver == "cg" else NystromSolver
        n_centres = min(method.centres, len(train))
        self._solver = solver(candidate.kernel, problem.inputs, order, n_centres, problem.intercept, resources)

    def least_ridge(self) -> float:
        """The smallest that is worth trying when the ridge is free."""
        return float(f"{self._solver.least_noise() * np.quantile(self._problem.weights, 0.9):.2g}")

    def attempt(self, alpha: float) -> Trial:
        fitted = self._solve(self._train_weights, alpha, None)
        return Trial(alpha, fitted, self._solver.outputs(fitted, self.rows))

    def complete(self, trial: Trial) -> Solved:
        problem, candidate, solver = self._problem, self._candidate, self._solver
        fitted = trial.fitted
        if self._resources.seconds_left():
            fitted = self._solve(problem.weights, trial.alpha, fitted)
        if not (np.isfinite(fitted.weights).all() and np.isfinite(trial.outputs).all()):
            raise LinAlgError("The solution overflows.")
        # No held-out row is among the observed centres, so its variance is that of a new row.
        noise = trial.alpha / problem.weights[solver.centre_rows[: min(OBSERVED_CENTRES, self._n_train)]]
        weights = np.ascontiguousarray(fitted.weights)
        network = Network(candidate.kernel, solver.centres, weights, fitted.bias, noise, problem.intercept)
        variances = None if problem.is_classification else network.variances(problem.inputs.table.take(self.rows))
        response = problem.response(trial.outputs, candidate.target_transform, self.rows)
        return Solved(network, trial.alpha, 0.0, response, self.rows, HeldOut(trial.outputs, variances))

    def _solve(self, row_weights: Floats, alpha: float, start: Coefficients | None) -> Coefficients:
        if self._candidate.loss == "squared":
            return self._solver.solve(self._targets, row_weights, alpha, start)
        separators = [
            self._separate(codes, row_weights, alpha, start and Coefficients(start.weights[:, [c]], start.bias[[c]]))
            for c, codes in enumerate(self._targets.T)
        ]
        return Coefficients(*map(np.hstack, zip(*separators, strict=True)))

    def _separate(self, codes: Floats, row_weights: Floats, alpha: float, fitted: Coefficients | None) -> Coefficients:
        """One class under the squared hinge: each Newton step is a weighted least-squares solve."""
        rows = np.flatnonzero(row_weights)
        guess = np.zeros(len(rows)) if fitted is None else self._solver.outputs(fitted, rows)[:, 0]
        for _ in range(_NEWTON_ROUNDS):
            targets, weights = np.zeros((len(codes), 1)), np.zeros(len(codes))
            targets[rows, 0], curvature, _ = margin.newton_targets(codes[rows], guess)
            weights[rows] = row_weights[rows] * curvature * (curvature >= INACTIVE * curvature.max())
            fitted = self._solver.solve(targets, weights, alpha, fitted)
            if not self._resources.seconds_left():
                break
            previous, guess = guess, self._solver.outputs(fitted, rows)[:, 0]
            if not np.sqrt(np.mean((np.clip(guess, -1.5, 1.5) - np.clip(previous, -1.5, 1.5)) ** 2)) > _SETTLED:
                break
        assert fitted is not None
        return fitted
