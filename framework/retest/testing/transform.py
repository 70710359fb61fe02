"""The conformance check for transforms."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from retest.interfaces import Measurements, Transform, stored
from retest.testing._measurements import agree, example, require


def check_transform(transform: Transform) -> None:
    """Raise AssertionError unless the transform keeps a finite row per measurement, is repeatable,
    leaves its input alone, ignores the order of rows and the item labels, really leaves held-out
    rows out of any fit, and gives the same for sparse input."""
    for whole in (False, True):
        data = example((3,) * 5, whole=whole)
        X, given = data.values, data.values.copy()
        result = transform(given, data)
        require(np.array_equal(given, X), transform, "changes its input")
        fits = np.ndim(result) == 2 and result.shape[0] == len(X)
        require(fits, transform, "must return a table with a row per measurement")
        require(np.isfinite(stored(result)).all(), transform, "gives values that are not finite")
        require(
            agree(transform(given, data), result), transform, "gives other values when called again"
        )
        order = np.random.default_rng(1).permutation(len(X))
        shuffled = transform(X[order], data.take(order))
        require(agree(shuffled, result[order]), transform, "depends on the order of the rows")
        relabelled = transform(given, replace(data, items=data.items[order]))
        require(
            agree(relabelled, result), transform, "uses the item labels, which invalidates tests"
        )
        _check_held_out(transform, data)
        if transform.accepts_sparse:
            sparse = transform(csr_array(X), data)
            require(agree(sparse, result), transform, "gives other values for sparse input")


def _check_held_out(transform: Transform, data: Measurements) -> None:
    if not transform.is_fitted:
        return
    seen, X = np.arange(2, len(data.items)), data.values.copy()
    X[1] = 3 * X.max()
    before, after = (transform.transformed(each, seen) for each in (data, replace(data, values=X)))
    fault = "learns from measurements that its fit was not given"
    require(agree(after.values[0], before.values[0]), transform, fault)
