import copy
import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from evokern import (
    EvolvedKernelClassifier,
    EvolvedKernelRegressor,
    KernelNetworkClassifier,
    KernelNetworkRegressor,
    load,
    save,
)
from evokern._estimators.saving import as_saved
from evokern._storage import archive
from evokern._storage.codec import decode, encode
from evokern._storage.records import RECORDS
from evokern._storage.records.arguments import _SPLITTERS
from evokern._tables.table import Table
from evokern.kernels import Gaussian, Laplace, Leaf, rank
from evokern.kernels._leaf import LEAF_TYPES
from evokern.search import AutoSearch, GridSearch, TreeSearch

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=40), 'b "é"': RNG.normal(size=40), "site": RNG.choice(["n", "s", "w"], 40)})
X.loc[3, "a"] = np.nan
Y = np.exp(np.sin(X["a"].fillna(0)) + X.iloc[:, 1] / 2).to_numpy()
LABELS = np.digitize(Y, np.quantile(Y, [0.3, 0.7]))
TINY = {"search": AutoSearch(population_size=3, generations=2, tuning_steps=2), "n_jobs": 1, "random_state": 0}
CASES = {
    "network regressor": (KernelNetworkRegressor(target_transform="log", cv=3), np.column_stack([Y, Y**2])),
    "network classifier": (KernelNetworkClassifier(Laplace([rank("a")]), class_weight={True: 2}), Y > 1),
    "conjugate gradients": (KernelNetworkRegressor(solver="cg", n_centers=10), Y),
    "evolved regressor": (EvolvedKernelRegressor(scoring="r2", **TINY), Y),
    "evolved classifier": (EvolvedKernelClassifier(class_weight={0: 2.0}, **TINY), LABELS),
}


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    model, y = CASES[request.param]
    return clone(model).fit(X, y)


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model):
        save(model, tmp_path / "m.evk")
        return load(tmp_path / "m.evk")

    return through_a_file


def outputs(model):
    if hasattr(model, "classes_"):
        return [model.predict(X), model.predict_proba(X)]
    return [*model.predict(X, return_std=True), model.predict_interval(X), *model.posterior(X[:3])]


def assert_same(found, given, where="model"):
    """Compare two objects down to their leaves, apart from their caches."""
    assert type(found) is type(given), where
    if isinstance(given, pd.DataFrame):
        pd.testing.assert_frame_equal(found, given, check_exact=True)
    elif isinstance(given, np.ndarray):
        np.testing.assert_array_equal(found, given, strict=True, err_msg=where)
    elif isinstance(given, dict):
        assert set(found) == set(given), f"{where}: {set(found) ^ set(given)} is not stored"
        for key in given:
            assert_same(found[key], given[key], f"{where}.{key}")
    elif isinstance(given, list | tuple):
        assert_same(dict(enumerate(found)), dict(enumerate(given)), where)
    elif dataclasses.is_dataclass(given) and not hasattr(given, "fit"):
        for field in dataclasses.fields(given):
            if field.init:
                assert_same(getattr(found, field.name), getattr(given, field.name), f"{where}.{field.name}")
    elif hasattr(given, "__dict__") and not isinstance(given, type):
        assert_same(vars(found), vars(given), where)
    else:
        assert found == given or (found != found and given != given), where


def test_every_fitted_attribute_is_stored(fitted, reloaded):
    """A new attribute needs a line in `_storage.records.models`."""
    assert_same(reloaded(fitted), fitted)


@pytest.mark.parametrize("record", [record for record in RECORDS if not record.build], ids=lambda record: record.name)
def test_every_field_of_a_record_is_stored(record):
    """A new field needs a line in `_storage.records`."""
    assert set(record.fields) == {field.name for field in dataclasses.fields(record.type) if field.init}


def test_predictions_are_identical(fitted, reloaded):
    loaded = reloaded(fitted)
    assert_same(outputs(loaded), outputs(fitted))
    if hasattr(fitted, "leaderboard_"):
        last = len(fitted.leaderboard_) - 1
        assert_same(outputs(loaded.get_network(last)), outputs(fitted.get_network(last)))
        assert_same(outputs(reloaded(loaded.best_estimator_)), outputs(fitted.best_estimator_))


def test_rows_are_stored_once_and_no_module_is_named(fitted):
    outputs(fitted)  # fills the caches
    content, arrays, _ = encode(as_saved(fitted), RECORDS)[0]
    orders = 2 if fitted.solver_ == "cg" else 1  # whose centres are the rows, shuffled
    assert sum(array.shape == X.shape and np.isnan(array).any() for array in arrays) == orders  # only X has a gap
    assert not any(array.shape == (len(X), len(X)) for array in arrays)
    assert "evokern." not in str(content)


def test_equal_copies_of_a_text_column_are_stored_once():
    table = Table(None, ("text",), np.zeros((2, 1)), {0: np.array(["first", "second"], dtype=object)})
    assert str(encode([table, copy.deepcopy(table)], RECORDS)[0].content).count("second") == 1


@pytest.mark.parametrize(
    "classes",
    [np.array(["é", "", "b"]), np.array(["x", "1", "z"], dtype=object), np.int8([-1, 0, 5]), np.float32([1, 2, 3])],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_dtype(classes, reloaded):
    model = KernelNetworkClassifier().fit(X, classes[LABELS])
    assert_same(reloaded(model).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "value",
    [
        {1: 2.0, np.int64(2): np.float32(3), "3": float("inf"), (1, None): [True, {"record": 0}]},
        [np.logspace(-3, 0, 4), range(2, 9, 3), {"sum"}, Path("a/b"), 2**100, np.str_("a"), np.array(1.5)],
        [(np.arange(6)[::2], np.empty((0, 2))), np.array(["2024-01-01"], dtype="M8[D]")],
        AutoSearch(initial=[Gaussian(["a"]) + 1, "Linear()"], leaves=[Gaussian, Laplace(norm=1), "Linear"]),
        TreeSearch(fitness_sharing={"interval": 2}, ridge_grid=GridSearch(degrees=[2])),
    ],
    ids=["keys", "containers", "arrays", "auto", "tree"],
)
def test_arguments_come_back_as_they_were(value, reloaded):
    model = KernelNetworkRegressor().fit(X, Y).set_params(cv=value)
    assert_same(reloaded(model).cv, value)


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize("name", _SPLITTERS)
def test_a_splitter_gives_the_same_splits(name):
    special = {"LeavePOut": {"p": 1}, "LeavePGroupsOut": {"n_groups": 2}, "PredefinedSplit": {"test_fold": LABELS}}
    arguments = {"n_splits": 3, "random_state": 1} if "Shuffle" in name or "Repeated" in name else special.get(name, {})
    splitter = getattr(model_selection, name)(**arguments)
    restored = decode(encode(splitter, RECORDS)[0], RECORDS)
    assert_same(*(list(cv.split(X, LABELS, np.arange(40) % 6)) for cv in (restored, splitter)))


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_keeps_its_place(make):
    generator = make(0)
    generator.random(5)
    assert decode(encode(generator, RECORDS)[0], RECORDS).random() == generator.random()


def test_functions_are_dropped_with_one_warning(reloaded):
    search = clone(TINY["search"]).set_params(selection=lambda scores, rng: 0)
    model = EvolvedKernelRegressor(search=search, n_jobs=1, callback=print, cv=model_selection.KFold(3).split(X))
    model.set_params(random_state=0, scoring=lambda model, X, y: -np.abs(model.predict(X) - y).mean()).fit(X, Y)
    with pytest.warns(UserWarning, match="without what a file cannot hold") as caught:
        loaded = reloaded(model)
    assert len(caught) == 1
    assert all(f"argument {name}" in str(caught[0].message) for name in ("callback", "cv", "scoring", "selection"))
    assert (loaded.callback, loaded.search.selection, loaded.search.population_size) == (None, "tournament", 3)
    assert_same(outputs(loaded), outputs(model))
    assert_same(outputs(loaded.get_network(1)), outputs(model.get_network(1)))


def test_the_file_format_is_kept_until_a_refit(reloaded):
    model = KernelNetworkRegressor().fit(X, Y)
    model._model = dataclasses.replace(model._model, file_format={"names": ["a"], "decimal": ",", "dayfirst": None})
    loaded = reloaded(model)
    assert loaded._model.file_format == model._model.file_format
    assert reloaded(loaded.fit(X, Y))._model.file_format == {}


@dataclass(frozen=True, repr=False)
class StoredCauchy(Leaf):
    reach: object = 1.0

    def evaluate(self, A, B):
        return 1 / (1 + ((A[:, None] - B) ** 2).sum(axis=2))


def test_a_leaf_of_your_own_loads_where_it_is_imported(reloaded, tmp_path, monkeypatch):
    model = KernelNetworkRegressor(StoredCauchy(["a"], 2.0)).fit(X, Y)
    assert_same(outputs(reloaded(model)), outputs(model))
    monkeypatch.delitem(LEAF_TYPES, "StoredCauchy")
    with pytest.raises(ValueError, match=r"m\.evk: .*no kernel named StoredCauchy.*must be imported first"):
        load(tmp_path / "m.evk")


def test_a_formula_that_cannot_round_trip_is_refused(tmp_path):
    (path := tmp_path / "m.evk").write_text("earlier")
    with pytest.raises(ValueError, match=r"Cannot save the model: .*does not round-trip"):
        save(KernelNetworkRegressor(StoredCauchy(["a"], abs)).fit(X, Y), path)
    assert path.read_text() == "earlier"


def test_only_a_fitted_estimator_is_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(KernelNetworkRegressor(), tmp_path / "m.evk")
    with pytest.raises(TypeError, match=r"save\(model, path\)"):
        save(str(tmp_path / "m.evk"), KernelNetworkRegressor())


@pytest.fixture(scope="module")
def document():
    return encode(as_saved(EvolvedKernelRegressor(cv=3, **TINY).fit(X, Y)), RECORDS)[0]


@pytest.mark.parametrize(
    ("record", "field", "change"),
    [
        ("network", "weights", lambda weights: weights[:-1]),
        ("network", "weights", lambda weights: weights * np.nan),
        ("network", "noise", lambda noise: np.tile(noise, 2)),
        ("table", "values", lambda values: values[:, :-1]),
        ("table", "values", lambda values: values.astype(np.float32)),
        ("statistics", "knot_bounds", lambda bounds: bounds * 2),
        ("statistics", "string_length", lambda lengths: lengths + 2**40),
        ("blend", "z_scores", lambda z_scores: z_scores[:, :0]),
        ("problem", "weights", lambda weights: -weights),
        ("validation", "tests", lambda rows: rows + 40),
        ("validation", "tests", lambda rows: rows - 40),
    ],
)
def test_a_wrong_shape_type_or_index_is_refused(document, tmp_path, record, field, change):
    content, arrays, _ = copy.deepcopy(document)
    node = next(stored for stored in content["records"] if stored["type"] == record)["fields"][field]
    node = node.get("tuple", [node])[0]
    arrays.append(change(arrays[node["array"]]))
    node["array"] = len(arrays) - 1
    archive.write(tmp_path / "m.evk", "model", archive.Document(content, arrays))
    with pytest.raises(ValueError, match=rf"m\.evk: it is truncated or damaged .*its {record}"):
        load(tmp_path / "m.evk")


def test_a_column_name_that_is_not_text_is_refused(document, tmp_path):
    content = copy.deepcopy(document.content)
    content["records"][-1]["fields"]["feature_names"]["objects"][0] = []
    archive.write(tmp_path / "m.evk", "model", document._replace(content=content))
    with pytest.raises(ValueError, match=r"damaged .*feature_names"):
        load(tmp_path / "m.evk")


def test_a_leaderboard_with_other_members_than_the_ensemble_is_refused(tmp_path):
    model = EvolvedKernelRegressor(**TINY).fit(X, Y)
    model.leaderboard_["weight"] = 0.0
    archive.write(tmp_path / "m.evk", "model", encode(as_saved(model), RECORDS)[0])
    with pytest.raises(ValueError, match="its leaderboard and its ensemble have different members"):
        load(tmp_path / "m.evk")


@pytest.mark.parametrize(
    "columns", [list(range(1000)), [f"gene {j} é" for j in range(1000)], [rank(0), *range(1, 1000)]]
)
def test_wide_formulas_share_their_list_of_columns_and_come_back_exactly(columns):
    kernels = [Gaussian(columns, width=RNG.lognormal(size=1000)) for _ in range(3)]
    document, _ = encode(kernels, RECORDS)
    assert len(document.arrays) == 3 + (columns[0] != rank(0))
    assert list(map(str, decode(document, RECORDS))) == list(map(str, kernels))


@pytest.mark.parametrize(("seed", "shape"), [(9, (6, 1)), (13, (6, 2))])
def test_a_fit_to_an_exact_straight_line_is_saved(seed, shape, tmp_path):
    X = np.random.default_rng(seed).uniform(1, 9, shape).round(1)
    save(EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(X, 2 * X[:, 0] + 1), tmp_path / "model.evk")
    np.testing.assert_allclose(load(tmp_path / "model.evk").predict(X), 2 * X[:, 0] + 1, rtol=1e-4)
