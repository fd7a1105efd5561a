"""Finding a short formula for how the size of held-out residuals varies from row to row."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln
from scipy.stats import rankdata

from evokern._likelihoods.noise_formula import PREDICTION, NoiseFormula, Ramp
from evokern._priors import NOISE_SLOPE
from evokern._tables.table import ORDERED
from evokern._typing import Floats
from evokern.kernels._inputs import Inputs

_FREEDOMS = (2.5, 12.0)  # of the residuals' Student likelihood
_KNOTS = np.linspace(0, 1, 9)  # quantiles, at which ramps start and stop
_MOST_RAMPS, _MOST_COLUMNS, _MOST_LEVELS = 6, 16, 30
_MOST_EXAMINED = 128  # columns; the others are ruled out at a glance
_DOUBT = 2.0  # the nats by which a first ramp must beat the best of as many that mean nothing


def find_formula(
    inputs: Inputs,
    predicted: Floats,
    squares: Floats,
    variances: Floats,
    noises: Floats,
    counts: Floats,
    is_expected: bool = False,
) -> NoiseFormula | None:
    """Add ramps while each pays for its choice. None if one noise level does as well.

    Each row has a squared residual, the variance of the network and of the noise that were expected of it, and a count.
    `is_expected` says that the noise is known to vary, so that the first ramp is not doubted.
    """
    level = counts @ (variances + noises) / counts.sum()
    if not (level > 0 and squares.any()):
        return None
    squares, variances, noises = squares / level, variances / level + 1e-12, noises / level + 1e-12
    ratios, chosen = squares / (variances + noises), list[int]()
    fit = _fit_log_variance(basis := np.ones((1, len(counts))), ratios, counts)
    ramps, values, n_choices = _candidates(
        inputs, predicted, _losses(ratios, fit.coefficients @ basis, fit.freedom)[1], counts
    )
    # Neighbouring ramps are nearly the same test, so the choice among them costs only part of log(choices).
    price = 1 + 0.75 * np.log(n_choices + 1)
    while ramps and len(chosen) < _MOST_RAMPS:
        scores = _losses(ratios, fit.coefficients @ basis, fit.freedom)[1]
        best = int(_promises(values, basis, scores, counts).argmax())
        trial = _fit_log_variance(wider := np.vstack([basis, values[best]]), ratios, counts)
        if fit.loss - trial.loss < price + (0.0 if chosen or is_expected else _DOUBT):
            break
        basis, fit, chosen = wider, trial, [*chosen, best]
    for place in range(len(chosen) - 1, 0, -1):  # later ramps may have made an earlier one needless
        trial = _fit_log_variance(narrower := np.delete(basis, place, axis=0), ratios, counts)
        if trial.loss - fit.loss < price:
            basis, fit, chosen = narrower, trial, chosen[: place - 1] + chosen[place:]
    if not chosen:
        return None

    means, bounds = basis[1:] @ counts / counts.sum(), [(-20, 20)] * (len(chosen) + 2) + [(0, 1)]
    arguments = basis[1:] - means[:, None], squares, variances, noises, counts, fit.freedom
    start = [*fit.coefficients[1:], 0.0, 0.0, 0.5]
    *slopes, _, offset, reach = minimize(formula_loss, start, arguments, "L-BFGS-B", True, bounds=bounds).x.tolist()
    return NoiseFormula(tuple(ramps[i] for i in chosen), tuple(slopes), float(means @ slopes), offset, reach)


def _candidates(inputs: Inputs, predicted: Floats, scores: Floats, counts: Floats) -> tuple[list[Ramp], Floats, int]:
    """The ramps of the most promising columns, their values of shape (ramps, rows), and how many ramps there were."""
    columns = {PREDICTION: _ramps_along(PREDICTION, predicted)}
    kinds, constant = inputs.table.kinds, np.ones((1, len(counts)))
    usable = examined = np.flatnonzero(np.isin(kinds, [*ORDERED, "category"]))
    if len(usable) > _MOST_EXAMINED:
        promises = _promises(rankdata(inputs.unscaled[usable], axis=1), constant, scores, counts)
        examined = np.sort(usable[np.argsort(-promises, kind="stable")[:_MOST_EXAMINED]])
    for position in examined.tolist():
        if kinds[position] in ORDERED:
            columns[position] = _ramps_along(position, inputs.unscaled[position])
        else:
            codes, sizes = np.unique(inputs.unscaled[position], return_counts=True)
            commonest = codes[np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]].tolist()
            columns[position] = [Ramp(position, code, code) for code in commonest]

    def values_of(ramps: list[Ramp]) -> Floats:
        return np.array([ramp(inputs, predicted) for ramp in ramps])

    groups = [ramps for ramps in columns.values() if ramps]
    n_choices = sum(map(len, groups)) * (len(usable) + 1) // (len(examined) + 1)
    if len(groups) > _MOST_COLUMNS:
        groups.sort(key=lambda ramps: -_promises(values_of(ramps), constant, scores, counts).max())
    ramps = [ramp for group in groups[:_MOST_COLUMNS] for ramp in group]
    return ramps, values_of(ramps), n_choices


def _ramps_along(position: int, values: Floats) -> list[Ramp]:
    knots = np.unique(np.sort(values)[(_KNOTS * (len(values) - 1)).round().astype(int)]).tolist()
    return [Ramp(position, start, stop) for start, stop in combinations(knots, 2)]


def _promises(values: Floats, basis: Floats, scores: Floats, counts: Floats) -> Floats:
    """Rao's score statistic for adding each row of `values` to the basis, up to a factor."""
    root = np.sqrt(counts)
    axes, scaled = np.linalg.qr((basis * root).T)[0], values * root
    scaled -= scaled @ axes @ axes.T
    return (scaled @ (root * scores)) ** 2 / ((scaled**2).sum(axis=1) + 1e-6)


def _losses(squares: Floats, log_variances: Floats, freedom: float) -> tuple[Floats, Floats]:
    """Each row's negative log density under Student's t, and its slope in the log variance."""
    ratios = squares * np.exp(-log_variances) / (freedom - 2)
    losses = betaln(0.5, freedom / 2) + (np.log(freedom - 2) + log_variances + (freedom + 1) * np.log1p(ratios)) / 2
    return losses, (1 - (freedom + 1) * ratios / (1 + ratios)) / 2


class _Fit(NamedTuple):
    loss: float
    coefficients: Floats
    freedom: float


def _fit_log_variance(basis: Floats, ratios: Floats, counts: Floats) -> _Fit:
    """To a constant and some ramps, with the tails that suit best, so that heavy ones do not pass for a formula."""

    def loss(free: Floats, freedom: float) -> tuple[float, Floats]:
        losses, slopes = _losses(ratios, free @ basis, freedom)
        pull = free / NOISE_SLOPE**2
        return float(counts @ losses + free @ pull / 2), basis @ (counts * slopes) + pull

    def fit(freedom: float) -> _Fit:
        start, bounds = np.zeros(len(basis)), [(-20, 20)] * len(basis)
        found = minimize(loss, start, (freedom,), jac=True, method="L-BFGS-B", bounds=bounds)
        return _Fit(float(found.fun), found.x, freedom)

    return min(map(fit, _FREEDOMS), key=lambda each: each.loss)


def formula_loss(
    free: Floats, ramps: Floats, squares: Floats, variances: Floats, noises: Floats, counts: Floats, freedom: float
) -> tuple[float, Floats]:
    """With its gradient. `free` holds the slopes, the log of a factor on all, the offset and the reach."""
    (log_factor, offset, reach), exponent = free[-3:], free[:-3] @ ramps
    of_network, of_noise = np.log(variances) + reach * exponent, np.log(noises) + offset + exponent
    total = np.logaddexp(of_network, of_noise)
    losses, slopes = _losses(squares, log_factor + total, freedom)
    slopes, share = counts * slopes, np.exp(of_noise - total)
    gradient = [*ramps @ (slopes * (share + reach * (1 - share))), slopes.sum(), slopes @ share]
    # The offset and the reach stay near 0 unless the residuals can tell the network's errors from the noise.
    precisions = np.append(np.full(len(free) - 2, NOISE_SLOPE**-2), [1.0, 1.0])
    gradient = np.append(gradient, slopes @ ((1 - share) * exponent)) + precisions * free
    return float(counts @ losses + precisions @ free**2 / 2), gradient
