"""An effect in the user's units, along the values that the training rows cover."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.interpolate import make_interp_spline

from evokern._explaining.anova import MOST_TWINS, Component, training_rows
from evokern._explaining.factors import FEW_LEVELS, Factor
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._tables.table import ORDERED
from evokern._typing import Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """The values of a factor's leading column. `reading` takes a function of the factor's levels to one of these."""

    position: int
    values: Floats
    weights: Floats
    reading: Floats  # (values, levels)
    is_continuous: bool


def has_axis(factor: Factor) -> bool:
    return factor.lead not in factor.strings and len(factor.positions) <= MOST_TWINS


def axis_of(model: Model, factor: Factor) -> Axis:
    """A continuous column's gaps are left out, and a category keeps its commonest levels."""
    lead, weights = factor.levels[:, 0], factor.weights[0]
    values, places = np.unique(lead, return_inverse=True)
    totals = np.bincount(places, weights).astype(float)
    reading = (places == np.arange(len(values))[:, None]) * weights / totals[:, None]
    is_present = ~np.isnan(values)
    if model.schema.kinds[factor.lead] not in ORDERED or is_present.sum() <= 2:
        kept = np.sort(np.argsort(-totals, kind="stable")[:FEW_LEVELS])
        return Axis(factor.lead, values[kept], totals[kept], reading[kept], False)
    values, totals, reading = values[is_present], totals[is_present], reading[is_present]
    if len(factor.positions) > 1 and len(values) > FEW_LEVELS:  # the other columns make the curve jagged
        smooth = np.linalg.qr(legvander(np.interp(values, values[[0, -1]], [-1, 1]), 5))[0]
        reading = smooth @ (smooth.T @ reading)
    seen = training_rows(model)[0].values[:, factor.lead]
    within = np.clip(values, np.nanmin(seen), np.nanmax(seen))  # a uniform column's levels reach a little further
    return Axis(factor.lead, within, totals, make_interp_spline(values, reading, k=1)(within), True)


def most_moved(component: Component) -> int:
    """Its place among the `Outputs`."""
    squares = component.coefficients[0] ** 2
    return int(squares.reshape(-1, squares.shape[-1]).sum(axis=0).argmax())


def curves(model: Model, main: Component, axis: Axis, output: int) -> Floats:
    """The estimate and then the draws, as departures from the mean prediction; shape (1 + DRAWS, values)."""
    return Outputs(model).units[output] * (main.coefficients[:, :, output] @ (axis.reading @ main.bases[0]).T)


def surface(model: Model, components: list[Component], axes: list[Axis], output: int) -> Floats:
    """The sum of two main effects and, if it follows them, their pair; shape (values of one, of the other)."""
    first, second = (curves(model, main, axis, output)[0] for main, axis in zip(components, axes, strict=False))
    total = first[:, None] + second
    for pair in components[2:]:
        left, right = (axis.reading @ basis for axis, basis in zip(axes, pair.bases, strict=True))
        parts = zip(axes, components, pair.lent, strict=False)
        lent = [axis.reading @ main.bases[0] @ part[:, output] for axis, main, part in parts]
        own = left @ pair.coefficients[0, :, :, output] @ right.T - lent[0][:, None] - lent[1]
        total += Outputs(model).units[output] * own
    return total


def usual(axis: Axis) -> np.ndarray:
    """The places of all but the rarest values, which seldom occur together with another column's."""
    if not axis.is_continuous:
        return np.arange(len(axis.values))
    above = np.cumsum(axis.weights) / axis.weights.sum()
    usual = np.flatnonzero((above > 0.05) & (above - axis.weights / axis.weights.sum() < 0.95))
    return usual if len(usual) > 1 else np.arange(len(axis.values))
