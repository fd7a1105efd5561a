"""A fit with a law. Its constants come first, the usual stages fit its residuals, and it is then added back."""

from dataclasses import replace

import numpy as np

from evokern._expressions.calculus import evaluate
from evokern._expressions.tree import Column, Constant
from evokern._fitting.settings import LawSettings
from evokern._fitting.training import Training
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solved
from evokern._gp.solvers.exact import Exact
from evokern._gp.solving import HeldOut
from evokern._laws.constants import fit_law, loose_constants, refitted
from evokern._laws.law import Law, parse_law
from evokern._laws.uncertainty import Directions
from evokern._likelihoods.transforms import TargetMap
from evokern._linalg.inverses import factorise
from evokern._runtime.warning import warn
from evokern._tables.names import first_few
from evokern._tables.schema import Schema, input_names
from evokern._tables.table import LEFT_OUT, STRINGS
from evokern._typing import Floats
from evokern.kernels._gram import upper_gram

_LEAST_SHARE = 1e-6  # of a row's precision; with less left, the row alone decides a constant
_HIGHEST_LOG = 600.0


def schema_for_law(text: str, schema: Schema) -> Schema:
    """A column that the law names is not left out, though it counts 1, 2, 3 ... or never varies."""
    columns, kinds = parse_law(text, schema).find(Column), list(schema.kinds)
    if not columns:
        known = first_few([*map(repr, input_names(schema))])
        raise ValueError(f"The law {text!r} names no column. The columns are {known}.")
    for column in columns:
        if kinds[column.position] in STRINGS:
            raise ValueError(f"The law {text!r} uses {column.name!r}, which holds text.")
        if kinds[column.position] in LEFT_OUT:
            kinds[column.position] = "number"
    return replace(schema, kinds=tuple(kinds))


def with_fitted_law(training: Training, settings: LawSettings) -> Training:
    whole, text = training.whole, settings.text
    if whole.n_outputs > 1 or training.is_part:
        raise ValueError("A law describes one target, with no gaps. Fit a model for each target.")
    expression, values = parse_law(text, training.schema), whole.inputs.table.values
    for column in expression.find(Column):
        if count := np.isnan(values[whole.observed.rows, column.position]).sum():
            raise ValueError(f"The law {text!r} uses {column.name!r}, which has no number in {count} row(s).")
    if (count := len(expression.find(Constant))) >= len(whole.observed.rows):
        names = first_few([each.name for each in expression.find(Constant)])
        raise ValueError(f"The law {text!r} has {count} constants ({names}), and needs more rows than that.")

    if training.target_names and Constant(name := training.target_names[0]) in expression.find(Constant):
        warn(f"A law cannot use its own target, so {name!r} in {text!r} is taken for a constant to fit.")

    is_wary = training.noise.kind in ("auto", "robust") and len(whole) <= Exact.most_rows  # so that it is fitted again
    with np.errstate(all="ignore"):
        law = fit_law(text, training.schema, whole, settings.is_logged, is_wary)
    if not (is_sound := law.has_value(values)).all():
        if np.isnan(law.constants).any():  # then blame a row that fails under plain constants too
            is_sound = np.isfinite(evaluate(law.scaled, values, dict.fromkeys(law.names, 1.0)))
        raise ValueError(
            f"No constants were found that give the law {text!r} a {'positive ' * law.is_logged}value at every row,"
            f" such as the one where {law.settings(values[is_sound.argmin()])}."
        )
    if loose := loose_constants(law, whole):
        warn(
            f"These rows cannot tell the values of {first_few(loose)} in the law, since other values fit as well."
            " Give one of them a value, or check that none is a misspelt column."
        )
    return less_law(training, replace(law, typical=float(np.median(law.values(whole.inputs)))))


def less_law(training: Training, law: Law) -> Training:
    """With the law's residuals for targets. Their bounds wait, with the real targets, in `less`."""
    law = replace(law, unit=1.0)
    whole = _residuals(replace(training.whole, fit_intercept=False), law)
    return replace(training, whole=whole, ranges=(), given=None, less=(law, training))


def law_added_back(training: Training, fits: list[Solved]) -> tuple[Training, list[Solved]]:
    """Where the networks are exact, the constants are fitted again under the noise that was learned since."""
    assert training.less
    law, real = training.less
    real = replace(real, whole=replace(real.whole, fit_intercept=False), noise=training.noise)
    is_exact = all(each.network.centres is training.problem.inputs for each in fits)
    if is_exact:
        with np.errstate(all="ignore"):
            again = refitted(law, real.problem)
        law = again if again.has_value(real.whole.inputs.table.values).all() else law
    return real, [_with_mean(each, law, real.problem, is_exact) for each in fits]


def _residuals(problem: Problem, law: Law) -> Problem:
    seen, scale = problem.observed, np.log if law.is_logged else np.positive
    left = scale(seen.targets) - law.values(problem.inputs)[seen.rows]
    errors = problem.errors
    return replace(
        problem,
        targets=(np.bincount(seen.rows, seen.weights * left[:, 0]) / problem.weights)[:, None],
        unmerged=problem.unmerged and replace(seen, targets=left),
        errors=errors / problem.targets[:, 0] if law.is_logged and errors is not None else errors,
    )


def _with_mean(solved: Solved, law: Law, problem: Problem, is_exact: bool) -> Solved:
    assert isinstance(solved.response, TargetMap)
    unit, network, held_out = solved.response.unit, solved.network, solved.held_out
    mean, response = replace(law, unit=float(unit[0])), TargetMap(np.zeros(1), unit)
    if law.is_logged:
        response = replace(response, floor=np.zeros(1), upper_knot=np.full(1, _HIGHEST_LOG))
    if is_exact:
        left, definite = _residuals(problem, law).targets / unit, network.kernel.is_positive_semidefinite
        inverse = factorise(upper_gram(network.kernel, problem.inputs), network.noise, definite=definite)
        network = replace(network, weights=inverse.apply(left))
        if definite and problem.validation.has_closed_form:
            precision = inverse.apply(np.eye(len(problem)))
            held_out = _held_out(precision, mean.basis(problem.inputs), left, network.noise, problem)
    outputs = held_out.outputs + mean.values(problem.inputs)[solved.rows]
    return replace(
        solved, network=replace(network, mean=mean), response=response, held_out=held_out._replace(outputs=outputs)
    )


def _held_out(precision: Floats, basis: Floats, targets: Floats, noise: Floats, problem: Problem) -> HeldOut:
    """As if the constants too were fitted without each fold: H becomes H - HB (B'HB)^-1 B'H, for their slopes B."""
    basis = basis @ Directions.of(basis.T).whitening
    solved = precision @ basis
    reduced = precision - solved @ np.linalg.pinv(basis.T @ solved, hermitian=True) @ solved.T
    outputs, variances = [], []
    for test in problem.validation.tests or np.arange(len(problem))[:, None]:
        block = np.ix_(test, test)
        is_known = np.linalg.eigvalsh(reduced[block])[0] > _LEAST_SHARE * np.linalg.eigvalsh(precision[block])[0]
        rows = (reduced if is_known else precision)[test]
        covariance = np.linalg.inv(rows[:, test])
        outputs.append(targets[test] - covariance @ rows @ targets)
        variances.append(covariance.diagonal() - noise[test])
    return HeldOut(np.concatenate(outputs), np.concatenate(variances))
