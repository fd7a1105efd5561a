"""The prior over equations, as the nats that spell one out. Its numbers are charged when they are fitted."""

import math

from evokern._laws.forms import BRACKET, Form, Nested

_TERM = 1.5  # that the sum goes on, and the order of magnitude of the coefficient
_BRACKET, _FUNCTION = 0.5, 3.0
_POWERS = {1.0: 0.5, -1.0: 1.0, 2.0: 1.7, -2.0: 2.5, 0.5: 2.5, -0.5: 2.7}  # as often as they occur in textbooks
FREE_POWER = 2.0


def power_nats(power: float) -> float:
    return _POWERS.get(power) or 2 + abs(power) / 2 + 1.5 * (power % 1 != 0) + 3 * (power % 0.5 != 0)


def form_nats(form: Form, n_variables: int) -> float:
    nats = _TERM * len(form)
    for term in form:
        for base, power, is_free in term.factors:
            nats += FREE_POWER if is_free else power_nats(power)
            if isinstance(base, Nested):
                nats += (_BRACKET if base.function == BRACKET else _FUNCTION) + form_nats(base.terms, n_variables)
            else:
                nats += math.log(n_variables)
    return nats


def named_nats(n_numbers: int, n_variables: int) -> float:
    """A common law is far likelier than its length suggests. It pays only for its column and its constants' sizes."""
    return math.log(n_variables) + _TERM * n_numbers
