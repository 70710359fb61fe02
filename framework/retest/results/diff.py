"""The result of `diff`, and what `execute`'s shares with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from retest.data.difference import Finding
from retest.data.file_matrix import CellState, FileMatrix
from retest.results.divergence import cell_codes, divergence_sentence, group_table, subject_table
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI
from retest.utils.text import count

_ORDERS = {
    "list": "as listed by the user",
    "times": "by modification time, by consensus over subjects",
    "doubtful times": "by modification times that may not be those of their creation",
}
_SIZES = {"n_different": "Int64", "n_values": "Int64", "max_abs": "float64"}


@dataclass(frozen=True, eq=False)
class ComparedFiles(Result):
    """The outputs of two conditions, compared file by file."""

    matrix: FileMatrix
    details: Sequence[tuple[str, str, Finding]]
    """The file, subject and finding of every pair but those equal byte for byte and sound."""
    settings: Mapping[str, Any]
    """Those of the comparison: `level`, `measure`, `atol`, `rtol` and more."""
    ignored: Sequence[str]
    """What did not count as a difference in these files."""
    conditions: Sequence[str]

    @property
    def n_compared(self) -> int:
        return int(np.sum(self.matrix.values >= 0))

    @property
    def n_different(self) -> int:
        return int(np.sum(self.matrix.values > 0))

    def differences(self) -> pd.DataFrame:
        """The layout of `differences.csv`."""
        rows = []
        for file, subject, (state, difference, comparator) in self.details:
            word = state.name.lower()
            if state == CellState.COMPUTED:
                word = "differs" if difference else "same_content"
            # A comparator that stopped at the first difference has counted nothing.
            counted = difference and (difference.n_values > 1 or np.isfinite(difference.max_abs))
            sizes = [getattr(difference, name) if counted else None for name in _SIZES]
            rows.append((file, subject, word, difference.reason, *sizes, comparator))
        columns = ["file", "subject", "state", "reason", *_SIZES, "comparator"]
        return pd.DataFrame(rows, columns=columns).astype(_SIZES)

    def _how_many_differ(self) -> str:
        verb = "differs" if self.n_different == 1 else "differ"
        return f"{self.n_different:,} of {count(self.n_compared, 'compared file')} {verb}"

    def _gaps(self, one_sided: int, unreadable: int, cause: str = "") -> str:
        """The sentences on the files that a count of differences leaves out."""
        text = f" On one side only: {count(one_sided, 'file')}." if one_sided else ""
        if unreadable:
            text += f" {count(unreadable, 'file')} could not be read{cause}."
        empty = self.matrix.states == CellState.NOT_COMPUTED
        if empty.any():
            fewest, n_subjects = np.sum(~empty, axis=1).min(), len(self.matrix.subjects)
            text += (
                f" Not observed: {empty.sum():,} of {count(empty.size, 'cell')}; the least "
                f"observed file was seen in {fewest:,} of {count(n_subjects, 'subject')}."
            )
        return text

    def _rules(self) -> str:
        if self.settings["level"] == "bytes":
            return "Files were compared byte by byte, and nothing was ignored."
        text = "Files were compared by content"
        atol, rtol = self.settings["atol"], self.settings["rtol"]
        if atol or rtol:
            text += f", with tolerances of {atol:g} (absolute) and {rtol:g} (relative)"
        return f"{text}. NaN equals NaN. Ignored: {'; '.join(self.ignored)}."

    def _notes(self) -> list[str]:
        notes = [*self.matrix.notes, self._rules()]
        if unsized := np.isinf(self.matrix.values).sum():
            notes.append(
                f"{self.settings['measure']} is inf in {count(unsized, 'cell')}, where the "
                "difference has no numeric size, such as another shape or word. measure=fraction "
                "is always finite, which `retest predict` needs."
            )
        return notes


@dataclass(frozen=True, eq=False)
class TreeDiff(ComparedFiles):
    order: str
    """Where the order of the rows came from: 'list', 'times' or 'doubtful times'."""

    def to_record(self) -> Record:
        matrix, findings = self.matrix, [finding for *_, finding in self.details]
        states, subjects = Counter(finding.state for finding in findings), subject_table(matrix)
        one_sided = states[CellState.ONLY_IN_A] + states[CellState.ONLY_IN_B]
        causes = [f.difference.reason for f in findings if f.state == CellState.UNREADABLE]
        differing = sum(bool(finding.difference) for finding in findings)
        outside = differing - self.n_different

        summary, notes = self._headline(), self._notes()
        if outside:
            summary += f" Outside the subjects' folders: {count(outside, 'differing file')}."
        summary += self._gaps(one_sided, len(causes), f" ({causes[0]})" if causes else "")
        if causes:
            notes.append(
                "differences.csv says why each file could not be read. exclude= leaves files "
                "out, and level=bytes compares damaged files as they are."
            )
        figures = {
            "share_different": self.n_different / self.n_compared if self.n_compared else np.nan,
            "n_compared": self.n_compared,
            "n_different": self.n_different,
            "n_different_outside_subjects": outside,
            "n_only_in_a": states[CellState.ONLY_IN_A],
            "n_only_in_b": states[CellState.ONLY_IN_B],
            "n_unreadable": len(causes),
            "n_not_computed": int(np.sum(matrix.states == CellState.NOT_COMPUTED)),
            "n_same_content_other_bytes": states[CellState.COMPUTED] - differing,
            "n_files": len(matrix.files),
            "n_subjects": len(matrix.subjects),
            "n_groups": subjects["group"].nunique(),
            "conditions": list(self.conditions),
            "level": self.settings["level"],
            "measure": self.settings["measure"],
            "ignored": self.ignored,
            "order": self.order,
        }
        tables = {
            "groups": group_table(subjects),
            "matrix": matrix.to_frame(),
            "subjects": subjects,
            "differences": self.differences(),
        }
        return Record(
            "diff",
            summary,
            figures,
            tables,
            {"cells": cell_codes(matrix)},
            notes=notes,
            methods=(
                f"The outputs of {count(len(matrix.subjects), 'subject')} were compared between "
                f"two conditions. {self._rules()} Files were matched across subjects by name, "
                f"with the subject's ID masked, and ordered {_ORDERS[self.order]}. Files that "
                "were missing on one side or could not be read were counted apart."
            ),
            references=[BARGHI],
            exit_status=2 if causes else int(bool(differing or one_sided)),
        )

    def _headline(self) -> str:
        if not self.n_compared:
            return "No file could be compared."
        seen = count(np.any(self.matrix.values >= 0, axis=0).sum(), "subject")
        if not self.n_different:
            return f"No difference in {count(self.n_compared, 'compared file')} of {seen}."
        affected = np.any(self.matrix.values > 0, axis=0).sum()
        origin = divergence_sentence(self.matrix)
        return f"{self._how_many_differ()}, in {affected:,} of {seen}. {origin}"
