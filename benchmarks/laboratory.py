"""How well evokern predicts real experiments from a few of their runs.

The folder holds CSV files with a column "target". Each is cut four times at random to 12, 24 and 60 distinct settings,
where that leaves a quarter of them to test on. The peers' errors are read from the folder's peers.json
({"table/size": {peer: error}}) if there is one, and measured otherwise.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures

from benchmarks._results import RESULTS, Record, Store, commit, hardware, markdown_table
from evokern import EvolvedKernelRegressor

SIZES, CUTS, REPLICATES, TEST_ROWS = (12, 24, 60), 4, 3, 400


def cut(settings: pd.Series, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows, and test rows at other settings."""
    rng = np.random.default_rng([seed, size])
    is_run = settings.isin(rng.permutation(settings.nunique())[:size])
    is_kept = is_run & (settings.groupby(settings).cumcount() < REPLICATES)
    return rng.permutation(np.flatnonzero(is_kept)), rng.permutation(np.flatnonzero(~is_run))[:TEST_ROWS]


def own_figures(X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Record:
    started = time.process_time()
    model = EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(X.iloc[train].reset_index(drop=True), y[train])
    low, high = model.predict_interval(X.iloc[test], 0.9).T
    return {
        "error": root_mean_squared_error(y[test], model.predict(X.iloc[test])),
        "coverage": float(np.mean((low <= y[test]) & (y[test] <= high))),
        "seconds": time.process_time() - started,
        "commit": commit(),
    }


def peer_errors(X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Record:
    coded = pd.get_dummies(X, dtype=float).to_numpy()
    smooth = kernels.ConstantKernel() * kernels.Matern(np.ones(coded.shape[1]), (0.04, 600), nu=2.5)
    peers = {
        "sklearn_matern": [GaussianProcessRegressor(smooth + kernels.WhiteKernel(0.01), normalize_y=True)],
        "extra_trees": [ExtraTreesRegressor(random_state=0)],
        "quadratic": [PolynomialFeatures(2), RidgeCV(np.geomspace(1e-6, 100, 17))],
        "linear": [RidgeCV(np.geomspace(1e-6, 100, 17))],
    }
    fitted = {
        name: make_pipeline(MinMaxScaler((-1, 1)), *steps).fit(coded[train], y[train]) for name, steps in peers.items()
    }
    return {name: root_mean_squared_error(y[test], each.predict(coded[test])) for name, each in fitted.items()}


def report(records: list[Record], stored: Path) -> str:
    fits = pd.DataFrame(records).assign(case=lambda fits: fits.table + "/" + fits["size"].astype(str))
    cases = fits.groupby("case").agg({"size": "first", "error": gmean, "coverage": "mean", "seconds": "mean"})
    if stored.exists():
        peers = pd.DataFrame(json.loads(stored.read_text())).T.loc[cases.index]
    else:
        peers = pd.DataFrame(list(fits.peers)).groupby(fits.case).agg(gmean)
    cases["ratio"] = cases.error / peers.min(axis=1)

    def summary(name: object, some: pd.DataFrame) -> list[object]:
        figures = gmean(some.ratio), some.ratio.max(), some.coverage.mean(), some.seconds.mean()
        return [name, len(some), int((some.ratio < 1).sum()), *(f"{figure:.3f}" for figure in figures)]

    rows = [summary(size, some) for size, some in cases.groupby("size") if size in SIZES] + [summary("All", cases)]
    header = ["Settings", "Cases", "Beats best", "To best", "Worst", "Coverage", "CPU s"]
    ratios = [[peer, f"{gmean(cases.error / peers[peer]):.3f}"] for peer in peers]
    return "\n\n".join([markdown_table(header, rows), markdown_table(["Peer", "Ratio"], ratios), hardware()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.laboratory", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store, stored = Store(options.results / "laboratory.jsonl", ["table", "size", "cut"]), options.folder / "peers.json"
    for path in sorted(options.folder.glob("*.csv")):
        X = pd.read_csv(path)
        y, settings = X.pop("target").to_numpy(float), X.groupby(list(X), sort=False).ngroup()
        most = int(0.75 * settings.nunique())
        for size in [size for size in SIZES if size <= most] or [most]:
            for seed in range(CUTS):
                if (job := {"table": path.name.split(".")[0], "size": size, "cut": seed}) not in store:
                    rows = cut(settings, size, seed)
                    peers = {} if stored.exists() else {"peers": peer_errors(X, y, *rows)}
                    store.add(job | own_figures(X, y, *rows) | peers)
                    print(*job.values(), file=sys.stderr)
    print(report(store.records, stored))


if __name__ == "__main__":
    main()
