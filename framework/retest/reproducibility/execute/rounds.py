"""Carrying out a plan: the pilots first, then everyone else."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from retest.data.target import Target
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.naming import templates
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.keeper import save_json
from retest.reproducibility.execute.migration import close_logs
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.result import Execution, collect
from retest.reproducibility.execute.state import FORMAT, SIDES, Run, SubjectState
from retest.reproducibility.execute.subject import SubjectJob
from retest.reproducibility.execute.version import Version
from retest.utils.progress import progress
from retest.utils.text import suggestion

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
    version = Version.of(pipeline, root)
    subjects = _enrol(root, [target.subject for target in plan], pipeline, comparison)
    states = {subject: SubjectState(root, subject, comparison.exclude) for subject in subjects}
    version = version.confirmed_by(_kept_runs(states.values()))
    study = _Round(states, pipeline, version, comparison, launch, _evidence(states.values()))
    study.run_pilots(active, pilots)
    study.run_planned(active)
    evidence, remarks = study.evidence, study.remarks
    return collect(list(states.values()), evidence, pipeline, comparison, study.failed, remarks)


@dataclass
class _Round:
    """Jobs run in waves, and evidence is renewed between them: the workers' number has no say."""

    states: dict[str, SubjectState]
    pipeline: Pipeline
    version: Version
    comparison: Comparison
    launch: Launch
    evidence: Evidence
    failed: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)

    def run_pilots(self, targets: Sequence[Target], pilots: int) -> None:
        # Those planned to go furthest make the cheapest pilots.
        ranked = sorted(targets, key=lambda t: -(t.n_files or (1 if t.last_file else math.inf)))
        waiting = [t.subject for t in ranked if t.subject not in self.evidence.pilots]
        while waiting and (lacking := pilots - len(self.evidence.pilots)) > 0:
            self._wave(self._jobs(dict.fromkeys(waiting[:lacking])))
            waiting = waiting[lacking:]

    def run_planned(self, targets: Sequence[Target]) -> None:
        evidence = self.evidence
        ends = {t.subject: _last_file(t, evidence) for t in targets if t.subject not in self.failed}
        for subject, state in self.states.items():
            if seen := state.observation():  # no subject goes back
                both = seen.last_file, ends.get(subject, seen.last_file)
                ends[subject] = max(both, key=lambda file: evidence.length(file) or math.inf)
        # Whole subjects go first, since each adds evidence.
        self._wave(self._jobs({s: end for s, end in ends.items() if not evidence.planned(end)}))
        # Newer evidence may show that a run was stopped too soon. That subject runs again, and
        # the third time to its end.
        for _ in range(2):
            self._wave(jobs := self._jobs(ends))
            while scouts := self._scouts([job.state for job in jobs]):
                self._wave(self._jobs(dict.fromkeys(scouts)))
        self._wave([replace(job, last_file=None) for job in self._jobs(ends)])

    def _scouts(self, states: Sequence[SubjectState]) -> list[str]:
        """A subject for each new branch, to be watched to its end on behalf of the others."""
        strangers = {
            state.subject: set().union(*map(self.evidence.strangers, seen.runs))
            for state in states
            if state.subject not in self.failed and (seen := state.observation())
        }
        scouts: list[str] = []
        branches: set[str] = set()
        for subject, named in templates(strangers).items():
            if new := set(named.values()) - branches:
                branches |= new
                scouts.append(subject)
                self.remarks[subject] = f"it wrote '{min(new)}', which no pilot had"
        return scouts

    def _jobs(self, last_files: Mapping[str, str | None]) -> list[SubjectJob]:
        shared = self.pipeline, self.version, self.comparison, self.evidence
        jobs = (
            SubjectJob(self.states[subject], *shared, last)
            for subject, last in last_files.items()
            if subject not in self.failed
        )
        return [job for job in jobs if not job.is_done()]

    def _wave(self, jobs: Sequence[SubjectJob]) -> None:
        if jobs:
            outcomes = progress(self.launch(SubjectJob.run, jobs), "Subjects", len(jobs))
            for cause, job in zip(outcomes, jobs, strict=True):
                if cause:
                    self.failed[job.state.subject] = cause
            self.evidence = _evidence(self.states.values())
            runs = _kept_runs(job.state for job in jobs)
            self.version = self.version.confirmed_by(runs)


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


def _kept_runs(states: Iterable[SubjectState]) -> Iterator[Run]:
    return (run for state in states for run in state.kept_runs())


def _enrol(
    root: Path, subjects: list[str], pipeline: Pipeline, comparison: Comparison
) -> list[str]:
    """All the subjects of this folder's plans. One folder never mixes two pipelines."""
    path = root / "state" / ".study.json"
    # A command may hold a password, so only its hash is kept.
    first, second = (sha256(json.dumps(words).encode()).hexdigest() for words in pipeline.commands)
    settings = {
        "command": first,
        "command_b": second,
        "conditions": list(pipeline.conditions),
        "exclude": sorted(comparison.exclude),
    }
    if path.exists():
        saved = json.loads(path.read_text())
        if saved["format"] > FORMAT:
            raise InputError(f"{root} has format {saved['format']}, from a newer retest. Upgrade.")
        earlier = saved["subjects"]
        if any(SubjectState(root, subject).kept_runs() for subject in earlier):
            # More may be left out later, but what was left out was never watched.
            if set(saved["exclude"]) <= set(settings["exclude"]):
                saved["exclude"] = settings["exclude"]
            if changed := [key for key, value in settings.items() if saved[key] != value]:
                raise InputError(
                    f"{root} holds runs made with another value of {changed[0]}=. "
                    "Give the same again to carry on, or choose another out= folder."
                )
        if saved["format"] == 1:
            close_logs(path.parent)
        subjects = list(dict.fromkeys(earlier + subjects))
    elif taken := [name for name in ("state", "trees") if any((root / name).glob("[!.]*"))]:
        raise InputError(f"{root / taken[0]} was not made by retest. Choose another out= folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    save_json(path, {"format": FORMAT, **settings, "subjects": subjects})
    return subjects
