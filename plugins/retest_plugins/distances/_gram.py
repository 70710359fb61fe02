"""Squared Euclidean distances at the speed of a matrix product, in the order of a plain loop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from retest.interfaces import Tiles, is_sparse, map_threads, stored

Products = Callable[..., np.ndarray]

_WHOLE_GRAM = 3000  # up to this many rows, one symmetric product beats many blocks
_COLUMNS = 1024


def holds_halves(X: Any) -> bool:
    """Whether all values are multiples of ½, as counts and average ranks are."""
    values = stored(X).ravel()
    pieces = np.split(values, range(256, len(values), 2**18))
    return all(np.array_equal(np.rint(2 * piece), 2 * piece) for piece in pieces)


def products(X: Any, centre: np.ndarray | None = None) -> tuple[Products, np.ndarray]:
    """Tiles of (X − centre)(X − centre)ᵀ, by default whole rows, and its diagonal."""
    if is_sparse(X):
        transposed = X.T.tocsr()

        def of_sparse(rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
            return (X[rows] @ (transposed if columns is None else X[columns].T)).toarray()

        return of_sparse, X.multiply(X).sum(axis=1)
    if len(X) > _WHOLE_GRAM:
        centred = X if centre is None else X - centre

        def of_dense(rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
            some = _rows(centred, rows)
            return some @ (some if columns is rows else _rows(centred, columns)).T

        return of_dense, np.einsum("ij,ij->i", centred, centred)
    gram = whole_gram(X, centre)
    return lambda rows, columns=None: _rows(gram[rows].T, columns).T, gram.diagonal().copy()


def _rows(X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    """Not a copy, if they follow each other."""
    if rows is None:
        return X
    return X[rows[0] : rows[-1] + 1] if np.all(np.diff(rows) == 1) else X[rows]


def whole_gram(X: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
    """(X − centre)(X − centre)ᵀ, the same with any number of threads."""

    def partial(columns: tuple[int, int]) -> np.ndarray:
        if centre is None:
            piece = X[:, slice(*columns)]
            return piece @ piece.T
        total = np.zeros((len(X), len(X)))
        for start in range(*columns, _COLUMNS):
            some = slice(start, min(start + _COLUMNS, columns[1]))
            piece = X[:, some] - centre[some]
            total += piece @ piece.T
        return total

    width = X.shape[1]
    halves = [(0, width // 2), (width // 2, width)] if width >= 512 else [(0, width)]
    gram, *rest = map_threads(partial, halves, "Distances")
    for other in rest:
        gram += other
    return gram


def squared_distances(X: Any) -> Tiles:
    """|a|² + |b|² − 2a·b; entries that rounding could misplace in their row are redone exactly."""
    from scipy.spatial.distance import cdist

    def directly(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return _directly(X, rows, columns)

    size, width = X.shape
    if not is_sparse(X) and (width <= 8 or size * size * width <= 2**18):
        return Tiles(lambda rows: cdist(X[rows], X, "sqeuclidean"), directly, directly)
    gram, norms = products(X, None if is_sparse(X) else _centre(X))
    exact = norms.max() < 2**48 and holds_halves(X)
    # The error of an entry is below `error` × (|a|² + |b|²), and |b|² ≤ 2|a|² + 2d².
    terms = np.diff(X.indptr).max() * 2 if is_sparse(X) else width
    error = 2 * (terms + 8) * np.finfo(float).eps

    def rough(rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
        block = gram(rows, columns)
        block *= -2
        block += _rows(norms, columns)
        block += norms[rows, None]
        return block

    def margin(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
        return error * (6 * norms[rows] + 4 * np.abs(values))

    def source(rows: np.ndarray) -> np.ndarray:
        block = rough(rows)
        block[np.arange(len(rows)), rows] = 0
        if exact:
            return block
        ordered, own = np.sort(block, axis=1), norms[rows, None]
        close = ordered[:, 1:] * (1 - 4 * error) - ordered[:, :-1] <= 6 * error * own
        close |= ordered[:, 1:] < 1e-4 * own  # too few digits are left
        for row in np.flatnonzero(close.any(axis=1)):
            doubtful = np.append(close[row], False) | np.append(False, close[row])
            columns = np.argsort(block[row])[doubtful]
            block[row, columns] = directly(rows[row : row + 1], columns)[0]
        return block

    return Tiles(source, directly, rough, None if exact else margin)


def _centre(X: np.ndarray) -> np.ndarray | None:
    """A point amid the data and made of its own values, unless the origin is near enough."""
    sample = X[np.linspace(0, len(X) - 1, 5).astype(int)]
    spread = np.sort(np.square(sample - np.roll(sample, 1, axis=0)).sum(axis=1))[2]
    if np.sort(np.square(sample).sum(axis=1))[2] <= 8 * spread:
        return None
    return np.sort(sample, axis=0)[2]


def _directly(X: Any, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    if is_sparse(X):
        gaps = (X[columns] - X[np.full(len(columns), row)] for row in rows)
        return np.array([gap.multiply(gap) @ np.ones(X.shape[1]) for gap in gaps])
    if 4 * len(columns) > len(X):
        return cdist(X[rows], X, "sqeuclidean")[:, columns]
    return cdist(X[rows], X[columns], "sqeuclidean")
