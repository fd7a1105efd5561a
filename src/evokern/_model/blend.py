"""One or several fitted networks as a single predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evokern._gp.network import Network
from evokern._gp.problem import Response
from evokern._likelihoods.base import Likelihood
from evokern._likelihoods.latent import Latent
from evokern._likelihoods.transforms import TargetMap
from evokern._runtime.caching import cached
from evokern._runtime.resources import total_memory
from evokern._tables.table import Table
from evokern._typing import Floats
from evokern.kernels._inputs import Inputs

_KEPT_FACTOR_BYTES = total_memory() / 4


@dataclass(frozen=True, eq=False)
class Member:
    """A Gaussian process: the network has its kernel and its mean, and `response` turns outputs into predictions.

    For a regression, an observation of output c has the variance amplitude[c] * (network's variance + noise).
    """

    network: Network
    response: Response
    noise: float
    amplitude: Floats
    lowest: Floats | float = -np.inf  # of the outputs that a prediction follows
    highest: Floats | float = np.inf

    def predict(self, table: Table) -> Floats:
        return self.response.predict(self.held(self.network.outputs(table)))

    def held(self, outputs: Floats) -> Floats:
        return np.minimum(np.maximum(outputs, self.lowest), self.highest)

    def gains(self, outputs: Floats) -> Floats:
        """What turns a deviation in the kernel's units into one in the target's."""
        assert isinstance(self.response, TargetMap)
        return self.response.slope(outputs) * np.sqrt(self.amplitude)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean of members' predictions: target values, or class probabilities.

    The members share a likelihood for each target. A classifier has none here, as its responses give probabilities.
    `actual`, `predicted` and `row_weights` describe a sample of training rows, each predicted without itself, and
    `z_scores` holds their residuals in predictive deviations, with a column for each likelihood.
    """

    weights: Floats
    members: tuple[Member, ...]
    likelihoods: tuple[Likelihood, ...]
    actual: Floats
    predicted: Floats
    row_weights: Floats
    z_scores: Floats

    @cached
    def inflation(self) -> Floats:
        """For each target, the factor on the members' own deviations."""
        return np.array([each.inflation for each in self.likelihoods])

    @cached
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each target; infinite where there is none."""
        low, high = np.array([(each.range.low, each.range.high) for each in self.likelihoods] or [(-np.inf, np.inf)]).T
        return low, high

    def clip(self, values: Floats) -> Floats:
        """Into the targets' ranges, which lie along the last axis."""
        return np.minimum(np.maximum(values, self.bounds[0]), self.bounds[1])

    def predict(self, table: Table) -> Floats:
        return self.clip(self.unclipped(table))

    def unclipped(self, table: Table) -> Floats:
        total = np.zeros((len(table), self.predicted.shape[1]))
        for weight, member in zip(self.weights, self.members, strict=True):
            total += weight * member.predict(table)
        return total

    def latents(self, table: Table) -> list[Latent]:
        """One for each target of a regression."""
        found = [(member.network.outputs(table), member.network.variances(table)) for _, member in self.in_turn()]
        inputs = Inputs(table, self.members[0].network.centres.statistics)
        typical = latents_of(self.weights, self.members, *map(np.array, zip(*found, strict=True)))
        return [each.at(inputs, latent) for each, latent in zip(self.likelihoods, typical, strict=True)]

    def in_turn(self) -> Iterator[tuple[float, Member]]:
        """The weighted members, of which as many as there is room for keep their factorisations for the next call."""
        kept = 0
        for weight, member in zip(self.weights, self.members, strict=True):
            yield weight, member
            kept += 8 * len(member.network.noise) ** 2
            if kept > _KEPT_FACTOR_BYTES and member is not self.members[0]:
                member.network.release()


def latents_of(weights: Floats, members: tuple[Member, ...], outputs: Floats, variances: Floats) -> list[Latent]:
    """With the typical noise. `outputs` are (members, rows, targets), and the networks' `variances` (members, rows)."""
    maps = [member.response.by_target for member in members if isinstance(member.response, TargetMap)]
    amplitudes = np.array([member.amplitude for member in members]).T[..., None]
    noises = np.broadcast_to(np.array([member.noise for member in members])[:, None], variances.shape)
    held = np.array([member.held(own) for member, own in zip(members, outputs, strict=True)])
    return [
        Latent(
            weights,
            [own[c] for own in maps],
            outputs[..., c],
            held[..., c],
            amplitude * np.abs(variances),
            amplitude * noises,
        )
        for c, amplitude in enumerate(amplitudes)
    ]
