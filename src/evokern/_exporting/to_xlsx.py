"""A lowered model as a workbook of plain formulas: a row to type into, its results, and to their right the working."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from evokern import __version__
from evokern._exporting.formulas import CONSTANTS, ROW, Formulas, literal
from evokern._exporting.models import Input, Lowered
from evokern._lowering.interpreter import Interpreter
from evokern._typing import Floats

_MOST_COLUMNS, _MOST_ROWS = 16_384, 1_048_576  # of a worksheet
_EPOCH = 25_569  # 1970-01-01, in a spreadsheet's days
_INSIDE = "within the runs"
_ABOUT = (
    f"This model was exported by evokern {__version__}. It has no macros.",
    "Type settings into the yellow cells of the worksheet predict. They start as those of the first run.",
    "For more rows, select the whole of row 2 by clicking its number, and copy it to the rows below.",
    "The column check names each setting that lies outside the runs. Do not trust the prediction there.",
    "It judges one column at a time, so a combination that no run came near can still pass.",
    "A blank setting is taken as a gap. A level must be spelled as in the list.",
    "The worksheet constants holds the training rows, so share this file only with those who may see them.",
)


def printed(model: Lowered) -> bytes:
    headers = _headers(model)
    work = Formulas(start=len(model.inputs) + len(headers) + 2)
    lists = {place: work.listed(each.levels) for place, each in enumerate(model.inputs) if each.levels}
    read = work.placed(_read(each, _cell(place), lists.get(place), work) for place, each in enumerate(model.inputs))
    row = [read.entry(place) for place in range(read.length)]
    results, check = work.run(model.program, row), _check(model, row, work)
    _check_size(model, work)
    first = Interpreter.of(model.program)(model.rows[:1])[0].tolist()
    if model.classes:
        shares = f"{_cell(len(model.inputs) + 1)}:{_cell(len(model.inputs) + model.width)}"
        results.insert(0, f"INDEX({work.listed(model.classes)},1,MATCH(MAX({shares}),{shares},0))")
        first.insert(0, model.classes[int(np.argmax(first))])

    with Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet, about, constants = (book.add_worksheet(name) for name in ("predict", "about", CONSTANTS))
        bold, grey = book.add_format({"bold": True, "bottom": 1}), book.add_format({"font_color": "#8a94a1"})
        for place, name in enumerate([*(each.name for each in model.inputs), *headers, "check"]):
            sheet.write_string(0, place, name, bold)
            sheet.set_column(place, place, min(max(len(name) + 2, 12), 40) if place < work.start - 2 else 40)
        for place in range(len(model.inputs)):
            _write_input(book, sheet, model, place, lists.get(place))
        # Without the working, a row's results would be silently wrong.
        guard = f'IF(ISBLANK({_cell(work.start + len(work.cells) - 1)}),"copy the whole of row {ROW}",'
        for place, (formula, value) in enumerate(zip([*results, check], [*first, ""], strict=True), len(model.inputs)):
            sheet.write_formula(ROW - 1, place, f"={guard}{formula})", None, value)
        sheet.write_string(0, work.start, "The working: copy it down with the rest of the row", grey)
        for place, formula in enumerate(work.cells, work.start):
            sheet.write_formula(ROW - 1, place, f"={formula}", grey, "")  # with no stored value, it must be computed
        sheet.freeze_panes(1, 0)
        for line, sentence in enumerate(_ABOUT):
            about.write_string(line, 0, sentence)
        for line, values in enumerate(work.constants):
            for place, value in enumerate(values):
                (constants.write_string if isinstance(value, str) else constants.write_number)(line, place, value)
    return content.getvalue()


def _headers(model: Lowered) -> list[str]:
    if model.classes:
        return ["prediction", *(f"proba_{name}" for name in model.classes)]
    return [f"{output}_{name}" if model.width > 1 else output for output in model.outputs for name in model.targets]


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{ROW}"


def _read(column: Input, cell: str, levels: str | None, work: Formulas) -> str:
    if column.levels is None:
        number = f"{cell}-{_EPOCH}" if column.kind == "date" else f"{cell}+0"
    elif levels:  # MATCH would ignore case, and read * and ? as wildcards
        number = f'SUMPRODUCT(EXACT({levels},{cell}&"")*{work.listed(range(1, len(column.levels) + 1))})-1'
    else:
        number = "-1"
    return f'IF({cell}&""="",NA(),{number})'


def _check(model: Lowered, row: list[str], work: Formulas) -> str:
    """Each column adds its name to those before it, in a cell of its own, since one formula could grow too long."""
    names = '""'
    for place, is_outside in _outside(model, row):
        names = work.placed([f'{names}&IF({is_outside},", "&{xl_col_to_name(place)}$1,"")']).whole
    return f'IF({names}="","{_INSIDE}","outside the runs: "&MID({names},3,999))'


def _outside(model: Lowered, row: list[str]) -> Iterator[tuple[int, str]]:
    for place, (column, cell, values) in enumerate(zip(model.inputs, row, model.rows.T, strict=True)):
        if column.kind != "id" and len(seen := _present(values)):
            slack = 1e-9 * np.ptp(seen)
            tests = [f"{cell}<{literal(seen[0] - slack)}", f"{cell}>{literal(seen[-1] + slack)}"]
            if column.levels:  # a level may be known from its descriptors alone
                tests += [f"{cell}={code}" for code in np.setdiff1d(np.arange(seen[-1], dtype=int), seen)[:200]]
            yield place, f"IF(ISNA({cell}),{str(not np.isnan(values).any()).upper()},OR({','.join(tests)}))"


def _present(values: Floats) -> Floats:
    return np.unique(values[~np.isnan(values)])


def _check_size(model: Lowered, work: Formulas) -> None:
    columns = max([work.start + len(work.cells), *map(len, work.constants)])
    for needed, limit, unit in ((columns, _MOST_COLUMNS, "columns"), (len(work.constants), _MOST_ROWS - 1, "rows")):
        if needed > limit:
            advice = "Leave out the deviation, or fit" if "deviation" in model.outputs else "Fit"
            raise ValueError(
                f"This model needs {needed:,} {unit} in a workbook, and a worksheet has {limit:,}. {advice} with fewer"
                " members (ensemble_size) or centres (n_centers), or export it as .onnx or .c."
            )


def _write_input(book: Any, sheet: Any, model: Lowered, place: int, levels: str | None) -> None:
    column, value = model.inputs[place], model.rows[0, place]
    shown = "@" if column.levels is not None else "yyyy-mm-dd" if column.kind == "date" else "General"
    style = book.add_format({"bg_color": "#fff6d5", "num_format": shown})  # under "@", typing =1+1 gives that text
    if np.isnan(value):
        sheet.write_blank(ROW - 1, place, None, style)
    elif column.levels:
        sheet.write_string(ROW - 1, place, column.levels[int(value)], style)
    else:
        sheet.write_number(ROW - 1, place, value + _EPOCH * (column.kind == "date"), style)
    if levels:
        choice = {"validate": "list", "source": f"={levels}", "error_type": "warning"}
        sheet.data_validation(ROW - 1, place, _MOST_ROWS - 1, place, choice)
