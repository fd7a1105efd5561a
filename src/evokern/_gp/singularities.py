"""Keeping the ridge of an indefinite kernel away from the values at which K + alpha I is singular.

The folds have fewer rows, so theirs lie elsewhere. A ridge that evolves freely can score best right on a singularity of
the whole table, where the final network's predictions explode.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigvalsh

from evokern._gp.candidate import Result
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._linalg.triangles import mirror
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._gram import upper_gram

_MOST_EXCESS = 0.05  # of the noise's variance
_NEARBY = 2 ** (np.arange(-8, 9) / 4)


def away_from_singularity(result: Result, problem: Problem, deadline: float = np.inf) -> Result:
    """The result itself, or if it is near a singularity, its kernel with the best nearby ridge that is not."""
    kernel, alpha = result.candidate.kernel, result.candidate.alpha
    if kernel.is_positive_semidefinite or not isinstance(alpha, float) or not np.isfinite(result.score):
        return result
    if (scorer := Scorer(problem, deadline=deadline)).out_of_time():
        return result
    eigenvalues = spectrum(kernel, problem)
    if excess_variance(eigenvalues, alpha) <= _MOST_EXCESS:
        return result
    ridges = alpha * _NEARBY
    excess = np.array([excess_variance(eigenvalues, ridge) for ridge in ridges])
    choices = tuple(ridges[excess <= max(_MOST_EXCESS, excess.min())].tolist())
    moved = scorer(replace(result.candidate, alpha=choices))
    return moved if moved and np.isfinite(moved.score) else result


def spectrum(kernel: Kernel, problem: Problem) -> Floats:
    """The eigenvalues of K as the ridge meets them: with the rows' precisions, and without what a bias takes."""
    mirror(matrix := upper_gram(kernel, problem.inputs))
    precisions = problem.noise.precisions
    if problem.intercept:
        shares = precisions / precisions.sum()
        matrix -= shares @ matrix
        matrix -= (matrix @ shares)[:, None]
    root = np.sqrt(precisions)
    matrix *= root
    matrix *= root[:, None]
    return eigvalsh(matrix.T, overwrite_a=True, check_finite=False)


def excess_variance(eigenvalues: Floats, alpha: float) -> float:
    """How much noise the fit passes on beyond what an interpolation would. It is 0 for a semi-definite kernel."""
    with np.errstate(divide="ignore", over="ignore"):
        gains = np.square(eigenvalues / (eigenvalues + alpha))
    return float(np.maximum(gains - 1, 0).mean())
