"""Connectomes of direct connections."""

from dataclasses import dataclass

import numpy as np

from retest_plugins.extractors.correlation import Correlation


@dataclass(frozen=True)
class PartialCorrelation(Correlation):
    """The correlation of each pair of regions, given all the others.

    −P_ij / √(P_ii P_jj), where P inverts (1 − shrinkage) R + shrinkage I for the correlations R.
    """

    name = "partial_correlation"

    shrinkage: float = 0.1

    def __post_init__(self) -> None:
        self.require(0 < self.shrinkage < 1, "shrinkage", "between 0 and 1")

    def __call__(self, series: np.ndarray) -> np.ndarray:
        shrunk = (1 - self.shrinkage) * super().__call__(series)
        precision = np.linalg.inv(shrunk + self.shrinkage * np.eye(len(shrunk)))
        scale = np.sqrt(np.diag(precision))
        return -precision / np.outer(scale, scale)
