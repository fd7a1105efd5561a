from itertools import zip_longest

import numpy as np
import pytest

from evokern.kernels import Gaussian, Linear, Polynomial, Product, Sigmoid, Sum, exp
from evokern.search._papers.diversity import Shapes, adapted_factor, bin_shares, entropy, shared_errors

G, L, P, S = Gaussian(width=1.0), Linear(), Polynomial(degree=3), Sigmoid()


@pytest.mark.parametrize(
    ("a", "b", "distance"),
    [
        (G, Gaussian(width=5.0), 0),
        (L, P, 0),
        (G, S, 1),
        (G + L, G * L, 1),
        (G + L, L + G, 1),
        (G + L, G + S, 0.5),
        (G, G + L, 2),
        (2 * G, G + 2, 1),
        (exp(G + L), exp(G), 1),
    ],
)
def test_edit_distances_worked_by_hand(a, b, distance):
    assert Shapes([a, b]).distances_to(0).tolist() == [0, distance]


def test_edit_distances_equal_the_recursive_definition():
    def category(node):
        return Polynomial if type(node) is Linear else type(node)

    def recursive(a, b):
        pairs = zip_longest(getattr(a, "children", ()), getattr(b, "children", ()))
        return (category(a) is not category(b)) + sum(recursive(*pair) for pair in pairs) / 2

    rng, trees = np.random.default_rng(0), [G, L, P, S]
    for _ in range(20):
        a, b = (trees[index] for index in rng.integers(len(trees), size=2))
        trees.append([Sum(a, b), Product(a, b), 2 * a, a + 1, exp(a)][rng.integers(5)])
    shapes = Shapes(trees)
    assert shapes.distances() == pytest.approx(np.array([[recursive(a, b) for b in trees] for a in trees]))
    assert shapes.lengths.tolist() == [tree.size for tree in trees]


def test_bins_are_a_hundredth_wide_and_the_last_takes_the_rest():
    errors = np.array([0.28, 0.289, 0.29, 0.299, 0.0, 0.995, 7.0, np.inf])
    assert bin_shares(errors, 3).tolist() == [1 / 8, 2 / 8, 2 / 8, 3 / 8]


def test_entropy():
    assert entropy(np.array([0.5, 0.25, 0.25])) == pytest.approx(1.5 * np.log(2))
    assert entropy(np.array([1.0])) == 0


def test_sharing_penalises_crowds_whatever_the_sign_of_the_error():
    distances = Shapes([G + L, G + L, G + S, S]).distances()
    assert shared_errors(np.full(4, 0.1), distances, 1.0) == pytest.approx([0.275, 0.275, 0.25, 0.1])
    assert shared_errors(np.full(4, -1.0), distances, 0.5) == pytest.approx([-0.5, -0.5, -1, -1])


@pytest.mark.parametrize(
    ("entropies", "mean_errors", "factor"),
    [
        ((2, 1.5), (0.3, 0.2), 1),
        ((2, 0.5), (0.3, 0.2), 4),
        ((2, 2), (0.3, 0.4), 0.75),
        ((2, 0.5), (0.3, 0.4), 3),
        ((2, 0), (0, 0.4), 2),
        ((0, 0), (0.3, np.inf), 1),
    ],
)
def test_the_sharing_factor_adapts(entropies, mean_errors, factor):
    assert adapted_factor(1.0, entropies, mean_errors, 0.5) == pytest.approx(factor)
