"""Z-scores within each measurement."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform
from retest_plugins.transforms._scaling import standardised


@dataclass(frozen=True)
class ZScoreRows(Transform):
    """Each measurement as (x − mean)/SD over its features. A constant one becomes 0."""

    name: ClassVar[str] = "zscore_rows"

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return standardised(X, axis=1)
