"""Scoring a batch of candidates on this thread, on several, or through a joblib backend."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import joblib

from evokern._gp.candidate import Candidate, Result
from evokern._gp.scoring import Scorer
from evokern._runtime.blas import one_blas_thread, thread_pool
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
        self._pool, self._cores = thread_pool(count), CorePool(count)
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


def score_within(scorer: Scorer, candidates: list[Candidate], seconds: float) -> list[Result | None]:
    """A task in another process, which brings the scorer's deadline forward to `seconds` from now on its own clock."""
    scorer.deadline = min(scorer.deadline, time.time() + seconds)
    with one_blas_thread():
        return [scorer(candidate) for candidate in candidates]
