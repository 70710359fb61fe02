"""Ranks within each measurement."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, dense, is_sparse


@dataclass(frozen=True)
class Rank(Transform):
    """Ranks within each measurement. Zeros stay 0; the rest become rank / largest rank.

    Ties get their average rank. With `plain`, or if any value of the data is negative, all values
    get plain average ranks, zeros included.
    """

    name: ClassVar[str] = "rank"
    accepts_sparse: ClassVar[bool] = True

    plain: bool = False

    def __call__(self, X: Any, about: Measurements) -> Any:
        from scipy.stats import rankdata

        if self.plain or X.min() < 0:
            return rankdata(dense(X, self.label), axis=1)
        ranked = X.astype(float)
        rows = (ranked.data[a:b] for a, b in pairwise(X.indptr)) if is_sparse(X) else ranked
        for row in rows:
            if len(present := np.flatnonzero(row)):
                ranks = rankdata(row[present])
                row[present] = ranks / ranks.max()
        return ranked
