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
from evokern._explaining.effects import Effect
from evokern._explaining.summaries import notable_effects
from evokern._explaining.terms import Terms
from evokern.kernels import Contrast, Curve, Kernel
from evokern.plots._effects import is_drawable
from evokern.plots._search import diversity_columns
from evokern.plots._style import GREY, INK, PALETTE, prepared
from evokern.plots._terms import draw_effect
from evokern.plots._tree import tree_lines
from evokern.plots._triples import draw_triple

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
    """The largest effects that are not noise."""
    lines = [line for line in notable_effects(model._model) if is_drawable(model._model, line.effect)]
    return [
        Panel(
            ", or ".join([line.name, *line.aliases]) + " (unsure)" * (line.effect.verdict == "unsure"),
            image(_drawing(model, line.effect)),
        )
        for line in lines[:_MOST_EFFECTS]
    ]


def _drawing(model: Any, effect: Effect) -> Callable[..., object]:
    columns = effect.positions
    if effect.component and len(columns) == 3:
        return partial(draw_triple, model._model, effect.component)
    return partial(plots.contour, model, columns) if len(columns) == 2 else partial(plots.main_effect, model, *columns)


def term_panels(model: Any, terms: Terms) -> list[Panel]:
    """Each of the largest terms along its leading column. A lone term shows no more than the effects do."""
    ranked = [term for term in np.argsort(-terms.shares, kind="stable").tolist() if terms.shares[term] > _LEAST_SHARE]
    largest = [term for term in ranked if not _is_pure_interaction(terms.kernels[term])] if len(ranked) > 1 else []
    return [
        Panel(f"Term {term}", image(partial(draw_effect, model, terms, term, position, None)))
        for term in largest[:_MOST_TERMS]
        for position in terms.leading_columns(term)[0][:1]
    ]


def _is_pure_interaction(kernel: Kernel) -> bool:
    """Its mean along any one column is 0, so its plot would be flat."""
    return sum(isinstance(leaf, Contrast | Curve) for leaf in kernel.leaves()) > 1


def search_images(model: Any) -> dict[str, str]:
    """By the name of the plot; only those that this search has something to show for."""
    drawn = {"front": plots.front}
    if len(model.history_) > 1:
        drawn["progress"] = plots.progress
        if diversity_columns(model.history_):
            drawn["diversity"] = plots.diversity
    return {name: image(partial(plot, model)) for name, plot in drawn.items()}
