"""The fields under which an estimator's record holds its model, and the search that found it."""

from typing import Any

import numpy as np
import pandas as pd

from evokern._fitting.evolving import Evolution
from evokern._fitting.searching.resuming import Session
from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._likelihoods.ranges import Range
from evokern._model.blend import Blend
from evokern._model.model import FittedNetwork, Model
from evokern._model.rows import Rows
from evokern._storage.codec import Expectation, Expendable
from evokern._storage.records.expectations import Count, Flag, array, each, finite, mapping, not_negative, optional
from evokern._storage.records.networks import same_columns, suits
from evokern._storage.records.searches import STOP_REASON
from evokern._tables.schema import Schema
from evokern.kernels import Kernel

Fields = dict[str, Any]

MODEL: dict[str, Expectation] = {
    "schema": Schema,
    "blend": Blend,
    "classes": array(np.generic, None),
    "y_is_flat": Flag,
    "problem": Problem,
    "file_format": dict,
    "optimism": not_negative,
    "target_names": each(str),
    "noise": LearnedNoise,
    "rows": Rows,
    "whole": Problem,
    "kernel": Kernel,
    "alpha": not_negative,
    "solver": str,
    "kinds": mapping(str | int, str),
    "n_features_in": Count,
}
NETWORK: dict[str, Expectation] = {"jitter": not_negative, "candidate": Candidate, "centres": optional(Count)}
EVOLUTION: dict[str, Expectation] = {
    "finalists": each(Candidate),
    "leaderboard": pd.DataFrame,
    "history": pd.DataFrame,
    "stop_reason": STOP_REASON,
    "seed": Count,
    "cv": object,
    "session": Session,
}
# These take the place of all the above where targets were fitted one by one. `parts` are estimators.
LINKS: dict[str, Expectation] = {
    "parts": each(object, "targets"),
    "loadings": finite("targets", "targets"),
    "ranges": each(Range),
    "first": Count,
}


def model_fields(model: Model) -> Fields:
    fields = {
        "schema": model.schema,
        "blend": model.blend,
        "classes": model.classes,
        "y_is_flat": model.is_flat if model.classes is None else None,
        "problem": model.problem,
        "file_format": model.file_format,
        "optimism": model.optimism,
        "target_names": model.target_names or None,
        "noise": model.noise if model.classes is None else None,
        "rows": model.rows,
        "whole": model.whole,
        "kernel": model.best.candidate.kernel,
        "alpha": model.best.candidate.alpha,
        "solver": model.best.solver,
        "kinds": dict(zip(model.statistics.labels, model.statistics.kinds, strict=True)),
        "n_features_in": len(model.schema.kinds),
    }
    return {name: value for name, value in fields.items() if value is not None}


def model_from(fields: Fields, best: FittedNetwork, networks: list[FittedNetwork], is_classifier: bool) -> Model:
    schema, blend, problem = fields["schema"], fields["blend"], fields.get("problem")
    classes, is_flat = (fields["classes"], False) if is_classifier else (None, fields["y_is_flat"])
    others = {
        name: fields[name]
        for name in ("file_format", "optimism", "target_names", "noise", "rows", "whole")
        if name in fields
    }
    model = Model(schema, classes, is_flat, problem, best, tuple(networks), blend, **others)
    tables = [member.network.centres.table for member in blend.members] + ([problem.inputs.table] if problem else [])
    if not (
        fields["n_features_in"] == len(schema.kinds)
        and len(model.target_names) in (0, model.width)
        and (not model.rows or model.rows.actual.shape[1] == model.width)
        and (
            not model.whole or (same_columns(schema, model.whole.inputs.table) and model.whole.n_outputs == model.width)
        )
        and len(networks) == len(blend.members)
        and all(same_columns(schema, table) for table in tables)
        and suits(best.candidate.kernel, model.statistics)
        and model.width == (len(blend.inflation) if classes is None else len(classes))
        and is_classifier == (len(blend.inflation) == 0)
        and (not problem or (problem.targets.shape[1], problem.is_classification) == (model.width, is_classifier))
    ):
        raise TypeError("the parts of its model do not fit together")
    return model


def network_fields(network: FittedNetwork) -> Fields:
    return {"jitter": network.jitter, "candidate": network.candidate, "centres": network.centres}


def network_from(fields: Fields, arguments: Fields) -> FittedNetwork:
    """Files of release 0.1 have the loss, the transform and the centres only among the estimator's arguments."""
    objective = {name: arguments[name] for name in ("loss", "target_transform") if name in arguments}
    candidate = fields.get("candidate") or Candidate(fields["kernel"], fields["alpha"], **objective)
    centres = fields.get("centres", arguments.get("n_centers"))
    return FittedNetwork(candidate, fields["solver"], centres, fields["jitter"], fields["blend"], fields.get("rows"))


def evolution_fields(evolution: Evolution) -> Fields:
    session = Expendable(evolution.session, "the search's state, which warm_start needs")
    return {
        "finalists": evolution.finalists,
        "leaderboard": evolution.leaderboard,
        "history": evolution.history,
        "stop_reason": evolution.stop_reason,
        "seed": evolution.seed,
        "cv": Expendable(evolution.cv, "the argument cv"),
    } | ({"session": session} if evolution.session else {})


def evolution_from(fields: Fields) -> Evolution:
    evolution = Evolution(**{name: fields[name] for name in EVOLUTION if name in fields})
    statistics, finalists = fields["problem"].inputs.statistics, evolution.finalists
    if not (len(finalists) == len(evolution.leaderboard) > 0 and all(suits(c.kernel, statistics) for c in finalists)):
        raise TypeError("the parts of its search do not fit together")
    return evolution
