"""A sweep: many jobs, each saved as it ends, and one table of them all."""

import re
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from retest.app import folders, tracking
from retest.app.config import Composer, Config, RunConfig
from retest.app.job import Job, digest, stamp
from retest.app.job import as_saved as saved_form
from retest.app.launch import launch
from retest.app.request import Request, chained
from retest.app.scales import ranges, scales
from retest.app.secrets import redact
from retest.app.versions import library_versions, third_party
from retest.app.worker import Failure
from retest.errors import InputError
from retest.interfaces import Context
from retest.io.records import RESULT, read_record
from retest.results.cells import cell_text, flatten, scalar_figures
from retest.results.record import Record
from retest.utils.progress import progress
from retest.utils.text import count

JOBS = "jobs"


@dataclass
class Slot:
    """One point of the sweep, and what became of it."""

    varied: dict[str, Any]
    config: Config
    job: Job | None = None
    failure: Failure | None = None
    record: Record | None = None
    reused: bool = False
    place: str = ""
    """The job's folder, from the sweep's."""

    @property
    def name(self) -> str:
        return " ".join(f"{k}={cell_text(v)}" for k, v in self.varied.items() if v is not None)

    @property
    def status(self) -> str:
        if self.failure is None:
            return "done"
        return "skipped" if self.failure.kind == "not applicable" else "failed"


def plan(request: Request) -> list[Slot]:
    """A slot per distinct job. One that cannot even be set up has failed already."""
    composer, slots, configs = Composer(request), {}, []
    points, as_saved = request.points(), partial(saved_form, task=request.task)
    for point in progress(points, "Planning"):
        given = {**as_saved(point), "input": next(iter(point["inputs"]), None)}
        slot = Slot({key: chained(given[key]) for key in request.swept}, point)
        try:
            slot.config = composer.config(point)
            configs.append(slot.config)
            settled = flatten(as_saved(slot.config)) | {"input": given["input"]}
            slot.varied = {key: _setting(settled, key) for key in request.swept}
            slot.job = Job.of(slot.config, request.tags)
        except (Exception, SystemExit) as error:
            slot.failure = Failure.of(error)
        slots[digest(slot.config)] = slot
        slot.varied, slot.config = redact([slot.varied, as_saved(slot.config)])
    failures = {slot.failure for slot in slots.values()}
    if len(failures) == 1 and (shared := failures.pop()) and shared.kind == "bad input":
        raise InputError(shared.cause)
    if len(configs) == len(points):
        composer.check_all_used(configs)
    return list(slots.values())


def run_sweep(request: Request, slots: list[Slot], run: RunConfig, folder: Path) -> Record:
    """Run the jobs that `folder` does not hold yet, and save the table of them all."""
    started = time.monotonic()
    earlier = folders.earlier_record(folder, "sweep")
    _assign_places(slots, folder)
    runnable = [(slot, slot.job, folder / slot.place) for slot in slots if slot.job]
    for slot, job, place in runnable:
        slot.reused = not job.task.resumes and _is_whole(place)
    pending = [entry for entry in runnable if not entry[0].reused]
    outcomes = launch(run, folder, run_and_save, [(job, place) for _, job, place in pending])
    for (slot, _, _), outcome in zip(pending, outcomes, strict=True):
        slot.failure = outcome
    for slot, _, place in runnable:
        if not slot.failure:
            slot.record = read_record(place, tables=False)
    for leftover in (folder / JOBS).glob(".partial-*"):
        shutil.rmtree(leftover, ignore_errors=True)

    record = _record(request, slots)
    provenance = stamp(_config(request), redact(request.tags), started) | {
        "seed": sorted({job.task.seed for _, job, _ in runnable}),
        "inputs": redact({k: v for _, job, _ in runnable for k, v in job.hashes.items()}),
        "versions": library_versions(),
        "series": _series(folder),
        **tracking.provenance(run.tracking),
    }
    labelled_alike = earlier and all(
        earlier.provenance.get(key) == provenance.get(key) for key in ("tags", "tracking")
    )
    if earlier and labelled_alike and earlier.figures["jobs"] == record.figures["jobs"]:
        return earlier  # nothing changed, so the files stand
    record = replace(record, provenance=provenance)
    folders.supersede(folder, record)
    return record


def run_and_save(job_and_folder: tuple[Job, Path]) -> None:
    job, folder = job_and_folder
    if job.task.resumes:
        folder.mkdir(parents=True, exist_ok=True)
        folders.supersede(folder, job.run(Context(folder)))
    else:
        folders.save_as_folder(folder, job.run(Context(folder)))


def _assign_places(slots: list[Slot], folder: Path) -> None:
    """A job's folder is named by its key, unless its task keeps and checks a state of its own.

    That state may hold weeks of a pipeline's runs, which a new version of retest leaves valid.
    """
    jobs = [(slot, slot.job) for slot in slots if slot.job]
    earlier = {}
    for path in folder.glob(f"{JOBS}/*/{RESULT}") if jobs and jobs[0][1].task.resumes else ():
        with suppress(InputError):
            earlier[path.parent.name] = read_record(path.parent, tables=False).provenance
    for slot, job in jobs:
        name = job.key
        if job.task.resumes:
            name = digest([job.config, job.hashes, third_party(job.versions)])
            if name not in earlier:
                name = next((old for old in earlier if _is_same_work(job, earlier[old])), name)
            earlier.pop(name, None)
        slot.place = f"{JOBS}/{name}"


def _is_same_work(job: Job, saved: Mapping[str, Any]) -> bool:
    """Whether a result is of this job, as a retest with fewer options would have saved it."""
    configs = (saved["config"], saved_form(saved["config"]))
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


def _config(request: Request) -> Config:
    """The sweep as an experiment file would hold it."""
    fixed = {key: values[0] for key, values in request.settings.items() if len(values) == 1}
    swept = {key: values for key, values in request.settings.items() if len(values) > 1}
    as_saved = partial(saved_form, task=request.task)
    swept = {key: [as_saved(fixed | {key: v})[key] for v in own] for key, own in swept.items()}
    config = {"task": request.task, "inputs": request.inputs, **as_saved(fixed), "sweep": swept}
    return redact(config)


def _record(request: Request, slots: list[Slot]) -> Record:
    figures = [scalar_figures(slot.record.figures) if slot.record else {} for slot in slots]
    names = list(dict.fromkeys(name for row in figures for name in row))
    on_scales = scales([slot.varied for slot in slots], figures)
    headline = on_scales[0]["figure"] if on_scales else None
    rows, jobs = [], []
    for slot, found in zip(slots, figures, strict=True):
        place = slot.place if slot.record else None
        reason = slot.failure.cause if slot.failure else None
        # A figure that shares its name with a swept option, such as the ratio reached.
        own = {f"result.{n}" if n in (*slot.varied, "status") else n: found.get(n) for n in names}
        rows.append(
            {**slot.varied, **own, "status": slot.status, "reason": reason, "folder": place}
        )
        jobs.append(
            {"name": slot.name, "slot": digest(slot.config), "status": slot.status}
            | ({"folder": place} if place else {"reason": reason, "config": slot.config})
            | ({"id": slot.record.provenance["id"]} if slot.record else {})
            | ({"traceback": slot.failure.details} if slot.failure and slot.failure.details else {})
        )
    tally = Counter(slot.status for slot in slots)
    kinds = {slot.failure.kind for slot in slots if slot.failure}
    done = [slot.record for slot in slots if slot.record]
    statuses = [record.exit_status for record in done]
    statuses += [3 if "error" in kinds else 2] if tally["failed"] or not done else []
    return Record(
        task="sweep",
        summary=_summary(slots, tally, ranges(on_scales, rows)),
        figures={status: tally[status] for status in ("done", "skipped", "failed")}
        | {"complete": not tally["failed"], "swept": request.swept, "headline": headline}
        | {"scales": on_scales, "jobs": jobs},
        tables={"results": pd.DataFrame(rows, dtype=object)},
        notes=_shared_notes(slots),
        methods=_methods(request, done),
        references=list(dict.fromkeys(r for record in done for r in record.references)),
        exit_status=max(statuses),
    )


def _summary(slots: list[Slot], tally: Counter, spread: list[str]) -> str:
    others = "".join(f", {tally[s]:,} {s}" for s in ("skipped", "failed") if tally[s])
    text = " ".join([f"{tally['done']:,} of {count(len(slots), 'job')} done{others}.", *spread])
    if tally["failed"]:
        text += " The sweep, and any ranking from it, is incomplete."
    return text


def _methods(request: Request, done: list[Record]) -> str:
    """The sentences that all the jobs' methods share."""
    each = [re.split(r"(?<=\.) (?=[A-Z])", record.methods) for record in done] or [[]]
    shared = [sentence for sentence in each[0] if all(sentence in other for other in each)]
    varied = f" that varied {' and '.join(request.swept)}" if request.swept else ""
    own = [] if all(other == shared for other in each) else ["Each job's result has the details."]
    return " ".join([f"The figures come from {count(len(done), 'job')}{varied}.", *shared, *own])


def _shared_notes(slots: list[Slot]) -> list[str]:
    """Each note once, with the jobs that it is about unless it is about them all."""
    about: dict[str, list[str]] = {}
    done = [(slot.name, slot.record) for slot in slots if slot.record]
    for name, record in done:
        for note in record.notes:
            about.setdefault(note, []).append(name)
    notes = [note for note, names in about.items() if len(names) >= len(done)]
    for note, names in about.items():
        if len(names) < len(done):
            more = f" and {count(len(names) - 1, 'other job')}" if len(names) > 1 else ""
            notes.append(f"{names[0]}{more}: {note}")
    return notes
