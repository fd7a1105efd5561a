"""`suggest --append`: the sheet grows, remembers its options, and loses nothing."""

import datetime
import zipfile

import openpyxl
import pytest
import xlsxwriter

from evokern import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the reader's notes

BOUNDS = ("-t", "yield", "--bounds", "heat=20:80:5", "--bounds", "salt=KCl,01")


def options_in(path):
    return [row for row in openpyxl.load_workbook(path)["campaign"].values if any(row)][1:]


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def notebook(path, change=lambda book, sheet: None):
    """Two runs, too few for a model, under a title and beside a formula, a note and a chart."""
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Read me").write("A1", "Ask Ada.")
        sheet, bold = book.add_worksheet("Runs"), book.add_format({"bold": True, "num_format": "0.0"})
        sheet.write("B1", "Coupling, spring")
        names = [{"header": name} for name in ("Run", "Date", "heat", "salt", "yield")]
        sheet.add_table("B3:F5", {"columns": names})
        for line, (heat, salt) in enumerate([(20, "KCl"), (80, "01")], start=4):
            sheet.write(f"B{line}", line - 3)
            sheet.write(f"C{line}", datetime.date(2025, 3, line), book.add_format({"num_format": "yyyy-mm-dd"}))
            sheet.write(f"D{line}", heat, bold)
            sheet.write_string(f"E{line}", salt)
            sheet.write_formula(f"F{line}", f"=D{line}/2", None, heat / 2)
        sheet.write_comment("D4", "The bath leaked.")
        (chart := book.add_chart({"type": "line"})).add_series({"values": "=Runs!$F$4:$F$5"})
        sheet.insert_chart("J2", chart)
        change(book, sheet)
    return path


def test_a_campaign_needs_its_options_once(evokern, tmp_path):
    path, limits = tmp_path / "runs.xlsx", ("--constraint", "abrasion >= 125", "--constraint", "hardness <= 72")
    bounds = ("--bounds", "silica=0.4:2.0:0.1", "--bounds", "silane=34:66:1", "--bounds", "sulfur=1.5:3.1:0.1")
    evokern(
        "suggest", path, "--append", "-t", "abrasion", "-t", "hardness", "--goal", "pass", *limits, *bounds, "-n", 9
    )
    evokern("demo", "--measure", path)
    (book := openpyxl.load_workbook(path)).active.append([2.0, 66, 3.1, "failed"])
    book.save(path)
    before = read_table(path)

    outcome = evokern.tiny("suggest", path, "--append", "-n", 2, "--same", "sulfur", "--constraint", "abrasion >= 130")
    after, shown = read_table(path), " ".join(outcome.out.split())
    assert after[:10].equals(before)
    assert (len(after), after[10:]["abrasion"].count(), after[10:]["sulfur"].nunique()) == (12, 0, 1)
    for words in ("Runs that pass", "Predicted optimum", "likeliest to pass", "of giving no result", "Worth going on?"):
        assert words in shown
    assert [value for name, value in options_in(path) if name in ("constraint", "n", "same")] == [
        "abrasion >= 130",
        "hardness <= 72",
        "2",
        "sulfur",
    ]


def test_a_workbook_keeps_all_that_it_had(evokern, tmp_path):
    before = parts_of(path := notebook(tmp_path / "runs.xlsx"))
    old = {cell.coordinate: cell for row in openpyxl.load_workbook(path)["Runs"].rows for cell in row}
    evokern("suggest", path, "--append", *BOUNDS, "-n", 2)
    evokern("suggest", path, "--append")

    changed = {name for name, content in before.items() if parts_of(path)[name] != content}
    assert all(any(word in name for word in ("workbook.xml", "Content_Types", "sheet", "table")) for name in changed)
    sheet = openpyxl.load_workbook(path)["Runs"]
    for place, cell in old.items():
        assert (sheet[place].value, sheet[place].style_id) == (cell.value, cell.style_id)
    assert (sheet["D4"].comment.text, sheet["D9"].font.b, sheet.tables["Table1"].ref) == (
        "The bath leaked.",
        True,
        "B3:F9",
    )
    runs = read_table(path)
    assert (runs["yield"].dropna().tolist(), set(runs["salt"])) == ([10, 40], {"KCl", "01"})
    assert runs["Run"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda book, sheet: sheet.write("B7", "Note: use the new bottle."), "the cell B7 is not empty"),
        (lambda book, sheet: sheet.merge_range("D7:E7", ""), "the cell D7 is merged"),
        (lambda book, sheet: sheet.protect(), "is protected"),
        (lambda book, sheet: book.add_worksheet("Campaign").write("A1", "Spring"), "rename 'Campaign'"),
    ],
)
def test_a_workbook_that_would_lose_something_is_left_alone(evokern, tmp_path, change, message):
    before = (path := notebook(tmp_path / "runs.xlsx", change)).read_bytes()
    assert message in evokern.error("suggest", path, "--append", *BOUNDS, "-n", 2)
    assert path.read_bytes() == before


def test_an_open_workbook_or_a_mistyped_option_is_named(evokern, tmp_path):
    evokern("suggest", *BOUNDS, "-n", 2, "-o", path := tmp_path / "runs.xlsx")
    (lock := tmp_path / "~$runs.xlsx").touch()
    assert "is open in a spreadsheet" in evokern.error("suggest", path, "--append")
    lock.unlink()
    (book := openpyxl.load_workbook(path))["campaign"].append(["bonds", "heat=1:2"])
    book.save(path)
    assert "Row 5 of the worksheet 'campaign'" in evokern.error("suggest", path, "--append")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_text_file_grows_in_its_own_spelling(evokern, tmp_path, encoding):
    text = "heat;dose;yield\r\n20 °C;0,5;61,5\r\n80 °C;1,5;"
    (path := tmp_path / "runs.csv").write_bytes(text.encode(encoding))
    evokern("suggest", path, "--append", "-t", "yield", "--bounds", "heat=50", "--bounds", "dose=0.75")
    assert path.read_bytes() == f"{text}\r\n50 °C;0,75;\r\n".encode(encoding)
