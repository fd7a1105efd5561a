"""The moves that make a child of an equation. Those that add to it take what the score test says it lacks."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

import numpy as np

from evokern._laws.atoms import Atoms
from evokern._laws.common import ONE
from evokern._laws.forms import (
    BRACKET,
    FUNCTIONS,
    Factor,
    Form,
    Nested,
    Term,
    Variable,
    applied,
    closed,
    factor_of,
    number,
    product,
    raised,
    replaced,
    times,
    walk,
)
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.recording import Recording

Item = TypeVar("Item")

_BRACKET_POWERS = (1.0, 1.0, -1.0, -1.0, 0.5, -0.5, 2.0, -2.0)
_BENDS = ("tanh", "arctan", "expm1", "sin")  # each starts as a straight line through 0


class Parent:
    """An equation, with what it lacks at each term: as a further term beside it, and as a factor on it."""

    def __init__(self, form: Form, runs: Runs) -> None:
        recording = Recording(form)
        curve, self.form = Curve(recording.tape, len(form)), form
        values, slopes, jacobian = curve.steps(runs, np.array(recording.numbers))
        self.terms = [term for term, _, _ in recording.sites]
        self._basis = np.linalg.qr(jacobian.T)[0]
        residuals = runs.roots * (runs.target - values[-1])
        self._residuals = residuals - self._basis @ (residuals @ self._basis)
        self._values, self._slopes = values, np.where(np.isfinite(slopes), slopes, 0.0)
        self._steps = {id(term): (own, whole) for term, own, whole in recording.sites}
        self._known: dict[tuple[int | None, int, Callable], list] = {}

    def lacking(self, test: Callable[..., list[Item]], term: Term, as_factor: bool) -> list[Item]:
        own, whole = self._steps[id(term)]
        if (key := (own if as_factor else None, whole, test)) not in self._known:
            slopes = self._slopes[whole] * self._values[own] if as_factor else self._slopes[whole]
            self._known[key] = test(slopes, self._basis, self._residuals)
        return self._known[key]

    def size(self, term: Term) -> float:
        return float(np.abs(self._values[self._steps[id(term)][0]]).mean())


class Breeder:
    def __init__(self, variables: list[Variable], atoms: Atoms, random: Random) -> None:
        self.variables, self.atoms, self.random = variables, atoms, random
        self.moves: dict[Callable[[Parent, Term], Form], float] = {
            self.add_term: 3,
            self.add_bracket: 5,
            self.add_exponential: 1.5,
            self.add_bend: 2,
            self.add_wave: 1.5,
            self.add_offset: 1.5,
            self.relax: 1,
            self.drop_term: 2,
            self.drop_factor: 2,
            self.change_power: 2,
            self.change_column: 0.7,
            self.change_function: 1,
            self.wrap: 1,
            self.unwrap: 1.5,
            self.move_factor: 1.5,
        }

    def child(self, parent: Parent, mate: Form) -> Form:
        """It may be empty or the parent's own form, and may raise ArithmeticError."""
        term = self.random.choice(parent.terms)
        if self.random.random() < 0.06:
            return replaced(parent.form, term, self.cross(term, mate))
        (move,) = self.random.choices(list(self.moves), list(self.moves.values()))
        child = move(parent, term)
        return self.freed_within(child) if self.random.random() < 0.15 else child

    def add_term(self, parent: Parent, term: Term) -> Form:
        index, coefficient = self._near_top(parent.lacking(self.atoms.lacking, term, False))
        return replaced(parent.form, term, (term, *self._sometimes_freed(self.atoms.monomial(index, coefficient), 0.3)))

    def add_bracket(self, parent: Parent, term: Term) -> Form:
        power = self.random.choice(_BRACKET_POWERS)
        bracket = raised(ONE + self._argument(parent, term, power), power, self.random.random() < 0.15)
        return self._multiplied(parent, term, bracket)

    def add_exponential(self, parent: Parent, term: Term) -> Form:
        return self._multiplied(parent, term, applied("exp", self._argument(parent, term, 1.0)))

    def add_bend(self, parent: Parent, term: Term) -> Form:
        """A factor f(u) / u or its inverse, which is 1 where u is small; or a logarithm."""
        u, function = self._argument(parent, term, 1.0), self.random.choice([*_BENDS, "log"])
        if function == "log":
            u = times(number(math.copysign(1, u[0].coefficient)), u)
            bend = applied("log", self.random.choice([ONE + u, times(number(10.0), u)]))
            return self._multiplied(parent, term, bend, 1.0)
        bend = times(applied(function, u), raised(u, -1))
        return self._multiplied(parent, term, raised(bend, self.random.choice([1, 1, -1])))

    def add_wave(self, parent: Parent, term: Term) -> Form:
        as_factor = self.random.random() < 0.7
        if not (waves := parent.lacking(self.atoms.lacking_waves, term, as_factor)):
            return ()
        wave = self._near_top(waves)
        if as_factor:
            return self._multiplied(parent, term, self.random.choice([wave, ONE + wave]), 0.8)
        return replaced(parent.form, term, (term, *self._sometimes_freed(wave, 0.7)))

    def add_offset(self, parent: Parent, term: Term) -> Form:
        """x becomes x + c, or x + c z."""
        columns = [each for each in term.factors if isinstance(each.base, Variable) and not each.base.is_level]
        if not columns:
            return replaced(parent.form, term, (term, *number(0.01 * parent.size(term))))
        factor, other = self.random.choice(columns), self.random.choice(self.variables)
        inner = self.random.choice([1.0, 1.0, 2.0])
        offset = [Factor(other, inner)] if other is not factor.base and self.random.random() < 0.6 else []
        terms = product(1.0, [Factor(factor.base, inner)]) + product(self.random.choice([-1, -0.2, 0.2, 1]), offset)
        power = self.random.choice([factor.power / inner, *_BRACKET_POWERS[::2]])
        return self._with(parent, term, factor, factor_of(BRACKET, terms, power, power % 0.5 != 0))

    def relax(self, parent: Parent, term: Term) -> Form:
        return replaced(parent.form, term, self.freed((term,)))

    def drop_term(self, parent: Parent, term: Term) -> Form:
        return replaced(parent.form, term, ())

    def drop_factor(self, parent: Parent, term: Term) -> Form:
        if not term.factors:
            return ()
        dropped = self.random.choice(term.factors)
        rest = product(term.coefficient, [each for each in term.factors if each is not dropped])
        return replaced(parent.form, term, self._sometimes_freed(rest, 0.5))

    def change_power(self, parent: Parent, term: Term) -> Form:
        factor = self.random.choice([*term.factors, Factor(self.random.choice(self.variables), 0.0)])
        if factor.is_free:
            power, is_free = self.random.choice([round(factor.power), round(2 * factor.power) / 2]), False
        else:
            step = self.random.choice([-1, 1, 0] if factor.power else [-1, 1])
            power, is_free = factor.power + step, not step
        return self._with(parent, term, factor, Factor(factor.base, float(power), is_free))

    def change_column(self, parent: Parent, term: Term) -> Form:
        if not term.factors:
            return ()
        factor = self.random.choice(term.factors)
        return self._with(parent, term, factor, factor._replace(base=self.random.choice(self.variables)))

    def change_function(self, parent: Parent, term: Term) -> Form:
        if not (nested := [each for each in term.factors if isinstance(each.base, Nested)]):
            return ()
        factor, function = self.random.choice(nested), self.random.choice([*FUNCTIONS, BRACKET, BRACKET])
        assert isinstance(factor.base, Nested)
        u = factor.base.terms
        if factor.base.function == BRACKET:  # a + b is a (1 + u)
            first = self.random.choice(u)
            u = times(tuple(each for each in u if each is not first), raised((first,), -1))
        u = times(number(self.random.choice([1, 1, -1, 0.5])), u)
        power = self.random.choice(_BRACKET_POWERS if function == BRACKET else [1.0, 1.0, -1.0])
        new = product(1.0, [factor_of(function, ONE + u if function == BRACKET else u, power)])
        rest = product(term.coefficient, [each for each in term.factors if each is not factor])
        return replaced(parent.form, term, times(self.freed(rest), new))

    def wrap(self, parent: Parent, term: Term) -> Form:
        """A term, or the whole equation, goes inside a function that at first changes little."""
        whole = parent.form if self.random.random() < 0.5 else (term,)
        size = sum(map(parent.size, whole)) * self.random.choice([1, 3])
        u, function = times(number(1 / size), whole), self.random.choice([*_BENDS, "log", *[BRACKET] * 5])
        if function == BRACKET:
            power = self.random.choice([0.5, 0.5, -1.0, -1.0, -0.5, 2.0])
            index, _ = self.random.choice([(0, 0), self._near_top(parent.lacking(self.atoms.lacking, term, False))])
            small = self.atoms.monomial(index, 0.05 / self.atoms.sizes[index])
            new = raised((raised(u, 1 / power) if len(u) == 1 else u) + small, power)
        else:
            new = applied(function, ONE + u if function == "log" else u)
        new = times(number(size), new)
        return closed(new) if whole is parent.form else replaced(parent.form, term, new)

    def unwrap(self, parent: Parent, term: Term) -> Form:
        """A function gives way to the start of its series, which it may only have been standing in for."""
        if not (nested := [each for each in term.factors if isinstance(each.base, Nested)]):
            return ()
        factor = self.random.choice(nested)
        assert isinstance(factor.base, Nested)
        u, function = factor.base.terms, factor.base.function
        if function == BRACKET:  # (a + b)^p is about a^p exp(p b / a)
            first = self.random.choice(u)
            ratio = times(tuple(each for each in u if each is not first), raised((first,), -1))
            series = times((first,), applied("exp", ratio))
        else:
            square = times(number(-0.5), raised(u, 2))
            cosine = self.random.choice([ONE + square, applied("exp", square)])
            series = {"exp": ONE + u, "log": number(-1.0) + u, "cos": cosine}.get(function, u)
        return self._with(parent, term, factor, factor_of(BRACKET, series, factor.power, factor.is_free))

    def move_factor(self, parent: Parent, term: Term) -> Form:
        """A bracket is multiplied out, or a factor of one of its terms is put on them all."""
        sums = [each for each in term.factors if isinstance(each.base, Nested) and len(each.base.terms) > 1]
        if not sums or self.random.random() < 0.2:
            return closed(self._lifted(parent.form))
        factor = self.random.choice(sums)
        assert isinstance(factor.base, Nested)
        rest, terms = (
            product(term.coefficient, [each for each in term.factors if each is not factor]),
            factor.base.terms,
        )
        if self.random.random() < 0.5:
            new = factor_of(factor.base.function, self._lifted(terms), factor.power, factor.is_free)
            return self._with(parent, term, factor, new)
        taken = self.random.choice(terms)  # this one leaves the bracket, for a term of its own
        others = factor_of(factor.base.function, [each for each in terms if each is not taken], *factor[1:])
        own = times(rest, (taken,), number(factor.power))
        return replaced(parent.form, term, times(rest, product(1.0, [others])) + self._sometimes_freed(own, 0.5))

    def cross(self, term: Term, mate: Form) -> Form:
        given = self.random.choice(list(walk(mate)))
        nested = [each for each in given.factors if isinstance(each.base, Nested)]
        if not nested:
            return self.random.choice([(given,), (term, given._replace(coefficient=0.1 * given.coefficient))])
        kept = [each for each in term.factors if isinstance(each.base, Variable) or self.random.random() < 0.5]
        return self.freed(product(term.coefficient, [*kept, self.random.choice(nested)]))

    def freed(self, form: Form) -> Form:
        """With a power to fit on every column of every term. Rounding then takes most of them away again."""
        terms: list[Term] = []
        for _, coefficient, factors in form:
            own = [each.base for each in factors if isinstance(each.base, Variable) and each.power > 0]
            free = [Factor(each, 0.0, True) for each in self.variables if each.is_positive]
            free += [Factor(each, 0.0, True) for each in own if self._is_dose(each)]
            terms += product(coefficient, [*factors, *free])
        return tuple(terms)

    def freed_within(self, form: Form) -> Form:
        if not form:
            return form
        term = self.random.choice(list(walk(form)))
        return replaced(form, term, self.freed((term,)))

    def _is_dose(self, variable: Variable) -> bool:
        return not (variable.is_positive or variable.is_level) and self.atoms.runs.columns[variable.place].min() == 0

    def _lifted(self, terms: Form) -> Form:
        term = self.random.choice(terms)
        if len(terms) < 2 or not term.factors:
            return terms
        lifted = self.random.choice(term.factors)
        rest = [
            product(each.coefficient, [own for own in each.factors if own.base.key != lifted.base.key])
            for each in terms
        ]
        return times(product(1.0, [lifted]), sum(rest, ()))

    def _argument(self, parent: Parent, term: Term, slope: float) -> Form:
        """A monomial u, such that a factor of about 1 + slope * u is one that the term lacks."""
        index, coefficient = self._near_top(parent.lacking(self.atoms.lacking, term, True))
        if not coefficient or self.random.random() < 0.15:
            index, coefficient = int(len(self.atoms.sizes) ** self.random.random()), self.random.choice([-1.0, 1.0])
            index = min(index, len(self.atoms.sizes) - 1)
        coefficient /= slope
        if self.random.random() < 0.4:
            coefficient = math.exp(self.random.gauss(0, 1.5)) / self.atoms.sizes[index]
        elif (least := (coefficient * self.atoms.values[index]).min()) < -0.8:  # or 1 + u would pass through 0
            coefficient *= -0.8 / least
        return self._sometimes_freed(self.atoms.monomial(index, float(coefficient)), 0.35)

    def _multiplied(self, parent: Parent, term: Term, factor: Form, freeing: float = 0.6) -> Form:
        return replaced(parent.form, term, times(self._sometimes_freed((term,), freeing), factor))

    def _with(self, parent: Parent, term: Term, old: Factor, new: Factor) -> Form:
        factors = [each for each in term.factors if each is not old]
        return replaced(parent.form, term, product(term.coefficient, [*factors, new]))

    def _sometimes_freed(self, form: Form, chance: float) -> Form:
        return self.freed(form) if self.random.random() < chance else form

    def _near_top(self, ranked: Sequence[Item]) -> Item:
        return ranked[int(len(ranked) * self.random.random() ** 2.5)]
