"""Rows far outside the training range get a warning, or a refusal if the kernel overflows."""

import warnings

import numpy as np
import pandas as pd
import pytest

from evokern import KernelNetworkClassifier, KernelNetworkRegressor


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    columns = {"bmi": np.linspace(18, 42, 40), "dose": rng.uniform(size=40), "idle": rng.uniform(size=40)}
    return pd.DataFrame(columns | {"day": pd.date_range("2024-01-01", periods=40)})


@pytest.fixture(scope="module")
def model(X):
    return KernelNetworkRegressor("Linear(['bmi', log('dose'), 'day'])").fit(X, X.bmi + X.dose)


@pytest.mark.parametrize("method", ["predict", "predict_interval", "posterior", "predict_terms"])
def test_a_warning_names_the_far_columns_that_are_read(X, model, method):
    with pytest.warns(UserWarning, match="training range") as caught:
        getattr(model, method)(X[:3].assign(bmi=[20, 9999, np.nan], idle=1e9, day=pd.Timestamp("1970-01-01")))
    (warning,) = caught
    assert "column 'bmi' has 9999 (trained on 18 to 42)" in str(warning.message)
    assert "column 'day' has 1970-01-01 (trained on 2024-01-01 to 2024-02-09)" in str(warning.message)
    assert "idle" not in str(warning.message)
    assert "dose" not in str(warning.message)
    assert warning.filename == __file__


def test_moderate_extrapolation_and_forecasts_are_quiet(X, model):
    with warnings.catch_warnings(action="error"):
        model.predict(X[:3].assign(bmi=[-30, 90, np.nan], day=pd.Timestamp("2024-06-01")))


@pytest.fixture(scope="module", params=["Polynomial(C)", "Linear(C)", "exp(Linear(C))", "Periodic(C)", "Matern52(C)"])
def overflowing(request, X):
    formula = request.param.replace("C", "['bmi', 'dose']")
    classifier = KernelNetworkClassifier(formula, alpha=0.1, scaling="minmax").fit(X, X.dose > 0.5)
    regressor = KernelNetworkRegressor(formula, alpha=0.1, scaling="minmax", target_transform="log").fit(X, X.dose)
    return formula, classifier, regressor


@pytest.mark.filterwarnings("ignore:Predictions far outside")
@pytest.mark.parametrize("rows", [2, 100])
@pytest.mark.parametrize("value", [1e308, -1e308, 1e155, 1e80, 1e4])
def test_an_overflow_is_refused_by_row_and_column(X, overflowing, value, rows):
    (formula, classifier, regressor), new = overflowing, X.sample(rows, replace=True, random_state=0)
    new.iloc[1, 1] = value
    for method in (classifier.predict_proba, regressor.predict, regressor.predict_interval):
        try:
            outcome = method(new)
        except ValueError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert "overflows at row 1, which is too far out: column 'dose'" in outcome
            assert "Matern" not in formula
        else:
            assert np.isfinite(outcome).all()
