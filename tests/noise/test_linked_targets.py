"""Several targets that are known on different rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, load, save
from evokern._model.describing import describe_noise
from evokern.search import AutoSearch

RNG = np.random.default_rng(0)
X, NEW = RNG.random((80, 2)), RNG.random((300, 2))
CHEAP, NEW_CHEAP = (3 + np.sin(7 * rows[:, 0]) * np.cos(4 * rows[:, 1]) for rows in (X, NEW))
COSTLY, TRUTH = (-2 * cheap + rows[:, 0] for cheap, rows in ((CHEAP, X), (NEW_CHEAP, NEW)))
NOISE, NEW_NOISE = 0.01 * RNG.normal(size=(80, 2)), 0.01 * RNG.normal(size=(300, 2))


def targets(other):
    return pd.DataFrame({"costly": np.where(np.arange(80) < 20, COSTLY, np.nan), "cheap": other}) + NOISE


def evolved(**settings):
    search = AutoSearch(population_size=3, generations=1, tuning_steps=4)
    return EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0, **settings)


def error(predicted):
    return np.sqrt(np.mean((predicted - TRUTH) ** 2))


@pytest.mark.parametrize(
    "model", [KernelNetworkRegressor("Gaussian(width=0.4) + Linear()"), evolved()], ids=["given", "evolved"]
)
def test_a_costly_target_borrows_from_a_cheap_one(model, tmp_path):
    y = targets(CHEAP)
    alone = error(model.fit(X[:20], y["costly"][:20]).predict(NEW))
    save(model.fit(X, y), tmp_path / "model.evk")
    loaded, observed = load(tmp_path / "model.evk"), np.column_stack([TRUTH, NEW_CHEAP]) + NEW_NOISE
    assert error(model.predict(NEW)[:, 0]) < 0.4 * alone
    assert_allclose(loaded.predict(NEW, return_std=True)[0], model.predict(NEW), atol=1e-6)
    low, high = np.moveaxis(loaded.predict_interval(NEW), -1, 0)
    assert ((low < observed) & (observed < high)).mean(axis=0).min() > 0.75
    assert loaded.score(X, y) > 0.99
    assert loaded.describe_rows()["target"].value_counts().to_dict() == {"cheap": 80, "costly": 20}
    assert any("borrows from the target 'cheap'" in sentence for sentence in describe_noise(loaded._model))
    parts = [loaded.log_density(NEW, np.where(np.arange(2) == gap, np.nan, observed)) for gap in range(2)]
    assert_allclose(sum(parts), loaded.log_density(NEW, observed))


def test_an_unrelated_target_changes_nothing():
    model, y = KernelNetworkRegressor("Gaussian(width=0.4)"), targets(np.cos(20 * X[:, 1]))
    together = model.fit(X, y).predict(NEW)[:, 0]
    assert_allclose(together, model.fit(X[:20], y["costly"][:20]).predict(NEW), atol=1e-6)


def test_a_transformed_target_lends_too_and_masks_are_gaps():
    y = targets(CHEAP).assign(costly=lambda frame: frame.costly + 20).to_numpy()
    model = KernelNetworkRegressor("Gaussian(width=0.4)", target_transform="log")
    predicted = model.fit(X, y).predict(NEW)
    assert error(predicted[:, 0] - 20) < 0.15
    assert_allclose(model.predict(NEW, return_std=True)[0], predicted, atol=1e-6)
    assert_array_equal(model.fit(X, np.ma.masked_equal(np.nan_to_num(y, nan=-9), -9)).predict(NEW), predicted)


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(ValueError, match="Target 1 of y is NaN"):
        KernelNetworkRegressor().fit(X, targets(np.nan))


def test_an_update_equals_a_refit_with_the_same_shares():
    y = targets(CHEAP).set_axis(np.roll(np.arange(80), 5)).sort_index()
    rows, model = X[np.argsort(np.roll(np.arange(80), 5))], KernelNetworkRegressor("Gaussian(width=0.4)", alpha=1e-3)
    old = np.arange(80) % 4 > 0
    before = error(model.fit(rows[old], y[old]).predict(NEW)[:, 0])
    share = model._model.loadings[1, 0]
    model.update(rows[~old], y[~old].assign(costly=np.nan)).update(rows[~old], y[~old].assign(cheap=np.nan))
    cheap, known = clone(model).fit(rows, y["cheap"]), y["costly"].notna()
    rest = clone(model).fit(rows[known], (y["costly"] - share * cheap.predict(rows))[known])
    expected = np.column_stack([rest.predict(NEW) + share * cheap.predict(NEW), cheap.predict(NEW)])
    assert_allclose(model.predict(NEW), expected, atol=1e-8)
    assert share < -1
    assert error(expected[:, 0]) < before
    assert sorted(model.describe_rows()["actual"]) == sorted(y.stack().dropna())


def test_an_update_keeps_groups_and_known_errors(tmp_path):
    y, groups, errors = targets(CHEAP)[::-1], np.arange(80) // 2, np.tile([0.02, 0.01], (80, 1))
    save(evolved().fit(X[::-1][:70], y[:70], groups=groups[:70], y_std=errors[:70]), tmp_path / "model.evk")
    with pytest.raises(ValueError, match="new rows need y_std"):
        load(tmp_path / "model.evk").update(X[:10], y[:10])
    model = load(tmp_path / "model.evk").update(X[::-1][70:], y[70:], groups=groups[70:], y_std=errors[70:])
    for part, count, known in zip(model._model.parts, (20, 80), (0.02, 0.01), strict=True):
        assert_allclose(part.whole.errors, np.full(count, known))
        assert all(set(np.bincount(fold // 2)) <= {0, 2} for fold in part.whole.validation.tests)
    assert model.get_network(0).kernel_ == model.kernel_


def test_one_checkpoint_holds_every_search(tmp_path):
    generations, y = [], targets(CHEAP)
    model = evolved(checkpoint=tmp_path / "search.evk", callback=generations.append)
    predicted = model.fit(X, y).predict(NEW)
    assert len(generations) == 3  # of the cheap target, and of the costly one with and without it
    assert_array_equal(model.fit(X, y).predict(NEW), predicted)
    assert len(generations) == 3
    assert model.set_params(warm_start=True).fit(X, y).history_["generation"].tolist() == [1, 2]
    with pytest.raises(ValueError, match="another y"):
        model.set_params(warm_start=False).fit(X, y + 1)
