from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import softmax
from sklearn.exceptions import NotFittedError

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor, load, save
from evokern._explaining.importance import column_shares
from evokern._explaining.term_curves import term_curve
from evokern._explaining.terms import Terms
from evokern.search import AutoSearch

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(150, 3)), columns=["a", "b", "c"], index=range(100, 250))
Y = (np.sin(2 * X["a"]) + X["b"] + 0.05 * RNG.normal(size=150)).to_numpy()
KERNEL = "Gaussian(['a'], width=1) + Linear(['b'])"


@pytest.fixture(scope="module")
def model():
    return KernelNetworkRegressor(KERNEL).fit(X, Y)


def test_importances_of_a_linear_model_are_shares_of_variance():
    rows = np.random.default_rng(1).normal(size=(500, 4)) * [1, 1000, 1, 0]
    with pytest.warns(UserWarning, match="Left out"):
        fitted = KernelNetworkRegressor("Linear(width=None)").fit(rows, rows @ [2, 0.001, 0, 0])
    np.testing.assert_allclose(fitted.feature_importances_, [0.8, 0.2, 0, 0], atol=0.04)
    assert fitted.feature_importances_[3] == 0
    assert fitted.feature_importances_.sum() == pytest.approx(1)


def test_grouped_importances_find_what_column_by_column_ones_do():
    rows = np.random.default_rng(1).normal(size=(400, 120))
    network = KernelNetworkRegressor("Linear()").fit(rows, 2 * rows[:, 7] + rows[:, 99])._model.blend.members[0].network
    shares = partial(column_shares, network.outputs, [network.kernel], network.centres, np.arange(120))
    grouped, single = shares(1), shares(1e9)
    assert list(np.argsort(-grouped)[:2]) == list(np.argsort(-single)[:2]) == [7, 99]
    np.testing.assert_allclose(grouped, single, atol=0.15)


def test_importances_reach_categories_and_text():
    rng = np.random.default_rng(2)
    town, mood = rng.choice(["x", "y", None], 90), rng.choice(["good", "awful"], 90)
    frame = pd.DataFrame({"town": town, "note": [f"it was {word} on day {i}" for i, word in enumerate(mood)]})
    fitted = KernelNetworkRegressor(kinds={"note": "text"}).fit(frame, (town == "x") + 2.0 * (mood == "good"))
    np.testing.assert_allclose(fitted.feature_importances_, [0.18, 0.82], atol=0.1)


def test_importances_leave_the_model_alone_and_survive_saving(model, tmp_path):
    before = dict(vars(model))
    model.feature_importances_[:] = 0
    assert vars(model).keys() == before.keys()
    save(model, tmp_path / "model.evk")
    np.testing.assert_array_equal(load(tmp_path / "model.evk").feature_importances_, model.feature_importances_)


def test_constant_target_favours_no_column():
    fitted = KernelNetworkRegressor().fit(X, np.ones(len(X)))
    np.testing.assert_allclose(fitted.feature_importances_, 1 / 3)
    assert fitted.describe_terms()["share"].tolist() == [1]


def test_nothing_is_explained_before_fit():
    unfitted = KernelNetworkRegressor()
    assert not hasattr(unfitted, "feature_importances_")
    with pytest.raises(NotFittedError):
        unfitted.describe_terms()
    assert "sk-estimator" in unfitted._repr_mimebundle_()["text/html"]


def test_terms_recover_the_parts_of_the_target(model):
    parts = model.predict_terms(X)
    assert list(parts) == ["baseline", "term_0", "term_1"]
    assert parts.index.equals(X.index)
    np.testing.assert_allclose(parts.sum(axis=1), model.predict(X), atol=1e-9)
    np.testing.assert_allclose(parts["term_1"], X["b"] - X["b"].mean(), atol=0.05)
    described = model.describe_terms()
    assert described["sentence"].tolist() == ["a smooth effect of a", "a straight-line effect of b"]
    assert described["share"][1] == pytest.approx(X["b"].var() / (X["b"].var() + np.sin(2 * X["a"]).var()), abs=0.02)
    assert model.predict_terms(X[:0]).shape == (0, 3)


@pytest.mark.parametrize("transform", ["log", "shifted_log"])
def test_terms_add_up_on_the_log_scale(transform):
    targets = np.exp(np.column_stack([Y, -Y / 2]))
    fitted = KernelNetworkRegressor(KERNEL, target_transform=transform).fit(X, targets)
    parts = fitted.predict_terms(X)
    totals = np.column_stack([parts[target].sum(axis=1) for target in range(2)])
    np.testing.assert_allclose(np.exp(totals) + parts.attrs["floor"], fitted.predict(X), atol=1e-8)


def test_terms_add_up_to_log_odds_or_logits():
    two = KernelNetworkClassifier(KERNEL).fit(X, Y > 0.5)
    np.testing.assert_allclose(two.predict_terms(X).sum(axis=1), two.decision_function(X), atol=1e-8)
    three = KernelNetworkClassifier(KERNEL).fit(X, np.array(["low", "mid", "high"])[np.digitize(Y, [-1, 1])])
    parts = three.predict_terms(X)
    logits = np.column_stack([parts[label].sum(axis=1) for label in three.classes_])
    np.testing.assert_allclose(softmax(logits, axis=1), three.predict_proba(X), atol=1e-8)


def test_evolved_model_splits_its_best_network():
    search = AutoSearch(population_size=3, generations=1, tuning_steps=2)
    fitted = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X, Y)
    best = fitted.best_estimator_
    pd.testing.assert_frame_equal(fitted.predict_terms(X), best.predict_terms(X))
    assert fitted.feature_importances_.argmin() == 2


def test_band_of_a_straight_line_is_that_of_least_squares():
    noisy = X["b"].to_numpy() + np.random.default_rng(3).normal(size=len(X))
    fitted = KernelNetworkRegressor("Linear(['b'])", alpha=1e-3).fit(X, noisy)
    found = term_curve(Terms.of(fitted._model), 0, 1, fitted._model.blend)
    (slope, _), covariance = np.polyfit(X["b"], noisy, 1, cov=True)
    np.testing.assert_allclose(found.mean[:, 0], slope * (found.grid - X["b"].mean()), atol=1e-3)
    expected = np.sqrt(covariance[0, 0]) * np.abs(found.grid - X["b"].mean())
    np.testing.assert_allclose(found.deviation[:, 0], expected, rtol=0.05, atol=1e-3)


def test_notebook_view_keeps_names_as_text_and_follows_the_display_setting():
    fitted = KernelNetworkRegressor("Linear(['<b>'])").fit(X.rename(columns={"b": "<b>"}), Y)
    html = fitted._repr_mimebundle_()["text/html"]
    assert "a straight-line effect of &lt;b&gt;" in html
    assert "<b>" not in html
    with sklearn.config_context(display="text"):
        assert list(fitted._repr_mimebundle_()) == ["text/plain"]


@pytest.mark.parametrize(("transform", "exponent"), [("sqrt", 0.5), (-1.0, -1), (2.0, 2)])
def test_terms_add_up_to_a_power_of_the_prediction(transform, exponent):
    fitted = KernelNetworkRegressor(KERNEL, target_transform=transform).fit(X, Y + 9)
    parts = fitted.predict_terms(X)
    assert parts.attrs == {"exponent": exponent}
    np.testing.assert_allclose(parts.sum(axis=1), fitted.predict(X) ** exponent)
    assert (term_curve(Terms.of(fitted._model), 1, 1, fitted._model.blend).deviation >= 0).all()
