"""The Hilbert–Schmidt independence criterion with the item labels."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from retest.interfaces import Design, Prepared, PreparedStatistic, RowMatrix, Statistic
from retest_plugins.statistics._dependence import label_dependence
from retest_plugins.statistics._kernel import kernel_distances, median_bandwidth


@dataclass(frozen=True)
class HSIC(PreparedStatistic):
    """HSIC between the measurements and their item labels: MMD for any number of items.

    With the Gaussian kernel K = exp(−d²/2h²) it is the DCorr of 1 − K with the labels, as in
    hyppo; h is `bandwidth`, by default the median distance. With `kernel="distance"` it is the
    dCov² of d with the labels, as in Bridgeford et al.'s scripts, and has the data's units.
    """

    name = "hsic"
    reference = "Gretton et al. (2007), A kernel statistical test of independence, NeurIPS"
    undefined_when = "the unbiased form needs at least 4 measurements"

    kernel: Literal["gaussian", "distance"] = "gaussian"
    bandwidth: float | None = None
    biased: bool = False

    def __post_init__(self) -> None:
        self.require(self.kernel in ("gaussian", "distance"), "kernel", "'gaussian' or 'distance'")
        if self.bandwidth is not None:
            self.require(0 < self.bandwidth < np.inf, "bandwidth", "above 0")
            self.require(self.kernel == "gaussian", "kernel", "'gaussian' to use a bandwidth")

    @property
    def title(self) -> str:
        return (
            f"HSIC ({self.kernel.replace('g', 'G', 1)} kernel, {'' if self.biased else 'un'}biased)"
        )

    @property
    def definition(self) -> str:
        if self.kernel == "distance":
            return "the squared distance covariance with the item labels, not normalised"
        width = f"bandwidth {self.bandwidth:.7g}" if self.bandwidth else "the median bandwidth"
        return f"the normalised dependence on the item labels, under a Gaussian kernel with {width}"

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 1.0 if self.kernel == "gaussian" else np.inf

    @property
    def has_units(self) -> bool:
        return self.kernel == "distance" or self.bandwidth is not None

    def chance(self, design: Design) -> float:
        return np.nan if self.biased else 0.0

    def settle(self, data: RowMatrix, design: Design) -> tuple[Statistic, list[str]]:
        if self.has_units:
            return self, []
        bandwidth, notes = median_bandwidth(data)
        return replace(self, bandwidth=bandwidth), notes

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        matrix = kernel_distances(data, self.bandwidth) if self.bandwidth else data
        return label_dependence(self, matrix, design, self.biased, normalised=bool(self.bandwidth))
