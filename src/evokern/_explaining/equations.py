"""A short polynomial or product of powers that is about as good as the model."""

import keyword
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from evokern._explaining.importance import importances
from evokern._explaining.outputs import Outputs
from evokern._explaining.subsets import needed_columns
from evokern._explaining.verdict import verdict_of
from evokern._gp.problem import Problem
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._typing import Floats, Indices

_MOST_COLUMNS, _MOST_TERMS, _DEGREE = 12, 10, 3
_MOST_STARTING_TERMS = 45
_MOST_FACTORS = 16  # in all of a polynomial's terms; a full quadratic in three columns has 15
_TOLERANCE = 0.05  # on the root mean squared error, unless so few rows cannot measure that
_ROUNDING = 1e-10  # an error this small, in the target's deviations, is as good as any
_REFITS = 6


@dataclass(frozen=True, eq=False)
class Equation:
    """A polynomial is the sum of `coefficients` times `terms`; a product is the first times the terms to the others."""

    is_product: bool
    terms: list[str]  # as written; the first is the constant, ""
    coefficients: Floats
    standard_errors: Floats
    error: float  # held out, as a root mean square in the target's units
    digits: int = 3

    def __str__(self) -> str:
        numbers = [f"{value:.{self.digits}g}" for value in self.coefficients]
        pairs = list(zip(numbers, self.terms, strict=True))
        if self.is_product:  # an exponent is a float, because whole numbers have no negative whole powers
            return " * ".join([numbers[0], *(f"{term}**{float(number)}" for number, term in pairs[1:])])
        text = ""
        for number, term in (pair for pair in pairs if float(pair[0])):
            size = number.removeprefix("-")
            text += (" + " if number == size else " - ") + (f"{size} * {term}".removeprefix("1 * ") if term else size)
        return text[3:] if text.startswith(" + ") else f"-{text[3:]}"


def equations_of(model: Model) -> list[Equation | None]:
    """One for each target of a regression."""
    if isinstance(model, Linked):  # a target that borrows from others has no model of its own to compare with
        is_own = np.count_nonzero(model.loadings, axis=0) == 1
        return [equations_of(part)[0] if own else None for part, own in zip(model.parts, is_own, strict=True)]
    problem, verdict = model.problem, verdict_of(model)
    if not verdict.found or not (names := _usable_columns(model, problem)):
        return [None] * model.width
    columns, found = problem.inputs.table.values[:, list(names)], []
    for output, unit in enumerate(Outputs(model).units):
        fits = _Fits(problem, problem.targets[:, output], unit, _scatter(problem, output, unit))
        with np.errstate(all="ignore"):  # a form that overflows has no finite error
            candidates = [*_products(fits, columns, [*names.values()]), *_polynomials(fits, columns, [*names.values()])]
        limit = unit * max((1 + max(_TOLERANCE, verdict.count**-0.5)) * np.sqrt(verdict.errors[output]), _ROUNDING)
        good = [each for each in candidates if each.error <= limit and len(each.terms) > 1]
        found.append(min(good, key=lambda each: _cost(each, unit, len(problem)), default=None))
    return found


@dataclass(frozen=True, eq=False)
class _Fits:
    """Least squares for one target, judged on the model's own folds."""

    problem: Problem
    target: Floats
    unit: float
    scatter: float  # the mean square within merged rows, in units

    def equation(self, terms: list[str], design: Floats, working: Floats, roots: Floats, sign: float = 0.0) -> Equation:
        """Fit `working` with rows weighted by `roots` squared. Given a `sign`, it is the log of the target's size."""
        peaks, validation, weights = np.abs(design).max(axis=0), self.problem.validation, self.problem.weights
        weighted = roots[:, None] * design / peaks
        inverse = np.linalg.pinv(weighted) * roots / peaks[:, None]
        coefficients = inverse @ working
        residuals = working - design @ coefficients
        variance = (roots * residuals) @ (roots * residuals) / (len(design) - len(terms))
        errors = np.sqrt(variance) * np.hypot.reduce(inverse / roots, axis=1)
        if validation.tests is None:
            held_out = working - residuals / (1 - np.einsum("ij,ji->i", design, inverse))
        else:
            refits = (
                (_solve(design[train], working[train], roots[train]), test) for train, test in validation.splits()
            )
            held_out = np.concatenate([design[test] @ refit for refit, test in refits])

        def mean_square(fitted: Floats, rows: Indices | slice = slice(None)) -> float:
            predicted = sign * np.exp(fitted) / self.unit if sign else fitted
            return float(np.average((predicted - self.target[rows] / self.unit) ** 2, weights=weights[rows]))

        error = self.unit * np.sqrt(mean_square(held_out, validation.rows) + self.scatter)
        if sign:
            shown = np.array([sign * np.exp(coefficients[0]), *coefficients[1:]])
            errors[0] *= abs(shown[0])
        else:
            shown, errors = self.unit * coefficients, self.unit * errors
            shown[0] *= abs(coefficients[0]) > _ROUNDING
        for digits in range(3, 17):  # until rounding costs nothing
            rounded = np.array([float(f"{value:.{digits}g}") for value in shown])
            fitted = design @ ([np.log(abs(rounded[0])), *rounded[1:]] if sign else rounded / self.unit)
            if mean_square(fitted) <= 1.05 * mean_square(design @ coefficients) + _ROUNDING**2:
                return Equation(bool(sign), terms, shown, errors, error, digits)
        return Equation(bool(sign), terms, shown, errors, np.inf)


def _products(fits: _Fits, columns: Floats, names: list[str]) -> Iterator[Equation]:
    """With noise in proportion to the target or of one size, whichever is likelier; the latter by Gauss-Newton."""
    sign, roots = np.sign(np.median(fits.target)), np.sqrt(fits.problem.weights / fits.problem.weights.sum())
    sizes, positive = sign * fits.target, np.flatnonzero((columns > 0).all(axis=0)).tolist()
    if not sign or not positive:
        return
    design = np.column_stack([np.ones(len(sizes)), np.log(columns[:, positive])])
    terms, everything = ["", *(names[j] for j in positive)], list(range(1, design.shape[1]))
    working, scaled = np.log(np.where(sizes > 0, sizes, sizes[sizes > 0].min())), roots
    steps: list[tuple[float, list[int], Floats, Floats]] = []
    while len(steps) <= _REFITS and np.isfinite(working).all() and scaled.all():
        centred = working - np.average(working, weights=scaled**2)
        kept = [0, *needed_columns(scaled[:, None] * design, scaled * centred, _MOST_TERMS, [everything])]
        logs = design[:, kept] @ _solve(design[:, kept], working, scaled)
        deviance = np.log(((scaled * (working - logs)) ** 2).sum() + 1e-300) - 2 * roots**2 @ np.log(scaled)
        steps.append((deviance, kept, working, scaled))
        working, scaled = logs + sizes / np.exp(logs) - 1, roots * np.exp(logs - logs.max())
    _, kept, working, scaled = steps[0] if (sizes > 0).all() and steps[0][0] <= steps[-1][0] else steps[-1]
    yield fits.equation([terms[j] for j in kept], design[:, kept], working, scaled, sign)


def _polynomials(fits: _Fits, columns: Floats, names: list[str]) -> Iterator[Equation]:
    roots, target = np.sqrt(fits.problem.weights / fits.problem.weights.sum()), fits.target / fits.unit
    monomials = [
        each for degree in range(_DEGREE + 1) for each in combinations_with_replacement(range(len(names)), degree)
    ]
    design = np.column_stack([columns[:, list(monomial)].prod(axis=1) for monomial in monomials])
    design[:, ~np.isfinite(design).all(axis=0)] = 0
    starts = [[j for j, monomial in enumerate(monomials) if 0 < len(monomial) <= degree] for degree in (1, 2, 3)]
    starts = [start for start in starts if len(start) <= _MOST_STARTING_TERMS]
    kept = [0, *needed_columns(roots[:, None] * design, roots * (target - roots**2 @ target), _MOST_TERMS, starts)]
    terms = [
        " * ".join(names[j] + f"**{power}" * (power > 1) for j, power in Counter(monomials[place]).items())
        for place in kept
    ]
    if sum(len(monomials[place]) for place in kept) <= _MOST_FACTORS:
        yield fits.equation(terms, design[:, kept], target, roots)


def _solve(design: Floats, target: Floats, roots: Floats) -> Floats:
    peaks = np.maximum(np.abs(design).max(axis=0), np.finfo(float).tiny)
    return np.linalg.lstsq(roots[:, None] * design / peaks, roots * target, rcond=None)[0] / peaks


def _cost(equation: Equation, unit: float, count: int) -> float:
    """Schwarz's criterion. A polynomial's terms were picked from many more than a product's, and so cost double."""
    charge = np.log(count) * len(equation.terms) * (1 if equation.is_product else 2)
    return 2 * count * np.log(max(equation.error / unit, _ROUNDING)) + charge


def _scatter(problem: Problem, output: int, unit: float) -> float:
    if not (seen := problem.unmerged):
        return 0.0
    return float(np.average(((seen.targets - problem.targets[seen.rows])[:, output] / unit) ** 2, weights=seen.weights))


def _usable_columns(model: Model, problem: Problem) -> dict[int, str]:
    """Numbers without gaps, by position, each with its name as `DataFrame.eval` reads it."""
    table, names = problem.inputs.table, {}
    for position, kind in enumerate(table.kinds):
        name = table.names[position] if table.names else f"x{position}"
        if kind == "number" and not np.isnan(table.values[:, position]).any() and name.isprintable():
            is_plain = name.isidentifier() and not keyword.iskeyword(name)
            names[position] = name if is_plain else f"`{name.replace('`', '``')}`"
    if len(names) <= _MOST_COLUMNS:
        return names
    shares = importances(model.blend)
    return {j: names[j] for j in sorted(sorted(names, key=lambda j: -shares[j])[:_MOST_COLUMNS])}
