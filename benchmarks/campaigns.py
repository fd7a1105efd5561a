"""Score `suggest` in whole campaigns, in its stated chances of passing, and in its first designs.

screens    Each folder of DATA/screens has runs.csv and a table of descriptors for each category. A campaign asks for 8
           batches of 5 rows, the first with no model. `levels` is the same without the descriptors.
pools      Each table of DATA/pools. A campaign starts from 10 random rows and asks for 8 batches of 4.
functions  Four of the simulators in a file. A campaign starts from 10 runs and asks for 8 batches of 3.
blend      The same, judged by the model's own members alone, without the stationary processes.
passing    Specifications on noisy simulators, whose true chances of passing are known.
designs    The D-efficiency for main effects of first designs in two and three levels.

In the tables, the last column is the result, and is named `target`.
"""

import argparse
import runpy
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy.linalg import helmert
from scipy.optimize import differential_evolution
from scipy.stats import gmean, hypergeom, norm, qmc

from benchmarks._results import RESULTS, Record, Store, commit, hardware
from benchmarks._simulators import SIMULATORS
from evokern import EvolvedKernelRegressor, suggest

ROUNDS, START = 8, 10
FUNCTIONS = ("branin", "hartmann", "ishigami", "mixed")
DESIGNS = ("8x2 in 16", "6x2 in 12", "11x2 in 12", "7x2 in 8", "4x3 in 9", "7x3 in 18")
SEEDS = {"screens": 12, "levels": 12, "pools": 8, "functions": 8, "blend": 8, "passing": 8, "designs": 8}


def next_batch(X: pd.DataFrame, y: pd.Series, seed: int, descriptors: dict | None = None, **wishes) -> pd.DataFrame:
    model = EvolvedKernelRegressor(descriptors=descriptors, n_jobs=1, random_state=seed).fit(X, y)
    return suggest(model, random_state=seed, **wishes)[X.columns]


def screen(folder: Path, seed: int, *, is_described: bool) -> Record:
    """The best yield after each round, beside the exact mean of that for rows drawn at random."""
    y = (X := pd.read_csv(folder / "runs.csv")).pop("target")
    tables = {name: pd.read_csv(folder / f"{name}.csv", index_col=0) for name in X.select_dtypes(exclude="number")}
    descriptors, runs = tables if is_described else None, 5 * np.arange(1, ROUNDS + 1)
    tried = suggest(None, candidates=X, n=5, descriptors=descriptors, random_state=seed).index
    for _ in range(ROUNDS - 1):
        tried = tried.append(next_batch(X.loc[tried], y[tried], seed, descriptors, candidates=X.drop(tried), n=5).index)
    chance = -np.diff(hypergeom.pmf(0, len(y), np.arange(len(y) + 1), runs[:, None])) @ np.sort(y)[::-1]
    best = y[tried].cummax().to_numpy()[runs - 1]
    found = {"regret": y.max() - best.mean(), "chance_regret": y.max() - chance.mean()}
    return found | {f"best_{count}": best[count // 5 - 1] for count in (20, 30, 40)}


def pool(path: Path, seed: int) -> Record:
    """The share of the best 5% that has been found, averaged over the rounds."""
    y = (X := pd.read_csv(path)).pop("target")
    tried, top = X.sample(START, random_state=seed).index, y.nlargest(int(np.ceil(0.05 * len(y)))).index
    for _ in range(ROUNDS):
        tried = tried.append(next_batch(X.loc[tried], y[tried], seed, candidates=X.drop(tried), n=4).index)
    return {"found": tried.isin(top).cumsum()[START + 3 :: 4].mean() / len(top)}


def function(file: Path, name: str, seed: int) -> Record:
    """The best run less the minimum, over the output's deviation and at least 0.001; geometric over the rounds."""
    formula, bounds = runpy.run_path(str(file))["SIMULATORS"][name]
    limits = list(bounds.values())

    def run(rows):
        return formula(**dict(zip(bounds, np.asarray(rows).T, strict=True)))

    X = pd.DataFrame(qmc.scale(qmc.LatinHypercube(len(limits), seed=seed).random(START), *np.transpose(limits)))
    X.columns = list(bounds)
    for _ in range(ROUNDS):
        X = pd.concat([X, next_batch(X, -run(X), seed, bounds=bounds, n=3)], ignore_index=True)
    least = differential_evolution(
        lambda x: run(x.reshape(len(limits), -1).T), limits, popsize=60, seed=0, vectorized=True, updating="deferred"
    ).fun
    spread = run(qmc.scale(np.random.default_rng(0).random((4000, len(limits))), *np.transpose(limits))).std()
    return {"regret": gmean(np.maximum((np.minimum.accumulate(run(X))[START + 2 :: 3] - least) / spread, 1e-3))}


def passing(name: str, seed: int) -> Record:
    """Stated and true chances, at the suggested setting and then at 200 random ones.

    There are four runs an input, and at least 12, with noise of 15% of a deviation. The simulator's output must lie in
    a window. With an odd seed a cost, which is a random quadratic, has a limit too. Half the seeds have tolerances.
    """
    formula, bounds = SIMULATORS[name]
    rng, (low, high) = np.random.default_rng([seed, *name.encode()]), np.array(list(bounds.values()), float).T
    slopes, bends = rng.standard_normal(len(low)), rng.standard_normal((len(low), len(low))) / len(low)

    def truth(rows):
        shares = (rows - low) / (high - low)
        cost = shares @ slopes + (shares @ bends * shares).sum(axis=1)
        return np.column_stack([formula(**dict(zip(bounds, rows.T, strict=True))), cost])[:, : 1 + seed % 2]

    anywhere = rng.uniform(low, high, (4000, len(low)))
    noises, start = 0.15 * truth(anywhere).std(axis=0), rng.uniform(0.05, 0.6)
    ends = np.quantile(truth(anywhere), [start, start + rng.uniform(0.15, 0.35)], axis=0)
    ends[0, 1:] = -np.inf
    targets, deviations = ["output", "cost"][: len(noises)], 0.03 * (high - low) * (seed // 2 % 2)
    limits = [f"{ends[0, 0]} <= output <= {ends[1, 0]}", f"cost <= {ends[1, -1]}"][: len(targets)]
    bounds, tolerances = (
        dict(zip(bounds, zip(low, high, strict=True), strict=True)),
        dict(zip(bounds, deviations, strict=True)),
    )

    X = suggest(None, bounds=bounds, n=max(4 * len(low), 12), random_state=seed)
    y = pd.DataFrame(truth(X.to_numpy()) + noises * rng.standard_normal((len(X), len(noises))), columns=targets)
    model = EvolvedKernelRegressor(n_jobs=1, random_state=seed).fit(X, y)
    chosen = suggest(model, bounds=bounds, goal="pass", constraints=limits, tolerances=tolerances, random_state=seed)
    rows = np.vstack([chosen[list(bounds)], anywhere[:200]])
    stated = np.append(
        chosen["probability_passing"], model.predict_passing(pd.DataFrame(rows[1:], columns=X.columns), limits)
    )
    # The random settings are exact. A setting may stray past its bounds, but not so far that a formula fails.
    strayed = (rows[0] + deviations * rng.standard_normal((2000, len(low)))).clip(np.where(low > 0, low / 2, -np.inf))

    def chances(rows):
        return np.diff(norm.cdf((ends[:, None] - truth(rows)) / noises), axis=0)[0].prod(axis=1)

    true = np.append(chances(strayed).mean(), chances(rows[1:]))
    return {"stated": stated.round(3).tolist(), "true": true.round(3).tolist()}


def design(name: str, seed: int) -> Record:
    factors, levels, runs = map(int, name.replace("x", " ").replace("in", " ").split())
    found = suggest(None, bounds={f"x{j}": list(range(levels)) for j in range(factors)}, n=runs, random_state=seed)
    codes = np.column_stack([np.ones(runs), (levels**0.5 * helmert(levels).T)[found.to_numpy()].reshape(runs, -1)])
    return {"efficiency": max(np.linalg.det(codes.T @ codes / runs), 0) ** (1 / codes.shape[1])}


def measure(job: Record, data: Path, simulators: Path) -> Record:
    warnings.simplefilter("ignore")
    kind, name, seed, started = job["kind"], job["name"], job["seed"], time.process_time()
    if kind in ("screens", "levels"):
        found = screen(data / "screens" / name, seed, is_described=kind == "screens")
    elif kind == "pools":
        found = pool(data / "pools" / name, seed)
    elif kind == "functions":
        found = function(simulators, name, seed)
    elif kind == "blend":
        with mock.patch("evokern._suggesting.beliefs._SCEPTIC_ROWS", 0):
            found = function(simulators, name, seed)
    else:
        found = (passing if kind == "passing" else design)(name, seed)
    rounds = 1 if kind in ("passing", "designs") else ROUNDS
    return job | found | {"seconds": (time.process_time() - started) / rounds, "commit": commit()}


def summaries(records: list[Record]) -> Iterator[str]:
    for kind, own in pd.DataFrame(records).groupby("kind", sort=False):
        own = own.dropna(axis=1).drop(columns=["kind", "seed", "commit"], errors="ignore")
        if kind == "passing":
            stated, true = (np.array(own[name].tolist()) for name in ("stated", "true"))
            for place, part in (("suggested", np.s_[:, 0]), ("random", np.s_[:, 1:])):
                pairs = pd.DataFrame({"stated": stated[part].ravel(), "true": true[part].ravel()})
                bins = pairs.groupby(pd.cut(pairs["stated"], np.linspace(0, 1, 6), include_lowest=True), observed=True)
                table = bins.mean().assign(count=bins.size(), error=bins["true"].sem())
                yield f"passing, at {place} settings: {pairs.mean().round(3).to_dict()}\n{table.round(3)}"
            continue
        cases = own.groupby("name")
        table = cases.agg({"functions": gmean, "blend": gmean, "designs": "min"}.get(str(kind), "mean")).assign(
            seeds=cases.size()
        )
        if "chance_regret" in table:
            table = table.assign(error=cases["regret"].sem(), to_chance=table["regret"] / table["chance_regret"])
            kind = f"{kind}: {gmean(table['to_chance']):.3f} of the regret of chance"
        yield f"{kind}\n{table.round(4).to_string()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kinds", nargs="+", choices=SEEDS)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--simulators", type=Path, help="A file that defines SIMULATORS, for `functions`.")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--results", type=Path, default=RESULTS / "campaigns.jsonl")
    args = parser.parse_args()
    screens = sorted(path.parent.name for path in args.data.glob("screens/*/runs.csv"))
    names = {"screens": screens, "levels": screens, "passing": list(SIMULATORS), "designs": DESIGNS}
    names["pools"] = sorted(path.name for path in args.data.glob("pools/*.csv"))
    names["functions"] = names["blend"] = FUNCTIONS if args.simulators else ()
    if lacking := [kind for kind in args.kinds if not names[kind]]:
        parser.error(f"There is nothing to run for {lacking[0]}. See --data and --simulators.")
    wanted = [
        {"kind": kind, "name": name, "seed": args.first_seed + seed}
        for kind in args.kinds
        for seed, name in product(range(args.seeds or SEEDS[kind]), names[kind])
        if name.split(".")[0] in (args.only or [name.split(".")[0]])
    ]
    store = Store(args.results, ("kind", "name", "seed"))
    with parallel_config(backend="loky", inner_max_num_threads=1):
        jobs = (delayed(measure)(job, args.data, args.simulators) for job in wanted if job not in store)
        for record in Parallel(args.jobs, return_as="generator_unordered")(jobs):
            store.add(record)
    records = [each for each in store.records if {key: each[key] for key in wanted[0]} in wanted]
    print(*summaries(records), hardware(), sep="\n\n")


if __name__ == "__main__":
    main()
