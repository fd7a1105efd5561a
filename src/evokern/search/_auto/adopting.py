"""Formulas that were found under another reading of the table, as a first batch under this one."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from evokern._gp.candidate import Candidate
from evokern.kernels import Kernel, Leaf
from evokern.search._auto.genome import Term, to_kernel, to_terms
from evokern.search._auto.pruning import keeping
from evokern.search._base import Survey


def adopted(candidates: Iterable[Candidate], survey: Survey) -> list[Candidate]:
    """Each without the columns that its leaves cannot read now, and without the leaves that are left with none."""
    kept = []
    for candidate in candidates:
        terms = [
            Term(term.weight, factors)
            for term in to_terms(candidate.kernel)
            if (factors := tuple(own for factor in term.factors if (own := _trimmed(factor, survey)) is not None))
        ]
        if terms:
            kept.append(survey._permitted(replace(candidate, kernel=to_kernel(terms), cutoff=math.inf)))
    return kept


def _trimmed(kernel: Kernel, survey: Survey) -> Kernel | None:
    if not isinstance(kernel, Leaf) or not kernel.columns:
        return kernel if _is_readable(kernel, survey) else None
    is_kept = [_is_readable(keeping(kernel, alone), survey) for alone in np.eye(len(kernel.columns), dtype=bool)]
    return keeping(kernel, is_kept) if any(is_kept) else None


def _is_readable(kernel: Kernel, survey: Survey) -> bool:
    try:
        return set(survey.resolve(kernel).used_columns or ()) <= set(survey.columns)
    except ValueError:
        return False
