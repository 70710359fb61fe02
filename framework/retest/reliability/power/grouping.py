"""A pilot's clusters and strata, which a planned study is taken to share."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np

from retest.interfaces import Estimate

_FEWEST_UNITS = 10
_MOST_GROUPS = 20


@dataclass(frozen=True)
class Grouping:
    """New clusters are as large as the pilot's, and new items join its strata."""

    cluster_size: float = 1.0
    """Items for each independent unit."""
    n_strata: int = 1
    fewest_items: int = 0
    """With fewer clusters, or emptier strata, the law of the standard error does not hold."""

    @classmethod
    def of(cls, pilot: Estimate) -> "Grouping":
        design, n_strata = pilot.design, len(pilot.parts)
        n_items, size = int(np.sum(design.sizes > 1)), 1.0
        if design.clusters is not None and design.units.max() + 1 < design.n_items:
            size = max(n_items / (pilot.jackknife.df + 1), 1.0)
        if size == n_strata == 1:
            return cls()
        return cls(size, n_strata, ceil(min(n_items, _FEWEST_UNITS * size * n_strata) - 1e-6))

    def units(self, items: np.ndarray | float) -> np.ndarray:
        return np.divide(items, self.cluster_size)


def crowding(pilot: Estimate, value_of: Callable[[np.ndarray], float]) -> float:
    """What an item's relatives add to the value, as its rivals. It fades as one over the items.

    This is the jackknife's bias, with groups of clusters left out and the other rows scored anew.
    """
    if Grouping.of(pilot).cluster_size == 1 or pilot.statistic.bias != "ignored":
        return 0.0
    groups = pilot.design.units % _MOST_GROUPS
    values = np.array([value_of(pilot.rows[groups != group]) for group in np.unique(groups)])
    return float(np.nan_to_num((1 - np.bincount(groups) / len(groups)) @ (values - pilot.value)))
