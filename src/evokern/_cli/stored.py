"""What the commands need to know about a saved model, whether it was fitted from a file or in Python."""

from typing import Any

from sklearn.base import is_classifier

from evokern._cli.options import DecisionOptions
from evokern._decisions import check_threshold, positive_index
from evokern._tables.file_format import FileFormat
from evokern._tables.names import unnamed


def file_format(model: Any) -> FileFormat:
    """How to read a file for this model."""
    if stored := getattr(model, "_file_format", None):
        return FileFormat.from_data(stored)
    schema = model._schema
    names = schema.names or tuple(map(unnamed, range(len(schema.kinds))))
    return FileFormat(names=names, kinds=schema.kinds, inputs=names, header=schema.names is not None)


def positive_class(model: Any, decision: DecisionOptions) -> int:
    """The position in `classes_` of the class that a threshold applies to."""
    if not is_classifier(model):
        raise ValueError("--positive and --threshold are for two classes, and this model is a regression.")
    check_threshold(decision.cut)
    return positive_index(model.classes_, decision.positive, counts=model._blend.actual.sum(axis=0))
