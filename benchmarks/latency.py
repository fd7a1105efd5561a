"""The time to predict one row, beside another checkout: `python -m benchmarks.latency OTHER_CHECKOUT`.

Each checkout fits its own default model to Friedman's first function, in a process of its own. Times are of the
processor, on one thread: the best of at least a second of calls, after two that are not counted.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import timeit
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks._results import hardware, markdown_table
from benchmarks._timing import Row, gain

# The training rows, the method, and the target for the gain.
MEASURES = {"row": (600, "predict", 7), "interval": (5000, "predict_interval", 20)}


def measure(name: str, models: Path) -> dict[str, float]:
    import evokern

    rows, method, _ = MEASURES[name]
    X, y = make_friedman1(rows + 1, 8, noise=0.5, random_state=0)
    X, path = pd.DataFrame(X).add_prefix("x"), models / f"{name}.evk"
    if not path.exists():
        evokern.save(evokern.EvolvedKernelRegressor(random_state=0, n_jobs=1).fit(X[:rows], y[:rows]), path)
    model, row = evokern.load(path), X[rows:]
    timer = timeit.Timer(lambda: getattr(model, method)(row), timer=time.process_time)
    first, second = timer.repeat(2, 1)
    return {
        "seconds": min(timer.repeat(2 + int(1 / max(second, 1e-3)), 1)),
        "first": first,
        "members": len(model.ensemble_),
    }


def measure_in(checkout: Path, name: str, models: Path) -> dict[str, float]:
    models.mkdir(parents=True, exist_ok=True)
    paths = os.pathsep.join(map(str, [checkout / "src", Path(__file__).parents[1]]))
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    code = f"from benchmarks.latency import *; print(json.dumps(measure({name!r}, Path({str(models)!r}))))"
    return json.loads(subprocess.check_output([sys.executable, "-P", "-c", code], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of evokern")
    parser.add_argument("--only", choices=MEASURES)
    parser.add_argument("--models", type=Path, default=Path("results/latency"), help="fitted models are kept here")
    arguments = parser.parse_args()
    if not (arguments.other / "src" / "evokern").is_dir():
        parser.error(f"{arguments.other} is not a checkout of evokern.")
    table = []
    for name in [arguments.only] if arguments.only else MEASURES:
        rows, method, target = MEASURES[name]
        theirs = measure_in(arguments.other, name, arguments.models / "theirs")
        for whose in ("theirs", "ours"):
            ours = measure_in(Path(__file__).parents[1], name, arguments.models / whose)
            model = f"{'their' if whose == 'theirs' else 'our'} blend of {ours['members']}"
            label = f"`{method}`, {rows:,} rows, {model} (first call {ours['first']:.2f} s)"
            table.append(gain(label, ours["seconds"], f"their blend of {theirs['members']}", theirs["seconds"], target))
    print(markdown_table([field.capitalize() for field in Row._fields], table), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
