"""Carrying out the loop's rounds with `execute`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.target import Target
from retest.errors import InputError
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.execute.control import ControlJob, ControlState
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.rounds import Launch, Study, run_table
from retest.reproducibility.execute.state import SubjectState
from retest.reproducibility.predict.planning import WATCHED
from retest.reproducibility.reproduce.journal import Entry, Journal
from retest.reproducibility.reproduce.progress import Progress
from retest.results.divergence import ONE_SIDED
from retest.utils.progress import progress
from retest.utils.text import listing


@dataclass
class StudyRunner:
    study: Study
    journal: Journal
    failed_controls: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(
        cls,
        root: Path,
        subjects: list[str],
        pipeline: Pipeline,
        comparison: Comparison,
        launch: Launch,
    ) -> "StudyRunner":
        journal = Journal.load(root)
        earlier = journal.targets or subjects
        if not any(SubjectState(root, subject).observation() for subject in earlier):
            journal = Journal(root, subjects)
        elif not journal.entries:
            raise InputError(
                f"{root} was begun by `retest execute`, whose subjects need not be a random "
                "draw. Carry on with that command, or choose another out= folder."
            )
        elif others := sorted(set(subjects) ^ set(journal.subjects)):
            raise InputError(
                f"{root} was drawn from another list of subjects: only one of the two has "
                f"{listing(others, 3)}. Its ranges hold for that list alone. Give the same "
                "subjects= to carry on, or choose another out= folder."
            )
        study = Study.open(root, subjects, subjects, pipeline, comparison, launch)
        study.states = {subject: study.states[subject] for subject in subjects}
        return cls(study, journal)

    def resume(self) -> Progress:
        self.study.run(list(self.journal.targets.values()), WATCHED)
        self._run_controls(self.journal.controls)
        return self._progress()

    def run(self, targets: Sequence[Target], planned: float | None) -> Progress:
        self.journal.add(
            Entry("round" if planned else "pilot", list(targets), planned, self._seconds)
        )
        self.study.run(targets, WATCHED)
        return self._progress()

    def control(self, subjects: Sequence[str], planned: float) -> Progress:
        self.journal.add(Entry("control", list(map(Target, subjects)), planned, self._seconds))
        self._run_controls(subjects)
        return self._progress()

    def runs(self) -> pd.DataFrame:
        """Every start of the command, those of the controls last."""
        first, _ = self.study.pipeline.conditions
        controls = run_table(map(self._control, self.journal.controls), [f"{first} (control)"])
        return pd.concat([self.execution.runs, controls]) if len(controls) else self.execution.runs

    def controls(self) -> list[ControlState]:
        """Those that ran to their end."""
        return [state for state in map(self._control, self.journal.controls) if state.run(0)]

    def rounds(self) -> pd.DataFrame:
        entries = self.journal.entries
        return pd.DataFrame(
            {
                "round": [entry.kind for entry in entries],
                "n_subjects": [len(entry.targets) for entry in entries],
                "seconds_planned": np.array([entry.planned for entry in entries], float),
                "seconds": np.diff([*(entry.seconds_before for entry in entries), self._seconds]),
            }
        )

    def _control(self, subject: str) -> ControlState:
        return ControlState(self.journal.root, subject, self.study.comparison.exclude)

    def _run_controls(self, subjects: Sequence[str]) -> None:
        study = self.study
        shared = study.pipeline, study.version, study.comparison, study.evidence
        jobs = [ControlJob(self._control(subject), *shared, None) for subject in subjects]
        if jobs := [job for job in jobs if not job.is_done()]:
            causes = progress(study.launch(ControlJob.run, jobs), "Controls", len(jobs))
            for cause, job in zip(causes, jobs, strict=True):
                if cause:
                    self.failed_controls[job.state.subject] = cause
            study.version = study.version.confirmed_by(job.state for job in jobs)

    def _progress(self) -> Progress:
        self.execution = execution = self.study.collect()
        self._seconds = float(self.runs()["seconds"].sum())
        known, targets = execution.matrix, self.journal.targets
        rows = {file: row for row, file in enumerate(known.files)}
        columns = {subject: column for column, subject in enumerate(known.subjects)}
        changed = np.isin(known.states, ONE_SIDED)
        for file, subject, finding in execution.details:
            if finding.difference and not finding.difference.rounding:
                changed[rows[file], columns[subject]] = True
        return Progress(
            replace(known, values=np.sign(known.values)),
            changed,
            execution.costs["cost"].to_numpy(),
            self._seconds,
            {subject: targets[subject].n_files for subject in execution.failed},
            set(self.journal.controls),
        )
