import numpy as np
import pandas as pd
import pytest

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern.search import AutoSearch

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {"a": rng.uniform(1, 3, 40), "b": rng.uniform(100, 900, 40), "kind": rng.choice(["p", "q"], 40)},
)
y = X["a"] ** 2 * np.sqrt(X["b"]) * (1 + (X["kind"] == "p")) * np.exp(0.03 * rng.normal(size=40))
NEW = X[:7].assign(a=X["a"][:7] * 1.013, b=X["b"][:7] * 0.987)

MODELS = {
    "plain": lambda: KernelNetworkRegressor(),
    "scaled": lambda: KernelNetworkRegressor("Gaussian() * Linear()", scaling="standard"),
    "log": lambda: KernelNetworkRegressor('Matern52([log("a"), rank("b"), "kind"])', target_transform="log"),
    "power": lambda: KernelNetworkRegressor('Gaussian([ratio("a", "b"), "b", "kind"])', target_transform=-1.0),
    "blend": lambda: EvolvedKernelRegressor(
        search=AutoSearch(generations=1, population_size=4), ensemble_size=3, n_jobs=1, random_state=0
    ),
}


@pytest.fixture(scope="module", params=list(MODELS))
def model(request):
    return MODELS[request.param]().fit(X, y)


def differences(model, rows, column):
    step = 1e-5 * rows[column].std()
    above, below = (model.predict(rows.assign(**{column: rows[column] + each})) for each in (step, -step))
    return (above - below) / (2 * step)


def test_gradients_match_finite_differences(model):
    gradient = model.predict_gradient(NEW)
    assert gradient.shape == (7, 3)
    assert np.isnan(gradient[:, 2]).all()
    for position, column in enumerate("ab"):
        expected = differences(model, NEW, column)
        np.testing.assert_allclose(gradient[:, position], expected, atol=2e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("n_classes", "loss"), [(2, "squared"), (2, "squared_hinge"), (3, "squared")])
def test_gradients_of_probabilities_match_finite_differences(n_classes, loss):
    model = KernelNetworkClassifier(loss=loss).fit(X, pd.qcut(y, n_classes, labels=False))
    gradient = model.predict_gradient(NEW)
    assert gradient.shape == (7, n_classes, 3)
    assert np.isnan(gradient[:, :, 2]).all()
    for position, column in enumerate("ab"):
        step = 1e-5 * X[column].std()
        above, below = (model.predict_proba(NEW.assign(**{column: NEW[column] + each})) for each in (step, -step))
        np.testing.assert_allclose(2 * step * gradient[:, :, position], above - below, rtol=1e-4, atol=1e-12)


def test_each_target_has_its_gradient_and_a_gap_has_none():
    model = KernelNetworkRegressor(target_transform="sqrt").fit(X, np.column_stack([y, X["b"]]))
    np.testing.assert_allclose(model.predict_gradient(NEW)[:, :, 1], differences(model, NEW, "b"), rtol=1e-4)
    assert np.isnan(model.predict_gradient(NEW.assign(a=np.nan))[0, 0]).tolist() == [True, False, True]
    assert model.predict_gradient(NEW[:0]).shape == (0, 2, 3)


def test_a_date_has_a_slope_per_day():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=12, freq="5D")})
    model = KernelNetworkRegressor("Linear()", alpha=1e-9, scaling="standard").fit(days, 15.0 * np.arange(12))
    np.testing.assert_allclose(model.predict_gradient(days), 3, rtol=1e-6)


def test_at_the_end_of_its_range_a_prediction_is_flat_and_draws_stop():
    x = np.linspace(0, 1, 9)[:, None]
    model = KernelNetworkRegressor("Linear()", target_range=(0, 1)).fit(x, 0.1 + 0.8 * x[:, 0] ** 1.2)
    assert (model.predict_gradient([[0.5], [2.0]])[:, 0] > 0).tolist() == [True, False]
    draws = model.sample_y([[-1.0], [1.5]], 50, random_state=0)
    assert (draws.min(), draws.max()) == (0, 1)


def test_draws_have_the_posterior_mean_and_covariance():
    model = KernelNetworkRegressor().fit(X, y)
    draws, (mean, covariance) = model.sample_y(NEW, 20_000, random_state=0), model.posterior(NEW)
    np.testing.assert_allclose(draws.mean(axis=1), mean, atol=0.04 * np.sqrt(covariance.max()))
    np.testing.assert_allclose(np.cov(draws), covariance, atol=0.04 * covariance.max())


def test_draws_are_joint_seeded_and_centred_on_the_prediction(model):
    rows = pd.concat([NEW, NEW[:1]])
    draws = model.sample_y(rows, 400, random_state=1)
    np.testing.assert_array_equal(draws, model.sample_y(rows, 400, random_state=1))
    np.testing.assert_allclose(draws[0], draws[-1], atol=1e-3 * draws[0].std())
    assert (np.abs(np.median(draws, axis=1) - model.predict(rows)) < 0.5 * draws.std(axis=1)).all()


def test_draws_are_shaped_as_in_scikit_learn():
    one, two = (KernelNetworkRegressor().fit(X, np.column_stack([y] * count)) for count in (1, 2))
    assert [one.sample_y(NEW).shape, two.sample_y(NEW, 3).shape] == [(7, 1), (7, 2, 3)]
    assert one.sample_y(NEW[:0], 2, np.random.RandomState(0)).shape == (0, 2)
    with pytest.raises(ValueError, match="n_samples must be"):
        one.sample_y(NEW, 0)
