"""`evokern suggest`."""

import sys
import zipfile
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evokern._cli.campaigns.appending import Appender, remember
from evokern._cli.campaigns.memory import Memory, Plan
from evokern._cli.campaigns.replacing import check_replaceable
from evokern._cli.campaigns.settings import read_bounds, read_class, read_goal, read_tolerances, with_text_levels
from evokern._cli.campaigns.sheet import Sheet, rounded_predictions
from evokern._cli.campaigns.summary import Summary
from evokern._cli.files import check_destination, read, read_descriptors
from evokern._cli.learning.estimator import build_estimator, workers
from evokern._cli.learning.training import training_in
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions, MachineOptions
from evokern._cli.stored import file_format, inputs_for, remembered_file, with_targets
from evokern._cli.using.predicting import write_rows
from evokern._estimators.saving import load
from evokern._estimators.suggesting import campaign_of
from evokern._runtime.atomic import descriptor
from evokern._runtime.blas import one_blas_thread
from evokern._suggesting.request import Request, with_predictions
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.writing import check_output
from evokern._tables.names import find_column


def run_suggest(
    source: str | None, typed: Plan, machine: MachineOptions, *, output: Path | None, append: bool, quiet: bool
) -> None:
    if append and (source in (None, "-") or _is_model(str(source)) or output is not None):
        raise ValueError("--append adds rows to the sheet of runs. Name that file, and leave out --output.")
    if append and not Path(str(source)).exists():
        source, output = None, Path(str(source))
    output = None if str(output) == "-" else output
    memory = Memory.read(Path(source or ""))
    plan = memory.completed(typed)
    check_output(output)
    check_destination(output, source, plan.region.candidates, plan.region.pending, plan.region.failed)
    if (count := 1 if plan.n is None else plan.n) < 1 or plan.search.seed < 0:
        raise ValueError(f"-n must be from 1 up, and --seed from 0 up; got {count} and {plan.search.seed}.")
    request = Request(n=count, goal=read_goal(plan.runs), constraints=plan.region.constraint)
    stream = sys.stdout if append or (output is not None and descriptor(output) != 1) else sys.stderr

    sheet = appender = like = None
    if source is not None and not _is_model(source):
        content = Path(source).read_bytes() if append else b""
        sheet = Sheet.read(source, plan.reading, plan.runs, with_text_levels(plan.region.bounds))
        like = sheet.file
        if append:
            (appender := Appender(Path(source), content, sheet.file, memory, typed)).check(count)
    if source is None or (sheet and sheet.lack):
        rows = _first_design(request, plan, sheet)
    else:
        model = _fitted(sheet, plan, machine, quiet) if sheet else _loaded(source, plan)
        with redirect_stdout(stream):
            rows = _experiments(model, request, plan, sheet)
        like = like or remembered_file(model)

    if appender and sheet:
        appender.append(rows, ReadOptions(**asdict(plan.reading), kinds=sheet.file.overrides))
        tell(f"Added {counted(len(rows), 'row')} to {source}.")
    else:
        check_replaceable(output, rows, like)
        write_rows(rows, output, like=like)
        if source is None and output is not None and output.suffix.lower() == ".xlsx" and output.is_file():
            remember(output, typed if append else replace(typed, n=None))
    if append and not zipfile.is_zipfile(str(source or output)):
        tell("Only a workbook (.xlsx) can remember the options, so give them again in the next round.")


def _is_model(source: str) -> bool:
    """Workbooks are zip files too."""
    if Path(source).suffix.lower() == ".evk":
        return True
    if not (Path(source).is_file() and zipfile.is_zipfile(source)):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
        return "header.json" in archive.namelist()
    return False


def _other_files(plan: Plan, sheet: Sheet | None) -> FileOptions:
    """The sheet and the rows to skip are those of the runs' file alone."""
    return replace(plan.reading, sheet=None, skip_rows=None) if sheet else plan.reading


def _first_design(request: Request, plan: Plan, sheet: Sheet | None) -> pd.DataFrame:
    region, reading = plan.region, _other_files(plan, sheet)
    lack = sheet.lack if sheet else "There are no runs yet"
    if not region.bounds and region.candidates is None:
        raise ValueError(f"{lack}. For a first design, give --bounds for every column, or --candidates.")
    tell(f"{lack}, so this design fills the space.")
    taken = [sheet.file.frame] if sheet else []
    taken += [read(path, reading).frame for path in (region.pending, region.failed) if path]
    targets = sheet.columns.target if sheet else plan.runs.target or []
    listed = None if region.candidates is None else read(region.candidates, reading).frame
    design = replace(
        request,
        bounds=read_bounds(region.bounds),
        candidates=None if listed is None else listed.drop(columns=targets, errors="ignore"),
        same=region.same,
        pending=pd.concat(taken) if taken else None,
        descriptors=read_descriptors(plan.runs.descriptors),
    ).design(np.random.default_rng(plan.search.seed), targets)
    if sheet:
        return sheet.laid_out(design, list(design))
    return design.reindex(columns=list(dict.fromkeys([*design, *targets])))


def _fitted(sheet: Sheet, plan: Plan, machine: MachineOptions, quiet: bool) -> Any:
    training = training_in(sheet.finished, sheet.columns, plan.search.law)
    model = build_estimator(training, plan.search, machine).set_params(verbose=int(not quiet))
    with workers(machine):
        training.data.fit(model)
    model._model = replace(model._model, file_format=training.format.to_data())
    return model


def _loaded(path: str, plan: Plan) -> Any:
    model = load(path)
    model._model = replace(model._model, file_format=with_targets(model, plan.runs.target or []).to_data())
    return model


def _experiments(model: Any, request: Request, plan: Plan, sheet: Sheet | None) -> pd.DataFrame:
    """On the way, this shows where the campaign stands."""
    like, region, reading = file_format(model), plan.region, _other_files(plan, sheet)

    def runs(state: str) -> pd.DataFrame | None:
        found = [getattr(sheet, state)[list(like.inputs)]] if sheet and len(getattr(sheet, state)) else []
        found += [inputs_for(model, read(path, reading, like=like)) for path in [getattr(region, state)] if path]
        return pd.concat(found) if found else None

    if (pending := runs("pending")) is not None:
        tell(f"{counted(len(pending), 'experiment')} pending. If one gave no result, write failed as its target.")
    if (failed := runs("failed")) is not None:
        tell(f"Learning from {counted(len(failed), 'failed run')}.")
    listed = None if region.candidates is None else read(region.candidates, reading, like=like)
    request = replace(
        request,
        goal=request.goal if model._model.classes is None else read_class(plan.runs),
        bounds=read_bounds(region.bounds, model._model.schema, like.inputs),
        candidates=listed and inputs_for(model, listed),
        tolerances=read_tolerances(region.tolerance, like.inputs),
        same=[find_column(name, like.inputs) for name in region.same or ()],
        pending=pending,
        failed=failed,
        descriptors=None if sheet else read_descriptors(plan.runs.descriptors),
    )
    with one_blas_thread():
        rng = np.random.default_rng(plan.search.seed)
        campaign = campaign_of(model, request, rng)
        batch = request.batch(campaign, rng)
        Summary(campaign, sheet.file if sheet else remembered_file(model), like.inputs).show(batch, rng)
        rows = with_predictions(campaign, batch)
    rows.columns = pd.Index([*like.inputs, *rows.columns[len(like.inputs) :]])
    if listed is not None:  # its ids and other columns, as written
        kinds = dict(zip(like.names, like.kinds, strict=True))
        copied = [name for name in listed.written if name not in (*rows, *like.targets) or kinds.get(name) == "id"]
        rows[copied] = listed.written.loc[rows.index, copied]
    chosen = list(rows) if listed else [like.inputs[position] for position in request.bounds or ()]
    return sheet.laid_out(rows, chosen) if sheet else rounded_predictions(rows)
