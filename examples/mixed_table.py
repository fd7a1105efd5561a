"""Numbers, a category, a date, free text and gaps in one table: fit, explain, bound the error, save."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from evokern import EvolvedKernelRegressor, load, save
from evokern.search import AutoSearch

# Generated deliveries: minutes grow with distance, at a pace set by the vehicle, with a weekly rhythm.
rng, n = np.random.default_rng(0), 300
notes = ["leave it at the door", "ring the bell twice", "fifth floor and no lift", "call when you are near"]
deliveries = pd.DataFrame(
    {
        "km": rng.gamma(3, 2, n),
        "vehicle": rng.choice(["bike", "scooter", "van"], n),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 200, n), unit="D"),
        "note": rng.choice(notes, n),
    }
)
minutes = (
    deliveries.km * deliveries.vehicle.map({"bike": 4, "scooter": 2.5, "van": 3})
    + 6 * (deliveries.day.dt.day_of_week >= 5)
    + 8 * deliveries.note.str.contains("no lift")
    + rng.normal(0, 1.5, n)
)
deliveries.loc[rng.random(n) < 0.05, "vehicle"] = None
X_train, X_test, y_train, y_test = train_test_split(deliveries, minutes, random_state=0)

model = EvolvedKernelRegressor(search=AutoSearch(generations=3), kinds={"note": "text"}, random_state=0)
model.fit(X_train, y_train)
print(f"kernel: {model.kernel_:.3}")
print(*model.kernel_.describe(), sep="\n")

with tempfile.TemporaryDirectory() as folder:
    save(model, Path(folder) / "deliveries.evk")
    model = load(Path(folder) / "deliveries.evk")

low, high = model.predict_interval(X_test, coverage=0.9).T
print(f"test R^2: {model.score(X_test, y_test):.3f}")
print(f"90% intervals cover: {y_test.between(low, high).mean():.2f}")
