"""Scoring candidates on a Dask cluster. Dask is optional, so it is imported only where it is used."""

import math
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import joblib

from evokern._gp.candidate import Candidate, Result
from evokern._gp.scoring import Scorer
from evokern.search._workers import Workers, score_within

CONNECT_SECONDS = 3.0

_GRACE_SECONDS = 0.5  # for results that were cut short at the deadline to come back


@contextmanager
def connect(address: str, timeout: float = CONNECT_SECONDS) -> Iterator[None]:
    """Inside this context, searches score their candidates on the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "Searching on a cluster needs Dask; install it with: pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(address, timeout=timeout, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answered at {address} within {timeout:g} seconds.") from None
    except ValueError:
        raise ValueError(f"{address!r} is not a scheduler's address, such as tcp://HOST:8786.") from None
    with client, joblib.parallel_config(backend="dask", client=client):
        yield


class ClusterWorkers(Workers):
    """The data travel as a worker plugin, and a task carries only its candidates.

    The scheduler hands a plugin to each worker once, also to one that joins later, and keeps the original. Scattered
    data would be thinned to a single copy, and be lost with the worker that held it.
    """

    def __init__(self, scorer: Scorer, client: Any, count: int) -> None:
        super().__init__(scorer, max(count, 1))
        self._client, self._name = client, f"evokern-{uuid.uuid4().hex}"
        self._futures: list[Any] = []
        client.register_plugin(_plugin_holding(replace(scorer, deadline=math.inf)), name=self._name)

    def map(self, candidates: list[Candidate]) -> Iterator[Result | None]:
        tasks, options = self._tasks(candidates), {"name": self._name, "seconds": self._seconds_left()}
        self._futures = self._client.map(_score, tasks, pure=False, **options)
        return (
            result for task, future in zip(tasks, self._futures, strict=True) for result in self._await(future, task)
        )

    def close(self) -> None:
        with suppress(OSError):  # a scheduler that is gone has nothing left to free
            self._client.cancel(self._futures)
            self._client.unregister_worker_plugin(self._name)

    def _await(self, future: Any, task: list[Candidate]) -> list[Result | None]:
        seconds = self._seconds_left() + _GRACE_SECONDS
        try:
            return future.result(None if future.done() or seconds == math.inf else max(seconds, 0))
        except TimeoutError:
            return [None] * len(task)
        except CancelledError:
            raise ConnectionError("The Dask scheduler was lost in the middle of the search.") from None


def is_on_a_worker() -> bool:
    from distributed import get_worker

    try:
        get_worker()
    except ValueError:
        return False
    return True


def _plugin_holding(scorer: Scorer) -> Any:
    from distributed import WorkerPlugin

    class SearchData(WorkerPlugin):
        def __init__(self, scorer: Scorer) -> None:
            self.scorer = scorer

        def teardown(self, worker: Any) -> None:
            self.scorer.deadline = 0.0  # ends the tasks that are still running

    return SearchData(scorer)


def _score(candidates: list[Candidate], name: str, seconds: float) -> list[Result | None]:
    from distributed import get_worker

    plugin: Any = get_worker().plugins.get(name)  # gone if the search ended while this task was queued
    return [None] * len(candidates) if plugin is None else score_within(plugin.scorer, candidates, seconds)
