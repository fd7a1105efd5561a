"""Whether the equations that are found hold beyond the runs, and whether a given law's constants are right.

The folder holds feynman.csv, with the columns name, formula and ranges (such as "m=1:5 v=1:2"), and the folders
measured and nist. Each has tables NAME.csv, with the target in the column "target", and laws.json, which gives each
name a "law" and its "constants". For nist it also gives the certified "std" and "rss".
"""

import argparse
import json
import re
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks._results import RESULTS, Record, Store, hardware, markdown_table
from evokern import EvolvedKernelRegressor

# From chemistry and engineering. They were written down after the search was, and it was not changed to suit them.
TEXTBOOK = {
    "van der Waals": ("8.3 * t / (v - 0.4) - 3 / v**2", "t=1:3 v=1:4"),
    "Ergun": ("150 * u * (1 - e)**2 / (e**3 * d**2) + 17 * u**2 * (1 - e) / (e**3 * d)", "u=1:5 e=0.3:0.5 d=1:3"),
    "Dittus-Boelter": ("0.023 * re**0.8 * pr**0.4", "re=1e4:1e5 pr=0.7:20"),
    "Ranz-Marshall": ("2 + 0.6 * sqrt(re) * sc**(1 / 3)", "re=1:200 sc=0.6:5"),
    "van Deemter": ("1.5 * d + 2 / u + 0.1 * d**2 * u", "d=1:5 u=0.3:6"),
    "Debye-Hueckel": ("-0.51 * z**2 * sqrt(i) / (1 + 3.3 * a * sqrt(i))", "z=1:3 i=0.01:0.5 a=0.3:0.9"),
    "Nernst": ("0.3 - 8.6e-5 * t * log(q) / n", "t=280:360 q=0.1:30 n=1:3"),
    "Eyring": ("t * exp(-h / t)", "t=2:4 h=3:8"),
    "Avrami": ("1 - exp(-k * t**3)", "k=0.2:1 t=0.3:2"),
    "Bateman": ("dose * (exp(-0.2 * t) - exp(-1.5 * t))", "dose=1:5 t=0.1:6"),
    "Thiele": ("tanh(r * sqrt(k / d)) / (r * sqrt(k / d))", "r=0.5:3 k=1:5 d=1:5"),
    "Carreau": ("mu * (1 + (lam * rate)**2)**-0.3", "mu=1:5 lam=0.5:2 rate=0.1:5"),
    "Hall-Petch": ("70 + 22 / sqrt(d) + 90 * c", "d=0.01:0.3 c=0.1:1"),
    "Stern-Volmer": ("f / ((1 + 4 * q) * exp(0.8 * q))", "f=1:5 q=0.05:1"),
    "heat exchanger": ("(a - b) / log(a / b)", "a=20:60 b=2:9"),
    "second-order decay": ("c / (1 + k * c * t)", "c=1:5 k=0.1:1 t=0.5:5"),
}
TABLES_OF_A_KNOWN_LAW = 100


def fitted(X: pd.DataFrame, y: Any, **settings: Any) -> EvolvedKernelRegressor:
    return EvolvedKernelRegressor(n_jobs=1, random_state=0, **settings).fit(X, y)


def formula(name: str, text: str, ranges: str) -> Record:
    """100 rows with an idle column and 1% of noise, judged on a box that reaches twice as far along every column."""
    rng = np.random.default_rng([0, *name.encode()])
    columns, *ends = np.transpose([re.split("[=:]", each) for each in rng.permutation([*ranges.split(), "idle=1:5"])])
    low, high = np.array(ends, dtype=float)
    X, beyond = (
        pd.DataFrame(low + (high - low) * rng.uniform(0, reach, (rows, len(low))), columns=[*map(str, columns)])
        for rows, reach in ((100, 1), (2000, 2))
    )
    y, truth = X.eval(text).to_numpy(), beyond.eval(text)
    y = y + rng.normal(0, 0.01 * np.sqrt(np.mean(y**2)), len(y))
    started = time.process_time()
    equation = fitted(X, y).describe_equation()
    seconds, median, high_error = time.process_time() - started, np.nan, np.nan
    if equation:
        errors = np.abs(beyond.eval(equation) / truth - 1)[np.isfinite(truth)]
        median, high_error = np.percentile(np.nan_to_num(errors, nan=1e6, posinf=1e6), [50, 90])
    uses_idle = bool(re.search(r"\bidle\b", equation or ""))
    return {
        "offered": bool(equation),
        "recovered": bool(median < 0.02 and high_error < 0.1 and not uses_idle),
        "misleading": bool(median > 0.2),
        "strays": bool(high_error > 0.2),
        "uses the idle column": uses_idle,
        "CPU seconds": seconds,
        "equation": equation,
    }


def measured(X: pd.DataFrame, y: pd.Series, case: Record) -> Record:
    """Errors on the top quarter of the first column's range, over that of the accepted law fitted to the rest."""
    lead = X.iloc[:, 0]
    train = lead <= lead.min() + 0.75 * (lead.max() - lead.min())

    def error(predicted: Any) -> float:
        return float(np.sqrt(np.mean((np.asarray(predicted) - y[~train].to_numpy()) ** 2)))

    def law(factors: np.ndarray) -> pd.Series:
        return _values(case["law"], X, pd.Series(case["constants"]) * factors)

    factors = least_squares(lambda f: ((law(f) - y) / y.std())[train].fillna(1e6), np.ones(len(case["constants"]))).x
    model, accepted = fitted(X[train], y[train]), error(law(factors)[~train])
    equation = model.describe_equation()
    ratio = error(X[~train].eval(equation)) / accepted if equation else None
    return {
        "offered": bool(equation),
        "close": ratio is not None and ratio < 2,
        "misleading": ratio is not None and not ratio <= 4,
        "equation's ratio": ratio,
        "predict's ratio": error(model.predict(X[~train])) / accepted,
        "equation": equation,
    }


def nist(X: pd.DataFrame, y: pd.Series, case: Record) -> Record:
    started = time.process_time()
    found = fitted(X, y, law=case["law"], noise="constant", target_transform=None).describe_constants()
    seconds, squares = time.process_time() - started, ((_values(case["law"], X, found["estimate"]) - y) ** 2).sum()
    # Sorted, since like terms may change places.
    agree = np.allclose(sorted(found["std"]), sorted(case["std"].values()), rtol=0.05, atol=0)
    return {"solved": bool(squares <= 1.001 * case["rss"] + 1e-16), "errors agree": agree, "CPU seconds": seconds}


def known_law(seed: int) -> Record:
    """24 runs of Michaelis-Menten kinetics. In every other table the heat adds a slope of three deviations each way."""
    rng, truth = np.random.default_rng(seed), pd.Series({"vmax": 7.0, "km": 2.0})
    X = pd.DataFrame({"conc": rng.uniform(0.2, 10, 1024), "heat": rng.uniform(-1, 1, 1024)})
    law, is_wrong = "vmax * conc / (km + conc)", seed % 2
    y = _values(law, X, truth) + 0.2 * (rng.normal(size=len(X)) + 3 * is_wrong * X["heat"])
    model = fitted(X[:24], y[:24], law=law)
    found, (low, high) = model.describe_constants(), model.predict_interval(X[24:], coverage=0.9).T
    covered = float(y[24:].between(low, high).mean())
    if is_wrong:
        return {"wrong: heat is named": "heat" in found.attrs["verdict"], "wrong: 90% intervals hold": covered}
    return {
        "right: blamed": "misses something" in found.attrs["verdict"],
        "right: constants' 95% intervals hold": float(truth.between(found["low"], found["high"]).mean()),
        "right: 90% intervals hold": covered,
    }


def _values(law: str, X: pd.DataFrame, constants: pd.Series) -> pd.Series:
    return X.eval(law, resolvers=[constants.to_dict()])


def cases(part: str, folder: Path) -> dict[str, tuple[Any, ...]]:
    """By name, a function and its arguments."""
    if part == "feynman":
        rows = pd.read_csv(folder / "feynman.csv").itertuples()
        return {row.name: (formula, row.name, row.formula, row.ranges) for row in rows}
    if part == "textbook":
        return {name: (formula, name, *case) for name, case in TEXTBOOK.items()}
    if part == "known":
        return {str(seed): (known_law, seed) for seed in range(TABLES_OF_A_KNOWN_LAW)}
    found = {}
    for name, case in json.loads((folder / part / "laws.json").read_text()).items():
        X = pd.read_csv(folder / part / f"{name}.csv", dtype=float)
        found[name] = (measured if part == "measured" else nist, X.drop(columns="target"), X["target"], case)
    return found


def report(records: list[Record]) -> str:
    """Ratios have a geometric mean, in which none counts as under 0.5, since on so few rows that is luck."""
    frame = pd.DataFrame(records).drop(columns=["case", "equation"], errors="ignore").melt("part").dropna()
    rows = []
    for (part, measure), values in frame.astype({"value": float}).groupby(["part", "variable"]).value:
        mean = np.exp(np.log(values.clip(lower=0.5)).mean()) if "ratio" in measure else values.mean()
        rows.append([part, measure, len(values), f"{mean:.3g}"])
    return markdown_table(["Part", "Measure", "Cases", "Mean"], rows)


def main() -> None:
    parts = ["feynman", "textbook", "measured", "nist", "known"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.laws", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts, help="none only reports")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(options.results / "laws.jsonl", key=["part", "case"])
    for part in options.parts:
        for name, (function, *arguments) in cases(part, options.data).items():
            if (job := {"part": part, "case": name}) not in store:
                store.add(job | function(*arguments))
                print(*store.records[-1].values(), file=sys.stderr)
    if store.records:
        print(report(store.records), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
