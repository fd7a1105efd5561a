import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, qmc

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor, load, save
from evokern._explaining.effects import NOTHING
from evokern.search import AutoSearch


def design(rows, columns, low=-1, high=1):
    points = qmc.LatinHypercube(len(columns), seed=0).random(rows)
    return pd.DataFrame(low + (high - low) * points, columns=list(columns))


def noise(rows, size=1.0):
    return size * np.random.default_rng(1).normal(size=rows)


def effects(model):
    return {row.columns: row for row in model.describe_effects().itertuples()}


def real(model):
    return {columns for columns, row in effects(model).items() if row.verdict == "real"}


def test_shares_are_sobol_indices():
    X = design(150, "abc", -np.pi, np.pi)
    y = np.sin(X.a) + 7 * np.sin(X.b) ** 2 + 0.1 * X.c**4 * np.sin(X.a)
    model = KernelNetworkRegressor("Gaussian(['a', 'c'], width=2.5) + Gaussian(['b'], width=1.2)").fit(X, y)
    found = effects(model)
    for columns, index in {("a",): 0.3139, ("b",): 0.4424, ("a", "c"): 0.2437, ("c",): 0}.items():
        assert found[columns].share == pytest.approx(index, abs=0.01)
        assert found[columns].share_low <= index <= found[columns].share_high
    assert real(model) == {("a",), ("b",), ("a", "c")}


def test_shares_equal_those_of_every_combination_of_the_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.exponential(size=60), "b": rng.choice(["x", "y", "z"], 60, p=[0.7, 0.2, 0.1])})
    model = KernelNetworkRegressor(target_transform="sqrt").fit(X, X.a * (1 + 3 * (X.b == "y")) + 1)
    grid = model.predict(X[["a"]].merge(X[["b"]], how="cross")).reshape(60, 60)
    first, second = grid.mean(axis=1).var() / grid.var(), grid.mean(axis=0).var() / grid.var()
    shares = [effects(model)[columns].share for columns in [("a",), ("b",), ("a", "b")]]
    np.testing.assert_allclose(shares, [first, second, 1 - first - second], atol=0.005)


def test_interval_is_that_of_least_squares():
    X = pd.DataFrame(np.tile([[-1, -1], [-1, 1], [1, -1], [1, 1]], (50, 1)), columns=["a", "b"])
    y = X.a + X.b + noise(200)
    slopes = np.linalg.lstsq(X.assign(one=1), y, rcond=None)[0][:2]
    drawn = (slopes + np.random.default_rng(0).normal(size=(9999, 2)) * np.std(y - X @ slopes) / 200**0.5) ** 2
    row = effects(KernelNetworkRegressor("Linear()", alpha=1e-3).fit(X, y))["a",]
    expected = np.quantile(drawn[:, 0] / drawn.sum(axis=1), [0.05, 0.95])
    np.testing.assert_allclose([row.share_low, row.share_high], expected, atol=0.012)


def test_a_pair_lends_no_main_effect_by_the_accident_of_the_sample():
    X = pd.DataFrame(np.random.default_rng(3).laplace(size=(150, 4)), columns=list("abcd"))
    model = KernelNetworkRegressor("Polynomial(degree=2, offset=1)").fit(X, X.a + X.b * X.c + noise(150, 0.02))
    assert real(model) == {("a",), ("b", "c")}


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: 3 * x, "strength rises by about 300 from age 0 to 100"),
        (lambda x: 20 * np.exp(-x / 10), "strength falls by about 17 from age 0 to 20, then levels off"),
        (lambda x: -((x - 40) ** 2), "strength rises by about 1600 from age 0 to 40, then falls by about 3600 to 100"),
        (lambda x: np.sin(x * np.pi / 10), "strength goes up and down by about 2 with age, about every 20"),
    ],
)
def test_words_give_direction_and_size(function, words):
    X = pd.DataFrame({"age": np.linspace(0, 100, 101)})
    model = KernelNetworkRegressor("Gaussian(width=8)").fit(X, function(X.age).rename("strength"))
    assert effects(model)["age",].description == words


def test_words_for_levels_gaps_dates_and_pairs():
    X = design(120, ["dose", "heat"], 0, 10).assign(kind=["new", "old"] * 60)
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(120), "D")
    X.loc[:29, "heat"] = np.nan
    y = X.dose * np.where(X.kind == "new", 2, -1) + 9 * X.heat.isna() + (X.day - X.day.min()).dt.days / 10
    found = effects(
        KernelNetworkRegressor("Gaussian(['dose', 'kind']) + Linear(['day']) + Gaussian(['heat'])").fit(X, y)
    )
    assert found["kind",].description == "the target is about 15 higher where kind is “new” than where it is “old”"
    assert found["day",].description == "the target rises by about 12 from day 2024-01-01 to 2024-04-29"
    assert found["heat",].description.endswith("it is about 9 higher where heat is missing")
    assert found["dose", "kind"].description.startswith("from kind “new” to “old”, the target falls by about 1.")


def test_columns_that_cannot_be_told_apart_are_said_to_be_so():
    X = design(80, "abc").assign(twin=lambda X: np.exp(X.a), rest=lambda X: 1 - X.b - X.c)
    found = effects(KernelNetworkRegressor("Linear(['a', 'b'])").fit(X, X.a + X.b + noise(80, 0.1)))
    assert ("twin",) not in found
    assert found["a",].description.endswith("a moves with twin, so their effects cannot be told apart")
    assert "b is all but fixed by c and rest" in found["b",].description


def test_replicates_do_not_tie_independent_columns_together():
    X = pd.concat([design(30, "abc")] * 3, ignore_index=True)
    model = KernelNetworkRegressor().fit(X, 3 * X.a + X.b + noise(90, 0.03))
    assert real(model) >= {("a",), ("b",)}
    assert not model.describe_effects().description.str.contains("told apart").any()


def test_a_pair_of_correlated_columns_keeps_only_what_no_sum_can_do():
    """For standard normals of correlation r, ab is r (a^2 + b^2) / (1 + r^2) plus a part that is no such sum."""
    r, normal = 0.6, norm.ppf(design(400, "ab", 0, 1))
    X = pd.DataFrame({"a": normal[:, 0], "b": r * normal[:, 0] + (1 - r**2) ** 0.5 * normal[:, 1]})
    found = effects(KernelNetworkRegressor("Polynomial(degree=2)").fit(X, X.a * X.b + noise(400, 0.01)))
    main, pair = 2 * (r / (1 + r**2)) ** 2, (1 - r**2) ** 2 / (1 + r**2)
    assert found["a", "b"].share == pytest.approx(pair / (pair + 2 * main), abs=0.06)


def test_a_band_is_one_effect():
    spectra = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 9))).add_prefix("nm")
    model = KernelNetworkRegressor("Linear([band('nm0', 'nm7')])").fit(spectra, spectra.nm3 + noise(60, 0.1))
    assert real(model) == {("nm3",)}
    assert "and 5 more columns, so their effects cannot be told apart" in effects(model)["nm3",].description
    assert model.describe_terms()["sentence"][0] == "a straight-line effect of the band from nm0 to nm7"


def test_classes_and_several_targets():
    X = design(150, "abc")
    two = KernelNetworkClassifier().fit(X, np.where(X.a + noise(150, 0.3) > 0, "yes", "no"))
    assert real(two) == {("a",)}
    assert effects(two)["a",].description.startswith("the probability of “yes” rises by about 0.9")
    assert real(KernelNetworkClassifier().fit(X, np.digitize(X.b + noise(150, 0.2), [-0.3, 0.3]))) == {("b",)}
    both = effects(KernelNetworkRegressor("Linear()").fit(X, pd.DataFrame({"cost": 1e6 * X.a, "mass": -X.b})))
    assert both["a",].share == pytest.approx(0.5, abs=0.02)
    assert both["b",].description.startswith("mass falls by about 2 ")


@pytest.mark.parametrize("factor", [1e-200, 1e200])
def test_the_size_of_the_target_and_of_a_column_changes_nothing(factor):
    X = design(50, "abc", 1, 2)
    y = X.a + 2 * X.b + noise(50, 0.05)
    plain, scaled = KernelNetworkRegressor().fit(X, y), KernelNetworkRegressor().fit(X * [1, 1, factor], y * factor)
    np.testing.assert_allclose(scaled.feature_importances_, plain.feature_importances_, atol=1e-6)
    np.testing.assert_allclose(scaled.describe_effects()["share"], plain.describe_effects()["share"], atol=1e-4)
    assert scaled.describe_effects().attrs == plain.describe_effects().attrs
    np.testing.assert_allclose(X.eval(scaled.describe_equation()) / factor, X.eval(plain.describe_equation()), 0.01)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_search_on_noise_finds_nothing(copies, tmp_path):
    X, y = pd.concat([design(30, "abcdef")] * copies), np.tile(noise(30), copies)
    search = AutoSearch(population_size=4, generations=1)
    save(EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X, y), tmp_path / "noise.evk")
    model = load(tmp_path / "noise.evk")
    described = model.describe_effects()
    assert "found nothing" in described.attrs["verdict"]
    assert set(described["verdict"]) == {"noise"}
    assert {*described["description"], *model.describe_terms()["sentence"]} == {NOTHING}
    assert model.describe_equation() is None
    assert "<table" not in model._repr_html_()


def test_a_constant_target_and_five_rows():
    X = design(5, "ab")
    described = KernelNetworkRegressor().fit(X, np.ones(5)).describe_effects()
    assert described["share"].max() < 1e-6
    assert set(described["verdict"]) == {"noise"}
    assert effects(KernelNetworkRegressor().fit(X.to_numpy(), X.b))[1,].share > 0.8


def test_targets_with_gaps_are_explained_too():
    X = design(60, "abc", 1, 2)
    y = pd.DataFrame({"cost": (2 * X.a).mask(X.index < 20), "mass": X.b**2})
    model = KernelNetworkRegressor(target_transform="log").fit(X, y)
    assert real(model) == {("a",), ("b",)}
    assert model.describe_equation()[1] == "b**2"
    assert len(model.describe_terms()) == 1
