"""Score evokern on few runs of simulators.

Each simulator gets Latin hypercube designs in three settings: `few` (5 runs an input, at least 20), `more` (12 an
input, at least 50) and `noisy` (as `more`, with noise of 5% of the output's deviation). The error is the root mean
squared error from the noise-free function on 1,000 random points, over the output's deviation, and at least 1e-4.
"""

import argparse
import json
import runpy
import sys
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.stats import gmean, qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from benchmarks._ablations import ABLATIONS
from benchmarks._results import RESULTS, Record, Store, commit, hardware, markdown_table
from evokern import EvolvedKernelRegressor

SETTINGS = {"few": (5, 20, 0.0), "more": (12, 50, 0.0), "noisy": (12, 50, 0.05)}  # runs an input, fewest runs, noise
PEER = "gaussian_process"


def measure(job: Record, file: Path) -> Record:
    warnings.simplefilter("ignore")
    function, bounds = runpy.run_path(str(file))["SIMULATORS"][job["simulator"]]
    per_input, fewest, noise = SETTINGS[job["setting"]]
    rng, ends = np.random.default_rng(job["design"]), np.array(list(bounds.values())).T
    design = qmc.LatinHypercube(len(bounds), seed=job["design"]).random(max(fewest, per_input * len(bounds)))
    X, new = (
        pd.DataFrame(qmc.scale(unit, *ends), columns=bounds) for unit in (design, rng.random((1000, len(bounds))))
    )
    y, truth = (function(**{name: column.to_numpy() for name, column in rows.items()}) for rows in (X, new))
    y, observed = (values + noise * truth.std() * rng.normal(size=len(values)) for values in (y, truth))

    def error(predicted):
        return max(float(np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()), 1e-4)

    started = time.process_time()
    if job["model"] == PEER:
        errors = [error(predicted) for predicted in _gaussian_processes(X, y, new)]
        return job | {"error": min(errors), "seconds": time.process_time() - started}
    model = EvolvedKernelRegressor(n_jobs=1, random_state=0, **ABLATIONS.get(job["model"], {})).fit(X, y)
    seconds, (low, high) = time.process_time() - started, model.predict_interval(new, 0.9).T
    return job | {
        "error": error(model.predict(new)),
        "single_error": error(model.best_estimator_.predict(new)),
        "coverage": float(np.mean((low <= observed) & (observed <= high))),
        "seconds": seconds,
        "commit": commit(),
    }


def _gaussian_processes(X, y, new):
    """scikit-learn's, with a width for each column."""
    X, new, widths = (X - X.mean()) / X.std(), (new - X.mean()) / X.std(), (np.full(X.shape[1], 3.0), (0.05, 1e3))
    for shape in (kernels.RBF(*widths), kernels.Matern(*widths, nu=2.5)):
        kernel = kernels.ConstantKernel(1, (1e-2, 1e6)) * shape + kernels.WhiteKernel(1e-4, (1e-10, 1))
        yield GaussianProcessRegressor(kernel, normalize_y=True, random_state=0).fit(X, y).predict(new)


def report(records: list[Record], file: Path) -> str:
    """Against the best peer in FILE.peers.json ({"simulator/setting": {peer: error}}), or else the better process."""
    fits = pd.DataFrame(records).assign(case=lambda fits: fits.simulator + "/" + fits.setting)
    cases = fits.groupby(["model", "case"])
    errors, singles, coverages = cases.error.agg(gmean), cases.single_error.agg(gmean), cases.coverage.mean()
    if (stored := file.with_suffix(".peers.json")).exists():
        best = pd.DataFrame(json.loads(stored.read_text())).min()
    else:
        best = errors.get(PEER, 1.0)

    def summary(model: str) -> list[object]:
        ratios = (errors[model] / best).dropna()
        by_setting = [gmean(ratios[ratios.index.str.endswith(setting)]) for setting in SETTINGS]
        figures = [gmean(ratios), *by_setting, ratios.max(), gmean((singles[model] / best).dropna())]
        figures += [coverages[model].mean(), coverages[model].min(), fits.seconds[fits.model == model].mean()]
        return [model, len(ratios), *(f"{figure:.3f}" for figure in figures)]

    header = ["Model", "Cases", "To best", *SETTINGS, "Worst", "One formula", "Coverage", "Lowest", "CPU s"]
    return f"{markdown_table(header, map(summary, sorted(set(fits.model) - {PEER})))}\n\n{hardware()}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.runs", description=__doc__)
    parser.add_argument("--simulators", type=Path, default=Path(__file__).with_name("_simulators.py"), metavar="FILE")
    parser.add_argument("--models", nargs="*", choices=["default", *ABLATIONS, PEER], default=["default", PEER])
    parser.add_argument("--only", nargs="+", metavar="SIMULATOR")
    parser.add_argument("--designs", type=int, default=3)
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    parser.add_argument("--jobs", type=int, default=-1, help="fits at once, each on one core")
    options = parser.parse_args()

    names = options.only or list(runpy.run_path(str(options.simulators))["SIMULATORS"])
    store = Store(options.results / "runs.jsonl", key=(key := ["design", "model", "simulator", "setting"]))
    jobs = [
        dict(zip(key, job, strict=True)) for job in product(range(options.designs), options.models, names, SETTINGS)
    ]
    with parallel_config("loky", inner_max_num_threads=1):
        run = Parallel(options.jobs, return_as="generator_unordered", batch_size=1)
        for record in run(delayed(measure)(job, options.simulators) for job in jobs if job not in store):
            store.add(record)
            print(*(record[field] for field in key), f"{record['error']:.3g}", file=sys.stderr)
    print(
        report(
            [r for r in store.records if r["simulator"] in names and r["design"] < options.designs], options.simulators
        )
    )


if __name__ == "__main__":
    main()
