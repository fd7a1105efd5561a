"""`evokern suggest`."""

import sys
import zipfile
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from evokern._cli.campaigns.options import RegionOptions, RunOptions
from evokern._cli.campaigns.replacing import check_replaceable
from evokern._cli.campaigns.settings import read_bounds, read_goal
from evokern._cli.campaigns.sheet import Sheet, rounded_predictions
from evokern._cli.campaigns.summary import show_standing
from evokern._cli.files import check_destination, read
from evokern._cli.learning.estimator import build_estimator, workers
from evokern._cli.learning.training import training_in
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions, MachineOptions, SearchOptions
from evokern._cli.stored import file_format, inputs_for, remembered_file, with_targets
from evokern._cli.using.predicting import write_rows
from evokern._estimators.saving import load
from evokern._estimators.suggesting import campaign_of
from evokern._runtime.atomic import descriptor
from evokern._runtime.blas import one_blas_thread
from evokern._suggesting.request import Request, with_predictions
from evokern._tables.files.reading import TableFile
from evokern._tables.files.writing import check_output

_FEWEST_RUNS = 3  # for a model


def run_suggest(
    source: str | None,
    reading: FileOptions,
    runs: RunOptions,
    region: RegionOptions,
    search: SearchOptions,
    machine: MachineOptions,
    *,
    count: int,
    output: Path | None,
    quiet: bool,
) -> None:
    output = None if str(output) == "-" else output
    check_output(output)
    check_destination(output, source, region.candidates, region.pending)
    if count < 1 or search.seed < 0:
        raise ValueError(f"-n must be from 1 up, and --seed from 0 up; got {count} and {search.seed}.")
    request, rng = (
        Request(n=count, goal=read_goal(runs), constraints=region.constraint),
        np.random.default_rng(search.seed),
    )
    # The sheet and the rows to skip are those of the runs' file alone.
    others = replace(reading, sheet=None, skip_rows=None) if source and not _is_model(source) else reading

    sheet = None if source is None or _is_model(source) else Sheet.read(source, reading, runs)
    if source is None or (sheet and len(sheet.finished.frame) < _FEWEST_RUNS):
        _write(
            _first_design(request, region, others, sheet, runs.target or [], rng), output, sheet.file if sheet else None
        )
        return
    if sheet:
        model = _fitted(sheet, search, machine, quiet)
    elif is_classifier(model := load(source)):
        raise ValueError("suggest needs a regression, and this model is a classifier.")
    else:
        model._model = replace(model._model, file_format=with_targets(model, runs.target or []).to_data())
    experiments = _experiments(model, request, region, others, sheet, output, rng)
    chosen = list(experiments) if region.candidates else [each.rpartition("=")[0] for each in region.bounds or ()]
    if sheet:
        _write(sheet.laid_out(experiments, chosen), output, sheet.file)
    else:
        _write(rounded_predictions(experiments), output, remembered_file(model))


def _write(rows: pd.DataFrame, output: Path | None, runs: TableFile | None) -> None:
    check_replaceable(output, rows, runs)
    write_rows(rows, output, like=runs)


def _is_model(source: str) -> bool:
    """Workbooks are zip files too."""
    if Path(source).suffix.lower() == ".evk":
        return True
    if not (Path(source).is_file() and zipfile.is_zipfile(source)):
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
        return "header.json" in archive.namelist()
    return False


def _first_design(
    request: Request,
    region: RegionOptions,
    reading: FileOptions,
    sheet: Sheet | None,
    targets: list[str],
    rng: np.random.Generator,
) -> pd.DataFrame:
    lack = f"{counted(len(sheet.finished.frame), 'result')} cannot give a model" if sheet else "There are no runs yet"
    if not region.bounds and region.candidates is None:
        raise ValueError(f"{lack}. For a first design, give --bounds for every column, or --candidates.")
    tell(f"{lack}, so this design fills the space.")
    taken = [*([sheet.file.frame] if sheet else []), *([read(region.pending, reading).frame] if region.pending else [])]
    request = replace(request, bounds=read_bounds(region.bounds, None), pending=pd.concat(taken) if taken else None)
    targets = sheet.columns.target if sheet else targets
    if region.candidates is None:
        design = request.design(rng)
    else:
        file = read(region.candidates, reading)
        design = replace(request, candidates=file.frame.drop(columns=targets, errors="ignore")).design(rng)
    return (
        sheet.laid_out(design, list(design))
        if sheet
        else design.reindex(columns=list(dict.fromkeys([*design, *targets])))
    )


def _fitted(sheet: Sheet, search: SearchOptions, machine: MachineOptions, quiet: bool) -> Any:
    training = training_in(sheet.finished, sheet.columns)
    model = build_estimator(training, search, machine).set_params(verbose=int(not quiet))
    with workers(machine):
        training.data.fit(model)
    model._model = replace(model._model, file_format=training.format.to_data())
    return model


def _experiments(
    model: Any,
    request: Request,
    region: RegionOptions,
    reading: FileOptions,
    sheet: Sheet | None,
    output: Path | None,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """On the way, this shows where the campaign stands."""
    like = file_format(model)
    pending = [sheet.pending[list(like.inputs)]] if sheet and len(sheet.pending) else []
    if region.pending is not None:
        pending.append(inputs_for(model, read(region.pending, reading, like=like)))
    if pending:
        tell(f"{counted(sum(map(len, pending)), 'experiment')} pending.")
        request = replace(request, pending=pd.concat(pending))
    listed = None if region.candidates is None else read(region.candidates, reading, like=like)
    bounds = read_bounds(region.bounds, model._model.schema, like.inputs)
    request = replace(request, bounds=bounds, candidates=listed and inputs_for(model, listed))
    with one_blas_thread():
        campaign = campaign_of(model, request, rng)
        with redirect_stdout(sys.stderr if output is None or descriptor(output) == 1 else sys.stdout):
            show_standing(campaign, like.inputs, np.random.default_rng(0))
        experiments = with_predictions(campaign, request.batch(campaign, rng))
    experiments.columns = pd.Index([*like.inputs, *experiments.columns[len(like.inputs) :]])
    if listed is not None:  # its ids and other columns, as written
        kinds = dict(zip(like.names, like.kinds, strict=True))
        copied = [
            name for name in listed.written if name not in (*experiments, *like.targets) or kinds.get(name) == "id"
        ]
        experiments[copied] = listed.written.loc[experiments.index, copied]
    return experiments
