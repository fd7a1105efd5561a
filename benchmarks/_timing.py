"""Measuring time, memory and busy threads, and stating the result beside its target."""

import contextlib
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import psutil

MEGABYTE = 2**20


class Row(NamedTuple):
    measure: str
    evokern: str
    against: str
    result: str
    target: str


def seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start


def fastest(repeats: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's best time. They take turns, so that a slow spell of the machine falls on all of them."""
    return np.min([[timer() for timer in timers] for _ in range(repeats)], axis=0).tolist()


def duration(elapsed: float) -> str:
    return f"{elapsed * 1e3:.3g} ms" if elapsed < 0.1 else f"{elapsed:.3g} s"


def cost(measure: str, ours: float, rival: str, theirs: float, most: float) -> Row:
    result = f"{ours / theirs:.2f}x the time"
    return Row(measure, duration(ours), f"{rival}: {duration(theirs)}", result, f"{most}x or less")


def gain(measure: str, ours: float, rival: str, theirs: float, least: float) -> Row:
    result = f"{theirs / ours:.2f}x as fast"
    return Row(measure, duration(ours), f"{rival}: {duration(theirs)}", result, f"{least}x or more")


class Watch:
    """Calls a probe every 10 ms on a thread of its own, and keeps the readings."""

    def __init__(self, probe: Callable[[], float]) -> None:
        self.readings = [probe()]
        self._probe, self._done, self._thread = probe, threading.Event(), threading.Thread(target=self._run)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._done.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._done.wait(0.01):
            self.readings.append(self._probe())


def resident_megabytes() -> float:
    return psutil.Process().memory_info().rss / MEGABYTE


def runnable_threads() -> int:
    """The threads of child processes that are running or waiting for a core. Linux only."""
    count = 0
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.NoSuchProcess):
            count += sum(psutil.Process(thread.id).status() == psutil.STATUS_RUNNING for thread in child.threads())
    return count
