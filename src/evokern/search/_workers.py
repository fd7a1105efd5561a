"""Scoring a batch of candidates on this thread, on several, or through a joblib backend."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from evokern._network.candidate import Candidate, Result
from evokern._network.scoring import Scorer


class Workers:
    """Scores on the calling thread. Subclasses spread a batch out, and yield its results in order all the same."""

    def __init__(self, scorer: Scorer, count: int = 1) -> None:
        self.scorer, self.count = scorer, count

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        return map(self.scorer, candidates)

    def close(self) -> None:
        """Abandon whatever is still running."""


class ThreadWorkers(Workers):
    """The pair loops and LAPACK release the GIL, so threads share the data and need no start-up time."""

    def __init__(self, scorer: Scorer, count: int) -> None:
        super().__init__(scorer, count)
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="evokern")

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        return self._pool.map(self.scorer, candidates)

    def close(self) -> None:
        self.scorer.deadline = 0.0
        self._pool.shutdown(cancel_futures=True)


class JoblibWorkers(Workers):
    """Whichever process backend `joblib.parallel_config` has made active."""

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        tasks = (joblib.delayed(score_alone)(self.scorer, candidate) for candidate in candidates)
        return iter(joblib.Parallel(self.count)(tasks))


def start_workers(scorer: Scorer, n_jobs: int | None, most_local: int) -> Workers:
    """`most_local` is how many candidates fit in this machine's memory at once."""
    backend = get_active_backend(prefer="threads")[0]
    count = min(worker_count(n_jobs), most_local)
    if count == 1:
        return Workers(scorer)
    return ThreadWorkers(scorer, count) if getattr(backend, "uses_threads", False) else JoblibWorkers(scorer, count)


def worker_count(n_jobs: int | None) -> int:
    """None follows an active joblib configuration, or else takes the cores that no outer parallel loop is using."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, or None; got {n_jobs!r}.")
    backend, configured = get_active_backend()
    if n_jobs is None and backend.nesting_level:
        return 1
    wanted = n_jobs or configured or -1
    return int(wanted) if wanted > 0 else max(1, joblib.cpu_count() + 1 + int(wanted))


def thread_count(n_jobs: int | None) -> int:
    """For work that stays on this machine, whatever backend scores the candidates."""
    return min(worker_count(n_jobs), joblib.cpu_count())


def score_alone(scorer: Scorer, candidate: Candidate) -> Result | None:
    with blas_threads(1):
        return scorer(candidate)


def blas_threads(count: int) -> AbstractContextManager[object]:
    """One thread per candidate keeps cores from being oversubscribed, and results the same for any worker count."""
    return _controller().limit(limits=count, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
