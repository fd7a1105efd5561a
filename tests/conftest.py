import gc
from types import ModuleType

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from evokern import _evaluation
from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern._laws import evolution
from evokern._linalg import triangles
from evokern._runtime import blas
from evokern._tables.table import Table
from evokern.kernels import _gram
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

settings.register_profile(
    "seeded", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks every imported library again


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """The matrices here are small, and threads that wait for each other only slow a busy machine."""
    # Set aside, because threadpoolctl lets no other thread change OpenBLAS while the one that limited it lives.
    blas._aside(lambda: threadpool_limits(1, user_api="blas"))


@pytest.fixture(autouse=True, scope="session")
def _unwritten_entries_are_nan():
    """So that any use of what lies below a symmetric matrix's diagonal shows."""
    with pytest.MonkeyPatch.context() as patch:
        poisoned = ModuleType("numpy")  # Numba reads attributes only from real modules
        vars(poisoned).update(vars(np), empty=lambda shape: np.full(shape, np.nan))
        for module in (_gram, triangles):
            patch.setattr(module, "np", poisoned)
        yield


@pytest.fixture(autouse=True, scope="session")
def _brief_equation_searches():
    """Every report and `show` makes one. The tests of the search itself give it back its work."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evolution, "MOST_WORK", 3e7)
        yield


@pytest.fixture(scope="session")
def inputs_of():
    """Makes kernel inputs from an array, with statistics learned from its rows unless `like` gives them."""

    def make(values, kinds=None, *, strings=None, like=None, scaling=None):
        values = np.asarray(values, dtype=float)
        kinds = like.statistics.kinds if like else tuple(kinds or ["number"] * values.shape[1])
        texts = {position: np.array(column, dtype=object) for position, column in (strings or {}).items()}
        table = Table(None, kinds, values, texts)
        return Inputs(table, like.statistics if like else Statistics.learn(table, np.ones(len(table)), scaling))

    return make


@pytest.fixture
def few_baselines(monkeypatch):
    """One kernel of each standard family, for a test of `evaluate` that does not judge how well they are tuned."""
    every = _evaluation._standard_kernels
    monkeypatch.setattr(
        _evaluation, "_standard_kernels", lambda n: {name: [own[len(own) // 2]] for name, own in every(n).items()}
    )


@pytest.fixture
def noisy_problem(inputs_of):
    """Makes a regression on a function of uniform columns, validated by leave-one-out."""

    def make(function, n=150, columns=4, noise=0.1):
        rng = np.random.default_rng(0)
        X = rng.uniform(-2, 2, (n, columns))
        y = function(X) + noise * rng.normal(size=n)
        return Problem(inputs_of(X), y[:, None], np.ones(n), Validation(n))

    return make
