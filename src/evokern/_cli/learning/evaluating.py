"""`evokern evaluate`."""

import time

import numpy as np
import pandas as pd

from evokern._cli.display import INDENT, Display, figures, significant, words, write_json
from evokern._cli.learning.estimator import build_estimator, workers
from evokern._cli.learning.training import Training, read_training
from evokern._cli.messages import tell
from evokern._cli.options import ColumnOptions, DecisionOptions, FileOptions, MachineOptions, SearchOptions
from evokern._decisions import check_threshold
from evokern._evaluation import COVERAGE, SEARCH, Decision, Fold, confusion_table, evaluate_fold, outer_folds
from evokern._tables.classes import positive_index

_HEADERS = {"rmse": "RMSE", "mae": "MAE", "r2": "R^2"}
_SCHEMES = {"shuffled": "shuffled folds", "group": "folds of whole groups", "time": "folds in time order"}
_MEASURES_ACROSS = 3  # as many as fit in 80 columns
_MISTAKES_SHOWN = 10


def run_evaluate(
    path: str,
    reading: FileOptions,
    columns: ColumnOptions,
    search: SearchOptions,
    machine: MachineOptions,
    options: DecisionOptions,
    *,
    folds: int,
    as_json: bool,
    quiet: bool,
) -> None:
    training = read_training(path, reading, columns, search.law)
    model, decision = build_estimator(training, search, machine), _decision(training, options)
    scheme = "time" if training.times is not None else "shuffled" if columns.group is None else "group"
    classify, times = training.task == "classification", training.times
    splits = outer_folds(training.data, folds, search.seed, classify=classify, times=times, kinds=training.kinds)
    if times is not None and (rows := len(splits[0][0])) <= model.cv.n_splits:
        raise ValueError(f"The first fold would train on {rows} rows, too few to validate on. Use fewer --folds.")
    results: list[Fold] = []
    with workers(machine):
        for number, (train, test) in enumerate(splits, 1):
            started = time.monotonic()
            results.append(evaluate_fold(model, training.data, train, test, decision))
            if not quiet:
                tell(f"Fold {number} of {len(splits)} took {time.monotonic() - started:.1f} s.")
    confusion = confusion_table(training.data, splits, results) if classify else None
    if as_json:
        _write_json(training, scheme, decision, results, confusion)
    else:
        _show(scheme, decision, results, confusion)


def _decision(training: Training, options: DecisionOptions) -> Decision | None:
    if training.task == "regression":
        if options.given:
            raise ValueError("--positive and --threshold are for two classes, and this is a regression. See --task.")
        return None
    classes, counts = np.unique(training.data.y, return_counts=True)
    if len(classes) > 2 and not options.given:
        return None
    check_threshold(options.cut)
    return Decision(classes.tolist()[positive_index(classes, options.positive, counts)], options.cut)


def _by_model(results: list[Fold]) -> dict[str, pd.DataFrame]:
    """For each model, a row for each fold and a column for each measure."""
    return {name: pd.DataFrame([fold.measures[name] for fold in results]) for name in results[0].measures}


def _write_json(
    training: Training, scheme: str, decision: Decision | None, results: list[Fold], confusion: pd.DataFrame | None
) -> None:
    models = {
        name: {
            measure: {"mean": values.mean(), "std": values.std(), "folds": values.tolist()}
            for measure, values in table.items()
        }
        for name, table in _by_model(results).items()
    }
    write_json(
        {
            "task": training.task,
            "targets": training.format.targets,
            "rows": len(training.data),
            "scheme": scheme,
            "folds": len(results),
            **(decision._asdict() if decision else {}),
            **({} if confusion is None else {"classes": confusion.index.tolist(), "confusion": confusion.to_numpy()}),
            "models": models,
            "kernels": [str(fold.kernel) for fold in results],
        }
    )


def _show(scheme: str, decision: Decision | None, results: list[Fold], confusion: pd.DataFrame | None) -> None:
    display, models = Display(), _by_model(results)
    measures = models[SEARCH].columns.tolist()
    display.heading(f"Tested on {len(results)} {_SCHEMES[scheme]}", "mean and standard deviation")
    if decision is None:
        _show_measures(display, models, measures)
    else:
        _show_measures(display, models, measures[:3])
        display.heading(f"Finding {str(decision.positive)!r}", f"from a probability of {decision.threshold:g} up")
        _show_measures(display, models, measures[3:])
    if confusion is not None:
        _show_confusion(display, confusion)
    display.line()
    display.paragraph(_verdict(models, measures[0]))


def _show_measures(display: Display, models: dict[str, pd.DataFrame], measures: list[str]) -> None:
    for start in range(0, len(measures), _MEASURES_ACROSS):
        if start:
            display.line()
        shown = measures[start : start + _MEASURES_ACROSS]
        sign = "±" if display.encoding.startswith("utf") else "+-"
        cells = [_spreads(models, measure, sign) for measure in shown]
        display.table([words("model"), *map(figures, map(_header, shown))], zip(models, *cells, strict=True))


def _show_confusion(display: Display, confusion: pd.DataFrame) -> None:
    """The whole table if it fits across, and otherwise the commonest mistakes."""
    cells = confusion.map(lambda weight: f"{weight:.0f}" if weight == round(weight) else significant(weight, 3))
    headers, rows = ["actual", *map(str, confusion.columns)], [list(map(str, row)) for row in cells.itertuples()]
    if len(INDENT) + sum(max(map(len, column)) + 2 for column in zip(headers, *rows, strict=True)) <= display.width:
        display.heading("What the search predicted", "the test rows of all folds")
        display.table([words(headers[0]), *map(figures, headers[1:])], rows)
    elif len(mistakes := confusion.where(~np.eye(len(confusion), dtype=bool) & (confusion > 0)).stack().dropna()):
        display.heading("The search's commonest mistakes", "in the test rows of all folds")
        display.table(
            [words("actual", shrink=True), words("predicted", shrink=True), figures("rows")],
            [(*pair, cells.loc[pair]) for pair in mistakes.nlargest(_MISTAKES_SHOWN).index],
        )


def _spreads(models: dict[str, pd.DataFrame], measure: str, sign: str) -> list[str]:
    """Each model's mean and deviation, aligned. An error in the target's units gets the decimals that suit it."""
    spec = "z.3f"
    if measure.startswith(("rmse", "mae")):
        typical = significant(models[SEARCH][measure].mean(), 3)
        spec = ".2e" if "e" in typical else f".{len(typical.partition('.')[2])}f"
    pairs = [
        [f"{value:{spec}}".replace("nan", "-") for value in table[measure].agg(["mean", "std"])]
        for table in models.values()
    ]
    width = max(len(deviation) for _, deviation in pairs)
    return ["-" if mean == "-" else f"{mean} {sign} {deviation:>{width}}" for mean, deviation in pairs]


def _header(measure: str) -> str:
    if measure == "coverage":
        return f"in {COVERAGE:.0%} interval"
    if measure == "roc_auc":
        return "ROC AUC"
    kind, _, target = measure.partition("_")
    return f"{_HEADERS[kind]} {target}".strip() if kind in _HEADERS else measure.replace("_", " ")


def _verdict(models: dict[str, pd.DataFrame], measure: str) -> str:
    """The search against the best of the others, fold by fold, which the spread between folds hides."""
    losses = pd.DataFrame({name: table[measure] for name, table in models.items()}) * (-1 if measure == "r2" else 1)
    own = losses.pop(SEARCH)
    rival = losses.mean().idxmin()
    wins, defeats = (own < losses[rival]).sum(), (own > losses[rival]).sum()
    return (
        f"Against the best of the others ({rival}), the search's {_header(measure)} was better in {wins} of"
        f" {len(own)} folds and worse in {defeats}."
    )
