"""Where each subject first diverges, and which subjects behave alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.utils.text import count, listing

if TYPE_CHECKING:
    import pandas as pd

DIFFERS, PREDICTED_SAME, PREDICTED_DIFFERS, PREDICTED_ABSENT = (
    len(CellState) + i for i in range(4)
)
"""Codes for cells, beside those of `CellState`, whose COMPUTED then means 'same'."""
UNCOMPARED = (CellState.ONLY_IN_A, CellState.ONLY_IN_B, CellState.UNREADABLE)


def cell_codes(matrix: FileMatrix) -> np.ndarray:
    return np.where(matrix.values > 0, DIFFERS, matrix.states).astype(np.int8)


def unobserved_sentence(matrix: FileMatrix) -> str:
    """How much of the matrix a statement about its cells leaves out, if any."""
    empty = matrix.states == CellState.NOT_COMPUTED
    if not empty.any():
        return ""
    return (
        f"Not observed: {empty.sum():,} of {count(empty.size, 'cell')}; the least observed file "
        f"was seen in {np.sum(~empty, axis=1).min():,} of {count(empty.shape[1], 'subject')}."
    )


@dataclass(frozen=True, eq=False)
class Divergence:
    """A file diverges if it differs or exists on one side only."""

    matrix: FileMatrix
    diverges: np.ndarray
    group: np.ndarray
    """From 1, largest first. The subjects of a group have the same state in every file."""

    @classmethod
    def of(cls, matrix: FileMatrix) -> "Divergence":
        codes = cell_codes(matrix)
        seen: dict[bytes, int] = {}
        kinds = np.array([seen.setdefault(column.tobytes(), len(seen)) for column in codes.T])
        ranks = np.argsort(np.argsort(-np.bincount(kinds), kind="stable"))
        diverges = np.isin(codes, (DIFFERS, CellState.ONLY_IN_A, CellState.ONLY_IN_B))
        return cls(matrix, diverges, ranks[kinds] + 1)

    @property
    def n_groups(self) -> int:
        return int(self.group.max())

    def sentence(self) -> str:
        firsts = self.diverges.argmax(axis=0)[self.diverges.any(axis=0)]
        if not firsts.size:
            return ""
        file = np.bincount(firsts).argmax()
        return (
            f"Divergence was most often first seen at '{self.matrix.files[file]}' "
            f"({count(int(np.sum(firsts == file)), 'subject')})."
        )

    def subjects(self) -> "pd.DataFrame":
        import pandas as pd

        values, files = self.matrix.values, self.matrix.files
        firsts = [files[column.argmax()] if column.any() else "" for column in self.diverges.T]
        return pd.DataFrame(
            {
                "subject": self.matrix.subjects,
                "group": self.group,
                "first_divergence": firsts,
                "same": np.sum(values == 0, axis=0),
                "different": np.sum(values > 0, axis=0),
                "not_compared": np.sum(
                    np.isnan(values) & (self.matrix.states != CellState.ABSENT), axis=0
                ),
            }
        )

    def groups(self) -> "pd.DataFrame":
        by_group = self.subjects().groupby("group")
        table = by_group.first().drop(columns="subject").reset_index()
        table.insert(1, "n_subjects", by_group.size().to_numpy())
        table["subjects"] = [listing(members, 3) for _, members in by_group["subject"]]
        return table
