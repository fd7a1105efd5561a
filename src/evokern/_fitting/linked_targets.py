"""Several targets that are known on different rows, or with different errors.

They are fitted one by one, from the best known to the least. Each may be a multiple of those before it, plus a
difference with a kernel of its own: Kennedy and O'Hagan's model of a cheap and a costly measurement.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evokern._fitting.given import default_kernel
from evokern._fitting.noise.calibrating import allowing_for
from evokern._fitting.preparation import check_weights, prepare, ranges_of, report_left_out
from evokern._fitting.settings import Settings
from evokern._fitting.targets import as_array, read_amounts, read_errors
from evokern._fitting.training import Data
from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.ranges import Range
from evokern._model.model import Model
from evokern._model.rows import Rows
from evokern._tables.descriptors import described_schema
from evokern._tables.table import ORDERED, Table
from evokern._typing import Floats
from evokern.kernels import Linear
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.search._base import Conventions

_PILOT_ROWS, _PILOT_STEPS = 400, 20
_FEWEST_TO_BORROW = 5
_CLEAR_GAIN = 0.8  # the share of a pilot's held-out error that may remain, for borrowing to be worth a fit

# (the data of one target, the arguments that differ for it, the seconds that it may take) -> a fitted estimator
FitOne = Callable[[Data, dict[str, Any], float], Any]


class Links(NamedTuple):
    """The arguments of `linked`, with the estimators that hold the parts."""

    estimators: list[Any]
    loadings: Floats
    ranges: tuple[Range, ...]
    rows: Rows
    first: int


def needs_links(data: Data) -> bool:
    y = as_array(data.y, None)
    is_several = y.ndim == 2 and y.shape[1] > 1
    return is_several and (data.y_std is not None or bool(np.isnan(read_amounts(y, gaps=True)).any()))


def fit_links(data: Data, settings: Settings, scaling: Any, seconds: float, fit_one: FitOne) -> Links:
    schema, descriptors = described_schema(data.X, settings.kinds, settings.descriptors)
    table = schema.encode(data.X)
    targets, deadline = read_amounts(as_array(data.y, len(table)), gaps=True), time.time() + seconds
    weights = check_weights(data.sample_weight, len(table))[:, None] * ~np.isnan(targets)
    errors, counts = read_errors(data.y_std, targets.shape, weights > 0), np.count_nonzero(weights, axis=0)
    if counts.min() < 2:
        raise ValueError(f"Target {counts.argmin()} of y is NaN or missing in all rows, or in all but one.")
    used = np.flatnonzero(weights.any(axis=1))
    statistics = replace(
        Statistics.learn(table.take(used), weights.max(axis=1)[used], scaling), descriptors=descriptors
    )
    report_left_out(statistics, [], settings.kinds or ())
    ranges = ranges_of([own[known > 0] for own, known in zip(targets.T, weights.T, strict=True)], settings)

    order, estimators = np.argsort(-counts, kind="stable").tolist(), [None] * len(counts)
    loadings, predictions, borrowed = np.eye(len(counts)), *np.zeros((2, *targets.shape))
    for done, target in enumerate(order):
        own_errors = None if errors is None else errors[:, target]
        own = Data(data.X, np.nan_to_num(targets[:, target]), weights[:, target], data.groups, own_errors, statistics)
        lenders = [other for other in order[:done] if (weights[weights[:, target] == 0, other] > 0).any()]
        shares, promise = _shares(own, predictions[:, lenders], table, settings)
        each = max(deadline - time.time(), 1e-3) / (len(order) - done) / (1 + shares.any())
        estimator = fit_one(own, {}, each)
        if shares.any():
            lent = predictions[:, lenders] @ shares
            borrower = fit_one(own._replace(y=own.y - lent), {"target_transform": None, "target_range": None}, each)
            blend = allowing_for(borrower._model.blend, np.count_nonzero(shares) / counts[target])
            borrower._model = replace(borrower._model, blend=blend)
            # On few rows either search may be lucky, so the pilot, which searched for nothing, has as much say.
            if promise * _error(borrower._model) < _error(estimator._model):
                estimator, borrowed[:, target] = borrower, lent
                loadings[:, target] += loadings[:, lenders] @ shares
        estimators[target] = estimator
        if counts.min() < len(used):
            predictions[:, target] = (
                borrowed[:, target] + replace(estimator._model.blend, ranges=()).predict(table)[:, 0]
            )
    rows = _side_by_side([each._model.rows for each in estimators], targets, borrowed, ranges)  # type: ignore[attr-defined]
    return Links(estimators, loadings, ranges, rows, order[0])


def _shares(data: Data, lent: Floats, table: Table, settings: Settings) -> tuple[Floats, float]:
    """The multiple of each column of `lent` that a pilot takes as a linear term, and the share of its error then left.

    The multiples are 0 unless they clearly help.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(data.sample_weight))[:_PILOT_ROWS]
    if not lent.size or len(rows) < _FEWEST_TO_BORROW or not np.ptp(lent[rows], axis=0).all():
        return np.zeros(lent.shape[1]), 1.0
    weights = data.sample_weight * np.isin(np.arange(len(table)), rows)
    pilot_settings = replace(settings, target_range=None, fit_intercept=True, scoring=None)
    problem = prepare(data._replace(sample_weight=weights, y_std=None), pilot_settings, Conventions())
    known, (_, places, _) = problem.whole, problem.given_rows()
    statistics, first = known.inputs.statistics, np.unique(places, return_index=True)[1][-len(known) :]

    names = table.names and (*table.names, *(f"\0{each}" for each in range(lent.shape[1])))
    kinds, values = (*table.kinds, *["number"] * lent.shape[1]), np.hstack([table.values, lent])
    wider = Table(names, kinds, values, table.strings).take(first)  # type: ignore[arg-type]
    inputs = Inputs(
        wider, replace(Statistics.learn(wider, known.weights), descriptors=known.inputs.statistics.descriptors)
    )
    plain = default_kernel(statistics)._resolve(statistics)
    if ordered := [label for label, kind in zip(statistics.labels, kinds, strict=False) if kind in ORDERED]:
        plain = plain + Linear(ordered, centered=True)
    alone, helped = (
        Scorer(each)(Candidate(kernel, tuning_steps=_PILOT_STEPS))
        for each, kernel in [
            (known, plain),
            (
                replace(known, inputs=inputs),
                plain + Linear(inputs.statistics.labels[len(table.kinds) :], centered=True),
            ),
        ]
    )
    if not (alone and helped and helped.error < _CLEAR_GAIN * alone.error):
        return np.zeros(lent.shape[1]), 1.0
    return _slopes(replace(known, inputs=inputs), helped.candidate, lent.shape[1]), helped.error / alone.error


def _slopes(problem: Problem, candidate: Candidate, count: int) -> Floats:
    """In the last `count` columns, in which the network is linear."""
    solved, table = fit_exactly(problem, candidate), problem.inputs.table.take(np.zeros(count + 1, dtype=np.intp))
    steps = np.ptp(problem.inputs.table.values[:, -count:], axis=0)
    table.values[1:, -count:] += np.diag(steps)
    predicted = solved.response.predict(solved.network.outputs(table))[:, 0]
    return (predicted[1:] - predicted[0]) / steps


def _error(model: Model) -> float:
    blend = model.blend
    scale = np.abs(residuals := (blend.actual - blend.predicted)[:, 0]).max() or 1.0
    return (
        (1 + (model.optimism or 0)) * scale * np.sqrt(np.average((residuals / scale) ** 2, weights=blend.row_weights))
    )


def _side_by_side(parts: list[Rows], targets: Floats, borrowed: Floats, ranges: tuple[Range, ...]) -> Rows:
    predicted = np.hstack([rows.predicted for rows in parts]) + borrowed
    if ranges:
        predicted = np.clip(predicted, [each.low for each in ranges], [each.high for each in ranges])
    z_scores, is_outlier = np.hstack([rows.z_scores for rows in parts]), np.hstack([rows.is_outlier for rows in parts])
    return Rows(targets, predicted, z_scores, is_outlier, parts[0].labels)
