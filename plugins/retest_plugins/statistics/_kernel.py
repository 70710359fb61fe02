"""The Gaussian kernel of MMD and HSIC."""

from functools import partial
from typing import Any

import numpy as np

from retest.interfaces import RowMatrix


def median_bandwidth(distances: RowMatrix) -> tuple[float, list[str]]:
    """The median distance between two measurements, or 1 and a note if that is 0."""
    if median := _median(distances):
        return median, []
    return 1.0, [
        "The median distance is 0, because most measurements are identical, so a bandwidth of 1 "
        "was used. Set statistic.bandwidth to choose another."
    ]


def kernel_distances(distances: RowMatrix, bandwidth: float) -> RowMatrix:
    """1 − exp(−d²/2h²)."""
    return distances.derive(lambda _, block: -np.expm1(-0.5 * np.square(block / bandwidth)))


def _median(distances: RowMatrix) -> float:
    """Exact. In a large matrix, only the distances near a sample's median are collected."""
    size, columns = distances.size, np.arange(distances.size)
    n_pairs = size * (size - 1) // 2
    middle = np.array([(n_pairs - 1) // 2, n_pairs // 2])

    def work(low: float, high: float, rows: np.ndarray, block: np.ndarray) -> tuple[Any, Any]:
        upper = block[rows[:, None] < columns]
        counts = [np.count_nonzero(some) for some in (upper < low, upper <= low, upper <= high)]
        return np.array(counts), upper[(upper > low) & (upper < high)]

    brackets = [np.array([-np.inf, np.inf])]
    if size > 512:
        sample = distances.rows(np.random.default_rng(0).choice(size, 256))
        brackets = [*np.quantile(sample, [[0.46, 0.54], [0.35, 0.65]]), *brackets]
    for bracket in brackets:
        found = distances.scan(partial(work, *bracket))
        below, to_low, to_high = np.sum([counts for counts, _ in found], axis=0)
        if below <= middle[0] and middle[1] < to_high:
            break
    inside = np.concatenate([bracket[:1], *(values for _, values in found), bracket[1:]])
    places = np.clip(middle - to_low + 1, 0, len(inside) - 1)
    inside.partition(places)
    return float(inside[places].mean())
