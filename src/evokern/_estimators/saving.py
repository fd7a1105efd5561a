"""Saving and loading fitted estimators."""

from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._estimators.evolved import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.networks import KernelNetwork, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._fitting.linked_targets import Links
from evokern._runtime.warning import warn
from evokern._storage import archive, records
from evokern._storage.codec import Expectation, Record, Unstorable, decode, encode
from evokern._storage.records import models
from evokern._storage.records.arguments import ARGUMENTS, arguments_of
from evokern._storage.records.expectations import each, strings

_ESTIMATORS: dict[type, str] = {
    KernelNetworkRegressor: "KernelNetworkRegressor",
    KernelNetworkClassifier: "KernelNetworkClassifier",
    EvolvedKernelRegressor: "EvolvedKernelRegressor",
    EvolvedKernelClassifier: "EvolvedKernelClassifier",
}


def save(model: KernelEstimator, path: archive.FilePath) -> None:
    """Write a fitted estimator to a file, which is replaced only once the new one is complete.

    The file holds the training rows. An argument that cannot be stored, such as a function, is left out with a
    warning, and has its default after loading.
    """
    if type(model) not in _ESTIMATORS:
        raise TypeError(f"save(model, path) takes one of evokern's four estimators; got {type(model).__name__}.")
    check_is_fitted(model)
    try:
        document, dropped = encode(model, RECORDS)
        decode(document, RECORDS)  # better refused now than when the model is needed
    except (Unstorable, TypeError) as error:
        raise ValueError(f"Cannot save the model: {error}.") from None
    archive.write(path, "model", document)
    if dropped:
        message = f"Saved {path} without what a file cannot hold: {'; '.join(dropped)}. Predictions are unaffected."
        warn(message)


def load(path: archive.FilePath) -> Any:
    """The estimator in a file that `save` wrote, in this or any earlier release. Nothing in the file is executed."""
    document = archive.read(path, "model")
    with archive.refusing(path):
        model = decode(document, RECORDS)
        if not isinstance(model, KernelEstimator):
            raise TypeError("it holds no estimator")
    return model


def _fields_of(estimator: Any) -> dict[str, Any]:
    model, fields = estimator._model, dict[str, Any](arguments=arguments_of(estimator))
    if hasattr(estimator, "feature_names_in_"):
        fields["feature_names_in"] = estimator.feature_names_in_
    if model.parts:
        fields |= dict(zip(("parts", "loadings", "ranges", "rows", "first"), estimator._links, strict=True))
        return (
            fields
            | {"target_names": model.target_names}
            | ({"file_format": model.file_format} if model.file_format else {})
        )
    fields |= models.model_fields(model)
    if not isinstance(estimator, EvolvedKernel):
        return fields | models.network_fields(estimator._model.best)
    networks = {"best_estimator": estimator.best_estimator_, "ensemble": estimator.ensemble_}
    return fields | networks | models.evolution_fields(estimator._evolution)


def _build(kind: type, /, arguments: dict[str, Any], **fields: Any) -> Any:
    estimator = kind(**arguments)
    if "feature_names_in" in fields:
        estimator.feature_names_in_ = fields["feature_names_in"]
    if "parts" in fields:
        return _with_links(estimator, fields)
    if isinstance(estimator, EvolvedKernel):
        estimator.best_estimator_, estimator.ensemble_ = fields["best_estimator"], fields["ensemble"]
        parts = [estimator.best_estimator_, *(network for _, network in estimator.ensemble_)]
        if not all(type(part) is estimator._network_type and part._model.schema == fields["schema"] for part in parts):
            raise TypeError(f"the parts of its {kind.__name__} do not fit together")
        if (fields["leaderboard"]["weight"] != 0).sum() != len(estimator.ensemble_):
            raise TypeError("its leaderboard and its ensemble have different members")
        best, *networks = (part._model.best for part in parts)
        estimator._hold_evolution(models.evolution_from(fields))
    else:
        best, *networks = [models.network_from(fields, arguments)] * 2
    estimator._hold(models.model_from(fields, best, networks, estimator._is_classifier))
    return estimator


def _with_links(estimator: Any, fields: dict[str, Any]) -> Any:
    links, names = (
        Links(*(fields[name] for name in ("parts", "loadings", "ranges", "rows", "first"))),
        fields["target_names"],
    )
    parts, width = links.estimators, links.rows.actual.shape[1]
    if not (
        all(type(part) is type(estimator) and len(part._model.blend.shapes) == part._model.width == 1 for part in parts)
        and all(part._model.schema == parts[0]._model.schema for part in parts)
        and 0 <= links.first < len(parts) == width
        and {len(links.ranges), len(names)} <= {0, width}
    ):
        raise TypeError("the parts of its model do not fit together")
    estimator._hold_links(links, names)
    estimator._model = replace(estimator._model, file_format=fields.get("file_format"))
    return estimator


def _record(kind: type) -> Record:
    fields: dict[str, Expectation] = {
        "arguments": ARGUMENTS,
        "feature_names_in": strings(None),
        **models.MODEL,
        **models.LINKS,
    }
    if issubclass(kind, EvolvedKernel):
        fields |= {"best_estimator": KernelNetwork, "ensemble": each(tuple), **models.EVOLUTION}
    else:
        fields |= models.NETWORK
    return Record(_ESTIMATORS[kind], kind, fields, take=_fields_of, build=partial(_build, kind))


RECORDS = (*records.RECORDS, *map(_record, _ESTIMATORS))
