"""Carries out a request: runs it, saves it, shows it, draws it and tracks it."""

import shlex
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks

from retest.app import console
from retest.app.config.building import as_saved, build_task, check_parameters, job_config
from retest.app.config.request import Request
from retest.app.config.session import hydra_running
from retest.app.config.showing import show, whole_config
from retest.app.environment import variables
from retest.app.faults import full_disk
from retest.app.reporting import draw
from retest.app.runner import folders
from retest.app.runner.callbacks import Watched
from retest.app.runner.job import Job
from retest.app.runner.launch import Launcher
from retest.app.runner.optimizing import Optimization
from retest.app.runner.sweep import Sweep
from retest.app.tracking import tracker
from retest.app.tracking.settings import Tracking
from retest.errors import InputError
from retest.interfaces import Context
from retest.io.walking import RUNS_FOLDER
from retest.registry import registry
from retest.results import Record
from retest.utils.cores import threads_within_allocation


def carry_out(compose: Callable[[str, Namespace], Request], name: str, flags: Namespace) -> int:
    """Returns the exit status."""
    with hydra_running():
        request = compose(name, flags)
        for broken in registry().broken:
            console.warn(f"Warning: {broken}")
        if flags.cfg or flags.info:
            show(request, flags)
            return 0
        _check_inputs(request)
        if not request.tracking.enabled:
            tracker.dismiss()
        runner = Optimization if request.optimizes else Sweep if request.is_sweep else _Single
        work = runner(request)  # which checks it, before any folder is made
        callbacks, environment = Callbacks(), {}
        if request.hydra.callbacks or request.hydra.job.env_set:
            config = whole_config(request)
            callbacks, environment = Callbacks(config), config.hydra.job.env_set
        with (
            variables(**environment),
            folders.claimed(request.out, request.task.name) as folder,
            closing(Launcher(request, folder)) as launcher,
        ):
            record = work.run(folder, launcher, callbacks)
            hashes = set(record.provenance["inputs"].values())
            if request.earlier_hashes and hashes != set(request.earlier_hashes):
                console.warn("Warning: the inputs are not those of the result that was rerun.")
            console.say(f"\nResults: {folder}")
            has_room = _draw(folder, request.tracking) if request.report else True
            if has_room and request.tracking.enabled:
                _track(folder, request.tracking)
    return record.exit_status


class _Single:
    def __init__(self, request: Request) -> None:
        config = job_config(request, request.fixed)
        check_parameters(request, [config])
        self.request = request
        self.job = Job.of(build_task(config), as_saved(request.task, config), request.tags)

    def run(self, folder: Path, launcher: Launcher, callbacks: Callbacks) -> Record:
        folders.earlier_record(folder, self.job.task.name if self.job.task.resumes else None)
        work: Callable[[], Record] = partial(self._run_and_save, folder, launcher)
        if callbacks.callbacks:
            config = whole_config(self.request, self.job.config, folder=folder)
            work = Watched(work, callbacks, config, folder, is_whole_run=True)
        console.show(record := work())
        return record

    def _run_and_save(self, folder: Path, launcher: Launcher) -> Record:
        job = self.job
        if launcher.is_basic:
            with threads_within_allocation():
                record = job.run(Context(folder))
        elif job.task.launches:
            record = job.run(Context(folder, launcher.map))
        else:
            [record] = launcher.map(job.run, [Context(folder)])
        record = replace(
            record, provenance={**record.provenance, **self.request.tracking.provenance}
        )
        (folders.supersede if job.task.resumes else folders.save)(folder, record)
        return record


def _draw(folder: Path, tracking: Tracking) -> bool:
    """A failure costs no result that is saved, so it is a warning. False if the disk is full."""
    try:
        console.say(f"Report:  {draw(folder)}")
    except Exception as error:
        redraw = f"`{shlex.join(['retest', 'report', str(folder)])}`"
        said = "Warning: the results are saved, but the report could not be drawn"
        if full := full_disk(error):
            track = f" and `{tracking.command('track', str(folder))}`" if tracking.enabled else ""
            console.warn(f"{said}: {full.strerror}. Make room, then run {redraw}{track}.")
            return False
        console.warn(f"{said} ({error!r}). {redraw} shows where it fails.")
    return True


def _track(folder: Path, tracking: Tracking) -> None:
    """If tracking fails, one warning says how to catch up."""
    try:
        tracker.track(folder, tracking)
    except InputError as error:
        later = tracking.command("track", str(folder))
        console.warn(f"Warning: {error} The results are on disk; log them later with: {later}")
    else:
        hint = "" if tracking.uri else f" (open it with `{tracking.command('ui')}`)"
        console.say(f"MLflow:  {tracking.store}{hint}")


def _check_inputs(request: Request) -> None:
    task, tracking = request.task, request.tracking
    if task.takes == "each" and not request.inputs:
        raise InputError(f"The input is missing: retest {task.name} {task.usage}.")
    if task.takes == "none" and request.inputs:
        raise InputError(
            f"`retest {task.name}` takes no input, but got '{request.inputs[0]}'. "
            "Options are written key=value."
        )
    written = [request.out or Path(RUNS_FOLDER)]
    if tracking.enabled and not tracking.uri:
        written.append(Path(RUNS_FOLDER))
    for tree in request.inputs if task.compares_trees else ():
        for place in written:
            if place.resolve().is_relative_to(Path(tree).resolve()):
                raise InputError(
                    f"{place} would be written inside {tree}, which is being compared. "
                    "Run from another folder, with out= outside both trees."
                )
