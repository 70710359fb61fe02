"""The file × subject matrix of differences between two conditions."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def is_binary(values: np.ndarray) -> bool:
    """Whether every value is 0, 1 or NaN."""
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


class CellState(IntEnum):
    """Why a cell has a value or lacks one."""

    COMPUTED = 0
    NOT_COMPUTED = 1
    ONLY_IN_A = 2
    ONLY_IN_B = 3
    UNREADABLE = 4
    ABSENT = 5
    """The subject has this file under neither condition."""


_SPELLINGS = ("", "only_in_a", "only_in_b", "unreadable", "absent")
"""How `matrix.csv` spells each state after the first."""


@dataclass(frozen=True, eq=False)
class FileMatrix:
    """A row per file in creation order, a column per subject."""

    values: np.ndarray
    """0 (same) and 1 (differs), or the size of the difference. NaN unless computed."""
    states: np.ndarray
    """A `CellState` per cell."""
    files: tuple[str, ...]
    subjects: tuple[str, ...]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        files: tuple[str, ...] | None = None,
        subjects: tuple[str, ...] | None = None,
    ) -> "FileMatrix":
        """A matrix whose NaN cells are not computed yet. Names default to positions."""
        values = np.asarray(values, dtype=float)
        return cls(
            values,
            np.where(np.isnan(values), CellState.NOT_COMPUTED, CellState.COMPUTED).astype(np.int8),
            files or tuple(map(str, range(values.shape[0]))),
            subjects or tuple(map(str, range(values.shape[1]))),
        )

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame") -> "FileMatrix":
        """The inverse of `to_frame`. Cells may be text, and the files may be in the index."""
        import pandas as pd

        if list(frame.columns[:1]) == ["file"] and frame.index.name != "file":
            frame = frame.iloc[:, 1:].set_axis(frame.iloc[:, 0])
        codes, distinct = pd.factorize(frame.to_numpy(object).ravel(), use_na_sentinel=False)
        stated = (pd.Index(_SPELLINGS).get_indexer(distinct) + 1).astype(np.int8)
        values = np.where(stated, np.nan, distinct).astype(float)[codes].reshape(frame.shape)
        matrix = cls.of(values, tuple(map(str, frame.index)), tuple(map(str, frame.columns)))
        return replace(matrix, states=np.maximum(matrix.states, stated[codes].reshape(frame.shape)))

    @property
    def files_done(self) -> np.ndarray:
        """How far each subject has been run: up to its last cell that is not empty."""
        reached = self.states != CellState.NOT_COMPUTED
        return np.logical_or.accumulate(reached[::-1]).sum(axis=0)

    def to_frame(self) -> "pd.DataFrame":
        """The layout of `matrix.csv`."""
        import pandas as pd

        cells = self.values.astype(object)
        whole = np.isin(self.values, (0, 1))
        cells[whole] = self.values[whole].astype(int)
        for state in CellState:
            if state > CellState.NOT_COMPUTED:
                cells[self.states == state] = _SPELLINGS[state - 1]
        frame = pd.DataFrame(cells, columns=list(self.subjects))
        frame.insert(0, "file", self.files, allow_duplicates=True)
        return frame
