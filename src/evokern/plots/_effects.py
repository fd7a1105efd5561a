"""The plot of one term's effect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern._explaining.effects import effect_of
from evokern._explaining.terms import Terms
from evokern._tables.cells import from_days
from evokern._tables.table import STRINGS
from evokern._typing import Array, Floats
from evokern.plots._style import BLUE, GREY, check_index, column_names, name_ticks, plain, prepared, target_names

_BAND = 1.645  # deviations to each side for 90%


def effect(
    model: Any, term: int = 0, *, column: str | int | None = None, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """A term's mean effect along a column, with a 90% band, over dots for the term's values at training rows.

    Terms are numbered as in `describe_terms`, and the scale is that of `predict_terms`. By default `column` is the one
    that matters most in the term, and `output`, the position of a target or class, is the one that it moves most.
    Text has no axis to move along, and gives a histogram of the term's values.
    """
    check_is_fitted(model)
    terms = Terms.of(model._model)
    term = check_index("term", term, len(terms.kernels))
    positions = terms.leading_columns(term)[0]
    if not len(positions):
        raise ValueError(f"Term {term} is a constant, so it has no effect to draw.")
    position = positions[0] if column is None else terms.member.network.centres.statistics.position(column)
    if position not in positions:
        raise ValueError(f"Term {term} does not use column {column!r}.")
    if output is not None:
        check_index("output", output, len(terms.gain))
    return draw_effect(model, terms, term, position, output, ax=prepared(ax))


def draw_effect(model: Any, terms: Terms, term: int, position: int, output: int | None, *, ax: Axes) -> Axes:
    name, kind = plain(column_names(model)[position], 36), terms.sample.kinds[position]
    if kind in STRINGS:
        output = _most_moved(terms.on_sample[term], terms) if output is None else output
        ax.hist(terms.on_sample[term, :, output], bins=25, color=BLUE)
        ax.set(xlabel=_scale_label(model, terms, output), ylabel=f"Rows of {name}")
        return ax

    found = effect_of(terms, term, position, model._model.best.blend)
    output = _most_moved(found.mean, terms) if output is None else output
    seen = terms.on_sample[term, :, output]
    grid, mean, values = found.grid, found.mean[:, output], terms.sample.values[:, position]
    reach = None if found.deviation is None else _BAND * found.deviation[:, output]
    ax.axhline(0, color=GREY, linewidth=0.6)
    if kind == "category" or len(grid) <= 2:
        levels = model._model.schema.levels[position]
        names = [plain(levels[int(value)] or "(missing)", 14) if levels else f"{value:g}" for value in grid]
        shown = np.isin(values, grid)
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, shown.sum())
        _dots(ax, np.searchsorted(grid, values[shown]) + jitter, seen[shown])
        _levels(ax, names, mean, reach)
    else:
        shown, along = values >= grid[0], from_days if kind == "date" else np.asarray
        _dots(ax, along(values[shown]), seen[shown])
        _curve(ax, along(grid), mean, reach)
    ax.set(xlabel=name, ylabel=_scale_label(model, terms, output))
    return ax


def _most_moved(values: Floats, terms: Terms) -> int:
    return int((values / terms.gain).var(axis=0).argmax())


def _scale_label(model: Any, terms: Terms, output: int) -> str:
    if is_classifier(model):
        is_binary = len(model.classes_) == 2
        return f"{'Log odds' if is_binary else 'Logit'} of “{plain(model.classes_[1 if is_binary else output], 18)}”"
    return f"Effect on {plain(target_names(model)[output], 16)}" + " (log scale)" * (terms.floor is not None)


def _dots(ax: Axes, x: Array, y: Floats) -> None:
    ax.scatter(x, y, s=8, color=GREY, alpha=0.4, linewidths=0)


def _levels(ax: Axes, names: list[str], mean: Floats, reach: Floats | None) -> None:
    ax.errorbar(range(len(names)), mean, reach, fmt="o", color=BLUE, capsize=3)
    name_ticks(ax, range(len(names)), names)
    ax.set_xlim(-0.6, len(names) - 0.4)


def _curve(ax: Axes, grid: Array, mean: Floats, reach: Floats | None) -> None:
    if reach is not None:
        ax.fill_between(grid, mean - reach, mean + reach, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(grid, mean, color=BLUE)
    if grid.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
