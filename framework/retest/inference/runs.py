"""A statistic on runs within sessions: its mean over the ways to take one run of each session."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.design import Design, group_sums, split_by
from retest.inference.prepared import OwnInterval, Prepared, take_rows
from retest.inference.row_matrix import RowMatrix

if TYPE_CHECKING:
    from retest.interfaces import Statistic

_USUAL_CHOICES, _MOST_CHOICES = 16, 64
_CELLS_IN_ALL_CHOICES = 8000  # in a large study, the luck of a choice evens out over the items


def cell_means(X: np.ndarray, design: Design) -> np.ndarray:
    """The mean of the runs of each cell. That of equal runs is exact."""
    first = X[design.first_runs]
    return first + group_sums(X - first[design.cells], design.cells) / design.n_runs[:, None]


def between_cells(matrix: RowMatrix, design: Design) -> RowMatrix:
    """The mean of a matrix over the runs of each pair of cells, and 0 for a cell with itself."""
    members, n_runs = split_by(design.cells), design.n_runs

    def source(cells: np.ndarray) -> np.ndarray:
        rows, sums = np.concatenate([members[cell] for cell in cells]), []
        for some in matrix.blocks(rows):
            sums.append(group_sums(matrix.rows(some).T, design.cells).T)
        own = np.repeat(np.arange(len(cells)), n_runs[cells])
        block = group_sums(np.concatenate(sums), own) / np.outer(n_runs[cells], n_runs)
        block[np.arange(len(cells)), cells] = 0
        return block

    return RowMatrix(len(n_runs), source).kept()


def _choices(design: Design) -> np.ndarray:
    """Choices × cells: the row that each takes. A cell's runs take turns, in shuffled rounds."""
    assert design.runs is not None
    n_runs, most = design.n_runs, design.n_runs.max()
    wanted = np.clip(_CELLS_IN_ALL_CHOICES // len(n_runs), 1, _USUAL_CHOICES)
    n_choices = min(-(-wanted // most) * most, _MOST_CHOICES)
    by_label, rng = np.argsort(design.runs), np.random.default_rng(0)
    starts = np.flatnonzero(np.diff(design.cells[by_label], prepend=-1))
    cells, chosen = design.cells[by_label[starts]], np.empty((n_choices, len(n_runs)), int)
    for size in np.unique(n_runs):
        own = n_runs[cells] == size
        rounds = np.tile(np.arange(size), (own.sum(), -(-n_choices // size), 1))
        turns = rng.permuted(rounds, axis=2).reshape(own.sum(), -1)[:, :n_choices]
        chosen[:, cells[own]] = by_label[starts[own, None] + turns].T
    return chosen


class ChosenRuns(Prepared):
    """Works for any statistic. The choices are fixed, so its tests and intervals are of this mean.

    Like every form for runs, it is given the design of the runs, and its own is that of the cells.
    """

    def __init__(self, statistic: Statistic, data: Any, design: Design) -> None:
        super().__init__(statistic, data, design.by_session)
        self._n_rows, self._choices = len(design), _choices(design)

    @cached_property
    def _each(self) -> list[Prepared]:
        parts = (take_rows(self.data, rows) for rows in self._choices)
        return [self.statistic.prepare(part, self.design) for part in parts]

    def _mean(self, answer: Callable[[Prepared], Any]) -> Any:
        return sum(map(answer, self._each)) / len(self._each)

    @cached_property
    def value(self) -> float:
        return float(self._mean(lambda each: each.value))

    @property
    def tested(self) -> float:
        return float(self._mean(lambda each: each.tested))

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        return self._mean(lambda each: each.permuted(orders))

    def without_items(self) -> np.ndarray:
        return self._mean(lambda each: each.without_items())

    def without_clusters(self) -> np.ndarray:
        return self._mean(lambda each: each.without_clusters())

    def without_measurements(self) -> np.ndarray:
        return self._mean(lambda each: each.without_measurements())

    def contributions(self) -> np.ndarray | None:
        scores: list[Any] = [each.contributions() for each in self._each]
        if scores[0] is None:
            return None
        rows = self._choices.ravel()
        totals = np.bincount(rows, np.concatenate(scores), self._n_rows)
        with np.errstate(invalid="ignore"):
            return totals / np.bincount(rows, minlength=self._n_rows)

    def interval(self, confidence_level: float) -> OwnInterval | None:
        """A mean is at least as steady as its terms, so their mean interval serves."""
        found = [own for each in self._each if (own := each.interval(confidence_level))]
        if len(found) < len(self._each):
            return None
        low, high = np.mean([own.ends for own in found], axis=0)
        notes = tuple(dict.fromkeys(note for own in found for note in own.notes))
        return OwnInterval((float(low), float(high)), found[0].method, notes)
