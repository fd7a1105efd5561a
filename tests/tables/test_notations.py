"""Dates, amounts, times, limits and long ids, as spreadsheets and instruments write them."""

import gzip
import lzma
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from evokern import read_table
from evokern._tables.files.reading import read_file
from evokern._tables.files.writing import write_table

IDS = [90071992547409931 + 7 * i for i in range(12)]


@pytest.fixture
def read(save):
    """One column of cells, and the notes on it."""

    def read(cells):
        file = read_file(save("a,b\n" + "".join(f'"{cell}",{row % 7}.5\n' for row, cell in enumerate(cells))))
        return file.frame["a"], " ".join(file.notes)

    return read


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%d/%m/%y", "%d%b%Y", "%d/%b/%y", "%d %b %y", "%b-%d-%Y", "%b %d, %y"])
def test_dates_in_one_month_of_1970(read, pattern):
    days = pd.date_range("1970-03-10", "1970-03-31")
    assert read(days.strftime(pattern))[0].tolist() == days.tolist()


def test_two_digit_years_turn_at_69_with_month_names_too(read):
    assert read(["31-Jan-68 10:30", "31-Jan-69 10:30"])[0].dt.year.tolist() == [2068, 1969]


def test_zones_are_kept_for_a_model_and_a_mixture_is_pointed_out(read, save):
    dates, notes = read(["2024-01-01T09:00+09:00", "2024-01-01 09:00"])
    assert dates.tolist() == [pd.Timestamp("2024-01-01 00:00Z"), pd.Timestamp("2024-01-01 09:00Z")]
    assert "with and without a time zone" in notes
    assert read_table(save("a,b\n2024-01-01T09:00+09:00,1\n"))["a"].tolist() == [pd.Timestamp("2024-01-01")]


@pytest.mark.parametrize(
    ("positive", "negative", "zero"),
    [
        (" ${} ", " $({})", " $-   "),
        ("$  {}", "$ ({})", "$    -"),
        ("${}", "(${})", "$0.00"),
        ("{} €", "({} €)", "- €"),
        ("R$ {}", "\N{MINUS SIGN}R$ {}", "R$ -"),
        ("CHF {}", "CHF {}-", "CHF 0"),
        (" {} ", " ({})", " -   "),
        ("{}%", "({}%)", "0%"),
    ],
)
def test_accounting_formats(read, positive, negative, zero):
    amounts = 1250.75 + 37.25 * np.arange(12)
    cells = [negative.format("1,250.75"), zero, *(positive.format(f"{amount:,.2f}") for amount in amounts)]
    assert read(cells)[0].tolist() == [-1250.75, 0, *amounts]


@pytest.mark.parametrize("pattern", ["%H:%M", "%H:%M:%S", "%I:%M %p", "0 days %H:%M:%S"])
def test_times_of_day(read, pattern):
    hours = pd.date_range("2024-01-01", periods=24, freq="h")
    assert read(hours.strftime(pattern))[0].tolist() == (hours - hours[0]).tolist()


def test_a_stopwatch_has_no_hours(read):
    assert read(["1:30.5", "12:00.0"])[0].dt.total_seconds().tolist() == [90.5, 720]


def test_a_few_amounts_are_numbers_if_an_accountant_wrote_them(read):
    assert read(["$1,250.75", "$(20.00)", "$-"])[0].tolist() == [1250.75, -20, 0]


@pytest.mark.parametrize(("number_format", "first"), [("[h]:mm:ss", -0.25), ("hh:mm", 0), ("mm:ss.0", 1.5 / 86_400)])
def test_excel_times_and_durations_count_in_days(tmp_path, number_format, first):
    days = [first, 0.5, 1, 3.75]
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "took")
        sheet.write_column("A2", days, book.add_format({"num_format": number_format}))
    file = read_file(tmp_path / "book.xlsx")
    assert (file.frame["took"] / pd.Timedelta(days=1)).tolist() == pytest.approx(days)
    assert file.format.kinds == ("number",)


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["<0.28"] * 9 + ["0.7"], [0.28] * 9 + [0.7]), (["< 0,2", "≤0,3", "1,5", ">=10"], [0.2, 0.3, 1.5, 10])],
)
def test_a_reading_beyond_a_limit_counts_as_the_limit(read, cells, values):
    column, notes = read(cells)
    assert column.tolist() == values
    assert repr(cells[0]) in notes


@pytest.mark.parametrize("levels", [["<=50K", ">50K"], ["<50", ">50"], ["1", "2", ">2"], ["<1.5", "1.5-3", ">3"]])
def test_levels_with_bounds_stay_levels(read, levels):
    assert read(levels * 4)[0].tolist() == levels * 4


@pytest.mark.parametrize("gap", ["", "NA"])
@pytest.mark.parametrize("ids", [IDS, [10**21 + each for each in IDS]])
def test_long_whole_numbers_keep_their_digits(read, ids, gap):
    assert list(map(int, read([*ids, gap])[0].dropna())) == ids


def test_long_ids_pass_from_parquet_to_excel(tmp_path):
    exact = [Decimal(each) for each in IDS]
    pq.write_table(pa.table({"id": [*IDS, None], "exact": [*exact, None], "n": range(13)}), tmp_path / "in.parquet")
    file = read_file(tmp_path / "in.parquet")
    assert file.format.kinds[0] == "id"
    write_table(file.written, tmp_path / "out.xlsx")
    written = pd.read_excel(tmp_path / "out.xlsx", dtype=object, engine="openpyxl")[:12]
    assert list(map(int, written["id"])) == list(map(int, written["exact"])) == IDS
    assert written["n"].tolist() == list(range(12))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_encodings_and_compression(save, encoding, pack):
    file = read_file(save(pack("£,µg/m³ “Größe”\n1,2\n".encode(encoding))))
    assert file.frame.columns.tolist() == ["£", "µg/m³ “Größe”"]
    assert bool(file.notes) == (encoding == "cp1252")


def test_another_code_page_is_pointed_out_and_can_be_named(save):
    path = save("a,b\nПиццы,1\n".encode("cp1251"))
    with pytest.warns(UserWarning, match="--encoding"):
        read_table(path)
    assert read_table(path, encoding="cp1251")["a"].tolist() == ["Пиццы"]


@pytest.mark.parametrize("content", [b"a,b\nx\0,2\n\0\0\0\0", b"a,b\nx,2\n\x1a"])
def test_padding_left_by_old_exports(save, content):
    assert read_table(save(content)).to_numpy().tolist() == [["x", 2]]


ARFF = "@relation r % plots\n@attribute a real % metres\n@attribute c {10%,'x y','?'} % soil\n@data % now\n"


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,10%\n2,'x y' % it's, so\n?,'?'%odd",
        "1.5\t10%\n2\t'x y'\n?\t'?'",
        "1.5 10%\n2, 'x y',\n? '?'",
        "1.5,10%,{2}\n2,'x y', {0.5} % half\n?,'?'",
        "{0 1.5}, {2}\n{0 2, 1 'x y'} % sparse\n{0 ?,1 '?'}",
    ],
)
def test_arff_rows(save, rows):
    file = read_file(save(ARFF + rows))
    np.testing.assert_array_equal(file.frame["a"], [1.5, 2, np.nan])
    assert file.frame["c"].tolist() == ["10%", "x y", "?"]
    assert ("instance weights" in "".join(file.notes)) == ("{2}" in rows)


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("M.d.yyyy", "3.2.2020", "2020-03-02"),
        ("EEE, d MMMM yy h:mm a", "Mon, 2 March 20 1:05 PM", "2020-03-02 13:05"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2020-03-02T10:00:00.250+0100", "2020-03-02 09:00:00.25"),
        ("yyyyDDD", "2020062", "2020-03-02"),
    ],
)
def test_arff_dates(save, pattern, cell, moment):
    text = f'@relation r\n@attribute t date "{pattern}"\n@data\n"{cell}"\n'
    assert read_table(save(text))["t"].tolist() == [pd.Timestamp(moment)]


def test_arff_tables_in_cells_are_refused(save):
    with pytest.raises(ValueError, match="relational"):
        read_table(save("@relation r\n@attribute bag relational\n@attribute a real\n@end bag\n@data\n'1\\n2'\n"))
