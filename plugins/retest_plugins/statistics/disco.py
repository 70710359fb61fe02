"""Distance components."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from retest.interfaces import (
    Design,
    Details,
    PairSums,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Sums,
    between_cells,
)


@dataclass(frozen=True)
class Disco(PreparedStatistic):
    """DISCO: an F ratio of distances between items to distances within them.

    T = Σd/2N over all ordered pairs, S = Σ over items of Σd/2J within the item, and
    F = [(T − S)/(n − 1)] / [S/(N − n)]. It has no F distribution.
    """

    name = "disco"
    title = "DISCO F"
    definition = "the ratio of mean dispersion between items to that within items, with exponent 1"
    bounds = (0.0, np.inf)
    reference = (
        "Rizzo and Székely (2010), DISCO analysis: a nonparametric extension of analysis of "
        "variance, Annals of Applied Statistics"
    )
    undefined_when = "all distances are 0"

    def chance(self, design: Design) -> float:
        return 1.0

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return sizes - 1

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        return _Components(self, data, design, _ratio, np.reciprocal)

    def prepare_runs(self, data: RowMatrix, design: Design) -> Prepared:
        return self.prepare(between_cells(data, design), design.by_session)


def _dispersions(sums: Sums) -> tuple[Any, Any]:
    return (sums.total / sums.n - sums.weighted) / 2, sums.weighted / 2


def _ratio(sums: Sums) -> Any:
    between, within = _dispersions(sums)
    return between / (sums.k - 1) / (within / (sums.n - sums.k))


class _Components(PairSums):
    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        between, within = map(float, _dispersions(self.sums))
        return Details(
            {"between": between, "within": within},
            notes=(f"The dispersion is {between:.7g} between items and {within:.7g} within them.",),
        )
