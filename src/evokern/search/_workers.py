"""Scoring a batch of candidates on this thread, on several, or through a joblib backend."""

import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain
from numbers import Integral
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from evokern._inference.candidate import Candidate, Result
from evokern._inference.scoring import Scorer
from evokern._runtime.cores import CorePool

# A candidate quicker than this spends most of its time in Python, and threads would only queue for the GIL.
_SECONDS_WORTH_A_THREAD = 1.5e-3
_TASKS_PER_WORKER = 4


class Workers:
    """Scores on the calling thread. Subclasses spread a batch out, and yield its results in order all the same."""

    def __init__(self, scorer: Scorer, count: int = 1) -> None:
        self.scorer, self.count = scorer, count

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        return map(self.scorer, candidates)

    def close(self) -> None:
        """Abandon whatever is still running."""

    def _tasks(self, candidates: list[Candidate]) -> list[list[Candidate]]:
        """Candidates that are not tuned are cheap, so several share the cost of a trip to another process."""
        is_tuned = any(candidate.tuning_steps for candidate in candidates)
        size = 1 if is_tuned else 1 + len(candidates) // (_TASKS_PER_WORKER * self.count)
        return [candidates[start : start + size] for start in range(0, len(candidates), size)]

    def _seconds_left(self) -> float:
        """What another machine is told instead of the deadline, as its clock may differ."""
        return self.scorer.deadline - time.time()


class ThreadWorkers(Workers):
    """The pair loops and LAPACK release the GIL, so threads share the data and need no start-up time."""

    def __init__(self, scorer: Scorer, count: int) -> None:
        super().__init__(scorer, count)
        self._pool, self._cores = ThreadPoolExecutor(count, thread_name_prefix="evokern"), CorePool(count)
        self._recent_seconds: deque[float] = deque(maxlen=64)

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        recent = self._recent_seconds
        is_cheap = sum(recent) < _SECONDS_WORTH_A_THREAD * len(recent)
        return map(self._timed, candidates) if is_cheap else self._pool.map(self._timed, candidates)

    def close(self) -> None:
        self.scorer.deadline = 0.0
        self._pool.shutdown(cancel_futures=True)
        self._cores.close()

    def _timed(self, candidate: Candidate) -> Result | None:
        started = time.thread_time()
        with self._cores.working():
            result = self.scorer(candidate)
        self._recent_seconds.append(time.thread_time() - started)
        return result


class JoblibWorkers(Workers):
    """Whichever process backend `joblib.parallel_config` has made active."""

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        # Tasks are made only as workers fall free, so each is told the time that is left by then.
        send = joblib.delayed(score_within)
        tasks = (
            send(replace(self.scorer, deadline=float("inf")), task, self._seconds_left())
            for task in self._tasks(candidates)
        )
        return chain.from_iterable(joblib.Parallel(self.count, batch_size=1, pre_dispatch="n_jobs")(tasks))


def start_workers(scorer: Scorer, n_jobs: int | None, most_local: int) -> Workers:
    """`most_local` is how many candidates fit in this machine's memory at once."""
    backend, count = get_active_backend(prefer="threads")[0], worker_count(n_jobs)
    if _is_dask(backend) and n_jobs != 1 and not _is_nested(backend):
        from evokern.search._cluster import ClusterWorkers

        return ClusterWorkers(scorer, backend.client, backend.effective_n_jobs(-1))
    count = min(count, most_local)
    if count == 1 or _is_dask(backend):
        return Workers(scorer)
    return ThreadWorkers(scorer, count) if getattr(backend, "uses_threads", False) else JoblibWorkers(scorer, count)


def worker_count(n_jobs: int | None) -> int:
    """None follows an active joblib configuration, or else takes the cores that no outer parallel loop is using."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    backend, configured = get_active_backend()
    if _is_nested(backend) or type(backend).__name__ == "SequentialBackend":
        return 1
    wanted = int(n_jobs or configured or -1)
    return wanted if wanted > 0 else max(1, joblib.cpu_count() + 1 + wanted)


def thread_count(n_jobs: int | None) -> int:
    """For work that stays on this machine, whatever backend scores the candidates."""
    return min(worker_count(n_jobs), joblib.cpu_count())


def score_within(scorer: Scorer, candidates: list[Candidate], seconds: float) -> list[Result | None]:
    """A task in another process, which brings the scorer's deadline forward to `seconds` from now on its own clock."""
    scorer.deadline = min(scorer.deadline, time.time() + seconds)
    with one_blas_thread():
        return [scorer(candidate) for candidate in candidates]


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


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


def _is_nested(backend: Any) -> bool:
    """Whether this runs as a task of an outer parallel loop."""
    if "distributed" not in sys.modules:
        return bool(backend.nesting_level)
    from evokern.search._cluster import is_on_a_worker

    return bool(backend.nesting_level) or is_on_a_worker()
