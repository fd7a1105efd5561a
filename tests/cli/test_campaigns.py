import numpy as np
import pandas as pd
import pytest

from evokern import KernelNetworkRegressor, load, read_table, save

SMALL = ("--ensemble-size", 2, "--noise", "constant")
BOUNDS = ("--bounds", "heat=20:80:5", "--bounds", "acid=0:1", "--bounds", "solvent=water,oil")


def run(rows):
    return (80 - (rows["heat"] - 60) ** 2 / 50 - 40 * (rows["acid"] - 0.3) ** 2 + 9 * (rows["solvent"] == "oil")).round(
        2
    )


def test_one_sheet_holds_a_campaign(evokern, tmp_path):
    path, batch = tmp_path / "runs.xlsx", tmp_path / "next.csv"
    evokern("suggest", "-t", "yield", *BOUNDS, "-n", 14, "-o", path)
    more = evokern("suggest", path, "-t", "yield", *BOUNDS, "-n", 2).table()
    sheet = read_table(path)
    assert sheet.columns.tolist() == more.columns.tolist() == ["heat", "acid", "solvent", "yield"]
    assert sheet["yield"].isna().all()

    sheet = sheet.assign(**{"yield": run(sheet), "lab": "north", "run": range(1, 15)})[
        ["run", "yield", "lab", "heat", "acid", "solvent"]
    ]
    sheet.to_excel(path, index=False)
    shown = evokern.tiny("suggest", path, "-t", "yield", "--maximize", *SMALL, *BOUNDS, "-n", 2, "-o", batch).out
    assert f"Best run so far\n  yield {sheet['yield'].max():g} at heat" in shown
    assert "Predicted optimum (with 90% intervals)" in shown
    first = pd.read_csv(batch)
    assert first.columns.tolist() == [*sheet.columns, "prediction", "lower", "upper"]
    assert (first["yield"].isna().all(), set(first["lab"]), first["solvent"][0]) == (True, {"north"}, "oil")
    assert first["run"].tolist() == [15, 16]

    pd.concat([sheet, first]).to_excel(path, index=False)
    outcome = evokern.tiny("suggest", path, "-t", "yield", *SMALL, *BOUNDS)
    assert "2 experiments pending" in outcome.err
    assert "from 14 rows and 3 inputs" in outcome.err
    assert outcome.table().merge(first, on=["heat", "acid", "solvent"]).empty


@pytest.mark.parametrize(("name", "target"), [("runs.csv", ("-t", "yield")), ("runs.xlsx", ())])
def test_a_filled_sheet_is_never_replaced(evokern, tmp_path, name, target):
    command = ("suggest", *target, *BOUNDS, "-n", 4, "-o", path := tmp_path / name)
    evokern(*command)
    evokern(*command)
    filled = read_table(path).assign(**{"yield": [61.5, None, None, None]})
    filled.to_csv(path, index=False) if target else filled.to_excel(path, index=False)
    before = path.read_bytes()
    assert "entries under 'yield' that would be lost" in evokern.error(*command)
    assert path.read_bytes() == before


def test_a_saved_model_chooses_among_candidates(evokern, regressor, houses, saved):
    listed = houses[:9].assign(size=houses["size"][:9] + 1).drop(columns="price")
    chosen = evokern("suggest", regressor, "--minimize", "--candidates", saved(listed), "--bounds", "city=Oslo")
    expected = listed[listed["city"] == "Oslo"].nsmallest(1, "size")
    assert chosen.table(dtype=str)[["id", "band"]].values.tolist() == expected[["id", "band"]].values.tolist()
    aimed = evokern("suggest", regressor, "--goal", "price=400", "--constraint", "size <= 120").table()
    assert aimed["size"].item() <= 120
    assert aimed["prediction"].item() == pytest.approx(400, abs=10)


@pytest.mark.parametrize(("wanted", "other"), [("crystal", "oil"), ("pass", "fail")])
def test_a_sheet_of_classes_is_steered_toward_one(evokern, saved, wanted, other):
    sheet = pd.DataFrame({"heat": np.arange(14) * 5.5 + 20, "form": [other] * 8 + [wanted] * 5 + ["PENDING"]})
    command = ("--goal", wanted, "-t", "form", "--bounds", "heat=20.0:90.0", "-n", 2)
    assert (
        f"No run has given {wanted!r} yet" in evokern("suggest", saved(sheet[:8].replace("fail", "no")), *command).err
    )
    outcome = evokern.tiny("suggest", saved(sheet), *command)
    assert "1 experiment pending" in outcome.err
    assert f"chance of {wanted}" in outcome.err
    assert (outcome.table()["heat"] > 64).all()
    assert "and 1 input." in evokern.tiny("suggest", saved(pd.concat([sheet, outcome.table()])), *command).err


def test_a_model_from_python_has_its_targets_named(evokern, tmp_path):
    X = np.random.default_rng(0).random((20, 2))
    save(KernelNetworkRegressor().fit(X, X), path := tmp_path / "bare.model")
    outcome = evokern("suggest", path, "-t", "p", "-t", "q", "--goal", "p=max", "--goal", "q=min", "--bounds", "1=0.5")
    assert outcome.table().columns.tolist()[:3] == ["column_0", "column_1", "prediction_p"]
    assert "Predicted optimum of q" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--maximize", "--minimize"], "Give one goal"),
        (["--bounds", "size"], "--bounds takes a name and a value"),
        (["--bounds", "size=small:9"], "A range takes numbers"),
        (["--bounds", "sise=1:9"], "Did you mean 'size'"),
        (["--constraint", "size >= 999"], "The region is empty"),
        (["-t", "cost"], "This model predicts 'price'"),
    ],
)
def test_a_bad_request_names_its_cause(evokern, regressor, arguments, message):
    assert message in evokern.error("suggest", regressor, *arguments)


def test_what_is_missing_is_asked_for(evokern, data, classifier):
    assert "give --bounds for every column" in evokern.error("suggest")
    assert "with --target" in evokern.error("suggest", data)
    assert "also uses that file" in evokern.error("suggest", data, "-t", "price", "-o", data)
    assert "The classes are 'dear', 'fair'" in evokern.error("suggest", classifier)
    assert "is a classifier" in evokern.error("update", classifier, data, "--std", "noise")


def test_update_adds_the_new_rows_of_a_file_or_of_a_grown_sheet(evokern, regressor, houses, saved, tmp_path):
    new = houses[:4].assign(size=[250, 260, 270, 280], price=[700, 800, 900, np.nan])
    X, path = new.drop(columns=["price", "band"]), tmp_path / "new.evk"
    expected = load(regressor).update(X[:3], new["price"][:3]).predict(X)
    for rows in (new, pd.concat([houses, new])):
        assert "Added 3 rows" in evokern("update", regressor, saved(rows), "-o", path).err
        np.testing.assert_allclose(load(path).predict(X), expected)
    assert "no new rows" in evokern.error("update", path, saved(new))
    assert "missing from the file: 'price'" in evokern.error("update", path, saved(X))
    evokern("update", path, saved(new.fillna(950)[3:]))
    assert len(load(path)._model.problem) == len(houses) + 4


def test_update_adds_labelled_rows_to_a_classifier(evokern, classifier, houses, saved, tmp_path):
    new, path, model = houses[:3].assign(size=[250, 260, 270]), tmp_path / "new.evk", load(classifier)
    X = new[model.feature_names_in_]
    assert "Added 3 rows" in evokern("update", classifier, saved(pd.concat([houses, new])), "-o", path).err
    np.testing.assert_allclose(load(path).predict_proba(X), model.update(X, new["band"]).predict_proba(X), atol=1e-6)
    assert "no class 'hihg'" in evokern.error("update", path, saved(new.assign(band="hihg")))


def test_update_adds_no_run_twice(evokern, regressor, houses, saved, tmp_path):
    new, path = houses[:3].assign(size=[250, 260, 270], price=[700, 800, 900]), tmp_path / "new.evk"
    sheet = pd.concat([houses, new], ignore_index=True)
    for column in ("price", "size"):
        corrected = sheet.assign(**{column: sheet[column] + (sheet.index == 4)})
        assert "Row 5 of" in evokern.error("update", regressor, saved(corrected), "-o", path)
    assert "Added 3 rows" in evokern("update", regressor, saved(sheet.drop(index=[2, 7])[::-1]), "-o", path).err
    assert "Added 2 rows" in evokern("update", regressor, saved(new[:2]), "-o", path).err
    assert "Added 1 row" in evokern("update", path, saved(new)).err


def test_predict_adds_the_gradients_of_each_probability(evokern, classifier, data, houses):
    found, model = evokern("predict", classifier, data, "--gradient").table(), load(classifier)
    expected = model.predict_gradient(houses[model.feature_names_in_])[:, :, 1]
    np.testing.assert_allclose(found[[f"gradient_size_{label}" for label in model.classes_]], expected, atol=1e-9)


def test_predict_adds_gradients(evokern, regressor, data, houses):
    found = evokern("predict", regressor, data, "--gradient").table()
    assert found.columns.tolist() == ["id", "prediction", "gradient_size", "gradient_noise"]
    expected = load(regressor).predict_gradient(houses.drop(columns=["price", "band"]))
    np.testing.assert_allclose(found.iloc[:, 2:], expected[:, [1, 3]], atol=1e-9)


def test_update_takes_a_target_that_was_filled_in_later(evokern, saved, tmp_path):
    sheet = (
        pd.DataFrame({"heat": np.linspace(0, 1, 30).round(3)}).eval("cheap = sin(9 * heat)").eval("costly = 2 * cheap")
    )
    early, path = sheet.assign(costly=sheet["costly"][::3]), tmp_path / "linked.evk"
    save(KernelNetworkRegressor("Gaussian(width=0.2)").fit(early[["heat"]], early[["cheap", "costly"]]), path)
    assert load(path)._model.borrowings.any()
    assert "no new rows" in evokern.error("update", path, saved(early))
    early.loc[4, "costly"] = sheet.loc[4, "costly"]
    assert "Added 1 row" in evokern("update", path, saved(early)).err
    assert load(path).describe_rows()["target"].value_counts().to_dict() == {"cheap": 30, "costly": 11}
