"""Records for what users pass to estimators: kernels, searches, splitters and random generators."""

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import model_selection

from evokern import search
from evokern._fitting.chronology import WholeTimesSplit
from evokern._fitting.series import SeriesSplit
from evokern._storage.codec import Expendable, Record, Unstorable
from evokern._storage.records.expectations import array, each, either, mapping, one_of
from evokern._typing import Array
from evokern.kernels import Kernel, rank
from evokern.kernels._leaf import LEAF_TYPES
from evokern.kernels._text.formatting import formula_and_lists
from evokern.kernels._text.parsing import parse_with_lists

ARGUMENTS = mapping(str, object)

_LIST = either(*(array(kind, None) for kind in (np.float64, np.integer, np.str_)))
_SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)
_MERSENNE_WORDS = 624


def arguments_of(owner: Any) -> dict[str, Expendable]:
    return {name: Expendable(value, f"the argument {name}") for name, value in owner.get_params(deep=False).items()}


def _exact_formula(kernel: Kernel) -> dict[str, Any]:
    """Long lists become arrays, so that the formulas of a wide table share one copy of its columns' names."""
    try:
        formula, lists = formula_and_lists(kernel)
        if _kernel(formula, arrays := list(map(np.array, lists))) == kernel:
            return {"formula": formula} | ({"lists": arrays} if arrays else {})
        reason = f"{kernel:.3} reads back as another kernel"
    except (ValueError, TypeError) as error:
        reason = str(error).rstrip(".")
    raise Unstorable(
        f"a kernel is stored as its formula, and this one's does not round-trip ({reason}). A leaf of your own must "
        "be a frozen dataclass with a name of its own, whose fields are numbers, strings or tuples of those"
    )


def _kernel(formula: str, lists: Iterable[Array] = ()) -> Kernel:
    return parse_with_lists(formula, (entries.tolist() for entries in lists))


def _leaf_name(leaf: type) -> dict[str, str]:
    if LEAF_TYPES.get(leaf.__name__) is not leaf:
        raise Unstorable(f"a file cannot hold the class {leaf.__name__}")
    return {"name": leaf.__name__}


def _leaf_class(name: str) -> type:
    if name not in LEAF_TYPES:
        raise ValueError(f"there is no kernel named {name} (A class of your own must be imported first)")
    return LEAF_TYPES[name]


def _search_record(kind: type) -> Record:
    return Record(
        kind.__name__,
        kind,
        {"arguments": ARGUMENTS},
        take=lambda value: {"arguments": arguments_of(value)},
        build=lambda arguments: kind(**arguments),
    )


def _splitter_record(kind: type) -> Record:
    def take(splitter: Any) -> dict[str, Any]:
        known = vars(splitter) | getattr(splitter, "cvargs", {})  # where repeated splitters keep n_splits
        return {"arguments": {name: known[name] for name in inspect.signature(kind).parameters}}

    return Record(kind.__name__, kind, {"arguments": ARGUMENTS}, take=take, build=lambda arguments: kind(**arguments))


def _mersenne_state(generator: np.random.RandomState) -> dict[str, Any]:
    state = generator.get_state(legacy=False)
    if state["bit_generator"] != "MT19937":
        raise Unstorable("a file holds only NumPy's default RandomState")
    return {"key": state["state"]["key"], "position": state["state"]["pos"]}


def _mersenne(key: Any, position: int) -> np.random.RandomState:
    if not 0 <= position <= _MERSENNE_WORDS:  # NumPy would read past its buffer
        raise IndexError("a random state's position is out of range")
    generator = np.random.RandomState()
    generator.set_state(("MT19937", key, position, 0, 0.0))
    return generator


def _generator_state(generator: np.random.Generator) -> dict[str, Any]:
    if not isinstance(generator.bit_generator, np.random.PCG64):
        raise Unstorable("a file holds only NumPy's default Generator")
    return dict(generator.bit_generator.state)


def restored_generator(**state: Any) -> np.random.Generator:
    generator = np.random.Generator(np.random.PCG64())
    generator.bit_generator.state = state  # type: ignore[assignment]
    return generator


RECORDS = (
    Record(
        "kernel", Kernel, {"formula": str, "lists": each(_LIST)}, take=_exact_formula, build=_kernel, subclasses=True
    ),
    Record("leaf class", type, {"name": str}, take=_leaf_name, build=_leaf_class, subclasses=True),
    Record("rank", rank, {"label": str | int}, build=lambda label: rank(label)),
    Record(
        "RandomState",
        np.random.RandomState,
        {"key": array(np.uint32, _MERSENNE_WORDS), "position": int},
        take=_mersenne_state,
        build=_mersenne,
    ),
    Record(
        "Generator",
        np.random.Generator,
        {"bit_generator": one_of("PCG64"), "state": dict, "has_uint32": int, "uinteger": int},
        take=_generator_state,
        build=restored_generator,
    ),
    *map(_search_record, search._BY_NAME.values()),
    Record("SeriesSplit", SeriesSplit, {}),
    Record(
        "WholeTimesSplit",
        WholeTimesSplit,
        {"n_splits": int, "starts": array(np.signedinteger, None, where=lambda rows: np.diff(rows, prepend=0) > 0)},
    ),
    *(_splitter_record(getattr(model_selection, name)) for name in _SPLITTERS),
)
