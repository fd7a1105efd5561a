"""How far to trust each training row, judged by a pilot network on the rows that a search would see."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.linalg import LinAlgError

from evokern._fitting.noise.calibrating import effective_counts
from evokern._fitting.noise.errors import known_variances, total_variances
from evokern._fitting.noise.outliers import DOUBTFUL, Suspects, corroborated, find_suspects, stand_apart
from evokern._fitting.noise.varying import find_formula
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.solvers.base import Solved
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.noise_formula import PREDICTION
from evokern._model.rows import outlier_threshold
from evokern._typing import Array, Floats, Indices

_ROUNDS = 3  # of finding suspects and tuning without them
_HINT, _CLEARLY_APART = -8.0, 2.5  # nats
_MOST_GROSS = 0.13  # the share of the rows. More are a feature that the pilot misses, such as a peak
_MOST_LOG_RATIO = 5.0  # between a row's precision and the typical one, where it comes from a formula
_WORTH, _TOLERATED = 0.99, 1.002  # factors on the held-out error, with the new precisions as weights and without
_ONE_SIDED = 4.0  # standard errors of the sum of their residuals
_WILD = 5.0  # deviations of the target
_LEAST_NOISE = 0.5  # relative to the median size of the held-out residuals


@dataclass(frozen=True, eq=False)
class Pilot:
    """`score` tunes and validates a candidate on at most `rows` rows; it returns None once time has run out."""

    candidate: Candidate
    score: Callable[[Problem, Candidate], Result | None]
    rows: int

    def on(self, problem: Problem) -> "Pilot":
        """Tuned again."""
        result = self.score(subsample(problem, self.rows), self.candidate)
        if result is None or not np.isfinite(result.error):
            raise LinAlgError("The pilot cannot be fitted.")
        return replace(self, candidate=result.candidate)


def learn_trust(
    problem: Problem, pilot: Pilot, kind: str, left_out: Indices | None = None, *, may_vary: bool = True
) -> Floats:
    """A factor on each row's precision, which is 0 for an outlier. The pilot was tuned without `left_out`."""
    trust, is_kept = np.ones(len(problem)), ~np.isin(np.arange(len(problem)), () if left_out is None else left_out)
    with suppress(LinAlgError), np.errstate(all="ignore"):  # what was learned until then still holds
        if problem.errors is not None:
            trust, pilot = _with_known_errors(problem, pilot, is_kept)
        if kind in ("auto", "robust"):
            trust, pilot = _without_outliers(problem, trust, pilot, is_expected=kind == "robust")
            if problem.errors is not None and not np.array_equal(trust > 0, is_kept):  # they passed for further noise
                known, pilot = _with_known_errors(problem, pilot, trust > 0)
                trust = known * (trust > 0)
        if kind in ("auto", "varying") and may_vary:
            trust = _with_varying_noise(problem, trust, pilot, is_expected=kind == "varying")
    return trust


def _with_known_errors(problem: Problem, pilot: Pilot, is_kept: Array) -> tuple[Floats, Pilot]:
    variances = total_variances(problem, problem.reweighted(1.0 * is_kept), pilot.candidate)
    trust = np.exp(np.log(variances).mean()) / variances
    return trust, pilot.on(problem.reweighted(trust * is_kept))


def _without_outliers(problem: Problem, trust: Floats, pilot: Pilot, *, is_expected: bool) -> tuple[Floats, Pilot]:
    whole, rows = problem.reweighted(trust), np.sort(np.random.default_rng(0).permutation(len(problem))[: pilot.rows])
    sample, threshold = whole.subset(rows), DOUBTFUL if is_expected else outlier_threshold(len(rows))
    tuned, tried = pilot, np.empty(0, dtype=np.intp)
    # Outliers mislead the pilot, and so look smaller than they are. It is tuned without any that are doubtful.
    for least_z in (DOUBTFUL, *[threshold] * _ROUNDS):
        found = find_suspects(sample, tuned.candidate, least_z)
        suspects = _union(found)
        if len(suspects) == 0 or (least_z == threshold and np.array_equal(suspects, tried)):
            break
        if not (is_expected or any(len(each.rows) and stand_apart(each.z, each.rows) > _HINT for each in found)):
            return trust, pilot
        tuned, tried = tuned.on(sample.subset(np.delete(np.arange(len(sample)), suspects))), suspects
    found = [each for each in found if len(each.rows) and (is_expected or _are_gross(each, sample, tuned))]
    if not is_expected:
        found = [each._replace(rows=np.setdiff1d(each.rows, corroborated(sample, each))) for each in found]
    if not any(len(each.rows) for each in found):
        return trust, pilot
    outliers = rows[_union(found)]
    if len(rows) < len(problem):
        trusted, others = np.setdiff1d(rows, outliers), np.delete(np.arange(len(problem)), rows)
        outliers = np.append(outliers, _outliers_among(others, whole, trusted, tuned.candidate, is_expected))
    return np.where(np.isin(np.arange(len(problem)), outliers), 0.0, trust), tuned


def _union(found: list[Suspects]) -> Indices:
    return np.unique(np.concatenate([each.rows for each in found]))


def _are_gross(suspects: Suspects, sample: Problem, pilot: Pilot) -> bool:
    """Whether they are bad readings, and neither the pilot's failures nor a part of what is to be predicted."""
    rows, residuals, z, deviation, spread = suspects
    misses, noises = residuals[rows], sample.noise.diagonal(cast(float, pilot.candidate.alpha))
    if not spread or len(rows) > max(_MOST_GROSS * len(z), 2) or stand_apart(z, rows) < _CLEARLY_APART:
        return False
    size = np.median(np.abs(misses)) / spread
    if abs(misses.sum()) > _ONE_SIDED * np.linalg.norm(misses):  # they recur, so the mean must allow for them
        return bool(size > _WILD)
    # Where the other rows have next to no noise, a small miss is the pilot's.
    typical = np.median(np.abs(np.delete(residuals, rows)))
    return bool(size > 1 or deviation * np.sqrt(np.median(noises)) > _LEAST_NOISE * typical)


def _outliers_among(rows: Indices, problem: Problem, trusted: Indices, pilot: Candidate, is_expected: bool) -> Indices:
    """Of rows that the pilot never saw."""
    solved, table = fit_exactly(known := problem.subset(trusted), pilot), problem.inputs.table.take(rows)
    encode = known.target_map(pilot.target_transform).encode
    squares, variances, noises = _held_out_errors(known, solved, pilot)
    least = (DOUBTFUL if is_expected else outlier_threshold(len(problem))) ** 2 * np.mean(
        squares / (variances + noises), 0
    )
    squares = ((encode(problem.targets[rows]) - solved.network.outputs(table)) ** 2 / least).max(axis=1)
    noise = solved.alpha / problem.typical_weight / problem.trust[rows]
    far = np.flatnonzero(squares > noise)  # only these are worth the cost of a variance
    return rows[far[squares[far] > noise[far] + solved.network.variances(table.take(far))]]


def _with_varying_noise(problem: Problem, trust: Floats, pilot: Pilot, *, is_expected: bool) -> Floats:
    """Unless the user expects it, rows are weighted only if that helps the quiet ones at no cost to all."""
    sample, candidate = subsample(problem.reweighted(trust), pilot.rows), pilot.candidate
    solved = fit_exactly(sample, candidate)
    squares, variances, noises = _held_out_errors(sample, solved, candidate)
    inputs, counts = sample.inputs.take(solved.rows), effective_counts(sample.weights[solved.rows])
    predicted, exponents = solved.response.predict(solved.held_out.outputs), []
    for target, own in enumerate(squares.T):
        amplitude = np.average(own / (variances + noises)[:, 0], weights=counts)
        expected = amplitude * variances[:, 0], amplitude * noises[:, 0]
        if formula := find_formula(inputs, predicted[:, target], own, *expected, counts, is_expected):
            level = np.zeros(len(problem))
            if any(ramp.position == PREDICTION for ramp in formula.ramps):
                level = solved.response.predict(solved.network.outputs(problem.inputs.table))[:, target]
            exponents.append(formula.exponent(problem.inputs, level))
    if not exponents:
        return trust
    weighted = trust * np.exp(-np.clip(sum(exponents) / squares.shape[1], -_MOST_LOG_RATIO, _MOST_LOG_RATIO))
    if problem.errors is not None:  # no row is trusted more than its known error allows
        known = known_variances(problem, sample.target_map(candidate.target_transform))
        weighted = np.minimum(weighted, np.maximum(trust, (trust * known).max() / known))
    if is_expected:
        return weighted
    reweighted = subsample(problem.reweighted(weighted), pilot.rows)
    again = fit_exactly(reweighted, pilot.on(reweighted).candidate)
    after, precise = (
        again.response.predict(again.held_out.outputs),
        replace(sample, weights=reweighted.noise.precisions),
    )
    is_better = precise.error(after) < _WORTH * precise.error(predicted)
    return weighted if is_better and sample.error(after) <= _TOLERATED * sample.error(predicted) else trust


def _held_out_errors(problem: Problem, solved: Solved, candidate: Candidate) -> tuple[Floats, Floats, Floats]:
    """The squared residuals of shape (rows, targets); the network's and the noise's variances, of shape (rows, 1)."""
    outputs, variances = solved.held_out
    assert variances is not None
    squares = (problem.encoded(candidate.target_transform)[solved.rows] - outputs) ** 2
    noises = (solved.alpha / problem.typical_weight + solved.jitter) / problem.trust[solved.rows]
    return squares, np.abs(variances)[:, None], noises[:, None]
