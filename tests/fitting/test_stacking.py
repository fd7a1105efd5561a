from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize

from evokern._fitting.selection.stacking import _on_simplex, stack_weights
from evokern._inference.problem import Problem
from evokern._inference.validation import Validation

N = 400


@pytest.fixture
def noisy_copies(inputs_of):
    """A problem, and predictions that miss its targets by shared noise plus their own of each given size."""

    def make(*sizes, shared=1.0):
        rng = np.random.default_rng(0)
        y, common = rng.normal(size=(2, N, 1))
        problem = Problem(inputs_of(y), y, np.ones(N), Validation(N))
        return problem, [y + shared * common + size * rng.normal(size=y.shape) for size in sizes]

    return make


@pytest.mark.parametrize("seed", range(5))
def test_simplex_weights_match_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(6, 30)) * rng.uniform(0.2, 3, (6, 1)) + rng.normal(size=30)
    errors = residuals @ residuals.T / 30
    total = {"type": "eq", "fun": lambda w: w.sum() - 1}
    slow = minimize(lambda w: w @ errors @ w, np.full(6, 1 / 6), bounds=[(0, 1)] * 6, constraints=total, tol=1e-12)
    np.testing.assert_allclose(_on_simplex(errors), slow.x, atol=1e-5)


@pytest.mark.parametrize("most", [1, 2, 8])
def test_weights_are_shares_of_at_most_so_many_members(noisy_copies, most):
    weights = stack_weights(*noisy_copies(0.3, 0.5, 0.6, 0.7, 30), most)
    assert weights.sum() == pytest.approx(1)
    assert np.count_nonzero(weights > 0) == min(most, 4)
    assert weights.argmax() == 0


def test_a_gain_within_chance_leaves_the_baselines_in_charge(noisy_copies):
    weights = stack_weights(*noisy_copies(0.1, 0.1, 0.08), 8, baselines=[True, True, False])
    assert weights == pytest.approx([0.5, 0.5, 0], abs=0.05)


def test_a_longer_search_has_to_show_a_larger_gain(noisy_copies):
    stack = partial(stack_weights, *noisy_copies(1, 1, 0.1, shared=0.1), 8, baselines=[True, True, False])
    few, usual, many, endless = (stack(n_tried=count)[2] for count in (10, 100, 400, 10**6))
    assert few == usual > many == endless > 0.5


def test_a_clear_gain_hands_over_to_the_evolved_network(noisy_copies):
    assert stack_weights(*noisy_copies(1, 1, 0.1, shared=0.1), 8, baselines=[True, True, False])[2] > 0.85
