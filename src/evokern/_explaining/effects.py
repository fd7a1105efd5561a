"""Which effects are real, and how large they are."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import chdtrc

from evokern._explaining.anova import Component, analyse, training_rows
from evokern._explaining.dependence import determined_by
from evokern._explaining.naming import column_names, listed
from evokern._explaining.verdict import verdict_of
from evokern._explaining.wording import main_words, pair_words
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._tables.table import LEFT_OUT, ORDERED
from evokern._typing import Floats, Indices

Standing = Literal["real", "unsure", "noise"]

COVERAGE = 0.9
NOTHING = "nothing that can be told from noise"

_FALSE_ALARMS = 0.05  # the chance that any effect that is not there is called real
_LEAST_AGREED = 1 / 3  # members may differ on an effect's size, but not on whether it is there
_SMALLEST_SHARE, _SMALLEST_LISTED, _LARGE_SHARE = 1e-6, 1e-3, 0.05


@dataclass(frozen=True, eq=False)
class Effect:
    positions: tuple[int, ...]  # of the leading column of each factor
    share: float
    low: float
    high: float
    verdict: Standing
    description: str
    component: Component | None = None  # None for a column that the model does not read


_KNOWN: WeakKeyDictionary[Model, list[Effect]] = WeakKeyDictionary()


def effects_of(model: Model) -> list[Effect]:
    """Largest first: the main effects, and the pairs that are real or not negligible."""
    if model not in _KNOWN:
        with one_blas_thread():
            _KNOWN[model] = sorted(_effects(model), key=lambda effect: -effect.share)
    return _KNOWN[model]


def _effects(model: Model) -> list[Effect]:
    overall, anova = verdict_of(model), analyse(model)
    mains = {each.factors[0].lead: each for each in anova.components if len(each.factors) == 1}
    caveats = _caveats(model, [*(each.factors[0].positions for each in mains.values()), *anova.unread])
    usable = max(sum(kind not in LEFT_OUT for kind in model.schema.kinds), len(mains))
    # A false effect on a probability lies between the classes, where labels vary as much as they do overall.
    noise, effects = (overall.errors if model.classes is None else overall.variances) / overall.count, []
    for component in anova.components:
        positions = tuple(factor.lead for factor in component.factors)
        shares = component.variances / np.maximum(anova.total, 1e-24)
        standing = _standing(component, shares[0], noise, usable * (usable + 1) // 2) if overall.found else "noise"
        if len(positions) == 2 and standing != "real" and (shares[0] < _SMALLEST_LISTED or not overall.found):
            continue
        if standing == "noise":
            words = NOTHING
        elif len(positions) == 1:
            words = main_words(model, component)
        else:
            words = pair_words(model, mains[positions[0]], mains[positions[1]], component)
        words += caveats.get(positions[0], "") if len(positions) == 1 and overall.found else ""
        low, high = _interval(shares)
        low, high = low if standing == "real" else 0.0, high if overall.found else 1.0
        effects.append(Effect(positions, float(shares[0]), low, high, standing, words, component))
    unread = [int(positions[0]) for positions in anova.unread]
    return effects + [
        Effect((j,), 0.0, 0.0, 0.0, "noise", NOTHING + caveats.get(j, "") * overall.found) for j in unread
    ]


def _standing(component: Component, share: float, noise: Floats, looks: int) -> Standing:
    """By its squared size in standard errors, against the largest that chance gives among so many `looks`.

    A member's posterior takes its formula for granted, though the search may have fitted that to noise. So the
    variance of a size is taken to be at least the `noise` of a mean over the rows, which has an entry per output.
    """
    if share < _SMALLEST_SHARE:
        return "noise"
    sizes = (component.coefficients[0] ** 2).reshape(-1, len(noise)).sum(axis=0)
    scores = component.variances[0] / np.maximum([component.imprecision, np.average(noise, weights=sizes)], 1e-300)
    chance = chdtrc([2, 2 * len(noise)], scores).max()  # both a size and a shape were fitted
    if chance < _FALSE_ALARMS / looks and component.agreed > _LEAST_AGREED:
        return "real"
    return "unsure" if chance < 1 - COVERAGE or share > _LARGE_SHARE else "noise"


def _interval(shares: Floats) -> tuple[float, float]:
    """Every draw is rougher than the estimate, which shifts their shares together. Only their spread is kept."""
    angles = np.arcsin(np.sqrt(np.minimum(shares, 1)))
    low, middle, high = np.quantile(angles[1:], [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2])
    ends = np.sin(np.clip(angles[0] + np.array([low, high]) - middle, 0, np.pi / 2)) ** 2
    return float(min(ends[0], shares[0])), float(max(ends[1], shares[0]))


def _caveats(model: Model, sets: list[Indices]) -> dict[int, str]:
    """For the leading column of each set, which others it cannot be told apart from."""
    names, table = column_names(model), training_rows(model)[0]
    leads = np.array([positions[0] for positions in sets if table.kinds[positions[0]] in ORDERED], dtype=int)
    caveats = {
        int(leads[j]): f"is all but fixed by {listed([names[other] for other in leads[others]])}"
        for j, others in determined_by(table.values[:, leads]).items()
    }
    caveats |= {int(each[0]): f"moves with {listed([names[j] for j in each[1:]])}" for each in sets if len(each) > 1}
    return {j: f"; {names[j]} {relation}, so their effects cannot be told apart" for j, relation in caveats.items()}
