"""Ctrl-C during a fit, which cuts its present stage short and keeps what is done."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from evokern._runtime.warning import warn

INTERRUPTED = "The search was interrupted; the best networks so far are kept."


@dataclass
class Interruption:
    """Whether the user has pressed Ctrl-C in one fit. They are warned once."""

    happened: bool = False

    def note(self) -> None:
        if not self.happened:
            self.happened = True
            warn(INTERRUPTED)

    @contextmanager
    def survived(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self.note()
