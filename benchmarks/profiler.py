"""The size of the report for 100 runs of eight factors, and how soon a moved slider redraws.

`python -m benchmarks.profiler [MODEL]`. Without a saved model, it fits the default one to Friedman's first function.
Times are by the browser's clock, from a slider's input event, so they need an idle machine.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

import evokern
from benchmarks._browser import chromium
from evokern._report.page import render_report

# The milliseconds until every figure and trace is redrawn and laid out, and until the traces have all their points.
MOVE = """async ([place, share]) => {
    const root = document.getElementById("profiler"), slider = root.querySelectorAll("[type=range]")[place];
    const changed = (node, options) => new Promise((done) => new MutationObserver(done).observe(node, options));
    const redrawn = changed([...root.querySelectorAll(".factor svg")].at(-1), { childList: true });
    slider.value = +slider.min + share * (slider.max - slider.min);
    const start = performance.now();
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await redrawn;
    root.getBoundingClientRect();
    const first = performance.now();
    while (root.ariaBusy === "true") await changed(root, { attributes: true });
    return [first - start, performance.now() - start];
}"""


def fitted() -> evokern.EvolvedKernelRegressor:
    X, y = make_friedman1(100, 8, noise=0.5, random_state=0)
    return evokern.EvolvedKernelRegressor(random_state=0, n_jobs=1).fit(pd.DataFrame(X).add_prefix("x"), y)


if __name__ == "__main__":
    model = evokern.load(sys.argv[1]) if sys.argv[1:] else fitted()
    html = render_report(model, title="Profiler")
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(html)
        page.wait_for_selector("#profiler[aria-busy=false]")
        count = page.locator("[type=range]").count()
        times = np.array(
            [page.evaluate(MOVE, [move % count, share]) for move, share in enumerate(np.linspace(0, 1, 40))]
        )
    print(f"{len(model.ensemble_)} members, {len(html.encode()) / 1e6:.2f} MB")
    for name, own in zip(("redrawn", "in full detail"), times.T, strict=True):
        print(f"{name}: median {np.median(own):.0f} ms, slowest {own.max():.0f} ms")
