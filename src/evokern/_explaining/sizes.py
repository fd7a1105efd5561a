"""How far an effect moves the target, from where it is lowest to where it is highest."""

from dataclasses import replace

import numpy as np

from evokern._explaining.anova import Component
from evokern._explaining.curves import axis_of, has_axis, most_moved, usual
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._typing import Floats


def sizes(model: Model, component: Component) -> Floats:
    """The estimate and then the draws, in the target's units. With two levels, this is the classical effect."""
    output, bases = most_moved(component), []
    for factor, basis in zip(component.factors, component.bases, strict=True):
        if has_axis(factor):
            axis = axis_of(model, factor)
            basis = (axis.reading @ basis)[usual(axis) if len(component.factors) > 1 else slice(None)]
        bases.append(basis[:: 1 + len(basis) // 32] if len(component.factors) > 2 else basis)
    coefficients = component.coefficients[..., output]
    heights = coefficients[0]
    for basis in bases:
        heights = np.tensordot(heights, basis, (0, 1))
    ends = []
    for place in (heights.argmax(), heights.argmin()):
        values = coefficients
        for basis, level in zip(bases, np.unravel_index(place, heights.shape), strict=True):
            values = np.tensordot(values, basis[level], (1, 0))
        ends.append(values)
    return Outputs(model).units[output] * (ends[0] - ends[1])


def merged(model: Model, lead: Component, aliases: list[Component]) -> Component:
    """As if all that the formulas credit to any of the aliases belonged to the lead."""
    if not aliases or not (own := sizes(model, lead))[0] > 0:
        return lead
    extra = np.sum([sizes(model, each) for each in aliases], axis=0) / own[0]
    coefficients = lead.coefficients + np.multiply.outer(extra, lead.coefficients[0])
    lent = tuple((1 + extra[0]) * each for each in lead.lent)
    return replace(
        lead, coefficients=coefficients, variances=lead.variances[0] * (own / own[0] + extra) ** 2, lent=lent
    )
