"""Several targets that are known on different rows, or with different errors.

They are fitted one by one, from the best known to the least. Each may be a multiple of those before it, plus a
difference with a kernel of its own: Kennedy and O'Hagan's model of a cheap and a costly measurement.
"""

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from evokern._fitting.given import default_kernel
from evokern._fitting.noise.calibrating import allowing_for
from evokern._fitting.preparation import check_weights, prepare, ranges_of, report_left_out
from evokern._fitting.settings import Settings
from evokern._fitting.targets import as_array, names_of, read_amounts, read_errors
from evokern._fitting.training import Data
from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.ranges import Range
from evokern._model.linked import Linked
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

# (the data, the settings, a name for this fit, the seconds that it may take) -> a model. The first fit's name is "".
FitOne = Callable[[Data, Settings, str, float], Model]


class Targets(NamedTuple):
    """A table's targets, one by one. Each has all the rows, with a weight of 0 where it is not known."""

    table: Table
    values: Floats
    data: list[Data]
    ranges: tuple[Range, ...]

    @classmethod
    def of(cls, data: Data, settings: Settings, conventions: Conventions) -> "Targets":
        schema, descriptors = described_schema(data.X, settings.kinds, settings.descriptors)
        table = schema.encode(data.X)
        targets = read_amounts(as_array(data.y, len(table)), gaps=True)
        weights = check_weights(data.sample_weight, len(table))[:, None] * ~np.isnan(targets)
        errors, counts = read_errors(data.y_std, targets.shape, weights > 0), np.count_nonzero(weights, axis=0)
        if counts.min() < 2:
            raise ValueError(f"Target {counts.argmin()} of y is NaN or missing in all rows, or in all but one.")
        used = np.flatnonzero(weights.any(axis=1))
        scaling = conventions.scaling if settings.scaling == "auto" else settings.scaling
        statistics = Statistics.learn(table.take(used), weights.max(axis=1)[used], scaling)
        statistics = replace(statistics, descriptors=descriptors)
        report_left_out(statistics, [], settings.kinds or ())
        ranges = ranges_of([own[known > 0] for own, known in zip(targets.T, weights.T, strict=True)], settings)
        columns = zip(
            np.nan_to_num(targets).T, weights.T, [None] * len(counts) if errors is None else errors.T, strict=True
        )
        each = [Data(data.X, y, known, data.groups, y_std, statistics) for y, known, y_std in columns]
        return cls(table, targets, each, ranges or (Range(),) * len(counts))

    def linked(
        self, parts: list[Model], loadings: Floats, first: int, borrowed: Floats, names: tuple[str, ...]
    ) -> Linked:
        """`borrowed` is what each target takes from the others in each row."""
        predicted, z_scores, is_outlier = (
            np.hstack([getattr(part.rows, name) for part in parts]) for name in ("predicted", "z_scores", "is_outlier")
        )
        predicted = np.clip(predicted + borrowed, [own.low for own in self.ranges], [own.high for own in self.ranges])
        rows = Rows(self.values, predicted, z_scores, is_outlier, parts[0].rows.labels)
        return Linked.of(tuple(parts), loadings, first, self.ranges, rows, target_names=names)


def fit_targets(data: Data, settings: Settings, conventions: Conventions, seconds: float, fit_one: FitOne) -> Model:
    """In one fit, unless there are several targets with gaps or known errors."""
    y = None if settings.is_classification else as_array(data.y, None)
    if y is None or y.ndim != 2 or y.shape[1] < 2 or (data.y_std is None and not pd.isna(y).any()):
        return fit_one(data, settings, "", seconds)
    deadline, split = time.time() + seconds, Targets.of(data, settings, conventions)
    is_known = np.array([own.sample_weight > 0 for own in split.data])
    order, parts = np.argsort(-is_known.sum(axis=1), kind="stable").tolist(), dict[int, Model]()
    loadings, predictions, borrowed = np.eye(len(order)), *np.zeros((2, *split.values.shape))
    for done, target in enumerate(order):
        own, lenders = (
            split.data[target],
            [other for other in order[:done] if (is_known[other] > is_known[target]).any()],
        )
        shares, promise = _shares(own, predictions[:, lenders], split.table, settings)
        each = max(deadline - time.time(), 1e-3) / (len(order) - done) / (1 + shares.any())
        parts[target] = fit_one(own, settings, f"target {target}" if done else "", each)
        if shares.any():
            lent = predictions[:, lenders] @ shares
            name = f"target {target} less {hashlib.sha256(lent).hexdigest()[:16]}"  # another lender, another search
            borrower = fit_one(own._replace(y=own.y - lent), for_a_borrower(settings), name, each)
            borrower = with_fitted_shares(borrower, shares)
            # On few rows either search may be lucky, so the pilot, which searched for nothing, has as much say.
            if promise * _error(borrower) < _error(parts[target]):
                parts[target], borrowed[:, target] = borrower, lent
                loadings[:, target] += loadings[:, lenders] @ shares
        if (is_known != is_known[0]).any():
            predictions[:, target] = borrowed[:, target] + parts[target].blend.unclipped(split.table)[:, 0]
    return split.linked([parts[target] for target in sorted(parts)], loadings, order[0], borrowed, names_of(data.y))


def for_a_borrower(settings: Settings) -> Settings:
    """It is fitted to a difference, which can take any value."""
    return replace(settings, target_transform=None, target_range=None)


def with_fitted_shares(borrower: Model, shares: Floats) -> Model:
    """The shares were fitted to its rows, and shrank their residuals."""
    optimism = float(np.count_nonzero(shares) / len(borrower.whole.observed.rows))
    return replace(borrower, blend=allowing_for(borrower.blend, optimism))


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
    return (1 + model.optimism) * scale * np.sqrt(np.average((residuals / scale) ** 2, weights=blend.row_weights))
