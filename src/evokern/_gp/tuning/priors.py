"""The free parameters of a tuning run, and what is believed about them beforehand."""

from dataclasses import dataclass

import numpy as np

from evokern import _priors as priors
from evokern._gp.problem import Problem
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._constants import Constants

MAX_FREE_PER_FIELD = 128
ROWS_PER_FREE_WIDTH = 20  # with fewer, a width for each column overfits classes
_GRID = 2.0**-20


@dataclass
class _Tie:
    """The offsets of a field with a value for each column scatter around their own mean, by a learned `variance`."""

    field: slice
    variance: float
    expected: float  # before the data have a say
    confidence: float  # in that, as columns' worth of evidence

    @classmethod
    def of(cls, field: slice, offsets: Floats, problem: Problem) -> "_Tie":
        expected, confidence = priors.WIDTH_VARIANCE, priors.WIDTH_CONFIDENCE
        if problem.is_classification:
            by_rows = priors.CLASS_WIDTH_VARIANCE_PER_ROW * len(problem) / len(offsets)
            expected = float(np.clip(by_rows, priors.LEAST_CLASS_WIDTH_VARIANCE, expected))
            confidence = priors.CLASS_WIDTH_CONFIDENCE
        return cls(field, max(float(offsets.var()), expected), expected, confidence)

    def learn(self, offsets: Floats, covariance: Floats) -> None:
        """MacKay's update: the scatter seen, over the number of offsets that the data determine."""
        count, departures = len(offsets), offsets - offsets.sum() / len(offsets)
        determined = count - 1 - (covariance.trace() - covariance.sum() / count) / self.variance
        scatter = departures @ departures + self.confidence * self.expected
        self.variance = float(scatter / (max(determined, 0.0) + self.confidence))

    def improbability(self) -> float:
        """Of its variance, in nats."""
        return 0.5 * self.confidence * (self.expected / self.variance - 1 + np.log(self.variance / self.expected))


class Prior:
    """A normal prior on the offsets of a kernel's constants, and then the ridge, from their typical values.

    Few rows and many columns give nearly one width, and clear evidence frees them. A field with more than
    `max_free_per_field` values moves as one.
    """

    def __init__(self, kernel: Kernel, alpha: float, problem: Problem, max_free_per_field: int) -> None:
        ridges = priors.CLASS_RIDGE if problem.is_classification else priors.RIDGE
        ridge = Constants("ridge", np.array([alpha]), np.array([priors.TYPICAL_RIDGE * problem.typical_weight]), ridges)
        groups = [*kernel._constants(problem.inputs.statistics), ridge]
        start: list[float] = []
        owner: list[int] = []
        ranges, units, self._ties = [], [], []
        for group in groups:
            offsets, first = group.offsets(), len(start)
            if len(offsets) > max_free_per_field and not group.range.signed:
                offsets = offsets.mean(keepdims=True)
            if len(offsets) > 1 and not group.range.signed:
                self._ties.append(_Tie.of(slice(first, first + len(offsets)), offsets, problem))
            owner += [first + index % len(offsets) for index in range(len(group.values))]
            start += offsets.tolist()
            ranges += [group.range] * len(offsets)
            units.append(np.full(len(group.values), group.unit))
        self._deviations, low, high, signed = np.array(ranges).T
        self.kernel, self.start, self.owner = kernel, np.array(start), np.array(owner)
        self.lower, self.upper = np.minimum(low, self.start), np.maximum(high, self.start)
        # How far each may move in one step, beside the others: weights and the ridge span many decades.
        self.stride = np.where(signed, 0.5, np.where(self._deviations < priors.AMPLITUDE.deviation, 1.0, 2.5))
        self._values, self._units = np.concatenate([group.values for group in groups]), np.concatenate(units)
        self._is_signed = signed[self.owner] > 0
        # Takes derivatives in the constants to derivatives in the free parameters.
        self.gather = (np.arange(len(start))[:, None] == self.owner) * self._units
        self.precision = self._precision()

    def hold(self, count: int) -> None:
        """Keep that many of the last parameters as they are."""
        self.lower[-count:] = self.upper[-count:] = self.start[-count:]

    def setting(self, free: Floats) -> tuple[Kernel, float]:
        moves = (free - self.start)[self.owner]
        values = np.where(self._is_signed, self._values + self._units * moves, self._values * np.exp(moves))
        *constants, alpha = values.tolist()
        return self.kernel._with_constants(iter(constants)), alpha

    def rounded(self, free: Floats) -> Floats:
        """Rounding a move stops last-digit noise, as from a change of units, from growing over the generations."""
        return self.start + np.round((free - self.start) / _GRID) * _GRID

    def penalty(self, free: Floats) -> float:
        return 0.5 * float(free @ self.precision @ free)

    def learn_ties(self, free: Floats, curvature: Floats) -> None:
        if self._ties:
            covariance = np.linalg.inv(curvature + self.precision).astype(float, copy=False)
            for tie in self._ties:
                tie.learn(free[tie.field], covariance[tie.field, tie.field])
            self.precision = self._precision()

    def occam(self, free: Floats, curvature: Floats) -> float:
        """What integrating over the constants adds to the negative log evidence at its peak, by Laplace's method."""
        narrowing = np.linalg.slogdet(curvature + self.precision)[1] - np.linalg.slogdet(self.precision)[1]
        return self.penalty(free) + 0.5 * float(narrowing) + sum(tie.improbability() for tie in self._ties)

    def _precision(self) -> Floats:
        precision = np.diag(self._deviations**-2)
        for tie in self._ties:
            count, level = tie.field.stop - tie.field.start, self._deviations[tie.field.start] ** 2
            precision[tie.field, tie.field] = (np.eye(count) - 1 / count) / tie.variance + 1 / (level * count**2)
        return precision
