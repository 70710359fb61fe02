"""Each feature scaled to the range 0 to 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements, by_rows
from retest_plugins.transforms._scaling import Scale


@dataclass(frozen=True)
class MinMax(FittedTransform):
    """Each feature as (x − min)/(max − min). A constant feature becomes 0."""

    name: ClassVar[str] = "minmax"
    accepts_disk: ClassVar[bool] = True

    def fit(self, X: np.ndarray, about: Measurements) -> Scale:
        low = X.min(axis=0)
        return Scale(low, 0.0, X.max(axis=0) - low)

    def apply(self, fitted: Scale, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(fitted, X)
