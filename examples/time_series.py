"""Find the trend and the cycle of a monthly series, and forecast it with intervals."""

import numpy as np
import pandas as pd

from evokern import EvolvedKernelRegressor
from evokern.kernels import Periodic

rng = np.random.default_rng(0)
year = 2010 + np.arange(144) / 12
season = np.sin(2 * np.pi * year) + 0.5 * np.cos(4 * np.pi * year)
sales = 100 + 6 * (year - 2010) + 12 * season + rng.normal(0, 2, len(year))
X, past = pd.DataFrame({"year": year}), year < 2020

# One increasing column with a cycle is recognised as a series, and kernels are then judged on their forecasts.
model = EvolvedKernelRegressor(random_state=0).fit(X[past], sales[past])
print(f"kernel: {model.kernel_:.3}")
cycle = next(leaf for leaf in model.kernel_.leaves() if isinstance(leaf, Periodic))
print(f"period in years: {cycle.period:.3f}")

forecast = pd.DataFrame(model.predict_interval(X[~past]), columns=["low", "high"], index=year[~past].round(2))
forecast = forecast.assign(predicted=model.predict(X[~past]), actual=sales[~past])
print(forecast[::4].round(1))
print(f"forecast RMSE: {np.sqrt(np.mean((forecast.predicted - forecast.actual) ** 2)):.2f}")
