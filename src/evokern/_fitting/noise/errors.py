"""Measurement errors that are known, as a fixed variance beside a learned one."""

import numpy as np
from scipy.linalg import eigh

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._likelihoods.transforms import TargetMap
from evokern._typing import Floats
from evokern.kernels._gram import upper_gram

_ROWS = 400  # enough for the two numbers that are estimated
_FURTHER = np.append(1e-4, 4.0 ** np.arange(-3, 9))  # variances, as multiples of the typical known one
_AMPLITUDES = np.geomspace(1e-6, 1e8, 113)  # relative to the targets' variance


def known_variances(problem: Problem, targets: TargetMap) -> Floats:
    """Of one observation in each row, in the outputs' units."""
    assert problem.errors is not None
    return (problem.errors * np.exp(targets.log_jacobian(problem.targets)[:, 0])) ** 2


def total_variances(problem: Problem, trusted: Problem, candidate: Candidate) -> Floats:
    """The known variances, plus the one further variance that has the best evidence on the trusted rows."""
    sample = subsample(trusted, _ROWS)
    known, own = (known_variances(each, sample.target_map(candidate.target_transform)) for each in (problem, sample))
    further = _FURTHER * np.median(known[known > 0])
    return known + min(further, key=lambda each: _evidence(sample, candidate, own + each)[0])


def least_ridge(problem: Problem, candidate: Candidate) -> float:
    """That with the best evidence if there is no further noise. Any smaller would fit the rows closer than they are."""
    if problem.errors is None or len(problem) > _ROWS or not candidate.kernel.is_positive_semidefinite:
        return 0.0
    known = known_variances(problem, problem.target_map(candidate.target_transform))
    level = np.average(known * problem.trust, weights=problem.weights)
    return float(level * problem.typical_weight / _evidence(problem, candidate, level / problem.trust)[1])


def _evidence(problem: Problem, candidate: Candidate, variances: Floats) -> tuple[float, float]:
    """The negative log evidence under the covariance amplitude * K + noise, at the best amplitude; and that."""
    root, gram = (
        np.sqrt(problem.weights / problem.typical_weight / variances),
        upper_gram(candidate.kernel, problem.inputs),
    )
    eigenvalues, axes = eigh(np.triu(gram) * root * root[:, None], lower=False)
    amplitudes = _AMPLITUDES / np.abs(gram.diagonal()).mean()
    gains = 1 / (1 + np.outer(amplitudes, np.maximum(eigenvalues, 0)))
    targets, ones = (root * problem.encoded(candidate.target_transform)[:, 0]) @ axes, root @ axes
    twice = gains @ targets**2 - np.log(gains).sum(axis=1) - 2 * np.log(root).sum()
    if problem.intercept:
        twice += np.log(gains @ ones**2) - (gains @ (ones * targets)) ** 2 / (gains @ ones**2)
    return float(twice.min() / 2), float(amplitudes[twice.argmin()])
