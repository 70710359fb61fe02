"""Ranks of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements


@dataclass(frozen=True)
class RankFeatures(FittedTransform):
    """Each feature as its average ranks over the measurements."""

    name: ClassVar[str] = "rank_features"

    def fit(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return X

    def apply(self, fitted: np.ndarray, X: np.ndarray, about: Measurements) -> np.ndarray:
        """As ranks among the fitted values."""
        return self(np.vstack([X, fitted]), about)[: len(X)] - self(X, about) + 0.5

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        from scipy.stats import rankdata

        return rankdata(X, axis=0)
