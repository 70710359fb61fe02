"""Each feature scaled to the range 0 to 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements
from retest_plugins.transforms._scaling import Scale


@dataclass(frozen=True)
class MinMax(FittedTransform):
    """Each feature as (x − min)/(max − min). A constant feature becomes 0."""

    name: ClassVar[str] = "minmax"

    def fit(self, X: np.ndarray, about: Measurements) -> Scale:
        return Scale(X.min(axis=0), 0.0, np.ptp(X, axis=0))

    def apply(self, fitted: Scale, X: np.ndarray, about: Measurements) -> np.ndarray:
        return fitted(X)
