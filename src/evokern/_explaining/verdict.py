"""Whether a model found anything, and how much of the target it can predict."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import fdtrc, xlogy

from evokern._explaining.dependence import normal_scores, regressors
from evokern._explaining.factors import effective_count
from evokern._explaining.laws import law_verdict
from evokern._explaining.naming import target_names
from evokern._explaining.outputs import Outputs
from evokern._fitting.given import default_kernel
from evokern._fitting.repeats import settings_of
from evokern._gp.problem import Problem
from evokern._laws.constants import law_p_value
from evokern._likelihoods.transforms import TargetMap
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._tables.table import LEFT_OUT
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._statistics import Statistics

_CHANCE = 0.01  # that pure noise passes, for each of the three tests
_SURE = 0.87  # that some effect exists. Pure noise reaches this in about one small design of thirty
_LEAF_CHOICES = 10
_FAR_LESS, _MOST_ROWS = 0.75, 1000


@dataclass(frozen=True, eq=False)
class Verdict:
    """`errors` and `variances` have an entry for each of the `Outputs`, on their scale."""

    found: bool
    count: float  # of held-out rows, in effect
    errors: Floats  # mean squares on new rows: those of the held-out rows, enlarged for what was tuned on them
    variances: Floats
    constants: float  # that were tuned, for each output

    @property
    def skills(self) -> Floats:
        return np.maximum(1 - self.errors / np.where(self.variances > 0, self.variances, np.nan), 0)


def verdict_of(model: Model) -> Verdict:
    """A model has found something if it beats a constant on held-out rows, and chance cannot explain the pattern.

    Its predictions show that if they save more nats than it takes to write its formula down, since pure noise allows
    that only rarely, however many formulas were tried. A long formula for a faint pattern fails this test, so plain
    regressions, which no search has touched, may show it instead. On a small table it is enough that nearly every
    sampled formula holds some effect.
    """
    blend, outputs, problem = model.blend, Outputs(model), None if isinstance(model, Linked) else model.problem
    weights = blend.row_weights / blend.row_weights.sum()
    count = effective_count(weights)
    if problem is not None:  # where copies of a row count once
        count = min(count, effective_count(problem.weights[problem.validation.rows]))
    actual, predicted = outputs.scaled(blend.actual), outputs.scaled(blend.predicted)
    errors, variances = weights @ (actual - predicted) ** 2, weights @ actual**2

    lengths = [_length(member.network.kernel, model.statistics, count) for member in blend.members]
    constants, nats = blend.weights @ np.array(lengths)
    found = model.census.anything > _SURE or (
        (errors < variances * (1 - 1e-9)).any()
        and (
            count * _nats_saved(model, actual, predicted, weights) > nats - np.log(_CHANCE / actual.shape[1])
            or (problem is not None and _plain_p_value(problem) < _CHANCE)
            or (model.law is not None and law_p_value(model.law, model.problem) < _CHANCE)
            or (isinstance(model, Linked) and any(verdict_of(part).found for part in model.parts))
        )
    )
    constants /= len(errors)
    return Verdict(bool(found), count, errors * _optimism(constants, count), variances, constants)


def verdict_words(model: Model, verdict: Verdict) -> str:
    subject = (
        "the class" if model.classes is not None else target_names(model)[0] if model.width == 1 else "the targets"
    )
    if not verdict.found:
        return f"The model found nothing: on these rows, it predicts {subject} no better than chance could."
    if model.classes is not None:
        blend, skill = model.blend, max(1 - verdict.errors.sum() / verdict.variances.sum(), 0)
        right = np.average(
            blend.actual[np.arange(len(blend.actual)), blend.predicted.argmax(axis=1)], 0, blend.row_weights
        )
        commonest = np.average(blend.actual, 0, blend.row_weights).max()
        return (
            f"The model can predict {_portion(skill)} of the variance of the class. It gets {_share(float(right))} of"
            f" held-out rows right, against {_share(commonest)} for always the commonest class."
        )
    skills, caveat = np.nan_to_num(verdict.skills), ""
    if (unseen := _skill_at_new_settings(model, verdict)) < _FAR_LESS * skills.min():
        caveat = f" That holds for repeats of its settings; at a new setting it can predict {_portion(unseen)} of it."
    if model.width > 1:
        least, most = _portion(skills.min()), _portion(skills.max())
        portion = least if least == most else f"from {least} to {most}"
        return f"The model can predict {portion} of each target's variance.{caveat}"
    sentence = f"The model can predict {_portion(skills[0])} of the variance of {subject}.{caveat}"
    return f"{sentence} {law_verdict(model)}" if model.law else sentence


def _share(rows: float) -> str:
    """Only all is 100%."""
    return f"{min(rows, 0.999):.1%}" if 0.99 < rows < 1 - 1e-9 else f"{rows:.0%}"


def _skill_at_new_settings(model: Model, verdict: Verdict) -> float:
    """The least of the targets', with each setting held out whole. A row held out alone leans on its replicates."""
    if isinstance(model, Linked) or any(each.solver != "exact" for each in model.networks) or not model.has_all_rows:
        return 1.0
    problem, settings, errors = model.problem, settings_of(model.problem.inputs.table), 0.0
    if not 2 < settings.max() + 1 < len(problem) <= _MOST_ROWS:
        return 1.0
    for weight, member in zip(model.blend.weights, model.blend.members, strict=True):
        assert isinstance(member.response, TargetMap)
        outputs = member.response.encode(problem.targets) - member.network.residuals_without(settings)
        errors += weight * (member.response.predict(member.held(outputs)) - problem.targets)
    at_known = verdict.errors / _optimism(verdict.constants, verdict.count)
    further = np.average((errors / Outputs(model).units) ** 2, 0, problem.weights) - at_known
    squares = verdict.errors + further * _optimism(verdict.constants, settings.max() + 1)
    return float(1 - (squares / (verdict.variances + 1e-300)).max())


def _optimism(constants: float, count: float) -> float:
    """The factor by which tuning that many constants shrinks the held-out mean square of that many rows."""
    return float(np.exp(2 * min(constants / count, 1)))


def _portion(skill: float) -> str:
    if skill > 0.9999:
        return "over 99.99%"
    return "little" if skill < 0.01 else f"about {skill:.{0 if skill < 0.99 else 1 if skill < 0.9994 else 2}%}"


def _length(kernel: Kernel, statistics: Statistics, count: float) -> tuple[float, float]:
    """The number of a formula's tuned constants, and the nats that name its leaves, its columns and those."""
    if kernel == default_kernel(statistics)._resolve(statistics):
        return 0.0, 0.0
    constants = sum(len(group.values) for group in kernel._constants(statistics))
    usable = sum(kind not in LEFT_OUT for kind in statistics.kinds)
    named = [len(leaf.used_columns or ()) for leaf in kernel.leaves()]
    structure = sum(np.log(_LEAF_CHOICES) + k + xlogy(k, max(usable, k) / max(k, 1)) for k in named)
    return constants, structure + constants * np.log(count) / 2


def _nats_saved(model: Model, actual: Floats, predicted: Floats, weights: Floats) -> float:
    """For each held-out row. A regression is judged on normal scores, where fitting two outliers earns little."""
    if model.classes is not None:
        shares, probabilities = model.blend.actual, np.maximum(model.blend.predicted, 1e-15)
        return float(weights @ (xlogy(shares, probabilities) - xlogy(shares, weights @ shares)).sum(axis=1))
    saved = [0.0]
    for values, guesses, scores in zip(actual.T, predicted.T, normal_scores(actual).T, strict=True):
        order = np.argsort(values)
        if spread := weights @ (scores - weights @ scores) ** 2:
            error = weights @ (scores - np.interp(guesses, values[order], scores[order])) ** 2
            saved.append(np.log(spread / max(error, 1e-300)) / 2)
    return max(saved)


def _plain_p_value(problem: Problem) -> float:
    """The lesser of two, on normal scores: of the best regression on one column, and of that on all of them."""
    designs = list(regressors(problem.inputs.table, range(len(problem.inputs.table.kinds))).values())
    p_value = partial(regression_p_value, targets=normal_scores(problem.targets), weights=problem.weights)
    if not designs:
        return 1.0
    together = p_value(np.hstack(designs)) if len(designs) < effective_count(problem.weights) else 1.0
    return min(len(designs) * min(map(p_value, designs)), together) * problem.n_outputs


def regression_p_value(design: Floats, targets: Floats, weights: Floats) -> float:
    """Of the target that the design fits best."""
    roots, count = np.sqrt(weights / weights.sum())[:, None], effective_count(weights)
    design, targets = np.column_stack([roots, roots * design]), roots * (targets - np.average(targets, 0, weights))
    coefficients, _, rank, _ = np.linalg.lstsq(design, targets, rcond=None)
    if not 1 < rank < count - 1:
        return 1.0
    left = ((targets - design @ coefficients) ** 2).sum(axis=0) + 1e-24
    ratio = max(((targets**2).sum(axis=0) / left).max() - 1, 0) * (count - rank) / (rank - 1)
    return float(fdtrc(rank - 1, count - rank, ratio))
