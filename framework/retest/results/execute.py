"""The result of `execute`: what the runs so far have shown, and what they cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from retest.data.file_matrix import CellState
from retest.results.diff import ComparedFiles
from retest.results.divergence import ONE_SIDED, cell_codes, subject_table
from retest.results.record import Record
from retest.utils.citations import BARGHI
from retest.utils.text import count, listing


@dataclass(frozen=True, eq=False)
class Execution(ComparedFiles):
    """Every round that has been run in a folder."""

    runs: pd.DataFrame
    """A row for every start of the command."""
    costs: pd.DataFrame
    failed: Sequence[str]
    n_pilots: int
    resumable: bool

    def to_record(self) -> Record:
        matrix, runs, n_subjects = self.matrix, self.runs, len(self.matrix.subjects)
        n_observed = int(np.sum(matrix.states != CellState.NOT_COMPUTED))
        n_unreadable = int(np.sum(matrix.states == CellState.UNREADABLE))
        spent = float(runs["seconds"].sum())
        whole = runs[(runs["outcome"] == "finished") & ~runs["carried_on"]]
        whole = whole[whole["condition"].isin(self.conditions)]  # a control is no part of it
        means = whole.groupby("condition")["seconds"].mean()
        full = float(means.sum()) * n_subjects if len(means) == 2 else np.nan

        notes = self._notes()
        if n_unreadable:
            notes.insert(0, "differences.csv says why each file could not be read.")
        figures = {
            "share_observed": n_observed / max(matrix.states.size, 1),
            "n_observed": n_observed,
            "n_different": self.n_different,
            "n_unreadable": n_unreadable,
            "n_files": len(matrix.files),
            "n_subjects": n_subjects,
            "n_failed": len(self.failed),
            "n_runs": len(runs),
            "seconds_spent": spent,
            "cpu_seconds_spent": float(runs["cpu_seconds"].sum()),
            "seconds_full": full,
            "share_saved": 1 - spent / full,
            "resumable": self.resumable,
            "conditions": list(self.conditions),
            "ignored": self.ignored,
        }
        outcomes = runs.groupby("outcome", as_index=False).agg(
            runs=("seconds", "size"), seconds=("seconds", "sum"), cpu_seconds=("cpu_seconds", "sum")
        )
        tables = {
            "outcomes": outcomes,
            "matrix": matrix.to_frame(),
            "runs": runs,
            "costs": self.costs,
            "differences": self.differences(),
        }
        if matrix.files:
            tables["subjects"] = subject_table(matrix)
        return Record(
            "execute",
            self._summary(n_unreadable, spent, full),
            figures,
            tables,
            {"cells": cell_codes(matrix)},
            notes=notes,
            methods=(
                f"The pipeline was run under two conditions for {count(n_subjects, 'subject')}, "
                f"of which {self.n_pilots:,} ran to the end while their output was watched. The "
                "others were stopped once their planned files were closed and the pipeline had "
                f"passed the latest point at which a watched run changed them. {self._rules()} "
                "Compute is the wall time of all runs, failed, interrupted and repeated ones "
                "included."
            ),
            references=[BARGHI],
            exit_status=int(bool(self.failed or n_unreadable)),
        )

    def _summary(self, n_unreadable: int, spent: float, full: float) -> str:
        text = f"{count(len(self.failed), 'subject')} failed. " if self.failed else ""
        if self.n_different:
            text += f"{self._how_many_differ()}."
        elif self.n_compared:
            text += f"No difference seen in {count(self.n_compared, 'compared file')}."
        else:
            text += "No file could be compared."
        text += self._gaps(np.isin(self.matrix.states, ONE_SIDED).sum(), n_unreadable)
        text += f" All runs so far took {spent:,.1f} s"
        if full > 0:
            text += f": {spent / full:.0%} of the {full:,.1f} s that running every subject"
            text += " to its end is estimated to take"
        return f"{text}."


def run_notes(
    runs: pd.DataFrame,
    failures: Mapping[str, str],
    overruns: Mapping[str, str],
    unversioned: Sequence[str],
    grace: float,
    allow_edits: Sequence[str],
    same_twice: bool,
) -> tuple[str, ...]:
    """The notes that go with the matrix. The two mappings give a cause for each subject."""
    notes = [f"'{subject}': {cause}" for subject, cause in failures.items()][:10]
    if failures:
        notes.append("runs.csv lists every run. The same command tries the failed subjects again.")
    if overruns:
        subject, cause = next(iter(overruns.items()))
        notes.append(
            f"{count(len(overruns), 'subject')} ran to the end, past the plan, to be "
            f"safe. For '{subject}', {cause}. exclude= leaves logs and temporary files out."
        )
    left = runs[(runs["outcome"] == "finished") & (runs["left_running"] > 0)]
    if len(left):
        notes.append(
            f"The command left processes running for {listing(left['subject'].unique())}. They "
            f"were ended after {grace:g} idle seconds. If they had work left, their "
            "files are incomplete: make the command wait for them, and use a new out=."
        )
    if allow_edits:
        notes.append(
            f"Edits to {listing(allow_edits)} were allowed, so the runs may come from "
            "more than one version of the pipeline."
        )
    if same_twice:
        notes.append(
            "Both conditions ran the same command, so this measures run-to-run differences. "
            "Use {condition} or command_b= to compare two environments."
        )
    if unversioned:
        notes.append(
            f"An earlier retest ran {listing(unversioned, 3)} and kept no digest of the "
            "pipeline's files. If those were edited since, start again with a new out=."
        )
    return tuple(notes)
