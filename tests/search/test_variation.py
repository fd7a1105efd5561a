"""Properties of the default search's operators, on lineages in which each child is the next parent."""

import numpy as np
import pandas as pd
import pytest

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.validation import Validation
from evokern._tables.schema import Schema
from evokern.kernels import parse
from evokern.kernels._gram import cross_gram
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.search._auto import variation
from evokern.search._auto.breeding import Breeding
from evokern.search._auto.genome import to_kernel, to_terms
from evokern.search._auto.palette import Palette
from evokern.search._auto.seeds import seeds
from evokern.search._survey import survey

ROWS, ROUNDS = 40, 3


def mixed(rng):
    X = pd.DataFrame({"dose": rng.lognormal(size=ROWS), "heat": rng.uniform(1, 9, ROWS), "tilt": rng.normal(size=ROWS)})
    X = X.assign(gappy=np.where(rng.random(ROWS) < 0.2, np.nan, rng.uniform(1, 2, ROWS)))
    X = X.assign(solvent=rng.choice(["oil", "water", "ether"], ROWS), stirred=rng.random(ROWS) < 0.5)
    return X, X.dose * X.heat + np.exp(X.tilt) + X.stirred


def spectra(rng):
    X = pd.DataFrame(rng.normal(size=(ROWS, 60)).cumsum(axis=1)[:, 30:]).add_prefix("nm")
    return X, X.nm20 - X.nm5


def lineage(table, rng):
    """Yields each operator with the parent that it was given and the child that it made."""
    X, y = table(rng)
    rows = Schema.infer(X, None).encode(X)
    inputs = Inputs(rows, Statistics.learn(rows, np.ones(ROWS)))
    problem = Problem(inputs, y.to_numpy(float)[:, None], np.ones(ROWS), Validation(ROWS))
    palette, score = Palette.of(survey(problem, "auto", "auto"), None), Scorer(problem)
    parents = [score(Candidate(to_kernel(terms), tuning_steps=1)) for terms, _ in seeds(palette)][:8]
    for operator in list(variation.OPERATORS) * ROUNDS:
        for index in rng.permutation(len(parents)):
            parent = parents[index]
            if terms := operator(Breeding(parent, parents[index - 1], palette, rng)):
                child = score(Candidate(to_kernel(terms), tuning_steps=1))
                yield operator, parent, terms, child, inputs
                if len(child.candidate.kernel.leaves()) < 4:
                    parents.append(child)
                break


@pytest.fixture(scope="module")
def moves():
    return [move for table in (mixed, spectra) for move in lineage(table, np.random.default_rng(0))]


def test_every_operator_applies_to_some_parent(moves):
    assert {operator for operator, *_ in moves} == set(variation.OPERATORS)


def test_every_child_is_a_covariance_that_can_be_tuned(moves):
    for operator, _, terms, child, inputs in moves:
        gram = cross_gram(to_kernel(terms)._resolve(inputs.statistics), inputs, inputs)
        assert np.linalg.eigvalsh(gram).min() > -1e-9 * gram.trace(), operator
        assert np.isfinite(child.score), operator


def test_every_child_survives_being_written_out(moves):
    for operator, _, terms, _, inputs in moves:
        kernel = to_kernel(terms)
        assert to_terms(kernel) == terms, operator
        written, read = (each._resolve(inputs.statistics) for each in (kernel, parse(str(kernel))))
        np.testing.assert_allclose(cross_gram(read, inputs, inputs), cross_gram(written, inputs, inputs), atol=1e-9)


def test_no_leaf_is_empty_or_reads_a_column_twice(moves):
    for operator, _, terms, *_ in moves:
        assert all(0 < len(leaf.columns) == len(set(leaf.columns)) for leaf in to_kernel(terms).leaves()), operator


@pytest.mark.parametrize(
    ("operator", "change"),
    [
        (variation.add_term, 1),
        (variation.add_trend, 1),
        (variation.divide, 1),
        (variation.drop_factor, -1),
        (variation.change_family, 0),
        (variation.rewarp, 0),
        (variation.add_column, 0),
        (variation.drop_column, 0),
    ],
)
def test_an_operator_adds_or_drops_the_leaves_that_it_says(moves, operator, change):
    counts = [
        len(to_kernel(terms).leaves()) - len(parent.candidate.kernel.leaves())
        for used, parent, terms, *_ in moves
        if used is operator
    ]
    assert set(counts) == {change}


def test_pruning_brings_in_no_column(moves):
    for operator, parent, terms, *_ in moves:
        if operator in (variation.prune, variation.drop_column, variation.drop_term, variation.drop_factor):
            assert set(to_kernel(terms).used_columns) <= set(parent.candidate.kernel.used_columns)
