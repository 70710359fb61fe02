"""Carries out a request: runs it, saves it, shows it, draws it and tracks it."""

import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from retest.app import console, folders, sweep
from retest.app.config import Composer, RunConfig, hydra_session, run_config
from retest.app.faults import full_disk
from retest.app.job import Job
from retest.app.launch import strict_map
from retest.app.reporting import draw
from retest.app.request import Request
from retest.app.schema import task_class
from retest.app.tracking import provenance, suggested, track_or_warn
from retest.errors import InputError
from retest.interfaces import Context
from retest.io.records import read_record
from retest.io.walking import RUNS_FOLDER
from retest.results.record import Record
from retest.utils.cores import threads_within_allocation
from retest.utils.text import count

_MOST_SWEEP_NOTES = 4


def carry_out(request: Request) -> int:
    """Returns the exit status."""
    with hydra_session():
        run = run_config(request.run, request.hydra)
        _keep_out_of_trees(request, run)
        work = _prepare_sweep(request, run) if request.is_sweep else _prepare_job(request, run)
        with folders.claimed(run.out, request.task) as folder:
            record = work(folder)
            if request.earlier_hashes and set(record.provenance["inputs"].values()) != set(
                request.earlier_hashes
            ):
                console.warn("Warning: the inputs are not those of the result that was rerun.")
            console.say(f"\nResults: {folder}")
            _draw_and_track(folder, run)
    return record.exit_status


def _prepare_job(request: Request, run: RunConfig) -> "partial[Record]":
    composer = Composer(request)
    config = composer.config(request.points()[0])
    composer.check_all_used([config])
    return partial(_run_job, Job.of(config, request.tags), run)


def _run_job(job: Job, run: RunConfig, folder: Path) -> Record:
    folders.earlier_record(folder, job.config["task"] if job.task.resumes else None)
    if run.launcher == "basic":
        with threads_within_allocation():
            record = job.run(Context(folder))
    elif job.task.launches:
        record = job.run(Context(folder, partial(strict_map, run, folder)))
    else:
        [record] = strict_map(run, folder, job.run, [Context(folder)])
    record = replace(record, provenance={**record.provenance, **provenance(run.tracking)})
    (folders.supersede if job.task.resumes else folders.save)(folder, record)
    console.show(record)
    return record


def _prepare_sweep(request: Request, run: RunConfig) -> "partial[Record]":
    return partial(_run_sweep, request, sweep.plan(request), run)


def _run_sweep(request: Request, slots: list[sweep.Slot], run: RunConfig, folder: Path) -> Record:
    sweep.run_sweep(request, slots, run, folder)
    record = read_record(folder)
    table = record.tables["results"]
    headlines = dict.fromkeys(scale["figure"] for scale in record.figures.get("scales", ()))
    wanted = [*request.swept, *headlines]
    wanted += ["interval_low", "interval_high", "pvalue"] if "value" in headlines else ["pvalue"]
    wanted += [name for name in table if "dummy" in name or "file_majority" in name]
    wanted += ["meets_target", "status", "reason"]
    shown = [name for name in wanted if name in table and table[name].notna().any()]
    notes = list(record.notes[:_MOST_SWEEP_NOTES])
    if more := len(record.notes) - len(notes):
        notes.append(f"{count(more, 'more note')} in the report and in result.json.")
    if reused := sum(slot.reused for slot in slots):
        notes.append(f"Reused {count(reused, 'finished job')} from {folder}.")
    # However long the table, no job that was skipped or failed is left out.
    troubled = table["status"] != "done"
    rows = table.loc[troubled | ((~troubled).cumsum() <= console.MOST_ROWS), shown]
    if len(rows) < len(table):
        notes.insert(0, f"{count(len(table) - len(rows), 'more finished job')} in results.csv.")
    console.show(replace(record, tables={"results": rows}, notes=notes), most_rows=len(rows))
    return record


def _draw_and_track(folder: Path, run: RunConfig) -> None:
    """Neither costs a result that is saved: a failure is a warning."""
    try:
        if run.report:
            console.say(f"Report:  {draw(folder)}")
    except Exception as error:
        redraw = f"`{shlex.join(['retest', 'report', str(folder)])}`"
        said = "Warning: the results are saved, but the report could not be drawn"
        if full := full_disk(error):
            track = f" and `{suggested('track', run.tracking, str(folder))}`"
            commands = redraw + track if run.tracking["enabled"] else redraw
            console.warn(f"{said}: {full.strerror}. Make room, then run {commands}.")
            return
        console.warn(f"{said} ({error!r}). {redraw} shows where it fails.")
    if run.tracking["enabled"]:
        track_or_warn(folder, run.tracking)


def _keep_out_of_trees(request: Request, run: RunConfig) -> None:
    if not task_class(request.task).compares_trees:
        return
    written = [run.out or RUNS_FOLDER]
    if run.tracking["enabled"] and not run.tracking["uri"]:
        written.append(RUNS_FOLDER)
    for tree in request.inputs:
        for place in written:
            if Path(place).resolve().is_relative_to(Path(tree).resolve()):
                raise InputError(
                    f"{place} would be written inside {tree}, which is being compared. "
                    "Run from another folder, with out= outside both trees."
                )
