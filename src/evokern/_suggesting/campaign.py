"""A model with a goal and a region, and the batch of experiments that it calls for."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evokern._gp.problem import Problem
from evokern._likelihoods.transforms import moments
from evokern._model.model import Model
from evokern._runtime.caching import cached
from evokern._suggesting.beliefs import Belief, beliefs_of, with_sceptic
from evokern._suggesting.designs import first_design
from evokern._suggesting.failures import Failures
from evokern._suggesting.gains import FirstPass, Improvement, Knowledge, Measure, Outlook
from evokern._suggesting.goals import Goal
from evokern._suggesting.options import Options, Rows
from evokern._suggesting.passing import Specification
from evokern._suggesting.spacing import Ruler
from evokern._tables.decoding import stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

RUN_SLACK = 0.02  # of a range: settings are written down with few digits
APART = 0.05  # of a range: experiments that are closer are near-copies
SAME = 1e-3
PENALTY = 1e4  # more than any difference between inverse hyperbolic sines

_CAUTIOUS = 4  # a batch's first experiments; the others, and a lone one, have a boldness of 1
_BOLDNESS_IN_REGION, _BOLDNESS_FOR_HITS, _BOLDNESS_AMONG_LEVELS = 0.5, 0.25, 1.5
_REFERENCE_ROWS = 256
_VARIANTS, _EXPLORING_VARIANTS = 32, 8  # of the sceptic; exploring sets each choice against all the reference rows
_SEARCHES = 6  # of a region, for one batch
_SHORTLIST, _MOST_CANDIDATES, _LONGEST_WAVE = 512, 4096, 16
_MOST_PENDING = 64
_CHUNK_ROWS = 4096
_ROUGH_NODES = 16  # for tolerances, while searching


@dataclass(frozen=True, eq=False)
class Campaign:
    model: Model
    problem: Problem
    is_searched: bool
    goal: Goal
    options: Options
    same: Indices  # the columns that a batch shares
    specification: Specification
    failures: Failures | None
    seed: int

    @property
    def runs(self) -> Table:
        return self.problem.inputs.table

    @property
    def measured(self) -> Floats:
        return self.problem.targets

    @cached
    def is_inside(self) -> Array:
        """For each run. One that could not be repeated is nothing to beat."""
        return self.options.region.holds(self.runs, RUN_SLACK)

    @cached
    def is_blind(self) -> bool:
        """Whether the results are all the same, and so point nowhere."""
        return not np.ptp(self.measured[:, self.goal.concerned], axis=0).any()

    @cached
    def spans(self) -> Floats:
        return 4 * moments(self.problem.targets, self.problem.weights)[1]

    @cached
    def everywhere(self) -> Table:
        return self.options.table(self.options.sample(_REFERENCE_ROWS, np.random.default_rng(self.seed)))

    @cached
    def ruler(self) -> Ruler:
        return Ruler.over(self.everywhere, self.options.region.box.is_log)

    @cached
    def is_among_levels(self) -> bool:
        """Whether most of what varies is a category. No small steps then lead from a good run to the best one."""
        is_varied = np.fmax.reduce(self.everywhere.values) > np.fmin.reduce(self.everywhere.values)
        return 2 * (np.array(self.runs.kinds)[is_varied] == "category").sum() > is_varied.sum()

    @cached
    def wants_hits(self) -> bool:
        """Candidates near the best run are worth having too. In a region, they would only be copies of it."""
        return isinstance(self.options, Rows) and len(self.goal.aims) == 1 and not self.is_among_levels

    @cached
    def beliefs(self) -> list[Belief]:
        if not self.is_searched or self.goal.is_passing or self.model.classes is not None:
            return beliefs_of(self.model)
        variants, rng = _EXPLORING_VARIANTS if self.goal.is_exploring else _VARIANTS, np.random.default_rng(self.seed)
        ruler = Ruler.over(stacked(self.runs, self.everywhere), self.ruler.is_log)
        return with_sceptic(self.model, self.problem, ruler, variants, rng)

    def next_experiments(self, count: int, pending: Table, rng: np.random.Generator) -> Array:
        """One at a time, each as if those before it were pending. A large batch takes several from each shortlist."""
        if self.is_blind:
            taken = stacked(self.runs, pending, *([self.failures.rows] if self.failures else []))
            return first_design(self.options, count, self.same, taken, self.model.statistics.descriptors, rng)
        measure, options, waves = self.measure(count, rng), self.options, list[Array]()
        while left := count - sum(map(len, waves)):
            if len(self.same) and not waves:
                size = 1
            elif isinstance(options, Rows):
                size = min(left, _MOST_PENDING)
            else:
                size = min(max(left // max(_SEARCHES - len(waves), 1), 1), _MOST_PENDING)
            with np.errstate(all="ignore"):
                waves.append(self._wave(measure, options, size, count, pending, rng))
            pending = stacked(pending, options.table(waves[-1]))
            options = options.sharing(self.same, waves[0]).without(waves[-1])
        return np.concatenate(waves)

    def measure(self, count: int, rng: np.random.Generator) -> Measure:
        if self.goal.is_exploring:
            return Knowledge(self.beliefs, self.goal, self.runs.take(slice(0)), self.everywhere, self.spans)
        runs = self.runs.take(np.argsort(~self.is_inside, kind="stable"))
        predicted, inside = self.model.predict(runs), runs.take(slice(self.is_inside.sum()))
        if self.goal.is_passing:
            nearest = np.argsort((self.goal.excess(predicted) / self.spans).sum(axis=1), kind="stable")
            return FirstPass(self.beliefs, self.goal, runs.take(nearest[:_MOST_PENDING]))
        rank = count if self.wants_hits else 1
        return Improvement.over(self.beliefs, self.goal, inside, predicted, self.spans, rank, rng)

    def failing(self, choices: Array) -> Floats:
        if self.failures is None:
            return np.zeros(len(choices))
        return self.failures.chance(self.options.table(choices), self.options.frame(choices))

    def _wave(
        self, measure: Measure, options: Options, size: int, count: int, pending: Table, rng: np.random.Generator
    ) -> Array:
        """So many more experiments of a batch of `count`."""
        apart, known = min(APART, 0.5 / count), self._contenders(measure, pending, rng)
        boldness = [self._boldness(len(pending) + each, count) for each in range(size)]
        outlook = measure.given(known, rng)
        if isinstance(options, Rows):  # a long list is first cut down by the two weightiest beliefs
            rough = replace(measure, beliefs=measure.beliefs[:2]).given(known, rng)
            score = partial(self._scores, rough, 1.0, pending.take(slice(0)), apart)
            length = _MOST_CANDIDATES * _LONGEST_WAVE // max(size, _LONGEST_WAVE)
        else:
            score, length = partial(self._scores, outlook, boldness[0], pending, apart), _SHORTLIST if size > 1 else 1
        choices = options.shortlist(score, measure.rivals if len(measure.rivals) else known, length, rng)
        table, chosen = options.table(choices), list[int]()
        prospects, (log_chances, faults) = outlook(table), self._handicaps(choices, pending, apart)
        for each in boldness:
            if chosen:
                prospects.take(chosen[-1], rng)
                faults += self.ruler.neighbours(table, table.take(np.array(chosen[-1:])), apart, SAME)
                faults[chosen[-1]] += np.inf if isinstance(options, Rows) else 0
            chosen.append(int((np.arcsinh(prospects.log_gains(each) + log_chances) - PENALTY * faults).argmax()))
        return options.rounded(choices[chosen])

    def _boldness(self, place: int, count: int) -> float:
        """A run with a doubtful level also tells of every other run with it, which its own gain leaves out."""
        if self.is_among_levels:
            return _BOLDNESS_AMONG_LEVELS
        if count == 1 or place >= _CAUTIOUS:
            return 1.0
        return _BOLDNESS_FOR_HITS if self.wants_hits else _BOLDNESS_IN_REGION

    def _contenders(self, measure: Measure, pending: Table, rng: np.random.Generator) -> Table:
        """Of many pending experiments, only those that promise most are drawn. The others are merely kept clear of."""
        if len(pending) <= _MOST_PENDING:
            return pending
        outlook = measure.given(pending.take(slice(0)), rng)
        gains = np.concatenate([outlook(pending.take(rows)).log_gains(1.0) for rows in _chunks(len(pending))])
        return pending.take(np.argsort(-gains, kind="stable")[:_MOST_PENDING])

    def _scores(self, outlook: Outlook, boldness: float, pending: Table, apart: float, choices: Array) -> Floats:
        found = np.empty(len(choices))
        for rows in _chunks(len(choices)):
            log_chances, faults = self._handicaps(choices[rows], pending, apart)
            gains = outlook(self.options.table(choices[rows])).log_gains(boldness)
            found[rows] = np.arcsinh(gains + log_chances) - PENALTY * faults
        return found

    def _handicaps(self, choices: Array, pending: Table, apart: float) -> tuple[Floats, Floats]:
        """The log chance that each experiment counts, and its faults. One with a fault is chosen only if all have one.

        The faults are to be a near-copy of a pending or a failed experiment, to repeat a run, and to be likelier to
        fail than not. The model never learns anything where runs fail, so its doubt alone would keep leading there.
        """
        table, failing = self.options.table(choices), self.failing(choices)
        log_chances = np.log1p(-failing.clip(max=1 - 1e-9))
        faults = self.ruler.neighbours(table, pending, apart, SAME) + (failing > 0.5)
        if self.failures:
            faults += self.ruler.neighbours(table, self.failures.rows, APART, SAME)
        if self.goal.is_passing:  # the likeliest setting may well be a run
            return log_chances + np.log(self.specification.probability(table, _ROUGH_NODES) + 1e-300), faults
        return log_chances, faults + (self.ruler.neighbours(table, self.runs, SAME) > 0)


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK_ROWS) for start in range(0, count, _CHUNK_ROWS)]
