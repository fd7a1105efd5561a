"""Which effects are real, and how large they are."""

from dataclasses import dataclass, replace
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import chdtrc

from evokern._explaining import blending
from evokern._explaining.anova import Anova, Component, analyse
from evokern._explaining.caveats import inseparable_words, redundant_words
from evokern._explaining.factors import DRAWS
from evokern._explaining.naming import listed, term_name
from evokern._explaining.sizes import merged, sizes
from evokern._explaining.verdict import verdict_of
from evokern._explaining.wording import main_words, pair_words, triple_words
from evokern._model.census import Term
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._tables.table import LEFT_OUT
from evokern._typing import Floats

Standing = Literal["real", "unsure", "noise"]

COVERAGE = 0.9
NOTHING = "nothing that can be told from noise"
REAL = 0.8  # the probability above which an effect is called real

_FALSE_ALARMS = 0.05  # the chance that any effect that is not there is called real by its size alone
_LEAST_AGREED = 1 / 3  # members may differ on an effect's size, but not on whether it is there
_SMALLEST_SHARE, _SMALLEST_LISTED, _LARGE_SHARE = 1e-6, 1e-3, 0.05


@dataclass(frozen=True, eq=False)
class Effect:
    positions: Term  # of the leading column of each factor
    share: float
    low: float
    high: float
    verdict: Standing
    description: str
    probability: float = 0.0
    size: float = 0.0
    size_low: float = 0.0
    size_high: float = 0.0
    aliases: tuple[Term, ...] = ()
    component: Component | None = None  # None for a column that the model does not read, and in a mixture


_KNOWN: WeakKeyDictionary[Model, list[Effect]] = WeakKeyDictionary()


def effects_of(model: Model) -> list[Effect]:
    """Largest first: the main effects, and the interactions that are real or not negligible."""
    if model not in _KNOWN:
        with one_blas_thread():
            _KNOWN[model] = sorted(_Judge(model).effects(), key=lambda effect: -effect.share)
    return _KNOWN[model]


class _Judge:
    def __init__(self, model: Model) -> None:
        anova = analyse(model)
        self.model, self.overall, self.anova = model, verdict_of(model), _by_chain(model, anova)
        self.mains = {each.term[0]: each for each in anova.components if len(each.term) == 1}
        usable = max(sum(kind not in LEFT_OUT for kind in model.schema.kinds), len(self.mains))
        self.looks = usable * (usable + 1) // 2
        # A false effect on a probability lies between the classes, where labels vary as much as they do overall.
        self.noise = (self.overall.errors if model.classes is None else self.overall.variances) / self.overall.count

    def effects(self) -> list[Effect]:
        model, blends = self.model, blending.effects_in_mixture(self.model)
        parts = {term[0] for term in blends if len(term) == 1}
        effects = [self._of_component(each) for each in self.anova.components if not set(each.term) <= parts]
        # The parts of a mixture cannot vary alone, so they divide their joint share by their sizes.
        joint = sum(self._shares(each) for each in self.anova.components if set(each.term) <= parts) * np.ones(
            1 + DRAWS
        )
        squares = sum(each.sizes[0] ** 2 for each in blends.values()) or 1.0
        for term, (moves, words) in blends.items():
            chance = float(chdtrc(2, moves[0] ** 2 / (moves[1:].var() + 1e-300)))
            effects.append(self._effect(term, joint * moves**2 / squares, moves, chance, self._by_size(chance), words))
        for term in ((int(each[0]),) for each in self.anova.unread if each[0] not in parts):
            chance = min(model.census.weight * model.census.chances(term)[0], 0.5)  # no member of the blend needs it
            effects.append(Effect(term, 0.0, 0.0, 0.0, "noise", NOTHING, chance))
        least = _SMALLEST_LISTED if self.overall.found else np.inf
        effects = [
            each for each in effects if len(each.positions) == 1 or each.probability > 0.5 or each.share >= least
        ]
        return self._with_caveats(effects, parts) if self.overall.found else effects

    def _with_caveats(self, effects: list[Effect], parts: set[int]) -> list[Effect]:
        sets = [*(each.factors[0].positions for each in self.mains.values()), *self.anova.unread]
        caveats = inseparable_words(self.model, [each for each in sets if each[0] not in parts])
        mains = {
            each.positions[0]: each for each in effects if len(each.positions) == 1 and each.positions[0] not in parts
        }
        idle, real = ([j for j, each in mains.items() if each.verdict == kind] for kind in ("noise", "real"))
        for j, words in redundant_words(self.model, idle, real).items():
            mains[j] = replace(mains[j], verdict="unsure", description=words)
        mains |= {
            j: replace(mains[j], description=mains[j].description + words) for j, words in caveats.items() if j in mains
        }
        return [mains.get(each.positions[0], each) if len(each.positions) == 1 else each for each in effects]

    def _shares(self, component: Component) -> Floats:
        return component.variances / np.maximum(self.anova.total, 1e-24)

    def _of_component(self, component: Component) -> Effect:
        census, shares, moves = self.model.census, self._shares(component), sizes(self.model, component)
        chance = self._chance(component) if shares[0] >= _SMALLEST_SHARE else 1.0
        by_size = min(self._by_size(chance), 1.0 if component.agreed > _LEAST_AGREED else 0.5)
        (named, smoothed), aliases = census.chances(*component.terms), census.aliases(component.term)
        probability = census.weight * (named + smoothed * by_size) + (1 - census.weight) * by_size
        effect = self._effect(component.term, shares, moves, chance, probability, "")
        return replace(
            effect,
            description=effect.description or self._words(component, moves[0], aliases),
            aliases=tuple(dict.fromkeys([*aliases, *component.terms[1:]])),
            component=component,
        )

    def _effect(
        self, term: Term, shares: Floats, moves: Floats, chance: float, probability: float, words: str
    ) -> Effect:
        found, (low, high) = self.overall.found, _interval(shares)
        is_open = probability > 0.5 or (found and (chance < 1 - COVERAGE or shares[0] > _LARGE_SHARE))
        standing: Standing = "real" if found and probability > REAL else "unsure" if is_open else "noise"
        least, most = np.quantile(moves[1:], [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2])
        return Effect(
            positions=term,
            share=float(shares[0]),
            low=low if standing == "real" else 0.0,
            high=high if found else 1.0,
            verdict=standing,
            description=NOTHING if standing == "noise" else words,
            probability=float(probability if found else min(probability, REAL)),
            size=float(moves[0]),
            size_low=float(np.clip(least, 0, moves[0])),
            size_high=float(max(most, moves[0])),
        )

    def _chance(self, component: Component) -> float:
        """Of so large a size, in standard errors, if there is no such effect.

        A tuned member takes its formula for granted, though the search may have fitted that to noise. So the variance
        of a size is taken to be at least the `noise` of a mean over the rows, which has an entry for each output.
        """
        squares = (component.coefficients[0] ** 2).reshape(-1, len(self.noise)).sum(axis=0)
        variances = np.maximum([component.imprecision, np.average(self.noise, weights=squares)], 1e-300)
        return float(chdtrc([2, 2 * len(self.noise)], component.variances[0] / variances).max())  # a size and a shape

    def _by_size(self, chance: float) -> float:
        """On two degrees of freedom, a Bayes factor goes as 1 / chance. The prior falls with the effects looked at."""
        odds = REAL / (1 - REAL) * _FALSE_ALARMS / self.looks / max(chance, 1e-100)
        return min(odds / (1 + odds), 1.0 if self.overall.found else 0.5)

    def _words(self, component: Component, size: float, aliases: list[Term]) -> str:
        model, term = self.model, component.term
        if len(term) == 1:
            words = main_words(model, component)
        elif len(term) == 2:
            words = pair_words(model, self.mains[term[0]], self.mains[term[1]], component)
        else:
            words = triple_words(model, component, size)
        names = [term_name(model, each) for each in aliases if len(each) > 1 or term[1:]]
        return f"{words}; these runs cannot tell this from {listed(names, 4, 'effects')}" if names else words


def _by_chain(model: Model, anova: Anova) -> Anova:
    """One component for each chain of aliases: that of the likeliest, grown by what the formulas give the others."""
    chains: dict[Term, list[Component]] = {}
    for each in anova.components:
        chains.setdefault(model.census.lead(each.term), []).append(each)
    found = []
    for lead, chain in chains.items():
        first, *others = sorted(chain, key=lambda each: (each.term != lead, -each.variances[0]))
        found.append(merged(model, first, others))
    total = anova.total + sum(each.variances for each in found) - sum(each.variances for each in anova.components)
    return replace(anova, components=found, total=total)


def _interval(shares: Floats) -> tuple[float, float]:
    """Every draw is rougher than the estimate, which shifts their shares together. Only their spread is kept."""
    angles = np.arcsin(np.sqrt(np.minimum(shares, 1)))
    low, middle, high = np.quantile(angles[1:], [(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2])
    ends = np.sin(np.clip(angles[0] + np.array([low, high]) - middle, 0, np.pi / 2)) ** 2
    return float(min(ends[0], shares[0])), float(max(ends[1], shares[0]))
