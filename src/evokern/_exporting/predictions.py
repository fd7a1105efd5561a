"""What a blend makes of its networks' outputs, as expressions in a row."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evokern._gp.problem import Response
from evokern._likelihoods.noise_formula import PREDICTION, NoiseFormula
from evokern._likelihoods.softmax import Softmax
from evokern._likelihoods.transforms import TargetMap
from evokern._lowering.features import Row
from evokern._lowering.vectors import CannotLower, Vector, constant, exp, join, less, log, sqrt
from evokern._model.blend import Blend, Member
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._typing import Floats


class _Component(NamedTuple):
    """What one member says of the row, as in `Latent`."""

    outputs: Vector
    held: Vector
    variance: Vector
    noise: Vector


def prediction(blend: Blend, row: Row) -> Vector:
    """As `Blend.predict`."""
    return _mean(blend, [_held(member, row) for member in blend.members]).clip(*blend.bounds)


def deviation(model: Model, row: Row) -> Vector:
    """As `distribution.mean_and_deviation`."""
    return join([_deviation(blend, found) for blend, found in _by_blend(model, row)])


def moments(model: Model, row: Row, *, noise_free: bool) -> tuple[Vector, Vector]:
    """Each target's mean before it is clipped, and its deviation."""
    pairs = _by_blend(model, row)
    means = [_mean(blend, [each.held for each in found]) for blend, found in pairs]
    return join(means), join([_deviation(blend, found, noise_free) for blend, found in pairs])


def mixtures(model: Model, row: Row) -> list[tuple[Vector, Vector]]:
    """For each target, its members' centres and scales, as in `Mixture.of`."""
    return [
        (
            join([each.outputs[c] for each in found]),
            sqrt(join([(each.variance + each.noise)[c] for each in found])) * factor,
        )
        for blend, found in _by_blend(model, row)
        for c, factor in enumerate(blend.inflation)
    ]


def _by_blend(model: Model, row: Row) -> list[tuple[Blend, list[_Component]]]:
    """One blend for all targets; or one for each, moved and widened by what it borrows."""
    if not isinstance(model, Linked):
        return [(model.blend, _components(model.blend, row))]
    blends = [part.blend for part in model.parts]
    own = [_components(blend, row) for blend in blends]
    means = join([_mean(blend, [each.held for each in found]) for blend, found in zip(blends, own, strict=True)])
    doubts = join([_deviation(blend, found, noise_free=True) for blend, found in zip(blends, own, strict=True)])

    def with_borrowed(member: Member, blend: Blend, found: _Component, shares: Floats) -> _Component:
        if not shares.any():
            return found
        slope = _target(member.response, found.held)[1]
        lent = doubts * shares / (slope * blend.inflation)
        shift = means @ shares / slope
        return _Component(found.outputs + shift, found.held + shift, found.variance + (lent * lent).sum(), found.noise)

    def of_target(blend: Blend, found: list[_Component], shares: Floats) -> tuple[Blend, list[_Component]]:
        pairs = zip(blend.members, found, strict=True)
        return blend, [with_borrowed(member, blend, each, shares) for member, each in pairs]

    return list(map(of_target, blends, own, model.borrowings.T))


def _held(member: Member, row: Row) -> Vector:
    return member.network.lowered_outputs(row).clip(member.lowest, member.highest)


def _components(blend: Blend, row: Row) -> list[_Component]:
    on_variance = on_noise = constant(1.0)
    formulas = [each.variation for each in blend.likelihoods]
    if any(each.varies for each in blend.likelihoods):
        predicted = prediction(blend, row)
        exponents = join([_exponent(formula, row, predicted[c]) for c, formula in enumerate(formulas)])
        on_variance = exp(exponents * np.array([formula.reach for formula in formulas]))
        on_noise = exp(exponents + np.array([formula.offset for formula in formulas]))
    return [
        _Component(
            outputs := member.network.lowered_outputs(row),
            outputs.clip(member.lowest, member.highest),
            member.network.lowered_variance(row) * member.amplitude * on_variance,
            on_noise * (member.noise * member.amplitude),
        )
        for _, member in blend.in_turn()
    ]


def _deviation(blend: Blend, components: list[_Component], noise_free: bool = False) -> Vector:
    """As `Likelihood.deviation`, or `Likelihood.doubt`."""
    unit = np.abs(blend.actual).max(axis=0)  # squares of extreme targets would overflow
    unit[unit == 0] = 1
    widening = np.array([each.widening for each in blend.likelihoods])
    between = np.array([float(noise_free or each.is_mixture) for each in blend.likelihoods])
    mean = _mean(blend, [each.held for each in components])

    def variance(member: Member, found: _Component) -> Vector:
        own, slope = _target(member.response, found.held)
        gain = slope * ((blend.inflation if noise_free else widening) / unit)
        within = gain * gain * (found.variance if noise_free else found.variance + found.noise)
        disagreement = (own - mean) / unit
        return within + disagreement * disagreement * between if between.any() else within

    return sqrt(_weighted(blend, map(variance, blend.members, components))) * unit


def _mean(blend: Blend, outputs: list[Vector]) -> Vector:
    return _weighted(blend, map(_predicted, (member.response for member in blend.members), outputs))


def _weighted(blend: Blend, terms: Iterable[Vector]) -> Vector:
    return constant(sum((term * weight for weight, term in zip(blend.weights, terms, strict=True)), 0.0))


def _predicted(response: Response, outputs: Vector) -> Vector:
    if type(response) is not Softmax:
        return _target(response, outputs)[0]
    logits = (outputs * np.array([-1.0, 1.0]) if outputs.length == 1 else outputs) * response.scale + response.offset
    odds = exp(logits - logits.max())
    return odds / odds.sum()


def _target(response: Response, outputs: Vector) -> tuple[Vector, Vector]:
    """As `TargetMap.predict` and `TargetMap.slope`."""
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
