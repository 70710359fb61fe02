"""Random orders of labels, and the one rule for a p-value from them."""

from typing import TYPE_CHECKING

import numpy as np

from retest.data.design import split_by
from retest.inference.jackknife import rounding_error

if TYPE_CHECKING:
    from retest.interfaces import Statistic


def share_at_least(observed: float, null: np.ndarray, statistic: "Statistic") -> float:
    """The share of `null` that reaches `observed`, up to rounding. Undefined values count."""
    if np.isnan(observed):
        return np.nan
    return 1 - float(np.mean(null < observed - rounding_error(observed, statistic.bounds)))


def resampling_pvalue(share: float, n_resamples: int) -> float:
    """(1 + b)/(1 + B), where b of B resamples reach the observed value."""
    return (1 + round(share * n_resamples, 9)) / (1 + n_resamples)


def random_orders(rng: np.random.Generator, n_orders: int, blocks: np.ndarray) -> np.ndarray:
    """A row per order. Each moves measurements only within their block."""
    if not blocks.any():
        return _shuffles(rng, n_orders, len(blocks))
    orders = np.empty((n_orders, len(blocks)), int)
    for rows in split_by(blocks):
        orders[:, rows] = rows[_shuffles(rng, n_orders, len(rows))]
    return orders


def _shuffles(rng: np.random.Generator, n_orders: int, size: int) -> np.ndarray:
    """Random orders, by sorting random keys that end in their place: twice as fast as shuffling."""
    place = 2 ** size.bit_length() - 1
    keys = rng.integers(2**64, size=(n_orders, size), dtype=np.uint64).view(np.int64)
    keys &= ~place
    keys |= np.arange(size)
    keys.sort(axis=1)
    keys &= place
    return keys
