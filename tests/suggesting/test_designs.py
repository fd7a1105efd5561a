from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

from evokern import suggest

SQUARE = {"a": (0, 1), "b": (0, 1)}


def design(n, **arguments):
    return suggest(None, n=n, random_state=0, **arguments)


@pytest.mark.parametrize(
    ("runs", "levels"), [(16, [2] * 8), (12, [2] * 6), (12, [2] * 11), (27, [3] * 9), (24, [4, 3, 2, 2, 2])]
)
def test_every_pair_of_factors_is_balanced(runs, levels):
    found = design(runs, bounds={f"f{j}": list(range(count)) for j, count in enumerate(levels)})
    for one, other in combinations(found, 2):
        assert np.ptp(pd.crosstab(found[one], found[other]).to_numpy()) == 0
    assert not found.equals(found.sort_values(list(found), ignore_index=True))


@pytest.mark.parametrize(("runs", "factors", "order"), [(16, 8, 3), (16, 5, 4), (32, 12, 3)])
def test_a_fraction_has_the_best_resolution(runs, factors, order):
    signs = design(runs, bounds={f"f{j}": [-1, 1] for j in range(factors)}).to_numpy()
    assert not any(signs[:, each].prod(axis=1).sum() for each in combinations(range(factors), order))


@pytest.mark.filterwarnings("error")
def test_ranges_make_a_latin_hypercube():
    bounds = {"x": (0, 1), "heat": (20, 75, 5), "solvent": ("water", "oil", "air"), "time": 2.5}
    found = design(12, bounds=bounds)
    assert found.columns.tolist() == list(bounds)
    assert sorted(found["heat"]) == list(range(20, 80, 5))
    assert sorted(np.floor(12 * found["x"])) == list(range(12))
    assert (found["solvent"].value_counts().tolist(), set(found["time"])) == ([4, 4, 4], {2.5})
    assert abs(found["x"].corr(found["heat"])) < 0.1
    assert design(10, bounds={"p": [0, 1], "q": ["no", "yes"]}).value_counts().tolist() == [3, 3, 2, 2]


def test_spare_runs_become_replicates():
    found = design(24, bounds={**SQUARE, "salt": ["KCl", "NaCl"]})
    assert (found.duplicated().sum(), found["salt"].value_counts().tolist()) == (4, [12, 12])
    assert design(18, bounds=SQUARE, constraints="a + b <= 1").duplicated().sum() == 3
    assert not design(10, bounds=SQUARE).duplicated().any()


@pytest.mark.parametrize(("scale", "small"), [((), 6), (("log",), 6), (("linear",), 0)])
def test_decades_are_tried_alike(scale, small):
    assert (design(10, bounds={"dose": (1e-6, 0.1, *scale), "heat": (20, 60)})["dose"] < 1e-3).sum() == small


def test_constrained_designs_fill_their_space():
    parts = dict.fromkeys("abcd", (0, 1))
    mixture = design(10, bounds=parts, constraints=["a + b + c + d == 1", "d = 0"])
    np.testing.assert_allclose(mixture.sum(axis=1), 1, atol=1e-12)
    assert pdist(mixture).min() > 0.2
    blends = design(8, bounds=parts, constraints=["a + b + c + d = 1", "0.9*a + b + 1.1*c + 1.2*d = 1.05"])
    np.testing.assert_allclose(blends @ np.array([[1, 0.9], [1, 1], [1, 1.1], [1, 1.2]]), [[1, 1.05]] * 8)
    assert pdist(blends).min() > 0.12
    sparse = design(12, bounds=parts, constraints=["a + b + c + d = 1", "count(a, b, c, d) < 3"])
    assert ((sparse > 0).sum(axis=1).max(), len((sparse > 0).drop_duplicates()) >= 6) == (2, True)


def test_a_design_keeps_clear_of_earlier_runs_and_shares_what_it_must():
    earlier = pd.DataFrame({"a": [0.1, 0.2, 0.3, 0.1], "b": [0.1, 0.8, 0.4, 0.6]})
    assert cdist(design(4, bounds=SQUARE, pending=earlier[:2], failed=earlier[2:]), earlier).min() > 0.2
    assert design(5, bounds=SQUARE, same="a").nunique().tolist() == [1, 5]


def test_candidates_are_balanced_and_keep_their_labels():
    grid = pd.MultiIndex.from_product([[*"abcd"], [*"xyz"], [1, 2], [5, 7]], names=[*"pqrs"]).to_frame(index=False)
    chosen = design(12, candidates=grid)
    pd.testing.assert_frame_equal(chosen, grid.loc[chosen.index])
    assert all(np.ptp(chosen[name].value_counts()) == 0 for name in grid)
    assert design(4, candidates=grid, same=["q"])["q"].nunique() == 1
    with pytest.raises(ValueError, match="at most 12 agree"):
        design(13, candidates=grid, same=["p"])


def test_descriptors_spread_the_first_batch_over_the_families():
    names = [f"{family}{number}" for family in "ABC" for number in range(5)]
    described = {"ligand": pd.DataFrame(np.eye(3).repeat(5, axis=0), names)}
    for space in ({"bounds": {"heat": (0, 1)}}, {"candidates": pd.DataFrame({"ligand": names, "heat": 1})}):
        assert sorted(design(3, descriptors=described, **space)["ligand"].str[0]) == [*"ABC"]


def test_every_described_level_has_its_chance_of_a_first_run():
    traits = pd.DataFrame(np.random.default_rng(0).lognormal(size=(9, 30)), [*"ABCDEFGHI"])
    space = {"candidates": pd.DataFrame({"ligand": traits.index}), "descriptors": {"ligand": traits}}
    counts = pd.concat(suggest(None, n=3, random_state=seed, **space)["ligand"] for seed in range(30)).value_counts()
    assert len(counts) == 9
    assert counts.max() < 20
