"""The effects and the levels as a reader is shown them, in the terminal, a notebook and the report."""

from typing import NamedTuple

import numpy as np

from evokern._explaining.effects import Effect, effects_of
from evokern._explaining.levels import levels_of
from evokern._explaining.naming import column_names, target_names, term_name
from evokern._model.model import Model

_MOST_ALIASES, _MOST_COLUMNS, _MOST_LEVELS, _MOST_LEADS = 3, 3, 40, 4


class Line(NamedTuple):
    """One effect in words. `size`, `interval` and `description` may be empty for a classifier."""

    effect: Effect
    name: str
    aliases: list[str]
    probability: str
    size: str
    interval: str
    description: str


class Levels(NamedTuple):
    """Each row has a level, its mean, the mean's interval and its chance of being the highest, which comes first."""

    column: str
    target: str
    rows: list[tuple[str, str, str, str]]


def notable_effects(model: Model) -> list[Line]:
    """Those that are not noise, largest first."""
    return [_line(model, effect) for effect in effects_of(model) if effect.verdict != "noise"]


def leads_words(model: Model) -> str:
    """For a model that found nothing: the effects that are still likelier than not, if any."""
    if not len(model.census.terms):
        return ""
    lines = sorted(notable_effects(model), key=lambda line: -line.effect.probability)
    named = [f"{' or '.join([line.name, *line.aliases])} ({line.probability})" for line in lines[:_MOST_LEADS]]
    return f"The best leads for further runs, with their probabilities, are: {'; '.join(named)}." if named else ""


def idle_columns(model: Model) -> list[int]:
    """Those that take part in no effect but noise, even as an alias."""
    effects = effects_of(model)
    notable = [term for each in effects if each.verdict != "noise" for term in (each.positions, *each.aliases)]
    columns = {j for each in effects for term in (each.positions, *each.aliases) if len(term) == 1 for j in term}
    return sorted(columns.difference(*notable))


def notable_levels(model: Model) -> list[Levels]:
    """Of a regression's leading categories. Two levels say no more than their effect does."""
    if model.classes is not None:
        return []
    names, table = column_names(model), model.problem.inputs.table
    positions = dict.fromkeys(j for each in effects_of(model) if each.verdict != "noise" for j in each.positions)
    chosen = [
        j for j in positions if table.kinds[j] == "category" and 2 < len(np.unique(table.values[:, j])) <= _MOST_LEVELS
    ]
    found = []
    for j in chosen[:_MOST_COLUMNS]:
        for target, frame in zip(target_names(model), levels_of(model, j, names[j]), strict=True):
            width = float((frame["high"] - frame["low"]).median())
            ranked = frame.sort_values("mean", ascending=False, kind="stable")
            rows = [
                (str(level), *_estimate(mean, low, high, width), chance_name(best))
                for level, (mean, low, high, best) in zip(
                    ranked.index.astype(object).fillna("(missing)"), ranked.to_numpy().tolist(), strict=True
                )
            ]
            found.append(Levels(names[j], target, rows))
    return found


def chance_name(chance: float) -> str:
    """Never 0% or 100%, which no table can show."""
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"


def _line(model: Model, effect: Effect) -> Line:
    aliases = [term_name(model, alias) for alias in effect.aliases]
    if len(aliases) > _MOST_ALIASES:
        aliases[_MOST_ALIASES - 1 :] = [f"{len(aliases) - _MOST_ALIASES + 1} others"]
    details = *_estimate(effect.size, effect.size_low, effect.size_high), effect.description
    # The ends of an interaction may be settings that no row has, and of three classes the words follow only one.
    if model.classes is not None and (len(model.classes) > 2 or len(effect.positions) > 1 or effect.size > 1):
        details = "", "", ""
    elif model.classes is not None:
        details = *_estimate(effect.size, effect.size_low, min(effect.size_high, 1)), effect.description
    return Line(effect, term_name(model, effect.positions), aliases, chance_name(effect.probability), *details)


def _estimate(value: float, low: float, high: float, width: float | None = None) -> tuple[str, str]:
    """A value and its interval, to the digit that shows the interval's `width`."""
    largest = max(abs(low), abs(high), abs(value)) or 1.0
    width = max(high - low if width is None else width, 1e-4 * largest)
    decimals = 1 - int(np.floor(np.log10(width)))
    form = f"z.{max(decimals, 0)}f" if 1e-4 <= largest < 1e9 else f".{max(int(np.log10(largest / width)), 0) + 1}e"
    return f"{value:{form}}", f"{low:{form}} to {high:{form}}"
