import numpy as np
import pandas as pd
import pytest

from evokern._tables.targets import select_targets


def table(target):
    return pd.DataFrame({"x": range(len(target)), "quality": target})


@pytest.mark.parametrize(
    ("target", "told", "task", "values"),
    [
        ([1, 2, 3], None, "regression", [1.0, 2.0, 3.0]),
        ([1, 2, 3], "classification", "classification", [1, 2, 3]),
        ([0.0, 1.0, np.nan], None, "classification", [0, 1]),
        ([0, 1], "regression", "regression", [0.0, 1.0]),
        ([0.5, 1.5], None, "classification", ["0.5", "1.5"]),
        ([True, False], None, "classification", [True, False]),
        (["+", None, "-"], None, "classification", ["+", "-"]),
        (pd.Categorical(["1", "2", "3"]), None, "classification", ["1", "2", "3"]),
    ],
)
def test_task_and_values(target, told, task, values):
    targets = select_targets(table(target), ["quality"], told)
    assert (targets.task, repr(targets.values.tolist())) == (task, repr(values))


def test_several_targets_by_position_and_dropped_rows():
    targets = select_targets(table([1, np.nan, 0]).assign(z=[4, 5, 6]), ["1", -1])
    assert (targets.names, targets.rows.tolist()) == (("quality", "z"), [0, 2])
    assert targets.values.tolist() == [[1, 4], [0, 6]]
    assert targets.notes == ("Dropped 1 of 3 rows with no target.",)


def test_labels_keep_their_spelling_and_case():
    written = table(["01", "02", "1"]).astype("string")
    assert select_targets(table([1, 2, 1]), [1], written=written).values.tolist() == ["01", "02", "01"]
    targets = select_targets(table(["Yes", "yes", "no"]), [1])
    assert targets.values.tolist() == ["Yes", "yes", "no"]
    assert "'Yes' and 'yes' differ only in case" in targets.notes[0]


@pytest.mark.parametrize(
    ("target", "keys", "task", "message"),
    [
        ([1, 2], ["qualty"], None, "Did you mean 'quality'"),
        (["a", "a"], [1], None, "single class"),
        (["a", "b"], [1], "regression", "holds labels"),
        ([np.nan], [1], None, "No row"),
        ([1, 2], [0, 1], None, "no columns to predict from"),
        ([1, 2], [1], "ranking", "task must be"),
    ],
)
def test_bad_targets(target, keys, task, message):
    with pytest.raises(ValueError, match=message):
        select_targets(table(target), keys, task)
