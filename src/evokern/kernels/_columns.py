"""How a formula refers to a column: by name, by position, or through a transform."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from evokern._tables.summaries import Summaries, summarise
from evokern._tables.table import LEFT_OUT, ORDERED
from evokern._typing import Floats, Indices
from evokern.kernels._constants import Constants
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Label as Label
from evokern.kernels._statistics import Statistics

TRANSFORM_TYPES: dict[str, type["Transform"]] = {}


class Transform(ABC):
    """A function of some columns, which a leaf reads as it would a column. Subclasses are frozen dataclasses.

    It gives one feature, or for a block of columns, several that share a width. Arrays are laid out (features, rows).
    """

    name: ClassVar[str]  # in formulas

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            TRANSFORM_TYPES[cls.name] = cls

    @property
    @abstractmethod
    def parts(self) -> tuple["Column", ...]:
        """What it is a function of."""

    @abstractmethod
    def values(self, inputs: Inputs) -> Floats: ...

    @abstractmethod
    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        """Given slopes in the features, add those in the table's own columns to `out`, of shape (columns, rows)."""

    @abstractmethod
    def words(self, name: Callable[["Column"], str]) -> str:
        """A phrase such as "the log of age", given one for each of its parts."""

    def positions(self, statistics: Statistics) -> Indices:
        """Of the table's columns that it reads."""
        return np.concatenate([positions_of(part, statistics) for part in self.parts])

    def count(self, statistics: Statistics) -> int:
        """Of its features."""
        return 1

    def resolve(self, statistics: Statistics) -> Self:
        """Check it against the table, and set the constants that were left out."""
        for position in self.positions(statistics).tolist():
            kind = statistics.kinds[position]
            if kind not in ORDERED and not (kind in LEFT_OUT and statistics.knots_of(position).size):
                label = statistics.labels[position]
                raise ValueError(f"{self!r} needs a number or a date, but the kind of column {label!r} is {kind}.")
        return self

    def centre(self, statistics: Statistics) -> Floats:
        """What `centered=True` subtracts from each feature. It must not depend on the transform's constants."""
        return self._summaries(statistics).centre

    def spread(self, statistics: Statistics) -> float:
        """The usual distance of a row from the centre. As for a plain column, wild values move neither."""
        found = self._summaries(statistics)
        return math.hypot(*found.spread[found.high > found.low]) or 1.0

    def reach(self, statistics: Statistics) -> float:
        """About how far it gets from the centre, wild values included; 0 where that depends on its constants."""
        if self.constants(statistics):
            return 0.0
        ends = values_of(self, Inputs.extremes_of(statistics))
        return float(np.abs(ends - self.centre(statistics)[:, None]).max())

    def constants(self, statistics: Statistics) -> list[Constants]:
        return []

    def with_constants(self, values: Iterator[float]) -> Self:
        return self

    def tangents(self, inputs: Inputs) -> list[Floats]:
        """The derivative of its one feature in each constant, as arrays of shape (constants, rows)."""
        return []

    def spelled(self, literal: Callable[[Any], str]) -> str:
        """The call that builds it, with `literal` spelling each argument."""
        arguments = [
            (f"{field.name}=" if field.kw_only else "") + literal(value)
            for field in fields(self)  # type: ignore[arg-type]
            if (value := getattr(self, field.name)) != field.default or field.default is MISSING
        ]
        return f"{self.name}({', '.join(arguments)})"

    def __repr__(self) -> str:
        return self.spelled(repr)

    def _summaries(self, statistics: Statistics) -> Summaries:
        return Inputs.sampled_by(statistics).derived(
            ("summaries", self), lambda rows: summarise(values_of(self, rows).T, np.ones(len(rows)))
        )

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)


Column = Label | Transform


def labels_of(column: Column) -> tuple[Label, ...]:
    """The table's columns that a column or a transform names."""
    if not isinstance(column, Transform):
        return (column,)
    return tuple(label for part in column.parts for label in labels_of(part))


def label_of(column: Column) -> Label:
    """The first of them."""
    return labels_of(column)[0] if isinstance(column, Transform) else column


def positions_of(column: Column, statistics: Statistics) -> Indices:
    return column.positions(statistics) if isinstance(column, Transform) else np.array([statistics.position(column)])


def values_of(column: Column, inputs: Inputs) -> Floats:
    """Shape (features, rows); not to be changed."""
    if not isinstance(column, Transform):
        return inputs.scaled[inputs.statistics.position(column), None]
    return inputs.derived(column, column.values)


def centre_of(column: Column, statistics: Statistics) -> Floats:
    if isinstance(column, Transform):
        return column.centre(statistics)
    return statistics.mean[statistics.position(column), None]


def spread_of(column: Column, statistics: Statistics) -> float:
    return (
        column.spread(statistics) if isinstance(column, Transform) else statistics.spread[statistics.position(column)]
    )


def pull(column: Column, inputs: Inputs, slopes: Floats, out: Floats) -> None:
    """As `Transform.pull`, for a plain column too."""
    if isinstance(column, Transform):
        column.pull(inputs, slopes, out)
    else:
        position = inputs.statistics.position(column)
        out[position] += slopes[0] / inputs.statistics.unit[position]


def as_columns(columns: object) -> tuple[Column, ...]:
    """Check what a user gave as `columns`; a single column needs no list."""
    listed = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    checked: tuple[Any, ...] = tuple(listed)
    if set(map(type, checked)) != {str}:
        checked = tuple(each if isinstance(each, Transform) else as_label(each) for each in checked)
    if not checked:
        raise ValueError("columns is empty; leave it out to use every column.")
    if len(set(checked)) < len(checked):
        repeated = next(column for column in checked if checked.count(column) > 1)
        raise ValueError(f"columns lists {repeated!r} twice.")
    return checked


def as_label(column: object) -> Label:
    if isinstance(column, str):
        return str(column)
    if type(column) is int or (isinstance(column, Integral) and not isinstance(column, bool)):
        if int(column) < 0:
            raise ValueError(f"A column position counts up from 0; got {column}.")
        return int(column)
    raise TypeError(f"A column is a name or a position; got {column!r}.")


def changed(value: Any, /, **changes: Any) -> Any:
    """A frozen dataclass with other constants. It skips the checks of `replace`, which would take most of a step."""
    copy = object.__new__(type(value))
    vars(copy).update(vars(value), **changes)
    return copy
