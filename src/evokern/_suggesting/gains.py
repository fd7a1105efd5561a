"""What an experiment is expected to gain, as a log: improvement on the runs so far, or knowledge of the surface.

The runs' true values are uncertain, and those of pending experiments unknown. So each belief draws them all a number
of times, and given a draw the gain has a closed form.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evokern._suggesting.beliefs import Belief, Seen
from evokern._suggesting.goals import Goal
from evokern._suggesting.normal import log_between, log_density, log_excess
from evokern._tables.decoding import stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

Gain = Callable[[Table], Floats]

_DRAWS = 16
_DRAWS_FOR_FRONT = 64
_MOST_RIVALS = 32
_CHUNK_ROWS = 2048
_TINY, _HUGE = 1e-300, 1e300


class Given:
    """A belief, given its outputs at some rows, or observations there. Arrays have the outputs on their first axis.

    What is given departs from its mean by `root @ z`, for a standard normal z.
    """

    def __init__(self, belief: Belief, table: Table, *, with_noise: bool = False) -> None:
        self.belief, self.rows = belief, belief.see(table)
        variances, axes = np.linalg.eigh(belief.covariance(self.rows, self.rows))
        floor = with_noise * belief.noise + belief.rounding - 2 * variances.min(axis=1, initial=0)
        deviations = np.sqrt(variances + floor[:, None])[:, None]
        self.root, self._whitening = axes * deviations, axes / deviations

    def loadings(self, rows: Seen) -> Floats:
        """How each row's mean moves with z."""
        return self.belief.covariance(rows, self.rows) @ self._whitening

    def variances(self, rows: Seen, loadings: Floats) -> Floats:
        return np.maximum(self.belief.variances(rows) - (loadings**2).sum(axis=2), 0) + self.belief.rounding[:, None]


@dataclass(frozen=True, eq=False)
class Improvement:
    """Noisy expected improvement, times the chance of keeping to the limits.

    With several aims, each draw follows a random ray from `origin` to the front of its runs, and the gain is the
    expected volume beyond that point. With one aim that point is the best run.
    """

    beliefs: list[Belief]
    goal: Goal
    rivals: Table  # the runs that may be the best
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

    def gain(self, pending: Table, boldness: float, rng: np.random.Generator) -> Gain:
        """`boldness` is a factor on every deviation but those of the limits. Less of it stays nearer the optimum."""
        known = stacked(self.rivals, pending)
        return _mixed(self.beliefs, [self._of(Given(belief, known), boldness, rng) for belief in self.beliefs])

    def _of(self, given: Given, boldness: float, rng: np.random.Generator) -> Gain:
        belief, goal, width = given.belief, self.goal, len(self.goal.limits)
        variants = len(belief.noise) // width
        pairs = max(len(self.rays) // (2 * variants), 1)
        half = rng.standard_normal((len(belief.noise), len(given.rows.means), pairs))
        normals, rays = (
            boldness * np.concatenate([half, -half], axis=2),
            np.resize(self.rays, (2 * pairs * variants, len(goal.aims))),
        )

        def by_draw(values: Floats) -> Floats:
            """From (rows, draws of a variant, outputs) to (rows, draws, targets)."""
            return values.reshape(len(values), len(rays), width)

        drawn = by_draw(belief.response.predict(given.rows.means[:, None] + (given.root @ normals).transpose(1, 2, 0)))
        reaches = _reaches(goal.utilities(drawn), self.origin, rays) * goal.is_met(drawn)
        reach = np.sort(np.vstack([reaches, np.zeros((self.rank, len(rays)))]), axis=0)[-self.rank]
        to_beat = self.origin + reach[:, None] * rays

        levels = np.zeros((len(rays), width))
        levels[:, goal.aims] = np.where(goal.signs == 0, goal.values, goal.signs * to_beat)
        edges = belief.outputs_for(levels.reshape(2 * pairs, -1))
        edges, slopes = edges.reshape(-1, width), belief.response.slope(edges).reshape(-1, width) + _TINY
        log_chance = _chance_of(goal, belief, 2 * pairs)

        def gain(table: Table) -> Floats:
            rows = belief.see(table)
            loadings = given.loadings(rows)
            means = by_draw(rows.means[:, None] + (loadings @ normals).transpose(1, 2, 0))
            deviations = by_draw(np.sqrt(given.variances(rows, loadings)).T[:, None].repeat(2 * pairs, axis=1))
            total, deviations = log_chance(means, deviations), boldness * deviations
            for aim, (target, sign) in enumerate(zip(goal.aims, goal.signs, strict=True)):
                gap, deviation, slope = (
                    means[..., target] - edges[:, target],
                    deviations[..., target],
                    slopes[:, target],
                )
                if sign:
                    total += log_excess(sign * gap / deviation) + np.log(deviation) + np.log(slope)
                else:  # the gain is a tent around the value, taken as a bell of the same area and variance
                    miss = np.abs(to_beat[:, aim]) + _TINY
                    spread = np.hypot(deviation, miss / slope / np.sqrt(6))
                    total += log_density(gap / spread) + 2 * np.log(miss) - np.log(slope) - np.log(spread)
            return _log_mean_exp(total)

        return gain


@dataclass(frozen=True, eq=False)
class Knowledge:
    """How much of the variance over `everywhere` an experiment removes, times the chance of keeping to the limits."""

    beliefs: list[Belief]
    goal: Goal
    everywhere: Table
    spans: Floats  # of the targets

    def gain(self, pending: Table, boldness: float, rng: np.random.Generator) -> Gain:
        return _mixed(self.beliefs, [self._of(Given(each, pending, with_noise=True)) for each in self.beliefs])

    def _of(self, given: Given) -> Gain:
        belief, log_chance = given.belief, _chance_of(self.goal, given.belief, 1)
        others = belief.see(self.everywhere)
        their_loadings = given.loadings(others)
        worth = (belief.response.slope(others.means) / np.resize(self.spans, len(belief.noise))).T[..., None] ** 2

        def by_variant(values: Floats) -> Floats:
            return values.reshape(len(values), -1, len(self.spans))

        def gain(table: Table) -> Floats:
            rows = belief.see(table)
            loadings = given.loadings(rows)
            variances = given.variances(rows, loadings)
            shared = belief.covariance(rows, others) - loadings @ their_loadings.mT
            removed = by_variant(((shared**2 @ worth)[..., 0] / (variances + belief.noise[:, None])).T)
            chances = log_chance(by_variant(rows.means), by_variant(np.sqrt(variances).T))
            return _log_mean_exp(np.log(removed[..., self.goal.aims].sum(axis=2) + _TINY) + chances)

        return gain


def _chance_of(goal: Goal, belief: Belief, draws: int) -> Callable[[Floats, Floats], Floats]:
    """The log chance of keeping to the limits, from means and deviations of shape (rows, draws * variants, targets)."""
    limited = np.flatnonzero(np.isfinite(goal.limits).any(axis=1))
    limits = np.resize(goal.limits, (len(belief.noise), 2)).T
    ends = np.where(np.isfinite(limits), belief.outputs_for(limits), limits) if len(limited) else limits
    ends = np.tile(ends, draws).reshape(2, -1, len(goal.limits))

    def log_chance(means: Floats, deviations: Floats) -> Floats:
        return log_between(*((end[:, limited] - means[..., limited]) / deviations[..., limited] for end in ends)).sum(
            -1
        )

    return log_chance


def _mixed(beliefs: list[Belief], gains: list[Gain]) -> Gain:
    def of_chunk(table: Table) -> Floats:
        parts = np.column_stack([np.log(each.weight) + own(table) for each, own in zip(beliefs, gains, strict=True)])
        return _log_mean_exp(np.where(np.isfinite(parts), parts, -_HUGE))  # an overflow gains nothing

    def gain(table: Table) -> Floats:
        chunks = (table.take(slice(start, start + _CHUNK_ROWS)) for start in range(0, len(table), _CHUNK_ROWS))
        return np.concatenate([np.empty(0), *map(of_chunk, chunks)])

    return gain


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
