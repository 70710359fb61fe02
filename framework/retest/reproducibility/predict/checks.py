"""Turning users' matrices, ratios and costs into checked arrays."""

from numbers import Real
from typing import Any

import numpy as np

from retest.data.file_matrix import FileMatrix
from retest.errors import InputError

LARGEST_VALUE = 1e100
"""Beyond this, sums of squares overflow."""
MOST_CELLS = 20_000_000


def as_matrix(given: Any) -> FileMatrix:
    """A files × subjects matrix from an array, a masked array, a DataFrame or a FileMatrix."""
    matrix = given if isinstance(given, FileMatrix) else _convert(given)
    if (huge := np.argwhere(np.abs(matrix.values) > LARGEST_VALUE)).size:
        file, subject = huge[0]
        raise InputError(
            f"File '{matrix.files[file]}' of subject '{matrix.subjects[subject]}' has the value "
            f"{matrix.values[file, subject]}, which is too large to model. Give it a smaller "
            "size, or use 1 for every file that differs."
        )
    return matrix


def _convert(given: Any) -> FileMatrix:
    try:
        if hasattr(given, "columns") and hasattr(given, "index"):
            matrix = FileMatrix.from_frame(given)
            if matrix.values.size:
                return matrix
            given = matrix.values
        if np.iscomplexobj(given):
            raise TypeError("it holds complex numbers")
        values: np.ndarray = np.ma.filled(np.ma.asarray(given, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The matrix must hold only numbers, with NaN for a cell not computed: {error}. "
            "File names belong in the index of a DataFrame."
        ) from None
    if values.ndim != 2 or not values.size:
        raise InputError(
            f"The matrix needs a row per file and a column per subject, not shape {values.shape}."
        )
    return FileMatrix.of(np.ascontiguousarray(values))


def as_shape(shape: Any) -> tuple[int, int]:
    sizes = np.asarray(shape, dtype=object)
    if sizes.shape != (2,) or not all(isinstance(n, int | np.integer) and n > 0 for n in sizes):
        raise InputError(f"The shape must be (files, subjects), each at least 1, not {shape!r}.")
    n_files, n_subjects = map(int, sizes)
    if n_files * n_subjects > MOST_CELLS:
        raise InputError(
            f"{n_files:,} files × {n_subjects:,} subjects is over the limit of {MOST_CELLS:,} "
            "cells. Choose a smaller shape."
        )
    return n_files, n_subjects


def as_ratio(ratio: Any) -> float:
    if not (isinstance(ratio, Real) and 0 < float(ratio) <= 1):
        raise InputError(
            f"The ratio is the share to compute: above 0 and at most 1, such as 0.3, not {ratio!r}."
        )
    return float(ratio)


def as_costs(costs: Any, n_files: int) -> np.ndarray:
    """A cost for each file; 1 each if none is given."""
    if costs is None:
        return np.ones(n_files)
    try:
        costs = np.array(costs, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The costs must be a list of numbers, one per file: {error}.") from None
    if costs.shape != (n_files,):
        raise InputError(f"Give one cost for each of the {n_files} files, not shape {costs.shape}.")
    if (bad := np.flatnonzero(~np.isfinite(costs) | (costs < 0))).size:
        raise InputError(f"costs[{bad[0]}] is {costs[bad[0]]}. A cost must be 0 or more.")
    if not costs.any():
        raise InputError("Every cost is 0. Give the time that each file takes to compute.")
    return costs
