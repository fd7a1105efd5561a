import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit
from sklearn.model_selection import KFold

from evokern import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._explaining import equations
from evokern._explaining.equations import equation_of
from evokern._laws import evolution

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 5, (40, 3)), columns=["d", "v", "idle"])
NOISE = RNG.normal(size=40)
LAW = 2.3 * X.d**2 * X.v**-0.5


@pytest.fixture(autouse=True)
def _longer_searches(monkeypatch):
    monkeypatch.setattr(evolution, "MOST_WORK", 1.5e8)


def fitted(y, rows=X, **options):
    return KernelNetworkRegressor(**options).fit(rows, y)


def found(y, rows=X, **options):
    return equation_of(fitted(y, rows, **options)._model, 0)


def test_powers_are_rounded_and_the_idle_column_is_left_out():
    assert fitted(LAW * np.exp(0.002 * NOISE)).describe_equation() == "2.3 * d**2 / sqrt(v)"


def test_a_name_that_python_would_respell_is_pointed_out():
    rows = X[["d"]].set_axis(["\N{MICRO SIGN}g"], axis=1)
    with pytest.warns(UserWarning, match=r"Rename it to '.u03bcg'"):
        equation = fitted(3 * X.d, rows).describe_equation()
    np.testing.assert_allclose(rows.set_axis(["\u03bcg"], axis=1).eval(equation), 3 * X.d)


def test_a_factor_of_minus_one_is_only_a_sign():
    assert fitted(-(X.d**2) / X.v).describe_equation() == "-d**2 / v"


def test_a_power_that_is_not_round_stays():
    assert fitted(-1.5 * X.d**0.72).describe_equation() == "-1.5 * d**0.72"


def test_a_common_law_is_named_and_has_the_constants_of_least_squares():
    rows = pd.DataFrame({"conc": np.linspace(0, 20, 40)})
    y = 7 * rows.conc / (3 + rows.conc) + 0.05 * NOISE
    finding = found(y, rows)
    values, covariance = curve_fit(lambda x, a, b: a * x / (x + b), rows.conc, y)
    assert "Michaelis-Menten" in finding.remark
    np.testing.assert_allclose(list(finding.equation.constants.values()), values, rtol=1e-3)
    np.testing.assert_allclose(list(finding.equation.standard_errors.values()), covariance.diagonal() ** 0.5, rtol=1e-2)


@pytest.mark.parametrize("law", ["d * sin(2 * v)", "exp(-d / v) + 0.1", "d / sqrt(1 + v**2)"])
def test_an_equation_holds_beyond_the_runs(law):
    equation, beyond = fitted(X.eval(law) + 0.001 * NOISE).describe_equation(), 1.5 * X
    np.testing.assert_allclose(beyond.eval(equation), beyond.eval(law), atol=0.03)


@pytest.mark.parametrize("levels", [["old", 'the "new"'], [1, 2], [False, True]])
def test_a_level_gets_a_term(levels):
    rows = X.assign(lot=np.resize(levels, 40))
    y = X.d * (2 + (rows.lot == levels[1]))
    np.testing.assert_allclose(rows.eval(fitted(y, rows, kinds={"lot": "category"}).describe_equation()), y)


@pytest.mark.parametrize(
    ("law", "name"),
    [
        ("100 / (1 + (x / (1 + 2 * (lot == 'old')))**3)", "Hill's equation"),
        ("80 * (1 - exp(-x * (0.3 + 0.4 * (lot == 'old'))))", "a first-order rise"),
        ("9 * x + 20 + 15 * (lot == 'old')", "a straight line"),
    ],
)
def test_a_common_law_may_differ_by_level(law, name):
    rows = pd.DataFrame({"x": np.tile(np.geomspace(0.2, 10, 10), 2), "lot": np.repeat(["new", "old"], 10)})
    finding, beyond = found(rows.eval(law) + NOISE[:20], rows), rows.assign(x=1.5 * rows.x)
    assert name in finding.remark
    assert "with constants that differ by lot" in finding.remark
    np.testing.assert_allclose(beyond.eval(str(finding.equation)), beyond.eval(law), atol=3)


@pytest.mark.parametrize("cv", [None, KFold(4)])
def test_an_exact_polynomial_is_written_exactly(cv):
    y = 3 - 0.125 * X.d**2 + 1.23456 * X.v * X.d
    np.testing.assert_allclose((2 * X).eval(fitted(y, cv=cv).describe_equation()), 4 * y - 9)


def test_columns_far_from_zero_keep_the_digits_that_they_need():
    rows = X + 300
    y = (X.d - 3) ** 2 + X.v
    np.testing.assert_allclose(rows.eval(fitted(y + 0.01 * NOISE, rows).describe_equation()), y, atol=0.02)


@pytest.mark.parametrize("names", [["pipe size (m)", "class", "c"], ["a+b", "1", "c"], None])
def test_any_names_and_whole_numbers_evaluate(names):
    rows = (10 * X).round().astype(int).set_axis(names or ["x0", "x1", "x2"], axis=1)
    y = rows.iloc[:, 0] / rows.iloc[:, 1]
    np.testing.assert_allclose(rows.eval(fitted(y, rows if names else rows.to_numpy()).describe_equation()), y)


def test_none_where_the_model_is_better():
    rows = pd.DataFrame({"t": np.linspace(0, 10, 120)})
    bumps = np.exp(-((rows.to_numpy() - np.arange(10)) ** 2)) @ NOISE[:10]
    finding = found(bumps, rows, kernel="Gaussian(width=0.3)")
    assert finding.equation is None
    assert "against the kernel model's" in finding.remark


def test_none_where_rivals_part_ways_beyond_the_runs():
    rows = pd.DataFrame({"heat": np.linspace(1, 5, 12)})
    finding = found(np.exp(rows.heat / 1.5) + 1.5 * NOISE[:12], rows)
    assert finding.equation is None
    assert "beyond the runs" in finding.remark


def test_none_from_three_settings():
    rows = pd.DataFrame({"heat": np.repeat([1.0, 2, 3], 6)})
    finding = found(np.repeat([1.0, 3, 2.5], 6) + 0.1 * NOISE[:18], rows)
    assert finding.equation is None
    assert "too few" in finding.remark


def test_one_for_each_target_and_none_for_classes():
    assert fitted(np.column_stack([LAW, 2 + 3 * X.v])).describe_equation() == ["2.3 * d**2 / sqrt(v)", "3 * v + 2"]
    assert not hasattr(KernelNetworkClassifier(), "describe_equation")


def test_the_search_waits_until_it_is_asked_for():
    model = fitted(LAW)
    assert "sqrt" not in model._repr_html_()
    assert not equations._KNOWN.get(model._model)
    assert model.describe_equation() in model._repr_html_()
