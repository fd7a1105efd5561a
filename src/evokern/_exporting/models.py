"""A whole model as one program, from a row as its user holds it to the predictions."""

from dataclasses import dataclass

import numpy as np

from evokern._exporting import predictions
from evokern._lowering.features import Row
from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector, constant, isnan, join, less, where
from evokern._model.model import Model
from evokern._tables.cells import cell_text
from evokern._tables.levels import UNSEEN
from evokern._tables.names import unnamed
from evokern._tables.table import LEFT_OUT, ORDERED


@dataclass(frozen=True)
class Input:
    """A program takes text as its position in `levels`, as -1 if it is not among them, and as NaN if it is empty."""

    name: str
    levels: tuple[str, ...] | None  # None for a number or a date


@dataclass(frozen=True, eq=False)
class Lowered:
    """The program's result is the `outputs` one after another, which are equally long."""

    program: Program
    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]
    classes: tuple[str, ...]

    @property
    def width(self) -> int:
        return self.program.result.length // len(self.outputs)


def lower(model: Model, deviation: bool) -> Lowered:
    row = Row(_encoded(model), model.statistics)
    results = {"prediction" if model.classes is None else "probabilities": predictions.prediction(model.blend, row)}
    if deviation:
        results["deviation"] = predictions.deviation(model, row)
    classes = () if model.classes is None else tuple(map(cell_text, model.classes))
    return Lowered(Program.of(join(list(results.values()))), _inputs(model), tuple(results), classes)


def _inputs(model: Model) -> tuple[Input, ...]:
    schema, inputs = model.schema, []
    for position, (kind, levels) in enumerate(zip(schema.kinds, schema.levels, strict=True)):
        is_number = kind in ORDERED or (kind in LEFT_OUT and model.statistics.knots_of(position).size)
        name = schema.names[position] if schema.names else unnamed(position)
        inputs.append(Input(name, None if is_number else tuple(filter(None, levels))))
    return tuple(inputs)


def _encoded(model: Model) -> Vector:
    """As in `Table.values`, where a gap that training saw is a category's first level."""
    given, is_category = Row.of(model.statistics).values, model.statistics.is_category
    if not is_category.any():
        return given
    has_gap = np.array([levels[:1] == ("",) for levels in model.schema.levels], dtype=float)
    codes = where(isnan(given), np.where(has_gap, 0.0, UNSEEN), where(less(given, 0.0), UNSEEN, given + has_gap))
    return where(constant(is_category), codes, given)
