"""Helpers for a table of features, dense or sparse."""

from typing import Any

import numpy as np

from retest.errors import NotApplicableError

MOST_DENSE_CELLS = 250_000_000


def is_sparse(X: Any) -> bool:
    return hasattr(X, "toarray")


def is_text(X: Any) -> bool:
    return X.dtype.kind in "OUT"


def stored(X: Any) -> np.ndarray:
    """The values that are held in memory: all of them, or the non-zero ones."""
    return X.data if is_sparse(X) else X


def dense(X: Any, user: str) -> np.ndarray:
    """`X` as an array. `user` names the component that needs one."""
    if not is_sparse(X):
        return X
    if X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        raise NotApplicableError(
            f"'{user}' needs every cell of this sparse {X.shape[0]:,} × {X.shape[1]:,} table in "
            f"memory, and the limit is {MOST_DENSE_CELLS:,} cells. Keep at most "
            f"{MOST_DENSE_CELLS // X.shape[0]:,} features, or choose a method for sparse data."
        )
    return X.toarray()


def first_cell(X: Any, wrong: np.ndarray) -> tuple[int, int]:
    """The row and column of the first true entry of `wrong`, a mask over `stored(X)`."""
    place = int(np.argmax(wrong))
    if is_sparse(X):
        return int(np.searchsorted(X.indptr, place, "right")) - 1, int(X.indices[place])
    return divmod(place, X.shape[1])
