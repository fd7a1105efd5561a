"""Lending idle cores to the threads that still have work, as happens when a generation's last candidates run."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Semaphore
from typing import TypeVar

from evokern._runtime.blas import thread_pool

Piece = TypeVar("Piece")
Value = TypeVar("Value")

_PIECES_PER_HELPER = 4  # with fewer, waking a thread costs what it saves


class CorePool:
    """A seat for each core. A thread takes one while it works, and `in_pieces` fills the empty ones with helpers."""

    def __init__(self, count: int) -> None:
        self._seats, self._helpers = Semaphore(count), thread_pool(count)

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._seats:
            token = _current.set(self)
            try:
                yield
            finally:
                _current.reset(token)

    def close(self) -> None:
        self._helpers.shutdown()

    def _share(self, work: Callable[[], None], most_helpers: int) -> None:
        def help_then_leave() -> None:
            try:
                work()
            finally:
                self._seats.release()

        helping: list[Future[None]] = []
        while len(helping) < most_helpers and self._seats.acquire(blocking=False):
            helping.append(self._helpers.submit(copy_context().run, help_then_leave))  # NumPy's errstate goes along
        work()
        for helper in helping:
            helper.result()


_current: ContextVar[CorePool | None] = ContextVar("cores", default=None)


def in_pieces(function: Callable[[Piece], Value], pieces: Iterable[Piece]) -> list[Value]:
    """As `map`. The values are in order whoever computed them, so sums do not depend on who was idle."""
    if (cores := _current.get()) is None:
        return list(map(function, pieces))
    numbered = list(enumerate(pieces))
    unclaimed, values = iter(numbered), {}

    def work() -> None:
        for number, piece in unclaimed:
            values[number] = function(piece)

    cores._share(work, len(numbered) // _PIECES_PER_HELPER)
    return [values[number] for number, _ in numbered]
