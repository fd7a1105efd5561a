"""The evidence (marginal likelihood) of a network, with its gradient and curvature in the log constants."""

import numpy as np
from numpy.linalg import LinAlgError
from scipy import sparse

from evokern._inference.solving import solve
from evokern._linalg import lapack
from evokern._linalg.inverses import Cholesky
from evokern._runtime.caching import cached
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._gram import contract, sensitivities, upper_gram
from evokern.kernels._inputs import Inputs


class Evidence:
    """The negative log evidence of targets under the covariance s^2 (K + diag(ridge)), up to a constant.

    Each target's amplitude s^2 is set to its best value, and an intercept is integrated out. Derivatives are with
    respect to the log of each of the kernel's constants and then the log of a factor on the ridge.
    """

    def __init__(self, kernel: Kernel, inputs: Inputs, targets: Floats, ridge: Floats, intercept: bool) -> None:
        self.kernel, self.inputs, self.targets, self.ridge = kernel, inputs, targets, ridge
        system = upper_gram(kernel, inputs)
        system.flat[:: len(system) + 1] += ridge
        if not lapack.cholesky(system):
            raise LinAlgError("K + alpha I is not positive definite.")
        self._factor = Cholesky(system)
        self._solution = solve(self._factor, targets, intercept)
        self._freedom = max(len(targets) - intercept, 1)
        self._amplitudes = np.maximum(np.einsum("ij,ij->j", targets, self._solution.weights) / self._freedom, 1e-100)
        volume = self._factor.log_determinant() + np.log(self._solution.bias_precision)
        self.value = 0.5 * float((self._freedom * np.log(self._amplitudes) + volume).sum())

    def gradient(self) -> Floats:
        """Forms W = d value / dK once and contracts it down the expression tree."""
        n_targets = self.targets.shape[1]
        fitted = self._solution.weights / np.sqrt(self._amplitudes * n_targets)
        W = self._inverse.copy()
        lapack.add_outer(W, -1.0, fitted)
        return 0.5 * n_targets * np.append(contract(self.kernel, self.inputs, W), W.diagonal() @ self.ridge)

    def curvature(self, gather: sparse.csr_array) -> Floats:
        """The average-information matrix (Gilmour, Thompson and Cullis 1995), a positive stand-in for the Hessian.

        `gather` sums constants into free parameters. Several targets are represented by one combination of them,
        which costs a single pass over the pairs.
        """
        n_targets = self.targets.shape[1]
        # Unequal coefficients, because class codes add up to a constant.
        mixture = np.cos(2.4 * np.arange(n_targets)) / np.sqrt(self._amplitudes)
        weights = self._solution.weights @ mixture
        fit = max(weights @ (self.targets @ mixture), 1e-100)
        V = np.column_stack([sensitivities(self.kernel, self.inputs, weights), self.ridge * weights]) @ gather.T
        along = V.T @ weights
        information = V.T @ lapack.symmetric_product(self._inverse, V) - np.outer(along, along) / fit
        return 0.5 * n_targets * self._freedom / fit * information

    @cached
    def _inverse(self) -> Floats:
        inverse = self._factor.into_matrix()
        lapack.add_outer(inverse, -1.0, self._solution.bias_direction[:, None])
        return inverse
