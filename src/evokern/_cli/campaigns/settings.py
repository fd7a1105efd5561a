"""From the text of --bounds, --goal and --tolerance to the arguments of `suggest`."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from evokern._cli.campaigns.options import RunOptions
from evokern._cli.files import split_setting
from evokern._suggesting.axes import SCALES
from evokern._tables.cells import ISO_DATE
from evokern._tables.names import find_column
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, ORDERED

_EXAMPLES = "heat=20:80, heat=20:80:5, dose=1e-6:0.1:log, solvent=water,ethanol or time=2"


def read_goal(options: RunOptions) -> Any:
    goals = options.goals
    if goals and all("=" in goal for goal in goals):
        pairs = (split_setting(goal, "--goal", "yield=max") for goal in goals)
        return {name: _number_or_text(goal) for name, goal in pairs}
    if len(goals) > 1:
        raise ValueError("Give one goal for all targets, or name the target of each: --goal yield=max --goal cost=min.")
    return _number_or_text(goals[0]) if goals else "max"


def read_class(options: RunOptions) -> str:
    """The goal as it was typed, so that 01 stays 01."""
    return options.goals[-1].rpartition("=")[2] if options.goals else "max"


def read_tolerances(settings: list[str] | None, names: tuple[str, ...]) -> dict[int, Any]:
    pairs = (split_setting(setting, "--tolerance", "heat=2") for setting in settings or ())
    return {find_column(name, names): _number_or_text(text) for name, text in pairs}


def read_bounds(
    settings: list[str] | None, schema: Schema | None = None, names: tuple[str, ...] = ()
) -> dict[Any, Any] | None:
    """With a model's `schema`, whose columns have these `names`, a category's levels stay text."""
    bounds: dict[Any, Any] = {}
    for setting in settings or ():
        name, text = split_setting(setting, "--bounds", _EXAMPLES)
        key = name if schema is None else find_column(name, names)
        if key in bounds:
            raise ValueError(f"--bounds names {name!r} twice.")
        if schema is not None and schema.kinds[int(key)] not in (*ORDERED, *LEFT_OUT):
            bounds[key] = [text] if text in schema.levels[int(key)] else _pieces(text, ",")
        elif _is_range(text):
            bounds[key] = tuple(_end(piece, setting) for piece in _pieces(text, ":"))
        else:
            bounds[key] = _levels(text)
    return bounds or None


def with_text_levels(settings: list[str] | None) -> list[str]:
    """The columns whose bounds list levels that a reader could take for numbers, such as 01,02 or 1:10,1:20."""
    pairs = (split_setting(setting, "--bounds", _EXAMPLES) for setting in settings or ())
    listed = {name: _levels(text) for name, text in pairs if "," in text and not _is_range(text)}
    return [
        name for name, (first, *_) in listed.items() if isinstance(first, str) and not re.fullmatch(ISO_DATE, first)
    ]


def _is_range(text: str) -> bool:
    """1:1,1:2 lists ratios, while 0,5:1,5 is a range with decimal commas."""
    return ":" in text and (
        "," not in text
        or bool(
            re.fullmatch(r"-?\d+(,\d+)?(:-?\d+(,\d+)?){1,2}", text) and not all(":" in each for each in text.split(","))
        )
    )


def _levels(text: str) -> list[Any]:
    """Numbers, unless that would lose what tells them apart, as in 01,02 or 1.1,1.10."""
    levels = _pieces(text, ",")
    numbers = list(map(_number_or_text, levels))
    are_codes = len(set(numbers)) < len(set(levels)) or any(re.match(r"0\d", level) for level in levels)
    return levels if are_codes or any(isinstance(each, str) for each in numbers) else numbers


def _pieces(text: str, mark: str) -> list[str]:
    return [piece.strip() for piece in text.split(mark)] if text else []


def _end(text: str, setting: str) -> Any:
    if not isinstance(number := _number_or_text(text), str) or text in SCALES:
        return number
    if pd.isna(date := pd.to_datetime(text, format="%Y-%m-%d", errors="coerce")):
        raise ValueError(
            f"A range takes numbers like 0.5 or dates like 2024-12-31, and --bounds {setting} has {text!r}."
        )
    return date


def _number_or_text(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
