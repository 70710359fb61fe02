"""The result of `diff` for two conditions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from retest.data.changes import TOP, FileChange, Judged, Kind, is_log
from retest.data.difference import DifferenceMap
from retest.data.file_matrix import CellState
from retest.results.changes import files_table, glimpse_note, scale_name, size_phrase
from retest.results.diff import ComparedFiles
from retest.results.divergence import (
    DIFFERS,
    NOISE,
    ONE_SIDED,
    ROUNDING,
    cell_codes,
    group_table,
    subject_table,
)
from retest.results.gate import Check, Gate, exit_status, write_junit
from retest.results.record import Record
from retest.results.unfinished import lacking_files, lacking_sentence
from retest.utils.citations import BARGHI
from retest.utils.text import count, listing

_ORDERS = {
    "list": "as listed by the user",
    "times": "by modification time, by consensus over subjects",
    "doubtful times": "by modification times that may not be those of their creation",
}
_TALLIED: dict[Kind, str] = {"changed": "changed", "noise": "as noise", "rounding": "by rounding"}
_ESTIMATES = (
    "A snapshot shows for certain whether a file's content differs, but not where, and not "
    "whether by rounding alone: such a file is 'changed'. Sizes are estimates, and only files of "
    "numbers have one."
)


@dataclass(frozen=True, eq=False)
class TreeDiff(ComparedFiles):
    order: str
    """Where the order of the rows came from: 'list', 'times' or 'doubtful times'."""
    judged: Sequence[Judged]
    """The kind and size of each of the `details`."""
    changes: Sequence[FileChange]
    """Each file over all subjects, the largest first."""
    empty: np.ndarray
    """Which cells of the matrix have no bytes on either side."""
    maps: Sequence[tuple[FileChange, DifferenceMap]]
    control: str | None
    is_estimated: bool
    """Whether a side is a snapshot."""
    gate: Gate
    is_whole: bool
    """False if some files were not looked at, so that a missing one says nothing."""

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each cell of the matrix, or '' where neither side has the file."""
        matrix = self.matrix
        kinds = np.where(matrix.states == CellState.COMPUTED, "same", "").astype(object)
        rows = {file: row for row, file in enumerate(matrix.files)}
        columns = {subject: column for column, subject in enumerate(matrix.subjects)}
        for (file, subject, _), cell in zip(self.details, self.judged, strict=True):
            if subject in columns:
                kinds[rows[file], columns[subject]] = cell.kind
        return kinds

    @cached_property
    def lacking(self) -> dict[str, list[str]]:
        """For each incomplete subject, what is missing or empty on both sides."""
        return lacking_files(self.matrix, self.empty) if self.is_whole else {}

    def files(self) -> pd.DataFrame:
        """The layout of `files.csv`."""
        table = files_table(self.changes)
        is_empty = table["file"].isin(self._empty_files) & (table["kind"] == "same")
        table.loc[is_empty, "glimpse"] = "empty on both sides"
        return table

    def differences(self) -> pd.DataFrame:
        """The layout of `differences.csv`."""
        table = super().differences()
        if self.is_estimated:
            table[["n_different", "n_values"]], table["max_abs"] = None, np.nan
        return table.assign(
            kind=[cell.kind for cell in self.judged],
            size=[cell.size for cell in self.judged],
            scale=[scale_name(cell.scale, cell.finding.difference) for cell in self.judged],
            as_bytes=[cell.finding.difference.as_bytes for cell in self.judged],
            glimpse=[cell.finding.difference.glimpse for cell in self.judged],
        )

    def first_changes(self) -> list[str]:
        """Each subject's earliest changed file, or ''. Logs, and changes in doubt, come last."""
        firsts: dict[str, tuple[tuple[bool, bool], str]] = {}
        for (file, subject, finding), cell in zip(self.details, self.judged, strict=True):
            if cell.kind == "changed" and finding.state != CellState.UNREADABLE:
                rank = is_log(file), cell.in_doubt
                if subject not in firsts or rank < firsts[subject][0]:
                    firsts[subject] = rank, file
        return [firsts[name][1] if name in firsts else "" for name in self.matrix.subjects]

    def checks(self) -> list[Check]:
        """How each file, and each incomplete subject, fares at the gate."""
        causes = defaultdict(list)
        for file, _, (state, difference, _) in self.details:
            if state == CellState.UNREADABLE:
                causes[file].append(difference.reason)
        checks = [
            Check(file, "error", "It could not be read.", "\n".join(reasons))
            for file, reasons in causes.items()
        ]
        for change in self.changes:
            if change.kind == "same":
                checks.append(Check(change.file, "passed"))
            elif change.n_differing:
                said = f"{change.kind} in {count(change.n_differing, 'subject')}: "
                fails = self.gate.fails(change)
                said, detail = said + size_phrase(change), glimpse_note(change)
                checks.append(Check(change.file, "failure" if fails else "passed", said, detail))
        for subject, files in self.lacking.items():
            said = lacking_sentence({subject: files})
            checks.append(Check(subject, "failure" if self.gate.complete else "skipped", said))
        return checks

    def to_record(self) -> Record:
        matrix, checks = self.matrix, self.checks()
        subjects = subject_table(matrix)
        groups = group_table(subjects)
        subjects["first_changed"] = self.first_changes()
        subjects["lacking"] = [len(self.lacking.get(subject, ())) for subject in matrix.subjects]
        tables = {
            "files": self.files(),
            "subjects": subjects,
            "groups": groups,
            "matrix": matrix.to_frame(),
            "differences": self.differences(),
        }
        return Record(
            "diff",
            self._summary(),
            self._figures(n_groups=len(groups)),
            tables,
            self._arrays(),
            notes=self._notes(),
            methods=self._methods(),
            references=[BARGHI],
            exit_status=exit_status(checks),
            files={"junit.xml": partial(write_junit, [(" vs ".join(self.conditions), checks)])},
        )

    @cached_property
    def _states(self) -> Counter[CellState]:
        return Counter(cell.finding.state for cell in self.judged)

    @cached_property
    def _empty_files(self) -> list[str]:
        return [self.matrix.files[row] for row in np.flatnonzero(self.empty.any(axis=1))]

    @cached_property
    def _as_bytes(self) -> dict[str, str]:
        """The files whose bytes differ and were not understood, with the reason."""
        found = ((file, finding.difference) for file, _, finding in self.details)
        is_asked = self.settings["level"] == "bytes"
        return {file: one.as_bytes for file, one in found if one and one.as_bytes and not is_asked}

    def _figures(self, n_groups: int) -> dict[str, Any]:
        matrix, states = self.matrix, self._states
        differing = sum(bool(cell.finding.difference) for cell in self.judged)
        kinds = Counter(change.kind for change in self.changes)
        return {
            "share_different": self.n_different / self.n_compared if self.n_compared else np.nan,
            "n_compared": self.n_compared,
            "n_different": self.n_different,
            "n_different_outside_subjects": differing - self.n_different,
            "n_only_in_a": states[CellState.ONLY_IN_A],
            "n_only_in_b": states[CellState.ONLY_IN_B],
            "n_unreadable": states[CellState.UNREADABLE],
            "n_not_computed": int(np.sum(matrix.states == CellState.NOT_COMPUTED)),
            "n_same_content_other_bytes": states[CellState.COMPUTED] - differing,
            "n_files": len(matrix.files),
            **{f"n_files_{kind}": kinds[kind] for kind in _TALLIED},
            "n_files_as_bytes": len(self._as_bytes),
            "n_subjects": len(matrix.subjects),
            "n_incomplete_subjects": len(self.lacking),
            "n_groups": n_groups,
            "conditions": list(self.conditions),
            "control": self.control,
            "level": self.settings["level"],
            "measure": self.settings["measure"],
            "ignored": self.ignored,
            "order": self.order,
            "maps": [[change.file, change.subject, *drawn.titles] for change, drawn in self.maps],
        }

    def _arrays(self) -> dict[str, np.ndarray]:
        cells = cell_codes(self.matrix)
        for kind, code in (("rounding", ROUNDING), ("noise", NOISE)):
            cells[(cells == DIFFERS) & (self.kinds == kind)] = code
        arrays = {"cells": cells}
        for number, (_, drawn) in enumerate(self.maps):
            for view, both in enumerate(zip(drawn.gaps, drawn.backgrounds, strict=True)):
                arrays[f"gaps_{number}_{view}"], arrays[f"image_{number}_{view}"] = both
        return arrays

    def _summary(self) -> str:
        sentences = [lacking_sentence(self.lacking)] if self.lacking else []
        sentences += [self._tally(), self._largest(), self._origin(), self._doubts()]
        if self._as_bytes:
            sentences.append(f"Compared only as bytes: {listing(self._as_bytes, 3)}.")
        if n_empty := int(self.empty.sum()):
            sentences.append(f"Empty on both sides: {count(n_empty, 'file')}.")
        unreadable = (c.finding for c in self.judged if c.finding.state == CellState.UNREADABLE)
        cause = next((f" ({finding.difference.reason})" for finding in unreadable), "")
        one_sided = sum(self._states[state] for state in ONE_SIDED)
        gaps = self._gaps(one_sided, self._states[CellState.UNREADABLE], cause)
        return " ".join(filter(None, sentences)) + gaps

    def _tally(self) -> str:
        matrix = self.matrix
        outside = sum(bool(cell.finding.difference) for cell in self.judged) - self.n_different
        beside = f" Outside the subjects: {count(outside, 'differing file')}." if outside else ""
        if not self.n_compared:
            return "No file could be compared." + beside
        seen = count(np.any(matrix.values >= 0, axis=0).sum(), "subject")
        has_subjects = matrix.subjects != (TOP,)
        if not self.n_different:
            compared = count(self.n_compared, "compared file") + (
                f" of {seen}" if has_subjects else ""
            )
            if self.lacking or self.empty.any() or self.changes[0].kind != "same":
                return f"The two sides agree in {compared}.{beside}"
            return f"No difference in {compared}."
        kinds = Counter(self.kinds[matrix.values > 0])
        parts = ", ".join(f"{kinds[kind]:,} {how}" for kind, how in _TALLIED.items() if kinds[kind])
        affected = np.any(matrix.values > 0, axis=0).sum()
        where = f", in {affected:,} of {seen}" if has_subjects else ""
        text = f"{self._how_many_differ()}{where}: {parts}.{beside}"
        worst = self.changes[0].kind
        return text if worst == "changed" else f"Nothing changed beyond {worst}. {text}"

    def _largest(self) -> str:
        change = self.changes[0]
        if not (change.n_differing and any(cell.finding.difference for cell in self.judged)):
            return ""
        if change.kind == "changed" and is_log(change.file):
            logs = [one.file for one in self.changes if one.kind == "changed"]
            return f"Only logs changed: {listing(logs, 3)}."
        if np.isnan(change.size):
            return f"'{change.file}' changed."
        return f"The largest is in '{change.file}': {size_phrase(change)}."

    def _origin(self) -> str:
        doubted = {change.file for change in self.changes if change.in_doubt}
        named = (file for file in self.first_changes() if file and file not in doubted)
        firsts = Counter(file for file in named if not is_log(file))
        if not firsts or len(self.matrix.files) == 1:
            return ""
        [(file, n_subjects)] = firsts.most_common(1)
        if self.order == "doubtful times":
            return f"The first change may be at '{file}', but the files' order is in doubt."
        if len(self.matrix.subjects) == 1:
            return f"The first change is at '{file}'."
        often = " most often" if len(firsts) > 1 else ""
        return f"The first change is{often} at '{file}' ({count(n_subjects, 'subject')})."

    def _doubts(self) -> str:
        doubted = [one for one in self.changes if one.in_doubt and not is_log(one.file)]
        if not doubted:
            return ""
        causes = []
        if self.is_estimated:
            causes.append("rounding, which a snapshot cannot prove")
        if self.control:
            causes.append("noise, which a control of so few subjects cannot rule out")
        files = listing((change.file for change in doubted), 3)
        return f"The changes in {files} may yet be {', or '.join(causes)}."

    def _notes(self) -> list[str]:
        first = self.changes[0]
        notes = [glimpse_note(first)] if first.n_differing and first.glimpse else []
        notes = [*super()._notes(), *notes]
        by_reason = defaultdict(list)
        for file, reason in self._as_bytes.items():
            by_reason[reason].append(file)
        notes += [
            f"Compared only as bytes, with no tolerance or rule ({reason}): {listing(files)}."
            for reason, files in by_reason.items()
        ]
        if empty := self._empty_files:
            notes.append(f"Empty on both sides, for one subject or more: {listing(empty)}.")
        if self.is_estimated and self.n_different:
            notes.append(_ESTIMATES)
        if self._states[CellState.UNREADABLE]:
            notes.append(
                "differences.csv says why each file could not be read. exclude= leaves files "
                "out, and level=bytes compares damaged files as they are."
            )
        return notes

    def _methods(self) -> str:
        noise = ""
        if self.control:
            noise = (
                " A difference was called noise unless it was over twice the largest (three times, "
                "for up to 20 values) between two runs of one condition, or steadily larger over "
                "subjects."
            )
        return (
            f"The outputs of {count(len(self.matrix.subjects), 'subject')} were compared between "
            f"two conditions. {self._rules()} Files were matched across subjects by name, "
            f"with the subject's ID masked, and ordered {_ORDERS[self.order]}. Files that "
            "were missing on one side or could not be read were counted apart. A size is the RMS "
            "gap between conditions over that between subjects or, where their shapes differ, "
            f"over the file's own SD or values; for records it is the share that changed.{noise}"
        )
