"""Statistics that depend on a fixed symmetric matrix only through a few sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.design import Design, split_by
from retest.inference.prepared import Prepared
from retest.inference.row_matrix import RowMatrix
from retest.inference.within_sums import within_sums
from retest.utils.threads import map_threads

if TYPE_CHECKING:
    from retest.interfaces import Statistic


@dataclass(frozen=True)
class Sums:
    """Sums of a matrix M over ordered pairs. Each is a number, or an array of variants."""

    n: Any
    """Measurements."""
    k: Any
    """Items."""
    repeated: Any
    """Items with more than one measurement."""
    sizes2: Any
    """ΣJ², where J is an item's number of measurements."""
    sizes3: Any
    total: Any
    within: Any
    weighted: Any
    """Σ over items of weight(J) × the sum of M within the item."""
    squares: Any
    """ΣM²."""
    row_squares: Any = None
    """ΣR², where R is a row's sum. This and the next are for formulas that are `centred`."""
    row_sizes: Any = None
    """ΣRJ over rows."""


class PairSums(Prepared):
    """`formula(sums)` of `matrix`, with closed forms for permutations and the jackknife."""

    def __init__(
        self,
        statistic: "Statistic",
        matrix: RowMatrix,
        design: Design,
        formula: Callable[[Sums], Any],
        weight: Callable[[np.ndarray], np.ndarray] = np.ones_like,
        centred: bool = False,
    ) -> None:
        super().__init__(statistic, matrix, design)
        self._formula, self._weight, self._centred = formula, weight, centred

    def _evaluate(self, sums: Sums) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where((sums.k >= 2) & (sums.n > sums.k), self._formula(sums), np.nan)

    def _weights(self, sizes: np.ndarray) -> np.ndarray:
        """An item with no pair has a sum of 0, whatever its weight."""
        return self._weight(np.maximum(sizes, 2.0))

    @cached_property
    def row_sums(self) -> np.ndarray:
        """For each row: Σ M and Σ M², over all columns and over those of its own item."""
        items = self.design.items

        def work(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
            row, column = np.nonzero(items[rows, None] == items)
            own = block[row, column]
            squares = np.einsum("ij,ij->i", block, block)
            return np.array(
                [block.sum(1), squares, np.bincount(row, own), np.bincount(row, own**2)]
            )

        return np.concatenate(self.data.scan(work), axis=1)

    @cached_property
    def sums(self) -> Sums:
        design, (totals, squares, own, _) = self.design, self.row_sums
        sizes = design.sizes.astype(float)
        return Sums(
            n=np.float64(len(design)),
            k=np.float64(design.n_items),
            repeated=np.sum(sizes > 1),
            sizes2=np.sum(sizes**2),
            sizes3=np.sum(sizes**3),
            total=totals.sum(),
            within=own.sum(),
            weighted=np.sum(own * self._weights(sizes)[design.items]),
            squares=squares.sum(),
            row_squares=np.sum(totals**2),
            row_sizes=np.sum(totals * sizes[design.items]),
        )

    @cached_property
    def value(self) -> float:
        return float(self._evaluate(self.sums))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        design = self.design
        within = within_sums(self.data, design, orders, symmetric=True)
        weighted = within * self._weights(np.unique(design.sizes))
        sums = replace(self.sums, within=within.sum(axis=1), weighted=weighted.sum(axis=1))
        if self._centred and len(design.members) > 1:
            row_sizes = np.einsum("ij,j->i", self.row_sums[0][orders], design.sizes[design.items])
            sums = replace(sums, row_sizes=row_sizes)
        return self._evaluate(sums)

    def without_items(self) -> np.ndarray:
        return self._leave_out(self.design.items, np.arange(self.design.n_items), whole=True)

    def without_clusters(self) -> np.ndarray:
        if self._centred:
            return super().without_clusters()
        design, sums, clusters = self.design, self.sums, self.design.units
        sizes, item_sums = design.sizes.astype(float), np.bincount(design.items, self.row_sums[2])

        def of_others(by_item: np.ndarray) -> np.ndarray:
            return _sum_of_others(np.bincount(design.unit_of_item, by_item))

        inside = self.data.scan(
            lambda rows, block: block.sum(axis=1, where=clusters[rows, None] == clusters)
        )
        lost = np.bincount(clusters, 2 * self.row_sums[0] - np.concatenate(inside))
        left = Sums(
            n=of_others(sizes),
            k=of_others(np.ones_like(sizes)),
            repeated=of_others(sizes > 1),
            sizes2=of_others(sizes**2),
            sizes3=of_others(sizes**3),
            total=sums.total - lost,
            within=of_others(item_sums),
            weighted=of_others(item_sums * self._weights(sizes)),
            squares=None,
        )
        return self._redone(self._evaluate(left), clusters, left.total < 1e-8 * sums.total)

    def without_measurements(self) -> np.ndarray:
        return self._leave_out(np.arange(len(self.design)), self.design.items, whole=False)

    def _leave_out(self, units: np.ndarray, item: np.ndarray, whole: bool) -> np.ndarray:
        """`units` has each row's unit, and `item` each unit's item: all of it, or one row."""
        design, sums = self.design, self.sums
        totals, squares, own, own_squares = (np.bincount(units, row) for row in self.row_sums)
        before = design.sizes[item].astype(float)
        after = 0 * before if whole else before - 1
        item_sums = np.bincount(design.items, self.row_sums[2])
        kept = (item_sums[item] - 2 * own) * (after > 1)
        weighted = _sum_of_others(item_sums * self._weights(design.sizes))[item]
        left = Sums(
            n=sums.n - before + after,
            k=sums.k - (after == 0),
            repeated=sums.repeated - (before > 1) + (after > 1),
            sizes2=sums.sizes2 - before**2 + after**2,
            sizes3=sums.sizes3 - before**3 + after**3,
            total=sums.total - 2 * totals + whole * own,
            within=_sum_of_others(item_sums)[item] + kept,
            weighted=weighted + kept * self._weights(after),
            squares=sums.squares - 2 * squares + whole * own_squares,
        )
        if self._centred:
            row_squares, row_sizes = self._row_sums_without(units, item)
            left = replace(left, row_squares=row_squares, row_sizes=row_sizes)
        return self._redone(self._evaluate(left), units, left.squares < 1e-8 * sums.squares)

    def _redone(self, values: np.ndarray, units: np.ndarray, spent: np.ndarray) -> np.ndarray:
        """A unit that makes up nearly all of a sum leaves only rounding error behind."""
        for unit in np.flatnonzero(spent):
            rows = np.flatnonzero(units != unit)
            rest = self.data.take(rows), self.design.take(rows)
            values[unit] = PairSums(self.statistic, *rest, self._formula, self._weight).value
        return values

    def _row_sums_without(self, units: np.ndarray, item: np.ndarray) -> np.ndarray:
        """ΣR² and ΣRJ once each unit is gone."""
        items, members = self.design.items, split_by(units)

        def work(some: np.ndarray) -> np.ndarray:
            totals = np.tile(self.row_sums[0], (len(some), 1))
            for rows in self.data.blocks(np.concatenate([members[unit] for unit in some])):
                present, starts = np.unique(units[rows], return_index=True)
                totals[present - some[0]] -= np.add.reduceat(self.data.rows(rows), starts)
            totals[some[:, None] == units] = 0
            sizes = self.design.sizes[items] - (item[some, None] == items)
            return np.array([np.einsum("ij,ij->i", totals, other) for other in (totals, sizes)])

        jobs = self.data.blocks(np.arange(len(members)))
        return np.concatenate(map_threads(work, jobs, "Jackknife"), axis=1)


def _sum_of_others(terms: np.ndarray) -> np.ndarray:
    """For each term, the sum of all the others, without subtracting."""
    before = np.append(0, np.cumsum(terms[:-1]))
    return before + np.append(np.cumsum(terms[:0:-1])[::-1], 0)
