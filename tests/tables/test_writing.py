import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from evokern import read_table
from evokern._tables.files.writing import check_output, write_table

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=A1", "{=A1}"]
PLAIN = ["+", "-", "-1.5", "+1", "-1e-3", "00123", "a=b", "é"]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_every_format_reads_back(tmp_path, name):
    frame = pd.DataFrame({"id": ["00123", "00124"], "label": ["+", "a\tb,c"], "prediction": [-0.1, 2.5]})
    write_table(frame, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), frame)


def test_text_output_defuses_formulas_only(capsys):
    write_table(pd.DataFrame({"=h": FORMULAS[:-1] + PLAIN}), None)
    assert capsys.readouterr().out.splitlines() == ["'=h", *(f"'{cell}" for cell in FORMULAS[:-1]), *PLAIN]


def test_a_carriage_return_cannot_start_a_row(capsys):
    write_table(pd.DataFrame({"a": ["x\r=1"]}), "-")
    assert '"x\r=1"' in capsys.readouterr().out


def test_excel_stores_text_as_text(tmp_path):
    write_table(pd.DataFrame({"=h": FORMULAS + PLAIN}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=h", *FORMULAS, *PLAIN]]


def test_unusable_outputs_are_refused_beforehand(tmp_path):
    with pytest.raises(ValueError, match="must end in"):
        check_output(tmp_path / "a.xls")
    with pytest.raises(OSError, match="no folder"):
        check_output(tmp_path / "absent" / "a.csv")
