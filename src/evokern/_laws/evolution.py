"""Evolving equations for one target."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from random import Random

import numpy as np

from evokern._laws.atoms import Atoms
from evokern._laws.common import COMMON_LAWS, ONE
from evokern._laws.forms import Factor, Form, Variable, closed, key_of, product, raised, times
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.priors import NAMED_LAW, form_nats
from evokern._laws.scoring import Fit, fit_form, rounded
from evokern._laws.variation import Breeder, Parent
from evokern._typing import Floats

_PARENTS, _CHILDREN = 8, 6
_KEPT = 300
_TRIES = 3
_LONGEST = 110.0
_OVERHEAD = 1e5


class Evolution:
    def __init__(self, variables: list[Variable], runs: Runs, groups: list[list[Variable]], seed: int = 0) -> None:
        self.variables, self.plain, self.runs, self.groups = variables, runs, runs, groups
        self.random, self.atoms = Random(seed), Atoms(variables, runs)
        self.breeder = Breeder(variables, self.atoms, self.random)
        self.fits: dict[str, Fit] = {}
        self.tries, self.bred = Counter[str](), Counter[str]()
        self.names: dict[str, str] = {}
        self.parents: dict[Fit, Parent] = {}
        self.work, self.knee, self.stretch = 0.0, math.inf, 0.0
        self.best: Fit | None = None
        self.log = []

    def seeds(self) -> Iterator[Form]:
        numbers = [each for each in self.variables if not each.is_level]
        whole = self.breeder.freed(ONE)
        yield from (ONE, whole, whole + ONE)
        line = ONE + tuple(term for each in self.variables for term in product(0.1, [Factor(each)]))
        yield from (line, times(whole, line), raised(line, -1), raised(line, 0.5))
        yield sum((product(1.0, [Factor(each, 1.0, each.is_positive) for each in group]) for group in self.groups), ONE)
        for variable in numbers[:2]:
            others = product(1.0, [Factor(each, 0.0, True) for each in numbers if each.is_positive and each != variable])
            for name, law in COMMON_LAWS.items():
                for scale in (0.2, 1.0, 5.0) if len(numbers) <= 2 else (1.0,):
                    form = closed(law(product(scale, [Factor(variable)])))
                    self.names.setdefault(key_of(form), name)
                    yield times(form, others)

    def consider(self, form: Form, cutoff: float = math.inf, depth: int = 0) -> None:
        key = key_of(form)
        self.work += _OVERHEAD / 2
        if not form or self.tries[key] >= (_TRIES if "(" in key else 1):
            return
        self.tries[key] += 1
        prior = form_nats(form, len(self.variables))
        if key in self.names:
            prior = min(prior, NAMED_LAW + math.log(len(self.variables)))
        fit, work = fit_form(form, prior, self.runs, cutoff)
        self.work += work + _OVERHEAD
        if not fit or (key in self.fits and self.fits[key].nats < fit.nats + 0.1):
            return
        self.fits[key] = fit
        if not self.best or fit.nats < self.best.nats:
            self.best = fit
            self.log.append((self.work, fit.nats, getattr(self.breeder, "last", ""), key))
        if depth < 2 and (simpler := rounded(fit)):
            self.consider(simpler, math.inf, depth + 1)

    def generation(self) -> None:
        fits = list(self.fits.values())
        misfits, lengths = np.array([(fit.misfit, fit.length) for fit in fits]).T
        bred = np.array([self.bred[fit.key] for fit in fits])
        chosen = []
        for _ in range(_PARENTS):
            parsimony = math.exp(self.random.uniform(0, 2.3))
            ranks = np.argsort(np.argsort(misfits + parsimony * lengths))
            j = int(np.argmin((ranks + 1) * (bred + 1.0) ** 1.5 * (1 + 1e3 * (lengths > _LONGEST))))
            bred[j] += 1
            chosen.append(fits[j])
        for fit in chosen:
            self.bred[fit.key] += 1
            for _ in range(_CHILDREN):
                with suppress(ArithmeticError, np.linalg.LinAlgError):
                    if fit not in self.parents:
                        self.parents[fit] = Parent(fit.form, self.runs, self.atoms)
                    child = self.breeder.child(self.parents[fit], self.random.choice(chosen).form)
                    self.consider(child, fit.nats + 5)

    def reweigh(self) -> None:
        """The noise has a constant part, and may have one in proportion to the value."""
        best = self.best
        values = Curve(best.recording.tape, 0).linearised(self.plain, best.numbers)[0]
        squares, n = (self.plain.roots * (self.plain.target - values)) ** 2 + 1e-18, len(values)

        def deviations(knee: float) -> Floats:
            sizes = np.hypot(1, values / knee)
            return sizes / np.exp(np.log(sizes).mean())

        def nats(knee: float) -> float:
            return n / 2 * math.log((squares / deviations(knee) ** 2).sum()) + 3 * (knee < math.inf) - (knee == self.knee)

        knee = min((math.inf, 1.0, 0.2, 0.04, 0.008, 1e-4), key=nats)
        if knee != self.knee:
            self.knee, self.runs = knee, self.plain.with_noise(deviations(knee))
            fits = sorted(self.fits.values(), key=lambda fit: fit.misfit + 2 * fit.length)
            kept = [best, *fits[:40], *(fit for fit in fits if fit.key in self.names)]
            self.fits, self.best = {}, None
            self.tries.clear(), self.parents.clear()
            for fit in kept:
                with suppress(ArithmeticError, np.linalg.LinAlgError):
                    self.consider(fit.form)

    def run(self, most: float, patience: float) -> list[Fit]:
        for form in self.seeds():
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                self.consider(closed(form))
        gained, record, count = self.work, self.best, 0
        while self.work < most and self.work - gained < patience * self.best.length**2:
            self.generation()
            count += 1
            if self.best.nats < record.nats - 2:
                gained, record = self.work, self.best
            if count % 4 == 2:
                knee = self.knee
                self.reweigh()
                record = record if knee == self.knee else self.best
        return sorted(self.fits.values(), key=lambda fit: fit.nats)
