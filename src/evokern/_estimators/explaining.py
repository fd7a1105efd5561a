"""What a fitted estimator can say about itself."""

from collections.abc import Callable
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._explaining.classical.comparing import comparison
from evokern._explaining.classical.table import analysis_of
from evokern._explaining.effects import NOTHING, effects_of
from evokern._explaining.equations import equation_of
from evokern._explaining.importance import importances
from evokern._explaining.laws import constants_of, is_kernel_idle
from evokern._explaining.levels import levels_of
from evokern._explaining.terms import Terms
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._runtime.warning import warn
from evokern._typing import Floats


class Explaining(KernelEstimator):
    """Everything here is computed on demand from the stored training rows."""

    @property
    def feature_importances_(self) -> Floats:
        """Each input column's share of the change in predictions when it is swapped between training rows.

        The shares of the mean squared change sum to 1, and a column that the model does not read has 0. They describe
        `predict` or `predict_proba`, the whole blend included, and are the same on every call.

        - They measure what the model uses, not what is true. Correlated columns split their credit in whatever way
          the kernel does, and an interaction counts for each of its columns.
        - They are estimates from 32 to 512 rows, fewer for a larger model. For more precision, or for the effect on
          test error, use `sklearn.inspection.permutation_importance`.
        - When columns are too many to swap one by one, those least correlated with the prediction are swapped in
          groups. A column that acts only through an interaction can then be missed.
        """
        check_is_fitted(self)
        return importances(self._model.blend)

    def describe_effects(self) -> pd.DataFrame:
        """The main effects and interactions in `predict` or `predict_proba`, largest first.

        - `columns`: a tuple of one, two or three labels;
        - `share`: of the prediction's variance as the columns vary independently, which is a Sobol index;
        - `share_low`, `share_high`: its 90% interval, which starts at 0 unless the effect is real;
        - `verdict`: "real" above a probability of 0.8, and else "unsure" or "noise";
        - `description`: the direction and the size, in the columns' and the target's units;
        - `probability`: that the effect exists, or one of its aliases does;
        - `size`: from where the effect is lowest to where it is highest, in the target's units or in probability;
        - `size_low`, `size_high`: its 90% interval;
        - `aliases`: the `columns` of the effects that these runs cannot tell from it.

        Aliases share one row, under the likeliest of them, and so do columns that move together. Several targets count
        equally, and the size and the words are about the target or class that moves most. Only the 24 most important
        columns are examined, and unlikely interactions under 0.1% are left out. The frame's `attrs["verdict"]` says how
        much of the target the model can predict, or that it found nothing.
        """
        check_is_fitted(self)
        model, labels = self._model, self._model.schema.labels or self._model.statistics.labels
        names = ["columns", "share", "share_low", "share_high", "verdict", "description"]
        rows = [
            (
                *(tuple(labels[j] for j in each.positions), each.share, each.low, each.high, each.verdict),
                *(each.description, each.probability, each.size, each.size_low, each.size_high),
                tuple(tuple(labels[j] for j in alias) for alias in each.aliases),
            )
            for each in effects_of(model)
        ]
        frame = pd.DataFrame(rows, columns=[*names, "probability", "size", "size_low", "size_high", "aliases"])
        frame.attrs["verdict"] = verdict_words(model, verdict_of(model))
        return frame

    @available_if(is_regressor)
    def describe_levels(self, column: Any) -> Any:
        """What each level of a category gives, or each value of a number that takes few.

        `column` is a name or a position. The frame is indexed by level:

        - `mean`: the prediction at that level, averaged over the runs' settings of the other columns;
        - `low`, `high`: its 90% interval;
        - `best`: the probability that this level's mean is the highest.

        Several targets give a list of frames.
        """
        check_is_fitted(self)
        frames = levels_of(self._model, self._model.statistics.position(column), column)
        return frames if len(frames) > 1 else frames[0]

    @available_if(is_regressor)
    def describe_equation(self) -> Any:
        """A short equation that predicts about as well as the model and holds a little beyond the runs, or None.

        The first call searches for it, which takes a few seconds. `X.eval(equation)` evaluates it, and it has as many
        digits as that takes. Columns without names are x0, x1, ... Several targets give a list. `evokern show` and the
        report say why there is none. A `law` that misses nothing is itself the equation.
        """
        check_is_fitted(self)
        found = [equation_of(self._model, target).equation for target in range(self._model.width)]
        equations = [equation and str(equation) for equation in found]
        for name in self._model.schema.names or ():
            # Python reads some letters of a name as others, such as the micro sign as the Greek mu.
            if name.isidentifier() and (read := normalize("NFKC", name)) != name and name in str(equations):
                warn(f"DataFrame.eval cannot find the column {name!r}. Rename it to {read!a} for that.")
        return equations if len(equations) > 1 else equations[0]

    @available_if(is_regressor)
    def describe_constants(self) -> Any:
        """The constants of `law`, in a frame indexed by name. `k[lot]` has a row for each level, such as `k[old]`.

        - `estimate`: by least squares, with the rows weighted by the noise that was learned and without outliers;
        - `std`: its standard error, which is infinite if other constants can make up for a change in it;
        - `low`, `high`: its 95% interval, from Student's t.

        With `noise="constant"` and `target_transform=None` they are those of ordinary least squares. They take the law
        as right, and the frame's `attrs["verdict"]` says whether it misses anything, and along which columns.
        """
        check_is_fitted(self)
        return constants_of(self._model)

    @available_if(is_regressor)
    def describe_anova(self) -> Any:
        """The classical table: least squares on the polynomial, up to a quadratic, that the training runs support.

        It is indexed by term, such as `a`, `a:b` or `a^2`, and ends with `lack of fit` and `pure error`, or `residual`.

        - `coefficient`: with each number coded from -1 at its least value to 1 at its greatest, and two levels as -1
          and 1 in alphabetical order; NaN for a term of several degrees of freedom;
        - `df`, `sum_sq`, `F`, `p`: of leaving that term alone out (type III), against the whole residual;
        - `aliases`: the terms that these runs cannot tell from it, with a minus sign where they oppose it.

        A column named "block" is a block. Columns with a constant sum are a mixture, which gets Scheffé's form. The
        frame's `attrs` hold the `intercept`, `runs`, `r2`, `adjusted_r2` and `predicted_r2`, `notes` on what is left
        out, and a `comparison` with `describe_effects`. Several targets give a list of frames.
        """
        check_is_fitted(self)
        analyses = [analysis_of(self._model, target) for target in range(self._model.width)]
        frames, sentences = [analysis.frame() for analysis in analyses], comparison(self._model, analyses)
        for frame in frames:
            frame.attrs["comparison"] = sentences
        return frames if len(frames) > 1 else frames[0]

    def describe_terms(self) -> pd.DataFrame:
        """A row for each additive term of `kernel_`: its `sentence`, its `share` of the variance and its `formula`.

        The share is of the sum of all terms' variances. Terms that read the same columns can trade parts of an effect.
        """
        check_is_fitted(self)
        terms, found = Terms.of(self._model), verdict_of(self._model).found and not is_kernel_idle(self._model)
        sentences = [terms.sentence(term) if found else NOTHING for term in range(len(terms.kernels))]
        columns = {"sentence": sentences, "share": terms.shares, "formula": list(map(str, terms.kernels))}
        return pd.DataFrame(columns).rename_axis("term")

    def predict_terms(self, X: Any) -> pd.DataFrame:
        """Predictions split into `baseline`, `term_0`, `term_1`, ..., numbered as in `describe_terms`.

        A model with a law has the law's value in a column `law`. An evolved model splits those of `best_estimator_`.
        Each term is centred on the training rows, and `baseline` takes the rest. Each row adds up to

        - `predict`, for a regression, before any `target_range` limits it;
        - `log(predict - floor)` under a log `target_transform`, with the floor in the result's `attrs["floor"]`,
          except far above the training targets;
        - `predict ** exponent` under a root or a power, with the exponent in `attrs["exponent"]`, up to twice the
          largest target and down to half the least;
        - `decision_function`, for two classes;
        - logits whose softmax is `predict_proba`, for more.

        With several targets or more than two classes, the columns have the target's position or the class on top.
        """
        table, terms = self._encode(X), Terms.of(self._model)
        parts = {"baseline": np.tile(terms.baseline, (len(table), 1))}
        parts |= {"law": terms.of_law(table)} if self._model.law else {}
        parts |= {f"term_{term}": terms.values(term, table) for term in range(len(terms.kernels))}
        values, columns = np.stack(list(parts.values()), axis=2), pd.Index(list(parts))
        if values.shape[1] > 1:
            columns = pd.MultiIndex.from_product([getattr(self, "classes_", range(values.shape[1])), columns])
        index = X.index if isinstance(X, pd.DataFrame) else None
        frame = pd.DataFrame(values.reshape(len(table), len(columns)), index, columns)
        if terms.floor is not None:
            frame.attrs["floor"] = terms.floor.item() if len(terms.floor) == 1 else terms.floor.tolist()
        if terms.exponent is not None:
            frame.attrs["exponent"] = terms.exponent
        return frame

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # an AttributeError under scikit-learn's display="text", which hides this too
        return self._summary_html if hasattr(self, "_model") else diagram

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}

    def _summary_html(self) -> str:
        from evokern._report.page import render_summary

        return render_summary(self)
