"""Data on which kernel methods commonly go wrong."""

import tracemalloc
import warnings
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import LinAlgWarning
from sklearn.base import clone
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from evokern import (
    EvolvedKernelClassifier,
    EvolvedKernelRegressor,
    KernelNetworkClassifier,
    KernelNetworkRegressor,
    load,
    save,
)
from evokern import kernels as k
from evokern._fitting.selection import finalists
from evokern._gp.solvers.exact import Exact
from evokern.search import AutoSearch, SpeciesSearch

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(60, 3)), RNG.normal(size=(200, 3))
NOISE = RNG.normal(size=60)
Y, TRUTH = np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * NOISE, np.sin(2 * NEW[:, 0]) + NEW[:, 1]
GAUSSIAN = k.Gaussian(width=1)

TINY = {"search": AutoSearch(population_size=3, generations=2, tuning_steps=2), "n_jobs": 1, "random_state": 0}


@pytest.fixture(params=["given", "evolved"])
def regressor(request):
    return KernelNetworkRegressor() if request.param == "given" else clone(EvolvedKernelRegressor(**TINY))


@pytest.fixture(params=["given", "given hinge", "evolved"])
def classifier(request):
    if request.param == "evolved":
        return clone(EvolvedKernelClassifier(**TINY))
    if request.param == "given":
        return KernelNetworkClassifier()
    return KernelNetworkClassifier(loss="squared_hinge", alpha=[0.01, 1, 100])


def everything(model, rows):
    """The mean, the ends of an interval, and the mean plus one deviation: all in the target's units."""
    mean, deviation = model.predict(rows, return_std=True)
    return np.column_stack([mean, model.predict_interval(rows), mean + deviation])


@pytest.mark.parametrize(("factor", "shift"), [(1, 1000), (1e6, 0), (1e-9, 0), (1e170, 0), (1e-170, 0)])
def test_predictions_move_and_scale_with_the_target(regressor, factor, shift):
    expected = everything(regressor.fit(X, Y), NEW)
    assert_allclose((everything(regressor.fit(X, factor * Y + shift), NEW) - shift) / factor, expected, atol=1e-4)


def test_the_units_of_a_column_change_nothing(regressor):
    """Nor does its origin, unless that makes it positive, and so open to a log."""
    units = np.array([1e6, 1, 1e-6])
    expected = everything(regressor.fit(X, Y), NEW)
    assert_allclose(everything(regressor.fit((X - 9) * units, Y), (NEW - 9) * units), expected, atol=5e-3)


def test_a_constant_target(regressor):
    assert_allclose(everything(regressor.fit(X, np.full(60, 7.0)), NEW), 7)


def test_a_target_that_is_constant_within_folds(regressor):
    found = everything(regressor.set_params(cv=KFold(2)).fit(X, np.repeat([1.0, 3.0], 30)), NEW)
    assert np.isfinite(found).all()
    assert found[:, 0].mean() == pytest.approx(2, abs=0.5)


def test_constant_and_duplicated_columns(regressor):
    def widened(rows):
        return np.column_stack([rows, rows[:, 0], np.ones(len(rows))])

    with pytest.warns(UserWarning, match=r"Left out: 4 \(constant\)"):
        regressor.fit(widened(X), Y)
    assert regressor.score(widened(NEW), TRUTH) > 0.6


@pytest.mark.parametrize("copies", [1, 2])
def test_no_skill_is_claimed_on_noise_even_if_every_row_is_repeated(regressor, copies):
    regressor.fit(np.tile(X, (copies, 1)), np.tile(NOISE, copies))
    mean, deviation = regressor.predict(NEW, return_std=True)
    assert mean.std() < 0.5 * NOISE.std()
    assert regressor.predict(X, return_std=True)[1].mean() > 0.5 * NOISE.std()
    assert deviation.mean() > 0.7 * NOISE.std()


def test_no_confidence_is_claimed_for_repeated_random_labels(classifier):
    classifier.fit(np.tile(X, (2, 1)), np.tile(NOISE > 0, 2))
    assert classifier.predict_proba(NEW).max(axis=1).mean() < 0.75


@pytest.mark.parametrize(
    "labels",
    [["low", "mid", "high"], [False, True, True], [-7, 30, 4], [1.0, 2.0, 3.0], pd.Categorical(["b", "a", "c"])],
    ids=["strings", "booleans", "integers", "floats", "categorical"],
)
def test_labels_come_back_as_given(classifier, labels):
    y, truth = (pd.Series(labels).iloc[np.digitize(rows[:, 0], [-0.4, 0.4])] for rows in (X, NEW))
    predicted, probabilities = classifier.fit(X, y).predict(NEW), classifier.predict_proba(NEW)
    assert predicted.dtype == np.asarray(y).dtype
    assert np.mean(predicted == np.asarray(truth)) > 0.7
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], predicted)
    scores = classifier.decision_function(NEW)
    assert_array_equal(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1), probabilities.argmax(axis=1))


@pytest.mark.parametrize("cv", [None, KFold(3), TimeSeriesSplit(3)])
def test_a_class_with_one_member_which_some_folds_lack(classifier, cv):
    y = np.where(X[:, 0] > 0, "a", "b")
    y[-1] = "c"
    probabilities = classifier.set_params(cv=cv).fit(X, y).predict_proba(NEW)
    assert probabilities.shape == (200, 3)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.score(NEW, np.where(NEW[:, 0] > 0, "a", "b")) > 0.8


@pytest.mark.parametrize("shape", [(30, 2, 1), (30, 2, 3), (8, 2, 20), (8, 40, 1), (5, 2, 1), (2, 1, 1)], ids=str)
def test_awkward_shapes_equal_a_direct_solve(shape):
    rng = np.random.default_rng(1)
    rows, targets = rng.normal(size=shape[:2]), rng.normal(size=shape[::2])
    model = KernelNetworkRegressor(GAUSSIAN, alpha=0.1, fit_intercept=False).fit(rows, targets)
    K = GAUSSIAN(rows)
    assert_allclose(model.predict(rows), K @ np.linalg.solve(K + 0.1 * np.eye(len(K)), targets))
    evolved = EvolvedKernelRegressor(**TINY).fit(rows, targets)
    assert evolved.predict_interval(rows).shape == (*targets.shape, 2)
    assert evolved.posterior(rows)[1].shape == (len(rows), *targets.shape)
    assert np.isfinite(evolved.predict(rows, return_std=True)).all()


def test_targets_count_equally_whatever_their_units(regressor):
    targets, units = np.column_stack([Y, X[:, 2] ** 2]), np.array([1, 2.0**20])
    expected = regressor.fit(X, targets).predict(NEW)
    assert_allclose(regressor.fit(X, targets * units).predict(NEW) / units, expected, atol=1e-4)


@pytest.mark.parametrize("kernel", [GAUSSIAN, k.Multiquadric(), k.Laplace()])
@pytest.mark.parametrize("alpha", [0, 1e-300])
def test_no_ridge_interpolates_with_deviations_that_are_never_negative(kernel, alpha):
    mean, deviation = KernelNetworkRegressor(kernel, alpha=alpha).fit(X, Y).predict(X, return_std=True)
    assert_allclose(mean, Y, atol=1e-6)
    assert ((deviation >= 0) & (deviation < 1e-3)).all()


@pytest.mark.parametrize("kernel", [GAUSSIAN, k.Multiquadric(), k.Sigmoid(width=None)])
def test_intervals_cover_new_observations_even_with_an_indefinite_kernel(kernel):
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(1000, 3))
    y = np.sin(2 * rows[:, 0]) + rows[:, 1] + 0.1 * rng.normal(size=1000)
    model = KernelNetworkRegressor(kernel).fit(rows[:250], y[:250])
    (low, high), errors = model.predict_interval(rows[250:]).T, model.predict(rows[250:]) - y[250:]
    assert np.mean((low < y[250:]) & (y[250:] < high)) == pytest.approx(0.9, abs=0.06)
    assert np.median(high - low) < 4 * errors.std()


@pytest.mark.parametrize("cv", [None, 2, 5])
def test_a_singular_gram_matrix_reports_its_jitter(cv):
    with pytest.warns(LinAlgWarning, match="jitter"):
        model = KernelNetworkRegressor(k.Linear(), alpha=0, cv=cv).fit(X, X @ [1, 2, 3])
    assert model.jitter_ > 0
    assert_allclose(everything(model, NEW).T, [NEW @ [1, 2, 3]] * 4, atol=1e-3)


@pytest.mark.parametrize("alpha", ["auto", 0.1, np.logspace(-3, 0, 12)])
@pytest.mark.parametrize("cv", [None, 3])
def test_overflow_is_a_clear_error(alpha, cv):
    with pytest.raises(ValueError, match=r"Cannot fit exp\(1000.*overflow"):
        KernelNetworkRegressor(k.exp(1000 * k.Linear()), alpha=alpha, cv=cv).fit(X, Y)


@pytest.mark.parametrize("scaling", [None, "standard", "minmax"])
def test_a_weight_of_two_repeats_a_row_and_zero_removes_it(scaling):
    counts = np.random.default_rng(1).integers(3, size=60)
    model = KernelNetworkRegressor(k.Matern52([0, k.rank(1)]) + k.Linear(centered=True), alpha=0.3, scaling=scaling)
    expected = model.fit(X.repeat(counts, axis=0), Y.repeat(counts)).predict(NEW)
    assert_allclose(model.fit(X, Y, sample_weight=counts).predict(NEW), expected)


def test_selection_ignores_rows_with_little_weight(regressor):
    spoiled, weights = np.append(Y[:45], 10 * NOISE[45:]), np.append(np.ones(45), np.full(15, 1e-6))
    assert regressor.fit(X, spoiled, sample_weight=weights).score(NEW, TRUTH) > 0.6


@pytest.mark.parametrize("cv", [None, 5, GroupKFold(4), 50])
def test_groups_stop_near_copies_from_passing_for_skill(regressor, cv):
    groups = np.repeat(np.arange(20), 3)
    rows, y = X[groups] + 1e-3 * X, NOISE[groups]
    leaky = regressor.fit(rows, y).predict(rows, return_std=True)[1].mean()
    honest = regressor.set_params(cv=cv).fit(rows, y, groups=groups.astype(str)).predict(rows, return_std=True)[1]
    assert honest.mean() > 3 * leaky


def test_groups_reach_the_calibration(classifier):
    groups = np.repeat(np.arange(20), 3)
    rows, y = X[groups] + 1e-3 * X, NOISE[groups] > 0
    leaky = classifier.fit(rows, y).predict_proba(rows).max(axis=1).mean()
    assert classifier.fit(rows, y, groups=groups).predict_proba(rows).max(axis=1).mean() < leaky - 0.05


def test_a_splitter_that_ignores_the_groups_says_so():
    with pytest.warns(UserWarning, match="groups parameter is ignored by KFold"):
        KernelNetworkRegressor(cv=KFold(3)).fit(X, Y, groups=np.arange(60) // 3)


def test_a_time_series_is_scored_only_on_its_future():
    splitter, scoring = TimeSeriesSplit(3), make_scorer(mean_squared_error, greater_is_better=False)
    model = EvolvedKernelRegressor(**TINY, cv=splitter, scoring=scoring, target_transform=None).fit(X, Y)
    scored_rows = np.concatenate([test for _, test in splitter.split(X)])
    assert_array_equal(model._model.blend.actual[:, 0], Y[scored_rows])

    alphas = np.logspace(-4, 2, 13)
    errors = [
        sum(
            np.sum(
                (KernelNetworkRegressor(GAUSSIAN, alpha=alpha).fit(X[past], Y[past]).predict(X[soon]) - Y[soon]) ** 2
            )
            for past, soon in splitter.split(X)
        )
        for alpha in alphas
    ]
    assert KernelNetworkRegressor(GAUSSIAN, alpha=alphas, cv=splitter).fit(X, Y).alpha_ == alphas[np.argmin(errors)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": np.arange(59)}, r"groups has shape \(59,\), but X has 60 rows"),
        ({"groups": np.zeros(60)}, "a single group"),
        ({"groups": [None, *range(59)]}, "missing value in row 0"),
        ({"sample_weight": np.ones(59)}, r"sample_weight has shape \(59,\)"),
        ({"sample_weight": -np.ones(60)}, "not negative"),
        ({"y": Y[1:]}, "X has 60 rows, but y has 59"),
        ({"y": np.append(Y[1:], np.nan)}, "first in row 59"),
        ({"y": ["a", "b"] * 30}, "for labels use a classifier"),
        ({"X": np.ones((60, 2))}, "nothing to learn from"),
    ],
)
def test_bad_data_is_refused_before_the_search(arguments, message):
    with pytest.raises(ValueError, match=message):
        EvolvedKernelRegressor(callback=pytest.fail).fit(**{"X": X, "y": Y} | arguments)


@dataclass(frozen=True, repr=False)
class Cauchy(k.Radial):
    positive_semidefinite = True

    def profile(self, squared_distance):
        return 1 / (1 + squared_distance)


@pytest.mark.parametrize("leaves", [None, [Cauchy]])
def test_two_workers_give_the_result_of_one(leaves):
    model = clone(EvolvedKernelRegressor(**TINY)).set_params(search__leaves=leaves)
    one, two = (clone(model).set_params(n_jobs=count).fit(X, Y) for count in (1, 2))
    assert one.kernel_ == two.kernel_
    assert_array_equal(one.predict(NEW), two.predict(NEW))
    assert leaves is None or {type(leaf) for leaf in two.kernel_.leaves()} == {Cauchy}


@pytest.mark.parametrize("labels", [[2, 1, 0], [400.5, 401.0, 401.5], ["a", 1, 2]], ids=str)
def test_labels_that_are_not_all_strings_mean_positions(labels):
    model = KernelNetworkRegressor(k.Gaussian([0, 1]))
    expected = model.fit(X, Y).predict(NEW)
    assert_allclose(model.fit(pd.DataFrame(X, columns=labels), Y).predict(pd.DataFrame(NEW, columns=labels)), expected)


def test_integer_labels_in_another_order_are_refused_also_after_loading(tmp_path):
    frame = pd.DataFrame(X, columns=[10, 20, 30])
    save(KernelNetworkRegressor().fit(frame, Y), tmp_path / "model.evk")
    with pytest.raises(ValueError, match="another order"):
        load(tmp_path / "model.evk").predict(frame[[20, 10, 30]])


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="new in NumPy 2")
def test_labels_may_be_numpy_s_variable_length_strings():
    labels = np.where(X[:, 0] > 0, "up", "down")
    model = KernelNetworkClassifier().fit(X, labels.astype(np.dtypes.StringDType()))
    assert model.predict(X).tolist() == KernelNetworkClassifier().fit(X, labels).predict(X).tolist()


@pytest.mark.parametrize("names", [["1", "0", "400.5"], ["size (µm)", "it's", '5" \\ pipe']], ids=str)
def test_the_printed_winner_refits_to_the_same_predictions(names):
    frame = pd.DataFrame(X, columns=names)
    model = EvolvedKernelRegressor(**TINY, ensemble_size=1).fit(frame, Y)
    assert model.kernel_ == model.kernel_.simplify() == k.parse(model.leaderboard_["formula"][0])
    refitted = clone(model.best_estimator_).set_params(kernel=str(model.kernel_)).fit(frame, Y)
    assert_allclose(refitted.predict(frame), model.predict(frame), atol=1e-9)


def test_no_rows_to_predict(regressor):
    assert everything(regressor.fit(X, Y), NEW[:0]).shape == (0, 4)
    assert regressor.posterior(NEW[:0])[1].shape == (0, 0)
    assert KernelNetworkClassifier().fit(X, Y > 0).predict(NEW[:0]).shape == (0,)


def mixed_frame(n_rows, seed):
    rng = np.random.default_rng(seed)
    colour, size = rng.choice(["red", "green", "blue"], n_rows), rng.normal(size=n_rows)
    words = ["quick", "brown", "fox", "jumps", "over", "the", "lazy", "dog"]
    frame = pd.DataFrame(
        {
            "size": size,
            "count": pd.array(rng.integers(5, size=n_rows), dtype="Int64"),
            "flag": pd.array(rng.random(n_rows) < 0.5, dtype="boolean"),
            "colour": colour,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n_rows), unit="D"),
            "note": [" ".join(rng.choice(words, 6)) for _ in range(n_rows)],
            "dna": ["".join(rng.choice(list("ACGT"), 20)) for _ in range(n_rows)],
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.03), size + 2 * (colour == "red")


def test_every_kind_of_column_with_missing_values(regressor):
    (frame, y), (new, truth) = mixed_frame(100, 0), mixed_frame(100, 1)
    regressor.fit(frame, y)
    assert set(regressor.kinds_.values()) == {"number", "category", "date", "text", "sequence"}
    assert regressor.score(new, truth) > 0.5
    strange = new[:2].assign(colour="mauve", dna="NN", note="")
    assert np.isfinite(everything(regressor, pd.concat([strange, new.reindex([-1])]))).all()


def test_columns_at_predict_must_be_those_of_fit():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = KernelNetworkRegressor().fit(frame, Y)
    for columns, message in [
        (["a", "b"], "missing:\n- c"),
        ([*"abcd"], "unseen at fit time:\n- d"),
        ([*"bac"], "order"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(frame.reindex(columns=columns))
    with warnings.catch_warnings(action="error"):
        assert_allclose(model.predict(frame.assign(a=np.nan)), model.predict(frame.assign(a=np.sort(X[:, 0])[29])))


def test_changing_the_training_arrays_afterwards_changes_nothing():
    rows, y = X.copy(), Y.copy()
    model = KernelNetworkRegressor().fit(rows, y)
    rows[:], y[:] = 0, 0
    assert_array_equal(everything(model, NEW), everything(clone(model).fit(X, Y), NEW))


def test_predicting_a_million_rows_never_holds_the_cross_matrix():
    model, rows = KernelNetworkRegressor(GAUSSIAN).fit(X, Y), np.tile(NEW, (5000, 1))
    tracemalloc.start()
    predicted = model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(rows) * len(X) / 3
    assert_allclose(predicted[-200:], model.predict(NEW))


def test_intervals_cover_the_scatter_of_rows_that_coincide_by_chance(tmp_path):
    rng = np.random.default_rng(0)
    settings = rng.integers(0, 7, (3140, 2))
    y = (settings[:, 0] + 1.5 * rng.normal(size=3140)).round()
    merged, apart = (
        KernelNetworkRegressor().fit(settings[:140], y[:140] + jitter) for jitter in (0, np.arange(140) / 1e9)
    )
    deviations = [model.predict(settings[140:], return_std=True)[1].mean() for model in (merged, apart)]
    assert deviations[0] == pytest.approx(deviations[1], rel=0.05)
    search = AutoSearch(population_size=2, generations=1, tuning_steps=2)
    save(EvolvedKernelRegressor(search=search, n_jobs=1).fit(settings[:140], y[:140]), tmp_path / "model.evk")
    refitted = load(tmp_path / "model.evk").get_network(1)
    assert refitted.predict(settings[140:], return_std=True)[1].mean() == pytest.approx(deviations[1], rel=0.1)


def test_dates_are_no_target_and_nanoseconds_are_no_dates():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=len(Y))})
    with pytest.raises(ValueError, match="dates or durations"):
        KernelNetworkRegressor().fit(X, frame["day"])
    with pytest.raises(ValueError, match="too large to be days"):
        KernelNetworkRegressor().fit(frame, Y).predict(frame.astype("int64"))


def test_a_warning_points_at_the_callers_line():
    search = AutoSearch(population_size=1, generations=1, tuning_steps=1)
    for model in (KernelNetworkRegressor(), EvolvedKernelRegressor(search=search)):
        with pytest.warns(UserWarning, match="Left out") as caught:
            model.fit(np.column_stack([X, np.ones(len(X))]), Y)
        assert caught[0].filename == __file__


@pytest.mark.parametrize("labels", [[400.5, 401.0, 401.5], pd.date_range("2024-01-01", periods=3)])
def test_reordered_columns_are_noticed_whatever_their_labels(labels):
    frame = pd.DataFrame(X, columns=labels)
    with pytest.raises(ValueError, match="another order"):
        KernelNetworkRegressor().fit(frame, Y).predict(frame.iloc[:, ::-1])


def test_a_seed_without_a_period_takes_it_from_the_data():
    t = np.arange(90.0)
    search = AutoSearch(initial=['Periodic(["t"])'], leaves=["Linear"], max_leaves=1, generations=1, tuning_steps=1)
    model = EvolvedKernelRegressor(search=search, n_jobs=1).fit(pd.DataFrame({"t": t}), np.sin(2 * np.pi * t / 7))
    assert model.kernel_.leaves()[0].period == pytest.approx(7, rel=0.01)


@pytest.mark.parametrize(("owner", "name", "call"), [(Exact, "fit", 1), (Exact, "fit", 2)])
def test_ctrl_c_after_the_search_keeps_a_model_and_says_so(monkeypatch, owner, name, call):
    original, calls = getattr(owner, name), count(1)

    def interrupted(*arguments):
        if next(calls) == call:
            raise KeyboardInterrupt
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)
    with pytest.warns(UserWarning, match="interrupted"):
        model = clone(EvolvedKernelRegressor(**TINY)).fit(X, Y)
    assert model.stop_reason_ == "interrupted"
    assert model.score(NEW, TRUTH) > 0.5


def test_ctrl_c_while_the_ridge_is_moved_off_a_pole_keeps_a_model(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(finalists, "away_from_singularity", interrupted)
    search = SpeciesSearch(population_size=6, generations=1)
    with pytest.warns(UserWarning, match="interrupted"):
        model = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X, Y)
    assert model.stop_reason_ == "interrupted"
    assert np.isfinite(model.predict(NEW)).all()


@pytest.mark.parametrize("model", [KernelNetworkRegressor(), EvolvedKernelRegressor(**TINY)], ids=["given", "evolved"])
def test_a_refit_that_fails_leaves_the_model_as_it_was(model):
    before = model.fit(X, Y).predict(NEW)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X[:, :2], Y * np.nan)
    assert_array_equal(model.predict(NEW), before)
