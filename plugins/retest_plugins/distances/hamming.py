"""Hamming distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import PreparedDistance, RowSource, is_sparse
from retest_plugins.distances._gram import products


@dataclass(frozen=True)
class Hamming(PreparedDistance):
    """The share of features that differ."""

    name: ClassVar[str] = "hamming"
    accepts_sparse: ClassVar[bool] = True

    def prepare(self, X: Any) -> RowSource:
        from scipy.sparse import csr_array
        from scipy.spatial.distance import cdist

        if not is_sparse(X):
            return lambda rows: cdist(X[rows], X, "hamming")
        # A column for each (feature, value) counts the stored cells that agree.
        cells = np.unique_inverse(np.unique_inverse(X.data)[1] * X.shape[1] + X.indices)[1]
        agree, _ = products(csr_array((np.ones(X.nnz), cells, X.indptr), (X.shape[0], X.nnz + 1)))
        both, filled = products((X != 0).astype(float))
        return lambda rows: (filled[rows, None] + filled - both(rows) - agree(rows)) / X.shape[1]
