"""Fitting a blend's predictive distribution to its held-out residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._fitting.noise.errors import known_variances
from evokern._fitting.noise.shapes import fit_events, fit_shape, heavier
from evokern._fitting.noise.varying import find_formula
from evokern._fitting.repeats import settings_of
from evokern._fitting.training import Training
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solved
from evokern._likelihoods.noise_formula import NoiseFormula
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.distribution import Components, maps_of
from evokern._model.rows import Rows
from evokern._typing import Floats, Indices

MAX_KEPT_ROWS = 4000  # of out-of-sample predictions, for intervals and plots

_TINY = 1e-300
_FEW_ROWS = 0.25  # as an optimism: four rows for each constant


class Unseen(NamedTuple):
    """What networks say of rows of `Training.whole` that they did not see: the held-out, and then any outliers."""

    rows: Indices
    n_held_out: int
    outputs: Floats  # (members, rows, outputs)
    variances: Floats  # (members, rows)
    seen: Observations

    @classmethod
    def by(cls, fits: list[Solved], training: Training) -> "Unseen":
        rows = np.append(training.trusted[fits[0].rows], training.outliers)
        outputs, variances = _stacked(fits)
        if len(table := training.whole.inputs.table.take(training.outliers)):
            outputs = np.hstack([outputs, [solved.network.outputs(table) for solved in fits]])
            variances = np.hstack([variances, [solved.network.variances(table) for solved in fits]])
        return cls(rows, len(fits[0].rows), outputs, variances, training.whole.observations(rows))

    @property
    def held_out_sample(self) -> Indices:
        """The observations that a blend keeps."""
        return _spaced(int(np.searchsorted(self.seen.rows, self.n_held_out)))

    def components(self, blend: Blend, training: Training) -> Components:
        return Components.of(blend, training.whole.inputs.take(self.rows), self.outputs, self.variances)


def calibrated_blend(
    weights: Floats, fits: list[Solved], training: Training, optimism: float | None, like: Blend | None = None
) -> Blend:
    """`optimism` is the share by which a search shrank the residuals. `like` lends its formulas and shapes."""
    blend = conformal_blend(weights, fits, training.problem)
    is_straight = all(each.floor is None for each in maps_of(blend))
    if training.classes is not None or (optimism is None and training.is_plain and is_straight):
        return blend
    blend, unseen = (
        replace(blend, inflation=np.ones(len(blend.inflation)), ranges=training.ranges),
        Unseen.by(fits, training),
    )
    formulas = like.formulas if like else _formulas(blend, unseen, training)
    blend = _with_shapes(
        replace(blend, formulas=formulas, predicted=blend.clip(blend.predicted)), unseen, training, like
    )
    deviations = unseen.components(blend, training).deviation(blend)[unseen.seen.rows[unseen.held_out_sample]]
    z_scores = _ratios(blend.actual - blend.predicted, deviations)
    optimism = optimism and optimism * share_of_new_settings(fits[0], training.problem)
    return allowing_for(replace(blend, z_scores=z_scores), optimism or 0.0)


def allowing_for(blend: Blend, optimism: float) -> Blend:
    """What was fitted to all rows shrank their residuals by that share. On few rows it may also be wrong at new ones.

    That adds up to as much again, by an amount so uncertain that it makes the tails heavier too.
    """
    doubt = optimism * min(optimism / _FEW_ROWS, 1.0)
    shapes = tuple(heavier(shape, doubt / 2) for shape in blend.shapes)
    return replace(blend, inflation=(1 + optimism + doubt) * blend.inflation, shapes=shapes)


def conformal_blend(weights: Floats, fits: list[Solved], problem: Problem) -> Blend:
    """With one level of noise, whose shape is that of the held-out residuals themselves."""
    members, seen = tuple(_member(solved, problem) for solved in fits), problem.observations(fits[0].rows)
    held_out = [solved.response.predict(solved.held_out.outputs) for solved in fits]
    predicted, kept = np.tensordot(weights, held_out, 1)[seen.rows], _spaced(len(seen.rows))
    sample = seen.targets[kept], predicted[kept], seen.weights[kept]
    blend = Blend(weights, members, *sample, np.empty((len(kept), 0)), np.empty(0))
    if problem.is_classification:
        return blend
    blend = replace(blend, inflation=np.ones(predicted.shape[1]))
    parts = Components.of(blend, problem.inputs, *_stacked(fits))
    z_scores = _ratios(seen.targets - predicted, parts.deviation(blend)[seen.rows])
    inflation = np.sqrt(np.average(z_scores**2, 0, seen.weights))
    return replace(blend, z_scores=z_scores[kept] / (inflation + _TINY), inflation=inflation)


def judge_rows(blend: Blend, fits: list[Solved], training: Training) -> Rows:
    """Where errors are known, each row is held to its own."""
    unseen, whole = Unseen.by(fits, training), training.whole
    parts = unseen.components(blend, training)
    if whole.errors is not None:
        trust = np.where(training.trust > 0, training.trust, np.median(training.problem.trust))[unseen.rows, None]
        plain = unseen.components(replace(blend, formulas=()), training)
        parts, blend = plain._replace(noises=plain.noises / trust), replace(blend, shapes=(), inflation=np.ones(1))
    means, deviations = np.full((2, len(whole) + 1, blend.actual.shape[1]), np.nan)  # the last is for rows of no weight
    means[unseen.rows], deviations[unseen.rows] = parts.mean(blend), parts.deviation(blend)
    actual, places, labels = training.given_rows()
    z_scores = np.where(np.isnan(means[places]), np.nan, _ratios(actual - means[places], deviations[places]))
    is_left_out = np.isin(places, training.outliers)
    if whole.errors is None:  # whatever the tails and the search add to the deviation of a new row
        z_scores /= np.sqrt(np.nanmean(z_scores[~is_left_out] ** 2, axis=0)) + _TINY
    return replace(Rows.judged(actual, means[places], z_scores, is_left_out), labels=labels)


def effective_counts(weights: Floats) -> Floats:
    """The weights, scaled to sum to the number of equally weighted rows that would say as much."""
    shares = weights / weights.sum()
    return shares / (shares @ shares)


def _member(solved: Solved, problem: Problem) -> Member:
    noise, (outputs, variances) = solved.alpha / problem.typical_weight + solved.jitter, solved.held_out
    if variances is None or not isinstance(solved.response, TargetMap):
        return Member(solved.network, solved.response, noise, np.ones(outputs.shape[1]))
    residuals, trust = solved.response.encode(problem.targets[solved.rows]) - outputs, problem.trust
    ratios = residuals**2 / (np.abs(variances) + noise / trust[solved.rows] + _TINY)[:, None]
    amplitude = np.average(ratios, 0, problem.weights[solved.rows])
    if problem.errors is not None and noise > 0:  # the noise is at least what is known of it
        known = np.average(known_variances(problem, solved.response) * trust, weights=problem.weights)
        amplitude = np.maximum(amplitude, known / noise)
    return Member(solved.network, solved.response, noise, amplitude)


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


def _formulas(blend: Blend, unseen: Unseen, training: Training) -> tuple[NoiseFormula, ...]:
    """A new row's known error is not given, so it is predicted from those of the training rows."""
    kind, has_errors = training.noise.kind, training.problem.errors is not None
    if kind not in ("auto", "varying") and not has_errors:
        return ()
    kept = unseen.held_out_sample
    rows, parts = unseen.rows[unseen.seen.rows[kept]], unseen.components(blend, training).take(unseen.seen.rows[kept])
    # In units of a deviation that all members share, so that the transforms' slopes are not mistaken for noise.
    predicted, deviations = parts.mean(blend), parts.deviation(blend)
    shares = blend.weights[:, None, None] * _ratios(parts.slopes(blend), deviations) ** 2
    variances, noises = (shares * parts.variances).sum(axis=0), (shares * parts.noises).sum(axis=0)
    squares = _ratios(unseen.seen.targets[kept] - predicted, deviations) ** 2
    if has_errors:
        squares = variances + noises / training.trust[rows, None]
    inputs, counts = training.whole.inputs.take(rows), effective_counts(unseen.seen.weights[kept])
    is_expected = kind == "varying" or training.problem.noise_model is not None
    found = [
        find_formula(inputs, predicted[:, c], squares[:, c], variances[:, c], noises[:, c], counts, is_expected)
        for c in range(predicted.shape[1])
    ]
    return tuple(formula or NoiseFormula() for formula in found) if any(found) or has_errors else ()


def _with_shapes(blend: Blend, unseen: Unseen, training: Training, like: Blend | None) -> Blend:
    """Outliers count here, because there will be more of them."""
    kept = _spaced(len(unseen.seen.rows))
    parts, targets = unseen.components(blend, training).take(unseen.seen.rows[kept]), unseen.seen.targets[kept].T
    counts = effective_counts(unseen.seen.weights[kept])
    placed = [parts.mixture(blend, c).place(own) for c, own in enumerate(targets)]
    lent = like.shapes if like and like.shapes else [None] * len(placed)
    found = [fit_shape(each, counts, shape) for each, shape in zip(placed, lent, strict=True)]
    shapes, inflation = zip(*found, strict=True)
    if training.problem.errors is not None:
        # The amplitudes already suit each row's own error, so all that is left to adjust is the noise of a new row.
        (formula,), factor = blend.formulas, max(inflation[0], 1 / shapes[0].deviation)
        offset = formula.offset + 2 * float(np.log(factor))
        return replace(blend, shapes=shapes, formulas=(replace(formula, offset=offset),))
    blend = replace(blend, shapes=shapes, inflation=np.array(inflation))
    if not any(each.are_events for each in blend.ranges):
        return blend
    means, deviations = parts.noise_free(blend)
    events = [
        fit_events(own, means[:, c], deviations[:, c], counts, parts.log_density(blend, c, own))
        if blend.ranges[c].are_events
        else None
        for c, own in enumerate(targets)
    ]
    return replace(blend, events=tuple(events) if any(events) else ())


def _stacked(fits: list[Solved]) -> tuple[Floats, Floats]:
    return np.array([each.held_out.outputs for each in fits]), np.array([each.held_out.variances for each in fits])


def _spaced(n_rows: int) -> Indices:
    return np.linspace(0, n_rows - 1, min(n_rows, MAX_KEPT_ROWS)).astype(np.intp)


def _ratios(residuals: Floats, deviations: Floats) -> Floats:
    return np.divide(residuals, deviations, out=np.zeros(residuals.shape), where=deviations > 0)
