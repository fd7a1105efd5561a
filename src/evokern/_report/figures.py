"""The report's plots, as images that live inside the page."""

import base64
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from evokern import plots
from evokern._estimators.terms import Terms
from evokern.plots._effects import draw_effect
from evokern.plots._search import diversity_columns
from evokern.plots._style import BLUE, GREY, INK, ORANGE, column_names, prepared
from evokern.plots._tree import tree_lines

_WIDTH, _HEIGHT = 4.4, 3.2  # inches; small, so that the text is still legible across a phone
_MOST_PANELS, _SMALLEST_SHARE = 6, 0.005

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


def tree_image(model: Any) -> str:
    return image(partial(plots.kernel_tree, model), min(0.7 * tree_lines(model.kernel_) + 0.2, 14))


def effect_panels(model: Any, terms: Terms) -> list[Panel]:
    """The pairs of a term and a column that account for most, by term."""
    pairs = [
        (terms.shares[term] * share, term, position)
        for term in sorted(range(len(terms.kernels)), key=lambda term: -terms.shares[term])[:_MOST_PANELS]
        for position, share in zip(*terms.leading_columns(term), strict=True)
    ]
    largest = sorted(pairs, reverse=True)[:_MOST_PANELS]
    chosen = [pair for rank, pair in enumerate(largest) if rank < 3 or pair[0] >= _SMALLEST_SHARE]
    names = column_names(model)
    return [
        Panel(term, names[position], image(partial(draw_effect, model, terms, term, position, None)))
        for _, term, position in sorted(chosen, key=lambda pair: pair[1])
    ]


def search_images(model: Any) -> dict[str, str]:
    """By the name of the plot; only those that this search has something to show for."""
    drawn = {"front": plots.front}
    if len(model.history_) > 1:
        drawn["progress"] = plots.progress
        if diversity_columns(model.history_):
            drawn["diversity"] = plots.diversity
    return {name: image(partial(plot, model)) for name, plot in drawn.items()}
