from contextlib import suppress
from random import Random

import numpy as np
import pytest
from scipy.optimize import least_squares

from evokern._expressions.calculus import evaluate
from evokern._expressions.functions import NAMED
from evokern._expressions.parsing import parse
from evokern._expressions.tree import Column
from evokern._laws.atoms import Atoms
from evokern._laws.forms import Variable
from evokern._laws.least_squares import Curve, Runs
from evokern._laws.recording import Recording
from evokern._laws.starts import Guesses, best_constants, linear_first
from evokern._laws.tape import record
from evokern._laws.variation import Breeder, Parent
from evokern._laws.writing import written

RNG = np.random.default_rng(0)
VALUES = RNG.uniform(0.2, 0.9, (30, 2))
RUNS = Runs.of(VALUES, VALUES[:, 0] / (1 + VALUES[:, 1]), np.ones(30))
TEXTS = [f"{name}(a * x{', z - b' * (each.arity != 1)}) * b" for name, each in NAMED.items()]
TEXTS += ["x**a / (b - z)**2", "-a * (x > z) + b * (x <= z) + (x != z) * a**-1"]


@pytest.mark.parametrize("text", TEXTS)
def test_a_tape_has_the_values_and_the_slopes_of_its_expression(text):
    expression, constants = parse(text, ["x", "z"]), np.array([0.7, 0.1])
    values, jacobian = Curve(record(expression, "ab"), 0).linearised(RUNS, constants)

    def at(point):
        return evaluate(expression, VALUES, dict(zip("ab", point, strict=True)))

    np.testing.assert_allclose(values, at(constants), atol=1e-12)
    differences = [(at(constants + step) - at(constants - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(jacobian, differences, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "truth", "low", "high"),
    [
        ("k * exp(-e / (8.314 * x))", {"k": 3e11, "e": 8e4}, 290, 380),
        ("b + h * exp(-((x - m) / w)**2)", {"b": 0.1, "h": 2e-2, "m": 532, "w": 9}, 400, 700),
        ("b + (t - b) / (1 + (x / e)**n)", {"b": 3, "t": 100, "e": 2e-7, "n": 1.7}, 0, 1e-6),
        ("a * exp(-x / t) * sin(w * x + p)", {"a": 2, "t": 30, "w": 0.6, "p": 1}, 0, 50),
    ],
)
def test_constants_are_found_with_no_starting_values(text, truth, low, high):
    expression, x = parse(text, ["x"]), np.linspace(low, high, 80)[:, None]
    y = evaluate(expression, x, truth)
    y += 0.01 * y.std() * np.random.default_rng(0).normal(size=80)
    runs, (names, n_linear) = Runs.of(x, y, np.ones(80)), linear_first(expression)

    def misses(constants):
        return (evaluate(expression, x, dict(zip(names, constants, strict=True))) - y) / y.std()

    curve, guesses = Curve(record(expression, names), n_linear), Guesses.of(expression, names, runs)
    found = best_constants(curve, guesses, runs, np.random.default_rng(0), 32)
    told = least_squares(lambda factors: misses(factors * [truth[name] for name in names]), np.ones(len(names)))
    assert (misses(found) ** 2).sum() <= 2 * told.cost * (1 + 1e-6)


def test_every_bred_form_is_written_as_it_was_fitted():
    units = np.array([3.0, 0.02])
    variables = [Variable(f"{j}#", j, Column(name, j), units[j], True) for j, name in enumerate("xz")]
    breeder, checked = Breeder(variables, Atoms(variables, RUNS), Random(0)), 0
    forms = [breeder.atoms.monomial(1)]
    for _ in range(400):
        with suppress(ArithmeticError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            child = breeder.child(Parent(breeder.random.choice(forms), RUNS), breeder.random.choice(forms))
            if not child or len((recording := Recording(child)).numbers) > 8:
                continue
            values = Curve(recording.tape, 0).linearised(RUNS, np.array(recording.numbers))[0]
            if np.abs(values).max() < 100:
                equation = written(child, 5.0, RUNS, VALUES * units)
                again = evaluate(equation.law, VALUES * units, equation.constants)
                np.testing.assert_allclose(again, 5 * values, rtol=1e-6, atol=1e-8, err_msg=str(equation))
                forms.append(child)
                checked += 1
    assert checked > 150
