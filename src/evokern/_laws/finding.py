"""From a target's runs to an equation that has earned its place, or to the reason why there is none."""

import math
from dataclasses import dataclass

import numpy as np

from evokern._expressions.calculus import evaluate
from evokern._expressions.tree import Column, Level
from evokern._gp.problem import Problem
from evokern._laws.evolution import Evolution, Population
from evokern._laws.forms import Variable, walk
from evokern._laws.least_squares import Runs
from evokern._laws.noise import with_knee
from evokern._laws.priors import form_nats
from evokern._laws.rivals import dissenter, merely_summarises
from evokern._laws.scoring import Fit
from evokern._laws.uncertainty import Directions
from evokern._laws.writing import Equation, written
from evokern._typing import Floats

_SEARCH_ROWS = 200
_LONGEST = 45.0  # nats of the prior, or about a dozen mentions of columns; a longer form can mimic almost anything
_TIE = 2.0  # nats, within which the fewest constants win
_SPARE_SETTINGS = 2  # with fewer beyond its constants, some short equation fits any runs
_LEAST_MARGIN = 0.05
_EXACT = 1e-8  # an error this small, over the target's size, is as good as any


@dataclass(frozen=True, eq=False)
class Guide:
    """What the kernel model knows. `sources` are the columns and levels that matter, the most important first.

    `groups` hold the positions of the columns in each of its additive terms. `error` is its root mean squared error
    on `count` held-out rows, in the target's units.
    """

    sources: list[Column | Level]
    groups: list[set[int]]
    error: float
    count: float


@dataclass(frozen=True, eq=False)
class Finding:
    """`remark` says how good the equation is, or why there is none."""

    equation: Equation | None
    remark: str


def find_equation(problem: Problem, output: int, guide: Guide) -> Finding:
    try:
        with np.errstate(all="ignore"):
            return _find(problem, output, guide)
    except (ArithmeticError, np.linalg.LinAlgError):
        return Finding(None, "Its numbers would be too large or too small to write down.")


def _find(problem: Problem, output: int, guide: Guide) -> Finding:
    seen = problem.observed
    values, target = problem.inputs.table.values[seen.rows], seen.targets[:, output]
    columns = np.column_stack([evaluate(source, values) for source in guide.sources])
    variables = [_variable(j, source, columns[:, j]) for j, source in enumerate(guide.sources)]
    unit = float(np.hypot.reduce(target) / math.sqrt(len(target)))
    runs = Runs.of(columns / [each.unit for each in variables], target / unit, seen.weights)

    groups = [[each for each in variables if each.column.position in group] for group in guide.groups]
    evolution = Evolution(variables, runs.sample(_SEARCH_ROWS), groups)
    population = evolution.run((guide.error / unit) ** 2)
    if len(runs) > _SEARCH_ROWS:
        evolution.runs = runs
        population = Population(evolution, [fit.form for fit in population.leaders()])
        population.reweigh()
    fits = sorted(population.fits.values(), key=lambda fit: fit.nats)
    best = min((fit for fit in fits if fit.nats <= fits[0].nats + _TIE), key=lambda fit: len(fit.numbers))
    fits = [best, *(fit for fit in fits if fit is not best)]
    runs = with_knee(runs, best.values(runs), population.knee)

    def write(fit: Fit) -> Equation:
        return written(fit.form, unit, runs, values, evolution.name_of(fit))

    error = unit * _held_out_error(best, runs, problem)
    # Two standard errors of the log of a ratio of two such errors.
    limit = max(guide.error * math.exp(max(2 / math.sqrt(guide.count), _LEAST_MARGIN)), _EXACT * unit)
    errors = f"{error:.3g} on held-out rows, against the kernel model's {guide.error:.3g} with its allowance for tuning"
    if not any(term.factors for term in walk(best.form)):
        return Finding(None, "None that was tried fits well enough to justify its length.")
    if not error <= limit:
        return Finding(None, f"The best that was found has a root mean squared error of {errors}.")
    if form_nats(best.form, len(variables)) > _LONGEST:
        return Finding(None, "The best that was found is so long that it could mimic almost any law.")
    if best.variance > _EXACT**2 and merely_summarises(best.form, variables, evolution.runs):
        return Finding(None, "The best is a polynomial that merely summarises the runs, as the classical table does.")
    if best.variance > _EXACT**2 and runs.distinct < len(best.numbers) + _SPARE_SETTINGS:
        return Finding(None, f"The runs have {runs.distinct} distinct settings, too few to test one.")
    if (rival := dissenter(fits, variables, runs)) is best:
        return Finding(None, f"The best is {write(best)}, but its constants are too unsure to go beyond the runs.")
    if rival:
        both = f"{write(best)} and {write(rival)}"
        return Finding(None, f"Equations such as {both} fit about equally well, and part ways beyond the runs.")
    equation = write(best)
    form = f"It has the form of {equation.name}. " if equation.name else ""
    return Finding(equation, f"{form}Its root mean squared error is {errors}.")


def _variable(place: int, source: Column | Level, values: Floats) -> Variable:
    """Its unit is the geometric mean of its sizes, about which a power and its coefficient are nearly independent."""
    unit = float(np.exp(np.log(np.abs(values[values != 0])).mean())) if values.any() else 1.0
    return Variable(f"{place}#", place, source, unit, bool(values.min() > 0))


def _held_out_error(fit: Fit, runs: Runs, problem: Problem) -> float:
    """On the model's own folds, with the equation taken as linear in its numbers."""
    values, jacobian = fit.linearised(runs)
    design, residuals = jacobian.T @ Directions.of(jacobian).whitening, runs.roots * (runs.target - values)
    rows, weights = problem.observed.rows, problem.observed.weights
    # Replicates are held out together, so each row of the problem has its own sums.
    squares, products = np.zeros((len(problem), *(design.shape[1],) * 2)), np.zeros((len(problem), design.shape[1]))
    np.add.at(squares, rows, design[:, :, None] * design[:, None])
    np.add.at(products, rows, design * residuals[:, None])
    total = count = 0.0
    for train, test in problem.validation.splits():
        step, own = np.linalg.lstsq(squares[train].sum(axis=0), products[train].sum(axis=0))[0], np.isin(rows, test)
        total += weights[own] @ ((residuals[own] - design[own] @ step) / runs.roots[own]) ** 2
        count += weights[own].sum()
    return math.sqrt(total / count)
