from collections import Counter

import numpy as np

from evokern.kernels import Gaussian, exp
from evokern.search._papers.tree_variation import crossover, graft, placed_nodes, prune

A, B, C, D, E = (Gaussian(width=float(width)) for width in range(1, 6))


def test_places_number_the_nodes_as_a_heap():
    assert placed_nodes(exp(A) + B * C) == [(1, exp(A) + B * C), (2, exp(A)), (3, B * C), (4, A), (6, B), (7, C)]


def test_grafting_changes_one_place():
    tree = 2 * A + B * C
    grafted = [graft(tree, place, D) for place in (1, 2, 3, 4, 6, 7)]
    assert grafted == [D, D + B * C, 2 * A + D, 2 * D + B * C, 2 * A + D * C, 2 * A + B * D]


def test_pruning_replaces_an_operator_by_one_of_its_own_leaves():
    rng, tree = np.random.default_rng(0), A + exp(B * C)
    assert {prune(tree, 2, rng) for _ in range(30)} == {A + B, A + C}
    assert prune(tree, 4, rng) is tree


def test_crossover_swaps_any_pair_of_subtrees_and_loses_no_node():
    rng, parents = np.random.default_rng(0), (A + exp(B), C * (D + E))
    pairs = {crossover(*map(placed_nodes, parents), 9, rng) for _ in range(300)}
    assert len(pairs) == 4 * 5
    for pair in pairs:
        assert Counter(pair[0].leaves() + pair[1].leaves()) == Counter([A, B, C, D, E])
        assert pair[0].size + pair[1].size == 9


def test_crossover_keeps_to_the_depth_limit():
    rng, parents = np.random.default_rng(0), (A + exp(B), C * (D + E))
    assert {child.depth for _ in range(200) for child in crossover(*map(placed_nodes, parents), 3, rng)} == {1, 2, 3}
