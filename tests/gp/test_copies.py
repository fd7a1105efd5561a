import numpy as np
import pytest
from sklearn.model_selection import KFold

from evokern._gp.candidate import Candidate
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.solvers.copies import held_out_by_merging
from evokern._gp.solvers.exact import fit_exactly
from evokern._gp.validation import Validation
from evokern.kernels import Gaussian, Multiquadric


@pytest.mark.parametrize("kernel", [Gaussian([0, 1], width=1.0), Multiquadric([0, 1], width=1.0)], ids=str)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("folds", [None, 5])
def test_merging_copies_equals_the_solve_on_every_row(inputs_of, kernel, intercept, folds):
    rng = np.random.default_rng(0)
    X = rng.choice([0, 1, 2, 3, np.nan], (60, 2))
    validation = Validation.of(60, KFold(folds).split(X)) if folds else Validation(60)
    problem = Problem(inputs_of(X), rng.normal(size=(60, 2)), rng.uniform(0.5, 2, 60), validation, False, intercept)
    plain = fit_exactly(problem, Candidate(kernel, 0.03)).held_out.outputs
    np.testing.assert_allclose(held_out_by_merging(problem, kernel, 0.03, None), plain, atol=1e-8)
    assert held_out_by_merging(problem, kernel, 0.0, None) is None


def test_observations_follow_their_merged_rows():
    seen = Observations(np.array([0, 0, 1, 2, 2, 2]), np.arange(6.0)[:, None], np.ones(6)).of(np.array([2, 0, 2]))
    assert seen.rows.tolist() == [0, 0, 0, 1, 1, 2, 2, 2]
    assert seen.targets.ravel().tolist() == [3, 4, 5, 0, 1, 3, 4, 5]
