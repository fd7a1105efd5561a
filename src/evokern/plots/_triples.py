"""The plot of three columns that act together."""

from itertools import product

import numpy as np
from matplotlib.axes import Axes

from evokern._explaining.anova import Component, training_rows
from evokern._explaining.curves import Axis, axis_of, most_moved, usual
from evokern._explaining.naming import column_names, output_name, value_name
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._tables.cells import from_days
from evokern.plots._style import PALETTE, legend_outside, name_ticks, plain

_MOST_ROWS, _MOST_POINTS = 32, 16
_DASHES = "solid", "dashed", "dotted", "dashdot"


def draw_triple(model: Model, triple: Component, *, ax: Axes) -> Axes:
    """The prediction along one column, averaged over the runs: a colour for the second, and dashes for the third."""
    axes = sorted((axis_of(model, each) for each in triple.factors), key=lambda axis: -len(axis.values))
    across, names = axes[0], column_names(model)
    count = len(across.values)
    places = [np.unique(np.linspace(0, count - 1, _MOST_POINTS).round().astype(int))]
    places += [_few(axes[1], len(PALETTE)), _few(axes[2], len(_DASHES))]
    output = Outputs(model).positions[most_moved(triple)]
    heights = _mean_predictions(model, triple, axes, places)[..., output]

    def label(axis: Axis, place: int) -> str:
        span = float(np.ptp(axis.values)) * axis.is_continuous
        return plain(value_name(model, axis.position, axis.values[place], span).strip("“”"), 10)

    along = across.values[places[0]] if across.is_continuous else places[0]
    along = from_days(along) if across.is_continuous and model.schema.kinds[across.position] == "date" else along
    lines, labels = [], []
    for (i, second), (j, third) in product(enumerate(places[1]), enumerate(places[2])):
        marker = "" if across.is_continuous else "o"
        lines += ax.plot(along, heights[:, i, j], color=PALETTE[i], linestyle=_DASHES[j], marker=marker, markersize=4)
        labels.append(f"{label(axes[1], second)}, {label(axes[2], third)}")
    if not across.is_continuous:
        name_ticks(ax, range(count), [label(across, place) for place in range(count)])
    legend_outside(ax, lines, labels, ",\n".join(plain(names[axis.position], 14) for axis in axes[1:]))
    ax.set(xlabel=plain(names[across.position], 36), ylabel=plain(f"Mean of {output_name(model, output)}", 36))
    return ax


def _few(axis: Axis, most: int) -> np.ndarray:
    """A number's low and high values, or the commonest levels."""
    return usual(axis)[[0, -1]] if axis.is_continuous else np.sort(np.argsort(-axis.weights, kind="stable")[:most])


def _mean_predictions(model: Model, triple: Component, axes: list[Axis], places: list[np.ndarray]) -> np.ndarray:
    """Shape (places of each axis..., outputs). Columns that move with one of the three go along with it."""
    table, weights = training_rows(model)
    rows = np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS]
    grids = np.meshgrid(*places, np.arange(len(rows)), indexing="ij")
    table, factors = table.take(rows[grids[-1].ravel()]), {factor.lead: factor for factor in triple.factors}
    for axis, grid in zip(axes, grids, strict=False):
        table = factors[axis.position].placed(table, axis.reading.argmax(axis=1)[grid.ravel()])
    return np.average(model.predict(table).reshape(*grids[0].shape, -1), axis=-2, weights=weights[rows])
