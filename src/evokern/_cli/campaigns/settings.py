"""From the text of --bounds and --goal to the arguments of `suggest`."""

from contextlib import suppress
from typing import Any

import pandas as pd

from evokern._cli.campaigns.options import RunOptions
from evokern._cli.files import split_setting
from evokern._tables.names import find_column
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, ORDERED


def read_goal(options: RunOptions) -> Any:
    goals = [*["max"] * options.maximize, *["min"] * options.minimize, *(options.goal or ())]
    if goals and all("=" in goal for goal in goals):
        pairs = (split_setting(goal, "--goal", "yield=max") for goal in goals)
        return {name: _number_or_text(goal) for name, goal in pairs}
    if len(goals) > 1:
        raise ValueError("Give one goal for all targets, or name the target of each: --goal yield=max --goal cost=min.")
    return _number_or_text(goals[0]) if goals else "max"


def read_bounds(
    settings: list[str] | None, schema: Schema | None, names: tuple[str, ...] = ()
) -> dict[Any, Any] | None:
    """With a model's `schema`, whose columns have these `names`, levels stay text and may hold a colon."""
    bounds: dict[Any, Any] = {}
    for setting in settings or ():
        name, text = split_setting(setting, "--bounds", "heat=20:80, heat=20:80:5, solvent=water,ethanol or time=2")
        key = name if schema is None else find_column(name, names)
        if key in bounds:
            raise ValueError(f"--bounds names {name!r} twice.")
        if schema is not None and schema.kinds[int(key)] not in (*ORDERED, *LEFT_OUT):
            bounds[key] = [text] if text in schema.levels[int(key)] else _pieces(text, ",")
        elif ":" in text:
            bounds[key] = tuple(_quantity(piece, setting) for piece in _pieces(text, ":"))
        else:
            levels = _pieces(text, ",")
            numbers = list(map(_number_or_text, levels))
            bounds[key] = levels if any(isinstance(each, str) for each in numbers) else numbers
    return bounds or None


def _pieces(text: str, mark: str) -> list[str]:
    return [piece.strip() for piece in text.split(mark)] if text else []


def _quantity(text: str, setting: str) -> Any:
    if not isinstance(number := _number_or_text(text), str):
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
