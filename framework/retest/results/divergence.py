"""Where each subject of a file matrix first diverges, and which subjects behave alike."""

import numpy as np
import pandas as pd

from retest.data.file_matrix import CellState, FileMatrix
from retest.utils.text import count, listing

DIFFERS, PREDICTED_SAME, PREDICTED_DIFFERS, PREDICTED_ABSENT, ROUNDING, NOISE = range(6, 12)
"""Saved codes for cells, after those of `CellState`, whose COMPUTED then means 'same'."""
ONE_SIDED = (CellState.ONLY_IN_A, CellState.ONLY_IN_B)
UNCOMPARED = (*ONE_SIDED, CellState.UNREADABLE)


def cell_codes(matrix: FileMatrix) -> np.ndarray:
    return np.where(matrix.values > 0, DIFFERS, matrix.states).astype(np.int8)


def first_divergences(matrix: FileMatrix) -> np.ndarray:
    """The row of each subject's first file that differs or is on one side only, or else −1."""
    diverges = (matrix.values > 0) | np.isin(matrix.states, ONE_SIDED)
    return np.where(diverges.any(axis=0), diverges.argmax(axis=0), -1)


def divergence_sentence(matrix: FileMatrix) -> str:
    firsts = first_divergences(matrix)
    tally = np.bincount(firsts[firsts >= 0])
    if not tally.size:
        return ""
    file, n_subjects = matrix.files[tally.argmax()], tally.max()
    return f"Divergence was most often first seen at '{file}' ({count(n_subjects, 'subject')})."


def subject_table(matrix: FileMatrix) -> pd.DataFrame:
    """Subjects with the same state in every file form a group. The largest is group 1."""
    kinds, _ = pd.factorize(pd.Series([column.tobytes() for column in cell_codes(matrix).T]))
    largest_first = np.argsort(-np.bincount(kinds), kind="stable")
    firsts = [matrix.files[row] if row >= 0 else "" for row in first_divergences(matrix)]
    not_compared = np.isnan(matrix.values) & (matrix.states != CellState.ABSENT)
    return pd.DataFrame(
        {
            "subject": matrix.subjects,
            "group": np.argsort(largest_first)[kinds] + 1,
            "first_divergence": firsts,
            "same": np.sum(matrix.values == 0, axis=0),
            "different": np.sum(matrix.values > 0, axis=0),
            "not_compared": not_compared.sum(axis=0),
        }
    )


def group_table(subjects: pd.DataFrame) -> pd.DataFrame:
    by_group = subjects.groupby("group")
    table = by_group.first().drop(columns="subject")
    table.insert(0, "n_subjects", by_group.size())
    table["subjects"] = by_group["subject"].agg(listing, most=3)
    return table.reset_index()
