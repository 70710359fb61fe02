"""Z-scores of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform
from retest_plugins.transforms._scaling import standardised


@dataclass(frozen=True)
class ZScore(Transform):
    """Each feature as (x − mean)/SD over the measurements. A constant feature becomes 0."""

    name: ClassVar[str] = "zscore"

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return standardised(X, axis=0)
