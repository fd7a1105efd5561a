"""A model as `program.js` and `distributions.js` take it."""

import base64
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.special import inv_boxcox, ndtr, ndtri

from evokern._exporting import predictions
from evokern._exporting.models import given_row
from evokern._likelihoods import counts
from evokern._likelihoods.empirical import Empirical
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.transforms import TargetMap, moments
from evokern._lowering.interpreter import Interpreter
from evokern._lowering.program import Program
from evokern._lowering.vectors import CannotLower, Vector, join
from evokern._model.model import Model
from evokern._typing import Floats

COVERAGE = 0.9

_LEVELS = np.sort([*ndtr(np.linspace(-4.8, 4.8, 300)), (1 - COVERAGE) / 2, (1 + COVERAGE) / 2])  # of a shape's table
_TOLERANCE = 5e-3  # the share by which single precision may move a deviation
_PROBES = 40


def lowered(model: Model, *, with_noise: bool) -> tuple[Program, list[dict[str, Any] | None]]:
    """The program gives the predictions, and then for each target its centres and its scales."""
    row = given_row(model)
    results, noises = [predictions.prediction(model.blend, row)], list[dict[str, Any] | None]()
    if not with_noise:
        return Program.of(results[0]), [None] * model.width
    mixtures = predictions.mixtures(model, row)
    for target, likelihood in enumerate(model.blend.likelihoods):
        (source, place), limits = model.source_of(target), likelihood.range
        unit = moments(model.blend.actual, model.blend.row_weights)[1][target]
        noise = {"low": _finite(limits.low), "high": _finite(limits.high), "isCount": limits.is_count, "unit": unit}
        noise |= {"isCut": [False, False], "weights": [1], "owners": [0], "maps": [{"centre": 0, "unit": 1}]}
        if isinstance(likelihood, counts.Counts):
            results += [each[target] for each in predictions.moments(model, row, noise_free=True)]
            events = asdict(likelihood.events) | {"leastRate": counts._LEAST_RATE}
            noise |= {"shape": _table(ndtri(_LEVELS)), "events": events}
        elif isinstance(likelihood, HeavyTailed):
            results += mixtures[target]
            maps = [_map(member.response, place) for member in source.blend.members]
            distinct = [each for position, each in enumerate(maps) if each not in maps[:position]]
            noise |= {"maps": distinct, "owners": list(map(distinct.index, maps))}
            noise |= {"weights": source.blend.weights.tolist(), "isCut": np.isfinite(limits.cuts).tolist()}
            noise |= {"shape": _table(likelihood.shape.quantile(_LEVELS))}
        elif isinstance(likelihood, Empirical):
            results += [results[0][target], predictions.deviation(model, row)[target]]
            noise |= {"shape": _table(likelihood._z_at(_LEVELS))}
        else:
            raise CannotLower(f"the likelihood {type(likelihood).__name__}")
        noises.append(noise)
    return Program.of(join(results)), noises


def stored_size(program: Program) -> int:
    """How many numbers `listed` holds."""
    return sum(step.data.size // (2 if _is_triangle(step) else 1) for step in program.steps)


def listed(program: Program, rows: Floats) -> list[list[Any]]:
    """The triangles behind the variances are most of the numbers, so they are single precision if `rows` allow."""
    probes = rows[:: -(-len(rows) // _PROBES)]  # at training rows, a variance is the smallest of differences
    exact = Interpreter.of(program)(probes)
    size = 4 if np.allclose(Interpreter.of(_shortened(program))(probes), exact, _TOLERANCE, 0) else 8
    places, steps = {step: place for place, step in enumerate(program.steps)}, []
    for step in program.steps:
        steps.append([step.operation, step.length, [places[each] for each in step.operands]])
        if _is_triangle(step):
            steps[-1] += _encoded(step.data.T[np.tril_indices(step.length)], size)
        elif step.data.size:
            steps[-1] += _encoded(step.data.T if step.operation == "matmul" else step.data, 8)
    return steps


def _is_triangle(step: Vector) -> bool:
    """One that whitens. A small matrix may have that shape by chance."""
    is_square = step.operation == "matmul" and len(step.data) == step.length > 8
    return is_square and not np.tril(step.data, -1).any()


def _shortened(program: Program) -> Program:
    new: dict[Vector, Vector] = {}
    for step in program.steps:
        data = step.data.astype(np.float32).astype(float) if _is_triangle(step) else step.data
        new[step] = replace(step, operands=tuple(new[each] for each in step.operands), data=data)
    return Program(list(new.values()))


def _encoded(values: Floats, size: int) -> list[Any]:
    return [base64.b64encode(np.ascontiguousarray(values, f"<f{size}").tobytes()).decode(), size]


def _table(quantiles: Floats) -> dict[str, list[float]]:
    return {"quantiles": quantiles.round(6).tolist(), "levels": _LEVELS.round(10).tolist()}


def _map(response: object, place: int) -> dict[str, float | None]:
    assert isinstance(response, TargetMap)
    own = response.by_target[place]
    found = {"centre": own.centre, "unit": own.unit}
    if own.floor is not None:
        least, most = (inv_boxcox(end, own.exponent) for end in own._ends)
        found |= {"floor": own.floor, "scale": own._scale, "exponent": own.exponent, "least": least, "most": most}  # type: ignore[dict-item]
    return {name: _finite(value) for name, value in found.items()}


def _finite(value: Any) -> float | None:
    return float(value) if np.isfinite(value) else None
