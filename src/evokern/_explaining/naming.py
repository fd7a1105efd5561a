"""How the explanations name columns, targets, levels and amounts."""

import numpy as np

from evokern._model.census import Term
from evokern._model.model import Model
from evokern._tables.cells import from_days
from evokern.kernels._text.sentences import column_name


def column_names(model: Model) -> list[str]:
    return [column_name(label) for label in model.schema.labels or model.statistics.labels]


def term_name(model: Model, term: Term) -> str:
    names = column_names(model)
    return " \N{MULTIPLICATION SIGN} ".join(names[j] for j in term)


def target_names(model: Model) -> list[str]:
    """Of a regression."""
    stored = list(map(str, model.file_format.get("targets", model.target_names)))
    if len(stored) == model.width:
        return stored
    return ["the target"] if model.width == 1 else [f"target {position}" for position in range(model.width)]


def output_name(model: Model, output: int) -> str:
    """What a column of `Model.predict` holds."""
    return target_names(model)[output] if model.classes is None else f"the probability of “{model.classes[output]}”"


def value_name(model: Model, position: int, value: float, span: float = 0.0) -> str:
    """A column's value, with the digits that it takes to place it within a range of length `span`."""
    kind = model.schema.kinds[position]
    if kind == "category":
        return f"“{level}”" if (level := model.schema.levels[position][int(value)]) else "missing"
    if np.isnan(value):
        return "missing"
    if kind == "date":
        return str(np.datetime_as_string(from_days(np.array(value)), "D" if span > 5 else "m")).replace("T", " ")
    step = 10 ** (np.floor(np.log10(span or abs(value) or 1.0)) - 1)
    return _shortest(value if value == round(value) else round(value / step) * step, 10)


def amount(value: float) -> str:
    """To two significant digits."""
    return _shortest(float(f"{value:.2g}"), 2)


def share_name(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{int(0 < share < 0.0995)}%}"


def p_name(p: float) -> str:
    return "" if np.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def listed(names: list[str], most: int = 3, kind: str = "columns") -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more {kind}"]
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"


def _shortest(value: float, digits: int) -> str:
    return f"{value:.10g}" if abs(value) < 1e9 else f"{value:.{digits}g}"
