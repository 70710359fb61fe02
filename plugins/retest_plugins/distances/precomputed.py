"""Distances that were computed elsewhere."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Distance, InputError, MeasurementError, RowSource


@dataclass(frozen=True)
class Precomputed(Distance):
    """The input is the distance matrix: square, symmetric, not negative, with a zero diagonal."""

    name: ClassVar[str] = "precomputed"
    takes_distances: ClassVar[bool] = True

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        return np.array(A, float)

    def prepare(self, X: np.ndarray) -> RowSource:
        if X.shape[0] != X.shape[1]:
            raise InputError(
                f"A distance matrix must be square, but this is {X.shape[0]:,} × {X.shape[1]:,}. "
                "For features, choose another distance; expand a condensed one with `squareform`."
            )
        slack = 1e-6 * max(X.max(), 0)  # single precision, or a few printed digits
        if abs(X[row := np.abs(X.diagonal()).argmax(), row]) > slack:
            raise MeasurementError(
                row,
                f"is {X[row, row]:g} from itself, but the diagonal of a distance matrix is 0. "
                "Turn a similarity s into a distance such as 1 − s.",
            )
        for start in range(0, len(X), 256):
            block = X[start : start + 256]
            if (uneven := np.abs(block - X[:, start : start + 256].T) > slack).any():
                a, b = np.argwhere(uneven)[0] + (start, 0)
                raise MeasurementError(
                    a,
                    f"has {X[a, b]:g} at [{a}, {b}], but [{b}, {a}] is {X[b, a]:g} (counting from "
                    "0). A distance matrix must be symmetric, with columns in the order of rows.",
                )
        return lambda rows: (X[rows] + X[:, rows].T) / 2
