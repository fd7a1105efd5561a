"""The papers' searches on real fits, against the papers' equations solved directly."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import minmax_scale

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern.search import GridSearch, LinearCombinationSearch, ProductSearch, SpeciesSearch, SumSearch, TreeSearch

RNG = np.random.default_rng(0)
X = RNG.uniform(-3, 3, size=(60, 2))
Y = 5 + np.sin(X[:, 0]) + 0.3 * X[:, 1] + RNG.normal(scale=0.1, size=60)
SCALED = minmax_scale(X)
GENETIC = [SpeciesSearch, SumSearch, LinearCombinationSearch, ProductSearch]


def outputs(model, targets):
    gram = model.kernel_(SCALED)
    return gram @ np.linalg.solve(gram + model.alpha_ * np.eye(len(gram)), targets)


def test_the_gaussian_grid_chooses_as_scikit_learn_does():
    grid = {"gamma": GridSearch().gammas[4:8], "alpha": GridSearch().alphas[5:]}
    search = GridSearch(families="gaussian", gammas=grid["gamma"], alphas=grid["alpha"])
    model = EvolvedKernelRegressor(search=search, cv=KFold(3), n_jobs=1).fit(X, Y)
    plain = GridSearchCV(KernelRidge(kernel="rbf"), grid, cv=KFold(3), scoring="neg_mean_squared_error")
    chosen = {"gamma": 0.5 / model.kernel_.width**2, "alpha": model.alpha_}
    assert chosen == pytest.approx(plain.fit(SCALED, Y - Y.mean()).best_params_)


def test_the_tree_search_centres_the_target_and_has_no_bias():
    search = TreeSearch(population_size=12, generations=4, fitness_sharing=True)
    model = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X, Y)
    assert model.predict(X) == pytest.approx(Y.mean() + outputs(model, Y - Y.mean()))
    assert model.alpha_ in GridSearch().alphas
    assert model.history_[["entropy", "edit_distance", "sharing_factor"]].notna().sum().tolist() == [4, 4, 4]


@pytest.mark.parametrize("kind", GENETIC)
def test_the_2011_searches_neither_centre_nor_add_a_bias(kind):
    model = EvolvedKernelRegressor(search=kind(population_size=12, generations=4), n_jobs=1, random_state=0).fit(X, Y)
    assert model.predict(X) == pytest.approx(outputs(model, Y), rel=1e-5)
    assert model.score(X, Y) > 0.9


@pytest.mark.parametrize("kind", [TreeSearch, *GENETIC])
def test_classes_are_learned_from_a_mixed_table_with_gaps(kind):
    frame = pd.DataFrame({"x": X[:, 0], "gappy": np.where(X[:, 1] > 2, np.nan, X[:, 1]), "level": list("uvw") * 20})
    labels = np.array(["low", "middle", "high"])[np.digitize(X[:, 0], [-1, 1])]
    model = EvolvedKernelClassifier(search=kind(population_size=12, generations=4), n_jobs=1, random_state=0)
    assert model.fit(frame, labels).score(frame, labels) > 0.9


@pytest.mark.parametrize("ensemble_size", [1, 3])
def test_an_evolved_ridge_is_moved_off_a_pole_and_a_given_one_is_not(ensemble_size):
    pole = -1.0001 * np.linalg.eigvalsh(np.tanh(2 * SCALED @ SCALED.T)).min()
    ranges = {"parameter": (2, 2), "alpha": (pole, 1.0001 * pole)}
    search = SpeciesSearch(kernels="sigmoid", ranges=ranges, generations=1)
    model = EvolvedKernelRegressor(search=search, ensemble_size=ensemble_size, n_jobs=1, random_state=0)
    assert np.abs(model.fit(X, Y).predict(X) - Y).mean() < 1.5
    assert model.set_params(alpha=pole).fit(X, Y).alpha_ == pole
    assert np.abs(model.predict(X) - Y).mean() > 100
