"""Reproduce Vidnerova (2011) on the 30 PROBEN1 tasks and on sin(x) sin(y).

The folder holds cancer1.dt to horse3.dt, as PROBEN1 publishes them.
"""

from argparse import Namespace
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import PredefinedSplit

from benchmarks._papers import data_file, main, spread
from benchmarks._results import Record, markdown_table
from evokern import EvolvedKernelRegressor, kernels
from evokern.search import LinearCombinationSearch, ProductSearch, SpeciesSearch, SumSearch

PROBLEMS = ("cancer", "card", "diabetes", "flare", "glass", "heart", "hearta", "heartac", "heartc", "horse")
TASKS = [f"{problem}{split}" for problem in PROBLEMS for split in (1, 2, 3)]
SINES = "sines"
REPEATS = 10
FOLDS = 10
ELEMENTARY = {
    "Gaussian": partial(SpeciesSearch, kernels="gaussian"),
    "Inv. multiquadric": partial(SpeciesSearch, kernels="inverse_multiquadric"),
    "Species": SpeciesSearch,
}
COMPOSITE = {"Sum": SumSearch, "Linear comb.": LinearCombinationSearch, "Product": ProductSearch}
METHODS = ELEMENTARY | COMPOSITE
SEARCHES = METHODS | {"Roulette": partial(SpeciesSearch, selection="roulette")}

PUBLISHED = {  # train and test E
    "glass1": {"Inv. multiquadric": (2.32, 6.13), "Sum": (0.02, 6.09), "Linear comb.": (2.19, 6.05)},
    "cancer1": {"Inv. multiquadric": (1.83, 1.50), "Sum": (0.01, 1.64), "Linear comb.": (0.14, 1.53)},
    "cancer2": {"Inv. multiquadric": (1.41, 2.92), "Sum": (0.01, 2.93), "Linear comb.": (1.34, 2.92)},
}
CONTESTS = list(product(("test", "train"), ("Gaussian", "Inv. multiquadric")))
PUBLISHED_WINS = {  # of 30, in the order of CONTESTS
    "Inv. multiquadric": (27, None, None, None),
    "Sum": (27, 7, 13, 29),
    "Linear comb.": (28, 12, 24, 28),
    "Product": (19, 10, 22, 27),
}
PUBLISHED_SINES = {"Species": "0.033912, Gauss(0.63)", "Product": "0.000004, Gauss(0.50) * InvMq(0.02)"}
LEGEND = """\
E is the mean, with its standard deviation, over repeats with different seeds. "Gaussian" and "Inv. multiquadric" are
the species search with that one kernel. A task is won by a mean E that is lower at two decimals; the published counts
are out of 30. Kernels are the first repeat's, with the slides' p and, in brackets, a factor's number of columns."""


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray


def load(task: str, folder: Path) -> tuple[Rows, Rows]:
    """The training rows, which include PROBEN1's validation rows, and the test rows."""
    if task == SINES:
        ticks = np.linspace(0, 2 * np.pi, 20)
        grids = [np.array(list(product(axis, axis))) for axis in (ticks, (ticks[1:] + ticks[:-1]) / 2)]
        train, test = (Rows(X, np.sin(X).prod(axis=1)) for X in grids)
        return train, test
    lines = data_file(folder, "proben1", f"{task}.dt").read_text().splitlines()
    header = {name: int(count) for name, count in (line.split("=") for line in lines[:7])}
    X, y = np.hsplit(np.loadtxt(lines[7:]), [header["bool_in"] + header["real_in"]])
    n = header["training_examples"] + header["validation_examples"]
    return Rows(X[:n], y[:n]), Rows(X[n:], y[n:])


def jobs_for(options: Namespace) -> list[Record]:
    """The tasks with published figures, then all others once and cheapest first, then the repeats."""
    if options.quick:
        combinations = list(product(["glass1", "cancer1"], SEARCHES, [0]))
    else:
        others = [task for task in TASKS if task not in PUBLISHED]
        if not options.report:
            others.sort(key=lambda task: len(load(task, options.data)[0].X))
        combinations = [*product(PUBLISHED, SEARCHES, [0]), *product([SINES], PUBLISHED_SINES, [0])]
        for methods in (list(METHODS)[:2], list(METHODS)[2:]):
            combinations += product(others, methods, [0])
        combinations += [(task, method, n) for n in range(1, REPEATS) for task, method in product(PUBLISHED, METHODS)]
    return [{"task": task, "method": method, "repeat": repeat} for task, method, repeat in combinations]


def measure(job: Record, options: Namespace) -> Record:
    train, test = load(job["task"], options.data)
    # Folds that lie in one piece are quicker to score, so the rows are shuffled and the folds are not.
    order = np.random.default_rng(job["repeat"]).permutation(len(train.X))
    model = EvolvedKernelRegressor(
        search=SEARCHES[job["method"]](**({"generations": 6} if options.quick else {})),
        cv=list(PredefinedSplit(np.arange(len(order)) * FOLDS // len(order)).split()),
        scaling=None,
        scoring="neg_mean_squared_error",
        n_jobs=options.jobs,
        random_state=job["repeat"],
    )
    # The slides validate a row against its own copies. A group for each row keeps those from being merged.
    model.fit(train.X[order], train.y[order], groups=order)

    def E(rows: Rows) -> float:
        return 100 * float(np.mean((model.predict(rows.X).reshape(rows.y.shape) - rows.y) ** 2))

    species = model.history_.filter(like="species_").to_dict("list")
    return {"train": E(train), "test": E(test), "kernel": str(model.kernel_), "alpha": model.alpha_, "species": species}


def report(frame: pd.DataFrame, images: Path) -> list[str]:
    frame = frame.assign(kernel=frame.kernel.map(kernels.parse))
    proben = frame[frame.task != SINES]
    _plot_species(proben[proben.repeat == 0]).savefig(images / "papers_species.png", dpi=90)
    sections = {
        "The published figures": _published(proben),
        "Train / test E on every task": _all_tasks(proben),
        "Tasks won": _wins(proben),
        "Evolved kernels": _kernels(proben),
        "sin(x) sin(y)": _sines(frame[frame.task == SINES]),
    }
    return [LEGEND, *(f"## {title}\n\n{table}" for title, table in sections.items())]


def notation(kernel: kernels.Kernel) -> str:
    """A kernel as the slides write it, with their parameter p, and a factor's number of columns in brackets."""
    match kernel:
        case kernels.Sum():
            return " + ".join(map(notation, kernel.children))
        case kernels.Product():
            return " * ".join(f"{notation(factor)}[{len(factor.used_columns)}]" for factor in kernel.children)
        case kernels.Scale():
            return f"{kernel.value:.2f} {notation(kernel.kernel)}"
        case kernels.Gaussian():
            return f"Gauss({kernel.width * 2**0.5:.2f})"
        case kernels.Sigmoid():
            return f"Sgm({kernel.width**-2:.2f})"
        case kernels.Multiquadric():
            return f"Mq({kernel.offset:.2f})"
    return f"InvMq({kernel.offset:.2f})"


def _published(frame: pd.DataFrame) -> str:
    rows = []
    for task, methods in sorted(PUBLISHED.items()):
        for method, (train, test) in methods.items():
            fits = frame[(frame.task == task) & (frame.method == method)]
            ours = [spread(fits.train, 2), spread(fits.test, 2)]
            rows.append([task, method, len(fits), f"{ours[0]} ({train:.2f})", f"{ours[1]} ({test:.2f})"])
    return markdown_table(["Task", "Method", "Repeats", "Train E", "Test E"], rows)


def _all_tasks(frame: pd.DataFrame) -> str:
    def cell(fits: pd.DataFrame) -> str:
        return f"{fits.train.mean():.2f} / {fits.test.mean():.2f}" if len(fits) else "not run"

    rows = []
    for task, fits in frame.groupby("task"):
        winners = fits[fits.method == "Species"].kernel.map(lambda kernel: notation(kernel).partition("(")[0])
        tally = ", ".join(f"{name} x{n}" if len(winners) > 1 else name for name, n in winners.value_counts().items())
        rows.append([task, *(cell(fits[fits.method == method]) for method in METHODS), tally])
    return markdown_table(["Task", *METHODS, "Winning species"], rows)


def _wins(frame: pd.DataFrame) -> str:
    def cell(method: str, part: str, rival: str, published: int | None) -> str:
        means = frame.pivot_table(part, "task", "method").reindex(columns=list(METHODS)).round(2)
        margins = (means[rival] - means[method]).dropna()
        return (
            "" if method == rival else f"{(margins > 0).sum()} of {len(margins)}" + f" ({published})" * bool(published)
        )

    rows = [
        [method, *(cell(method, *contest, count) for contest, count in zip(CONTESTS, counts, strict=True))]
        for method, counts in PUBLISHED_WINS.items()
    ]
    return markdown_table(["Method", *(f"{part.title()} E below {rival}" for part, rival in CONTESTS)], rows)


def _kernels(frame: pd.DataFrame) -> str:
    first = frame[frame.repeat == 0]
    found = {(fit.task, fit.method): f"`{notation(fit.kernel)}`" for fit in first.itertuples()}
    rows = [[task, *(found.get((task, method), "not run") for method in COMPOSITE)] for task in sorted(set(first.task))]
    return markdown_table(["Task", *COMPOSITE], rows)


def _sines(frame: pd.DataFrame) -> str:
    rows = [
        [fit.method, f"`{notation(fit.kernel)}`", f"{fit.train:.1e}", f"{fit.test:.1e}", PUBLISHED_SINES[fit.method]]
        for fit in frame.itertuples()
    ]
    return markdown_table(["Search", "Kernel", "E on the grid", "E between its points", "Published"], rows)


def _plot_species(frame: pd.DataFrame) -> Figure:
    tasks = [task for task in sorted(PUBLISHED) if task in set(frame.task)]
    schemes = {"Species": "tournament", "Roulette": "roulette wheel"}
    figure = Figure(figsize=(3.6 * len(tasks), 5), layout="constrained")
    grid = figure.subplots(len(schemes), len(tasks), sharex=True, sharey=True, squeeze=False)
    for axes, (method, task) in zip(grid.flat, product(schemes, tasks), strict=True):
        for sizes in frame[(frame.task == task) & (frame.method == method)].species:
            for name, curve in sizes.items():
                axes.plot(np.arange(len(curve)) + 1, curve, label=name.removeprefix("species_").replace("_", " "))
        axes.set(title=f"{task}, {schemes[method]}", xscale="log")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("Generation", fontsize="medium")
    figure.supylabel("Individuals", fontsize="medium")
    return figure


if __name__ == "__main__":
    main("paper_2011", "Vidnerová 2011, reproduced", __doc__, jobs_for, measure, report)
