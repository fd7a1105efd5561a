"""The least-squares constants of a user's law, and their errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtrit

from evokern._expressions.calculus import evaluate
from evokern._expressions.tree import Constant, Expression
from evokern._gp.problem import Problem
from evokern._laws.law import Law, parse_law
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.starts import Guesses, best_constants, linear_first
from evokern._laws.tape import record
from evokern._laws.uncertainty import Directions, standard_errors
from evokern._laws.writing import Equation, fewest_digits
from evokern._tables.schema import Schema
from evokern._typing import Floats

_SEARCH_ROWS, _BREADTH, _MOST_LEVELS = 300, 32, 100
_STEPS, _TOLERANCE = 2000, 1e-15
_COVERAGE = 0.95
_GROSS, _MOST_TRIMMED = 7.0, 0.1  # median residuals, and a share of the rows
_TAILS = 5  # degrees of freedom
_RELATIVE_NOISE = 3.0  # nats by which the logs must fit better, to be chosen unasked


def fit_law(text: str, schema: Schema, problem: Problem, is_logged: bool | None, is_wary: bool = False) -> Law:
    """With `is_logged` None, logs are compared if the noise is clearly in proportion to the target.

    One that `is_wary` sets gross outliers aside, so that they neither bend the law nor decide its scale.
    """
    law = Law(text, schema, np.ones(len(parse_law(text, schema).find(Constant))))
    runs = runs_of(law, problem)
    if is_logged and runs.target.min() <= 0:
        raise ValueError("target_transform='log' needs positive targets.")
    fits = [] if is_logged else [_searched(law, runs)]
    if is_logged or (is_logged is None and runs.target.min() > 0 and problem.errors is None):
        fits.append(replace(_searched(law, runs.with_noise(runs.target / runs.target.mean())), is_logged=True))
    fits = [refitted(each, problem) for each in fits]
    if is_wary:
        fits = [_trimmed(each, problem) for each in fits]

    def nats(law: Law) -> float:
        """Under Student's t, whose scale is the likeliest of a few."""
        sizes = np.abs(linearised(law, problem)[0]) + 1e-13 * (1 if law.is_logged else np.abs(runs.target).max())
        scales = np.quantile(sizes, np.linspace(0.3, 0.9, 13))[:, None]
        misfit = (np.log(scales) + (_TAILS + 1) / 2 * np.log1p((sizes / scales) ** 2 / _TAILS)).sum(axis=1).min()
        stretch = np.log(runs.target).sum() + _RELATIVE_NOISE if law.is_logged else 0.0
        return float(np.nan_to_num(misfit + stretch, nan=np.inf))

    return min(fits, key=nats)


def _trimmed(law: Law, problem: Problem) -> Law:
    runs = runs_of(law, problem)
    for _ in range(2):  # since the first outliers can hide others
        sizes = np.abs(linearised(law, problem)[0])
        limit = max(_GROSS * np.median(sizes), np.quantile(sizes, 1 - _MOST_TRIMMED, method="higher"))
        if (sizes > limit).any():
            law = _descended(law, runs.take(np.flatnonzero(sizes <= limit)))
    return law


def refitted(law: Law, problem: Problem) -> Law:
    """From its present constants, under the problem's precisions."""
    return _descended(law, runs_of(law, problem))


def _descended(law: Law, runs: Runs) -> Law:
    (curve, order), constants = _curve(law), law.constants.copy()
    if order:
        constants[order] = curve.descend(runs, law.constants[None, order], _STEPS, _TOLERANCE)[0][0]
    return replace(law, constants=constants)


def runs_of(law: Law, problem: Problem) -> Runs:
    """Every observation, on the law's scale. Known errors stand for the precisions until those are learned."""
    seen = problem.observed
    target, precisions = seen.targets[:, 0], seen.weights * problem.trust[seen.rows]
    if problem.errors is not None and problem.noise_model is None and problem.errors.all():
        errors = problem.errors[seen.rows] / (target if law.is_logged else 1)
        precisions = precisions / (errors / errors.max()) ** 2
    return Runs.of(problem.inputs.table.values[seen.rows], np.log(target) if law.is_logged else target, precisions)


def linearised(law: Law, problem: Problem) -> tuple[Floats, Floats]:
    """The weighted residuals of the observations, and their slopes of shape (constants, observations)."""
    runs = runs_of(law, problem)
    values, jacobian = Curve(record(law.scaled, law.names), 0).linearised(runs, law.constants)
    return runs.roots * (runs.target - values), jacobian


def loose_constants(law: Law, problem: Problem) -> list[str]:
    is_loose = Directions.of(linearised(law, problem)[1]).is_loose
    return [name for name, loose in zip(law.names, is_loose, strict=True) if loose]


def constants_table(law: Law, problem: Problem) -> pd.DataFrame:
    residuals, jacobian = linearised(law, problem)
    errors, freedom = standard_errors(jacobian, residuals), len(residuals) - Directions.of(jacobian).rank
    reach = stdtrit(max(freedom, 1), (1 + _COVERAGE) / 2) * errors
    columns = {"estimate": law.constants, "std": errors, "low": law.constants - reach, "high": law.constants + reach}
    return pd.DataFrame(columns, pd.Index(law.names, name="name"))


def equation_of_law(law: Law, problem: Problem) -> Equation:
    table, runs = constants_table(law, problem), runs_of(law, problem)
    constants, size = table["estimate"].to_dict(), np.abs(runs.target).max() or 1.0
    scale = np.log if law.is_logged else np.positive

    def misses(expression: Expression) -> Floats:
        with np.errstate(all="ignore"):
            return runs.roots * (runs.target - scale(evaluate(expression, runs.columns.T))) / size

    return Equation(law.expression, constants, table["std"].to_dict(), fewest_digits(law.expression, constants, misses))


def law_p_value(law: Law, problem: Problem) -> float:
    """Of the F-test against a constant."""
    (residuals, jacobian), runs = linearised(law, problem), runs_of(law, problem)
    plain = runs.roots * (runs.target - np.average(runs.target, weights=runs.roots**2))
    rank = Directions.of(jacobian).rank
    gained, left = max(rank - 1, 1), max(len(runs) - rank, 1)
    ratio = min(np.hypot.reduce(plain) / (np.hypot.reduce(residuals) + 1e-300), 1e100) ** 2
    return float(fdtrc(gained, left, max(ratio - 1, 0) * left / gained))


def _curve(law: Law) -> tuple[Curve, list[int]]:
    """And for each of the curve's constants, its place among the law's."""
    names, n_linear = linear_first(law.scaled)
    return Curve(record(law.scaled, names), n_linear), [law.names.index(name) for name in names]


def _searched(law: Law, runs: Runs) -> Law:
    """With constants of NaN if no guess gave it a value at every row.

    Constants that differ by level start from one value for all levels, or from a fit to each level alone.
    """
    if not law.names:
        return law
    shared = _guessed(law.outline, runs, _BREADTH)
    tied = np.array([shared[law.by_level[name][0] if name in law.by_level else name] for name in law.names])
    apart = tied.copy()
    for level in list(dict.fromkeys(level for _, level in law.by_level.values()))[:_MOST_LEVELS]:
        if len(rows := np.flatnonzero(runs.columns[level.column.position] == level.code)) >= len(shared):
            own = _guessed(law.outline, runs.take(rows), _BREADTH // 4)
            for name, (written, its_level) in law.by_level.items():
                if its_level == level and np.isfinite(own[written]):
                    apart[law.names.index(name)] = own[written]
    (curve, order), constants = _curve(law), np.empty(len(tied))
    ends, squares = curve.descend(runs, np.array([tied, apart])[:, order], _STEPS // 10, 1e-10)
    constants[order] = ends[0] if np.isfinite(squares[0]) else np.nan
    return replace(law, constants=constants)


def _guessed(expression: Expression, runs: Runs, breadth: int) -> dict[str, float]:
    (names, n_linear), sample = linear_first(expression), runs.sample(_SEARCH_ROWS)
    curve, guesses = Curve(record(expression, names), n_linear), Guesses.of(expression, names, sample)
    found = best_constants(curve, guesses, sample, np.random.default_rng(0), breadth)
    return dict(zip(names, np.full(len(names), np.nan) if found is None else found, strict=True))
