"""Whether seeded fits predict as those of another checkout do: `python -m benchmarks.same OTHER_CHECKOUT`."""

import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets

TOLERANCE = 1e-9  # of the largest prediction


def predictions() -> dict[str, np.ndarray]:
    import evokern

    tables = {
        "friedman": datasets.make_friedman1(100, 5, noise=0.5, random_state=0),
        "skewed": datasets.make_friedman2(100, random_state=0),
        "moons": datasets.make_moons(100, noise=0.2, random_state=0),
        "blobs": datasets.make_blobs(100, 3, cluster_std=4, random_state=0),
    }
    found = {}
    for table, (X, y) in tables.items():
        task = "Regressor" if y.dtype == float else "Classifier"
        given, evolved = (getattr(evokern, kind + task) for kind in ("KernelNetwork", "EvolvedKernel"))
        models = {solver: given(solver=solver, n_centers=30) for solver in ("exact", "cg", "nystrom")}
        for name, kind in evokern.search._BY_NAME.items():
            search = kind()
            if name != "auto" and "population_size" in search.get_params():
                search.set_params(population_size=20, generations=4)
            models[name] = evolved(search=search, random_state=0, n_jobs=1)
        for name, model in models.items():
            model.fit(X[:70], y[:70])
            found[f"{table}, {name}"] = (model.predict_interval if task == "Regressor" else model.predict_proba)(X[70:])
    return found


def predictions_of(checkout: Path) -> dict[str, np.ndarray]:
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    return pickle.loads(subprocess.check_output([sys.executable, "-P", __file__, "--dump"], env=environment))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--dump":
        with warnings.catch_warnings(action="ignore"):
            return pickle.dump(predictions(), sys.stdout.buffer)
    if not (Path(sys.argv[1]) / "src" / "evokern").is_dir():
        sys.exit(f"{sys.argv[1]} is not a checkout of evokern.")
    ours, theirs = predictions_of(Path(__file__).parents[1]), predictions_of(Path(sys.argv[1]))
    gaps = {name: np.abs(ours[name] - values).max() / np.abs(values).max() for name, values in theirs.items()}
    for name, gap in gaps.items():
        print(f"{name:32}{gap:.1e}")
    sys.exit(not all(gap < TOLERANCE for gap in gaps.values()))


if __name__ == "__main__":
    main()
