"""Reproduce Scardapane et al. (2014): five runs of an outer 5-fold cross-validation on five UCI sets.

The folder holds glass.csv, ionosphere.csv, wdbc.csv, yacht.csv and yeast.csv, with a header and a column "target".
"""

from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import KFold

from benchmarks._papers import data_file, main, spread
from benchmarks._results import Record, markdown_table
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern.kernels import parse
from evokern.search import GridSearch, TreeSearch

RUNS, FOLDS = 5, 5
REGRESSIONS = ("glass", "yacht")
GRIDS = {"RN-G": "gaussian", "RN-P": "polynomial", "RN-L": "linear"}
TREES = {"RN-GP": False, "RN-GP-FS": True}  # with fitness sharing or not
METHODS = [*GRIDS, *TREES]
PUBLISHED = {  # Tables III and VI, in the order of METHODS
    "glass": (0.51, 0.52, 0.53, 0.49, 0.49),
    "ionosphere": (0.08, 0.10, 0.19, 0.05, 0.05),
    "wdbc": (0.02, 0.06, 0.06, 0.02, 0.02),
    "yacht": (0.10, 0.05, 0.61, 0.04, 0.03),
    "yeast": (0.47, 0.49, 0.49, 0.45, 0.47),
}
DIVERSITY = {
    "entropy": "Entropy",
    "edit_distance": "Edit distance to the best",
    "phenotypic_diversity": "Occupied bins",
}
LEGEND = """\
Errors are the mean and standard deviation over runs of the error rate, or for glass and yacht of the NRMSE. The grids'
choices are the three commonest values. Depths and diversity are means over folds and runs."""


def jobs_for(options: Namespace) -> list[Record]:
    """Run by run, so that an unfinished benchmark covers every set; sharing, which is costliest, comes last."""
    runs, tasks = (1, ["glass", "ionosphere"]) if options.quick else (RUNS, list(PUBLISHED))
    for task in () if options.report else tasks:
        data_file(options.data, "uci", f"{task}.csv")
    combinations = sorted(
        product(range(runs), tasks, range(FOLDS), METHODS),
        key=lambda job: TREES.get(job[3], False) * (1 + (job[1] == "yeast") * (job[0] > 0)),
    )
    return [{"run": run, "task": task, "fold": fold, "method": method} for run, task, fold, method in combinations]


def measure(job: Record, options: Namespace) -> Record:
    X = pd.read_csv(data_file(options.data, "uci", f"{job['task']}.csv"))
    y = X.pop("target").to_numpy()
    train, test = list(KFold(FOLDS, shuffle=True, random_state=job["run"]).split(X))[job["fold"]]
    if job["method"] in GRIDS:
        search = GridSearch(families=GRIDS[job["method"]])
    else:
        size = {"population_size": 20, "generations": 8} if options.quick else {}
        search = TreeSearch(fitness_sharing=TREES[job["method"]], **size)
    is_regression = job["task"] in REGRESSIONS
    estimator = EvolvedKernelRegressor if is_regression else EvolvedKernelClassifier
    model = estimator(search=search, n_jobs=options.jobs, random_state=job["run"] * FOLDS + job["fold"])
    predicted = model.fit(X.to_numpy(float)[train], y[train]).predict(X.to_numpy(float)[test])
    error = (
        np.sqrt(np.mean((predicted - y[test]) ** 2) / y[test].var()) if is_regression else np.mean(predicted != y[test])
    )
    record = {"error": float(error), "kernel": str(model.kernel_), "alpha": float(model.alpha_)}
    if job["method"] in TREES:
        curves = model.history_.filter([*DIVERSITY, "sharing_factor"])
        record |= {"depth": int(model.history_.best_depth.iloc[-1]), "history": curves.to_dict("list")}
    return record


def report(frame: pd.DataFrame, images: Path) -> list[str]:
    sections = [LEGEND, "## Test errors (Tables III and VI)", _errors(frame)]
    sections += ["## The grids' choices (Table IV)", _grid_choices(frame)]
    if not (trees := frame[frame.method.isin(list(TREES))]).empty:
        _plot_diversity(trees).savefig(images / "papers_diversity.png", dpi=90)
        _plot_sharing(trees).savefig(images / "papers_sharing.png", dpi=90)
        sections += ["## Winners, and diversity in the last generation", _winners(trees), *_examples(trees)]
    return sections


def _errors(frame: pd.DataFrame) -> str:
    by_run = frame.groupby(["task", "method", "run"]).error.agg(["mean", "count"]).reset_index()
    by_run = by_run[by_run["count"] == FOLDS]
    rows = []
    for task, published in PUBLISHED.items():
        runs = [by_run[(by_run.task == task) & (by_run.method == method)]["mean"] for method in METHODS]
        cells = [f"{spread(ours, 3)} ({theirs:.2f})" for ours, theirs in zip(runs, published, strict=True)]
        rows.append([task, min(map(len, runs)), *cells])
    return markdown_table(["Set", "Runs", *METHODS], rows)


def _grid_choices(frame: pd.DataFrame) -> str:
    def commonest(values: list[float]) -> str:
        return ", ".join(f"{value:.4g}" for value in sorted(pd.Series(values).round(9).value_counts().index[:3]))

    def cell(fits: pd.DataFrame, method: str) -> str:
        kernels = [parse(formula) for formula in fits.kernel]
        text = f"C = {commonest(list(1 / fits.alpha))}"
        if method == "RN-G":
            text += f"; gamma = {commonest([0.5 / kernel.width**2 for kernel in kernels])}"
        if method == "RN-P":
            text += f"; d = {commonest([kernel.degree for kernel in kernels])}"
        return text if kernels else "not run"

    rows = [[task, *(cell(fits[fits.method == name], name) for name in GRIDS)] for task, fits in frame.groupby("task")]
    return markdown_table(["Set", *GRIDS], rows)


def _winners(trees: pd.DataFrame) -> str:
    rows = []
    for (task, method), fits in trees.groupby(["task", "method"]):
        ends = [spread(pd.Series([history[name][-1] for history in fits.history]), 1) for name in DIVERSITY]
        rows.append([task, method, spread(fits.depth, 1), f"{(fits.depth == 1).sum()} of {len(fits)}", *ends])
    return markdown_table(["Set", "Method", "Depth", "Basic kernels", *DIVERSITY.values()], rows)


def _examples(trees: pd.DataFrame) -> list[str]:
    """The paper shows its fourth run on wdbc; failing that, the nearest that is saved."""
    fits = trees[trees.method == "RN-GP"]
    task = "wdbc" if "wdbc" in set(fits.task) else fits.task.iloc[0]
    run = min(fits[fits.task == task].run.max(), 3)
    fits = fits[(fits.task == task) & (fits.run == run)]
    rows = [[fit.fold + 1, f"`{parse(fit.kernel):.3}`", f"{1 / fit.alpha:.4g}"] for fit in fits.itertuples()]
    return [f"## The kernels of run {run + 1} on {task} (Table V)", markdown_table(["Fold", "Kernel", "C"], rows)]


def _curves(fits: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row per fit and a column per generation."""
    return pd.DataFrame([history[name] for history in fits.history])


def _plot_diversity(trees: pd.DataFrame) -> Figure:
    tasks = trees.task.unique()
    figure = Figure(figsize=(2.4 * len(tasks) + 1, 6.5), layout="constrained")
    grid = figure.subplots(len(DIVERSITY), len(tasks), sharex=True, sharey="row", squeeze=False)
    for row, (name, label) in zip(grid, DIVERSITY.items(), strict=True):
        for axes, task in zip(row, tasks, strict=True):
            for method, fits in trees[trees.task == task].groupby("method"):
                axes.plot(_curves(fits, name).mean(), "k--" if TREES[method] else "C3-", label=method)
        row[0].set(ylabel=label, ylim=(0, None))
    for axes, task in zip(grid[0], tasks, strict=True):
        axes.set_title(task)
    grid[0, 0].legend(frameon=False)
    figure.supxlabel("Generation", fontsize="medium")
    return figure


def _plot_sharing(trees: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    for task, fits in trees[trees.method == "RN-GP-FS"].groupby("task"):
        axes.plot(_curves(fits, "sharing_factor").median(), label=task, drawstyle="steps-post")
        axes.legend(frameon=False)
    axes.set(xlabel="Generation", ylabel="Sharing factor (median of the fits)", ylim=(0, None))
    return figure


if __name__ == "__main__":
    main("paper_2014", "Scardapane et al. 2014, reproduced", __doc__, jobs_for, measure, report)
