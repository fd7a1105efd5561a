"""A whole model as one program, from a row as its user holds it to the predictions."""

from dataclasses import dataclass

import numpy as np

from evokern._explaining.anova import training_rows
from evokern._explaining.naming import target_names
from evokern._exporting import predictions
from evokern._lowering.features import Row
from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector, constant, isnan, join, less, where
from evokern._model.model import Model
from evokern._tables.cells import cell_text
from evokern._tables.levels import UNSEEN
from evokern._tables.names import unnamed
from evokern._tables.table import LEFT_OUT, ORDERED, Kind, Table
from evokern._typing import Floats


@dataclass(frozen=True)
class Input:
    """A program takes text as its position in `levels`, as -1 if it is not among them, and as NaN if it is empty."""

    name: str
    levels: tuple[str, ...] | None  # None for a number or a date
    kind: Kind


@dataclass(frozen=True, eq=False)
class Lowered:
    """The program's result is the `outputs` one after another, which are equally long."""

    program: Program
    inputs: tuple[Input, ...]
    outputs: tuple[str, ...]
    classes: tuple[str, ...]
    targets: tuple[str, ...]
    rows: Floats  # the training rows, as the program takes them

    @property
    def width(self) -> int:
        return self.program.result.length // len(self.outputs)


def lower(model: Model, deviation: bool) -> Lowered:
    row = given_row(model)
    results = {"prediction" if model.classes is None else "probabilities": predictions.prediction(model.blend, row)}
    if deviation:
        results["deviation"] = predictions.deviation(model, row)
    classes = () if model.classes is None else tuple(map(cell_text, model.classes))
    targets = () if classes else tuple(target_names(model))
    program, rows = Program.of(join(list(results.values()))), as_given(model, training_rows(model)[0])
    return Lowered(program, inputs_of(model), tuple(results), classes, targets, rows)


def given_row(model: Model) -> Row:
    return Row(_encoded(model), model.statistics)


def as_given(model: Model, table: Table) -> Floats:
    """The inverse of `_encoded`."""
    has_gap = _has_gap(model)
    return np.where(has_gap * (table.values == 0), np.nan, table.values - has_gap)


def inputs_of(model: Model) -> tuple[Input, ...]:
    schema, inputs = model.schema, []
    for position, (kind, levels) in enumerate(zip(schema.kinds, schema.levels, strict=True)):
        is_number = kind in ORDERED or (kind in LEFT_OUT and model.statistics.knots_of(position).size)
        name = schema.names[position] if schema.names else unnamed(position)
        inputs.append(Input(name, None if is_number else tuple(filter(None, levels)), kind))
    return tuple(inputs)


def _encoded(model: Model) -> Vector:
    """As in `Table.values`, where a gap that training saw is a category's first level."""
    given, is_category = Row.of(model.statistics).values, model.statistics.is_category
    if not is_category.any():
        return given
    has_gap = _has_gap(model)
    codes = where(isnan(given), np.where(has_gap, 0.0, UNSEEN), where(less(given, 0.0), UNSEEN, given + has_gap))
    return where(constant(is_category), codes, given)


def _has_gap(model: Model) -> Floats:
    return np.array([levels[:1] == ("",) for levels in model.schema.levels], dtype=float)
