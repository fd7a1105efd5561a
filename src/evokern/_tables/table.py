"""The typed numeric form in which kernels see a table."""

from dataclasses import dataclass, field, replace
from typing import Literal

from evokern._typing import Array, Floats, Indices

Kind = Literal["number", "category", "date", "text", "sequence", "id", "constant"]

LEFT_OUT: tuple[Kind, ...] = ("id", "constant")
ORDERED: tuple[Kind, ...] = ("number", "date")
STRINGS: tuple[Kind, ...] = ("text", "sequence")


@dataclass(frozen=True, eq=False)
class Table:
    """Every input column, at its original position.

    `values` has shape (rows, columns). By kind, a column of it holds:

    - number: the value, or NaN where missing;
    - date: days since 1970-01-01, or NaN;
    - category: the level's code from 0 up; missing is a level of its own, and an unseen level is -1;
    - text, sequence: 0, with the strings ("" where missing) in `strings` under the column's position;
    - id, constant: the value if the column is numeric, so that a formula may still name it; else NaN.

    `names` is None when the input had no string column names.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    values: Floats
    strings: dict[int, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Indices | slice) -> "Table":
        strings = {position: column[rows] for position, column in self.strings.items()}
        return replace(self, values=self.values[rows], strings=strings)
