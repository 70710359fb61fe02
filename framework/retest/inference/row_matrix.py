"""A measurements × measurements matrix that need never be in memory at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from retest.utils.threads import map_threads

Answer = TypeVar("Answer")
RowSource = Callable[[np.ndarray], np.ndarray]
"""Given row numbers, returns a new array of those rows of a square matrix."""

KEPT_SIZE = 3000  # up to this many rows, computing once and keeping beats computing again


class RowMatrix:
    """A square matrix, computed a block of rows at a time."""

    def __init__(self, size: int, source: RowSource, dtype: Any = np.float64) -> None:
        self.size, self.dtype = size, dtype
        self._source = source
        self._whole: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: "np.ndarray | RowMatrix") -> "RowMatrix":
        if isinstance(matrix, RowMatrix):
            return matrix
        whole = np.asarray(matrix, dtype=float)
        wrapped = cls(len(whole), whole.__getitem__)
        wrapped._whole = whole
        return wrapped

    @property
    def is_held(self) -> bool:
        return self._whole is not None

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """A copy of some rows."""
        return self._source(rows)

    def blocks(self, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """Row numbers, by default all, cut into blocks that are small enough to work on."""
        rows = np.arange(self.size) if rows is None else rows
        step = max(128, 2**16 // self.size)
        return [rows[start : start + step] for start in range(0, len(rows), step)]

    def whole(self) -> np.ndarray:
        """The matrix itself, read-only. It is kept from then on."""
        if self._whole is None:
            whole = np.empty((self.size, self.size), self.dtype)

            def fill(rows: np.ndarray) -> None:
                whole[rows[0] : rows[-1] + 1] = self._source(rows)

            map_threads(fill, self.blocks(), "Distances")
            whole.flags.writeable = False
            self._whole, self._source = whole, whole.__getitem__  # frees what it was made from
        return self._whole

    def kept(self) -> "RowMatrix":
        """This matrix, held in memory if it is small."""
        if self.size <= KEPT_SIZE:
            self.whole()
        return self

    def scan(self, work: Callable[[np.ndarray, np.ndarray], Answer]) -> list[Answer]:
        """`work(rows, block)` for each block in order. It may change the block."""
        return map_threads(lambda rows: work(rows, self.rows(rows)), self.blocks(), "Distances")

    def derive(
        self, change: Callable[[np.ndarray, np.ndarray], np.ndarray], dtype: Any = np.float64
    ) -> "RowMatrix":
        """The matrix whose blocks are `change(rows, block)`."""
        return RowMatrix(self.size, lambda rows: change(rows, self.rows(rows)), dtype).kept()

    def take(self, kept: np.ndarray) -> "RowMatrix":
        """The matrix between some of the measurements."""
        return RowMatrix(len(kept), lambda rows: self.rows(kept[rows])[:, kept], self.dtype).kept()
