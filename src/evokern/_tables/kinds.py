"""Telling the kind of a column from its name and its cells."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.bookkeeping import labels_the_runs, numbers_the_runs
from evokern._tables.names import unnamed, words_of
from evokern._tables.spellings import are_readings, are_times, has_level_none, parse_durations, without_bounds
from evokern._tables.table import Kind
from evokern._typing import Floats

NEARLY_UNIQUE = 0.9  # Share of distinct values.
FEWEST_UNNAMED_IDS = 10  # In fewer rows, any column may be unique or count upwards by chance.
MOST_SCREENED = 100  # Up to so many rows, a name that recurs at all is a level that was run again.
MOSTLY_SORTED = 0.9  # Share of neighbouring rows that are in order.
RESIDUES = set("ACDEFGHIKLMNPQRSTVWYX-*")
NUCLEOTIDES = set("ACGTUN-")

# Both match a name that has been split into lower-case words.
ID_NAME = re.compile(
    r"(.* )?(id|uid|uuid|guid|identifier|no|nr)|id .*|(row|record|case|sample|serial) ?(num|number|index|id)?"
    r"|(user|customer|client|patient|subject|student|employee|member|account|order|invoice|product|item)"
    r"(id| ?num| ?number)"
    r"|index|idx|key|unnamed( 0)?|level 0"
)
DATE_NAME = re.compile(r"\b(date|datetime|timestamp|datum|fecha|dob)s?\b")
AXIS_NAME = re.compile(
    r"\b(t|x|y|z|time|timestamp|timestep|date|year|yr|quarter|month|week|day|hour|minute|second|step|period|epoch"
    r"|cycle|iteration|frame|age|lag|pos|position|depth|distance|lat|lon|latitude|longitude)s?\b"
)


def numeric_kinds(numbers: Floats) -> list[Kind]:
    """Number or constant, for all columns at once. One value beside missing cells still tells rows apart."""
    is_constant = (numbers.min(axis=0) == numbers.max(axis=0)) | np.isnan(np.fmin.reduce(numbers, axis=0))
    return ["constant" if constant else "number" for constant in is_constant]


def kind_of(column: pd.Series) -> Kind:
    """The kind of any column, except that row numbers are left to `is_row_label`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category" if column.nunique(dropna=False) > 1 else "constant"
    column = cells.unboxed(column)
    if column.dtype.kind in "biufmM":
        kind: Kind = "date" if column.dtype.kind == "M" else "number"
        return kind if column.nunique(dropna=False) > 1 else "constant"
    strings = pd.Series(cells.to_strings(column), name=column.name, dtype="string[pyarrow]")
    if strings.nunique() <= 1:
        return "constant"
    text = cells.present_text(strings)
    # Lists, enum members and other such objects are labels, known by their text.
    if text.empty or (column.dtype == object and not all(map(pd.api.types.is_scalar, column))):
        return "category"
    if is_code(text):
        return kind_of_words(text)
    if has_level_none(strings, text):
        return "category"
    numbers = cells.parse_numbers(without_bounds(text) if are_readings(text) else text)
    if numbers.notna().all() or (are_times(text) and parse_durations(text).notna().all()):
        return "number"
    dates = cells.parse_iso_dates(text)
    if dates.notna().all():
        return "date"
    if labels_the_runs(column, text, kind := kind_of_words(text)):
        return "id"
    if cells.has_strays(text, numbers) and not is_named_id(column.name):
        cells.refuse_stray(text[numbers.isna()], "numbers")
    if cells.has_strays(text, dates):
        cells.refuse_stray(text[dates.isna()], "dates like 2024-12-31")
    return kind


def is_code(text: pd.Series) -> bool:
    """Whether digits are not a quantity: strings of bits, or zero-padded serial numbers."""
    lengths = text.str.len()
    if text.empty or lengths.min() != lengths.max() or not text.str.fullmatch("[0-9]+").all():
        return False
    is_padded = text.str.startswith("0").any()
    if lengths.min() >= 8 and text.str.fullmatch("[01]+").all():
        return bool(is_padded or lengths.min() > 15)
    if lengths.min() > 15 and is_named_id(text.name):  # More digits than a float holds.
        return True
    is_serial = len(text) >= FEWEST_UNNAMED_IDS and text.is_unique and not _is_named_axis(text.name)
    return bool(is_padded and lengths.min() >= 3 and (is_serial or is_named_id(text.name)))


def kind_of_words(text: pd.Series) -> Kind:
    """Category, text, sequence or id, for strings that are neither numbers nor dates."""
    distinct = text.drop_duplicates()
    share = len(distinct) / len(text)
    if share >= NEARLY_UNIQUE and is_named_id(text.name):
        return "id"
    if share <= 0.5 and len(distinct) <= 50:
        return "category"
    sample = distinct.head(2000)
    if _is_sequence(sample):
        return "sequence" if distinct.str.len().nunique() == 1 else "text"
    if _is_free_text(sample):
        return "text"
    is_unique = share >= (NEARLY_UNIQUE if len(text) > MOST_SCREENED else 1)
    return "id" if is_unique and len(text) >= FEWEST_UNNAMED_IDS else "category"


def is_row_label(name: str, values: Floats, exact: Callable[[], pd.Series]) -> bool:
    """Whether a numeric column of a frame names its rows. `exact` gives its cells, which floats may have merged."""
    is_present = ~np.isnan(values)
    if numbers_the_runs(name, values[is_present]) and _is_whole(values[is_present]):
        return True
    if is_named_id(name):
        return _is_whole(values[is_present]) and exact()[is_present].nunique() >= NEARLY_UNIQUE * is_present.sum()
    if len(values) < FEWEST_UNNAMED_IDS:
        return False
    if name == unnamed(0) and _is_sorted_as_text(values):
        return True
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all()) and not _is_named_axis(name)


def _is_sorted_as_text(values: Floats) -> bool:
    """Whether distinct whole numbers run 1, 10, 11, 2, as keys exported from a database do and quantities do not."""
    if not (_is_whole(values) and 0 <= values.min() <= values.max() < 2**53 and pd.Index(values).is_unique):
        return False
    text = values.astype(np.int64).astype(str)
    rises, falls_in_value = text[1:] > text[:-1], np.diff(values) < 0
    return bool(rises.mean() >= MOSTLY_SORTED and (rises & falls_in_value).sum() >= FEWEST_UNNAMED_IDS)


def may_be_key(column: pd.Series) -> bool:
    """Whether an unnamed first column looks like an id. Incomes look the same, so this is only grounds for a hint."""
    if column.name != unnamed(0) or column.dtype.kind not in "iuf" or len(column) < 5 * FEWEST_UNNAMED_IDS:
        return False
    return column.is_unique and _is_whole(cells.to_numbers(column))


def lookalikes(column: pd.Series) -> tuple[str, str] | None:
    """Two levels that differ only in case, in the form of their characters, or in a final full stop."""
    seen: dict[str, str] = {}
    for level in pd.unique(cells.to_levels(column)):
        plain = unicodedata.normalize("NFKC", level).casefold().strip()
        if (first := seen.setdefault(plain.removesuffix(".") or plain, level)) != level:
            return first, level
    return None


def is_named_id(name: object) -> bool:
    if not isinstance(name, str) or name == "NO":  # Nitric oxide.
        return False
    return name in ("", "#") or bool(ID_NAME.fullmatch(words_of(name)))


def is_named_date(name: object) -> bool:
    return isinstance(name, str) and bool(DATE_NAME.search(words_of(name)))


def _is_named_axis(name: object) -> bool:
    return isinstance(name, str) and bool(AXIS_NAME.search(re.sub(r"\d", "", words_of(name))))


def _is_whole(values: Floats) -> bool:
    return bool((values == np.floor(values)).all())


def _is_sequence(distinct: pd.Series) -> bool:
    symbols = set("".join(distinct))
    alphabet = {symbol.upper() for symbol in symbols}
    lengths = distinct.str.len()
    if lengths.median() < 4:
        return False
    if alphabet <= NUCLEOTIDES or symbols <= RESIDUES or (alphabet <= RESIDUES and lengths.median() >= 15):
        return True
    if lengths.nunique() > 1 or lengths.iloc[0] < 6:
        return False
    # Serial numbers and hashes have equal lengths too, but they hold digits.
    return alphabet <= set("01") or (len(alphabet) <= 24 and not any(s.isdigit() or s.isspace() for s in alphabet))


def _is_free_text(distinct: pd.Series) -> bool:
    """Sentences, in scripts with or without spaces, and line notations such as SMILES."""
    words = distinct.str.count(r"\s+").mean() + 1
    if words >= 4 or (words >= 2.5 and distinct.str.contains(r"\s[a-z]").mean() > 0.8):
        return True
    length = distinct.str.len()
    if distinct.str.contains("[\u0e00-\u0e7f\u3040-\u9fff]").mean() > 0.5:  # Thai, Japanese and Chinese
        return bool(length.median() >= 7)
    if length.nunique() == 1:
        return False
    return bool(length.median() > 40 or (words == 1 and distinct.str.contains(r"[(=\[]").mean() > 0.3))
