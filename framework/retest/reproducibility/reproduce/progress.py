"""What the loop knows between rounds, and what it asks of whatever runs the pipeline."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.data.target import Target


@dataclass(frozen=True, eq=False)
class Progress:
    known: FileMatrix
    """Of 0 and 1, whatever the measure."""
    changed: np.ndarray
    """The cells that differ by more than rounding, before any control has a say."""
    costs: np.ndarray
    """Each file's seconds, under both conditions together."""
    seconds: float
    """Of all runs so far."""
    failed: Mapping[str, int | None]
    """The number of files that each failed subject was to write. None is all."""
    controlled: Collection[str]
    """The subjects whose control has been tried."""

    @property
    def whole(self) -> set[str]:
        """The subjects that were compared to their end."""
        known = self.known
        ended = known.files_done == max(len(known.files), 1)
        return {subject for subject, end in zip(known.subjects, ended, strict=True) if end}

    def without_failed(self) -> FileMatrix:
        known = self.known
        kept = [i for i, subject in enumerate(known.subjects) if subject not in self.failed]
        subjects = tuple(known.subjects[i] for i in kept)
        return FileMatrix(known.values[:, kept], known.states[:, kept], known.files, subjects)

    def with_failed_in_doubt(self) -> FileMatrix:
        """A subject may fail because of the change, so the cells that it owed count either way."""
        known, states = self.known, self.known.states.copy()
        for subject, length in self.failed.items():
            owed = states[:length, known.subjects.index(subject)]
            owed[owed == CellState.NOT_COMPUTED] = CellState.UNREADABLE
        return replace(known, states=states)


class Runner(Protocol):
    """Each method returns once its runs have ended. `planned` is what they should take."""

    def resume(self) -> Progress:
        """Finish whatever was begun earlier, if anything."""

    def run(self, targets: Sequence[Target], planned: float | None) -> Progress:
        """Run subjects under both conditions."""

    def control(self, subjects: Sequence[str], planned: float) -> Progress:
        """Run subjects again under the first condition, to their end."""
