import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from evokern._fitting.chronology import time_splitter


def first_test_rows(splitter, n_rows):
    return [test[0] for _, test in splitter.split(np.zeros(n_rows))]


@pytest.mark.parametrize("seed", range(20))
def test_every_test_row_is_later_than_every_training_row(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.integers(rng.integers(2, 60), size=40))
    splitter = time_splitter(times, 5)
    folds = list(splitter.split(times))
    assert len(folds) == splitter.get_n_splits(times) >= 1
    assert all(times[train].max() < times[test].min() for train, test in folds)
    assert np.concatenate([folds[0][0], *(test for _, test in folds)]).tolist() == list(range(40))


def test_cuts_move_back_to_the_start_of_their_time():
    splitter = time_splitter(np.repeat([0, 1, 2, 3], [5, 2, 3, 2]), 3)
    assert first_test_rows(splitter, 12) == [5, 7]  # from 3, 6 and 9
    assert first_test_rows(splitter, 7) == [5]
    assert first_test_rows(splitter, 5) == first_test_rows(TimeSeriesSplit(3), 5) == [2, 3, 4]


@pytest.mark.parametrize("counts", [[2, 98], [98, 2]])
def test_a_few_rows_at_another_time_make_no_fold(counts):
    assert first_test_rows(time_splitter(np.repeat([0, 1], counts), 3), 100) == [25, 50, 75]


def test_distinct_times_need_only_the_usual_splitter():
    assert isinstance(time_splitter(np.arange(12), 3), TimeSeriesSplit)
