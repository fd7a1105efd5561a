"""The common laws of kinetics, dose and response, adsorption and decay, which every search starts from."""

from collections.abc import Callable

from evokern._laws.forms import Form, applied, number, raised, times

ONE = number(1.0)


def _minus(form: Form) -> Form:
    return times(number(-1.0), form)


def _saturating(u: Form) -> Form:
    return times(u, raised(ONE + u, -1))


def _logistic(u: Form) -> Form:
    return raised(ONE + applied("exp", number(2.0) + times(number(-2.0), u)), -1)


# Each takes a column times a guess at the inverse of its scale. The outer coefficients need no guess.
LAWS_OF_ONE: dict[str, Callable[..., Form]] = {
    "a proportion": lambda u: u,
    "a straight line": lambda u: ONE + u,
    "a power law": lambda u: raised(u, 1.0, True),
    "a logarithmic law": lambda u: applied("log", u),
    "Michaelis-Menten kinetics, or Langmuir's isotherm": _saturating,
    "Langmuir's isotherm with two sites": lambda u: (
        _saturating(times(number(10.0), u)) + _saturating(times(number(0.1), u))
    ),
    "substrate inhibition": lambda u: times(u, raised(ONE + u + times(number(0.1), u, u), -1)),
    "a hyperbolic decline": lambda u: raised(ONE + u, -1),
    "Hill's equation, or Sips's isotherm": lambda u: raised(ONE + raised(u, -1.5, True), -1),
    "a log-logistic dose response with four constants": lambda u: ONE + raised(ONE + raised(u, 1.5, True), -1),
    "exponential growth or decay": lambda u: applied("exp", _minus(u)),
    "an exponential approach to a plateau": lambda u: ONE + applied("exp", _minus(u)),
    "a first-order rise": lambda u: applied("expm1", _minus(u)),
    "the sum of two exponentials": lambda u: applied("exp", _minus(u)) + applied("exp", times(number(-5.0), u)),
    "Arrhenius's law": lambda u: applied("exp", _minus(raised(u, -1))),
    "Antoine's equation": lambda u: applied("exp", _minus(raised(ONE + u, -1))),
    "logistic growth": _logistic,
    "Gompertz growth": lambda u: applied("exp", _minus(applied("exp", ONE + _minus(u)))),
    "a Gaussian peak": lambda u: applied("exp", times(number(-3.0), raised(u + _minus(ONE), 2))),
}

LAWS_OF_TWO: dict[str, Callable[..., Form]] = {
    "competitive inhibition or adsorption": lambda u, v: times(u, raised(ONE + u + v, -1)),
    "uncompetitive inhibition": lambda u, v: times(u, raised(ONE + u + times(u, v), -1)),
    "non-competitive inhibition": lambda u, v: times(_saturating(u), raised(ONE + v, -1)),
    "saturation in two substrates": lambda u, v: times(_saturating(u), _saturating(v)),
    "Langmuir-Hinshelwood kinetics": lambda u, v: times(u, v, raised(ONE + u + v, -2)),
}
