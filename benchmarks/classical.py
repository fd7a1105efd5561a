"""The classical table against statsmodels: `python -m benchmarks.classical DATA`, on CSV files with a `target`."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from evokern import KernelNetworkRegressor

ERRORS = ["lack of fit", "pure error", "residual"]


def reference(X: pd.DataFrame, y: pd.Series, terms: pd.Index) -> pd.DataFrame:
    """What statsmodels makes of these terms."""
    is_mixture, levelled = "linear mixture" in terms, X.select_dtypes(exclude="number").columns
    numbers = X.drop(columns=levelled)
    coded = numbers if is_mixture else 2 * (numbers - numbers.min()) / (numbers.max() - numbers.min()) - 1
    data = coded.join(X[levelled].astype(object)).assign(
        y=y, setting=X.groupby(list(X)).ngroup().astype(str).astype(object)
    )

    def spelled(term: str) -> str:
        parts = [f"C({part}, Sum(0))" if part in levelled else part for part in term.split(":")]
        return f"I({term[:-2]} ** 2)" if term.endswith("^2") else ":".join(parts)

    names = {term: spelled(term) for term in terms if term not in [*ERRORS, "linear mixture"]}
    fit = ols(f"y ~ {int(not is_mixture)} + {' + '.join(names.values())}", data).fit()
    spans = {name: fit.model.data.model_spec.term_name_slices[name] for name in names.values()}
    rows = {"residual": {"df": fit.df_resid, "sum_sq": fit.ssr}}
    tests = {term: np.eye(len(fit.params))[spans[name]] for term, name in names.items()}
    for term, test in tests.items():
        rows[term] = {"coefficient": (test @ fit.params)[0] if len(test) == 1 else np.nan}
    if is_mixture:
        tests["linear mixture"] = np.diff(np.vstack([tests.pop(part) for part in X]), axis=0)
    for term, test in tests.items() if fit.df_resid else ():
        found = fit.f_test(test)
        sum_sq = found.fvalue * len(test) * fit.mse_resid
        rows[term] = rows.get(term, {}) | {"df": len(test), "sum_sq": sum_sq, "F": found.fvalue, "p": found.pvalue}
    if "pure error" in terms:
        lack = anova_lm(fit, ols("y ~ setting", data).fit()).iloc[1]
        rows["lack of fit"] = {"df": lack["df_diff"], "sum_sq": lack["ss_diff"], "F": lack["F"], "p": lack["Pr(>F)"]}
        rows["pure error"] = {"df": lack["df_resid"], "sum_sq": lack["ssr"]}
    return pd.DataFrame.from_dict(rows, orient="index").loc[terms]


def largest_gap(X: pd.DataFrame, y: pd.Series, table: pd.DataFrame) -> float:
    """Relative, or absolute for figures under 1. A figure that only statsmodels has is infinitely far off."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it divides by the zero degrees of freedom of a saturated design
        expected = reference(X, y, table.index)
    gaps = (table[expected.columns].fillna(np.inf) - expected).abs() / expected.abs().clip(lower=1)
    return float(gaps.max().max())


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.csv")):
        if ".later" not in path.suffixes:
            X = pd.read_csv(path)
            y = X.pop("target")
            table = KernelNetworkRegressor().fit(X, y).describe_anova()
            print(f"{path.stem:16} {len(table):3} rows, largest gap {largest_gap(X, y, table):.1e}")
