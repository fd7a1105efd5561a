"""From solved networks to a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._fitting.noise.calibrating import calibrated_blend
from evokern._fitting.preparation import Training
from evokern._inference.candidate import Candidate
from evokern._inference.sampling import subsample
from evokern._inference.solvers.base import Solved, Solver
from evokern._inference.solvers.exact import Exact
from evokern._model.model import FittedNetwork, Model
from evokern._typing import Floats


class Fit(NamedTuple):
    candidate: Candidate
    solver: Solver
    solved: Solved


def assemble(training: Training, fits: dict[int, Fit], weights: Floats, optimism: float | None = None) -> Model:
    """`fits[0]` is the best network, and `fits[i]` is needed wherever `weights[i]` is not 0.

    `optimism` is the share by which a search shrank the residuals, and None for a kernel that was given.
    """
    problem, chosen = training.problem, np.flatnonzero(weights).tolist()
    networks = {index: _alone(fits[index], training) for index in {0, *chosen}}
    blend = networks[0].blend
    if chosen != [0] or optimism is not None:
        solved = [fits[index].solved for index in chosen]
        blend = calibrated_blend(weights[chosen], solved, problem, optimism or 0.0, training.ranges)
    # A scorer may be any function, which neither a file nor a pickle could hold.
    kept = replace(
        subsample(problem, int(Exact.most_rows)), metric="rmse" if callable(problem.metric) else problem.metric
    )
    members = tuple(networks[index] for index in chosen)
    model = Model(training.schema, training.classes, training.is_flat, kept, networks[0], members, blend)
    return replace(model, optimism=optimism, target_names=training.target_names)


def _alone(fit: Fit, training: Training) -> FittedNetwork:
    asked, solver, solved = fit
    candidate = Candidate(asked.kernel, solved.alpha, asked.loss, asked.target_transform)
    is_plain = asked.target_transform is None and not training.ranges
    blend = calibrated_blend(np.ones(1), [solved], training.problem, ranges=training.ranges, conformal=is_plain)
    return FittedNetwork(candidate, solver.name, solver.centres, solved.jitter, blend)
