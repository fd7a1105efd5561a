"""One model of several targets, from a model for each of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from evokern._likelihoods.ranges import Range
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.model import Model
from evokern._model.rows import Rows
from evokern._typing import Floats


def linked(parts: list[Model], loadings: Floats, ranges: tuple[Range, ...], rows: Rows, first: int) -> Model:
    """Target t is the sum over p of part p times loadings[p, t]. The formula shown is that of the part `first`."""
    complete = np.flatnonzero(~np.isnan(rows.z_scores).any(axis=1))
    shown = complete if len(complete) > 1 else np.arange(len(rows.actual))
    # Targets that share no rows can only be summarised with their means in the gaps.
    means = np.nanmean(rows.actual, axis=0)
    actual, predicted = (
        np.where(np.isnan(rows.z_scores), means, each)[shown] for each in (rows.actual, rows.predicted)
    )
    sample = actual, predicted, np.ones(len(actual)), np.nan_to_num(rows.z_scores[shown]), np.ones(len(parts))

    weights = np.concatenate([part.blend.weights for part in parts]) / len(parts)
    pairs = zip(parts, len(parts) * loadings, strict=True)
    members = tuple(_widened(member, loading) for part, loading in pairs for member in part.blend.members)
    best = parts[first].best
    return Model(
        schema=parts[first].schema,
        classes=None,
        is_flat=False,
        problem=None,
        best=replace(best, blend=Blend(np.ones(1), (_widened(best.blend.members[0], loadings[first]),), *sample)),
        networks=tuple(network for part in parts for network in part.networks),
        blend=Blend(weights, members, *sample, ranges=ranges),
        rows=rows,
        parts=tuple(parts),
        loadings=loadings,
    )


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
    return Member(network, replace(targets, **arrays), member.noise, np.tile(member.amplitude, width))
