"""Squared Euclidean distances at the speed of a matrix product, in the order of a plain loop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from retest.interfaces import Tiles, in_threads, is_on_disk, is_sparse, stored

Products = Callable[..., np.ndarray]

_WHOLE_GRAM = 3000  # up to this many rows, one symmetric product beats many blocks
_MOST_DIRECT = 2**18  # products; so few are as quick without a matrix product
_COLUMNS = 4096  # sums over more go by blocks, which bounds their rounding and their memory
_FEWEST_FOR_SINGLE = 500  # rows; with fewer, finding that single precision is exact takes too long


def holds_halves(X: Any) -> bool:
    """Whether all values are multiples of ½, as counts and average ranks are."""
    if is_on_disk(X):
        return all(map(holds_halves, X))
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
    if not holds_all_pairs(X):
        centred = X if centre is None else X - centre

        def of_dense(rows: np.ndarray, columns: np.ndarray | None = None) -> np.ndarray:
            some = _rows(centred, rows)
            return some @ (some if columns is rows else _rows(centred, columns)).T

        return of_dense, np.einsum("ij,ij->i", centred, centred)
    gram = whole_gram(X, centre)
    return lambda rows, columns=None: _rows(gram[rows].T, columns).T, gram.diagonal().copy()


def holds_all_pairs(X: Any) -> bool:
    return is_on_disk(X) or len(X) <= _WHOLE_GRAM


def column_spans(width: int, step: int = 0) -> list[slice]:
    step = step or _COLUMNS
    return [slice(start, start + step) for start in range(0, width, step)]


def _rows(X: np.ndarray, rows: np.ndarray | None) -> np.ndarray:
    """Not a copy, if they follow each other."""
    if rows is None:
        return X
    return X[rows[0] : rows[-1] + 1] if np.all(np.diff(rows) == 1) else X[rows]


def whole_gram(X: np.ndarray, centre: np.ndarray | None = None) -> np.ndarray:
    """(X − centre)(X − centre)ᵀ, the same with any number of threads."""

    def partial(span: slice) -> np.ndarray:
        piece = X[:, span] if centre is None else X[:, span] - centre[span]
        if _is_exact_in_single(piece):
            piece = piece.astype(np.float32)
        return piece @ piece.T

    width = X.shape[1]
    n_spans = 2 * -(-width // (2 * _COLUMNS)) if width >= min(512, _COLUMNS) else 1  # for two cores
    step = -(-width // n_spans)
    parts = in_threads(partial, column_spans(max(width, 1), step), "Distances")
    gram = next(parts).astype(float, copy=False)
    for part in parts:
        gram += part
    return gram


def _is_exact_in_single(X: np.ndarray) -> bool:
    """Products of halves are quarters, and no partial sum exceeds the largest squared norm."""
    if min(X.shape) < _FEWEST_FOR_SINGLE or not holds_halves(X[0]):
        return False
    return bool(np.einsum("ij,ij->i", X, X).max() < 2**22 and holds_halves(X))


def squared_distances(X: Any) -> Tiles:
    """|a|² + |b|² − 2a·b; entries that rounding could misplace in their row are redone exactly."""

    def directly(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return _directly(X, rows, columns)

    size, width = X.shape
    if not is_sparse(X) and (width <= 8 or size * size * width <= _MOST_DIRECT):
        return Tiles(lambda rows: directly(rows, np.arange(size)), directly, directly)
    gram, norms = products(X, None if is_sparse(X) else _centre(X))
    exact = norms.max() < 2**48 and holds_halves(X)
    # The error of an entry is below `error` × (|a|² + |b|²), and |b|² ≤ 2|a|² + 2d².
    error = 2 * (_longest_sum(X) + 8) * np.finfo(float).eps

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
        ordered, least = np.sort(block, axis=1), 1e-4 * norms[rows]  # below, few digits are left
        gaps = np.diff(ordered, axis=1)
        unsure = gaps.min(axis=1, initial=np.inf) <= margin(rows, ordered[:, -1])
        unsure |= (ordered[:, 1:2] < least[:, None]).any(axis=1)
        for row in np.flatnonzero(unsure):
            larger = ordered[row, 1:]
            close = (gaps[row] <= margin(rows[row], larger)) | (larger < least[row])
            if close.any():
                doubtful = np.append(close, False) | np.append(False, close)
                columns = np.argsort(block[row])[doubtful]
                block[row, columns] = directly(rows[row : row + 1], columns)[0]
        return block

    return Tiles(source, directly, rough, None if exact else margin)


def _longest_sum(X: Any) -> int:
    """The most additions that a term of a squared distance goes through."""
    if is_sparse(X):
        return int(np.diff(X.indptr).max()) * 2
    width = X.shape[1]
    return min(width, _COLUMNS + len(column_spans(width))) if holds_all_pairs(X) else width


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
    # Copying many rows costs more than the distances to the others.
    takes_all = 4 * len(columns) > len(X) and not is_on_disk(X)
    others = slice(None) if takes_all else columns
    spans = column_spans(X.shape[1])
    total = sum(cdist(X[rows, span], X[others, span], "sqeuclidean") for span in spans)
    return np.asarray(total)[:, columns if takes_all else slice(None)]
