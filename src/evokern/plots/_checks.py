"""Plots that show where a model's errors and its stated uncertainty can be trusted."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from evokern._decisions import positive_class
from evokern._explaining.factors import effective_count
from evokern._model.blend import Blend
from evokern._typing import Floats
from evokern.plots._style import BLUE, GREY, check_index, held_out_title, plain, prepared

_MOST_BINS, _ROWS_PER_BIN = 10, 15


def residuals(model: Any, *, output: int = 0, ax: Axes | None = None) -> Axes:
    """A regression's out-of-sample errors against its predictions. A funnel or a bend is something that it missed."""
    check_is_fitted(model)
    if model._model.classes is not None:
        raise TypeError("A classifier has no residuals to draw; use calibration or predictions.")
    blend, output, ax = model._model.blend, check_index("output", output, model._model.width), prepared(ax)
    predicted = blend.predicted[:, output]
    ax.axhline(0, color=GREY, linewidth=1)
    errors = blend.actual[:, output] - predicted
    ax.scatter(predicted, errors, s=12, color=BLUE, alpha=0.5, linewidths=0, rasterized=len(errors) > 1000)
    ax.set(xlabel="Predicted", ylabel="Actual \N{MINUS SIGN} predicted")
    return held_out_title(model, ax)


def calibration(model: Any, *, output: int = 0, positive: object = None, ax: Axes | None = None) -> Axes:
    """What the model states against how often it happens out of sample, with a band for chance (90%).

    For a regression that is the coverage of intervals in proportion to the predicted deviation; for two classes the
    probability of `positive`; and for more the probability of the likeliest class.
    """
    check_is_fitted(model)
    blend, classes, ax = model._model.blend, model._model.classes, prepared(ax)
    if classes is None:
        stated, seen, counts = _coverages(blend, check_index("output", output, model._model.width))
        ax.set(xlabel="Stated coverage", ylabel="Rows covered")
    elif len(classes) == 2 or positive is not None:
        index = positive_class(model, positive)
        stated, seen, counts = _bins(blend.predicted[:, index], blend.actual[:, index], blend.row_weights)
        ax.set(xlabel=f"Stated probability of “{plain(classes[index], 16)}”", ylabel="Rows of that class")
    else:
        likeliest = np.arange(len(blend.actual)), blend.predicted.argmax(axis=1)
        stated, seen, counts = _bins(blend.predicted[likeliest], blend.actual[likeliest], blend.row_weights)
        ax.set(xlabel="Stated probability of the likeliest class", ylabel="Rows of that class")
    reach = ndtri(0.95) * np.sqrt(stated * (1 - stated) / counts)
    ax.fill_between(stated, stated - reach, stated + reach, color=GREY, alpha=0.2, linewidth=0)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=1)
    ax.plot(stated, seen, color=BLUE, marker="o", markersize=4)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return held_out_title(model, ax)


def _coverages(blend: Blend, output: int) -> tuple[Floats, Floats, Floats]:
    stated = np.array([*np.linspace(0.1, 0.9, 9), 0.95, 0.99])
    levels = blend.likelihoods[output].level_of(blend.z_scores[:, output])
    is_covered = np.abs(2 * levels[:, None] - 1) <= stated
    return (
        stated,
        np.average(is_covered, 0, blend.row_weights),
        np.full(len(stated), effective_count(blend.row_weights)),
    )


def _bins(stated: Floats, happened: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    bins = np.array_split(np.argsort(stated), int(np.clip(len(stated) // _ROWS_PER_BIN, 2, _MOST_BINS)))
    bins = [rows for rows in bins if len(rows)]
    means = np.array([np.average([stated[rows], happened[rows]], 1, weights[rows]) for rows in bins])
    return np.clip(means[:, 0], 0, 1), means[:, 1], np.array([effective_count(weights[rows]) for rows in bins])
