"""An effect in words, with its direction and its size in the user's units."""

from itertools import pairwise

import numpy as np
from scipy.signal import find_peaks

from evokern._explaining.anova import Component
from evokern._explaining.curves import Axis, axis_of, curves, has_axis, most_moved, surface, usual
from evokern._explaining.naming import amount, column_names, listed, output_name, value_name
from evokern._explaining.outputs import Outputs
from evokern._model.model import Model
from evokern._typing import Floats, Indices

_SMALL = 0.15  # of a curve's height: a lesser change is not worth words
_AGREED = 0.8  # of the draws, on the direction of each stretch between turns
_LONG = 0.4  # of a column's range: a shorter level stretch is not


def main_words(model: Model, main: Component) -> str:
    """Such as "strength rises by about 21 from age 3 to 28, then levels off"."""
    (factor,), output, outputs = main.factors, most_moved(main), Outputs(model)
    subject, name = output_name(model, outputs.positions[output]), column_names(model)[factor.lead]
    if not has_axis(factor):
        return f"{subject} varies by about ±{_deviation(model, main)} with {name}"
    axis = axis_of(model, factor)
    drawn = curves(model, main, axis, output)
    curve = drawn[0]
    if not axis.is_continuous:
        low, high = (_at(model, axis, place) for place in (curve.argmin(), curve.argmax()))
        return f"{subject} is about {amount(np.ptp(curve))} higher where {name} is {high} than where it is {low}"
    words = f"{subject} {course(model, axis, drawn)}"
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
    rows, columns = map(usual, axes)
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


def triple_words(model: Model, triple: Component, size: float) -> str:
    names = [column_names(model)[position] for position in triple.term]
    subject = output_name(model, Outputs(model).positions[most_moved(triple)])
    return (
        f"{listed(names)} act together: the way {names[0]} and {names[1]} combine depends on {names[2]},"
        f" which moves {subject} by about {amount(size)}"
    )


def _turns(drawn: Floats) -> tuple[Indices, Indices]:
    """The estimate's peaks, and all its turns, without the wiggles that the draws do not share."""
    curve = drawn[0] / np.ptp(drawn[0])
    for prominence in np.arange(_SMALL, 1, _SMALL):
        peaks, troughs = (find_peaks(sign * curve, prominence=prominence)[0] for sign in (1, -1))
        turns = np.sort(np.concatenate([peaks, troughs]))
        legs = np.sign(np.diff(drawn[:, [0, *turns, -1]]))
        if not len(turns) or (legs[1:] == legs[0]).mean(axis=0).min() >= _AGREED:
            return peaks, turns
    return peaks[:0], turns[:0]


def course(model: Model, axis: Axis, drawn: Floats) -> str:
    """From the estimate of a curve, followed by draws of it."""
    curve = drawn[0]
    name, height, last = column_names(model)[axis.position], np.ptp(curve), len(curve) - 1
    if not height:
        return f"does not change with {name}"
    peaks, turns = _turns(drawn)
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


def _deviation(model: Model, component: Component) -> str:
    output = most_moved(component)
    return amount(Outputs(model).units[output] * np.linalg.norm(component.coefficients[0, ..., output]))
