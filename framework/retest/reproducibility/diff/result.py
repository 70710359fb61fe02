"""The result of comparing two trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.reproducibility.diff.comparing import Comparison, Finding
from retest.reproducibility.divergence import Divergence, cell_codes, unobserved_sentence
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import BARGHI
from retest.utils.text import count

if TYPE_CHECKING:
    import pandas as pd

Detail = tuple[str, str, Finding]
"""A file, a subject, and what was found."""

_ORDERS = {
    "list": "as listed by the user",
    "times": "by modification time, by consensus over subjects",
    "doubtful times": "by modification times that may not be those of their creation",
}


@dataclass(frozen=True, eq=False)
class TreeDiff(Result):
    matrix: FileMatrix
    details: tuple[Detail, ...]
    """Every pair but those that are equal byte for byte and sound."""
    comparison: Comparison
    conditions: tuple[str, str]
    order: str
    """Where the order of the rows came from: 'list', 'times' or 'doubtful times'."""

    def to_record(self) -> Record:
        matrix, findings = self.matrix, [finding for *_, finding in self.details]
        states = np.bincount([f.state for f in findings], minlength=len(CellState)).tolist()
        n_compared, n_different = int(np.sum(matrix.values >= 0)), int(np.sum(matrix.values > 0))
        one_sided = states[CellState.ONLY_IN_A] + states[CellState.ONLY_IN_B]
        n_unreadable = states[CellState.UNREADABLE]
        outside = sum(bool(finding.difference) for finding in findings) - n_different
        divergence = Divergence.of(matrix)
        ignored = self.comparison.ignored({*matrix.files, *(file for file, *_ in self.details)})
        rules = self.comparison.describe(ignored)

        n_seen = int(np.any(matrix.values >= 0, axis=0).sum())
        summary = (
            f"{n_different:,} of {count(n_compared, 'compared file')} "
            f"{'differs' if n_different == 1 else 'differ'}, in "
            f"{np.any(matrix.values > 0, axis=0).sum():,} of "
            f"{count(n_seen, 'subject')}. {divergence.sentence()}"
            if n_different
            else f"No difference in {count(n_compared, 'compared file')} of "
            f"{count(n_seen, 'subject')}."
            if n_compared
            else "No file could be compared."
        )
        if outside:
            summary += f" Outside the subjects' folders: {count(outside, 'differing file')}."
        if one_sided:
            summary += f" On one side only: {count(one_sided, 'file')}."
        if n_unreadable:
            first = next(f for f in findings if f.state == CellState.UNREADABLE)
            summary += (
                f" {count(n_unreadable, 'file')} could not be read ({first.difference.reason})."
            )
        summary = f"{summary} {unobserved_sentence(matrix)}".strip()
        notes = [*matrix.notes, rules, *size_notes(matrix, self.comparison)]
        if n_unreadable:
            notes.append(
                "differences.csv says why each file could not be read. exclude= leaves files "
                "out, and level=bytes compares damaged files as they are."
            )
        return Record(
            "diff",
            summary,
            {
                "share_different": n_different / n_compared if n_compared else np.nan,
                "n_compared": n_compared,
                "n_different": n_different,
                "n_different_outside_subjects": outside,
                "n_only_in_a": states[CellState.ONLY_IN_A],
                "n_only_in_b": states[CellState.ONLY_IN_B],
                "n_unreadable": n_unreadable,
                "n_not_computed": int(np.sum(matrix.states == CellState.NOT_COMPUTED)),
                "n_same_content_other_bytes": states[CellState.COMPUTED] - n_different - outside,
                "n_files": len(matrix.files),
                "n_subjects": len(matrix.subjects),
                "n_groups": divergence.n_groups,
                "conditions": list(self.conditions),
                "level": self.comparison.level,
                "measure": self.comparison.measure,
                "ignored": ignored,
                "order": self.order,
            },
            {
                "groups": divergence.groups(),
                "matrix": matrix.to_frame(),
                "subjects": divergence.subjects(),
                "differences": details_frame(self.details),
            },
            {"cells": cell_codes(matrix)},
            notes=notes,
            methods=(
                f"The outputs of {count(len(matrix.subjects), 'subject')} were compared between "
                f"two conditions. {rules} Files were matched across subjects "
                f"by name, with the subject's ID masked, and ordered {_ORDERS[self.order]}. Files "
                "that were missing on one side or could not be read were counted apart."
            ),
            references=[BARGHI],
            exit_status=2 if n_unreadable else int(bool(n_different or outside or one_sided)),
        )


def size_notes(matrix: FileMatrix, comparison: Comparison) -> list[str]:
    if not (unsized := int(np.isinf(matrix.values).sum())):
        return []
    return [
        f"{comparison.measure} is inf in {count(unsized, 'cell')}, where the difference has no "
        "numeric size, such as another shape or word. measure=fraction is always finite, "
        "which `retest predict` needs."
    ]


def details_frame(details: Sequence[Detail]) -> "pd.DataFrame":
    """The layout of `differences.csv`."""
    import pandas as pd

    lines = []
    for file, subject, (state, difference, comparator) in details:
        word = "differs" if difference else "same_content"
        if state != CellState.COMPUTED:
            word = state.name.lower()
        # A comparator that stopped at the first difference has counted nothing.
        counted = difference and (difference.n_values > 1 or np.isfinite(difference.max_abs))
        sizes = difference.n_different, difference.n_values, difference.max_abs
        lines.append(
            (
                file,
                subject,
                word,
                difference.reason,
                *(sizes if counted else [None] * 3),
                comparator,
            )
        )
    columns = ["file", "subject", "state", "reason", "n_different", "n_values", "max_abs"]
    frame = pd.DataFrame(lines, columns=[*columns, "comparator"])
    return frame.astype({"n_different": "Int64", "n_values": "Int64", "max_abs": float})
