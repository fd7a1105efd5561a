"""The runs as they were observed: every replicate and every outlier, with the target in its own units."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from evokern._model.model import Model
from evokern._model.runs import training_problem
from evokern._tables.table import Table
from evokern._typing import Floats, Indices

_ROUNDING = 0.015  # of a mixture's total: three thirds are often written as 0.33


class Observed(NamedTuple):
    table: Table
    values: Floats
    weights: Floats


class Mixture(NamedTuple):
    positions: Indices
    total: float


def observed(model: Model, target: int) -> Observed:
    """Of a regression: the rows where this target is known."""
    own, place = (model.parts[target], 0) if model.parts else (model, target)
    problem = own.whole or training_problem(own)
    seen = problem.observations(np.arange(len(problem)))
    table, values = problem.inputs.table.take(seen.rows), seen.targets[:, place]
    if model.loadings is not None:  # a part was fitted to what its target does not borrow
        for lender, share in zip(model.parts, model.loadings[:, target], strict=True):
            if share and lender is not own:
                values = values + share * replace(lender.blend, ranges=()).predict(table)[:, 0]
    return Observed(table, values, seen.weights)


def mixture_in(table: Table) -> Mixture | None:
    """The amounts that add up to the same total in every run, if there are any."""
    values = table.values
    positions = np.flatnonzero(
        (np.array(table.kinds) == "number") & (values >= 0).all(0) & (np.ptp(values, axis=0) > 0)
    )
    if not 2 <= len(positions) < len(np.unique(values[:, positions], axis=0)):  # or some sum is steady by chance
        return None
    amounts = values[:, positions]
    triangle = qr((amounts - amounts.mean(axis=0)) / amounts.std(axis=0), mode="r")[0][: len(positions)]
    parts = positions[np.abs(np.linalg.svd(triangle)[2][-1]) > 0.02]
    totals, least_range = values[:, parts].sum(axis=1), np.ptp(values[:, parts], axis=0).min()
    if len(parts) < 2 or np.ptp(totals) > min(_ROUNDING * totals.max(), least_range / 10):
        return None
    return Mixture(parts, float(np.median(totals)))
