"""What must be said of a column because others tell much the same."""

import numpy as np

from evokern._explaining.anova import training_rows
from evokern._explaining.dependence import determined_by, normal_scores, regressors
from evokern._explaining.naming import column_names, listed
from evokern._explaining.verdict import regression_p_value
from evokern._model.model import Model
from evokern._tables.table import ORDERED
from evokern._typing import Indices

_CHANCE = 0.05  # that any idle column is said to matter alone
_MOST_EXAMINED = 200


def inseparable_words(model: Model, sets: list[Indices]) -> dict[int, str]:
    """For the leading column of each set, which others it cannot be told apart from."""
    names, table = column_names(model), training_rows(model)[0]
    leads = np.array([positions[0] for positions in sets if table.kinds[positions[0]] in ORDERED], dtype=int)
    caveats = {
        int(leads[j]): f"is all but fixed by {listed([names[other] for other in leads[others]])}"
        for j, others in determined_by(table.values[:, leads]).items()
    }
    caveats |= {int(each[0]): f"moves with {listed([names[j] for j in each[1:]])}" for each in sets if len(each) > 1}
    return {j: f"; {names[j]} {relation}, so their effects cannot be told apart" for j, relation in caveats.items()}


def redundant_words(model: Model, idle: list[int], real: list[int]) -> dict[int, str]:
    """For each idle column that predicts the target alone, because it goes with columns that have a real effect."""
    problem, names, found = model.problem, column_names(model), {}
    designs, targets = regressors(problem.inputs.table, [*idle[:_MOST_EXAMINED], *real]), normal_scores(problem.targets)
    for j in (j for j in idle if j in designs):
        if regression_p_value(designs[j], targets, problem.weights) < _CHANCE / len(idle):
            links = {k: regression_p_value(designs[j], designs[k], problem.weights) for k in real if k in designs}
            if others := [names[k] for k in sorted(links, key=links.__getitem__) if links[k] < _CHANCE]:
                known = f"{listed(others)} {'are' if others[1:] else 'is'} known"
                found[j] = f"{names[j]} matters on its own, but adds nothing once {known}"
    return found
