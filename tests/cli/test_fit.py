import numpy as np
import pandas as pd
import pytest

from evokern import load
from evokern._fitting.searching.progress import ProgressDisplay
from evokern.kernels import Gaussian, Linear, parse

PRICE = ("--target", "price", "--drop", "band")


def test_fit_states_the_task_and_labels_its_score(evokern, data):
    outcome = evokern.tiny("fit", data, *PRICE)
    assert "Regression of 'price', from 48 rows and 3 inputs." in outcome.err
    assert "Left out 'id' (id)" in outcome.err
    assert "will not be saved" in outcome.err
    assert "(optimistic)" in outcome.out


def test_json_holds_the_exact_kernel_and_no_unlabelled_score(evokern, data, regressor):
    outcome = evokern.tiny("fit", data, *PRICE, "--json")
    facts, model = outcome.json(), load(regressor)
    assert parse(facts["kernel"]) == model.kernel_
    assert facts["optimistic_score"] == model.leaderboard_["score"][0]
    assert facts["kinds"] == {"id": "id", "size": "number", "city": "category", "noise": "number"}
    assert '"score"' not in outcome.out


@pytest.mark.parametrize("search", ["tree", "species", "sum", "linear_combination", "product"])
def test_each_search_by_name(evokern, data, search, tmp_path):
    small = ("--generations", 2, "--population-size", 4, "--jobs", 1)
    evokern("fit", data, *PRICE, "--search", search, *small, "-o", tmp_path / "m.evk")
    assert evokern("show", tmp_path / "m.evk", "--json").json()["generations"] == 2


def test_the_search_validates_on_whole_later_times(evokern, houses, saved, tmp_path):
    path = saved(houses.assign(year=[2020, 2021, 2022] * 16))
    evokern.tiny("fit", path, *PRICE, "--order-by", "year", "-o", tmp_path / "m.evk")
    model = load(tmp_path / "m.evk")
    assert [(len(train), len(test)) for train, test in model.cv.split(houses)] == [(16, 16), (32, 16)]
    assert [test[0] for test in model._model.problem.validation.tests] == [16, 32]


def test_steering_and_resources_reach_the_estimator(evokern, data, tmp_path):
    steering = ("--leaf", "Gaussian", "--max-leaves", 1, "--initial", 'Linear(columns=["size"])', "--operator", "sum")
    others = ("--ensemble-size", 1, "--scoring", "neg_mean_absolute_error", "--seed", 3, "--time-budget", 600)
    machine = ("--solver", "exact", "--memory-limit", "1GB")
    evokern.tiny("fit", data, *PRICE, *steering, *others, *machine, "-o", tmp_path / "m.evk")
    model = load(tmp_path / "m.evk")
    leaves = {type(leaf) for formula in model.leaderboard_["formula"] for leaf in parse(formula).leaves()}
    assert leaves == {Gaussian, Linear}
    assert (len(model.ensemble_), model.random_state, model.time_budget) == (1, 3, 600)
    assert (model.scoring, model.solver_, model.memory_limit) == ("neg_mean_absolute_error", "exact", "1GB")


def test_groups_and_weights_are_used_and_are_no_inputs(evokern, houses, saved, tmp_path):
    spoiled = np.arange(48) % 5 == 0
    table = houses.assign(w=1 - spoiled, site=["1", "2", "3", "4a"] * 12, price=houses["price"] + 1e4 * spoiled)
    evokern.tiny("fit", saved(table), *PRICE, "--weight", "w", "--group", "site", "-o", tmp_path / "m.evk")
    predicted = evokern("predict", tmp_path / "m.evk", saved(houses)).table()["prediction"]
    np.testing.assert_allclose(predicted, houses["price"], atol=60)


def test_class_weights_name_labels_as_typed(evokern, houses, saved, tmp_path):
    path, model = saved(houses.assign(band=(houses["band"] == "dear") * 7)), tmp_path / "m.evk"
    evokern.tiny("fit", path, "-t", "band", "--class-weight", "7=4", "-o", model)
    assert load(model).class_weight == {0: 1, 7: 4}
    evokern.tiny("fit", path, "-t", "band", "--class-weight", "balanced", "-o", model)
    assert load(model).class_weight == "balanced"


def test_a_dropped_column_may_hold_anything_and_a_possible_key_is_pointed_out(evokern, saved):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"key": rng.permutation(9000)[:60], "x": rng.normal(size=60), "y": rng.normal(size=60)})
    path = saved(table.assign(stray=[*map(str, rng.normal(size=59)), "oops"]), header=False)
    assert "oops" in evokern.error("fit", path, "-t", 2)
    assert "--kind 0=id" in evokern.tiny("fit", path, "-t", 2, "--drop", 3).err


def test_ctrl_c_saves_the_best_so_far(evokern, data, tmp_path, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(ProgressDisplay, "show_generation", interrupt)
    outcome = evokern("fit", data, *PRICE, "--population-size", 3, "--jobs", 1, "-o", tmp_path / "m.evk")
    assert "Warning: The search was interrupted" in outcome.err
    assert load(tmp_path / "m.evk").stop_reason_ == "interrupted"
    assert evokern.attempt("evaluate", data, *PRICE, "--population-size", 3, "--jobs", 1)[:2] == (130, "")


def test_a_checkpoint_carries_on_and_refuses_other_data(evokern, data, houses, saved, tmp_path):
    fit = (*PRICE, "--population-size", 3, "--jobs", 1, "--json", "--generations")
    checkpoint = ("--checkpoint", tmp_path / "search.ckpt")
    evokern("fit", data, *fit, 1, *checkpoint)
    resumed, unbroken = evokern("fit", data, *fit, 2, *checkpoint), evokern("fit", data, *fit, 2)
    assert resumed.json()["leaderboard"] == unbroken.json()["leaderboard"]
    assert "checkpoint" in evokern.error("fit", saved(houses[5:]), *fit, 2, *checkpoint)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-t", "prise"], "Did you mean 'price'?"),
        (["-t", "price", "--drop", "price"], "cannot also be given to --drop"),
        (["-t", "price", "--kind", "size"], "as in zip=category"),
        (["-t", "price", "--weight", "city"], "--weight needs numbers"),
        (["-t", "price", "--order-by", "city"], "--order-by needs dates or numbers"),
        (["-t", "price", "--group", "city", "--time-order"], "not both"),
        (["-t", "price", "--class-weight", "balanced"], "is for classification"),
        (["-t", "band", "--class-weight", "cheap=2"], "There is no class 'cheap'"),
        (["-t", "band", "--task", "regression"], "holds labels"),
        (["-t", "price", "--search", "grid", "--generations", "2"], "--search grid takes no --generations"),
        (["-t", "price", "--time-budget", "0"], "--time-budget must be a positive"),
        (["-t", "price", "--scoring", "accuracy"], "'accuracy' does not suit"),
        (["-t", "price", "--initial", "Gaussian("], "formula"),
    ],
)
def test_mistakes(evokern, data, options, message):
    assert message in evokern.error("fit", data, *options)


def test_outputs_are_checked_before_the_file_is_even_read(evokern, data, tmp_path):
    assert "no folder" in evokern.error("fit", "absent.csv", "-t", "y", "-o", tmp_path / "absent" / "m.evk")
    assert "is a folder" in evokern.error("fit", "absent.csv", "-t", "y", "--checkpoint", tmp_path)
    assert "also uses that file" in evokern.error("fit", data, "-t", "price", "-o", data)


def test_a_scheduler_gives_the_local_result(evokern, data, regressor):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(scheduler_port=0, **options) as cluster:
        small = ("--generations", 1, "--population-size", 3, "--json")
        facts = evokern("fit", data, *PRICE, *small, "--scheduler", cluster.scheduler_address).json()
        assert cluster.scheduler.n_tasks > 0
    assert parse(facts["kernel"]) == load(regressor).kernel_


@pytest.mark.parametrize("labels", [["1", "2", "none"], ["1.1", "1.10", "2.0"], [1, 2, 3]])
def test_a_declared_classification_takes_its_labels_as_written(evokern, houses, saved, tmp_path, labels):
    path, model = saved(houses[["size"]].assign(y=labels * 16)), tmp_path / "model.evk"
    evokern.tiny("fit", path, "--target", "y", "--task", "classification", "-o", model)
    assert load(model).classes_.tolist() == labels
