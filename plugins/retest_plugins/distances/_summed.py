"""Distances that are a sum over the features, with no matrix product to speed them up."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from retest.interfaces import RowSource, map_threads, progress
from retest_plugins.distances._gram import column_spans, holds_all_pairs

Sums = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From each row of one array to each row of another."""

_ROWS = 32


def summed(X: Any, sums: Sums) -> RowSource:
    """Each pair is worked out once, if all of them can be held."""
    spans = column_spans(X.shape[1])
    if not holds_all_pairs(X):
        return lambda rows: np.asarray(sum(sums(X[rows, span], X[:, span]) for span in spans))
    lower = np.zeros((len(X), len(X)))

    def add(piece: np.ndarray, first: int) -> None:
        few = slice(first, first + _ROWS)  # Given second, they stay in the processor's cache.
        lower[first:, few] += sums(piece[first:], piece[few])

    for span in progress(spans, "Features"):
        piece = np.ascontiguousarray(X[:, span])
        map_threads(partial(add, piece), range(0, len(X), _ROWS), "Distances")
    return lambda rows: np.maximum(lower[rows], lower[:, rows].T)
