"""Carrying out a plan: the pilots first, then everyone else."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from retest.errors import InputError
from retest.progress import progress
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.keeper import save_json
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.result import Execution, collect
from retest.reproducibility.execute.state import SIDES, SubjectState
from retest.reproducibility.execute.subject import SubjectJob
from retest.reproducibility.planning import Target
from retest.text import suggestion

Launch = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


def execute_plan(
    plan: Sequence[Target],
    pipeline: Pipeline,
    folder: str | PathLike[str],
    comparison: Comparison | None = None,
    *,
    pilots: int = 2,
    launch: Launch = map,
) -> Execution:
    """Run a plan in `folder`, or carry on there.

    No run is stopped early until `pilots` subjects have been watched to their end.
    """
    if pilots < 1:
        raise InputError(f"pilots must be 1 or more, not {pilots}: they show when a file is final.")
    comparison, root = comparison or Comparison(), Path(folder).absolute()
    active = [target for target in plan if target.n_files != 0]
    for target in active:
        for side in SIDES:
            pipeline.arguments(side, target.subject, SubjectState(root, target.subject).out(side))
    subjects = _enrol(root, [target.subject for target in plan], pipeline, comparison)
    states = {subject: SubjectState(root, subject, comparison.exclude) for subject in subjects}
    failed: set[str] = set()

    def run(jobs: Sequence[SubjectJob], label: str) -> Evidence:
        outcomes = progress(launch(SubjectJob.run, jobs), label, len(jobs))
        failed.update(
            job.state.subject for good, job in zip(outcomes, jobs, strict=True) if not good
        )
        return _evidence(states.values())

    def job(subject: str, last_file: str | None) -> SubjectJob:
        return SubjectJob(states[subject], pipeline, comparison, evidence, last_file)

    def reach(last_file: str | None) -> int:
        return evidence.length(last_file) or len(evidence.files) + 1

    evidence = _evidence(states.values())
    # Those planned to go furthest make the cheapest pilots.
    waiting = sorted(active, key=lambda t: -(t.n_files or (1 if t.last_file else 1 << 62)))
    waiting = [target for target in waiting if target.subject not in evidence.pilots]
    while waiting and (lacking := pilots - len(evidence.pilots)) > 0:
        evidence = run([job(target.subject, None) for target in waiting[:lacking]], "Pilots")
        waiting = waiting[lacking:]

    last_files = {t.subject: _last_file(t, evidence) for t in active if t.subject not in failed}
    for subject, state in states.items():
        if seen := state.observation():  # no subject goes back
            last_files[subject] = max(
                seen.last_file, last_files.get(subject, seen.last_file), key=reach
            )
    # Whole subjects go first, since each adds evidence. Evidence that comes later may show that
    # a run was stopped too soon: that subject runs again, and the third time to its end.
    for stage in ("whole", "planned", "again", "last"):
        jobs = [job(subject, last) for subject, last in last_files.items() if subject not in failed]
        if stage == "whole":
            jobs = [job for job in jobs if evidence.planned(job.last_file) is None]
        jobs = [job for job in jobs if not job.is_done()]
        if stage == "last":
            jobs = [replace(job, last_file=None) for job in jobs]
        if jobs:
            evidence = run(jobs, "Subjects")
    return collect(list(states.values()), evidence, pipeline, comparison, failed)


def _last_file(target: Target, evidence: Evidence) -> str | None:
    """Where a target ends, among the files that the pipeline was seen to write."""
    if length := evidence.length(target.last_file) or target.n_files:
        return evidence.files[length - 1] if length < len(evidence.files) else None
    if target.last_file:
        raise InputError(
            f"The plan runs '{target.subject}' as far as '{target.last_file}', which no pilot "
            f"wrote.{suggestion(target.last_file, evidence.files)} The pilots are kept: mend the "
            "plan and run again with the same out=."
        )
    return None


def _evidence(states: Iterable[SubjectState]) -> Evidence:
    runs = (state.run(side) for state in states for side in SIDES)
    return Evidence.of([run for run in runs if run and run.finished])


def _enrol(
    root: Path, subjects: list[str], pipeline: Pipeline, comparison: Comparison
) -> list[str]:
    """All the subjects of this folder's plans. One folder never mixes two pipelines."""
    path = root / "state" / ".study.json"
    settings = {
        "command": pipeline.commands[0],
        "command_b": pipeline.commands[1],
        "conditions": list(pipeline.conditions),
        "exclude": sorted(comparison.exclude),
    }
    if path.exists():
        saved = json.loads(path.read_text())
        earlier = saved.pop("subjects")
        if any(SubjectState(root, subject).run(side) for subject in earlier for side in SIDES):
            # More may be left out later, but what was left out was never watched.
            if set(saved["exclude"]) <= set(settings["exclude"]):
                saved["exclude"] = settings["exclude"]
            if changed := [key for key, value in settings.items() if saved[key] != value]:
                raise InputError(
                    f"{root} holds runs made with {changed[0]}={saved[changed[0]]}. "
                    "Give the same again to carry on, or choose another out= folder."
                )
        subjects = list(dict.fromkeys(earlier + subjects))
    elif taken := [name for name in ("state", "trees") if any((root / name).glob("[!.]*"))]:
        raise InputError(f"{root / taken[0]} was not made by retest. Choose another out= folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    save_json(path, settings | {"subjects": subjects})
    return subjects
