"""Saving and loading fitted estimators."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._estimators.evolved import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.networks import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._runtime.warning import warn
from evokern._storage import archive, files
from evokern._storage.codec import Unstorable, decode, encode
from evokern._storage.records import RECORDS
from evokern._storage.records.arguments import arguments_of
from evokern._storage.records.models import Saved

_ESTIMATORS: dict[str, type[KernelEstimator]] = {
    kind.__name__: kind
    for kind in (KernelNetworkRegressor, KernelNetworkClassifier, EvolvedKernelRegressor, EvolvedKernelClassifier)
}


def save(model: KernelEstimator, path: archive.FilePath) -> None:
    """Write the fitted estimator `model` to the file at `path`, which is replaced only once the new one is complete.

    The file holds the training rows. An argument that cannot be stored, such as a function, is left out with a
    warning, and has its default after loading.
    """
    if type(model) not in _ESTIMATORS.values():
        raise TypeError(f"save(model, path) takes one of evokern's four estimators; got {type(model).__name__}.")
    check_is_fitted(model)
    try:
        document, dropped = encode(as_saved(model), RECORDS)
        decode(document, RECORDS)  # better refused now than when the model is needed
    except (Unstorable, TypeError) as error:
        raise ValueError(f"Cannot save the model: {error}.") from None
    archive.write(path, "model", document)
    if dropped:
        message = f"Saved {path} without what a file cannot hold: {'; '.join(dropped)}. Predictions are unaffected."
        warn(message)


def load(path: archive.FilePath) -> Any:
    """The estimator that `save` wrote to the file at `path`. Nothing in the file is executed."""
    saved = files.read(path, "model")
    with archive.refusing(path):
        if not isinstance(saved, Saved):
            raise TypeError("it holds no estimator")
        estimator = _ESTIMATORS[saved.kind](**saved.arguments)
        if estimator._is_classifier != (saved.model.classes is not None):
            raise TypeError(f"its model is not that of a {saved.kind}")
        estimator._hold(saved.model)
        if saved.feature_names is not None:
            estimator.feature_names_in_ = saved.feature_names
        if isinstance(estimator, EvolvedKernel):
            estimator._hold_evolutions(saved.evolutions)
            estimator._hold_networks(saved.network_arguments)
    return estimator


def as_saved(estimator: KernelEstimator) -> Saved:
    searched = (
        (estimator._evolutions, arguments_of(estimator.best_estimator_))
        if isinstance(estimator, EvolvedKernel)
        else ({}, {})
    )
    names = getattr(estimator, "feature_names_in_", None)
    return Saved(type(estimator).__name__, arguments_of(estimator), estimator._model, names, *searched)
