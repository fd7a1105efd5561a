"""New rows are spelled as the sheet spells its own, and read back as they were meant."""

import pandas as pd
import pytest

from evokern._tables.files.reading import read_file
from evokern._tables.files.writing import write_table

DAY = pd.Timestamp("2025-03-04")
TENS = [f"{number}0" for number in range(1, 11)]


@pytest.mark.parametrize(
    ("cells", "value", "spelled"),
    [
        (["TRUE", "FALSE"], 1, "TRUE"),
        (["-Fe", "+Fe"], "-Fe", "'-Fe"),
        (["0:30:00", "2:00:00"], 1 / 48, "0:30:00"),
        (["0:30:00", "2:00:00"], 25 / 24, "25:00:00"),
        ([f"{each}%" for each in TENS], 12.5, "12,5%"),
        ([f"{each} °C" for each in TENS], -5.0, "'-5 °C"),
        ([f"${each}" for each in TENS], 7, "$7"),
        (["1,50", "<0,2", "2,25"], 0.2, "0,2"),
        (["1,50", "2,25"], 1.5, "1,50"),
        (["31.01.2025", "1.2.2025"], DAY, "04.03.2025"),
        (["1/31/25", "2/2/25"], DAY, "03/04/25"),
        (["31 Jan 2025", "2 Feb 2025"], DAY + pd.Timedelta(hours=9), "04 Mar 2025 09:00:00"),
    ],
)
def test_a_new_row_is_spelled_like_the_old(save, tmp_path, cells, value, spelled):
    text = "dose;setting\n" + "".join(f"0,5;{cell}\n" for cell in cells)
    file = read_file(save(text))
    rows = pd.DataFrame({"dose": [0.25], "setting": [value]})
    write_table(rows, tmp_path / "next.csv", like=file)
    new = (tmp_path / "next.csv").read_text().splitlines()[1]
    assert new == f"0,25;{spelled}"
    pasted = read_file(save(text + new)).frame["setting"]
    meant = pd.Timedelta(days=value).round("s") if pasted.dtype.kind == "m" else value
    assert pasted.tolist() == [*file.frame["setting"], meant]


def test_a_workbook_keeps_types(save, tmp_path):
    file = read_file(save("on,took,lot,dose\nTRUE,0:30:00,none,1.5\nFALSE,1:00:00,2,2\nTRUE,1:00:00,02,3\n"))
    rows = pd.DataFrame({"on": [0, 1], "took": [1 / 32, 1.5], "lot": ["2", "02"], "dose": [1.75, None]})
    write_table(rows, tmp_path / "next.xlsx", like=file)
    written = read_file(tmp_path / "next.xlsx").written
    assert written.to_numpy().tolist() == [["False", "00:45:00", "2", "1.75"], ["True", "36:00:00", "02", ""]]


def test_rows_for_a_sheet_from_excel_are_marked_as_unicode(save, tmp_path):
    file = read_file(save("heat °C\tdose\n1\t2\n3\t4\n".encode("cp1252")))
    write_table(file.frame[:1], tmp_path / "next.txt", like=file)
    assert (tmp_path / "next.txt").read_bytes() == "heat °C\tdose\n1\t2\n".encode("utf-8-sig")
