"""From what the user passes to `fit` to the problem that the solvers see."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evokern._fitting.budget import check_table
from evokern._fitting.folds import kept_apart, split_rows, splitter_for, validation_for
from evokern._fitting.metrics import metric_for
from evokern._fitting.repeats import merge_copies
from evokern._fitting.series import SeriesSplit, is_series
from evokern._fitting.settings import Settings
from evokern._fitting.targets import as_array, labels_of, names_of, read_amounts, read_classes, read_errors, unmasked
from evokern._fitting.training import Data, GivenRows, Training
from evokern._fitting.with_law import schema_for_law, with_fitted_law
from evokern._gp.noise import LearnedNoise
from evokern._gp.observations import Observations
from evokern._gp.problem import Metric, Problem
from evokern._gp.solvers.exact import Exact
from evokern._gp.validation import Validation
from evokern._likelihoods.ranges import Range
from evokern._runtime.warning import warn
from evokern._tables.descriptors import described_schema
from evokern._tables.names import first_few
from evokern._tables.table import LEFT_OUT
from evokern._typing import Array, Floats, Indices
from evokern.kernels._columns import Label
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.search._base import Conventions


class LeftOutWarning(UserWarning):
    """A column is an identifier or a constant, and the model does not use it."""


def prepare(
    data: Data, settings: Settings, conventions: Conventions, seed: int | None = None, named: Iterable[Label] = ()
) -> Training:
    """`seed` is a search's, for its folds. `named` lists columns that a formula uses explicitly."""
    schema, descriptors = described_schema(data.X, settings.kinds, settings.descriptors)
    if settings.law:
        schema = schema_for_law(settings.law.text, schema)
    table = schema.encode(data.X)
    check_table(table, settings.memory)
    y, classes = as_array(data.y, len(table)), None
    weights = check_weights(data.sample_weight, len(y))
    if settings.is_classification:
        classes, targets, weights = read_classes(y, weights, settings.class_weight)
    else:
        targets = read_amounts(y)
    groups, kept = _check_groups(data.groups, len(y)), np.flatnonzero(weights)
    if len(kept) < 2:
        raise ValueError("Found 1 sample with a non-zero weight, and a network needs at least 2.")
    given, errors = targets, read_errors(data.y_std, targets.shape, weights[:, None] > 0)
    if len(kept) < len(table):
        table, targets, weights = table.take(kept), targets[kept], weights[kept]

    ranges = ranges_of(targets.T, settings)
    scaling = conventions.scaling if settings.scaling == "auto" else settings.scaling
    statistics = data.statistics or replace(Statistics.learn(table, weights, scaling), descriptors=descriptors)
    named_positions = [statistics.position(label) for label in named]
    if data.statistics is None:
        report_left_out(statistics, named_positions, settings.kinds or ())

    cv = settings.cv if seed is None else splitter_for(settings.cv, conventions.folds, seed, len(y), groups)
    splits = split_rows(cv, data.X, y, groups, settings.is_classification)
    apart = (labels[kept] for labels in kept_apart(cv, splits, groups, len(y)))
    merged = merge_copies(table, targets, apart, named_positions)
    first, totals, unmerged = merged, weights, None
    if merged[-1] < len(merged) - 1:
        first, totals = np.unique(merged, return_index=True)[1], np.bincount(merged, weights).astype(float)
        order = np.argsort(merged, kind="stable")
        unmerged = Observations(merged[order], targets[order], weights[order])
        targets = np.column_stack([np.bincount(merged, weights * column) / totals for column in targets.T])
    intercept = conventions.fit_intercept if settings.fit_intercept == "auto" else settings.fit_intercept
    if unmerged or len(table) <= Exact.most_rows or settings.solver == "exact":
        table = table.take(first)  # a copy, so that the caller may change X; other models keep only rows that they take
    problem = Problem(
        inputs=Inputs(table, statistics),
        targets=targets,
        weights=totals,
        validation=validation_for(splits, kept[first], len(y)),
        is_classification=settings.is_classification,
        fit_intercept="mean" if intercept == "mean" else bool(intercept),
        metric=_metric(settings.scoring, conventions, classes, targets),
        typical_weight=float(weights.mean()),
        unmerged=unmerged,
        errors=None if errors is None else np.bincount(merged, weights * errors[kept, 0]) / totals,
    )
    if conventions.forecasts_series and cv is None and groups is None and is_series(problem):
        cv = SeriesSplit()
        problem = replace(problem, validation=Validation.of(len(problem), cv.split(targets)))
    if classes is not None:
        return Training(schema, classes, False, problem, cv)
    places = np.full(len(y), -1)
    places[kept] = merged
    rows, noise = GivenRows(given.copy(), places, labels_of(data.X)), LearnedNoise(settings.noise.kind)
    training = Training(
        schema, None, y.ndim == 1, problem, cv, ranges, names_of(data.y), noise, rows, data.statistics is not None
    )
    return with_fitted_law(training, settings.law) if settings.law else training


def ranges_of(targets: Iterable[Floats], settings: Settings) -> tuple[Range, ...]:
    if settings.target_range is None:
        return ()
    ranges = tuple(Range.of(values, *settings.target_range) for values in targets)
    return ranges if set(ranges) != {Range()} else ()


def _metric(scoring: Any, conventions: Conventions, classes: Array | None, targets: Floats) -> str | Metric:
    if scoring is not None:
        return metric_for(scoring, classes, targets.sum(axis=0))
    return conventions.regression_metric if classes is None else conventions.classification_metric


def report_left_out(statistics: Statistics, named: list[int], overridden: Iterable[Label]) -> None:
    left_out = {j: kind for j, kind in enumerate(statistics.kinds) if kind in LEFT_OUT and j not in named}
    if len(left_out) == len(statistics.kinds):
        raise ValueError("Every column of X is constant or an identifier, so there is nothing to learn from.")
    chosen = {statistics.position(label) for label in overridden}
    if news := [f"{statistics.labels[j]!r} ({kind})" for j, kind in left_out.items() if j not in chosen]:
        warn(f"Left out: {first_few(news)}. Set a column's kind to use it.", LeftOutWarning)


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(unmasked(sample_weight), dtype=float)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if np.isnan(weights).any():
        raise ValueError(f"sample_weight is NaN, missing or masked in row {np.isnan(weights).argmax()}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be non-zero.")
    return weights


def _check_groups(groups: Any, n_rows: int) -> Indices | None:
    if groups is None:
        return None
    labels = unmasked(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    codes = pd.factorize(labels, sort=labels.dtype != object)[0]
    if codes.min() < 0:
        raise ValueError(f"groups has a missing value in row {codes.argmin()}.")
    if codes.max() == 0:
        raise ValueError("groups holds a single group, so none can be held out.")
    return codes
