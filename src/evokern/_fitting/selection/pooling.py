"""On a small table, one blend of the tuned finalists and of formulas sampled from the posterior."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from evokern._fitting.context import Context
from evokern._fitting.selection.leaderboard import presentable
from evokern._fitting.selection.ranking import Ranking
from evokern._fitting.selection.stacking import on_simplex, tempering
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer, has_evidence
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.transforms import TargetTransform
from evokern._model.census import NO_CENSUS, Census
from evokern._sampling.posterior import MOST_SETTINGS, Posterior, can_sample
from evokern._tables.table import Table
from evokern._typing import Floats

SAMPLING_WORK, _FEWEST_SECONDS = 20.0, 3.0
_DRAWN, _PROBES = 256, 128
_FADING = 32  # settings, over which the sampled formulas' prior falls to nothing
_OVERRULING = 8.0
_NEGLIGIBLE = 0.02
_SPREAD, _EVEN = 0.5, 0.1  # how much the members' disagreement and equal weights count, beside their mean


def is_sampled(problem: Problem, context: Context) -> bool:
    settings, search = context.settings, context.search
    is_free = settings.alpha is None and settings.solver in ("auto", "exact") and search.seconds >= _FEWEST_SECONDS
    return search.strategy._samples and is_free and has_evidence(problem, None) and can_sample(problem)


def pooled(ranking: Ranking, problem: Problem, context: Context) -> tuple[Ranking, Census]:
    """The two kinds share the blend by their evidence."""
    if not is_sampled(problem, context) or ranking.rows[0] < len(problem):
        return ranking, NO_CENSUS
    posterior, size = Posterior(problem, context.settings.target_transform), len(problem) * problem.n_outputs
    lead = size * math.log(min(result.score for result in ranking.results) + 1e-300) - posterior.nats
    fading = min((MOST_SETTINGS - len(problem.distinct[0])) / _FADING, 1.0)
    weight, share = fading * expit([lead + _OVERRULING, lead / tempering(len(problem))])
    census = replace(posterior.census, weight=float(weight), share=float(share))
    if share < _NEGLIGIBLE:
        return ranking, replace(census, share=0.0)

    probes, tuned = _probes(problem), np.flatnonzero(ranking.weights)
    drawn, fits = posterior.drawn(_DRAWN, probes), [fit_exactly(problem, ranking.results[i].candidate) for i in tuned]
    predictions = np.array(
        [fit.response.predict(fit.network.outputs(probes)) for fit in fits]
        + [problem.target_map(transform).decode(outputs) for _, transform, outputs in drawn]
    )
    weights = np.append((1 - share) * ranking.weights[tuned], np.full(len(drawn), share / len(drawn)))
    departures = _departures(predictions, weights, problem)
    is_drawn = np.arange(len(weights)) >= len(tuned)
    weights = _summary(np.column_stack([departures, is_drawn - share]), context.search.max_members)

    holds = np.array([found.variances > 0 for found, _, _ in drawn])
    oddities = np.abs(holds - holds.mean(axis=0)).sum(axis=1) + 0.01 * (departures[is_drawn] ** 2).sum(axis=1)
    typical = int(oddities.argmin() if context.search.max_members > 1 else weights[is_drawn].argmax())
    is_ahead = weight > 0.5 if context.search.max_members > 1 else weights[is_drawn].any()
    chosen = list(dict.fromkeys([typical] * int(is_ahead) + np.flatnonzero(weights[is_drawn]).tolist()))
    results, spread = list(ranking.results), np.zeros(len(ranking.results))
    spread[tuned] = weights[~is_drawn]
    for index in chosen:
        candidate = replace(posterior.candidate(*drawn[index][:2]), tuning_steps=1)
        result = Scorer(problem)(presentable(candidate, problem.inputs.statistics, keep_alpha=False))
        assert result is not None
        results.append(replace(result, score=math.exp(posterior.nats / size)))
    spread, first = np.append(spread, weights[is_drawn][chosen]), len(ranking.results) * int(is_ahead)
    order = sorted(range(len(results)), key=lambda index: (index != first, results[index].score))
    return Ranking([results[index] for index in order], [len(problem)] * len(order), spread[order]), census


def recounted(census: Census, problem: Problem, transform: TargetTransform) -> Census:
    """For more rows. The sampled formulas keep their standing against the tuned ones."""
    counted = Posterior(problem, transform).census if len(census.terms) and can_sample(problem) else NO_CENSUS
    return replace(counted, weight=census.weight * bool(len(counted.terms)), share=census.share)


def _probes(problem: Problem) -> Table:
    """Settings that the runs might have had: each column's values, in an order of its own."""
    table = problem.inputs.table.take(np.arange(_PROBES) % len(problem))
    return replace(table, values=np.random.default_rng(0).permuted(table.values, axis=0))


def _departures(predictions: Floats, weights: Floats, problem: Problem) -> Floats:
    """Of each member from the blend, in what it predicts and in how far that is from the others."""
    low, high = problem.targets.min(axis=0), problem.targets.max(axis=0)
    values = ((predictions - low) / (high - low)).clip(-0.25, 1.25).reshape(len(weights), -1)
    values = values - weights @ values
    values /= np.sqrt(weights @ (values**2).sum(axis=1)) + 1e-300
    return np.hstack([values, _SPREAD * (np.abs(values) - weights @ np.abs(values))])


def _summary(departures: Floats, count: int) -> Floats:
    """Weights on at most `count` members, whose departures cancel (herding: Chen, Welling and Smola 2010)."""
    errors = departures @ departures.T
    errors += np.diag(_EVEN * errors.diagonal() + 1e-12)
    weights, members = np.zeros(len(errors)), [int(errors.diagonal().argmin())]
    while True:
        weights[members] = on_simplex(errors[np.ix_(members, members)])
        if len(members) >= min(count, len(errors)):
            return weights
        pulls, left = errors @ weights, weights @ errors @ weights
        gains = (left - pulls) / np.sqrt(np.maximum(errors.diagonal() - 2 * pulls + left, 1e-300))
        gains[members] = -np.inf
        members.append(int(gains.argmax()))
