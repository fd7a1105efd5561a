"""Finding a column from what the user called it."""

import difflib
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral
from typing import cast, get_args

from evokern._tables.table import Kind

ColumnKey = str | int
KindOverrides = Mapping[ColumnKey, str] | Mapping[str, str] | Mapping[int, str]


def unnamed(position: int) -> str:
    """The name of a column in a file with no header. Unlike a position, it holds when other columns are removed."""
    return f"column_{position}"


def words_of(name: str) -> str:
    """With "std order" for StdOrder, std_order and Std. order."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def is_named(name: object, pattern: re.Pattern[str]) -> bool:
    return isinstance(name, str) and bool(pattern.fullmatch(words_of(name)))


def first_few(entries: Sequence[str]) -> str:
    """A list for a message."""
    return ", ".join(entries[:8]) + (f" and {len(entries) - 8} more" if len(entries) > 8 else "")


def find_column(key: ColumnKey, labels: Sequence[Hashable]) -> int:
    """The position of a column. Text is a name, or else a position typed on the command line."""
    if isinstance(key, str):
        if key in labels:
            return labels.index(key)
        if not key.removeprefix("-").isdecimal():
            raise ValueError(f"There is no column {key!r}. {_hint(key, labels)}")
    elif not isinstance(key, Integral):
        raise TypeError(f"A column is given by its name or its position, not by {key!r}.")
    if not -len(labels) <= int(key) < len(labels):
        raise ValueError(f"There is no column {key}: positions run from 0 to {len(labels) - 1}.")
    return int(key) % len(labels)


def resolve_kinds(kinds: KindOverrides | None, labels: Sequence[Hashable]) -> dict[int, Kind]:
    """The user's overrides, checked and keyed by position."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise TypeError(f"kinds must map a column's name or position to its kind, not be {kinds!r}.")
    for kind in kinds.values():
        if kind not in get_args(Kind):
            raise ValueError(f"{kind!r} is not a kind of column; choose from {', '.join(get_args(Kind))}.")
    return {find_column(key, labels): cast(Kind, kind) for key, kind in kinds.items()}


def check_distinct(labels: Sequence[Hashable]) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise ValueError(f"Duplicate column name: {count} columns are called {label!r}. Rename all but one.")


def _hint(key: str, labels: Sequence[Hashable]) -> str:
    names = {label.casefold(): label for label in labels if isinstance(label, str)}
    if not names:
        return f"The columns have no names; give a position from 0 to {len(labels) - 1}."
    wanted = key.strip().casefold()
    nearest = difflib.get_close_matches(wanted, names, n=1) or [name for name in names if wanted in name]
    if nearest:
        return f"Did you mean {names[nearest[0]]!r}?"
    shown = ", ".join(map(repr, list(names.values())[:12]))
    return f"The columns are {shown}{', ...' if len(names) > 12 else '.'}"
