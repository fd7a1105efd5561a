"""Score evokern on small TabArena tables, against the errors that were published for the same splits.

A table is NAME.reg.csv or NAME.clf.csv, perhaps gzipped, with a column "target" and a column "test" that is 1 in the
test rows. The folder also holds categorical.json ({table: [column]}) and published.csv (table, method, error). The
error is TabArena's: the root mean squared error, 1 - ROC AUC for two classes, or the log loss for more.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from benchmarks._results import RESULTS, Record, Store, commit, hardware, markdown_table
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor

BASELINE = "CatBoost (default)"
SHOWN = ["evokern", "TabPFN-3 (default)", "RealMLP (tuned + ensemble)", "CatBoost (tuned + ensemble)"]


def measure(folder: Path, table: str, categories: list[str]) -> Record:
    X = pd.read_csv(next(folder.glob(f"{table}.csv*"))).astype(dict.fromkeys(categories, "category"))
    y, is_test, classify = X.pop("target"), X.pop("test") == 1, table.endswith(".clf")
    model = (EvolvedKernelClassifier if classify else EvolvedKernelRegressor)(n_jobs=1, random_state=0)
    started = time.process_time()
    model.fit(X[~is_test], y[~is_test])
    new, truth = X[is_test], y[is_test]
    if not classify:
        error = root_mean_squared_error(truth, model.predict(new))
    elif len(model.classes_) == 2:
        error = 1 - roc_auc_score(truth == model.classes_[1], model.decision_function(new))
    else:
        error = log_loss(truth, model.predict_proba(new), labels=model.classes_)
    return {"table": table, "error": float(error), "seconds": time.process_time() - started, "commit": commit()}


def report(records: list[Record], folder: Path) -> str:
    ours = pd.DataFrame(records).set_index("table").sort_index()
    published = pd.read_csv(folder / "published.csv").pivot(index="table", columns="method", values="error")
    errors = published.loc[ours.index].dropna(axis=1).assign(evokern=ours.error)
    ratios = errors.div(errors[BASELINE], axis=0)
    means = ratios.groupby(lambda table: "Classifications" if table.endswith(".clf") else "Regressions").agg(gmean)
    means.loc["All"] = ratios.apply(gmean)
    shown = pd.concat([ratios, means]).filter(SHOWN).map("{:.3f}".format)
    standing = (
        f"Errors are over those of {BASELINE}. evokern is number {means.loc['All'].rank()['evokern']:.0f} of the "
        f"{ratios.shape[1]} methods that have every table, and takes {ours.seconds.mean():.1f} CPU seconds a table."
    )
    return "\n\n".join([markdown_table(["Table", *shown], shown.itertuples()), standing, hardware()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.arena", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of tables")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    if not (listing := options.data / "categorical.json").is_file():
        parser.error(f"there is no {listing}")
    warnings.simplefilter("ignore")
    store = Store(options.results / "arena.jsonl", key=["table"])
    for table, categories in json.loads(listing.read_text()).items():
        if {"table": table} not in store:
            store.add(measure(options.data, table, categories))
            print(*store.records[-1].values(), file=sys.stderr)
    print(report(store.records, options.data))


if __name__ == "__main__":
    main()
