"""Whether the default search finds structure that is there, claims none that is not, and handles strings.

The folder holds series/*.csv (columns "year" and "target", monthly), strings/*.clf.csv and the five sets of
`benchmarks.paper_2014` under uci/.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks import paper_2014
from benchmarks._results import RESULTS, Record, Store, hardware, markdown_table
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern.kernels import Periodic

FOLDS = 5


def interaction(folder: Path, name: str, seed: int) -> Record:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-3, 3, (500, 10)), columns=[f"x{j + 1}" for j in range(10)])
    y = np.sin(X.x1) * np.sin(X.x2) + X.x3 + 0.1 * rng.normal(size=len(X))
    kernel = EvolvedKernelRegressor(n_jobs=1, random_state=seed).fit(X, y).kernel_
    found = {frozenset(term.used_columns) for term in kernel.terms()}
    return {"found exactly": found == {frozenset(["x1", "x2"]), frozenset(["x3"])}, "kernel": f"{kernel:.2}"}


def noise(folder: Path, name: str, seed: int) -> Record:
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(5500, 10)), rng.normal(size=5500)
    return {
        "test R^2": EvolvedKernelRegressor(n_jobs=1, random_state=seed).fit(X[:500], y[:500]).score(X[500:], y[500:])
    }


def series(folder: Path, name: str, seed: int) -> Record:
    X = pd.read_csv(folder / "series" / f"{name}.csv")
    y, n = X.pop("target").to_numpy(), int(0.9 * len(X))
    model = EvolvedKernelRegressor(n_jobs=1, random_state=seed).fit(X[:n], y[:n])
    years, months = np.divmod(np.arange(len(y) - n), 12)
    naive = y[n - 12 + months] + (years + 1) * np.mean(y[12:n] - y[: n - 12])
    periods = [leaf.period for leaf in model.kernel_.leaves() if isinstance(leaf, Periodic)]
    return {
        "period's distance from a year": min((abs(period - 1) for period in periods), default=np.inf),
        "RMSE over last year with drift": float(
            np.linalg.norm(model.predict(X[n:]) - y[n:]) / np.linalg.norm(naive - y[n:])
        ),
        "kernel": f"{model.kernel_:.3}",
    }


def strings(folder: Path, name: str, fold: int) -> Record:
    X = pd.read_csv(folder / "strings" / f"{name}.clf.csv")
    y = X.pop("target")
    return _held_out_error(X, y, list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y))[fold], False)


def uci(folder: Path, name: str, number: int) -> Record:
    """On the folds of `benchmarks.paper_2014`."""
    X = pd.read_csv(folder / "uci" / f"{name}.csv")
    y, (run, fold) = X.pop("target"), divmod(number, FOLDS)
    split = list(KFold(FOLDS, shuffle=True, random_state=run).split(X))[fold]
    return _held_out_error(X, y, split, name in paper_2014.REGRESSIONS)


def _held_out_error(X: pd.DataFrame, y: pd.Series, split: tuple[np.ndarray, np.ndarray], regression: bool) -> Record:
    train, test = split
    model = (EvolvedKernelRegressor if regression else EvolvedKernelClassifier)(n_jobs=1, random_state=0)
    shortfall = 1 - model.fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])
    return {"NRMSE": float(np.sqrt(shortfall))} if regression else {"error rate": shortfall}


CHECKS = {check.__name__: check for check in (interaction, noise, series, strings, uci)}


def jobs(options: argparse.Namespace) -> Iterator[Record]:
    def names(check: str) -> list[str]:
        return sorted(path.name.split(".")[0] for path in (options.data / check).glob("*.csv"))

    counts = {"strings": FOLDS, "uci": FOLDS * options.runs}
    for check in options.checks:
        for number in range(counts.get(check, options.seeds)):
            for name in [check] if check in ("interaction", "noise") else names(check):
                if not options.only or name in options.only:
                    yield {"check": check, "name": name, "number": number}


def report(records: list[Record]) -> str:
    figures = pd.DataFrame(records).drop(columns=["check", "number", "kernel"], errors="ignore").melt("name").dropna()
    groups = figures.astype({"value": float}).groupby(["name", "variable"]).value
    summary = groups.agg(["count", "mean", "sem", "min", "max"])
    rows = [[*key, count, *(f"{value:.3g}" for value in values)] for key, count, *values in summary.itertuples()]
    return markdown_table(["Table", "Measure", "Fits", "Mean", "Standard error", "Least", "Most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.discovery", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--checks", nargs="*", choices=CHECKS, default=list(CHECKS), help="none only reports")
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--runs", type=int, default=paper_2014.RUNS, help="of the 5-fold split of each UCI set")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(options.results / "discovery.jsonl", key=["check", "name", "number"])
    for job in jobs(options):
        if job not in store:
            store.add(job | CHECKS[job["check"]](options.data, job["name"], job["number"]))
            print(*store.records[-1].values(), file=sys.stderr)
    if store.records:
        print(report(store.records), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
