"""Solving on the distinct rows alone, where rows with equal inputs have to be validated apart."""

from dataclasses import dataclass

import numpy as np

from evokern._gp.problem import Problem
from evokern._gp.solving import closed_form_held_out
from evokern._likelihoods.transforms import TargetTransform
from evokern._linalg.inverses import Inverse, factorise
from evokern._runtime.compiling import compiled
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._gram import upper_gram

_MOST_DISTINCT = 0.8  # share of the rows; with more, the bookkeeping costs what the smaller matrix saves
_LEAST_RIDGE = 1e-7  # relative to the kernel's diagonal; with less, the part of H within each set swamps the rest


@dataclass
class Expanded:
    """H for all rows, from the inverse G of the system in which each set of copies is one row with their weight.

    With p a row's precision (its weight over alpha) and s its share of its set's weight, H[i, j] is s[i] s[j] times G's
    entry for their sets, plus p[i] (δij - s[j]) within a set.
    """

    merged: Inverse
    sets: Indices
    precisions: Floats
    shares: Floats

    def apply(self, B: Floats) -> Floats:
        means: Floats = np.column_stack([np.bincount(self.sets, self.shares * column) for column in B.T])
        within = self.precisions[:, None] * (B - means[self.sets])
        return self.shares[:, None] * self.merged.apply(means)[self.sets] + within

    def diagonal(self) -> Floats:
        return self.shares**2 * self.merged.diagonal()[self.sets] + self.precisions * (1 - self.shares)

    def block(self, rows: Indices) -> Floats:
        sets = self.sets[rows]
        block = self.merged.block(sets)
        _expand(block, sets, self.precisions[rows], self.shares[rows])
        return block


@compiled
def _expand(block: Floats, sets: Indices, precisions: Floats, shares: Floats) -> None:
    """Turn G's entries for some rows' sets into H's entries for those rows."""
    for i in range(len(sets)):
        for k in range(len(sets)):
            within = precisions[i] * ((i == k) - shares[k]) if sets[i] == sets[k] else 0.0
            block[i, k] = block[i, k] * shares[i] * shares[k] + within


def held_out_by_merging(problem: Problem, kernel: Kernel, alpha: float, transform: TargetTransform) -> Floats | None:
    """The exact held-out outputs under squared loss; None where the plain way is as quick, or safer."""
    validation = problem.validation
    if validation.refitting_is_cheaper or len(problem.distinct[0]) > _MOST_DISTINCT * len(problem):
        return None
    inputs, sets = problem.distinct
    gram, noise, targets = upper_gram(kernel, inputs), problem.noise, problem.encoded(transform)
    diagonal, of_sets = noise.diagonal(alpha), noise.merged(sets)
    if not diagonal.min() > _LEAST_RIDGE * np.abs(gram.diagonal()).max():
        return None
    merged = factorise(gram, of_sets.diagonal(alpha), definite=kernel.is_positive_semidefinite)
    inverse = Expanded(merged, sets, noise.precisions / alpha, noise.precisions / of_sets.precisions[sets])
    return closed_form_held_out(inverse, targets, diagonal, problem.intercept, validation).outputs
