"""`evokern demo`."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from evokern._cli.display import INDENT, Display, figures, words
from evokern._cli.files import check_destination
from evokern._cli.messages import tell
from evokern._cli.showing import show_kernel, show_relevance
from evokern._estimators.evolved import EvolvedKernelRegressor
from evokern._estimators.saving import save
from evokern._evaluation import SEARCH, Dataset, fit_baselines, measure
from evokern.search import AutoSearch

# scikit-learn calls the six blood tests s1 to s6; these are the meanings that its description gives.
_BLOOD_TESTS = {"s1": "cholesterol", "s2": "ldl", "s3": "hdl", "s4": "tch", "s5": "ltg", "s6": "glucose"}
_GENERATIONS = 4
_COVERAGE = 0.9
_SHOWN_ROWS = 3


def run_demo(output: Path | None) -> None:
    check_destination(output)
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    data = Dataset(X.rename(columns=_BLOOD_TESTS), y.to_numpy())
    train, test = map(data.take, train_test_split(np.arange(len(data)), random_state=0))
    display = Display()
    display.paragraph(
        f"How far does diabetes progress in a year? Searching for a kernel on {len(train)} patients from scikit-learn's"
        f" diabetes table, with {len(test)} others kept back as a test."
    )

    model = EvolvedKernelRegressor(search=AutoSearch(generations=_GENERATIONS), random_state=0, verbose=1)
    train.fit(model)
    if output is not None:
        save(model, output)
        tell(f"Saved the model to {output}.")
    show_kernel(display, model.kernel_, model.alpha_)
    show_relevance(display, model, top=4)
    _show_errors(display, model, train, test)
    _show_predictions(display, model, test)
    display.heading("Next, with a table of your own")
    display.paragraph("evokern fit data.csv --target y -o model.evk", first=INDENT)
    display.paragraph("evokern predict model.evk new.csv -o predictions.csv", first=INDENT)


def _show_errors(display: Display, model: EvolvedKernelRegressor, train: Dataset, test: Dataset) -> None:
    models = {SEARCH: model, **fit_baselines(model, train)}
    results = {name: measure(each, test) for name, each in models.items()}
    display.heading("Error on the test patients", "beside tuned standard kernels")
    display.table(
        [words("model"), figures("RMSE"), figures("R^2")],
        ([name, f"{result['rmse']:.1f}", f"{result['r2']:z.2f}"] for name, result in results.items()),
    )


def _show_predictions(display: Display, model: EvolvedKernelRegressor, test: Dataset) -> None:
    predicted, (lower, upper) = model.predict(test.X), model.predict_interval(test.X, _COVERAGE).T
    covered = np.mean((lower <= test.y) & (test.y <= upper))
    display.heading("Predictions", f"the {_COVERAGE:.0%} intervals hold {covered:.0%} of the test patients")
    rows = np.column_stack([test.y, predicted, lower, upper])[:_SHOWN_ROWS]
    display.table([*map(figures, ("actual", "prediction", "lower", "upper"))], rows.round().astype(int))
