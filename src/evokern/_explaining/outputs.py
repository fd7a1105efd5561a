"""A model's predictions on the scale on which they are explained, and the members' uncertainty about them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evokern._likelihoods.softmax import Softmax
from evokern._likelihoods.transforms import moments
from evokern._model.blend import Blend
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Floats, Indices

_NOISE_ROWS = 200
_MOST_POSTERIORS, _POSTERIOR_WORK = 6, 4000**3  # each member's takes a factorisation


@dataclass(frozen=True, eq=False)
class Outputs:
    """Targets are standardised, so that they count equally and any size can be squared. Two classes are one output."""

    model: Model

    @property
    def weights(self) -> Floats:
        return np.ones(1) if isinstance(self.model, Linked) else self.model.blend.weights

    @cached
    def positions(self) -> Indices:
        """Among the columns of `Model.predict`."""
        is_binary = self.model.classes is not None and self.model.width == 2
        return np.arange(int(is_binary), self.model.width)

    @cached
    def units(self) -> Floats:
        return self._moments[1][self.positions]

    @cached
    def _moments(self) -> tuple[Floats, Floats]:
        centre, deviation = moments(self.model.blend.actual, self.model.blend.row_weights)
        return centre, deviation if self.model.classes is None else np.ones_like(deviation)

    def scaled(self, predictions: Floats) -> Floats:
        return (predictions - self._moments[0])[..., self.positions] / self.units

    def of_blend(self, table: Table) -> Floats:
        return self.scaled(self.model.predict(table))

    def of_members(self, table: Table) -> Floats:
        """Shape (members, rows, outputs). Their weighted mean is the prediction, within its range."""
        if isinstance(self.model, Linked):
            return self.of_blend(table)[None]
        each = np.array([member.predict(table) for member in self.model.blend.members])
        mean = np.tensordot(self.weights, each, 1)
        return self.scaled(each + (self.model.blend.clip(mean) - mean))

    def covariances(self, table: Table, projection: Floats) -> Iterator[Floats]:
        """For each output, that of `projection @ outputs` within a member, averaged over the members."""
        scaled = [
            ((loading * gains)[:, self.positions] / self.units, covariance)
            for part, loading in self.model.independent_parts()
            for gains, covariance in _posteriors(part, table)
        ]
        for output in range(len(self.positions)):
            total = np.zeros((len(table), len(table)))
            for gains, covariance in scaled:
                total += gains[:, output, None] * covariance * gains[:, output]
            yield projection @ total @ projection.T


def _posteriors(model: Model, table: Table) -> Iterator[tuple[Floats, Floats]]:
    """Of the heaviest members, which stand for all: each one's weighted gains, and covariance in its kernel's units."""
    weights, members = model.blend.weights, model.blend.members
    count = np.clip(_POSTERIOR_WORK // len(members[0].network.noise) ** 3, 1, _MOST_POSTERIORS)
    chosen = [j for j in np.argsort(-weights) if members[j].network.kernel.is_positive_semidefinite][:count]
    for j in chosen:
        member, outputs = members[j], members[j].network.outputs(table)
        if isinstance(member.response, Softmax):
            probabilities, scale = member.response.predict(outputs), member.response.scale
            slopes = (scale.sum() if len(scale) == 2 else scale) * probabilities * (1 - probabilities)
            gains = slopes * (0.0 if (size := amplitude(model.networks[j].blend)) is None else np.sqrt(size))
        else:
            gains = model.blend.inflation * member.gains(outputs)
        yield np.sqrt(weights[j] / weights[chosen].sum()) * gains, member.network.covariance(table)


def amplitude(alone: Blend) -> Floats | None:
    """Of one network: the factor from a variance in the kernel's units to one in those of its outputs."""
    member = alone.members[0]
    if alone.inflation.size:
        return member.amplitude * alone.inflation**2
    # A classifier keeps no amplitude, so match its out-of-sample error on the +1/-1 codes to the variance expected
    # of a left-out row, which is noise^2 / (noise - the variance at that row when it is in).
    network = member.network
    noise = network.noise[:_NOISE_ROWS]
    room = noise - network.variances(network.centres.table.take(slice(len(noise))))
    if not (room > 0).all():
        return None
    errors = np.average(4 * (alone.actual - alone.predicted) ** 2, axis=0, weights=alone.row_weights)
    return errors[: network.n_outputs] * np.mean(room / noise**2)
