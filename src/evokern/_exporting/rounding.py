"""How far two correct evaluations of one model may differ."""

import numpy as np

from evokern._exporting.models import Lowered
from evokern._exporting.single_precision import single_precision_gap
from evokern._likelihoods.transforms import moments
from evokern._model.blend import Member
from evokern._model.model import Model
from evokern._typing import Floats
from evokern.kernels._gram import cross_gram

_SAMPLE_ROWS = 32
_UNITS_IN_LAST_PLACE = 3  # of each term of a network's sum, on the worst of many rows


def rounding_error(model: Model) -> float:
    """An estimate, in deviations of the target or as a probability. Large weights that cancel are what raise it."""
    blend = model.blend
    error = np.hypot.reduce(
        [weight * _of_member(each) for weight, each in zip(blend.weights, blend.members, strict=True)]
    )
    return _relative(error, model)


def single_precision_error(model: Model, lowered: Lowered) -> float:
    """The same for a runtime with 32-bit floats, measured on training rows."""
    gaps = single_precision_gap(lowered.program, model.statistics.sample)
    return _relative(gaps.reshape(len(lowered.outputs), -1).max(axis=0), model)


def _relative(error: Floats, model: Model) -> float:
    scale = moments(model.blend.actual, model.blend.row_weights)[1] if model.classes is None else 1.0
    return float((error / scale).max())


def _of_member(member: Member) -> Floats:
    network = member.network
    sample = network.centres.take(slice(None, None, -(-len(network.centres) // _SAMPLE_ROWS)))
    gram = cross_gram(network.kernel, sample, network.centres)
    outputs = gram @ network.weights + network.mean.values(sample)
    error = _UNITS_IN_LAST_PLACE * np.finfo(float).eps * np.sqrt(gram**2 @ network.weights**2)
    return np.abs(member.response.predict(outputs + error) - member.response.predict(outputs)).max(axis=0)
