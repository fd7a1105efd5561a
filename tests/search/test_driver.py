"""The driver, run with a strategy that follows a script."""

import math
from dataclasses import replace

import numpy as np
import pytest

from evokern import EvolvedKernelRegressor
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.validation import Validation
from evokern.kernels import Gaussian, Linear, Multiquadric, exp
from evokern.search import Candidate, Search, _driver
from evokern.search._base import Effort
from evokern.search._driver import Driver, Limits, Run
from evokern.search._survey import survey
from evokern.search._workers import Workers

X = np.random.default_rng(0).uniform(-3, 3, size=(40, 1))
Y = np.sin(2 * X)
GOOD, POOR = Candidate(Gaussian(width=1), 0.01), Candidate(Linear(), 0.01)


class Scripted(Search):
    def __init__(self, batches, preparatory=0):
        self.batches, self.preparatory = batches, preparatory

    def start(self, survey, rng):
        return {"told": []}

    def ask(self, state, survey, rng):
        return self.batches[len(state["told"])] if len(state["told"]) < len(self.batches) else []

    def tell(self, state, results):
        state["told"].append(results)
        return {"size": len(results)}

    def _is_preparing(self, state):
        return len(state["told"]) < self.preparatory


@pytest.fixture
def driver_for(inputs_of):
    def make(*batches, preparatory=0):
        problem, search = Problem(inputs_of(X), Y, np.ones(40), Validation(40)), Scripted(batches, preparatory)
        overview, scored = survey(problem, "squared", None), []
        driver = Driver(search, overview, Run.start(search, overview, 0), Workers(Scorer(problem)), scored.append)
        return driver, scored

    return make


def test_each_distinct_network_is_scored_once_and_told_in_order(driver_for):
    same = [Candidate(kernel, 0.01) for kernel in (Linear() + GOOD.kernel, GOOD.kernel + 1 * Linear())]
    driver, scored = driver_for([GOOD, POOR, GOOD, same[0]], [same[1], POOR, replace(POOR, alpha=1.0)])
    assert driver.advance(Limits(5)) == "converged"
    first, second = driver.run.state["told"]
    assert first + second == [scored[index] for index in (0, 1, 0, 2, 2, 1, 3)]
    assert len(scored) == len(driver.run.leaders) == 4
    assert [(row["evaluations"], row["size"]) for row in driver.run.history] == [(4, 4), (7, 3)]


def test_a_full_cache_forgets_the_oldest(driver_for, monkeypatch):
    monkeypatch.setattr(_driver, "MAX_CACHED", 2)
    batch = [replace(GOOD, alpha=alpha) for alpha in (1.0, 2.0, 3.0)]
    driver, scored = driver_for(batch, [batch[2], batch[0]])
    driver.advance(Limits(2))
    assert [result.candidate.alpha for result in scored] == [1, 2, 3, 1]


@pytest.mark.parametrize("tuning_steps", [0, 2])
@pytest.mark.parametrize("alpha", [0.1, None])
def test_a_bad_candidate_scores_worst_and_the_search_goes_on(driver_for, alpha, tuning_steps):
    overflowing = [exp(exp(100 * Linear())), 1e200 * (1e200 * Linear()), exp(1e3 * Linear()) * (0 * Multiquadric())]
    bad = [Candidate(kernel, alpha, tuning_steps=tuning_steps) for kernel in overflowing[: 3 if tuning_steps else 2]]
    driver, scored = driver_for([*bad, Candidate(Linear(), 1e-12, min_rcond=1e-6)], [GOOD])
    assert driver.advance(Limits(2)) == "generations"
    assert {result.score for result in scored[:-1]} == {math.inf}
    assert driver.run.leaders == scored[-1:]
    assert [row["best_score"] for row in driver.run.history] == [math.inf, scored[-1].score]


@pytest.mark.parametrize(
    ("limits", "reason", "generations"),
    [
        (Limits(3), "generations", 3),
        (Limits(None, Effort(np.inf, patience=2)), "converged", 4),
        (Limits(None, Effort(1e-12)), "work", 1),
        (Limits(None, Effort(1e-12), min_generations=2), "work", 2),
    ],
)
def test_limits(driver_for, limits, reason, generations):
    driver, _ = driver_for([POOR], *[[GOOD]] * 9)
    assert (driver.advance(limits), len(driver.run.history)) == (reason, generations)


def test_a_batch_cut_short_keeps_its_results_and_is_finished_later(driver_for):
    driver, _ = driver_for([POOR], [GOOD, replace(POOR, alpha=1.0)])
    driver.advance(Limits(1))
    driver.on_result = lambda result: setattr(driver.workers.scorer, "deadline", 0.0)
    assert driver.advance(Limits(2)) == "time_budget"
    assert (len(driver.run.history), type(driver.run.leaders[0].candidate.kernel)) == (1, Gaussian)
    driver.workers.scorer.deadline, driver.on_result = math.inf, lambda result: None
    assert (driver.advance(Limits(2)), driver.run.evaluations) == ("generations", 3)


def test_a_callback_can_end_the_run(driver_for):
    driver, _ = driver_for([POOR], [GOOD], [POOR])
    driver.on_generation = lambda progress: isinstance(progress.best_kernel, Gaussian)
    assert (driver.advance(Limits(3)), len(driver.run.history)) == ("callback", 2)


def test_a_preparatory_batch_is_no_generation_and_cannot_win(driver_for):
    driver, _ = driver_for([GOOD], [POOR], preparatory=1)
    driver.advance(Limits(1))
    assert [result.candidate for result in driver.run.leaders] == [POOR]


class HillClimb(Search):
    def __init__(self, generations=8):
        self.generations = generations

    def start(self, survey, rng):
        return {"width": 100.0}

    def ask(self, state, survey, rng):
        return [Candidate(Gaussian(width=state["width"] * step), 0.01) for step in (1, *rng.lognormal(size=5))]

    def tell(self, state, results):
        state["width"] = min(results, key=lambda result: result.score).candidate.kernel.width
        return {"width": state["width"]}


def test_a_strategy_of_the_users_own():
    model = EvolvedKernelRegressor(search=HillClimb(), n_jobs=1, random_state=0).fit(X, Y[:, 0])
    assert model.kernel_.width == model.history_["width"].iloc[-1] < 2
    assert model.score(X, Y[:, 0]) > 0.99


def test_a_tell_that_returns_nothing_still_ends_a_generation(driver_for):
    driver, _ = driver_for([GOOD], [POOR])
    driver.search.tell = lambda state, results: None
    assert driver.advance(Limits(1)) == "generations"
    assert [result.candidate for result in driver.run.leaders] == [GOOD]
