"""Z-scores of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements, by_columns, by_rows
from retest_plugins.transforms._scaling import Scale, deviation


@dataclass(frozen=True)
class ZScore(FittedTransform):
    """Each feature as (x − mean)/SD over the measurements. A constant feature becomes 0."""

    name: ClassVar[str] = "zscore"
    accepts_disk: ClassVar[bool] = True

    def fit(self, X: np.ndarray, about: Measurements) -> Scale:
        return Scale(X[0], *by_columns(_moments, X))

    def apply(self, fitted: Scale, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(fitted, X)


def _moments(X: np.ndarray) -> np.ndarray:
    """The mean less the first row, and the SD."""
    shifted = X - X[0]  # exact for constants, and for a large offset
    mean = shifted.mean(axis=0)
    shifted -= mean
    return np.array([mean, deviation(shifted, axis=0)[0]])
