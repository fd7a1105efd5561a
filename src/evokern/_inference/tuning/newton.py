"""Tuning a kernel's constants and the ridge together, by trust-region Newton steps on the evidence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference.problem import Problem
from evokern._inference.targets import TargetTransform
from evokern._inference.tuning.evidence import Evidence
from evokern._inference.tuning.priors import MAX_FREE_PER_FIELD, Prior
from evokern._inference.work import cholesky_work, gram_work
from evokern._typing import Floats
from evokern.kernels import Kernel

_MAX_MOVE = 1.5  # in any log constant, per step
_ENOUGH = 0.5  # nats; a step that promises less is not taken


class Tuned(NamedTuple):
    kernel: Kernel
    alpha: float
    freedom: float  # how many constants the data, and not the prior, decided
    information: Floats  # the curvature along each of the kernel's constants
    work: float


def tune(
    problem: Problem,
    kernel: Kernel,
    alpha: float,
    transform: TargetTransform,
    max_steps: int,
    stop: Callable[[], bool],
    *,
    tied: bool = False,
) -> Tuned:
    """Start from the given constants. The curvature makes a handful of steps do the work of dozens of L-BFGS's."""
    prior, targets = Prior.over(kernel, alpha, problem, 1 if tied else MAX_FREE_PER_FIELD), problem.encoded(transform)
    gram_cost, factor_cost, work = gram_work(kernel, problem.inputs), cholesky_work(len(problem)), 0.0

    def evidence_at(free: Floats) -> Evidence:
        nonlocal work
        work += gram_cost + factor_cost
        kernel, alpha = prior.setting(free)
        return Evidence(kernel, problem.inputs, targets, alpha / problem.weights, problem.intercept)

    free, radius = prior.start, _MAX_MOVE
    present = evidence_at(free)
    for done in range(max_steps):
        work += 5.5 * gram_cost + 2 * factor_cost
        curvature = present.curvature(prior.gather)
        if not np.isfinite(curvature).all():
            raise LinAlgError("The kernel's derivatives overflow.")
        if done:
            prior.learn_ties(free, curvature)
        precision = prior.precision()
        gradient, hessian = prior.gather @ present.gradient() + precision @ free, curvature + precision
        value, gained = present.value + prior.penalty(free), 0.0
        del present  # frees its matrix before the next is built
        while not gained > 0 and not stop():
            step = _bounded_step(gradient, hessian, prior.lower - free, prior.upper - free, radius)
            promised = -(gradient @ step + 0.5 * step @ hessian @ step)
            if not promised > _ENOUGH:
                break
            try:
                present = evidence_at(free + step)
                gained = value - present.value - prior.penalty(free + step)
            except LinAlgError:
                gained = -np.inf
            if not gained > 0.25 * promised:
                radius = np.abs(step).max() / (2 if gained > 0 else 4)
            elif gained > 0.75 * promised:
                radius = min(2 * radius, _MAX_MOVE)
        if not gained > 0:
            break
        free = free + step
    freedom = float(np.trace(np.linalg.solve(hessian, curvature)))
    return Tuned(*prior.setting(prior.rounded(free)), freedom, curvature.diagonal()[prior.owner][:-1], work)


def _bounded_step(gradient: Floats, hessian: Floats, below: Floats, above: Floats, radius: float) -> Floats:
    """The least damped Newton step that moves no parameter further than `radius`, nor past its limits."""
    movable = np.flatnonzero(np.where(gradient > 0, below < -1e-9, above > 1e-9))
    step = np.zeros(len(gradient))
    if len(movable):
        curvatures, axes = np.linalg.eigh(hessian[np.ix_(movable, movable)])
        dampings = np.append(0, np.logspace(-2, 12, 43))
        steps = -axes @ ((axes.T @ gradient[movable])[:, None] / (np.abs(curvatures)[:, None] + dampings))
        short_enough = np.abs(steps).max(axis=0) <= radius
        step[movable] = steps[:, short_enough.argmax()] if short_enough.any() else 0.0
    return np.clip(step, below, above)
