"""`evokern show`, and the parts of it that `fit` ends with."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from evokern._cli.classical import classical_as_data, show_classical
from evokern._cli.display import INDENT, Display, figures, significant, words, write_json
from evokern._cli.findings import findings_as_data, law_as_data, show_findings, show_noise
from evokern._cli.messages import counted
from evokern._cli.stored import file_format
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.saving import load
from evokern._explaining.laws import is_kernel_idle
from evokern.kernels import Kernel, parse
from evokern.kernels._text.outline import outline, summands
from evokern.search._driver import ENDINGS

_BAR_LENGTH = 24


def run_show(path: Path, *, exact: bool, row: int, top: int, as_json: bool) -> None:
    if top < 1:
        raise ValueError(f"--top must be at least 1; got {top}.")
    model = load(path)
    kernel, alpha = _network_in(model, row)
    if as_json:
        facts = findings_as_data(model._model) | classical_as_data(model._model) | describe(model)
        facts |= {"kernel": str(kernel), "alpha": alpha, "relevance": _relevance(model)}
        write_json(facts | ({"optimistic_score": model.leaderboard_["score"].iloc[row]} if row else {}))
    elif exact:
        print(kernel)
    else:
        display = Display()
        display.paragraph(_purpose(model), style="dim")
        found = show_findings(display, model._model, top)
        show_classical(display, model._model)
        show_noise(display, model._model)
        if not row and (not found or is_kernel_idle(model._model)):
            return
        show_kernel(display, kernel, alpha, f"Kernel in row {row}" if row else "Best kernel", "rounded; see --exact")
        if isinstance(model, EvolvedKernel):
            show_search(display, model)
            _show_leaderboard(display, model, top)
        show_relevance(display, model, top)


def describe(model: Any) -> dict[str, Any]:
    """The model as JSON data, with exact formulas."""
    columns = file_format(model)
    facts = {
        "task": "classification" if is_classifier(model) else "regression",
        "targets": columns.targets,
        **({"classes": model.classes_} if is_classifier(model) else {}),
        "kinds": dict(zip(columns.inputs, model._model.schema.kinds, strict=True)),
        "kernel": str(model.kernel_),
        "alpha": model.alpha_,
        "solver": model.solver_,
        **law_as_data(model._model),
    }
    if not isinstance(model, EvolvedKernel):
        return facts
    return facts | {
        "optimistic_score": model.leaderboard_["score"].iloc[0],
        "generations": _so_far(model, "generation"),
        "stop_reason": model.stop_reason_,
        "leaderboard": model.leaderboard_.rename(columns={"score": "optimistic_score"}).to_dict("records"),
    }


def show_kernel(
    display: Display, kernel: Kernel, alpha: float, title: str = "Best kernel", remark: str = "rounded"
) -> None:
    display.heading(title, remark)
    for position, term in enumerate(summands(kernel)):
        display.paragraph(f"{term:.3}", first=f"{INDENT}{'+' if position else ' '} ", rest=INDENT * 4)
    display.paragraph(f"with the ridge alpha = {alpha:.3g}", first=INDENT)


def show_search(display: Display, model: EvolvedKernel) -> None:
    generations, members = _so_far(model, "generation"), len(model.ensemble_)
    effort = f", with {counted(generations, 'generation')} and {counted(_so_far(model, 'evaluations'), 'candidate')}"
    blend = f"Predictions blend {members} kernels" if members > 1 else "Predictions use one kernel"
    score = significant(model.leaderboard_["score"].iloc[0])
    display.heading("Search")
    for sentence in (
        f"It {ENDINGS[model.stop_reason_]}{effort if generations else ' in the first generation'}.",
        f"{blend}, fitted by the {model.solver_} solver.",
        f"The best kernel scores {score} (optimistic); lower is better.",
    ):
        display.paragraph(sentence, first=INDENT, rest=INDENT)
    display.footnote("These rows also chose the kernel. For the error on new rows, run `evokern evaluate`.")


def show_relevance(display: Display, model: Any, top: int) -> None:
    ranked = list(_relevance(model).items())
    block, largest = "█" if display.encoding.startswith("utf") else "#", ranked[0][1] or 1.0
    display.heading("Column relevance", f"{top} of {len(ranked)}" if len(ranked) > top else "")
    display.table(
        [words("column", shrink=True), figures("share"), words("")],
        ([name, f"{share:.1%}", block * round(_BAR_LENGTH * share / largest)] for name, share in ranked[:top]),
    )


def _show_leaderboard(display: Display, model: EvolvedKernel, top: int) -> None:
    board = model.leaderboard_
    display.heading("Leaderboard", f"{min(top, len(board))} of {counted(len(board), 'kernel')}; scores are optimistic")
    display.table(
        [figures("row"), figures("score"), figures("weight"), figures("size"), words("kernel", shrink=True)],
        (
            [
                row,
                significant(entry.score),
                f"{entry.weight:.0%}" if entry.weight else "",
                f"{entry.size}{'*' if entry.on_front else ' '}",
                outline(parse(entry.formula)),
            ]
            for row, entry in enumerate(board.head(top).itertuples())
        ),
        wrap=True,
    )
    display.footnote("* No kernel of this size or less scores better. To see a formula, use --row N.")


def _network_in(model: Any, row: int) -> tuple[Kernel, float]:
    if row == 0:
        return model.kernel_, model.alpha_
    count = len(model.leaderboard_) if isinstance(model, EvolvedKernel) else 1
    if not 0 <= row < count:
        raise ValueError(f"There is no row {row}: the model has {counted(count, 'kernel')}, numbered from 0.")
    entry = model.leaderboard_.iloc[row]
    return parse(entry["formula"]), entry["alpha"]


def _relevance(model: Any) -> dict[str, float]:
    """The most relevant column first."""
    names, shares = file_format(model).inputs, np.asarray(model.feature_importances_)
    return {names[position]: float(shares[position]) for position in np.argsort(-shares, kind="stable")}


def _so_far(model: EvolvedKernel, count: str) -> int:
    return int(model.history_[count].iloc[-1]) if len(model.history_) else 0


def _purpose(model: Any) -> str:
    columns = file_format(model)
    task = f"Classification ({len(model.classes_)} classes)" if is_classifier(model) else "Regression"
    targets = f" of {', '.join(map(repr, columns.targets))}" if columns.targets else ""
    return f"{task}{targets}, from {counted(len(columns.inputs), 'column')}."
