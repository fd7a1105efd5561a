"""Summarising a problem for the strategies, which see no rows."""

from typing import Literal

import numpy as np

from evokern._inference.likelihoods import LIKELIHOODS
from evokern._inference.periods import likely_periods
from evokern._inference.problem import Problem
from evokern._inference.targets import TargetTransform, skewness
from evokern._tables.table import LEFT_OUT, ORDERED, STRINGS
from evokern._typing import Floats
from evokern.search._base import Survey

_BINS = 8
_MAX_COLUMNS_WITH_PERIODS = 32
_SKEWED = 0.5


def survey(problem: Problem, loss: str, target_transform: TargetTransform) -> Survey:
    """`loss` and `target_transform` are the user's settings, where "auto" leaves the choice to the search."""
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
        transforms = (None, "shifted_log") if skewness(targets, problem.weights).mean() > _SKEWED else (None,)
    task: Literal["regression", "classification"] = "classification" if problem.is_classification else "regression"
    losses = tuple(
        name for name, each in LIKELIHOODS.items() if task in each.tasks and problem.n_outputs <= each.most_outputs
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
    )


def _association(column: Floats, centred: Floats) -> float:
    """The share of variance between bins of the column, less what chance would give."""
    levels, bins = np.unique(column, return_inverse=True)
    if len(levels) > 4 * _BINS:
        bins = bins * _BINS // len(levels)
    counts = np.bincount(bins)
    sums = np.array([np.bincount(bins, target) for target in centred.T])
    explained = (sums**2 / counts).sum() / max((centred**2).sum(), 1e-300)
    return round(max(float(explained) - (len(counts) - 1) / len(column), 0.0), 6)
