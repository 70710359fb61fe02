"""Each measurement scaled to variance 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform, by_rows
from retest_plugins.transforms._scaling import centred, deviation


@dataclass(frozen=True)
class UnitVariance(Transform):
    """Each measurement over the SD of its features, not centred. A constant one becomes 0."""

    name: ClassVar[str] = "unit_variance"
    accepts_disk: ClassVar[bool] = True

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_rows(_of_variance_one, X)


def _of_variance_one(X: np.ndarray) -> np.ndarray:
    spread = deviation(centred(X, axis=1), axis=1)
    return np.divide(X, spread, out=np.zeros(X.shape), where=spread > 0)
