"""Held-out outputs for many ridges, from one tridiagonal reduction of each training fold."""

import numpy as np
from scipy.linalg.lapack import dgtsv

from evokern._gp.solving import System
from evokern._gp.validation import Validation
from evokern._linalg import lapack
from evokern._linalg.triangles import clear_below, one_norm, submatrix
from evokern._typing import Floats, Indices

_RESOLUTION = 1e-12  # relative to the matrix's norm; a smaller ridge is lost in the reduction's rounding


def held_out_path(system: System, validation: Validation, alphas: Floats) -> dict[float, Floats]:
    """What `System.held_out` gives for each ridge. Ridges too small to solve this way are left out."""
    alphas = alphas[alphas > _RESOLUTION * one_norm(system.gram) * system.noise.precisions.max()]
    if not len(alphas):
        return {}
    outputs = np.hstack([_fold(system, train, test, alphas) for train, test in validation.splits()])
    return dict(zip(alphas.tolist(), outputs, strict=True))


def _fold(system: System, train: Indices, test: Indices, alphas: Floats) -> Floats:
    """Shape (ridges, test rows, targets). With S K S = Q T Q', each ridge needs only a solve with T + alpha I."""
    root = np.sqrt(system.noise.precisions[train])[:, None]
    clear_below(matrix := submatrix(system.gram, train))
    matrix *= root
    matrix *= root.T
    diagonal, beside, scales = lapack.tridiagonalise(matrix)
    sides = lapack.rotate(matrix, scales, root * np.column_stack([system.targets[train], np.ones(len(train))]))
    solutions, biases = np.zeros((len(train), len(alphas), system.targets.shape[1])), []
    for index, alpha in enumerate(alphas):
        solved = _solve_tridiagonal(diagonal + alpha, beside, sides)
        sums = sides[:, -1] @ solved  # 1'H of the targets, and 1'H1
        biases.append(sums[:-1] / sums[-1] if system.intercept else np.zeros(len(sums) - 1))
        solutions[:, index] = solved[:, :-1] - np.outer(solved[:, -1], biases[-1])
    weights = np.zeros((len(system.gram), solutions[0].size))
    weights[train] = root * lapack.rotate(matrix, scales, solutions.reshape(len(train), -1), back=True)
    outputs = lapack.symmetric_product(system.gram, weights)[test].reshape(len(test), len(alphas), -1)
    return (outputs + np.array(biases)).swapaxes(0, 1)


def _solve_tridiagonal(diagonal: Floats, beside: Floats, sides: Floats) -> Floats:
    if len(diagonal) == 1:
        return sides / diagonal
    *_, solved, is_singular = dgtsv(beside, diagonal, beside, sides)
    return np.full_like(sides, np.nan) if is_singular else solved
