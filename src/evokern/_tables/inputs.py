"""Arrays, lists and data frames, checked and brought to one form."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from evokern._tables.names import check_distinct
from evokern._typing import Array, Floats

NUMERIC = "biuf"  # NumPy's codes for booleans, integers and floats.
FEW_ROWS = 32


@dataclass(frozen=True, eq=False)
class RawInput:
    """The caller's data. Its numeric columns are also held as one block, so that wide tables need no loop."""

    frame: pd.DataFrame
    is_frame: bool
    is_numeric: list[bool]
    numbers: Floats  # NaN in other columns. It may be the caller's own array, so it is never written to.
    objects: Array | None = None  # Every cell, for a few mixed rows, where pandas' cost for each column would dominate.

    @classmethod
    def of(cls, X: Any) -> "RawInput":
        if hasattr(X, "to_pandas") and hasattr(X, "columns"):  # Polars and Arrow
            X = X.to_arrow() if hasattr(X, "to_arrow") else X
            X = from_arrow(X) if isinstance(X, pa.Table) else X.to_pandas()
        is_frame = isinstance(X, pd.DataFrame)
        frame = X if is_frame else _array_to_frame(X)
        if frame.shape[1] == 0:
            raise ValueError(f"Found a table with 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required.")
        dtypes = frame.dtypes.tolist()
        if any(dtype.kind == "c" for dtype in dtypes):
            raise ValueError("Complex data not supported: give the real and imaginary parts as separate columns.")
        is_numeric = [dtype.kind in NUMERIC for dtype in dtypes]
        is_plain = all(isinstance(dtype, np.dtype) for dtype in dtypes if dtype.kind in NUMERIC)
        if all(is_numeric):
            return cls(frame, is_frame, is_numeric, _to_floats(frame, is_plain))
        numbers = np.full(frame.shape, np.nan)
        objects = frame.to_numpy(dtype=object) if is_plain and len(frame) <= FEW_ROWS else None
        numbers[:, is_numeric] = (
            _to_floats(frame.iloc[:, is_numeric], is_plain) if objects is None else objects[:, is_numeric]
        )
        return cls(frame, is_frame, is_numeric, numbers, objects)

    @property
    def names(self) -> tuple[str, ...] | None:
        labels = self.frame.columns.tolist()
        if not all(isinstance(label, str) for label in labels):
            return None
        check_distinct(labels)
        return tuple(map(str, labels))

    @property
    def labels(self) -> tuple[str | int, ...]:
        """A frame's column labels if some are not text, so that its columns go by position; else empty."""
        labels = self.frame.columns.tolist() if self.is_frame and self.names is None else []
        return tuple(label if isinstance(label, int) else str(label) for label in labels)

    def few_cells(self, position: int) -> list[Any] | None:
        """One column's cells, if they are few and at hand without pandas."""
        if self.objects is not None:
            return self.objects[:, position].tolist()
        numbers = self.numbers[:, position]
        is_exact = self.is_numeric[position] and len(numbers) <= FEW_ROWS and (np.abs(numbers) < 2**53).all()
        return numbers.tolist() if is_exact else None

    def column(self, position: int) -> pd.Series:
        """One column, named as messages should name it, with its rows numbered from 0."""
        label: Hashable = self.frame.columns[position]
        name = label if isinstance(label, str) else position
        column = self.frame.iloc[:, position].reset_index(drop=True).rename(name)
        if column.dtype == object and _has_masks(column.to_numpy()):
            return column.mask(np.array([cell is np.ma.masked for cell in column]))
        return column


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Integers with gaps stay integers. As floats, long ids would lose their last digits."""
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(column.type) and column.null_count and list(frame.columns).count(name) == 1:
            frame[name] = (pd.UInt64Dtype() if column.type == pa.uint64() else pd.Int64Dtype()).__from_arrow__(column)
    return frame


def _array_to_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise TypeError("X is a sparse matrix, and sparse input is not supported: pass X.toarray().")
    is_masked_list = isinstance(X, list | tuple) and (
        _has_masks(X) or any(isinstance(row, list | tuple) and _has_masks(row) for row in X)
    )
    try:
        array = np.asanyarray([_unmasked(row) for row in X] if is_masked_list else X)
    except ValueError as error:
        raise ValueError("The rows of X are not all of the same length.") from error
    if array.ndim != 2:
        raise ValueError(
            f"Expected a 2D array or a data frame, got {array.ndim}D {type(X).__name__} instead. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if array.dtype.kind in "US":  # NumPy has turned any numbers in a list of mixed rows into text.
        array = array.astype(str) if isinstance(X, np.ndarray) else np.asanyarray(X, dtype=object)
    frame = pd.DataFrame(np.asarray(array), copy=False)
    return frame.mask(np.ma.getmaskarray(array)) if np.ma.is_masked(array) else frame


def _has_masks(items: Iterable[Any]) -> bool:
    return any(issubclass(each, np.ma.MaskedArray) for each in set(map(type, items)))


def _unmasked(row: Any) -> Any:
    """A row with NaN for its masked cells, where NumPy would uncover what lies under them."""
    if not np.iterable(row):
        return row
    return np.array([np.nan if np.ma.is_masked(cell) else cell for cell in row], dtype=object)


def _to_floats(frame: pd.DataFrame, is_plain: bool) -> Floats:
    return np.ascontiguousarray((frame if is_plain else frame.astype(np.float64)).to_numpy(dtype=np.float64))
