"""A kernel drawn as a tree, with its root on the left and one leaf to a line."""

from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from evokern.kernels import Constant, Exp, Kernel, Leaf, Product, Scale, Shift, Sum
from evokern.kernels._text.outline import brief
from evokern.kernels._text.sentences import column_name
from evokern.plots._style import BLUE, GREY, INK, PALE, plain, prepared

_TIMES = "\N{MULTIPLICATION SIGN}"
_OPERATOR_ROOM = 0.45  # of the width; the rest is for the leaves' text
_LINE_POINTS = 36


class _Node(NamedTuple):
    text: str
    children: list["_Node"]

    @property
    def depth(self) -> int:
        return max((1 + child.depth for child in self.children), default=0)

    @property
    def lines(self) -> int:
        return sum(child.lines for child in self.children) or 1


def kernel_tree(kernel: Any, *, ax: Axes | None = None) -> Axes:
    """The tree of a kernel, or of a fitted model's `kernel_`."""
    if not isinstance(kernel, Kernel):
        check_is_fitted(kernel)
        kernel = kernel.kernel_
    root, ax = _node(kernel), prepared(ax)
    line_height = 72 * ax.bbox.height / ax.figure.dpi / root.lines
    step = min(0.2, _OPERATOR_ROOM / max(root.depth, 1))
    _draw(ax, root, 0.0, step, count(), 10 * min(1.0, line_height / _LINE_POINTS))
    ax.set(xlim=(-0.06, 1), ylim=(root.lines - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def tree_lines(kernel: Kernel) -> int:
    return _node(kernel).lines


def _node(kernel: Kernel, weight: str = "") -> _Node:
    """Chains of sums or of products become one node, and a weight joins the text of what it scales."""
    match kernel:
        case Scale() if not weight:
            return _node(kernel.kernel, f"{kernel.value:.3g} {_TIMES} ")
        case Constant():
            return _Node(f"{weight}{kernel.value:.3g}", [])
        case Leaf():
            return _Node(f"{weight}{type(kernel).__name__}\n{plain(_columns_in_brief(kernel))}", [])
    symbol = "exp" if isinstance(kernel, Exp) else "+" if isinstance(kernel, Sum | Shift) else _TIMES
    children = []
    for child in map(_node, kernel.children):
        children += child.children if child.text == symbol != "exp" else [child]
    if isinstance(kernel, Shift | Scale):
        children.append(_Node(f"{kernel.value:.3g}", []))
    if weight and isinstance(kernel, Product | Scale):
        return _Node(symbol, [_Node(weight.split()[0], []), *children])
    return _Node(weight + symbol, children)


def _columns_in_brief(leaf: Leaf) -> str:
    if leaf.columns is None:
        return "all columns"
    names = [brief(column, column_name) for column in leaf.columns[:6]]
    if len(leaf.columns) == 1 or (len(leaf.columns) == len(names) and len(", ".join(names)) <= 28):
        return ", ".join(names)
    return f"{len(leaf.columns):,} columns"


def _draw(ax: Axes, node: _Node, x: float, step: float, lines: Iterator[int], size: float) -> float:
    """Returns the height at which the node was drawn."""
    if not node.children:
        y: float = next(lines)
        box = {"boxstyle": "round,pad=0.35", "facecolor": PALE, "edgecolor": "none"}
        ax.text(x, y, node.text, va="center", color=INK, fontsize=size, bbox=box, in_layout=False)
        return y
    heights = [_draw(ax, child, x + step, step, lines, size) for child in node.children]
    y = (heights[0] + heights[-1]) / 2
    for height in heights:
        ax.plot([x, x, x + step], [y, height, height], color=GREY, linewidth=1)
    box = {"boxstyle": "round,pad=0.3", "facecolor": BLUE, "edgecolor": "none"}
    ax.text(x, y, node.text, ha="center", va="center", color="white", fontsize=size, bbox=box)
    return y
