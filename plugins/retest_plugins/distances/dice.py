"""Dice distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import PreparedDistance, RowSource
from retest_plugins.distances._overlap import mismatch


@dataclass(frozen=True)
class Dice(PreparedDistance):
    """1 − 2|A and B|/(|A| + |B|), for the sets of features that are not zero.

    Two empty sets are 0 apart.
    """

    name: ClassVar[str] = "dice"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def prepare(self, X: Any) -> RowSource:
        return mismatch(X, self.name, shared_weight=2)
