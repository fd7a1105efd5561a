"""The distribution of a new observation: its quantiles, density, deviation and range all describe one thing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.integrate import cumulative_trapezoid, quad

from evokern import KernelNetworkRegressor, load, save
from evokern._fitting.building import Fit, assemble
from evokern._fitting.training import Training
from evokern._gp.candidate import Candidate
from evokern._gp.solvers.exact import Exact, fit_exactly
from evokern._likelihoods.base import Likelihood
from evokern._likelihoods.student import Student

RNG = np.random.default_rng(0)
X, NEW = RNG.random((120, 2)), RNG.random((50, 2))
Y = np.exp(np.sin(3 * X[:, 0]) + X[:, 1] + 0.15 * RNG.normal(size=120))
LEVELS = np.array([0.05, 0.25, 0.75, 0.95])


def blended(transforms, y=Y, **settings):
    """Equal shares of one kernel under each transform."""
    estimator = KernelNetworkRegressor(**settings).fit(X, y)
    model = estimator._model
    candidates = [Candidate(estimator.kernel_, target_transform=transform) for transform in transforms]
    fits = {i: Fit(each, Exact(), fit_exactly(model.problem, each)) for i, each in enumerate(candidates)}
    estimator._hold(assemble(Training.of(model), fits, np.full(len(fits), 1 / len(fits)), 0.0))
    return estimator


def density_along(model, row, grid):
    return np.exp(model.log_density(np.tile(row, (len(grid), 1)), grid))


@pytest.mark.parametrize("skew", [1.0, 0.6, 1.5])
def test_a_skewed_student_has_the_moments_and_quantiles_of_its_density(skew):
    shape = Student(6.0, skew)
    moments = [quad(lambda z, k=k: z**k * np.exp(shape.log_density(z)), -np.inf, np.inf)[0] for k in range(3)]
    assert_allclose(moments, [1, 0, shape.deviation**2], atol=1e-6)
    below = [quad(lambda z: np.exp(shape.log_density(z)), -np.inf, end)[0] for end in shape.quantile(LEVELS)]
    assert_allclose([below, shape.cdf(shape.quantile(LEVELS))], [LEVELS] * 2, atol=1e-6)
    assert_allclose(Student(6.0).mass(np.array([900.0]), np.array([901.0])), -np.diff(stats.t(6).sf([900, 901])))


@pytest.mark.parametrize(
    "make",
    [
        *(
            pytest.param(lambda each=each: KernelNetworkRegressor(target_transform=each).fit(X, Y), id=str(each))
            for each in (None, "log", "shifted_log", "sqrt", -1.0, 2.0)
        ),
        pytest.param(lambda: blended([None, "log", -1.0, "shifted_log"]), id="blend"),
        pytest.param(lambda: blended([None, "log"], target_range=(0.8, 9.5)), id="bounded"),
    ],
)
def test_the_density_integrates_to_one_and_to_the_level_of_each_quantile(make):
    model, grid = make(), 2 + np.sinh(np.linspace(-6, 6, 4001))
    for row in ([0.5, 0.5], [0.0, 0.0]):
        below = cumulative_trapezoid(density_along(model, row, grid), grid, initial=0)
        assert below[-1] == pytest.approx(1, abs=0.01)
        assert_allclose(np.interp(model.predict_quantiles([row], LEVELS)[0], grid, below), LEVELS, atol=0.01)
    assert_allclose(model.predict_quantiles(NEW, [0.1, 0.9]), model.predict_interval(NEW, 0.8))


def test_the_deviation_is_the_mixture_s_with_its_members_disagreement():
    model, far, grid = blended([None, "log", "sqrt"], y=Y + 3), [[1.3, 1.3]], np.linspace(-40, 60, 20001)
    density = density_along(model, far[0], grid) * (grid[1] - grid[0])
    mean, deviation = model.predict(far, return_std=True)
    assert density @ grid == pytest.approx(mean[0], rel=0.05)
    assert np.sqrt(density @ (grid - mean) ** 2) == pytest.approx(deviation[0], rel=0.1)


def test_counts_have_probabilities_and_whole_quantiles():
    counts = np.random.default_rng(1).poisson(np.maximum(8 * (X.sum(axis=1) - 1), 0))
    model = blended([None, "sqrt"], counts, target_range="auto")
    quantiles = model.predict_quantiles(NEW, LEVELS)
    assert model.predict(NEW).min() == quantiles.min() == 0
    assert_array_equal(quantiles, quantiles.round())
    for row, own in zip(NEW[:4], quantiles, strict=False):
        below = np.cumsum(density_along(model, row, np.arange(200)))
        assert below[-1] == pytest.approx(1, abs=1e-3)
        assert_array_equal(np.searchsorted(below, LEVELS), own)
    assert model.log_density(NEW[:1], [-1]) == -np.inf


def test_a_bound_that_observations_reach_holds_their_probability(tmp_path):
    y = np.clip(Y, None, 5.0)
    save(KernelNetworkRegressor(target_range=(None, 5)).fit(X, y), tmp_path / "model.evk")
    model, grid, row = load(tmp_path / "model.evk"), np.linspace(-5, 5 - 1e-9, 4000), [0.5, 0.9]
    at_bound = np.exp(model.log_density([row], [5.0]))[0]
    assert at_bound > 0.3
    assert cumulative_trapezoid(density_along(model, row, grid), grid)[-1] + at_bound == pytest.approx(1, abs=0.01)
    assert model.predict(NEW).max() == model.predict_interval(NEW).max() == 5


def test_several_targets_have_an_axis_and_add_their_log_densities():
    both = np.column_stack([Y, 1000 * Y])
    model, alone = (KernelNetworkRegressor(target_transform="log").fit(X, y) for y in (both, Y))
    assert model.predict_quantiles(NEW, LEVELS).shape == (50, 2, 4)
    assert model.predict_quantiles(NEW[:0], 0.5).shape == (0, 2, 1)
    assert_allclose(model.log_density(X, both), 2 * alone.log_density(X, Y) - np.log(1000), atol=1e-3)
    with pytest.raises(ValueError, match="y has 1 targets, but the model was fitted to 2"):
        model.log_density(X, Y)


@pytest.mark.parametrize("quantiles", [[0, 0.5], [5, 95], [], [[0.5]], "median", [np.nan]], ids=str)
def test_quantiles_are_shares(quantiles):
    with pytest.raises(ValueError, match="between 0 and 1"):
        KernelNetworkRegressor().fit(X, Y).predict_quantiles(NEW, quantiles)


@pytest.mark.parametrize(
    ("bounds", "message"),
    [((0, 2), "outside the target_range"), ((1, 1), "below its high"), ("counts", "must be"), ((0, np.nan), "must be")],
)
def test_a_range_that_cannot_hold_is_refused(bounds, message):
    with pytest.raises(ValueError, match=message):
        KernelNetworkRegressor(target_range=bounds).fit(X, Y)


def test_a_coverage_next_to_one_has_finite_ends():
    model = KernelNetworkRegressor(noise="auto").fit(X, Y)
    (low, high), usual = (model.predict_interval(NEW[:1], each)[0] for each in (1 - 1e-16, 0.9))
    assert -np.inf < low < usual[0] < usual[1] < high < np.inf


@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_the_score_does_not_depend_on_the_target_s_size(factor):
    scores = [KernelNetworkRegressor().fit(X[:20], y[:20]).score(X[20:], y[20:]) for y in (Y, factor * Y)]
    assert scores[1] == pytest.approx(scores[0])


def test_a_likelihood_of_another_shape_is_one_class(monkeypatch):
    class Normal(Likelihood):
        @classmethod
        def fit(cls, unseen, incumbent):
            return cls(inflation=incumbent.widening)

        def quantiles(self, latent, levels):
            return stats.norm.ppf(levels, self.mean(latent)[:, None], self.deviation(latent)[:, None])

        def probability(self, latent, low, high):
            return np.subtract(*stats.norm.cdf([[high], [low]], self.mean(latent), self.deviation(latent)))

        def log_density(self, latent, observed):
            return stats.norm.logpdf(observed, self.mean(latent), self.deviation(latent))

    monkeypatch.setattr("evokern._fitting.noise.calibrating.CHALLENGERS", (Normal,))
    model = blended([None, "log"]).update(X[:3] + 0.01, Y[:3])
    expected = stats.norm(*model.predict(NEW, return_std=True))
    assert_allclose(model.predict_interval(NEW).T, expected.interval(0.9))
    assert_allclose(model.log_density(NEW, Y[:50]), expected.logpdf(Y[:50]))
