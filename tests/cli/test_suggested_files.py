"""How `suggest` writes its rows, and which earlier outputs it may write over."""

import pandas as pd
import pytest

from evokern._cli.campaigns.replacing import check_replaceable
from evokern._tables.files.reading import read_file

RUNS = "heat;dose;y\n20 °C;0,5;0\n40 °C;1,125;55\n60 °C;2;failed\n"
NEW = pd.DataFrame({"heat": [30], "dose": [1.0], "y": [None], "prediction": [50.0]})


@pytest.mark.parametrize(
    ("rows", "is_lost"),
    [
        ("25 °C;1,125;;52", False),
        ("40 °C;1,125;55,0;52\n60 °C;2;failed;40", False),
        ("25 °C;1,125;55;52", True),
        ("25 °C;1,125;failed;52", True),
        ("25 °C;1,125;;52\n\nNote: use the new bottle", True),
    ],
)
def test_only_what_the_runs_hold_too_is_written_over(tmp_path, rows, is_lost):
    (tmp_path / "runs.csv").write_text(RUNS, encoding="utf-8")
    (output := tmp_path / "next.csv").write_text(f"heat;dose;y;prediction\n{rows}\n", encoding="utf-8")
    runs = read_file(tmp_path / "runs.csv")
    if is_lost:
        with pytest.raises(ValueError, match="not replaced"):
            check_replaceable(output, NEW, runs)
    else:
        assert check_replaceable(output, NEW, runs) is None


def test_a_saved_model_remembers_how_its_sheet_was_written(evokern, tmp_path):
    rows = [f"{20 + 10 * (row % 3)} °C;{row % 4 + 1}:30:00;{row % 3 + row % 4},5" for row in range(12)]
    (tmp_path / "runs.csv").write_text("\n".join(["heat;took;y", *rows]), encoding="utf-8")
    evokern.tiny("fit", tmp_path / "runs.csv", "-t", "y", "-o", tmp_path / "m.evk")
    line = evokern("suggest", tmp_path / "m.evk", "--bounds", "heat=35", "--bounds", "took=0.125").out.splitlines()[1]
    assert line.startswith("35 °C;03:00:00;")
    assert "." not in line
