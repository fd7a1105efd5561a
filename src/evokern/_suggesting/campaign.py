"""A model with a goal and a region: its next experiments, its best runs, and its predicted optimum."""

from dataclasses import dataclass

import numpy as np

from evokern._gp.problem import Problem
from evokern._likelihoods.transforms import moments
from evokern._model.model import Model
from evokern._runtime.caching import cached
from evokern._suggesting.beliefs import beliefs_of, with_sceptic
from evokern._suggesting.gains import Gain, Improvement, Knowledge, front
from evokern._suggesting.goals import Goal
from evokern._suggesting.options import Options, Rows, Score
from evokern._suggesting.region import Region
from evokern._suggesting.spacing import Ruler
from evokern._tables.decoding import stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

RUN_SLACK = 0.02  # of a range: settings are written down with few digits

_APART = 0.05  # of a range: experiments that are closer are near-copies
_CAUTIOUS, _LOW_BOLDNESS = 4, 0.5  # a batch's first experiments; the others, and a lone one, have a boldness of 1
_SAME = 1e-3
_REFERENCE_ROWS = 256
_VARIANTS, _EXPLORING_VARIANTS = 32, 8  # of the sceptic; exploring sets each choice against all the reference rows
_PENALTY = 1e4  # more than any difference between inverse hyperbolic sines


@dataclass(frozen=True, eq=False)
class Campaign:
    model: Model
    problem: Problem
    is_searched: bool
    goal: Goal
    region: Region
    options: Options

    def next_experiments(self, count: int, pending: Table, rng: np.random.Generator) -> Array:
        """One at a time, each as if those before it were pending."""
        everywhere = self.options.table(self.options.sample(_REFERENCE_ROWS, rng))
        ruler, measure = Ruler.over(everywhere), self._measure(everywhere, count, rng)
        near = measure.rivals if isinstance(measure, Improvement) else pending
        chosen, options = [], self.options
        for _ in range(count):
            boldness = _LOW_BOLDNESS if count > 1 and len(pending) < _CAUTIOUS else 1.0
            with np.errstate(all="ignore"):
                score = self._score(measure.gain(pending, boldness, rng), ruler, pending, min(_APART, 0.5 / count))
                chosen.append(options.best(score, near, rng))
            pending, options = stacked(pending, options.table(chosen[-1])), options.without(chosen[-1])
        return np.concatenate(chosen)

    def optimum(self, aim: int, rng: np.random.Generator) -> Array:
        """The choice whose prediction best meets one aim, within the limits if any is."""

        def score(choices: Array) -> Floats:
            predicted = self.model.predict(self.options.table(choices))
            excess = (self.goal.excess(predicted) / self._spans).sum(axis=1)
            utilities = self.goal.utilities(predicted)[:, aim] / self._spans[self.goal.aims[aim]]
            return np.where(excess > 0, -_PENALTY * (1 + excess), np.arcsinh(utilities))

        return self.options.best(score, self.runs, rng)

    def best_runs(self) -> Indices:
        """Of those within the region and the limits, as measured: the best, or with several aims the front."""
        rows = np.flatnonzero(self.region.holds(self.runs, RUN_SLACK) & self.goal.is_met(self.measured))
        return rows[front(self.goal.utilities(self.measured[rows]))]

    @property
    def runs(self) -> Table:
        return self.problem.inputs.table

    @property
    def measured(self) -> Floats:
        return self.problem.targets

    @cached
    def _spans(self) -> Floats:
        return 4 * moments(self.problem.targets, self.problem.weights)[1]

    def _measure(self, everywhere: Table, count: int, rng: np.random.Generator) -> Improvement | Knowledge:
        if self.is_searched:
            variants = _EXPLORING_VARIANTS if self.goal.is_exploring else _VARIANTS
            beliefs = with_sceptic(self.model, self.problem, everywhere, variants, rng)
        else:
            beliefs = beliefs_of(self.model)
        if self.goal.is_exploring:
            return Knowledge(beliefs, self.goal, everywhere, self._spans)
        is_inside = self.region.holds(self.runs, RUN_SLACK)  # a run that could not be repeated is nothing to beat
        runs = self.runs.take(np.argsort(~is_inside, kind="stable"))
        predicted = self.model.predict(runs)
        # Candidates are screened for several hits. In a region, a second best would only be a copy of the best.
        rank = count if isinstance(self.options, Rows) and len(self.goal.aims) == 1 else 1
        inside = runs.take(slice(is_inside.sum()))
        return Improvement.over(beliefs, self.goal, inside, predicted, self._spans, rank, rng)

    def _score(self, gain: Gain, ruler: Ruler, pending: Table, apart: float) -> Score:
        """A near-copy of a pending experiment, or a repeat of a run, is chosen only when nothing else is left."""

        def score(choices: Array) -> Floats:
            table = self.options.table(choices)
            distances = ruler.distances(table, pending)
            copies = (distances < apart).sum(axis=1) + (distances < _SAME).sum(axis=1)
            return np.arcsinh(gain(table)) - _PENALTY * (copies + (ruler.nearest(table, self.runs) < _SAME))

        return score
