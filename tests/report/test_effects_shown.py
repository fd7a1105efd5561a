"""Probabilities, sizes, aliases, triples and levels, as the report, the terminal and the plots show them."""

import html
import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor, plots, save
from evokern._cli import main
from evokern._explaining.effects import effects_of
from evokern._explaining.equations import _with_omissions
from evokern._explaining.summaries import _estimate, leads_words, notable_effects
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._expressions.tree import Column
from evokern._laws.finding import Finding
from evokern._laws.writing import Equation
from evokern._report import figures
from evokern._report.page import render_report
from evokern.plots._triples import draw_triple

BY = " \N{MULTIPLICATION SIGN} "
FULL = pd.DataFrame(product([-1, 1], repeat=4), columns=list("abcd"))


def noise(count):
    return 0.3 * np.random.default_rng(0).normal(size=count)


def evolved(X, y):
    return EvolvedKernelRegressor(random_state=0, n_jobs=1).fit(X, (y + noise(len(X))).rename("y"))


@pytest.fixture
def outputs(tmp_path, capsys, monkeypatch):
    """A model's page and its `show`, as words with single spaces, and its JSON."""
    monkeypatch.setattr(figures, "image", lambda draw, *_: draw(ax=Figure().subplots()) and "data:,")

    def of(model):
        save(model, tmp_path / "model.evk")
        page = render_report(model, title="Runs")
        assert "<b>" not in page
        texts = [html.unescape(re.sub("<[^>]*>", " ", page))]
        for flags in ([], ["--json"]):
            assert main(["show", str(tmp_path / "model.evk"), *flags]) == 0
            texts.append(capsys.readouterr().out)
        return *(" ".join(text.split()) for text in texts[:2]), json.loads(texts[2])

    return of


def test_aliases_are_shown_together_and_compared_as_one(outputs):
    X = FULL.eval("e = a * b")
    model = evolved(X, X.eval("5 * a + 4 * b + 3 * a * b"))
    page, shown, data = outputs(model)
    (chain,) = [each for each in data["effects"] if ["e"] in (each["columns"], *each["aliases"])]
    assert ["a", "b"] in (chain["columns"], *chain["aliases"])
    assert chain["probability"] > 0.9
    assert chain["size_low"] < 6 < chain["size_high"]
    for text in (page, shown):
        assert re.search(rf"a{BY}b .*\bor e\b|\be .*\bor a{BY}b", text)
        assert " ".join(_estimate(chain["size"], chain["size_low"], chain["size_high"])) in text
        assert "No effect can be told from noise for c and d." in text
    assert "has no test" not in page
    assert re.search(rf"are: .*\b(e or a{BY}b|a{BY}b or e) \(>?9\d%\)", leads_words(model._model))


def test_a_triple_is_named_and_drawn(outputs):
    model = evolved(FULL, FULL.eval("5 * a + 4 * b + 3 * c + 3 * a * b + 4 * a * b * c"))
    page, shown, _ = outputs(model)
    assert f"a{BY}b{BY}c >99% real" in page
    assert f"a{BY}b{BY}c real >99%" in shown
    (triple,) = [each for each in effects_of(model._model) if each.positions == (0, 1, 2)]
    drawn = [line.get_ydata() for line in draw_triple(model._model, triple.component, ax=Figure().subplots()).lines]
    expected = FULL.assign(y=model.predict(FULL)).groupby(["b", "c", "a"])["y"].mean()
    assert np.ravel(drawn) == pytest.approx(expected.to_numpy())


def test_levels_come_highest_first_and_stay_text(outputs):
    X = pd.DataFrame(product(["<b>low", "top", "mid"], np.linspace(0, 1, 8)), columns=["kind", "x"])
    model = KernelNetworkRegressor("Linear()").fit(X, X["kind"].map({"<b>low": 1, "mid": 4, "top": 9}) + noise(24))
    mean, low, high, _ = model.describe_levels("kind").loc["top"]
    for text in outputs(model)[:2]:
        assert re.search(rf"top {mean:.2f} {low:.2f} to {high:.2f} >99% mid [^%]*<1% <b>low ", text)


def test_no_change_of_probability_is_given_for_one_of_three_classes():
    X = pd.DataFrame({"x": np.linspace(0, 9, 60)})
    three, two = (
        notable_effects(KernelNetworkClassifier("Linear()").fit(X, (X["x"] + noise(60)).clip(0, 8.9) // step)._model)
        for step in (3, 4.5)
    )
    assert (three[0].name, three[0].size, three[0].description) == ("x", "", "")
    assert not two[0].size or 0.9 < float(two[0].size) <= float(two[0].interval.split()[-1]) <= 1


def test_one_wrong_row_in_many_is_not_rounded_to_all_right():
    X = pd.DataFrame({"x": np.r_[np.linspace(0, 1, 125), np.linspace(3, 4, 125)]})
    model = KernelNetworkClassifier("Linear()").fit(X, (X["x"] > 2) | (X.index == 5))._model
    assert "It gets 99.6% of held-out rows right" in verdict_words(model, verdict_of(model))


def test_an_equation_that_lacks_a_real_effect_says_so():
    model = KernelNetworkRegressor("Linear()").fit(FULL, FULL.eval("5 * a + 3 * b") + noise(16))._model
    a, b = Column("a", 0), Column("b", 1)
    remarks = [_with_omissions(model, Finding(Equation(law, {}, {}, 3), "Good.")).remark for law in (a, a + b)]
    assert remarks == ["It leaves out the real effect of b. Good.", "Good."]


def test_a_pair_is_drawn_as_the_model_has_it_at_rare_settings():
    rng = np.random.default_rng(1)
    time, kind = np.r_[[0, 10] * 34, np.linspace(1, 4, 12)], rng.choice(list("abcdefgh"), 80)
    X = pd.DataFrame({"time": time, "kind": kind, "heat": rng.random(80)})
    y = np.exp(time / 8 + 2 * X["heat"] + X["kind"].map("abcdefgh".index) * time / 50 + 0.1 * rng.normal(size=80))
    model = KernelNetworkRegressor("Matern52()", target_transform="log").fit(X, y)
    lines = plots.contour(model, ["time", "kind"], ax=Figure().subplots()).lines
    grid = pd.DataFrame(product(lines[0].get_xdata(), "abcdefgh", np.linspace(0, 1, 50)), columns=X.columns)
    means = model.predict(grid).reshape(-1, 8, 50).mean(axis=2).T
    assert np.ptp([line.get_ydata() for line in lines] - means) < 0.02 * np.ptp(means)


def test_settings_that_cluster_are_drawn_as_their_levels():
    X = pd.DataFrame({"heat": np.tile([30, 64, 65, 66, 110], 6), "x": np.linspace(0, 1, 30)})
    model = KernelNetworkRegressor("Linear()").fit(X, X["heat"] + noise(30))
    places, heights = plots.main_effect(model, "heat", ax=Figure().subplots()).lines[-1].get_data()
    assert places == pytest.approx([30, 65, 110])
    assert heights == pytest.approx(places - X["heat"].mean(), abs=0.3)


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((21.24, 17.9, 24.7), ("21.2", "17.9 to 24.7")),
        ((1234.5, 1100, 1400), ("1234", "1100 to 1400")),
        ((-0.001, -0.5, 0.5), ("0.0", "-0.5 to 0.5")),
        ((2e-9, 1e-9, 3.2e-9), ("2.0e-09", "1.0e-09 to 3.2e-09")),
        ((5.0, 5.0, 5.0), ("5.00000", "5.00000 to 5.00000")),
    ],
)
def test_an_estimate_has_the_digits_of_its_interval(numbers, texts):
    assert _estimate(*numbers) == texts
