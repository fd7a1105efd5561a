"""The evidence of a genome, with the intercept, the noise and the target's transform integrated out."""

import math
from typing import NamedTuple

import numpy as np

from evokern._runtime.compiling import compiled
from evokern._sampling.genome import ROUGH, SMOOTH, Traits
from evokern._typing import Floats, Indices


class Atoms(NamedTuple):
    """What the Gram matrix of any genome is made of. The last axis runs over its lower triangle, row by row."""

    terms: Indices  # (terms, 3): the columns of each, padded with -1
    n_warps: Indices  # of each column
    lines: Floats  # (columns, warps, pairs of rows)
    curves: Floats  # (columns, warps, shapes, pairs of rows)
    gaps: Floats  # (columns, warps, pairs of rows): squared distances, in deviations
    rough: Floats  # (pairs of rows,)


class Targets(NamedTuple):
    """Replicates are merged into one row, which keeps the evidence exact."""

    means: Floats  # (transforms * targets, settings)
    scatter: Floats  # (transforms * targets,): the sum of squares within the settings
    offsets: Floats  # (transforms,): the log of each one's prior and Jacobian
    noise: Floats  # (settings,): the variance of each mean, over that of one run
    freedom: float  # the runs, less one for the intercept


@compiled
def gram(found: Traits, atoms: Atoms) -> Floats:
    """In units of the noise's variance."""
    size = len(atoms.rough)
    total, term = np.zeros(size), np.empty(size)
    if found.variances[SMOOTH] > 0:
        for column in range(len(found.widths)):
            if found.widths[column] < np.inf:
                _add(total, 5 / found.widths[column] ** 2, atoms.gaps[column, found.warps[column]])
        for k in range(size):
            distance = math.sqrt(total[k])
            total[k] = found.variances[SMOOTH] * (1 + distance + total[k] / 3) * math.exp(-distance)
    if found.variances[ROUGH] > 0:
        _add(total, found.variances[ROUGH], atoms.rough)
    for gene in range(len(atoms.terms)):
        variance = found.variances[gene]
        if variance == 0:
            continue
        for k in range(size):
            term[k] = variance
        for column in atoms.terms[gene]:
            if column >= 0:
                warp, bend = found.warps[column], found.bends[column] * found.is_curved[gene]
                line, curve = atoms.lines[column, warp], atoms.curves[column, warp, found.shapes[column]]
                for k in range(size):
                    term[k] *= line[k] + bend * curve[k]
        _add(total, 1.0, term)
    return total


@compiled
def log_evidences(system: Floats, targets: Targets) -> Floats:
    """Under each transform, with the constant of `Evidence`. The packed Gram matrix becomes its own factor."""
    count, size = targets.means.shape
    solved, inverses, log_volume = np.empty((count + 1, size)), np.empty(size), 0.0
    for i in range(size):
        row = system[i * (i + 1) // 2 :]
        for j in range(i):
            row[j] = (row[j] - _dot(row, system[j * (j + 1) // 2 :], j)) * inverses[j]
        pivot = max(row[i] - _dot(row, row, i), 0.0) + targets.noise[i]
        inverses[i] = 1 / math.sqrt(pivot)
        log_volume += math.log(pivot)
        for t in range(count + 1):
            solved[t, i] = ((targets.means[t, i] if t < count else 1.0) - _dot(row, solved[t], i)) * inverses[i]
    found, ones = targets.offsets.copy(), _dot(solved[count], solved[count], size)
    for t in range(count):
        squares = _dot(solved[t], solved[t], size) - _dot(solved[t], solved[count], size) ** 2 / ones
        misfit = targets.freedom * math.log(max(squares + targets.scatter[t], 1e-100) / targets.freedom)
        found[t * len(found) // count] -= (misfit + log_volume + math.log(ones)) / 2
    return found


@compiled
def _add(total: Floats, factor: float, values: Floats) -> None:
    for k in range(len(total)):
        total[k] += factor * values[k]


@compiled
def _dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += a[k] * b[k]
    return total
