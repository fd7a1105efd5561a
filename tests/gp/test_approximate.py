"""The solvers for large tables, each against a direct solve."""

import time
from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.sampling import holdout
from evokern._gp.solvers import conjugate, nystrom, tiles
from evokern._gp.solvers.conjugate import ConjugateGradients
from evokern._gp.solvers.exact import Exact, fit_exactly
from evokern._gp.solvers.nystrom import Nystrom
from evokern._gp.validation import Validation
from evokern._runtime.resources import Resources
from evokern.kernels import Gaussian, Laplace, Linear, Multiquadric

ROWS = 300
ROUGH = Laplace(width=2.0)
CG, NYSTROM = ConjugateGradients(40), Nystrom(60)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(tiles, "SIDE", 128)
    monkeypatch.setattr(nystrom, "BLOCK_ROWS", 64)


@pytest.fixture(scope="module")
def problem(inputs_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 3))
    targets = np.column_stack([np.sin(X[:, 0]) + 5, X[:, 1] * X[:, 2]]) + 0.2 * rng.normal(size=(ROWS, 2))
    return Problem(inputs_of(X), targets, rng.uniform(0.5, 2, ROWS), Validation(ROWS))


def outputs(solved, problem):
    return solved.network.outputs(problem.inputs.table)


@pytest.mark.parametrize("capacity", [0, 2e5, np.inf])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_tiles_multiply_as_the_whole_matrix_does(problem, capacity, dtype, tolerance):
    gram = tiles.TiledGram(ROUGH, problem.inputs, dtype, capacity, Resources(threads=2))
    expected = ROUGH(problem.inputs.table.values) @ problem.targets
    np.testing.assert_allclose(gram.product(problem.targets), expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0.1, 1e-7])
def test_conjugate_gradients_reach_the_exact_solution(problem, monkeypatch, intercept, alpha):
    monkeypatch.setattr(conjugate, "TOLERANCE", 1e-6)
    problem, candidate = replace(problem, fit_intercept=intercept), Candidate(ROUGH, alpha)
    solved = CG.fit(problem, candidate, Resources())
    np.testing.assert_allclose(outputs(solved, problem), outputs(fit_exactly(problem, candidate), problem), atol=1e-4)


def test_held_out_outputs_come_from_a_fit_without_those_rows(problem):
    solved, (train, test) = CG.fit(problem, Candidate(ROUGH, 0.1), Resources()), holdout(problem)
    direct = fit_exactly(problem.subset(np.sort(train)), Candidate(ROUGH, 0.1))
    expected = direct.response.predict(outputs(direct, problem)[test])
    np.testing.assert_allclose(solved.response.predict(solved.held_out.outputs), expected, atol=0.03)
    np.testing.assert_allclose(solved.held_out.variances, direct.network.variances(problem.inputs.table.take(test)))


@pytest.mark.parametrize("intercept", [True, False])
def test_nystrom_equals_scikit_learn_on_the_same_centres(problem, intercept):
    problem, X = replace(problem, fit_intercept=intercept), problem.inputs.table.values
    solved = NYSTROM.fit(problem, Candidate(Gaussian(width=1.0), 0.1), Resources())
    features = Nystroem(gamma=0.5, n_components=60).fit(solved.network.centres.table.values).transform(X)
    expected = Ridge(0.1, fit_intercept=intercept).fit(features, problem.targets, problem.weights).predict(features)
    np.testing.assert_allclose(solved.response.predict(outputs(solved, problem)), expected, atol=1e-7)


def test_redundant_centres_are_dropped(problem):
    candidate = Candidate(Linear(), 0.1)
    solved = NYSTROM.fit(problem, candidate, Resources())
    assert len(solved.network.centres) == 3
    np.testing.assert_allclose(outputs(solved, problem), outputs(fit_exactly(problem, candidate), problem), atol=1e-8)


def test_an_indefinite_kernel_is_penalised_by_its_absolute_eigenvalues(problem):
    kernel, problem = Multiquadric(width=1.0), replace(problem, fit_intercept=False)
    solved = NYSTROM.fit(problem, Candidate(kernel, 0.1), Resources())
    centres = solved.network.centres.table.values
    cross, (values, vectors) = kernel(problem.inputs.table.values, centres), np.linalg.eigh(kernel(centres))
    weighted = cross.T * problem.weights
    system = weighted @ cross + 0.1 * (vectors * np.abs(values)) @ vectors.T
    expected = cross @ np.linalg.solve(system, weighted @ problem.encoded(None))
    np.testing.assert_allclose(outputs(solved, problem), expected, atol=1e-5)


@pytest.mark.parametrize("solver", [CG, Nystrom(200)], ids=["cg", "nystrom"])
def test_the_hinge_agrees_with_the_exact_solver(problem, solver):
    labels = np.digitize(problem.inputs.table.values[:, 0], [-0.5, 0.5])
    problem = replace(problem, targets=np.eye(3)[labels], is_classification=True)
    candidate = Candidate(Gaussian(width=2.0), 0.1, "squared_hinge")
    found, expected = solver.fit(problem, candidate, Resources()), fit_exactly(problem, candidate)
    np.testing.assert_allclose(*(np.clip(outputs(fit, problem), -1, 1) for fit in (found, expected)), atol=0.03)


@pytest.mark.parametrize("solver", [CG, NYSTROM], ids=["cg", "nystrom"])
def test_threads_memory_and_the_ridges_tried_before_change_nothing(problem, solver):
    chosen = solver.fit(problem, Candidate(ROUGH), Resources(), guess=5.0)
    given = solver.fit(problem, Candidate(ROUGH, chosen.alpha), Resources(memory=3e5, threads=3))
    np.testing.assert_array_equal(given.network.weights, chosen.network.weights)


@pytest.mark.parametrize("solver", [Exact(), CG, NYSTROM], ids=["exact", "cg", "nystrom"])
@pytest.mark.parametrize("guess", [1e-3, 30.0])
def test_the_ridge_walks_to_a_good_one_from_either_side(problem, solver, guess):
    kernel = Gaussian(width=1.5)

    def error(solved):
        return problem.error_of_outputs(solved.held_out.outputs, None, solved.rows)

    listed = solver.fit(problem, Candidate(kernel, tuple(np.logspace(-3, 1, 5))), Resources())
    assert error(solver.fit(problem, Candidate(kernel), Resources(), guess)) < 1.03 * error(listed)


@pytest.mark.parametrize("solver", [CG, NYSTROM], ids=["cg", "nystrom"])
def test_a_deadline_that_has_passed_still_gives_a_model(problem, solver):
    solved = solver.fit(problem, Candidate(ROUGH), Resources(deadline=time.time()), guess=0.1)
    assert problem.error_of_outputs(solved.held_out.outputs, None, solved.rows) < 0.8


def test_a_free_ridge_stays_where_conjugate_gradients_are_quick(problem):
    noiseless = replace(problem, targets=np.sin(problem.inputs.table.values[:, :1]))
    assert 1e-3 < CG.fit(noiseless, Candidate(ROUGH), Resources(), guess=1e-9).alpha < 0.05


def test_running_out_of_iterations_is_reported(problem, monkeypatch):
    monkeypatch.setattr(conjugate, "MAX_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning, match="raise alpha or n_centers"):
        CG.fit(problem, Candidate(ROUGH, 0.01), Resources())
