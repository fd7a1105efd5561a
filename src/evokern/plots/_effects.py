"""Plots of the effects in `describe_effects`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from sklearn.utils.validation import check_is_fitted

from evokern._explaining.anova import Component, training_rows
from evokern._explaining.curves import Axis, axis_of, curves, has_axis, most_moved, surface
from evokern._explaining.effects import COVERAGE, Effect, effects_of
from evokern._explaining.naming import column_names, target_names, term_name, value_name
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._tables.cells import from_days
from evokern._typing import Array, Floats
from evokern.plots._style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    check_index,
    draw_curve,
    draw_levels,
    legend_outside,
    name_ticks,
    plain,
    prepared,
)

_SHADES = LinearSegmentedColormap.from_list("evokern signed", [BLUE, "white", ORANGE])
_MOST_DOTS = 500
_WIDE_GAP, _CLOSE = 1 / 4, 1 / 16  # of a column's range


def main_effect(
    model: Any, column: str | int | None = None, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """How far the prediction lies from its mean along a column, with a 90% band, over ticks for the training rows.

    By default `column` is the one with the largest main effect, and `output`, the position of a target or class, is
    the one that it moves most.
    """
    check_is_fitted(model)
    fitted: Model = model._model
    main = _drawable(fitted, 1)[0] if column is None else _main_of(fitted, column)
    axis, place, ax = _drawn_axis(fitted, main), _place(fitted, main, output), prepared(ax)
    drawn = curves(fitted, main, axis, place)
    low, high = np.quantile(drawn[1:], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=0)
    ax.axhline(0, color=GREY, linewidth=0.6)
    if axis.is_continuous:
        seen = _along(fitted, axis, _seen(fitted, [axis])[:, 0])
        ax.plot(seen, np.full(len(seen), 0.02), "|", color=GREY, alpha=0.6, transform=ax.get_xaxis_transform())
        draw_curve(ax, _along(fitted, axis), drawn[0], (high - low) / 2)
    else:
        draw_levels(ax, _level_names(fitted, axis), drawn[0], (high - low) / 2)
    ax.set(xlabel=_name(fitted, axis), ylabel=_scale_label(fitted, place))
    return ax


def contour(
    model: Any, columns: Sequence[str | int] | None = None, *, output: int | None = None, ax: Axes | None = None
) -> Axes:
    """The joint effect of two columns, their main effects included, under dots for the training rows.

    By default they are the largest pair, or else the two largest main effects. A column with levels gives a line for
    each. `output` is as in `main_effect`.
    """
    check_is_fitted(model)
    fitted: Model = model._model
    parts = _parts(fitted, columns)
    place, axes = _place(fitted, parts[-1], output), [_drawn_axis(fitted, main) for main in parts[:2]]
    heights, ax = surface(fitted, parts, axes, place), prepared(ax)
    is_swapped = columns is not None and fitted.statistics.position(columns[0]) not in parts[0].factors[0].positions
    if (axes[0].is_continuous == axes[1].is_continuous and is_swapped) or axes[1].is_continuous > axes[0].is_continuous:
        axes, heights = axes[::-1], heights.T
    (across, up), label = axes, _scale_label(fitted, place)
    if up.is_continuous:
        grid = _along(fitted, across), _along(fitted, up)
        filled = ax.contourf(*grid, heights.T, 12, cmap=_SHADES, norm=CenteredNorm(), rasterized=True)
        ax.contour(filled, colors=INK, linewidths=0.3, alpha=0.5, linestyles="solid", rasterized=True)
        dots = (_along(fitted, axis, values) for axis, values in zip(axes, _seen(fitted, axes).T, strict=True))
        ax.plot(*dots, ".", markersize=3, color=INK, alpha=0.5)
        ax.figure.colorbar(filled, ax=ax, label=label)
        if any(values.dtype.kind == "M" for values in grid):
            ax.tick_params("x", labelrotation=30)
        ax.set(xlabel=_name(fitted, across), ylabel=_name(fitted, up))
        return ax
    places = _along(fitted, across) if across.is_continuous else np.arange(len(across.values))
    lines = ax.plot(places, heights, marker="" if across.is_continuous else "o")
    for place, line in enumerate(lines):
        line.set(color=PALETTE[place % len(PALETTE)], linestyle="solid" if place < len(PALETTE) else "dashed")
    if not across.is_continuous:
        name_ticks(ax, range(len(places)), _level_names(fitted, across))
    legend_outside(ax, lines, _level_names(fitted, up), plain(column_names(fitted)[up.position], 16))
    ax.set(xlabel=_name(fitted, across), ylabel=label)
    return ax


def is_drawable(model: Model, effect: Effect) -> bool:
    """A pair is drawn with its main effects, so neither may have been merged into an alias."""
    factors = effect.component.factors if effect.component else ()
    mains = {main.factors[0] for main in _components(model, 1)}
    return bool(factors) and all(map(has_axis, factors)) and (len(factors) != 2 or set(factors) <= mains)


def _drawn_axis(model: Model, main: Component) -> Axis:
    """Settings that cluster around a few levels are drawn as those levels, since wiggles within one mean nothing."""
    axis = axis_of(model, main.factors[0])
    gaps = np.diff(axis.values) / np.ptp(axis.values) if axis.is_continuous else np.zeros(1)
    clusters = np.cumsum([0, *(gaps > _WIDE_GAP)])
    spans = np.bincount(clusters[1:], gaps * (gaps <= _WIDE_GAP))
    if not clusters[-1]:
        return axis
    is_joined = (gaps <= _WIDE_GAP) & (spans[clusters[1:]] < _CLOSE)
    groups = np.cumsum([0, *~is_joined])
    totals = np.bincount(groups, axis.weights).astype(float)
    means = (groups == np.arange(len(totals))[:, None]) * axis.weights / totals[:, None]
    return Axis(axis.position, means @ axis.values, totals, means @ axis.reading, True)


def _components(model: Model, size: int) -> list[Component]:
    return [each.component for each in effects_of(model) if each.component and len(each.positions) == size]


def _drawable(model: Model, count: int) -> list[Component]:
    mains = [main for main in _components(model, 1) if has_axis(main.factors[0])]
    if len(mains) < count:
        raise ValueError(f"This plot needs {count} of the model's columns to have an axis, and {len(mains)} have one.")
    return mains[:count]


def _main_of(model: Model, column: str | int) -> Component:
    position = model.statistics.position(column)
    for main in _components(model, 1):
        if position in (factor := main.factors[0]).positions:
            if not has_axis(factor):
                raise ValueError(f"Column {column!r} is text, or moves with many others, so it has no axis.")
            return main
    for effect in effects_of(model):
        if (position,) in effect.aliases:
            lead = term_name(model, effect.positions)
            raise ValueError(f"These runs cannot tell column {column!r} from {lead}, which holds the effect of both.")
        if (position,) == effect.positions and effect.component is None and effect.size:
            raise ValueError(
                f"Column {column!r} is part of a mixture, so it cannot vary alone; see the report's profiler."
            )
    raise ValueError(f"The model makes little or no use of column {column!r}, so it has no effect to draw.")


def _parts(model: Model, columns: Sequence[str | int] | None) -> list[Component]:
    """Two main effects, and their pair if they have one."""
    pairs = [each.component for each in effects_of(model) if each.component and is_drawable(model, each)]
    pairs = [each for each in pairs if len(each.factors) == 2]
    if columns is None:
        mains = [_main_of(model, factor.lead) for factor in pairs[0].factors] if pairs else _drawable(model, 2)
    elif isinstance(columns, str) or len(columns) != 2:
        raise ValueError(f"columns must name two columns; got {columns!r}.")
    else:
        mains = [_main_of(model, column) for column in columns]
    if mains[0] is mains[1]:
        raise ValueError(f"The columns {columns!r} move together, so they have one effect; use main_effect.")
    for pair in pairs:
        if set(pair.factors) == {main.factors[0] for main in mains}:
            return [*(_main_of(model, factor.lead) for factor in pair.factors), pair]
    return mains


def _place(model: Model, component: Component, output: int | None) -> int:
    """Among the `Outputs`, where two classes are one."""
    return most_moved(component) if output is None else check_index("output", output, len(Outputs(model).positions))


def _scale_label(model: Model, place: int) -> str:
    output = Outputs(model).positions[place]
    if model.classes is None:
        return f"Effect on {plain(target_names(model)[output], 22)}"
    return f"Effect on P({plain(model.classes[output], 18)})"


def _name(model: Model, axis: Axis) -> str:
    return plain(column_names(model)[axis.position], 36)


def _level_names(model: Model, axis: Axis) -> list[str]:
    return [plain(value_name(model, axis.position, value).strip("“”"), 14) for value in axis.values]


def _along(model: Model, axis: Axis, values: Floats | None = None) -> Array:
    values = axis.values if values is None else values
    return from_days(values) if model.schema.kinds[axis.position] == "date" else values


def _seen(model: Model, axes: list[Axis]) -> Floats:
    """Some training rows' values, within the range that is drawn."""
    values = training_rows(model)[0].values[:, [axis.position for axis in axes]]
    values = values[:: -(-len(values) // _MOST_DOTS)]
    return values[~np.isnan(values).any(axis=1)]
