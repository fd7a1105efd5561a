"""Keeping BLAS to one thread.

OpenBLAS on its own threads has one setting for the process; under MKL and OpenMP each thread has its own. So a limit is
set in both ways, and each way has no effect on a library of the other kind.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


class _ProcessLimit:
    """Set by the first thread to come and restored by the last to go, which may be another."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                _aside(lambda: self._limit.enter_context(_controller("blas").limit(limits=1)))
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                _aside(self._limit.close)

    def adopt_thread(self) -> None:
        """Extend the limit, if it is in force, to the calling thread for the rest of its life."""
        with self._lock:
            if self._users:
                _controller("openmp").limit(limits=1)
                _controller("blas").limit(limits=1)


_process_limit = _ProcessLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """This keeps cores from being oversubscribed, and results the same for any number of workers."""
    # OpenMP is restored after BLAS, because restoring an OpenBLAS that was built on it overwrites its setting.
    with _process_limit, _controller("openmp").limit(limits=1), _controller("blas").limit(limits=1):
        yield


def thread_pool(count: int) -> ThreadPoolExecutor:
    """Threads that keep to `one_blas_thread` if they start within it."""
    return ThreadPoolExecutor(count, thread_name_prefix="evokern", initializer=_process_limit.adopt_thread)


def _aside(action: Callable[[], object]) -> None:
    """On a thread that ends at once, so that only a setting of the whole process lasts."""
    try:
        (thread := threading.Thread(target=action)).start()
    except RuntimeError:  # no thread can start, as when Python is exiting
        action()
    else:
        thread.join()


@cache
def _controller(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)
