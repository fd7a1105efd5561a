"""An effect in words, with its direction and its size in the user's units."""

from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from evokern._explaining.anova import Component
from evokern._explaining.curves import Axis, axis_of, curves, has_axis, most_moved, surface
from evokern._explaining.naming import amount, column_names, listed, output_name, value_name
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._typing import Floats

_SMALL = 0.15  # of a curve's height: a lesser change is not worth words
_LONG = 0.4  # of a column's range: a shorter level stretch is not


def main_words(model: Model, main: Component) -> str:
    """Such as "strength rises by about 21 from age 3 to 28, then levels off"."""
    (factor,), output, outputs = main.factors, most_moved(main), Outputs(model)
    subject, name = output_name(model, outputs.positions[output]), column_names(model)[factor.lead]
    if not has_axis(factor):
        return f"{subject} varies by about ±{_deviation(model, main)} with {name}"
    axis = axis_of(model, factor)
    curve = curves(model, main, axis, output)[0]
    if not axis.is_continuous:
        low, high = (_at(model, axis, place) for place in (curve.argmin(), curve.argmax()))
        return f"{subject} is about {amount(np.ptp(curve))} higher where {name} is {high} than where it is {low}"
    words = f"{subject} {_course(model, axis, curve)}"
    if np.isnan(factor.levels[-1, 0]) and len(factor.positions) == 1:
        at_gap = outputs.units[output] * (main.bases[0][-1] @ main.coefficients[0, :, output])
        if abs(shift := at_gap - np.average(curve, weights=axis.weights)) > np.ptp(curve) / 2:
            words += f"; it is about {amount(abs(shift))} {'higher' if shift > 0 else 'lower'} where {name} is missing"
    return words


def pair_words(model: Model, first: Component, second: Component, pair: Component) -> str:
    """How the effect of the stronger factor differs between the two values of the other where it differs most."""
    output, names = most_moved(pair), [column_names(model)[factor.lead] for factor in pair.factors]
    subject = output_name(model, Outputs(model).positions[output])
    if not all(map(has_axis, pair.factors)):
        return f"{listed(names)} together move {subject} by about ±{_deviation(model, pair)} more than they do apart"
    axes = [axis_of(model, factor) for factor in pair.factors]
    heights = surface(model, [first, second, pair], axes, output)
    if second.variances[0] > first.variances[0]:
        axes, names, heights = axes[::-1], names[::-1], heights.T
    rows, columns = map(_usual, axes)
    inner = heights[np.ix_(rows, columns)]
    inner = inner - inner.mean(axis=0) - inner.mean(axis=1)[:, None] + inner.mean()
    left, _, right = np.linalg.svd(inner, full_matrices=False)
    start, end = np.sort(rows[[left[:, 0].argmin(), left[:, 0].argmax()]])
    places = np.sort(columns[[right[0].argmin(), right[0].argmax()]])
    here, there = (heights[end, places] - heights[start, places]).tolist()
    span = f"from {names[0]} {_at(model, axes[0], start)} to {_at(model, axes[0], end)}"
    contrast = f"by about {amount(abs(there))}" if (here > 0) == (there > 0) else _change(there)
    return (
        f"{span}, {subject} {_change(here)} where {names[1]} is {_at(model, axes[1], places[0])},"
        f" but {contrast} where it is {_at(model, axes[1], places[1])}"
    )


def _course(model: Model, axis: Axis, curve: Floats) -> str:
    name, height, last = column_names(model)[axis.position], np.ptp(curve), len(curve) - 1
    if not height:
        return f"does not change with {name}"
    peaks, troughs = (find_peaks(sign * curve / height, prominence=_SMALL)[0] for sign in (1, -1))
    turns = np.sort(np.concatenate([peaks, troughs]))
    if len(turns) > 3:
        swing, cycles = np.median(np.abs(np.diff(curve[turns]))), np.diff(axis.values[peaks])
        words = f"goes up and down by about {amount(swing)} with {name}"
        if len(cycles) > 1 and np.ptp(cycles) < 2 * _SMALL * cycles.mean():
            words += f", about every {cycles.mean():.3g}{' days' * (model.schema.kinds[axis.position] == 'date')}"
        return words
    if len(turns):
        legs = [
            f"{_change(curve[end] - curve[start])} {f'from {name} {_at(model, axis, 0)} ' * int(start == 0)}"
            f"to {_at(model, axis, end)}"
            for start, end in pairwise([0, *turns, last])
        ]
        return ", then ".join(legs)

    start, end = sorted((int(curve.argmin()), int(curve.argmax())))
    progress, places = (
        (curve - curve[start]) / (curve[end] - curve[start]),
        (axis.values - axis.values[0]) / np.ptp(axis.values),
    )
    leaves, arrives = int(np.flatnonzero(progress <= _SMALL)[-1]), int(np.flatnonzero(progress >= 1 - _SMALL)[0])
    waits, settles = places[leaves] > _LONG, places[arrives] < 1 - _LONG
    start, end = leaves if waits else start, arrives if settles else end
    words = f"{_change(curve[end] - curve[start])} from {name} {_at(model, axis, start)} to {_at(model, axis, end)}"
    return "changes little at first, then " * int(waits) + words + ", then levels off" * int(settles)


def _change(change: float) -> str:
    return f"{'rises' if change > 0 else 'falls'} by about {amount(abs(change))}"


def _at(model: Model, axis: Axis, place: int | np.integer) -> str:
    span = float(np.ptp(axis.values)) if axis.is_continuous else 0.0
    return value_name(model, axis.position, float(axis.values[place]), span)


def _usual(axis: Axis) -> np.ndarray:
    """The places of all but the rarest values, which seldom occur together with another column's."""
    if not axis.is_continuous:
        return np.arange(len(axis.values))
    above = np.cumsum(axis.weights) / axis.weights.sum()
    usual = np.flatnonzero((above > 0.05) & (above - axis.weights / axis.weights.sum() < 0.95))
    return usual if len(usual) > 1 else np.arange(len(axis.values))


def _deviation(model: Model, component: Component) -> str:
    output = most_moved(component)
    return amount(Outputs(model).units[output] * np.linalg.norm(component.coefficients[0, ..., output]))
