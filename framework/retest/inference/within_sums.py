"""Sums of a fixed matrix over within-item pairs, for many permutations at once."""

from functools import partial

import numpy as np

from retest.data.design import Design
from retest.utils.threads import map_threads

_BATCH_CELLS = 2**17


def within_sums(
    matrix: np.ndarray, design: Design, orders: np.ndarray, *, symmetric: bool
) -> np.ndarray:
    """Σ matrix[a, b] over ordered pairs a ≠ b of one item. The diagonal must be 0.

    The result has a row per order, and a column per entry of `design.members`.
    """
    few_large_items = design.n_items <= 6 and len(design) >= 32
    total = _by_product if few_large_items else partial(_by_lookup, symmetric=symmetric)

    def work(batch: np.ndarray) -> np.ndarray:
        return np.column_stack([total(matrix, batch[:, members]) for members in design.members])

    step = max(64 if few_large_items else 1, _BATCH_CELLS // len(design))
    batches = [orders[start : start + step] for start in range(0, len(orders), step)]
    return np.concatenate(map_threads(work, batches, "Permutations"))


def _by_product(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    n_orders, n_items, repeats = rows.shape
    member = np.zeros((n_orders * n_items, len(matrix)))
    np.put_along_axis(member, rows.reshape(-1, repeats), 1, axis=1)
    sums = np.zeros(len(member))
    for start in range(0, len(matrix), 512):
        block = matrix[start : start + 512].astype(float, copy=False)
        sums += np.einsum("ij,ij->i", member @ block.T, member[:, start : start + 512])
    return sums.reshape(n_orders, n_items).sum(axis=1)


def _by_lookup(matrix: np.ndarray, rows: np.ndarray, symmetric: bool) -> np.ndarray:
    columns = np.ascontiguousarray(rows.transpose(0, 2, 1))
    starts, cells = columns * len(matrix), matrix.ravel()
    total = np.zeros(len(rows))
    kind = float if matrix.dtype.kind == "f" else np.int64
    for gap in range(1, columns.shape[1]):
        total += cells.take(starts[:, gap:] + columns[:, :-gap]).sum(axis=(1, 2), dtype=kind)
        if not symmetric:
            total += cells.take(starts[:, :-gap] + columns[:, gap:]).sum(axis=(1, 2), dtype=kind)
    return 2 * total if symmetric else total
