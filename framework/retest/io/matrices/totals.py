"""Rows and columns of totals in a person's file × subject matrix."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from retest.data.file_matrix import FileMatrix
from retest.errors import InputError
from retest.io.tables.totals import TOTAL, summary_rows
from retest.utils.text import listing


def without_margins(matrix: FileMatrix, path: Path) -> FileMatrix:
    """The matrix less the files and subjects that add up the others."""
    values, axes = matrix.values, [np.array(own, object) for own in (matrix.files, matrix.subjects)]
    kept = [np.ones(size, bool) for size in values.shape]
    # A total of 0s and 1s is plain once the other margin is set aside.
    for axis in (0, 1):
        lines = np.moveaxis(values, axis, 0)
        across = np.array([not TOTAL.match(name) for name in axes[1 - axis]]) & kept[1 - axis]
        if len(lines) > 2 and across.any():
            kept[axis] = ~_totals(lines[:, across], axes[axis], path)
    if kept[0].all() and kept[1].all():
        return matrix
    cells, gone = np.ix_(*kept), [*axes[0][~kept[0]], *axes[1][~kept[1]]]
    return replace(
        matrix,
        values=values[cells],
        states=matrix.states[cells],
        files=tuple(axes[0][kept[0]]),
        subjects=tuple(axes[1][kept[1]]),
        notes=(*matrix.notes, f"Left out the rows and columns of totals: {listing(gone)}."),
    )


def _totals(lines: np.ndarray, names: np.ndarray, path: Path) -> np.ndarray:
    is_plain = (np.isnan(lines) | (lines == 0) | (lines == 1)).all(axis=1)
    is_named = np.array([bool(TOTAL.match(name)) for name in names])
    sure, doubtful = np.zeros((2, len(lines)), bool)
    if is_plain.mean() <= 0.5 or np.sum(~is_plain) > 4:
        sure, doubtful = summary_rows(lines, names, ask_by_name=False)
        return _settled(sure, doubtful & ~is_plain, names, path)
    others = lines[is_plain & ~is_named]
    total = np.nansum(others, axis=0)
    share = total / np.maximum(np.sum(~np.isnan(others), axis=0), 1)
    for line in np.flatnonzero(~is_plain | is_named):
        given = ~np.isnan(lines[line])
        cells = lines[line, given]
        is_sum = np.array_equal(cells, total[given]) and cells.any()
        if is_plain[line]:  # A file may be called 'total', and sums of 0s and 1s agree by chance.
            doubtful[line] = is_sum and "total" in names[line].lower()
        else:
            is_share = np.allclose(cells, share[given], 0, 0.0051)
            sure[line] = is_sum or is_share or np.allclose(cells, 100 * share[given], 0, 0.51)
            doubtful[line] = is_named[line] and not sure[line]
    return _settled(sure, doubtful, names, path)


def _settled(sure: np.ndarray, doubtful: np.ndarray, names: np.ndarray, path: Path) -> np.ndarray:
    if doubtful.any():
        raise InputError(
            f"{path}: {listing(names[doubtful])} may be a total, but the numbers do not prove it. "
            "Remove it if it is one. If not, rename it, or give the result folder of retest that "
            "holds the matrix."
        )
    return sure
