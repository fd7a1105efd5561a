"""How a formula refers to a column."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

Label = str | int


@dataclass(frozen=True, repr=False)
class Ranked:
    label: Label

    def __repr__(self) -> str:
        return f"rank({self.label!r})"


Column = Label | Ranked


def rank(column: Label) -> Ranked:
    """A column replaced by its rank among the training rows, from 0 to 1."""
    return Ranked(_as_label(column))


def label_of(column: Column) -> Label:
    return column.label if isinstance(column, Ranked) else column


def as_columns(columns: object) -> tuple[Column, ...]:
    """Check what a user gave as `columns`; a single column needs no list."""
    listed = columns if isinstance(columns, Iterable) and not isinstance(columns, str) else [columns]
    checked = tuple(column if isinstance(column, Ranked) else _as_label(column) for column in listed)
    if not checked:
        raise ValueError("columns is empty; leave it out to use every column.")
    if len(set(checked)) < len(checked):
        repeated = next(column for column in checked if checked.count(column) > 1)
        raise ValueError(f"columns lists {repeated!r} twice.")
    return checked


def _as_label(column: object) -> Label:
    if isinstance(column, str):
        return str(column)
    if type(column) is int or (isinstance(column, Integral) and not isinstance(column, bool)):
        if int(column) < 0:
            raise ValueError(f"A column position counts up from 0; got {column}.")
        return int(column)
    raise TypeError(f"A column is a name or a position; got {column!r}.")
