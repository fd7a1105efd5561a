"""Columns that record how an experiment went are no settings, and words in place of results are no classes."""

import itertools

import numpy as np
import pandas as pd
import pytest

from evokern import KernelNetworkRegressor, read_table, suggest
from evokern._cli.campaigns.options import RunOptions
from evokern._cli.campaigns.sheet import Sheet
from evokern._cli.options import FileOptions
from evokern._tables.schema import Schema

DESIGN = pd.DataFrame(itertools.product([-1, 1], repeat=4), columns=["heat", "time", "acid", "salt"])
SHUFFLED = np.random.default_rng(0).permutation(16)
DAYS = pd.date_range("2025-03-03", periods=8).repeat(2)


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("Run", SHUFFLED + 101, "id"),
        ("Exp. #", SHUFFLED, "id"),
        ("Std", SHUFFLED + 1, "id"),
        ("Vial", SHUFFLED + 1, "id"),
        ("Notebook page", 2 * SHUFFLED + 31, "id"),
        ("batch", SHUFFLED % 4, "number"),
        ("StdOrder", SHUFFLED % 8, "id"),
        ("CenterPt", SHUFFLED % 2, "id"),
        ("Trial", [f"T{number}" for number in SHUFFLED], "id"),
        ("run time", SHUFFLED, "number"),
        ("exp", SHUFFLED**2, "number"),
        ("std", SHUFFLED / 7, "number"),
        ("Operator's comment", ["ok", None, "cloudy", None] * 4, "id"),
        ("Unnamed: 5", ["check the seal", *[None] * 15], "id"),
        ("ligand", [f"L{number % 15}" for number in SHUFFLED], "category"),
        ("additive", ["none", 1, 2, 1] * 4, "category"),
        ("mass", ["none", *SHUFFLED[1:]], "number"),
        ("Date", DAYS, "id"),
        ("Date", DAYS[SHUFFLED], "date"),
    ],
)
def test_kind_of_a_column_beside_a_design(name, column, kind):
    assert Schema.infer(DESIGN.assign(**{name: column})).kinds == (*["number"] * 4, kind)


def test_the_dates_of_a_series_are_kept():
    months = pd.date_range("2020-01", periods=36, freq="MS")
    assert (
        Schema.infer(pd.DataFrame({"date": months, "year": months.year, "quarter": months.quarter})).kinds[0] == "date"
    )


def test_padded_levels_of_a_frame_are_pointed_out():
    with pytest.warns(UserWarning, match="'solvent' has both 'THF' and 'THF '"):
        Schema.infer(pd.DataFrame({"solvent": ["THF", "THF ", "water"] * 2}))


def test_words_in_place_of_results_are_gaps_among_numbers_and_levels_among_words(save):
    cells = ["PENDING", "1.5", "failed (leak)", "tbd", "2.5", "not yet run"]
    text = "y,state\n" + "".join(f"{cell},{'pending' if row % 2 else 'failed'}\n" for row, cell in enumerate(cells))
    with pytest.warns(UserWarning, match=r"'PENDING' in column 'y' as no value \(row 2 and 3 more"):
        frame = read_table(save(text))
    assert frame["y"].dropna().tolist() == [1.5, 2.5]
    assert set(frame["state"]) == {"pending", "failed"}


@pytest.mark.parametrize("blocks", [[1, 2, 9, 10], ["B1", "B2", "B9", "B10"]])
def test_no_run_is_suggested_for_the_past(blocks):
    X = DESIGN[["heat"]].assign(Date=DAYS[SHUFFLED], Block=blocks * 4)
    model = KernelNetworkRegressor().fit(X, X["heat"] - SHUFFLED - np.arange(16) % 4)
    (run,) = suggest(model, random_state=0).to_dict("records")
    assert (run["Date"], run["Block"]) == (DAYS[-1], blocks[-1])


def test_a_sheet_tells_its_runs_and_its_columns_apart(tmp_path, capsys):
    runs = DESIGN[["heat"]].assign(
        Run=SHUFFLED + 1,
        Date=DAYS,
        Day=np.arange(16) // 8 + 1,
        ligand=[f"L{number}" for number in SHUFFLED],
        Notebook=[f"AB-{number}" for number in SHUFFLED],
        Notes="ok",
        y=[*SHUFFLED[:13], "crash", "PENDING", None],
    )
    runs.to_csv(tmp_path / "runs.csv", index=False)
    sheet = Sheet.read(str(tmp_path / "runs.csv"), FileOptions(), RunOptions(target=["y"]))
    assert (len(sheet.finished.frame), list(sheet.failed.index), list(sheet.pending.index)) == (13, [13], [14, 15])
    assert (sheet.file.overrides["ligand"], sheet.file.overrides["Notebook"]) == ("category", "id")

    found = pd.DataFrame({"heat": [1], "Date": DAYS[-1], "Day": 2, "Notes": "ok", "ligand": "L3"})
    found = found.assign(prediction=51.23456, lower=50.01234, upper=52.45678)
    (row,) = sheet.laid_out(found).dropna(axis=1).to_dict("records")
    assert row == {"heat": 1, "Run": 17, "Day": 3, "ligand": "L3", "prediction": 51.23, "lower": 50.01, "upper": 52.46}
    assert "hold 'Date', 'Day' as in the latest runs" in capsys.readouterr().err
    assert sheet.laid_out(found, chosen=["Day"])["Day"].tolist() == [2]
