"""Quantities that are written as text in frames and files alike: times, durations and detection limits."""

import datetime

import numpy as np
import pandas as pd

FEWEST_AMOUNTS = 10  # With fewer distinct values, "3 months" and "6 months", or 9:00 and 17:00, are as good as labels.
MOST_NUMBERED_LEVELS = 5

# As a clock, a spreadsheet, pandas or Python writes one: 9:30 PM, 27:00:00, 1 days 03:00:00, -1 day, 23:00:00.
DURATION = (
    r"(?:(?P<days>-?\d{1,5}) days?(?:,? |$))?"
    r"(?:(?P<sign>[-+]?)(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?)?)?"
)
_STOPWATCH = r"[0-5]?\d:[0-5]\d[.,]\d+"  # Only seconds have a fraction, so 12:30.5 has no hours.
_HOURS = r"(?:-?\d{1,5} days?,? )?[-+]?\d{1,6}:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?"
CLOCK = f"(?:{_HOURS}|{_STOPWATCH})"
BOUND = r"(?:[<>]=?|[≤≥]) *"

# What people write in place of a result.
FAILED = (
    r"(?i:(?:run |reaction )?(?:fail(?:ed|ure)?|crash(?:ed)?|aborted|diverged|spilled|spilt|lost|invalid|no result)"
    r"[.!]?(?: ?[(:,-].*)?)"
)
PENDING = (
    r"(?i:pending|tb[adc]|t\.b\.d\.|to ?do|to be (?:run|done|measured)|planned|scheduled|queued|running|ongoing"
    r"|in progress|(?:a?waiting|submitted)(?: [a-z ]+)?"
    r"|not (?:yet )?(?:run|done|measured|tested)(?: yet)?|not yet|\?\?+)"
)
NO_RESULT = rf"(?:{FAILED}|{PENDING})"

_LIMIT = rf"{BOUND}[-+]?[.,]?\d"


def parse_durations(text: pd.Series) -> pd.Series:
    """Durations, with NaT for any cell that is not one. A time of day is the time since midnight."""
    text = text.mask(text.str.fullmatch(_STOPWATCH), "0:" + text.str.replace(r"^(\d):", r"0\1:", regex=True))
    parts = text.str.extract(f"^{DURATION}$").astype("string[pyarrow]").replace("", None)
    days, hours, minutes, seconds = (
        parts[name].str.replace(",", ".").astype("float64[pyarrow]").astype(np.float64)
        for name in ("days", "hours", "minutes", "seconds")
    )
    is_duration, half = days.notna() | hours.notna(), parts["half"].fillna("").str.lower()
    hours = hours.mask((half != "").astype(bool), hours % 12 + 12 * (half == "p").astype(int))
    clock = (3600 * hours + 60 * minutes + seconds.fillna(0)).fillna(0)
    clock = clock.mask(parts["sign"].isin(["-"]), -clock)
    return pd.to_timedelta((86_400 * days.fillna(0) + clock).where(is_duration), unit="s").dt.round("us")


def are_times(text: pd.Series) -> bool:
    """Whether a column is meant as times or durations, though it may have strays."""
    if not text.head(20).str.fullmatch(CLOCK).mean() > 0.5:
        return False
    return bool(text.str.contains(r":\d\d[:.,]").any()) or text.nunique() >= FEWEST_AMOUNTS


def duration_text(duration: datetime.timedelta) -> str:
    """As a spreadsheet shows it, with the hours running past 24."""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    return f"{'-' * (duration.days < 0)}{hours:02}{str(rest)[1:]}"


def without_bounds(text: pd.Series) -> pd.Series:
    """With 0.28 for a reading at a detection limit, such as <0.28."""
    return text.mask(text.str.match(_LIMIT), text.str.replace(f"^{BOUND}", "", regex=True))


def are_readings(text: pd.Series) -> bool:
    """Whether cells such as <0.28 stand among measurements, as opposed to levels such as 1, 2, 3 and >3."""
    is_limit = text.str.match(_LIMIT)
    exact = text[~is_limit & text.str.match(r"[-+]?[.,]?\d")]
    if not is_limit.any():
        return False
    are_varied = exact.nunique() >= min(FEWEST_AMOUNTS, max(4, len(text) / 3))
    return bool(are_varied or exact.str.contains(r"\d[.,]\d").any())


def has_level_none(written: pd.Series, present: pd.Series) -> bool:
    """Whether "none" is a level beside a few numbers that recur, as in none, 1, 2, and not a gap among measurements."""
    distinct = present.nunique()
    if distinct > MOST_NUMBERED_LEVELS or len(present) < 2 * distinct:
        return False
    return bool(written.str.strip().str.lower().isin(["none"]).any())


def limits_note(text: pd.Series) -> str | None:
    """What to tell the user of a column that was read without its bounds, if it has any."""
    limits = text[text.str.match(_LIMIT)]
    if limits.empty:
        return None
    return (
        f"Column {text.name!r} has readings beyond a limit, such as {limits.iloc[0]!r} ({len(limits)} in all), and each"
        " counts as the limit itself. Replace them if another value, such as half the limit, suits better."
    )
