"""Thousands of small terms, and the score test that says which of them an equation lacks, with no fitting."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from evokern._laws.forms import Factor, Form, Variable, applied, number, product, raised, times
from evokern._laws.least_squares import Runs
from evokern._laws.priors import form_nats, power_nats
from evokern._typing import Floats

_MOST_MONOMIALS, _HIGHEST_DEGREE = 1800, 6
_MOST_WAVES, _MOST_CYCLES = 700, 16
_KEPT = 8

Powers = tuple[tuple[int, int], ...]  # pairs of a variable's place and its power


class Atoms:
    """Products of whole powers, the lowest degrees first; squared differences; and waves along one column or two."""

    def __init__(self, variables: list[Variable], runs: Runs) -> None:
        self.variables, self.runs = variables, runs
        self.monomials: list[Powers] = []
        for degree in range(_HIGHEST_DEGREE + 1):
            if len(self.monomials) + len(more := list(_monomials(variables, degree))) > _MOST_MONOMIALS:
                break
            self.monomials += more
        values, naming = [self._values(each) for each in self.monomials], math.log(len(variables))
        nats = [sum(naming + power_nats(power) for _, power in each) for each in self.monomials]
        self.distances: list[Form] = []
        for a, b in combinations([each for each in variables if not each.is_level], 2):
            self.distances.append(raised(product(1.0, [Factor(a)]) + product(-b.unit / a.unit, [Factor(b)]), 2))
            values.append((runs.columns[a.place] - b.unit / a.unit * runs.columns[b.place]) ** 2)
            nats.append(form_nats(self.distances[-1], len(variables)))
        self.values, self.nats = np.array(values), np.array(nats)
        self.sizes = np.abs(self.values).mean(axis=1) + 1e-300
        self.waves = list(self._waves())
        angles = np.array([angle for *_, angle in self.waves]).reshape(-1, len(runs))
        self._monomial_test, self._wave_test = _Test(self.values), _Test(np.vstack([np.sin(angles), np.cos(angles)]))

    def monomial(self, index: int, coefficient: float = 1.0) -> Form:
        if index < len(self.monomials):
            return self._form(self.monomials[index], coefficient)
        return times(number(coefficient), self.distances[index - len(self.monomials)])

    def lacking(self, slopes: Floats, basis: Floats, residuals: Floats) -> list[tuple[int, float]]:
        """The monomials that gain most, with their coefficients, when added where the equation has these `slopes`.

        The columns of `basis` are orthonormal, and span what the equation's own numbers can already do.
        """
        shares, coefficients = self._monomial_test(slopes, basis, residuals)
        nats = len(residuals) / 2 * np.log1p(-shares) + self.nats
        return [(int(j), float(coefficients[j])) for j in np.argsort(np.where(shares > 0, nats, np.inf))[:_KEPT]]

    def lacking_waves(self, slopes: Floats, basis: Floats, residuals: Floats) -> list[Form]:
        shares, coefficients = (each.reshape(2, -1) for each in self._wave_test(slopes, basis, residuals))
        found = []
        for j in np.argsort(-shares.sum(axis=0))[: _KEPT // 2]:
            angle = tuple(term for powers, rate in self.waves[j][0] for term in self._form(powers, rate))
            wave = applied("sin", angle + number(math.atan2(coefficients[1, j], coefficients[0, j])))
            found.append(times(number(math.hypot(*coefficients[:, j])), wave))
        return found

    def _form(self, powers: Powers, coefficient: float) -> Form:
        return product(coefficient, [Factor(self.variables[j], float(power)) for j, power in powers])

    def _values(self, powers: Powers) -> Floats:
        return math.prod((self.runs.columns[j] ** power for j, power in powers), start=np.ones(len(self.runs)))

    def _waves(self) -> Iterator[tuple[list[tuple[Powers, float]], Floats]]:
        """The terms of each angle, and its values. A wave needs about six distinct values to a cycle."""
        numbers = [each for each in self.variables if not each.is_level]
        single: list[list[tuple[Powers, float]]] = [[(((each.place, 1),), 1.0)] for each in numbers]
        lines: list[list[tuple[Powers, float]]] = []
        for a, b in combinations(numbers, 2):
            lines += [[(((a.place, 1), (b.place, 1)), 1.0)], [(((a.place, 1),), a.unit), (((b.place, 1),), -b.unit)]]
            lines += [[(((c.place, 1), (d.place, -1)), 1.0)] for c, d in ((a, b), (b, a)) if d.is_positive]
        for line in [*single, *lines]:
            values = sum((rate * self._values(powers) for powers, rate in line), np.zeros(len(self.runs)))
            most = min(len(np.unique(values)) / 6, _MOST_CYCLES)
            most = most if line in single else min(most, _MOST_WAVES / len(lines) / 3)
            for cycles in np.arange(0.5, most, 1 / 3):
                rate = float(2 * np.pi * cycles / np.ptp(values))
                yield [(powers, own * rate) for powers, own in line], rate * values


class _Test:
    def __init__(self, values: Floats) -> None:
        self.values, self.squares = values, values**2

    def __call__(self, slopes: Floats, basis: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """For each row of values, the share of the residuals' squares that it would take away, and its coefficient."""
        along = self.values @ (slopes[:, None] * np.column_stack([residuals, basis]))
        whole = self.squares @ slopes**2
        new = whole - np.einsum("ij,ij->i", along[:, 1:], along[:, 1:])
        coefficients = np.where(new > 1e-11 * whole, along[:, 0] / new, 0.0)
        return np.nan_to_num(coefficients * along[:, 0] / (residuals @ residuals)).clip(0, 1 - 1e-12), coefficients


def _monomials(variables: list[Variable], degree: int) -> Iterator[Powers]:
    if not degree:
        yield ()
    for i, variable in enumerate(variables if degree else ()):
        for size in range(1, 2 if variable.is_level else min(degree, 4) + 1):
            for rest in _monomials(variables[i + 1 :], degree - size):
                for power in (size, -size) if variable.is_positive else (size,):
                    yield (variable.place, power), *rest
