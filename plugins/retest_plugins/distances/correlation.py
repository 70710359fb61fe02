"""Correlation distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import PreparedDistance, RowSource
from retest_plugins.distances._angles import angular


@dataclass(frozen=True)
class Correlation(PreparedDistance):
    """1 − the Pearson correlation of two measurements over their features."""

    name: ClassVar[str] = "correlation"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True
    gap_power: ClassVar[float] = 2

    def prepare(self, X: Any) -> RowSource:
        return angular(X, self.name, centre=True)
