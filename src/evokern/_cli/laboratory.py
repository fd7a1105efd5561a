"""`evokern demo --measure`: a stand-in for a rubber laboratory, with which a campaign can be tried out."""

from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from evokern._cli.display import Display, figures
from evokern._cli.messages import counted, tell
from evokern._runtime.atomic import atomic_write
from evokern._tables.files.editing import Workbook
from evokern._tables.files.reading import read_file

_SETTINGS = ["silica", "silane", "sulfur"]


def run_measure(path: Path) -> None:
    """A result is that of a quadratic fitted to the published runs, plus noise as large as their residuals."""
    with as_file(files("evokern") / "_data" / "tire_tread.csv") as source:
        published = pd.read_csv(source, comment="#")
    sheet, results = read_file(path), published.drop(columns=_SETTINGS)
    targets = [name for name in results if name in sheet.frame]
    if not targets or not set(_SETTINGS) <= set(sheet.frame):
        raise ValueError(f"{path} needs the columns {', '.join(_SETTINGS)}, and some of {', '.join(results)}.")
    book, runs = Workbook(path.read_bytes()), sheet.frame[_SETTINGS].dropna()
    worksheet, columns = book.sheet(str(sheet.place.sheet)), dict(zip(sheet.written, sheet.place.columns, strict=True))

    surface = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(published[_SETTINGS], results)
    scatter = (results - surface.predict(published[_SETTINGS])).std(ddof=surface[0].n_output_features_).to_numpy()
    noise = scatter * np.random.default_rng(0).standard_normal((len(runs), results.shape[1]))
    measured = pd.DataFrame(surface.predict(runs) + noise, runs.index, results.columns)[targets].round(1)
    measured = measured[
        [not any(worksheet.holds(sheet.place.lines[row], columns[name]) for name in targets) for row in runs.index]
    ]
    for (row, name), value in measured.stack().items():
        worksheet.write(int(sheet.place.lines[row]), columns[name], value)
    with atomic_write(path) as file:
        file.write(book.content())
    shown = runs.join(measured, how="inner")
    Display().table([figures(name) for name in shown], shown.map("{:g}".format).to_numpy())
    tell(f"Filled in {counted(len(measured), 'row')} of {path} with simulated results.")
