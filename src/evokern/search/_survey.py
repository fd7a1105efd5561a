"""Summarising a problem for the strategies, which see no rows."""

from typing import Literal

import numpy as np
from scipy.special import softmax

from evokern._gp.periods import likely_periods
from evokern._gp.problem import Problem
from evokern._likelihoods.losses import LOSSES
from evokern._likelihoods.transforms import TargetTransform, skewness
from evokern._tables.table import LEFT_OUT, ORDERED, STRINGS
from evokern._typing import Floats
from evokern.search._base import Survey

_BINS = 8
_MAX_COLUMNS_WITH_PERIODS = 32
_SKEWED = 0.5
_LEAST_RATIO = 1.2  # of the highest target to the lowest
_FEWEST_REPEATS, _LEAST_SHARE_REPEATED = 3, 0.05  # with fewer, a repeat is an accident


def survey(problem: Problem, loss: str, target_transform: TargetTransform, whole: Problem | None = None) -> Survey:
    """`loss` and `target_transform` are the user's settings, where "auto" leaves the choice to the search.

    If the problem is a subsample, the transforms must also suit the targets of the `whole`.
    """
    statistics, targets = problem.inputs.statistics, problem.encoded(None)
    labels, kinds = statistics.labels, statistics.kinds
    usable = [position for position, kind in enumerate(kinds) if kind not in LEFT_OUT]
    targets = targets - targets.mean(axis=0)
    association = {
        labels[j]: 1.0 if kinds[j] in STRINGS else _association(problem.inputs.table.values[:, j], targets)
        for j in usable
    }
    ordered = sorted((j for j in usable if kinds[j] in ORDERED), key=lambda j: kinds[j] != "date")
    periods = {labels[j]: likely_periods(problem, j) for j in ordered[:_MAX_COLUMNS_WITH_PERIODS]}
    transforms: tuple[TargetTransform, ...] = (target_transform,)
    if target_transform == "auto":
        transforms = _transforms_for(problem, targets, (whole or problem).targets)
    task: Literal["regression", "classification"] = "classification" if problem.is_classification else "regression"
    losses = tuple(
        name for name, each in LOSSES.items() if task in each.tasks and problem.n_outputs <= each.most_outputs
    )
    return Survey(
        task=task,
        n_rows=len(problem),
        columns={labels[j]: kinds[j] for j in usable},
        _statistics=statistics,
        association=association,
        periods={label: found for label, found in periods.items() if found},
        losses=losses if loss == "auto" else (loss,),
        target_transforms=transforms,
        has_repeats=_has_repeats(problem),
        _descriptor_odds={labels[j]: _descriptor_odds(problem, j, targets) for j in statistics.descriptors},
    )


def _transforms_for(problem: Problem, centred: Floats, targets: Floats) -> tuple[TargetTransform, ...]:
    """None, and then the likeliest. Powers suit a positive target that is near enough to 0 for them to bend it."""
    is_skewed, lowest = skewness(centred, problem.weights).mean() > _SKEWED, targets.min(axis=0)
    shifted = ("shifted_log",) if is_skewed else ()
    if (lowest < 0).any() or (targets.max(axis=0) <= _LEAST_RATIO * lowest).any():
        return None, *shifted
    return (None, "log", "sqrt", -1.0, 2.0, *shifted) if lowest.all() else (None, *shifted, "sqrt")


def _has_repeats(problem: Problem) -> bool:
    squares, n_merged = problem.scatter(None)
    if n_merged and np.sum(squares) < 1e-12 and not np.ptp(problem.weights):  # a table that was pasted in twice
        return False
    n_rows = len(problem) + n_merged
    return n_rows - len(problem.distinct[0]) >= max(_FEWEST_REPEATS, _LEAST_SHARE_REPEATED * n_rows)


def _descriptor_odds(problem: Problem, position: int, centred: Floats) -> Floats:
    """How well a parabola in each descriptor fits the means of the levels, as shares that add up to 1."""
    codes, rows = np.unique(problem.inputs.table.values[:, position].astype(int), return_inverse=True)
    means = np.column_stack([np.bincount(rows, target) / np.bincount(rows) for target in centred.T])
    means -= means.mean(axis=0)
    powers = problem.inputs.statistics.descriptors[position].values[codes].T[..., None] ** np.arange(3)
    left = ((means - powers @ (np.linalg.pinv(powers) @ means)) ** 2).sum(axis=(1, 2)) + 0.02 * (means**2).sum()
    return softmax(-max(len(codes) - 3, 0) / 2 * np.log(left + 1e-300))


def _association(column: Floats, centred: Floats) -> float:
    """The share of variance between bins of the column, less what chance would give."""
    levels, bins = np.unique(column, return_inverse=True)
    if len(levels) > 4 * _BINS:
        bins = bins * _BINS // len(levels)
    counts = np.bincount(bins)
    sums = np.array([np.bincount(bins, target) for target in centred.T])
    explained = (sums**2 / counts).sum() / max((centred**2).sum(), 1e-300)
    return round(max(float(explained) - (len(counts) - 1) / len(column), 0.0), 6)
