from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from evokern import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._explaining.equations import equations_of
from evokern._explaining.subsets import needed_columns

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 5, (40, 3)), columns=["d", "v", "idle"])
NOISE = RNG.normal(size=40)
LAW = 2.3 * X.d**2 * X.v**-0.5


def fitted(y, rows=X, **options):
    return KernelNetworkRegressor(**options).fit(rows, y)


def test_a_product_of_powers_is_least_squares_on_logs():
    y = LAW * np.exp(0.01 * NOISE)
    (equation,) = equations_of(fitted(y)._model)
    design = np.column_stack([np.ones(40), np.log(X.d), np.log(X.v)])
    coefficients, (squares,), *_ = np.linalg.lstsq(design, np.log(y), rcond=None)
    errors = np.sqrt(squares / 37 * np.linalg.inv(design.T @ design).diagonal())
    assert equation.terms == ["", "d", "v"]
    np.testing.assert_allclose(equation.coefficients[1:], coefficients[1:])
    np.testing.assert_allclose(equation.standard_errors[1:], errors[1:])
    np.testing.assert_allclose(X.eval(str(equation)), LAW, rtol=0.01)


def test_a_negative_product_with_noise_of_one_size():
    (equation,) = equations_of(fitted(-LAW + 2 * NOISE)._model)
    assert equation.is_product
    assert (np.abs(equation.coefficients - [-2.3, 2, -0.5]) < 3 * equation.standard_errors).all()


@pytest.mark.parametrize("cv", [None, KFold(4)])
def test_an_exact_polynomial_is_written_exactly(cv):
    y = 3 - 0.125 * X.d**2 + 1.23456 * X.v * X.d
    assert fitted(y, cv=cv).describe_equation() == "3 - 0.125 * d**2 + 1.23456 * d * v"


def test_columns_far_from_zero_keep_the_digits_that_they_need():
    rows = X + 300
    y = (X.d - 3) ** 2 + X.v
    np.testing.assert_allclose(rows.eval(fitted(y + 0.01 * NOISE, rows).describe_equation()), y, atol=0.02)


@pytest.mark.parametrize("names", [["pipe size (m)", "class", "c"], ["a+b", "1", "c"], None])
def test_any_names_and_whole_numbers_evaluate(names):
    rows = (10 * X).round().astype(int).set_axis(names or ["x0", "x1", "x2"], axis=1)
    y = rows.iloc[:, 0] / rows.iloc[:, 1]
    np.testing.assert_allclose(rows.eval(fitted(y, rows if names else rows.to_numpy()).describe_equation()), y)


def test_none_where_the_model_is_better_and_one_for_each_target():
    wavy = np.sin(3 * X.d)
    assert fitted(wavy, kernel="Gaussian(['d'], width=0.7)").describe_equation() is None
    assert fitted(np.column_stack([LAW, 2 + 3 * X.v])).describe_equation() == ["2.3 * d**2.0 * v**-0.5", "2 + 3 * v"]
    assert not hasattr(KernelNetworkClassifier(), "describe_equation")


def test_the_subset_is_the_best_of_its_size():
    design = np.column_stack([np.ones(60), RNG.normal(size=(60, 8)) + RNG.normal(size=(60, 1))])
    target = design[:, [2, 5, 7]] @ [1, -1, 0.5] + 0.2 * RNG.normal(size=60)
    best = min(combinations(range(1, 9), 3), key=lambda kept: np.linalg.lstsq(design[:, [0, *kept]], target)[1][0])
    assert needed_columns(design, target, 6, []) == list(best) == [2, 5, 7]
