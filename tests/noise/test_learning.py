"""Noise that varies, outliers and known errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.stats import nbinom
from sklearn.base import clone

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, load, save
from evokern._fitting.noise.calibrating import share_of_new_settings
from evokern._fitting.noise.outliers import find_suspects
from evokern._fitting.noise.varying import find_formula, formula_loss
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.counts import NegativeBinomial
from evokern._model.describing import describe_noise
from evokern._tables.table import Table
from evokern.kernels import Gaussian
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.search import AutoSearch

RNG = np.random.default_rng(0)
X, NEW = pd.DataFrame(RNG.random((200, 2)), columns=["a", "b"]), pd.DataFrame(RNG.random((1000, 2)), columns=["a", "b"])
NOISE, NEW_NOISE = RNG.normal(size=200), RNG.normal(size=1000)
Y, TRUTH = ((np.sin(4 * rows.a) + rows.b).to_numpy() for rows in (X, NEW))
KERNEL = Gaussian(width=1.0)
BAD = np.isin(np.arange(60), [3, 17, 40])
SPOILED = (Y + 0.05 * NOISE)[:60] + BAD * np.linspace(-4, 6, 60)


def given(**settings):
    return KernelNetworkRegressor(KERNEL, **settings)


def evolved(**settings):
    search = AutoSearch(population_size=3, generations=1, tuning_steps=4)
    return EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0, **settings)


def error(model):
    return np.sqrt(np.mean((model.predict(NEW) - TRUTH) ** 2))


def coverage(model, observed, rows):
    low, high = model.predict_interval(NEW[rows]).T
    return np.mean((low <= observed[rows]) & (observed[rows] <= high))


def everything(model):
    return np.column_stack([*model.predict(NEW, return_std=True), model.predict_interval(NEW)])


@pytest.mark.parametrize("model", [given(noise="varying"), evolved()], ids=["given", "evolved"])
def test_intervals_follow_noise_that_varies(model, tmp_path):
    observed = TRUTH + 0.02 * 20 ** NEW.b.to_numpy() * NEW_NOISE
    rows = pd.DataFrame((rng := np.random.default_rng(1)).random((400, 2)), columns=["a", "b"])
    model.fit(rows, np.sin(4 * rows.a) + rows.b + 0.02 * 20**rows.b * rng.normal(size=400))
    assert_allclose([coverage(model, observed, rows) for rows in (NEW.b < 0.25, NEW.b > 0.75)], 0.9, atol=0.08)
    assert "-fold as column 'b' goes from" in describe_noise(model._model)[0]
    save(model, tmp_path / "model.evk")
    assert_array_equal(everything(load(tmp_path / "model.evk")), everything(model))


def test_noise_may_differ_between_categories():
    rows = X.assign(site=np.where(np.arange(200) % 4, "north", "south"))
    model = KernelNetworkRegressor(Gaussian(["a", "b"], width=1.0), noise="auto")
    model.fit(rows, Y + np.where(rows.site == "south", 0.5, 0.05) * NOISE)
    north, south = (model.predict(rows.assign(site=site), return_std=True)[1].mean() for site in ("north", "south"))
    assert_allclose([north, south], [0.05, 0.5], rtol=0.35)


def test_one_level_of_normal_noise_is_left_alone():
    auto, constant = (evolved(noise=noise).fit(X[:80], (Y + 0.1 * NOISE)[:80]) for noise in ("auto", "constant"))
    assert_array_equal(everything(auto), everything(constant))
    assert describe_noise(auto._model) == []
    assert not auto.describe_rows()["outlier"].any()


@pytest.mark.parametrize("make", [lambda: given(noise="robust"), evolved], ids=["given", "evolved"])
@pytest.mark.parametrize("groups", [None, np.arange(60) // 6], ids=["rows", "groups"])
def test_outliers_are_named_and_do_no_harm(make, groups, tmp_path):
    rows = X[:60].set_axis([f"run {number}" for number in range(60)])
    save(make().fit(rows, SPOILED, groups=groups), tmp_path / "model.evk")
    model = load(tmp_path / "model.evk")
    assert error(model) < 1.5 * error(
        make().fit(rows[~BAD], SPOILED[~BAD], groups=None if groups is None else groups[~BAD])
    )
    described = model.describe_rows()
    assert described.index[described["outlier"]].tolist() == ["run 3", "run 17", "run 40"]
    assert_array_equal(described["actual"], SPOILED)
    assert_allclose(described["predicted"], Y[:60], atol=0.3)
    network = getattr(model, "best_estimator_", model)
    assert_allclose(clone(network).fit(rows, SPOILED, groups=groups).predict(NEW), network.predict(NEW), atol=1e-6)


def test_outliers_are_found_beyond_the_rows_that_a_pilot_sees(monkeypatch):
    monkeypatch.setattr("evokern._fitting.noise.stages._GIVEN_ROWS", 80)
    is_bad = np.arange(200) % 20 == 0
    model = given(noise="auto", solver="cg").fit(X, Y + 0.05 * NOISE + 5 * is_bad)
    assert_array_equal(model.describe_rows()["outlier"], is_bad)
    assert error(model) < 0.03


@pytest.mark.parametrize("is_code", [False, True])
def test_misses_that_lie_together_are_a_peak_unless_they_are_all_one_code(is_code):
    rows, y = X[:60].copy(), (Y + 0.05 * NOISE)[:60]
    rows[BAD] = 0.6 + 0.02 * NOISE[:6].reshape(3, 2)
    y = np.where(BAD, 9.0 if is_code else y + 6, y)
    assert given(noise="auto", alpha=0.1).fit(rows, y)._model.problem.targets.max() == y[~BAD if is_code else ...].max()


def test_suspects_have_the_residuals_of_networks_refitted_without_them():
    model = given(alpha=0.01).fit(X[:60], SPOILED)._model
    (found,) = find_suspects(model.problem, model.best.candidate, 4.0)
    assert sorted(found.rows) == [3, 17, 40]
    for row in (0, 3, 17, 59):
        others = ~BAD & (np.arange(60) != row)
        expected = SPOILED[row] - given(alpha=0.01).fit(X[:60][others], SPOILED[others]).predict(X[row : row + 1])[0]
        assert found.residuals[row] * SPOILED.std() == pytest.approx(expected)


def test_rows_are_described_in_their_order_with_copies_and_weights_of_zero():
    order, weights = np.array([*range(30), 4, 2]), np.append(0, np.ones(31))
    y = (Y + 0.05 * NOISE)[order]
    described = given(alpha=0.01).fit(X.to_numpy()[order], y, weights).describe_rows()
    assert described.columns.tolist() == ["actual", "predicted", "z", "outlier"]
    assert_array_equal(described["actual"], y)
    assert described.loc[0, ["predicted", "z"]].isna().all()
    without = given(alpha=0.01).fit(X.to_numpy()[order], y, weights * (order != 4)).predict(X.to_numpy()[[4]])
    assert_allclose(described["predicted"][[4, 30]], without[0])


@pytest.mark.parametrize(
    "make", [given, lambda: given(target_transform="log"), evolved], ids=["given", "log", "evolved"]
)
def test_known_errors_weigh_the_rows_and_set_the_intervals(make):
    errors, new_errors = (np.where(rows.b > 0.5, 0.4, 0.04) for rows in (X[:100], NEW))
    model = make().fit(X[:100], 4 + Y[:100] + errors * NOISE[:100], y_std=errors)
    observed = 4 + TRUTH + new_errors * NEW_NOISE
    assert_allclose([coverage(model, observed, rows) for rows in (NEW.b < 0.4, NEW.b > 0.6)], 0.9, atol=0.09)
    assert np.abs(model.predict(NEW) - 4 - TRUTH)[NEW.b < 0.4].mean() < 0.03
    assert_allclose(model.describe_rows()["z"].groupby(errors).std(), 1, atol=0.3)


@pytest.mark.parametrize(("known", "actual", "expected"), [(0.01, 0.2, 0.2), (0.3, 0.0, 0.3)])
def test_the_noise_is_the_known_error_or_more(known, actual, expected):
    model = given().fit(X[:100], (Y + actual * NOISE)[:100], y_std=known)
    assert np.median(model.predict(NEW, return_std=True)[1]) == pytest.approx(expected, rel=0.25)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_std": -0.1}, "row 0 is -0.1"),
        ({"y_std": np.ones(3)}, r"y_std has shape \(3,\)"),
        ({"y_std": ["small"] * 60}, "must hold numbers"),
        ({"y_std": np.ma.array(np.ones(60), mask=BAD)}, "row 3 is missing"),
        ({"y": np.ma.array(SPOILED, mask=BAD)}, "missing value, first in row 3"),
        ({"y": list(np.ma.array(SPOILED, mask=BAD)[:, None])}, "missing value, first in row 3"),
        ({"sample_weight": np.ma.array(np.ones(60, dtype=int), mask=BAD)}, "masked in row 3"),
        ({"groups": np.ma.array(list("abc") * 20, mask=BAD)}, "missing value in row 3"),
    ],
)
def test_bad_errors_and_masked_values_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        given().fit(**{"X": X[:60], "y": SPOILED} | arguments)


def test_the_gradient_of_a_formula_s_loss():
    rng = np.random.default_rng(1)
    free, arguments = rng.normal(size=5), (rng.normal(size=(2, 30)), *rng.random((4, 30)), 5.0)
    expected = approx_fprime(free, lambda each: formula_loss(each, *arguments)[0])
    assert_allclose(formula_loss(free, *arguments)[1], expected, rtol=1e-4, atol=1e-5)


def test_the_probabilities_of_counts_are_negative_binomial():
    events, means, counts = NegativeBinomial(0.5, 1.0, 0.1, 0.2), np.array([20.0, 30.0]), np.array([0.0, 41.0])
    variances = means + 1 + 0.1 * means + 0.2 * means**2
    expected = nbinom(means**2 / (variances - means), means / variances).logpmf(counts)
    assert_allclose(events.log_probability(counts, means, np.ones(2)), expected, rtol=1e-4)


def test_an_update_keeps_old_outliers_out_and_believes_new_rows():
    model = evolved().fit(X[:60], SPOILED).update(X[60:70], Y[60:70] + (np.arange(10) == 0))
    assert_array_equal(model._model.noise.trust == 0, np.append(BAD, np.zeros(10)))
    assert len(model.describe_rows()) == 70


def test_an_update_weighs_new_rows_by_their_known_errors():
    model = given().fit(X[:60], (Y + 0.05 * NOISE)[:60], y_std=0.05)
    before = error(model)
    with pytest.raises(ValueError, match="need y_std too"):
        model.update(X[60:], Y[60:])
    assert error(model.update(X[60:], (Y + 3 * NOISE)[60:], y_std=3)) < 1.1 * before


def test_a_wild_value_does_no_harm():
    assert error(evolved().fit(X[:60], np.where(np.arange(60) == 4, 1e9, (Y + 0.05 * NOISE)[:60]))) < 0.05


@pytest.mark.parametrize(
    "y", [Y + 0.05 * NOISE + (np.arange(200) % 10 == 0), np.arange(200) % 30 == 0], ids=["skew", "rare"]
)
def test_a_part_of_the_target_that_recurs_is_kept(y):
    model = given(noise="auto").fit(X, y)
    assert model._model.whole is model._model.problem
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)


def test_replicates_change_how_far_a_search_shrank_the_residuals():
    settings, factors = np.repeat(np.arange(15), 3), []
    for rows, groups in [(np.arange(45), None), (settings, None), (settings, settings)]:
        model = given().fit(X.iloc[rows], Y[rows] + 0.01 * NOISE[:45], groups=groups)._model
        factors.append(share_of_new_settings(fit_exactly(model.problem, model.best.candidate), model.problem))
    assert factors == [1, 0, 1]


def test_the_column_that_drives_the_noise_is_found_among_a_thousand():
    rng = np.random.default_rng(0)
    table, ones = Table(None, ("number",) * 1000, rng.random((400, 1000))), np.ones(400)
    squares = (rng.normal(size=400) * 20 ** table.values[:, 700]) ** 2
    formula = find_formula(Inputs(table, Statistics.learn(table, ones)), ones, squares, 0 * ones, 50 * ones, ones)
    assert {ramp.position for ramp in formula.ramps} == {700}
