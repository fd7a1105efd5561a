import numpy as np
import pytest

from evokern._network.problem import Problem
from evokern._network.validation import Validation


@pytest.fixture
def noisy_problem(inputs_of):
    """Makes a regression on a function of uniform columns, validated by leave-one-out."""

    def make(function, n=150, columns=4, noise=0.1):
        rng = np.random.default_rng(0)
        X = rng.uniform(-2, 2, (n, columns))
        y = function(X) + noise * rng.normal(size=n)
        return Problem(inputs_of(X), y[:, None], np.ones(n), Validation(n))

    return make
