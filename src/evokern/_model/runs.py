"""The rows that a regression was fitted to."""

import numpy as np

from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern._likelihoods.transforms import TargetMap
from evokern._model.model import Model


def training_problem(model: Model) -> Problem:
    """The one that the model keeps. Release 0.1 saved a network without it, but (K + noise) w + bias = targets.

    That gives them back for an exact network, and roughly for the rows that another keeps for its variances.
    """
    if model.problem is not None:
        return model.problem
    if model.parts:  # the rows of the best known target, with predictions for all
        problem = max((training_problem(part) for part in model.parts), key=len)
        return Problem(problem.inputs, model.predict(problem.inputs.table), problem.weights, problem.validation)
    member = model.blend.members[0]
    network, rows = member.network, slice(len(member.network.noise))
    assert isinstance(member.response, TargetMap)
    inputs, ridges = network.centres.take(rows), network.noise - model.best.jitter
    outputs = network.outputs(inputs.table)
    if model.best.solver == "exact":
        outputs += network.noise[:, None] * network.weights
    alpha = model.best.candidate.alpha
    weights = alpha / ridges if isinstance(alpha, float) and alpha and ridges.all() else np.ones(len(inputs))
    intercept = bool(network.mean.basis(inputs).size) or ("mean" if member.response.centre.any() else False)
    targets = member.response.decode(outputs)
    return Problem(inputs, targets, weights, Validation(len(inputs)), fit_intercept=intercept)  # type: ignore[arg-type]
