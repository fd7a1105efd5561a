"""Idle threads share pieces of work without changing its result."""

import threading
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from evokern._runtime.cores import CorePool, in_pieces
from evokern.kernels import Matern52, Polynomial, _gram


@pytest.fixture
def cores():
    with closing(CorePool(2)) as cores, cores.working():
        yield cores


def on_two_threads(function):
    """The first two of eight pieces wait for each other, so a helper must take one of them."""
    meeting = threading.Barrier(2, timeout=60)

    def run(piece):
        if piece < 2:
            meeting.wait()
        return function(piece)

    return in_pieces(run, range(8))


def test_an_idle_core_helps_again_and_again_and_the_order_is_kept(cores):
    for _ in range(3):
        assert on_two_threads(lambda piece: piece**2) == [piece**2 for piece in range(8)]


def test_nobody_helps_while_every_core_is_busy(cores):
    with cores.working():
        assert set(in_pieces(lambda piece: threading.get_ident(), range(100))) == {threading.get_ident()}


def test_helpers_follow_the_callers_handling_of_overflow(cores):
    with np.errstate(over="raise"):
        assert set(on_two_threads(lambda piece: np.geterr()["over"])) == {"raise"}


def test_a_helpers_error_reaches_the_caller_and_frees_its_seat(cores):
    caller = threading.get_ident()
    with pytest.raises(ZeroDivisionError):
        on_two_threads(lambda piece: 1 / (threading.get_ident() == caller))
    assert on_two_threads(int) == list(range(8))


def test_gram_matrices_and_gradients_are_the_same_to_the_last_bit(inputs_of):
    rng = np.random.default_rng(0)
    inputs, weights = inputs_of(rng.normal(size=(800, 3))), rng.normal(size=(800, 800))
    kernel = (Matern52(width=[1, 2, 3]) * Polynomial(offset=1.0, degree=3))._resolve(inputs.statistics)

    def results():
        gram = np.triu(_gram.upper_gram(kernel, inputs))
        return gram, _gram.contract(kernel, inputs, weights), _gram.sensitivities(kernel, inputs, weights[0])

    with closing(CorePool(3)) as cores, cores.working():
        shared = results()
    for helped, alone in zip(shared, results(), strict=True):
        assert_array_equal(helped, alone)
