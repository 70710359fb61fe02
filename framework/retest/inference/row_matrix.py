"""A measurements × measurements matrix that need never be in memory at once."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from retest.inference.tiles import Tiles
from retest.utils.threads import map_threads

Answer = TypeVar("Answer")
RowSource = Callable[[np.ndarray], np.ndarray]
"""Given row numbers, returns a new array of those rows of a square matrix."""

KEPT_SIZE = 3000  # up to this many rows, computing once and keeping beats computing again
MOST_HELD_BYTES = 2**30
_MOST_BLOCK_CELLS = 2**22
_MOST_JOBS = 100


class RowMatrix:
    """A square matrix, computed a block of rows at a time."""

    def __init__(
        self, size: int, source: RowSource, dtype: Any = np.float64, tiles: Tiles | None = None
    ) -> None:
        self.size, self.dtype, self.tiles = size, dtype, tiles
        self._source = source
        self._whole: np.ndarray | None = None

    @classmethod
    def of(cls, matrix: "np.ndarray | RowMatrix", dtype: Any = np.float64) -> "RowMatrix":
        if isinstance(matrix, RowMatrix):
            return matrix
        whole = np.asarray(matrix, dtype)
        wrapped = cls(len(whole), whole.__getitem__, dtype)
        wrapped._whole = whole
        return wrapped

    @property
    def is_held(self) -> bool:
        return self._whole is not None

    @property
    def fits(self) -> bool:
        """Whether it is held, or could well be."""
        return self.is_held or self.size**2 * np.dtype(self.dtype).itemsize <= MOST_HELD_BYTES

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """A copy of some rows."""
        return self._source(rows)

    def blocks(self, rows: np.ndarray | None = None, step: int = 0) -> list[np.ndarray]:
        """Row numbers, by default all, cut into blocks that are small enough to work on."""
        rows = np.arange(self.size) if rows is None else rows
        step = step or max(min(128, _MOST_BLOCK_CELLS // self.size), 2**16 // self.size)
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
            self.tiles = None
        return self._whole

    def kept(self) -> "RowMatrix":
        """This matrix, held in memory if it is small."""
        if self.size <= KEPT_SIZE:
            self.whole()
        return self

    def scan(self, work: Callable[[np.ndarray, np.ndarray], Answer]) -> list[Answer]:
        """`work(rows, block)` for each block in order. It may change the block."""
        return map_threads(lambda rows: work(rows, self.rows(rows)), self.blocks(), "Distances")

    def total(self, work: Callable[[np.ndarray, np.ndarray], Any], step: int = 0) -> Any:
        """The sum of `work(rows, block)` over the blocks, of which few are kept at once."""
        blocks = self.blocks(step=step)
        jobs = [blocks[first::_MOST_JOBS] for first in range(min(_MOST_JOBS, len(blocks)))]
        return sum(
            map_threads(lambda job: sum(work(r, self.rows(r)) for r in job), jobs, "Distances")
        )

    def derive(
        self, change: Callable[[np.ndarray, np.ndarray], np.ndarray], dtype: Any = np.float64
    ) -> "RowMatrix":
        """The matrix whose blocks are `change(rows, block)`."""
        return RowMatrix(self.size, lambda rows: change(rows, self.rows(rows)), dtype).kept()

    def take(self, kept: np.ndarray) -> "RowMatrix":
        """The matrix between some of the measurements."""
        tiles = self.tiles and self.tiles.take(kept)
        part = RowMatrix(len(kept), lambda rows: self.rows(kept[rows])[:, kept], self.dtype, tiles)
        return part.kept()
