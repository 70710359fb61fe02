"""Hamming distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import PreparedDistance, RowSource, is_sparse
from retest_plugins.distances._gram import products
from retest_plugins.distances._summed import summed


@dataclass(frozen=True)
class Hamming(PreparedDistance):
    """The share of features that differ."""

    name: ClassVar[str] = "hamming"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def prepare(self, X: Any) -> RowSource:
        from scipy.sparse import csr_array

        if not is_sparse(X):
            counts, width = summed(X, _n_differing), X.shape[1]
            return lambda rows: counts(rows) / width
        # A column for each (feature, value) counts the stored cells that agree.
        cells = np.unique_inverse(np.unique_inverse(X.data)[1] * X.shape[1] + X.indices)[1]
        agree, _ = products(csr_array((np.ones(X.nnz), cells, X.indptr), (X.shape[0], X.nnz + 1)))
        both, filled = products((X != 0).astype(float))
        return lambda rows: (filled[rows, None] + filled - both(rows) - agree(rows)) / X.shape[1]


def _n_differing(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return np.rint(cdist(A, B, "hamming") * A.shape[1])
