"""What the runs so far have shown, and what they cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.reproducibility.diff.comparing import Comparison
from retest.reproducibility.diff.result import Detail, details_frame, size_notes
from retest.reproducibility.divergence import Divergence, cell_codes, unobserved_sentence
from retest.reproducibility.execute.evidence import Evidence
from retest.reproducibility.execute.pipeline import Pipeline
from retest.reproducibility.execute.state import SubjectState
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI
from retest.utils.text import count, listing

if TYPE_CHECKING:
    import pandas as pd

_RUN_COLUMNS = ["outcome", "status", "carried_on", "seconds", "cpu_seconds", "left_running"]


@dataclass(frozen=True, eq=False)
class Execution(Result):
    """Every round that has been run in a folder."""

    matrix: FileMatrix
    details: Sequence[Detail]
    runs: "pd.DataFrame"
    """A row for every start of the command."""
    costs: "pd.DataFrame"
    failed: Sequence[str]
    n_pilots: int
    pipeline: Pipeline
    comparison: Comparison

    def to_record(self) -> Record:
        matrix, runs = self.matrix, self.runs
        n_observed = int(np.sum(matrix.states != CellState.NOT_COMPUTED))
        n_different, n_subjects = int(np.sum(matrix.values > 0)), len(matrix.subjects)
        n_unreadable = int(np.sum(matrix.states == CellState.UNREADABLE))
        share = n_observed / matrix.states.size if matrix.states.size else 0.0
        ignored = self.comparison.ignored(matrix.files)
        rules = self.comparison.describe(ignored)
        spent = float(runs["seconds"].sum())
        whole = runs[(runs["outcome"] == "finished") & ~runs["carried_on"]]
        means = whole.groupby("condition")["seconds"].mean()
        full = float(means.sum()) * n_subjects if len(means) == 2 else np.nan

        summary = f"{_what_was_seen(matrix)} All runs so far took {spent:,.1f} s"
        summary += (
            f": {spent / full:.0%} of the {full:,.1f} s that running every subject to its end "
            "is estimated to take."
            if full > 0
            else "."
        )
        if self.failed:
            summary = f"{count(len(self.failed), 'subject')} failed. {summary}"
        notes = [*matrix.notes, rules, *size_notes(matrix, self.comparison)]
        if n_unreadable:
            notes.insert(0, "differences.csv says why each file could not be read.")
        outcomes = runs.groupby("outcome", as_index=False).agg(
            runs=("seconds", "size"), seconds=("seconds", "sum"), cpu_seconds=("cpu_seconds", "sum")
        )
        return Record(
            "execute",
            summary,
            {
                "share_observed": share,
                "n_observed": n_observed,
                "n_different": n_different,
                "n_unreadable": n_unreadable,
                "n_files": len(matrix.files),
                "n_subjects": n_subjects,
                "n_failed": len(self.failed),
                "n_runs": len(runs),
                "seconds_spent": spent,
                "cpu_seconds_spent": float(runs["cpu_seconds"].sum()),
                "seconds_full": full,
                "share_saved": 1 - spent / full,
                "resumable": self.pipeline.resumable,
                "conditions": list(self.pipeline.conditions),
                "ignored": ignored,
            },
            {
                "outcomes": outcomes,
                "matrix": matrix.to_frame(),
                "runs": runs,
                "costs": self.costs,
                "differences": details_frame(self.details),
            }
            | ({"subjects": Divergence.of(matrix).subjects()} if matrix.files else {}),
            {"cells": cell_codes(matrix)},
            notes=notes,
            methods=(
                f"The pipeline was run under two conditions for {count(n_subjects, 'subject')}, "
                f"of which {self.n_pilots:,} ran to the end while their output was watched. The "
                "others were stopped once their planned files were closed and the pipeline had "
                "passed the latest point at which a watched run changed them. "
                f"{rules} Compute is the wall time of all runs, failed, interrupted "
                "and repeated ones included."
            ),
            references=[BARGHI],
            exit_status=int(bool(self.failed or n_unreadable)),
        )


def _what_was_seen(matrix: FileMatrix) -> str:
    compared, different = int(np.sum(matrix.values >= 0)), int(np.sum(matrix.values > 0))
    files = count(compared, "compared file")
    if different:
        seen = f"{different:,} of {files} {'differs' if different == 1 else 'differ'}."
    else:
        seen = f"No difference seen in {files}." if compared else "No file could be compared."
    if one_sided := int(np.isin(matrix.states, (CellState.ONLY_IN_A, CellState.ONLY_IN_B)).sum()):
        seen += f" On one side only: {count(one_sided, 'file')}."
    if unreadable := int(np.sum(matrix.states == CellState.UNREADABLE)):
        seen += f" {count(unreadable, 'file')} could not be read."
    return f"{seen} {unobserved_sentence(matrix)}".strip()


def collect(
    states: Sequence[SubjectState],
    evidence: Evidence,
    pipeline: Pipeline,
    comparison: Comparison,
    failed: dict[str, str],
    remarks: dict[str, str],
) -> Execution:
    """Judge every run by all the evidence, even that which came after it."""
    import pandas as pd

    files = evidence.files
    values = np.full((len(files), len(states)), np.nan)
    cells = np.full(values.shape, CellState.NOT_COMPUTED, np.int8)
    repeats = np.zeros(len(files), int)
    details, lines, unversioned = [], [], []
    remarks = dict(remarks)
    for column, state in enumerate(states):
        for path, receipt in state.receipts().items():
            condition, log = pipeline.conditions[receipt["side"]], str(path.with_suffix(".log"))
            lines.append([state.subject, condition, *(receipt[key] for key in _RUN_COLUMNS), log])
        seen = state.observation()
        if not seen or seen.comparison != comparison.settings:
            continue
        if not all(run.version for run in seen.runs):
            unversioned.append(state.subject)
        for length in seen.repeated:
            repeats[:length] += 1
        if remark := seen.runs[0].remark or seen.runs[1].remark:
            remarks[state.subject] = remark
        # What a run wrote past its plan depends on timing, so it is left out.
        whole = all(run.finished for run in seen.runs)
        rows = set(files if whole else evidence.planned(seen.last_file) or files)
        rows.difference_update(*map(evidence.undecided, seen.runs))
        named = evidence.templates(state.subject)
        found = {evidence.labels.get(named.get(n, "")): f for n, f in seen.findings.items()}
        for row, file in enumerate(files):
            if file not in rows:
                continue
            finding = found.get(file)
            known = CellState.COMPUTED if file in found else CellState.ABSENT
            cells[row, column] = finding.state if finding else known
            if cells[row, column] == CellState.COMPUTED:
                values[row, column] = comparison.value(finding.difference) if finding else 0
            if finding:
                details.append((file, state.subject, finding))

    runs = pd.DataFrame(lines, columns=["subject", "condition", *_RUN_COLUMNS, "log"])
    runs = runs.astype({"status": "Int64", "carried_on": bool, "seconds": float})
    subjects = tuple(state.subject for state in states)
    notes = _notes(runs, failed, remarks, pipeline)
    if unversioned:
        notes.append(
            f"An earlier retest ran {listing(unversioned, 3)} and kept no digest of the pipeline's "
            "files. If those were edited since, start again with a new out=."
        )
    return Execution(
        FileMatrix(values, cells, tuple(files), subjects, tuple(notes)),
        details,
        runs,
        pd.DataFrame({"file": files, "cost": evidence.costs, "repeats": repeats}),
        [subject for subject in subjects if subject in failed],
        len(evidence.pilots),
        pipeline,
        comparison,
    )


def _notes(
    runs: "pd.DataFrame", failed: dict[str, str], remarks: dict[str, str], pipeline: Pipeline
) -> list[str]:
    notes = [f"'{subject}': {failed[subject]}" for subject in list(failed)[:10]]
    if failed:
        notes.append("runs.csv lists every run. The same command tries the failed subjects again.")
    if remarks:
        subject, remark = next(iter(remarks.items()))
        notes.append(
            f"{count(len(remarks), 'subject')} ran to the end, past the plan, to be safe. "
            f"For '{subject}', {remark}. exclude= leaves logs and temporary files out."
        )
    if len(left := runs[(runs["outcome"] == "finished") & (runs["left_running"] > 0)]):
        notes.append(
            f"The command left processes running for {listing(left['subject'].unique())}. They "
            f"were ended after {pipeline.grace:g} idle seconds. If they had work left, their "
            "files are incomplete: make the command wait for them, and use a new out=."
        )
    if pipeline.allow_edits:
        notes.append(
            f"Edits to {listing(pipeline.allow_edits)} were allowed, so the runs may come from "
            "more than one version of the pipeline."
        )
    if pipeline.same_twice:
        notes.append(
            "Both conditions ran the same command, so this measures run-to-run differences. "
            "Use {condition} or command_b= to compare two environments."
        )
    return notes
