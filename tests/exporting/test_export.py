"""Exported files, run by onnxruntime and a C compiler, predict as the model does."""

import ctypes
import json
import sys
import warnings
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import evokern
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._cli import main
from evokern._exporting import writing
from evokern._exporting.rounding import rounding_error
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.noise_formula import PREDICTION, NoiseFormula, Ramp
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.student import Student
from evokern.kernels import Gaussian
from evokern.search import AutoSearch

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

NASTY = ['a"; */ \\', "??/\n%s {{ 7 }}", "größe 日本", "_v0", "#include <x>"]


def expected(model, X):
    return np.column_stack(model.predict(X, return_std=True))


@pytest.mark.parametrize("definite", [True, False])
def test_every_leaf_operator_and_column_transform(exported, mixed, formulas, definite):
    X, y, new = mixed
    chosen = [each for each in formulas if evokern.kernels.parse(each).is_positive_semidefinite == definite]
    model = KernelNetworkRegressor(" + ".join(chosen), alpha=0.01, scaling=None).fit(X, y)
    assert_allclose(exported(model, new, deviation=True), expected(model, new), rtol=1e-8)


@pytest.mark.parametrize("transform", ["log", "shifted_log", "sqrt", -1.0, 2.0])
def test_target_transforms_of_two_targets_also_beyond_their_ends(exported, mixed, transform):
    X, y, new = mixed
    model = KernelNetworkRegressor("Linear(['a', 'b'])", alpha=0.01, target_transform=transform)
    model.fit(X, np.column_stack([y, np.exp(X.a)]))
    assert_allclose(exported(model, new, deviation=True), expected(model, new), rtol=1e-10)


@pytest.mark.parametrize(
    ("options", "factor"),
    [
        ({"kernel": "Constant(1)", "fit_intercept": False}, 1),
        ({"solver": "nystrom", "n_centers": 20}, 1e200),
        ({"solver": "cg", "n_centers": 20}, 1e-200),
    ],
)
def test_other_solvers_extreme_targets_and_columns_without_names(exported, options, factor):
    X = np.random.default_rng(0).normal(size=(60, 100))
    model = KernelNetworkRegressor(alpha=0.01, **options).fit(X[:50], factor * (5 + X[:50, 0]))
    assert_allclose(exported(model, X, deviation=True), expected(model, X), rtol=1e-9)


@pytest.fixture(scope="module")
def blends(mixed):
    X, y, _ = mixed
    options = {"search": AutoSearch(generations=1, population_size=6), "random_state": 0, "n_jobs": 1}
    labels = pd.qcut(y, 3, labels=["low", "middle", "high"]).astype(str)
    return EvolvedKernelRegressor(**options).fit(X, y), EvolvedKernelClassifier(**options).fit(X, labels)


def test_whole_blends(exported, mixed, blends):
    (_, y, new), (regressor, classifier) = mixed, blends
    assert min(len(regressor.ensemble_), len(classifier.ensemble_)) > 1
    assert_allclose(exported(regressor, new, deviation=True), expected(regressor, new), rtol=0, atol=1e-6 * y.std())
    assert_allclose(exported(classifier, new), classifier.predict_proba(new), rtol=0, atol=1e-6)


@pytest.fixture(scope="module")
def nasty():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(NASTY, 60) for name in NASTY})
    model = KernelNetworkClassifier(kinds=dict.fromkeys(NASTY, "category"))
    return X, model.fit(X, np.where(X.iloc[:, 0] == NASTY[1], *NASTY[:2]))


def test_names_and_levels_stay_text(exported, nasty):
    X, model = nasty
    assert_allclose(exported(model, X), model.predict_proba(X), atol=1e-10)


def test_the_files_name_their_columns_and_classes(nasty, compiled, tmp_path):
    _, model = nasty
    for name in ("model.c", "model.onnx"):
        evokern.export(model, tmp_path / name)
    library, file = compiled(tmp_path / "model.c"), onnx.load(tmp_path / "model.onnx")
    for symbol, texts in (("evokern_columns", NASTY), ("evokern_classes", model.classes_.tolist())):
        assert [each.decode() for each in (ctypes.c_char_p * len(texts)).in_dll(library, symbol)] == texts
    assert [library.evokern_level(2, level.encode()) for level in sorted(NASTY)] == [0, 1, 2, 3, 4]
    assert [each.name for each in (*file.graph.input, *file.graph.output)] == [*NASTY, "probabilities"]
    assert json.loads(file.metadata_props[0].value) == model.classes_.tolist()


def test_a_column_named_as_the_output_gets_another_input(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["prediction", "prediction_"])
    with pytest.warns(UserWarning, match="'prediction__'"):
        evokern.export(KernelNetworkRegressor().fit(X, X.prediction), tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


@dataclass(frozen=True, repr=False)
class Bump(Gaussian):
    def profile(self, squared_distance):
        return 1 / (1 + squared_distance)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [(Bump(["a"]), "Bump, a leaf of your own"), ("Spectrum()", "Spectrum on the text column 'id'"), ("Same()", "'id'")],
)
def test_what_cannot_be_exported_is_refused_by_name_and_still_predicts(mixed, kernel, message, tmp_path):
    X, y, new = mixed
    model, path = KernelNetworkRegressor(kernel, kinds={"id": "text"}).fit(X, y), tmp_path / "model.c"
    path.write_text("earlier")
    with pytest.raises(ValueError, match=message):
        evokern.export(model, path)
    assert path.read_text() == "earlier"
    assert np.isfinite(model.predict(new[:1], return_std=True)).all()


def test_bad_requests(blends, tmp_path, monkeypatch):
    regressor, classifier = blends
    with pytest.raises(ValueError, match=r"must end in \.onnx or \.c"):
        evokern.export(regressor, tmp_path / "model.cpp")
    with pytest.raises(ValueError, match="for regression"):
        evokern.export(classifier, tmp_path / "model.c", deviation=True)
    with pytest.raises(NotFittedError):
        evokern.export(KernelNetworkRegressor(), tmp_path / "model.c")
    with pytest.raises(TypeError, match="four estimators"):
        evokern.export(tmp_path / "model.c", regressor)
    monkeypatch.setattr(writing, "_MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="leave out the deviation"):
        evokern.export(regressor, tmp_path / "model.c", deviation=True)
    monkeypatch.delitem(sys.modules, "evokern._exporting.to_onnx", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        evokern.export(regressor, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_the_command_writes_what_the_function_does(blends, tmp_path, capsys):
    evokern.save(blends[0], tmp_path / "model.evokern")
    evokern.export(blends[0], tmp_path / "function.c", deviation=True)
    assert main(["export", str(tmp_path / "model.evokern"), "-o", str(tmp_path / "command.c"), "--deviation"]) == 0
    assert "training rows" in capsys.readouterr().err
    assert (tmp_path / "command.c").read_bytes() == (tmp_path / "function.c").read_bytes()


def test_a_range_heavy_tails_and_noise_that_varies(exported, mixed, blends):
    _, y, new = mixed
    regressor = copy(blends[0])
    ramps = Ramp(0, 1.5, 2.5), Ramp(7, -1.0, 1.0), Ramp(11, 1.0, 1.0), Ramp(PREDICTION, 2.0, 9.0)
    variation = NoiseFormula(ramps, (1.0, -0.5, 0.7, 2.0), centre=0.3, offset=-0.2, reach=0.6)
    likelihood = HeavyTailed(Student(4.0), inflation=1.2, variation=variation, range=Range(*y.quantile([0.2, 0.8])))
    blend = replace(regressor._model.blend, likelihoods=(likelihood,))
    regressor._hold(replace(regressor._model, blend=blend))
    assert set(regressor.predict(new)) >= set(y.quantile([0.2, 0.8]))
    assert_allclose(exported(regressor, new, deviation=True), expected(regressor, new), rtol=0, atol=1e-6 * y.std())


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_target_with_gaps_that_borrows_from_another(exported, transform):
    X = np.random.default_rng(0).random((100, 2))
    cheap = 3 + np.sin(7 * X[:, 0]) * np.cos(4 * X[:, 1])
    y = np.column_stack([np.where(np.arange(100) < 20, 20 - 2 * cheap, np.nan), cheap])
    model = KernelNetworkRegressor("Gaussian([0, rank(1)], width=0.4)", alpha=1e-4, scaling="standard")
    model.set_params(target_transform=transform).fit(X[:80], y[:80])
    assert transform or np.count_nonzero(model._model.loadings) > 2
    assert_allclose(exported(model, X, deviation=True), expected(model, X), rtol=1e-8)


@pytest.mark.parametrize(("alpha", "is_noisy"), [(1e-11, False), (1e-14, True)])
def test_huge_weights_match_to_a_millionth_or_say_how_closely(exported, alpha, is_noisy, monkeypatch):
    monkeypatch.setattr(writing, "_SINGLE_TOLERANCE", np.inf)
    X, new = np.split(np.random.default_rng(0).uniform(size=(160, 3)), [60])
    y = np.sin(X.sum(axis=1))
    model = KernelNetworkRegressor("Gaussian(width=4)", alpha=alpha).fit(X, y)
    assert np.abs(model._model.blend.members[0].network.weights).max() > 1e7
    with pytest.warns(UserWarning, match="rounding moves") if is_noisy else warnings.catch_warnings(action="error"):
        found = exported(model, new, deviation=True)
    tolerance = 2 * rounding_error(model._model) if is_noisy else 1e-6
    assert_allclose(found, expected(model, new), rtol=0, atol=tolerance * y.std())
