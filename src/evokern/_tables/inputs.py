"""Arrays, lists and data frames, checked and brought to one form."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evokern._tables.names import check_distinct
from evokern._typing import Floats

NUMERIC = "biuf"  # NumPy's codes for booleans, integers and floats.


@dataclass(frozen=True, eq=False)
class RawInput:
    """The caller's data. Its numeric columns are also held as one block, so that wide tables need no loop."""

    frame: pd.DataFrame
    is_frame: bool
    is_numeric: list[bool]
    numbers: Floats  # NaN in other columns. It may be the caller's own array, so it is never written to.

    @classmethod
    def of(cls, X: Any) -> "RawInput":
        if hasattr(X, "to_pandas") and hasattr(X, "columns"):  # Polars and Arrow
            X = X.to_pandas()
        is_frame = isinstance(X, pd.DataFrame)
        frame = X if is_frame else _array_to_frame(X)
        if frame.shape[1] == 0:
            raise ValueError(f"Found a table with 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required.")
        codes = [dtype.kind for dtype in frame.dtypes]
        if "c" in codes:
            raise ValueError("Complex data not supported: give the real and imaginary parts as separate columns.")
        is_numeric = [code in NUMERIC for code in codes]
        if all(is_numeric):
            numbers = _to_floats(frame)
        else:
            numbers = np.full(frame.shape, np.nan)
            numbers[:, is_numeric] = _to_floats(frame.iloc[:, is_numeric])
        return cls(frame, is_frame, is_numeric, numbers)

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

    def column(self, position: int) -> pd.Series:
        """One column, named as messages should name it, with its rows numbered from 0."""
        label: Hashable = self.frame.columns[position]
        name = label if isinstance(label, str) else position
        return self.frame.iloc[:, position].reset_index(drop=True).rename(name)


def _array_to_frame(X: Any) -> pd.DataFrame:
    if sparse.issparse(X):
        raise TypeError("X is a sparse matrix, and sparse input is not supported: pass X.toarray().")
    if np.ma.isMaskedArray(X) and X.ndim == 2:
        return pd.DataFrame(X)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("The rows of X are not all of the same length.") from error
    if array.ndim != 2:
        raise ValueError(
            f"Expected a 2D array or a data frame, got {array.ndim}D {type(X).__name__} instead. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if array.dtype.kind in "US":  # NumPy has turned any numbers in a list of mixed rows into text.
        array = array.astype(str) if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
    return pd.DataFrame(array, copy=False)


def _to_floats(frame: pd.DataFrame) -> Floats:
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        return np.ascontiguousarray(frame.to_numpy(dtype=np.float64))
    return np.ascontiguousarray(frame.astype(np.float64).to_numpy())
