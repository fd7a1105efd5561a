"""The profiler, in Chromium."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from benchmarks._browser import CHROMIUM, chromium
from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._likelihoods.counts import Counts
from evokern._likelihoods.empirical import Empirical
from evokern._report import figures
from evokern._report.page import render_report
from evokern.search import AutoSearch

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium, which .ci/run installs")

SCRIPT = "</script><script>window.ran=1</script>"
IMAGE = '<img src=x onerror="window.ran=1">'
RNG = np.random.default_rng(0)
X = pd.DataFrame({SCRIPT: RNG.uniform(1, 3, 40), "b": RNG.uniform(0, 10, 40), "kind": [IMAGE, "=1+1", "c", "d"] * 10})
SIGNAL = X[SCRIPT] + np.sin(X["b"] / 3) + (X["kind"] == "c")
Y = pd.DataFrame({IMAGE: np.exp(SIGNAL + 0.1 * RNG.normal(size=40)), "v": X["b"] + 2 + 0.2 * RNG.normal(size=40)})
NEW = pd.DataFrame({SCRIPT: [1.5, 2.9, 3.4], "b": [7, 0.25, 11], "kind": ["c", IMAGE, "=1+1"]})


@pytest.fixture(scope="module")
def opened():
    """Opens a model's report, without its plots. No page may log an error or ask for another file."""
    problems = []
    with chromium() as browser, pytest.MonkeyPatch.context() as patch:
        patch.setattr(figures, "image", lambda *_, **__: "data:,")
        context = browser.new_context(viewport={"width": 375, "height": 700})

        def open_(model, *, scripts=True):
            page = context.new_page() if scripts else browser.new_page(java_script_enabled=False)
            page.on("pageerror", lambda error: problems.append(error))
            page.on("console", lambda message: problems.append(message.text))
            page.on("request", lambda request: problems.append(request.url))
            page.set_content(render_report(model, title=SCRIPT))
            return page

        yield open_
    assert not problems


@pytest.fixture(scope="module")
def two_targets():
    return KernelNetworkRegressor(target_transform="log", noise="varying").fit(X, Y)


def settle(page):
    page.wait_for_selector("#profiler[aria-busy=false]")


def set_to(page, row):
    for place, value in enumerate(row):
        control = page.locator(f"#factor{place}")
        control.select_option(label=value) if isinstance(value, str) else control.fill(str(value).split()[0])


def figures_of(page, selector=".readout data"):
    return np.array(page.eval_on_selector_all(selector, "all => all.map((each) => Number(each.value))"))


def assert_as_in_python(page, model, rows=NEW):
    for place, row in enumerate(rows.itertuples(index=False)):
        set_to(page, row)
        found, ends = figures_of(page).reshape(-1, 3), model.predict_interval(rows[place : place + 1]).reshape(-1, 2)
        assert_allclose(found[:, 0], model.predict(rows[place : place + 1]).ravel(), rtol=1e-7)
        assert (np.abs(found[:, 1:] - ends) <= 0.005 * np.diff(ends)).all()


def test_two_targets_and_users_text(opened, two_targets):
    page = opened(two_targets)
    assert_as_in_python(page, two_targets)
    assert page.locator(".factor label").first.inner_text() == page.locator("h1").inner_text() == SCRIPT
    assert page.locator(".readout .name").first.inner_text() == IMAGE
    assert page.evaluate("window.ran") is None
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.inner_text("[data-part=flag]").startswith(f"Outside the runs: none had this {SCRIPT} or this b.")


def test_a_blend_of_sampled_and_tuned_formulas_within_a_range(opened):
    search = AutoSearch(population_size=4, generations=2, tuning_steps=2)
    model = EvolvedKernelRegressor(search=search, target_range=(0, 200), n_jobs=1, random_state=0).fit(X, Y[IMAGE])
    assert {"Contrast" in str(each.network.kernel) for each in model._model.blend.members} == {True, False}
    assert_as_in_python(opened(model), model)


def test_a_law_gives_no_figure_where_it_has_no_value(opened):
    y = X["kind"].map({"c": 3}).fillna(2) * np.sqrt(X["b"]) + 0.05 * np.sin(9 * X["b"]) + 1
    model = KernelNetworkRegressor(law="gain[kind] * sqrt(b) + start", target_range=(0, 20)).fit(X, y)
    assert_as_in_python(page := opened(model), model)
    page.locator(".limits input").first.fill("5")
    page.fill("#factor1", "-1")
    settle(page)
    assert page.locator(".readouts data").all_inner_texts() == ["n/a"] * 4


def test_a_prediction_that_is_held_back_keeps_its_interval_around_it(opened):
    model = KernelNetworkRegressor("Linear()", noise="robust").fit(X, X["b"] + 0.2 * np.sin(9 * X["b"]))
    (member,) = model._model.blend.members
    members = (replace(member, lowest=np.array([-1.0]), highest=np.array([1.0])),)
    model._hold(replace(model._model, blend=replace(model._model.blend, members=members)))
    ends = model.predict_interval(NEW)
    assert_allclose([ends[1, 1], ends[2, 0]], model.predict(NEW)[1:])
    assert_as_in_python(opened(model), model)


def test_counts_and_empirical_noise(opened):
    model = KernelNetworkRegressor(noise="auto", target_range=(0, None)).fit(
        X, np.random.default_rng(0).poisson(np.exp(SIGNAL - 1))
    )
    assert isinstance(model._model.blend.likelihoods[0], Counts)
    assert_as_in_python(opened(model), model)
    empirical = Empirical(RNG.normal(size=40), np.ones(40), inflation=1.2)
    model._hold(replace(model._model, blend=replace(model._model.blend, likelihoods=(empirical,))))
    assert_as_in_python(opened(model), model)


def test_linked_targets_dates_and_every_kind_of_step(opened):
    rows = pd.DataFrame(
        {"a": np.linspace(0.1, 6, 60), "day": pd.date_range("2024-01-01", periods=60)[RNG.permutation(60)]}
    )
    y = pd.DataFrame(
        {"full": np.sin(3 * rows["a"]), "rare": (2 * np.sin(3 * rows["a"]) + 0.02 * RNG.normal(size=60))[::6]}
    )
    kernel = (
        "Matern32(['a'], width=0.5) + 0.001 * Periodic([log('a')]) + 0.001 * Laplace([power('a', 0.5), 'day'], norm=1)"
    )
    model = KernelNetworkRegressor(kernel).fit(rows, y)
    assert model._model.loadings[0, 1]
    assert_as_in_python(opened(model), model, rows[7:9].assign(a=[0.33, 4.1]))


def test_classes(opened):
    model = KernelNetworkClassifier().fit(X, pd.qcut(SIGNAL, 3, labels=[SCRIPT, "mid", "top"]).astype(str))
    page = opened(model)
    for row, expected in zip(NEW.itertuples(index=False), model.predict_proba(NEW), strict=True):
        set_to(page, row)
        assert_allclose(figures_of(page), expected, atol=1e-9)


def test_by_keyboard_a_reader_sets_limits_finds_the_best_and_copies_it(opened, two_targets):
    page = opened(two_targets)
    page.evaluate(
        "() => { navigator.clipboard ??= {}; navigator.clipboard.writeText = (text) => (window.copied = text); }"
    )
    page.focus(".limits input")
    for keys in ("20", "Tab", "Tab", "Tab", "7", "Tab", "Tab"):
        page.keyboard.press(keys) if keys == "Tab" else page.keyboard.type(keys)
    before, trace = figures_of(page)[0], page.locator(".factor .curve").last.get_attribute("d")
    page.keyboard.press("End")
    settle(page)
    assert float(page.input_value("#factor0")) == pytest.approx(X[SCRIPT].max())
    assert figures_of(page)[0] > before
    assert page.locator(".factor .curve").nth(2).get_attribute("d") != trace
    assert page.locator("[data-part=window] rect").count() == 21 * 21

    page.press("[data-part=find]", "Enter")
    page.wait_for_selector("text=These are the best settings")
    page.press("[data-part=copy]", "Enter")
    names, (a, b, kind) = (line.split("\t") for line in page.evaluate("window.copied").split("\n"))
    best = pd.DataFrame([[float(a), float(b), kind.lstrip("'")]], columns=names)
    levels = np.linspace(0.0005, 0.9995, 1000)
    quantiles = two_targets.predict_quantiles(pd.concat([best, X]), levels)
    chances = (quantiles[:, 0] >= 20).mean(axis=1) * (quantiles[:, 1] <= 7).mean(axis=1)
    assert figures_of(page, "[data-part=chance]")[0] == pytest.approx(chances[0], abs=0.003)
    assert chances[0] >= chances[1:].max()
    assert "within the region" in page.inner_text("[data-part=flag]")


def test_a_mixture_stays_one_and_a_far_combination_is_flagged(opened):
    rows = pd.DataFrame(100 * RNG.dirichlet([2, 2, 2], 30), columns=list("abc")).assign(heat=np.linspace(0, 1, 30))
    rows["time"] = rows["heat"] + 0.1 * RNG.normal(size=30)
    page = opened(KernelNetworkRegressor().fit(rows, rows["a"] * rows["b"]))
    for place, typed in ((0, "70"), (1, "250"), (1, "10")):
        page.fill(f"#factor{place}", typed)
        page.keyboard.press("Tab")
        parts = figures_of(page, ".factor [type=number]")[:3]
        assert (parts[place], parts.sum()) == (min(float(typed), 100), pytest.approx(100))
    page.click("[data-part=find]")
    page.wait_for_selector("text=These are the best settings")
    assert figures_of(page, ".factor [type=number]")[:3].sum() == pytest.approx(100)
    page.fill("#factor3", "0.9")
    page.fill("#factor4", "0.3")
    assert "none came near this combination" in page.inner_text("[data-part=flag]")


def test_without_scripts_and_on_paper_the_rest_reads(opened, two_targets):
    page = opened(two_targets, scripts=False)
    assert not page.is_visible("#profiler")
    assert "With scripts allowed" in page.inner_text("main")
    page.emulate_media(media="print")
    assert "Try settings" not in page.inner_text("main")
    assert "How well it predicts" in page.inner_text("main")


def test_a_model_of_text_says_why_it_has_no_profiler(opened):
    rows = pd.DataFrame({"note": [f"{'red green' if i % 2 else 'blue sky'} word{i} and more" for i in range(30)]})
    model = KernelNetworkRegressor(kinds={"note": "text"}).fit(rows, np.arange(30) % 2 + 0.1 * RNG.normal(size=30))
    assert "no profiler, because a browser cannot compute" in opened(model).inner_text("main")
