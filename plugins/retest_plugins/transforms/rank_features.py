"""Ranks of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import Measurements, Transform


@dataclass(frozen=True)
class RankFeatures(Transform):
    """Each feature as its average ranks over the measurements."""

    name: ClassVar[str] = "rank_features"

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        from scipy.stats import rankdata

        return rankdata(X, axis=0)
