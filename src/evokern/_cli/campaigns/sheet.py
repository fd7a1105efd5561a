"""One table for a whole campaign: finished runs, pending ones, and perhaps the predictions that came with them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evokern._cli.campaigns.options import RunOptions
from evokern._cli.files import read
from evokern._cli.learning.training import declared_kinds
from evokern._cli.options import ColumnOptions, FileOptions
from evokern._tables.files.reading import TableFile
from evokern._tables.names import find_column


@dataclass(frozen=True, eq=False)
class Sheet:
    file: TableFile
    columns: ColumnOptions  # with its targets by name
    layout: list[str]  # its own columns, without predictions

    @classmethod
    def read(cls, path: str, reading: FileOptions, options: RunOptions) -> "Sheet":
        if not options.target:
            raise ValueError("Name the column of results with --target.")
        roles = {name: getattr(options, name) for name in ("target", "drop", "kind", "descriptors", "weight", "std")}
        columns = ColumnOptions(**roles, task="regression")
        file = read(path, reading, declared_kinds(columns))
        names = file.format.names
        targets = [names[find_column(key, names)] for key in options.target]
        pasted = [name for name in _predictions_among(names) if name not in targets]
        columns = replace(columns, target=targets, drop=[*(options.drop or ()), *pasted])
        return cls(file, columns, [name for name in names if name not in pasted])

    @property
    def finished(self) -> TableFile:
        return replace(self.file, frame=self.file.frame[self._has_result], written=self.file.written[self._has_result])

    @property
    def pending(self) -> pd.DataFrame:
        return self.file.frame[~self._has_result]

    def laid_out(self, experiments: pd.DataFrame) -> pd.DataFrame:
        """In the sheet's own columns, so that pasting them below it leaves the results blank."""
        rows = experiments.reindex(columns=list(dict.fromkeys([*self.layout, *experiments.columns])))
        for name in (name for name in self.layout if name not in self.columns.target and rows[name].isna().all()):
            column = self.file.frame[name]
            if column.nunique(dropna=False) == 1:
                rows[name] = column.iloc[0]
            elif column.dtype.kind in "iuf" and column.diff().iloc[1:].eq(1).all():  # with a gap it would be an input
                rows[name] = int(column.iloc[-1]) + 1 + np.arange(len(rows))
        return rows

    @property
    def _has_result(self) -> pd.Series:
        return self.file.frame[self.columns.target].notna().any(axis=1)


def _predictions_among(names: tuple[str, ...]) -> list[str]:
    """The columns that `suggest` adds. As inputs they would pass for settings."""
    suffixes = [match[1] for name in names if (match := re.fullmatch(r"prediction(_.*|)", name))]
    sets = [[part + suffix for part in ("prediction", "lower", "upper")] for suffix in suffixes]
    return [name for each in sets if set(each) <= set(names) for name in each]
