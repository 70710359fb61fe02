"""Z-scores of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements
from retest_plugins.transforms._scaling import Scale, deviation


@dataclass(frozen=True)
class ZScore(FittedTransform):
    """Each feature as (x − mean)/SD over the measurements. A constant feature becomes 0."""

    name: ClassVar[str] = "zscore"

    def fit(self, X: np.ndarray, about: Measurements) -> Scale:
        shifted = X - X[0]  # exact for constants, and for a large offset
        mean = shifted.mean(axis=0)
        shifted -= mean
        return Scale(X[0], mean, deviation(shifted, axis=0)[0])

    def apply(self, fitted: Scale, X: np.ndarray, about: Measurements) -> np.ndarray:
        return fitted(X)
