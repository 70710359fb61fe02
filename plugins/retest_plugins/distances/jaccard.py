"""Jaccard distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

from retest.interfaces import PreparedDistance, RowSource
from retest_plugins.distances._overlap import mismatch


@dataclass(frozen=True)
class Jaccard(PreparedDistance):
    """1 − |A and B|/|A or B|, for the sets of features that are not zero.

    Two empty sets are 0 apart.
    """

    name: ClassVar[str] = "jaccard"
    accepts_sparse: ClassVar[bool] = True
    accepts_disk: ClassVar[bool] = True

    def prepare(self, X: Any) -> RowSource:
        return mismatch(X, self.name, shared_weight=1)
