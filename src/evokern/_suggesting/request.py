"""From the arguments of `suggest` to a region, its options and a goal."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evokern._model.distribution import interval
from evokern._model.model import Model
from evokern._runtime.warning import warn
from evokern._suggesting.axes import checked_bounds, read_axes, schema_for
from evokern._suggesting.campaign import RUN_SLACK, Campaign
from evokern._suggesting.constraints import read_constraints
from evokern._suggesting.goals import Goal
from evokern._suggesting.options import Options, Points, Rows
from evokern._suggesting.region import Region
from evokern._suggesting.spacing import Ruler, first_design
from evokern._tables.decoding import column_labels, stacked
from evokern._tables.inputs import RawInput
from evokern._tables.names import first_few
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array

COVERAGE = 0.9

_CANDIDATE_SLACK = 1e-6
_MOST_PARTS = 50


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `suggest`, as they were given."""

    candidates: Any = None
    bounds: Any = None
    n: int = 1
    goal: Any = "max"
    constraints: Any = None
    pending: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or isinstance(self.n, bool) or int(self.n) < 1:
            raise ValueError(f"n must be a whole number from 1 up; got {self.n!r}.")

    def design(self, rng: np.random.Generator) -> pd.DataFrame:
        """Experiments that fill the space, for when there is no model."""
        if self.candidates is not None:
            given = RawInput.of(self.candidates).frame
            schema = Schema.infer(given)
            known = schema.encode(given)
        elif bounds := checked_bounds(self.bounds):
            schema, known = schema_for(bounds), None
        else:
            raise ValueError("Without a model, give bounds for every column, or candidates.")
        linear, _ = read_constraints(self.constraints, _input_names(schema), ())
        region = Region(schema, *read_axes(self.bounds, schema, known), linear)
        options = self._options(region)
        return options.frame(first_design(options, self.n, self._pending(region), rng))

    def campaign(self, model: Model, *, is_searched: bool) -> Campaign:
        problem, names = model.whole, target_names(model)
        linear, limits = read_constraints(self.constraints, _input_names(model.schema), names)
        region = Region(model.schema, *read_axes(self.bounds, model.schema, problem.inputs.table), linear)
        if self.candidates is None:
            _point_out_mixture(region, problem.inputs.table)
        return Campaign(model, problem, is_searched, Goal.read(self.goal, names, limits), region, self._options(region))

    def experiments(self, campaign: Campaign, rng: np.random.Generator) -> pd.DataFrame:
        return with_predictions(campaign, campaign.next_experiments(self.n, self._pending(campaign.region), rng))

    def _pending(self, region: Region) -> Table:
        if self.pending is None or not len(self.pending):
            return region.table(np.empty((0, len(region.axes))))
        return region.schema.encode(_matched(self.pending, region.schema, "pending"))

    def _options(self, region: Region) -> Options:
        if self.candidates is None:
            return Points(region)
        given = _matched(self.candidates, region.schema, "candidates")
        rows, pending = region.schema.encode(given), self._pending(region)
        is_open = region.holds(rows, _CANDIDATE_SLACK)
        if len(pending) and len(rows):
            is_open &= Ruler.over(stacked(rows, pending)).nearest(rows, pending) > _CANDIDATE_SLACK
        if is_open.sum() < self.n:
            stated = ", ".join(name for name in ("bounds", "constraints", "pending") if getattr(self, name) is not None)
            reason = f": {stated} rule out {len(rows) - is_open.sum()} of {len(rows)}" if not is_open.all() else ""
            raise ValueError(f"Cannot choose {self.n} from {is_open.sum()} candidate(s){reason}.")
        return Rows(given, rows, np.flatnonzero(is_open))


def with_predictions(campaign: Campaign, choices: Array) -> pd.DataFrame:
    """The inputs, then columns named as `evokern predict` names them."""
    model, table, frame = campaign.model, campaign.options.table(choices), campaign.options.frame(choices).copy()
    predicted, bounds = model.predict(table), interval(model, table, COVERAGE)
    for target, name in enumerate(target_names(model)):
        parts = {"prediction": predicted[:, target], "lower": bounds[:, target, 0], "upper": bounds[:, target, 1]}
        for part, values in parts.items():
            label = part if model.width == 1 else f"{part}_{name}"
            while label in frame.columns:
                label += "_"
            frame[label] = values
    return frame


def target_names(model: Model) -> list[str]:
    names = model.file_format.get("targets") or model.target_names
    return list(names or (["y"] if model.width == 1 else (f"y{target}" for target in range(model.width))))


def _point_out_mixture(region: Region, runs: Table) -> None:
    """Runs whose parts always have one sum say nothing of experiments that break it."""
    varied = np.flatnonzero((np.array(runs.kinds) == "number") & (np.ptp(runs.values, axis=0) > 0))
    if not 2 <= len(varied) < min(len(runs) - 2, _MOST_PARTS):
        return
    values = runs.values[:, varied]
    scales = values.std(axis=0)
    steadiest = np.linalg.svd((values - values.mean(axis=0)) / scales, full_matrices=False)[2][-1]
    parts = varied[np.abs(steadiest) > 0.05]
    totals = runs.values[:, parts].sum(axis=1)
    is_steady = np.ptp(totals) < RUN_SLACK * np.ptp(runs.values[:, parts], axis=0).max()
    is_stated = any(each.coefficients[parts].all() for each in region.constraints)
    if is_steady and not is_stated and region.span[parts].any():
        text = " + ".join(_input_names(region.schema)[part] for part in parts)
        warn(f"In every run {text} = {totals.mean():.3g}. Give that as a constraint if the next must keep to it.")


def _input_names(schema: Schema) -> list[str]:
    return list(schema.names or (f"x{position}" for position in range(len(schema.kinds))))


def _matched(rows: Any, schema: Schema, role: str) -> pd.DataFrame:
    """The model's columns, by name where both have names. Others, such as predictions, are dropped."""
    if isinstance(rows, Mapping) or (isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows)):
        rows = pd.DataFrame(rows)
    given, labels = RawInput.of(rows), column_labels(schema)
    missing = [
        label
        for label, kind in zip(labels, schema.kinds, strict=True)
        if label not in given.frame.columns and kind not in LEFT_OUT
    ]
    if given.is_frame and not missing:
        return given.frame.reindex(columns=labels)
    if given.names and schema.names:
        raise ValueError(f"The {role} lack columns that are needed: {first_few(list(map(repr, missing)))}.")
    if given.frame.shape[1] != len(labels):
        raise ValueError(f"The {role} have {given.frame.shape[1]} columns, and {len(labels)} are expected.")
    return given.frame.set_axis(labels, axis=1)
