"""What a blend makes of its networks' outputs, as expressions in a row."""

from collections.abc import Iterable

import numpy as np

from evokern._inference.calibration import Calibration
from evokern._inference.targets import TargetMap
from evokern._lowering.features import Row
from evokern._lowering.vectors import CannotLower, Vector, constant, exp, join, less, log, sqrt
from evokern._model.blend import Blend, Member
from evokern._model.predictive.formula import PREDICTION, NoiseFormula


def prediction(blend: Blend, row: Row) -> Vector:
    """As `Blend.predict`."""
    return _mean(blend, row).clip(*blend.bounds)


def deviation(blend: Blend, row: Row) -> Vector:
    """As `Components.deviation`."""
    mean, on_variance, on_noise = _mean(blend, row), constant(1.0), constant(1.0)
    if blend.formulas:
        predicted = mean.clip(*blend.bounds)
        exponents = join([_exponent(formula, row, predicted[c]) for c, formula in enumerate(blend.formulas)])
        on_variance = exp(exponents * np.array([formula.reach for formula in blend.formulas]))
        on_noise = exp(exponents + np.array([formula.offset for formula in blend.formulas]))
    unit = np.abs(blend.actual).max(axis=0)  # squares of extreme targets would overflow
    unit[unit == 0] = 1

    def variance(member: Member) -> Vector:
        own, slope = _response(member, row)
        gain, disagreement = slope * (blend.widening * np.sqrt(member.amplitude) / unit), (own - mean) / unit
        within = gain * gain * (member.network.lowered_variance(row) * on_variance + member.noise * on_noise)
        return within + disagreement * disagreement if blend.shapes else within

    return sqrt(_total(weight * variance(member) for weight, member in blend.in_turn())) * unit


def _mean(blend: Blend, row: Row) -> Vector:
    return _total(
        weight * _response(member, row)[0] for weight, member in zip(blend.weights, blend.members, strict=True)
    )


def _total(terms: Iterable[Vector]) -> Vector:
    return constant(sum(terms, 0.0))


def _response(member: Member, row: Row) -> tuple[Vector, Vector]:
    """The member's prediction, and for a regression its slope in the network's outputs."""
    outputs, response = member.network.lowered_outputs(row), member.response
    if type(response) is Calibration:
        logits = (
            outputs * np.array([-1.0, 1.0]) if outputs.length == 1 else outputs
        ) * response.scale + response.offset
        odds = exp(logits - logits.max())
        return odds / odds.sum(), constant(np.nan)
    if type(response) is not TargetMap:
        raise CannotLower(f"the response {type(response).__name__}")
    values = outputs * response.unit + response.centre
    if response.floor is None:
        return values, constant(response.unit)
    inside, exponent, gain = values.clip(*response._ends), response.exponent, response._gain
    logs = log(1 + exponent * inside) / exponent if exponent else inside
    heights, rise = exp(logs), exp(logs * (1 - exponent))
    return (heights + rise * (values - inside)) * gain + response.floor, rise * (response.unit * gain)


def _exponent(formula: NoiseFormula, row: Row, predicted: Vector) -> Vector:
    total = constant(-formula.centre)
    for slope, ramp in zip(formula.slopes, formula.ramps, strict=True):
        x = predicted if ramp.position == PREDICTION else row.unscaled[ramp.position]
        if ramp.start == ramp.stop:
            total += slope * (1 - less(x, ramp.start) - less(ramp.start, x))
        else:
            total += slope * ((x.clip(ramp.start, ramp.stop) - ramp.start) / (ramp.stop - ramp.start))
    return total
