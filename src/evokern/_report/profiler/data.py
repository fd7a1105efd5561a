"""What the profiler's template and scripts are given: the factors, the runs and their region, and the model."""

import base64
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from evokern._explaining.importance import importances
from evokern._explaining.mixtures import mixture_in
from evokern._explaining.naming import column_names, target_names
from evokern._exporting.models import as_given, inputs_of
from evokern._lowering.vectors import CannotLower
from evokern._model.model import Model
from evokern._model.runs import observed
from evokern._report.profiler.lowering import COVERAGE, listed, lowered, stored_size
from evokern._tables.table import ORDERED
from evokern._typing import Floats

_SCRIPTS = "program", "distributions", "region", "charts", "profiler"
_MOST_NUMBERS = 1_000_000  # about 8 MB of page, and a few milliseconds for each prediction
_MOST_FACTORS, _MOST_RUNS = 24, 300
_MARGIN = 1.1  # the region reaches this much further from its centre than the farthest run does
_THINNEST = 1e-2  # of a column's range: the least deviation of the region in any direction, for a mixture's rounding


class Profiler(NamedTuple):
    """Without `data` there is none, and `notes` say why."""

    notes: list[str]
    data: dict[str, Any] | None = None

    @property
    def script(self) -> Markup:
        return Markup(_script())

    @property
    def digest(self) -> Markup:
        """By which the page's security policy allows this script and no other."""
        return Markup(f"sha256-{base64.b64encode(sha256(_script().encode()).digest()).decode()}")


def profiler_of(model: Model) -> Profiler:
    is_regression = model.classes is None
    with_noise = (
        is_regression and sum(len(each.network.noise) ** 2 for each in model.blend.members) < 1.6 * _MOST_NUMBERS
    )
    try:
        program, noises = lowered(model, with_noise=with_noise)
    except CannotLower as error:
        return Profiler([f"This page has no profiler, because a browser cannot compute {error}."])
    if (size := stored_size(program)) > _MOST_NUMBERS:
        return Profiler([f"This page has no profiler, because the model holds {size:,} numbers, too many for a page."])

    table = model.whole.inputs.table
    rows, mixture = as_given(model, table), mixture_in(table)
    usable = [j for j, kind in enumerate(table.kinds) if kind in (*ORDERED, "category") and _varies(rows[:, j])]
    ranked = np.array(usable, dtype=int)[np.argsort(-importances(model.blend)[usable], kind="stable")].tolist()
    shown, notes = usable, []
    if len(usable) > _MOST_FACTORS:
        shown = sorted({*ranked[:_MOST_FACTORS], *(mixture.positions.tolist() if mixture else ())})
        notes.append(
            f"These are the {len(shown)} most important of {len(usable):,} columns. The others are held still."
        )
    if not shown:
        return Profiler(["This page has no profiler, because no number or category varies."])
    if is_regression and not with_noise:
        notes.append("There are no intervals or chances here, because with so many rows they would not fit in a page.")
    numbers = [j for j in shown if table.kinds[j] in ORDERED]
    ellipsoid, start = _ellipsoid(rows, numbers)
    runs, outputs = _outputs(model, rows)
    data = {
        "program": listed(program, rows),
        "isClassifier": not is_regression,
        "coverage": COVERAGE,
        "factors": _factors(model, rows, shown),
        "outputs": [output | {"noise": noise} for output, noise in zip(outputs, noises, strict=True)],
        "window": sorted(ranked[:_MOST_FACTORS], key=lambda j: j not in numbers)[:2],
        "runs": _plain(runs),
        "start": _plain(start),
        "mixture": mixture and {"positions": mixture.positions.tolist(), "total": mixture.total},
        "ellipsoid": ellipsoid,
    }
    return Profiler(notes, data)


def _varies(values: Floats) -> bool:
    return len(np.unique(values)) > 1


def _factors(model: Model, rows: Floats, shown: list[int]) -> list[dict[str, Any]]:
    names, inputs, factors = column_names(model), inputs_of(model), list[dict[str, Any]]()
    for j in shown:
        values, factor = rows[:, j], {"name": names[j], "position": j, "levels": None}
        low, high, has_gap = float(np.nanmin(values)), float(np.nanmax(values)), bool(np.isnan(values).any())
        if (named := inputs[j].levels) is not None or low == high:  # a number with one value varies by its gaps
            codes = enumerate(named) if named is not None else [(low, f"{low:g}")]
            levels = [{"code": code, "name": name, "wasRun": bool(code in values)} for code, name in codes]
            factors.append(
                factor | {"levels": levels + [{"code": None, "name": "(missing)", "wasRun": True}] * has_gap}
            )
            continue
        is_whole, is_date = set(values[~np.isnan(values)]) == {0, 1}, inputs[j].kind == "date"
        step = 1.0 if is_whole or (is_date and high - low > 5) else 10 ** np.floor(np.log10((high - low) / 100))
        factors.append(factor | {"low": low, "high": high, "step": step, "isWhole": is_whole, "isDate": is_date})
    return factors


def _ellipsoid(rows: Floats, positions: list[int]) -> tuple[dict[str, Any], Floats]:
    """One around the runs, shaped by their covariance; and of the most complete runs, the nearest to its centre."""
    centre = np.nanmean(rows[:, positions], axis=0)
    filled = np.where(np.isnan(rows[:, positions]), centre, rows[:, positions])
    spans = np.where((spans := np.ptp(filled, axis=0)) > 0, spans, 1.0)
    offsets = (filled - centre) / spans
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(rows))
    axes = directions / np.sqrt(np.maximum(variances, _THINNEST**2))
    reaches = np.linalg.norm(offsets @ axes, axis=1)
    nearest = np.lexsort([reaches, np.isnan(rows).sum(axis=1)])[0]
    start = rows[nearest].copy()
    start[positions] = filled[nearest]
    scaled = axes.T / spans / (_MARGIN * reaches.max() or 1.0)
    return {"positions": positions, "centre": centre.tolist(), "axes": scaled.tolist()}, start


def _outputs(model: Model, rows: Floats) -> tuple[Floats, list[dict[str, Any]]]:
    """Some of the runs, and for each target, which of them measured it and what they found."""
    if model.classes is not None:
        return _some(rows), [{"name": str(name)} for name in model.classes]
    seen = [observed(model, target) for target in range(model.width)]
    settings = [_some(as_given(model, each.table)) for each in seen]
    stacked = np.vstack(settings)
    _, first, places = np.unique(stacked.view(np.int64), axis=0, return_index=True, return_inverse=True)
    owned = np.split(places.ravel(), np.cumsum([len(each) for each in settings])[:-1])
    return stacked[first], [
        {"name": name, "low": float(each.values.min()), "high": float(each.values.max())}
        | {"runs": list(zip(own.tolist(), _some(each.values).tolist(), strict=True))}
        for name, each, own in zip(target_names(model), seen, owned, strict=True)
    ]


def _some(rows: Floats) -> Floats:
    return np.ascontiguousarray(rows[:: -(-len(rows) // _MOST_RUNS)])


def _plain(values: Floats) -> list[Any]:
    """With null for a gap, since JSON has no NaN."""
    return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]


@cache
def _script() -> str:
    parts = (files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return '"use strict";\n' + "\n".join(parts)
