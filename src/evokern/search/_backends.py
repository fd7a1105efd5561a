"""Which workers a search gets, from `n_jobs` and joblib's configuration."""

import sys
from numbers import Integral
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from evokern._gp.scoring import Scorer
from evokern.search._cluster import ClusterWorkers, is_on_a_worker
from evokern.search._workers import JoblibWorkers, ThreadWorkers, Workers


def start_workers(scorer: Scorer, n_jobs: int | None, most_local: int) -> Workers:
    """`most_local` is how many candidates fit in this machine's memory at once."""
    backend, count = get_active_backend(prefer="threads")[0], worker_count(n_jobs)
    if _is_dask(backend) and n_jobs != 1 and not _is_nested(backend):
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


def _is_dask(backend: Any) -> bool:
    return type(backend).__name__ == "DaskDistributedBackend"


def _is_nested(backend: Any) -> bool:
    """Whether this runs as a task of an outer parallel loop."""
    return bool(backend.nesting_level) or ("distributed" in sys.modules and is_on_a_worker())
