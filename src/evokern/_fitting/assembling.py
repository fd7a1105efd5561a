"""From solved networks to a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._fitting.preparation import Training
from evokern._inference.candidate import Candidate
from evokern._inference.problem import Problem
from evokern._inference.sampling import subsample
from evokern._inference.solvers.base import Solved, Solver
from evokern._inference.solvers.exact import Exact
from evokern._model.distribution import calibrated_blend
from evokern._model.model import FittedNetwork, Model
from evokern._typing import Floats


class Fit(NamedTuple):
    candidate: Candidate
    solver: Solver
    solved: Solved


def assemble(training: Training, fits: dict[int, Fit], weights: Floats, optimism: float = 0.0) -> Model:
    """`fits[0]` is the best network, and `fits[i]` is needed wherever `weights[i]` is not 0."""
    problem, chosen = training.problem, np.flatnonzero(weights).tolist()
    networks = {index: _alone(fits[index], problem) for index in {0, *chosen}}
    blend = networks[0].blend
    if chosen != [0] or optimism:
        blend = calibrated_blend(weights[chosen], [fits[index].solved for index in chosen], problem, optimism)
    # A scorer may be any function, which neither a file nor a pickle could hold.
    kept = replace(
        subsample(problem, int(Exact.most_rows)), metric="rmse" if callable(problem.metric) else problem.metric
    )
    members = tuple(networks[index] for index in chosen)
    return Model(training.schema, training.classes, training.is_flat, kept, networks[0], members, blend)


def _alone(fit: Fit, problem: Problem) -> FittedNetwork:
    asked, solver, solved = fit
    candidate = Candidate(asked.kernel, solved.alpha, asked.loss, asked.target_transform)
    blend = calibrated_blend(np.ones(1), [solved], problem)
    return FittedNetwork(candidate, solver.name, solver.centres, solved.jitter, blend)
