import io

import numpy as np
import pandas as pd
import pytest

from evokern import KernelNetworkRegressor, load, read_table, save
from evokern.kernels import parse

INPUTS = ["id", "size", "city", "noise"]


def test_predictions_equal_python_s_and_ids_are_copied_as_written(evokern, regressor, data, houses):
    table = evokern("predict", regressor, data, "--interval", 0.8).table(dtype={"id": str})
    model = load(regressor)
    assert table.columns.tolist() == ["id", "prediction", "lower", "upper"]
    assert table["id"].tolist() == houses["id"].tolist()
    np.testing.assert_allclose(table["prediction"], model.predict(houses[INPUTS]))
    np.testing.assert_allclose(table[["lower", "upper"]], model.predict_interval(houses[INPUTS], 0.8))


def test_columns_are_matched_by_name_from_standard_input(evokern, regressor, houses, monkeypatch):
    text = "prediction;noise;city;size\n007;0,5;Bern;80,5\n008;;;\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    outcome = evokern("predict", regressor, "-", "--keep", "prediction")
    assert "not seen in training in 1 row, such as 'Bern'" in outcome.err
    table = outcome.table(dtype={"input_prediction": str})
    rows = pd.DataFrame({"id": None, "size": [80.5, None], "city": ["Bern", None], "noise": [0.5, None]})
    assert table["input_prediction"].tolist() == ["007", "008"]
    np.testing.assert_allclose(table["prediction"], load(regressor).predict(rows))


def test_no_rows_give_only_the_header(evokern, regressor, classifier, houses, saved):
    path = saved(houses[:0])
    assert evokern("predict", regressor, path, "--interval", 0.9).out == "id,prediction,lower,upper\n"
    assert evokern("predict", classifier, path, "--proba").out == "id,prediction,proba_dear,proba_fair\n"


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_the_extension_picks_the_format(evokern, classifier, data, houses, tmp_path, name):
    assert evokern("predict", classifier, data, "-o", tmp_path / name).out == ""
    assert read_table(tmp_path / name)["prediction"].tolist() == load(classifier).predict(houses[INPUTS]).tolist()


@pytest.mark.parametrize(("options", "positive"), [([], "dear"), (["--positive", "fair"], "fair")])
def test_a_threshold_moves_the_decision(evokern, classifier, data, options, positive):
    table = evokern("predict", classifier, data, "--proba", "--threshold", 0.02, *options).table()
    assert ((table["prediction"] == positive) == (table[f"proba_{positive}"] >= 0.02)).all()
    np.testing.assert_allclose(table["proba_dear"] + table["proba_fair"], 1)


def test_several_targets_in_a_file_with_no_header(evokern, houses, saved, tmp_path):
    path = saved(houses[["price", "size", "city", "noise"]], header=False)
    evokern.tiny("fit", path, "-t", 0, "-t", 3, "-o", tmp_path / "m.evk")
    new = saved(houses[["size", "city"]], header=False)
    table = evokern("predict", tmp_path / "m.evk", new, "--interval", 0.9).table()
    assert table.columns.tolist() == [f"{p}_column_{n}" for n in (0, 3) for p in ("prediction", "lower", "upper")]
    np.testing.assert_allclose(table["prediction_column_0"], houses["price"], atol=80)


@pytest.mark.parametrize("is_frame", [True, False])
def test_models_fitted_in_python(evokern, houses, saved, tmp_path, is_frame):
    frame = houses[["size", "noise"]]
    X = frame if is_frame else frame.to_numpy()
    save(model := KernelNetworkRegressor().fit(X, houses["price"]), tmp_path / "m.evk")
    outcome = evokern("predict", tmp_path / "m.evk", saved(houses if is_frame else frame))
    np.testing.assert_allclose(outcome.table()["prediction"], model.predict(X))
    assert outcome.err == ""
    assert "Matern52" in evokern("show", tmp_path / "m.evk").out


def test_mistakes(evokern, regressor, classifier, data, houses, saved):
    assert "'size'" in evokern.error("predict", regressor, saved(houses.drop(columns="size")))
    assert "--interval" in evokern.error("predict", regressor, data, "--proba")
    assert "between 0 and 1" in evokern.error("predict", regressor, data, "--interval", 90)
    assert "two classes" in evokern.error("predict", regressor, data, "--threshold", 0.2)
    assert "--proba" in evokern.error("predict", classifier, data, "--interval", 0.9)
    assert "from 0 to 1" in evokern.error("predict", classifier, data, "--threshold", 2)
    assert "must end in" in evokern.error("predict", classifier, data, "-o", "out.pdf")
    assert "houses.csv" in evokern.error("predict", data, classifier)


def test_show_gives_rounded_and_exact_formulas(evokern, regressor):
    model, shown = load(regressor), evokern("show", regressor).out
    assert "optimistic" in shown
    assert shown.partition("Column relevance")[2].split()[2] == "size"
    assert parse(evokern("show", regressor, "--exact").out) == model.kernel_
    assert evokern("show", regressor, "--exact", "--row", 1).out.strip() == model.leaderboard_["formula"][1]
    assert evokern("show", regressor, "--json").json()["relevance"]["size"] == model.feature_importances_[1]
    assert "no row 99" in evokern.error("show", regressor, "--row", 99)


def test_report(evokern, classifier, tmp_path):
    page = tmp_path / "report.html"
    assert "no class 'x'" in evokern.error("report", classifier, "-o", page, "--positive", "x")
    evokern("report", classifier, "-o", page, "--title", "<Houses>", "--positive", "fair", "--threshold", 0.3)
    assert "&lt;Houses&gt;" in page.read_text(encoding="utf-8")


def test_names_with_stray_spaces_from_python_match_the_file(evokern, houses, saved, tmp_path):
    X = houses[["size", "noise"]].set_axis(["my  size ", "# noise"], axis=1)
    save(model := KernelNetworkRegressor().fit(X, houses["price"]), tmp_path / "model.evk")
    predicted = evokern("predict", tmp_path / "model.evk", saved(X)).table()["prediction"]
    np.testing.assert_allclose(predicted, model.predict(X))


def test_an_id_that_the_formula_names_must_be_there(evokern, houses, saved, tmp_path):
    X = houses[["size"]].assign(run=range(48))
    save(KernelNetworkRegressor('Linear(["run", "size"])').fit(X, houses["price"]), tmp_path / "m.evk")
    assert "missing from the file: 'run'" in evokern.error("predict", tmp_path / "m.evk", saved(X[["size"]]))


def test_levels_known_from_python_survive_a_file(evokern, saved, tmp_path):
    X = pd.DataFrame({"region": ["NA", "EU", None] * 10, "flag": pd.Categorical([True, False] * 15)})
    model = KernelNetworkRegressor().fit(X, 10 * (X["region"] == "NA") + 5 * X["flag"].astype(bool) + np.sin(X.index))
    save(model, tmp_path / "m.evk")
    outcome = evokern("predict", tmp_path / "m.evk", saved(X))
    assert outcome.table()["prediction"].to_numpy() == pytest.approx(model.predict(X))
    assert "Warning" not in outcome.err


def test_another_row_is_shown_with_its_own_score(evokern, regressor):
    shown = evokern("show", regressor, "--json", "--row", 1).json()
    assert shown["optimistic_score"] == load(regressor).leaderboard_["score"].iloc[1]
