"""Compiling loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


class _OptionalCache(FunctionCache):
    """A cache only saves time, so one that is damaged, full or read-only must not stop a fit, as Numba's own does."""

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


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    dispatcher: Any = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # nowhere to write the cache
        dispatcher._cache = _OptionalCache(function)  # what `cache=True` does, which takes no class of ours
    return dispatcher
