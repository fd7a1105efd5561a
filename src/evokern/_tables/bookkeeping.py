"""Columns that record how an experiment went, and that nobody sets: run numbers, remarks, blocks and dates."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from evokern._tables.names import is_named
from evokern._tables.table import Kind
from evokern._typing import Floats

_NUMBERED = r"(?: ?(?:order|num|number|no|nr|id|index|code|name))"
_RUN = rf"run|trial|exp|expt|experiment|entry|test|std|versuch|essai|(?:reaction|rxn|vial){_NUMBERED}"
RUN_NAME = re.compile(rf"(?:{_RUN}){_NUMBERED}?|order")
ORDER_NAME = re.compile(r"(?:std|standard|run|random|randomi[sz]ed) ?order")  # Each replicate may start these again.
POINT_NAME = re.compile(r"cent(?:er|re) ?(?:pt|point)|(?:pt|point|space) ?type|build ?type")  # Minitab, Design-Expert
LABEL_NAME = re.compile(
    rf"(?:name|code|label|ref|reference|notebook|eln|page|file|barcode|sample|specimen|batch|lot|vial|well|pattern"
    rf"|reaction){_NUMBERED}?|.* (?:ref|reference|page)|file ?name"
)
REMARK_NAME = re.compile(r"(?:.* )?(?:note|comment|remark|observation|bemerkung(?:en)?|kommentar|remarque)s?")
MARGIN_NAME = re.compile(r"unnamed \d+")
BLOCK_NAME = re.compile(rf"(?:blocks?|blk|whole plots?|replicates?|rep|repeat|round|session|run|trial){_NUMBERED}?")
DAY_NAME = re.compile(r"(?:.* )?(?:date|datum|timestamp)")  # Whatever it holds, such as serial numbers.
COUNTED_BLOCK_NAME = re.compile(rf"(?:day|week|batch|plate){_NUMBERED}?")  # These may also be settings.
CALENDAR_NAME = re.compile(r"(?:.* )?(?:year|quarter|month|week|day|weekday|hour|season)(?: .*)?")

FEWEST_TEXTS = 50  # With as many sentences, remarks are data to learn from.
MOST_DESIGNED_RUNS, MOST_DESIGNED_LEVELS = 200, 5


def numbers_the_runs(name: str, values: Floats) -> bool:
    """Whether whole numbers, given without their gaps, only say which run a row is, or which kind of design point."""
    if is_named(name, ORDER_NAME) or is_named(name, POINT_NAME):
        return True
    if not (is_named(name, RUN_NAME) or is_named(name, LABEL_NAME)) or len(np.unique(values)) < 0.9 * len(values):
        return False
    return bool(np.median(np.diff(np.sort(values))) <= 2) if len(values) > 1 else False


def labels_the_runs(column: pd.Series, text: pd.Series, kind: Kind) -> bool:
    """The same for a column of words, whose filled cells are `text`. Remarks count too: they follow the result."""
    if is_named(column.name, REMARK_NAME):
        return kind != "text" or len(text) < FEWEST_TEXTS
    if is_named(column.name, MARGIN_NAME):
        return 2 * len(text) < len(column)
    return is_named(column.name, POINT_NAME) or (is_named(column.name, RUN_NAME) and text.is_unique)


def is_block(name: object, values: pd.Series) -> bool:
    """Whether a column tells apart groups of runs that were made one after another."""
    if is_named(name, BLOCK_NAME) or is_named(name, DAY_NAME):
        return True
    if not is_named(name, COUNTED_BLOCK_NAME) or values.dtype.kind not in "iuf":
        return False
    levels = np.unique(values.dropna())
    return 2 * len(levels) <= len(values) and np.array_equal(levels, np.arange(1, len(levels) + 1))


def follows_the_design(days: Floats, others: Mapping[str, pd.Series]) -> bool:
    """Whether the runs of an orthogonal design were made in its own order, so that their dates mimic its factors."""
    is_dated = ~np.isnan(days)
    if len(days) > MOST_DESIGNED_RUNS:
        return False
    codes = [
        pd.factorize(column, sort=column.dtype.kind in "iuf")[0]
        for name, column in others.items()
        if not is_named(name, CALENDAR_NAME) and 1 < column.nunique() <= MOST_DESIGNED_LEVELS
    ]
    if not 2 <= len(codes) < is_dated.sum() / 2 or np.ptp(days[is_dated]) == 0:
        return False
    if np.abs(np.corrcoef(codes) - np.eye(len(codes))).max() > 0.2:
        return False
    factors = np.column_stack([np.ones(len(days)), *codes])[is_dated]
    residuals = days[is_dated] - factors @ np.linalg.lstsq(factors, days[is_dated])[0]
    return bool(residuals.var(ddof=factors.shape[1]) < days[is_dated].var(ddof=1) / 2)
