"""Average ranks."""

import numpy as np

_LONG_ROW = 1000  # from here on, a row at a time beats SciPy's stable sort of all


def average_ranks(X: np.ndarray) -> np.ndarray:
    """Within each row, from 1. Ties get their average."""
    if X.shape[1] < _LONG_ROW:
        from scipy.stats import rankdata

        return rankdata(X, axis=1)
    ranks = np.empty(X.shape)
    for row, values in zip(ranks, X, strict=True):
        levels = _levels(values)
        counts = np.bincount(levels)
        row[:] = (np.cumsum(counts) - (counts - 1) / 2)[levels]
    return ranks


def _levels(values: np.ndarray) -> np.ndarray:
    """Small whole numbers from 0, in the order of the values. Counts need no sort."""
    low = values.min()
    if values.max() - low < 4 * len(values) and np.array_equal(np.rint(values), values):
        return (values - low).astype(np.intp)
    return np.unique_inverse(values)[1]
