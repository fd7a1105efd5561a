"""The report's plots, as images that live inside the page."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from evokern import plots
from evokern._explaining.curves import has_axis
from evokern._explaining.effects import effects_of
from evokern._explaining.naming import column_names
from evokern._explaining.terms import Terms
from evokern.plots._search import diversity_columns
from evokern.plots._style import GREY, INK, PALETTE, prepared
from evokern.plots._terms import draw_effect
from evokern.plots._tree import tree_lines

_WIDTH, _HEIGHT = 4.4, 3.2  # inches; small, so that the text is still legible across a phone
_MOST_EFFECTS, _MOST_TERMS = 9, 3
_LEAST_SHARE = 0.01  # of a term that is worth a plot

_COORDINATES = re.compile(r'<path d="[^"]*"|<use [^>]*>')  # whose last digits are a third of a file

_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "evokern",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=PALETTE),
    "text.color": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.fontsize": "small",
}


class Panel(NamedTuple):
    caption: str
    image: str


def image(draw: Callable[..., object], height: float = _HEIGHT) -> str:
    """What `draw(ax=...)` draws, as the address of an SVG image."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height), layout="constrained")
        draw(ax=prepared(figure.subplots()))
        figure.savefig(svg := io.StringIO(), format="svg", dpi=150, metadata={"Date": None})
    short = _COORDINATES.sub(lambda found: re.sub(r"(\.\d\d)\d+", r"\1", found[0]), svg.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(re.sub(r"\s*\n\s*", " ", short).encode()).decode()


def tree_image(model: Any) -> str | None:
    """None for a lone leaf."""
    lines = tree_lines(model.kernel_)
    return image(partial(plots.kernel_tree, model), min(0.7 * lines + 0.2, 14)) if lines > 1 else None


def effect_panels(model: Any) -> list[Panel]:
    """The largest effects of one or two columns that are not noise."""
    names, panels = column_names(model._model), []
    for effect in effects_of(model._model):
        factors = effect.component.factors if effect.component else ()
        if effect.verdict != "noise" and len(factors) in (1, 2) and all(map(has_axis, factors)):
            columns = effect.positions
            draw = (
                partial(plots.contour, model, columns)
                if len(columns) > 1
                else partial(plots.main_effect, model, *columns)
            )
            panels.append((" with ".join(names[j] for j in columns) + " (unsure)" * (effect.verdict == "unsure"), draw))
    return [Panel(caption, image(draw)) for caption, draw in panels[:_MOST_EFFECTS]]


def term_panels(model: Any, terms: Terms) -> list[Panel]:
    """Each of the largest terms along its leading column. A lone term shows no more than the effects do."""
    ranked = [term for term in np.argsort(-terms.shares, kind="stable").tolist() if terms.shares[term] > _LEAST_SHARE]
    largest = ranked[:_MOST_TERMS] if len(ranked) > 1 else []
    return [
        Panel(f"Term {term}", image(partial(draw_effect, model, terms, term, position, None)))
        for term in largest
        for position in terms.leading_columns(term)[0][:1]
    ]


def search_images(model: Any) -> dict[str, str]:
    """By the name of the plot; only those that this search has something to show for."""
    drawn = {"front": plots.front}
    if len(model.history_) > 1:
        drawn["progress"] = plots.progress
        if diversity_columns(model.history_):
            drawn["diversity"] = plots.diversity
    return {name: image(partial(plot, model)) for name, plot in drawn.items()}
