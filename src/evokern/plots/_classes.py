"""The plot of how one column differs between the classes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from evokern._explaining.naming import column_names, value_name
from evokern._model.model import Model
from evokern._tables.cells import from_days
from evokern.plots._style import PALETTE, legend_outside, name_ticks, plain

_MOST_DOTS, _MOST_LEVELS = 400, 12


def draw_by_class(model: Model, position: int, *, ax: Axes) -> Axes:
    """The training rows of the commonest classes: a strip of values for each, or their shares of each level."""
    assert model.classes is not None
    problem, kind = model.problem, model.schema.kinds[position]
    values, shares = problem.inputs.table.values[:, position], problem.targets * problem.weights[:, None]
    shown = np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[: len(PALETTE)])
    names = [plain(model.classes[c], 14) for c in shown]
    levels, codes = np.unique(values, return_inverse=True)
    ax.set_xlabel(plain(column_names(model)[position], 36))
    if kind == "category" or len(levels) <= 3:
        counts = np.array([np.bincount(codes, column) for column in shares.T])
        kept = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_LEVELS])
        heights = (counts / counts.sum(axis=0))[np.ix_(shown, kept)]
        stacked = zip(heights, heights.cumsum(axis=0) - heights, PALETTE, strict=False)
        bars = [ax.bar(range(len(kept)), own, bottom=below, color=colour) for own, below, colour in stacked]
        name_ticks(ax, range(len(kept)), [plain(value_name(model, position, x).strip("“”"), 14) for x in levels[kept]])
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_ylabel("Share of the rows")
        legend_outside(ax, bars, names)
        return ax
    rng = np.random.default_rng(0)
    for place, (c, colour) in enumerate(zip(shown, PALETTE, strict=False)):
        own = rng.permutation(values[(shares[:, c] > 0) & ~np.isnan(values)])[: _MOST_DOTS // len(shown)]
        along = from_days(own) if kind == "date" else own
        ax.plot(along, place + rng.uniform(-0.25, 0.25, len(own)), ".", color=colour, alpha=0.6, markeredgewidth=0)
    ax.set_yticks(range(len(shown)), names)
    ax.set_ylim(len(shown) - 0.5, -0.5)
    if kind == "date":
        ax.tick_params("x", labelrotation=30)
    return ax
