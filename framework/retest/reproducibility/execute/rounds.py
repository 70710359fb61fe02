"""Carrying out a plan: the pilots first, then everyone else."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.file_matrix import CellState, FileMatrix
from retest.data.target import Target
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.naming import templates
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import SIDES, SubjectState, enrol
from retest.reproducibility.execute.subject import SubjectJob
from retest.reproducibility.execute.version import Version
from retest.results.execute import Execution, run_notes
from retest.utils.progress import progress
from retest.utils.text import suggestion

Launch = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
_RUN_COLUMNS = ["outcome", "status", "carried_on", "seconds", "cpu_seconds", "left_running"]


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

    Parameters
    ----------
    plan, pipeline, comparison
        How far each subject goes, the command to run, and what counts as a difference.
    pilots, launch
        The subjects to watch to their end before any run is stopped; a `map` that runs subjects.

    Returns
    -------
    Execution
        The `.matrix` of all rounds so far, their `.runs` and `.costs`, and who `.failed`.

    Examples
    --------
    >>> pipeline = Pipeline(["sh", "-c", "echo {condition} > {out}/result.txt"])
    >>> execute_plan([Target("sub-1")], pipeline, "study").matrix.values.tolist()
    [[1.0]]
    """
    if pilots < 1:
        raise InputError(f"pilots must be 1 or more, not {pilots}: they show when a file is final.")
    active = [target.subject for target in plan if target.n_files != 0]
    subjects = [target.subject for target in plan]
    study = Study.open(folder, subjects, active, pipeline, comparison or Comparison(), launch)
    study.run(plan, pilots)
    return study.collect()


@dataclass
class Study:
    """Jobs run in waves, and evidence is renewed between them: the workers' number has no say."""

    states: dict[str, SubjectState]
    pipeline: Pipeline
    version: Version
    comparison: Comparison
    launch: Launch
    evidence: Evidence
    failed: dict[str, str] = field(default_factory=dict)
    remarks: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(
        cls,
        folder: str | PathLike[str],
        subjects: list[str],
        to_run: Sequence[str],
        pipeline: Pipeline,
        comparison: Comparison,
        launch: Launch,
    ) -> "Study":
        """Check the command and its version, and add these subjects to the folder's."""
        root = Path(folder).absolute()
        for subject in to_run:
            for side in SIDES:
                pipeline.arguments(side, subject, SubjectState(root, subject).out(side))
        version = Version.of(pipeline, root)
        subjects = enrol(root, subjects, pipeline, comparison.exclude)
        states = {subject: SubjectState(root, subject, comparison.exclude) for subject in subjects}
        version = version.confirmed_by(states.values())
        return cls(states, pipeline, version, comparison, launch, _evidence(states.values()))

    def run(self, plan: Sequence[Target], pilots: int) -> None:
        active = [target for target in plan if target.n_files != 0]
        self._run_pilots([t for t in active if t.subject not in self.failed], pilots)
        self._run_planned(active)

    def _run_pilots(self, plan: Sequence[Target], pilots: int) -> None:
        def length(target: Target) -> float:
            return target.n_files or (1 if target.last_file else math.inf)

        # Those planned to go furthest make the cheapest pilots.
        ranked = sorted(plan, key=length, reverse=True)
        waiting = [p.subject for p in ranked if p.subject not in self.evidence.pilots]
        while waiting and len(self.evidence.pilots) < pilots:
            lacking = pilots - len(self.evidence.pilots)
            self._wave(self._jobs(dict.fromkeys(waiting[:lacking])))
            waiting = waiting[lacking:]

    def _run_planned(self, plan: Sequence[Target]) -> None:
        evidence = self.evidence
        ends = {p.subject: _last_file(p, evidence) for p in plan if p.subject not in self.failed}
        for subject, state in self.states.items():
            if seen := state.observation():  # no subject goes back
                both = seen.last_file, ends.get(subject, seen.last_file)
                ends[subject] = max(both, key=lambda file: evidence.length(file) or math.inf)
        # Whole subjects go first, since each adds evidence.
        self._wave(self._jobs({s: end for s, end in ends.items() if not evidence.planned(end)}))
        # Newer evidence may show that a run was stopped too soon. That subject runs again, and
        # the third time to its end.
        for _ in range(2):
            jobs = self._jobs(ends)
            self._wave(jobs)
            while scouts := self._scouts([job.state for job in jobs]):
                self._wave(self._jobs(dict.fromkeys(scouts)))
        self._wave([replace(job, last_file=None) for job in self._jobs(ends)])

    def collect(self) -> Execution:
        """Judge every run by all the evidence, even that which came after it."""
        evidence, comparison, pipeline = self.evidence, self.comparison, self.pipeline
        files, subjects = tuple(evidence.files), tuple(self.states)
        values = np.zeros((len(files), len(subjects)))
        cells = np.full(values.shape, CellState.NOT_COMPUTED, np.int8)
        repeats = np.zeros(len(files), int)
        details, unversioned = [], []
        for column, subject in enumerate(subjects):
            seen = self.states[subject].observation()
            if not seen or seen.comparison != comparison.settings:
                continue
            if not all(run.version for run in seen.runs):
                unversioned.append(subject)
            for length in seen.repeated:
                repeats[:length] += 1
            if remarks := [run.remark for run in seen.runs if run.remark]:
                self.remarks[subject] = remarks[0]
            observed, named = evidence.observed(seen), evidence.templates(subject)
            found = {evidence.labels.get(named.get(n, "")): f for n, f in seen.findings.items()}
            for row, file in enumerate(files):
                if file not in observed:
                    continue
                cells[row, column] = CellState.COMPUTED if file in found else CellState.ABSENT
                if finding := found.get(file):
                    cells[row, column] = finding.state
                    values[row, column] = comparison.value(finding.difference)
                    details.append((file, subject, finding))
        values[cells != CellState.COMPUTED] = np.nan

        runs = run_table(self.states.values(), pipeline.conditions)
        how = pipeline.grace, pipeline.allow_edits, pipeline.same_twice
        notes = run_notes(runs, self.failed, self.remarks, unversioned, *how)
        return Execution(
            FileMatrix(values, cells, files, subjects, notes),
            details,
            comparison.settings,
            comparison.ignored(files),
            pipeline.conditions,
            runs,
            costs=pd.DataFrame({"file": files, "cost": evidence.costs, "repeats": repeats}),
            failed=[subject for subject in subjects if subject in self.failed],
            n_pilots=len(evidence.pilots),
            resumable=pipeline.resumable,
        )

    def _scouts(self, states: Sequence[SubjectState]) -> list[str]:
        """A subject for each new branch, to be watched to its end on behalf of the others."""
        strangers = {}
        for state in states:
            seen = state.observation()
            if seen and state.subject not in self.failed:
                strangers[state.subject] = set().union(*map(self.evidence.strangers, seen.runs))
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
            self.version = self.version.confirmed_by(job.state for job in jobs)


def run_table(states: Iterable[SubjectState], conditions: Sequence[str]) -> pd.DataFrame:
    """A row for every start of the command."""
    rows = []
    for state in states:
        for path, receipt in state.receipts().items():
            condition, log = conditions[receipt["side"]], str(path.with_suffix(".log"))
            rows.append(receipt | {"subject": state.subject, "condition": condition, "log": log})
    runs = pd.DataFrame(rows, columns=["subject", "condition", *_RUN_COLUMNS, "log"])
    return runs.astype({"status": "Int64", "carried_on": bool, "seconds": float})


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
