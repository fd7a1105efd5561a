"""Fitting a blend's likelihoods to its held-out residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._fitting.noise.errors import known_variances
from evokern._fitting.noise.varying import find_formula
from evokern._fitting.repeats import settings_of
from evokern._fitting.training import Training
from evokern._gp.means import Constant
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solved
from evokern._likelihoods.base import Likelihood, Unseen
from evokern._likelihoods.counts import Counts
from evokern._likelihoods.empirical import Empirical, standardised
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.latent import Latent
from evokern._likelihoods.noise_formula import NoiseFormula
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.student import Student
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend, Member, latents_of
from evokern._model.rows import Rows
from evokern._typing import Floats, Indices
from evokern.kernels._inputs import Inputs

MAX_KEPT_ROWS = 4000  # of out-of-sample predictions, for intervals and plots
CHALLENGERS: tuple[type[Likelihood], ...] = (Counts,)  # each may replace `HeavyTailed`, or the challenger before it

_TINY = 1e-300
_FEW_ROWS = 0.25  # as an optimism: four rows for each constant
_LEAST_ROOM, _ROOM_PER_PRECISION, _MOST_ROOM = 0.15, 0.005, 1e30  # in ranges of the targets
_NEARLY_NORMAL = Student(500.0)


class HeldOut(NamedTuple):
    """What a blend's members say of rows of `Training.whole` that they did not see: the held-out, then any outliers."""

    rows: Indices
    inputs: Inputs
    latents: list[Latent]  # of each target, with the typical noise
    seen: Observations
    trusted: Indices  # a sample of the observations that are no outliers

    @classmethod
    def by(cls, weights: Floats, members: tuple[Member, ...], fits: list[Solved], training: Training) -> "HeldOut":
        rows = np.append(training.trusted[fits[0].rows], training.outliers)
        outputs = np.array([solved.held_out.outputs for solved in fits])
        variances = np.array([solved.held_out.variances for solved in fits])
        if len(table := training.whole.inputs.table.take(training.outliers)):
            outputs = np.hstack([outputs, [solved.network.outputs(table) for solved in fits]])
            variances = np.hstack([variances, [solved.network.variances(table) for solved in fits]])
        seen, latents = training.whole.observations(rows), latents_of(weights, members, outputs, variances)
        trusted = _spaced(int(np.searchsorted(seen.rows, len(fits[0].rows))))
        return cls(rows, training.whole.inputs.take(rows), latents, seen, trusted)

    def unseen(self, target: int, observations: Indices, likelihood: Likelihood) -> Unseen:
        latent = likelihood.at(self.inputs, self.latents[target]).take(self.seen.rows[observations])
        return Unseen(
            latent, self.seen.targets[observations, target], effective_counts(self.seen.weights[observations])
        )


def calibrated_blend(
    weights: Floats,
    fits: list[Solved],
    training: Training,
    optimism: float | None,
    *,
    sampled: float = 0.0,
    like: Blend | None = None,
) -> Blend:
    """`optimism` is the share by which tuning shrank the residuals, and `sampled` the weight of the sampled formulas.

    `like` lends its variations and shapes.
    """
    problem, seen = training.problem, training.problem.observations(fits[0].rows)
    members = tuple(_member(solved, problem, sampled, is_held=bool(optimism or sampled)) for solved in fits)
    predicted = np.tensordot(weights, [solved.response.predict(solved.held_out.outputs) for solved in fits], 1)
    kept = _spaced(len(seen.rows))
    sample = seen.targets[kept], predicted[seen.rows[kept]], seen.weights[kept]
    blend = Blend(weights, members, (), *sample, np.empty((len(kept), 0)))
    if problem.is_classification:
        return blend

    held_out, likelihoods, deviations = HeldOut.by(weights, members, fits, training), list[Likelihood](), []
    for target, limits in enumerate(training.ranges or [Range()] * problem.n_outputs):
        likelihood: Likelihood = HeavyTailed(_NEARLY_NORMAL, range=limits)
        if optimism is None and _is_plain(training, members):
            likelihood = Empirical.fit(held_out.unseen(target, held_out.trusted, likelihood))
        else:
            likelihood = _likelihood(held_out, target, likelihood, training, like.likelihoods[target] if like else None)
        likelihoods.append(likelihood)
        deviations.append(likelihood.deviation(held_out.unseen(target, held_out.trusted, likelihood).latent))
    blend = replace(blend, likelihoods=tuple(likelihoods))
    predicted = blend.clip(blend.predicted)
    blend = replace(
        blend, predicted=predicted, z_scores=standardised(blend.actual - predicted, np.transpose(deviations))
    )
    if optimism:
        blend = allowing_for(blend, optimism * share_of_new_settings(fits[0], problem))
    if not sampled:
        return blend
    # Sampled members differ by just as much as is in doubt, so only the tuned share is inflated, and never shrunk.
    factors = np.maximum(blend.inflation, 1 + (optimism or 0.0)) ** (1 - sampled) / blend.inflation
    widened = (each.widened(float(factor), 0.0) for each, factor in zip(blend.likelihoods, factors, strict=True))
    return replace(blend, likelihoods=tuple(widened))


def allowing_for(blend: Blend, optimism: float) -> Blend:
    """What was fitted to all rows shrank their residuals by that share. On few rows it may also be wrong at new ones.

    That adds up to as much again, by an amount so uncertain that it makes the tails heavier too.
    """
    doubt = optimism * min(optimism / _FEW_ROWS, 1.0)
    return replace(
        blend, likelihoods=tuple(each.widened(1 + optimism + doubt, doubt / 2) for each in blend.likelihoods)
    )


def judge_rows(blend: Blend, fits: list[Solved], training: Training) -> Rows:
    """Where errors are known, each row is held to its own."""
    held_out, whole = HeldOut.by(blend.weights, blend.members, fits, training), training.whole
    means, deviations = np.empty((2, len(held_out.rows), whole.n_outputs))
    for target, (likelihood, latent) in enumerate(zip(blend.likelihoods, held_out.latents, strict=True)):
        means[:, target] = likelihood.mean(latent)
        if whole.errors is None:
            deviations[:, target] = likelihood.deviation(likelihood.at(held_out.inputs, latent))
        else:
            trust = np.where(training.trust > 0, training.trust, np.median(training.problem.trust))[held_out.rows]
            deviations[:, target] = latent.spread(latent.variances + latent.noises / trust)
    actual, places, labels = training.given_rows()
    judged = np.flatnonzero(np.isin(places, held_out.rows))
    order = np.argsort(held_out.rows, kind="stable")  # of a row that is in several folds, the last counts
    own = order[np.searchsorted(held_out.rows[order], places[judged], side="right") - 1]
    z_scores = standardised(actual[judged] - means[own], deviations[own])
    is_left_out = np.isin(places[judged], training.outliers)
    if whole.errors is None:  # whatever the tails and the search add to the deviation of a new row
        z_scores /= np.sqrt(np.nanmean(z_scores[~is_left_out] ** 2, axis=0)) + _TINY
    found = Rows.judged(actual[judged], means[own], z_scores, is_left_out)
    unjudged = np.full(actual.shape, np.nan)
    rows = Rows(actual, unjudged, unjudged.copy(), np.zeros(actual.shape, dtype=bool), labels)
    rows.predicted[judged], rows.z_scores[judged], rows.is_outlier[judged] = means[own], z_scores, found.is_outlier
    return rows


def effective_counts(weights: Floats) -> Floats:
    """The weights, scaled to sum to the number of equally weighted rows that would say as much."""
    shares = weights / weights.sum()
    return shares / (shares @ shares)


def _member(solved: Solved, problem: Problem, sampled: float, *, is_held: bool) -> Member:
    noise, (outputs, variances) = solved.alpha / problem.typical_weight + solved.jitter, solved.held_out
    if variances is None or not isinstance(solved.response, TargetMap):
        return Member(solved.network, solved.response, noise, np.ones(outputs.shape[1]))
    residuals, trust = solved.response.encode(problem.targets[solved.rows]) - outputs, problem.trust
    ratios = residuals**2 / (np.abs(variances) + noise / trust[solved.rows] + _TINY)[:, None]
    amplitude = np.average(ratios, 0, problem.weights[solved.rows])
    if problem.errors is not None and noise > 0:  # the noise is at least what is known of it
        known = np.average(known_variances(problem, solved.response) * trust, weights=problem.weights)
        amplitude = np.maximum(amplitude, known / noise)
    member = Member(solved.network, solved.response, noise, amplitude)
    if not (is_held and isinstance(solved.network.mean, Constant)):
        return member
    # A formula that was found, and not given, is followed beyond the targets only as far as the rows pin it down.
    # While sampled formulas fit as well, its form is in doubt too, by as much as the noise hides.
    seen, doubt = problem.targets, amplitude * (np.median(np.abs(variances)) + sampled * noise) + _TINY
    room = np.ptp(seen, axis=0) * np.minimum(_LEAST_ROOM + _ROOM_PER_PRECISION / doubt, _MOST_ROOM)
    lowest, highest = solved.response.encode(np.array([seen.min(axis=0) - room, seen.max(axis=0) + room]))
    return replace(member, lowest=lowest, highest=highest)


def share_of_new_settings(solved: Solved, problem: Problem) -> float:
    """Of the held-out rows. One whose replicate stays in training shows only the noise, which no search shrinks."""
    validation = problem.validation
    if len(problem) > MAX_KEPT_ROWS or len(solved.rows) != len(validation.rows):
        return 1.0
    sizes = [len(test) for test in validation.tests] if validation.tests else np.ones(len(problem), dtype=np.intp)
    settings, folds = settings_of(problem.inputs.table), np.repeat(np.arange(len(sizes)), sizes)
    _, cells, together = np.unique(
        folds * len(problem) + settings[solved.rows], return_inverse=True, return_counts=True
    )
    return float(np.mean(together[cells] == np.bincount(settings)[settings[solved.rows]]))


def _is_plain(training: Training, members: tuple[Member, ...]) -> bool:
    """Whether each residual is a fair draw of any new one: one level of noise, and no bound or transform."""
    is_straight = all(isinstance(each.response, TargetMap) and each.response.floor is None for each in members)
    is_even = training.noise.kind == "constant" and training.whole.errors is None
    return is_straight and is_even and not (training.ranges or training.is_part)


def _likelihood(
    held_out: HeldOut, target: int, start: Likelihood, training: Training, like: Likelihood | None
) -> Likelihood:
    """First how the noise varies, and then its shape. Outliers count in the shape, because there will be more."""
    start = replace(start, variation=like.variation if like else _variation(held_out, target, start, training))
    unseen = held_out.unseen(target, _spaced(len(held_out.seen.rows)), start)
    fitted = like.rescaled(unseen) if isinstance(like, HeavyTailed) else HeavyTailed.fit(unseen, start)
    if training.problem.errors is not None:
        # The amplitudes already suit each row's own error, so all that is left to adjust is the noise of a new row.
        offset = fitted.variation.offset + 2 * float(np.log(max(fitted.inflation, 1 / fitted.shape.deviation)))
        return replace(fitted, inflation=1.0, variation=replace(fitted.variation, offset=offset))
    best: Likelihood = fitted
    for kind in CHALLENGERS:
        best = kind.fit(unseen, best) or best
    return best


def _variation(held_out: HeldOut, target: int, start: Likelihood, training: Training) -> NoiseFormula:
    """A new row's known error is not given, so it is predicted from those of the training rows."""
    kind, has_errors = training.noise.kind, training.problem.errors is not None
    if kind not in ("auto", "varying") and not has_errors:
        return NoiseFormula()
    (latent, observed, counts), places = (
        held_out.unseen(target, held_out.trusted, start),
        held_out.seen.rows[held_out.trusted],
    )
    # In units of a deviation that all members share, so that the transforms' slopes are not mistaken for noise.
    predicted, deviations = start.mean(latent), latent.spread(latent.variances + latent.noises)
    variances, noises = (
        standardised(latent.spread(each), deviations) ** 2 for each in (latent.variances, latent.noises)
    )
    squares = standardised(observed - predicted, deviations) ** 2
    if has_errors:
        squares = variances + noises / training.trust[held_out.rows[places]]
    is_expected = kind == "varying" or training.problem.noise_model is not None
    found = find_formula(held_out.inputs.take(places), predicted, squares, variances, noises, counts, is_expected)
    return found or NoiseFormula()


def _spaced(n_rows: int) -> Indices:
    return np.linspace(0, n_rows - 1, min(n_rows, MAX_KEPT_ROWS)).astype(np.intp)
