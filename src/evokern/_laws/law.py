"""A user's law with its constants fitted, as the mean of a network."""

from dataclasses import dataclass

import numpy as np

from evokern._expressions.calculus import derivative, evaluate
from evokern._expressions.parsing import parse
from evokern._expressions.tree import ZERO, Call, Column, Constant, Expression, Level, call
from evokern._gp.means import Mean
from evokern._lowering.expressions import lowered
from evokern._lowering.features import Row
from evokern._lowering.vectors import Vector, constant, isnan, join, where
from evokern._runtime.caching import cached
from evokern._tables.schema import Schema, input_names
from evokern._typing import Array, Floats, Indices
from evokern.kernels._inputs import Inputs

_LARGEST = 1e150


@dataclass(frozen=True, eq=False)
class Law(Mean):
    """Its `scaled` value over `unit` is in the network's outputs. `constants` are in the order of the text.

    Explanations mix the cells of different rows, which may leave the law with no value. There it gives its `typical`
    one. A user's own rows go through `check` first.
    """

    text: str
    schema: Schema
    constants: Floats
    is_logged: bool = False  # whether the logs of the law and the target are compared
    unit: float = 1.0
    typical: float = 0.0

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the caches

    @cached
    def expression(self) -> Expression:
        return parse_law(self.text, self.schema)

    @cached
    def names(self) -> list[str]:
        return [each.name for each in self.expression.find(Constant)]

    @cached
    def positions(self) -> Indices:  # type: ignore[override]
        return np.array([each.position for each in self.expression.find(Column)], dtype=np.intp)

    @cached
    def by_level(self) -> dict[str, tuple[str, Level]]:
        """For a constant such as k[old], the name that it was written under, k[lot], and its level."""
        found = {}
        for node in self.expression.find(Call):
            match node.operands:
                case (Constant(name), Level() as level) if name.endswith("]"):
                    found[name] = f"{name.partition('[')[0]}[{level.column.name}]", level
        return found

    @cached
    def outline(self) -> Expression:
        """As it was written, with one constant for all the levels of a category."""
        return parse_law(self.text, self.schema, splits_levels=False)

    @cached
    def scaled(self) -> Expression:
        """It has no value at a new level of a category that has a constant for each level."""
        scaled, levels = self.expression, dict.fromkeys(level for _, level in self.by_level.values())
        for column in dict.fromkeys(level.column for level in levels):
            scaled /= sum((level for level in levels if level.column == column), ZERO)
        return call("log", scaled) if self.is_logged else scaled

    def values(self, inputs: Inputs) -> Floats:
        outputs = evaluate(self._output, inputs.table.values)
        return np.where(np.abs(outputs) < _LARGEST, outputs, self.typical / self.unit)[:, None]

    def basis(self, inputs: Inputs) -> Floats:
        return _slopes(self._basis, inputs.table.values)

    def gradient(self, inputs: Inputs) -> Floats:
        gradient = np.zeros((len(inputs), 1, len(inputs.table.kinds)))
        gradient[:, 0, self.positions] = _slopes(self._gradient, inputs.table.values)
        return gradient

    def lowered(self, row: Row) -> Vector:
        return lowered(self._output, row.values)

    def lowered_basis(self, row: Row) -> Vector:
        slopes = join([lowered(each, row.values) for each in self._basis]) if self._basis else constant(np.empty(0))
        return where(isnan(slopes * 0.0), 0.0, slopes)

    def has_value(self, values: Floats) -> Array:
        return np.abs(evaluate(self._output, values)) < _LARGEST

    def check(self, values: Floats, advice: str = "") -> None:
        """Raises ValueError unless it has a value at every row of a table."""
        if not (is_sound := self.has_value(values)).all():
            needed, row = "positive value" if self.is_logged else "value", int(is_sound.argmin())
            place = f"at row {row}, where {self.settings(values[row])}"
            raise ValueError(f"The law {self.text!r} has no {needed} {place}.{advice}")

    def settings(self, values: Floats) -> str:
        """Of its columns in one row, in words."""
        words = []
        for column in self.expression.find(Column):
            value, levels = values[column.position], self.schema.levels[column.position]
            if levels:
                words.append(f"{column.name} is {repr(levels[int(value)]) if value >= 0 else 'a new level'}")
            else:
                words.append(f"{column.name} is {'missing' if np.isnan(value) else f'{value:g}'}")
        return " and ".join(words)

    @cached
    def _output(self) -> Expression:
        return self._filled(self.scaled)

    @cached
    def _basis(self) -> list[Expression]:
        """For a change in each constant by its own size, so that none is far larger than another."""
        pairs = zip(self.names, self.constants.tolist(), strict=True)
        return [self._filled(derivative(self.scaled, Constant(name)) * (abs(value) or 1)) for name, value in pairs]

    @cached
    def _gradient(self) -> list[Expression]:
        return [self._filled(derivative(self.scaled, column)) for column in self.expression.find(Column)]

    def _filled(self, expression: Expression) -> Expression:
        return expression.replace(dict(zip(map(Constant, self.names), self.constants, strict=True))) / self.unit


def parse_law(text: str, schema: Schema, splits_levels: bool = True) -> Expression:
    levels = {j: own for j, own in enumerate(schema.levels) if schema.kinds[j] == "category"}
    return parse(text, input_names(schema), levels, splits_levels=splits_levels)


def _slopes(expressions: list[Expression], values: Floats) -> Floats:
    """An infinite slope times a zero, as at a dose of 0, is a flat place."""
    slopes = np.array([evaluate(each, values) for each in expressions]).reshape(-1, len(values)).T
    return np.where(np.isfinite(slopes), slopes, 0.0)
