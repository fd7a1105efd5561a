import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from evokern._decisions import binary_measures, roc_auc
from evokern._evaluation import Dataset, outer_folds
from evokern._tables.classes import positive_index

PRICE = ("--target", "price", "--drop", "band", "--folds", 2)


def test_regression_beside_the_baselines(evokern, data, houses):
    result = evokern.tiny("evaluate", data, *PRICE, "--json").json()
    models, y = result["models"], houses["price"].to_numpy()
    assert list(models) == ["search", "gaussian", "polynomial", "linear", "constant"]
    splits = KFold(2, shuffle=True, random_state=0).split(y)
    errors = [np.sqrt(np.mean((y[test] - y[train].mean()) ** 2)) for train, test in splits]
    assert models["constant"]["rmse"]["folds"] == pytest.approx(errors)
    assert models["constant"]["rmse"]["std"] == pytest.approx(np.std(errors, ddof=1))
    # The truth is linear with a noise of 5, which fairly tuned baselines all come near.
    assert all(models[name]["rmse"]["mean"] < 10 for name in ("gaussian", "polynomial", "linear"))
    assert len(result["kernels"]) == 2


@pytest.mark.usefixtures("few_baselines")
def test_two_classes_with_a_threshold(evokern, data, houses):
    options = ("-t", "band", "--drop", "price", "--folds", 2, "--threshold", 0)
    result = evokern.tiny("evaluate", data, *options, "--json").json()
    share = (houses["band"] == "dear").mean()
    means = {name: values["mean"] for name, values in result["models"]["search"].items()}
    assert result["positive"] == "dear"
    assert (means["recall"], means["precision"], means["error_rate"]) == pytest.approx((1, share, 1 - share))
    assert min(means["average_precision"], means["roc_auc"]) > 0.9
    assert result["models"]["constant"]["roc_auc"]["mean"] == 0.5
    counts = houses["band"].value_counts()
    assert (result["classes"], result["confusion"]) == (["dear", "fair"], [[counts["dear"], 0], [counts["fair"], 0]])


@pytest.mark.usefixtures("few_baselines")
def test_the_table_fits_80_columns_and_survives_a_class_of_one(evokern, houses, saved, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    path = saved(houses.assign(band=["odd", *houses["band"][1:]]))
    shown = evokern.tiny("evaluate", path, "-t", "band", "--folds", 2, "--group", "id", "--ensemble-size", 1).out
    assert "2 folds of whole groups" in shown
    assert "error rate" in shown
    assert "ROC AUC" in shown
    [row] = (line.split() for line in shown.splitlines() if line.split()[:1] == ["odd"])
    assert (sum(map(int, row[1:])), row[-1]) == (1, "0")  # no fold that tested it had seen it
    assert max(map(len, shown.splitlines())) <= 80
    assert "two classes" in evokern.error("evaluate", path, "-t", "band", "--positive", "odd")


@pytest.mark.usefixtures("few_baselines")
def test_order_by_tests_on_later_rows(evokern, houses, saved):
    result = evokern.tiny("evaluate", saved(houses), *PRICE, "--order-by", "size", "--json").json()
    y = houses.sort_values("size")["price"].to_numpy()
    assert result["scheme"] == "time"
    assert result["models"]["constant"]["mae"]["folds"][1] == pytest.approx(np.abs(y[32:] - y[:32].mean()).mean())


def test_a_fold_with_one_class_is_refused_before_any_search(evokern, data):
    assert "the class 'fair' alone" in evokern.error("evaluate", data, "-t", "band", "--order-by", "price")


def test_groups_stay_whole():
    groups = np.repeat(list("abcd"), 5)
    data = Dataset(pd.DataFrame({"x": range(20)}), np.arange(20.0), groups=groups)
    with pytest.warns(UserWarning, match="only 4 groups"):
        folds = outer_folds(data, 5, 0, classify=False)
    assert sorted("".join(groups[test]) for _, test in folds) == ["aaaaa", "bbbbb", "ccccc", "ddddd"]


@pytest.mark.parametrize(
    ("classes", "label", "counts", "index"),
    [
        ([0, 1], None, [5, 50], 1),
        (["+1", "-1"], None, [50, 5], 0),
        (["ill", "well"], None, [5, 50], 0),
        (["ill", "well"], None, None, 1),
        ([False, True], "false", None, 0),
    ],
)
def test_the_positive_class(classes, label, counts, index):
    assert positive_index(classes, label, counts) == index


def test_roc_auc_worked_by_hand():
    is_actual = np.array([0, 0, 1, 1])[:, None] == np.arange(3)  # the third class has no rows
    probabilities = np.array([[0.8, 0.1, 0.1], [0.3, 0.2, 0.5], [0.4, 0.5, 0.1], [0.1, 0.9, 0.0]])
    assert roc_auc(is_actual, probabilities) == pytest.approx((3 / 4 + 1) / 2)
    assert roc_auc(is_actual, probabilities, np.array([1.0, 3, 1, 1])) == pytest.approx((5 / 8 + 1) / 2)
    assert np.isnan(roc_auc(is_actual, probabilities, np.array([1.0, 1, 0, 0])))


@pytest.mark.usefixtures("few_baselines")
def test_a_confusion_table_too_wide_to_show_gives_way_to_the_commonest_mistakes(evokern, houses, saved, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    path = saved(houses.assign(band=[f"the band with the number {row % 4}" for row in range(48)]))
    shown = evokern.tiny("evaluate", path, "-t", "band", "--folds", 2, "--ensemble-size", 1).out
    mistakes = [line.split() for line in shown.splitlines() if line.count("the band") == 2]
    counts = [int(words[-1]) for words in mistakes]
    assert counts == sorted(counts, reverse=True) != []
    assert all(words[5] != words[11] for words in mistakes)
    assert max(map(len, shown.splitlines())) <= 80


def test_binary_measures_worked_by_hand():
    actual, probability = [True, False, True, False], [0.9, 0.6, 0.4, 0.1]
    expected = {"precision": 2 / 3, "recall": 2 / 3, "average_precision": 2 / 3 + 1 / 3 * 3 / 4}
    assert binary_measures(actual, probability, 0.6, weights=[2, 1, 1, 1]) == pytest.approx(expected)
    assert np.isnan(binary_measures(actual, probability, 1.0)["precision"])


@pytest.mark.parametrize("classify", [False, True])
def test_a_row_and_its_copy_are_never_on_both_sides(houses, classify):
    twice = pd.concat([houses] * 2, ignore_index=True)
    data = Dataset(twice[["size", "city"]], twice["band" if classify else "price"].to_numpy())
    folds = outer_folds(data, 3, 0, classify=classify)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(96))
    assert not any(np.isin(test % 48, train % 48).any() for train, test in folds)


@pytest.mark.usefixtures("few_baselines")
def test_rows_that_tie_in_time_stay_together(evokern, houses, saved):
    path = saved(houses.assign(year=[2020, 2021, 2022] * 16))
    outcome = evokern.tiny("evaluate", path, "-t", "price", "--order-by", "year", "--json")
    y = houses["price"].to_numpy()
    expected = [np.abs(y[1::3] - y[::3].mean()).mean(), np.abs(y[2::3] - np.mean([y[::3], y[1::3]])).mean()]
    assert outcome.json()["models"]["constant"]["mae"]["folds"] == pytest.approx(expected)
    assert "only 2 folds" in outcome.err


def test_one_time_for_all_rows_is_refused(evokern, houses, saved):
    path = saved(houses.assign(year=2020))
    assert "share a time" in evokern.error("evaluate", path, "-t", "price", "--order-by", "year", "--drop", "year")


def test_a_first_fold_too_short_to_validate_on_is_refused(evokern, houses, saved):
    assert "fewer --folds" in evokern.error("evaluate", saved(houses[:30]), "-t", "price", "--time-order")


def test_the_ordering_column_is_not_taken_for_a_row_counter(evokern, houses, saved):
    path = saved(houses.assign(visit=houses["price"].rank(method="first").astype(int)))
    assert (
        evokern.tiny("fit", path, "-t", "price", "--order-by", "visit", "--json").json()["kinds"]["visit"] == "number"
    )


@pytest.mark.parametrize("counts", [[40, 480, 480], [480, 480, 40], [920, 40, 40]])
def test_uneven_periods_are_folds(counts):
    times = np.repeat([0, 1, 2], counts)
    with pytest.warns(UserWarning, match="only 2 folds"):
        folds = outer_folds(Dataset(pd.DataFrame({"x": times}), times), 5, 0, classify=False, times=times)
    assert [(len(train), len(test)) for train, test in folds] == [(counts[0], counts[1]), (1000 - counts[2], counts[2])]


@pytest.mark.usefixtures("few_baselines")
def test_folds_may_be_as_many_as_the_rows(evokern, houses, saved):
    path, options = saved(houses[["size", "price"]][:12]), ("--target", "price")
    result = evokern.tiny("evaluate", path, *options, "--folds", 12, "--json").json()
    assert len(result["models"]["search"]["rmse"]["folds"]) == 12
    assert result["models"]["search"]["r2"]["mean"] is None
    assert "12 rows are too few for 13 folds" in evokern.error("evaluate", path, *options, "--folds", 13)
