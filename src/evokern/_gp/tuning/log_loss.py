"""Tuning a classifier's constants under a loss that is not quadratic, on the log-loss of its leave-one-out outputs.

The evidence is no guide here: it favours narrow kernels, where nearly separable classes want wide ones.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError
from scipy.special import log_softmax

from evokern._gp.problem import Problem
from evokern._gp.solvers.reweighting import MAX_ROUNDS, fit_outputs, outputs_of
from evokern._gp.solving import System
from evokern._gp.tuning.newton import Tuned
from evokern._gp.tuning.priors import MAX_FREE_PER_FIELD, ROWS_PER_FREE_WIDTH, Prior
from evokern._gp.work import traced_work
from evokern._likelihoods.losses import Loss
from evokern._likelihoods.softmax import Softmax
from evokern._typing import Floats
from evokern.kernels import Kernel, Same
from evokern.kernels._gram import contract, upper_gram

_RATE = 0.5
_MOMENTUM, _MEMORY, _FLAT = 0.5, 0.8, 0.1
_WARM_ROUNDS = 3


class HeldOutLogLoss:
    """The calibrated log-loss of approximate leave-one-out outputs, summed over the rows."""

    def __init__(
        self, problem: Problem, likelihood: Loss, kernel: Kernel, alpha: float, start: Floats | None, rounds: int
    ) -> None:
        self.problem, self.kernel = problem, kernel
        self.gram = upper_gram(kernel, problem.inputs)
        system = System(self.gram, problem.encoded(None), problem.noise, problem.intercept)
        self.fitted = fit_outputs(system, likelihood, alpha, start, rounds=rounds)
        self.held_out = np.column_stack([fit.leave_one_out() for fit in self.fitted])
        if not np.isfinite(self.held_out).all():
            raise LinAlgError("The leave-one-out outputs are not finite.")
        self.calibration = Softmax.learn(
            self.held_out, problem.targets, problem.weights, temperature_only=not problem.intercept
        )
        self._weights = problem.weights[:, None] / problem.weights.mean()
        self._log_probabilities = log_softmax(self.calibration.logits(self.held_out), axis=1)
        self.value = -float((self._weights * problem.targets * self._log_probabilities).sum())

    def gradient(self) -> Floats:
        """In the log constants and then log alpha, with the calibration held still."""
        slopes = self._weights * (np.exp(self._log_probabilities) - self.problem.targets) * self.calibration.scale
        slopes = np.diff(slopes, axis=1) if len(self.fitted) == 1 else slopes
        W = np.zeros_like(self.gram)
        by_alpha = sum(fit.add_gradient(self.gram, slope, W) for fit, slope in zip(self.fitted, slopes.T, strict=True))
        return np.append(contract(self.kernel, self.problem.inputs, W), by_alpha)


def tune_log_loss(
    problem: Problem,
    likelihood: Loss,
    kernel: Kernel,
    alpha: float,
    max_steps: int,
    stop: Callable[[], bool],
    *,
    tied: bool = False,
) -> Tuned:
    """Adam steps, keeping the best point seen. They cross the long plateaus of this loss faster than Newton's."""
    longest = 1 if tied else min(MAX_FREE_PER_FIELD, len(problem) // ROWS_PER_FREE_WIDTH)
    prior = Prior(kernel, alpha, problem, longest)
    if isinstance(kernel.leaves()[-1], Same):
        prior.hold(2)  # its weight and the ridge, which rows that are held out with their repeats cannot tell apart
    precision, free = prior.precision, prior.start
    best, best_value, best_outputs, outputs, work = free, np.inf, None, None, 0.0
    mean, square = np.zeros((2, len(free)))
    with suppress(LinAlgError):
        for step in range(1, max_steps + 2):
            rounds = MAX_ROUNDS if step == 1 else _WARM_ROUNDS
            loss = HeldOutLogLoss(problem, likelihood, *prior.setting(free), outputs, rounds)
            outputs = outputs_of(loss.fitted)
            work += 3 * traced_work(kernel, problem.inputs)
            work += sum(fit.flops + 2 * len(fit.active) ** 3 + 20 * len(problem) ** 2 for fit in loss.fitted) / 1e9
            if (value := loss.value + prior.penalty(free)) < best_value:
                best, best_value, best_outputs = free, value, outputs
            if step > max_steps or stop():
                break
            gradient = prior.gather @ loss.gradient() + precision @ free
            del loss
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _MEMORY) * (gradient**2 - square)
            direction = mean / (1 - _MOMENTUM**step) / (np.sqrt(square / (1 - _MEMORY**step)) + _FLAT)
            rate = _RATE * min(1.0, 2 * (max_steps + 1 - step) / max_steps)
            free = np.clip(free - rate * direction, prior.lower, prior.upper)
    return Tuned(
        *prior.setting(prior.rounded(best)), len(free), np.ones(len(prior.owner) - 1), work, outputs=best_outputs
    )
