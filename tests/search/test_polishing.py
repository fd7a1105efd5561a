import numpy as np

from evokern._inference.candidate import Candidate, Result
from evokern._inference.scoring import Scorer
from evokern.kernels import Gaussian, Laplace, Linear
from evokern.search._auto.polishing import polished, representative
from evokern.search._auto.pruning import pruned


def polish(problem, kernel, allows=lambda candidate: True, deadline=np.inf):
    before, scorer = Scorer(problem)(Candidate(kernel, tuning_steps=15)), Scorer(problem, deadline=deadline)
    return before, polished(before, scorer, lambda candidates: list(map(scorer, candidates)), allows)


def columns_by_term(result):
    return {frozenset(term.used_columns) for term in result.candidate.kernel.terms()}


def test_the_winner_loses_the_columns_and_terms_that_it_does_not_need(noisy_problem):
    whole, lean = polish(noisy_problem(lambda X: np.sin(2 * X[:, 0])), Gaussian() + 0.1 * Laplace([3]))
    assert len(whole.candidate.kernel.used_columns) == 4
    assert lean.candidate.kernel.used_columns == (0,)
    assert lean.score <= whole.score


def test_effects_that_only_add_up_get_terms_of_their_own_if_sums_are_allowed(noisy_problem):
    problem, kernel = noisy_problem(lambda X: np.sin(3 * X[:, 0]) + np.cos(3 * X[:, 1])), Gaussian([0, 1])
    assert columns_by_term(polish(problem, kernel)[1]) == {frozenset([0]), frozenset([1])}
    assert columns_by_term(polish(problem, kernel, allows=lambda candidate: False)[1]) == {frozenset([0, 1])}


def test_a_true_interaction_stays_whole(noisy_problem):
    problem = noisy_problem(lambda X: np.sin(2 * X[:, 0] * X[:, 1]))
    assert columns_by_term(polish(problem, Gaussian([0, 1]))[1]) == {frozenset([0, 1])}


def test_with_no_time_left_the_winner_stays_as_it_is(noisy_problem):
    before, after = polish(noisy_problem(lambda X: X[:, 0]), Gaussian(), deadline=0.0)
    assert after is before


def test_a_near_tie_goes_to_the_finalist_that_agrees_with_the_stack(noisy_problem):
    problem = noisy_problem(lambda X: X[:, 0])

    def finalists(*scores):
        shifts = (0.3, 0.0, -0.3)
        return [
            Result(Candidate(Linear()), score, score, held_out=problem.targets + shift)
            for score, shift in zip(scores, shifts, strict=True)
        ]

    assert representative(problem, finalists(0.70, 0.71, 0.72), np.full(3, 1 / 3)) == 1
    assert representative(problem, finalists(0.30, 0.71, 0.72), np.full(3, 1 / 3)) == 0


def test_pruning_keeps_exactly_what_is_needed():
    kernel = 2 * Gaussian([0, 1, 2, 3], width=[1, 2, 3, 4]) * Laplace([4]) + 3 * Linear([5]) + Linear([6])
    relevance = tuple(map(np.array, ([500, 1, 3, 2], [1], [1], [1])))
    lean = pruned(kernel, relevance, lambda trial: {0, 3, 5} <= set(trial.used_columns))
    assert lean == 2 * Gaussian([0, 3], width=[1, 4]) + 3 * Linear([5])
