"""The command line and the job loop that the two papers' benchmarks share."""

import argparse
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks._results import RESULTS, Record, Store, hardware


def main(
    name: str,
    description: str | None,
    jobs_for: Callable[[argparse.Namespace], list[Record]],
    measure: Callable[[Record, argparse.Namespace], Record],
    report: Callable[[pd.DataFrame, Path], list[str]],
) -> None:
    """Run the jobs that have no saved result, then report on all that have. Every job has a "task"."""
    options = _parse(name, description)
    warnings.filterwarnings("ignore", "Left out")  # several of the sets have a constant column
    name += "_quick" * options.quick
    try:
        jobs = jobs_for(options)
    except OSError as error:
        sys.exit(str(error))
    store = Store(options.results / f"{name}.jsonl", key=list(jobs[0]))
    for job in jobs:
        if not options.report and job not in store:
            started = time.process_time()
            store.add(job | measure(job, options) | {"seconds": round(time.process_time() - started, 2)})
            print(*job.values(), f"({store.records[-1]['seconds']} s)", file=sys.stderr)

    if store.records:
        images = options.images or options.results / name
        images.mkdir(parents=True, exist_ok=True)
        frame = pd.DataFrame(store.records)
        print(*report(frame, images), sep="\n\n", end="\n\n")
        print(f"{len(frame)} of {len(jobs)} fits, in {frame.seconds.sum() / 60:.1f} CPU minutes. {hardware()}.")
    if missing := Counter(job["task"] for job in jobs if job not in store):
        print("Fits not yet run: " + ", ".join(f"{task} {count}" for task, count in missing.items()) + ".")


def spread(values: pd.Series, digits: int) -> str:
    """The mean, and the standard deviation if there are several values."""
    if values.empty:
        return "not run"
    return f"{values.mean():.{digits}f}" + (f" ± {values.std():.{digits}f}" if len(values) > 1 else "")


def _parse(name: str, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}", description=description)
    parser.add_argument("data", type=Path, help="the folder of data files")
    parser.add_argument("--quick", action="store_true", help="short searches on two tasks, saved apart")
    parser.add_argument("--report", action="store_true", help="run nothing; report what is saved")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    parser.add_argument("--images", type=Path, help="where plots go; by default beside the results")
    parser.add_argument("--jobs", type=int, default=1, help="workers for each search")
    return parser.parse_args()


def data_file(folder: Path, subfolder: str, name: str) -> Path:
    """The file, in the folder itself or in the usual subfolder."""
    for path in (folder / name, folder / subfolder / name):
        if path.is_file():
            return path
    raise FileNotFoundError(f"There is no {name} in {folder} or {folder / subfolder}.")
