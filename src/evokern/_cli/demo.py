"""`evokern demo`: the borehole model of Harper and Gupta (1983), over its usual ranges."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evokern._cli.display import INDENT, Display, figures, significant, words
from evokern._cli.files import check_destination, check_name
from evokern._cli.findings import show_findings
from evokern._cli.saving import save_model
from evokern._cli.using.reporting import write_report
from evokern._estimators.evolved import EvolvedKernelRegressor

_RANGES = {
    "radius": (0.05, 0.15),  # of the borehole, m
    "influence": (100, 50_000),  # the radius of influence, m
    "upper_transmissivity": (63_070, 115_600),  # of the aquifer, m^2 a year
    "upper_head": (990, 1110),  # m
    "lower_transmissivity": (63.1, 116),
    "lower_head": (700, 820),
    "length": (1120, 1680),  # m
    "conductivity": (9855, 12_045),  # of the borehole, m a year
}
_RUNS, _TEST_RUNS = 40, 2000
_COVERAGE, _SHOWN_EFFECTS = 0.9, 7


def run_demo(output: Path | None, report: Path | None = None) -> None:
    check_name(output, "model")
    check_name(report, "report")
    check_destination(output)
    check_destination(report, output)
    (X, y), (test_X, test_y) = _runs(_RUNS, seed=0), _runs(_TEST_RUNS, seed=1)
    display = Display()
    display.paragraph(
        f"How much water flows through a borehole, in cubic metres a year? Learning that from {_RUNS} runs of a"
        f" published physical model with {X.shape[1]} inputs."
    )
    model = EvolvedKernelRegressor(random_state=0).fit(X, y)
    if output is not None:
        save_model(model, output)
    display.line()
    show_findings(display, model._model, _SHOWN_EFFECTS)

    lower, upper = model.predict_interval(test_X, _COVERAGE).T
    models = {"evokern": model, "plain Gaussian process": _gaussian_process(X, y)}
    errors = {name: root_mean_squared_error(test_y, each.predict(test_X)) for name, each in models.items()}
    errors["always the mean"] = root_mean_squared_error(test_y, np.full(len(test_y), y.mean()))
    display.heading(f"Error on {_TEST_RUNS:,} new runs")
    display.table([words("model"), figures("RMSE")], ([name, significant(error, 3)] for name, error in errors.items()))
    covered = np.mean((lower <= test_y) & (test_y <= upper))
    display.footnote(f"evokern's {_COVERAGE:.0%} intervals hold {covered:.0%} of them.")
    display.heading("Next, with a table of your own")
    display.paragraph("evokern fit data.csv --target y -o model.evk", first=INDENT)
    display.paragraph("evokern report model.evk -o report.html", first=INDENT)
    if report is not None:
        write_report(model, report, title=f"Flow through a borehole, from {_RUNS} runs")


def _runs(count: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    points = qmc.LatinHypercube(len(_RANGES), seed=seed).random(count)
    X = pd.DataFrame(qmc.scale(points, *zip(*_RANGES.values(), strict=True)), columns=list(_RANGES))
    aquifers = np.log(X.influence / X.radius) * (1 / X.upper_transmissivity + 1 / X.lower_transmissivity)
    borehole = 2 * X.length / (X.radius**2 * X.conductivity)
    return X, (2 * np.pi * (X.upper_head - X.lower_head) / (aquifers + borehole)).rename("flow")


def _gaussian_process(X: pd.DataFrame, y: pd.Series) -> Any:
    """scikit-learn's, with a width for each column and the noise tuned on the evidence from several starts."""
    kernel = ConstantKernel() * RBF(np.full(X.shape[1], 3.0)) + WhiteKernel(1e-3, (1e-10, 1))
    process = GaussianProcessRegressor(kernel, normalize_y=True, n_restarts_optimizer=3, random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # an idle column's width ends at its bound
        return make_pipeline(StandardScaler(), process).fit(X, y)
