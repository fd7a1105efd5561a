"""The distribution of a new observation. Arrays have an axis for the rows, and then one for the targets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evokern._likelihoods.mixture import Mixture
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.shapes import Conformal
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend
from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats, Indices
from evokern.kernels._inputs import Inputs

Cells = tuple[slice, slice]  # rows and targets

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

    def noise_free(self, blend: Blend) -> tuple[Floats, Floats]:
        """The function's mean, before it is clipped, and its deviation."""
        predictions = self.predictions(blend)
        mean = np.tensordot(blend.weights, predictions, 1)
        own = np.hypot(blend.inflation * self.slopes(blend) * np.sqrt(self.variances), predictions - mean)
        return mean, np.hypot.reduce(np.sqrt(blend.weights)[:, None, None] * own)

    def quantiles(self, blend: Blend, target: int, levels: Floats) -> Floats:
        if blend.events and (events := blend.events[target]):
            return events.frozen(*(each[:, [target]] for each in self.noise_free(blend))).ppf(levels) + 0.0
        return self.mixture(blend, target).quantiles(blend.shapes[target], levels)

    def log_density(self, blend: Blend, target: int, values: Floats) -> Floats:
        if blend.events and (events := blend.events[target]):
            found = events.log_probability(
                np.abs(values.round()), *(each[:, target] for each in self.noise_free(blend))
            )
            return np.where(values < 0, -np.inf, found)
        return self.mixture(blend, target).log_density(blend.shapes[target], values)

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
    found = _gathered(model, table, lambda blend, part, _: np.stack([part.mean(blend), part.deviation(blend)], axis=-1))
    return found[..., 0], found[..., 1]


def quantiles(model: Model, table: Table, levels: Floats) -> Floats:
    """Shape (rows, targets, levels)."""
    if not (model.blend.shapes or model.parts):
        mean, deviation = mean_and_deviation(model, table)
        found = mean[..., None] + deviation[..., None] * [shape.quantile(levels) for shape in _conformal(model.blend)]
        is_positive = all(network.candidate.target_transform == "log" for network in model.networks)
        return np.maximum(found, 0) if is_positive else found

    def of_mixtures(blend: Blend, part: Components, _: Cells) -> Floats:
        return np.stack([part.quantiles(blend, c, levels) for c in range(len(blend.shapes))], 1)

    return _gathered(model, table, of_mixtures, len(levels))


def interval(model: Model, table: Table, coverage: float) -> Floats:
    """Shape (rows, targets, 2)."""
    return quantiles(model, table, np.array([1 - coverage, 1 + coverage]) / 2)


def log_density(model: Model, table: Table, targets: Floats) -> Floats:
    """Of each target on its own; a log probability for a count, or for a value at a bound that observations reach."""
    if not (model.blend.shapes or model.parts):
        mean, deviation = mean_and_deviation(model, table)
        with np.errstate(over="ignore"):
            z_scores = ((targets - mean) / (deviation + _TINY)).T
            found = [shape.log_density(z) for shape, z in zip(_conformal(model.blend), z_scores, strict=True)]
        return np.column_stack(found) - np.log(deviation + _TINY)

    def of_mixtures(blend: Blend, part: Components, cells: Cells) -> Floats:
        return np.column_stack([part.log_density(blend, c, own) for c, own in enumerate(targets[cells].T)])

    return _gathered(model, table, of_mixtures)


def _conformal(blend: Blend) -> Iterator[Conformal]:
    return (Conformal(z_scores, blend.row_weights) for z_scores in blend.z_scores.T)


def _gathered(
    model: Model, table: Table, compute: Callable[[Blend, Components, Cells], Floats], entries_each: int = 1
) -> Floats:
    length, found = max(_CHUNK_ENTRIES // (len(model.networks) * model.width * entries_each), 1024), []
    for start in range(0, max(len(table), 1), length):
        rows = slice(start, start + length)
        blends = _by_blend(model, table.take(rows))
        found.append(np.hstack([compute(blend, part, (rows, targets)) for blend, part, targets in blends]))
    return np.concatenate(found)


def _by_blend(model: Model, table: Table) -> Iterator[tuple[Blend, Components, slice]]:
    """One blend for all targets; or one for each, moved and widened by what the target borrows from others."""
    if model.loadings is None:
        yield model.blend, components(model, table), slice(None)
        return
    own = [components(part, table) for part in model.parts]
    means, deviations = np.concatenate([own[p].noise_free(part.blend) for p, part in enumerate(model.parts)], axis=-1)
    for target, shares in enumerate((model.loadings - np.eye(model.width)).T):
        blend, (outputs, variances, noises) = model.parts[target].blend, own[target]
        slopes = own[target].slopes(blend)  # constant, if it borrows
        if shares.any():
            outputs = outputs + (means @ shares)[:, None] / slopes
            lent = np.hypot.reduce(np.abs(deviations * shares), axis=1, keepdims=True)
            variances = variances + (lent / (slopes * blend.inflation)) ** 2
        cells = slice(target, target + 1)
        yield replace(blend, ranges=model.blend.ranges[cells]), Components(outputs, variances, noises), cells
