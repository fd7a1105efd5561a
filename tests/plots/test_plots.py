import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor, plots
from evokern.kernels import Gaussian, Linear, exp
from evokern.search import SpeciesSearch

PRICE = r"$\oops{$"  # an error if Matplotlib reads it as mathematics
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        PRICE: RNG.normal(size=80),
        "town": RNG.choice(["_x", PRICE], 80),
        "day": pd.date_range("2020-01-01", periods=80),
        "note": [f"a note about thing {i % 7}" for i in range(80)],
    }
)
Y = 3 * X[PRICE].to_numpy() + (X["town"] == "_x").to_numpy() + np.sin(np.arange(80) * 2 * np.pi / 7)


def drawn(plot, *arguments, **options):
    ax = Figure((3, 2), dpi=40).subplots()
    assert plot(*arguments, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


@pytest.fixture(scope="module")
def model():
    kernel = "4 * Linear([0]) + 3 * Overlap(['town']) + 2 * Periodic(['day'], period=7) + 1e-6 * Spectrum(['note'])"
    return KernelNetworkRegressor(kernel, alpha=1e-3, kinds={"note": "text"}).fit(X, Y)


def test_effects_of_every_kind_of_column(model):
    x, y = drawn(plots.effect, model, 0).lines[-1].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(3, abs=0.01)
    levels = drawn(plots.effect, model, 1).containers[0].lines[0].get_ydata()
    assert levels[1] - levels[0] == pytest.approx(1, abs=0.01)
    days = drawn(plots.effect, model, 2).lines[-1].get_xdata()
    assert (days[0], days[-1]) == (np.datetime64("2020-03-06"), np.datetime64("2020-03-20"))
    assert model.describe_terms()["sentence"][2] == "a pattern that repeats every 7 days in day"
    assert sum(bar.get_height() for bar in drawn(plots.effect, model, 3).patches) == 80


@pytest.mark.parametrize(
    ("options", "message"),
    [({"term": 4}, "from 0 to 3"), ({"column": "day"}, "does not use"), ({"output": 1}, "output")],
)
def test_effect_refuses_what_is_not_there(model, options, message):
    with pytest.raises(ValueError, match=message):
        drawn(plots.effect, model, **options)


def test_importances_and_predictions(model):
    bars = drawn(plots.importances, model, top=2).patches
    assert [bar.get_width() for bar in bars] == sorted(model.feature_importances_, reverse=True)[:2]
    np.testing.assert_allclose(drawn(plots.predictions, model).collections[0].get_offsets()[:, 0], Y)


def test_confusion_matrix_follows_the_threshold():
    labels = np.where(np.arange(80) < 30, PRICE, "_rest")
    fitted = KernelNetworkClassifier("Gaussian(['day'])").fit(X, labels)
    ax = drawn(plots.predictions, fitted, positive="_rest", threshold=0)
    assert [text.get_text() for text in ax.texts] == ["0", "30", "0", "50"]


def test_tree_joins_chains_and_weights():
    kernel = 2 * Gaussian([PRICE]) + Linear([0]) * exp(Linear()) + 1
    texts = [text.get_text().split("\n")[0] for text in drawn(plots.kernel_tree, kernel).texts]
    times = "\N{MULTIPLICATION SIGN}"
    assert texts == [f"2 {times} Gaussian", "Linear", "Linear", "exp", times, "1", "+"]


def test_search_plots(model):
    search = SpeciesSearch(population_size=8, generations=2)
    fitted = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X[[PRICE]], Y)
    np.testing.assert_array_equal(drawn(plots.progress, fitted).lines[1].get_ydata(), fitted.history_["best_score"])
    assert sum(line.get_ydata()[-1] for line in drawn(plots.diversity, fitted).lines) == 8
    ax = drawn(plots.front, fitted)
    assert ax.lines[0].get_ydata().min() == fitted.leaderboard_["score"].min()
    assert "optimistic" in ax.get_ylabel()
    with pytest.raises(TypeError, match="ran no search"):
        drawn(plots.front, model)


@pytest.fixture(scope="module")
def surface():
    rows = X.assign(heat=RNG.uniform(0, 2, 80)).drop(columns=["day", "note"])
    y = rows[PRICE] * (rows["heat"] + (rows["town"] == "_x"))
    return KernelNetworkRegressor("Polynomial([0, 'heat'], degree=2, offset=1) * Overlap(['town'])").fit(rows, y)


def test_main_effects_of_a_number_and_of_levels(model):
    x, y = drawn(plots.main_effect, model).lines[-1].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(3, abs=0.05)
    assert np.diff(drawn(plots.main_effect, model, "town").containers[0].lines[0].get_ydata()) == pytest.approx(1, 0.02)
    with pytest.raises(ValueError, match="no axis"):
        drawn(plots.main_effect, model, "note")


def test_contour_follows_the_order_of_its_columns_and_draws_lines_for_levels(surface):
    ax = drawn(plots.contour, surface, ["heat", PRICE])
    assert (ax.get_xlabel(), round(ax.get_xlim()[1])) == ("heat", 2)
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in drawn(plots.contour, surface, ["town", PRICE]).lines]
    assert slopes == pytest.approx([1, 2], abs=0.05)
    with pytest.raises(ValueError, match="two columns"):
        drawn(plots.contour, surface, "heat")


def test_residuals_and_calibration():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 1))
    y = x[:, 0] + rng.normal(size=600)
    regressor, classifier = (
        KernelNetworkRegressor("Linear()").fit(x, y),
        KernelNetworkClassifier("Linear()").fit(x, y > 0),
    )
    np.testing.assert_allclose(drawn(plots.residuals, regressor).collections[0].get_offsets().sum(axis=1), y)
    for fitted, tolerance in (regressor, 0.05), (classifier, 0.15):
        np.testing.assert_allclose(*drawn(plots.calibration, fitted).lines[-1].get_data(), atol=tolerance)
    with pytest.raises(TypeError, match="no residuals"):
        drawn(plots.residuals, classifier)


def test_terms_of_transforms_and_of_repeats():
    x = np.repeat(np.geomspace(1, 50, 30), 2)[:, None]
    y = np.sin(2 * np.pi * np.log(x[:, 0])) + RNG.normal(0, 0.05, 60)
    fitted = KernelNetworkRegressor("Periodic([log(0)], period=1) + 0.01 * Same()").fit(x, y)
    assert np.ptp(drawn(plots.effect, fitted, 0).lines[-1].get_xdata()) == pytest.approx(49)
    assert sum(bar.get_height() for bar in drawn(plots.effect, fitted, 1).patches) == 60
