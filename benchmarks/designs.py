"""Whether evokern finds the effects of published designs, and none when their results are replaced by noise.

The folder holds NAME.csv with a column "target", any follow-up runs as NAME.later.csv, and ANSWERS.json:
{NAME: {"real": [[an effect such as "a:b", and its aliases], ...], "inert": [effects]}}.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._results import RESULTS, Record, Store, commit, markdown_table
from evokern import EvolvedKernelRegressor

SEEDS = {"published": 3, "noise": 5}


def measure(job: Record, path: Path, answer: Record) -> Record:
    X = pd.read_csv(path)
    y = X.pop("target")
    if job["target"] == "noise":
        y = np.random.default_rng([job["seed"], *job["design"].encode()]).normal(50, 1, len(X))
    model = EvolvedKernelRegressor(n_jobs=1, random_state=job["seed"]).fit(X, y)
    called = {frozenset(columns) for columns in model.describe_effects().query("verdict == 'real'")["columns"]}

    def count(effects: list[str]) -> int:
        return sum(frozenset(effect.split(":")) in called for effect in effects)

    record = {
        "called": " ".join(sorted(":".join(sorted(columns)) for columns in called)),
        "real": len(answer["real"]),
        "found": sum(count(aliases) > 0 for aliases in answer["real"]),
        "inert": count(answer["inert"]),
        "commit": commit(),
    }
    if job["target"] == "published" and (later := path.with_suffix(".later.csv")).exists():
        runs = pd.read_csv(later)
        record["coverage"] = runs.target.between(*model.predict_interval(runs[X.columns], 0.9).T).mean()
    return job | record


def report(records: list[Record]) -> str:
    fits = pd.DataFrame(records)
    published, noise = fits[fits.target == "published"], fits[fits.target == "noise"]
    designs = published.groupby("design")
    rows = [
        ["Published effects called real", f"{designs.found.mean().sum():.1f} of {designs.real.first().sum()}"],
        ["Inert effects called real", f"{designs.inert.mean().sum():.1f}"],
        ["Designs on which all seeds agree", f"{(designs.called.nunique() == 1).sum()} of {designs.ngroups}"],
        ["Follow-up runs within their 90% intervals", f"{designs.coverage.mean().mean():.0%}"],
        ["Fits to noise that call any effect real", f"{(noise.called != '').sum()} of {len(noise)}"],
    ]
    return markdown_table(["Measure", "Result"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.designs", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--results", type=Path, default=RESULTS, help="where results are saved and resumed from")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    store = Store(options.results / "designs.jsonl", key=["design", "target", "seed"])
    for name, answer in json.loads((options.folder / "ANSWERS.json").read_text()).items():
        for target, seeds in SEEDS.items():
            for seed in range(seeds):
                if (job := {"design": name, "target": target, "seed": seed}) not in store:
                    store.add(measure(job, options.folder / f"{name}.csv", answer))
    print(report(store.records))


if __name__ == "__main__":
    main()
