"""How the default regressor copes with varying noise, outliers, known errors, counts, replicates and gaps.

Each check draws tables from a few known functions, so its figures are against the truth.
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import poisson

from benchmarks._results import RESULTS, Record, Store, hardware, markdown_table
from evokern import EvolvedKernelRegressor

N_TEST = 2000

# Of three columns between 0 and 1. The seed picks one.
FUNCTIONS: list[Callable[..., np.ndarray]] = [
    lambda a, b, c: np.sin(5 * a) + b**2,
    lambda a, b, c: 3 * a * b + np.cos(4 * c),
    lambda a, b, c: 2 * np.exp(-4 * (a - 0.4) ** 2 - 2 * (b - 0.6) ** 2) + 0.5 * c,
    lambda a, b, c: np.tanh(4 * (a - b)) + np.sqrt(c + 0.1),
]


def draw(seed: int, n_rows: int) -> tuple[np.random.Generator, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A generator, training rows and their true values, then test rows and theirs."""
    rng, function = np.random.default_rng(seed), FUNCTIONS[seed % len(FUNCTIONS)]
    X, test = rng.random((n_rows, 3)), rng.random((N_TEST, 3))
    return rng, X, function(*X.T), test, function(*test.T)


def fit(X: np.ndarray, y: np.ndarray, **arguments: np.ndarray) -> EvolvedKernelRegressor:
    return EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(X, y, **arguments)


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def covered(bounds: np.ndarray, observed: np.ndarray) -> np.ndarray:
    return (bounds[:, 0] <= observed) & (observed <= bounds[:, 1])


def varying(seed: int) -> Record:
    """400 rows, whose noise grows twentyfold along one input: linearly for an even seed, else exponentially."""
    rng, X, truth, test, expected = draw(seed, 400)

    def noise(rows: np.ndarray) -> np.ndarray:
        return 0.03 * (20 ** rows[:, 0] if seed % 2 else 1 + 19 * rows[:, 0]) * rng.normal(size=len(rows))

    hits = covered(fit(X, truth + noise(X)).predict_interval(test), expected + noise(test))
    return {"quietest quarter": hits[test[:, 0] < 0.25].mean(), "noisiest quarter": hits[test[:, 0] > 0.75].mean()}


def outliers(seed: int) -> Record:
    """3 of 60 rows are off by 1 to 8 deviations of the target. The noise is 2% or 10% of that deviation."""
    rng, X, truth, test, expected = draw(seed, 60)
    y, is_bad = truth + truth.std() * (0.02, 0.1)[seed // 4 % 2] * rng.normal(size=60), np.arange(60) < 3
    model = fit(X, y + is_bad * rng.choice([-1, 1], 60) * rng.uniform(1, 8, 60) * truth.std())
    return {
        "error over the clean rows'": rms(model.predict(test) - expected)
        / rms(fit(X[3:], y[3:]).predict(test) - expected),
        "exactly those flagged": float((model.describe_rows()["outlier"] == is_bad).all()),
    }


def known_errors(seed: int) -> Record:
    """80 rows, of which those in one half of an input's range have ten times the error."""
    rng, X, truth, test, expected = draw(seed, 80)
    errors, test_errors = (np.where(rows[:, 2] > 0.5, 0.5, 0.05) for rows in (X, test))
    y = truth + errors * rng.normal(size=80)
    model, blind = fit(X, y, y_std=errors), EvolvedKernelRegressor(noise="constant", n_jobs=1, random_state=0).fit(X, y)
    hits = covered(model.predict_interval(test), expected + test_errors * rng.normal(size=N_TEST))
    return {
        "error over that without them": rms(model.predict(test) - expected) / rms(blind.predict(test) - expected),
        "coverage, precise rows": hits[test_errors < 0.1].mean(),
        "coverage, noisy rows": hits[test_errors > 0.1].mean(),
    }


def counts(seed: int) -> Record:
    """300 Poisson counts, about half of them 0. The rate is the exponential of the function, or its positive part."""
    rng, X, truth, test, expected = draw(seed, 300)
    standard = ((values - np.median(truth)) / truth.std() for values in (truth, expected))
    rates, test_rates = (np.maximum(10 * each, 0) if seed // 4 % 2 else 0.7 * np.exp(1.3 * each) for each in standard)
    model, observed = fit(X, rng.poisson(rates)), rng.poisson(test_rates)
    return {
        "log density below the truth's": np.mean(
            poisson.logpmf(observed, test_rates) - model.log_density(test, observed)
        ),
        "least prediction or bound": min(model.predict(test).min(), model.predict_interval(test, 0.99).min()),
    }


def gaps(seed: int) -> Record:
    """A costly target on 15 rows, beside another on 100 that is closely related, or not at all."""
    rng, X, truth, test, expected = draw(seed, 100)
    costly = np.where(np.arange(100) < 15, truth + 0.02 * rng.normal(size=100), np.nan)
    alone = rms(fit(X[:15], costly[:15]).predict(test) - expected)
    others = {
        "related": 0.7 * truth + 0.3 * X[:, 0] - 0.2 * X[:, 2] ** 2 + 1,
        "unrelated": np.sin(7 * X[:, 1] + 3 * X[:, 2]),
    }
    models = {name: fit(X, np.column_stack([costly, y + 0.02 * rng.normal(size=100)])) for name, y in others.items()}
    hits = covered(models["related"].predict_interval(test)[:, 0], expected + 0.02 * rng.normal(size=N_TEST))
    ratios = {
        f"error over alone, {name}": rms(each.predict(test)[:, 0] - expected) / alone for name, each in models.items()
    }
    return ratios | {"coverage, related": hits.mean()}


def replicates(seed: int) -> Record:
    """15 settings run three times each, and tested at new settings."""
    rng, X, truth, test, expected = draw(seed, 15)
    groups, noise = np.repeat(np.arange(15), 3), truth.std() * (0.03, 0.15)[seed // 4 % 2]
    y, observed = (values + noise * rng.normal(size=len(values)) for values in (truth[groups], expected))
    return {
        "coverage": covered(fit(X[groups], y).predict_interval(test), observed).mean(),
        "coverage with groups": covered(fit(X[groups], y, groups=groups).predict_interval(test), observed).mean(),
    }


CHECKS = {check.__name__: check for check in (varying, outliers, known_errors, counts, gaps, replicates)}


def report(records: list[Record]) -> str:
    figures = pd.DataFrame(records).melt(["check", "seed"], var_name="measure").dropna()
    summary = figures.groupby(["check", "measure"], sort=False)["value"].agg(["size", "mean", "min", "max"])
    rows = [[*names, int(size), *(f"{each:.2f}" for each in rest)] for names, (size, *rest) in summary.iterrows()]
    return markdown_table(["Check", "Measure", "Tables", "Mean", "Least", "Most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.noise", description=__doc__)
    parser.add_argument("--checks", nargs="*", choices=CHECKS, default=list(CHECKS), help="none only reports")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(options.results / "noise.jsonl", key=["check", "seed"])
    for job in ({"check": check, "seed": seed} for check in options.checks for seed in range(options.seeds)):
        if job not in store:
            store.add(job | {name: round(float(value), 4) for name, value in CHECKS[job["check"]](job["seed"]).items()})
            print(*store.records[-1].values(), file=sys.stderr)
    if store.records:
        print(report(store.records), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
