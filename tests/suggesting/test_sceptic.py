from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evokern import EvolvedKernelRegressor, KernelNetworkRegressor, suggest
from evokern._likelihoods.transforms import TargetMap
from evokern._suggesting import gains
from evokern._suggesting.beliefs import with_sceptic
from evokern._suggesting.goals import Goal
from evokern._suggesting.sceptic import Processes, tempered
from evokern._suggesting.spacing import Ruler
from evokern.search import AutoSearch

X = pd.DataFrame(stats.qmc.Halton(2, seed=0).random(24), columns=["a", "b"])
NEW = X[:6] * 0.9 + 0.07


def sceptic_of(rows, y, variants=8):
    model = KernelNetworkRegressor().fit(rows, y)
    beliefs = with_sceptic(
        model._model,
        model._model.problem,
        Ruler.over(model._encode(rows), np.zeros(2, bool)),
        variants,
        np.random.default_rng(0),
    )
    assert sum(each.weight for each in beliefs) == pytest.approx(1)
    return beliefs[-1], model._encode


def test_tempering_draws_from_the_posterior():
    rng, seen, deviations = np.random.default_rng(0), np.array([1.5, -1, 0]), np.array([0.1, 0.5, 100])
    draws = tempered(lambda z: stats.norm.logpdf(seen, z, deviations).sum(axis=1), rng.standard_normal((4000, 3)), rng)
    variances = 1 / (1 + deviations**-2)
    np.testing.assert_allclose(draws.mean(axis=0), seen * variances / deviations**2, atol=0.05)
    np.testing.assert_allclose(draws.var(axis=0), variances, rtol=0.1)


def test_the_kernel_and_the_evidence_are_the_textbook_ones():
    rng = np.random.default_rng(0)
    points, y = np.array([rng.random(9), rng.integers(3, size=9)]), rng.random((9, 1))
    processes, precisions = (
        Processes(rng.standard_normal((6, 10)), np.array([False, True]), np.zeros((2, 1, 1))),
        rng.uniform(1, 2, 9),
    )
    assert set(processes.is_rough) == {False, True}
    gaps = np.stack([np.abs(points[0] - points[0, :, None]), 0.5 * (points[1] != points[1, :, None])], axis=2)
    response, expected = processes.response(y), []
    for i, gram in enumerate(processes.prior(points, points)):
        r, shares = gaps / processes.widths[i], processes.shares[i]
        bells = (
            (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r) if processes.is_rough[i] else np.exp(-(r**2) / 2)
        )
        np.testing.assert_allclose(gram, 9 + processes.amplitudes[i] * (1 - shares + shares * bells).prod(axis=2))
        density = stats.multivariate_normal(cov=gram + np.diag(processes.noise[i] / precisions))
        expected.append(density.logpdf(response.encode(y)[:, i]) + 8 * response.log_jacobian(y)[:, i].mean())
    found = processes.log_evidence(points, y, precisions) - 4.5 * np.log(2 * np.pi)
    np.testing.assert_allclose(found, expected, rtol=1e-5)  # which allows for the jitter
    np.testing.assert_allclose(response.predict(response.encode(y)), np.tile(y, 6))


def test_each_target_has_its_own_columns_noise_and_skew():
    noise = 0.2 * np.random.default_rng(0).standard_normal(24)
    sceptic, encode = sceptic_of(X, np.c_[np.sin(6 * X["a"]), X["b"] + noise, -np.exp(5 * X["a"] * X["b"])], 16)
    predicted = sceptic.response.predict(sceptic.see(encode(NEW)).means).reshape(6, 16, 3).mean(axis=1)
    np.testing.assert_allclose(predicted[:, 0], np.sin(6 * NEW["a"]), atol=0.02)
    np.testing.assert_allclose(predicted[:, 2], -np.exp(5 * NEW["a"] * NEW["b"]), rtol=0.1)
    exact, noisy, _ = np.median(sceptic.noise.reshape(16, 3), axis=0)
    assert exact < 1e-3 < 0.05 < noisy
    assert (sceptic.response.scale[2::3] < 0).all()


@pytest.mark.parametrize("measure", ["improvement", "knowledge"])
def test_variants_gain_the_mean_of_what_each_would(measure, monkeypatch):
    monkeypatch.setattr(gains, "_DRAWS", 6000)
    sceptic, encode = sceptic_of(X[:7], np.c_[np.sin(4 * X["a"]), X["b"] ** 2][:7], 4)
    goal = Goal.read("max", ["gain", "cost"], np.array([[-np.inf, np.inf], [-np.inf, 0.4]]))

    def alone(own):
        response = {name: value[own] if np.ndim(value) else value for name, value in vars(sceptic.response).items()}
        arrays = {name: getattr(sceptic, name)[own] for name in ("noise", "rounding", "whitening", "whitened")}
        processes = replace(sceptic.processes, normals=sceptic.processes.normals[own])
        return replace(sceptic, response=TargetMap(**response), processes=processes, **arrays)

    def gain(belief):
        rng = np.random.default_rng(0)
        if measure == "knowledge":
            found = gains.Knowledge([belief], goal, encode(X[:1]), encode(X), np.array([1.0, 2]))
        else:
            found = gains.Improvement.over([belief], goal, encode(X[:7]), -np.ones((7, 2)), np.ones(2), 1, rng)
        return np.exp(found.given(encode(X[7:8]), rng)(encode(X[8:])).log_gains(1.0))

    each = np.mean([gain(alone(slice(start, start + 2))) for start in range(0, 8, 2)], axis=0)
    assert each.max() > 0.001
    np.testing.assert_allclose(gain(sceptic), each, atol=0.05 * each.max())


def test_units_change_nothing():
    y = np.sin(4 * X["a"]) + X["b"]
    (plain, encode), (scaled, their_encode) = sceptic_of(X, y), sceptic_of(X * [1e-6, 1e6], 1e9 * y + 1e12)
    np.testing.assert_allclose(
        scaled.see(their_encode(NEW * [1e-6, 1e6])).means, plain.see(encode(NEW)).means, atol=1e-4
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "wish",
    [
        {"goal": {"gain": "max"}, "constraints": "cost <= 0.5"},
        {"goal": {"gain": "max", "cost": "min"}},
        {"goal": {"gain": 1.5}},
        {"goal": {"flat": "max", "gain": "max"}},
        {"goal": "explore"},
    ],
)
def test_every_goal_on_a_table_with_levels_and_gaps(searched, wish):
    found = suggest(searched, bounds={"a": (0, 1), "b": (0, 1)}, random_state=0, **wish).iloc[0]
    assert np.isfinite(found["prediction_gain"])
    if "constraints" in wish:
        assert (found["salt"], found["a"], found["b"]) == (
            "KCl",
            pytest.approx(1, abs=0.05),
            pytest.approx(0.45, abs=0.06),
        )
    if wish["goal"] == {"gain": 1.5}:
        assert found["a"] + found["b"] + (found["salt"] == "KCl") == pytest.approx(1.5, abs=0.1)


@pytest.fixture(scope="module")
def searched():
    rows = X.assign(
        salt=["KCl", "NaCl", "NaCl", "KCl", "NaBr"] * 4 + ["KCl"] * 4, age=np.where(X.index % 5, X.index % 7, np.nan)
    )
    y = pd.DataFrame({"gain": X["a"] + X["b"] + (rows["salt"] == "KCl"), "cost": X["b"], "flat": 3.0})
    search = AutoSearch(generations=1, population_size=4)
    return EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(rows, y)
