"""Subjects whose outputs are missing or empty under both conditions, as after a crash."""

import numpy as np

from retest.data.changes import is_log
from retest.data.file_matrix import CellState, FileMatrix
from retest.utils.text import count, listing


def lacking_files(matrix: FileMatrix, empty: np.ndarray) -> dict[str, list[str]]:
    """For each such subject, the files that it lacks and others have. Logs do not count.

    A file is expected if half of the subjects have it, or if two do and it would come last.
    """
    pending = matrix.states == CellState.NOT_COMPUTED
    lacking = pending | (matrix.states == CellState.ABSENT) | empty
    holders = np.sum(~lacking, axis=1, keepdims=True)
    lacking &= (2 * holders >= len(matrix.subjects)) | (pending & (holders > 1))
    lacking[[is_log(file) for file in matrix.files]] = False
    return {
        matrix.subjects[column]: [matrix.files[row] for row in np.flatnonzero(lacking[:, column])]
        for column in np.flatnonzero(lacking.any(axis=0))
    }


def lacking_sentence(lacking: dict[str, list[str]]) -> str:
    subject, files = next(iter(lacking.items()))
    if len(lacking) == 1:
        return (
            f"Incomplete under both conditions: '{subject}' has nothing in "
            f"{count(len(files), 'file')} that other subjects have ({listing(files, 2)})."
        )
    return (
        f"Incomplete under both conditions: {listing(lacking, 3)} have nothing in files that "
        f"other subjects have, such as '{files[0]}'."
    )
