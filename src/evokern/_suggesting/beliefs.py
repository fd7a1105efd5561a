"""The Gaussian processes that an experiment is judged by, each on its own scale of the targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evokern._gp.problem import Problem
from evokern._likelihoods.transforms import TargetMap
from evokern._linalg.inverses import Cholesky
from evokern._model.blend import Blend, Member
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._suggesting.sceptic import Processes, level_gaps, posterior
from evokern._suggesting.spacing import Ruler
from evokern._tables.table import ORDERED, Table
from evokern._typing import Array, Floats, Indices
from evokern.kernels import Contrast
from evokern.kernels._gram import cross_gram, diagonal
from evokern.kernels._inputs import Inputs

_SCEPTIC_WEIGHT = 0.5
_SCEPTIC_ROWS = 300  # more rows than this seldom bear out a false law
_SCEPTIC_WORK = 1.2e6  # for all its processes, in entries of one column's kernel
_LEAST_VARIANTS, _LEAST_AFFORDABLE = 4, 0.1
_MOST_MEMBERS = 6
_DECISIVE = 0.8


class Seen(NamedTuple):
    """Rows as one belief sees them: the means of its outputs, shape (rows, outputs), and its notes on them."""

    means: Floats
    notes: Any


@dataclass(frozen=True, eq=False)
class Belief(ABC):
    """An independent Gaussian process for each output, and the map from outputs to targets.

    It may have several variants, all as likely, and then has an output for each target of each variant in turn.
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
        """Shape (outputs, rows)."""

    @abstractmethod
    def covariance(self, first: Seen, second: Seen) -> Floats:
        """Shape (outputs, first rows, second rows)."""

    def outputs_for(self, targets: Floats) -> Floats:
        """The outputs that predict these targets. A target out of reach gives a huge one."""
        response = self.response
        with np.errstate(all="ignore"):
            if response.floor is not None and response.smearing is not None:
                targets = response.floor + (targets - response.floor) / response.smearing
            return response.encode(targets).clip(-1e8, 1e8)


class _Halves(NamedTuple):
    """Two sets of rows have the covariance K - first.left' second.right."""

    inputs: Inputs
    left: Floats
    right: Floats


@dataclass(frozen=True, eq=False)
class _OfMember(Belief):
    member: Member
    amplitudes: Floats

    @classmethod
    def of(cls, weight: float, member: Member, inflation: Floats) -> "_OfMember":
        network, response = member.network, member.response
        if isinstance(response, TargetMap):
            amplitudes = member.amplitude * inflation**2
            amplitudes = np.where(amplitudes > 0, amplitudes, 1.0)  # a constant target leaves nothing to calibrate on
        else:  # a classifier's codes, from -1 to 1, stand for the shares of the classes
            amplitudes = np.ones(len(response.scale))
            response = TargetMap(amplitudes / 2, amplitudes / 2)
        rounding = 1e-13 * np.abs(diagonal(network.kernel, network.centres)).max() + 1e-100
        return cls(weight, response, amplitudes * member.noise, amplitudes * rounding, member, amplitudes)

    def see(self, table: Table) -> Seen:
        network = self.member.network
        inputs = Inputs(table, network.centres.statistics)
        cross = cross_gram(network.kernel, inputs, network.centres)
        left = right = observed = cross[:, : len(network.noise)].T
        if isinstance(inverse := network._factors.inverse, Cholesky):  # which keeps twice the digits
            left = right = inverse.whiten(observed) if len(table) else observed
        elif len(table):
            right = inverse.apply(observed)
        through_mean = network.through_mean(inputs, observed).T
        left, right = np.vstack([left, -through_mean]), np.vstack([right, through_mean])
        means = self.member.held(cross @ network.weights + network.mean.values(inputs))
        means = means if network.n_outputs == len(self.noise) else means * [-1, 1]  # two classes share an output
        return Seen(means, _Halves(inputs, left, right))

    def variances(self, rows: Seen) -> Floats:
        inputs, left, right = rows.notes
        own = diagonal(self.member.network.kernel, inputs) - np.einsum("ij,ij->j", left, right)
        return self.amplitudes[:, None] * np.abs(own)

    def covariance(self, first: Seen, second: Seen) -> Floats:
        prior = cross_gram(self.member.network.kernel, first.notes.inputs, second.notes.inputs)
        return self.amplitudes[:, None, None] * (prior - first.notes.left.T @ second.notes.right)


@dataclass(frozen=True, eq=False)
class _OfParts(Belief):
    """Targets that are sums of independent parts. Each part's transform is taken as straight near its prediction."""

    model: Model
    members: list[tuple[Belief, Floats]]  # of all parts, with their parts' loadings

    @classmethod
    def of(cls, model: Model) -> "_OfParts":
        members = [(belief, own) for part, own in model.independent_parts() for belief in _members(part.blend, 1.0)]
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


@dataclass(frozen=True, eq=False)
class _Placing:
    """From rows to the sceptic's points. A gap stands at the middle of the runs."""

    columns: Indices
    has_levels: Array
    ruler: Ruler
    middles: Floats

    def points(self, table: Table) -> Floats:
        shares = np.nan_to_num(self.ruler.scaled(table)[:, self.columns] - self.middles)
        return np.where(self.has_levels, table.values[:, self.columns], shares).T.copy()


@dataclass(frozen=True, eq=False)
class _OfSceptic(Belief):
    processes: Processes
    placing: _Placing
    runs: Floats
    whitening: Floats  # the inverse of the Cholesky factor of the runs' covariance
    whitened: Floats  # the runs' outputs, shape (outputs, 1, runs)

    @classmethod
    def of(cls, problem: Problem, ruler: Ruler, most: int, rng: np.random.Generator) -> "_OfSceptic | None":
        """None if the runs are too many or too wide, or have no number, date or category."""
        table, targets = problem.inputs.table, problem.targets
        columns = np.flatnonzero(np.isin(table.kinds, [*ORDERED, "category"]) & ~np.isnan(table.values).all(axis=0))
        affordable = _SCEPTIC_WORK / (targets.size * len(table) * (len(columns) + len(table) / 30))
        if not len(columns) or len(table) > _SCEPTIC_ROWS or affordable < _LEAST_AFFORDABLE:
            return None
        count = int(np.clip(affordable, _LEAST_VARIANTS, most))
        has_levels = np.array(table.kinds)[columns] == "category"
        placing = _Placing(columns, has_levels, ruler, np.nanmedian(ruler.scaled(table)[:, columns], axis=0))
        described = problem.inputs.statistics.descriptors
        gaps = level_gaps([described[j].directions().coordinates if j in described else None for j in columns.tolist()])
        runs, precisions = placing.points(table), problem.weights / problem.typical_weight
        processes = posterior(runs, has_levels, gaps, targets, precisions, count, rng)
        targets = np.tile(targets, count)
        response = processes.response(targets)
        whitening = np.linalg.inv(np.linalg.cholesky(processes.observed(runs, precisions)))
        whitened = response.encode(targets).T[:, None] @ whitening.mT
        noise, rounding = processes.noise, 1e-13 * processes.variances
        return cls(_SCEPTIC_WEIGHT, response, noise, rounding, processes, placing, runs, whitening, whitened)

    def see(self, table: Table) -> Seen:
        points = self.placing.points(table)
        half = self.whitening @ self.processes.prior(self.runs, points)
        return Seen((self.whitened @ half)[:, 0].T, (points, half))

    def variances(self, rows: Seen) -> Floats:
        _, half = rows.notes
        return np.abs(self.processes.variances[:, None] - np.einsum("oij,oij->oj", half, half))

    def covariance(self, first: Seen, second: Seen) -> Floats:
        (points, half), (others, their_half) = first.notes, second.notes
        return (self.processes.prior(others, points) - their_half.mT @ half).mT


def beliefs_of(model: Model) -> list[Belief]:
    """The weightiest members."""
    return [_OfParts.of(model)] if isinstance(model, Linked) else _members(model.blend, 1.0)


def with_sceptic(model: Model, problem: Problem, ruler: Ruler, most: int, rng: np.random.Generator) -> list[Belief]:
    """Those, and if it can be had the sceptic, with at `most` so many variants."""
    if not isinstance(model, Linked) and (sceptic := _OfSceptic.of(problem, ruler, most, rng)):
        return [*_members(_exploring(model.blend), 1 - sceptic.weight), sceptic]
    return beliefs_of(model)


def _exploring(blend: Blend) -> Blend:
    """The tuned members, free to hope for more than was measured, unless the runs speak for the sampled ones.

    A short list of sampled terms puts an unexplained peak down to noise, and so would never ask for a run near it.
    """
    is_sampled = [any(isinstance(leaf, Contrast) for leaf in each.network.kernel.leaves()) for each in blend.members]
    kept = np.flatnonzero(~(np.array(is_sampled) & (blend.weights @ is_sampled < _DECISIVE)))
    members = tuple(replace(blend.members[index], lowest=-np.inf, highest=np.inf) for index in kept)
    return replace(blend, weights=blend.weights[kept], members=members)


def _members(blend: Blend, weight: float) -> list[Belief]:
    chosen = np.argsort(-blend.weights, kind="stable")[:_MOST_MEMBERS]
    shares = weight * blend.weights[chosen] / blend.weights[chosen].sum()
    return [_OfMember.of(share, blend.members[i], blend.inflation) for share, i in zip(shares, chosen, strict=True)]
