"""Write the frozen files of the present format version, which every later release must open.

Run this when a format version is first released. It writes only the files that are missing.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
from cases import N_NEW, answers, cases
from sklearn.model_selection import KFold, TimeSeriesSplit

import evokern
from evokern._storage.archive import format_version
from evokern.search import AutoSearch, SpeciesSearch, TreeSearch

EVERY_KIND = (
    'Gaussian(["dose", rank("age"), "site"]) * Periodic(["day"], period=7) + 0.5 * Overlap(["site"]) '
    '+ Spectrum(["note"], order=2) + Positional(["bases"]) + exp(0.1 * Linear(["dose"])) + 1'
)
N_ROWS, N_TRAINING = 30, 24


def table() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    dose, age = rng.normal(size=(2, N_ROWS)).round(2)
    return pd.DataFrame(
        {
            "dose": dose,
            "age": np.where(np.arange(N_ROWS) % 7, age, np.nan),
            "site": rng.choice(["north", "south", "Zürich"], N_ROWS),
            "day": [f"2024-03-{day:02}" for day in rng.integers(1, 29, N_ROWS)],
            "note": [" ".join(rng.choice(["red", "wet", "old", "fine", "cold"], 6)) for _ in range(N_ROWS)],
            "bases": ["".join(rng.choice(list("ACGT"), 8)) for _ in range(N_ROWS)],
            "amount": np.exp(np.sin(dose) + 0.3 * age).round(2),
            "grade": np.select([dose < -0.5, dose < 0.4], ["low", "mid"], "high"),
        }
    )


def models() -> dict:
    auto = AutoSearch(population_size=3, generations=2, tuning_steps=2)
    tree = TreeSearch(population_size=4, generations=2, fitness_sharing=True)
    shared = {"random_state": 0, "n_jobs": 1}
    small = {"n_centers": 8, "kinds": {"note": "constant", "bases": "id"}}
    return {
        "network_regressor": evokern.KernelNetworkRegressor(EVERY_KIND, cv=TimeSeriesSplit(3), target_transform="log"),
        "network_classifier": evokern.KernelNetworkClassifier(loss="squared_hinge", class_weight={"low": 2.0}),
        "evolved_regressor": evokern.EvolvedKernelRegressor(search=auto, **shared),
        "evolved_classifier": evokern.EvolvedKernelClassifier(search=tree, cv=KFold(3), scoring="f1_macro", **shared),
        "blended_classifier": evokern.EvolvedKernelClassifier(
            search=auto, loss="squared_hinge", ensemble_size=2, **shared
        ),
        "cg_regressor": evokern.KernelNetworkRegressor(target_transform="shifted_log", solver="cg", **small),
        "nystrom_regressor_of_two": evokern.KernelNetworkRegressor(scaling="minmax", fit_intercept="mean", **small),
        "cg_classifier_of_two": evokern.KernelNetworkClassifier(solver="cg", **small),
        "nystrom_classifier": evokern.KernelNetworkClassifier(loss="squared_hinge", fit_intercept=False, **small),
    }


def targets(name: str, training: pd.DataFrame) -> pd.DataFrame | pd.Series:
    if "classifier" in name:
        return training["grade"] == "mid" if name.endswith("of_two") else training["grade"]
    return training[["amount", "dose"]] if name.endswith("of_two") else training["amount"]


def main() -> None:
    folder = Path(__file__).parent / f"version_{format_version()}"
    if not folder.exists():
        folder.mkdir()
        table().to_csv(folder / "table.csv", index=False)
    frame = pd.read_csv(folder / "table.csv")
    training, X = frame[:N_TRAINING], frame.iloc[:, :-2]

    for name, model in models().items():
        if not (path := folder / f"{name}.evk").exists():
            evokern.save(model.fit(X[:N_TRAINING], targets(name, training)), path)
            methods = ["predict_proba"] if "classifier" in name else ["predict", "predict_interval"]
            expected = {method: getattr(model, method)(X[N_TRAINING:]).tolist() for method in methods}
            path.with_suffix(".json").write_text(json.dumps({name: expected}) + "\n")

    for kind in (AutoSearch, SpeciesSearch, TreeSearch):
        if not (path := folder / f"{kind.__name__}.checkpoint").exists():
            model = evokern.EvolvedKernelRegressor(search=kind(population_size=4, generations=1), random_state=0)
            model.set_params(checkpoint=path, n_jobs=1).fit(training[["dose", "age"]], training["amount"])

    (folder / "cases").mkdir(exist_ok=True)
    for name, (model, X, y, arguments) in cases().items():
        if not (path := folder / "cases" / f"{name}.evk").exists():
            if name == "constant_noise":
                model.set_params(checkpoint=os.path.relpath(path.with_suffix(".checkpoint")))
            evokern.save(model.fit(X[:-N_NEW], y[:-N_NEW], **arguments), path)
            path.with_suffix(".json").write_text(json.dumps(answers(model, X[-N_NEW:], y[-N_NEW:])) + "\n")


if __name__ == "__main__":
    main()
