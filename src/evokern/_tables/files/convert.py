"""From columns of text to columns of numbers, dates and labels, with one notation for the whole file."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evokern._tables import cells
from evokern._tables.files.amounts import Amounts, are_measured, bare_values, has_errors, mixed_units_note, split_units
from evokern._tables.files.notation import (
    date_readings,
    doubtful_year,
    is_accounting,
    number_readings,
    plain_signs,
)
from evokern._tables.files.rows import listed
from evokern._tables.kinds import is_code, is_named_date, is_named_id
from evokern._tables.spellings import (
    BOUND,
    FEWEST_AMOUNTS,
    NO_RESULT,
    are_readings,
    are_times,
    has_level_none,
    limits_note,
    parse_durations,
    without_bounds,
)
from evokern._tables.table import LEFT_OUT, STRINGS, Kind

MULTIPLIERS = ("k", "K", "M", "B", "bn", "mn", "%", "‰")  # Beside 3k, a bare 900 is on another scale.
SERIAL_DAY, SERIAL_ORIGIN = r"[1-6]\d{4}(?:[.,]\d+)?", "1899-12-30"  # A spreadsheet's days, from 1927 to 2091.
COMPACT_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"


@dataclass
class Notation:
    """One either-or choice about a file: as the user gave it, as its columns show it, or as a model remembers it."""

    given: Any
    remembered: Any
    advice: str
    usual: str | None = None  # A mark that is taken at face value while nothing in the file speaks against it.
    shown: set[Any] = field(default_factory=set)

    @property
    def choice(self) -> Any:
        if self.given is not None:
            return self.given
        return next(iter(self.shown)) if len(self.shown) == 1 else self.remembered


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's values under each choice of notation that explains all of its cells."""

    text: pd.Series
    notation: Notation
    values: dict[Any, pd.Series]

    def settle(self) -> pd.Series:
        first, *others = self.values.values()
        if not others or first.equals(others[0]):
            return first
        if self.notation.choice is not None:
            return self.values[self.notation.choice]
        row = (first != others[0]).idxmax()
        if self.notation.usual and self.notation.usual in self.text[row] and not self.notation.shown:
            return self.values[self.notation.usual]
        raise ValueError(
            f"Column {self.text.name!r} is ambiguous: {self.text[row]!r} in row {row} {self.notation.advice}"
        )


@dataclass
class Converter:
    """Converts a file's columns together, since one column can settle the notation of another."""

    decimal: Notation
    dayfirst: Notation
    notes: list[str]
    has_plain_numbers: bool  # A workbook's numeric cells have a point in every locale.
    typed: frozenset[str]  # Its cells of text do not: these are those with a point.
    missing: frozenset[str]  # The labels that stand for no value.
    units: dict[str, str] = field(default_factory=dict)  # Those that were found, by column.
    remembered_units: dict[str, str] = field(default_factory=dict)

    def convert(self, text: pd.DataFrame, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        drafts = {name: self._draft(text[name], kinds.get(name)) for name in text.columns}
        columns = {}
        for name, draft in drafts.items():
            try:
                column = draft.settle() if isinstance(draft, Readings) else draft
            except ValueError:
                if kinds.get(name) not in LEFT_OUT:
                    raise
                column = self._labels(text[name])
            columns[name] = column.reindex(text.index)
            if name not in kinds and column.dtype.kind in "if" and is_named_date(name):
                self._point_out_numbered_days(cells.present_text(text[name]))
            if column.dtype.kind == "M":
                self._point_out_short_years(cells.present_text(text[name]), column)
                columns[name] = self._with_zone(cells.present_text(text[name]), columns[name])
        return pd.DataFrame(columns, index=text.index)

    def _with_zone(self, text: pd.Series, dates: pd.Series) -> pd.Series:
        """Times that were written with a zone keep one, so that a model can tell them from those without."""
        is_zoned = text.str.contains(cells.ZONE)
        if is_zoned.any() and not is_zoned.all():
            self.notes.append(
                f"Column {text.name!r} has times with and without a time zone. Those without, such as"
                f" {text[~is_zoned].iloc[0]!r}, are taken as UTC."
            )
        return dates.dt.tz_localize("UTC") if is_zoned.any() else dates

    def _point_out_numbered_days(self, text: pd.Series) -> None:
        if len(text) and text.str.fullmatch(f"(?:{SERIAL_DAY}|{COMPACT_DAY})").all():
            self.notes.append(
                f"Read column {text.name!r} as numbers, such as {text.iloc[0]}. If they stand for dates, set"
                f" {cells.kind_override(text.name, 'date')}."
            )

    def _point_out_short_years(self, text: pd.Series, dates: pd.Series) -> None:
        if (row := doubtful_year(text)) is not None:
            self.notes.append(
                f"Read {text[row]!r} in column {text.name!r} as {dates[row]:%Y-%m-%d}. If that is wrong, write the"
                " years with four digits."
            )

    def _draft(self, written: pd.Series, kind: Kind | None) -> pd.Series | Readings:
        if kind == "category" or kind in STRINGS:
            return self._labels(written)
        try:
            draft = self._plain_numbers(written, kind) if kind != "date" else None
            if draft is None:
                draft = self._results(written, kind)
        except ValueError:
            if kind not in LEFT_OUT:
                raise
            draft = None
        return self._labels(written) if draft is None else draft

    def _plain_numbers(self, written: pd.Series, kind: Kind | None) -> pd.Series | None:
        """The fast path: a column that Arrow can cast, and that no decimal mark would read otherwise."""
        array = pa.array(written.array)
        array = pc.if_else(pc.equal(array, ""), None, array)
        try:
            numbers = array.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
        with_point = array.filter(pc.match_substring(array, "."))
        if len(with_point) and not self._has_plain_numbers(written):
            may_be_thousands = pc.match_substring_regex(with_point, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
            if self.decimal.given == "," or pc.all(may_be_thousands).as_py():
                return None
            self.decimal.shown.add(".")
        if not len(with_point):
            if kind != "number" and (is_code(written) or _are_long_ids(written)):
                return None
            with suppress(pa.ArrowInvalid):
                whole = array.cast(pa.int64())
                if whole.null_count and pc.any(pc.greater_equal(pc.abs(numbers), 2.0**53)).as_py():
                    return pd.Series(pd.Int64Dtype().__from_arrow__(whole), index=written.index)
                numbers = whole
        return pd.Series(np.asarray(numbers), index=written.index)

    def _has_plain_numbers(self, written: pd.Series) -> bool:
        if not self.typed:
            return self.has_plain_numbers
        return not written[written.str.contains(".", regex=False)].str.strip().isin(self.typed).all()

    def _results(self, written: pd.Series, kind: Kind | None) -> pd.Series | Readings | None:
        """Among numbers and dates, words such as PENDING and failed stand for no value. Elsewhere they are levels."""
        is_word = written.str.strip().str.fullmatch(NO_RESULT)
        draft = self._numbers_or_dates(written.mask(is_word, ""), kind)
        if draft is None or not is_word.any():
            return draft
        if kind not in ("number", "date") and cells.present_text(written[~is_word]).empty:
            return None
        self.notes.append(
            f"Read {written[is_word].iloc[0].strip()!r} in column {written.name!r} as no value"
            f" ({listed(written.index[is_word].to_numpy())})."
        )
        return draft

    def _numbers_or_dates(self, written: pd.Series, kind: Kind | None) -> pd.Series | Readings | None:
        text = cells.present_text(_without_guards(self._with_zeros(written)))
        if text.empty:
            is_missing = kind in ("number", "date") or self._labels(written).isna().all()
            return pd.Series(np.nan, index=written.index) if is_missing else None
        if kind not in ("number", "date") and not text.str.contains(r"(?i)\d|^(?:true|false)$").any():
            return None
        if not pc.all(pc.string_is_ascii(pa.array(text.array))).as_py():
            text = text.str.replace("10([⁻⁰¹²³⁴-⁹])", r"10^\1", regex=True)
            text = text.str.normalize("NFKC").astype(text.dtype)  # Full-width digits and no-break spaces.
        if kind != "date" and _are_truth_values(text):
            return text.str.lower().isin(("true", "1")).astype(bool if len(text) == len(written) else "boolean")
        if kind not in ("number", "date") and (is_code(text) or _are_long_ids(text) or has_level_none(written, text)):
            return None
        if kind != "date" and (durations := _durations(text, is_required=kind == "number")) is not None:
            return durations
        numbers = None if kind == "date" else self._numbers(text, len(written), is_required=kind == "number")
        if numbers is not None:
            return numbers
        if kind == "date":  # Only when told so are 20240131, 2024 and 45322 dates.
            if text.str.fullmatch(SERIAL_DAY).all():
                return _serial_dates(text)
            text = text.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
            text = text.str.replace(r"^(\d{4})$", r"\1-01", regex=True)
        return _possible(text, date_readings(text), self.dayfirst, "dates", is_required=kind == "date")

    def _with_zeros(self, written: pd.Series) -> pd.Series:
        """A spreadsheet's accounting format shows zero as a dash, and saves it with more padding than the numbers."""
        is_zero = written.str.fullmatch(" ?- {3}")
        if not is_zero.any() or written[~is_zero].str.endswith("  ").any():
            return written
        self.notes.append(
            f"Read the dash in column {written.name!r} as an accountant's zero, as in row {is_zero.idxmax()}."
        )
        return written.mask(is_zero, "0")

    def _numbers(self, written: pd.Series, rows: int, is_required: bool) -> Readings | pd.Series | None:
        text = bare_values(written)
        is_measured = not is_named_id(text.name) and are_measured(text)
        has_limits = is_required or are_readings(text) or (is_measured and not text.str.match(BOUND).all())
        text = without_bounds(text) if has_limits else text
        if text.str.fullmatch(r"-?\d{1,18}").all() and text.str.len().max() > 15:  # More digits than a float holds.
            return text.astype("int64[pyarrow]").astype(np.int64 if len(text) == rows else "Int64")
        are_many = text.nunique() >= FEWEST_AMOUNTS and not is_named_id(text.name)
        must_be_amounts = is_required or are_many or is_accounting(text)
        signed, remembered = plain_signs(text), self.remembered_units.get(text.name, "")
        amounts = split_units(signed, remembered) if must_be_amounts or is_measured else Amounts(signed, "")
        values = self._values(amounts, self._has_plain_numbers(written), is_complete=len(text) == rows)
        if is_measured and not is_required and not any(each.notna().all() for each in values.values()):
            self.notes += filter(None, [mixed_units_note(text)])
            if not must_be_amounts:  # Levels such as rt, 40 °C and 60 °C.
                return None
        if not (readings := _possible(written, values, self.decimal, "numbers", is_required)):
            return None
        if amounts.unit in MULTIPLIERS:
            is_bare = ~text.str.contains(amounts.unit, regex=False) & text.str.contains("[1-9]")
            if is_bare.any():
                cells.refuse_stray(text[is_bare], f"numbers that all end in {amounts.unit!r}")
        if amounts.unit:
            self.units[text.name] = amounts.unit
        self._point_out_omissions(written, amounts)
        return readings

    def _values(self, amounts: Amounts, are_plain: bool, is_complete: bool) -> dict[str, pd.Series]:
        """The numbers under each decimal mark."""
        values = number_readings(amounts.digits)
        if are_plain:
            values = {mark: cells.parse_numbers(amounts.digits).fillna(each) for mark, each in values.items()}
        if amounts.factors is not None:  # Rounded, so that 1.1 g is 1100 mg exactly.
            return {mark: (each * amounts.factors).map("{:.12g}".format).astype(float) for mark, each in values.items()}
        if is_complete:
            return {mark: _whole_if_written_so(each, amounts.digits, mark) for mark, each in values.items()}
        return values

    def _point_out_omissions(self, written: pd.Series, amounts: Amounts) -> None:
        name = written.name
        self.notes += filter(None, [limits_note(written)])
        if (with_error := written[has_errors(written)]).size:
            self.notes.append(
                f"Read column {name!r} without the errors, as in {with_error.iloc[0]!r}. To use them, put them in a"
                " column of their own and name it with --std."
            )
        if amounts.factors is not None:
            self.notes.append(f"Column {name!r} has several units, and was converted to {amounts.unit!r}.")
        elif amounts.unit:
            self.notes.append(f"Read column {name!r} as numbers, without the {amounts.unit!r}.")

    def _labels(self, written: pd.Series) -> pd.Series:
        """Stripped text in pandas' usual dtype, with one spelling for accents and spaces."""
        text = _without_guards(written).str.replace("\N{NO-BREAK SPACE}", " ").str.strip().str.normalize("NFC")
        return pd.Series(
            text.mask(text.isin(self.missing)).to_numpy(dtype=object, na_value=np.nan), index=written.index
        )


def _are_truth_values(text: pd.Series) -> bool:
    """Rows that a program added may say 1 and 0 where the others say TRUE and FALSE."""
    text = text.str.lower()
    return bool(text.isin(("true", "false", "1", "0")).all() and text.isin(("true", "false")).any())


def _without_guards(text: pd.Series) -> pd.Series:
    """With -Fe for '-Fe, whose apostrophe only keeps a spreadsheet from taking it for a formula."""
    if not text.str.startswith("'").any():
        return text
    return text.str.replace(r"^'(\s*[=+\-@])", r"\1", regex=True)


def _possible(
    text: pd.Series, values: dict[Any, pd.Series], notation: Notation, expected: str, is_required: bool
) -> Readings | None:
    """Keep the readings that explain every cell. With none, the column has strays or holds something else."""
    if notation.given is not None:
        complete_otherwise = any(each.notna().all() for each in values.values())
        values, is_required = {notation.given: values[notation.given]}, is_required or complete_otherwise
    complete = {choice: each for choice, each in values.items() if each.notna().all()}
    if len(complete) == 1:
        notation.shown.update(complete)
    if complete:
        return Readings(text, notation, complete)
    nearest = max(values.values(), key=pd.Series.count)
    is_mixed = pd.concat(values, axis=1).notna().any(axis=1).all()
    if is_required or (not is_named_id(text.name) and (is_mixed or cells.has_strays(text, nearest))):
        cells.refuse_stray(text[nearest.isna()], f"{expected} in one notation" if is_mixed else expected)
    return None


def _durations(text: pd.Series, is_required: bool) -> pd.Series | None:
    if not (are_times(text) or (is_required and text.str.contains(":", regex=False).any())):
        return None
    durations = parse_durations(text)
    if durations.notna().all():
        return durations
    if not is_named_id(text.name) and durations.notna().any() and (is_required or cells.has_strays(text, durations)):
        cells.refuse_stray(text[durations.isna()], "times like 13:45:00")
    return None


def _are_long_ids(text: pd.Series) -> bool:
    """Whether whole numbers have more digits than any type of number holds, which no measurement has."""
    long = text[text.str.len() > 18]
    if long.empty or not text.str.fullmatch(r"\d*").all():
        return False
    return bool((long.str.strip("0").str.len() > 17).any()) and max(map(int, long.str[:20])) >= 2**63


def _serial_dates(text: pd.Series) -> pd.Series:
    days = cells.parse_numbers(text.str.replace(",", "."))
    return pd.to_datetime(days, unit="D", origin=SERIAL_ORIGIN).dt.round("s")


def _whole_if_written_so(numbers: pd.Series, text: pd.Series, mark: str) -> pd.Series:
    is_whole = (numbers.abs() < 2**53).all() and not text.str.contains(f"[{mark}eE]").any()
    return numbers.astype(np.int64) if is_whole else numbers
