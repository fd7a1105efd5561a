"""Daniel's plot, by which an unreplicated two-level design is read."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from evokern._explaining.classical.table import analysis_of
from evokern.plots._style import BLUE, GREY, ORANGE, check_index, plain, prepared


def half_normal(model: Any, *, output: int = 0, ax: Axes | None = None) -> Axes:
    """The sizes of all the effects in an unreplicated two-level design, against those that noise alone would give.

    Effects that are only noise follow the grey line. Those beyond Lenth's 5% margin, which is dashed, are named.
    """
    check_is_fitted(model)
    if model._model.classes is not None:
        raise TypeError("A half-normal plot is of a regression; this model is a classifier.")
    found = analysis_of(model._model, check_index("output", output, model._model.width)).contrasts
    if found is None:
        raise ValueError(
            "A half-normal plot needs an orthogonal two-level design of 8 or more runs, with no replicates."
        )
    order, ax = np.argsort(np.abs(found.effects)), prepared(ax)
    sizes, scores = np.abs(found.effects)[order], ndtri(0.5 + (np.arange(len(order)) + 0.5) / len(order) / 2)
    is_large = sizes > found.margin
    ax.plot([0, scores[-1]], [0, scores[-1] * found.error], color=GREY, linewidth=1)
    ax.axhline(found.margin, color=GREY, linewidth=1, linestyle="dashed")
    ax.scatter(scores, sizes, s=20, color=np.where(is_large, ORANGE, BLUE), zorder=3)
    height, step = 0.0, max(sizes[-1], found.margin) / 16  # so that names of like effects do not overlap
    for place in np.flatnonzero(is_large):
        height = max(sizes[place], height + step)
        name = plain(found.terms[order[place]].name, 30)
        ax.text(scores[place] - 0.05, height, name, ha="right", va="center", fontsize="small")
    ax.set(
        xlabel="Half-normal quantile",
        ylabel="Size of the effect",
        xlim=0,
        ylim=(0, max(height + step, ax.get_ylim()[1])),
    )
    return ax
