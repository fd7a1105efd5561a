"""Plots of how a search went."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from evokern.plots._style import BLUE, GREY, ORANGE, legend_above, plain, prepared

_SCORE = "Search score (optimistic)"
_MEASURES = {
    "leaf_families": "Kinds of leaf",
    "mean_leaves": "Leaves per kernel",
    "phenotypic_diversity": "Distinct scores",
    "entropy": "Entropy",
    "edit_distance": "Edit distance to the best",
}
_SPECIES = "species_"


def progress(model: Any, *, ax: Axes | None = None) -> Axes:
    """The best score so far and each generation's median score; lower is better."""
    history = _recorded(model, "history_").reindex(columns=["generation", "best_score", "median_score"])
    history, ax = history.replace([np.inf, -np.inf], np.nan), prepared(ax)
    marker = _marker(history)
    ax.plot(history["generation"], history["median_score"], color=GREY, marker=marker, label="Median")
    ax.plot(history["generation"], history["best_score"], color=BLUE, marker=marker, label="Best so far")
    best, medians = history["best_score"].min(), history["median_score"]
    if best > 0 and medians.max() > 20 * best:
        ax.set_yscale("log")
    return _by_generation(ax, _SCORE)


def diversity(model: Any, *, ax: Axes | None = None) -> Axes:
    """By generation, the size of each species, or else the measures of variety that the search recorded."""
    history = _recorded(model, "history_")
    names = diversity_columns(history)
    if not names:
        raise ValueError("This search recorded no diversity; 'auto', 'tree' and 'species' do.")
    ax = prepared(ax)
    for name in names:
        label = _MEASURES.get(name) or plain(name.removeprefix(_SPECIES).replace("_", " ").strip().capitalize())
        ax.plot(history["generation"], history[name], marker=_marker(history), label=label)
    ax.set_ylim(bottom=0)
    return _by_generation(ax, "Members" if names[0].startswith(_SPECIES) else "Diversity")


def front(model: Any, *, ax: Axes | None = None) -> Axes:
    """The leaderboard's scores against size. A line joins the rows that no smaller one beats, marked by row number."""
    board, ax = _recorded(model, "leaderboard_"), prepared(ax)
    board = board[np.isfinite(board["score"])]
    best, blended = board[board["on_front"]].sort_values("size"), board[board["weight"] > 0]
    ax.scatter(board["size"], board["score"], s=16, color=GREY, alpha=0.7, linewidths=0)
    ax.step(best["size"], best["score"], where="post", color=BLUE, marker="o", markersize=4, label="Front")
    ax.scatter(blended["size"], blended["score"], s=80, facecolors="none", edgecolors=ORANGE, label="In the model")
    for row, size, score in zip(best.index, best["size"], best["score"], strict=True):
        ax.annotate(str(row), (size, score), xytext=(-7, -11), textcoords="offset points", color=BLUE, ha="right")
    ax.margins(0.12)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Size of the formula", ylabel=_SCORE)
    legend_above(ax)
    return ax


def diversity_columns(history: pd.DataFrame) -> list[str]:
    return [name for name in history.columns if name in _MEASURES or name.startswith(_SPECIES)]


def _recorded(model: Any, attribute: str) -> pd.DataFrame:
    check_is_fitted(model)
    if not hasattr(model, attribute):
        raise TypeError(f"{type(model).__name__} ran no search; this plot needs an evolved estimator.")
    return getattr(model, attribute)


def _marker(history: pd.DataFrame) -> str:
    return "." if len(history) < 30 else ""


def _by_generation(ax: Axes, label: str) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Generation", ylabel=label)
    legend_above(ax)
    return ax
