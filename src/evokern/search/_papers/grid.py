"""The tuned standard kernels of Scardapane et al. (2014)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evokern._gp.candidate import Candidate, Result
from evokern.kernels import Gaussian, Kernel, Linear, Polynomial
from evokern.search._base import Conventions, Search, State, Survey
from evokern.search._options import chosen_names, listed, positive_numbers

CONVENTIONS_2014 = Conventions(scaling="minmax", fit_intercept="mean", folds=3, classification_metric="error_rate")

FAMILIES = ("gaussian", "polynomial", "linear")
POWERS_OF_TWO = tuple(2.0**exponent for exponent in range(-5, 11))
RIDGES = tuple(1 / C for C in POWERS_OF_TWO)


def gaussian(gamma: float) -> Gaussian:
    """exp(-gamma r^2)."""
    return Gaussian(width=(2 * gamma) ** -0.5)


@dataclass(kw_only=True, repr=False, eq=False)
class GridSearch(Search):
    """The best standard kernel on a grid: the baselines RN-G, RN-P and RN-L of Scardapane et al. (2014).

    Parameters
    ----------
    families
        One or more of "gaussian", "polynomial" and "linear".
    gammas
        Of the Gaussian exp(-gamma r^2); 2^-5 to 2^10.
    degrees
        Of the homogeneous polynomial; 2 to 15.
    alphas
        The ridges, 1 / C for the paper's C from 2^-5 to 2^10.
    """

    _conventions = CONVENTIONS_2014
    generations = 1

    families: str | Sequence[str] = FAMILIES
    gammas: Sequence[float] = POWERS_OF_TWO
    degrees: Sequence[int] = tuple(range(2, 16))
    alphas: Sequence[float] = RIDGES

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        survey.resolve(self._candidates()[0].kernel)
        return {"done": False}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        return [] if state["done"] else self._candidates()

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        state["done"] = True
        return {}

    def _candidates(self) -> list[Candidate]:
        alphas = self._alphas()
        return [Candidate(kernel, alphas) for family in self._families() for kernel in family]

    def _alphas(self) -> tuple[float, ...]:
        return positive_numbers("alphas", self.alphas)

    def _families(self) -> list[list[Kernel]]:
        kernels: dict[str, list[Kernel]] = {
            "gaussian": [gaussian(gamma) for gamma in positive_numbers("gammas", self.gammas)],
            "polynomial": [Polynomial(degree=degree) for degree in listed(self.degrees)],
            "linear": [Linear()],
        }
        if not kernels["polynomial"]:
            raise ValueError("degrees is empty.")
        return [kernels[name] for name in chosen_names("families", self.families, FAMILIES)]

    def _family_winners(self, results: list[Result]) -> list[Result]:
        """The best result of each family that has a solvable member."""
        winners, start = [], 0
        for family in self._families():
            winners += sorted(results[start : start + len(family)], key=lambda result: result.score)[:1]
            start += len(family)
        return [winner for winner in winners if winner.score < np.inf]
