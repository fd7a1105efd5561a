"""Compiled loops over pairs of rows. They release the GIL and are written so that LLVM vectorises them.

`A` and `B` are (features, rows). A tile pairs `A`'s rows from `first_row` with `B`'s from `first_column`. Each
feature's difference is limited to its cap, which makes any two levels of a category equally far apart.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from evokern._typing import Array, Floats

NO_CAP = 1e300

_BLOCK = 256  # columns of a tile handled together, so that their features stay in cache
_MAX_DECAY = 230.0  # stop at 1e-100: smaller entries lead LAPACK into slow subnormal arithmetic
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_LN2 = math.log(2)
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # nowhere to write the cache
        return numba.njit(**_OPTIONS)(function)


@intrinsic
def _float_from_bits(context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(numba.float64))

    return numba.float64(numba.int64), generate


@numba.njit(**_OPTIONS)
def _decay(x: float) -> float:
    """exp(-x) for x >= 0. A call to the C library's exp would keep the loop around it scalar."""
    x = x if x < _MAX_DECAY else _MAX_DECAY
    halvings = np.int32(x * (1 / _LN2) + 0.5)
    rest = halvings * _LN2 - x
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return series * _float_from_bits((1023 - np.int64(halvings)) << 52)  # type: ignore[call-arg]


@numba.njit(**_OPTIONS)
def _gap(a: float, b: float, cap: float, squared: bool) -> float:
    gap = abs(a - b)
    gap = gap if gap < cap else cap
    return gap * (gap if squared else 1.0)


@compiled
def distances(
    A: Floats, B: Floats, caps: Floats, squared: bool, first_row: int, first_column: int, out: Floats
) -> None:
    """out[i, k] = the sum over features of the (squared) difference."""
    n_features = len(caps)
    for start in range(0, out.shape[1], _BLOCK):
        stop = min(start + _BLOCK, out.shape[1])
        low, high = first_column + start, first_column + stop
        for i in range(out.shape[0]):
            row, total = first_row + i, out[i, start:stop]
            for k in range(len(total)):
                total[k] = 0.0
            for f in range(0, n_features - 3, 4):  # four at a time saves loads and stores of the total
                a0, a1, a2, a3 = A[f, row], A[f + 1, row], A[f + 2, row], A[f + 3, row]
                c0, c1, c2, c3 = caps[f], caps[f + 1], caps[f + 2], caps[f + 3]
                b0, b1, b2, b3 = B[f, low:high], B[f + 1, low:high], B[f + 2, low:high], B[f + 3, low:high]
                for k in range(len(total)):
                    pair = _gap(a0, b0[k], c0, squared) + _gap(a1, b1[k], c1, squared)
                    total[k] += pair + _gap(a2, b2[k], c2, squared) + _gap(a3, b3[k], c3, squared)
            for f in range(n_features - n_features % 4, n_features):
                a, cap, b = A[f, row], caps[f], B[f, low:high]
                for k in range(len(total)):
                    total[k] += _gap(a, b[k], cap, squared)


@compiled
def weighted_gaps(
    A: Floats, B: Floats, caps: Floats, squared: bool, first_row: int, first_column: int, weights: Floats, out: Floats
) -> None:
    """out[i, f] = the sum over k of weights[i, k] times feature f's (squared) difference."""
    for f in range(len(caps)):
        cap, b = caps[f], B[f, first_column : first_column + weights.shape[1]]
        for i in range(weights.shape[0]):
            a, weight, total = A[f, first_row + i], weights[i], 0.0
            for k in range(len(weight)):
                total += weight[k] * _gap(a, b[k], cap, squared)
            out[i, f] = total


@compiled
def decay(x: Floats, rate: float, out: Floats) -> None:
    """out = exp(-rate x), on flat arrays."""
    for k in range(len(x)):
        out[k] = _decay(rate * x[k])


@compiled
def matern(squared_distance: Floats, order: int, out: Floats, slope: Floats) -> None:
    """The Matern profile of smoothness order / 2 and its slope in the squared distance, on flat arrays."""
    for k in range(len(out)):
        r = math.sqrt(order * squared_distance[k])
        r = r if r < _MAX_DECAY else _MAX_DECAY  # or the polynomial would outgrow the floor of the falloff
        falloff = _decay(r)
        if order == 1:
            out[k], slope[k] = falloff, -0.5 * falloff / (r + 1e-100)  # at r = 0 the slope multiplies a zero gap
        elif order == 3:
            out[k], slope[k] = (1 + r) * falloff, -1.5 * falloff
        else:
            out[k], slope[k] = (1 + r + r * r * (1 / 3)) * falloff, -(5 / 6) * (1 + r) * falloff


@compiled
def additive(
    A: Floats, B: Floats, caps: Floats, squared: bool, heights: Floats, first_row: int, first_column: int, out: Floats
) -> None:
    """out[i, k] = the sum over columns of height times exp(-gap). Rows 2c and 2c + 1 of A are a value and its flag."""
    low, high = first_column, first_column + out.shape[1]
    for i in range(out.shape[0]):
        total = out[i]
        for k in range(len(total)):
            total[k] = 0.0
        for c in range(len(caps)):
            a, a_flag, cap, height = A[2 * c, first_row + i], A[2 * c + 1, first_row + i], caps[c], heights[c]
            b, b_flag = B[2 * c, low:high], B[2 * c + 1, low:high]
            for k in range(len(total)):
                total[k] += height * _decay(_gap(a, b[k], cap, squared) + _gap(a_flag, b_flag[k], NO_CAP, squared))


@compiled
def additive_moments(
    A: Floats, B: Floats, caps: Floats, squared: bool, first_row: int, first_column: int, weights: Floats, out: Floats
) -> None:
    """out[:, i, c] = the sums over k of weights[i, k] exp(-gap) times the gap, and times 1."""
    low, high = first_column, first_column + weights.shape[1]
    for c in range(len(caps)):
        cap, b, b_flag = caps[c], B[2 * c, low:high], B[2 * c + 1, low:high]
        for i in range(weights.shape[0]):
            a, a_flag, weight = A[2 * c, first_row + i], A[2 * c + 1, first_row + i], weights[i]
            with_gap, plain = 0.0, 0.0
            for k in range(len(weight)):
                gap = _gap(a, b[k], cap, squared) + _gap(a_flag, b_flag[k], NO_CAP, squared)
                term = weight[k] * _decay(gap)
                with_gap += term * gap
                plain += term
            out[0, i, c], out[1, i, c] = with_gap, plain


@compiled
def matching_runs(
    A: Array, B: Array, order: int, first_row: int, first_column: int, heights: Floats, out: Floats
) -> None:
    """out[i, k] = the sum over positions of height times the length, up to `order`, of the match starting there."""
    for i in range(out.shape[0]):
        total, run = out[i], np.zeros(out.shape[1])
        for k in range(len(total)):
            total[k] = 0.0
        for position in range(len(A) - 1, -1, -1):
            a, b, height = A[position, first_row + i], B[position, first_column:], heights[position]
            if a != 0:
                for k in range(len(total)):
                    run[k] = min(run[k] + 1.0, float(order)) if b[k] == a else 0.0
                    total[k] += height * run[k]


@compiled
def weighted_runs(
    A: Array, B: Array, order: int, first_row: int, first_column: int, weights: Floats, out: Floats
) -> None:
    """out[i, position] = the sum over k of weights[i, k] times the length of the match starting there."""
    for i in range(weights.shape[0]):
        weight, run = weights[i], np.zeros(weights.shape[1])
        for position in range(len(A) - 1, -1, -1):
            a, b, total = A[position, first_row + i], B[position, first_column:], 0.0
            if a != 0:
                for k in range(len(weight)):
                    run[k] = min(run[k] + 1.0, float(order)) if b[k] == a else 0.0
                    total += weight[k] * run[k]
            out[i, position] = total
