"""Finding the periods along which a target repeats."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.signal import find_peaks

from evokern._gp.problem import Problem
from evokern._typing import Array, Floats
from evokern.kernels import Kernel, Periodic
from evokern.kernels._columns import Transform
from evokern.kernels._statistics import Statistics

_MIN_LEVELS = 20
_MIN_CYCLES = 2.5
_GRID, _OVERSAMPLING = 2**13, 8
_SURPRISE = 8.0  # nats beyond the highest peak that noise would give
_AGREEMENT = 5.0  # the same when each cycle counts as one observation
_CALENDAR_DAYS = (365.25, 7.0)


def likely_periods(problem: Problem, position: int, *, significant_only: bool = True) -> tuple[float, ...]:
    """Up to two peaks of the periodogram along one column, strongest first; a date adds the week and the year."""
    statistics = problem.inputs.statistics
    x = problem.inputs.scaled[position]
    levels = np.unique(x)
    if len(levels) < _MIN_LEVELS:
        return ()
    span, spacing = np.ptp(levels), float(np.median(np.diff(levels)))
    peaks = _peaks((x - levels[0]) / span, problem.encoded(None), span / (2 * spacing), significant_only)
    periods = [float(span / cycles) for cycles in peaks]
    if statistics.kinds[position] == "date":
        calendar = [float(days / statistics.unit[position]) for days in _CALENDAR_DAYS]
        calendar = [period for period in calendar if 2 * spacing < period < span / 1.2]
        periods = calendar + [period for period in periods if not np.isclose(period, calendar, rtol=0.05).any()]
    return tuple(periods)


def with_periods(kernel: Kernel, statistics: Statistics, likely: Callable[[int], tuple[float, ...]]) -> Kernel:
    """Set each period that the formula leaves out to the first that is `likely` for its plain column's position."""
    if not isinstance(kernel, Periodic):
        children = [with_periods(child, statistics, likely) for child in kernel.children]
        return kernel.with_children(*children) if children else kernel
    if kernel.period is not None:
        return kernel
    resolved = kernel._resolve(statistics)
    periods = [
        fallback if isinstance(column, Transform) else (*likely(statistics.position(column)), fallback)[0]
        for column, fallback in zip(resolved.columns or (), np.atleast_1d(resolved.period).tolist(), strict=True)
    ]
    return replace(kernel, columns=resolved.columns, period=periods if len(periods) > 1 else periods[0])


def _peaks(x: Floats, targets: Floats, max_cycles: float, significant_only: bool) -> Floats:
    """In cycles over the range of x, which is 0 to 1. Binning x finely lets an FFT serve uneven spacing."""
    trend = np.polynomial.legendre.legvander(2 * x - 1, 3)
    residuals = targets[:, 0] - trend @ np.linalg.lstsq(trend, targets[:, 0], rcond=None)[0]
    if residuals @ residuals < 1e-12 * len(x):
        return np.empty(0)
    binned = np.bincount(np.round(x * _GRID + 1e-6).astype(int), residuals)
    power = np.abs(np.fft.rfft(binned, _GRID * _OVERSAMPLING)) ** 2 / (residuals @ residuals)
    cycles, max_cycles = np.arange(len(power)) / _OVERSAMPLING, min(max_cycles, _GRID / 4)
    power[(cycles < _MIN_CYCLES) | (cycles > max_cycles)] = 0
    height = np.log(max_cycles) + _SURPRISE if significant_only else 0.0
    peaks = find_peaks(power, height=height, distance=2 * _OVERSAMPLING)[0]
    strongest = cycles[peaks[np.argsort(-power[peaks])[:2]]]
    return strongest[[not significant_only or _recurs(x * count, residuals, max_cycles) for count in strongest]]


def _recurs(turns: Floats, residuals: Floats, max_cycles: float) -> bool:
    """Whether the cycles agree in phase. A step, a cluster or many rows at one value also make peaks, in one cycle."""
    cycle, waves = turns.astype(int), residuals * np.exp(2j * np.pi * turns)
    amplitudes = np.bincount(cycle, waves.real) + 1j * np.bincount(cycle, waves.imag)
    agreeing, occupied = _effective_count(amplitudes), _effective_count(np.bincount(cycle))
    return bool(agreeing >= min(1.2 + max(occupied, _MIN_CYCLES) / 3, np.log(max_cycles) + _AGREEMENT))


def _effective_count(values: Array) -> float:
    """n for n equal values, and about 1 for values of random phase or with one that dwarfs the rest."""
    return float(np.abs(values.sum()) ** 2 / (np.abs(values) ** 2).sum())
