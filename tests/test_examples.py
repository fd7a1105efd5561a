import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def figures_of(capsys):
    """Runs an example, and returns what it printed as `label: value` lines."""

    def run(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return dict(line.split(": ", 1) for line in capsys.readouterr().out.splitlines() if ": " in line)

    return run


def test_mixed_table(figures_of):
    figures = figures_of("mixed_table.py")
    assert float(figures["test R^2"]) > 0.9
    assert float(figures["90% intervals cover"]) > 0.8
    assert all(f'"{column}"' in figures["kernel"] for column in ("km", "vehicle", "day", "note"))


def test_time_series(figures_of):
    figures = figures_of("time_series.py")
    assert float(figures["period in years"]) == pytest.approx(1, rel=0.02)
    assert float(figures["forecast RMSE"]) < 3


def test_own_kernel(figures_of):
    figures = figures_of("own_kernel.py")
    assert "RationalQuadratic" in figures["kernel"]
    assert float(figures["evolved, test R^2"]) > float(figures["as written, test R^2"]) > 0.8
