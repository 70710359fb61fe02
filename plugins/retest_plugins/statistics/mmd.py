"""The maximum mean discrepancy between two items."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from retest.interfaces import (
    Design,
    NotApplicableError,
    PairSums,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Statistic,
    Sums,
)
from retest_plugins.statistics._kernel import kernel_distances, median_bandwidth


@dataclass(frozen=True)
class MMD(PreparedStatistic):
    """Squared maximum mean discrepancy between two items. For more items, use `hsic`.

    With K = exp(−d²/2h²): mean K within one item + mean K within the other − 2 × mean K between.
    The `biased` form keeps K's diagonal. h is `bandwidth`, by default the median distance.
    """

    name = "mmd"
    bounds = (-np.inf, 2.0)
    reference = (
        "Gretton et al. (2012), A kernel two-sample test, Journal of Machine Learning Research"
    )
    undefined_when = "the unbiased form needs two measurements of each item"

    bandwidth: float | None = None
    biased: bool = False

    def __post_init__(self) -> None:
        self.require(self.bandwidth is None or 0 < self.bandwidth < np.inf, "bandwidth", "above 0")

    @property
    def title(self) -> str:
        return f"MMD² ({'biased' if self.biased else 'unbiased'})"

    @property
    def definition(self) -> str:
        width = f"bandwidth {self.bandwidth:.7g}" if self.bandwidth else "the median bandwidth"
        return f"the squared maximum mean discrepancy, under a Gaussian kernel with {width}"

    @property
    def has_units(self) -> bool:
        return self.bandwidth is not None

    def chance(self, design: Design) -> float:
        return np.nan if self.biased else 0.0

    def settle(self, data: RowMatrix, design: Design) -> tuple[Statistic, list[str]]:
        if self.bandwidth:
            return self, []
        bandwidth, notes = median_bandwidth(data)
        return replace(self, bandwidth=bandwidth), notes

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        if design.n_items != 2:
            raise NotApplicableError(
                f"MMD compares exactly two items, and there are {design.n_items:,}. "
                "Use its form for any number of items, the statistic 'hsic'."
            )
        assert self.bandwidth
        return PairSums(
            self, kernel_distances(data, self.bandwidth), design, self._mmd, self._weight
        )

    def _weight(self, sizes: np.ndarray) -> np.ndarray:
        return 1 / (sizes * (sizes - (not self.biased)))

    def _mmd(self, sums: Sums) -> Any:
        cross_pairs = (sums.n**2 - sums.sizes2) / 2
        value = (sums.total - sums.within) / cross_pairs - sums.weighted
        return np.where(self.biased | (cross_pairs > sums.n - 1), value, np.nan)
