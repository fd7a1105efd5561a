"""Exporting fitted estimators."""

import os

from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._exporting.writing import write_export


def export(model: KernelEstimator, path: str | os.PathLike[str], *, deviation: bool = False) -> None:
    """Write the fitted estimator `model` as a file that predicts without evokern.

    The ending of `path` chooses the kind: `.xlsx` for a workbook, `.onnx` for an ONNX graph, or `.c` for C code.
    With `deviation`, a regressor's export also gives the standard deviation of `predict(X, return_std=True)`.
    The file holds the training rows. A kernel on text, or a leaf of your own, is refused with a ValueError.
    """
    if not isinstance(model, KernelEstimator):
        raise TypeError(f"export(model, path) takes one of evokern's four estimators; got {type(model).__name__}.")
    check_is_fitted(model)
    write_export(model._model, path, deviation)
