"""Ranks of each feature."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from retest.interfaces import FittedTransform, Measurements, by_columns
from retest_plugins.transforms._ranks import average_ranks


@dataclass(frozen=True)
class RankFeatures(FittedTransform):
    """Each feature as its average ranks over the measurements."""

    name: ClassVar[str] = "rank_features"
    accepts_disk: ClassVar[bool] = True

    def fit(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return X

    def apply(self, fitted: np.ndarray, X: np.ndarray, about: Measurements) -> np.ndarray:
        """As ranks among the fitted values."""
        return by_columns(_ranks_among, X, fitted)

    def __call__(self, X: np.ndarray, about: Measurements) -> np.ndarray:
        return by_columns(_ranks, X)


def _ranks(X: np.ndarray) -> np.ndarray:
    return average_ranks(np.ascontiguousarray(X.T)).T


def _ranks_among(X: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    return _ranks(np.vstack([X, fitted]))[: len(X)] - _ranks(X) + 0.5
