"""One table for a whole campaign: finished runs, pending and failed ones, and perhaps the predictions that came too."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from evokern._cli.campaigns.options import RunOptions
from evokern._cli.campaigns.settings import read_class
from evokern._cli.files import parse_kinds, read
from evokern._cli.learning.training import declared_kinds
from evokern._cli.messages import counted, tell
from evokern._cli.options import ColumnOptions, FileOptions
from evokern._suggesting.request import CHANCES
from evokern._tables.bookkeeping import DAY_NAME, LABEL_NAME, POINT_NAME, REMARK_NAME, RUN_NAME, is_block
from evokern._tables.cells import to_levels
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.reading import TableFile, read_file
from evokern._tables.kinds import is_named_id
from evokern._tables.names import find_column, first_few, is_named
from evokern._tables.spellings import FAILED, NO_RESULT, PENDING
from evokern._tables.table import LEFT_OUT, Kind

_FEWEST_RUNS = 3  # for a model


@dataclass(frozen=True, eq=False)
class Sheet:
    file: TableFile
    columns: ColumnOptions  # with its targets by name
    layout: list[str]  # its own columns, without predictions
    wanted: str | None  # the goal, if the results are classes

    @classmethod
    def read(cls, path: str, reading: FileOptions, options: RunOptions, categories: Collection[str] = ()) -> "Sheet":
        if not options.target:
            raise ValueError("Name the column of results with --target.")
        roles = {name: getattr(options, name) for name in ("target", "drop", "kind", "descriptors", "weight", "std")}
        wanted = _wanted_class(path, reading, options)
        columns = ColumnOptions(**roles, task="regression" if wanted is None else "classification")
        kinds = dict.fromkeys(categories, "category") | dict.fromkeys(options.target, "number")
        file = read(path, reading, kinds | declared_kinds(columns))
        names = file.format.names
        targets = [names[find_column(key, names)] for key in options.target]
        chances = _chances_among(names)
        added = (*_predictions_among(names), *chances, *{"prediction"}.intersection(names if chances else ()))
        pasted = [name for name in added if name not in targets]
        columns = replace(columns, target=targets, drop=[*(options.drop or ()), *pasted])
        file = replace(file, overrides=_campaign_kinds(file) | file.overrides)
        return cls(file, columns, [name for name in names if name not in pasted], wanted)

    @property
    def lack(self) -> str | None:
        """Why the runs cannot guide the next ones yet."""
        results = self.finished.written[self.columns.target[0]]
        if len(results) < _FEWEST_RUNS:
            return f"{counted(len(results), 'result')} cannot give a model"
        if self.wanted is None:
            return None
        classes = {level.strip().casefold() for level in to_levels(results)}
        if self.wanted.casefold() not in {*classes, "explore"}:
            return f"No run has given {self.wanted!r} yet"
        return "All the results are the same" if len(classes) == 1 else None

    @property
    def finished(self) -> TableFile:
        return replace(self.file, frame=self.file.frame[self._has_result], written=self.file.written[self._has_result])

    @property
    def pending(self) -> pd.DataFrame:
        return self.file.frame[~self._has_result & ~self._says(FAILED)]

    @property
    def failed(self) -> pd.DataFrame:
        return self.file.frame[~self._has_result & self._says(FAILED)]

    def laid_out(self, experiments: pd.DataFrame, chosen: Collection[str] = ()) -> pd.DataFrame:
        """In the sheet's own columns, so that pasting them below it leaves the results blank.

        Dates and blocks are those of new runs, unless they are among the columns whose values the user has `chosen`.
        """
        rows = experiments.reindex(columns=list(dict.fromkeys([*self.layout, *experiments.columns])))
        kinds = dict(zip(self.file.format.names, self.file.format.kinds, strict=True)) | self.file.overrides
        held = []
        for name in (name for name in self.layout if name not in (*self.columns.target, *chosen)):
            column = self.file.frame[name]
            is_whole = column.dtype.kind in "iuf" and column.notna().any() and (column.dropna() % 1 == 0).all()
            is_record = kinds[name] in LEFT_OUT and (is_named(name, POINT_NAME) or _is_remark(name))
            if column.dtype.kind == "M" or is_record:
                held += [name] * (kinds[name] == "date")
                rows[name] = None
            elif column.nunique(dropna=False) == 1:
                rows[name] = rows[name].where(rows[name].notna(), column.iloc[0])
            elif kinds[name] != "id" and is_block(name, column):
                held.append(name)
                rows[name] = int(column.max()) + 1 if is_whole and not is_named(name, DAY_NAME) else None
            elif is_whole and rows[name].isna().all() and (kinds[name] == "id" or _counts_up(column)):
                rows[name] = int(column.max()) + 1 + np.arange(len(rows))
        if held := [name for name in held if name in experiments and experiments[name].nunique() == 1]:
            tell(
                f"The predictions hold {first_few(list(map(repr, held)))} as in the latest runs. If such a column is a"
                " setting that you choose, give it --bounds."
            )
        return rounded_predictions(rows)

    @property
    def _has_result(self) -> pd.Series:
        return self.file.frame[self.columns.target].notna().any(axis=1) & ~(self._says(PENDING) & bool(self.wanted))

    def _says(self, word: str) -> pd.Series:
        written = self.file.written[self.columns.target].astype(object)
        return written.map(lambda cell: bool(re.fullmatch(word, str(cell).strip()))).any(axis=1)


def _wanted_class(path: str, reading: FileOptions, options: RunOptions) -> str | None:
    """The goal, if the one target holds words or is declared a category."""
    goal, kinds, (target, *others) = read_class(options), parse_kinds(options.kind), options.target or []
    if others or goal in ("max", "min"):
        return None
    if (is_declared := kinds.get(target) == "category") or path == "-":  # Standard input can be read only once.
        return goal if is_declared else None
    try:
        frame = read_file(path, ReadOptions(**asdict(reading), kinds=kinds)).frame
    except ValueError:  # The next reading knows more of the columns, or else says what is wrong.
        return None
    results = frame.iloc[:, find_column(target, list(frame))].dropna()
    are_classes = results.dtype.kind in "bO" and not results.astype(str).str.fullmatch(NO_RESULT).all()
    return goal if are_classes else None


def _campaign_kinds(file: TableFile) -> dict[str, Kind]:
    """Remarks are never settings, and a column of names that are all different may be a screen of one run each."""
    kinds: dict[str, Kind] = {}
    for name, kind in zip(file.format.names, file.format.kinds, strict=True):
        if file.frame[name].dtype.kind != "O" or kind == "constant":
            continue
        is_label = is_named_id(name) or any(is_named(name, each) for each in (LABEL_NAME, RUN_NAME, POINT_NAME))
        is_unique = file.frame[name].dropna().is_unique
        if _is_remark(name) or (is_label and is_unique):
            kinds[name] = "id"
        elif kind == "id" and not is_label and file.frame[name].notna().all() and not name.startswith("Unnamed"):
            kinds[name] = "category"
    return kinds


def _is_remark(name: str) -> bool:
    return is_named(name, REMARK_NAME) or name.lower() == "status"


def _counts_up(column: pd.Series) -> bool:
    return bool(column.diff().iloc[1:].eq(1).all())


def rounded_predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """Each target's predictions and bounds, with three digits of its narrowest interval."""
    names = _predictions_among(tuple(rows.columns))
    for start in range(0, len(names), 3):
        _, lower, upper = parts = names[start : start + 3]
        if 0 < (width := (rows[upper] - rows[lower]).min()) < np.inf:
            decimals = 2 - int(np.floor(np.log10(width)))
            rows[parts] = rows[parts].map(round, ndigits=decimals, na_action="ignore")
    return rows.round(dict.fromkeys(_chances_among(tuple(rows.columns)), 3))


def _chances_among(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if name in CHANCES or (name.startswith("proba_") and "prediction" in names)]


def _predictions_among(names: tuple[str, ...]) -> list[str]:
    """The columns that `suggest` adds. As inputs they would pass for settings."""
    suffixes = [match[1] for name in names if (match := re.fullmatch(r"prediction(_.*|)", name))]
    sets = [[part + suffix for part in ("prediction", "lower", "upper")] for suffix in suffixes]
    return [name for each in sets if set(each) <= set(names) for name in each]
