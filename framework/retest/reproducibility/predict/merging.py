"""One matrix from those of several rounds."""

from collections.abc import Sequence

import numpy as np

from retest.data.file_matrix import CellState, FileMatrix
from retest.errors import InputError
from retest.interfaces import is_binary
from retest.reproducibility.diff.naming import row_labels
from retest.reproducibility.diff.ordering import merge_orders
from retest.utils.text import count, listing, suggestion


def merge_matrices(matrices: Sequence[FileMatrix], subjects: Sequence[str] = ()) -> FileMatrix:
    """All their files and subjects, and an empty column for each further subject.

    A value replaces any other state. Two values for one cell must agree.
    """
    labels = row_labels([matrix.files for matrix in matrices])
    own_files = [[labels[file] for file in matrix.files] for matrix in matrices]
    files = merge_orders(own_files)
    held = dict.fromkeys(subject for matrix in matrices for subject in matrix.subjects)
    columns = {subject: j for j, subject in enumerate(dict.fromkeys([*held, *subjects]))}
    rows = {file: i for i, file in enumerate(files)}
    values = np.full((len(rows), len(columns)), np.nan)
    states = np.full(values.shape, CellState.NOT_COMPUTED, np.int8)
    for matrix, own in zip(matrices, own_files, strict=True):
        cells = np.ix_([rows[file] for file in own], [columns[s] for s in matrix.subjects])
        known = values[cells]
        clashes = np.argwhere((known < matrix.values) | (known > matrix.values))
        if clashes.size:
            i, j = clashes[0]
            raise InputError(
                f"The matrices disagree in {count(len(clashes), 'cell')}: '{own[i]}' of "
                f"'{matrix.subjects[j]}' is {known[i, j]:g} in one and {matrix.values[i, j]:g} in "
                "another. Give matrices made with the same conditions, measure and tolerances."
            )
        new = np.isnan(known) & (matrix.states != CellState.NOT_COMPUTED)
        values[cells] = np.where(new, matrix.values, known)
        states[cells] = np.where(new, matrix.states, states[cells])

    notes = [note for matrix in matrices for note in matrix.notes]
    if len({is_binary(m.values) for m in matrices if np.any(m.values > 0)}) > 1:
        notes.append("Some matrices hold sizes and others only 0 and 1; all were read as sizes.")
    listed = set(subjects)
    unlisted = [subject for subject in held if subject not in listed]
    if listed and unlisted:
        notes.append(
            f"These subjects have results but are not in subjects=, and were kept: "
            f"{listing(unlisted)}.{suggestion(unlisted[0], listed - held.keys())}"
        )
    return FileMatrix(values, states, tuple(files), tuple(columns), tuple(notes))
