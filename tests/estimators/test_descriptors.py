import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, load, save
from evokern._tables.descriptors import described_schema

rng = np.random.default_rng(0)
NAMES = [f"L{i:02}" for i in range(12)]
TRAITS = pd.DataFrame(rng.standard_normal((12, 5)), NAMES)
# Each trait is measured in 40 ways, and only the first matters.
DESCRIBED = {
    "ligand": (TRAITS[np.arange(200) % 5] * rng.uniform(1, 9, 200)).set_axis(range(200), axis=1).add_prefix("d")
}
X = pd.DataFrame({"ligand": NAMES * 3, "heat": rng.random(36)})
y = 3 * TRAITS[0][X["ligand"]].to_numpy() + 2 * X["heat"] + rng.normal(0, 0.1, 36)
IS_RUN = ~X["ligand"].isin(NAMES[:3])


def test_coordinates_keep_the_distances_between_levels():
    _, found = described_schema(X, None, DESCRIBED)
    exact = pdist(found[0].values[:-1], "sqeuclidean")
    np.testing.assert_allclose(pdist(found[0].coordinates[:-1], "sqeuclidean"), 0.1 + 0.9 * exact / exact.mean())


def test_the_search_predicts_levels_that_were_never_run():
    model = EvolvedKernelRegressor(descriptors=DESCRIBED, n_jobs=1, random_state=0).fit(X[IS_RUN], y[IS_RUN])
    assert model.score(X[~IS_RUN], y[~IS_RUN]) > 0.98


@pytest.mark.parametrize("kernel", ["Gaussian()", 'Linear([descriptor("ligand", "d5"), "heat"]) + Overlap()'])
def test_a_described_model_is_saved_updated_and_lowered(kernel, tmp_path):
    model = KernelNetworkRegressor(kernel, descriptors=DESCRIBED).fit(X[IS_RUN], y[IS_RUN])
    rows = pd.concat([X, X.assign(ligand="unknown")])
    np.testing.assert_allclose(model.predict(rows)[-60:], model.predict(rows[-60:]))  # tiles, and then a program
    assert np.ptp(model.predict(X[:3].assign(heat=0.5))) > 0.5
    save(model, tmp_path / "model.evk")
    loaded = load(tmp_path / "model.evk")
    np.testing.assert_allclose(clone(loaded).fit(X[IS_RUN], y[IS_RUN]).predict(rows), model.predict(rows))
    new = X[:2], y[:2]
    np.testing.assert_allclose(loaded.update(*new).predict(rows), model.update(*new).predict(rows))


def test_a_level_without_descriptors_is_pointed_out():
    with pytest.warns(UserWarning, match="no row for 'L00'"):
        KernelNetworkRegressor(descriptors={"ligand": DESCRIBED["ligand"][1:]}).fit(X, y)


@pytest.mark.parametrize(
    ("descriptors", "message"),
    [
        ({"ligands": TRAITS}, "unknown column.*Did you mean 'ligand'"),
        ({"ligand": TRAITS.reset_index()}, "must be indexed by its levels"),
        ({"ligand": pd.concat([TRAITS, TRAITS[:1]])}, "two rows for 'L00'"),
        ({"ligand": 0 * TRAITS}, "no column of numbers that differ"),
    ],
)
def test_bad_descriptors_name_their_cause(descriptors, message):
    with pytest.raises(ValueError, match=message):
        KernelNetworkRegressor(descriptors=descriptors).fit(X, y)


def test_by_its_direction_an_extreme_level_is_no_stranger_and_one_descriptor_keeps_its_order():
    def described(frame):
        return described_schema(X, None, {"ligand": frame})[1][0]

    extreme = described(DESCRIBED["ligand"].mul([10] + [1] * 11, axis=0))
    plain, turned = (squareform(pdist(each.coordinates[:-1])).mean(axis=1) for each in (extreme, extreme.directions()))
    assert plain[0] > 1.8 * np.median(plain)
    assert turned[0] < 1.5 * np.median(turned)
    chain = described(pd.DataFrame({"carbons": range(12)}, NAMES)).directions().coordinates[:-1]
    assert (np.diff(squareform(pdist(chain))[0]) > 0).all()
