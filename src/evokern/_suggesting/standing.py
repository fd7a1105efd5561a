"""Where a campaign stands: its best runs, its optimum, the reason for each suggestion, and what is left to gain."""

import numpy as np

from evokern._model.distribution import mean_and_deviation
from evokern._suggesting.campaign import APART, PENALTY, SAME, Campaign
from evokern._suggesting.forecasts import Given
from evokern._suggesting.gains import front
from evokern._tables.cells import to_levels
from evokern._tables.decoding import column_labels, stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices

_WORTH_SHARE = 0.02  # of the range of the results
_DRAWS, _HOPEFULS = 512, 96


def best_runs(campaign: Campaign) -> Indices:
    """Of those within the region and the limits, as measured: the best, the front of several aims, or all that pass."""
    rows = np.flatnonzero(campaign.is_inside & campaign.goal.is_met(campaign.measured))
    if campaign.goal.is_passing:
        return rows[np.argsort(-campaign.specification.probability(campaign.runs.take(rows)), kind="stable")]
    return rows[front(campaign.goal.utilities(campaign.measured[rows]))]


def optimum(campaign: Campaign, aim: int, batch: Array, rng: np.random.Generator) -> Array:
    """The choice whose prediction best meets one aim, within the limits and unlikely to fail if any is.

    The search is not exhaustive, so the `batch` competes too.
    """
    goal, spans = campaign.goal, campaign.spans

    def score(choices: Array) -> Floats:
        table, failing = campaign.options.table(choices), campaign.failing(choices)
        if goal.is_passing:
            return np.log(campaign.specification.probability(table, 32) * (1 - failing) + 1e-300)
        predicted = campaign.model.predict(table)
        excess = (goal.excess(predicted) / spans).sum(axis=1) + np.maximum(failing - 0.5, 0)
        utilities = goal.utilities(predicted)[:, aim] / spans[goal.aims[aim]]
        return np.where(excess > 0, -PENALTY * (1 + excess), np.arcsinh(utilities))

    choices = np.concatenate(
        [batch, campaign.options.rounded(campaign.options.shortlist(score, campaign.runs, 1, rng))]
    )
    return choices[[score(choices).argmax()]]


def worth_having(campaign: Campaign) -> Floats:
    """For each target, the least gain that counts: one that stands out of the noise, and is not trifling."""
    noises = np.zeros(len(campaign.spans))
    for belief in campaign.beliefs:
        slopes = np.median(belief.response.slope(belief.see(campaign.runs).means), axis=0)
        noises += belief.weight * np.median((slopes * np.sqrt(belief.noise)).reshape(-1, len(noises)), axis=0)
    return np.maximum(noises, _WORTH_SHARE * np.ptp(campaign.measured, axis=0))


def chance_of_gain(campaign: Campaign, batch: Array, rng: np.random.Generator) -> float:
    """That some setting is truly within the limits, and beats each such run in some aim by what is `worth_having`."""
    goal, options, measure = campaign.goal, campaign.options, campaign.measure(1, rng)
    choices = np.concatenate([batch, options.sample(1024, rng)])
    choices = choices[(campaign.failing(choices) <= 0.5) | (np.arange(len(choices)) < len(batch))]
    table, margins = options.table(choices), worth_having(campaign)[goal.aims]
    with np.errstate(all="ignore"):
        gains = measure.given(table.take(slice(0)), rng)(table).log_gains(1.0)
        if goal.is_passing:
            gains = campaign.specification.probability(table, 16)
        rows = np.union1d(np.arange(min(len(batch), _HOPEFULS)), np.argsort(-gains)[:_HOPEFULS])
        both, chance = stacked(measure.rivals, table.take(rows)), 0.0
        for belief in campaign.beliefs:
            given, outputs = Given(belief, both), len(belief.noise)
            normals = rng.standard_normal((outputs, len(both), max(_DRAWS * len(goal.limits) // outputs, 1)))
            drawn = belief.response.predict(given.rows.means[:, None] + (given.root @ normals).transpose(1, 2, 0))
            runs, new = np.split(drawn.reshape(len(both), -1, len(goal.limits)), [len(measure.rivals)])
            beats = (goal.utilities(new)[:, None] > goal.utilities(runs) + margins).any(axis=-1) | ~goal.is_met(runs)
            chance += belief.weight * np.any(np.all(beats, axis=1) & goal.is_met(new), axis=0).mean()
    return chance


def reasons(campaign: Campaign, batch: Array) -> list[str]:
    """A few words on each experiment."""
    model, goal, table = campaign.model, campaign.goal, campaign.options.table(batch)
    if goal.is_passing and not campaign.is_blind:
        is_repeat, aim = (
            campaign.ruler.neighbours(table, campaign.runs, SAME) > 0,
            "pass" if model.classes is None else "succeed",
        )
        ways = [f"likeliest to {aim}", *[f"another way to {aim}"] * (len(batch) - 1)]
        return np.where(is_repeat, "repeats a run", ways).tolist()
    if model.classes is not None:
        return ["little is known here"] * len(batch)
    predicted, deviations = mean_and_deviation(model, table)
    at_runs, best = model.predict(campaign.runs), best_runs(campaign)
    rivals = goal.utilities(at_runs[campaign.is_inside & goal.is_met(at_runs)])
    is_ahead = np.all(np.any(goal.utilities(predicted)[:, None] > rivals, axis=2), axis=1) & goal.is_met(predicted)
    is_near = campaign.ruler.neighbours(table, campaign.runs.take(best), 4 * APART) > 0
    is_repeat = campaign.ruler.neighbours(table, campaign.runs, SAME) > 0
    usual = np.median(mean_and_deviation(model, campaign.runs)[1], axis=0)
    is_unsure = np.any((deviations > 1.5 * usual)[:, goal.concerned], axis=1)

    def reason(row: int, new_level: str | None) -> str:
        if is_repeat[row]:
            return "repeats a run"
        if new_level:
            return f"first try of {new_level}"
        if campaign.is_blind or goal.is_exploring:
            return "little is known here"
        if is_ahead[row]:
            return "predicted to beat the best" if len(rivals) else "predicted to meet the limits"
        return "refines the best run" if is_near[row] else "unknown, may win" if is_unsure[row] else "close contender"

    return [reason(row, level) for row, level in enumerate(_new_levels(campaign, table, batch))]


def _new_levels(campaign: Campaign, table: Table, batch: Array) -> list[str | None]:
    found: list[str | None] = [None] * len(table)
    frame, labels = campaign.options.frame(batch), column_labels(campaign.model.schema)
    for position in np.flatnonzero(np.array(table.kinds) == "category"):
        levels = to_levels(frame.iloc[:, position])
        for row in np.flatnonzero(~np.isin(table.values[:, position], campaign.runs.values[:, position])):
            found[row] = levels[row] or f"no {labels[position]}"
    return found
