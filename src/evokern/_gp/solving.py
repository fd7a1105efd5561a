"""Least squares with a kernel: the weights, and exact held-out outputs in closed form."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import eigh

from evokern._gp.noise import Noise
from evokern._gp.validation import Validation
from evokern._linalg import lapack
from evokern._linalg.inverses import Cholesky, Inverse, Pivoted, Spectral, factorise
from evokern._linalg.triangles import mirror, submatrix
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices


class Solution(NamedTuple):
    """f(x) = k(x, rows) @ weights + bias.

    With an intercept, H - u u' takes the place of H in every closed form, where u is `bias_direction`.
    """

    weights: Floats  # (rows, targets)
    bias: Floats  # (targets,)
    bias_direction: Floats  # (rows,)
    bias_precision: float  # 1'H1


class HeldOut(NamedTuple):
    """In the order of `Validation.rows`."""

    outputs: Floats  # (rows, targets)
    variances: Floats | None = None  # (rows,): of the noise-free output, in the kernel's units


def solve(inverse: Inverse, targets: Floats, intercept: bool) -> Solution:
    if not intercept:
        return Solution(inverse.apply(targets), np.zeros(targets.shape[1]), np.zeros(len(targets)), 1.0)
    solved = inverse.apply(np.column_stack([targets, np.ones(len(targets))]))
    of_targets, of_ones = solved[:, :-1], solved[:, -1]
    precision = of_ones.sum()
    bias = of_targets.sum(axis=0) / precision
    return Solution(of_targets - np.outer(of_ones, bias), bias, of_ones / np.sqrt(abs(precision)), precision)


def closed_form_held_out(
    inverse: Inverse, targets: Floats, noise: Floats, intercept: bool, validation: Validation, variances: bool = False
) -> HeldOut:
    """From the inverse of K + diag(noise) on all rows."""
    weights, _, direction, precision = solve(inverse, targets, intercept)
    correction = np.sign(precision) * direction
    if validation.tests is None:
        total = 1 / (inverse.diagonal() - correction * direction)
        return HeldOut(targets - weights * total[:, None], total - noise)
    residuals, totals = [], []
    for test in validation.tests:
        block = inverse.block(test)
        if intercept:
            block -= correction[test, None] * direction[test]
        residuals.append(np.linalg.solve(block, weights[test]))
        if variances:
            totals.append(np.linalg.inv(block).diagonal() - noise[test])
    return HeldOut(targets[validation.rows] - np.vstack(residuals), np.hstack(totals) if variances else None)


@dataclass(frozen=True, eq=False)
class System:
    """(K + noise) w + bias = targets, for any alpha. `gram` holds K in its upper triangle."""

    gram: Floats
    targets: Floats
    noise: Noise
    intercept: bool
    definite: bool = True
    min_rcond: float = 0.0

    def factorise(self, alpha: float, rows: Indices | None = None) -> Cholesky | Pivoted:
        ridge = self.noise.diagonal(alpha, rows)
        return factorise(self.gram, ridge, rows, definite=self.definite, min_rcond=self.min_rcond)

    def spectral(self, alpha: float) -> Spectral:
        eigenvalues, basis, squared_basis = self._eigendecomposition
        return Spectral(basis, squared_basis, 1 / (eigenvalues + alpha))

    def held_out(
        self, alpha: float, validation: Validation, inverse: Inverse | None = None, *, variances: bool = False
    ) -> HeldOut:
        """Each validation row's output from a network that did not see its fold."""
        if not validation.has_closed_form or (inverse is None and validation.refitting_is_cheaper):
            return self._refit(alpha, validation, variances)
        inverse, noise = inverse or self.factorise(alpha), self.noise.diagonal(alpha)
        return closed_form_held_out(inverse, self.targets, noise, self.intercept, validation, variances=variances)

    def _refit(self, alpha: float, validation: Validation, variances: bool) -> HeldOut:
        splits, biases, spreads = list(validation.splits()), [], []
        weights = np.zeros((len(self.targets), len(splits), self.targets.shape[1]))
        for fold, (train, test) in enumerate(splits):
            inverse = self.factorise(alpha, train)
            weights[train, fold], bias, *_ = solve(inverse, self.targets[train], self.intercept)
            biases.append(bias)
            if variances:
                cross = self.gram[np.minimum.outer(train, test), np.maximum.outer(train, test)]
                spreads.append(self.gram.diagonal()[test] - explained_variance(inverse, cross, self.intercept))
        # One product for all folds, because its cost lies in reading the Gram matrix.
        fitted = lapack.symmetric_product(self.gram, weights.reshape(len(weights), -1)).reshape(weights.shape)
        outputs = [fitted[test, fold] + biases[fold] for fold, (_, test) in enumerate(splits)]
        return HeldOut(np.vstack(outputs), np.hstack(spreads) if variances else None)

    @cached
    def _eigendecomposition(self) -> tuple[Floats, Floats, Floats]:
        root = np.sqrt(self.noise.precisions)
        matrix = submatrix(self.gram)
        mirror(matrix)
        matrix *= root
        matrix *= root[:, None]
        if not np.isfinite(matrix).all():
            raise LinAlgError("The kernel's values overflow or are not numbers.")
        eigenvalues, vectors = eigh(matrix.T, overwrite_a=True, check_finite=False, driver="evd")
        basis = np.multiply(vectors, root[:, None], order="C")
        return (np.maximum(eigenvalues, 0) if self.definite else eigenvalues), basis, np.square(basis, out=matrix)


def explained_variance(inverse: Inverse, cross: Floats, intercept: bool) -> Floats:
    """How far the training rows lower each new row's prior variance. `cross` is K(training, new)."""
    if isinstance(inverse, Cholesky):
        whitened = inverse.whiten(cross)
        explained = np.einsum("ij,ij->j", whitened, whitened)
    else:
        explained = np.einsum("ij,ij->j", cross, inverse.apply(cross))
    return explained - bias_uncertainty(inverse, cross) ** 2 if intercept else explained


def bias_uncertainty(inverse: Inverse, cross: Floats) -> Floats:
    """The vector whose outer product the estimated bias adds to the covariance of new rows."""
    of_ones = inverse.apply(np.ones((len(cross), 1)))[:, 0]
    return (1 - of_ones @ cross) / np.sqrt(abs(of_ones.sum()))
