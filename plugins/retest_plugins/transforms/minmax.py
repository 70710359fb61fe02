"""Each feature scaled to the range 0 to 1."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform
from retest_plugins.transforms._scaling import stretched


@dataclass(frozen=True)
class MinMax(Transform):
    """Each feature as (x − min)/(max − min). A constant feature becomes 0."""

    name: ClassVar[str] = "minmax"

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return stretched(X, axis=0)
