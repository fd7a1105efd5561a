"""Estimators for a kernel that you give."""

from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import LinAlgWarning

from evokern._estimators.base import KernelEstimator
from evokern._estimators.tasks import Classifier, Regressor
from evokern._inference.candidate import Candidate
from evokern._inference.periods import likely_periods, with_periods
from evokern._inference.problem import Problem
from evokern._inference.sampling import subsample
from evokern._inference.solvers.exact import Solved
from evokern._inference.solvers.fitting import fit_network
from evokern._inference.solvers.methods import MAX_EXACT_ROWS, Method, choose_method
from evokern._model.blend import Blend
from evokern._runtime.resources import Resources
from evokern._runtime.warning import warn
from evokern.kernels import Kernel, Matern52, Positional, Spectrum, parse
from evokern.kernels._statistics import Statistics
from evokern.search._base import Conventions
from evokern.search._workers import one_blas_thread, thread_count


@dataclass(repr=False, eq=False)
class KernelNetwork(KernelEstimator):
    kernel: Kernel | str | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the ridge if it is not given, solve for the weights, and calibrate on held-out outputs.

        With `groups`, rows of one group are held out together.
        """
        if not isinstance(self.kernel, Kernel | str | None):
            raise TypeError(f"kernel must be an evokern kernel, its formula, or None; got {self.kernel!r}.")
        kernel = parse(self.kernel) if isinstance(self.kernel, str) else self.kernel
        alpha, (loss, transform) = self._ridge(), self._objective()
        resources = Resources(self._memory(), thread_count(None))
        if "auto" in (loss, transform):
            raise ValueError("Only the evolved estimators choose a loss or a target_transform with 'auto'.")
        named = [label for leaf in (kernel.leaves() if kernel else ()) for label in leaf.used_columns or ()]
        problem = self._prepare(X, y, sample_weight, groups, self.cv, Conventions(), named)
        statistics = problem.inputs.statistics
        likely = partial(likely_periods, subsample(problem, MAX_EXACT_ROWS), significant_only=False)
        kernel = with_periods(kernel or default_kernel(statistics), statistics, likely)
        self._solve(problem, Candidate(kernel._resolve(statistics), alpha, loss, transform), resources)
        if self.jitter_:
            message = (
                f"K + alpha I is singular to rounding, so a jitter of {self.jitter_:.2g} was added to its diagonal."
            )
            warn(message, LinAlgWarning)
        return self

    def _solve(self, problem: Problem, candidate: Candidate, resources: Resources) -> None:
        method = choose_method(problem, candidate, self.solver, self.n_centers, resources)
        try:
            # An exact solve gets its parallelism from BLAS, and the others bring their own threads.
            with np.errstate(all="ignore"), nullcontext() if method.solver == "exact" else one_blas_thread():
                solved = fit_network(problem, candidate, method, resources)
        except LinAlgError as error:
            raise ValueError(f"Cannot fit {candidate.kernel:.3}. {error}") from None
        self._keep(solved, method, problem)

    def _keep(self, solved: Solved, method: Method, problem: Problem) -> None:
        self.solver_ = method.solver
        self.kernel_, self.alpha_, self.jitter_ = solved.network.kernel, solved.alpha, solved.jitter
        self._blend = Blend.of(np.ones(1), [solved], problem)


@dataclass(repr=False, eq=False)
class KernelNetworkRegressor(Regressor, KernelNetwork):
    """Kernel ridge regression that chooses its own ridge, with an intercept and calibrated uncertainty.

    Parameters
    ----------
    kernel : Kernel, str or None
        A kernel or its formula. None is a Matern 5/2 kernel with widths from the data.
    alpha : "auto", float or list of float
        The ridge in (K + alpha I) w = y. 0 interpolates.
    cv : int, splitter or None
        The validation that chooses the ridge and calibrates. None is exact leave-one-out.
    scaling : "auto", "standard", "minmax" or None
        With "standard" or "minmax" the formula acts on scaled columns; otherwise on their own units.
    fit_intercept : "auto", bool or "mean"
        True, the default here, is an unpenalised bias. "mean" only centres the targets.
    kinds : dict or None
        Overrides of the inferred kinds of column, by name or position.
    solver : "auto", "exact", "cg" or "nystrom"
        "auto" solves exactly up to 8,000 rows, by conjugate gradients up to 40,000, and past that on Nystrom centres,
        each as far as `memory_limit` allows. Conjugate gradients leave an indefinite kernel to "nystrom".
    n_centers : int or None
        The centres of the Nystrom model, or of the preconditioner for "cg". With "auto" a number selects "nystrom".
    memory_limit : int, str or None
        For the solver's matrices, in bytes or as "4GB". None is half of the machine's or container's memory.
    target_transform : None, "log" or "shifted_log"
        Fit the log of the target, or the log of its height above a floor that makes it least skewed.

    Attributes
    ----------
    kernel_ : Kernel
        With the constants that were left out filled in.
    alpha_, jitter_ : float
        The ridge, and what had to be added to it because the system was singular.
    solver_ : str
        The solver that was used.
    kinds_ : dict
        The kind of each column.
    """

    _: KW_ONLY
    target_transform: str | None = None


@dataclass(repr=False, eq=False)
class KernelNetworkClassifier(Classifier, KernelNetwork):
    """Regularized least-squares classification, one output per class, with calibrated probabilities.

    It takes the arguments of `KernelNetworkRegressor`, with these in place of `target_transform`.

    Parameters
    ----------
    loss : "squared" or "squared_hinge"
        The hinge ignores rows beyond the margin, which suits nearly separable classes.
    class_weight : None, "balanced" or dict
        Multiplies each row's weight, in the fit and in the calibration.
    """

    _: KW_ONLY
    loss: str = "squared"
    class_weight: Any = None


def default_kernel(statistics: Statistics) -> Kernel:
    """Something sensible for every usable column."""
    parts: list[Kernel] = [Matern52()] if set(statistics.kinds) & set(Matern52._accepts) else []
    for label, kind in zip(statistics.labels, statistics.kinds, strict=True):
        if kind in ("text", "sequence"):
            parts.append(Spectrum([label]) if kind == "text" else Positional([label]))
    return sum(parts[1:], parts[0])
