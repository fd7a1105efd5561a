import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score

from evokern import (
    EvolvedKernelClassifier,
    EvolvedKernelRegressor,
    KernelNetworkClassifier,
    KernelNetworkRegressor,
    load,
    save,
)
from evokern._cli.learning.training import read_training
from evokern._cli.options import ColumnOptions, FileOptions
from evokern._report import figures
from evokern._report.classes import recognition
from evokern._report.measures import classification_measures
from evokern._report.page import render_report
from evokern.search import AutoSearch, TreeSearch

MARKUP = "<i>$x$ 水\x01"
RNG = np.random.default_rng(0)
X = pd.DataFrame({MARKUP: RNG.normal(size=60), "b": RNG.normal(size=60)})
Y = X[MARKUP].to_numpy() + 0.5 * RNG.normal(size=60)
LABELS = np.where(Y > 0.5, "<i>high", "low")


def image_texts(page):
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert len(images) == page.count("src=")
    return ["".join(ElementTree.fromstring(base64.b64decode(image)).itertext()) for image in images]


@pytest.mark.filterwarnings("error::UserWarning")
def test_report_of_a_loaded_search_is_self_contained_and_keeps_names_as_text(tmp_path):
    search = AutoSearch(population_size=3, generations=2, tuning_steps=2)
    save(EvolvedKernelClassifier(search=search, n_jobs=1, random_state=0).fit(X, LABELS), tmp_path / "model.evk")
    page = render_report(load(tmp_path / "model.evk"), title="<i>Title")
    assert "<i>" not in page
    assert "http" not in re.sub(r'base64,[^"]*|http-equiv', "", page)
    assert "for “&lt;i&gt;high”, at a threshold of 0.5" in page
    assert page.count("(optimistic)") == 5
    weights = [float(each) for each in re.findall(r"<td>([\d.]+)%</td><td>[\d.]+</td><td>\d+</td>", page)]
    outlines = re.findall(r"<summary>(.*?)</summary><code>", page)
    assert weights == sorted(weights, reverse=True)
    assert len(set(outlines)) == len(outlines) >= len(weights) > 0
    assert any("<i>$x$ 水" in text for text in image_texts(page))


def test_report_of_a_papers_search_with_two_targets():
    search = TreeSearch(population_size=6, generations=2)
    fitted = EvolvedKernelRegressor(search=search, n_jobs=1, random_state=0).fit(X, np.column_stack([Y, -Y]))
    page = render_report(fitted, title="Trees")
    assert "Predicting target 1" in page
    assert "scaled columns" in page
    assert any("Entropy" in text for text in image_texts(page))


def test_report_of_a_given_kernel_shows_its_leave_one_out_error():
    fitted = KernelNetworkRegressor("Linear([0])", alpha=1e-6).fit(X, Y)
    x = X[MARKUP].to_numpy()
    errors = [Y[i] - np.polyval(np.polyfit(np.delete(x, i), np.delete(Y, i), 1), x[i]) for i in range(len(Y))]
    page = render_report(fitted, title="Line")
    assert f">{np.sqrt(np.mean(np.square(errors))):.3f}<" in page
    assert "Leaderboard" not in page
    assert "No row is suspect: of the 60 rows checked" in page
    assert page.index("<h2>Effects") < page.index("<h2>The classical table") < page.index("R² to expect")
    assert page.index("The model can predict about") < page.index("<h2>Effects") < page.index("<h2>The kernel")


def test_report_typesets_an_equation_with_its_errors():
    x = X[MARKUP].to_numpy()
    (slope, _), covariance = np.polyfit(x, Y + 4 * x + 3, 1, cov=True)
    rows = X.rename(columns={MARKUP: MARKUP[:-1]})
    page = render_report(KernelNetworkRegressor("Linear([0])").fit(rows, Y + 4 * x + 3), title="Line")
    assert f"<td>{slope:.3g}</td><td>{covariance[0, 0] ** 0.5:.2g}</td>" in page
    assert "<mi>a</mi><mo>·</mo><mi>&lt;i&gt;$x$ 水</mi>" in page
    assert "<i>" not in page


def test_report_lists_suspect_rows_and_the_formula_of_the_noise():
    rows = pd.DataFrame({"x": np.linspace(0, 1, 200)}, index=[f"<run {i}>" for i in range(200)])
    y = 5 * rows["x"] + (0.02 + 0.3 * rows["x"]) * np.random.default_rng(0).normal(size=200)
    y.iloc[70] += 9
    page = render_report(KernelNetworkRegressor("Linear()", noise="varying").fit(rows, y), title="Rows")
    assert '<td>label &lt;run 70&gt;</td><td class="settings">x 0.351758794</td>' in page
    assert "The noise varies: its standard deviation grows" in page


def test_report_of_noise_describes_no_term():
    page = render_report(KernelNetworkRegressor("Periodic([1], period=2)").fit(X, 1e200 * Y), title="Noise")
    assert "found nothing" in page
    assert not re.search("repeats|Periodic|<h2>Effects|>n/a<", page)


def test_binary_measures_follow_the_positive_class_and_the_threshold():
    fitted = KernelNetworkClassifier("Linear()").fit(X, LABELS)
    actual, probability = LABELS == "low", fitted._model.blend.predicted[:, 1]
    called = probability >= 0.8
    expected = [
        np.mean(called == actual),
        precision_score(actual, called),
        recall_score(actual, called),
        average_precision_score(actual, probability),
    ]
    assert [measure.value for measure in classification_measures(fitted, "low", 0.8)] == pytest.approx(expected)


def test_a_suspect_row_has_its_line_in_the_file_and_its_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "image", lambda *_, **__: "")
    runs = pd.DataFrame({"dose": np.tile(np.arange(20.0) ** 1.5, 2).round(2), "site": ["p", "q"] * 20})
    runs["y"] = (runs["dose"] + 0.1 * np.random.default_rng(0).normal(size=40)).round(2)
    runs.loc[[3, 21, 27], "y"] = np.nan, runs["y"][1], 900  # a run with no result, a copy and a slip
    (tmp_path / "runs.csv").write_text("# a title\n" + runs.to_csv(index=False))
    training = read_training(str(tmp_path / "runs.csv"), FileOptions(), ColumnOptions(target=["y"]))
    fitted = KernelNetworkRegressor("Linear()", noise="robust").fit(training.data.X, training.data.y)
    fitted._model = replace(fitted._model, file_format=training.format.to_data())
    page = render_report(fitted, title="Slip")
    assert '<td>line 30 of the file</td><td class="settings">dose 18.52, site “q”</td>' in page


def test_each_class_is_described_by_the_columns_that_set_it_apart():
    rows = pd.DataFrame({"size": np.linspace(0, 9, 90), "site": ["x", "y", "z"] * 30, "idle": np.sin(np.arange(90))})
    labels = np.where(rows["site"] == "z", "local", np.where(rows["size"] > 4.5, "large", "small"))
    fitted = KernelNetworkClassifier("Linear() + Gaussian(['size', 'site'])").fit(rows, labels)
    decided = fitted._model.blend.predicted.argmax(axis=1)
    large, local, _ = recognition(fitted._model, decided)["rows"]
    assert local["signs"] == [("site", "is “z” in all of its rows, against none of the others")]
    assert dict(large["signs"])["size"].startswith("is mostly 4.9 to 8.")
    assert large["recall"] == pytest.approx(recall_score(labels, fitted.classes_[decided], average=None)[0])
