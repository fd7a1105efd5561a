"""Compiled loops over pairs of rows. They release the GIL and are written so that LLVM vectorises them.

`A` and `B` are (features, rows). A tile pairs `A`'s rows from `first_row` with `B`'s from `first_column`. Each
feature's difference is limited to its cap, which makes any two levels of a category equally far apart.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from evokern._runtime.compiling import OPTIONS, compiled
from evokern._typing import Array, Floats

NO_CAP = 1e300

_BLOCK, _FEATURE_BLOCK = 256, 64  # columns of a tile and features handled together, so that they stay in cache
_MAX_DECAY = 230.0  # stop at 1e-100: smaller entries lead LAPACK into slow subnormal arithmetic
_MAX_GROWTH = 709.0  # exp overflows soon after
_TAYLOR = tuple(1 / math.factorial(power) for power in range(1, 13))
_LN2 = math.log(2)


@intrinsic
def _float_from_bits(context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(numba.float64))

    return numba.float64(numba.int64), generate


@numba.njit(**OPTIONS)
def _split_exp(x: float) -> tuple[float, float]:
    """exp(x) as power_of_two * (1 + excess). A call to the C library's exp would keep the loop around it scalar."""
    doublings = np.floor(x * (1 / _LN2) + 0.5)
    r, c = x - doublings * _LN2, _TAYLOR
    r2 = r * r
    # In three parts, so that the processor need not wait for each step's result before the next.
    low = c[0] + c[1] * r + (c[2] + c[3] * r) * r2
    middle = c[4] + c[5] * r + (c[6] + c[7] * r) * r2
    high = c[8] + c[9] * r + (c[10] + c[11] * r) * r2
    power_of_two: float = _float_from_bits((1023 + np.int64(np.int32(doublings))) << 52)  # type: ignore[call-arg]
    return power_of_two, r * (low + (middle + high * (r2 * r2)) * (r2 * r2))


@numba.njit(**OPTIONS)
def _decay(x: float) -> float:
    """exp(-x) for x >= 0."""
    power_of_two, excess = _split_exp(-x if x < _MAX_DECAY else -_MAX_DECAY)
    return power_of_two + power_of_two * excess


@numba.njit(**OPTIONS)
def _gap(a: float, b: float, cap: float, squared: bool) -> float:
    gap = abs(a - b)
    gap = gap if gap < cap else cap
    return gap * (gap if squared else 1.0)


@compiled
def distances(
    A: Floats, B: Floats, caps: Floats, squared: bool, first_row: int, first_column: int, out: Floats
) -> None:
    """out[i, k] = the sum over features of the (squared) difference."""
    plain, capped = np.flatnonzero(caps == NO_CAP), np.flatnonzero(caps != NO_CAP)
    in_fours = len(plain) - len(plain) % 4
    singles = np.concatenate((plain[in_fours:], capped))
    for start in range(0, out.shape[1], _BLOCK):
        stop = min(start + _BLOCK, out.shape[1])
        low, high = first_column + start, first_column + stop
        for first in range(0, max(in_fours, 1), _FEATURE_BLOCK):
            last = min(first + _FEATURE_BLOCK, in_fours)
            for i in range(out.shape[0]):
                row, total = first_row + i, out[i, start:stop]
                if first == 0:
                    for k in range(len(total)):
                        total[k] = 0.0
                for j in range(first, last, 4):  # four at a time saves loads and stores of the total
                    f0, f1, f2, f3 = plain[j], plain[j + 1], plain[j + 2], plain[j + 3]
                    a0, a1, a2, a3 = A[f0, row], A[f1, row], A[f2, row], A[f3, row]
                    b0, b1, b2, b3 = B[f0, low:high], B[f1, low:high], B[f2, low:high], B[f3, low:high]
                    if squared:
                        for k in range(len(total)):
                            total[k] += (a0 - b0[k]) ** 2 + (a1 - b1[k]) ** 2 + (a2 - b2[k]) ** 2 + (a3 - b3[k]) ** 2
                    else:
                        for k in range(len(total)):
                            total[k] += abs(a0 - b0[k]) + abs(a1 - b1[k]) + abs(a2 - b2[k]) + abs(a3 - b3[k])
                if last == in_fours:
                    for f in singles:
                        a, cap, b = A[f, row], caps[f], B[f, low:high]
                        for k in range(len(total)):
                            total[k] += _gap(a, b[k], cap, squared)


@compiled
def weighted_gaps(
    A: Floats, B: Floats, caps: Floats, squared: bool, first_row: int, first_column: int, weights: Floats, out: Floats
) -> None:
    """out[i, f] = the sum over k of weights[i, k] times feature f's (squared) difference."""
    for first in range(0, len(caps), _FEATURE_BLOCK):
        for i in range(weights.shape[0]):
            weight = weights[i]
            for f in range(first, min(first + _FEATURE_BLOCK, len(caps))):
                a, cap, total = A[f, first_row + i], caps[f], 0.0
                b = B[f, first_column : first_column + len(weight)]
                if squared and cap == NO_CAP:
                    for k in range(len(weight)):
                        total += weight[k] * (a - b[k]) ** 2
                else:
                    for k in range(len(weight)):
                        total += weight[k] * _gap(a, b[k], cap, squared)
                out[i, f] = total


@compiled
def weighted_moves(
    A: Floats,
    B: Floats,
    moved: Array,
    dA: Floats,
    dB: Floats,
    squared: bool,
    first_row: int,
    first_column: int,
    weights: Floats,
    out: Floats,
) -> None:
    """As `weighted_gaps`, for the change in feature moved[t]'s (squared) difference as it moves by dA[t] and dB[t]."""
    low, high = first_column, first_column + weights.shape[1]
    for i in range(weights.shape[0]):
        weight = weights[i]
        for t in range(len(moved)):
            a, da, b, db, total = (
                A[moved[t], first_row + i],
                dA[t, first_row + i],
                B[moved[t], low:high],
                dB[t, low:high],
                0.0,
            )
            if squared:
                for k in range(len(weight)):
                    total += weight[k] * 2 * (a - b[k]) * (da - db[k])
            else:
                for k in range(len(weight)):
                    total += weight[k] * np.sign(a - b[k]) * (da - db[k])
            out[i, t] = total


@compiled
def exp(x: Floats, out: Floats) -> None:
    """On flat arrays, and never below 1e-100. NumPy's own is several times slower on processors without AVX-512."""
    for k in range(len(x)):
        within = x[k] if x[k] < _MAX_GROWTH else _MAX_GROWTH
        power_of_two, excess = _split_exp(within if within > -_MAX_DECAY else -_MAX_DECAY)
        out[k] = power_of_two + power_of_two * excess if x[k] < _MAX_GROWTH else x[k] * np.inf


@compiled
def tanh(x: Floats, offset: float, out: Floats) -> None:
    """out = tanh(x + offset), on flat arrays."""
    for k in range(len(x)):
        size = 2 * abs(x[k] + offset)
        power_of_two, excess = _split_exp(-size if size < _MAX_DECAY else -_MAX_DECAY)
        shortfall = power_of_two * excess + (power_of_two - 1 if power_of_two < 1 else 0.0)  # expm1(-size)
        out[k] = math.copysign(shortfall / (2 + shortfall), x[k] + offset) if size == size else size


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
