"""What a user may say about a file, and what a model remembers about the file it was fitted to."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from numbers import Integral
from typing import Any, get_args

from evokern._tables.cells import cell_text
from evokern._tables.names import KindOverrides
from evokern._tables.table import Kind


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read_table`. Whatever is None is worked out from the file."""

    sheet: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    kinds: KindOverrides | None = None
    skip_rows: int | str | None = None
    missing: str | float | Iterable[str | float] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise TypeError(f"header must be True, False or None, not {self.header!r}.")

    def skipped(self) -> list[tuple[float, float]]:
        """The first and last row, numbered from 1, of each stretch to leave out."""
        if self.skip_rows is None:
            return []
        wanted = str(self.skip_rows).replace(" ", "") if isinstance(self.skip_rows, str | Integral) else ""
        if wanted.isdecimal():
            return [(1, int(wanted))] if int(wanted) else []
        matches = [re.fullmatch(r"([1-9]\d*)(-(\d*))?", part) for part in wanted.split(",")]
        spans = [(int(each[1]), float(each[3] or math.inf) if each[2] else int(each[1])) for each in matches if each]
        if len(spans) < len(matches) or any(first > last for first, last in spans):
            raise ValueError(
                "skip_rows= (--skip-rows) takes a count of rows at the top, such as 3, or ranges of rows numbered from"
                f" 1, such as '2-3,40-'; got {self.skip_rows!r}."
            )
        return [*spans]

    def markers(self) -> tuple[str, ...]:
        given = () if self.missing is None else self.missing
        if isinstance(given, Mapping):
            raise TypeError("missing= takes a value or a list of values, which hold for every column.")
        values = [given] if isinstance(given, str) or not isinstance(given, Iterable) else given
        return tuple(cell_text(value).strip() for value in values)


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """How a file was read, so that a later one, even of one row, can be read in the same way.

    `names` and `kinds` cover every column. Whoever fits the model fills in `inputs`, the columns to hand it in order,
    and `targets`. A notation is None if the file gave no sign of it.
    """

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    inputs: tuple[str, ...]
    targets: tuple[str, ...] = ()
    header: bool = True
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    units: tuple[str, ...] = ()  # Each column's unit or currency sign, or "". Empty if none has one.
    zero_based: bool | None = None  # Whether libsvm features are numbered from 0.
    missing: tuple[str, ...] = ()  # The values that the user said stand for no value.
    lines: tuple[str, ...] = ()  # Where each of a regression's rows stood in the file.

    def __post_init__(self) -> None:
        is_consistent = len(self.names) == len(self.kinds) and {*self.inputs, *self.targets} <= set(self.names)
        is_consistent &= len(self.units) in (0, len(self.names))
        if not is_consistent or not set(self.kinds) <= set(get_args(Kind)) or self.decimal not in (None, ".", ","):
            raise ValueError("The stored description of the training file is inconsistent.")

    def to_data(self) -> dict[str, Any]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "FileFormat":
        fields: dict[str, Any] = {
            key: tuple(map(str, value)) if isinstance(value, list) else value for key, value in data.items()
        }
        return cls(**fields)
