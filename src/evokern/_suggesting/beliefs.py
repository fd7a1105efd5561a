"""The Gaussian processes that an experiment is judged by, each on its own scale of the targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evokern._inference.network import Network
from evokern._inference.problem import Problem
from evokern._inference.targets import TargetMap
from evokern._linalg.inverses import Cholesky
from evokern._model.blend import Blend, Member
from evokern._model.model import Model
from evokern._suggesting.sceptic import sceptic
from evokern._tables.table import Table
from evokern._typing import Floats
from evokern.kernels._gram import cross_gram, diagonal
from evokern.kernels._inputs import Inputs

_SCEPTIC_WEIGHT = 0.2
_SCEPTIC_ROWS = 300  # more rows than this seldom bear out a false law
_MOST_MEMBERS = 6


class Seen(NamedTuple):
    """Rows as one belief sees them: the means of its outputs, shape (rows, targets), and its notes on them."""

    means: Floats
    notes: Any


@dataclass(frozen=True, eq=False)
class Belief(ABC):
    """An independent Gaussian process for each output, and the map from outputs to targets.

    `noise` is the variance that an observation adds to each output, and a variance below `rounding` is only that.
    """

    weight: float
    response: TargetMap
    noise: Floats
    rounding: Floats

    @abstractmethod
    def see(self, table: Table) -> Seen: ...

    @abstractmethod
    def variances(self, rows: Seen) -> Floats:
        """Shape (targets, rows)."""

    @abstractmethod
    def covariance(self, first: Seen, second: Seen) -> Floats:
        """Shape (targets, first rows, second rows)."""

    def outputs_for(self, targets: Floats) -> Floats:
        """The outputs that predict these targets, by bisection. A target out of reach gives a huge one."""
        ends = np.zeros(targets.shape)  # as inverse hyperbolic sines, which span every magnitude
        with np.errstate(all="ignore"):
            for step in 20 * 0.5 ** np.arange(48):
                ends += np.where(self.response.predict(np.sinh(ends)) < targets, step, -step)
        return np.sinh(ends)


class _Halves(NamedTuple):
    """Two sets of rows have the covariance K - first.left' second.right."""

    inputs: Inputs
    left: Floats
    right: Floats


@dataclass(frozen=True, eq=False)
class _OfNetwork(Belief):
    network: Network
    amplitudes: Floats

    @classmethod
    def of(cls, weight: float, member: Member, inflation: Floats) -> "_OfNetwork":
        assert isinstance(member.response, TargetMap)
        network, amplitudes = member.network, member.amplitude * inflation**2
        amplitudes = np.where(amplitudes > 0, amplitudes, 1.0)  # a constant target leaves nothing to calibrate on
        rounding = 1e-13 * np.abs(diagonal(network.kernel, network.centres)).max() + 1e-100
        return cls(weight, member.response, amplitudes * member.noise, amplitudes * rounding, network, amplitudes)

    def see(self, table: Table) -> Seen:
        network = self.network
        inputs = Inputs(table, network.centres.statistics)
        cross = cross_gram(network.kernel, inputs, network.centres)
        left = right = observed = cross[:, : len(network.noise)].T
        if isinstance(inverse := network._factors.inverse, Cholesky):  # which keeps twice the digits
            left = right = inverse.whiten(observed) if len(table) else observed
        elif len(table):
            right = inverse.apply(observed)
        if network.intercept:
            through_bias = network._through_bias(observed)
            left, right = np.vstack([left, -through_bias]), np.vstack([right, through_bias])
        return Seen(cross @ network.weights + network.bias, _Halves(inputs, left, right))

    def variances(self, rows: Seen) -> Floats:
        inputs, left, right = rows.notes
        own = diagonal(self.network.kernel, inputs) - np.einsum("ij,ij->j", left, right)
        return self.amplitudes[:, None] * np.abs(own)

    def covariance(self, first: Seen, second: Seen) -> Floats:
        prior = cross_gram(self.network.kernel, first.notes.inputs, second.notes.inputs)
        return self.amplitudes[:, None, None] * (prior - first.notes.left.T @ second.notes.right)


@dataclass(frozen=True, eq=False)
class _OfParts(Belief):
    """Targets that are sums of independent parts. Each part's transform is taken as straight near its prediction."""

    model: Model
    members: list[tuple[Belief, Floats]]  # of all parts, with their parts' loadings

    @classmethod
    def of(cls, model: Model, loadings: Floats) -> "_OfParts":
        pairs = zip(model.parts, loadings, strict=True)
        members = [(belief, own) for part, own in pairs for belief in _members(part.blend, 1.0)]
        scales = np.array(
            [each.weight * (own * each.response.slope(np.zeros((1, 1)))[0]) ** 2 for each, own in members]
        )
        noise, rounding = np.array([(each.noise[0], each.rounding[0]) for each, _ in members]).T @ scales
        return cls(1.0, TargetMap(np.zeros(model.width), np.ones(model.width)), noise, rounding, model, members)

    def see(self, table: Table) -> Seen:
        notes = []
        for belief, loadings in self.members:
            rows = belief.see(table)
            notes.append((belief, rows, np.sqrt(belief.weight) * (belief.response.slope(rows.means) * loadings).T))
        return Seen(self.model.predict(table), notes)

    def variances(self, rows: Seen) -> Floats:
        return np.sum([gains**2 * belief.variances(own) for belief, own, gains in rows.notes], axis=0)

    def covariance(self, first: Seen, second: Seen) -> Floats:
        terms = [
            gains[:, :, None] * belief.covariance(one, other) * their_gains[:, None]
            for (belief, one, gains), (_, other, their_gains) in zip(first.notes, second.notes, strict=True)
        ]
        return np.sum(terms, axis=0)


def beliefs_of(model: Model, problem: Problem, *, is_searched: bool) -> list[Belief]:
    """The weightiest members, and after a search the sceptic."""
    if model.loadings is not None:
        return [_OfParts.of(model, model.loadings)]
    if is_searched and len(problem) <= _SCEPTIC_ROWS and (doubter := sceptic(problem)):
        return [*_members(model.blend, 1 - _SCEPTIC_WEIGHT), _OfNetwork.of(_SCEPTIC_WEIGHT, doubter, np.ones(1))]
    return _members(model.blend, 1.0)


def _members(blend: Blend, weight: float) -> list[Belief]:
    chosen = np.argsort(-blend.weights, kind="stable")[:_MOST_MEMBERS]
    shares = weight * blend.weights[chosen] / blend.weights[chosen].sum()
    return [_OfNetwork.of(share, blend.members[i], blend.inflation) for share, i in zip(shares, chosen, strict=True)]
