import numpy as np
import pandas as pd
import pytest

LAW = "start * exp(-day / life)"


@pytest.fixture
def decay(saved):
    day = np.arange(1, 31)
    return saved(
        pd.DataFrame({"day": day, "left": 50 * np.exp(-day / 9) + np.random.default_rng(0).normal(0, 0.2, 30)})
    )


def test_a_law_is_fitted_shown_and_used(evokern, decay, saved, tmp_path):
    model = tmp_path / "law.evk"
    fitted = evokern.tiny("fit", decay, "--target", "left", "--law", LAW, "-o", model).out
    facts = evokern("show", model, "--json").json()
    assert (facts["law"], facts["law_misses"]) == (LAW, [])
    assert facts["constants"]["life"]["low"] < 9 < facts["constants"]["life"]["high"]
    for out in (fitted, evokern("show", model).out):
        assert "The law misses nothing" in " ".join(out.split())
        assert f"{facts['constants']['life']['estimate']:.3f}" in out
        assert "Best kernel" not in out
    predicted = evokern("predict", model, saved(pd.DataFrame({"day": [0.5, 40]}), "new.csv")).table()
    np.testing.assert_allclose(predicted.iloc[:, -1], 50 * np.exp(-np.array([0.5, 40]) / 9), atol=0.3)


def test_evaluate_and_suggest_take_a_law(evokern, decay):
    assert "names no column" in evokern.error("evaluate", decay, "--target", "left", "--law", "a * b")
    chosen = evokern.tiny(
        "suggest", decay, "--target", "left", "--law", LAW, "--goal", 1, "--bounds", "day=1:60"
    ).table()
    assert chosen["day"][0] == pytest.approx(9 * np.log(50), abs=3)


def test_a_bad_law_is_pointed_at(evokern, decay):
    error = evokern.error("fit", decay, "--target", "left", "--law", "start * exp(-day / life) % 2")
    assert error.endswith("'%' has no meaning here. The fault is at '% 2'.")
