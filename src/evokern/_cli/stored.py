"""What the commands need to know about a saved model, whether it was fitted from a file or in Python."""

from typing import Any

from evokern._tables.file_format import FileFormat
from evokern._tables.names import unnamed


def file_format(model: Any) -> FileFormat:
    """How to read a file for this model."""
    if stored := model._model.file_format:
        return FileFormat.from_data(stored)
    schema = model._model.schema
    names = schema.names or tuple(map(unnamed, range(len(schema.kinds))))
    return FileFormat(names=names, kinds=schema.kinds, inputs=names, header=schema.names is not None)
