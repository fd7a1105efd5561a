import gzip
import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from pandas.testing import assert_frame_equal

from evokern import read_table
from evokern._tables.files.file_format import FileFormat, ReadOptions
from evokern._tables.files.reading import read_file

NAN = np.nan
CLEAN = "day,town,price,n\n2024-01-31,Zürich,1234.5,1\n2024-02-01,New York,-2.25,\n2024-03-05,Zürich,30.0,3\n"
EXPECTED = {
    "day": [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-05")],
    "town": ["Zürich", "New York", "Zürich"],
    "price": [1234.5, -2.25, 30.0],
    "n": [1, NAN, 3],
}
EUROPEAN = "day;town;price;n\n31.01.2024;Zürich;1.234,5;1\n01.02.2024;New York;-2,25;?\n05.03.2024;Zürich;30;3\n"
ALIGNED = 'day town  price n\n31/1/24 Zürich\t1234.5 1\n1/2/24 "New York" -2.25 NA\n 5/3/24 Zürich 30. 3\n'


def assert_holds(frame, expected):
    assert_frame_equal(frame, pd.DataFrame(expected), check_dtype=False, check_exact=True)


SPELLINGS = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "aligned": ALIGNED,
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1": CLEAN.encode("latin-1"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported,2024-05-01,,\n,,,\n" + CLEAN,
    "comments": "# one, two, three, four\n# five\n" + CLEAN,
    "declared separator": "sep=;\n" + EUROPEAN,
    "empty rows and columns": "".join(f",{line},\n,,,,,\n" for line in CLEAN.splitlines()),
    "units": CLEAN.replace(",n\n", ",n\n,,EUR,(pieces)\n"),
    "rule": CLEAN.replace(",n\n", ",n\n-,-,-,-\n"),
    "totals": CLEAN + "Total,,1262.25,4\n",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "error cell": CLEAN.replace("-2.25,", "-2.25,#DIV/0!"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month name": CLEAN.replace("2024-02-01", "1 Feb 2024"),
    "decomposed accent": CLEAN.replace("ü", "u\u0308", 1),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(save, spelling):
    table = read_file(save(SPELLINGS[spelling]))
    assert_holds(table.frame, EXPECTED)
    assert table.format.kinds == ("date", "category", "number", "number")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,a\n2,b\n", {"column_0": [1, 2], "column_1": ["a", "b"]}),
        ("a,x\nb,y\na,y\n", {"column_0": ["a", "b", "a"], "column_1": ["x", "y", "y"]}),
        ("Results\n1,5 2\n2,5 3\n", {"column_0": [1.5, 2.5], "column_1": [2, 3]}),
        ("1,,\n2,3,4\n", {"column_0": [1, 2], "column_1": [NAN, 3], "column_2": [NAN, 4]}),
        ("a,,\nb,3,4\n", {"column_0": ["a", "b"], "column_1": [NAN, 3], "column_2": [NAN, 4]}),
        ("# a b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        (",a\n7,1.5\n3,2.5\n", {"Unnamed: 0": [7, 3], "a": [1.5, 2.5]}),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {"Unnamed: 0": [1, 2], "a": [5, 7], "b": [6, 8]}),
        ("400,410,420\n1,2,3\n2,1,2\n3,3,1\n", {"400": [1, 2, 3], "410": [2, 1, 3], "420": [3, 2, 1]}),
        ("k,2019,2020\na,1,2\nb,3,4\n", {"k": ["a", "b"], "2019": [1, 3], "2020": [2, 4]}),
        ("k,08:00,09:00\na,1,2\nb,3,4\n", {"k": ["a", "b"], "08:00": [1, 3], "09:00": [2, 4]}),
        ("<2,>2\n1,2\n3,4\n", {"<2": [1, 3], ">2": [2, 4]}),
        ("<0.2,>2\n1.5,>2\n<0.2,1.5\n", {"column_0": [0.2, 1.5, 0.2], "column_1": [2, 2, 1.5]}),
        ("1 12:30\n2 13:45\n", {"column_0": [1, 2], "column_1": ["12:30", "13:45"]}),
        (f"id\n{10**19}\n{10**19 + 1}\n", {"id": [str(10**19), str(10**19 + 1)]}),
        ("0,1,2\n.5,.1,.3\n.7,.2,.9\n", {"0": [0.5, 0.7], "1": [0.1, 0.2], "2": [0.3, 0.9]}),
        ("a;b\n1,234;0,5\n2,345;1,5\n", {"a": [1.234, 2.345], "b": [0.5, 1.5]}),
        ("a;b\n1,234;0.5\n2,345;1.5\n", {"a": [1234, 2345], "b": [0.5, 1.5]}),
        ("a;b\n1.234;0,5\n2.345;1,5\n", {"a": [1234, 2345], "b": [0.5, 1.5]}),
        ("a,b\n1.234,TRUE\n2.345,false\n", {"a": [1.234, 2.345], "b": [True, False]}),
        ("a,b\nNone,-\nsome,+\n", {"a": ["None", "some"], "b": ["-", "+"]}),
        ("a,b\n0-9,1\n10-19,2\n", {"a": ["0-9", "10-19"], "b": [1, 2]}),
        ("a,b\n0x10,1\n0x11,2\n", {"a": ["0x10", "0x11"], "b": [1, 2]}),
        ('a\n1\n""\n3\n', {"a": [1, NAN, 3]}),
        ("a\n" + "".join(f"${n}.5\n" for n in range(12)), {"a": np.arange(12) + 0.5}),
        ("+1 1:.5 3:2\n-1 2:1\n", {"column_0": [1, -1], "column_1": [0.5, 0], "column_2": [0, 1], "column_3": [2, 0]}),
    ],
)
def test_small_files(save, content, expected):
    assert_holds(read_file(save(content)).frame, expected)


@pytest.mark.parametrize(
    ("content", "flag", "options", "values"),
    [
        ('a,b\n"1,234",1\n"2,500",2\n', "--decimal", {"decimal": ","}, [1.234, 2.5]),
        ('a,b\n"1,234",1\n"2,500",2\n', "--decimal", {"decimal": "."}, [1234, 2500]),
        ("a;b\n1.234;1\n950;2\n", "--decimal", {"decimal": ","}, [1234, 950]),
        ("a,b\n01/02/2024,1\n", "--day-first", {"dayfirst": True}, [pd.Timestamp("2024-02-01")]),
        ("a,b\n01/02/2024,1\n", "--month-first", {"dayfirst": False}, [pd.Timestamp("2024-01-02")]),
        ("a,7,2\n1,2,3\n4,5,6\n", "--no-header", {"header": True}, [1, 4]),
        ("a\n1,5\n2,25\n", "--separator", {"separator": ";"}, [1.5, 2.25]),
        ("a\n1\n2\nx\n4\n", "row 4 has 'x'.*--kind a=category", {"kinds": {"a": "category"}}, ["1", "2", "x", "4"]),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(save, content, flag, options, values):
    with pytest.raises(ValueError, match=flag):
        read_table(save(content))
    assert read_table(save(content), **options)["a"].tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (",,\n,,\n", "empty"),
        ("a,b\n", "no rows"),
        (bytes(range(256)), "binary"),
        (b"PK\x03\x04 no workbook", "binary"),
        (b"PAR1\x15 cut", "Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        ('{"a": [1, 2]}', "JSON"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "ragged: row 3 has 2"),
        ("a,b\n1,2\n4,5,6\n7,8\n", "ragged: row 3 has 3"),
        ("a,b\n1,2,5\n4,5,5\n", "ragged: row 1 has 2"),
        ("a,b\n1,2,5,3,5\n4,5,5,6,5\n", "ragged: row 1 has 2"),
        ("1 2\n4 5 6\n7 8 9\n", "ragged: row 1 has 2"),
        ('a,b\n1,"x\n2,y\n', "Row 2 opens a quote"),
        ("a,a\n1,2\n", "Duplicate column name"),
        ("a,b\n1,2\n-inf,3\n", "'a' contains infinity in row 3"),
        ("a;b\n1.5;2\n2,5;3\n", "one notation"),
        ("a,b\n13/01/2024,2\n01/13/2024,3\n", "one notation"),
        ("a\n2024-01-01\n2024-01-02\n2024-13-01\n2024-01-04\n", "row 4 has '2024-13-01'"),
    ],
)
def test_bad_files_get_one_line(save, content, message):
    with pytest.raises(ValueError, match=message) as error:
        read_table(save(content))
    assert "\n" not in str(error.value)


def test_standard_input_and_warnings(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SPELLINGS["totals"].encode())))
    with pytest.warns(UserWarning, match="row 5, which holds totals"):
        assert_holds(read_table("-"), EXPECTED)


def test_excel_sheets_error_cells_and_numbers_beside_decimal_commas(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("cover").write_column("A1", ["note", "hello"])
        sheet = book.add_worksheet("data")
        sheet.write("B1", "A title")
        sheet.write_row("B3", ["a", "b"])
        sheet.write_column("B4", [1.234, "2,5"])
        sheet.write_formula("C4", "=1/0", None, "#DIV/0!")
        sheet.write("C5", 7)
    assert_holds(read_file(path, ReadOptions(sheet="data")).frame, {"a": [1.234, 2.5], "b": [NAN, 7]})
    assert "--sheet" in read_file(path).notes[0]
    with pytest.raises(ValueError, match="'cover', 'data'"):
        read_table(path, sheet="date")


def test_arff_with_quotes_and_sparse_rows(save):
    text = "% note\n@RELATION r\n@attribute 'a b' real\n@attribute c {1,2}\n@attribute s string\n@data\n"
    table = read_file(save(text + "1.5, 2, 'it\\'s, so'\n?,1,x\n{2 y}\n"))
    expected = {"a b": [1.5, NAN, 0], "c": pd.Categorical(["2", "1", "1"]), "s": ["it's, so", "x", "y"]}
    assert_holds(table.frame, expected)


def stored_format(path, target):
    file_format = read_file(path).format
    inputs = tuple(name for name in file_format.names if name != target)
    data = replace(file_format, inputs=inputs, targets=(target,)).to_data()
    return FileFormat.from_data(json.loads(json.dumps(data)))


@pytest.mark.parametrize(
    "content",
    [
        "id;day;size;price;y\n00123;01/02/2024;2;1,234;oops\n",
        "extra;Price;size;day;id\ninf;1,234;2;01/02/2024;00123\n",
        "00123;01/02/2024;2;1,234\n",
        "00123;01/02/2024;2;1,234;\n",
        "id,day,size,price\n00123,2024-02-01,2,1.2340\n",
    ],
)
def test_one_new_row_is_read_like_the_training_file(save, content):
    like = stored_format(save("id;day;size;price;y\n001;31/01/2024;2;0,5;a\n002;01/02/2024;big;1,5;b\n"), "y")
    table = read_file(save(content), like=like)
    assert_holds(table.frame.iloc[:, 1:], {"day": [pd.Timestamp("2024-02-01")], "size": ["2"], "price": [1.234]})
    assert table.written["id"].tolist() == ["00123"]


def test_new_files_with_gaps(save):
    like = stored_format(save("id,a,b,y\n1,1.5,u,1\n2,2.5,v,2\n"), "y")
    assert read_file(save("a,b\n"), like=like).frame.shape == (0, 3)
    assert_holds(
        read_file(save("a,b,id\n,,7\n1,u,8\n"), like=like).frame, {"id": [7, 8], "a": [NAN, 1], "b": [NAN, "u"]}
    )
    assert_holds(read_file(save("7,,u\n"), like=like).frame, {"id": [7], "a": [NAN], "b": ["u"]})
    assert len(read_file(save("p 1,,\np 2,1,u\n"), like=like).frame) == 2
    with pytest.raises(ValueError, match="missing from the file: 'b'"):
        read_file(save("id,a\n1,2\n"), like=like)
    with pytest.raises(ValueError, match="row 2 has 'x'"):
        read_file(save("a,b\nx,u\n"), like=like)


@pytest.mark.parametrize("content", ["1 2:40\n", "2:40\n", "0 2:40 9:1\n"])
def test_new_libsvm_rows_keep_the_training_width(save, content):
    like = stored_format(save("1 1:1 3:2\n-1 2:1\n"), "column_0")
    assert read_file(save(content), like=like).frame.to_numpy().tolist() == [[0, 40, 0]]


@pytest.mark.parametrize(
    ("content", "values"),
    [("a,b\n1,2\n,\n3,4\n,\n", [1, NAN, 3]), ("a,b\n1,2\n\n3,4\n", [1, 3])],
    ids=["empty cells", "blank line"],
)
def test_rows_of_empty_cells_keep_their_place_for_prediction(save, content, values):
    like = stored_format(save("a,b,y\n1.5,2.5,1\n2.5,3.5,2\n"), "y")
    np.testing.assert_array_equal(read_file(save(content), like=like).frame["a"], values)


@pytest.mark.parametrize("days", ["45322\n45323", "20240131\n20240201"])
def test_numbered_days_are_pointed_out_and_read_as_dates_on_request(save, days):
    path = save(f"order date\n{days}\n".replace("\n", ",1\n").replace("date,1", "date,n"))
    with pytest.warns(UserWarning, match="--kind 'order date=date'"):
        read_table(path)
    assert read_table(path, kinds={"order date": "date"})["order date"].tolist() == EXPECTED["day"][:2]


def test_empty_and_hidden_sheets_are_passed_over(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("empty")
        (hidden := book.add_worksheet("hidden")).write_column("A1", ["a", 9])
        hidden.hide()
        book.add_worksheet("data").write_column("B2", ["a", 1.5, 2])
    assert_holds(read_file(path).frame, {"a": [1.5, 2]})
    with pytest.raises(ValueError, match="sheet is empty"):
        read_table(path, sheet="empty")


def test_line_breaks_in_a_workbook_are_unescaped(tmp_path):
    pd.DataFrame({"a": ["x\r\ny", "z"], "b": [1, 2]}).to_excel(tmp_path / "book.xlsx", index=False, engine="xlsxwriter")
    assert read_table(tmp_path / "book.xlsx")["a"].tolist() == ["x\r\ny", "z"]
