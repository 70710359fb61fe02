"""Euclidean distance and its square."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import PreparedDistance, RowSource
from retest_plugins.distances._gram import squared_distances


@dataclass(frozen=True)
class Euclidean(PreparedDistance):
    """Straight-line distance: √Σ(a − b)²."""

    name: ClassVar[str] = "euclidean"
    is_plain: ClassVar[bool] = True
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True
    gap_power: ClassVar[float] = 2

    def prepare(self, X: Any) -> RowSource:
        return squared_distances(X).then(lambda block: np.sqrt(block, out=block))


@dataclass(frozen=True)
class SquaredEuclidean(PreparedDistance):
    """Squared Euclidean distance: Σ(a − b)²."""

    name: ClassVar[str] = "sqeuclidean"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True
    gap_power: ClassVar[float] = 2

    def prepare(self, X: Any) -> RowSource:
        return squared_distances(X)
