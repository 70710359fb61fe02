"""Manhattan distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Distance, RowSource, is_sparse
from retest_plugins.distances._summed import summed


@dataclass(frozen=True)
class Manhattan(Distance):
    """City-block distance: Σ|a − b|."""

    name: ClassVar[str] = "manhattan"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True
    gap_power: ClassVar[float] = 1

    def __call__(self, A: Any, B: Any) -> np.ndarray:
        if is_sparse(A):
            from sklearn.metrics.pairwise import manhattan_distances

            return manhattan_distances(_narrow_indices(A), _narrow_indices(B))
        from scipy.spatial.distance import cdist

        return cdist(A, B, "cityblock")

    def prepare(self, X: Any) -> RowSource:
        return super().prepare(X) if is_sparse(X) else summed(X, self)


def _narrow_indices(X: Any) -> Any:
    """scikit-learn takes only 32-bit indices."""
    from scipy.sparse import csr_array, safely_cast_index_arrays

    return csr_array((X.data, *safely_cast_index_arrays(X, np.int32)), X.shape)
