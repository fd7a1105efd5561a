"""The analysis of variance of the polynomial that a design supports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular
from scipy.special import fdtrc, stdtrit

from evokern._explaining.classical.terms import MIXTURE, MOST_COEFFICIENTS, Factors, Polynomial, Term
from evokern._explaining.mixtures import mixture_in
from evokern._explaining.naming import column_names, listed
from evokern._model.model import Model
from evokern._model.runs import Observed, observed
from evokern._tables.table import ORDERED, STRINGS
from evokern._typing import Floats

LEVEL = 0.05

_GROUPS = ("blends of two parts", "pairs", "squares", "pairs with a factor of several levels")
_FEWEST_CONTRASTS = 7  # for their median to stand for the noise
_MOST_RUNS, _MOST_ROWS = 500, 70  # of a table that is shown unasked
_ROUNDING = 1e-28  # a mean square, of targets that are at most 1
_MOST_CROSSED = 8  # factors, whose every interaction is then tried


class NoTable(ValueError):
    """The runs support no polynomial."""


class Row(NamedTuple):
    term: str
    coefficient: float = np.nan
    df: int = 0
    sum_sq: float = np.nan
    F: float = np.nan
    p: float = np.nan
    aliases: tuple[str, ...] = ()


class Contrasts(NamedTuple):
    """All the effects of an unreplicated two-level design: each is the change from a term's -1 to its 1."""

    terms: list[Term]
    effects: Floats

    @property
    def error(self) -> float:
        """Lenth's pseudo standard error."""
        sizes = np.abs(self.effects)
        return float(1.5 * np.median(sizes[sizes <= 2.5 * 1.5 * np.median(sizes)]))

    @property
    def margin(self) -> float:
        return self.error * float(stdtrit(len(self.effects) / 3, 1 - LEVEL / 2))


@dataclass(frozen=True, eq=False)
class Analysis:
    polynomial: Polynomial
    rows: list[Row]
    p_values: dict[Term, float]
    summary: dict[str, float]
    contrasts: Contrasts | None
    notes: list[str]

    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.rows).set_index("term")
        frame.attrs = self.summary | {"notes": self.notes}
        return frame

    def remarks(self) -> list[str]:
        """What a reader of the table must know, in sentences."""
        labels = {"r2": "R² is", "adjusted_r2": "adjusted R² is", "predicted_r2": "with each run held out, R² is"}
        known = [f"{label} {self.summary[key]:.3f}" for key, label in labels.items() if np.isfinite(self.summary[key])]
        sentences = ["; ".join(known) + "."] if known else []
        if self.polynomial.is_saturated:
            sentences = ["The design is saturated: its terms use up every run, so none is left for an F test."]
            if self.contrasts:
                large = [term.name for term, is_large in self.is_significant.items() if is_large]
                sentences.append(f"By Lenth's method, these stand out from the noise: {', '.join(large) or 'none'}.")
        elif self.rows[-2].p < LEVEL and self.rows[-1].term == "pure error":
            sentences.append("The lack of fit is significant: the polynomial misses more than the replicates scatter.")
        elif np.isnan(list(self.p_values.values())).all():
            sentences.append("The polynomial fits exactly, so there is no noise to test its terms against.")
        if "intercept" in self.summary:
            sentences.append(f"The intercept is {self.summary['intercept']:.5g}.")
        else:
            sentences.append("The mixture is in Scheffé's form: its parts are proportions, and there is no intercept.")
        return sentences + self.notes

    @property
    def is_significant(self) -> dict[Term, bool]:
        """By the F test, or without a residual, by Lenth's margin. A term that neither can judge is absent."""
        if self.polynomial.is_saturated and (found := self.contrasts):
            return dict(zip(found.terms, (np.abs(found.effects) > found.margin).tolist(), strict=True))
        return {term: p < LEVEL for term, p in self.p_values.items() if not np.isnan(p)}


def analysis_of(model: Model, target: int) -> Analysis:
    given, names = observed(model, target), column_names(model)
    table = given.table
    usable = np.flatnonzero(np.isin(table.kinds, (*ORDERED, "category")))
    kept = np.flatnonzero(~np.isnan(table.values[:, usable]).any(axis=1))
    if len(kept) < 2:
        raise NoTable("The classical table needs runs with a value for every factor, and there are fewer than two.")
    runs = Observed(table.take(kept), given.values[kept], given.weights[kept] / given.weights[kept].mean())
    factors = Factors.of(runs.table, names, mixture_in(runs.table))
    polynomial, notes = _supported(factors, len(kept))
    if len(kept) < len(table):
        notes.append(f"It leaves out the runs with a gap in a factor: {len(table) - len(kept):,} of {len(table):,}.")
    if texts := [name for name, kind in zip(names, table.kinds, strict=True) if kind in STRINGS]:
        notes.append(f"It leaves out the text in {listed(texts)}.")
    unit = float(2.0 ** np.frexp(np.abs(runs.values).max())[1])  # squares of extreme targets would overflow
    fit = _Fit(polynomial, runs._replace(values=runs.values / unit))
    rows = {term: fit.row(term) for term in polynomial.terms}
    settings = np.unique(runs.table.values[:, usable], axis=0, return_inverse=True)[1].ravel()
    lines = [line for term, row in rows.items() for line in (row, *fit.parts(term, factors.parts))]
    summary = fit.summary() | ({} if factors.parts else {"intercept": unit * float(fit.coefficients[0])})
    p_values = {term: row.p for term, row in rows.items()}
    contrasts = _contrasts(polynomial, factors, runs)
    lines += fit.errors(settings)
    lines = [row._replace(coefficient=unit * row.coefficient, sum_sq=unit * (unit * row.sum_sq)) for row in lines]
    return Analysis(polynomial, lines, p_values, summary, contrasts, notes)


def analyses_of(model: Model) -> list[Analysis]:
    """One for each target, where the table is a design: few enough runs and terms to read. Else none."""
    if model.classes is not None or len(model.blend.actual) > _MOST_RUNS:
        return []
    try:
        found = [analysis_of(model, target) for target in range(model.width)]
    except NoTable:
        return []
    return found if all(len(each.rows) <= _MOST_ROWS for each in found) else []


def _supported(factors: Factors, n_runs: int) -> tuple[Polynomial, list[str]]:
    """The main effects, and each group of higher terms that can be both estimated and tested. Notes say what is not."""
    mains, lost, omitted = factors.mains(), list[str](), list[str]()
    needed = 1 + sum(term.df for term in mains)
    if not mains:
        raise NoTable("The classical table needs a number or a category that varies, and there is none.")
    if needed > min(n_runs, MOST_COEFFICIENTS):
        limit = f"there are {n_runs:,} runs" if needed > n_runs else f"it takes at most {MOST_COEFFICIENTS}"
        raise NoTable(f"The classical table needs {needed:,} coefficients for the main effects alone, and {limit}.")
    polynomial = Polynomial(
        sum((part.columns for part in factors.parts), np.full((n_runs, 1), 1.0 * (not factors.parts)))
    )
    for term in mains:
        if wider := polynomial.extended([term]):
            polynomial = wider
        else:
            lost.append(term.name)
    for name, group in zip(_GROUPS, factors.second_order(), strict=True):
        wider = polynomial.extended(group)
        if wider and (not wider.is_saturated or wider.is_orthogonal or wider.terms == polynomial.terms):
            polynomial = wider
        else:
            omitted.append(name)
    notes = [f"It leaves out {listed(lost)}, which these runs cannot tell from the other factors."] if lost else []
    if omitted:
        notes.append(
            f"It leaves out {' and '.join(omitted)}, because these runs cannot separate and test them all. Any that"
            " are real may distort the terms that it has."
        )
    return polynomial, notes


def _contrasts(polynomial: Polynomial, factors: Factors, runs: Observed) -> Contrasts | None:
    orders = range(3, len(factors.others) + 1) if len(factors.others) <= _MOST_CROSSED else ()
    if np.ptp(runs.weights) or not polynomial.is_orthogonal:
        return None
    for term in (term for order in orders for term in factors.interactions(order)):
        polynomial = polynomial if polynomial.is_saturated else polynomial.extended([term]) or polynomial
    terms = [term for term in polynomial.terms if term.df == 1]
    if not (polynomial.is_saturated and polynomial.is_orthogonal) or len(terms) < _FEWEST_CONTRASTS:
        return None
    return Contrasts(terms, np.array([2 * term.columns[:, 0] @ runs.values for term in terms]) / len(runs.values))


class _Fit:
    """Weighted least squares. Each term is tested by what leaving it out would cost, against the whole residual."""

    def __init__(self, polynomial: Polynomial, runs: Observed) -> None:
        self._polynomial, self._runs, roots = polynomial, runs, np.sqrt(runs.weights)
        matrix = polynomial.matrix
        basis, triangle = np.linalg.qr(matrix * roots[:, None])
        self._inverse = solve_triangular(triangle, np.eye(len(triangle)))
        self.coefficients = self._inverse @ (basis.T @ (roots * runs.values))
        self._residuals, self._leverages = roots * (runs.values - matrix @ self.coefficients), (basis**2).sum(axis=1)
        self._df = len(matrix) - len(triangle)
        self._sum_sq = float(self._residuals @ self._residuals) if self._df else 0.0
        ends = np.cumsum([1, *(term.df for term in polynomial.terms)])
        self._places = dict(zip(polynomial.terms, map(slice, ends, ends[1:]), strict=True))

    def row(self, term: Term) -> Row:
        own, root = self.coefficients[self._places[term]], self._inverse[self._places[term]]
        sum_sq = float(own @ np.linalg.solve(root @ root.T, own))
        coefficient = own[0] if term.df == 1 and term.name != MIXTURE else np.nan
        aliases = tuple(alias.name for alias in self._polynomial.aliases.get(term, ()))
        return Row(term.name, coefficient, term.df, sum_sq, *_tested(sum_sq, term.df, self._sum_sq, self._df), aliases)

    def parts(self, term: Term, parts: list[Term]) -> Iterator[Row]:
        """Scheffé's linear coefficients, each the response of a pure part. That one is 0 is no hypothesis to test."""
        if parts and term.name == MIXTURE:
            own = self.coefficients[self._places[term]]
            for part, departure in zip(parts, [-own.sum(), *own], strict=True):
                yield Row(part.name, self.coefficients[0] + departure)

    def errors(self, settings: np.ndarray) -> list[Row]:
        _, values, weights = self._runs
        means = np.bincount(settings, weights * values) / np.bincount(settings, weights)
        pure, df = float(weights @ (values - means[settings]) ** 2), len(values) - len(means)
        if not 0 < df < self._df:
            return [Row("residual", df=self._df, sum_sq=self._sum_sq)]
        lack = max(self._sum_sq - pure, 0.0)
        return [
            Row("lack of fit", np.nan, self._df - df, lack, *_tested(lack, self._df - df, pure, df)),
            Row("pure error", df=df, sum_sq=pure),
        ]

    def summary(self) -> dict[str, float]:
        _, values, weights = self._runs
        total = weights @ (values - np.average(values, weights=weights)) ** 2 or np.nan
        can_omit = self._leverages.max() < 1 - 1e-9
        press = np.sum((self._residuals / (1 - self._leverages)) ** 2) if can_omit else np.nan
        return {
            "runs": len(values),
            "r2": float(1 - self._sum_sq / total),
            "adjusted_r2": float(1 - self._sum_sq / (self._df or np.nan) / total * (len(values) - 1)),
            "predicted_r2": float(1 - press / total),
        }


def _tested(sum_sq: float, df: int, error: float, error_df: int) -> tuple[float, float]:
    if error <= _ROUNDING * error_df:
        return np.nan, np.nan
    ratio = sum_sq / df / (error / error_df)
    return ratio, float(fdtrc(df, error_df, ratio))
