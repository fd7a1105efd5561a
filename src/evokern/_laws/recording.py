"""A form as a tape for least squares, and the way back from the fitted numbers to the form."""

from collections.abc import Collection, Iterator
from typing import Literal

import numpy as np

from evokern._laws.forms import BRACKET, Factor, Form, Nested, Term, Variable, closed, factor_of, product
from evokern._laws.tape import CODES, COLUMN, CONSTANT, NUMBER
from evokern._typing import Floats

Role = Literal["coefficient", "power", "phase"]


class Recording:
    """The coefficients of the outer terms are the first of `numbers`, since the form is linear in those.

    `sites` has each term, with the steps that hold its value and that of the sum that it is in.
    """

    def __init__(self, form: Form) -> None:
        self.numbers = [term.coefficient for term in form]
        self.roles: list[Role] = ["coefficient"] * len(form)
        self.sites: list[tuple[Term, int, int]] = []
        self._steps: list[tuple[int, float, float, bool]] = []
        self._sum(form, None)
        self.tape = np.array(self._steps, dtype=float)

    def _sum(self, terms: Form, function: str | None) -> int:
        steps = []
        for i, term in enumerate(terms):
            if function is None:
                step = self._leaf(CONSTANT, i)
            elif function == BRACKET and i == 0:
                step = self._leaf(NUMBER, 0, term.coefficient)
            else:
                step = self._fitted(term.coefficient, "coefficient" if term.factors or function != "sin" else "phase")
            steps.append(self._join("*", [*self._factors(term.factors), step]))
        whole = self._join("+", steps)
        self.sites += [(term, step, whole) for term, step in zip(terms, steps, strict=True)]
        return whole

    def _factors(self, factors: tuple[Factor, ...]) -> list[int]:
        steps, logs = [], []
        for base, power, is_free in factors:
            if isinstance(base, Nested):
                step = self._function(base.function, self._sum(base.terms, base.function))
            else:
                step = self._leaf(COLUMN, base.place)
            if is_free and isinstance(base, Variable) and base.is_positive:  # so that they share one exponential
                logs.append(self._call("*", self._call("log", step), self._fitted(power, "power")))
            elif is_free or power != 1:
                exponent = self._fitted(power, "power") if is_free else self._leaf(NUMBER, 0, power)
                steps.append(self._call("**", step, exponent))
            else:
                steps.append(step)
        return [*steps, self._call("exp", self._join("+", logs))] if logs else steps

    def _function(self, function: str, step: int) -> int:
        if function == "cos":
            return self._call("sin", self._call("+", step, self._leaf(NUMBER, 0, np.pi / 2)))
        if function == "expm1":
            return self._call("+", self._call("exp", step), self._leaf(NUMBER, 0, -1))
        return self._call(function, step) if function else step

    def _fitted(self, value: float, role: Role) -> int:
        self.numbers.append(value)
        self.roles.append(role)
        return self._leaf(CONSTANT, len(self.numbers) - 1)

    def _leaf(self, code: int, place: int, value: float = 0.0) -> int:
        self._steps.append((code, place, value, code == CONSTANT))
        return len(self._steps) - 1

    def _call(self, function: str, first: int, second: int | None = None) -> int:
        steps, second = self._steps, first if second is None else second
        steps.append((CODES[function], first, second, steps[first][3] or steps[second][3]))
        return len(steps) - 1

    def _join(self, function: str, steps: list[int]) -> int:
        result = steps[0]
        for step in steps[1:]:
            result = self._call(function, result, step)
        return result


def with_numbers(form: Form, numbers: Floats, fixed: Collection[int] = ()) -> Form:
    """`numbers` are in the order of a `Recording`. The powers at the places in `fixed` are no longer fitted."""
    values = numbers.tolist()
    places = iter(range(len(form), len(values)))

    def rebuilt(terms: Form, function: str | None) -> Iterator[Term]:
        for i, term in enumerate(terms):
            is_given = function == BRACKET and i == 0
            coefficient = term.coefficient if is_given else values[i if function is None else next(places)]
            factors = []
            for base, power, is_free in term.factors:
                if isinstance(base, Nested):
                    inner = list(rebuilt(base.terms, base.function))
                    base = factor_of(base.function, closed(inner) if base.function else inner).base
                if is_free:
                    place = next(places)
                    power, is_free = values[place], place not in fixed
                factors.append(Factor(base, power, is_free))
            yield from product(coefficient, factors)

    return closed(rebuilt(form, None))
