import numpy as np
import pytest
from numpy.testing import assert_allclose

from evokern import KernelNetworkRegressor
from evokern._expressions.calculus import evaluate
from evokern._expressions.functions import NAMED
from evokern._expressions.parsing import parse
from evokern._lowering.expressions import lowered
from evokern._lowering.features import Row
from evokern._lowering.interpreter import Interpreter
from evokern._lowering.program import Program

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

TEXTS = [f"{name}(x0{', x1' * (each.arity != 1)})" for name, each in NAMED.items()]


@pytest.mark.parametrize("text", [*TEXTS, "x0**x1", "x0**-3", "x0**20", "arctan(1e4 * x0)", "(x0 >= x1) - (x0 == 0)"])
def test_a_lowered_expression_has_the_same_values(text, inputs_of):
    values, expression = np.array([[0.3, 0.7], [0.9, 0.9], [0, 2], [-0.4, 1.5]]), parse(text, ["x0", "x1"])
    program = Program.of(lowered(expression, Row.of(inputs_of(values).statistics).values))
    expected = evaluate(expression, values)
    is_known = np.isfinite(expected)
    assert_allclose(Interpreter.of(program)(values)[is_known, 0], expected[is_known], rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("transform", [None, "log"])
def test_an_exported_law_predicts_as_the_model_does(transform, mixed, exported):
    X, y, new = mixed
    law = "top[kind] * a**n * b / (k + b) + arctan(c) * one"
    model = KernelNetworkRegressor(law=law, target_transform=transform).fit(X, y)
    assert_allclose(exported(model, new[:20])[:, 0], model.predict(new[:20]), rtol=1e-8)
    assert_allclose(exported(model, new[:20], deviation=True).T, model.predict(new[:20], return_std=True), rtol=1e-6)


def test_a_range_does_not_hide_that_a_law_has_no_value(exported):
    X = np.linspace(1, 9, 12)[:, None]
    y = 2 * np.sqrt(X[:, 0]) + 0.01 * np.sin(9 * X[:, 0])
    model = KernelNetworkRegressor(law="a * sqrt(x0)", target_range=(0, 10)).fit(X, y)
    assert_allclose(exported(model, np.array([[4.0], [-1.0]]))[:, 0], [4, np.nan], atol=0.05)
