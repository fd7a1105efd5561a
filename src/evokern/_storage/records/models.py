"""Records for a fitted model, and for the estimator that holds it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evokern._fitting.evolving import Evolution
from evokern._gp.candidate import Candidate
from evokern._gp.network import Network
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._likelihoods.base import Likelihood
from evokern._likelihoods.noise_formula import PREDICTION
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.softmax import Softmax
from evokern._likelihoods.transforms import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.census import Census
from evokern._model.linked import Linked
from evokern._model.model import FittedNetwork, Model
from evokern._model.rows import Rows
from evokern._storage.codec import Expectation, Record, meets
from evokern._storage.records.arguments import ARGUMENTS
from evokern._storage.records.expectations import (
    Count,
    Flag,
    array,
    each,
    finite,
    floats,
    mapping,
    not_negative,
    optional,
    positive,
    strings,
)
from evokern._storage.records.networks import same_columns, suits
from evokern._tables.schema import Schema
from evokern._typing import Array


@dataclass(frozen=True, eq=False)
class Saved:
    """A fitted estimator of the class `kind`. One that searched has `evolutions`, and arguments for its networks."""

    kind: str
    arguments: dict[str, Any]
    model: Model
    feature_names: Array | None = None
    evolutions: dict[str, Evolution] = field(default_factory=dict)
    network_arguments: dict[str, Any] = field(default_factory=dict)


def _width(member: Member) -> int:
    """The number of targets or classes."""
    return len(member.response.unit if isinstance(member.response, TargetMap) else member.response.scale)


def _check_member(member: Member) -> bool:
    is_binary = isinstance(member.response, Softmax) and _width(member) == 2
    return member.network.n_outputs == len(member.amplitude) == (1 if is_binary else _width(member))


def _check_blend(blend: Blend) -> bool:
    width, responses = blend.actual.shape[1], {(type(each.response), _width(each)) for each in blend.members}
    if responses != {(TargetMap if blend.likelihoods else Softmax, width)} or len(blend.likelihoods) not in (0, width):
        return False
    positions = range(PREDICTION, len(blend.members[0].network.centres.statistics.kinds))
    ramps = [ramp for likelihood in blend.likelihoods for ramp in likelihood.variation.ramps]
    return len(blend.actual) > 0 and all(ramp.position in positions for ramp in ramps)


def _check_model(model: Model) -> bool:
    networks, problems = (model.best, *model.networks), (model.whole, model.problem)
    blends, is_classifier = [model.blend, *(each.blend for each in networks)], model.classes is not None
    tables = [member.network.centres.table for blend in blends for member in blend.members]
    return (
        len(model.networks) == len(model.blend.members)
        and len(model.target_names) in (0, model.width)
        and model.census.terms.max(initial=0) < len(model.schema.kinds)
        and all(same_columns(model.schema, table) for table in [*tables, *(each.inputs.table for each in problems)])
        and all(suits(each.candidate.kernel, model.statistics) for each in networks)
        and {(each.actual.shape[1], not each.likelihoods) for each in blends} == {(model.width, is_classifier)}
        and {(each.targets.shape[1], each.is_classification) for each in problems} == {(model.width, is_classifier)}
        and model.width == (model.rows.actual.shape[1] if model.classes is None else len(model.classes))
    )


def _linked_fields(model: Linked) -> dict[str, Any]:
    ranges = tuple(each.range for each in model.blend.likelihoods)
    return {name: ranges if name == "ranges" else getattr(model, name) for name in LINKED}


def linked(parts: tuple[Model, ...], first: int, rows: Rows, **others: Any) -> Linked:
    if not (
        all(type(part) is Model and part.classes is None and part.width == 1 for part in parts)
        and all(part.schema == parts[0].schema for part in parts)
        and 0 <= first < len(parts) == rows.actual.shape[1]
        and len(others["target_names"]) in (0, len(parts))
    ):
        raise TypeError("the parts of its model do not fit together")
    return Linked.of(tuple(parts), first=first, rows=rows, **others)


def check_saved(saved: Saved) -> bool:
    if not saved.evolutions:
        return True
    model, search = saved.model, saved.evolutions[""]
    model = model.parts[model.first] if isinstance(model, Linked) else model
    if (search.leaderboard["weight"] != 0).sum() != len(model.networks):
        raise TypeError("its leaderboard and its ensemble have different members")
    return all(suits(each.kernel, model.statistics) for each in search.finalists)


def _limit(value: Any, sizes: dict[str, int]) -> bool:
    return isinstance(value, float) or meets(value, floats("outputs"), sizes)


LINKED: dict[str, Expectation] = {
    "parts": each(Model, "targets"),
    "loadings": finite("targets", "targets"),
    "first": Count,
    "ranges": each(Range, "targets"),
    "rows": Rows,
    "target_names": each(str),
    "file_format": dict,
}

RECORDS = (
    Record(
        "member",
        Member,
        {
            "network": Network,
            "response": TargetMap | Softmax,
            "noise": not_negative,
            "amplitude": floats("outputs"),
            "lowest": _limit,
            "highest": _limit,
        },
        _check_member,
    ),
    Record(
        "blend",
        Blend,
        {
            "weights": finite("members"),
            "members": each(Member, "members"),
            "likelihoods": each(Likelihood, "targets"),
            "actual": floats("rows", "width"),
            "predicted": floats("rows", "width"),
            "row_weights": positive("rows"),
            "z_scores": floats("rows", "targets"),
        },
        _check_blend,
    ),
    Record(
        "rows",
        Rows,
        {
            "actual": floats("rows", "targets"),
            "predicted": floats("rows", "targets"),
            "z_scores": floats("rows", "targets"),
            "is_outlier": array(np.bool_, "rows", "targets"),
            "labels": optional(array(np.generic, "rows")),
            "is_sample": bool,
        },
    ),
    Record(
        "census",
        Census,
        {
            "terms": array(np.integer, "terms", None),
            "leads": array(np.integer, "terms"),
            "named": finite("terms"),
            "smoothed": finite("terms"),
            "anything": not_negative,
            "weight": not_negative,
            "share": not_negative,
        },
        lambda census: census.terms.shape[1] == 3 and set(census.leads) <= set(range(len(census.leads))),
    ),
    Record(
        "fitted network",
        FittedNetwork,
        {
            "candidate": Candidate,
            "solver": str,
            "centres": optional(Count),
            "jitter": not_negative,
            "blend": Blend,
            "rows": Rows,
        },
        lambda network: len(network.blend.members) == 1 and isinstance(network.candidate.alpha, float),
    ),
    Record(
        "model",
        Model,
        {
            "schema": Schema,
            "classes": optional(array(np.generic, None)),
            "is_flat": Flag,
            "target_names": each(str),
            "blend": Blend,
            "networks": each(FittedNetwork),
            "best": FittedNetwork,
            "optimism": not_negative,
            "census": Census,
            "noise": LearnedNoise,
            "rows": Rows,
            "whole": Problem,
            "problem": Problem,
            "has_all_rows": Flag,
            "file_format": dict,
        },
        _check_model,
    ),
    Record("linked model", Linked, LINKED, take=_linked_fields, build=linked),
    Record(
        "estimator",
        Saved,
        {
            "kind": str,
            "arguments": ARGUMENTS,
            "model": Model,
            "feature_names": optional(strings(None)),
            "evolutions": mapping(str, Evolution),
            "network_arguments": ARGUMENTS,
        },
        check_saved,
    ),
)
