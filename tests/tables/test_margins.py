"""What stands around and among a table's rows, and the options that leave rows and values out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from evokern import read_table
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.reading import read_file

NAN = np.nan
DEPTHS = [1.5 * i for i in range(8)]
HEAD, ROWS = "depth,clay,crop", [f"{depth},{i % 7}.25,{i * i % 11}.5" for i, depth in enumerate(DEPTHS)]
SITES = ["site," + HEAD, *(f"{'north' if i % 2 else 'south*'},{row}" for i, row in enumerate(ROWS))]
SPACED = [line.replace(",", " ") for line in (HEAD, *ROWS)]

MARGINS = {
    "source": [HEAD, *ROWS, "", "Source: field survey"],
    "source with commas": [HEAD, *ROWS, "Source: field survey, Oslo, 2020"],
    "several notes": [HEAD, *ROWS, ",,", "Notes,,", "1 Depth is in metres,,", ",,", "Exported:,2024-05-01,"],
    "notes that split": [HEAD, *ROWS, "", "Notes:", "b) Provisional, see text, p. 4"],
    "names and values": [*SITES, ",,,", "Operator,Ann,,", "Exported,2024-05-01,,"],
    "lone word": [*SITES, ",,,", "Confidential,,,"],
    "rule and totals": [HEAD, *ROWS, "-----,-----,-----", "Total,1,2", "END"],
    "years as titles": ["Spring", HEAD, *ROWS[:4], "", "2020", HEAD, *ROWS[4:]],
    "metadata above": ["Station,Meadow,1234", HEAD, *ROWS],
    "groups above": ["Inputs,Inputs,Output", HEAD, *ROWS],
    "units above": ["m,%,kg", HEAD, *ROWS],
    "row count": [HEAD, *ROWS, "(8 rows affected)"],
    "footnote": [*SITES, ",,,", "* Figures for this site are provisional.,,,"],
    "footnote close by": [*SITES, "* Figures for this site are provisional.,,,"],
    "note between spaces": [*SPACED, "", "Taken from table 3 of " + "the long report " * 9],
    "one column": ["depth", *map(str, DEPTHS), "", "Source: survey"],
    "totals and a note": [*SITES, "Total,42,1,2", "", "Source: survey"],
    "statistics": [*SITES, ",,,", "Mean,5.25,1,2", "SD,3.6,1,2"],
    "statistics among numbers": [HEAD, *ROWS, "Average,1,2"],
    "comment inside": [HEAD, *ROWS[:4], "# probe changed", *ROWS[4:]],
    "joined files": [HEAD, *ROWS[:4], HEAD, *ROWS[4:]],
    "joined with margins": ["Spring", HEAD, "m,%,t", *ROWS[:4], "Total,1,2", "", "Autumn", HEAD, "m,%,t", *ROWS[4:]],
    "descriptions": [HEAD, "Depth of sample,Share of clay,Yield", *ROWS],
    "descriptions and units": [HEAD, "Depth of sample,Share of clay,Yield", "m,%,t/ha", *ROWS],
    "unitless": [HEAD, "m,1,kg", *ROWS],
    "logger": ["TOA5,Meadow,CR1000,1234,Hourly", HEAD, "m,%,mm", "Smp,Smp,Smp", *ROWS],
    "logger of equal width": ["TOA5,Meadow,1234", HEAD, "m,%,mm", ",Avg,Tot", *ROWS],
}


def format_of(save, lines, **options):
    found = read_file(save("\n".join(lines)), ReadOptions(**options)).format
    return replace(found, inputs=tuple(name for name in found.names if name != "crop"))


@pytest.mark.parametrize("name", MARGINS)
def test_margins_are_skipped_with_a_note(save, name):
    file = read_file(save("\n".join(MARGINS[name]) + "\n"))
    assert file.frame["depth"].tolist() == DEPTHS
    assert file.notes


@pytest.mark.parametrize("name", ["source", "footnote", "joined with margins", "logger", "descriptions"])
def test_margins_get_no_prediction(save, name):
    like = format_of(save, MARGINS[name])
    assert read_file(save("\n".join(MARGINS[name])), like=like).frame["depth"].tolist() == DEPTHS


@pytest.mark.parametrize("last", ["east,,,", "New York,,,", "max,1,2,3", "far north east,1,2,3"])
def test_a_last_row_that_may_be_data_is_kept(save, last):
    assert len(read_table(save("\n".join([*SITES, last])))) == 9


def test_long_cells_and_sparse_rows_are_no_notes(save):
    reviews = ['"one,\ntwo",1', "a b,2", "c d,3", '"three\nfour",4', "a fine old place,", "far too loud here,"]
    assert len(read_table(save("\n".join(["review,stars", *reviews])))) == 6
    assert len(read_table(save("\n".join([*SITES, ",,,", "far north east,1,,"])))) == 9


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*SITES, "north"], "ragged: row 10.*--skip-rows"),
        ([*SITES, "", "north,1.5"], "ragged: row 11"),
        ([HEAD, *ROWS, "not measured here,1,2"], "row 10 has 'not measured here'"),
        ([HEAD, "error,error,error", *ROWS], "row 2 has 'error'"),
        ([HEAD, *ROWS, "", "age,mass,height", *ROWS], "Row 11 starts a second table.*'11-'"),
        ([HEAD, *ROWS, "", "Animals", "age,mass,height", *ROWS], "Row 12 starts a second table"),
    ],
)
def test_a_row_that_may_be_a_mistake_is_refused(save, lines, message):
    with pytest.raises(ValueError, match=message):
        read_table(save("\n".join(lines)))


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
@pytest.mark.parametrize(("skip_rows", "count"), [(2, 8), ("2", 8), ("1-2,10-", 6), ("1, 2, 11-11", 7)])
def test_rows_are_skipped_by_count_or_by_number(tmp_path, name, skip_rows, count):
    frame = pd.DataFrame([line.split(",") for line in ["1,2,3", "4;5,6;7,8", HEAD, *ROWS]])
    getattr(frame, "to_csv" if name.endswith("csv") else "to_excel")(tmp_path / name, index=False, header=False)
    assert read_table(tmp_path / name, skip_rows=skip_rows)["depth"].tolist() == DEPTHS[:count]


@pytest.mark.parametrize("skip_rows", [-1, "3-2", "x", "0-2", True, 1.5, [1], 99])
def test_bad_rows_to_skip_are_refused(save, skip_rows):
    with pytest.raises(ValueError, match="--skip-rows"):
        read_table(save("a,b\n1,2\n"), skip_rows=skip_rows)


@pytest.mark.parametrize("missing", [[-200, "ND"], ("-200.0", "ND"), ["ND", "-200"]])
def test_missing_values_match_by_text_or_by_value(save, missing):
    frame = read_table(save("a;b;c\n-200;ND;ND\n-200,0;1;u\n-2e2;-200;v\n1,5;2;v\n"), missing=missing)
    assert_array_equal(frame[["a", "b"]], [[NAN, NAN], [NAN, 1], [NAN, NAN], [1.5, 2]])
    assert frame["c"].isna().tolist() == [True, False, False, False]


def test_missing_values_apply_to_parquet_and_are_remembered(save):
    frame = pd.DataFrame({"a": np.float32([-999.9, 1]), "b": ["x", "-999.9"]})
    assert read_table(save(frame.to_parquet()), missing=-999.9).isna().to_numpy().tolist() == np.eye(2).tolist()
    like = format_of(save, [HEAD, *ROWS], missing=-9)
    assert_array_equal(read_file(save("depth,clay\n-9,-8\n"), ReadOptions(missing=-8), like).frame, [[NAN, NAN]])
