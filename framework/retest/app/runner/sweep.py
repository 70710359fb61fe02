"""A sweep: many jobs, each saved as it ends, and one table of them all."""

import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from hydra._internal.callbacks import Callbacks

from retest.app import console
from retest.app.config.building import as_saved, build_task, check_parameters, job_config
from retest.app.config.nesting import Config, dotted
from retest.app.config.request import Request
from retest.app.config.settings import chained
from retest.app.config.showing import sweep_config, whole_config
from retest.app.faults import Failure
from retest.app.runner import folders
from retest.app.runner.callbacks import Watched
from retest.app.runner.job import Job, call_for_effect, digest, stamp
from retest.app.runner.launch import Launcher
from retest.app.runner.versions import library_versions, third_party
from retest.app.secrets import redact
from retest.errors import InputError
from retest.io.records import RESULT, read_record
from retest.results import Record
from retest.results.cells import cell_text
from retest.results.sweep import SweepJob, for_terminal, sweep_record
from retest.utils.progress import progress


@dataclass
class Slot(SweepJob):
    """One point of the sweep, with what it takes to run it."""

    job: Job | None = None
    failure: Failure | None = None

    def fail(self, failure: Failure) -> None:
        self.failure, self.reason, self.traceback = failure, failure.cause, failure.details
        self.status = "skipped" if failure.kind == "not applicable" else "failed"
        self.exit_status = failure.exit_status


class Sweep:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.slots: dict[str, Slot] = {}
        self._plan()

    def run(self, folder: Path, launcher: Launcher, callbacks: Callbacks) -> Record:
        """Run the jobs that `folder` does not hold yet, and save the table of them all."""
        started, earlier = time.monotonic(), folders.earlier_record(folder, "sweep")
        config: Any = callbacks.callbacks and whole_config(self.request, folder=folder)
        callbacks.on_multirun_start(config, config_name=self.request.task.name)
        self._run_all(partial(self._run_slots, folder, launcher, callbacks))
        for leftover in (folder / folders.JOBS).glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        record = self._record()
        provenance = self._provenance(folder, started)
        labelled_alike = earlier and all(
            earlier.provenance.get(key) == provenance.get(key) for key in ("tags", "tracking")
        )
        # If nothing changed, the files stand.
        if not (earlier and labelled_alike and earlier.figures["jobs"] == record.figures["jobs"]):
            folders.supersede(folder, replace(record, provenance=provenance))
        callbacks.on_multirun_end(config, config_name=self.request.task.name)
        record, reused = read_record(folder), sum(slot.reused for slot in self.slots.values())
        shown = for_terminal(record, self.request.task.shown, console.MOST_ROWS, reused, folder)
        console.show(shown, most_rows=len(self.slots))
        return record

    def _plan(self) -> None:
        points = progress(self.request.points(), "Planning")
        self._check([self._add(point) for point in points])

    def _run_all(self, run_slots: Callable[[list[Slot]], None]) -> None:
        run_slots(list(self.slots.values()))

    def _record(self) -> Record:
        return sweep_record(self.request.task, list(self.slots.values()))

    def _config(self) -> Config:
        return sweep_config(self.request)

    def _add(self, point: Config) -> Slot:
        """The slot of a job, which may be there already. If it cannot be set up, it has failed."""
        request, config, job, failure = self.request, point, None, None
        given = as_saved(request.task, point)
        varied = {key: chained(given[key]) for key in request.swept}
        try:
            config = job_config(request, point)
            saved = as_saved(request.task, config)
            settled = dict(dotted(saved))
            named = varied if request.session.presets else {}  # the user's own names say more
            varied = {key: _setting(settled, key) for key in varied}
            varied |= {key: name for key, name in named.items() if isinstance(saved.get(key), dict)}
            job = Job.of(build_task(config), saved, request.tags)
        except (Exception, SystemExit) as error:
            failure = Failure.of(error)
        shown_as = {"inputs": "input"}
        if (by := point.get("by")) not in (None, *varied, "input", "status", "reason", "folder"):
            shown_as["by_group"] = str(by)
        varied = {shown_as.get(key, key): value for key, value in varied.items()}
        varied, shown = redact([varied, as_saved(request.task, config)])
        slot = Slot(varied, shown, digest(shown), job=job)
        if failure:
            slot.fail(failure)
        return self.slots.setdefault(digest(config), slot)

    def _check(self, slots: list[Slot]) -> None:
        """Refuse a fault that all jobs share, as a single run would."""
        failures = {slot.failure for slot in slots}
        if len(failures) == 1 and (shared := failures.pop()) and shared.kind == "bad input":
            raise InputError(shared.cause)
        if all("task" in slot.config for slot in slots):
            check_parameters(self.request, [slot.config for slot in slots])

    def _run_slots(
        self, folder: Path, launcher: Launcher, callbacks: Callbacks, slots: list[Slot]
    ) -> None:
        numbers = {id(slot): number for number, slot in enumerate(self.slots.values())}
        _assign_places(slots, folder)
        pending, calls = [], []
        for slot in slots:
            if not slot.job:
                continue
            place = folder / slot.place
            slot.reused = not slot.job.task.resumes and _is_whole(place)
            if not slot.reused:
                work: Callable[[], Record] = partial(slot.job.run_in, place)
                if callbacks.callbacks:
                    config = whole_config(self.request, slot.config, slot.varied, folder=folder)
                    work = Watched(work, callbacks, config, place, numbers[id(slot)])
                pending.append(slot)
                calls.append(work)
        for slot, failure in zip(pending, launcher.outcomes(call_for_effect, calls), strict=True):
            if failure:
                slot.fail(failure)
        for slot in slots:
            if not slot.failure:
                slot.record = read_record(folder / slot.place, tables=False)

    def _provenance(self, folder: Path, started: float) -> dict[str, Any]:
        jobs = [slot.job for slot in self.slots.values() if slot.job]
        return stamp(self._config(), redact(self.request.tags), started) | {
            "seed": sorted({job.task.seed for job in jobs}),
            "inputs": redact({path: own for job in jobs for path, own in job.hashes.items()}),
            "versions": library_versions(),
            "series": _series(folder),
            **self.request.tracking.provenance,
        }


def _assign_places(slots: list[Slot], folder: Path) -> None:
    """A job's folder is named by its key, unless its task keeps and checks a state of its own.

    That state may hold weeks of a pipeline's runs, which a new version of retest leaves valid.
    """
    jobs = [(slot, slot.job) for slot in slots if slot.job]
    names = [
        digest([job.config, job.hashes, third_party(job.versions)]) if job.task.resumes else job.key
        for _, job in jobs
    ]
    resumes = any(job.task.resumes for _, job in jobs)
    found = sorted(folder.glob(f"{folders.JOBS}/*/")) if resumes else []
    unclaimed = [place for place in found if place.name not in names]
    unclaimed.sort(key=lambda place: not (place / RESULT).exists())  # a result is a surer match
    for (slot, job), name in zip(jobs, names, strict=True):
        is_new = folder / folders.JOBS / name not in found
        if is_new and (old := next(filter(partial(_holds, job), unclaimed), None)):
            unclaimed.remove(old)
            name = old.name
        slot.place = f"{folders.JOBS}/{name}"


def _holds(job: Job, place: Path) -> bool:
    """Whether another version of retest ran this job there, or was killed while doing so."""
    with suppress(InputError):
        if (place / RESULT).exists():
            return _is_same_work(job, read_record(place, tables=False).provenance)
        return job.task.began(place)
    return False


def _is_same_work(job: Job, saved: Mapping[str, Any]) -> bool:
    """Whether a result is of this job, as a retest with fewer options would have saved it."""
    configs = (saved["config"], as_saved(type(job.task), saved["config"]))
    return (
        any(config.items() <= job.config.items() for config in configs)
        and saved["inputs"] == job.hashes
        and third_party(saved["versions"]) == third_party(job.versions)
    )


def _is_whole(folder: Path) -> bool:
    """Whether a job's result can be reused. A damaged one, as after a power cut, is set aside."""
    if not folder.exists():
        return False
    try:
        read_record(folder)
    except Exception:
        folder.rename(folder.with_name(f"{folder.name}-damaged-{uuid4().hex[:6]}"))
    return (folder / RESULT).exists()


def _series(folder: Path) -> str:
    """One ID for all the sweeps that ever run in a folder, by which MLflow knows their jobs."""
    path = folder / ".series"
    if not path.exists() or not path.read_text():
        path.write_text(uuid4().hex)
    return path.read_text()


def _setting(settled: Config, key: str) -> Any:
    """A swept key's value in a job; None if it is a parameter of some other component."""
    head, _, parameter = key.partition(".")
    if key not in settled and parameter:
        inside = (v for k, v in settled.items() if k.split(".")[::2] == [head, parameter])
        return next(inside, None)
    value = settled[key]
    if isinstance(value, list):
        return value[0] if len(value) == 1 else cell_text(value)
    return value
