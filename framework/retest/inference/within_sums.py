"""Sums of a fixed matrix over within-item pairs, for many permutations at once."""

from functools import partial

import numpy as np

from retest.data.design import Design
from retest.inference.row_matrix import RowMatrix
from retest.utils.threads import map_threads

_BATCH_CELLS = 2**17
_MEMBERSHIP_CELLS = 2**23
_MANY_REPEATS = 24  # from here on, staying in one row beats jumping about the matrix


def within_sums(
    matrix: np.ndarray | RowMatrix, design: Design, orders: np.ndarray, *, symmetric: bool
) -> np.ndarray:
    """Σ matrix[a, b] over ordered pairs a ≠ b of one item. The diagonal must be 0.

    The result has a row per order, and a column per entry of `design.members`. A `RowMatrix` is
    kept if it fits, and otherwise streams past all the orders once.
    """
    if isinstance(matrix, np.ndarray):
        matrix = RowMatrix.of(matrix, matrix.dtype)
    few_large_items = design.n_items <= 6 and len(design) >= 32
    if matrix.fits:
        whole = matrix.whole()
        if not few_large_items and design.n_pairs < _MANY_REPEATS * len(design):
            return _by_pairs(whole, design, orders, symmetric)
    if few_large_items:
        return matrix.total(partial(_by_product, design, orders), 512 if matrix.is_held else 0)
    return matrix.total(_ByRows(design, orders))


def _by_pairs(
    matrix: np.ndarray, design: Design, orders: np.ndarray, symmetric: bool
) -> np.ndarray:
    cells = matrix.ravel()

    def total(rows: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(rows.transpose(0, 2, 1), np.intp)
        starts, found = columns * len(matrix), np.zeros(len(rows))
        for gap in range(1, columns.shape[1]):
            found += _added(cells.take(starts[:, gap:] + columns[:, :-gap]))
            if not symmetric:
                found += _added(cells.take(starts[:, :-gap] + columns[:, gap:]))
        return 2 * found if symmetric else found

    def work(batch: np.ndarray) -> np.ndarray:
        return np.column_stack([total(batch[:, members]) for members in design.members])

    step = max(1, _BATCH_CELLS // len(design))
    batches = [orders[start : start + step] for start in range(0, len(orders), step)]
    return np.concatenate(map_threads(work, batches, "Permutations"))


def _by_product(
    design: Design, orders: np.ndarray, rows: np.ndarray, block: np.ndarray
) -> np.ndarray:
    """The rows' share of the sums, by multiplying them with who is in which item."""
    sums, block = np.empty((len(orders), len(design.members))), block.astype(float, copy=False)
    step = max(1, _MEMBERSHIP_CELLS // (len(design) * design.n_items))
    for start in range(0, len(orders), step):
        for group, members in enumerate(design.members):
            chosen = orders[start : start + step, members]
            member = np.zeros((len(chosen) * len(members), len(design)))
            np.put_along_axis(member, chosen.reshape(len(member), -1), 1, axis=1)
            by_item = np.einsum("ij,ij->i", member @ block.T, member[:, rows])
            sums[start : start + step, group] = by_item.reshape(len(chosen), -1).sum(axis=1)
    return sums


class _ByRows:
    """Some rows' share of the sums, by looking up each row's repeats in every order."""

    def __init__(self, design: Design, orders: np.ndarray) -> None:
        self.members = [orders[:, members] for members in design.members]
        self.firsts = np.cumsum([0, *map(len, design.members)])
        places = np.empty(len(design), np.int32)
        for first, members in zip(self.firsts, design.members, strict=False):
            places[members] = first + np.arange(len(members))[:, None]
        self.places = np.empty(orders.shape, np.int32)
        """For each order and row, the place of its item among all of `members`."""
        for own, order in zip(self.places, orders, strict=True):
            own[order] = places
        self.step = max(1, _BATCH_CELLS * len(design) // (len(orders) * (design.n_pairs or 1)))

    def __call__(self, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
        sums, cells = np.zeros((len(self.places), len(self.members))), block.ravel()
        for start in range(0, len(rows), self.step):
            places = self.places[:, rows[start : start + self.step]].T
            for group, members in enumerate(self.members):
                own = places - self.firsts[group]
                row, order = np.nonzero((own >= 0) & (own < members.shape[1]))
                repeats = members[order, own[row, order]]
                repeats += (start + row[:, None]) * block.shape[1]
                sums[:, group] += np.bincount(order, _added(cells.take(repeats)), len(sums))
        return sums


def _added(values: np.ndarray) -> np.ndarray:
    """Over all axes but the first."""
    kind = float if values.dtype.kind == "f" else np.int64
    return values.sum(axis=tuple(range(1, values.ndim)), dtype=kind)
