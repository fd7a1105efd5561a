"""What an experiment is expected to gain, as a log: improvement on the runs so far, or knowledge of the surface.

The runs' true values are uncertain, and those of pending experiments unknown. So each belief draws them all a number
of times, and given a draw the gain has a closed form.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evokern._suggesting.beliefs import Belief
from evokern._suggesting.forecasts import Forecast, Given
from evokern._suggesting.goals import Goal
from evokern._suggesting.normal import log_between, log_density, log_excess
from evokern._tables.decoding import stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

_DRAWS = 16
_DRAWS_FOR_FRONT = 64
_MOST_RIVALS = 32
_WORTH_OF_A_SECOND_PASS = 0.2
_TINY, _HUGE = 1e-300, 1e300


class Prospects(ABC):
    """The gains of some rows, which fall as one after another joins the batch."""

    @abstractmethod
    def log_gains(self, boldness: float) -> Floats:
        """`boldness` is a factor on every deviation but those of the limits. Less of it stays nearer the optimum."""

    @abstractmethod
    def take(self, index: int, rng: np.random.Generator) -> None: ...


Outlook = Callable[[Table], Prospects]


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    beliefs: list[Belief]
    goal: Goal
    rivals: Table  # the runs that may be the best

    def given(self, pending: Table, rng: np.random.Generator) -> Outlook:
        outlooks = [self._given(belief, pending, rng) for belief in self.beliefs]
        weights = np.array([belief.weight for belief in self.beliefs])
        return lambda table: _Mixed(weights / weights.mean(), [outlook(table) for outlook in outlooks])

    @abstractmethod
    def _given(self, belief: Belief, pending: Table, rng: np.random.Generator) -> Outlook: ...


@dataclass(frozen=True, eq=False)
class Improvement(Measure):
    """Noisy expected improvement, times the chance of keeping to the limits.

    With several aims, each draw follows a random ray from `origin` to the front of its runs, and the gain is the
    expected volume beyond that point. With one aim that point is the best run.
    """

    origin: Floats  # utilities that every good run exceeds
    rays: Floats  # (draws, aims)
    rank: int  # of the run to beat: the gain is in the sum of so many best

    @classmethod
    def over(
        cls,
        beliefs: list[Belief],
        goal: Goal,
        runs: Table,
        predicted: Floats,
        spans: Floats,
        rank: int,
        rng: np.random.Generator,
    ) -> "Improvement":
        """`runs` are those that compete, and `predicted` has all runs' targets, theirs first."""
        utilities, is_met = goal.utilities(predicted), goal.is_met(predicted)
        if len(goal.aims) == 1:
            origin, rays = utilities.min(axis=0), np.ones((_DRAWS, 1))
        else:
            best = utilities[_front_within(utilities, is_met)]
            origin = best.min(axis=0) - 0.1 * spans[goal.aims]
            rays = np.abs(rng.standard_normal((_DRAWS_FOR_FRONT, len(origin)))) * (best.max(axis=0) - origin)
        reaches = _reaches(utilities[: len(runs), None], origin, rays)
        places = np.argsort(np.argsort(-reaches, axis=0), axis=0).min(axis=1)
        rivals = np.lexsort((places, ~is_met[: len(runs)]))[: _MOST_RIVALS + rank]
        return cls(beliefs, goal, runs.take(rivals), origin, rays, rank)

    def _given(self, belief: Belief, pending: Table, rng: np.random.Generator) -> Outlook:
        return _Drawn.outlook(
            self._log_gains, Given(belief, stacked(self.rivals, pending)), self.goal, len(self.rays), rng
        )

    def _log_gains(self, drawn: "_Drawn", boldness: float) -> Floats:
        belief, goal, width = drawn.forecast.belief, self.goal, len(self.goal.limits)
        luck = min(boldness, 1.0)  # luckier draws of the runs would cancel any further boldness
        known = drawn.known(luck)
        rays = np.resize(self.rays, (known.shape[1], len(goal.aims)))
        reaches = _reaches(goal.utilities(known), self.origin, rays) * goal.is_met(known)
        reach = np.sort(np.vstack([reaches, np.zeros((self.rank, len(rays)))]), axis=0)[-self.rank]
        to_beat = self.origin + reach[:, None] * rays

        levels = np.zeros((len(rays), width))
        levels[:, goal.aims] = np.where(goal.signs == 0, goal.values, goal.signs * to_beat)
        edges = belief.outputs_for(levels.reshape(-1, len(belief.noise)))
        edges, slopes = edges.reshape(-1, width), belief.response.slope(edges).reshape(-1, width) + _TINY

        means, deviations = drawn.moments(luck)
        total = _log_chance(goal, belief, means, deviations)
        for aim, (target, sign) in enumerate(zip(goal.aims, goal.signs, strict=True)):
            gap, deviation = means[..., target] - edges[:, target], boldness * deviations[..., target]
            slope = slopes[:, target]
            if sign:
                total += log_excess(sign * gap / deviation) + np.log(deviation) + np.log(slope)
            else:  # the gain is a tent around the value, taken as a bell of the same area and variance
                miss = np.abs(to_beat[:, aim]) + _TINY
                spread = np.hypot(deviation, miss / slope / np.sqrt(6))
                total += log_density(gap / spread) + 2 * np.log(miss) - np.log(slope) - np.log(spread)
        return _log_mean_exp(total)


class FirstPass(Measure):
    """What it is worth if a row passes: less, as far as a pending experiment would then pass too."""

    def _given(self, belief: Belief, pending: Table, rng: np.random.Generator) -> Outlook:
        return _Drawn.outlook(self._log_gains, Given(belief, pending), self.goal, _DRAWS_FOR_FRONT, rng)

    def _log_gains(self, drawn: "_Drawn", boldness: float) -> Floats:
        worth = np.where(self.goal.is_met(drawn.known(1.0)).any(axis=0), _WORTH_OF_A_SECOND_PASS, 1.0)
        chances = _log_chance(self.goal, drawn.forecast.belief, *drawn.moments(1.0)).clip(-1e9)
        return _log_mean_exp(chances + np.log(worth)) - _log_mean_exp(chances)


@dataclass(frozen=True, eq=False)
class Knowledge(Measure):
    """How much of the variance over `everywhere` an experiment removes, times the chance of keeping to the limits."""

    everywhere: Table
    spans: Floats  # of the targets

    def _given(self, belief: Belief, pending: Table, rng: np.random.Generator) -> Outlook:
        given = Given(belief, pending, with_noise=True)
        others = given.forecast(self.everywhere)
        worth = (belief.response.slope(others.rows.means) / np.resize(self.spans, len(belief.noise))).T[..., None] ** 2

        def outlook(table: Table) -> Prospects:
            own = given.forecast(table)
            shared = belief.covariance(own.rows, others.rows) - own.loadings @ others.loadings.mT
            return _Informative(self.goal, own, Forecast(**vars(others)), shared, worth)

        return outlook


@dataclass(eq=False)
class _Mixed(Prospects):
    weights: Floats
    parts: list[Prospects]

    def log_gains(self, boldness: float) -> Floats:
        gains = np.log(self.weights) + np.column_stack([part.log_gains(boldness) for part in self.parts])
        return _log_mean_exp(np.where(np.isfinite(gains), gains, -_HUGE))  # an overflow gains nothing

    def take(self, index: int, rng: np.random.Generator) -> None:
        for part in self.parts:
            part.take(index, rng)


@dataclass(eq=False)
class _Drawn(Prospects):
    """Joint draws of the known rows, and what each implies for the others.

    Departures from the means have shape (outputs, rows, draws of a variant). The methods give (rows, draws, targets).
    """

    gains: Callable[["_Drawn", float], Floats]
    width: int
    forecast: Forecast
    departures: Floats
    known_means: Floats
    known_departures: Floats

    @classmethod
    def outlook(
        cls, gains: Callable[["_Drawn", float], Floats], given: Given, goal: Goal, draws: int, rng: np.random.Generator
    ) -> Outlook:
        outputs, width = len(given.belief.noise), len(goal.limits)
        normals = _opposed((outputs, len(given.rows.means), max(draws * width // outputs, 2)), rng)
        known = given.root @ normals

        def outlook(table: Table) -> Prospects:
            forecast = given.forecast(table)
            return cls(gains, width, forecast, forecast.loadings @ normals, given.rows.means, known)

        return outlook

    def log_gains(self, boldness: float) -> Floats:
        return self.gains(self, boldness)

    def take(self, index: int, rng: np.random.Generator) -> None:
        normals = _opposed(self.departures[:, :1].shape, rng)
        self.departures += self.forecast.condition(self.forecast.pivot(index)) * normals
        self.known_means = np.vstack([self.known_means, self.forecast.rows.means[index]])
        self.known_departures = np.concatenate([self.known_departures, self.departures[:, [index]]], axis=1)

    def known(self, boldness: float) -> Floats:
        """The known rows' targets."""
        outputs = self.known_means[:, None] + boldness * self.known_departures.transpose(1, 2, 0)
        return self._by_draw(self.forecast.belief.response.predict(outputs))

    def moments(self, boldness: float) -> tuple[Floats, Floats]:
        """The means and deviations of the other rows' outputs."""
        means = self.forecast.rows.means[:, None] + boldness * self.departures.transpose(1, 2, 0)
        deviations = np.sqrt(self.forecast.variances).T[:, None].repeat(means.shape[1], axis=1)
        return self._by_draw(means), self._by_draw(deviations)

    def _by_draw(self, values: Floats) -> Floats:
        return values.reshape(len(values), values.shape[1] * values.shape[2] // self.width, self.width)


@dataclass(eq=False)
class _Informative(Prospects):
    goal: Goal
    own: Forecast
    others: Forecast
    shared: Floats  # their covariance
    worth: Floats  # of a unit of variance at each of the others

    def log_gains(self, boldness: float) -> Floats:
        def by_variant(values: Floats) -> Floats:
            return values.reshape(len(values), -1, len(self.goal.limits))

        belief, variances = self.own.belief, self.own.variances
        removed = by_variant(((self.shared**2 @ self.worth)[..., 0] / (variances + belief.noise[:, None])).T)
        chances = _log_chance(self.goal, belief, by_variant(self.own.rows.means), by_variant(np.sqrt(variances).T))
        return _log_mean_exp(np.log(removed[..., self.goal.aims].sum(axis=2) + _TINY) + chances)

    def take(self, index: int, rng: np.random.Generator) -> None:
        pivot = self.own.pivot(index, self.own.belief.noise)
        self.shared -= self.own.condition(pivot) * self.others.condition(pivot).mT


def _opposed(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Standard normals, in pairs of opposite sign along the last axis."""
    half = rng.standard_normal((*shape[:-1], shape[-1] // 2))
    return np.concatenate([half, -half], axis=-1)


def _log_chance(goal: Goal, belief: Belief, means: Floats, deviations: Floats) -> Floats:
    """Of keeping to the limits, from outputs' means and deviations of shape (rows, draws * variants, targets)."""
    if not len(limited := np.flatnonzero(np.isfinite(goal.limits).any(axis=1))):
        return np.zeros(means.shape[:2])
    limits = np.resize(goal.limits, (len(belief.noise), 2)).T
    ends = (np.resize(end, means.shape[1:]) for end in np.where(np.isinf(limits), limits, belief.outputs_for(limits)))
    return log_between(*((end[:, limited] - means[..., limited]) / deviations[..., limited] for end in ends)).sum(-1)


def _log_mean_exp(values: Floats) -> Floats:
    top = np.maximum(values.max(axis=1), -_HUGE)
    return top + np.log(np.exp(values - top[:, None]).mean(axis=1))


def _reaches(utilities: Floats, origin: Floats, rays: Floats) -> Floats:
    """How far along each ray a run is at least as good in every aim."""
    return np.maximum((utilities - origin) / rays, 0).min(axis=-1)


def front(utilities: Floats) -> Indices:
    """The rows that no other beats in every aim."""
    left, found = np.argsort(-utilities.sum(axis=1), kind="stable"), []
    while len(left):
        found.append(left[0])
        left = left[(utilities[left] > utilities[left[0]]).any(axis=1)]
    return np.array(found, dtype=np.intp)


def _front_within(utilities: Floats, is_met: Array) -> Indices:
    rows = np.flatnonzero(is_met | ~is_met.any())
    return rows[front(utilities[rows])]
