"""Times evokern against bare LAPACK and against the usual way of doing each job, and prints the ratios.

    python -m benchmarks.speed [MEASURE ...] [--data FOLDER]

The tables are synthetic, but for `real_tree`, which reads uci/ionosphere.csv and uci/yeast.csv in the folder.
Run it on an idle machine; with himalaya installed, that is timed too.
"""

import argparse
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from scipy.linalg import lapack
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as gp
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from benchmarks._papers import data_file
from benchmarks._results import RESULTS, Store, hardware, markdown_table
from benchmarks._timing import Row, Watch, cost, duration, fastest, gain, resident_megabytes, runnable_threads, seconds
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkRegressor, kernels
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.tuning.evidence import Evidence
from evokern._gp.validation import Validation
from evokern._tables.table import Table
from evokern.kernels import Gaussian, Kernel, Linear, Matern52, Polynomial
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.search import AutoSearch, Candidate, Survey, TreeSearch

CORES = 2
SAMPLED_CANDIDATES, TREE_CANDIDATES = 60, 3500
TREE_TABLES = ((280, 33, 2, 15), (1187, 8, 10, 10))  # rows, columns, classes, target: the sizes of ionosphere and yeast


def folds() -> Iterator[Row]:
    problem = _problem(1187, 8, n_folds=3)
    candidate = Candidate(Gaussian(width=0.7) * Polynomial(offset=1.0) + 0.5 * Linear(), alpha=0.1)
    gram = candidate.kernel(problem.inputs.table.values) + 0.1 * np.eye(1187)
    systems = [gram[np.ix_(train, train)] for train, _ in problem.validation.splits()]
    with threadpool_limits(1):
        ours, bare = fastest(20, lambda: seconds(Scorer(problem), candidate), lambda: _bare(systems, invert=False))
    yield cost("3-fold score of a 3-leaf kernel, 1,187 x 8", ours, "three `dpotrf`", bare, 1.7)


def gradient() -> Iterator[Row]:
    problem, kernel = _problem(1000, 20), Matern52(width=np.linspace(1, 3, 20))
    systems = [kernel(problem.inputs.table.values) + 0.1 * np.eye(1000)]

    def step() -> None:
        Evidence(kernel, problem.inputs, problem.encoded(None), np.full(1000, 0.1), intercept=True).gradient()

    with threadpool_limits(1):
        ours, bare = fastest(15, lambda: seconds(step), lambda: _bare(systems, invert=True))
    yield cost("Evidence and gradient, per-column Matern, 1,000 x 20", ours, "`dpotrf` + `dpotri`", bare, 1.5)


def tree() -> Iterator[Row]:
    for n_rows, n_columns, n_classes, target in TREE_TABLES:
        X, y = _table(n_rows, n_columns)
        labels = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
        model = EvolvedKernelClassifier(search=_RecordingTreeSearch(), n_jobs=CORES, random_state=0)
        ours, asked = seconds(model.fit, X, labels), _RecordingTreeSearch.asked
        codes = 2 * np.eye(n_classes)[labels][:, -1 if n_classes == 2 else slice(None)] - 1
        sample = np.random.default_rng(0).choice(len(asked), SAMPLED_CANDIDATES, replace=False)
        tasks = [joblib.delayed(_score_plainly)(asked[index], X, codes) for index in sample]
        with joblib.Parallel(CORES) as parallel:
            parallel(tasks[: 2 * CORES])  # starts the workers
            plain = seconds(parallel, tasks) * len(asked) / len(tasks)
        name = f"Tree search of {len(asked):,} candidates, {n_rows:,} x {n_columns}, {n_classes} classes"
        yield gain(name, ours, "`cross_val_score(KernelRidge)`", plain, target)


def real_tree(folder: Path) -> Iterator[Row]:
    """On four fifths of the rows, against a plain loop that would use the cores perfectly."""
    plain = Candidate(Gaussian(width=0.7) * Polynomial(offset=1.0) + 0.5 * Linear(), alpha=0.1)
    for name, target in (("ionosphere", 15), ("yeast", 10)):
        frame = pd.read_csv(data_file(folder, "uci", f"{name}.csv")).sample(frac=0.8, random_state=0)
        labels, X = frame.pop("target"), minmax_scale(frame)
        codes = 2.0 * pd.get_dummies(labels, drop_first=labels.nunique() == 2).to_numpy() - 1
        ours = seconds(EvolvedKernelClassifier(search="tree", n_jobs=CORES, random_state=0).fit, X, labels)
        with threadpool_limits(1):
            theirs = TREE_CANDIDATES / CORES * min(seconds(_score_plainly, plain, X, codes) for _ in range(10))
        yield gain(f"Tree search on {name}", ours, "`cross_val_score(KernelRidge)`", theirs, target)


def tuning() -> Iterator[Row]:
    search = AutoSearch(initial=[Matern52()], population_size=1, generations=1, max_leaves=1)
    kernel = gp.ConstantKernel() * gp.Matern(np.full(20, 1.3), nu=2.5) + gp.WhiteKernel(0.1)  # evokern's start
    models = (
        EvolvedKernelRegressor(search=search, ensemble_size=1, n_jobs=1, random_state=0),
        GaussianProcessRegressor(kernel, normalize_y=True),
    )
    X_test, y_test = _table(2000, 20, seed=1)

    def time_and_error(model: Any, seed: int) -> tuple[float, float]:
        return seconds(model.fit, *_table(1000, 20, seed)), root_mean_squared_error(y_test, model.predict(X_test))

    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        times, errors = np.mean([[time_and_error(model, seed) for model in models] for seed in (0, 2, 3)], axis=0).T
    yield gain("Tuning a per-column Matern, 1,000 x 20", times[0], "`GaussianProcessRegressor`", times[1], 15)
    yield Row("Its test RMSE", *(f"{error:.4f}" for error in errors), f"{errors[0] / errors[1]:.4f}x", "1x or less")


def alphas() -> Iterator[Row]:
    (X, y), choices, name = _table(2000, 10), np.logspace(-5, 2, 16), "Choosing among 16 alphas, 2,000 rows, 5-fold"
    network = KernelNetworkRegressor(Gaussian(width=1.0), alpha=choices, cv=5)
    grid = GridSearchCV(KernelRidge(kernel="rbf", gamma=0.5), {"alpha": choices}, cv=5)
    (ours,) = fastest(2, lambda: seconds(network.fit, X, y))
    yield gain(name, ours, "`GridSearchCV(KernelRidge)`", seconds(grid.fit, X, y), 3)
    if find_spec("himalaya"):
        from himalaya.kernel_ridge import KernelRidgeCV

        rival = KernelRidgeCV(choices, kernel="rbf", kernel_params={"gamma": 0.5}, cv=5)
        yield gain(name, ours, "himalaya's `KernelRidgeCV`", seconds(rival.fit, X, y), 1)


def workers() -> Iterator[Row]:
    X, y = _table(1000, 8)
    models = [EvolvedKernelRegressor(n_jobs=count, random_state=0) for count in (CORES, 1)]
    several, one = fastest(2, *(partial(seconds, model.fit, X, y) for model in models))
    row = gain(f"Default search on {CORES} workers, 1,000 x 8", several, "1 worker", one, 1.7)
    is_same = np.array_equal(*(model.predict(X) for model in models))
    yield row._replace(result=f"{row.result}, {'same' if is_same else 'DIFFERENT'} predictions")


def predict() -> Iterator[Row]:
    (X, y), new = _table(2000, 10), _table(100_000, 10, seed=1)[0]
    network = KernelNetworkRegressor(Gaussian(width=1.0), alpha=0.1).fit(X, y)
    ridge = KernelRidge(alpha=0.1, kernel="rbf", gamma=0.5).fit(X, y)
    with Watch(resident_megabytes) as watch:
        (ours,) = fastest(2, lambda: seconds(network.predict, new))
    yield gain("`predict`, 100,000 rows against 2,000", ours, "`KernelRidge`", seconds(ridge.predict, new), 1)
    yield Row("Its extra memory", f"{max(watch.readings) - watch.readings[0]:.0f} MB", "", "", "300 MB or less")


def memory() -> Iterator[Row]:
    peaks: list[float] = []
    search = AutoSearch(population_size=4, generations=3, tuning_steps=2)
    with Watch(resident_megabytes) as watch:
        model = EvolvedKernelRegressor(search=search, n_jobs=CORES, random_state=0)
        model.set_params(callback=lambda progress: peaks.append(max(watch.readings))).fit(*_table(3000, 8))
    course = f"after each generation: {', '.join(f'{peak:.0f}' for peak in peaks)}"
    yield Row("Peak memory of a search, 3,000 x 8", f"{max(watch.readings):.0f} MB", "", course, "under 2 GB")


def startup() -> Iterator[Row]:
    def python(*arguments: str) -> Callable[[], float]:
        return partial(seconds, subprocess.check_output, [sys.executable, "-c", *arguments])

    ours, bare = fastest(5, python("from evokern._cli import main; main()", "--help"), python("pass"))
    yield Row("`evokern --help`", duration(ours), f"bare Python: {duration(bare)}", "", "under 0.3 s")


def nesting() -> Iterator[Row]:
    model = EvolvedKernelRegressor(search=AutoSearch(population_size=8, generations=2), random_state=0)
    X, y = _table(600, 8)
    cross_val_score(model, X[:60], y[:60], cv=CORES, n_jobs=CORES)  # starts the workers
    with Watch(runnable_threads) as watch:
        cross_val_score(model, X, y, cv=2 * CORES, n_jobs=CORES)
    name = f"Busy threads inside `cross_val_score(n_jobs={CORES})`"
    yield Row(name, f"{np.median(watch.readings):.0f} (median)", "", "", f"{CORES} or fewer")


# `memory` is first because it reports the whole process, and freed memory is not always handed back.
MEASURES = {
    measure.__name__: measure
    for measure in (memory, folds, gradient, tree, tuning, alphas, workers, predict, startup, nesting)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=f"any of {', '.join(MEASURES)}; default: all")
    parser.add_argument("--data", type=Path, help="adds the measure real_tree")
    parser.add_argument("--results", type=Path, default=RESULTS / "speed.jsonl")
    arguments = parser.parse_args()
    measures = MEASURES | ({"real_tree": partial(real_tree, arguments.data)} if arguments.data else {})
    chosen, store = arguments.measures or list(measures), Store(arguments.results, ["measure"])
    if unknown := set(chosen) - set(measures):
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    EvolvedKernelRegressor(search=AutoSearch(generations=1), random_state=0).fit(*_table(60, 5))  # compiles the loops
    rows: list[Row] = []
    for name in chosen:
        print(f"{name}...", file=sys.stderr)
        for row in measures[name]():
            rows.append(row)
            store.add(row._asdict() | {"hardware": hardware()})
    print(hardware(), markdown_table(["Measure", "evokern", "Against", "Result", "Target"], rows), sep="\n\n")


def _table(n_rows: int, n_columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first function of five columns in [0, 1]; any others are noise."""
    return make_friedman1(n_rows, n_columns, noise=1.0, random_state=seed)


def _problem(n_rows: int, n_columns: int, n_folds: int | None = None) -> Problem:
    (X, y), weights = _table(n_rows, n_columns), np.ones(n_rows)
    table = Table(None, ("number",) * n_columns, X)
    splits = KFold(n_folds, shuffle=True, random_state=0).split(X) if n_folds else None
    validation = Validation.of(n_rows, splits) if splits else Validation(n_rows)
    return Problem(Inputs(table, Statistics.learn(table, weights)), y[:, None], weights, validation)


def _bare(systems: list[np.ndarray], *, invert: bool) -> float:
    """The seconds spent inside LAPACK, working in place on copies that are made beforehand."""
    total = 0.0
    for system in systems:
        matrix = np.array(system, order="F")
        total += seconds(lapack.dpotrf, matrix, lower=True, clean=False, overwrite_a=True)
        total += seconds(lapack.dpotri, matrix, lower=True, overwrite_c=True) if invert else 0.0
    return total


class _RecordingTreeSearch(TreeSearch):
    """Keeps every generation's candidates, without those of the grid that precedes them."""

    asked: ClassVar[list[Candidate]] = []

    def start(self, survey: Survey, rng: np.random.Generator) -> dict[str, Any]:
        self.asked.clear()
        return super().start(survey, rng)

    def ask(self, state: dict[str, Any], survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        batch = super().ask(state, survey, rng)
        self.asked.extend(candidate for candidate in batch if isinstance(candidate.alpha, float))
        return batch


def _score_plainly(candidate: Candidate, X: np.ndarray, codes: np.ndarray) -> None:
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):  # some trees overflow or are singular
        gram = _plain_gram(candidate.kernel, X)
        cross_val_score(KernelRidge(candidate.alpha, kernel="precomputed"), gram, codes, cv=3)


def _plain_gram(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    operands = [_plain_gram(child, X) for child in kernel.children]
    match kernel:
        case kernels.Sum():
            return operands[0] + operands[1]
        case kernels.Product():
            return operands[0] * operands[1]
        case kernels.Scale():
            return operands[0] * kernel.value
        case kernels.Shift():
            return operands[0] + kernel.value
        case kernels.Exp():
            return np.exp(operands[0])
        case kernels.Gaussian():
            return pairwise.rbf_kernel(X, gamma=0.5 / kernel.width**2)
        case kernels.Polynomial():
            return pairwise.polynomial_kernel(X, degree=kernel.degree, gamma=1, coef0=kernel.offset)
        case kernels.Sigmoid():
            return pairwise.sigmoid_kernel(X, gamma=kernel.width**-2, coef0=kernel.offset)
    return pairwise.linear_kernel(X)


if __name__ == "__main__":
    main()
