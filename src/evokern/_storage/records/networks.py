"""Records for training rows and fitted networks. Compiled loops trust their inputs, so every shape is checked here."""

from typing import get_args

import numpy as np

from evokern._gp.means import Constant, Mean
from evokern._gp.network import Network
from evokern._gp.noise import NOISE_KINDS, LearnedNoise, Noise
from evokern._gp.observations import Observations
from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern._laws.law import Law
from evokern._storage.codec import Record
from evokern._storage.records.expectations import (
    Count,
    Flag,
    array,
    each,
    finite,
    floats,
    mapping,
    not_negative,
    one_of,
    optional,
    positive,
    strings,
)
from evokern._tables.descriptors import Descriptors
from evokern._tables.schema import Schema
from evokern._tables.table import STRINGS, Kind, Table
from evokern.kernels import Kernel
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

_LONGEST_STRING = 2**24

_COLUMNS = {"names": optional(each(str, "columns")), "kinds": each(one_of(*get_args(Kind)), "columns")}
_FOLDS = optional(each(array(np.signedinteger, None, where=lambda rows: np.diff(rows) > 0), "folds"))


def same_columns(first: Schema | Table | Statistics, second: Schema | Table | Statistics) -> bool:
    return (first.names, first.kinds) == (second.names, second.kinds)


def suits(kernel: Kernel, statistics: Statistics) -> bool:
    """Whether every column exists and has the right kind, and no constant is left out."""
    return kernel._resolve(statistics) == kernel


def _check_table(table: Table) -> bool:
    return set(table.strings) == {position for position, kind in enumerate(table.kinds) if kind in STRINGS}


def _check_statistics(statistics: Statistics) -> bool:
    bounds = statistics.knot_bounds
    return len(bounds) == len(statistics.kinds) + 1 and bounds[0] == 0 and bounds[-1] == statistics.knots.shape[1]


def _check_network(network: Network) -> bool:
    has_rows = 0 < len(network.noise) <= len(network.centres) == len(network.weights)
    if isinstance(network.mean, Law) and not same_columns(network.mean.schema, network.centres.table):
        return False
    has_outputs = network.mean.values(network.centres.take(slice(1))).shape[-1] == network.n_outputs > 0
    return has_rows and has_outputs and suits(network.kernel, network.centres.statistics)


def _check_validation(validation: Validation) -> bool:
    if not validation.tests:
        return validation.tests is None and validation.trains is None
    folds = (*validation.tests, *(validation.trains or ()))
    return all(len(rows) and rows[0] >= 0 and rows[-1] < validation.n_rows for rows in folds)


_PROBLEM = {
    "inputs": Inputs,
    "targets": finite("rows", None),
    "weights": positive("rows"),
    "validation": Validation,
    "is_classification": bool,
    "fit_intercept": one_of(True, False, "mean"),
    "metric": str,
    "typical_weight": not_negative,
    "unmerged": optional(Observations),
    "noise_model": optional(Noise),
    "errors": optional(finite("rows")),
}


def _problem_fits(problem: Problem) -> bool:
    seen = problem.unmerged or Observations(np.arange(len(problem)), problem.targets, problem.weights)
    is_covered = np.array_equal(np.unique(seen.rows), np.arange(len(problem))) and (np.diff(seen.rows) >= 0).all()
    has_same_rows = (
        len(problem.inputs) == len(problem) == len(problem.noise.precisions) == problem.validation.n_rows > 1
    )
    return bool(has_same_rows and is_covered and seen.targets.shape[1] == problem.targets.shape[1])


RECORDS = (
    Record(
        "schema",
        Schema,
        {
            **_COLUMNS,
            "levels": each(each(str), "columns"),
            "labels": each(str | int, "columns"),
            "forms": each(str, "columns"),
        },
        take=Schema.to_data,
        build=lambda **data: Schema.from_data(data),
    ),
    Record(
        "table",
        Table,
        {
            **_COLUMNS,
            "values": array(np.float64, "rows", "columns", where=lambda values: ~np.isinf(values)),
            "strings": mapping(Count, strings("rows")),
        },
        _check_table,
    ),
    Record("descriptors", Descriptors, {"names": each(str, "names"), "values": finite(None, "names")}),
    Record(
        "statistics",
        Statistics,
        {
            **_COLUMNS,
            "origin": finite("columns"),
            "unit": positive("columns"),
            "mean": finite("columns"),
            "spread": finite("columns"),
            "median": finite("columns"),
            "has_missing": array(np.bool_, "columns"),
            "rank_spread": finite("columns"),
            "knots": finite(2, None),
            "knot_bounds": array(np.signedinteger, None, where=lambda bounds: np.diff(bounds) >= 0),
            "string_length": array(np.signedinteger, "columns", where=lambda n: (n >= 0) & (n <= _LONGEST_STRING)),
            "sample": floats(None, None),
            "descriptors": mapping(Count, Descriptors),
        },
        _check_statistics,
    ),
    Record(
        "inputs",
        Inputs,
        {"table": Table, "statistics": Statistics},
        lambda inputs: same_columns(inputs.table, inputs.statistics),
    ),
    Record("constant mean", Constant, {"bias": finite(None), "is_fitted": Flag}),
    Record(
        "law",
        Law,
        {
            "text": str,
            "schema": Schema,
            "constants": finite(None),
            "is_logged": bool,
            "unit": not_negative,
            "typical": float,
        },
        lambda law: len(law.constants) == len(law.names) and law.unit > 0,
    ),
    Record(
        "network",
        Network,
        {
            "kernel": Kernel,
            "centres": Inputs,
            "weights": finite(None, "outputs"),
            "mean": Mean,
            "noise": finite(None),
        },
        _check_network,
    ),
    Record("noise", Noise, {"precisions": positive(None)}),
    Record(
        "learned noise", LearnedNoise, {"kind": one_of(*NOISE_KINDS), "trust": optional(finite(None)), "digest": str}
    ),
    Record("validation", Validation, {"n_rows": Count, "tests": _FOLDS, "trains": _FOLDS}, _check_validation),
    Record(
        "observations",
        Observations,
        {"rows": array(np.integer, "rows"), "targets": finite("rows", None), "weights": positive("rows")},
    ),
    Record("problem", Problem, _PROBLEM, _problem_fits),
)
