from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, suggest
from evokern._suggesting import gains, normal
from evokern._suggesting.beliefs import beliefs_of
from evokern._suggesting.constraints import read_constraints
from evokern._suggesting.goals import Goal
from evokern.search import AutoSearch

rng = np.random.default_rng(0)
X = pd.DataFrame(stats.qmc.Halton(2, seed=0).random(24), columns=["a", "b"])
SQUARE = {"a": (0, 1), "b": (0, 1)}


def hill(rows):
    return 2 - (rows["a"] - 0.3) ** 2 - (rows["b"] - 0.6) ** 2


def fitted(rows, y, **options):
    return KernelNetworkRegressor("Gaussian()", **options).fit(rows, y)


@pytest.fixture(scope="module")
def model():
    return KernelNetworkRegressor("Gaussian(width=1.5)").fit(X, hill(X))


@pytest.fixture(scope="module")
def two_targets():
    return KernelNetworkRegressor("Gaussian(width=1.5)").fit(X, pd.DataFrame({"gain": hill(X), "cost": X["b"]}))


@pytest.fixture(scope="module")
def mixed():
    rows = pd.DataFrame(
        {
            "flow (ml/min)": rng.uniform(1, 5, 30),
            "plates": rng.integers(2, 9, 30),
            "solvent": rng.choice(["water", "oil"], 30),
            "lot": pd.Categorical(rng.choice([7, 9], 30)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 50, 30), "D"),
        }
    )
    return KernelNetworkRegressor().fit(rows, rows["flow (ml/min)"] + rows["plates"] + 5 * (rows["solvent"] == "oil"))


def test_the_closed_forms_hold_far_into_the_tails():
    z, far = np.array([-6, -2, 0, 0.5, 4.0]), np.array([100, 3e3, 1e6])
    np.testing.assert_allclose(np.exp(normal.log_excess(z)), stats.norm.pdf(z) + z * stats.norm.cdf(z))
    np.testing.assert_allclose(normal.log_excess(-far), stats.norm.logpdf(far) - 2 * np.log(far))
    np.testing.assert_allclose(normal.log_excess(far), np.log(far))
    np.testing.assert_allclose(np.exp(normal.log_between(z, z + 1)), stats.norm.cdf(z + 1) - stats.norm.cdf(z))
    np.testing.assert_allclose(normal.log_between(far, far + np.inf), stats.norm.logsf(far))


def test_the_gain_is_the_improvement_in_joint_draws(monkeypatch):
    monkeypatch.setattr(gains, "_DRAWS", 4000)
    model, new = KernelNetworkRegressor(alpha=0.3).fit(X[:8], hill(X[:8])), X[8:14]
    runs, goal = model._encode(X[:8]), Goal.read("min", ["y"], np.array([[-np.inf, np.inf]]))
    beliefs, random = beliefs_of(model._model), np.random.default_rng(0)
    measure = gains.Improvement.over(beliefs, goal, runs, model._model.predict(runs), np.ones(1), 1, random)
    found = np.exp(measure.given(model._encode(X[14:16]), random)(model._encode(new)).log_gains(1.0))
    one_by_one = measure.given(runs.take(slice(0)), random)(model._encode(X[8:16]))
    one_by_one.take(6, random)
    one_by_one.take(7, random)
    np.testing.assert_allclose(np.exp(one_by_one.log_gains(1.0))[:6], found, rtol=0.1, atol=1e-4)
    draws = model.sample_y(pd.concat([new, X[:8], X[14:16]]), 100_000, random_state=0)
    np.testing.assert_allclose(
        found, np.maximum(draws[6:].min(axis=0) - draws[:6], 0).mean(axis=1), rtol=0.1, atol=1e-4
    )


@pytest.mark.parametrize("kernel", ["Matern52()", "Multiquadric()"])
def test_a_belief_is_the_models_posterior(kernel):
    model = KernelNetworkRegressor(kernel, alpha=0.01, target_transform="log").fit(X, np.c_[hill(X), 1 + X["a"]])
    table, (belief,) = model._encode(X[:5] + 0.1), beliefs_of(model._model)
    rows, (mean, covariance) = belief.see(table), model.posterior(X[:5] + 0.1)
    np.testing.assert_allclose(belief.outputs_for(mean), rows.means, atol=1e-9)
    slopes, apart = belief.response.slope(rows.means).T, ~np.eye(5, dtype=bool)
    found = belief.covariance(rows, rows) * slopes[:, None] * slopes[:, :, None]
    np.testing.assert_allclose(found.T[apart], covariance[apart], rtol=1e-6)
    np.testing.assert_allclose(belief.variances(rows) * slopes**2, np.abs(found.diagonal(axis1=1, axis2=2)))


def test_the_highest_the_lowest_and_a_given_value(model):
    highest = suggest(model, random_state=0)
    assert highest.columns.tolist() == ["a", "b", "prediction", "lower", "upper"]
    np.testing.assert_allclose(highest[["a", "b"]], [[0.3, 0.6]], atol=0.02)
    np.testing.assert_allclose(highest["prediction"], model.predict(highest[["a", "b"]]))
    np.testing.assert_allclose(highest[["lower", "upper"]], model.predict_interval(highest[["a", "b"]]))
    assert suggest(model, bounds=SQUARE, goal="min", random_state=0).iloc[0, :2].tolist() == [1, 0]
    np.testing.assert_allclose(hill(suggest(model, goal=1.7, n=2, random_state=0)), 1.7, atol=0.01)


def test_units_change_nothing():
    noisy = hill(X) + 0.02 * np.cos(np.arange(24) ** 2)
    plain = suggest(fitted(X, noisy), random_state=0)
    scaled = suggest(fitted(X * [1e-6, 1e6], 1e9 * noisy + 1e12), random_state=0)
    np.testing.assert_allclose(scaled[["a", "b"]] / [1e-6, 1e6], plain[["a", "b"]], atol=0.01)


def test_exploring_fills_the_gap():
    x = np.r_[np.linspace(0, 0.3, 8), np.linspace(0.8, 1, 6)][:, None]
    found = suggest(KernelNetworkRegressor().fit(x, np.sin(6 * x[:, 0])), goal="explore", n=2, random_state=0)
    assert found[0].between(0.35, 0.75).all()


def test_a_batch_is_seeded_and_apart_from_itself_and_what_is_pending(model):
    batch = suggest(model, n=3, random_state=1)
    pd.testing.assert_frame_equal(batch, suggest(model, n=3, random_state=1))
    more = suggest(model, n=2, pending=batch, random_state=1)
    assert pdist(pd.concat([batch, more])[["a", "b"]]).min() > 0.04


def test_candidates_keep_their_labels_and_are_screened(model):
    grid = pd.DataFrame([(b, a, "x") for a in np.arange(11) / 10 for b in np.arange(11) / 10], columns=[*"ban"])
    grid.index = [f"{a}/{b}" for a, b in zip(grid["a"], grid["b"], strict=True)]
    assert suggest(model, candidates=grid).index.tolist() == ["0.3/0.6"]
    assert suggest(model, candidates=grid, bounds={"a": 0.5}, constraints="b <= a").index.tolist() == ["0.5/0.5"]
    assert set(suggest(model, candidates=grid[:3], n=2, pending=grid[2:3]).index) == {"0.0/0.1", "0.0/0.0"}
    with pytest.raises(ValueError, match=r"Cannot choose 1 from 0 candidate.*: constraints rule out 121 of 121"):
        suggest(model, candidates=grid, constraints="a > 2")


def test_each_kind_of_column_keeps_to_its_values(mixed):
    found = suggest(mixed, n=2, random_state=0)
    assert [dtype.kind for dtype in found.dtypes[:5]] == ["f", "i", "O", "i", "M"]
    assert found.loc[0, ["plates", "solvent"]].tolist() == [8, "oil"]
    assert (found["day"] == found["day"].dt.normalize()).all()
    np.testing.assert_allclose(found["prediction"], mixed.predict(found.iloc[:, :5]))
    bounds = {"flow (ml/min)": (1, 4.05, 0.1), "plates": [2, 3, 5], "solvent": "water", "day": "2024-02-01"}
    found = suggest(mixed, bounds=bounds, constraints="flow (ml/min) + 2*plates <= 12.75", random_state=0)
    assert found.iloc[0, [0, 1, 2, 4]].tolist() in (
        [flow, plates, "water", pd.Timestamp("2024-02-01")] for flow, plates in ((2.7, 5), (4.0, 3))
    )
    assert suggest(mixed, bounds={"plates": (2.0, 6.5)}, random_state=0)["plates"].tolist() == [6.5]


@pytest.mark.parametrize("step", [(), (0.05,)])
def test_a_mixture_sums_to_one(step):
    rows = pd.DataFrame(rng.dirichlet(np.ones(4), 30), columns=[*"abcd"])
    model, bounds = (
        KernelNetworkRegressor("Gaussian(width=1.5)").fit(rows, hill(rows)),
        dict.fromkeys("abcd", (0, 1, *step)),
    )
    found = suggest(model, bounds=bounds, constraints=["a + b + c + d = 1", "c >= 0.3"], n=2, random_state=0)
    np.testing.assert_allclose(found[[*"abcd"]].sum(axis=1), 1, atol=1e-12)
    assert found["c"].min() >= 0.3 - 1e-12
    np.testing.assert_allclose(found.iloc[0, :4], [0.2, 0.5, 0.3, 0], atol=0.03)


def test_targets_with_gaps_are_drawn_differentiated_and_improved():
    y = pd.DataFrame({"gain": hill(X).where(X.index < 14), "cost": X["b"] + hill(X)})
    model, rows = KernelNetworkRegressor("Gaussian(width=1.5)", alpha=1e-5).fit(X, y), X[:3] + 0.05
    draws, (mean, covariance) = model.sample_y(rows, 4000, random_state=0), model.posterior(rows)
    np.testing.assert_allclose(draws.mean(axis=2), mean, atol=0.1 * np.sqrt(covariance.max()))
    np.testing.assert_allclose(draws.var(axis=2), covariance.diagonal().T, rtol=0.1)
    moved = (model.predict(rows + np.array([1e-4, 0])) - model.predict(rows - np.array([1e-4, 0]))) / 2e-4
    np.testing.assert_allclose(model.predict_gradient(rows)[..., 0], moved, rtol=1e-4)
    assert hill(suggest(model, goal={"gain": "max"}, random_state=0)).item() > 1.995


def test_a_limit_on_another_target(two_targets):
    found = suggest(two_targets, constraints="cost <= 0.4", random_state=0)
    assert found.columns[2:].tolist() == [
        f"{p}_{t}" for t in ("gain", "cost") for p in ("prediction", "lower", "upper")
    ]
    assert 0.37 < found["b"].item() <= 0.4
    assert suggest(two_targets, constraints="cost <= -0.2", bounds={"b": (-0.5, 1)}, random_state=0)["b"].item() < -0.1


def test_a_trade_off_spreads_along_the_front(two_targets):
    found = suggest(two_targets, goal={"gain": "max", "cost": "min"}, n=3, random_state=0)
    np.testing.assert_allclose(found["a"], 0.3, atol=0.06)
    assert found["b"].max() < 0.62
    assert np.ptp(found["b"]) > 0.2


def test_a_false_law_does_not_end_exploration():
    x = pd.DataFrame({"x": [0, 0.04, 0.1, 0.15, 0.2, 0.26, 0.3, 1.0]})
    search = AutoSearch(generations=1, population_size=2, leaves=["Linear"], max_leaves=1)
    sure = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0, target_transform=None).fit(x, -x["x"])
    assert suggest(sure, random_state=0, bounds={"x": (0, 3)})["x"].item() > 0.35


def test_limits_and_goals_name_targets():
    _, limits = read_constraints(["1 <= cost <= 9", "-2 * cost >= -8"], ["a"], ["gain", "cost"])
    assert limits.tolist() == [[-np.inf, np.inf], [1, 4]]
    goals = [Goal.read(given, ["gain", "cost"], limits) for given in ("min", [None, 3], {"cost": "min", 0: "max"})]
    assert [(goal.aims.tolist(), goal.signs.tolist()) for goal in goals] == [([0], [-1]), ([1], [0]), ([1, 0], [-1, 1])]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": {"plate": (1, 2)}}, "unknown column.*Did you mean 'plates'"),
        ({"bounds": {"plates": (3, 2)}}, "bounds of 'plates' are empty"),
        ({"bounds": {"plates": []}}, "allow no value"),
        ({"bounds": {"plates": (1, np.inf)}}, "must be finite numbers"),
        ({"bounds": {"plates": (1, 5, 0)}}, "step of 'plates' must be positive"),
        ({"bounds": {"plates": (1, 2, 3, 4)}}, "a list of levels or one value"),
        ({"constraints": "plates >= 20"}, "region is empty.*'plates' from 2 to 8"),
        ({"constraints": "plates = 2.5"}, "region is empty.*in their steps"),
        ({"constraints": "plate <= 3"}, "Did you mean 'plates'"),
        ({"constraints": "plates * plates <= 3"}, "region is empty"),
        ({"bounds": {"plates": (0, 5, "log")}}, "only between positive numbers"),
        ({"bounds": {"plates": (1, 5, "logs")}}, "a list of levels or one value"),
        ({"same": ["plate"]}, "same names an unknown column"),
        ({"goal": "pass"}, "needs a limit among the constraints"),
        ({"tolerances": {"plates": 1}}, "need the goal 'pass'"),
        ({"tolerances": {"solvent": 1}}, "needs a column of numbers"),
        ({"tolerances": {"plates": -1}}, "a number from 0 up"),
        ({"descriptors": {"solvent": X}}, "fitted without these descriptors"),
        ({"constraints": "plates / 0 <= 3"}, "finite numbers"),
        ({"constraints": "plates"}, "Cannot read the constraint"),
        ({"constraints": "plates != 3"}, "Cannot read the constraint"),
        ({"constraints": "print('plates') < 1"}, "There is no function 'print'"),
        ({"constraints": "solvent <= 1"}, "'solvent', which is not a number"),
        ({"constraints": "y <= plates"}, "limit one target alone"),
        ({"constraints": ["y <= 1", "y >= 2"]}, "no range for the target"),
        ({"goal": "most"}, "A goal is 'max'"),
        ({"goal": {"cost": "min"}}, "unknown target"),
        ({"n": 0}, "n must be a whole number"),
        ({"candidates": X}, "candidates lack columns"),
        ({"pending": [[1, 2]]}, "have 2 columns, and 5"),
    ],
)
def test_a_bad_request_names_its_cause(mixed, arguments, message):
    with pytest.raises(ValueError, match=message):
        suggest(mixed, **arguments)


def test_only_a_fitted_regressor_or_a_space_will_do():
    with pytest.raises(TypeError, match="regressors"):
        suggest("model.evk")
    with pytest.raises(ValueError, match="not fitted"):
        suggest(KernelNetworkRegressor())
    with pytest.raises(ValueError, match="give bounds for every column"):
        suggest(None)


def test_a_random_state_of_the_older_kind_seeds_a_batch(model):
    first, second = (suggest(model, n=2, random_state=np.random.RandomState(0)) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


def test_a_belief_follows_a_formula_only_as_far_as_predictions_do(model):
    member = replace(model._model.blend.members[0], highest=0.0)
    held = replace(model._model, blend=replace(model._model.blend, members=(member,)))
    (belief,), table = beliefs_of(held), model._encode(X)
    assert held.predict(table).max() < model.predict(X).max()
    np.testing.assert_allclose(belief.response.predict(belief.see(table).means), held.predict(table))


@pytest.mark.parametrize("unit", [1e-200, 1e100])
def test_a_column_in_extreme_units_gets_a_setting_in_its_range(unit):
    rows = np.random.default_rng(0).uniform(1, 2, (20, 2))
    model = KernelNetworkRegressor().fit(rows * [unit, 1], rows.sum(axis=1))
    assert 1 <= suggest(model, random_state=0).iloc[0, 0] / unit <= 2


def test_a_level_that_has_stopped_gaining_gives_way_to_untried_ones():
    rows = pd.DataFrame(product("ABCDEFGH", "pqrstu", "vwxyz"), columns=["ligand", "base", "solvent"])
    tried = pd.concat([rows[:30].sample(14, random_state=0), rows[30:120:15]]).index
    y = np.where(tried < 30, 60, 15) + np.random.default_rng(0).normal(0, 6, len(tried))
    model = EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(rows.loc[tried], y)
    batch = suggest(model, candidates=rows.drop(tried), n=5, random_state=0)
    assert batch["ligand"].isin([*"EFGH"]).sum() >= 2
