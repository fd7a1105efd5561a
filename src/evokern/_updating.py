"""Adding rows to a model: its formulas, ridges and blend stay, and all else is fitted again."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evokern._fitting.building import Fit, assemble
from evokern._fitting.folds import split_rows
from evokern._fitting.noise.stages import carried_over
from evokern._fitting.preparation import check_weights, prepare
from evokern._fitting.settings import Settings
from evokern._fitting.targets import as_array, class_factors, labels_in, read_amounts, read_errors
from evokern._fitting.training import Data
from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.solvers.choosing import choose_solver
from evokern._gp.solvers.exact import Exact
from evokern._gp.validation import Split, Validation
from evokern._model.model import Model
from evokern._model.runs import training_problem
from evokern._runtime.resources import Resources
from evokern._runtime.warning import warn
from evokern._tables.decoding import column_labels, to_frame
from evokern._tables.inputs import RawInput
from evokern._tables.levels import UNSEEN
from evokern._tables.names import first_few
from evokern._tables.schema import Schema
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices
from evokern.search._base import Conventions


def updated(model: Model, new: Data, table: Table, settings: Settings) -> Model:
    """`table` is `new.X` as the model encodes it."""
    old = _all_rows(model)
    y = as_array(new.y, len(table))
    if not len(table):
        return model
    seen = old.observations(np.arange(len(old)))
    if model.classes is not None:
        seen, targets = _labelled(seen, model.classes, settings.class_weight), labels_in(y, model.classes)
    elif (targets := read_amounts(y)).shape[1] != model.width:
        raise ValueError(f"y has {targets.shape[1]} target(s), and the model was fitted to {model.width}.")
    _point_out_constants(model.schema, old.inputs.table, table)
    data = Data(
        pd.concat(
            [to_frame(model.schema, old.inputs.table.take(seen.rows)), _new_rows(model.schema, new.X, table)],
            ignore_index=True,
        ),
        np.concatenate([seen.targets, targets]),
        np.append(seen.weights, check_weights(new.sample_weight, len(table))),
        y_std=_errors(old, seen.rows, new.y_std, targets),
    )
    if new.groups is not None or not _can_split_again(settings.cv, model):
        groups = _groups(new.groups, len(table), old.validation)
        settings = replace(settings, cv=_folds(old.validation, seen.rows, groups))
    settings = replace(settings, kinds=dict(enumerate(model.schema.kinds)), fit_intercept=old.fit_intercept)
    trust = old.trust if model.whole is None or model.noise.trust is None else model.noise.trust
    fitted = _refit(model, data, replace(settings, noise=LearnedNoise(model.noise.kind)), trust[seen.rows])
    schema = replace(fitted.schema, labels=model.schema.labels, forms=model.schema.forms)
    kept = {name: getattr(model, name) for name in ("is_flat", "target_names", "file_format")}
    return replace(fitted, schema=schema, **kept)


def _labelled(seen: Observations, classes: Array, class_weight: Any) -> Observations:
    """With labels in place of shares, and without the classes' weights, which the refit works out again."""
    rows, codes = np.nonzero(seen.targets)
    factors = class_factors(class_weight, classes, np.bincount(codes, minlength=len(classes)))
    return Observations(
        seen.rows[rows], classes[codes], seen.weights[rows] * seen.targets[rows, codes] / factors[codes]
    )


def _refit(model: Model, data: Data, settings: Settings, trust: Floats) -> Model:
    """`trust` is how far each of the old rows, which come first, was trusted."""
    networks, weights = list(model.networks), model.blend.weights
    if model.best is not networks[0]:
        networks, weights = [model.best, *networks], np.append(0.0, weights)
    named = [label for each in networks for leaf in each.candidate.kernel.leaves() for label in leaf.used_columns or ()]
    training = carried_over(prepare(data, settings, Conventions(), named=named), trust, model.best.candidate)
    fits = {index: _fit(training.problem, each.candidate, settings) for index, each in enumerate(networks)}
    # The new rows tuned nothing.
    optimism = model.optimism and model.optimism * len(training_problem(model)) / len(training.problem)
    return assemble(training, fits, weights, optimism)


def _errors(old: Problem, rows: Indices, y_std: Any, targets: Floats) -> Floats | None:
    if old.errors is not None and y_std is None:
        raise ValueError("The model was fitted with known errors, so the new rows need y_std too.")
    if y_std is None:
        return None
    if targets.shape[1] > 1:
        raise ValueError("Only a model of one target can be updated with y_std. Fit a new one on all the rows.")
    errors = read_errors(y_std, targets.shape, np.ones(targets.shape, dtype=bool))
    known = np.zeros(len(rows)) if old.errors is None else old.errors[rows]
    return np.append(known, np.zeros(len(targets)) if errors is None else errors)


def _all_rows(model: Model) -> Problem:
    if model.parts:
        raise ValueError("Targets with gaps or y_std are fitted one by one, and cannot be updated. Fit all rows again.")
    problem, solver = training_problem(model), model.best.solver
    if model.problem is None and solver != "exact":
        raise ValueError(
            f"Release 0.1 saved this network without its targets, and the {solver} solver's weights do not give them"
            " back. Fit a clone of it on the old and the new rows together."
        )
    centres = len(model.blend.members[0].network.centres)
    if centres > len(problem) or (solver == "nystrom" and len(problem) >= Exact.most_rows):
        raise ValueError(
            f"This model keeps only {len(problem):,} of its training rows, so it cannot be updated. Fit it, or a clone"
            " of its best_estimator_, on the old and the new rows together."
        )
    return model.whole or problem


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


def _can_split_again(cv: Any, model: Model) -> bool:
    """Whether `cv` alone gives the model's folds. Groups are not kept, and a list of folds knows no new rows."""
    if not (isinstance(cv, Integral) or hasattr(cv, "split")):
        return False
    targets, is_classifier = training_problem(model).targets, model.classes is not None
    try:
        splits = split_rows(cv, targets, targets.argmax(axis=1) if is_classifier else targets, None, is_classifier)
    except ValueError:
        return False
    if model.problem is None or splits is None:
        return True
    return [test.tolist() for _, test in model.problem.validation.splits()] == [sorted(test) for _, test in splits]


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
