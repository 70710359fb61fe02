"""Products of block-diagonal matrices B with the columns W that all features share."""

import numpy as np

from retest.reliability.variance.blocks import Blocks, summing

_MOST_TABULATED = 2**24


class Sandwich:
    """For the blocks of one width. B is features × terms × kinds × width × width."""

    def __init__(self, blocks: Blocks, columns: np.ndarray) -> None:
        self._kinds, self._size = blocks.kinds, columns.shape[1]
        self._shape = blocks.shapes.shape[1:]
        self._W = columns[blocks.rows].reshape(len(blocks.kinds), blocks.width, -1)
        self._by_kind = summing(blocks.kinds)

    @property
    def numbers(self) -> int:
        """The size of what it works on, for each feature and term."""
        return self._W.size

    def around(self, B: np.ndarray) -> np.ndarray:
        """W'BW."""
        BW = (B[:, :, self._kinds] @ self._W).reshape(*B.shape[:2], -1, self._size)
        return self._W.reshape(-1, self._size).T @ BW

    def within(self, M: np.ndarray) -> np.ndarray:
        """The blocks of WMW', summed by kind."""
        WM = (self._W.reshape(-1, self._size) @ M).reshape(len(M), *self._W.shape)
        blocks = (WM @ self._W.swapaxes(1, 2)).swapaxes(0, 1)
        sums = self._by_kind @ blocks.reshape(len(blocks), -1)
        return sums.reshape(-1, len(M), 1, *self._shape[1:]).transpose(1, 2, 0, 3, 4)


class TabulatedSandwich(Sandwich):
    """Both products are linear, so with few kinds of block each is one matrix product."""

    def __init__(self, blocks: Blocks, columns: np.ndarray) -> None:
        super().__init__(blocks, columns)
        flat = self._W.reshape(len(self._W), -1)
        by_kind = (flat[blocks.kinds == kind] for kind in range(self._shape[0]))
        sums = np.array([part.T @ part for part in by_kind])
        sums = sums.reshape(-1, blocks.width, self._size, blocks.width, self._size)
        self._table = sums.swapaxes(2, 3).reshape(-1, self._size**2)

    @property
    def numbers(self) -> int:
        return self._W[..., 0].size * self._shape[1]

    def around(self, B: np.ndarray) -> np.ndarray:
        products = B.reshape(-1, len(self._table)) @ self._table
        return products.reshape(*B.shape[:2], self._size, self._size)

    def within(self, M: np.ndarray) -> np.ndarray:
        return (M.reshape(len(M), -1) @ self._table.T).reshape(len(M), 1, *self._shape)


def sandwich(blocks: Blocks, columns: np.ndarray) -> Sandwich:
    """Whichever is quicker."""
    entries, n_rows = blocks.shapes[0].size, len(blocks.kinds) * blocks.width
    fits = entries * columns.shape[1] ** 2 <= _MOST_TABULATED
    return (TabulatedSandwich if fits and entries <= 8 * n_rows else Sandwich)(blocks, columns)
