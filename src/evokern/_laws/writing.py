"""A fitted form as people write it: in the columns' own units, with as many digits as it needs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import count
from string import ascii_lowercase

import numpy as np

from evokern._expressions.calculus import evaluate
from evokern._expressions.printing import to_python
from evokern._expressions.tree import ONE, Call, Constant, Expression, Level, Number, call
from evokern._laws.forms import BRACKET, Factor, Form, Nested, Term, factor_of, product, total, walk
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.recording import Recording
from evokern._laws.uncertainty import standard_errors
from evokern._typing import Floats

_ROUNDING_COST = 1.05  # on the sum of squares


@dataclass(frozen=True, eq=False)
class Equation:
    """`expression` is `law` with its `constants` filled in, to some `digits`."""

    law: Expression
    constants: dict[str, float]
    standard_errors: dict[str, float]
    digits: int
    name: str | None = None  # of the common law whose form it has

    @property
    def expression(self) -> Expression:
        return _filled(self.law, self.constants, self.digits)

    def __str__(self) -> str:
        return to_python(self.expression)


def written(form: Form, unit: float, runs: Runs, values: Floats, name: str | None = None) -> Equation:
    """`runs` are those that it was fitted to, with the target in this `unit`. `values` are the table's own columns."""
    variables = {factor.base for term in walk(form) for factor in term.factors if not isinstance(factor.base, Nested)}
    form, columns = total(_in_own_units(form, unit)), runs.columns.copy()
    for variable in variables:
        columns[variable.place] *= variable.unit
    own, recording = Runs(columns, runs.target * unit, runs.roots / unit, runs.distinct), Recording(form)
    fitted, jacobian = Curve(recording.tape, 0).linearised(own, np.array(recording.numbers))
    deviations = standard_errors(jacobian, own.roots * (own.target - fitted))

    writer = _Writer({each.column.name for each in variables}, len(form))
    law = writer.sum(form, None)
    constants = {name: sign * recording.numbers[place] for name, (place, sign) in writer.places.items()}
    errors = {name: float(deviations[place]) for name, (place, _) in writer.places.items()}

    digits = fewest_digits(law, constants, lambda filled: own.roots * (own.target - evaluate(filled, values)))
    return Equation(law, constants, errors, digits, name)


def fewest_digits(law: Expression, constants: dict[str, float], misses: Callable[[Expression], Floats]) -> int:
    """That leave the fit about as good. `misses` gives the weighted residuals, over the target's size."""

    def mean_square(digits: int) -> float:
        return float(np.mean(misses(_filled(law, constants, digits)) ** 2)) + 1e-16

    most = _ROUNDING_COST * mean_square(17)
    return next((digits for digits in range(3, 17) if mean_square(digits) <= most), 17)


def _in_own_units(form: Form, unit: float = 1.0) -> Iterator[Term]:
    for _, coefficient, factors in form:
        own = []
        for factor in factors:
            if isinstance(factor.base, Nested):
                own.append(factor_of(factor.base.function, _in_own_units(factor.base.terms), *factor[1:]))
            else:
                coefficient /= factor.base.unit**factor.power
                own.append(factor)
        yield from product(coefficient * unit, own)


def _filled(law: Expression, constants: dict[str, float], digits: int) -> Expression:
    """A factor of 1 is left out, except on a level, since pandas would take the sum of two levels for "or"."""

    def fill(node: Expression) -> Expression:
        if isinstance(node, Constant):
            return Number(float(f"{constants[node.name]:.{digits}g}"))
        if not isinstance(node, Call):
            return node
        operands = list(map(fill, node.operands))
        if node.function == "*" and operands[0] in (ONE, -ONE) and not isinstance(operands[1], Level):
            return operands[1] if operands[0] == ONE else -operands[1]
        return -operands[0] if node.function == "negative" else call(node.function, *operands)

    return fill(law)


class _Writer:
    """Names the numbers a, b, c ... as they are written. `places` has their places in a `Recording`, and signs."""

    def __init__(self, taken: set[str], n_outer: int) -> None:
        self.places: dict[str, tuple[int, float]] = {}
        self._inner = count(n_outer)
        self._names = (name for i in count() for each in ascii_lowercase if (name := f"{each}{i or ''}") not in taken)

    def sum(self, terms: Form, function: str | None) -> Expression:
        """Positive terms lead, and each constant is positive."""
        parts = []
        for i, (_, coefficient, factors) in enumerate(terms):
            sign = -1.0 if coefficient < 0 else 1.0
            is_given = function == BRACKET and i == 0
            size = ONE if is_given else self._constant(i if function is None else next(self._inner), sign)
            parts.append((sign, size, [self._factor(factor) for factor in factors]))
        (sign, size, written), *rest = sorted(parts, key=lambda part: -part[0])
        whole = _product(size if sign > 0 else -size, written)
        for sign, size, written in rest:
            whole = call("+" if sign > 0 else "-", whole, _product(size, written))
        return whole

    def _factor(self, factor: Factor) -> tuple[Expression, bool]:
        """And whether it goes below the line."""
        base, power, is_free = factor
        inside: Expression
        if isinstance(base, Nested):
            inside = self.sum(base.terms, base.function)
            if base.function == "expm1":
                inside = call("exp", inside) - 1
            elif base.function:
                inside = call(base.function, inside)
        else:
            inside = base.source
        if is_free:
            return inside ** self._constant(next(self._inner), -1.0 if power < 0 else 1.0), power < 0
        return call("sqrt", inside) if abs(power) == 0.5 else inside ** abs(power), power < 0

    def _constant(self, place: int, sign: float) -> Constant:
        self.places[name := next(self._names)] = place, sign
        return Constant(name)


def _product(size: Expression, factors: list[tuple[Expression, bool]]) -> Expression:
    above, below = ([factor for factor, is_below in factors if is_below == side] for side in (False, True))
    return reduce(Expression.__mul__, above, size) / reduce(Expression.__mul__, [ONE, *below])
