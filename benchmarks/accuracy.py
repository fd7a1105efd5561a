"""Score evokern and its peers on a folder of tables, by one shuffled 3-fold split of each.

A table is NAME.reg.csv or NAME.clf.csv, with a column "target". The error is the root mean squared error of the value,
or of the class probabilities. If the folder has a peers.json ({table: {"error": {peer: number}}}), peers that were
not run here take their errors from it.
"""

import argparse
import json
import sys
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.stats import gmean
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks._ablations import ABLATIONS
from benchmarks._peers import PEERS, predict_with
from benchmarks._results import RESULTS, Record, Store, commit, hardware, markdown_table
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor

FOLDS = 3
MODELS = ("default", *ABLATIONS, *PEERS)


def measure(job: Record, folder: Path) -> Record | None:
    """None if the job's peer is not installed."""
    warnings.simplefilter("ignore")
    X = pd.read_csv(folder / f"{job['table']}.csv")
    y, classify = X.pop("target").to_numpy(), job["table"].endswith(".clf")
    folds = (StratifiedKFold if classify else KFold)(FOLDS, shuffle=True, random_state=0)
    train, test = list(folds.split(X, y))[job["fold"]]
    X, new, y, truth = X.iloc[train], X.iloc[test], y[train], y[test]
    truth = truth[:, None] == np.unique(y) if classify else truth

    def squared_error(model):
        return float(np.mean(((model.predict_proba(new) if classify else model.predict(new)) - truth) ** 2))

    started = time.process_time()
    if job["model"] in PEERS:
        try:
            error = float(np.mean((predict_with(job["model"], X, y, new, classify) - truth) ** 2))
        except ImportError as missing:
            print(f"{job['model']} skipped: {missing}", file=sys.stderr)
            return None
        return job | {"mse": error, "seconds": time.process_time() - started}

    model = (EvolvedKernelClassifier if classify else EvolvedKernelRegressor)(n_jobs=1, random_state=0)
    if job["model"] in ABLATIONS:
        model.set_params(**ABLATIONS[job["model"]])
    record = job | {"mse": squared_error(model.fit(X, y)), "seconds": time.process_time() - started}
    record |= {"single_mse": squared_error(model.best_estimator_), "commit": commit()}
    if not classify:
        low, high = model.predict_interval(new, 0.9).T
        record["coverage"] = float(np.mean((low <= truth) & (truth <= high)))
    return record


def report(records: list[Record], folder: Path) -> str:
    fits = pd.DataFrame(records).drop(columns="commit", errors="ignore")
    fits = fits[fits.groupby(["table", "model"]).fold.transform("count") == FOLDS]
    means = fits.groupby(["model", "table"]).mean()
    errors = np.sqrt(means.mse).unstack("model")
    if (stored := folder / "peers.json").exists():
        known = {table: entry["error"] for table, entry in json.loads(stored.read_text()).items()}
        errors = errors.combine_first(pd.DataFrame(known).T).loc[errors.index]
    peers = errors.filter(PEERS)
    if "default" not in errors or "catboost" not in peers:
        return markdown_table(["Table", *errors], errors.round(4).itertuples())
    ours = means.loc["default"]
    errors["one formula"] = np.sqrt(ours.single_mse)
    to_best, to_catboost = errors.div(peers.min(axis=1), axis=0), errors.div(peers.catboost, axis=0)

    def summary(model: str) -> list[object]:
        best, catboost = to_best[model].dropna(), to_catboost[model].dropna()
        seconds = means.seconds["default" if model == "one formula" else model].mean()
        against = [f"{gmean(best):.3f}", (best < 1).sum(), f"{best.max():.3f}", f"{gmean(catboost):.3f}"]
        to_default = gmean((errors[model] / errors.default).dropna())
        return [model, len(best), *against, (catboost < 1).sum(), f"{to_default:.3f}", f"{seconds:.1f}"]

    def row(table: str) -> list[object]:
        ratios = (to_best.default[table], to_catboost.default[table], to_catboost["one formula"][table])
        coverage = ours.coverage[table] if "coverage" in ours else np.nan
        cells = [f"{errors.default[table]:.5g}", peers.loc[table].idxmin(), *(f"{ratio:.3f}" for ratio in ratios)]
        return [table, *cells, "" if np.isnan(coverage) else f"{coverage:.1%}", f"{ours.seconds[table]:.0f}"]

    shown = [model for model in ("default", "one formula", *ABLATIONS) if model in errors]
    overall = ["Model", "Tables", "To best", "Beats best", "Worst", "To CatBoost", "Beats CatBoost", "To default"]
    each = ["Table", "Error", "Best peer", "To best", "To CatBoost", "One formula to CatBoost", "90% interval covers"]
    tables = [
        markdown_table([*overall, "CPU s"], map(summary, shown)),
        markdown_table([*each, "CPU s"], map(row, to_best.default.dropna().sort_values().index)),
    ]
    if "coverage" in ours:
        tables.append(
            f"90% intervals cover {ours.coverage.mean():.1%} on average, and {ours.coverage.min():.1%} at least."
        )
    return "\n\n".join([*tables, hardware()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of tables")
    parser.add_argument("--models", nargs="*", choices=MODELS, default=["default", *PEERS], help="none only reports")
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    parser.add_argument("--jobs", type=int, default=-1, help="fits at once, each on one core")
    options = parser.parse_args()

    paths = sorted([*options.data.glob("*.reg.csv"), *options.data.glob("*.clf.csv")])
    tables = [path.stem for path in paths if not options.only or path.name.split(".")[0] in options.only]
    if not tables:
        parser.error(f"no matching NAME.reg.csv or NAME.clf.csv in {options.data}")
    store = Store(options.results / "accuracy.jsonl", key=["model", "table", "fold"])
    combinations = product(options.models, tables, range(FOLDS))
    jobs = [{"model": model, "table": table, "fold": fold} for model, table, fold in combinations]
    with parallel_config("loky", inner_max_num_threads=1):
        run = Parallel(options.jobs, return_as="generator_unordered", batch_size=1)
        for record in filter(None, run(delayed(measure)(job, options.data) for job in jobs if job not in store)):
            store.add(record)
            print(record["model"], record["table"], record["fold"], f"({record['seconds']:.0f} s)", file=sys.stderr)
    if records := [record for record in store.records if record["table"] in tables]:
        print(report(records, options.data))


if __name__ == "__main__":
    main()
