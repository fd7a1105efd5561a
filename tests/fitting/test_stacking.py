import numpy as np
import pytest
from scipy.optimize import minimize

from evokern._fitting.selection.stacking import comparable_losses, on_simplex, stack_weights
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern.kernels import Linear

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
    np.testing.assert_allclose(on_simplex(errors), slow.x, atol=1e-5)


@pytest.mark.parametrize("most", [1, 2, 8])
def test_weights_are_shares_of_at_most_so_many_members(noisy_copies, most):
    weights = stack_weights(*noisy_copies(0.3, 0.5, 0.6, 0.7, 30), most)
    assert weights.sum() == pytest.approx(1)
    assert np.count_nonzero(weights > 0) == min(most, 4)
    assert weights.argmax() == 0


def test_the_prior_decides_between_members_that_the_residuals_cannot(noisy_copies):
    problem, held_out = noisy_copies(0.1, 0.1, 0.1)
    assert stack_weights(problem, held_out, 8, losses=np.array([0.5, 0, 0.5]))[1] > 0.95


def test_a_clear_gain_overrules_a_mild_prior(noisy_copies):
    assert stack_weights(*noisy_copies(1, 1, 0.1, shared=0.1), 8, losses=np.array([0, 0, 0.1]))[2] > 0.8


def test_near_copies_share_one_place_in_the_prior(noisy_copies):
    problem, (first, *others) = noisy_copies(0.1, 0.1, 0.1, 0.1, 0.1, 0.1)
    weights = stack_weights(problem, [*others, *[first] * 4], 16, losses=np.zeros(9))
    assert weights[5:].sum() < 0.36  # and not 4 / 9


@pytest.mark.parametrize("seed", range(5))
def test_a_blend_is_never_far_worse_than_its_best_member(noisy_copies, seed):
    rng = np.random.default_rng(seed)
    sizes = 10 ** rng.uniform(-6, 0, 12)
    problem, held_out = noisy_copies(*sizes, shared=0)
    weights = stack_weights(problem, held_out, 16, losses=np.log(sizes) + 0.3 * rng.normal(size=12))
    assert problem.error(np.tensordot(weights, held_out, 1)) < 1.5 * min(map(problem.error, held_out))


def test_evidence_ranks_within_a_transform_and_held_out_error_between_them(noisy_copies):
    problem, held_out = noisy_copies(0.1, 0.1, 1, shared=0.1)
    settings = zip([None, None, "log"], [0.5, 0.4, 0.01], held_out, strict=True)
    results = [Result(Candidate(Linear(), target_transform=t), score=s, held_out=p) for t, s, p in settings]
    losses = comparable_losses(problem, results, by_evidence=True)
    assert losses[0] - losses[1] == pytest.approx(np.log(0.5 / 0.4))
    assert losses[2] - losses[1] == pytest.approx(np.log(problem.error(held_out[2]) / problem.error(held_out[1])))


def test_a_bred_formula_must_earn_its_place_beside_a_founder(noisy_copies):
    arguments = {"max_members": 8, "is_founder": [True, False]}
    assert stack_weights(*noisy_copies(0.1, 0.1), losses=np.zeros(2), **arguments)[0] > 0.75
    assert stack_weights(*noisy_copies(1, 0.1, shared=0.1), losses=np.array([2.0, 0]), **arguments)[1] > 0.95


def test_one_lucky_row_does_not_decide_a_blend_of_classifiers(inputs_of):
    shares = np.eye(2)[np.arange(N) % 2]
    problem = Problem(inputs_of(shares), shares, np.ones(N), Validation(N), is_classification=True)
    clean = 0.998 * shares + 0.001
    unsure = np.vstack([[0.8, 0.2], clean[1:]])
    assert 0.25 < stack_weights(problem, [clean, unsure], 8, losses=np.full(2, 0.01))[1] < 0.5
