"""Adding rows to a model: its formulas, ridges and blend stay, and all else is fitted again."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evokern._fitting.building import Fit, assemble
from evokern._fitting.folds import split_rows
from evokern._fitting.linked_targets import Targets, for_a_borrower, with_fitted_shares
from evokern._fitting.noise.stages import carried_over
from evokern._fitting.preparation import check_weights, prepare
from evokern._fitting.selection.pooling import recounted
from evokern._fitting.settings import LawSettings, Settings
from evokern._fitting.targets import as_array, class_factors, labels_in, read_amounts, read_errors
from evokern._fitting.training import Data
from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._gp.solvers.choosing import choose_solver
from evokern._gp.validation import Split, Validation
from evokern._likelihoods.empirical import Empirical
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._model.runs import cell_codes, observed, paired
from evokern._runtime.resources import Resources
from evokern._runtime.warning import warn
from evokern._tables.decoding import column_labels, stacked, to_frame
from evokern._tables.inputs import RawInput
from evokern._tables.levels import UNSEEN
from evokern._tables.names import first_few
from evokern._tables.schema import Schema
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices
from evokern.search._base import Conventions


def updated(model: Model, new: Data, table: Table, settings: Settings) -> Model:
    """`table` is `new.X` as the model encodes it."""
    if not model.has_all_rows:
        raise ValueError(
            "This model does not keep all its training rows, so it cannot be updated. Fit it, or a clone of its"
            " best_estimator_, on the old and the new rows together."
        )
    y = as_array(new.y, len(table))
    if not len(table):
        return model
    if model.classes is not None:
        targets = labels_in(y, model.classes)
    elif (targets := read_amounts(y, gaps=isinstance(model, Linked))).shape[1] != model.width:
        raise ValueError(f"y has {targets.shape[1]} target(s), and the model was fitted to {model.width}.")
    _point_out_constants(model.schema, model.whole.inputs.table, table)
    old, places = (
        _old_rows(model) if model.classes is None else _old_labels(model, model.classes, settings.class_weight)
    )
    data = Data(
        pd.concat([old.X, _new_rows(model.schema, new.X, table)], ignore_index=True),
        np.concatenate([old.y, targets]),
        np.append(old.sample_weight, check_weights(new.sample_weight, len(table))),
        y_std=_errors(model, old.y_std, new.y_std, targets),
    )
    settings, added = replace(settings, kinds=dict(enumerate(model.schema.kinds))), len(old.y) + np.arange(len(table))
    if not isinstance(model, Linked):
        return _refit(model, data, settings, places[0], added, new.groups)

    split, parts = Targets.of(data, settings, Conventions()), list(model.parts)
    own, borrowed = np.zeros((2, *split.values.shape))
    for target in np.argsort(np.count_nonzero(model.loadings, axis=0), kind="stable"):  # a lender has fewer parts
        shares, rows = model.borrowings[:, target], split.data[target]
        borrowed[:, target] = own @ shares
        rows, suited = (
            rows._replace(y=rows.y - borrowed[:, target]),
            for_a_borrower(settings) if shares.any() else settings,
        )
        part = _refit(parts[target], rows, suited, places[target], added, new.groups)
        parts[target] = with_fitted_shares(part, shares)
        own[:, target] = part.blend.unclipped(split.table)[:, 0]
    return replace(
        split.linked(parts, model.loadings, model.first, borrowed, model.target_names), file_format=model.file_format
    )


def _old_rows(model: Model) -> tuple[Data, list[Indices]]:
    """With a gap where a target is not known. Also, for each target, the rows in which it is."""
    runs = [observed(model, target) for target in range(model.width)]
    table, places = runs[0].table, [np.arange(len(runs[0].table))] * model.width
    if isinstance(model, Linked):  # each part has rows of its own
        order = sorted(range(model.width), key=lambda target: target != model.first)
        table = stacked(*(runs[target].table for target in order))
        sources = np.repeat(order, [len(runs[target].table) for target in order])
        rows = paired(cell_codes(table), sources)
        table, places = (
            table.take(np.unique(rows, return_index=True)[1]),
            [rows[sources == c] for c in range(model.width)],
        )
    y, weights, errors = (
        np.full((len(table), model.width), np.nan),
        np.ones(len(table)),
        np.zeros((len(table), model.width)),
    )
    for target, rows in enumerate(places):
        y[rows, target], weights[rows] = runs[target].values, runs[target].weights
        if (known := model.source_of(target)[0].whole).errors is not None:
            errors[rows, target] = known.errors[known.observed.rows]
    return Data(to_frame(model.schema, table), y, weights, y_std=errors), places


def _old_labels(model: Model, classes: Array, class_weight: Any) -> tuple[Data, list[Indices]]:
    """Without the classes' weights, which the refit works out again."""
    seen = model.whole.observed
    factors = class_factors(class_weight, classes, np.count_nonzero(seen.targets, axis=0))
    X, codes = to_frame(model.schema, model.whole.inputs.table.take(seen.rows)), seen.targets.argmax(axis=1)
    return Data(X, classes[codes], seen.weights / factors[codes], y_std=np.zeros(0)), [np.arange(len(codes))]


def _refit(model: Model, data: Data, settings: Settings, old: Indices, added: Indices, groups: Any) -> Model:
    """`old` are the rows of `data` that the model has, in its own order."""
    whole, networks, weights = model.whole, list(model.networks), model.blend.weights
    if model.best is not networks[0]:
        networks, weights = [model.best, *networks], np.append(0.0, weights)
    merged = whole.observed.rows
    if groups is not None or not _can_split_again(settings.cv, model.problem):
        folds, rows = (
            _folds(whole.validation, merged, _groups(groups, len(added), whole.validation)),
            np.append(old, added),
        )
        settings = replace(settings, cv=folds and [(rows[train], rows[test]) for train, test in folds])
    settings = replace(settings, fit_intercept=whole.fit_intercept, noise=LearnedNoise(model.noise.kind))
    settings = replace(settings, law=LawSettings(model.law.text, model.law.is_logged) if model.law else None)
    named = [label for each in networks for leaf in each.candidate.kernel.leaves() for label in leaf.used_columns or ()]
    trust = model.noise.trust if model.noise.trust is not None and len(whole) > len(model.problem) else whole.trust
    training = carried_over(
        prepare(data, settings, Conventions(), named=named), old, trust[merged], model.best.candidate
    )
    fits = {index: _fit(training.problem, each.candidate, settings) for index, each in enumerate(networks)}
    optimism = model.optimism * len(model.problem) / len(training.problem)  # the new rows tuned nothing
    is_empirical = any(isinstance(each, Empirical) for each in model.blend.likelihoods)
    transform, *others = {each.candidate.target_transform for each in networks}
    census = recounted(model.census, training.problem, "auto" if others else transform)
    fitted = assemble(training, fits, weights, None if is_empirical else optimism, census)
    schema = replace(fitted.schema, labels=model.schema.labels, forms=model.schema.forms)
    return replace(
        fitted, schema=schema, is_flat=model.is_flat, target_names=model.target_names, file_format=model.file_format
    )


def _errors(model: Model, old: Floats, y_std: Any, targets: Floats) -> Floats | None:
    if y_std is None:
        if old.any():
            raise ValueError("The model was fitted with known errors, so the new rows need y_std too.")
        return None
    if model.width > 1 and not isinstance(model, Linked):
        raise ValueError("These targets were fitted together, without y_std. Fit a new model on all the rows.")
    errors = read_errors(y_std, targets.shape, ~np.isnan(targets))
    return np.vstack([old, np.zeros(targets.shape) if errors is None else errors])


def _new_rows(schema: Schema, X: Any, table: Table) -> pd.DataFrame:
    """As `to_frame`, but a level that the model has not seen keeps its own cell."""
    frame, given = to_frame(schema, table), RawInput.of(X)
    for position, label in enumerate(column_labels(schema)):
        if schema.kinds[position] == "category":
            frame[label] = frame[label].astype(object).mask(table.values[:, position] == UNSEEN, given.column(position))
    return frame


def _point_out_constants(schema: Schema, old: Table, new: Table) -> None:
    varies = (np.array(schema.kinds) == "constant") & (np.abs(new.values - old.values[0]) > 0).any(axis=0)
    varies &= (old.values == old.values[0]).all(axis=0)
    if names := [repr(column_labels(schema)[position]) for position in np.flatnonzero(varies)]:
        warn(f"The formulas leave out {first_few(names)}, which did not vary until now. Fit again to use them.")


def _can_split_again(cv: Any, problem: Problem) -> bool:
    """Whether `cv` alone gives the model's folds. Groups are not kept, and a list of folds knows no new rows."""
    if not (isinstance(cv, Integral) or hasattr(cv, "split")):
        return False
    targets, is_classifier = problem.targets, problem.is_classification
    try:
        splits = split_rows(cv, targets, targets.argmax(axis=1) if is_classifier else targets, None, is_classifier)
    except ValueError:
        return False
    if splits is None:
        return True
    return [test.tolist() for _, test in problem.validation.splits()] == [sorted(test) for _, test in splits]


def _groups(groups: Any, n_rows: int, validation: Validation) -> Indices:
    if groups is None:
        return np.arange(n_rows)
    if validation.tests is None:
        raise ValueError("groups were given for the new rows, but the model was fitted without any.")
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups has shape {np.shape(groups)}, but X has {n_rows} rows.")
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def _folds(validation: Validation, merged_rows: Indices, groups: Indices) -> list[Split] | None:
    """New groups are dealt out among folds that are held out in turn. After others, as in time, they are one more."""
    if validation.tests is None:
        return None
    old = [tuple(np.flatnonzero(np.isin(merged_rows, side)) for side in split) for split in validation.splits()]
    new, folds = len(merged_rows) + np.arange(len(groups)), groups % len(old)
    if not validation.has_closed_form:
        return [*((train, test) for train, test in old), (np.arange(len(merged_rows)), new)]
    return [
        (np.append(train, new[folds != fold]), np.append(test, new[folds == fold]))
        for fold, (train, test) in enumerate(old)
    ]


def _fit(problem: Problem, candidate: Candidate, settings: Settings) -> Fit:
    resources = Resources(settings.memory)
    solver = choose_solver(problem, candidate, settings.solver, settings.n_centers, resources)
    try:
        with np.errstate(all="ignore"):
            return Fit(candidate, solver, solver.fit(problem, candidate, resources))
    except ValueError as error:
        raise ValueError(f"The new rows do not suit {candidate.kernel:.3}, so fit a new model. {error}") from None
