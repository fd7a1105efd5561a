"""The search for an equation, guided by what the kernel model has learned. It runs when one is first asked for."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from evokern._explaining.effects import effects_of
from evokern._explaining.importance import importances, used_positions
from evokern._explaining.laws import is_kernel_idle, law_as_equation
from evokern._explaining.naming import column_names, listed, target_names
from evokern._explaining.outputs import Outputs
from evokern._explaining.verdict import verdict_of
from evokern._expressions.tree import Column, Level
from evokern._gp.sampling import subsample
from evokern._laws.finding import Finding, Guide, find_equation
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._tables.cells import TRUTH

_MOST_COLUMNS, _MOST_LEVELS, _MOST_ROWS = 9, 8, 1000
_IDLE = 1e-4  # a column with less of the predictions' variance is left out, unless they are more exact than that
_MOST_SHOWN = 4  # targets, since each search takes seconds

_KNOWN: WeakKeyDictionary[Model, dict[int, Finding]] = WeakKeyDictionary()  # so that reading leaves a model unchanged


def equation_of(model: Model, target: int) -> Finding:
    if target not in (known := _KNOWN.setdefault(model, {})):
        with one_blas_thread():
            known[target] = _finding(model, target)
    return known[target]


def shown_equations(model: Model, may_search: bool = True) -> dict[str, Finding]:
    """By the target's name: those of the first few targets, and any others that were asked for before."""
    if model.classes is not None or is_kernel_idle(model):  # a law is shown by itself
        return {}
    targets = {*range(min(model.width, _MOST_SHOWN) * may_search), *_KNOWN.get(model, ())}
    return {
        target_names(model)[target]: _with_omissions(model, equation_of(model, target)) for target in sorted(targets)
    }


def _with_omissions(model: Model, finding: Finding) -> Finding:
    """Beside the effects, an equation must not seem to deny one. Those of several targets are not told apart."""
    if not finding.equation or model.width > 1:
        return finding
    used = {each.position for each in finding.equation.law.find(Column)}
    real = [each for each in effects_of(model) if each.verdict == "real" and len(each.positions) == 1]
    lacking = [each.positions[0] for each in real if used.isdisjoint(sum(each.aliases, each.positions))]
    if not lacking:
        return finding
    names = listed([column_names(model)[j] for j in lacking])
    return replace(finding, remark=f"It leaves out the real effect of {names}. {finding.remark}")


def _finding(model: Model, target: int) -> Finding:
    if isinstance(model, Linked):
        if model.borrowings[:, target].any():
            return Finding(None, "This target borrows from others, and has no model of its own to compare with.")
        return equation_of(model.parts[target], 0)
    verdict = verdict_of(model)
    if is_kernel_idle(model) and verdict.found:
        return Finding(law_as_equation(model), "It is the law that was given.")
    if not verdict.found or not verdict.skills[target] > 0:
        return Finding(None, "The model found nothing to describe.")
    if not (sources := _sources(model, min(_IDLE, 1 - verdict.skills[target]))):
        usable = "numbers without gaps or a few levels, under a name without line breaks"
        return Finding(None, f"None of the columns that matter has {usable}.")
    groups = [set(used_positions([leaf], model.statistics)) for leaf in model.best.candidate.kernel.leaves()]
    error = float(Outputs(model).units[target] * np.sqrt(verdict.errors[target]))
    return find_equation(subsample(model.problem, _MOST_ROWS), target, Guide(sources, groups, error, verdict.count))


def _sources(model: Model, least_share: float) -> list[Column | Level]:
    """Each has its name as `DataFrame.eval` reads it. A category's commonest level needs no term."""
    table, shares, sources = model.problem.inputs.table, importances(model.blend), list[list[Column | Level]]()
    for position in np.argsort(-shares, kind="stable").tolist():
        column, values = (
            Column(table.names[position] if table.names else f"x{position}", position),
            table.values[:, position],
        )
        if shares[position] <= least_share or not column.name.isprintable() or np.isnan(values).any():
            continue
        if table.kinds[position] == "number":
            sources.append([column])
        elif table.kinds[position] == "category" and len(counts := np.bincount(values.astype(int))) <= _MOST_LEVELS:
            names, form = model.schema.levels[position], (model.schema.forms or ("",) * len(shares))[position]
            codes = [code for code in np.argsort(-counts, kind="stable")[1:].tolist() if counts[code]]
            sources.append([Level(column, code, _label(names[code], form)) for code in codes if names[code]])
    return [source for own in sources[:_MOST_COLUMNS] for source in own]


def _label(name: str, form: str) -> str | float:
    """A level as it stands in the user's frame."""
    if form != "numbers":
        return name
    try:
        return bool(TRUTH[name.lower()]) if name.lower() in TRUTH else float(name)
    except ValueError:
        return name
