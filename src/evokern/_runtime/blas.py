"""Keeping BLAS to one thread."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """BLAS has one setting for the process, so it is set by the first thread to come and restored by the last to go."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limit.close()


# One thread per candidate keeps cores from being oversubscribed, and results the same for any worker count.
one_blas_thread = _SharedLimit()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
