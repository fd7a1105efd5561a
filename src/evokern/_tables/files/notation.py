"""Numbers and dates as people write them.

A column may have two readings: a decimal point or comma, the day or the month first. Each function here returns
every reading, with NaN for the cells that it cannot explain, and leaves the choice to the caller.
"""

import re
from typing import Any

import pandas as pd

from evokern._tables.cells import ISO_DATE, parse_numbers, to_utc
from evokern._tables.spellings import BOUND, CLOCK

CURRENCY = r"(?:(?:[A-Z][A-Z]?)?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN)"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|(?:t?em|o)ber)?"
TIME = r"(?:(?:,? |T)\d\d?:\d\d.*)?"
NUMERIC_DATE = rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)({TIME})"
YEAR_FIRST_DATE = rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)({TIME})"
NAMED_DAY = (
    rf"(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th)?[-./ ]*{MONTH}[-,/ ]*|{MONTH}[-/ ]\d\d?(?:st|nd|rd|th)?(?:,? |[-/]))"
)
NAMED_DATE = rf"{NAMED_DAY}(?:\d{{4}}|\d\d){TIME}"
SHORT_NAMED_DATE = rf"({NAMED_DAY})(\d\d)({TIME})"
NAMED_MONTH = rf"{MONTH}[- ]\d{{4}}"
SHORT_MONTH = r"((?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))-(\d\d)"  # As a spreadsheet shows a month.
MONTH_FIRST, MONTH_LAST = r"(0?[1-9]|1[0-2])/((?:19|20)\d\d)", r"((?:19|20)\d\d)/(0?[1-9]|1[0-2])"
ANY_DATE = "|".join((ISO_DATE, NUMERIC_DATE, YEAR_FIRST_DATE, NAMED_DATE, NAMED_MONTH, MONTH_FIRST, MONTH_LAST))
CENTURY_TURNS = "69"  # A two-digit year from this one up is in the 1900s, as in POSIX.
MINUS = "\N{MINUS SIGN}"
ERROR = r" ?(?:±|\+/?-) ?[\d.,]*\d(?:[eE][-+]?\d+)?"
POWER = rf" ?[\xd7x*·] ?10(?:(?:\^|\*\*)[({{]?([-+{MINUS}]?\d+)[)}}]?|([-{MINUS}]\d+))"
ROUGHLY = r"(?:[~≈]|ca\.|approx\.?) ?"
DASHES = "\N{EN DASH}\N{EM DASH}"
ZERO_AMOUNT = rf"({CURRENCY}) *[-{DASHES}]|[-{DASHES}] *({CURRENCY})"

_NUMERIC = re.compile(
    rf"(?:{BOUND}|{ROUGHLY})?[-+{MINUS}]?(?:{CURRENCY} *-?)?[.,]?\d[\d.,'\u2019\s]*(?:e[-+]?\d+|d[-+]\d+|{POWER})?"
    rf"(?:%?{ERROR} ?)?(?:%|{CURRENCY}|-)?"
    rf"|\(\d+[.,][\d.,]+%?\) ?{CURRENCY}?|(?:{CURRENCY} *\(|\({CURRENCY})\d[\d.,]*\)|\(\d[\d., ]*{CURRENCY}\)"
    rf"|{ZERO_AMOUNT}|[-+]?inf|true|false|{ANY_DATE}|{CLOCK}",
    re.IGNORECASE,
)


def looks_numeric(cell: str) -> bool:
    """Whether a cell could be a number, a truth value, a time or a date in any notation."""
    return bool(_NUMERIC.fullmatch(cell))


def is_accounting(text: pd.Series) -> bool:
    """Whether a currency stands with an accountant's brackets or dash, as it does in no label."""
    return bool(text.str.fullmatch(rf"(?:{ZERO_AMOUNT}|(?:{CURRENCY} *\(|\({CURRENCY})[\d.,]+\))").any())


def plain_signs(text: pd.Series) -> pd.Series:
    """With -$5 for an accountant's ($5), $(5) and $5-, $0 for $-, and 1e+02 for Fortran's 1D+02."""
    before, amount, after = f"({CURRENCY}?) *", r"([\d.,' ]*\d)", f" *({CURRENCY}|%|)"
    text = text.str.replace("\N{MINUS SIGN}", "-")
    for negative in (rf"\({before}{amount}{after}\)", rf"{before}\( *{amount}\){after}", f"{before}{amount}-{after}"):
        text = text.str.replace(f"^{negative}$", r"-\1\2\3", regex=True)
    text = text.str.replace(f"^(?:{ZERO_AMOUNT})$", r"\1 0\2", regex=True).str.lstrip()
    return text.str.replace(r"^([-+]?[\d.]+)[dD]([-+]\d+)$", r"\1e\2", regex=True)


def number_readings(text: pd.Series) -> dict[str, pd.Series]:
    """The numbers under each decimal mark."""
    text = text.str.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return {".": _numbers(text, ".", ","), ",": _numbers(text, ",", ".")}


def _numbers(text: pd.Series, decimal: str, thousands: str) -> pd.Series:
    groups = rf"[{thousands}' ]"
    whole = rf"[1-9]\d{{0,2}}(?:{groups}\d{{3}})+"
    if thousands == ",":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Lakhs and crores.
    is_grouped = text.str.fullmatch(rf"[-+]?(?:{whole})(?:[{decimal}]\d*)?")
    text = text.mask(is_grouped, text.str.replace(groups, "", regex=True))
    return parse_numbers(text.mask(text.str.contains(thousands, regex=False)).fillna("").str.replace(decimal, "."))


def date_readings(text: pd.Series) -> dict[bool, pd.Series]:
    """The dates with the day first (True) and with the month first (False). Zoned times become UTC."""
    if text.str.fullmatch(SHORT_MONTH).any():
        month = text.str.extract(f"^{SHORT_MONTH}$")
        text = (month[0] + " " + _four_digits(month[1])).fillna(text).astype(text.dtype)
    text = text.where(text.str.fullmatch(f"(?:{ANY_DATE})", case=False))
    if text.str.fullmatch(SHORT_NAMED_DATE, case=False).any():  # The general parser has centuries of its own.
        named = text.str.extract(f"(?i)^{SHORT_NAMED_DATE}$")
        text = (named[0] + _four_digits(named[1]) + named[2]).fillna(text).astype(text.dtype)
    text = text.str.replace(f"^{MONTH_FIRST}$", r"\2-\1-1", regex=True)
    text = text.str.replace(f"^{MONTH_LAST}$", r"\1-\2-1", regex=True)
    text = text.str.replace(f"^{YEAR_FIRST_DATE}$", r"\1-\2-\3\4", regex=True)
    is_numeric = text.str.fullmatch(NUMERIC_DATE).fillna(False)
    others = _dates(text.mask(is_numeric))
    if not is_numeric.any():
        return {True: others, False: others}
    parts = text[is_numeric].str.extract(f"^{NUMERIC_DATE}$")
    first, second, year, time = parts[0].str.zfill(2), parts[1].str.zfill(2), parts[2], parts[3]
    is_short = year.str.len() == 2
    year = year.mask(is_short, _four_digits(year))
    is_dotted = text[is_numeric].str.match(r"\d+\.")
    year = year.mask(is_dotted & is_short & (parts[1].str.len() < 2))  # A version, such as 1.2.10.

    def reading(month: pd.Series, day: pd.Series) -> pd.Series:
        return others.fillna(_dates((year + "-" + month + "-" + day + time).where(month <= "12")))

    day_first = reading(second, first)
    month_first = reading(first, second)
    # Nobody who writes dots puts the month first, unless the days prove it.
    return {True: day_first, False: day_first if is_dotted.all() and day_first.notna().all() else month_first}


def doubtful_year(text: pd.Series) -> Any:
    """The row of a date whose two-digit year may be of the last century, or may be a day; None if there is none."""
    if text.str.fullmatch(SHORT_MONTH).any():
        return text.str.fullmatch(SHORT_MONTH).idxmax()
    dates = text[text.str.match(r"\d\d?[-/. ]\w+[-/. ]\d\d(?:[^\d:]|$)")]
    if dates.empty:
        return None
    parts = dates.str.extract(r"^(\d+)\W\w+\W(\d\d)")
    first, last = parts[0], parts[1]
    if (is_far_ahead := (last >= "40") & (last < CENTURY_TURNS)).any():
        return is_far_ahead.idxmax()
    # Days vary more than years do.
    return dates.index[0] if last.max() <= "31" and last.nunique() > 2 * first.nunique() else None


def _four_digits(year: pd.Series) -> pd.Series:
    return ("20" + year).mask((year >= CENTURY_TURNS).fillna(False), "19" + year)


def _dates(text: pd.Series) -> pd.Series:
    dates = to_utc(text)
    rest = text[dates.isna() & text.notna() & ~text.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)").fillna(False)]
    if len(rest):  # The general parser is slow, and would read a 13th month as a day.
        dates = dates.fillna(pd.to_datetime(rest, format="mixed", errors="coerce", utc=True).dt.as_unit("us"))
    return dates.dt.tz_localize(None)
