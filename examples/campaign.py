"""A campaign of experiments, from the first design to the optimum. Give it a file name to also draw the campaign."""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from evokern import EvolvedKernelRegressor, suggest

BOUNDS = {"heat": (40, 120, 1), "minutes": (5, 60, 1)}
FIRST, BATCH, ROUNDS = 8, 3, 3
rng = np.random.default_rng(0)


def true_yield(heat, minutes):
    """In per cent, of a product that forms and then decays. Heat speeds both, and spoils the catalyst."""
    forming, decay = 0.12 * np.exp((heat - 80) / 18), 0.012 * np.exp((heat - 80) / 60)
    share = forming / (forming - decay) * (np.exp(-decay * minutes) - np.exp(-forming * minutes))
    return 100 * share / (1 + np.exp((heat - 108) / 7))


def carry_out(experiments):
    settings = experiments[list(BOUNDS)]
    return settings.assign(**{"yield": true_yield(**settings) + rng.normal(0, 0.5, len(settings))})


runs = carry_out(suggest(None, bounds=BOUNDS, n=FIRST, random_state=0))
for _ in range(ROUNDS):
    model = EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(runs[list(BOUNDS)], runs["yield"])
    runs = pd.concat([runs, carry_out(suggest(model, bounds=BOUNDS, n=BATCH, random_state=0))], ignore_index=True)

heat, minutes = np.meshgrid(*(np.arange(low, high + 1) for low, high, _ in BOUNDS.values()))
truth, best = true_yield(heat, minutes), runs.loc[runs["yield"].idxmax()]
print(f"best of the first design: {runs['yield'][:FIRST].max():.1f}")
print(f"true yield of the best run: {true_yield(best['heat'], best['minutes']):.1f}")
print(f"highest possible: {truth.max():.1f}")

if __name__ == "__main__" and sys.argv[-1].endswith(".png"):
    figure = Figure(figsize=(8.5, 3.6), layout="constrained")
    where, when = figure.subplots(1, 2)
    where.clabel(where.contour(heat, minutes, truth, [20, 40, 60, 70, 75], colors="0.7", linewidths=0.8), fontsize=8)
    rounds = np.append(np.zeros(FIRST), 1 + np.arange(ROUNDS).repeat(BATCH))
    for number, batch in runs.groupby(rounds):
        style = {"label": f"batch {number:.0f}" if number else "first design", "clip_on": False, "zorder": 3}
        where.scatter(batch["heat"], batch["minutes"], marker="os^D"[int(number)], **style)
        when.scatter(batch.index + 1, batch["yield"], marker="os^D"[int(number)], **style)
    when.axhline(truth.max(), color="0.5", linestyle="--", linewidth=0.8, label="highest possible")
    where.set(xlabel="heat", ylabel="minutes", title="The runs, over the true yield")
    when.set(xlabel="run", ylabel="yield", title="Their results", xticks=range(1, len(runs) + 1, 2))
    figure.legend(*when.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(sys.argv[-1], dpi=110)
