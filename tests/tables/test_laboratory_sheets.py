"""Sheets as laboratories keep them: merged cells, tall headers, amounts with units, and rows that sum others up."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

from evokern._tables.files.reading import read_file

HEAT = [40.5 + 17 * row % 60 for row in range(12)]
YIELD = [round(70 - (heat - 80) ** 2 / 40, 1) for heat in HEAT]
RUNS = [["heat", "yield"], *map(list, zip(HEAT, YIELD, strict=True))]
LINES = ["solvent,heat,yield", *(f"{'ab'[row % 2]},{HEAT[row]},{YIELD[row]}" for row in range(12))]


@pytest.fixture
def workbook(tmp_path):
    def read(sheets, merged=(), number_format=None, **options):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", options) as book:
            style = number_format and book.add_format({"num_format": number_format})
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for cells in merged:
                    sheet.merge_range(cells, "")
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row, style)
        return read_file(tmp_path / "book.xlsx")

    return read


@pytest.fixture
def column(save):
    def read(cells):
        file = read_file(save("a;b\n" + "".join(f"{cell};{row}\n" for row, cell in enumerate(cells))))
        return file.frame["a"].tolist(), " ".join(file.notes)

    return read


def test_a_point_in_a_workbook_is_a_decimal_mark_in_numbers_but_may_be_none_in_text(workbook):
    rows = [
        ["stored", "typed", "unit", "heat"],
        [1.234, "13.944", "1.250 g", "59,7"],
        [2.345, "1.200", "2.500 g", "61,5"],
    ]
    assert workbook({"Runs": rows}).frame.iloc[0].tolist() == [1.234, 13944, 1250, 59.7]
    assert workbook({"Runs": [row[:3] for row in rows]}).frame.iloc[0].tolist() == [1.234, 13.944, 1.25]


@pytest.mark.filterwarnings("error")
def test_excel_and_opendocument_workbooks_read_alike(workbook, tmp_path):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in RUNS)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Runs">{rows}</table:table>')
    pd.testing.assert_frame_equal(read_file(tmp_path / "book.ods").frame, workbook({"Runs": RUNS}).frame)


def test_a_merged_cell_holds_for_its_rows_and_a_gap_stays_one(workbook):
    rows = [["A long title"], ["metal", "heat", "y", "z"], ["Co", 40, 1, 2], [None, None, 3, 4], ["Ni", None, "failed"]]
    rows += [[None, 60, 5, 6], ["A note under the table."]]
    frame = workbook({"Runs": rows}, ["A1:D1", "A3:A4", "B3:B4", "A5:A6", "C5:D5", "A7:D7"]).frame
    assert frame.fillna(0).to_numpy().tolist() == [
        ["Co", 40, 1, 2],
        ["Co", 40, 3, 4],
        ["Ni", 0, 0, 0],
        ["Ni", 60, 5, 6],
    ]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        (["run,Settings,,Results,", ",heat,time,yield,purity", ",°C,min,%,%"], "run,heat,time,yield,purity"),
        (["heat,Yield,,Purity,", ",mean,sd,mean,sd"], "heat,Yield mean,Yield sd,Purity mean,Purity sd"),
        (["heat,Yield,Yield,Purity,Purity", "heat,a,b,a,b"], "heat,Yield a,Yield b,Purity a,Purity b"),
        (["Study 7,,,,", "heat,time,Yield,,", ",,1,2,3"], "heat,time,Yield 1,Yield 2,Yield 3"),
        (["heat,time,acid,Yield,", ",,,mean,sd"], "heat,time,acid,Yield mean,Yield sd"),
        (["heat,time,acid,Yield,", "°C,min,M,g,%"], "heat,time,acid,Yield g,Yield %"),
        (["heat,Day 1,,,", ",A,,B,", ",x,y,x,y"], "heat,Day 1 A x,Day 1 A y,Day 1 B x,Day 1 B y"),
        (["Operator,Ann,,,", "heat,time,acid,mean,sd"], "heat,time,acid,mean,sd"),
    ],
)
def test_a_header_of_several_rows(save, top, names):
    rows = [f"{heat},{row},2.5,{row % 3},7" for row, heat in enumerate(HEAT)]
    frame = read_file(save("\n".join([*top, *rows]))).frame
    assert (",".join(frame.columns), frame.iloc[:, 0].tolist()) == (names, HEAT)


def test_a_first_row_with_gaps_is_no_part_of_the_header(save):
    assert read_file(save("a,b,\n,1,\n2,3,\n4,5,\n6,7,\n")).frame["b"].tolist() == [1, 3, 5, 7]


def test_a_name_merged_down_the_header(workbook):
    top = [["run", "Results"], [None, *RUNS[0]], [None, "°C"]]
    file = workbook({"Runs": top + [[row, *run] for row, run in enumerate(RUNS[1:])]}, ["A1:A3", "B1:C1"])
    assert (file.frame.columns.tolist(), file.frame["yield"].tolist()) == (["run", "heat", "yield"], YIELD)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("First", [["The runs are on the next sheet."]]),
        ("First", [["column", "meaning"], ["heat", "of the bath"], ["yield", "by mass"]]),
        ("Read me", [["version", 2], ["year", 2025], ["runs", 12]]),
    ],
)
def test_a_read_me_is_passed_over(workbook, name, rows):
    assert workbook({name: rows, "Runs": RUNS, "Later": RUNS[:3]}).place.sheet == "Runs"


def test_a_typed_percentage_is_on_the_scale_of_its_column(workbook):
    rows = [["impurity"], [0.25], [0.75], ["<0.5%"], [0.8]]
    assert workbook({"Runs": rows}, (), "0.0%").frame["impurity"].tolist() == [0.25, 0.75, 0.005, 0.8]
    with pytest.raises(ValueError, match=r"row 4 has '<0\.5%'"):  # 0.25 may be a quarter, or a quarter of a percent
        workbook({"Runs": rows}, (), "0.00")


def test_times_of_the_1904_date_system(workbook):
    days = [-1.25, -0.25, 0, 0.5, 1, 2.75]
    frame = workbook({"Runs": [["took"], *([day] for day in days)]}, (), "h:mm", date_1904=True).frame
    assert (frame["took"] / pd.Timedelta(days=1)).tolist() == days


def test_a_cell_that_crashes_the_workbook_library_is_a_sentence(workbook):
    with pytest.raises(ValueError, match="format of a date"):
        workbook({"Runs": [["day"], [45000], [-9.99e37]]}, (), "yyyy-mm-dd")


def test_formulas_that_were_never_calculated(workbook, tmp_path):
    rows = [["side", "area"], *([row + 0.5, f"=A{row}^2"] for row in range(2, 6))]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "script.xlsx")
    for file in (read_file(tmp_path / "script.xlsx"), workbook({"Runs": rows})):
        assert file.frame["area"].isna().all()
        assert "B2 (4 in all) has never been calculated" in file.notes[0]


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        (["52%", "≥90%", "≤5%", "52%"], [52, 90, 5, 52], "beyond a limit"),
        (["52", "61", ">90", "45", "70"], [52, 61, 90, 45, 70], "beyond a limit"),
        (["52.5 ± 0.4", "61+/-2", "7.25"], [52.5, 61, 7.25], "without the errors"),
        (["(52,5 ± 0,4) %", "61% ± 2%", "7 ± 1 %", "~8 %"], [52.5, 61, 7, 8], "without the '%'"),
        (["4.05\xd710^-3", "2 x 10^2", "1.5\xd710⁻²", "10³", "3·10-2"], [4.05e-3, 200, 0.015, 1000, 0.03], ""),
        (["25 °C", "40°C", "-10 ℃", "25 °C"], [25, 40, -10, 25], "without the '°C'"),
        (["5 mol %", "10 mol%", "0"], [5, 10, 0], "without the 'mol%'"),
        (["20 min", "1.5 h", "2 hours", "0"], [20, 90, 120, 0], "converted to 'min'"),
        (["1.1 mM", "50 µM", "1e-2 M"], [1100, 50, 10_000], "converted to 'μM'"),
    ],
)
def test_amounts(column, cells, values, note):
    found, notes = column(cells)
    assert_allclose(found, values, rtol=1e-15)
    assert note in notes


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["rt", "40 °C", "60 °C", "80 °C"], ""),
        (["1A", "2A", "3A"], ""),
        (["2x10", "3x10", "4x10"], ""),
        (["25 °C", "298 K", "40 °C"], "its units differ: '°C' and 'K'"),
        (["20 min", "2 h", "45", "3 h"], "its units differ"),
    ],
)
def test_levels_that_resemble_amounts(column, cells, note):
    found, notes = column(cells * 2)
    assert found == cells * 2
    assert note in notes if note else not notes


def test_truth_values_may_be_continued_as_digits(column):
    assert repr(column(["TRUE", "false", "1", "0"])[0]) == "[True, False, True, False]"


def mean(values):
    return f"{np.mean(values):.2f}"


@pytest.mark.parametrize(
    "lines",
    [
        [*LINES, f"Average,,{mean(YIELD)}"],
        [*LINES, "Mean,1,2", "Std dev,3,4", "RSD %,5,6"],
        [*LINES, f"Mean yield (n = 12),{mean(HEAT)},{mean(YIELD)}", f"Max,{max(HEAT)},{max(YIELD)}"],
        [*LINES, f",,{mean(YIELD)}", f",,{np.std(YIELD, ddof=1):.3f}"],
        [*LINES, f",mean,{mean(YIELD)}"],
        [*LINES, f"Median,,{np.median(YIELD):.2f}"],
        [*LINES, f"Min,{min(HEAT)},{min(YIELD)}", f"Max,{max(HEAT)},{max(YIELD)}"],
        [
            *LINES[:7],
            f"mean,,{mean(YIELD[:6])}",
            *LINES[7:],
            f"mean,,{mean(YIELD[6:])}",
            f"overall mean,,{mean(YIELD)}",
        ],
        [*LINES, f"Average,,{mean(YIELD)}", ",,", "a) By NMR.,,", "b) Isolated; see page 4.,,", "Checked by,AB,"],
    ],
)
def test_rows_that_sum_up_others_are_no_runs(save, lines):
    file = read_file(save("\n".join(lines)))
    assert (file.frame["heat"].tolist(), file.frame["yield"].tolist()) == (HEAT, YIELD)
    assert "totals or statistics" in " ".join(file.notes)


@pytest.mark.parametrize(
    "lines",
    [
        ["run,heat,acid,y", "1,40,1,5", "2,80,1,6", "3,40,2,7", "4,80,2,9", ",60,1.5,"],
        ["grade,y", "low,1", "high,3", "average,2", "low,2", "high,7", "average,1"],
        [*LINES, ",,55.5"],
        [*LINES, f"min,{min(HEAT)},33.3", f"max,{max(HEAT)},"],
    ],
)
def test_runs_that_resemble_totals_are_kept(save, lines):
    assert len(read_file(save("\n".join(lines))).frame) == len(lines) - 1


@pytest.mark.parametrize("count", [4, 300])
def test_a_block_of_numbers_under_pages_of_prose(save, count):
    prose = ["Name:  Settling, a test", "  b1 =  100  150  1.2E+02", "", "Sum of squares:  0.12", "Two words"] * 12
    lines = [*prose[:-1], "Data:   y   x", *(f"  {row}.5E0  {row * row}E0" for row in range(count))]
    file = read_file(save("\n".join(lines) + "\n"))
    assert file.frame["y"].tolist() == [row + 0.5 for row in range(count)]
    assert "starts in row 60" in file.notes[0]
