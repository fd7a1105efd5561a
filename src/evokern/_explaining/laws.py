"""What a model says of the law that it was given."""

import math
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from evokern._explaining.importance import importances
from evokern._explaining.naming import column_names, listed
from evokern._laws.constants import constants_table, equation_of_law, loose_constants
from evokern._laws.misses import missed_columns
from evokern._laws.writing import Equation
from evokern._model.model import Model
from evokern._tables.names import first_few

_MISSED: WeakKeyDictionary[Model, list[int]] = WeakKeyDictionary()


def constants_of(model: Model) -> pd.DataFrame:
    if model.law is None:
        raise ValueError("This model has no law, and so no constants. Fit one with law=, or see describe_equation().")
    table = constants_table(model.law, model.problem)
    table.attrs["verdict"] = law_verdict(model)
    return table


def missed_by_law(model: Model) -> list[str]:
    assert model.law
    if model not in _MISSED:
        _MISSED[model] = missed_columns(model.law, model.problem, np.argsort(-importances(model.blend)).tolist())
    return [column_names(model)[position] for position in _MISSED[model]]


def is_kernel_idle(model: Model) -> bool:
    """Whether a law has left it only noise to describe."""
    return model.law is not None and not missed_by_law(model)


def law_as_equation(model: Model) -> Equation:
    assert model.law
    return equation_of_law(model.law, model.problem)


def law_verdict(model: Model) -> str:
    if missed := missed_by_law(model):
        return (
            f"The law misses something along {listed(missed, 4)}. The predictions make up for it near the runs, but"
            " the constants are less sure than their errors say."
        )
    return "The law misses nothing that these rows can tell from noise."


def law_remark(model: Model) -> str:
    """How the constants were fitted."""
    assert model.law
    method = (
        "least squares on logs, which suits noise in proportion to the target"
        if model.law.is_logged
        else "least squares"
    )
    learned = ", with each row weighted by its noise" if model.noise.trust is not None else ""
    loose = loose_constants(model.law, model.problem)
    unknown = f" These rows cannot tell the values of {first_few(loose)}, since others fit as well." if loose else ""
    return f"The constants come from {method}{learned}. Their errors take the law as right.{unknown}"


def constant_rows(constants: pd.DataFrame) -> list[tuple[str, str, str, str]]:
    """Each name, estimate, standard error and interval, down to the error's second digit."""
    rows = []
    for name, estimate, std, low, high in constants.itertuples():
        if not np.isfinite(std):
            rows.append((name, f"{estimate:.4g}", "unknown", "any value"))
            continue
        last = math.floor(math.log10(max(std, 1e-9 * abs(estimate), 1e-300))) - 1
        shown = [_down_to(value, last) for value in (estimate, std, low, high)]
        rows.append((name, shown[0], shown[1], f"{shown[2]} to {shown[3]}"))
    return rows


def _down_to(value: float, place: int) -> str:
    if -9 <= place <= 5:
        return f"{round(value, -place):.{max(-place, 0)}f}"
    return f"{value:.{max(math.floor(math.log10(abs(value))) - place, 0)}e}" if value else "0"
