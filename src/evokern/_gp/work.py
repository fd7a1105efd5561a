"""Estimates of cost: memory in bytes, and work in billions of floating-point operations at LAPACK's speed.

Searches budget by these rather than by the clock, so that a seed gives one result on a busy machine too.
"""

import math

from evokern.kernels import Additive, Kernel, Periodic, Positional, Spectrum
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

_PER_LEAF = 45  # per pair: the profile, and combining the tile with others
_PER_COLUMN = {Additive: 38, Periodic: 60, Spectrum: 100, Positional: 0}
_PER_CHARACTER = {Spectrum: 1.5, Positional: 8}
_MATRICES_PER_CANDIDATE = 5
_CALL_OVERHEAD = 0.01  # of the Python around one leaf
_TRACING, _TRACE_OVERHEAD, _TRANSFORMS_PER_CALL = 2.5, 0.004, 8


def pair_cost(kernel: Kernel, statistics: Statistics) -> float:
    """Of one kernel value."""
    cost = 0
    for leaf in kernel.leaves():
        positions = leaf._select(statistics).positions
        cost += _PER_LEAF + _PER_COLUMN.get(type(leaf), 4) * len(positions)
        if per_character := _PER_CHARACTER.get(type(leaf)):
            cost += per_character * statistics.string_length[positions].sum()
    return cost / 1e9


def gram_work(kernel: Kernel, inputs: Inputs) -> float:
    """Of one triangle of the Gram matrix."""
    return pair_cost(kernel, inputs.statistics) * len(inputs) ** 2 / 2 + _CALL_OVERHEAD * (1 + len(kernel.leaves()))


def cholesky_work(n_rows: int) -> float:
    return (n_rows**3 / 3 + 30 * n_rows**2) / 1e9


def traced_work(kernel: Kernel, inputs: Inputs) -> float:
    """Of one of tuning's passes over a triangle. They keep each node's tile, and so are bound by memory."""
    leaves = kernel.leaves()
    calls = 1 + len(leaves) + sum(len(leaf._transforms()) for leaf in leaves) / _TRANSFORMS_PER_CALL
    return _TRACING * pair_cost(kernel, inputs.statistics) * len(inputs) ** 2 / 2 + _TRACE_OVERHEAD * calls


def typical_tuning_work(n_rows: int, n_columns: int) -> float:
    """Of a handful of Newton steps on a kernel of two leaves."""
    traced = _TRACING * (_PER_LEAF + 4 * n_columns) * n_rows**2 / 1e9 + 4 * _TRACE_OVERHEAD
    return 5 * (3 * cholesky_work(n_rows) + 5 * traced)


def candidate_bytes(n_rows: int) -> float:
    """What scoring one candidate holds at its peak."""
    return 8.0 * _MATRICES_PER_CANDIDATE * n_rows**2


def rows_within(memory: float) -> float:
    return math.sqrt(memory / candidate_bytes(1))
