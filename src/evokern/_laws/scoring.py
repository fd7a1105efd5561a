"""Fitting a form, its evidence by Laplace's method, and the rounding of its powers."""

import math
from dataclasses import dataclass

import numpy as np

from evokern._laws.forms import Form, key_of
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.priors import FREE_POWER, power_nats
from evokern._laws.recording import Recording, with_numbers
from evokern._runtime.caching import cached
from evokern._typing import Floats

_STEPS, _FIRST_STEPS = 40, 8
_PRECISION = 1e-9  # of the target's size; no equation gains by fitting closer
_IDLE = 2.5  # standard errors, within which a coefficient is tried at 0


@dataclass(eq=False)
class Fit:
    """`misfit` + `length` is the negative log of the evidence times the prior, up to a constant of the runs."""

    start: Form
    recording: Recording
    numbers: Floats
    variance: float  # of the noise
    information: Floats  # the inverse of the numbers' covariance, each being measured in its own `scales`
    scales: Floats
    misfit: float
    length: float

    @property
    def nats(self) -> float:
        return self.misfit + self.length

    @cached
    def key(self) -> str:
        return key_of(self.start)

    @cached
    def form(self) -> Form:
        return with_numbers(self.start, self.numbers)

    def values(self, runs: Runs) -> Floats:
        return self.linearised(runs)[0]

    def linearised(self, runs: Runs) -> tuple[Floats, Floats]:
        return Curve(self.recording.tape, 0).linearised(runs, self.numbers)

    @cached
    def covariance(self) -> Floats:
        return np.linalg.inv(self.information) * self.scales * self.scales[:, None]


def fit_form(form: Form, prior: float, runs: Runs, cutoff: float = math.inf) -> tuple[Fit | None, float]:
    """The fit and its work. There is none if the form has no value at some run, or its misfit stays over `cutoff`.

    A coefficient's prior is as wide as it is large, and a power's or a phase's has a width of 1. So a number costs the
    digits that the runs fix, and terms that cancel each other cost more.
    """
    recording, n = Recording(form), len(runs)
    curve, k = Curve(recording.tape, len(form)), len(recording.numbers)
    if not 0 < k <= max(2, 2 * runs.distinct // 3) or k >= n:
        return None, 0.0
    ends, squares = curve.descend(runs, np.array([recording.numbers]), _FIRST_STEPS, 1e-3)
    if not n / 2 * math.log(squares[0] / n + 1e-300) < cutoff:
        return None, curve.work
    (numbers,), squares = curve.descend(runs, ends, _STEPS, 1e-4)
    variance = squares[0] / (n - k) + _PRECISION**2
    scales = np.where([role == "coefficient" for role in recording.roles], np.abs(numbers), 1.0)
    scaled = curve.linearised(runs, numbers)[1] * scales[:, None]
    information = scaled @ scaled.T / variance
    information.flat[:: k + 1] = information.diagonal() * (1 + 1e-13) + 1
    length = prior + np.linalg.slogdet(information)[1] / 2
    misfit = n / 2 * math.log(variance) - k / 2
    if not (math.isfinite(misfit + length) and scales.all()):
        return None, curve.work
    return Fit(form, recording, numbers, variance, information, scales, misfit, length), curve.work


def rounded(fit: Fit) -> Form | None:
    """With its powers and phases rounded and its idle terms dropped, or None if the runs allow none of that.

    The surest number goes first, and the others follow it as their covariance says.
    """
    numbers, covariance, roles = fit.numbers.copy(), fit.covariance.copy(), fit.recording.roles
    fixed, open_places = set[int](), set(range(len(fit.start) == 1, len(roles)))
    while open_places:
        variances = covariance.diagonal().tolist()
        j = min(open_places, key=lambda j: (roles[j] != "power", variances[j]))
        open_places.remove(j)
        value, variance = float(numbers[j]), max(variances[j], 1e-300)
        if roles[j] == "power":
            choices = {round(value), round(2 * value) / 2}
            nats, target = min(((value - p) ** 2 / variance / 2 + (p and 1 + power_nats(p)), p) for p in choices)
            if nats > 4 + FREE_POWER - math.log(variance) / 2:
                continue
        else:
            target = round(value / (math.pi / 2)) * math.pi / 2 if roles[j] == "phase" else 0.0
            if (value - target) ** 2 > _IDLE**2 * variance:
                continue
        along = covariance[j] / variance
        numbers += along * (target - value)
        covariance -= along[:, None] * covariance[j]
        numbers[j], covariance[j], covariance[:, j] = target, 0, 0
        fixed.add(j)
    return with_numbers(fit.start, numbers, fixed) if fixed else None
