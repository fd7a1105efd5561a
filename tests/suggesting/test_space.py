"""Suggestions keep to the space as it is, and say when it is used up."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from evokern import KernelNetworkRegressor, suggest
from evokern._suggesting.constraints import read_constraints

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.random((30, 4)), columns=[*"abcd"])
CUBE = dict.fromkeys("abcd", (0.0, 1.0))


def fitted(rows, y, kernel="Gaussian(width=3)"):
    return KernelNetworkRegressor(kernel).fit(rows, y)


@pytest.fixture(scope="module")
def rising():
    return fitted(X, X @ [4, 3, 2, 1], "Linear()")


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("a + 2*a b <= 1", [0.2, 0.4, 9], [0.3, 0.4, 0]),
        ("-(a - 1e-1) / 2 ≥ `a b` * 3", [0, 0.01, 9], [0, 0.02, 0]),
        ("a + '450' = 1", [0.25, 9, 0.75], [0.25, 0, 0.5]),
        ("450 > a", [450, 0, 0], [451, 0, 0]),
        ("count(a, a b) < 2", [0, 3, 3], [1, 3, 0]),
        ("abs(a - 2) <= sqrt(a b)", [1, 1, 0], [0.5, 1, 0]),
    ],
)
def test_constraints_are_read_as_written(text, inside, outside):
    constraints, _ = read_constraints(text, ["a", "a b", "450"], ["y"])
    shortfalls = np.array([each.shortfall(np.array([inside, outside])) for each in constraints])
    assert shortfalls.any(axis=0).tolist() == [False, True]


@pytest.mark.parametrize(
    ("constraints", "best"),
    [
        ("a * b <= 0.25", [1, 0.25, 1, 1]),
        ("a^2 + b^2 + c^2 + d^2 = 1", np.array([4, 3, 2, 1]) / 30**0.5),
        ("count(a, b, c, d) <= 2", [1, 1, 0, 0]),
        (["a + b + c + d = 1", "a <= 0.5", "b <= 0.3", "count(a, b, c, d) <= 2"], [0.5, 0, 0.5, 0]),
        (["a + b + c + d = 1", "a + 2*b + 3*c + 5*d = 3"], [0.5, 0, 0, 0.5]),
    ],
)
def test_the_optimum_under_constraints(rising, constraints, best):
    found = suggest(rising, bounds=CUBE, constraints=constraints, random_state=0).iloc[:, :4].to_numpy()
    np.testing.assert_allclose(found[0], best, atol=0.03)
    assert all(abs(each.shortfall(found)) < 1e-12 for each in read_constraints(constraints, [*"abcd"], [])[0])


def test_a_constraint_may_hold_for_one_level_and_a_blank_is_a_level():
    rows = X[["a"]].assign(salt=["KCl", "NaCl", None] * 10)
    model = fitted(rows, rows["a"] + 2 * rows["salt"].isna() + (rows["salt"] == "KCl"))
    assert suggest(model, random_state=0)["salt"].isna().all()
    found = suggest(model, bounds={"salt": ["NaCl", "KCl"]}, constraints='(salt == "KCl") * a <= 0.5', random_state=0)
    assert found.loc[0, ["salt", "a"]].tolist() == ["KCl", pytest.approx(0.5, abs=0.01)]


def test_a_logarithmic_range_is_searched_in_every_decade():
    doses = pd.DataFrame({"dose": np.geomspace(1e-6, 0.1, 12)})
    model = fitted(doses, -(np.log10(doses["dose"] / 2e-5) ** 2), 'Gaussian([log("dose")])')
    assert suggest(model, random_state=0)["dose"].item() == pytest.approx(2e-5, rel=0.15)


def test_a_batch_shares_its_setting(rising):
    assert suggest(rising, n=3, same="b", random_state=0)["b"].nunique() == 1
    listed = X.assign(b=[0.1] * 10 + [0.5] * 18 + [1.0] * 2)
    assert suggest(rising, candidates=listed, n=3, same=["b"], random_state=0)["b"].tolist() == [0.5] * 3


@pytest.mark.filterwarnings("ignore:In every run")
def test_sums_that_every_run_keeps_are_kept():
    rows = pd.DataFrame(rng.dirichlet([1, 1, 1], 15).round(3), columns=[*"abc"]).assign(heat=rng.integers(20, 90, 15))
    rows["fahrenheit"] = (1.8 * rows["heat"] + 32).round().astype(int)
    model = fitted(rows, rows["a"] + rows["b"] + rows["heat"] / 90, "Linear()")
    with pytest.warns(UserWarning, match="In every run") as told:
        found = suggest(model, n=2, random_state=0)
    assert str(told[0].message).startswith("In every run a + b + c = 1. The suggestions keep to that")
    np.testing.assert_allclose(found[[*"abc"]].sum(axis=1), 1)
    np.testing.assert_allclose(found["fahrenheit"], 1.8 * found["heat"] + 32, atol=1)
    with pytest.warns(UserWarning, match="rule that out"):
        assert suggest(model, bounds={"a": 0.9, "b": 0.9}, random_state=0)["a"].item() == 0.9
    with pytest.warns(UserWarning, match="fahrenheit"):
        lifted = suggest(model, constraints="a + b + c <= 2", random_state=0)
    assert abs(lifted[[*"abc"]].sum(axis=1).item() - 1) > 0.1


@pytest.mark.filterwarnings("error")
def test_factors_that_were_only_confounded_are_free():
    rows = X[["a"]].assign(heat=[20, 60] * 15, time=[1, 2] * 15)
    found = suggest(fitted(rows, rows["a"] + rows["time"]), goal="explore", n=2, random_state=0)
    assert (found["heat"] != 40 * found["time"] - 20).any()


def test_a_space_that_is_used_up_is_said_to_be():
    rows = pd.DataFrame(product(["Pd", "Ni", "Cu"], ["THF", "DMF"]), columns=["metal", "solvent"])
    with pytest.warns(UserWarning, match="Nothing new is left to try: 2 of the 3"):
        found = suggest(fitted(rows[1:], np.arange(5.0)), n=3, random_state=0)
    assert found.iloc[0, :2].tolist() == ["Pd", "THF"]


def test_results_that_are_all_the_same_send_the_batch_elsewhere():
    corner = 0.4 * X[:8]
    with pytest.warns(UserWarning, match="All the results are the same"):
        found = suggest(fitted(corner, np.zeros(8)), bounds=CUBE, n=4, random_state=0)[[*"abcd"]]
    assert min(pdist(found).min(), cdist(found, corner).min()) > 0.4


def test_a_plate_is_chosen_beside_many_pending_rows(rising):
    pending = pd.DataFrame(rng.random((3000, 4)), columns=[*"abcd"])
    found = suggest(rising, bounds=CUBE, n=24, pending=pending, random_state=0)
    assert pdist(found[[*"abcd"]]).min() > 0.02
    assert found["prediction"].min() > 9
    many = pd.DataFrame(rng.random((20_000, 4)), columns=[*"abcd"])
    assert suggest(rising, candidates=many, random_state=0).index.item() == (many @ [4, 3, 2, 1]).idxmax()
