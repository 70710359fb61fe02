"""The overlap of masks."""

from typing import Any

import numpy as np

from retest.interfaces import NotApplicableError, RowSource, by_rows
from retest_plugins.distances._gram import products


def mismatch(X: Any, name: str, *, shared_weight: int) -> RowSource:
    """u/(u + weight × s), for s features present in both rows and u in only one."""
    both, sizes = products(by_rows(lambda rows: (rows != 0).astype(float), X))
    if (sizes == X.shape[1]).all():
        raise NotApplicableError(
            f"The {name} distance compares which features are not zero, and none here is zero. "
            "Threshold the values into masks, or choose another distance."
        )

    def source(rows: np.ndarray) -> np.ndarray:
        shared = both(rows)
        unshared = sizes[rows, None] + sizes - 2 * shared
        return unshared / np.maximum(unshared + shared_weight * shared, 1)

    return source
