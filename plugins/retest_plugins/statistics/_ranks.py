"""Ranking the rows of a distance matrix."""

import numpy as np


def doubled_ranks(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Twice the mid-rank of each distance in its row. The row's own measurement has rank 0."""
    size = block.shape[1]
    block = np.abs(block, out=block)  # −0.0 has other bits than 0.0
    block[np.arange(len(rows)), rows] = -1
    # Positive floats sort like their bits. With the column in the last bits, a plain sort does
    # the work of an argsort in half the time. Rows in which that loses a distinction are redone.
    last_bits = 2 ** size.bit_length() - 1
    keys = block.view(np.int64) & ~last_bits
    keys |= np.arange(size)
    keys.sort(axis=1)
    close = ((keys[:, 1:] ^ keys[:, :-1]).view(np.uint64) <= last_bits).any(axis=1)
    ranks = np.empty(block.size, np.min_scalar_type(2 * size))
    keys &= last_bits
    keys += np.arange(0, block.size, size)[:, None]
    ranks[keys] = np.arange(0, 2 * size, 2, dtype=ranks.dtype)
    table = ranks.reshape(block.shape)
    if close.any():
        table[close] = _with_ties(block[close])
    return table


def _with_ties(block: np.ndarray) -> np.ndarray:
    size = block.shape[1]
    order = (np.argsort(block, axis=1) + np.arange(0, block.size, size)[:, None]).ravel()
    ordered = block.take(order)
    first = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    lengths = np.diff(first, append=block.size)
    ranks = np.empty(block.size, np.int32)
    ranks[order] = np.repeat(2 * (first % size) + lengths - 1, lengths)
    return ranks.reshape(block.shape)
