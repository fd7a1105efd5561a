"""Crossover, pruning and mutation of ordered kernel trees.

A node's place is its number in a binary heap: the root is 1, and the children of p are 2p and 2p + 1. The bits of a
place after the first spell the way down to it, and its bit length is the node's level.
"""

import numpy as np

from evokern.kernels import Kernel
from evokern.search._papers.tree_grammar import Grammar
from evokern.search._selection import pick

PlacedNodes = list[tuple[int, Kernel]]


def placed_nodes(tree: Kernel) -> PlacedNodes:
    """Every node with its place, level by level."""
    nodes = [(1, tree)]
    for place, node in nodes:  # the list grows as it is read
        if children := node.children:
            nodes.append((2 * place, children[0]))
            if len(children) == 2:
                nodes.append((2 * place + 1, children[1]))
    return nodes


def graft(tree: Kernel, place: int, branch: Kernel) -> Kernel:
    """The tree with another branch at this place."""
    if place == 1:
        return branch
    below = place.bit_length() - 2
    side, place_in_child = (place >> below) & 1, (1 << below) | (place & ((1 << below) - 1))
    children = list(tree.children)
    children[side] = graft(children[side], place_in_child, branch)
    return tree.with_children(*children)


def prune(tree: Kernel, max_depth: int, rng: np.random.Generator) -> Kernel:
    """Replace each operator on the last allowed level by one of its own leaves."""
    children = tree.children
    if not children:
        return tree
    if max_depth == 1:
        return pick([node for _, node in placed_nodes(tree) if not node.children], rng)
    left = prune(children[0], max_depth - 1, rng)
    if len(children) == 1:
        return tree if left is children[0] else tree.with_children(left)
    right = prune(children[1], max_depth - 1, rng)
    return tree if left is children[0] and right is children[1] else tree.with_children(left, right)


def crossover(
    first: PlacedNodes, second: PlacedNodes, max_depth: int, rng: np.random.Generator
) -> tuple[Kernel, Kernel]:
    """Swap a random subtree of each parent, and prune the children to the depth limit."""
    (first_place, first_branch), (second_place, second_branch) = pick(first, rng), pick(second, rng)
    return (
        graft(first[0][1], first_place, prune(second_branch, max_depth + 1 - first_place.bit_length(), rng)),
        graft(second[0][1], second_place, prune(first_branch, max_depth + 1 - second_place.bit_length(), rng)),
    )


def mutate(tree: Kernel, grammar: Grammar, rng: np.random.Generator) -> Kernel:
    """Replace a random subtree by a random one that is no deeper."""
    place, branch = pick(placed_nodes(tree), rng)
    return graft(tree, place, grammar.tree_within(branch.depth, rng))
