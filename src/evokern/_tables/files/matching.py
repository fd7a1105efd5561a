"""Matching the columns of a new file to those that a model was fitted to."""

import difflib

import pandas as pd

from evokern._tables.files.file_format import FileFormat
from evokern._tables.files.layout import is_blank, tidy_name
from evokern._tables.names import first_few
from evokern._tables.table import LEFT_OUT


def match_columns(table: pd.DataFrame, has_header: bool, like: FileFormat) -> pd.DataFrame:
    """The table under the training file's names. Only an id or a constant among the inputs may be absent."""
    if has_header and (like.header or set(like.inputs) & set(table.columns)):
        return _by_name(table, like)
    return _by_position(table, like)


def _by_name(table: pd.DataFrame, like: FileFormat) -> pd.DataFrame:
    spare = {name.casefold(): name for name in table.columns if name not in like.names}
    absent = {tidy_name(name).casefold(): name for name in like.names if name not in table.columns}
    table = table.rename(columns={spare.pop(key): name for key, name in absent.items() if key in spare})
    kinds = dict(zip(like.names, like.kinds, strict=True))
    missing = [name for name in like.inputs if name not in table.columns and kinds[name] not in LEFT_OUT]
    if missing:
        listed = first_few(list(map(repr, missing)))
        nearest = difflib.get_close_matches(missing[0], spare.values(), n=1)
        hint = f" Is {nearest[0]!r} meant to be {missing[0]!r}?" if nearest else ""
        raise ValueError(f"The model needs columns that are missing from the file: {listed}.{hint}")
    return table


def _by_position(table: pd.DataFrame, like: FileFormat) -> pd.DataFrame:
    without_targets = [name for name in like.names if name not in like.targets]
    layouts = {len(names): names for names in (like.inputs, without_targets, like.names)}
    if table.shape[1] not in layouts and all(isinstance(dtype, pd.StringDtype) for dtype in table.dtypes):
        table = table.loc[:, [not is_blank(table[name]) for name in table.columns]]
    if table.shape[1] not in layouts:
        expected = " or ".join(map(str, sorted(layouts)))
        raise ValueError(
            f"Without names to go by, columns are matched by position, but the file has {table.shape[1]} and the model"
            f" expects {expected}. If the first row holds names, say so with header=True (--header)."
        )
    return table.set_axis(list(layouts[table.shape[1]]), axis=1)
