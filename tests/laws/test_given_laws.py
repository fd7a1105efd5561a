import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import curve_fit
from sklearn.base import clone

import evokern
from evokern import EvolvedKernelRegressor, KernelNetworkRegressor
from evokern._report.page import render_report
from evokern.search import AutoSearch

RNG = np.random.default_rng(0)
X = pd.DataFrame({"conc": RNG.uniform(0, 10, 40), "heat": RNG.uniform(20, 40, 40), "lot": ["old", "new"] * 20})
NOISE = RNG.normal(size=40)
LAW = "vmax * conc / (km + conc)"
RATE = 7 * X.conc / (2 + X.conc)
Y = RATE + 0.1 * NOISE


def searched(y, law=LAW, rows=X, **options):
    search = AutoSearch(population_size=4, generations=2)
    return EvolvedKernelRegressor(law=law, search=search, n_jobs=1, random_state=0, **options).fit(rows, y)


def given(y, law=LAW, rows=X, **options):
    return KernelNetworkRegressor(law=law, **options).fit(rows, y)


@pytest.fixture(scope="module")
def right():
    return searched(Y, noise="constant")


@pytest.fixture(scope="module")
def wrong():
    return searched(Y + 0.6 * np.sin(X.heat / 3))


def test_the_constants_are_those_of_least_squares(right):
    values, covariance = curve_fit(lambda x, vmax, km: vmax * x / (km + x), X.conc, Y)
    errors = covariance.diagonal() ** 0.5
    low, high = stats.t.interval(0.95, 38, values, errors)
    expected = pd.DataFrame({"estimate": values, "std": errors, "low": low, "high": high}, ["vmax", "km"])
    pd.testing.assert_frame_equal(right.describe_constants(), expected, check_names=False, rtol=1e-5)


def test_a_right_law_misses_nothing_and_holds_beyond_the_runs(right):
    assert "misses nothing" in right.describe_constants().attrs["verdict"]
    assert "misses nothing" in right.describe_effects().attrs["verdict"]
    far = X.assign(conc=X.conc + 20)
    assert_allclose(right.predict(far), 7 * far.conc / (2 + far.conc), atol=0.15)
    assert_allclose(far.eval(right.describe_equation()), right.predict(far), atol=0.05)
    assert right.feature_importances_[0] > 0.99
    assert right.describe_effects().query("verdict == 'real'")["columns"].tolist() == [("conc",)]


def test_the_kernel_fits_what_a_law_misses(wrong):
    assert "misses something along heat." in wrong.describe_constants().attrs["verdict"]
    new = X.assign(heat=X.heat.to_numpy()[::-1])
    assert np.std(wrong.predict(new) - RATE - 0.6 * np.sin(new.heat / 3)) < 0.08
    terms = wrong.predict_terms(new)
    assert_allclose(terms.sum(axis=1), wrong.best_estimator_.predict(new))
    assert_allclose(terms["law"], new.assign(**wrong.describe_constants()["estimate"]).eval(LAW))


def test_a_right_law_is_seldom_blamed():
    noises = np.random.default_rng(1).normal(size=(20, 40))
    verdicts = [given(RATE + 0.1 * each).describe_constants().attrs["verdict"] for each in noises]
    assert sum("misses something" in each for each in verdicts) <= 1


def test_intervals_carry_the_doubt_in_the_constants():
    y, far = 3 + 0.5 * X.conc + 0.1 * NOISE, X[:1].assign(conc=60.0)
    model = given(y, "a + b * conc", kernel="1e-9 * Gaussian(['heat'])", alpha=1.0)
    covariance = np.polyfit(X.conc, y, 1, cov=True)[1]
    expected = np.sqrt([60, 1] @ covariance @ [60, 1])
    assert model.sample_y(far, 4000, random_state=0).std() == pytest.approx(expected, rel=0.15)
    assert model.predict(far, return_std=True)[1][0] > expected


def test_held_out_rows_are_predicted_without_their_part_in_the_constants():
    y, options = X.conc + NOISE, {"kernel": "1e-9 * Gaussian(['heat'])", "alpha": 1.0}
    expected = [np.polyval(np.polyfit(X.conc.drop(i), y.drop(i), 1), X.conc[i]) for i in X.index]
    assert_allclose(given(y, "a + b * conc", **options).describe_rows()["predicted"], expected, atol=1e-6)


def test_a_constant_may_differ_by_level():
    rows = pd.DataFrame({"dose": np.tile(np.geomspace(1e-4, 100, 13), 4), "drug": np.repeat(list("abcd"), 13)})
    halves = np.array([1e-3, 0.03, 0.5, 10])
    y = 100 / (1 + (rows.dose / np.repeat(halves, 13)) ** 1.3) + np.resize(NOISE, 52)
    model = given(y, "top / (1 + (dose / half[drug])**slope)", rows)
    constants = model.describe_constants()
    assert constants.index.tolist() == ["top", "half[a]", "half[b]", "half[c]", "half[d]", "slope"]
    assert_allclose(constants["estimate"], [100, *halves, 1.3], rtol=0.1)
    assert_allclose(rows.eval(model.describe_equation()), y, atol=3)
    assert "<mi>half[drug]</mi>" in model._repr_html_()
    with pytest.raises(ValueError, match="no value at row 0, where dose is 1 and drug is a new level"):
        model.predict(pd.DataFrame({"dose": [1.0], "drug": ["e"]}))
    model.update(rows[39:].assign(drug="e"), y[39:])
    assert model.describe_constants()["estimate"]["half[e]"] == pytest.approx(10, rel=0.1)


def test_noise_in_proportion_is_fitted_on_logs():
    y = 5 * np.exp(-0.9 * X.conc + 0.03 * NOISE)
    model, (slope, level) = searched(y, "a * exp(-k * conc)"), np.polyfit(X.conc, np.log(y), 1)
    assert_allclose(model.describe_constants()["estimate"], [np.exp(level), -slope], rtol=1e-6)
    assert_allclose(model.predict(X), y, rtol=0.1)
    assert_allclose(clone(model.best_estimator_).fit(X, y).predict(X), model.best_estimator_.predict(X), rtol=1e-4)


def test_an_outlier_does_not_move_the_constants():
    model = searched(Y + 5 * (X.index == 7))
    assert model.describe_rows().query("outlier").index.tolist() == [7]
    assert_allclose(model.describe_constants()["estimate"], [7, 2], rtol=0.05)


def test_known_errors_and_weights_count_as_in_least_squares():
    errors = np.resize([0.02, 0.02, 0.5], 40)
    y = RATE + errors * NOISE
    expected = curve_fit(lambda x, vmax, km: vmax * x / (km + x), X.conc, y, sigma=errors)[0]
    for arguments, within in (({"sample_weight": errors**-2.0}, 1e-6), ({"y_std": errors}, 2e-3)):
        model = KernelNetworkRegressor(law=LAW).fit(X, y, **arguments)
        assert_allclose(model.describe_constants()["estimate"], expected, rtol=within)


def test_constants_that_the_rows_cannot_separate_are_named():
    with pytest.warns(UserWarning, match="cannot tell the values of kcat, enzyme in the law"):
        model = given(Y, "kcat * enzyme * conc / (km + conc)")
    assert np.isinf(model.describe_constants()["std"]).tolist() == [True, True, False]
    assert np.isfinite(model.predict_interval(X)).all()


@pytest.mark.parametrize(
    ("law", "rows", "message"),
    [
        ("vmax conc", X, r"Something is missing here.*\n.*vmax conc\n.*\^"),
        (f"rate = {LAW}", X, r"only the side that gives the target.*\n    rate = .*\n {9}\^"),
        ("__import__('os').getcwd()", X, "has no meaning here"),
        ("a * Conc", X, "names no column. The columns are 'conc'"),
        ("a * lot", X, r"as in k\[lot\]"),
        (LAW, X.assign(conc=X.conc.mask(X.index < 2)), "'conc', which has no number in 2 row"),
        ("a * log(conc)", X.assign(conc=X.conc.round()), "where conc is 0"),
        ("a + b * conc + c * heat", X[:3], "needs more rows"),
    ],
)
def test_a_bad_law_is_refused_with_its_cause(law, rows, message):
    with pytest.raises(ValueError, match=message):
        given(Y[: len(rows)], law, rows)


def test_the_target_in_a_law_is_pointed_out():
    with pytest.warns(UserWarning, match="'rate' in .* is taken for a constant"):
        given(Y.rename("rate"), "rate * conc / (km + conc)")


def test_other_misuses_are_refused():
    with pytest.raises(ValueError, match="one target"):
        given(np.column_stack([Y, Y**2]))
    with pytest.raises(ValueError, match="target_transform must be None, 'log' or 'auto'"):
        given(Y, target_transform="sqrt")
    with pytest.raises(ValueError, match="has no law"):
        given(Y, None).describe_constants()


def test_a_law_may_be_exact_have_no_constants_or_name_any_column():
    assert_allclose(given(RATE).describe_constants()["estimate"], [7, 2])
    assert given(Y, "7 * conc / (2 + conc)").describe_constants().empty
    rows = pd.DataFrame({"run": np.arange(1, 41), "heat": 300.0})
    model = given(rows.run / 150 + 0.001 * NOISE, "a * run / heat", rows)
    assert model.predict(rows[-1:].assign(heat=200.0))[0] == pytest.approx(0.4, abs=0.01)


def test_a_law_with_no_value_between_the_rows_is_explained_all_the_same():
    rows = X.assign(heat=X.conc + X.heat / 10)
    model = given(2 * np.sqrt(rows.heat - rows.conc) + 0.01 * NOISE, "a * sqrt(heat - conc)", rows)
    page = render_report(model, title="Law")
    assert "<msqrt>" in page
    assert "<h2>The kernel" not in page
    with pytest.raises(ValueError, match="no value at row 1, where heat is 1 and conc is 5"):
        model.predict(rows[:2].assign(conc=5.0, heat=[6, 1.0]))


def test_gradients_match_finite_differences(wrong):
    new = X.assign(conc=X.conc + 0.013, heat=X.heat + 0.017)  # a rough kernel has a kink at each run
    for position, name in enumerate(["conc", "heat"]):
        above, below = (wrong.predict(new.assign(**{name: new[name] + step})) for step in (1e-5, -1e-5))
        assert_allclose(np.asarray(wrong.predict_gradient(new))[:, position], (above - below) / 2e-5, atol=1e-5)


def test_a_law_is_saved_and_updated(wrong, tmp_path):
    evokern.save(wrong, tmp_path / "law.evk")
    for model in (pickle.loads(pickle.dumps(wrong)), evokern.load(tmp_path / "law.evk")):
        assert_allclose(model.predict_interval(X), wrong.predict_interval(X))
        pd.testing.assert_frame_equal(model.describe_constants(), wrong.describe_constants())
    last = model.get_network(len(model.leaderboard_) - 1)
    assert last.score(X, Y) > 0.8
    model.update(X, Y + 0.6 * np.sin(X.heat / 3) - 0.2 * NOISE)
    assert (model.describe_constants()["std"] < wrong.describe_constants()["std"]).all()


def test_a_law_leads_suggestions_to_a_peak_beyond_the_runs():
    rows = pd.DataFrame({"conc": np.linspace(0.2, 4, 20)})
    model = given(rows.conc * np.exp(-rows.conc / 9) + 0.002 * NOISE[:20], "a * conc * exp(-conc / b)", rows)
    assert evokern.suggest(model, bounds={"conc": (0.0, 30.0)}, random_state=0).conc[0] == pytest.approx(9, abs=1)


def test_a_law_is_the_mean_of_an_approximate_network_too():
    model = given(Y + 0.05 * X.heat, solver="nystrom", n_centers=20)
    assert model.score(X, Y + 0.05 * X.heat) > 0.98
    assert np.isfinite(model.predict_interval(X)).all()
