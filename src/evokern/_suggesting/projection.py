"""Moving points onto constraints. Distances count in shares of each column's range."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from evokern._expressions.calculus import linear_form
from evokern._suggesting.box import Box
from evokern._suggesting.constraints import Constraint
from evokern._typing import Array, Floats

EXACT = 1e-10

_MOST_STEPS = 25


def satisfies(box: Box, constraints: Sequence[Constraint], points: Floats, slack: float = EXACT) -> Array:
    """Whether each point meets the constraints, or would if its values were off by this share."""
    is_met = np.ones(len(points), dtype=bool)
    for each in constraints:
        sizes = np.maximum(np.abs(points), box.rates(points))[:, each.positions]
        margins = slack * (np.abs(each.gradient(points)[:, each.positions]) * sizes).sum(axis=1)
        is_met &= np.abs(each.shortfall(points)) <= margins
    return is_met


def thinned(box: Box, constraints: Sequence[Constraint], points: Floats) -> Floats:
    """Where too many ingredients are counted, the least are left out."""
    can_vanish = np.array([axis.nearest(np.zeros(1))[0] == 0 for axis in box.axes])
    points, rows = points.copy(), np.arange(len(points))
    for constraint in constraints:
        columns = np.array([position for position in constraint.counted if can_vanish[position]], dtype=np.intp)
        for _ in columns:
            amounts, tried = np.abs(points[:, columns]) / np.maximum(box.span[columns], 1e-300), points.copy()
            tried[rows, columns[np.where(amounts > 0, amounts, np.inf).argmin(axis=1)]] = 0.0
            is_better = np.abs(constraint.shortfall(tried)) < np.abs(constraint.shortfall(points))
            points[is_better] = tried[is_better]
    return points


def projected(box: Box, constraints: Sequence[Constraint], points: Floats, is_movable: Array) -> Floats:
    """By Gauss-Newton steps on all the constraints at once. A column that is pushed to an end stays there."""
    points, rows = points.copy(), np.arange(len(points))
    is_counted = np.isin(np.arange(len(box.axes)), [position for each in constraints for position in each.counted])
    is_free = is_movable & ~(is_counted & (points == 0))
    is_active = np.tile([each.low == each.high for each in constraints], (len(points), 1))
    for _ in range(_MOST_STEPS if is_free.any() else 0):
        if not len(rows := rows[~satisfies(box, constraints, points[rows], EXACT / 1e4)]):
            break
        own = points[rows]
        shortfalls = np.nan_to_num(np.column_stack([each.shortfall(own) for each in constraints]))
        is_active[rows] |= shortfalls != 0
        slopes = np.stack([each.gradient(own) for each in constraints], axis=1) * is_active[rows, :, None]
        slopes *= (box.rates(own) * is_free[rows])[:, None]
        lengths = np.linalg.norm(slopes, axis=2, keepdims=True)
        lengths[lengths == 0] = np.inf
        slopes /= lengths
        system = slopes @ slopes.mT + 1e-12 * np.eye(len(constraints))
        steps = (slopes.mT @ np.linalg.solve(system, shortfalls[..., None] / lengths))[..., 0]
        shares = box.shares(own) + steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True), 1)
        is_free[rows] &= (shares >= 0) & (shares <= 1)
        points[rows] = np.where(steps != 0, box.values(shares), own)
        rows = rows[(points[rows] != own).any(axis=1)]
    return points


def corner(box: Box, constraints: Sequence[Constraint]) -> Floats:
    """A point that meets the straight constraints in whole steps, or none; shape (0 or 1, columns).

    Rounding can miss every such point, where there are few.
    """
    steps = np.array([axis.step for axis in box.axes], dtype=float)
    units, straight = np.where(steps > 0, steps, np.where(box.span > 0, box.span, 1.0)), []
    for each in constraints:
        if form := linear_form(each.expression, len(units)):
            size, start = np.abs(form[0] * units).max(), form[0] @ box.low + form[1]
            straight.append(
                LinearConstraint(form[0] * units / size, (each.low - start) / size, (each.high - start) / size)
            )
    bounds = Bounds(0, np.round(box.span / units))
    found = milp(np.zeros(len(units)), integrality=steps > 0, bounds=bounds, constraints=straight)
    return np.empty((0, len(units))) if found.x is None else (box.low + units * found.x)[None]
