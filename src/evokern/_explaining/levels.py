"""What each level of a column gives, with the other columns as they were in the runs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evokern._explaining.effects import COVERAGE
from evokern._model.model import Model
from evokern._model.posterior import draws
from evokern._tables.decoding import to_frame
from evokern._tables.table import LEFT_OUT, STRINGS

_MOST_LEVELS, _MOST_ROWS, _DRAWS = 200, 1000, 4000


def levels_of(model: Model, position: int, name: object) -> list[pd.DataFrame]:
    """A frame for each target."""
    table, rng = model.problem.inputs.table, np.random.default_rng(0)
    levels = np.unique(table.values[:, position])
    if table.kinds[position] in (*STRINGS, *LEFT_OUT) or len(levels) > _MOST_LEVELS:
        raise ValueError(
            f"{name!r} has no levels to compare: it is not a category, or a number with up to {_MOST_LEVELS} values."
        )
    rows = rng.permutation(len(table))[: _MOST_ROWS // len(levels)]
    shares, table = model.problem.weights[rows], table.take(np.tile(rows, len(levels)))
    values = table.values.copy()
    values[:, position] = levels.repeat(len(rows))
    table = replace(table, values=values)
    found = np.dstack([model.predict(table), draws(model, table, _DRAWS, rng)])
    means = np.average(found.reshape(len(levels), len(rows), model.width, -1), axis=1, weights=shares)
    frames, first = [], table.take(np.arange(len(levels)) * len(rows))
    index = pd.Index(to_frame(model.schema, first).iloc[:, position], name=name)
    for own in means.transpose(1, 0, 2):
        low, high = np.quantile(own[:, 1:], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=1)
        # A formula that leaves the column out ties all its levels, up to the rounding of a draw.
        is_best = own[:, 1:] >= own[:, 1:].max(axis=0) - 1e-6 * np.max(high - low)
        best = (is_best / is_best.sum(axis=0)).mean(axis=1)
        frames.append(pd.DataFrame({"mean": own[:, 0], "low": low, "high": high, "best": best}, index=index))
    return frames
