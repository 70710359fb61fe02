"""1 − the cosine of the angle between rows, with exact ties."""

from typing import Any

import numpy as np

from retest.interfaces import MeasurementError, RowSource, by_rows, is_sparse
from retest_plugins.distances._gram import holds_halves, products, squared_distances
from retest_plugins.transforms._scaling import centred

_PARALLEL = 1e-28


def angular(X: Any, name: str, *, centre: bool) -> RowSource:
    """With `centre`, each row's mean is removed first."""
    low, high = (e.toarray().ravel() if is_sparse(X) else e for e in (X.min(axis=1), X.max(axis=1)))
    if (flat := (low == high) & (centre | (high == 0))).any():
        raise MeasurementError(
            flat.argmax(),
            f"is {'constant' if centre else 'all zeros'} ({flat.sum():,} in all), so its {name} "
            "distance is undefined. Remove it, or choose another distance.",
        )
    width, largest = X.shape[1], max(-low.min(), high.max())
    whole = largest * width < 2**24 and holds_halves(X)
    if whole or is_sparse(X):
        return _from_products(X, centre, whole)

    def directions(rows: np.ndarray) -> np.ndarray:
        rows = centred(rows, axis=1) if centre else rows
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]

    return squared_distances(by_rows(directions, X)).then(_from_chords, joins=4 * _PARALLEL)


def _from_chords(squares: np.ndarray) -> np.ndarray:
    block = squares / 2
    block[block < _PARALLEL] = 0  # parallel and opposite rows, up to rounding
    block[block > 2 - 1e-14] = 2
    return block


def _from_products(X: Any, centre: bool, exact: bool) -> RowSource:
    """For whole numbers the products are exact, so equal angles give equal ratios."""
    gram, norms = products(X)
    scale, sums = (X.shape[1], X.sum(axis=1)) if centre else (1, np.zeros(len(norms)))
    norms = scale * norms - sums**2

    def source(rows: np.ndarray) -> np.ndarray:
        dots = scale * gram(rows) - sums[rows, None] * sums
        block = 1 - np.copysign(np.sqrt(dots**2 / (norms[rows, None] * norms)), dots)
        block[block < (0 if exact else 1e-14)] = 0
        return block

    return source
