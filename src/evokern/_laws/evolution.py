"""Evolving equations for one target. Populations start afresh until two of them agree, and then they interbreed."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import permutations
from random import Random

import numpy as np

from evokern._laws.atoms import Atoms
from evokern._laws.common import LAWS_OF_ONE, LAWS_OF_TWO, ONE
from evokern._laws.forms import (
    BRACKET,
    Factor,
    Form,
    Nested,
    Variable,
    applied,
    closed,
    key_of,
    product,
    raised,
    times,
    walk,
)
from evokern._laws.least_squares import Runs
from evokern._laws.noise import likeliest_knee, with_knee
from evokern._laws.priors import form_nats, named_nats
from evokern._laws.scoring import Fit, fit_form, rounded
from evokern._laws.variation import Breeder, Parent

# Work is counted in operations on one number, so that no result depends on the clock. 1e9 take about three seconds.
MOST_WORK = 2e9
_OVERHEAD = 1e5  # of making a form, and again of setting up its fit
_PATIENCE, _MOST_PATIENCE = 1e5, 1.6e8  # the former for each squared nat of the best equation's length

_PARENTS, _CHILDREN = 6, 6
_MOST_PARSIMONY = 10.0
_TRIES = 3  # of a form whose fit depends on its start
_MIGRANTS = 30
_CLEAR_GAIN = 2.0  # nats
_UNBEATEN = 0.25  # of an agreement, for a fresh population that ends worse off
_SHORT = 22.0  # nats; there are so few shorter forms that one population tries all the likely ones
_FAILURES = (ArithmeticError, np.linalg.LinAlgError)


class Evolution:
    """`variables` have the most important first, and `groups` are those that the kernel model keeps in one term."""

    def __init__(self, variables: list[Variable], runs: Runs, groups: Iterable[Iterable[Variable]]) -> None:
        self.runs, self.random, self.work = runs, Random(0), 0.0
        self.breeder = Breeder(variables, Atoms(variables, runs), self.random)
        self.names: dict[str, str] = {}
        self.seeds = [*self._plain_seeds(groups), *self._common_laws(), *self._common_laws_by_level()]

    def run(self, variance: float) -> "Population":
        """`variance` is that of the kernel model's errors. A search whose best equation does worse goes on longer."""
        population, agreements = Population(self, [ONE, *self.seeds]), 0.0
        population.evolve()
        while self.work < MOST_WORK:
            best = population.best
            if agreements >= (best.length > _SHORT) + (best.length > 2 * _SHORT) + 2 * (best.variance > 2 * variance):
                break
            fresh = Population(self, [ONE, *self.random.sample(self.seeds, len(self.seeds) // 6)])
            fresh.evolve()
            agreements += 1.0 if fresh.best.nats < best.nats + _CLEAR_GAIN else _UNBEATEN
            population.take(fit.form for fit in fresh.leaders())
            population.evolve(0.3)
            agreements *= population.best.nats > best.nats - _CLEAR_GAIN
        return population

    def name_of(self, fit: Fit) -> str | None:
        """Of the common law whose form it has. What such a law divides by is a sum of positive terms."""
        if fit.key not in self.names:
            return None
        outer = [*fit.form, *(term for each in fit.form for f in each.factors if f.power > 0 for term in _bracket(f))]
        divisors = [term for each in outer for factor in each.factors if factor.power < 0 for term in _bracket(factor)]
        return self.names[fit.key] if all(term.coefficient > 0 for term in divisors) else None

    def _plain_seeds(self, groups: Iterable[Iterable[Variable]]) -> Iterator[Form]:
        powers = self.breeder.freed(ONE)
        line = sum((product(0.1, [Factor(each)]) for each in self.breeder.variables), ONE)
        yield from (powers, powers + ONE, line, times(powers, line), raised(line, -1), raised(line, 0.5))
        yield sum((product(1.0, [Factor(each, 1.0, each.is_positive) for each in group]) for group in groups), ONE)

    def _common_laws(self) -> Iterator[Form]:
        """Of the leading columns, times a power of each other one. Few columns leave work for several guesses."""
        numbers = [each for each in self.breeder.variables if not each.is_level]
        for laws, count in ((LAWS_OF_ONE, 1), (LAWS_OF_TWO, 2)):
            for chosen in permutations(numbers[:2], count):
                others = [Factor(each, 0.0, True) for each in numbers if each.is_positive and each not in chosen]
                for name, law in laws.items():
                    for scale in (0.2, 1.0, 5.0) if len(numbers) <= 2 else (1.0,):
                        form = closed(law(*(product(scale, [Factor(each)]) for each in chosen)))
                        self.names.setdefault(key_of(form), name)
                        yield times(form, product(1.0, others))

    def _common_laws_by_level(self) -> Iterator[Form]:
        """Of the leading number, with a size, a scale or a baseline for each level of the leading category."""
        numbers = [each for each in self.breeder.variables if not each.is_level]
        levels = [each for each in self.breeder.variables if each.is_level]
        if not (numbers and levels):
            return
        u, category = product(1.0, [Factor(numbers[0])]), levels[0].column
        shift = tuple(term for each in levels if each.column == category for term in product(0.1, [Factor(each)]))
        for name, law in LAWS_OF_ONE.items():
            plain, scaled = closed(law(u)), closed(law(times(ONE + shift, u)))
            if any(factor.is_free for term in walk(plain) for factor in term.factors):
                scaled = closed(law(times(applied("exp", shift), u)))  # which takes a power into itself
            forms = [scaled, times(ONE + shift, plain), times(ONE + shift, scaled)]
            if not all(term.factors for term in plain):
                forms += [plain + shift, scaled + shift]
            for form in map(closed, forms):
                self.names.setdefault(key_of(form), f"{name}, with constants that differ by {category.name}")
                yield form


class Population:
    """The best fit of every form that it has tried, under the noise that suits the best of them."""

    best: Fit

    def __init__(self, evolution: Evolution, seeds: Iterable[Form]) -> None:
        self.evolution, self.runs, self.knee = evolution, evolution.runs, math.inf
        self.fits: dict[str, Fit] = {}
        self._tries, self._broods = Counter[str](), Counter[str]()
        self._parents: dict[Fit, Parent] = {}
        self.take(seeds)

    def take(self, forms: Iterable[Form]) -> None:
        with suppress(*_FAILURES):  # a form that is made on demand may fail too
            for form in forms:
                with suppress(*_FAILURES):
                    self._tries.pop(key_of(form := closed(form)), None)
                    self._consider(form)

    def leaders(self) -> list[Fit]:
        """The best, and the best of the short."""
        ranked = (sorted(self.fits.values(), key=lambda fit: fit.misfit + each * fit.length) for each in (1, 3))
        return list({fit: None for fits in ranked for fit in fits[: _MIGRANTS // 2]})

    def evolve(self, persistence: float = 1.0) -> None:
        evolution, record, generation = self.evolution, self.best.nats, 0
        gained = evolution.work
        while evolution.work < MOST_WORK:
            patience = min(_PATIENCE * max(self.best.length, _SHORT / 2) ** 2, _MOST_PATIENCE)
            is_stalled = evolution.work > gained + persistence * patience
            generation += 1
            if (is_stalled or generation % 8 == 0) and self.reweigh():
                record = math.inf
            elif is_stalled:
                return
            self._breed()
            if self.best.nats < record - _CLEAR_GAIN:
                gained, record = evolution.work, self.best.nats

    def _breed(self) -> None:
        """Each parent is picked under its own weight on length, and a fit that has bred often gives way to others."""
        random, fits, chosen = self.evolution.random, list(self.fits.values()), []
        misfits, lengths, broods = np.array([(fit.misfit, fit.length, self._broods[fit.key]) for fit in fits]).T
        for _ in range(_PARENTS):
            ranks = np.argsort(np.argsort(misfits + _MOST_PARSIMONY ** random.random() * lengths))
            j = int(np.argmin((ranks + 1) * (broods + 1) ** 1.5))
            broods[j] += 1
            chosen.append(fits[j])
        for fit in chosen:
            self._broods[fit.key] += 1
            for _ in range(_CHILDREN):
                self.evolution.work += _OVERHEAD / 2
                with suppress(*_FAILURES):
                    if fit not in self._parents:
                        self._parents[fit] = Parent(fit.form, self.runs)
                    child = self.evolution.breeder.child(self._parents[fit], random.choice(chosen).form)
                    self._consider(child, fit.nats + fit.length)

    def _consider(self, form: Form, cutoff: float = math.inf, roundings: int = 2) -> None:
        key, evolution = key_of(form), self.evolution
        if not form or self._tries[key] >= (_TRIES if "(" in key else 1):
            return
        self._tries[key] += 1
        count = len(evolution.breeder.variables)
        fit, work = fit_form(form, prior := form_nats(form, count), self.runs, cutoff)
        evolution.work += work + _OVERHEAD
        if fit and evolution.name_of(fit):
            fit.length += min(named_nats(len(fit.numbers), count) - prior, 0)
        if not fit or (key in self.fits and self.fits[key].nats < fit.nats + 0.1):
            return
        if not self.fits or fit.nats < self.best.nats:
            self.best = fit
        self.fits[key] = fit
        if roundings and (simpler := rounded(fit)):
            evolution.work += _OVERHEAD
            self._consider(simpler, math.inf, roundings - 1)

    def reweigh(self) -> bool:
        """Whether the best equation's residuals called for other noise, under which the leaders are fitted again."""
        runs = self.evolution.runs
        values = self.best.values(runs)
        if (knee := likeliest_knee(runs, values, self.knee)) == self.knee:
            return False
        kept = [*self.leaders(), *(fit for key, fit in self.fits.items() if key in self.evolution.names)]
        self.knee, self.runs, self.fits = knee, with_knee(runs, values, knee), {}
        self._tries.clear()
        self._parents.clear()
        self.take([ONE, *(fit.form for fit in kept)])
        return True


def _bracket(factor: Factor) -> Form:
    return factor.base.terms if isinstance(factor.base, Nested) and factor.base.function == BRACKET else ()
