"""The distance-based intraclass correlation."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from retest.interfaces import (
    Design,
    PairSums,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Statistic,
    Sums,
    between_cells,
)


@dataclass(frozen=True)
class DbICC(PreparedStatistic):
    """Distance-based ICC: 1 − mean squared distance within items / that between items.

    Each pair of measurements counts equally; within items, `weights="items"` gives each item one
    weight instead.
    """

    name = "dbicc"
    definition = (
        "1 − the mean squared distance within items / the mean squared distance between items"
    )
    bounds = (-np.inf, 1.0)
    reference = (
        "Xu, Reiss and Cribben (2021), Generalized reliability based on distances, Biometrics"
    )
    undefined_when = "all distances are 0"
    bias = "allowed for"

    weights: Literal["pairs", "items"] = "pairs"

    def __post_init__(self) -> None:
        self.require(self.weights in ("pairs", "items"), "weights", "'pairs' or 'items'")

    @property
    def title(self) -> str:
        return "dbICC, by item" if self.weights == "items" else "dbICC"

    def chance(self, design: Design) -> float:
        return 0.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes > 1 if self.weights == "items" else super().item_weights(sizes)

    def by_items(self) -> Statistic:
        return replace(self, weights="items")

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        return self._of_squares(data.derive(lambda _, block: block * block), design)

    def prepare_runs(self, data: RowMatrix, design: Design) -> Prepared:
        squares = RowMatrix(data.size, lambda rows: data.rows(rows) ** 2)
        return self._of_squares(between_cells(squares, design), design.by_session)

    def _of_squares(self, squares: RowMatrix, design: Design) -> Prepared:
        return PairSums(self, squares, design, self._dbicc, lambda sizes: 1 / (sizes * (sizes - 1)))

    def _dbicc(self, sums: Sums) -> Any:
        between = (sums.total - sums.within) / (sums.n**2 - sums.sizes2)
        if self.weights == "items":
            return 1 - sums.weighted / sums.repeated / between
        return 1 - sums.within / (sums.sizes2 - sums.n) / between
