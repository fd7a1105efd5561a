"""A model's prediction as a sum of functions of one factor, of two and of a few triples, with the uncertainty of each.

    f(x) = constant + sum_i basis_i(x_i) a_i + sum_ij basis_i(x_i) B_ij basis_j(x_j) + the rest

Each basis is orthonormal, and starts with the shapes that the model itself takes along that factor, so a step or a
period needs no more terms than a line. The coefficients are least squares on quasi-random rows. That makes them linear
in f, and so their posterior follows from the members' in closed form.
"""

from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import ndtr
from scipy.stats import qmc

from evokern._explaining.factors import DRAWS, FEW_LEVELS, Factor
from evokern._explaining.outputs import Outputs
from evokern._tables.table import Table
from evokern._typing import Floats, Indices

BACKGROUNDS = 8  # rows along which each factor is varied to find its shapes

_MOST_SHAPES, _COSINES, _MOST_PRODUCTS = 5, 6, 240
_SHAPES_IN_TRIPLES = 2
_POSTERIOR_ROWS = 1024
_NEGLIGIBLE = 1e-9  # of the prediction's variance
_FAINT = 0.01  # of a factor's leading shape. The products of a fainter one would mostly fit what the expansion omits


class Pair(NamedTuple):
    """Where two factors are correlated, a sum of functions of each imitates part of their products."""

    coefficients: Floats  # (1 + DRAWS, leading functions of one, of the other, outputs)
    additive: Floats  # that part of each product, in the two bases; (functions, products)
    root: Floats  # of the covariance of what is left; (products, products)


@dataclass(frozen=True, eq=False)
class Expansion:
    """The coefficients' first axis is that of `Factor.weights`: the estimate, and then plausible alternatives."""

    bases: list[Floats]  # (levels, functions)
    mains: list[Floats]  # (1 + DRAWS, functions, outputs)
    pairs: dict[tuple[int, int], Pair]
    triples: dict[tuple[int, ...], Floats]  # (1 + DRAWS, leading functions of each..., outputs)
    rest: float  # the variance that they leave
    members: Indices  # from whose posterior each alternative was drawn


def expand(
    outputs: Outputs,
    factors: list[Factor],
    correlations: Floats,
    rows: Table,
    triples: list[list[int]],
    rng: np.random.Generator,
) -> Expansion:
    """`rows` supply the columns that are in no factor, and their number is a power of 2.

    Far from its training rows a model only guesses, so the factors keep their `correlations`.
    """
    points = ndtr(qmc.MultivariateNormalQMC(np.zeros(len(factors)), correlations, seed=rng).random(len(rows)))
    levels = [factor.quantiles(shares) for factor, shares in zip(factors, points.T, strict=True)]
    for factor, own in zip(factors, levels, strict=True):
        rows = factor.placed(rows, own)
    by_member = outputs.of_members(rows)
    values = np.tensordot(outputs.weights, by_member, 1)
    least = _NEGLIGIBLE * values.var(axis=0).sum()
    backgrounds = rows.take(slice(BACKGROUNDS))
    bases, activities = zip(*(_basis(outputs, factor, backgrounds, least) for factor in factors), strict=True)

    products, columns = _likeliest_products(activities), [basis[own] for basis, own in zip(bases, levels, strict=True)]
    cubes = [np.einsum("ra,rb,rc->rabc", *(columns[i][:, :_SHAPES_IN_TRIPLES] for i in each)) for each in triples]
    singles = np.column_stack([np.ones(len(rows)), *columns])
    crossed = (columns[i][:, k] * columns[j][:, m] for i, k, j, m in products)
    design = np.column_stack([singles, *crossed, *(each.reshape(len(rows), -1) for each in cubes)])
    n_products = design.shape[1] - singles.shape[1]
    projection = _projection(design, n_products)
    of_members = projection @ by_member
    estimate = np.tensordot(outputs.weights, of_members, 1)
    rest = float(((values - design @ estimate) ** 2).sum() / (len(rows) - design.shape[1]))

    members = rng.choice(len(of_members), DRAWS, p=outputs.weights / outputs.weights.sum())
    draws = of_members[members]
    blur = rest / values.shape[1] * projection @ projection.T  # what the expansion leaves out acts as noise
    few = slice(_POSTERIOR_ROWS)
    for output, covariance in enumerate(outputs.covariances(rows.take(few), _projection(design[few], n_products))):
        variances, directions = np.linalg.eigh(covariance + blur)
        deviations = np.sqrt(np.maximum(variances, 0))
        draws[:, :, output] += (rng.standard_normal((DRAWS, len(deviations))) * deviations) @ directions.T

    coefficients = np.concatenate([estimate[None], draws])
    _, *mains, of_products = np.split(coefficients, np.cumsum([1, *(basis.shape[1] for basis in bases)]), axis=1)
    pairs: dict[tuple[int, int], Pair] = {}
    for place, (i, k, j, m) in enumerate(products):
        if (i, j) not in pairs:
            shape = len(activities[i]), len(activities[j])
            empty = np.zeros((1 + DRAWS, *shape, values.shape[1]))
            pairs[i, j] = Pair(empty, *_overlap(columns[i], columns[j], shape, correlations[i, j] != 0))
        pairs[i, j].coefficients[:, k, m] = of_products[:, place]
    parts = np.split(of_products, np.cumsum([len(products), *(each[0].size for each in cubes)]), axis=1)[1:]
    of_triples = {
        tuple(each): part.reshape(1 + DRAWS, *cube.shape[1:], -1)
        for each, cube, part in zip(triples, cubes, parts, strict=False)
    }
    return Expansion(list(bases), mains, pairs, of_triples, rest, members)


def _basis(outputs: Outputs, factor: Factor, backgrounds: Table, least: float) -> tuple[Floats, Floats]:
    """Also each of the model's shapes' activity: the variance of its coefficient as the other factors change."""
    weights, count = factor.weights[0], len(backgrounds)
    table = backgrounds.take(np.tile(np.arange(count), len(factor)))
    slices = outputs.of_blend(factor.placed(table, np.arange(len(factor)).repeat(count))).reshape(len(factor), -1)
    roots = np.sqrt(weights)[:, None]
    shapes, sizes, loadings = np.linalg.svd(roots * (slices - weights @ slices), full_matrices=False)
    kept = min(int((sizes**2 > max(least * count, 1e-24)).sum()), _MOST_SHAPES, len(factor) - 1)
    activity = (sizes[:, None] * loadings).reshape(len(sizes), count, -1)[:kept].var(axis=1).sum(axis=1)

    # Cosines stand for the shapes that the model does not take, but that the truth might.
    orders = np.arange(1, len(factor) if len(factor) <= FEW_LEVELS else 1 + _COSINES)
    cosines = np.cos(np.pi * np.outer(np.cumsum(weights) - weights / 2, orders))
    basis = np.linalg.qr(np.column_stack([roots, shapes[:, :kept], roots * cosines]))[0]
    return basis[:, 1:] / roots, np.where((activity > least) & (sizes[:kept] > _FAINT * sizes[0]), activity, 0.0)


def _likeliest_products(activities: tuple[Floats, ...]) -> list[tuple[int, int, int, int]]:
    """Shape k of factor i times shape m of factor j, as (i, k, j, m). A shape that interacts is active."""
    scored = [
        (-first * second, (i, k, j, m))
        for i, j in combinations(range(len(activities)), 2)
        for (k, first), (m, second) in product(enumerate(activities[i]), enumerate(activities[j]))
        if first and second
    ]
    return [places for _, places in sorted(scored)[:_MOST_PRODUCTS]]


def _overlap(first: Floats, second: Floats, shape: tuple[int, int], is_correlated: bool) -> tuple[Floats, Floats]:
    singles = np.column_stack([np.ones(len(first)), first, second])
    if not is_correlated:
        return np.zeros((singles.shape[1] - 1, shape[0] * shape[1])), np.eye(shape[0] * shape[1])
    products = (first[:, : shape[0], None] * second[:, None, : shape[1]]).reshape(len(first), -1)
    additive = _projection(singles, 0) @ products
    return additive[1:], np.linalg.qr(products - singles @ additive, mode="r") / np.sqrt(len(first))


def _projection(design: Floats, n_products: int) -> Floats:
    """From values to coefficients. Where no row has some pair of rare levels, the ridge favours the main effects."""
    ridge = np.repeat([1e-6, 1e-2], [design.shape[1] - n_products, n_products])
    return cho_solve(cho_factor(design.T @ design + np.diag(ridge)), design.T)
