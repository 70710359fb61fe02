"""How much each region fluctuates."""

from dataclasses import dataclass

import numpy as np

from retest.interfaces import Extractor


@dataclass(frozen=True)
class Amplitude(Extractor):
    """The standard deviation of each region, in the units of the scan."""

    name = "amplitude"
    gives = "regions"

    def __call__(self, series: np.ndarray) -> np.ndarray:
        return series.std(axis=0, ddof=1)
