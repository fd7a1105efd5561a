"""From the arguments of `suggest` to a region, its options and a goal."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from evokern._model.distribution import interval
from evokern._model.model import Model
from evokern._runtime.warning import warn
from evokern._suggesting.axes import checked_bounds, position_of, read_axes, schema_for
from evokern._suggesting.campaign import Campaign
from evokern._suggesting.constraints import read_constraints
from evokern._suggesting.designs import first_design
from evokern._suggesting.failures import Classify, Failures
from evokern._suggesting.goals import Goal
from evokern._suggesting.identities import identities
from evokern._suggesting.options import Options, Points, Rows
from evokern._suggesting.passing import Specification, read_tolerances
from evokern._suggesting.region import Region
from evokern._suggesting.spacing import Ruler
from evokern._tables.cells import to_levels
from evokern._tables.decoding import column_labels, stacked
from evokern._tables.descriptors import described, described_schema
from evokern._tables.inputs import RawInput
from evokern._tables.names import first_few
from evokern._tables.schema import Schema, input_names
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array, Floats, Indices

COVERAGE = 0.9
CHANCES = PASSING, FAILING = "probability_passing", "probability_failing"

_CANDIDATE_SLACK = 1e-6


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `suggest`, as they were given."""

    candidates: Any = None
    bounds: Any = None
    n: int = 1
    goal: Any = "max"
    constraints: Any = None
    tolerances: Any = None
    same: Any = None
    pending: Any = None
    failed: Any = None
    descriptors: Any = None

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or isinstance(self.n, bool) or int(self.n) < 1:
            raise ValueError(f"n must be a whole number from 1 up; got {self.n!r}.")

    def design(self, rng: np.random.Generator, targets: Sequence[str] = ()) -> pd.DataFrame:
        """Experiments that fill the space, for when there is no model. Limits on `targets` have to wait."""
        if self.candidates is not None:
            given = RawInput.of(self.candidates).frame
            schema, descriptors = described_schema(given, None, self.descriptors)
            region = self._region(schema, schema.encode(given), targets)[0]
        elif bounds := checked_bounds(self.bounds):
            if isinstance(self.descriptors, Mapping):  # a described column needs no bounds
                bounds = {
                    **bounds,
                    **{key: list(own.index) for key, own in self.descriptors.items() if key not in bounds},
                }
            schema, descriptors = described(schema_for(bounds, self.descriptors or ()), self.descriptors)
            region = replace(self, bounds=bounds)._region(schema, None, targets)[0]
        else:
            raise ValueError("Without a model, give bounds for every column, or candidates.")
        taken = stacked(self._rows("pending", region), self._rows("failed", region))
        options = self._options(region, taken)
        return options.frame(first_design(options, self.n, self._same(schema), taken, descriptors, rng))

    def campaign(self, model: Model, classify: Classify, rng: np.random.Generator, *, is_searched: bool) -> Campaign:
        problem, names, schema = model.whole, target_names(model), model.schema
        region, limits = self._region(schema, problem.inputs.table, names if model.classes is None else ())
        goal = (
            Goal.read(self.goal, names, limits) if model.classes is None else Goal.of_classes(self.goal, model.classes)
        )
        tolerances = read_tolerances(self.tolerances, schema)
        if tolerances.any() and not goal.is_passing:
            raise ValueError("Tolerances count toward the chance of passing, so they need the goal 'pass', and limits.")
        if self.candidates is None:
            region = _with_identities(region, problem.inputs.table)
        options = self._options(region, stacked(self._rows("pending", region), self._rows("failed", region)))
        failures = None
        if self.failed is not None and len(self.failed):
            seen = problem.inputs.table.take(problem.observations(np.arange(len(problem))).rows)
            failures = Failures.learn(schema, seen, _matched(self.failed, schema, "failed runs"), classify)
        specification, seed = Specification(model, goal.limits, tolerances), int(rng.integers(2**32))
        return Campaign(model, problem, is_searched, goal, options, self._same(schema), specification, failures, seed)

    def batch(self, campaign: Campaign, rng: np.random.Generator) -> Array:
        pending = self._rows("pending", campaign.options.region)
        choices = campaign.next_experiments(self.n, pending, rng)
        if campaign.is_blind:
            warn("All the results are the same, so these experiments only go where no run has been.")
        table = campaign.options.table(choices)
        if law := campaign.model.law:
            law.check(table.values, " That was to be suggested, so give bounds or constraints that rule it out.")
        tried = stacked(campaign.runs, pending, self._rows("failed", campaign.options.region))
        is_repeat = (campaign.ruler.neighbours(table, tried, _CANDIDATE_SLACK) > 0) | campaign.options.frame(
            choices
        ).duplicated()
        if is_repeat.any() and not campaign.goal.is_passing:
            warn(f"Nothing new is left to try: {is_repeat.sum()} of the {self.n} suggested would repeat an experiment.")
        return choices

    def _region(self, schema: Schema, runs: Table | None, targets: Sequence[str]) -> tuple[Region, Floats]:
        """With the targets' limits."""
        box, bounded = read_axes(self.bounds, schema, runs)
        levels = {  # first those of the axis, whose places are the points' coordinates
            position: list(dict.fromkeys([*to_levels(pd.Series(axis.labels)), *schema.levels[position]]))
            for position, axis in enumerate(box.axes)
            if axis.labels is not None
        }
        constraints, limits = read_constraints(self.constraints, input_names(schema), targets, levels)
        return Region(schema, box, bounded, constraints), limits

    def _same(self, schema: Schema) -> Indices:
        keys = [] if self.same is None else self.same if pd.api.types.is_list_like(self.same) else [self.same]
        return np.array([position_of(key, column_labels(schema), "same") for key in keys], dtype=np.intp)

    def _rows(self, role: str, region: Region) -> Table:
        if (rows := getattr(self, role)) is None or not len(rows):
            return region.table(np.empty((0, len(region.box.axes))))
        return region.schema.encode(_matched(rows, region.schema, f"{role} runs"))

    def _options(self, region: Region, taken: Table) -> Options:
        if self.candidates is None:
            return Points(region)
        given = _matched(self.candidates, region.schema, "candidates")
        rows = region.schema.encode(given)
        is_open = region.holds(rows, _CANDIDATE_SLACK)
        if len(taken) and len(rows):
            is_open &= (
                Ruler.over(stacked(rows, taken), region.box.is_log).neighbours(rows, taken, _CANDIDATE_SLACK) == 0
            )
        if is_open.sum() < self.n:
            rules = ("bounds", "constraints", "pending", "failed")
            stated = ", ".join(name for name in rules if getattr(self, name) is not None)
            reason = f": {stated} rule out {len(rows) - is_open.sum()} of {len(rows)}" if not is_open.all() else ""
            raise ValueError(f"Cannot choose {self.n} from {is_open.sum()} candidate(s){reason}.")
        options = Rows(region, given, rows, np.flatnonzero(is_open))
        groups = options.groups(self._same(region.schema))[options.left]
        if (sizes := np.bincount(groups)).max() < self.n:
            raise ValueError(
                f"Cannot choose {self.n} candidates with the same {self.same!r}: at most {sizes.max()} agree."
            )
        return replace(options, left=options.left[sizes[groups] >= self.n])


def with_predictions(campaign: Campaign, choices: Array) -> pd.DataFrame:
    """The inputs, then columns named as `evokern predict` names them, and the chances of passing and of failing."""
    model, table, frame = campaign.model, campaign.options.table(choices), campaign.options.frame(choices).copy()
    predicted, added = model.predict(table), dict[str, Array]()
    if model.classes is None:
        bounds = interval(model, table, COVERAGE)
        for target, name in enumerate(target_names(model)):
            parts = {"prediction": predicted[:, target], "lower": bounds[:, target, 0], "upper": bounds[:, target, 1]}
            added |= {part if model.width == 1 else f"{part}_{name}": values for part, values in parts.items()}
    else:
        added["prediction"] = model.classes[predicted.argmax(axis=1)]
        added |= {f"proba_{label}": column for label, column in zip(model.classes, predicted.T, strict=True)}
    if campaign.goal.is_passing:
        added[PASSING] = campaign.specification.probability(table)
    if campaign.failures:
        added[FAILING] = campaign.failing(choices)
    for label, values in added.items():
        while label in frame.columns:
            label += "_"
        frame[label] = values
    return frame


def read_specification(model: Model, limits: Any, tolerances: Any) -> Specification:
    schema, names = model.schema, target_names(model)
    levels = {position: schema.levels[position] for position, kind in enumerate(schema.kinds) if kind == "category"}
    constraints, ends = read_constraints(limits, input_names(schema), names, levels)
    if np.isinf(ends).all():
        raise ValueError(f"limits must have a limit on a target, such as '{names[0]} >= 80'; got {limits!r}.")
    return Specification(model, ends, read_tolerances(tolerances, schema), tuple(constraints))


def target_names(model: Model) -> list[str]:
    names = model.file_format.get("targets") or model.target_names
    return list(names or (["y"] if model.width == 1 else (f"y{target}" for target in range(model.width))))


def _with_identities(region: Region, runs: Table) -> Region:
    for found in identities(runs, input_names(region.schema)):
        if any(each.replaces(found) for each in region.constraints) or not region.box.span[found.positions].any():
            continue
        outcome = "The bounds and constraints rule that out, so these predictions are guesses."
        with suppress(ValueError):
            (narrower := replace(region, constraints=[*region.constraints, found])).sample(64, np.random.default_rng(0))
            region, outcome = narrower, "The suggestions keep to that, unless you give another constraint on that sum."
        warn(f"In every run {found.text}. {outcome}")
    return region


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
