"""Ranks within each measurement."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows, dense, is_sparse
from retest_plugins.transforms._ranks import average_ranks


@dataclass(frozen=True)
class Rank(Transform):
    """Ranks within each measurement. Zeros stay 0; the rest become rank / largest rank.

    Ties get their average rank. With `plain`, or if any value of the data is negative, all values
    get plain average ranks, zeros included.
    """

    name: ClassVar[str] = "rank"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    plain: bool = False

    def __call__(self, X: Any, about: Measurements) -> Any:
        if self.plain or X.min() < 0:
            return by_rows(average_ranks, dense(X, self.label) if is_sparse(X) else X)
        if not is_sparse(X):
            return by_rows(_above_zeros, X)
        ranked = X.astype(float)
        for start, stop in pairwise(X.indptr):
            if stop > start:
                ranked.data[start:stop] = _above_zeros(ranked.data[None, start:stop])
        return ranked


def _above_zeros(X: np.ndarray) -> np.ndarray:
    ranks = average_ranks(X)
    ranks -= np.count_nonzero(X == 0, axis=1, keepdims=True)
    np.maximum(ranks, 0, out=ranks)  # The zeros' own average lies below their number.
    ranks /= np.maximum(ranks.max(axis=1, keepdims=True), 1)
    return ranks
