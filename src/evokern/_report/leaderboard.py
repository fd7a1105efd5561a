"""The search and its leaderboard, with one row for each structure of formula."""

from typing import Any

from evokern._report import figures
from evokern.kernels._text.outline import outline, summands
from evokern.search._driver import ENDINGS

_MOST_ROWS = 10


def search_of(model: Any) -> dict[str, Any]:
    board, history = model.leaderboard_, model.history_
    kernels = [finalist.kernel for finalist in model._evolution.finalists]
    objectives = board["target_transform" if "target_transform" in board else "loss"].map(_objective)
    outlines = [" + ".join(sorted(map(outline, summands(kernel)))) for kernel in kernels]
    board = board.assign(row=board.index, outline=outlines + objectives)
    groups = board.sort_values(["weight", "score"], ascending=[False, True]).groupby("outline", sort=False)
    rows = groups.agg(row=("row", "first"), alpha=("alpha", "first"), weight=("weight", "sum"), score=("score", "min"))
    rows = rows.sort_values(["weight", "score"], ascending=[False, True]).reset_index()
    rows = rows[rows["weight"] > 0] if (rows["weight"] > 0).sum() > 1 else rows
    return {
        "name": model.search if isinstance(model.search, str) else type(model.search).__name__,
        "last": history.iloc[-1].to_dict() if len(history) else None,
        "ending": ENDINGS[model.stop_reason_],
        "is_sampled": model._model.census.share > 0,
        "images": figures.search_images(model),
        "rows": [row | {"formula": f"{kernels[row['row']]:.3}"} for row in rows[:_MOST_ROWS].to_dict("records")],
        "rest": rows["weight"][_MOST_ROWS:].sum(),
    }


def _objective(objective: object) -> str:
    if isinstance(objective, str):
        return "" if objective == "squared" else f" ({objective.replace('_', ' ')})"
    return f" (target to the power {objective:g})" if objective and objective == objective else ""
