"""The distribution of a new observation. Arrays have an axis for the rows, and then one for the targets."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from evokern._inference.targets import TargetMap
from evokern._model.blend import Blend
from evokern._model.model import Model
from evokern._model.predictive.mixture import Mixture
from evokern._model.predictive.ranges import Range
from evokern._model.predictive.shapes import Conformal
from evokern._tables.table import Table
from evokern._typing import Floats, Indices
from evokern.kernels._inputs import Inputs

_CHUNK_ENTRIES = 2**20
_TINY = 1e-300


class Components(NamedTuple):
    """What each member of a blend says of some rows, before inflation. Each has shape (members, rows, targets).

    `variances` are of the noise-free outputs, and `noises` are what an observation adds to them.
    """

    outputs: Floats
    variances: Floats
    noises: Floats

    @classmethod
    def of(cls, blend: Blend, inputs: Inputs, outputs: Floats, variances: Floats) -> "Components":
        """From the networks' outputs, and their own variances of shape (members, rows)."""
        amplitudes = np.array([member.amplitude for member in blend.members])[:, None]
        noises = amplitudes * np.array([member.noise for member in blend.members])[:, None, None]
        plain = cls(outputs, amplitudes * np.abs(variances)[..., None], np.broadcast_to(noises, outputs.shape))
        if not blend.formulas:
            return plain
        pairs = zip(blend.formulas, plain.mean(blend).T, strict=True)
        on_variances, on_noises = np.stack([formula.factors(inputs, predicted) for formula, predicted in pairs], -1)
        return cls(outputs, plain.variances * on_variances, plain.noises * on_noises)

    def take(self, rows: Indices) -> "Components":
        return Components(*(each[:, rows] for each in self))

    def predictions(self, blend: Blend) -> Floats:
        return np.array([each.predict(own) for each, own in zip(maps_of(blend), self.outputs, strict=True)])

    def slopes(self, blend: Blend) -> Floats:
        return np.array([each.slope(own) for each, own in zip(maps_of(blend), self.outputs, strict=True)])

    def mean(self, blend: Blend) -> Floats:
        return blend.clip(sum(map(np.multiply, blend.weights, self.predictions(blend))))  # type: ignore[arg-type]

    def deviation(self, blend: Blend) -> Floats:
        """With each transform taken as straight near the prediction. A mixture's includes its members' disagreement."""
        own = blend.widening * self.slopes(blend) * np.sqrt(self.variances + self.noises)
        if blend.shapes:
            predictions = self.predictions(blend)
            own = np.hypot(own, predictions - np.tensordot(blend.weights, predictions, 1))
        return np.hypot.reduce(np.sqrt(blend.weights)[:, None, None] * own)  # squares of extreme targets would overflow

    def mixture(self, blend: Blend, target: int) -> Mixture:
        scales = blend.inflation * np.sqrt(self.variances + self.noises)
        limits = blend.ranges[target] if blend.ranges else Range()
        return Mixture.of(blend.weights, maps_of(blend), self.outputs, scales, target, limits)


def maps_of(blend: Blend) -> list[TargetMap]:
    return [member.response for member in blend.members if isinstance(member.response, TargetMap)]


def components(model: Model, table: Table) -> Components:
    parts = [(member.network.outputs(table), member.network.variances(table)) for _, member in model.blend.in_turn()]
    return Components.of(model.blend, Inputs(table, model.statistics), *map(np.array, zip(*parts, strict=True)))


def mean_and_deviation(model: Model, table: Table) -> tuple[Floats, Floats]:
    def both(part: Components, _: slice) -> Floats:
        return np.stack([part.mean(model.blend), part.deviation(model.blend)], axis=-1)

    found = _in_chunks(model, table, both)
    return found[..., 0], found[..., 1]


def noise_deviation(model: Model, table: Table) -> Floats:
    """Of an observation around the noise-free function, in the targets' units."""
    blend = model.blend

    def of_noise(part: Components, _: slice) -> Floats:
        own = blend.inflation * part.slopes(blend) * np.sqrt(part.noises)
        return np.hypot.reduce(np.sqrt(blend.weights)[:, None, None] * own)

    return _in_chunks(model, table, of_noise)


def quantiles(model: Model, table: Table, levels: Floats) -> Floats:
    """Shape (rows, targets, levels)."""
    blend = model.blend
    if not blend.shapes:
        mean, deviation = mean_and_deviation(model, table)
        found = mean[..., None] + deviation[..., None] * [shape.quantile(levels) for shape in _conformal(blend)]
        is_positive = all(network.candidate.target_transform == "log" for network in model.networks)
        return np.maximum(found, 0) if is_positive else found

    def of_mixtures(part: Components, _: slice) -> Floats:
        return np.stack([part.mixture(blend, c).quantiles(shape, levels) for c, shape in enumerate(blend.shapes)], 1)

    return _in_chunks(model, table, of_mixtures, len(levels))


def interval(model: Model, table: Table, coverage: float) -> Floats:
    """Shape (rows, targets, 2)."""
    return quantiles(model, table, np.array([1 - coverage, 1 + coverage]) / 2)


def log_density(model: Model, table: Table, targets: Floats) -> Floats:
    """Of each target on its own; a log probability for a count, or for a value at a bound that observations reach."""
    blend = model.blend
    if not blend.shapes:
        mean, deviation = mean_and_deviation(model, table)
        with np.errstate(over="ignore"):
            z_scores = ((targets - mean) / (deviation + _TINY)).T
            found = [shape.log_density(z) for shape, z in zip(_conformal(blend), z_scores, strict=True)]
        return np.column_stack(found) - np.log(deviation + _TINY)

    def of_mixtures(part: Components, rows: slice) -> Floats:
        return np.column_stack(
            [part.mixture(blend, c).log_density(shape, targets[rows, c]) for c, shape in enumerate(blend.shapes)]
        )

    return _in_chunks(model, table, of_mixtures)


def _conformal(blend: Blend) -> Iterator[Conformal]:
    return (Conformal(z_scores, blend.row_weights) for z_scores in blend.z_scores.T)


def _in_chunks(model: Model, table: Table, compute: Callable[[Components, slice], Floats], each: int = 1) -> Floats:
    length = max(_CHUNK_ENTRIES // (len(model.networks) * model.width * each), 1024)
    chunks = [slice(start, start + length) for start in range(0, max(len(table), 1), length)]
    return np.concatenate([compute(components(model, table.take(rows)), rows) for rows in chunks])
