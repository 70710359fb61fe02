"""Discriminability with runs inside sessions, over every choice of one run of each session."""

from functools import cached_property

import numpy as np

from retest.interfaces import ChosenRuns, Design, RowMatrix, Statistic, between_cells, within_sums
from retest_plugins.statistics._ranks import doubled_ranks
from retest_plugins.statistics._triples import Triples


class AcrossRuns(Triples):
    """The triples are of cells. A run stands for its cell with a weight of 1/(the cell's runs)."""

    def __init__(self, statistic: Statistic, data: RowMatrix, design: Design) -> None:
        super().__init__(statistic, data, design.by_session)
        self._runs, self._weights = design, 1 / design.n_runs[design.cells]

    def _below(self, ranks: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """For each entry: twice the weight of the counted ones that are nearer, plus the tied."""
        width = 2 * ranks.shape[1]
        places = ranks + np.arange(0, width * len(ranks), width)[:, None]
        weights = np.broadcast_to(self._weights, counted.shape)[counted]
        at = np.bincount(places[counted], weights, width * len(ranks)).reshape(-1, width)
        return (2 * np.cumsum(at, axis=1) - at).take(places)

    @cached_property
    def _run_scores(self) -> tuple[np.ndarray, np.ndarray]:
        """Each run's total as anchor, and as other by the anchor's number of sessions."""
        items, cells = self._runs.items, self._runs.cells
        repeats, group = np.unique(self.design.sizes[items], return_inverse=True)
        as_anchor = np.empty(len(items))

        def work(rows: np.ndarray, ranks: np.ndarray) -> np.ndarray:
            same = items[rows, None] == items
            beaten = self._below(ranks, same & (cells[rows, None] != cells))
            beaten[same] = 0
            anchors = (group[rows] == np.arange(len(repeats))[:, None]) * self._weights[rows]
            as_anchor[rows] = beaten @ self._weights
            return anchors @ beaten

        return as_anchor, self.ranks.total(work)

    @cached_property
    def ranks(self) -> RowMatrix:
        return self.data.derive(doubled_ranks, np.min_scalar_type(2 * len(self._runs)))

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (as_anchor, as_other), cells = self._run_scores, self._runs.cells
        of_cells = np.array(
            [np.bincount(cells, own * self._weights) for own in (as_anchor, *as_other)]
        )
        return of_cells[0], np.empty(0), of_cells[1:]

    @cached_property
    def value(self) -> float:
        repeats, group = np.unique(self.design.sizes[self.design.items], return_inverse=True)
        return min(float(self._mean(np.bincount(group, self._scores[0]), repeats)), 1.0)

    @cached_property
    def _cell_ranks(self) -> RowMatrix:
        """[A, B]: the mean doubled rank of B among the cells, as seen from A, which has rank 0."""
        cells = self._runs.cells

        def source(rows: np.ndarray) -> np.ndarray:
            return 1 + self._below(self.ranks.rows(rows), cells[rows, None] != cells)

        return between_cells(RowMatrix(len(cells), source), self._runs)

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return self._from_ranks(within_sums(self._cell_ranks, self.design, orders, symmetric=False))

    def contributions(self) -> np.ndarray:
        repeats = self.design.sizes[self._runs.items]
        with np.errstate(invalid="ignore"):
            return self._run_scores[0] / (2 * (repeats - 1) * (len(self.design) - repeats))

    def without_measurements(self) -> np.ndarray:
        return ChosenRuns(self.statistic, self.data, self._runs).without_measurements()
