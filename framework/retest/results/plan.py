"""The results of `plan`, and their words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from retest.data.target import WHOLE
from retest.interfaces import FileMatrix, Sampler
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI, references
from retest.utils.text import count


@dataclass(frozen=True, eq=False)
class RoundPlan(Result):
    """Arrays have an entry per subject. Costs are in the unit of the files' costs."""

    known: FileMatrix
    done: np.ndarray
    n_files: np.ndarray
    cost: np.ndarray
    """Of this round, with what has to be computed again."""
    spent: float
    whole: float
    ratio: float
    sampler: Sampler
    resumable: bool
    measured: bool = False
    """Whether the costs are the seconds that `execute` measured."""

    def to_record(self) -> Record:
        files, subjects = self.known.files, self.known.subjects
        extended = self.n_files > self.done
        n_runs, n_new = int(extended.sum()), int(np.sum(self.n_files - self.done))
        share = (self.spent + float(self.cost.sum())) / self.whole
        notes, unit = list(self.known.notes), "time" if self.measured else "cost"
        if n_runs:
            summary = (
                f"Run {count(n_runs, 'subject')} further, for {count(n_new, 'new cell')}. The "
                f"study will then have used {share:.1%} of the {unit} of a full run; the budget "
                f"is {self.ratio:.1%}."
            )
            if self.measured:
                summary += f" This round should take {self.cost.sum():,.1f} s, in all its runs."
            if self.sampler.in_rounds or self.measured:
                notes.append("Plan again on the results: the budget is spent in rounds.")
        else:
            summary = (
                f"Nothing more to run: the study has used {share:.1%} of the {unit} of a full "
                f"run, and the budget is {self.ratio:.1%}. `retest predict` fills in the rest."
            )
        again = int(np.count_nonzero(self.done[extended]))
        if again and not self.resumable:
            notes.append(
                f"The cost includes starting {count(again, 'subject')} again from the first file. "
                "If the pipeline skips finished steps, set resumable=true."
            )
        # Rows with work to do come first, since the first rows are the ones shown.
        order = np.lexsort((-self.n_files, ~extended))
        table = pd.DataFrame(
            {
                "subject": subjects,
                "n_files": self.n_files,
                "last_file": [files[n - 1] if n else "" for n in self.n_files],
                "done": self.done,
                "cost": self.cost,
            }
        )
        return Record(
            "plan",
            summary,
            {
                "n_to_run": n_runs,
                "n_new_cells": n_new,
                "n_cells": int(self.n_files.sum()),
                "share_of_cost": share,
                "ratio": self.ratio,
                "n_files": len(files),
                "n_subjects": len(subjects),
            },
            {"plan": table.iloc[order], "files": pd.DataFrame({"file": files})},
            notes=notes,
            methods=(
                f"For each of {count(len(subjects), 'subject')}, a prefix of the pipeline's "
                f"{count(len(files), 'file')} was chosen by the sampler {self.sampler.label}, "
                f"within {self.ratio:.0%} of the {unit} of running every subject to its end."
            ),
            references=references(BARGHI, self.sampler),
        )


@dataclass(frozen=True)
class PilotPlan(Result):
    """The first round, when not even the files are known."""

    subjects: Sequence[str]
    chosen: Sequence[str]

    def to_record(self) -> Record:
        others = [subject for subject in self.subjects if subject not in self.chosen]
        lengths = [WHOLE] * len(self.chosen) + ["0"] * len(others)
        return Record(
            "plan",
            f"No results yet, so run a pilot: {len(self.chosen):,} of "
            f"{count(len(self.subjects), 'subject')}, to the end. Then plan again on its results.",
            {"n_to_run": len(self.chosen), "n_subjects": len(self.subjects)},
            {"plan": pd.DataFrame({"subject": [*self.chosen, *others], "n_files": lengths})},
            methods=f"A pilot of {count(len(self.chosen), 'subject')} was drawn at random.",
            references=[BARGHI],
        )
