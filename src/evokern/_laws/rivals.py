"""Whether an equation can be trusted a little way beyond the runs."""

import numpy as np

from evokern._laws.forms import BRACKET, Form, Variable, walk
from evokern._laws.least_squares import Runs
from evokern._laws.scoring import Fit

REACH = 0.5  # of each column's range, above its largest value
_POINTS, _RIVALS = 300, 80
_TEMPERATURE = 2.0  # which gives a rival the benefit of the doubt, since the search met only some of them
_MOST = 0.8  # of the rivals' weight must agree, at as large a share of the points
_RELATIVE, _DEVIATIONS = 0.1, 2.0  # they agree if they are within either: of the value, or of the noise
_SMALL = 0.3  # of the target's deviation; a smaller value counts as this


def dissenter(fits: list[Fit], variables: list[Variable], runs: Runs) -> Fit | None:
    """The rival that most disputes the first of `fits` beyond the runs, or None if they agree well enough there.

    It is the first itself if the doubt in its own numbers is too large.
    """
    fits, points = fits[:_RIVALS], _beyond(variables, runs)
    values, slopes = fits[0].linearised(points)
    own = np.sqrt(np.abs(np.einsum("ij,ik,kj->j", slopes, fits[0].covariance, slopes)))
    noise = np.sqrt(fits[0].variance)
    allowed = np.fmax(_RELATIVE * np.fmax(np.abs(values), _SMALL * runs.target.std()), _DEVIATIONS * noise)
    disputes = np.array([~(np.hypot(fit.values(points) - values, own) <= allowed) for fit in fits])
    weights = np.exp([(fits[0].nats - fit.nats) / _TEMPERATURE for fit in fits])
    if np.mean(weights @ disputes <= (1 - _MOST) * weights.sum()) >= _MOST:
        return None
    return fits[0 if disputes[0].mean() > 1 - _MOST else int(np.argmax(weights[1:] * disputes[1:].mean(axis=1))) + 1]


def merely_summarises(form: Form, variables: list[Variable], runs: Runs) -> bool:
    """Whether it is a polynomial with so many powers of some column that it would fit any curve along that one."""
    for term in walk(form):
        for base, power, is_free in term.factors:
            if is_free or power < 0 or power % 1 or not (isinstance(base, Variable) or base.function == BRACKET):
                return False
    settings = {each: set(runs.columns[each.place] * each.unit) for each in variables}
    return any(len(values) <= _degree(form, each) + 1 and values != {0, 1} for each, values in settings.items())


def _degree(form: Form, variable: Variable) -> float:
    return max(
        sum(
            power * (base is variable if isinstance(base, Variable) else _degree(base.terms, variable))
            for base, power, _ in term.factors
        )
        for term in form
    )


def _beyond(variables: list[Variable], runs: Runs) -> Runs:
    """Runs in which one numeric column, and now and then another, has been moved above its range."""
    rng = np.random.default_rng(0)
    columns = runs.columns[:, rng.integers(len(runs), size=_POINTS)]
    numbers = [each.place for each in variables if not each.is_level]
    chosen = rng.choice(numbers or [0], _POINTS)
    for place in numbers:
        above = runs.columns[place].max() + np.ptp(runs.columns[place]) * rng.uniform(0, REACH, _POINTS)
        columns[place] = np.where((chosen == place) | (rng.random(_POINTS) < 0.25), above, columns[place])
    return Runs.of(columns.T, np.zeros(_POINTS), np.ones(_POINTS))
