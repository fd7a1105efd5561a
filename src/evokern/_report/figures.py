"""The report's plots, as images that live inside the page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from evokern import plots
from evokern._explaining.terms import Terms
from evokern.plots._effects import draw_effect
from evokern.plots._search import diversity_columns
from evokern.plots._style import BLUE, GREY, INK, ORANGE, column_names, prepared
from evokern.plots._tree import tree_lines

_WIDTH, _HEIGHT = 4.4, 3.2  # inches; small, so that the text is still legible across a phone
_MOST_PANELS, _SMALLEST_SHARE = 6, 0.001

_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "evokern",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=[BLUE, ORANGE, "#2f8f5b", "#8a5cb8", GREY]),
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.fontsize": "small",
}


class Panel(NamedTuple):
    term: int
    column: str
    image: str


def image(draw: Callable[..., object], height: float = _HEIGHT) -> str:
    """What `draw(ax=...)` draws, as the address of an SVG image."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height), layout="constrained")
        draw(ax=prepared(figure.subplots()))
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def tree_image(model: Any) -> str | None:
    """None for a lone leaf."""
    lines = tree_lines(model.kernel_)
    return image(partial(plots.kernel_tree, model), min(0.7 * lines + 0.2, 14)) if lines > 1 else None


def effect_panels(model: Any, terms: Terms) -> list[Panel]:
    """The leading column of each of the largest terms, then whichever other columns account for most."""
    shares, leading, others = terms.shares, [], []
    for term in np.argsort(-shares, kind="stable")[:_MOST_PANELS].tolist():
        pairs = [(shares[term] * share, term, j) for j, share in zip(*terms.leading_columns(term), strict=True)]
        leading += pairs[:1]
        others += [pair for pair in pairs[1:] if pair[0] >= _SMALLEST_SHARE]
    chosen, names = [*leading, *sorted(others, reverse=True)][:_MOST_PANELS], column_names(model)
    return [
        Panel(term, names[position], image(partial(draw_effect, model, terms, term, position, None)))
        for _, term, position in sorted(chosen, key=lambda pair: (-shares[pair[1]], -pair[0]))
    ]


def search_images(model: Any) -> dict[str, str]:
    """By the name of the plot; only those that this search has something to show for."""
    drawn = {"front": plots.front}
    if len(model.history_) > 1:
        drawn["progress"] = plots.progress
        if diversity_columns(model.history_):
            drawn["diversity"] = plots.diversity
    return {name: image(partial(plot, model)) for name, plot in drawn.items()}
