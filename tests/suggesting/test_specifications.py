"""The chances of passing a specification, and of giving no result."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evokern import KernelNetworkClassifier, KernelNetworkRegressor, suggest
from evokern._model import distribution
from evokern._suggesting.passing import _lift

rng = np.random.default_rng(0)
X = pd.DataFrame({"x": np.linspace(0, 1, 90)})
LIMITS = ["height >= 0.75", "cost <= 5"]


def height(x):
    """A narrow peak at 0.2, and a lower plateau around 0.7."""
    return 1.3 * np.exp(-(((x - 0.2) / 0.05) ** 2)) + 0.9 * np.exp(-(((x - 0.7) / 0.2) ** 4))


@pytest.fixture(scope="module")
def model():
    y = pd.DataFrame({"height": height(X["x"]), "cost": X["x"]}) + rng.normal(0, 0.07, (90, 2))
    return KernelNetworkRegressor("Gaussian(width=0.2)").fit(X, y)


def test_the_probability_is_that_of_the_intervals(model):
    low, high = model.predict_interval(X[60:61], 0.8)[0, 0]
    for limits in (f"{low} <= height <= {high}", f"abs(height - {(low + high) / 2}) < {(high - low) / 2}"):
        assert model.predict_passing(X[60:61], limits) == pytest.approx([0.8])
    assert model.predict_passing(X[60:61], ["height >= 0", "x <= 0.5"]).tolist() == [0]
    with pytest.raises(ValueError, match="a limit on a target, such as 'height >= 80'"):
        model.predict_passing(X, [])


def test_tolerances_average_over_the_settings(model):
    scattered = pd.DataFrame({"x": rng.normal(0.22, 0.04, 20_000)})
    found = model.predict_passing(pd.DataFrame({"x": [0.22]}), LIMITS, tolerances={"x": 0.04})
    assert found == pytest.approx([model.predict_passing(scattered, LIMITS).mean()], abs=0.01)


def test_targets_whose_errors_go_together_pass_together():
    correlations, low, high = np.array([[1, 0.7, -0.3], [0.7, 1, 0], [-0.3, 0, 1]]), [-1, 0, -9], [0.5, 9, 0.3]
    below, within = stats.norm.cdf([low]), stats.norm.cdf([high]) - stats.norm.cdf([low])
    exact = stats.multivariate_normal(cov=correlations).cdf(high, lower_limit=low)
    assert within.prod() * _lift(below, within, correlations) == pytest.approx([exact], abs=0.005)
    noise = rng.standard_normal(90)
    twins = KernelNetworkRegressor("Linear()").fit(X, np.c_[noise, noise + 0.1 * rng.standard_normal(90)])
    assert twins.predict_passing(X[45:46], ["y0 >= 0", "y1 >= 0"]) > 0.75 * twins.predict_passing(X[45:46], "y0 >= 0")


def test_a_broad_plateau_beats_a_narrow_peak_in_production(model):
    exact = suggest(model, goal="pass", constraints=LIMITS, random_state=0)
    assert exact["x"].item() == pytest.approx(0.2, abs=0.03)
    found = suggest(model, goal="pass", constraints=LIMITS, tolerances={"x": 0.05}, n=2, random_state=0)
    assert found["x"].tolist() == pytest.approx([0.7, 0.7], abs=0.09)
    np.testing.assert_allclose(found["probability_passing"], model.predict_passing(found[["x"]], LIMITS, {"x": 0.05}))
    assert found["probability_passing"][0] >= model.predict_passing(X, LIMITS, {"x": 0.05}).max() - 0.01


@pytest.mark.parametrize("others", [["oil", "oil"], ["oil", "clear"]])
def test_a_classifier_suggests_toward_a_class(others):
    labels = np.where(height(X["x"]) > 0.6, "crystal", np.where(X["x"] < 0.3, *others))
    model = KernelNetworkClassifier("Gaussian(width=0.2)").fit(X, labels)
    found = suggest(model, goal="crystal", n=3, random_state=0)
    assert (height(found["x"]) > 0.6).all()
    assert np.diff(np.sort(found["x"])).min() > 0.04
    np.testing.assert_allclose(found.filter(like="proba_"), model.predict_proba(found[["x"]]))
    assert found["proba_crystal"][0] >= model.predict_proba(X)[:, list(model.classes_).index("crystal")].max() - 0.01
    assert suggest(model, goal="oil", constraints="x <= 0.5", random_state=0)["prediction"].item() == "oil"
    assert suggest(model, goal="explore", bounds={"x": (0.0, 2.0)}, random_state=0)["x"].item() > 1


def test_failed_runs_are_learned_from():
    rows = pd.DataFrame({"heat": np.linspace(40, 120, 36), "base": ["KOH", "NEt3", "DBU"] * 12})
    is_failed = (rows["heat"] > 95) | (rows["base"] == "DBU")
    model = KernelNetworkRegressor().fit(
        rows[~is_failed], rows["heat"][~is_failed] + rng.normal(0, 1, (~is_failed).sum())
    )
    bounds = {"heat": (40.0, 120.0), "base": ["KOH", "NEt3", "DBU"]}
    with pytest.warns(UserWarning, match="no run has had"):
        found = suggest(model, bounds=bounds, failed=rows[is_failed], n=3, random_state=0)
    assert found["heat"].between(80, 100).all()
    assert "DBU" not in set(found["base"])
    assert found["probability_failing"].between(0.001, 0.5).all()


@pytest.mark.parametrize("kind", ["plain", "log", "counts", "bounded"])
def test_the_probability_between_limits_is_the_share_of_quantiles_there(kind):
    random = np.random.default_rng(0)
    X = random.random((40, 1))
    amounts = np.exp(X[:, 0] + random.normal(0, 0.3, 40))
    y = {"counts": random.poisson(2 * X[:, 0] + 0.3), "bounded": np.maximum(amounts, 1.5)}.get(kind, amounts)
    options = {"log": {"target_transform": "log"}, "bounded": {"target_range": (1.5, 9)}}.get(kind, {})
    model = KernelNetworkRegressor(**options).fit(X, y)
    limits = np.array([[-np.inf, 0], [-np.inf, 1.5], [1, 2], [1.2, 1.7], [2, np.inf], [-np.inf, np.inf]])
    quantiles = model.predict_quantiles(X[:3], (np.arange(1000) + 0.5) / 1000)[..., None]
    expected = ((limits[:, 0] <= quantiles) & (quantiles <= limits[:, 1])).mean(axis=1)
    found = distribution.probability_between(model._model, model._encode(X[:3]), limits[None])
    np.testing.assert_allclose(found[:, 0], expected, atol=0.002)
