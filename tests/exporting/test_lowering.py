"""Programs compute what the tiles do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evokern import KernelNetworkRegressor, kernels
from evokern._gp.network import Network
from evokern._lowering import features
from evokern._lowering import kernels as lowering
from evokern._lowering.interpreter import Interpreter
from evokern._lowering.program import Program
from evokern._lowering.vectors import exp, join
from evokern.kernels._columns import TRANSFORM_TYPES
from evokern.kernels._gram import cross_gram, diagonal
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import LEAF_TYPES, is_built_in

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def test_every_built_in_part_has_a_rule_and_an_example(formulas):
    leaves = {kind for kind in LEAF_TYPES.values() if is_built_in(kind)} - {kernels.Spectrum, kernels.Positional}
    assert leaves == set(lowering._LEAVES)
    assert set(TRANSFORM_TYPES.values()) == set(features._TRANSFORMS)
    names = {*TRANSFORM_TYPES, *(kind.__name__ for kind in leaves)} - {"descriptor", "coordinates"}  # tested apart
    assert all(f"{name}(" in " ".join(formulas) for name in names)


@pytest.mark.parametrize("scaling", [None, "standard"])
def test_each_kernel_matches_its_tiles(formulas, mixed, scaling):
    X, y, new = mixed
    model = KernelNetworkRegressor(alpha=1.0, scaling=scaling).fit(X, y)._model
    centres, statistics = model.blend.members[0].network.centres, model.statistics
    inputs, row = Inputs(model.schema.encode(new), statistics), features.Row.of(statistics)
    for formula in formulas:
        kernel = kernels.parse(formula)._resolve(statistics)
        program = Program.of(join([lowering.cross(kernel, row, centres), lowering.diagonal(kernel, row, centres)]))
        plain = np.column_stack([cross_gram(kernel, inputs, centres), diagonal(kernel, inputs)])
        assert_allclose(Interpreter.of(program)(inputs.table.values), plain, rtol=1e-10, atol=1e-11, err_msg=formula)


@pytest.mark.parametrize("solver", ["exact", "nystrom"])
def test_quick_predictions_match_plain_ones(mixed, solver, monkeypatch):
    X, y, new = mixed
    model = KernelNetworkRegressor("Matern52() + Linear([log('a'), 'kind'])", alpha=0.01, solver=solver, n_centers=20)
    model.fit(X, y)
    quick = model.predict(new, return_std=True)
    network = model._model.blend.members[0].network
    assert network._quick_outputs
    assert network._quick_priors
    monkeypatch.setattr(Network, "_quick_outputs", property(lambda self: None))
    monkeypatch.setattr(Network, "_quick_priors", property(lambda self: None))
    assert_allclose(quick, model.predict(new, return_std=True), rtol=1e-8)


def test_a_row_predicts_the_same_alone_and_in_a_batch_however_large_the_weights():
    X, new = np.split(np.random.default_rng(0).uniform(size=(260, 3)), [60])
    model = KernelNetworkRegressor("Gaussian(width=20)", alpha=1e-13).fit(X, np.sin(X.sum(axis=1)))
    assert np.abs(model._model.blend.members[0].network.weights).max() > 1e8
    assert_array_equal(model.predict(new)[:20], [model.predict(row[None])[0] for row in new[:20]])


def test_equal_expressions_are_computed_once_and_spent_places_are_used_again(inputs_of):
    values = features.Row.of(inputs_of(np.eye(5)).statistics).values
    assert [step.operation for step in Program.of(exp(values) * exp(values)).steps] == ["row", "exp", "multiply"]
    for _ in range(2000):
        values += 1
    program = Program.of(values)
    assert program.workspace == 10
    assert_array_equal(Interpreter.of(program)(np.eye(5)), np.eye(5) + 2000)
