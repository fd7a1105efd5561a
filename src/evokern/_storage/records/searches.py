"""Records for what a search has found, and for all that it needs to carry on."""

from typing import Any, get_args

import numpy as np
import pandas as pd

from evokern._fitting.evolving import Evolution
from evokern._fitting.searching.resuming import Origin, Session
from evokern._gp.candidate import Candidate, Result
from evokern._likelihoods.losses import LOSSES
from evokern._likelihoods.transforms import is_transform
from evokern._storage.codec import Expendable, Record
from evokern._storage.records.arguments import restored_generator
from evokern._storage.records.expectations import (
    Count,
    Flag,
    Number,
    each,
    either,
    floats,
    mapping,
    not_negative,
    one_of,
    optional,
)
from evokern.kernels import Kernel
from evokern.search._driver import Run, StopReason

STOP_REASON = one_of(*get_args(StopReason))

_HISTORY_COLUMNS = {"generation", "evaluations", "seconds", "best_score"}


def _check_run(run: Run) -> bool:
    restored_generator(**run.random_state)
    return all(_HISTORY_COLUMNS.issubset(row) for row in run.history)


def _frame_fields(frame: pd.DataFrame) -> dict[str, Any]:
    text = [str(name) for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    columns = {str(name): column.to_numpy() for name, column in frame.items()}
    is_labelled = not frame.index.equals(pd.RangeIndex(len(frame)))
    return {"columns": columns, "text": text} | ({"index": frame.index.to_numpy()} if is_labelled else {})


def _frame(columns: dict[str, Any], text: list[str], index: Any = None) -> pd.DataFrame:
    dtypes = {name: str if name in text else values.dtype for name, values in columns.items()}
    return pd.DataFrame({name: pd.Series(values, index, dtypes[name]) for name, values in columns.items()} or [])


def _evolution_fields(evolution: Evolution) -> dict[str, Any]:
    session = Expendable(evolution.session, "the search's state, which warm_start needs")
    return vars(evolution) | {"cv": Expendable(evolution.cv, "the argument cv"), "session": session}


RECORDS = (
    Record(
        "evolution",
        Evolution,
        {
            "finalists": each(Candidate),
            "leaderboard": pd.DataFrame,
            "history": pd.DataFrame,
            "stop_reason": STOP_REASON,
            "seed": Count,
            "cv": object,
            "session": optional(Session),
        },
        lambda evolution: len(evolution.finalists) == len(evolution.leaderboard) > 0,
        take=_evolution_fields,
    ),
    Record(
        "frame",
        pd.DataFrame,
        {"columns": mapping(str, np.ndarray), "text": each(str), "index": np.ndarray},
        take=_frame_fields,
        build=_frame,
    ),
    Record(
        "candidate",
        Candidate,
        {
            "kernel": Kernel,
            "alpha": optional(either(not_negative, each(not_negative))),
            "loss": one_of(*LOSSES),
            "target_transform": lambda value, sizes: is_transform(value),
            "tuning_steps": Count,
            "min_rcond": not_negative,
            "is_baseline": Flag,
            "is_tied": Flag,
            "cutoff": Number,
        },
    ),
    Record(
        "result",
        Result,
        {
            "candidate": Candidate,
            "error": Number,
            "score": Number,
            "optimism": Number,
            "work": Number,
            "relevance": each(floats(None)),
            "held_out": optional(floats(None, None)),
            "slopes": optional(floats(None, "columns")),
            "residual_association": optional(floats("columns", "columns")),
        },
    ),
    Record(
        "run",
        Run,
        {
            "state": dict,
            "random_state": dict,
            "pending": optional(each(Candidate)),
            "leaders": each(Result),
            "history": each(mapping(str, object)),
            "evaluations": Count,
            "work": Number,
        },
        _check_run,
    ),
    Record("origin", Origin, {"data": mapping(str, str), "settings": mapping(str, str), "is_other_reading": Flag}),
    Record(
        "session",
        Session,
        {
            "run": Run,
            "origin": Origin,
            "seed": Count,
            "generations": optional(Count),
            "time_budget": optional(Number),
            "generations_before": Count,
            "work_before": not_negative,
            "seconds": not_negative,
            "stop_reason": optional(STOP_REASON),
        },
    ),
)
