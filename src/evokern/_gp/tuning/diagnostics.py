"""What a tuned network tells a search about where to look next."""

import numpy as np
from scipy.stats import rankdata

from evokern._typing import Floats, Indices
from evokern.kernels import Kernel, Leaf
from evokern.kernels._inputs import Inputs
from evokern.kernels._slopes import input_gradient
from evokern.kernels._statistics import Statistics

MAX_COLUMNS = 128  # of a table that gets slopes and residual associations

_DEGREE = 4


def relevance(kernel: Kernel, information: Floats, statistics: Statistics) -> tuple[Floats, ...]:
    """Sort the curvature along each constant by leaf and column."""
    # Each constant is replaced by its own place in `information`, from 1 because most are positive.
    labelled = kernel._with_constants(iter(np.arange(1.0, len(information) + 1).tolist()))

    def of_leaf(leaf: Leaf) -> Floats:
        total = np.zeros(len(leaf._columns(statistics)))
        for name in leaf.tunable:
            own = information[np.array(getattr(leaf, name), dtype=int, ndmin=1) - 1]
            total += own if name in leaf._per_column else own.sum()
        return total

    return tuple(of_leaf(leaf) for leaf in labelled.leaves())


def probe_rows(statistics: Statistics) -> Inputs:
    """The training rows at which slopes are taken."""
    return Inputs.sampled_by(statistics).derived("probes", lambda rows: rows.take(slice(0, None, 1 + len(rows) // 65)))


def slopes(kernel: Kernel, inputs: Inputs, weights: Floats) -> Floats | None:
    """Of the first output at each of the probe rows, shape (rows, columns)."""
    if inputs.table.strings or len(inputs.statistics.kinds) > MAX_COLUMNS:
        return None
    return input_gradient(kernel, probe_rows(inputs.statistics), inputs, weights[:, 0])


def residual_association(inputs: Inputs, rows: Indices, residuals: Floats) -> Floats | None:
    """How far held-out residuals follow each column, on the diagonal, and each pair's product. Chance gives about 1."""
    if len(inputs.statistics.kinds) > MAX_COLUMNS:
        return None
    basis, residuals = inputs.remember("polynomials", lambda: _polynomials(inputs))[:, :, rows], residuals[:, 0]
    residuals = residuals / (np.linalg.norm(residuals) + 1e-300)
    association = ((basis[0] * residuals) @ basis[0].T) ** 2
    np.fill_diagonal(association, ((basis @ residuals) ** 2).mean(axis=0))
    return association


def _polynomials(inputs: Inputs) -> Floats:
    """Legendre's, of each column's ranks and with a mean square of 1: shape (degrees, columns, rows)."""
    centred = 2 * (rankdata(inputs.scaled, axis=1) - 0.5) / len(inputs) - 1
    basis = np.polynomial.legendre.legvander(centred, _DEGREE).transpose(2, 0, 1)[1:]
    basis -= basis.mean(axis=2, keepdims=True)
    return basis / (basis.std(axis=2, keepdims=True) + 1e-9)
