"""The effects in a mixture, where no part can rise unless others fall. Every setting here is a blend that can exist."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evokern._explaining.curves import Axis
from evokern._explaining.factors import DRAWS
from evokern._explaining.mixtures import Mixture, mixture_in
from evokern._explaining.naming import amount, column_names, output_name, value_name
from evokern._explaining.outputs import Outputs
from evokern._explaining.wording import course
from evokern._model.census import Term
from evokern._model.model import Model
from evokern._model.posterior import draws
from evokern._typing import Floats

_STEPS, _BACKGROUNDS, _MOST_PARTS = 17, 8, 10


class Blending(NamedTuple):
    sizes: Floats  # the estimate, and then the draws
    words: str


def effects_in_mixture(model: Model) -> dict[Term, Blending]:
    """Of each part, and of each two. Empty unless the model is a regression on a mixture of a few parts."""
    mixture = mixture_in(model.problem.inputs.table) if model.classes is None else None
    if mixture is None or not 2 < len(mixture.positions) <= _MOST_PARTS:
        return {}
    parts = mixture.positions.tolist()
    found: dict[Term, Blending] = {(part,): _of_part(model, mixture, part) for part in parts}
    return found | {pair: _of_pair(model, mixture, *pair) for pair in combinations(parts, 2)}


def _of_part(model: Model, mixture: Mixture, position: int) -> Blending:
    """Along Cox's direction: the other parts keep the proportions that they have on average."""
    runs, own = model.problem.inputs.table.values[:, mixture.positions], mixture.positions == position
    amounts, others = np.linspace(runs[:, own].min(), runs[:, own].max(), _STEPS), runs.mean(axis=0) * ~own
    blends = np.outer(amounts, own) + np.outer(mixture.total - amounts, others / others.sum())
    subject, curves = _responses(model, mixture, blends)
    axis = Axis(position, amounts, np.ones(_STEPS), np.eye(_STEPS), True)
    words = f"{subject} {course(model, axis, curves)}, as it replaces the other parts"
    return Blending(curves[:, curves[0].argmax()] - curves[:, curves[0].argmin()], words)


def _of_pair(model: Model, mixture: Mixture, first: int, second: int) -> Blending:
    """What the blend halfway between two others gives beyond their average, where they differ in these parts alone."""
    runs = model.problem.inputs.table.values[:, mixture.positions]
    i, j = (int(np.flatnonzero(mixture.positions == position)[0]) for position in (first, second))
    sums = runs[:, i] + runs[:, j]
    lows = np.maximum(runs[:, i].min(), sums - runs[:, j].max())
    highs = np.minimum(runs[:, i].max(), sums - runs[:, j].min())
    widest = int((highs - lows).argmax())
    blends = np.tile(runs[widest], (3, 1))
    blends[:, i] = np.linspace(lows[widest], highs[widest], 3)
    blends[:, j] = sums[widest] - blends[:, i]
    subject, curves = _responses(model, mixture, blends)
    bulge, names = curves @ [-0.5, 1, -0.5], column_names(model)
    parts = " and ".join(
        f"{names[p]} {value_name(model, p, blends[1, k], mixture.total)}" for p, k in ((first, i), (second, j))
    )
    words = f"with {parts}, {subject} is about {amount(abs(bulge[0]))} {'higher' if bulge[0] > 0 else 'lower'}"
    return Blending(bulge * np.sign(bulge[0]), f"{words} than if the two blended in a straight line")


def _responses(model: Model, mixture: Mixture, blends: Floats) -> tuple[str, Floats]:
    """The target that moves most, and its estimate and draws at each blend, averaged over the other columns."""
    table, outputs = model.problem.inputs.table, Outputs(model)
    count = 1 if len(mixture.positions) == len(table.kinds) else min(_BACKGROUNDS, len(table))
    table = table.take(np.tile(np.linspace(0, len(table) - 1, count).astype(np.intp), len(blends)))
    values = table.values.copy()
    values[:, mixture.positions] = blends.repeat(count, axis=0)
    table = replace(table, values=values)
    found = np.dstack([model.predict(table), draws(model, table, DRAWS, np.random.default_rng(0))])
    found = found.reshape(len(blends), count, model.width, -1).mean(axis=1)
    target = int((np.ptp(found[..., 0], axis=0) / outputs.units).argmax())
    return output_name(model, target), found[:, target].T
