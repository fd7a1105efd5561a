"""What the plots share: colours, axes, curves, and users' names as plain text."""

from numbers import Integral
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from evokern._typing import Array, Floats

BLUE, ORANGE, GREY, PALE, INK = "#2563a8", "#d9730d", "#8a94a1", "#e8f0f9", "#1d2733"
PALETTE = BLUE, ORANGE, "#2f8f5b", "#8a5cb8", "#c8383f", "#2bb0c9", "#8c6239", "#e07fc0", "#a3a51f", GREY


def prepared(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # only here, so that drawing on given axes never starts a window system

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object, width: int = 28) -> str:
    """Short, on one line, and never read as mathematics."""
    line = "".join(character if character.isprintable() else " " for character in str(text))
    if len(line) > width:  # long names tend to differ at their ends
        line = f"{line[: width - width // 3 - 1]}…{line[-(width // 3) :]}"
    return line.replace("$", r"\$")


def name_ticks(ax: Axes, ticks: range, names: list[str]) -> None:
    """Along the x axis, slanted if they would collide."""
    is_crowded = len(names) * max(map(len, names)) > 32
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(ticks, names, **slant)


def legend_outside(ax: Axes, handles: list[Any], labels: list[str], title: str | None = None) -> None:
    """To the right of the axes, where nothing runs through it."""
    ax.legend(handles, labels, title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.5)


def legend_above(ax: Axes) -> None:
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


def check_index(name: str, index: Any, count: int) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise ValueError(f"{name} must be a whole number from 0 to {count - 1}; got {index!r}.")
    return int(index)


def held_out_title(model: Any, ax: Axes) -> Axes:
    ax.set_title("Out of sample" + " (optimistic)" * hasattr(model, "leaderboard_"), fontsize="medium")
    return ax


def draw_levels(ax: Axes, names: list[str], mean: Floats, reach: Floats | None) -> None:
    ax.errorbar(range(len(names)), mean, reach, fmt="o", color=BLUE, capsize=3)
    name_ticks(ax, range(len(names)), names)
    ax.set_xlim(-0.6, len(names) - 0.4)


def draw_curve(ax: Axes, grid: Array, mean: Floats, reach: Floats | None) -> None:
    if reach is not None:
        ax.fill_between(grid, mean - reach, mean + reach, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(grid, mean, color=BLUE)
    if grid.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
