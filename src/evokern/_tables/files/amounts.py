"""Numbers that come with more than their digits: a unit, an error, or a power of ten written out."""

import re
from typing import NamedTuple

import pandas as pd

from evokern._tables.files.notation import ANY_DATE, CURRENCY, ERROR, MONTH_NAME, POWER, ROUGHLY
from evokern._tables.spellings import CLOCK

WITH_UNIT = (
    rf"(?P<sign>-?)(?P<before>{CURRENCY}?) *(?P<number>[-+]?[\d.,' ]*\d(?:[eE][-+]?\d+)?) *"
    r"(?P<after>[^\d\s.,+-]\S{0,7}(?: [%C])?)?"
)
SECONDS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86_400,
    "wks?|weeks?": 604_800,
}
PREFIXES = {"p": 1e-12, "n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
METRIC = re.compile(rf"([{''.join(PREFIXES)}]?)(g|[lL]|M|mol|m|s|Pa|bar|V|A|W|J|N|Hz)(/\w+)?")
UNSCALED = re.compile(rf"(?:mol|wt|vol|w/[wv]|v/v)?\.?%|[°o][CF]?|K|rpm|pp[mb]|eq(?:uiv)?\.?|psi|atm|{CURRENCY}")


class Amounts(NamedTuple):
    digits: pd.Series  # A cell in another unit keeps it, and so will be no number.
    unit: str
    factors: pd.Series | None = None  # What brings each cell to `unit`, if the cells have several.


def has_errors(text: pd.Series) -> pd.Series:
    return text.str.contains(rf"\d\D{{0,8}}{ERROR}")


def bare_values(text: pd.Series) -> pd.Series:
    """With 52.5 % for (52.5 ± 0.4) % and ~52.5 %, and 4e-3 for 4 x 10^-3."""
    if not text.str.match(rf".*(?:{ERROR}|{POWER})|{ROUGHLY}|10\^").any():
        return text
    text = text.str.replace(rf"^{ROUGHLY}([-+]?[.,]?\d)", r"\1", regex=True)
    text = text.str.replace(rf"^\((.*\d){ERROR}\)", r"\1", regex=True)
    text = text.str.replace(rf"(\d){ERROR}", r"\1", regex=True)
    text = text.str.replace(rf"(\d[^\d]{{1,8}}?){ERROR}\D*$", r"\1", regex=True)  # Each has the unit.
    text = text.str.replace("\N{MINUS SIGN}", "-").str.replace(r"^10\^", "1*10^", regex=True)
    return text.str.replace(rf"(\d){POWER}", r"\1e\2\3", regex=True)


def are_measured(text: pd.Series) -> bool:
    """Whether most cells end in a well-known unit, as 40 °C does and the label 2A or 3g need not."""
    parts = text.head(20).str.extract(rf"^[<>≤≥= ]*{WITH_UNIT}$").fillna("")
    is_known = (parts["before"] + parts["after"]).map(_is_known).astype(bool)
    return bool((is_known & ~text.head(20).str.fullmatch(r"\d+[a-gi-zA-Z]")).mean() > 0.5)


def split_units(text: pd.Series, remembered: str = "") -> Amounts:
    """Remove the currency or the unit of most cells. Multiples of one unit are brought to the smallest of them."""
    head = text.head(20)
    is_date = head.str.fullmatch(rf"(?:{ANY_DATE}|{CLOCK}|\d\d?/0\d|\d\d? ?{MONTH_NAME})", case=False)
    if not (head.str.fullmatch(WITH_UNIT) & ~is_date).mean() > 0.5:  # Dates in one month all end alike.
        return Amounts(text, "")
    parts = text.str.extract(f"^{WITH_UNIT}$").fillna("")
    units, digits = (parts["before"] + parts["after"]).str.replace(" ", ""), parts["sign"] + parts["number"]
    scales = {unit: _scale(unit) for unit in units[units != ""].unique()}
    if len(scales) > 1 and len({quantity for quantity, _ in scales.values()}) == 1:
        is_remembered = _scale(remembered)[0] == next(iter(scales.values()))[0]
        unit = remembered if is_remembered else min(scales, key=scales.__getitem__)
        factors = units.astype(object).map({each: size / _scale(unit)[1] for each, (_, size) in scales.items()})
        factors = factors.astype(float).mask(text == "0", 1.0)  # Any other bare number could be in either unit.
        return Amounts(text.mask(units != "", digits), unit, factors)
    unit = str(units.mode().iloc[0])
    if not unit or 2 * (units == unit).sum() <= len(text):
        return Amounts(text, "")
    return Amounts(text.mask(units == unit, digits), unit)


def mixed_units_note(text: pd.Series) -> str | None:
    """For a column of amounts that is read as labels, because no factor turns its units into one another."""
    units = text.drop_duplicates().str.extract(f"^{WITH_UNIT}$")["after"].fillna("").unique()
    if (
        len(units) < 2
        or not all(_is_known(unit) or not unit for unit in units)
        or not text.str.fullmatch(WITH_UNIT).all()
    ):
        return None
    listed = " and ".join(repr(unit) if unit else "none" for unit in units[:3])
    return f"Column {text.name!r} is not read as numbers, because its units differ: {listed}. Write it in one unit."


def _is_known(unit: str) -> bool:
    unit = unit.replace(" ", "")
    return bool(UNSCALED.fullmatch(unit) or METRIC.fullmatch(unit)) or _scale(unit)[0] == "s"


def _scale(unit: str) -> tuple[str, float]:
    """The base unit, and how many of it this unit is."""
    for spellings, seconds in SECONDS.items():
        if re.fullmatch(rf"(?:{spellings})\.?", unit):
            return "s", seconds
    if match := METRIC.fullmatch(unit):
        return (match[2] + (match[3] or "")).replace("L", "l"), PREFIXES[match[1]]
    return unit, 1.0
