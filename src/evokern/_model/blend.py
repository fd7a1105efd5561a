"""One or several fitted networks as a single predictor, with uncertainty calibrated on out-of-sample residuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from evokern._inference.network import Network
from evokern._inference.problem import Problem, Response
from evokern._inference.solvers.exact import Solved
from evokern._inference.targets import TargetMap
from evokern._tables.table import Table
from evokern._typing import Floats

MAX_KEPT_ROWS = 4000  # of out-of-sample predictions, for intervals and plots

_KEPT_FACTOR_BYTES = 4e8
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Member:
    """For a regression, output c has the predictive variance amplitude[c] * (network's variance + noise)."""

    network: Network
    response: Response
    noise: float
    amplitude: Floats

    @classmethod
    def of(cls, solved: Solved, problem: Problem) -> "Member":
        noise = solved.alpha / problem.typical_weight + solved.jitter
        outputs, variances = solved.held_out
        if variances is None or not isinstance(solved.response, TargetMap):
            return cls(solved.network, solved.response, noise, np.ones(outputs.shape[1]))
        residuals = solved.response.encode(problem.targets[solved.rows]) - outputs
        surprise = residuals**2 / (np.abs(variances)[:, None] + noise + _TINY)
        return cls(solved.network, solved.response, noise, np.average(surprise, 0, problem.weights[solved.rows]))

    def predict(self, table: Table) -> Floats:
        return self.response.predict(self.network.outputs(table))

    def gains(self, outputs: Floats) -> Floats:
        """What turns a deviation in the kernel's units into one in the target's."""
        assert isinstance(self.response, TargetMap)
        return self.response.slope(outputs) * np.sqrt(self.amplitude)

    def deviations(self, outputs: Floats, latent: Floats | None) -> Floats:
        """Of new observations, given the network's own variances."""
        assert latent is not None
        return self.gains(outputs) * np.sqrt(np.abs(latent)[:, None] + self.noise)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean of members' predictions: target values, or class probabilities.

    `actual`, `predicted` and `row_weights` describe a sample of training rows, each predicted without itself. For a
    regression, `surprises` holds their residuals in predictive deviations, and `inflation` is the factor on the
    members' own deviations that gives those a mean square of 1.
    """

    weights: Floats
    members: tuple[Member, ...]
    actual: Floats
    predicted: Floats
    row_weights: Floats
    surprises: Floats
    inflation: Floats

    @classmethod
    def of(cls, weights: Floats, fits: list[Solved], problem: Problem, optimism: float = 0.0) -> "Blend":
        """`optimism` is the share by which a search's tuning and selection shrank the residuals."""
        members, seen = tuple(Member.of(solved, problem) for solved in fits), problem.observations(fits[0].rows)
        actual, row_weights = seen.targets, seen.weights
        held_out = [solved.response.predict(solved.held_out.outputs) for solved in fits]
        predicted = np.tensordot(weights, held_out, 1)[seen.rows]
        surprises, inflation = np.empty((len(actual), 0)), np.empty(0)
        if not problem.is_classification:
            deviation = np.zeros(actual.shape)
            for weight, member, solved in zip(weights, members, fits, strict=True):
                deviation = np.hypot(deviation, np.sqrt(weight) * member.deviations(*solved.held_out)[seen.rows])
            surprises = np.divide((1 + optimism) * (actual - predicted), deviation, out=deviation, where=deviation > 0)
            inflation = np.sqrt(np.average(surprises**2, 0, row_weights))
            surprises /= inflation + _TINY
        kept = np.linspace(0, len(actual) - 1, min(len(actual), MAX_KEPT_ROWS)).astype(int)
        return cls(weights, members, actual[kept], predicted[kept], row_weights[kept], surprises[kept], inflation)

    def predict(self, table: Table) -> Floats:
        total = np.zeros((len(table), self.predicted.shape[1]))
        for weight, member in zip(self.weights, self.members, strict=True):
            total += weight * member.predict(table)
        return total

    def predict_with_deviation(self, table: Table) -> tuple[Floats, Floats]:
        mean, deviation = np.zeros((2, len(table), len(self.inflation)))
        for weight, member in self._in_turn():
            outputs = member.network.outputs(table)
            mean += weight * member.response.predict(outputs)
            own = member.deviations(outputs, member.network.variances(table))
            deviation = np.hypot(deviation, np.sqrt(weight) * own)  # squares of extreme targets would overflow
        return mean, self.inflation * deviation

    def covariance(self, table: Table) -> Floats:
        """Noise-free, shape (rows, rows, targets)."""
        covariance = np.zeros((len(table), len(table), len(self.inflation)))
        for weight, member in self._in_turn():
            gains = self.inflation * member.gains(member.network.outputs(table))
            covariance += weight * member.network.covariance(table)[:, :, None] * gains[:, None] * gains
        return covariance

    def interval_factors(self, coverage: float) -> Floats:
        """The deviations from the prediction to each end of the interval, shape (targets, 2).

        Each end is a conformal quantile of the surprises, so skewed noise gives a lopsided interval. Where there are
        too few rows to reach that far into a tail, the most extreme one is extended as a normal tail would be.
        """
        tail, n = (1 - coverage) / 2, len(self.surprises)
        factors = np.empty((self.surprises.shape[1], 2))
        for target, surprises in enumerate(self.surprises.T):
            order = np.argsort(surprises)
            shares = self.row_weights[order] / self.row_weights.sum()
            levels = (n * (np.cumsum(shares) - shares / 2) + 0.5) / (n + 1)
            beyond = np.maximum(ndtri([levels[0], 1 - levels[-1]]) - ndtri(tail), 0)
            factors[target] = np.interp([tail, 1 - tail], levels, surprises[order]) + [-1, 1] * beyond
        return np.column_stack([np.minimum(factors[:, 0], 0), np.maximum(factors[:, 1], 0)])

    def _in_turn(self) -> Iterator[tuple[float, Member]]:
        """The weighted members, of which only the first few keep their factorisations for the next call."""
        kept = 0
        for weight, member in zip(self.weights, self.members, strict=True):
            yield weight, member
            kept += 8 * len(member.network.noise) ** 2
            if kept > _KEPT_FACTOR_BYTES and member is not self.members[0]:
                member.network.release()
