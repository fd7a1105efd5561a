"""One model of several targets, from a model for each of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._likelihoods.latent import Latent
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.model import Model
from evokern._model.rows import Rows
from evokern._tables.table import Table
from evokern._typing import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Linked(Model):
    """Target t is the sum over p of parts[p] * loadings[p, t]: its own part, and what it borrows from other targets.

    `blend` has the members of all parts, and gives only the mean. The formula shown is that of the part `first`, whose
    target is the best known. `problem` and `whole` have that part's rows, with a prediction in place of every target.
    """

    parts: tuple[Model, ...]
    loadings: Floats
    first: int

    @classmethod
    def of(
        cls, parts: tuple[Model, ...], loadings: Floats, first: int, ranges: tuple[Range, ...], rows: Rows, **known: Any
    ) -> "Linked":
        leader, weights = parts[first], np.concatenate([part.blend.weights for part in parts]) / len(parts)
        pairs = zip(parts, len(parts) * loadings, strict=True)
        members = tuple(_widened(member, loading) for part, loading in pairs for member in part.blend.members)
        likelihoods = [replace(part.blend.likelihoods[0], range=own) for part, own in zip(parts, ranges, strict=True)]
        blend = Blend(weights, members, tuple(likelihoods), *_sample(rows))
        (member,), (likelihood,) = leader.best.blend.members, leader.best.blend.likelihoods
        alone = (_widened(member, loadings[first]),), (replace(likelihood, range=Range()),) * len(parts)
        own = leader.problem
        problem = Problem(own.inputs, blend.predict(own.inputs.table), own.weights, own.validation)
        return cls(
            schema=leader.schema,
            classes=None,
            is_flat=False,
            blend=blend,
            networks=tuple(network for part in parts for network in part.networks),
            best=replace(leader.best, blend=Blend(np.ones(1), *alone, *_sample(rows))),
            optimism=0.0,
            noise=LearnedNoise(leader.noise.kind),
            rows=rows,
            whole=problem,
            problem=problem,
            has_all_rows=all(part.has_all_rows for part in parts),
            parts=parts,
            loadings=loadings,
            first=first,
            **known,
        )

    @property
    def borrowings(self) -> Floats:
        """The loadings without each target's own part."""
        return self.loadings - np.eye(self.width)

    def latents(self, table: Table) -> list[Latent]:
        """Those of the parts, moved and widened by what each borrows."""
        latents, likelihoods = [part.latents(table)[0] for part in self.parts], self.blend.likelihoods
        means = np.array([latent.mean for latent in latents])
        doubts = np.array([own.doubt(latent) for own, latent in zip(likelihoods, latents, strict=True)])
        for target in np.flatnonzero(self.borrowings.any(axis=0)):
            own, shares = latents[target], self.borrowings[:, target]  # a borrower has no transform, so one slope
            lent = np.hypot.reduce(np.abs(shares[:, None] * doubts)) / (own.slopes * likelihoods[target].inflation)
            outputs = own.outputs + shares @ means / own.slopes
            latents[target] = replace(
                own, outputs=outputs, held=own.held + shares @ means / own.slopes, variances=own.variances + lent**2
            )
        return latents

    def independent_parts(self) -> list[tuple[Model, Floats]]:
        return list(zip(self.parts, self.loadings, strict=True))

    def source_of(self, target: int) -> tuple[Model, int]:
        return self.parts[target], 0


def _sample(rows: Rows) -> tuple[Floats, Floats, Floats, Floats]:
    """The rows that have every target. Targets that share none can only be summarised with their means in the gaps."""
    is_gap = np.isnan(rows.z_scores)
    shown = complete if len(complete := np.flatnonzero(~is_gap.any(axis=1))) > 1 else np.arange(len(is_gap))
    actual, predicted = (np.where(is_gap, np.nanmean(rows.actual, 0), each) for each in (rows.actual, rows.predicted))
    return actual[shown], predicted[shown], np.ones(len(shown)), np.nan_to_num(rows.z_scores[shown])


def _widened(member: Member, loading: Floats) -> Member:
    """A member of one target, as one whose prediction of each target is its own times the loading."""
    network, targets, width = member.network, member.response, len(loading)
    assert isinstance(targets, TargetMap)
    arrays: dict[str, Any] = {
        name: np.tile(value, width) for name, value in vars(targets).items() if isinstance(value, np.ndarray)
    }
    if targets.floor is None:
        arrays |= {"centre": loading * targets.centre, "unit": loading * targets.unit}
    else:
        smearing = 1.0 if targets.smearing is None else targets.smearing
        arrays |= {"floor": loading * targets.floor, "smearing": loading * smearing}
    network = replace(network, weights=np.tile(network.weights, width))
    limits = (np.broadcast_to(end, width) for end in (member.lowest, member.highest))
    return Member(network, replace(targets, **arrays), member.noise, np.tile(member.amplitude, width), *limits)
