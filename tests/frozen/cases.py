"""Small tables, each of which leads a fit to another kind of model, and the record of what such a model answers."""

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkRegressor
from evokern.search import AutoSearch, TreeSearch

N_NEW = 6  # the last rows of each table, which no fit sees


def cases():
    """For each name: an estimator, X, y, and the other arguments of `fit`."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"heat": rng.uniform(1, 9, 66), "time": rng.uniform(0, 2, 66), "base": rng.choice(list("ab"), 66)})
    f, z = np.sin(X["heat"] / 2) + X["time"] * (X["base"] == "a"), rng.normal(size=66)
    errors, few = rng.choice([0.03, 0.3], 66), slice(-26, None)
    linked = pd.DataFrame({"cheap": f + 0.02 * z, "costly": (2 * f + 0.1 * X["time"]).where(X.index % 5 == 0)})
    repeated = np.tile(np.arange(12), 3)
    peak = np.exp(-(np.linspace(-3, 3, 40) ** 2))
    spectra = pd.DataFrame(np.outer(f, peak) + rng.normal(size=(66, 1)) + 0.01 * rng.normal(size=(66, 40)))
    described = pd.DataFrame(z[:18].reshape(6, 3), index=list("uvwxyz"), columns=["bulk", "charge", "angle"])
    ligands = X.assign(ligand=np.tile(described.index, 11))
    bulk = ligands["ligand"].map(described["bulk"])

    def short(**arguments):
        search = AutoSearch(population_size=4, generations=2)
        return EvolvedKernelRegressor(search=search, ensemble_size=3, random_state=0, n_jobs=1, **arguments)

    given, default = 'Matern52(["heat", "time"]) * (1 + Overlap(["base"]))', {"random_state": 0, "n_jobs": 1}
    return {
        "default_regressor": (EvolvedKernelRegressor(**default), X[few], np.exp(f + 0.1 * z)[few], {}),
        "default_classifier": (EvolvedKernelClassifier(**default), X[few], pd.cut(f, 3, labels=False)[few], {}),
        "constant_noise": (short(noise="constant"), X[few], (f + 0.1 * z)[few], {}),
        "varying_noise": (short(noise="varying"), X, f + z * 0.02 * np.exp(X["heat"] / 2.5), {}),
        "robust_noise": (short(noise="robust"), X, f + 0.05 * z + 4 * X.index.isin([3, 17]), {}),
        "counts": (short(), X, pd.Series(rng.poisson(np.exp(f))), {}),
        "range": (short(target_range=(0, 1)), X[few], (f + 0.1 * z).clip(0, 1)[few], {}),
        "known_errors": (short(), X, f + errors * z, {"y_std": errors[:-N_NEW]}),
        "linked_targets": (short(), X, linked, {}),
        "two_targets": (short(), X[few], pd.DataFrame({"a": f + 0.1 * z, "b": np.exp(f)})[few], {}),
        "replicates": (short(), X.iloc[repeated], (f[repeated] + 0.2 * z[:36]).round(1), {}),
        "spectra": (short(), spectra[few].add_prefix("nm"), f[few], {}),
        "given_kernel": (KernelNetworkRegressor(given), X[few], (f + 0.1 * z)[few], {}),
        "given_kernel_with_noise": (
            KernelNetworkRegressor(given, noise="auto", target_transform="sqrt", target_range=(0, None)),
            X,
            (3 + f + z * 0.01 * np.exp(X["heat"] / 2.5)) ** 2,
            {},
        ),
        "given_kernel_linked": (KernelNetworkRegressor(given), X, linked, {}),
        "law": (short(law="slope[base] * time + exp(-k * heat)"), X[few], (f + 0.1 * z)[few], {}),
        "descriptors": (short(descriptors={"ligand": described}), ligands[few], (f + bulk + 0.1 * z)[few], {}),
    }


def answers(model, X, y):
    if is_classifier(model):
        found = {"probabilities": model.predict_proba(X)}
    else:
        found = {
            "predictions": model.predict(X),
            "deviations": model.predict(X, return_std=True)[1],
            "quantiles": model.predict_quantiles(X, [0.05, 0.3, 0.9]),
            "log densities": model.log_density(X, y),
            "z of the first rows": model.describe_rows()["z"][:5],
        }
    found = {name: np.asarray(values).tolist() for name, values in found.items()}
    if hasattr(model, "best_estimator_") and np.ndim(y) == 1:
        found |= {f"best network's {name}": values for name, values in answers(model.best_estimator_, X, y).items()}
    return found


def reread():
    """Tables that format 1 read or screened in another way. For each name: an estimator, X and y."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"heat": rng.uniform(1, 9, 40), "time": rng.uniform(0, 2, 40)})
    y, noted = 25 + X["time"] + 0.2 * rng.normal(size=40), X.assign(note=rng.choice(["cloudy", "clear", "foam"], 40))
    rng = np.random.default_rng(2)
    peaked = pd.DataFrame(rng.random((40, 2)), columns=["heat", "time"])
    peaked[:3] = 0.6 + rng.uniform(-0.04, 0.04, (3, 2))
    heights = 25 + 10 * peaked["time"] + rng.normal(size=40) + np.r_[38, 45, 41, np.zeros(37)]

    def short(search):
        return EvolvedKernelRegressor(search=search, ensemble_size=3, random_state=0, n_jobs=1)

    return {
        "note": (short(AutoSearch(population_size=4, generations=2)), noted, y + (noted["note"] == "foam")),
        "peak": (short(AutoSearch(population_size=4, generations=2)), peaked, heights),
        "tree": (short(TreeSearch(population_size=4, generations=2)), noted, y),
    }
