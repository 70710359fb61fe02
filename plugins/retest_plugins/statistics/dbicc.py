"""The distance-based intraclass correlation."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from retest.interfaces import Design, Prepared, PreparedStatistic, RowMatrix
from retest_plugins.statistics._sums import PairSums, Sums


@dataclass(frozen=True)
class DbICC(PreparedStatistic):
    """Distance-based ICC: 1 − mean squared distance within items / that between items.

    Each pair of measurements counts equally.
    """

    name: ClassVar[str] = "dbicc"
    reference: ClassVar[str] = (
        "Xu, Reiss and Cribben (2021), Generalized reliability based on distances, Biometrics"
    )
    undefined_when: ClassVar[str] = "all distances are 0"

    @property
    def title(self) -> str:
        return "dbICC"

    @property
    def definition(self) -> str:
        return (
            "1 − the mean squared distance within items / the mean squared distance between items"
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return -np.inf, 1.0

    def chance(self, design: Design) -> float:
        return 0.0

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        return PairSums(self, data.derive(lambda _, block: block * block), design, _dbicc)


def _dbicc(sums: Sums) -> Any:
    between = (sums.total - sums.within) / (sums.n**2 - sums.sizes2)
    return 1 - sums.within / (sums.sizes2 - sums.n) / between
