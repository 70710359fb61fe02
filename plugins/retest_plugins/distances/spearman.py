"""Spearman distance."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import PreparedDistance, RowSource, by_rows, is_sparse
from retest_plugins.distances._angles import angular
from retest_plugins.transforms._ranks import average_ranks


@dataclass(frozen=True)
class Spearman(PreparedDistance):
    """1 − the correlation of two measurements' average ranks over their features."""

    name: ClassVar[str] = "spearman"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def prepare(self, X: Any) -> RowSource:
        from scipy.stats import rankdata

        if not is_sparse(X):
            return angular(by_rows(average_ranks, X), self.name, centre=True)
        ranks = X.copy()  # shifted, which correlation ignores, so that zeros stay zeros
        for start, stop in pairwise(X.indptr):
            values = X.data[start:stop]
            zeros = X.shape[1] - len(values)
            ranks.data[start:stop] = (
                rankdata(values)
                - np.sum(values < 0)
                + np.where(values > 0, zeros, 0)
                - (zeros + 1) / 2
            )
        return angular(ranks, self.name, centre=True)
