"""The conformance check for distances."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from retest.interfaces import Distance
from retest.testing._measurements import agree, example, require


def check_distance(distance: Distance, X: Any = None) -> None:
    """Raise AssertionError unless the distance is finite, symmetric, not negative and 0 from
    itself, leaves its input alone, ignores the order of rows, and gives the same in blocks and for
    sparse input. Give `X` if it needs measurements of a special form."""
    X = _example(distance) if X is None else np.asarray(X)
    given, rows = X.copy(), np.arange(len(X))
    source = distance.prepare(given)
    matrix = np.array(source(rows), float)
    require(np.array_equal(given, X), distance, "changes its input")
    require(matrix.shape == (len(X), len(X)), distance, "must give a number for every pair of rows")
    require(np.isfinite(matrix).all(), distance, "gives values that are not finite")
    require(matrix.min() >= -1e-9, distance, "gives negative values")
    require(np.allclose(matrix.diagonal(), 0, atol=1e-6), distance, "is not 0 from a row to itself")
    require(agree(matrix, matrix.T), distance, "is not symmetric")
    require(matrix.any(), distance, "is 0 between all rows")
    require(
        agree(source(rows[::3]), matrix[::3]), distance, "gives other values for a block of rows"
    )
    if distance.takes_distances:  # its columns are measurements too
        return
    require(agree(distance(X[:3], X), matrix[:3]), distance, "disagrees with its prepared form")
    order = np.random.default_rng(1).permutation(len(X))
    shuffled = distance.prepare(X[order])(rows)
    require(agree(shuffled, matrix[order][:, order]), distance, "depends on the order of the rows")
    if distance.accepts_sparse:
        sparse = distance.prepare(csr_array(X))(rows)
        require(agree(sparse, matrix), distance, "gives other values for sparse input")


def _example(distance: Distance) -> np.ndarray:
    X = example((3,) * 5, whole=True).values
    if distance.takes_text:
        return np.array(["".join("ACGT"[int(x) % 4] for x in row) for row in X], object)
    # Small values are valid as correlations, too.
    return cdist(X, X) if distance.takes_distances else X / 32
