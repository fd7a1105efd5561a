"""Accuracy, time and memory on large tables, and the cost of a task on a cluster.

    python -m benchmarks.scale DATA_FOLDER [--cases NAME ...] [--catboost] [--jobs N] [--memory-limit SIZE]

The folder holds `NAME.reg.csv.gz` and `NAME.clf.csv.gz` with a column `target`. Each case runs in a process of its own,
and finished cases are kept, so the same command carries on after an interruption. It needs Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge

from benchmarks._results import RESULTS, Record, Store, hardware, markdown_table
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkRegressor
from evokern._gp.scoring import Scorer
from evokern.kernels import Gaussian
from evokern.search import AutoSearch, Candidate
from evokern.search._backends import start_workers

Split = tuple[Any, Any, Any, Any]  # training X and y, then test X and y

TEST_ROWS = 10_000
NYSTROM_ROWS, NYSTROM_CENTRES, NYSTROM_WIDTH, NYSTROM_ALPHA = 200_000, 1000, 3.0, 1e-3
CLUSTER_TASKS = 200


def every_fifth(X: Any, y: Any) -> Split:
    is_test = np.arange(len(y)) % 5 == 0
    return X[~is_test], y[~is_test], X[is_test], y[is_test]


def real_table(path: Path) -> Split:
    frame = pd.read_csv(path)
    return every_fifth(frame.drop(columns="target"), frame["target"].to_numpy())


def friedman(n_rows: int, n_columns: int = 20, n_test: int = TEST_ROWS) -> Split:
    train, test = (
        make_friedman1(n, n_columns, noise=1.0, random_state=seed) for seed, n in enumerate((n_rows, n_test))
    )
    return *train, *test


def many_classes() -> Split:
    return every_fifth(*make_blobs(2500, 20, centers=100, cluster_std=6.0, random_state=0))


@contextmanager
def timed(record: Record) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    record.update(seconds=time.perf_counter() - wall, cpu_seconds=time.process_time() - cpu)


def error_of(model: Any, X: Any, y: Any) -> float:
    """The root mean squared error, of the probability for two classes; for more, the error rate."""
    if not hasattr(model, "predict_proba"):
        return rmse(model.predict(X), y)
    if len(model.classes_) > 2:
        return float(np.mean(model.predict(X) != y))
    return rmse(model.predict_proba(X)[:, 1], y == model.classes_[1])


def rmse(predicted: Any, actual: Any) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def evolved(data: Callable[[], Split], classify: bool = False, **options: Any) -> Record:
    X, y, *test = data()
    record: Record = {"rows": len(y), "gb_before_fit": psutil.Process().memory_info().rss / 1e9, **options}
    with timed(record):
        model = (EvolvedKernelClassifier if classify else EvolvedKernelRegressor)(random_state=0, **options).fit(X, y)
    return record | {"error": error_of(model, *test), "solver": model.solver_}


def catboost(data: Callable[[], Split], classify: bool) -> Record:
    from catboost import CatBoostClassifier, CatBoostRegressor

    X, y, X_test, y_test = data()
    text = list(X.select_dtypes(exclude="number"))
    X, X_test = (frame.fillna(dict.fromkeys(text, "missing")) for frame in (X, X_test))
    record: Record = {"rows": len(y)}
    with timed(record):
        kind = CatBoostClassifier if classify else CatBoostRegressor
        model = kind(cat_features=text, verbose=False, allow_writing_files=False, random_seed=0).fit(X, y)
    return record | {"error": error_of(model, X_test, y_test)}


def nystrom_network() -> KernelNetworkRegressor:
    kernel = Gaussian(width=NYSTROM_WIDTH)
    return KernelNetworkRegressor(kernel, alpha=NYSTROM_ALPHA, solver="nystrom", n_centers=NYSTROM_CENTRES)


def our_nystrom() -> Record:
    X, y, *test = friedman(NYSTROM_ROWS)
    record: Record = {"rows": len(y), "solver": "nystrom"}
    with timed(record):
        model = nystrom_network().fit(X, y)
    return record | {"error": error_of(model, *test)}


def their_nystrom() -> Record:
    X, y, X_test, y_test = friedman(NYSTROM_ROWS)
    centres = nystrom_network().fit(X, y)._model.blend.members[0].network.centres.table.values
    record: Record = {"rows": len(y)}
    with timed(record):
        features = Nystroem(gamma=0.5 / NYSTROM_WIDTH**2, n_components=len(centres)).fit(centres)
        ridge = Ridge(NYSTROM_ALPHA).fit(features.transform(X), y)
    return record | {"error": rmse(ridge.predict(features.transform(X_test)), y_test)}


def cluster() -> Record:
    """Tasks on two worker processes whose candidates fail at once, which leaves the overhead. Bytes count every hop."""
    from distributed import Client, LocalCluster

    X, y, *_ = friedman(1200)
    search = AutoSearch(population_size=1, generations=1, tuning_steps=1)
    problem = EvolvedKernelRegressor(search=search).fit(X, y)._model.problem
    batch = [Candidate(0.0 * Gaussian(width=1.0 + index), tuning_steps=1) for index in range(CLUSTER_TASKS)]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    record: Record = {"rows": len(y)}
    with LocalCluster(**options) as local, Client(local), joblib.parallel_config(backend="dask"):
        before = loopback_bytes()
        workers = start_workers(Scorer(problem), None, 1)
        record["bytes_at_start"] = loopback_bytes() - before
        list(workers.map(batch[:4]))
        before = loopback_bytes()
        with timed(record):
            list(workers.map(batch))
        record["bytes_per_task"] = (loopback_bytes() - before) / CLUSTER_TASKS
        workers.close()
    return record


def loopback_bytes() -> int:
    return sum(nic.bytes_sent for name, nic in psutil.net_io_counters(pernic=True).items() if name in ("lo", "lo0"))


def cases_for(folder: Path, with_catboost: bool, **options: Any) -> dict[str, Callable[[], Record]]:
    cases: dict[str, Callable[[], Record]] = {}
    fit = partial(evolved, **options)
    for path in sorted(folder.glob("*.csv*")):
        name, data, classify = path.name.partition(".")[0], partial(real_table, path), ".clf." in path.name
        cases[name] = partial(fit, data, classify)
        cases[f"{name}_30s"] = partial(fit, data, classify, time_budget=30)
        if with_catboost:
            cases[f"{name}_catboost"] = partial(catboost, data, classify)
    return cases | {
        "friedman_100k": partial(fit, partial(friedman, 100_000)),
        "friedman_1m": partial(fit, partial(friedman, 1_000_000)),
        "friedman_10m": partial(fit, partial(friedman, 10_000_000, 10)),
        "friedman_10m_60s": partial(fit, partial(friedman, 10_000_000, 10), time_budget=60),
        "columns_5000": partial(fit, partial(friedman, 200, 5000, 1000)),
        "classes_100": partial(fit, many_classes, True),
        "nystrom": our_nystrom,
        "nystrom_sklearn": their_nystrom,
        "cluster": cluster,
    }


def measured(case: Callable[[], Record]) -> Record:
    record = case()
    unit = 1 if sys.platform == "darwin" else 1024
    return record | {"peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9}


def report(records: dict[str, Record]) -> Iterator[str]:
    fits = {name: record for name, record in records.items() if "error" in record}
    peers = {name: f"{name.removesuffix('_30s')}_catboost" for name in fits}
    ratios = {name: fits[name]["error"] / fits[peer]["error"] for name, peer in peers.items() if peer in fits}
    header = ["Case", "Rows", "Solver", "Error", "To CatBoost", "Seconds", "CPU seconds", "Peak GB"]
    rows = [
        [
            name,
            f"{fit['rows']:,}",
            fit.get("solver", ""),
            f"{fit['error']:.5g}",
            f"{ratios[name]:.3f}" if name in ratios else "",
            f"{fit['seconds']:.0f}",
            f"{fit['cpu_seconds']:.0f}",
            f"{fit['peak_gb']:.2f}",
        ]
        for name, fit in fits.items()
    ]
    yield markdown_table(header, rows)
    for is_hurried, setting in enumerate(("by default", "in 30 seconds")):
        if own := [ratio for name, ratio in ratios.items() if name.endswith("_30s") == is_hurried]:
            yield f"Error to CatBoost {setting}, geometric mean of {len(own)}: {statistics.geometric_mean(own):.3f}"
    for first, second in (("friedman_1m", "friedman_100k"), ("nystrom", "nystrom_sklearn")):
        if first in fits and second in fits:
            seconds, memory = (fits[first][field] / fits[second][field] for field in ("seconds", "peak_gb"))
            yield f"{first} against {second}: {seconds:.2f} times the time, {memory:.2f} times the memory"
    if task := records.get("cluster"):
        yield (
            f"Cluster: {task['bytes_at_start']:,} bytes at the start; then {task['bytes_per_task']:,.0f} bytes and "
            f"{1000 * task['seconds'] / CLUSTER_TASKS:.1f} ms for each task"
        )
    yield hardware()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", nargs="+", metavar="NAME", help="run only these")
    parser.add_argument("--catboost", action="store_true", help="also run default CatBoost on the folder's tables")
    parser.add_argument("--jobs", type=int, help="threads for each search; default: all cores")
    parser.add_argument("--memory-limit", metavar="SIZE", help="of each search, such as 2GB; default: half of all")
    parser.add_argument("--results", type=Path, default=RESULTS / "scale.jsonl")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    cases = cases_for(arguments.folder, arguments.catboost, n_jobs=arguments.jobs, memory_limit=arguments.memory_limit)
    store = Store(arguments.results, ["case"])
    if unknown := set(arguments.cases or ()) - set(cases):
        parser.error(f"unknown cases {sorted(unknown)}; choose from {list(cases)}")
    for name in arguments.cases or cases:
        if {"case": name} not in store:
            print(f"running {name}", file=sys.stderr)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                store.add({"case": name} | process.submit(measured, cases[name]).result())
    print(*report({record["case"]: record for record in store.records}), sep="\n\n")


if __name__ == "__main__":
    main()
