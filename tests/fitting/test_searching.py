import _thread
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

from evokern import EvolvedKernelRegressor, load, save
from evokern._fitting.searching import resuming
from evokern._gp.scoring import Scorer
from evokern._storage import archive, checkpoints
from evokern._storage.checkpoints import Checkpoint
from evokern.search import AutoSearch, LinearCombinationSearch, ProductSearch, SpeciesSearch, SumSearch, TreeSearch

X = np.random.default_rng(0).normal(size=(30, 3))
Y = np.sin(2 * X[:, 0]) + X[:, 1]
AUTO = AutoSearch(population_size=2, tuning_steps=2)
SPECIES = SpeciesSearch(population_size=4)
SEARCHES = [AUTO, SPECIES, TreeSearch(population_size=5, fitness_sharing=True)]
SEARCHES += [kind(population_size=4) for kind in (SumSearch, LinearCombinationSearch, ProductSearch)]


def regressor(generations, search=SPECIES, **arguments):
    search = clone(search).set_params(generations=generations)
    return EvolvedKernelRegressor(**{"search": search, "random_state": 0, "n_jobs": 1, "cv": 3} | arguments)


def assert_same_result(first, second):
    pd.testing.assert_frame_equal(*(m.history_.drop(columns="seconds") for m in (first, second)), check_exact=True)
    pd.testing.assert_frame_equal(first.leaderboard_, second.leaderboard_, check_exact=True)
    np.testing.assert_array_equal(first.predict(X), second.predict(X))


def interrupt_at(generation):
    return lambda progress: progress.generation == generation and _thread.interrupt_main()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.checkpoint"


@pytest.fixture
def every_generation_is_written(monkeypatch):
    monkeypatch.setattr(checkpoints, "_MAX_TIME_SHARE", np.inf)


@pytest.mark.parametrize("search", SEARCHES, ids=lambda search: type(search).__name__)
def test_three_and_three_generations_equal_six(search, path):
    unbroken, model = regressor(6, search).fit(X, Y), regressor(3, search, warm_start=True, checkpoint=path).fit(X, Y)
    save(model, path.with_name("m.evk"))
    assert_same_result(regressor(6, search, checkpoint=path).fit(X, Y), unbroken)
    assert_same_result(model.set_params(checkpoint=None).fit(X, Y), unbroken)
    loaded = load(path.with_name("m.evk")).set_params(checkpoint=None, search__generations=6)
    assert_same_result(loaded.fit(X, Y), unbroken)


def test_a_warm_grid_has_nothing_to_add():
    model = EvolvedKernelRegressor(search="grid", n_jobs=1, warm_start=True, alpha=0.1).fit(X, Y)
    before = model.kernel_
    assert (model.fit(X, Y).kernel_, len(model.history_)) == (before, 1)


def test_without_warm_start_a_fit_begins_again():
    assert len(regressor(2).fit(X, Y).fit(X[:20], Y[:20]).history_) == 2


CHANGES = [
    ({}, (X[:, :2], Y), "in X"),
    ({}, (X, -Y), "another y"),
    ({}, (X, Y, np.arange(1, 31)), "weights"),
    ({"cv": 4}, (X, Y), "folds"),
    ({"alpha": 0.5}, (X, Y), "alpha='auto', not 0.5"),
    ({"search__population_size": 6}, (X, Y), "population_size=4, not 6"),
    ({"search": "tree"}, (X, Y), "search=SpeciesSearch, not TreeSearch"),
]


@pytest.mark.parametrize(("settings", "data", "cause"), CHANGES)
def test_other_data_or_settings_are_refused_and_nothing_is_lost(settings, data, cause, path):
    model = regressor(1, checkpoint=path).fit(X, Y)
    predictions, written = model.predict(X), path.read_bytes()
    with pytest.raises(ValueError, match=f"search.checkpoint was made with .*{cause}"):
        clone(model).set_params(**settings).fit(*data)
    with pytest.raises(ValueError, match=f"warm_start cannot continue .*{cause}"):
        model.set_params(warm_start=True, checkpoint=None, **settings).fit(*data)
    np.testing.assert_array_equal(model.predict(X), predictions)
    assert path.read_bytes() == written


@pytest.mark.parametrize(("settings", "cause"), [({"random_state": 1}, "random_state"), ({}, "2 generations, more")])
def test_a_checkpoint_of_another_seed_or_a_longer_search_is_refused(settings, cause, path):
    regressor(2, checkpoint=path).fit(X, Y)
    with pytest.raises(ValueError, match=cause):
        regressor(1, checkpoint=path, **settings).fit(X, Y)


KILLED = """
import os, signal, sys
import numpy as np
from evokern import EvolvedKernelRegressor
from evokern.search import AutoSearch

X = np.random.default_rng(0).normal(size=(30, 3))
EvolvedKernelRegressor(
    search=AutoSearch(population_size=2, tuning_steps=2, generations=5), cv=3, n_jobs=1, checkpoint=sys.argv[1],
    callback=lambda progress: progress.generation == 3 and os.kill(os.getpid(), signal.SIGKILL),
).fit(X, np.sin(2 * X[:, 0]) + X[:, 1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_search_without_a_seed_ends_as_an_unbroken_one(path):
    assert subprocess.run([sys.executable, "-c", KILLED, path]).returncode == -signal.SIGKILL
    saved, seen = Checkpoint(path).read(), []
    resumed = regressor(5, AUTO, random_state=None, checkpoint=path, n_jobs=2, callback=seen.append).fit(X, Y)
    assert 1 < seen[0].generation == saved.run.generation + 1

    class SameSeed(np.random.RandomState):
        def randint(self, high):
            return saved.seed

    assert_same_result(resumed, regressor(5, AUTO, random_state=SameSeed()).fit(X, Y))


@pytest.mark.parametrize(("generations", "search"), [(3, SPECIES), (None, AUTO)])
def test_a_finished_checkpoint_gives_the_same_result_without_searching(generations, search, path):
    model, seen = regressor(generations, search, checkpoint=path, random_state=None, cv=KFold(3, shuffle=True)), []
    model.fit(X, Y)
    again = clone(model).set_params(callback=seen.append).fit(X, Y)
    assert_same_result(again, model)
    assert (seen, again.stop_reason_) == ([], model.stop_reason_)


def test_a_warm_start_moves_its_checkpoint_on_and_can_be_repeated(path):
    model = regressor(2, checkpoint=path, warm_start=True).fit(X, Y)
    save(model, path.with_name("m.evk"))
    assert len(model.fit(X, Y).history_) == Checkpoint(path).read().run.generation == 4
    repeated = load(path.with_name("m.evk")).set_params(callback=pytest.fail)
    assert_same_result(repeated.fit(X, Y), model)


def test_a_bad_checkpoint_path_is_refused_before_the_search(path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        regressor(1, checkpoint=path / "deeper", callback=pytest.fail).fit(X, Y)
    with pytest.raises(TypeError, match="checkpoint must be a file's path"):
        regressor(1, checkpoint=True).fit(X, Y)
    path.write_text("a,b\n")
    with pytest.raises(ValueError, match="not an evokern checkpoint"):
        regressor(1, checkpoint=path).fit(X, Y)
    assert path.read_text() == "a,b\n"


def test_quick_generations_are_not_all_written(path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_MAX_TIME_SHARE", 1e-12)
    on_disk = []
    regressor(3, checkpoint=path, callback=lambda _: on_disk.append(Checkpoint(path).read().run.generation)).fit(X, Y)
    assert [*on_disk, Checkpoint(path).read().run.generation] == [1, 1, 1, 3]


@pytest.mark.usefixtures("every_generation_is_written")
def test_a_full_disk_warns_once_and_the_search_goes_on(path, monkeypatch):
    def write(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(archive, "write", write)
    with pytest.warns(UserWarning, match="could not be updated: No space") as caught:
        model = regressor(3, checkpoint=path).fit(X, Y)
    assert (len(caught), len(model.history_)) == (1, 3)


@pytest.mark.usefixtures("every_generation_is_written")
def test_ctrl_c_keeps_the_best_so_far_and_can_be_carried_on(path):
    with pytest.warns(UserWarning, match="interrupted"):
        model = regressor(4, AUTO, checkpoint=path, callback=interrupt_at(2)).fit(X, Y)
    assert model.stop_reason_ == "interrupted"
    np.testing.assert_allclose(model.predict(X), regressor(2, AUTO).fit(X, Y).predict(X))
    unbroken = regressor(4, AUTO).fit(X, Y)
    assert_same_result(regressor(4, AUTO, checkpoint=path).fit(X, Y), unbroken)
    assert_same_result(model.set_params(warm_start=True, checkpoint=None).fit(X, Y), unbroken)


def test_a_callback_sees_each_generation_and_can_stop(path):
    seen = []
    model = regressor(4, checkpoint=path, callback=lambda progress: seen.append(progress) or progress.generation == 2)
    model.fit(X, Y)
    assert [(progress.generation, progress.evaluations) for progress in seen] == [(1, 4), (2, 8)]
    assert (model.stop_reason_, seen[-1].best_score) == ("callback", model.leaderboard_["score"][0])
    assert_same_result(clone(model).fit(X, Y), model)
    assert_same_result(regressor(4, checkpoint=path).fit(X, Y), regressor(4).fit(X, Y))
    with pytest.raises(TypeError, match="callback must be a function"):
        regressor(1, callback=[print]).fit(X, Y)


@pytest.mark.parametrize(("last", "is_improving"), [(1, True), (6, False)])
def test_a_budget_that_ends_while_improving_is_reported(last, is_improving, monkeypatch):
    seen, stuck = [], SpeciesSearch(population_size=4, mutation_rate=0.0, crossover_rate=0.0)
    monkeypatch.setattr(Scorer, "out_of_time", lambda scorer: len(seen) >= last and scorer.deadline < np.inf)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = regressor(9, stuck, time_budget=600, callback=seen.append).fit(X, Y)
    assert (model.stop_reason_, len(model.history_)) == ("time_budget", last)
    assert [(w.category, w.filename) for w in caught] == [(ConvergenceWarning, __file__)] * is_improving


def test_a_long_history_is_thinned_and_the_search_is_not_disturbed(monkeypatch):
    whole = regressor(30).fit(X, Y)
    monkeypatch.setattr(resuming, "MAX_HISTORY", 10)
    monkeypatch.setattr(resuming, "_RECENT_HISTORY", 4)
    thinned = regressor(15, warm_start=True).fit(X, Y).fit(X, Y)
    kept = thinned.history_["generation"].tolist()
    assert (len(kept) <= 10, kept[:2], kept[-4:]) == (True, [1, 9], [27, 28, 29, 30])
    whole.history_ = whole.history_[whole.history_["generation"].isin(kept)].reset_index(drop=True)
    assert_same_result(thinned, whole)


@pytest.mark.parametrize(("verbose", "lines"), [(0, 0), (2, 3)])
def test_progress_goes_to_standard_error(verbose, lines, capsys):
    regressor(3, verbose=verbose).fit(X, Y)
    out, err = capsys.readouterr()
    assert (out, err.count("(optimistic)"), "\x1b" in err) == ("", lines, False)


def test_a_terminal_gets_a_live_bar_and_a_pipe_keeps_what_is_printed(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    frame = pd.DataFrame(X, columns=["[red]a", "b", "c"])
    regressor(2, ProductSearch(population_size=4), verbose=1, callback=lambda p: print(p.generation)).fit(frame, Y)
    out, err = capsys.readouterr()
    assert (out, "generation 2  score" in err, '"[red]a"' in err) == ("1\n2\n", True, True)
