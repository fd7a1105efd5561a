"""Choosing the format of an export, and writing it."""

import os
from importlib import import_module
from pathlib import Path

from evokern._exporting.models import lower
from evokern._exporting.rounding import rounding_error, single_precision_error
from evokern._lowering.vectors import CannotLower
from evokern._model.model import Model
from evokern._runtime.atomic import atomic_write, check_writable
from evokern._runtime.resources import readable_size
from evokern._runtime.warning import warn

# Each module has `printed(lowered) -> bytes`, and is imported on use because it may need a package of its own.
FORMATS = {".onnx": "to_onnx", ".c": "to_c", ".xlsx": "to_xlsx"}

_TOLERANCE, _SINGLE_TOLERANCE = 1e-6, 1e-3
_MOST_BYTES = 2e9  # ONNX's own limit is 2 GiB


def write_export(model: Model, path: str | os.PathLike[str], deviation: bool) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(f"Cannot export to {path}: the name must end in {' or '.join(FORMATS)}.")
    if deviation and model.classes is not None:
        raise ValueError("The deviation is for regression. A classifier's export gives its probabilities.")
    check_writable(path)
    printer = import_module(f"evokern._exporting.{FORMATS[suffix]}")
    if deviation:
        _check_size(sum(len(member.network.noise) ** 2 for member in model.blend.members), "leave out the deviation")
    try:
        lowered = lower(model, deviation)
    except CannotLower as error:
        raise ValueError(f"Cannot export this model, because it uses {error}.") from None
    _check_size(lowered.program.size, "fit with fewer members (ensemble_size) or centres (n_centers)")
    content = printer.printed(lowered)
    with atomic_write(path) as file:
        file.write(content)
    unit = "of the target's deviation" if model.classes is None else "in a probability"
    if suffix == ".onnx" and (single := single_precision_error(model, lowered)) > _SINGLE_TOLERANCE:
        harm = f"off by about {single:.1g} {unit}" if single < 1 else "useless"
        warn(
            f"Run {path} in double precision, as onnxruntime does. In a runtime that converts it to float32, such as"
            f" OpenVINO or TensorRT, its results would be {harm}."
        )
    if (rounding := rounding_error(model)) > _TOLERANCE:
        warn(
            f"This model's weights are so large that rounding moves its predictions by about {rounding:.0e} {unit},"
            " and the export may differ from `predict` by as much. A larger alpha would lessen that."
        )


def _check_size(numbers: int, advice: str) -> None:
    if 8 * numbers > _MOST_BYTES:
        size, limit = readable_size(8 * numbers), readable_size(_MOST_BYTES)
        raise ValueError(f"This export would hold {size} of numbers, and the limit is {limit}; {advice}.")
