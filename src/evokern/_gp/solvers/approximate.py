"""Fitting a candidate without a factorisation of all rows: first without the held-out rows, then with them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.linalg import LinAlgError

from evokern._gp.candidate import Candidate
from evokern._gp.means import Constant
from evokern._gp.network import Network
from evokern._gp.noise import Noise
from evokern._gp.problem import Problem
from evokern._gp.sampling import holdout
from evokern._gp.solvers.base import CLEAR_GAIN, Solved, Solver
from evokern._gp.solvers.exact import guess_ridge
from evokern._gp.solvers.reweighting import minimise
from evokern._gp.solvers.ridge import RidgeSearch, choices_in
from evokern._gp.solving import HeldOut
from evokern._likelihoods.losses import LOSSES, LeastSquares, Loss
from evokern._runtime.resources import Resources
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._inputs import Inputs

OBSERVED_CENTRES = 1000  # those that predictive variances are conditioned on
MIN_CENTRES = 32

_NEWTON_ROUNDS = 10
_SETTLED = 0.02  # the root mean square move of the outputs that ends Newton's method


class Coefficients(NamedTuple):
    weights: Floats  # (centres, outputs)
    bias: Floats  # (outputs,)


class LargeSystem(Protocol):
    """Least squares with one kernel on one table, for any targets and noise."""

    centre_rows: Indices
    centres: Inputs

    def solve(self, targets: Floats, noise: Noise, alpha: float, start: Coefficients | None) -> Coefficients: ...

    def outputs(self, fitted: Coefficients, rows: Indices) -> Floats: ...

    def least_noise(self) -> float:
        """The smallest that is worth trying when the ridge is free."""


@dataclass(frozen=True)
class Approximate(Solver):
    centres: int = MIN_CENTRES

    @property
    @abstractmethod
    def system(self) -> Callable[[Kernel, Inputs, Indices, int, bool, Resources], LargeSystem]:
        """Takes the kernel, the inputs, an order of the rows, how many of the first are centres, and the intercept."""

    def fit(self, problem: Problem, candidate: Candidate, resources: Resources, guess: float | None = None) -> Solved:
        """A trial depends only on its own ridge, so a fit that is given the chosen ridge repeats the result."""
        choices, transform = choices_in(candidate.alpha), candidate.target_transform
        if guess is None:
            guess = 0.0 if choices else guess_ridge(problem, candidate, resources)
        loss, targets = LOSSES[candidate.loss], problem.encoded(transform)
        (order, test), is_training = holdout(problem), np.zeros(len(problem), dtype=bool)
        is_training[order], n_train = True, len(order)
        order, n_centres = np.concatenate([order, np.flatnonzero(~is_training)]), min(self.centres, n_train)
        system = self.system(candidate.kernel, problem.inputs, order, n_centres, problem.intercept, resources)

        def solve(noise: Noise, alpha: float, start: Coefficients | None) -> Coefficients:
            if loss.is_quadratic:
                return system.solve(targets, noise, alpha, start)
            starts = [start and Coefficients(start.weights[:, [c]], start.bias[[c]]) for c in range(targets.shape[1])]
            columns = zip(targets.T, starts, strict=True)
            fits = [_by_newton(system, loss, column, noise, alpha, own, resources) for column, own in columns]
            return Coefficients(*map(np.hstack, zip(*fits, strict=True)))

        def attempt(alpha: float) -> tuple[Coefficients, Floats]:
            fitted = solve(problem.noise.reweighted(is_training), alpha, None)
            return fitted, system.outputs(fitted, test)

        search = RidgeSearch(
            attempt,
            lambda trial: problem.error_of_outputs(trial[1], transform, test),
            CLEAR_GAIN,
            resources.seconds_left,
        )
        least = float(f"{system.least_noise() * np.quantile(problem.noise.precisions, 0.9):.2g}")
        trials = self.most_trials(problem, candidate)
        alpha, (fitted, outputs) = search.among(choices) if choices else search.walk(guess, trials, least)
        if resources.seconds_left():
            fitted = solve(problem.noise, alpha, fitted)
        if not (np.isfinite(fitted.weights).all() and np.isfinite(outputs).all()):
            raise LinAlgError("The solution overflows.")
        # No held-out row is among the observed centres, so its variance is that of a new row.
        noise = problem.noise.diagonal(alpha, system.centre_rows[: min(OBSERVED_CENTRES, n_train)])
        weights = np.ascontiguousarray(fitted.weights)
        network = Network(candidate.kernel, system.centres, weights, Constant(fitted.bias, problem.intercept), noise)
        variances = None if problem.is_classification else network.variances(problem.inputs.table.take(test))
        response = problem.response(outputs, transform, test, variances, alpha)
        return Solved(network, alpha, 0.0, response, test, HeldOut(outputs, variances))


def _by_newton(
    system: LargeSystem,
    loss: Loss,
    targets: Floats,
    noise: Noise,
    alpha: float,
    fitted: Coefficients | None,
    resources: Resources,
) -> Coefficients:
    """One output, starting from the coefficients `fitted`."""
    rows = np.flatnonzero(noise.precisions)

    def outputs() -> Floats:
        values = np.zeros(len(targets))
        if fitted is not None:
            values[rows] = system.outputs(fitted, rows)[:, 0]
        return values

    def step(local: LeastSquares, active: Indices) -> tuple[Coefficients, Floats]:
        nonlocal fitted
        curvature = np.bincount(active, local.curvature[active], len(targets)).astype(float)
        fitted = system.solve(local.targets[:, None], noise.reweighted(curvature), alpha, fitted)
        return fitted, outputs() if resources.seconds_left() else local.targets

    def has_settled(moves: Floats) -> bool:
        return not (resources.seconds_left() and np.sqrt(np.mean(moves**2)) > _SETTLED)

    return minimise(loss, targets, outputs(), rows, step, has_settled, _NEWTON_ROUNDS)
