"""Compiling loops with Numba."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


class _OptionalCache(FunctionCache):
    """A cache only saves time, so one that is damaged, full or read-only must not stop a fit, as Numba's own does."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """Numba watches only the function's own file, though it compiles in whatever that calls or reads."""
        settings = repr({name: sorted(value) if isinstance(value, set) else value for name, value in OPTIONS.items()})
        parts = sorted({settings.encode(), *_compiled_in(self._py_func, set())})
        return *super()._index_key(sig, codegen), sha256(b"".join(parts)).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()  # a new index, so that the code can be saved again
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # this reads the index too
            super().save_overload(sig, data)


def _compiled_in(function: FunctionType, seen: set[FunctionType]) -> Iterator[bytes]:
    """The source files and the constants that a compiled function depends on, through all that it calls."""
    seen.add(function)
    yield Path(function.__code__.co_filename).read_bytes()
    names = set(_names(function.__code__))
    modules = (vars(each) for name in names if isinstance(each := function.__globals__.get(name), ModuleType))
    for scope in (function.__globals__, *modules):
        for name in names & scope.keys():
            value = scope[name]
            if isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
                yield f"{name}={value.tolist() if isinstance(value, np.ndarray) else value!r}".encode()
            elif (called := getattr(value, "py_func", getattr(value, "_defn", None))) and called not in seen:
                yield from _compiled_in(called, seen)  # `_defn` is the function of an intrinsic


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    dispatcher: Any = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # nowhere to write the cache
        dispatcher._cache = _OptionalCache(function)  # what `cache=True` does, which takes no class of ours
    return dispatcher
