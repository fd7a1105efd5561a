import numpy as np
import pytest

from evokern.search._selection import roulette, selection_scheme, tournament


def frequencies(scheme, scores, draws=6000):
    rng = np.random.default_rng(0)
    return np.bincount([scheme(np.array(scores, float), rng) for _ in range(draws)], minlength=len(scores)) / draws


def test_a_tournament_of_two_picks_by_rank():
    shares = frequencies(lambda scores, rng: tournament(scores, rng, 2), [0.2, np.inf, 0.1])
    assert shares == pytest.approx([3 / 9, 1 / 9, 5 / 9], abs=0.02)


@pytest.mark.parametrize(
    ("scores", "odds"),
    [
        ([1, 2, 4, np.inf], [4, 2, 1, 0]),
        ([0, 1, 0], [1, 0, 1]),
        ([np.inf, np.inf], [1, 1]),
        ([-0.9, 0.5, -0.1, np.inf], [6, 2, 3, 0]),
    ],
)
def test_roulette_odds(scores, odds):
    shares = frequencies(roulette, scores)
    assert shares == pytest.approx(np.divide(odds, sum(odds)), abs=0.02)
    assert not shares[np.equal(odds, 0)].any()


@pytest.mark.parametrize("index", [-1, 2, 0.5, None])
def test_a_users_scheme_must_return_an_index(index):
    with pytest.raises(ValueError, match="index from 0 to 1"):
        selection_scheme(lambda scores, rng: index, 2)(np.ones(2), np.random.default_rng(0))
