"""What the plots share: colours, axes, and users' names as plain text."""

from numbers import Integral
from typing import Any

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from evokern.kernels._text.sentences import column_name

BLUE, ORANGE, GREY, PALE, INK = "#2563a8", "#d9730d", "#8a94a1", "#e8f0f9", "#1d2733"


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


def column_names(model: Any) -> list[str]:
    check_is_fitted(model)
    return [column_name(label) for label in model.kinds_]


def target_names(model: Any) -> list[str]:
    """Of a regressor. Only one that the command line fitted knows what its targets are called."""
    count = model._model.width
    stored = list(map(str, (model._model.file_format or {}).get("targets", ())))
    if len(stored) == count:
        return stored
    return ["the target"] if count == 1 else [f"target {position}" for position in range(count)]


def name_ticks(ax: Axes, ticks: range, names: list[str]) -> None:
    """Along the x axis, slanted if they would collide."""
    is_crowded = len(names) * max(map(len, names)) > 32
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(ticks, names, **slant)


def check_index(name: str, index: Any, count: int) -> int:
    if not isinstance(index, Integral) or not 0 <= int(index) < count:
        raise ValueError(f"{name} must be a whole number from 0 to {count - 1}; got {index!r}.")
    return int(index)
