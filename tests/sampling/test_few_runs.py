"""What the default fit makes of a designed experiment."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, load, save
from evokern.kernels import Gaussian
from evokern.search import AutoSearch


def factorial(names):
    return pd.DataFrame(product([-1.0, 1.0], repeat=len(names)), columns=list(names))


def noise(rows, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, rows)


def fitted(X, y, seed=0):
    return EvolvedKernelRegressor(search=AutoSearch(generations=2), n_jobs=1, random_state=seed).fit(X, y)


def effects(model):
    return {row.columns: row for row in model.describe_effects().itertuples()}


def real(model):
    return {columns for columns, row in effects(model).items() if row.verdict == "real"}


CUBE = factorial("abcd")
YIELDS = 50 + 5 * CUBE.a - 3 * CUBE.c + 2.5 * CUBE.a * CUBE.c + noise(16)


@pytest.fixture(scope="module")
def cube():
    return fitted(CUBE, YIELDS)


def test_effects_of_a_factorial_have_their_classical_sizes(cube):
    assert real(cube) == {("a",), ("c",), ("a", "c")} == real(fitted(CUBE, YIELDS, seed=1))
    for columns in real(cube):
        row, classical = effects(cube)[columns], abs(YIELDS @ CUBE[list(columns)].prod(axis=1)) / 8
        assert row.probability > 0.95
        assert row.size == pytest.approx(classical, rel=0.05)
        assert row.size_low < classical < row.size_high < row.size_low + 3


def test_pure_noise_seldom_has_effects():
    assert sum(bool(real(fitted(CUBE, noise(16, seed=seed)))) for seed in range(4)) <= 1


def test_draws_have_the_spread_of_the_posterior(cube):
    new = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (5, 4)), columns=CUBE.columns)
    covariance = cube.posterior(new)[1]
    np.testing.assert_allclose(cube.sample_y(new, 20000, random_state=0).var(axis=1), covariance.diagonal(), rtol=0.08)


def test_the_sample_survives_a_file_and_is_counted_again_by_an_update(cube, tmp_path):
    save(cube, tmp_path / "cube.evk")
    loaded = load(tmp_path / "cube.evk")
    pd.testing.assert_frame_equal(loaded.describe_effects(), cube.describe_effects())
    loaded.update(CUBE, 50 + 5 * CUBE.a - 3 * CUBE.c + 2.5 * CUBE.a * CUBE.c + 2.5 * CUBE.b + noise(16, seed=1))
    assert real(loaded) >= real(cube)
    assert effects(loaded)["b",].probability > 0.8 > effects(cube)["b",].probability
    assert effects(loaded)["b",].verdict != "noise"


def test_aliases_are_reported_together():
    half = factorial("abc").assign(d=lambda X: X.a * X.b * X.c).loc[np.arange(16) % 8]
    found = effects(fitted(half, 3 * half.a + 3 * half.b + 3 * half.a * half.b + noise(16)))
    assert found["a", "b"].aliases == (("c", "d"),)
    assert "cannot tell this from c \N{MULTIPLICATION SIGN} d" in found["a", "b"].description
    assert ("c", "d") not in found


def test_three_factors_that_act_only_together():
    X = factorial("abc").loc[np.arange(24) % 8]
    assert real(fitted(X, 5 * X.prod(axis=1) + noise(24, 0.3))) == {("a", "b", "c")}


def test_levels_are_compared():
    X = pd.DataFrame(product(["Pd", "Ni", "Cu"], [20.0, 40, 60, 80, 100]), columns=["metal", "heat"])
    y = X.metal.map({"Pd": 8, "Ni": 8, "Cu": 0}) + X.heat / 10 + noise(15)
    model = fitted(X, y)
    levels = model.describe_levels("metal")
    np.testing.assert_allclose(levels["mean"], y.groupby(X.metal).mean()[levels.index], atol=0.3)
    assert ((levels.low < levels["mean"]) & (levels["mean"] < levels.high) & (levels.high < levels.low + 3)).all()
    assert levels.best.sum() == pytest.approx(1)
    assert levels.best["Cu"] < 0.01 < levels.best.drop("Cu").min()
    assert "straight" not in effects(model)["metal",].description
    with pytest.raises(ValueError, match="colour"):
        model.describe_levels("colour")


def test_a_mixture_is_described_in_blends_that_can_exist():
    X = pd.DataFrame([(i / 5, j / 5, (5 - i - j) / 5) for i in range(6) for j in range(6 - i)], columns=list("abc"))
    found = effects(fitted(X, X @ [10, 30, 20] + 16 * X.a * X.c + noise(21, 0.3)))
    assert found["a",].verdict == found["b",].verdict == found["a", "c"].verdict == "real"
    assert found["a", "c"].size == pytest.approx(4, abs=0.7)
    assert "a 0.5 and c 0.5" in found["a", "c"].description


def test_a_column_that_adds_nothing_to_another_is_not_called_noise():
    X = pd.DataFrame({"dose": noise(60)}).assign(proxy=lambda X: X.dose + noise(60, 0.7, seed=1))
    row = effects(KernelNetworkRegressor("Linear(['dose'])").fit(X, X.dose + noise(60, 0.1, seed=2)))["proxy",]
    assert row.verdict == "unsure"
    assert "matters on its own, but adds nothing once dose is known" in row.description


def test_no_jump_at_a_replicated_setting():
    settings = pd.DataFrame(np.random.default_rng(0).random((15, 2)), columns=["heat", "time"])
    y = (np.sin(3 * settings.heat) + settings.time + noise(15, 0.1)).repeat(3) + noise(45, 0.03, seed=1)
    model = fitted(settings.loc[y.index], y)
    np.testing.assert_allclose(model.predict(settings + 1e-6), model.predict(settings), atol=1e-4)
    known, new = (model.predict(each, return_std=True)[1].mean() for each in (settings, settings + 0.05))
    assert new > 1.5 * known


def test_a_steep_law_is_not_inflated_and_lies_in_its_intervals():
    X = np.random.default_rng(1).random((14, 2))
    y = (1 / (1.02 - X[:, 0]) ** 2 + X[:, 1]) * np.exp(noise(14, 0.05))
    model = fitted(X, y)
    predicted, (low, high) = model.predict(X), model.predict_interval(X).T
    assert np.median(predicted / y) == pytest.approx(1, abs=0.1)
    assert ((low <= predicted) & (predicted <= high)).all()


def test_a_doubtful_formula_is_not_followed_far_but_a_sure_law_is():
    dose = np.geomspace(0.5, 100, 14)[:, None]
    falling = fitted(dose, 80 / (1 + dose[:, 0]) ** 1.5 * np.exp(noise(14, 0.1)))
    assert 0 < falling.predict([[0.0]])[0] < 250
    X = np.random.default_rng(0).uniform(1, 5, (45, 3))
    law = fitted(X, X[:, 0] ** 2 * X[:, 1] ** 0.5 / X[:, 2] * np.exp(noise(45, 0.02)))
    assert law.predict([[10.0, 10.0, 2.0]])[0] == pytest.approx(100 * 10**0.5 / 2, rel=0.06)


def test_agreeing_replicates_do_not_pass_for_skill_at_new_settings():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.random((12, 3)).repeat(4, axis=0), columns=list("abc"))
    batches, scatter = rng.normal(50, 5, 12).repeat(4), rng.normal(0, 0.5, 48)
    unrelated, related = (fitted(X, y + scatter) for y in (batches, 20 * X.a))
    assert "at a new setting it can predict little" in unrelated.describe_effects().attrs["verdict"]
    assert not real(unrelated)
    assert "new setting" not in related.describe_effects().attrs["verdict"]


def test_residuals_without_a_group_are_those_of_a_refit():
    X, groups = noise((12, 2)), np.arange(12) % 4
    y, model = X[:, 0] + noise(12, seed=1), KernelNetworkRegressor(Gaussian(width=1.5), alpha=0.1)
    member = clone(model).fit(X, y)._model.blend.members[0]
    outputs = member.response.encode(y[:, None]) - member.network.residuals_without(groups)
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(groups))
    np.testing.assert_allclose(member.response.predict(outputs)[:, 0], expected, atol=1e-8)


def test_an_interaction_does_not_make_a_parent_of_no_size_real():
    X = factorial("abcd")
    scatter = noise(16, 0.5)
    assert real(fitted(X, 3 * X.a + 3 * X.a * X.b + scatter - X.b * (X.b @ scatter) / 16)) == {("a",), ("a", "b")}
