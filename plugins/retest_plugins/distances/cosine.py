"""Cosine distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import PreparedDistance, RowSource
from retest_plugins.distances._angles import angular


@dataclass(frozen=True)
class Cosine(PreparedDistance):
    """1 − a·b/(|a||b|)."""

    name: ClassVar[str] = "cosine"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True
    gap_power: ClassVar[float] = 2

    def prepare(self, X: Any) -> RowSource:
        return angular(X, self.name, centre=False)
