"""How well each class is recognised, and by what. Every figure is of real rows, since others may be impossible."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaincinv

from evokern._decisions import confusion
from evokern._explaining.importance import importances
from evokern._explaining.naming import column_names, value_name
from evokern._explaining.summaries import idle_columns
from evokern._model.model import Model
from evokern._report.figures import Panel, image
from evokern._tables.table import ORDERED
from evokern._typing import Floats, Indices
from evokern.plots._classes import draw_by_class

_MOST_CLASSES, _MOST_COLUMNS, _MOST_SIGNS, _MOST_PANELS = 30, 12, 3, 6
_SHUFFLED_ROWS = 1000
_LEAST_LOSS = 0.03  # of probability, for a column to be named
_LEAST_CONTRAST = 0.05  # between the shares of a level in a class and in the others


def accuracy_caveat(model: Model, is_searched: bool) -> str:
    blend = model.blend
    count = len(blend.actual)
    right = count * np.average(blend.actual[np.arange(count), blend.predicted.argmax(axis=1)], 0, blend.row_weights)
    least = np.floor(1000 * betaincinv(max(right, 1e-9), count - right + 1, 0.05)) / 1000  # Clopper and Pearson's
    search = " It may be lower still, because the search chose its kernels on these rows." * is_searched
    return (
        "The share of the variance judges the probabilities, and the share of rows judges only the likeliest class."
        f" Both come from {count:,} rows, each predicted without itself. On new rows of the same kind, the share that"
        f" is right could be as low as {least:.1%} by chance alone.{search}"
    )


def recognition(model: Model, decided: Indices) -> dict[str, Any]:
    assert model.classes is not None
    counts, names = confusion(model.blend, decided), column_names(model)
    columns, losses = _reliance(model)
    rows, signs = [], list[int]()
    for c in np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES]):
        mistakes = np.where(np.arange(len(counts)) == c, 0, counts[c])
        leading = [columns[k] for k in np.argsort(-losses[:, c])[:_MOST_SIGNS] if losses[k, c] > _LEAST_LOSS]
        signs += leading
        rows.append(
            {
                "name": model.classes[c],
                "rows": int(np.count_nonzero(model.blend.actual[:, c])),
                "recall": counts[c, c] / (counts[c].sum() or np.nan),
                "precision": counts[c, c] / (counts[:, c].sum() or np.nan),
                "mistaken_for": model.classes[mistakes.argmax()] if mistakes.any() else None,
                "signs": [(names[j], _contrast(model, j, c)) for j in leading],
            }
        )
    drawn = [j for j in columns if j in signs and model.schema.kinds[j] in (*ORDERED, "category")]
    panels = [Panel(names[j], image(partial(draw_by_class, model, j))) for j in drawn[:_MOST_PANELS]]
    return {"rows": rows, "n_classes": len(counts), "panels": panels}


def _reliance(model: Model) -> tuple[list[int], Floats]:
    """The leading columns, and what shuffling each takes from the probability of each class in its own rows."""
    problem, rng = model.problem, np.random.default_rng(0)
    ranked, idle = np.argsort(-importances(model.blend), kind="stable").tolist(), set(idle_columns(model))
    columns = ([j for j in ranked if j not in idle] or ranked)[:_MOST_COLUMNS]
    rows, donors = (np.resize(rng.permutation(len(problem)), _SHUFFLED_ROWS) for _ in range(2))
    table, other = problem.inputs.table.take(rows), problem.inputs.table.take(rng.permutation(donors))
    shares = problem.targets[rows] * problem.weights[rows, None]
    before, losses = model.predict(table), []
    for j in columns:
        values = np.where(np.arange(len(table.kinds)) == j, other.values, table.values)
        strings = {k: (other if k == j else table).strings[k] for k in table.strings}
        losses.append((shares * (before - model.predict(replace(table, values=values, strings=strings)))).sum(axis=0))
    return columns, np.array(losses) / np.maximum(shares.sum(axis=0), 1e-300)


def _contrast(model: Model, position: int, own: int) -> str:
    """How a column differs between the training rows of a class and the others."""
    problem, kind = model.problem, model.schema.kinds[position]
    values, shares = problem.inputs.table.values[:, position], problem.targets[:, own]
    is_known = ~np.isnan(values)
    values, sides = values[is_known], (problem.weights * np.array([shares, 1 - shares]))[:, is_known]
    if kind not in (*ORDERED, "category") or not sides.any(axis=1).all():
        return ""
    levels, codes = np.unique(values, return_inverse=True)
    if kind == "category" or len(levels) <= 2:
        ours, theirs = (np.bincount(codes, weights) / weights.sum() for weights in sides)
        level = (ours - theirs).argmax()
        if ours[level] - theirs[level] < _LEAST_CONTRAST:
            return "differs little by itself, and counts only together with other columns"
        name = value_name(model, position, levels[level])
        return f"is {name} in {_share(ours[level])} of its rows, against {_share(theirs[level])} of the others"
    ends = (np.quantile(values, [0.1, 0.9], weights=weights, method="inverted_cdf") for weights in sides)
    spans = [" to ".join(value_name(model, position, end, np.ptp(values)) for end in each) for each in ends]
    return f"is mostly {spans[0]}, against {spans[1]} in the others"


def _share(share: float) -> str:
    return "all" if share > 1 - 1e-9 else "none" if share < 1e-9 else f"{np.clip(share, 0.01, 0.99):.0%}"
