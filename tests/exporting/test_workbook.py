"""Exported workbooks, filled down and recalculated by LibreOffice, predict as the model does."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from openpyxl.formula.translate import Translator

import evokern
from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern.search import AutoSearch

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

LEVELS = ["=1+1", "a*", "A*", "ab"]


def fill_down(path, X):
    book = openpyxl.load_workbook(path)
    sheet = book["predict"]
    formulas = [(cell.column, Translator(cell.value, cell.coordinate)) for cell in sheet[2] if cell.data_type == "f"]
    for line, row in enumerate(X.astype(object).where(X.notna(), None).itertuples(index=False), 2):
        for column, value in enumerate(row, 1):
            sheet.cell(line, column).value = value
            if isinstance(value, str):
                sheet.cell(line, column).data_type = "s"
        for column, formula in formulas:
            sheet.cell(line, column, formula.translate_formula(row_delta=line - 2))
    book.save(path)


@pytest.fixture(scope="module")
def cases(mixed, formulas):
    X, y, new = mixed
    X, y = X[:20], y[:20]
    levelled = pd.DataFrame({"=x": np.linspace(0, 1, 24), "level": LEVELS * 6})
    wanted = levelled["=x"] + levelled["level"].map(LEVELS.index)
    chosen = pd.DataFrame({"=x": [0.5, 0.5, 1, 2, np.nan], "level": ["=1+1", "A*", "a*", "new", "ab"]})
    two = pd.DataFrame({"u": wanted + 1, "v": np.exp(levelled["=x"])})
    search = AutoSearch(population_size=4, generations=2, tuning_steps=2)
    sampled = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(
        levelled, wanted + np.sin(range(24)) / 2
    )
    return {
        "sampled": (sampled, chosen.assign(**{"=x": [0.5, -4, 5, 2, 0.1]})),
        "all": (KernelNetworkRegressor(" + ".join(formulas), alpha=0.01, scaling=None).fit(X, y), new[20:27]),
        "two": (KernelNetworkRegressor("Matern52()", target_transform="log").fit(levelled, two), chosen),
        "classes": (KernelNetworkClassifier("Gaussian()").fit(levelled, levelled["level"]), chosen),
        "law": (KernelNetworkRegressor(law="top[kind] * a**n * b / (k + b) + arctan(c)").fit(X, y), new[:5]),
    }


@pytest.fixture(scope="module")
def recalculated(cases, tmp_path_factory):
    """Each worksheet `predict`. One call does them all, because LibreOffice is slow to start."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice, which .ci/run installs")
    folder = tmp_path_factory.mktemp("workbooks")
    for name, (model, X) in cases.items():
        evokern.export(model, folder / f"{name}.xlsx", deviation=name == "two")
        fill_down(folder / f"{name}.xlsx", X)
    evokern.export(cases["classes"][0], folder / "untouched.xlsx")
    paths, profile = list(folder.glob("*.xlsx")), f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done", *paths]
    subprocess.run(command, check=True, capture_output=True)
    return {path.stem: pd.read_excel(folder / "done" / path.name, "predict", engine="calamine") for path in paths}


def test_every_leaf_operator_and_column_transform(cases, recalculated):
    model, X = cases["all"]
    assert list(recalculated["all"])[: X.shape[1] + 2] == [*X, "prediction", "check"]
    assert_allclose(recalculated["all"]["prediction"], model.predict(X), rtol=1e-8)


def test_sampled_formulas_that_are_held_back_beyond_the_runs(cases, recalculated):
    model, X = cases["sampled"]
    members, table = model._model.blend.members, model._encode(X)
    assert any("Contrast" in str(each.network.kernel) for each in members)
    assert any((each.network.outputs(table) > each.highest).any() for each in members)
    assert_allclose(recalculated["sampled"]["prediction"], model.predict(X), rtol=1e-8)


def test_a_law(cases, recalculated):
    model, X = cases["law"]
    assert_allclose(recalculated["law"]["prediction"], model.predict(X), rtol=1e-8)


def test_two_targets_with_deviations_and_the_flag(cases, recalculated):
    (model, X), found = cases["two"], recalculated["two"]
    columns = ["prediction_u", "prediction_v", "deviation_u", "deviation_v"]
    assert_allclose(found[columns], np.hstack(model.predict(X, return_std=True)), atol=1e-8)
    assert found["check"].tolist() == [*["within the runs"] * 3, "outside the runs: =x, level", "outside the runs: =x"]


def test_classes_and_levels_stay_text(cases, recalculated):
    (model, X), found = cases["classes"], recalculated["classes"]
    assert_allclose(found[[f"proba_{name}" for name in model.classes_]], model.predict_proba(X), atol=1e-9)
    assert found["prediction"].drop(3).tolist() == ["=1+1", "A*", "a*", "ab"]
    first = recalculated["untouched"].iloc[0]
    assert first[["=x", "level", "prediction", "check"]].tolist() == [0, "=1+1", "=1+1", "within the runs"]
    assert first.iloc[10:-2].notna().all()  # the working was computed on opening; its last cells hold the empty flag
    assert first.iloc[10:-2].any()


def test_a_model_too_large_is_refused_with_its_size(tmp_path):
    X = np.random.default_rng(0).normal(size=(12, 6000))
    with pytest.raises(ValueError, match=r"needs [\d,]{6} columns in a workbook, and a worksheet has 16,384. Fit with"):
        evokern.export(KernelNetworkRegressor("Linear()").fit(X, X[:, 0]), tmp_path / "wide.xlsx")
    assert not list(tmp_path.iterdir())
