"""Every closed form against networks refitted without the held-out rows."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from evokern._gp.noise import Noise
from evokern._gp.problem import Problem
from evokern._gp.solvers.ridge import RidgeSearch, outputs_by_ridge, typical_ridge
from evokern._gp.solvers.ridge_path import held_out_path
from evokern._gp.solving import System, solve
from evokern._gp.validation import Validation
from evokern._linalg.inverses import Cholesky, Pivoted, factorise

N = 61
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
Y = np.sin(X[:, :2]) + 0.2 * RNG.normal(size=(N, 2)) + 1
WEIGHTS = RNG.uniform(0.5, 3, N)
GRAMS = {True: np.exp(-cdist(X, X, "sqeuclidean") / 4), False: np.sqrt(1 + cdist(X, X, "sqeuclidean"))}
SPLITTERS = [
    LeaveOneOut(),
    KFold(3, shuffle=True, random_state=0),
    KFold(5),
    KFold(10, shuffle=True, random_state=0),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(4, test_size=5, train_size=30, random_state=0),
    TimeSeriesSplit(3),
    TimeSeriesSplit(2, max_train_size=1),
]

each_splitter = pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda splitter: type(splitter).__name__)
each_system = pytest.mark.parametrize(("definite", "intercept"), [(d, i) for d in GRAMS for i in (True, False)])


def system_of(definite, intercept):
    upper = np.where(np.tri(N, k=-1, dtype=bool), np.nan, GRAMS[definite])  # nothing may read below the diagonal
    return System(upper, Y, Noise(WEIGHTS), intercept, definite)


def refitted(K, alpha, intercept, splits):
    """Outputs and variances from the bordered system [[K + ridge, 1], [1', 0]]."""
    outputs, variances = [], []
    for train, test in splits:
        test = np.sort(test)
        A, cross, targets = K[np.ix_(train, train)] + np.diag(alpha / WEIGHTS[train]), K[np.ix_(train, test)], Y[train]
        if intercept:
            A = np.pad(A, (0, 1), constant_values=1)
            A[-1, -1] = 0
            cross, targets = np.vstack([cross, np.ones(len(test))]), np.vstack([targets, np.zeros(2)])
        outputs.append(cross.T @ np.linalg.solve(A, targets))
        variances.append(K[test, test] - np.diag(cross.T @ np.linalg.solve(A, cross)))
    return np.vstack(outputs), np.hstack(variances)


@each_splitter
@each_system
def test_held_out_outputs_and_variances(splitter, definite, intercept):
    system, validation = system_of(definite, intercept), Validation.of(N, splitter.split(X))
    outputs, variances = refitted(GRAMS[definite], 0.3, intercept, splitter.split(X))
    for inverse in (None, system.factorise(0.3), system.spectral(0.3)):
        found = system.held_out(0.3, validation, inverse, variances=True)
        assert_allclose(found.outputs, outputs, rtol=1e-6, atol=1e-8)
        assert_allclose(found.variances, variances, rtol=1e-6, atol=1e-8)


@each_splitter
@each_system
def test_the_ridge_path(splitter, definite, intercept):
    validation = Validation.of(N, splitter.split(X))
    path = held_out_path(system_of(definite, intercept), validation, np.array([0.0, 1e-20, 0.01, 5.0]))
    assert list(path) == [0.01, 5.0]
    for alpha, outputs in path.items():
        assert_allclose(outputs, refitted(GRAMS[definite], alpha, intercept, splitter.split(X))[0], 1e-6, 1e-8)


@each_splitter
@pytest.mark.parametrize("choices", [None, (0.01, 0.3, 9.0), tuple(np.logspace(-3, 2, 12)), tuple(np.arange(12) / 9)])
def test_every_route_chooses_the_ridge_that_refitting_would(splitter, choices, inputs_of):
    system = system_of(definite=True, intercept=True)
    problem = Problem(inputs_of(X), Y, WEIGHTS, Validation.of(N, splitter.split(X)))
    system = System(system.gram, problem.encoded(None), problem.noise, intercept=True)
    scale = typical_ridge(system.gram.diagonal(), problem)

    def best(held_out):
        search = RidgeSearch(held_out, lambda outputs: problem.error_of_outputs(outputs, None))
        return search.among(choices) if choices else search.scan(scale)

    expected = best(lambda alpha: system.held_out(alpha, problem.validation).outputs)
    alpha, outputs = best(outputs_by_ridge(system, problem.validation, choices, scale))
    assert alpha == pytest.approx(expected[0])
    assert_allclose(outputs, expected[1], atol=1e-7)


def test_a_tie_goes_to_the_larger_ridge_and_a_nan_never_wins():
    errors = {4.0: np.nan, 3.0: 1.0, 2.0: 1.0, 1.0: np.nan}
    assert RidgeSearch(lambda alpha: alpha, errors.get).among(errors)[0] == 3.0
    with pytest.raises(LinAlgError, match="No ridge gives finite predictions"):
        RidgeSearch(lambda alpha: alpha, errors.get).among((1.0, 4.0))


@each_system
def test_the_solution_meets_its_equations(definite, intercept):
    factor = system_of(definite, intercept).factorise(0.3)
    weights, bias, *_ = solve(factor, Y, intercept)
    assert isinstance(factor, Cholesky if definite else Pivoted)
    assert_allclose(GRAMS[definite] @ weights + 0.3 * weights / WEIGHTS[:, None] + bias, Y, atol=1e-9)
    assert_allclose(weights.sum(axis=0) if intercept else bias, 0, atol=1e-9)


def test_a_cholesky_factor_answers_alike_before_and_after_it_is_inverted():
    A = GRAMS[True] + np.eye(N)
    factor = factorise(GRAMS[True], np.ones(N))
    for _ in range(2):
        assert_allclose(factor.apply(Y), np.linalg.solve(A, Y))
        assert_allclose(factor.whiten(Y).T @ factor.whiten(Y), Y.T @ np.linalg.solve(A, Y))
        assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(A)[1])
        assert_allclose(factor.diagonal(), np.linalg.inv(A).diagonal())
    assert_allclose(np.triu(factor.into_matrix()), np.triu(np.linalg.inv(A)), atol=1e-12)


@pytest.mark.parametrize("definite", [True, False])
def test_a_singular_system_gets_a_small_jitter(definite):
    factor = factorise(np.ones((5, 5)), np.zeros(5), definite=definite)
    assert 0 < factor.jitter < 1e-10
    assert factor.apply(np.ones((5, 1))).sum() == pytest.approx(1)


@pytest.mark.parametrize("definite", [True, False])
@pytest.mark.parametrize("entry", [np.inf, np.nan])
def test_overflow_is_an_error(entry, definite):
    with pytest.raises(LinAlgError, match="overflow"):
        factorise(np.full((3, 3), entry), np.ones(3), definite=definite)


@pytest.mark.parametrize("definite", [True, False])
@pytest.mark.parametrize("alpha", [1e-6, 1e-2, 10.0])
def test_the_conditioning_guard_follows_the_condition_number(definite, alpha):
    K, ridge = GRAMS[definite], np.full(N, alpha)
    rcond = 1 / np.linalg.cond(K + np.diag(ridge), 1)
    factorise(K, ridge, definite=definite, min_rcond=0.99 * rcond)
    with pytest.raises(LinAlgError, match="ill-conditioned"):
        factorise(K, ridge, definite=definite, min_rcond=5 * rcond)


def test_validation_recognises_its_scheme_and_keeps_it_on_fewer_rows():
    assert Validation.of(N, LeaveOneOut().split(X)).tests is None
    assert Validation.of(N, KFold(4).split(X)).has_closed_form
    series = Validation.of(6, TimeSeriesSplit(2).split(X[:6])).restrict(np.array([0, 2, 3, 5]))
    assert [(list(train), list(test)) for train, test in series.splits()] == [([0], [1, 2]), ([0, 1, 2], [3])]
    assert_array_equal(series.rows, [1, 2, 3])
    with pytest.raises(ValueError, match="no fold with both"):
        Validation.of(3, [(np.arange(3), np.arange(0))])
