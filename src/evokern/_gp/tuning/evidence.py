"""The evidence (marginal likelihood) of a network, with its gradient and curvature in the constants."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from evokern._gp.solving import solve
from evokern._linalg import lapack
from evokern._linalg.inverses import Cholesky
from evokern._runtime.caching import cached
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._gram import Gram
from evokern.kernels._inputs import Inputs


class Scatter(NamedTuple):
    """What merging repeats hides: each target's weighted sum of squares within them, over `alpha`."""

    squares: Floats | float = 0.0
    freedom: int = 0
    alpha: float = 1.0


_NO_SCATTER = Scatter()


class Evidence:
    """The negative log evidence of targets under the covariance s^2 (K + diag(ridge)), up to a constant.

    Each target's amplitude s^2 is set to its best value, and an intercept is integrated out. Derivatives are with
    respect to each of the kernel's constants and then the log of a factor on the ridge.
    """

    def __init__(
        self,
        kernel: Kernel,
        inputs: Inputs,
        targets: Floats,
        ridge: Floats,
        intercept: bool,
        scatter: Scatter = _NO_SCATTER,
    ) -> None:
        self.targets, self.ridge, self._gram, self._scatter = targets, ridge, Gram(kernel, inputs), scatter
        system = self._gram.upper()
        system.flat[:: len(system) + 1] += ridge
        if not lapack.cholesky(system):
            raise LinAlgError("K + alpha I is not positive definite.")
        self._factor = Cholesky(system)
        self._solution = solve(self._factor, targets, intercept)
        self.weights, self._freedom = self._solution.weights, max(len(targets) - intercept, 1)
        fits = np.maximum(np.einsum("ij,ij->j", targets, self.weights), 1e-100)
        freedom = self._freedom + scatter.freedom
        self._amplitudes = (fits + scatter.squares) / freedom
        volume = self._factor.log_determinant() + np.log(self._solution.bias_precision)
        self.value = 0.5 * float(
            (freedom * np.log(self._amplitudes) + volume + scatter.freedom * np.log(scatter.alpha)).sum()
        )
        # The same of the merged rows alone, which every candidate can be compared on.
        self.between = 0.5 * float((self._freedom * np.log(fits / self._freedom) + volume).sum())

    def gradient(self) -> Floats:
        """Forms W = d value / dK once and contracts it down the expression tree."""
        n_targets = self.targets.shape[1]
        W = self._inverse.copy()
        lapack.add_outer(W, -1.0, self.weights / np.sqrt(self._amplitudes * n_targets))
        within = self._scatter.freedom - (self._scatter.squares / self._amplitudes).sum() / n_targets
        return 0.5 * n_targets * np.append(self._gram.contract(W), W.diagonal() @ self.ridge + within)

    def curvature(self, gather: Floats) -> Floats:
        """The average-information matrix (Gilmour, Thompson and Cullis 1995), a positive stand-in for the Hessian.

        `gather` sums constants into free parameters, of which the ridge is the last. Several targets are represented
        by one combination of them, which costs a single pass over the pairs.
        """
        n_targets = self.targets.shape[1]
        # Unequal coefficients, because class codes add up to a constant.
        mixture = np.cos(2.4 * np.arange(n_targets)) / np.sqrt(self._amplitudes)
        weights, within = self.weights @ mixture, float((mixture**2 * self._scatter.squares).sum())
        fit = max(weights @ (self.targets @ mixture) + within, 1e-100)
        V = np.column_stack([self._gram.sensitivities(weights), self.ridge * weights]) @ gather.T
        along, information = V.T @ weights, V.T @ lapack.symmetric_product(self._inverse, V)
        along[-1] += within
        information[-1, -1] += within
        return (
            0.5
            * n_targets
            * (self._freedom + self._scatter.freedom)
            / fit
            * (information - along[:, None] * along / fit)
        )

    def effective_share(self) -> float:
        """The share of the rows that carry the error: Kish's effective size of the squared leave-one-out residuals."""
        squares = self.weights**2 / np.maximum(self._inverse.diagonal(), 1e-300)[:, None] + 1e-100
        return float(squares.mean() ** 2 / (squares**2).mean())

    @cached
    def _inverse(self) -> Floats:
        inverse = self._factor.into_matrix()
        lapack.add_outer(inverse, -1.0, self._solution.bias_direction[:, None])
        return inverse
