"""Whether the effects that the default search reports are there, and how long they take.

The folder holds suite/concrete.reg.csv, with its target in the column "target".
"""

import argparse
import sys
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.datasets import make_friedman1

from benchmarks._results import RESULTS, Record, Store, hardware, markdown_table
from evokern import EvolvedKernelRegressor

NOISE_SHAPES = [(rows, columns) for rows in (20, 40, 80, 200) for columns in (3, 8, 20)]
ISHIGAMI = {"x0": 0.3139, "x1": 0.4424, "x0 x2": 0.2437}  # Sobol indices for a = 7 and b = 0.1; the others are 0


def fitted(X: np.ndarray | pd.DataFrame, y: np.ndarray, seed: int) -> EvolvedKernelRegressor:
    return EvolvedKernelRegressor(n_jobs=1, random_state=seed).fit(pd.DataFrame(X).rename(columns=_name), y)


def effects(model: EvolvedKernelRegressor) -> pd.DataFrame:
    frame = model.describe_effects()
    return frame.set_index(frame["columns"].map(" ".join))


def real(model: EvolvedKernelRegressor) -> list[str]:
    return effects(model).query("verdict == 'real'").index.tolist()


def noise(folder: Path, seed: int) -> Record:
    rng, shape = np.random.default_rng(seed), NOISE_SHAPES[seed % len(NOISE_SHAPES)]
    X = rng.normal(size=shape) if seed // len(NOISE_SHAPES) % 2 else rng.uniform(1, 10, shape)
    model = fitted(X, rng.normal(size=len(X)), seed)
    found = "found nothing" not in model.describe_effects().attrs["verdict"]
    return {"any effect real": bool(real(model)), "found anything": found}


def planted(folder: Path, seed: int) -> Record:
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 0.6, (150, 8)) if seed % 2 else rng.uniform(-1, 1, (150, 8))
    y = np.sin(3 * X[:, 0]) + X[:, 1] + 2 * X[:, 2] * X[:, 3]
    found = real(fitted(X, y + 0.15 * y.std() * rng.normal(size=len(y)), seed))
    return {"exactly these": set(found) == {"x0", "x1", "x2 x3"}, "real": ", ".join(found)}


def ishigami_random(folder: Path, seed: int) -> Record:
    return _ishigami(np.random.default_rng(seed).random((200, 3)), seed)


def ishigami_latin(folder: Path, seed: int) -> Record:
    return _ishigami(qmc.LatinHypercube(3, seed=seed).random(200), seed)


def _ishigami(points: np.ndarray, seed: int) -> Record:
    X = np.pi * (2 * points - 1)
    found = effects(fitted(X, np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2, seed))
    truth = pd.Series(ISHIGAMI)
    worst, own = found["share"].sub(truth, fill_value=0).abs().max(), found.reindex(truth.index)
    covered = truth.between(own["share_low"], own["share_high"]).mean()
    return {"largest error": worst, "within 0.03": bool(worst <= 0.03), "intervals that hold": covered}


def concrete(folder: Path, seed: int) -> Record:
    X = pd.read_csv(folder / "suite" / "concrete.reg.csv")
    return {"real": ", ".join(sorted(real(fitted(X.drop(columns="target"), X["target"], seed))[:5]))}


def speed(folder: Path, seed: int) -> Record:
    started = time.process_time()
    model = fitted(*make_friedman1(1000, 10, noise=1.0, random_state=seed), seed)
    between = time.process_time()
    model.describe_effects()
    fit, describe = between - started, time.process_time() - between
    return {"CPU seconds to fit": fit, "CPU seconds to describe": describe, "ratio": describe / fit}


def _name(column: object) -> object:
    return f"x{column}" if isinstance(column, int) else column


SEEDS = {noise: 48, planted: 10, ishigami_random: 12, ishigami_latin: 6, concrete: 10, speed: 2}
CHECKS = {check.__name__: check for check in SEEDS}


def report(records: list[Record]) -> str:
    sets = Counter(record["real"] for record in records if record["check"] == "concrete")
    commonest = sets.most_common(1)[0][0] if sets else None
    records = [
        each | {f"are {commonest}": each["real"] == commonest} if each["check"] == "concrete" else each
        for each in records
    ]
    frame = pd.DataFrame(records).drop(columns=["seed", "real"], errors="ignore").melt("check").dropna()
    summary = frame.astype({"value": float}).groupby(["check", "variable"]).value.agg(["count", "mean", "min", "max"])
    rows = [[*key, count, *(f"{value:.3g}" for value in values)] for key, count, *values in summary.itertuples()]
    return markdown_table(["Check", "Measure", "Fits", "Mean", "Least", "Most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.effects", description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--checks", nargs="*", choices=CHECKS, default=list(CHECKS), help="none only reports")
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(options.results / "effects.jsonl", key=["check", "seed"])
    for name in options.checks:
        for seed in range(SEEDS[CHECKS[name]]):
            if (job := {"check": name, "seed": seed}) not in store:
                store.add(job | CHECKS[name](options.data, seed))
                print(*store.records[-1].values(), file=sys.stderr)
    if store.records:
        print(report(store.records), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
