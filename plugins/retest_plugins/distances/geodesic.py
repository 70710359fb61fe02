"""Geodesic distance between correlation matrices."""

from dataclasses import dataclass
from math import isqrt
from typing import ClassVar

import numpy as np

from retest.interfaces import (
    MeasurementError,
    NotApplicableError,
    PreparedDistance,
    RowSource,
    map_threads,
    serial_blas,
)


@dataclass(frozen=True)
class Geodesic(PreparedDistance):
    """Affine-invariant distance between correlation matrices: √Σ ln²λ(A⁻¹B).

    A measurement is a whole symmetric matrix, or its upper triangle row by row without the
    diagonal, which is then 1. `ridge` is added to the diagonal, for matrices that are singular.
    """

    name: ClassVar[str] = "geodesic"
    reference: ClassVar[str] = (
        "Venkatesh, Jaja and Pessoa (2020), Comparing functional connectivity matrices: a "
        "geometry-aware approach applied to participant identification, NeuroImage"
    )

    ridge: float = 0.0

    def __post_init__(self) -> None:
        self.require(0 <= self.ridge < np.inf, "ridge", "of 0 or more")

    def prepare(self, X: np.ndarray) -> RowSource:
        # Equal rows share one computation, so that their distances tie exactly.
        distinct, first, copy_of = np.unique(X, axis=0, return_index=True, return_inverse=True)
        matrices = _as_matrices(distinct)
        matrices += self.ridge * np.eye(matrices.shape[1])
        with serial_blas():
            values, vectors = np.linalg.eigh(matrices)
        if (singular := values[:, 0] <= 1e-10 * values[:, -1]).any():
            raise MeasurementError(
                first[singular].min(),
                "is not positive definite, as the geodesic distance needs. Use signed "
                "correlations, or set distance.ridge above "
                f"{self.ridge - min(values.min(), 0):.3g}.",
            )
        whiteners = vectors / np.sqrt(values[:, None])
        upper = np.zeros((len(matrices), len(matrices)))

        def fill(a: int) -> None:
            for b in range(a + 1, len(matrices)):
                ratios = np.linalg.eigvalsh(whiteners[a].T @ matrices[b] @ whiteners[a])
                upper[a, b] = np.linalg.norm(np.log(ratios))

        map_threads(fill, range(len(matrices)), "Distances")
        distances, copy_of = upper + upper.T, copy_of.ravel()
        return lambda rows: distances[copy_of[rows]][:, copy_of]


def _as_matrices(X: np.ndarray) -> np.ndarray:
    width = X.shape[1]
    if (side := isqrt(width)) ** 2 == width > 1:
        square = X.reshape(-1, side, side).copy()
        if np.allclose(square, square.transpose(0, 2, 1)):
            return square
    side = (1 + isqrt(1 + 8 * width)) // 2
    if side * (side - 1) != 2 * width:
        raise NotApplicableError(
            f"The geodesic distance needs correlation matrices, but {width:,} features are neither "
            "a symmetric matrix nor its upper triangle. Keep every edge, or use another distance."
        )
    matrices, (rows, columns) = np.ones((len(X), side, side)), np.triu_indices(side, 1)
    matrices[:, rows, columns] = matrices[:, columns, rows] = X
    return matrices
