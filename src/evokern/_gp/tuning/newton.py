"""Tuning a kernel's constants and the ridge together, by trust-region Newton steps on the evidence."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from evokern._gp.problem import Problem
from evokern._gp.tuning.evidence import Evidence, Scatter
from evokern._gp.tuning.priors import MAX_FREE_PER_FIELD, Prior
from evokern._gp.work import cholesky_work, traced_work
from evokern._likelihoods.transforms import TargetTransform
from evokern._typing import Floats
from evokern.kernels import Kernel, Same

_MAX_MOVE = 1.5  # in strides, per step
_ENOUGH, _ENOUGH_PER_ROW = 0.2, 0.002  # nats; a step that promises less is not taken
_SAME_CURVATURE = 1.5  # in strides; it costs half of a step, and is kept over this distance
_DAMPINGS = np.append(0, np.logspace(-2, 14, 49))
_HOPE = 4  # the most that is still expected, as a multiple of what the next step promises


class Tuned(NamedTuple):
    kernel: Kernel
    alpha: float
    freedom: float  # how many constants the data, and not the prior, decided
    information: Floats  # the curvature along each of the kernel's constants
    work: float
    evidence: float = math.inf  # negative log, with the constants integrated out
    weights: Floats | None = None  # of the rows' kernel functions
    outputs: Floats | None = None  # on the rows, under a loss whose fit has to be iterated


def tune(
    problem: Problem,
    kernel: Kernel,
    alpha: float,
    transform: TargetTransform,
    max_steps: int,
    stop: Callable[[], bool],
    *,
    tied: bool = False,
    holds_ridge: bool = False,
    cutoff: float = math.inf,
) -> Tuned:
    """Start from the given constants, and give up once the evidence is unlikely to get below `cutoff`.

    The curvature makes a handful of steps do the work of dozens of L-BFGS's.
    """
    prior, targets = Prior(kernel, alpha, problem, 1 if tied else MAX_FREE_PER_FIELD), problem.encoded(transform)
    if holds_ridge:
        prior.hold(1)
    gram_cost, factor_cost, work = traced_work(kernel, problem.inputs), cholesky_work(len(problem)), 0.0
    # Only a kernel with a term for what repeats share can tell that from how they differ.
    squares, n_repeats = problem.scatter(transform) if Same in map(type, kernel.leaves()) else (0.0, 0)

    def evidence_at(free: Floats) -> Evidence:
        nonlocal work
        work += gram_cost + factor_cost
        kernel, alpha = prior.setting(free)
        scatter = Scatter(squares / alpha, n_repeats, alpha)
        return Evidence(kernel, problem.inputs, targets, problem.noise.diagonal(alpha), problem.intercept, scatter)

    free, radius = prior.start, _MAX_MOVE
    present = evidence_at(free)
    between, weights = present.between, present.weights
    travelled = math.inf
    for done in range(max_steps):
        work += 2 * gram_cost + 2 * factor_cost
        if travelled >= _SAME_CURVATURE:
            work += 3.5 * gram_cost
            full_curvature, travelled = present.curvature(prior.gather), 0.0
            if not np.isfinite(full_curvature).all():
                raise LinAlgError("The kernel's derivatives overflow.")
        # The error of class codes lies in a few rows at the borders, so their evidence counts as that many rows.
        power = present.effective_share() if problem.is_classification else 1.0
        curvature, enough = power * full_curvature, max(_ENOUGH, _ENOUGH_PER_ROW * power * len(problem))
        if done:
            prior.learn_ties(free, curvature)
        gradient = power * prior.gather @ present.gradient() + prior.precision @ free
        hessian = curvature + prior.precision
        limits = prior.lower - free, prior.upper - free, prior.stride
        value, gained, steps = (
            power * present.value + prior.penalty(free),
            0.0,
            _DampedSteps(gradient, hessian, *limits),
        )
        del present  # frees its matrix before the next is built
        if done > 1 and between + prior.occam(free, curvature) - _HOPE * steps.promise > cutoff:
            break
        while not gained > 0 and not stop():
            step = steps.within(radius)
            promised = -(gradient @ step + 0.5 * step @ hessian @ step)
            if not promised > enough:
                break
            try:
                present = evidence_at(free + step)
                gained = value - power * present.value - prior.penalty(free + step)
            except LinAlgError:
                gained = -np.inf
            if not gained > 0.25 * promised:
                radius = np.abs(step / prior.stride).max() / (2 if gained > 0 else 4)
            elif gained > 0.75 * promised:
                radius = min(2 * radius, _MAX_MOVE)
        if not gained > 0:
            break
        free, between, weights = free + step, present.between, present.weights
        travelled += np.abs(step / prior.stride).max() if gained > 0.5 * promised else np.inf
    # On targets with no noise, rounding can leave the curvature indefinite.
    freedom = float(np.clip(np.trace(np.linalg.solve(hessian, curvature)), 0, len(free)))
    information = full_curvature.diagonal()[prior.owner][:-1]
    evidence = between + prior.occam(free, curvature)
    return Tuned(*prior.setting(prior.rounded(free)), freedom, information, work, evidence, weights)


class _DampedSteps:
    """Newton steps under ever more damping, cut to the limits `below` and `above`. `promise` is the undamped gain."""

    def __init__(self, gradient: Floats, hessian: Floats, below: Floats, above: Floats, stride: Floats) -> None:
        self._limits = below, above
        self._movable = movable = np.flatnonzero(np.where(gradient > 0, below < -1e-9, above > 1e-9))
        self._stride = stride = stride[movable]
        curvatures, axes = np.linalg.eigh(hessian[movable][:, movable] * stride * stride[:, None])
        slopes = axes.T @ (gradient[movable] * stride)
        self._steps = -axes @ (slopes[:, None] / (np.abs(curvatures)[:, None] + _DAMPINGS))
        self.promise = 0.5 * float(slopes @ (slopes / np.abs(curvatures)))

    def within(self, radius: float) -> Floats:
        """The least damped step that moves no parameter by more strides than that."""
        step, short_enough = np.zeros(len(self._limits[0])), np.abs(self._steps).max(axis=0, initial=0) <= radius
        if short_enough.any():
            step[self._movable] = self._stride * self._steps[:, short_enough.argmax()]
        return step.clip(*self._limits)
