"""The course of a fit whose kernel is given."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.linalg import LinAlgError
from scipy.linalg import LinAlgWarning

from evokern._fitting.building import Fit, assemble
from evokern._fitting.noise.errors import least_ridge
from evokern._fitting.noise.stages import given_noise
from evokern._fitting.preparation import prepare
from evokern._fitting.settings import Settings
from evokern._fitting.training import Data, Training
from evokern._gp.candidate import Candidate
from evokern._gp.periods import likely_periods, with_periods
from evokern._gp.sampling import subsample
from evokern._gp.solvers.choosing import choose_solver
from evokern._gp.solvers.exact import Exact
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._runtime.resources import Resources
from evokern._runtime.warning import warn
from evokern.kernels import Kernel, Matern52, Positional, Spectrum
from evokern.kernels._statistics import Statistics
from evokern.search._backends import thread_count
from evokern.search._base import Conventions


def fit_given(data: Data, kernel: Kernel | None, settings: Settings) -> Model:
    if "auto" in (settings.loss, settings.target_transform) or (settings.law and settings.law.is_logged is None):
        raise ValueError("Only the evolved estimators choose a loss or a target_transform with 'auto'.")
    named = [label for leaf in (kernel.leaves() if kernel else ()) for label in leaf.used_columns or ()]
    training = prepare(data, settings, Conventions(), named=named)
    statistics = training.problem.inputs.statistics
    likely = partial(likely_periods, subsample(training.problem, int(Exact.most_rows)), significant_only=False)
    kernel = with_periods(kernel or default_kernel(statistics), statistics, likely)._resolve(statistics)
    candidate = Candidate(kernel, settings.alpha, settings.loss, settings.target_transform)
    model = fit_candidate(given_noise(training, candidate, settings), candidate, settings)
    if jitter := model.best.jitter:
        warn(
            f"The kernel can hardly tell some rows apart, so a jitter of {jitter:.2g} was added to alpha.",
            LinAlgWarning,
        )
    return model


def fit_candidate(training: Training, candidate: Candidate, settings: Settings, n_jobs: int | None = None) -> Model:
    problem, resources = training.problem, Resources(settings.memory, thread_count(n_jobs))
    solver = choose_solver(problem, candidate, settings.solver, settings.n_centers, resources)
    try:
        # An exact solve gets its parallelism from BLAS, and the others bring their own threads.
        with np.errstate(all="ignore"), nullcontext() if solver.is_exact else one_blas_thread():
            solved = solver.fit(problem, candidate, resources)
            if candidate.alpha is None and (least := least_ridge(problem, candidate)) > solved.alpha:
                solved = solver.fit(problem, replace(candidate, alpha=least), resources)
    except LinAlgError as error:
        raise ValueError(f"Cannot fit {candidate.kernel:.3}. {error}") from None
    return assemble(training, {0: Fit(candidate, solver, solved)}, np.ones(1))


def default_kernel(statistics: Statistics) -> Kernel:
    """Something sensible for every usable column."""
    parts: list[Kernel] = [Matern52()] if set(statistics.kinds) & set(Matern52._accepts) else []
    for label, kind in zip(statistics.labels, statistics.kinds, strict=True):
        if kind in ("text", "sequence"):
            parts.append(Spectrum([label]) if kind == "text" else Positional([label]))
    return sum(parts[1:], parts[0])
