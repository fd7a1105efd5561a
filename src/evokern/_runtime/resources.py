"""What a fit may use: memory, threads and time."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

from evokern._runtime.blas import thread_pool

Item = TypeVar("Item")
Value = TypeVar("Value")

DEFAULT_SHARE = 0.5  # of the total, and not of what is free, so that a busy machine picks the same solver

# Many cores would otherwise fill any limit, for little gain: large matrices compete for the memory bus.
_PARALLEL_BYTES = 1.25e9
_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def _cgroup_limits(membership: Path, root: Path) -> list[Path]:
    """The files that may limit this process's memory: its control group's and every parent's, in versions 1 and 2."""
    groups = ["/"]  # a container may see its own group as the root
    with suppress(OSError):
        groups += re.findall(r"(?m)^\d+:(?:|[^:\n]*\bmemory\b[^:\n]*):(/.*)$", membership.read_text(errors="replace"))
    folders = {folder for group in (Path(each.lstrip("/")) for each in groups) for folder in (group, *group.parents)}
    return [
        path
        for folder in folders
        for path in (root / folder / "memory.max", root / "memory" / folder / "memory.limit_in_bytes")
    ]


_CONTAINER_LIMITS = _cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))


@dataclass(frozen=True)
class Resources:
    """`memory` is in bytes, for the solvers' matrices; the table itself comes on top."""

    memory: float = math.inf
    threads: int = 1
    deadline: float = math.inf

    def seconds_left(self) -> float:
        return max(self.deadline - time.time(), 0.0)

    def room_for(self, bytes_each: float) -> int:
        """How many factorisations of this size may run at once."""
        return max(1, int(min(self.memory, max(_PARALLEL_BYTES, 2 * bytes_each)) // bytes_each))

    def sharing(self, bytes_each: float) -> "Resources":
        """With only as many threads as there is room for such factorisations."""
        return replace(self, threads=min(self.threads, self.room_for(bytes_each)))

    def map(self, function: Callable[[Item], Value], items: Iterable[Item], bytes_each: float = 1) -> Iterator[Value]:
        """Results in order, so that a sum over them does not depend on the number of threads."""

        def quietly(item: Item) -> Value:
            with np.errstate(all="ignore"):
                return function(item)

        threads = int(min(self.threads, self.memory / 2 / bytes_each))  # the caller holds matrices too
        if threads <= 1:
            yield from map(quietly, items)
            return
        pool = thread_pool(threads)
        pending: deque[Future[Value]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(quietly, item))
                if len(pending) > threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def memory_in_bytes(limit: Any) -> float:
    """From a number of bytes, a size such as "4GB" or "512 MiB", or None for the default."""
    if limit is None:
        return DEFAULT_SHARE * total_memory()
    size = limit
    if isinstance(limit, str) and (match := _SIZE.fullmatch(limit)):
        number, prefix, binary = match.groups()
        size = float(number) * (1024 if binary else 1000) ** " kmgt".index((prefix or " ").lower())
    if not isinstance(size, Real) or not float(size) >= 1e6:
        raise ValueError(f"memory_limit must be bytes or a size such as '4GB', from 1MB up, or None; got {limit!r}.")
    return float(size)


def total_memory() -> int:
    """The machine's, or that of the container, job or service if that is less."""
    total = psutil.virtual_memory().total
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            total = min(total, int(path.read_text()))
    return total


def readable_size(size: float) -> str:
    power = min(max(int(math.log10(size) // 3), 2), 4)
    return f"{size / 1000**power:,.1f} {'MGT'[power - 2]}B"
