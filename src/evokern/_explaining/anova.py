"""The functional analysis of variance of a model: Sobol's, or where factors are correlated, Hooker's."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from evokern._explaining.dependence import inseparable, rank_correlations
from evokern._explaining.expansion import BACKGROUNDS, Expansion, expand
from evokern._explaining.factors import Factor, factor_of
from evokern._explaining.importance import BUDGET, importances, read_positions, row_cost
from evokern._explaining.outputs import Outputs
from evokern._fitting.repeats import settings_of
from evokern._model.census import Term
from evokern._model.model import Model
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Floats, Indices

MOST_FACTORS = 24
MOST_TWINS = 4  # more columns than this that move together are not well described by one of them

_SAMPLE_ROWS = 1000
_LIKELY_TRIPLE = 0.3
_FEWEST_LEVELS, _MOST_LEVELS = 32, 1024  # the latter for all factors together
_FEWEST_ROWS, _MOST_ROWS = 1024, 4096


@dataclass(frozen=True, eq=False)
class Component:
    """A main effect, a pair or a triple. The first axes are those of `Factor.weights`."""

    factors: tuple[Factor, ...]
    bases: tuple[Floats, ...]
    coefficients: Floats  # (1 + DRAWS, functions of each factor..., outputs)
    variances: Floats
    imprecision: float  # the variance of its estimated deviation, within a member
    agreed: float  # the part of that deviation which half of the blend's weight finds
    lent: tuple[Floats, ...] = ()  # the coefficients of what a pair has given up to each of its main effects

    @property
    def term(self) -> Term:
        return tuple(factor.lead for factor in self.factors)

    @property
    def terms(self) -> list[Term]:
        """`term`, and then the same with columns that move with one of its own."""
        twins = product(*(factor.positions[:MOST_TWINS].tolist() for factor in self.factors))
        return [self.term, *(tuple(sorted(each)) for each in list(twins)[1:])]


@dataclass(frozen=True, eq=False)
class Anova:
    components: list[Component]  # the main effects first
    total: Floats  # of all the variance, for each draw
    unread: list[Indices]  # sets of columns that the model ignores


def analyse(model: Model) -> Anova:
    rng, (table, weights) = np.random.default_rng(0), training_rows(model)
    sample = table.take(rng.permutation(len(table))[:_SAMPLE_ROWS])
    # Replicates would make every column split the rows alike, and chance correlations look certain.
    sample = sample.take(np.sort(np.unique(settings_of(sample), return_index=True)[1]))
    read, unread = _sets_of_columns(model, sample)
    if not read:
        return Anova([], np.ones(1), unread)
    affordable = BUDGET / sum(row_cost([each.network.kernel], each.network.centres) for each in model.blend.members) / 2
    n_levels = max(int(min(affordable / BACKGROUNDS, _MOST_LEVELS) / len(read)), _FEWEST_LEVELS)
    n_rows = 2 ** int(np.log2(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS)))
    factors = [factor_of(table, weights, positions, n_levels, rng) for positions in read]
    rows = table.take(rng.choice(len(table), n_rows, p=weights / weights.sum()))
    correlations = rank_correlations(sample.values[:, [factor.lead for factor in factors]])
    places = {factor.lead: place for place, factor in enumerate(factors)}
    triples = [term for term in model.census.triples(_LIKELY_TRIPLE) if set(term) <= set(places)]
    expansion = expand(
        Outputs(model), factors, correlations, rows, [[places[j] for j in each] for each in triples], rng
    )
    components = _components(factors, expansion)
    return Anova(components, expansion.rest + np.sum([each.variances for each in components], axis=0), unread)


def training_rows(model: Model) -> tuple[Table, Floats]:
    """With their weights."""
    return model.problem.inputs.table, model.problem.weights


def _sets_of_columns(model: Model, sample: Table) -> tuple[list[Indices], list[Indices]]:
    """Those that the model reads, each led by the column that matters most, and those that it does not."""
    statistics, kernels = model.statistics, [member.network.kernel for member in model.blend.members]
    transforms = {
        each for kernel in kernels for leaf in kernel.leaves() for _, each in leaf._select(statistics).transforms
    }
    sets = inseparable(sample, [each.positions(statistics) for each in transforms if each.count(statistics) > 1])
    is_used = np.isin(np.arange(len(sample.kinds)), read_positions(model.blend))
    read = [positions for positions in sets if is_used[positions].any()]
    if len(read) > MOST_FACTORS or any(len(positions) > 1 for positions in read):
        shares = importances(model.blend)
        leading = np.argsort([-shares[positions].sum() for positions in read], kind="stable")[:MOST_FACTORS]
        read = [read[j][np.argsort(-shares[read[j]], kind="stable")] for j in np.sort(leading)]
    return read, [each for each in sets if not is_used[each].any() and sample.kinds[each[0]] not in LEFT_OUT]


def _components(factors: list[Factor], expansion: Expansion) -> list[Component]:
    """Under other weights a basis is no longer centred, and part of each pair then belongs to its main effects."""
    means = [factor.weights @ basis for factor, basis in zip(factors, expansion.bases, strict=True)]
    covariances = [
        np.tensordot(factor.weights, basis[:, :, None] * basis[:, None], 1) - mean[:, :, None] * mean[:, None]
        for factor, basis, mean in zip(factors, expansion.bases, means, strict=True)
    ]
    mains, pairs = [coefficients.copy() for coefficients in expansion.mains], []
    for (i, j), (both, additive, root) in expansion.pairs.items():
        (k, m), flat = both.shape[1:3], both.reshape(len(both), -1, both.shape[3])
        lent, own = np.split(additive @ flat, [mains[i].shape[1]], axis=1), root @ flat
        mains[i] += lent[0]
        mains[j] += lent[1]
        mains[i][:, :k] += np.einsum("dkmo,dm->dko", both, means[j][:, :m])
        mains[j][:, :m] += np.einsum("dkmo,dk->dmo", both, means[i][:, :k])
        left = np.einsum("dlk,dkmo->dlmo", covariances[i][:, :k, :k], both)
        variances = np.maximum((left * (covariances[j][:, None, :m, :m] @ both)).sum(axis=(1, 2, 3)), 0)
        variances *= (own**2).sum(axis=(1, 2)) / np.maximum((flat**2).sum(axis=(1, 2)), 1e-300)
        bases, given = (expansion.bases[i][:, :k], expansion.bases[j][:, :m]), (lent[0][0], lent[1][0])
        pairs.append(
            Component((factors[i], factors[j]), bases, both, variances, *_doubts(own, expansion.members), given)
        )
    singles = []
    for factor, basis, own, covariance in zip(factors, expansion.bases, mains, covariances, strict=True):
        variances = np.maximum((own * (covariance @ own)).sum(axis=(1, 2)), 0)
        singles.append(Component((factor,), (basis,), own, variances, *_doubts(own, expansion.members)))
    for places, own in expansion.triples.items():
        three = tuple(expansion.bases[i][:, :count] for i, count in zip(places, own.shape[1:], strict=False))
        variances = (own**2).reshape(len(own), -1).sum(axis=1)
        pairs.append(
            Component(tuple(factors[i] for i in places), three, own, variances, *_doubts(own, expansion.members))
        )
    return singles + pairs


def _doubts(coefficients: Floats, members: Indices) -> tuple[float, float]:
    """`imprecision` and `agreed`, from the draws' sizes in the direction of the estimate."""
    flat = coefficients.reshape(len(coefficients), -1)
    size = np.linalg.norm(flat[0]) or 1.0
    sizes = flat[1:] @ flat[0] / size
    by_member = (np.bincount(members, sizes) / np.maximum(np.bincount(members), 1))[members]
    return float((sizes - by_member).var()), float(np.median(by_member) / size)
