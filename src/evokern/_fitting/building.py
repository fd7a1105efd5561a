"""From solved networks to a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._fitting.noise.calibrating import MAX_KEPT_ROWS, calibrated_blend, judge_rows
from evokern._fitting.training import Training
from evokern._fitting.with_law import law_added_back
from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.solvers.base import Solved, Solver
from evokern._gp.solvers.exact import Exact
from evokern._model.blend import Blend
from evokern._model.census import NO_CENSUS, Census
from evokern._model.model import FittedNetwork, Model
from evokern._model.rows import Rows
from evokern._typing import Floats


class Fit(NamedTuple):
    candidate: Candidate
    solver: Solver
    solved: Solved


def assemble(
    training: Training, fits: dict[int, Fit], weights: Floats, optimism: float | None = None, census: Census = NO_CENSUS
) -> Model:
    """`fits[0]` is the best network, and `fits[i]` is needed wherever `weights[i]` is not 0.

    `optimism` is the share by which a search shrank the residuals, and None for a kernel that was given.
    """
    if training.less:
        training, restored = law_added_back(training, [fit.solved for fit in fits.values()])
        fits = {index: fit._replace(solved=each) for (index, fit), each in zip(fits.items(), restored, strict=True)}
    chosen = np.flatnonzero(weights).tolist()
    solved = [fits[index].solved for index in chosen]
    blend = calibrated_blend(weights[chosen], solved, training, optimism, sampled=census.share)
    if (
        training.noise.trust is None
        and training.noise.kind == "auto"
        and not any(each.varies for each in blend.likelihoods)
    ):
        alone = replace(training, noise=LearnedNoise())  # as a clone of each network would be
    else:
        alone = training
    networks = {
        index: _network(fits[index], blend if chosen == [0] and not (optimism or census.share) else None, blend, alone)
        for index in {0, *chosen}
    }
    has_all_rows = len(training.whole) <= Exact.most_rows
    problem = _storable(subsample(training.problem, int(Exact.most_rows)))
    return Model(
        schema=training.schema,
        classes=training.classes,
        is_flat=training.is_flat,
        best=networks[0],
        networks=tuple(networks[index] for index in chosen),
        blend=blend,
        optimism=optimism or 0.0,
        census=census,
        target_names=training.target_names,
        noise=training.noise,
        rows=judge_rows(blend, solved, training) if training.classes is None else Rows.of_sample(blend),
        whole=_storable(training.whole) if len(training.outliers) and has_all_rows else problem,
        problem=problem,
        has_all_rows=has_all_rows,
    )


def _network(fit: Fit, own: Blend | None, blend: Blend, training: Training) -> FittedNetwork:
    asked, solver, solved = fit
    candidate = Candidate(asked.kernel, solved.alpha, asked.loss, asked.target_transform)
    if own is None:
        own = calibrated_blend(np.ones(1), [solved], training, None, like=blend)
    is_judged = training.classes is None and len(training.whole) <= MAX_KEPT_ROWS
    rows = judge_rows(own, [solved], training) if is_judged else Rows.of_sample(own)
    return FittedNetwork(candidate, solver.name, solver.centres, solved.jitter, own, rows)


def _storable(problem: Problem) -> Problem:
    """A scorer may be any function, which neither a file nor a pickle could hold."""
    return replace(problem, metric="rmse" if callable(problem.metric) else problem.metric)
