"""The plot of one term's effect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern._explaining.naming import column_names, target_names
from evokern._explaining.term_curves import term_curve
from evokern._explaining.terms import Terms
from evokern._tables.cells import from_days
from evokern._tables.table import STRINGS
from evokern._typing import Array, Floats
from evokern.kernels import Near, Same
from evokern.plots._style import BLUE, GREY, check_index, draw_curve, draw_levels, plain, prepared

_BAND = 1.645  # deviations to each side for 90%


def effect(
    model: Any, term: int = 0, *, column: str | int | None = None, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """A term's mean effect along a column, with a 90% band, over dots for the term's values at training rows.

    Terms are numbered as in `describe_terms`, and the scale is that of `predict_terms`. By default `column` is the one
    that matters most in the term, and `output`, the position of a target or class, is the one that it moves most.
    Text, `Same` and `Near` have no axis to move along, and give a histogram of the term's values.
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
    name, kind = plain(column_names(model._model)[position], 36), terms.sample.kinds[position]
    on_sample = terms.gain * terms.on_sample[term]
    if kind in STRINGS or any(isinstance(leaf, Same | Near) for leaf in terms.kernels[term].leaves()):
        output = _most_moved(on_sample, terms) if output is None else output
        ax.hist(on_sample[:, output], bins=25, color=BLUE)
        ax.set(xlabel=_scale_label(model, terms, output), ylabel=f"Rows of {name}" if kind in STRINGS else "Rows")
        return ax

    found = term_curve(terms, term, position, model._model.best.blend)
    output = _most_moved(found.mean, terms) if output is None else output
    seen = on_sample[:, output]
    grid, mean, values = found.grid, found.mean[:, output], terms.sample.values[:, position]
    reach = None if found.deviation is None else _BAND * found.deviation[:, output]
    ax.axhline(0, color=GREY, linewidth=0.6)
    if kind == "category" or len(grid) <= 2:
        levels = model._model.schema.levels[position]
        names = [plain(levels[int(value)] or "(missing)", 14) if levels else f"{value:g}" for value in grid]
        shown = np.isin(values, grid)
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, shown.sum())
        _dots(ax, np.searchsorted(grid, values[shown]) + jitter, seen[shown])
        draw_levels(ax, names, mean, reach)
    else:
        shown, along = values >= grid[0], from_days if kind == "date" else np.asarray
        _dots(ax, along(values[shown]), seen[shown])
        draw_curve(ax, along(grid), mean, reach)
    ax.set(xlabel=name, ylabel=_scale_label(model, terms, output))
    return ax


def _most_moved(values: Floats, terms: Terms) -> int:
    return int((values / np.where(terms.gain, terms.gain, np.inf)).var(axis=0).argmax())


def _scale_label(model: Any, terms: Terms, output: int) -> str:
    if is_classifier(model):
        is_binary = len(model.classes_) == 2
        return f"{'Log odds' if is_binary else 'Logit'} of “{plain(model.classes_[1 if is_binary else output], 18)}”"
    scale = f" (to the power {terms.exponent:g})" if terms.exponent else " (log scale)" * (terms.floor is not None)
    return f"Effect on {plain(target_names(model._model)[output], 16)}{scale}"


def _dots(ax: Axes, x: Array, y: Floats) -> None:
    ax.scatter(x, y, s=8, color=GREY, alpha=0.4, linewidths=0)
