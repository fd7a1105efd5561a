"""The migration from format 1. Nothing else in evokern knows that there was an earlier format.

Each record that has changed is read with its old fields, and built as today's value. The earliest files of that format
also lack the training rows of a given kernel, and hold scores that the default search no longer gives.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evokern._fitting.folds import split_rows, validation_for
from evokern._fitting.searching.resuming import Session
from evokern._gp.noise import LearnedNoise
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.solvers.exact import Exact
from evokern._gp.validation import Validation
from evokern._likelihoods.base import Likelihood
from evokern._likelihoods.counts import Counts, NegativeBinomial
from evokern._likelihoods.empirical import Empirical
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.noise_formula import NoiseFormula
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.student import Student
from evokern._likelihoods.transforms import TargetMap
from evokern._model.model import FittedNetwork
from evokern._model.rows import Rows
from evokern._storage.archive import Document
from evokern._storage.codec import Expectation, Record, decode
from evokern._storage.records import RECORDS
from evokern._storage.records.arguments import ARGUMENTS
from evokern._storage.records.expectations import each, floats, optional

Fields = dict[str, Any]

_TODAY = {record.name: record for record in RECORDS}
_KINDS = [f"{kind}{task}" for kind in ("KernelNetwork", "EvolvedKernel") for task in ("Regressor", "Classifier")]


def migrated(document: Document) -> Any:
    """What a file of today's format would hold."""
    root = decode(document, [*RECORDS, *_CHANGED])
    if not isinstance(root, Session):
        return root
    if root.run.pending and not root.run.leaders and root.run.history:
        del root.run.history[-1]  # scoring the leaders again takes its place, even if the search was finished
        root.stop_reason, root.seconds = None, 0.0
    return {"": root}


def _built(name: str, /, **fields: Any) -> Any:
    """Through today's record, which checks every field."""
    return _TODAY[name].value_of(fields)


def _network(bias: Any, intercept: Any, **others: Any) -> Any:
    return _built("network", mean=_built("constant mean", bias=bias, is_fitted=intercept), **others)


def _target_map(cellar: Any = None, ceiling: Any = None, **others: Any) -> Any:
    return _built("target map", lower_knot=cellar, upper_knot=ceiling, **others)


def _blend(surprises: Any, inflation: Any, **others: Any) -> Any:
    """It held its likelihoods as a tuple of each of their parts, which was empty where no target had that part."""
    absent = {"shapes": None, "ranges": Range(), "formulas": NoiseFormula(), "events": None}
    parts = [others.pop(name, ()) or [default] * len(inflation) for name, default in absent.items()]
    maps, likelihoods = [member.response for member in others["members"]], list[Likelihood]()
    for factor, z_scores, shape, limits, variation, events in zip(inflation.tolist(), surprises.T, *parts, strict=True):
        shared = {"inflation": factor, "variation": variation, "range": limits}
        if shape:
            likelihoods.append(Counts(shape, events, **shared) if events else HeavyTailed(shape, **shared))
            continue
        if all(own.floor is not None and not own.floor.any() for own in maps):  # intervals under a log ended at 0
            shared["range"] = Range(low=0.0)
        likelihoods.append(Empirical(z_scores, others["row_weights"], **shared))
    return _built("blend", likelihoods=tuple(likelihoods), z_scores=surprises, **others)


def _problem(**fields: Any) -> Any:
    """A merged row of a classifier kept only its share of each class, where it now has an observation of each."""
    problem = _built("problem", **fields)
    rows, codes = np.nonzero(problem.targets)
    if not problem.is_classification or problem.unmerged or len(rows) == len(problem):
        return problem
    labels, weights = np.eye(problem.targets.shape[1])[codes], problem.weights[rows] * problem.targets[rows, codes]
    return replace(problem, unmerged=Observations(rows, labels, weights))


def _session(**fields: Any) -> Any:
    """If its scores are on another scale, its leaders become the next batch to be scored."""
    session = _built("session", **fields)
    session.origin = replace(session.origin, is_other_reading=True)
    run, is_classifier = session.run, "loss" in session.origin.settings
    if "founders" in run.state and (is_classifier or "tidied" not in run.state):
        run.state.update(survivors=[], founders=[], tidied=math.inf)
        run.pending, run.leaders = [result.candidate for result in run.leaders], []
        for row in run.history:  # or the change of scale would pass for a gain, or for the lack of one
            row["best_score"] = row["median_score"] = math.inf
    return session


def _estimator(kind: str, /, arguments: Fields, **fields: Any) -> Any:
    """It held the fields of its model and its search itself, and its networks or parts as estimators."""
    saved: Fields = {"kind": kind, "arguments": arguments, "feature_names": fields.get("feature_names_in")}
    named = {"target_names": fields.get("target_names", ()), "file_format": fields.get("file_format", {})}
    if "parts" in fields:
        parts, first = fields["parts"], fields["parts"][fields["first"]]
        links = {name: fields[name] for name in ("loadings", "first", "rows")} | named
        ranges = fields["ranges"] or (Range(),) * len(parts)
        model = _built("linked model", parts=[part.model for part in parts], ranges=ranges, **links)
        saved |= {"evolutions": first.evolutions, "network_arguments": first.network_arguments}
        return _built("estimator", model=model, **saved)

    blend = fields["blend"]
    rows = fields.get("rows") or Rows.of_sample(blend)
    if "best_estimator" in fields:
        best, networks = fields["best_estimator"].model.best, [own.model.best for _, own in fields["ensemble"]]
        evolution = _built("evolution", **{name: fields[name] for name in _TODAY["evolution"].fields if name in fields})
        saved |= {"evolutions": {"": evolution}, "network_arguments": fields["best_estimator"].arguments}
    else:
        objective = {name: arguments[name] for name in ("loss", "target_transform") if name in arguments}
        candidate = fields.get("candidate") or _built(
            "candidate", kernel=fields["kernel"], alpha=fields["alpha"], **objective
        )
        solved = {"solver": fields["solver"], "centres": fields.get("centres", arguments.get("n_centers"))}
        networks = [
            best := _built(
                "fitted network", candidate=candidate, jitter=fields["jitter"], blend=blend, rows=rows, **solved
            )
        ]
    problem = fields.get("problem") or _recovered_rows(best, arguments.get("cv"))
    is_sample = len(blend.members[0].network.centres) > len(problem) or (
        best.solver == "nystrom" and len(problem) >= Exact.most_rows
    )
    model = _built(
        "model",
        schema=fields["schema"],
        classes=fields.get("classes"),
        is_flat=fields.get("y_is_flat", False),
        blend=blend,
        networks=tuple(networks),
        best=best,
        optimism=fields.get("optimism", 0.0),
        noise=fields.get("noise", LearnedNoise()),
        rows=rows,
        whole=fields.get("whole", problem),
        problem=problem,
        has_all_rows=not is_sample
        and ("problem" in fields or (best.solver == "exact" and not problem.is_classification)),
        **named,
    )
    return _built("estimator", model=model, **saved)


def _recovered_rows(fitted: FittedNetwork, cv: Any) -> Problem:
    """(K + noise) w + bias gives an exact network's targets back. For another there are only its predictions."""
    (member,), alpha = fitted.blend.members, fitted.candidate.alpha
    network, response = member.network, member.response
    inputs, ridges = network.centres.take(slice(len(network.noise))), network.noise - fitted.jitter
    outputs = network.outputs(inputs.table)
    if fitted.solver == "exact":
        outputs += network.noise[:, None] * network.weights
    weights = alpha / ridges if isinstance(alpha, float) and alpha and ridges.all() else np.ones(len(inputs))
    has_intercept, folds = bool(network.mean.basis(inputs).size), Validation(len(inputs))
    with suppress(ValueError, IndexError):  # groups were not kept, and a list of folds may count other rows
        folds = validation_for(split_rows(cv, outputs, outputs, None, False), np.arange(len(inputs)), len(inputs))
    if not isinstance(response, TargetMap):
        shares = np.eye(len(response.scale))[
            outputs.argmax(axis=1) if outputs.shape[1] > 1 else (outputs[:, 0] > 0) * 1
        ]
        return Problem(inputs, shares, weights, folds, is_classification=True, fit_intercept=has_intercept)
    intercept: Any = has_intercept or ("mean" if response.centre.any() else False)
    return Problem(inputs, response.decode(outputs), weights, folds, fit_intercept=intercept)


def _changed(name: str, build: Any, *old_names: str, **checked: Expectation) -> Record:
    """Fields that `build` passes on to today's record are checked there."""
    today = _TODAY.get(name, _TODAY["model"])
    return Record(name, today.type, dict.fromkeys([*today.fields, *old_names], object) | checked, build=build)


_ESTIMATOR_FIELDS = (
    *(name for record in ("evolution", "fitted network", "linked model") for name in _TODAY[record].fields),
    *("feature_names_in", "y_is_flat", "kernel", "alpha", "kinds", "n_features_in", "best_estimator", "ensemble"),
)
_CHANGED = (
    _changed("network", _network, "bias", "intercept"),
    _changed("target map", _target_map, "cellar", "ceiling"),
    _changed("problem", _problem),
    _changed("session", _session),
    _changed(
        "blend",
        _blend,
        surprises=floats("rows", "targets"),
        inflation=floats("targets"),
        shapes=each(Student),
        ranges=each(Range),
        formulas=each(NoiseFormula),
        events=each(optional(NegativeBinomial)),
    ),
    *(_changed(kind, partial(_estimator, kind), *_ESTIMATOR_FIELDS, arguments=ARGUMENTS) for kind in _KINDS),
)
