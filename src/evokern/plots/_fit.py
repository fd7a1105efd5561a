"""Plots of what a model relies on and how well it predicts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern._decisions import confusion, decisions
from evokern._explaining.naming import column_names
from evokern._typing import Floats
from evokern.plots._style import BLUE, GREY, INK, check_index, held_out_title, name_ticks, plain, prepared

_MOST_COUNTED, _MOST_NAMED = 12, 25  # classes whose cells are written out, and whose names are
_SHADES = LinearSegmentedColormap.from_list("evokern", ["white", BLUE])


def importances(model: Any, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """The largest `top` of `feature_importances_`, as bars."""
    if top < 1:
        raise ValueError(f"top must be at least 1; got {top!r}.")
    shares, names, ax = model.feature_importances_, column_names(model._model), prepared(ax)
    order = np.argsort(-shares, kind="stable")
    shown, rest = order[:top], order[top:]
    bars = ax.barh(range(len(shown)), shares[shown], color=BLUE, height=0.7)
    decimals = int(shares.max() < 0.1)
    ax.bar_label(bars, [f"{share:.{decimals + 1}%}" for share in shares[shown]], padding=3, fontsize="small")
    ax.set_yticks(range(len(shown)), [plain(names[position], 22) for position in shown])
    ax.set_ylim(max(len(shown), 4) - 0.4, -0.6)
    ax.margins(x=0.16)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals))
    ax.set_xlabel(f"Importance ({len(rest):,} more: {shares[rest].sum():.0%})" if len(rest) else "Importance")
    return ax


def predictions(
    model: Any, *, output: int = 0, positive: object = None, threshold: float = 0.5, ax: Axes | None = None
) -> Axes:
    """Out-of-sample predictions for the training rows against the actual values, or their confusion matrix.

    `output` picks one of several targets. Of two classes, `positive` is predicted from a probability of `threshold`
    up. A search chose its kernels on these same rows, so for an evolved model the picture is optimistic.
    """
    check_is_fitted(model)
    blend = model._model.blend
    if is_classifier(model):
        ax = _confusion(confusion(blend, decisions(model, positive, threshold)), model.classes_, prepared(ax))
    else:
        output = check_index("output", output, blend.actual.shape[1])
        ax = _scatter(blend.actual[:, output], blend.predicted[:, output], prepared(ax))
    return held_out_title(model, ax)


def _scatter(actual: Floats, predicted: Floats, ax: Axes) -> Axes:
    ends = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
    ax.plot(ends, ends, color=GREY, linewidth=1)
    ax.scatter(actual, predicted, s=12, color=BLUE, alpha=0.5, linewidths=0, rasterized=len(actual) > 1000)
    ax.set(xlabel="Actual", ylabel="Predicted")
    return ax


def _confusion(counts: Floats, classes: Any, ax: Axes) -> Axes:
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    ax.imshow(shares, cmap=_SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
    if len(classes) <= _MOST_COUNTED:
        for (row, column), count in np.ndenumerate(counts):
            text = f"{count:,.0f}" if counts.max() >= 10 else f"{count:.2g}"
            ax.text(column, row, text, ha="center", va="center", color="white" if shares[row, column] > 0.6 else INK)
    ticks = range(0, len(classes), -(-len(classes) // _MOST_NAMED))
    names = [plain(classes[tick], 16) for tick in ticks]
    name_ticks(ax, ticks, names)
    ax.set_yticks(ticks, names)
    ax.tick_params(length=0, labelsize="x-small" if len(classes) > _MOST_COUNTED else "medium")
    ax.spines[:].set_visible(False)
    ax.set(xlabel="Predicted", ylabel="Actual")
    return ax
