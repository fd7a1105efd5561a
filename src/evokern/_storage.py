"""Saving and loading fitted estimators."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evokern import _archive
from evokern._codec import Expectation, Expendable, Record, Unstorable, decode, encode
from evokern._estimators import records
from evokern._estimators.base import KernelEstimator
from evokern._estimators.evolved import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.networks import KernelNetwork, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._estimators.records.arguments import ARGUMENTS, arguments_of
from evokern._estimators.records.expectations import Count, Flag, array, each, mapping, not_negative, strings
from evokern._estimators.records.networks import same_columns, suits
from evokern._estimators.records.searches import STOP_REASON
from evokern._fitting.metrics import metric_for
from evokern._fitting.resuming import Session
from evokern._inference.candidate import Candidate
from evokern._inference.problem import Problem
from evokern._model.blend import Blend
from evokern._runtime.warning import warn
from evokern._tables.schema import Schema
from evokern.kernels import Kernel

# Fitted attributes. A file names each without its underscores at either end.
_FITTED: dict[str, Expectation] = {
    "_blend": Blend,
    "_schema": Schema,
    "_file_format": dict,
    "alpha_": not_negative,
    "feature_names_in_": strings(None),
    "kernel_": Kernel,
    "kinds_": mapping(str | int, str),
    "n_features_in_": Count,
    "solver_": str,
}
_REGRESSOR: dict[str, Expectation] = {"_y_is_flat": Flag}
_CLASSIFIER: dict[str, Expectation] = {"classes_": array(np.generic, None)}
_NETWORK: dict[str, Expectation] = {"jitter_": not_negative}
_EVOLVED: dict[str, Expectation] = {
    "_cv": object,
    "_finalists": each(Candidate),
    "_problem": Problem,
    "_seed": Count,
    "_session": Session,
    "best_estimator_": KernelNetwork,
    "ensemble_": each(tuple),
    "history_": pd.DataFrame,
    "leaderboard_": pd.DataFrame,
    "stop_reason_": STOP_REASON,
}
# Not every file has these. An attribute that is added after a release belongs here too, or needs a migration.
_OPTIONAL = ("_file_format", "feature_names_in_")
_EXPENDABLE = {"_cv": "the argument cv", "_session": "the search's state, which warm_start needs"}


def save(model: KernelEstimator, path: _archive.FilePath) -> None:
    """Write a fitted estimator to a file, which is replaced only once the new one is complete.

    The file holds the training rows. An argument that cannot be stored, such as a function, is left out with a
    warning, and has its default after loading.
    """
    if type(model) not in _ATTRIBUTES:
        raise TypeError(f"save(model, path) takes one of evokern's four estimators; got {type(model).__name__}.")
    check_is_fitted(model)
    try:
        document, dropped = encode(model, RECORDS)
        decode(document, RECORDS)  # better refused now than when the model is needed
    except (Unstorable, TypeError) as error:
        raise ValueError(f"Cannot save the model: {error}.") from None
    _archive.write(path, "model", document)
    if dropped:
        message = f"Saved {path} without what a file cannot hold: {'; '.join(dropped)}. Predictions are unaffected."
        warn(message)


def load(path: _archive.FilePath) -> Any:
    """The estimator in a file that `save` wrote, in this or any earlier release. Nothing in the file is executed."""
    document = _archive.read(path, "model")
    with _archive.refusing(path):
        model = decode(document, RECORDS)
        if not isinstance(model, KernelEstimator):
            raise TypeError("it holds no estimator")
    return model


def _fields_of(model: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {"arguments": arguments_of(model)}
    for name, value in vars(model).items():
        if name in _ATTRIBUTES[type(model)]:
            fields[name.strip("_")] = Expendable(value, _EXPENDABLE[name]) if name in _EXPENDABLE else value
    return fields


def _build(kind: type, /, arguments: dict[str, Any], **fields: Any) -> Any:
    model = kind(**arguments)
    if isinstance(model, EvolvedKernel):
        fields.setdefault("cv", None)
    for name in _ATTRIBUTES[kind]:
        if name.strip("_") in fields:
            setattr(model, name, fields[name.strip("_")])
        elif name not in (*_OPTIONAL, *_EXPENDABLE):
            raise TypeError(f"its {kind.__name__} lacks the field {name.strip('_')!r}")
    if isinstance(model, EvolvedKernel) and isinstance(model.scoring, str):
        model._problem = replace(model._problem, metric=metric_for(model.scoring, getattr(model, "classes_", None)))
    return model


def _is_consistent(model: Any) -> bool:
    schema, blend = model._schema, model._blend
    centres, width = [member.network.centres for member in blend.members], blend.actual.shape[1]
    return (
        model.n_features_in_ == len(schema.kinds)
        and all(same_columns(schema, inputs.table) for inputs in centres)
        and suits(model.kernel_, centres[0].statistics)
        and width == (len(model.classes_) if model._is_classifier else len(blend.inflation))
        and model._is_classifier == (len(blend.inflation) == 0)
        and (not isinstance(model, EvolvedKernel) or _search_is_consistent(model, width))
    )


def _search_is_consistent(model: Any, width: int) -> bool:
    problem = model._problem
    networks = [model.best_estimator_, *(network for _, network in model.ensemble_)]
    return (
        same_columns(model._schema, problem.inputs.table)
        and (problem.targets.shape[1], problem.is_classification) == (width, model._is_classifier)
        and len(model._finalists) == len(model.leaderboard_) > 0
        and all(suits(candidate.kernel, problem.inputs.statistics) for candidate in model._finalists)
        and all(type(network) is model._network_type and network._schema == model._schema for network in networks)
    )


def _estimator_record(kind: type) -> Record:
    fields = {"arguments": ARGUMENTS} | {name.strip("_"): expected for name, expected in _ATTRIBUTES[kind].items()}
    return Record(kind.__name__, kind, fields, _is_consistent, take=_fields_of, build=partial(_build, kind))


_ATTRIBUTES: dict[type, dict[str, Expectation]] = {
    KernelNetworkRegressor: _FITTED | _NETWORK | _REGRESSOR,
    KernelNetworkClassifier: _FITTED | _NETWORK | _CLASSIFIER,
    EvolvedKernelRegressor: _FITTED | _EVOLVED | _REGRESSOR,
    EvolvedKernelClassifier: _FITTED | _EVOLVED | _CLASSIFIER,
}
RECORDS = (*records.RECORDS, *map(_estimator_record, _ATTRIBUTES))
