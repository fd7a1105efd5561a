"""Memory limits, the choice of solver, and the choice of rows."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.sampling import holdout, subsample
from evokern._gp.solvers.choosing import choose_solver
from evokern._gp.solvers.conjugate import ConjugateGradients
from evokern._gp.solvers.exact import Exact
from evokern._gp.solvers.nystrom import Nystrom
from evokern._gp.validation import Validation
from evokern._runtime import resources
from evokern._runtime.resources import Resources, memory_in_bytes
from evokern.kernels import Gaussian, Multiquadric

SMOOTH = Candidate(Gaussian(width=1.0), 0.1)


@pytest.fixture(scope="module")
def problem_of(inputs_of):
    """Column 0 holds each row's number."""

    def make(n_rows, **changes):
        rows = np.arange(float(n_rows))[:, None]
        return replace(Problem(inputs_of(rows), rows, np.ones(n_rows), Validation(n_rows)), **changes)

    return make


@pytest.mark.parametrize(
    ("limit", "size"), [("4GB", 4e9), ("1.5 g", 1.5e9), ("512MiB", 2**29), ("2000000", 2e6), (3e9, 3e9), (10**7, 1e7)]
)
def test_sizes_are_read(limit, size):
    assert memory_in_bytes(limit) == size


@pytest.mark.parametrize("limit", ["lots", "", "-1GB", 4, True, np.nan, [4e9]])
def test_other_limits_are_refused(limit):
    with pytest.raises(ValueError, match="memory_limit must be"):
        memory_in_bytes(limit)


def test_the_default_is_half_of_a_containers_memory(tmp_path, monkeypatch):
    (tmp_path / "none").write_text("max\n")
    (tmp_path / "limit").write_text("200000000\n")
    monkeypatch.setattr(resources, "_CONTAINER_LIMITS", [tmp_path / name for name in ("none", "absent", "limit")])
    assert memory_in_bytes(None) == 1e8


@pytest.mark.parametrize(
    ("n_rows", "memory", "expected"),
    [
        (8000, 12e9, Exact()),
        (8000, 5e8, ConjugateGradients(700)),
        (30_000, 12e9, ConjugateGradients(700)),
        (30_000, 1e9, Nystrom(4000)),
        (30_000, 1e8, Nystrom(1200)),
        (1_000_000, 1e12, Nystrom(2100)),
    ],
)
def test_the_solver_follows_the_rows_and_the_memory(problem_of, n_rows, memory, expected):
    problem = problem_of(n_rows)
    assert choose_solver(problem, SMOOTH, "auto", None, Resources(memory)) == expected
    assert expected.memory(problem, SMOOTH) <= memory


def test_little_time_means_few_centres(problem_of):
    solver = choose_solver(problem_of(5000), SMOOTH, "auto", None, Resources(), work=3.0)
    assert solver.name == "nystrom"
    assert 2.0 < solver.work(problem_of(5000), SMOOTH) <= 3.0


def test_conjugate_gradients_leave_an_indefinite_kernel_to_nystrom(problem_of):
    indefinite = Candidate(Multiquadric(width=1.0), 0.1)
    assert choose_solver(problem_of(500), indefinite, "cg", 50, Resources()) == Nystrom(50)


def test_a_subsample_keeps_the_order_and_every_class(problem_of):
    labels = np.repeat([0, 1, 2], [9990, 7, 3])
    sample = subsample(problem_of(10_000, targets=np.eye(3)[labels], is_classification=True), 400)
    assert sample.targets.sum(axis=0).tolist() == [390, 7, 3]
    assert (np.diff(sample.inputs.table.values[:, 0]) > 0).all()


def test_held_out_rows_give_each_class_its_share(problem_of):
    labels = np.repeat([0, 1, 2], [7839, 160, 1])
    train, test = holdout(problem_of(8000, targets=np.eye(3)[labels], is_classification=True))
    assert np.bincount(labels[test], minlength=3) == pytest.approx([980, 20, 0], abs=1)
    assert sorted([*train, *test]) == list(range(8000))


def test_groups_stay_apart(problem_of):
    groups = np.arange(2000) % 40
    problem = problem_of(2000, validation=Validation.of(2000, GroupKFold(10).split(groups, groups=groups)))
    sample = subsample(problem, 300)
    sampled = groups[sample.inputs.table.values[:, 0].astype(int)]
    assert all(set(sampled[train]).isdisjoint(sampled[test]) for train, test in sample.validation.splits())
    train, test = holdout(problem)
    assert (len(train), len(test)) == (1600, 400)
    assert set(groups[train]).isdisjoint(groups[test])


def test_time_stays_in_order(problem_of):
    problem = problem_of(2000, validation=Validation.of(2000, TimeSeriesSplit(3).split(np.arange(2000))))
    splits = [*subsample(problem, 300).validation.splits(), holdout(problem)]
    assert [train.max() < test.min() for train, test in splits] == [True] * 4
