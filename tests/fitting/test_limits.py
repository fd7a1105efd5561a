"""What is too large is refused, or cut down, before any work."""

import time

import numpy as np
import pandas as pd
import pytest

from evokern import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._fitting import budget
from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern._runtime.resources import Resources

X = np.random.default_rng(0).random((3000, 3))


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(
    ("rows", "classes", "message"), [(3000, 1001, "1,001 classes, and the limit is 1,000"), (200, 190, "in 200 rows")]
)
def test_too_many_classes(rows, classes, message):
    with pytest.raises(ValueError, match=message):
        KernelNetworkClassifier().fit(X[:rows], np.arange(rows) % classes)


def test_too_many_classes_for_the_time(inputs_of):
    def check(classes, seconds):
        targets = np.eye(classes)[np.arange(3000) % classes]
        problem = Problem(inputs_of(X), targets, np.ones(3000), Validation(3000), is_classification=True)
        budget.Budget(Resources(deadline=time.time() + seconds), speed=30.0).check_time_for(problem)

    check(100, 0)
    check(1000, 600)
    with pytest.raises(ValueError, match="1,000 classes, which take a time_budget of about 178 seconds"):
        check(1000, 3)


def test_too_many_columns(monkeypatch):
    monkeypatch.setattr(budget, "MAX_COLUMNS", 2)
    with pytest.raises(ValueError, match="3 columns, and the limit is 2"):
        KernelNetworkRegressor().fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("kind", "texts"), [("text", ["ab " * 1000] * 100), ("sequence", ["ACG"] * 99 + ["ACG" * 1000])]
)
def test_too_much_text(kind, texts):
    model = KernelNetworkRegressor(kinds={"note": kind}, memory_limit="2MB")
    with pytest.raises(ValueError, match=r"column 'note', needs 2\.4 MB, and the memory limit is 2\.0 MB"):
        model.fit(pd.DataFrame({"size": X[:100, 0], "note": texts}), X[:100, 1])


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "seconds", "expected"),
    [(1200, 5000, 10, 416), (1200, 5000, np.inf, 1200), (1200, 20, 1, 1200), (40, 36_601, 1, 40), (5000, 20, 1, 600)],
)
def test_a_short_budget_searches_fewer_rows_of_a_wide_table(n_rows, n_columns, seconds, expected):
    assert budget.search_rows(n_rows, n_columns, True, seconds, np.inf) == expected
