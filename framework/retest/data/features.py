"""Helpers for a table of features, dense, sparse or on disk."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from retest.data.disk import DiskTable, empty_table, spans
from retest.errors import MeasurementError, NotApplicableError
from retest.utils.limits import TooLargeError
from retest.utils.progress import progress
from retest.utils.threads import map_threads

MOST_DENSE_CELLS = 250_000_000
MOST_GAPS = 50_000_000


def is_sparse(X: Any) -> bool:
    return hasattr(X, "toarray")


def is_on_disk(X: Any) -> bool:
    return isinstance(X, DiskTable)


def is_text(X: Any) -> bool:
    return X.dtype.kind in "OUT"


def stored(X: Any) -> np.ndarray:
    """The values that are held in memory: all of them, or the non-zero ones."""
    return X.data if is_sparse(X) else X


def dense(X: Any, user: str) -> np.ndarray:
    """`X` as an array. `user` names the component that needs one."""
    if is_on_disk(X):
        return X.loaded(f"'{user}'")
    if not is_sparse(X):
        return X
    if X.shape[0] * X.shape[1] > MOST_DENSE_CELLS:
        raise NotApplicableError(
            f"'{user}' needs every cell of this sparse {X.shape[0]:,} × {X.shape[1]:,} table in "
            f"memory, and the limit is {MOST_DENSE_CELLS:,} cells. Keep at most "
            f"{MOST_DENSE_CELLS // X.shape[0]:,} features, or choose a method for sparse data."
        )
    return X.toarray()


def as_accepted(X: Any, component: Any) -> Any:
    """`X` as it is, if the component accepts that form, or else as an array."""
    accepts = component.accepts_disk if is_on_disk(X) else component.accepts_sparse
    return X if accepts else dense(X, component.name)


def taken(X: Any, indices: np.ndarray, axis: int) -> Any:
    """Some rows or columns, which stay on disk if they are many."""
    if is_on_disk(X):
        return X.take(indices, axis)
    return X[:, indices] if axis else X[indices]


def row_blocks(X: Any) -> Iterator[tuple[slice, Any]]:
    """Spans of rows, each with its values. A table in memory is one block."""
    if not is_on_disk(X):
        return iter([(slice(0, X.shape[0]), X)])
    return ((rows, X[rows]) for rows in progress(spans(X.shape, 0), "Measurements"))


def by_rows(work: Callable[[Any], Any], X: Any) -> Any:
    """`work(X)`, for work that treats each row by itself. A table on disk goes by blocks.

    Parameters
    ----------
    work : function
        Given some rows, it returns a row or a number for each.
    X : a table of features

    Returns
    -------
    An array, or a table on disk if that is large.

    Examples
    --------
    >>> by_rows(lambda rows: rows.sum(axis=1), np.eye(2)).tolist()
    [1.0, 1.0]
    """
    return _by_blocks(work, [X], axis=0) if is_on_disk(X) else work(X)


def by_columns(work: Callable[..., Any], X: Any, *others: Any) -> Any:
    """`work(X, *others)`, for work that treats each column by itself. See `by_rows`.

    Parameters
    ----------
    work : function
        Given the same columns of each table, it returns a column or a number for each.
    X, *others : tables of the same features

    Returns
    -------
    An array, or a table on disk if that is large.

    Examples
    --------
    >>> by_columns(lambda columns: columns.max(axis=0), np.eye(2)).tolist()
    [1.0, 1.0]
    """
    return _by_blocks(work, [X, *others], axis=1) if is_on_disk(X) else work(X, *others)


def _by_blocks(work: Callable[..., Any], tables: list[Any], axis: int) -> Any:
    def answer(span: slice) -> np.ndarray:
        try:
            return work(*(X[:, span] if axis else X[span] for X in tables))
        except MeasurementError as error:
            row, column = error.row + (0 if axis else span.start), error.column
            if axis and column is not None:
                column += span.start
            raise MeasurementError(row, error.problem, column) from None

    blocks, size = spans(tables[0].shape, axis), tables[0].shape[axis]
    first = answer(blocks[0])
    shape = (*first.shape[:-1], size) if axis else (size, *first.shape[1:])
    result = empty_table(shape, first.dtype)

    def fill(span: slice) -> None:
        place = (slice(None), span) if axis and first.ndim > 1 else span
        result[place] = answer(span) if span.start else first

    map_threads(fill, blocks, "Features" if axis else "Measurements")
    return result


def cells_where(is_odd: Callable[[np.ndarray], np.ndarray], X: Any) -> tuple[np.ndarray, ...]:
    """The rows and the columns of the gaps, or of the infinities, of a table that is not sparse."""
    found, total = [], 0
    for span, block in row_blocks(X):
        rows, columns = np.nonzero(is_odd(block))
        found.append((rows + span.start, columns))
        if is_on_disk(X) and (total := total + len(rows)) > MOST_GAPS:
            raise TooLargeError(
                f"More than {MOST_GAPS:,} values are missing or infinite, the limit for a folder "
                "of this size. Fill them in the files, or leave their features out with exclude= "
                "or mask=."
            )
    return tuple(map(np.concatenate, zip(*found, strict=True)))


def first_cell(X: Any, wrong: np.ndarray) -> tuple[int, int]:
    """The row and column of the first true entry of `wrong`, a mask over `stored(X)`."""
    place = int(np.argmax(wrong))
    if is_sparse(X):
        return int(np.searchsorted(X.indptr, place, "right")) - 1, int(X.indices[place])
    return divmod(place, X.shape[1])
