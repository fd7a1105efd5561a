"""The genome of an equation: a sum of terms, each a coefficient times powers of columns, brackets and functions.

`product` and `total` give equal forms one spelling, and leave no number that another could absorb. Every coefficient is
fitted, but for the first in a bracket, which is 1 or -1. So a form does not depend on the units of the columns.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from evokern._expressions.tree import Column, Level

BRACKET = ""
FUNCTIONS: dict[str, Callable[[float], float]] = {
    "exp": math.exp,
    "expm1": math.expm1,
    "log": lambda value: math.log(abs(value) or 1),
    "sin": math.sin,
    "cos": math.cos,
    "tanh": math.tanh,
    "arctan": math.atan,
}


@dataclass(frozen=True, eq=False, slots=True)
class Variable:
    """Row `place` of the runs' columns, which holds `source` over `unit`."""

    key: str
    place: int
    source: Column | Level
    unit: float
    is_positive: bool

    @property
    def column(self) -> Column:
        return self.source.column if isinstance(self.source, Level) else self.source

    @property
    def is_level(self) -> bool:
        return type(self.source) is Level


@dataclass(eq=False, slots=True)
class Nested:
    key: str
    function: str
    terms: "Form"


class Factor(NamedTuple):
    base: Variable | Nested
    power: float = 1.0
    is_free: bool = False  # whether the power is fitted


class Term(NamedTuple):
    key: str  # its spelling, without the numbers that are fitted
    coefficient: float
    factors: tuple[Factor, ...]


Form = tuple[Term, ...]


def key_of(form: Form) -> str:
    return "+".join([term.key for term in form])


def number(value: float) -> Form:
    return (Term("", value, ()),)


def times(*forms: Form) -> Form:
    return product(1.0, [factor_of(BRACKET, form) for form in forms])


def raised(form: Form, power: float, is_free: bool = False) -> Form:
    return product(1.0, [factor_of(BRACKET, form, power, is_free)])


def applied(function: str, form: Form) -> Form:
    return product(1.0, [factor_of(function, form)])


def factor_of(function: str, terms: Iterable[Term], power: float = 1.0, is_free: bool = False) -> Factor:
    form = total(terms)
    return Factor(Nested(f"{function}({key_of(form)})", function, form), power, is_free)


def closed(terms: Iterable[Term]) -> Form:
    """Their sum, with what they share outside a bracket."""
    form = total(terms)
    return times(form) if len(form) > 1 else form


def total(terms: Iterable[Term]) -> Form:
    merged: dict[object, Term] = {}
    for term in terms:
        identity = term.factors if "(" in term.key or "?" in term.key else term.key
        if like := merged.get(identity):
            term = term._replace(coefficient=term.coefficient + like.coefficient)
        merged[identity] = term
    return tuple(sorted([term for term in merged.values() if term.coefficient], key=_order))


def product(coefficient: float, factors: Iterable[Factor]) -> Form:
    """One term; or several, if all that is left is a bracket. It raises ArithmeticError if a number overflows."""
    powers: dict[Variable | Nested, Factor] = {}
    pending, brackets, exponent = list(factors), list[Factor](), list[Term]()
    while pending:
        base, power, is_free = factor = pending.pop()
        if not (power or is_free):
            continue
        if isinstance(base, Variable):
            _gather(powers, Factor(base) if base.is_level else factor)
        elif base.function == BRACKET and len(base.terms) > 1:
            brackets.append(factor)
        elif base.function == BRACKET:
            _, inner, own = base.terms[0] if base.terms else number(0.0)[0]
            coefficient *= _power(inner, power)
            pending += [Factor(each.base, each.power * power, each.is_free or is_free) for each in own]
        elif base.function == "exp":
            exponent += [term._replace(coefficient=term.coefficient * power) for term in base.terms]
        elif not any(term.factors for term in base.terms):
            coefficient *= _power(FUNCTIONS[base.function](sum(term.coefficient for term in base.terms)), power)
        else:
            sign, factor = _without_quarter_turns(factor)
            coefficient *= _power(sign, power)
            _gather(powers, factor)
    coefficient *= math.exp(sum(term.coefficient for term in exponent if not term.factors))
    if exponent := [term for term in exponent if term.factors]:
        _gather(powers, factor_of("exp", closed(exponent)))
    for bracket in brackets:
        coefficient *= _gather_bracket(powers, bracket)
    term = _term(coefficient, powers.values())
    match term.factors:
        case [Factor(Nested(function="", terms=terms), 1.0, False)]:
            return tuple(each._replace(coefficient=each.coefficient * coefficient) for each in terms)
    return (term,)


def walk(form: Form) -> Iterator[Term]:
    """Every term, each before those inside it."""
    for term in form:
        yield term
        for base, _, _ in term.factors:
            if isinstance(base, Nested):
                yield from walk(base.terms)


def replaced(form: Form, old: Term, new: Form) -> Form:
    """With the terms `new` in the place of `old`, which may lie at any depth."""

    def within(terms: Form) -> Form | None:
        for i, term in enumerate(terms):
            if term is old:
                return terms[:i] + new + terms[i + 1 :]
            for j, (base, power, is_free) in enumerate(term.factors):
                if isinstance(base, Nested) and (inner := within(base.terms)) is not None:
                    factor = factor_of(base.function, closed(inner) if base.function else inner, power, is_free)
                    changed = product(term.coefficient, (*term.factors[:j], factor, *term.factors[j + 1 :]))
                    return terms[:i] + changed + terms[i + 1 :]
        return None

    return closed(within(form) or ())


def _term(coefficient: float, factors: Iterable[Factor]) -> Term:
    kept = [(f"{f.base.key}^{'?' if f.is_free else f.power + 0.0}", f) for f in factors if f.power or f.is_free]
    kept.sort(key=lambda pair: ("(" in pair[0], pair[0]))
    return Term("*".join([key for key, _ in kept]), coefficient, tuple([factor for _, factor in kept]))


def _order(term: Term) -> tuple[bool, str]:
    """A bare column leads, so that a bracket reads x + k, as people write it. A level follows: 1 + k * level."""
    match term.factors:
        case [Factor(Variable(is_level=False), 1.0, False)]:
            return False, term.key
    return True, term.key


def _gather(powers: dict[Variable | Nested, Factor], factor: Factor) -> None:
    if (like := powers.get(factor.base)) and not (isinstance(factor.base, Variable) and factor.base.is_level):
        factor = Factor(factor.base, like.power + factor.power, like.is_free or factor.is_free)
    powers[factor.base] = factor


def _gather_bracket(powers: dict[Variable | Nested, Factor], bracket: Factor) -> float:
    """Moves each column in or out, to be named the fewest times. Returns the number that it takes out."""
    base, power, is_free = bracket
    assert isinstance(base, Nested)
    terms = base.terms
    inner = [{factor.base: factor for factor in term.factors} for term in terms]
    variables = [each for each in {key: 0 for own in inner for key in own} if isinstance(each, Variable)]
    has_moved = False
    for variable in () if is_free else variables:
        own = [each.get(variable, Factor(variable, 0.0)) for each in inner]
        outer, exponents = powers.get(variable, Factor(variable, 0.0)), [each.power for each in own]
        if any(each.is_free for each in own):
            continue
        if not variable.is_positive or (len(variables) == 1 and power != 1):  # x / (x + k), and not 1 / (1 + k / x)
            moved = min(exponents)
        elif not outer.power and 0 in exponents:
            continue
        else:
            moved = min(
                {0.0, *exponents},
                key=lambda e: (1.5 * (outer.is_free or outer.power + e * power != 0) - exponents.count(e), e),
            )
        if moved:
            has_moved = True
            _gather(powers, Factor(variable, moved * power))
            for each, exponent in zip(inner, exponents, strict=True):
                each[variable] = Factor(variable, exponent - moved)
    if has_moved:
        parts = [product(term.coefficient, own.values()) for term, own in zip(terms, inner, strict=True)]
        terms = total(term for part in parts for term in part)
    if len(terms) < 2:
        raise ArithmeticError("The terms cancel.")
    scale = terms[0].coefficient if power % 1 == 0 and not is_free else abs(terms[0].coefficient)
    terms = tuple([Term(key, coefficient / scale, factors) for key, coefficient, factors in terms])
    _gather(powers, Factor(Nested(f"({key_of(terms)})", BRACKET, terms), power, is_free))
    return _power(scale, power)


def _without_quarter_turns(factor: Factor) -> tuple[float, Factor]:
    """sin(u + pi / 2) is cos(u), and so on. A phase of any other size belongs to a sine."""
    base, power, is_free = factor
    assert isinstance(base, Nested)
    if base.function not in ("sin", "cos") or all(term.factors for term in base.terms):
        return 1.0, factor
    rest = [term for term in base.terms if term.factors]
    turns = sum(term.coefficient for term in base.terms if not term.factors) / (math.pi / 2) + (base.function == "cos")
    if abs(turns - round(turns)) > 1e-12:
        return 1.0, factor_of("sin", [*rest, *number(((turns + 2) % 4 - 2) * math.pi / 2)], power, is_free)
    return (-1.0) ** (round(turns) // 2), factor_of("cos" if round(turns) % 2 else "sin", closed(rest), power, is_free)


def _power(value: float, power: float) -> float:
    return (value if power % 1 == 0 else abs(value)) ** power
