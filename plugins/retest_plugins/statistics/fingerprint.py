"""The fingerprinting index."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from retest.interfaces import (
    Design,
    NotApplicableError,
    Prepared,
    PreparedStatistic,
    RowMatrix,
    Statistic,
    within_sums,
)


@dataclass(frozen=True)
class Fingerprint(PreparedStatistic):
    """How often a measurement's nearest neighbour is of the same item.

    By "sessions", each measurement is sought in every other session in which its item was
    measured, and all these searches are pooled. By "nearest", each measurement of a repeated item
    is sought among all the others. "auto" goes by sessions if items mostly share them. Tied
    candidates share the credit. Finn et al. use the correlation distance.
    """

    name = "fingerprint"
    title = "Fingerprinting index"
    bounds = (0.0, 1.0)
    reference = (
        "Finn et al. (2015), Functional connectome fingerprinting: identifying individuals using "
        "patterns of brain connectivity, Nature Neuroscience"
    )
    undefined_when = "no repeated item shares a session with another; use method=nearest"

    method: Literal["auto", "sessions", "nearest"] = "auto"

    def __post_init__(self) -> None:
        allowed = "'auto', 'sessions' or 'nearest'"
        self.require(self.method in ("auto", "sessions", "nearest"), "method", allowed)

    @property
    def definition(self) -> str:
        among = "in another session" if self.uses_sessions else "among all others"
        return (
            f"the share of searches whose nearest measurement {among} is of the same item, "
            "with ties sharing the credit"
        )

    @property
    def uses_sessions(self) -> bool:
        return self.method == "sessions"

    def chance(self, design: Design) -> float:
        sizes = design.sizes[design.items]
        if design.sessions is None or not self.uses_sessions:
            return float(np.mean(sizes[sizes > 1] - 1) / (len(design) - 1))
        candidates = np.bincount(design.sessions)[design.sessions]
        searches = (sizes - 1) * (candidates > 1)
        return float(np.sum(searches / candidates) / searches.sum()) if searches.any() else np.nan

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        return super().item_weights(sizes) if self.uses_sessions else sizes * (sizes > 1)

    def within_sessions(self) -> Statistic | None:
        return None if self.method == "nearest" else replace(self, method="sessions")

    def settle(self, data: RowMatrix, design: Design) -> tuple[Statistic, list[str]]:
        if self.uses_sessions and not design.is_seen_together:
            raise NotApplicableError(
                "Fingerprinting by sessions needs session labels that items share, such as visit "
                "numbers. Name them, or use method=nearest."
            )
        if self.method != "auto":
            return self, []
        return replace(self, method="sessions" if design.is_seen_together else "nearest"), []

    def prepare(self, data: RowMatrix, design: Design) -> Prepared:
        return _Searches(self, data, design)


class _Searches(Prepared):
    """A search is a row and a pool of candidates: one session, or everything."""

    def __init__(self, statistic: Fingerprint, data: RowMatrix, design: Design) -> None:
        super().__init__(statistic, data, design)
        by_session = statistic.uses_sessions
        self.pool = np.asarray(design.sessions) if by_session else np.zeros(len(design), int)
        self.pool_sizes = np.bincount(self.pool)
        # Sorted by pool and then item, a cell is a run of one item's candidates in one pool.
        self.order = np.lexsort((design.items, self.pool))
        self.pool_starts = np.cumsum(self.pool_sizes) - self.pool_sizes

    def _credit(self, rows: np.ndarray, block: np.ndarray) -> np.ndarray:
        """1/(number tied) for the nearest candidates of each pool, whatever their items."""
        block[np.arange(len(rows)), rows] = np.inf
        nearest = np.minimum.reduceat(block[:, self.order], self.pool_starts, axis=1)
        hits = (block == nearest[:, self.pool]) & (self.pool_sizes > 1)[self.pool]
        tied = _count(hits[:, self.order], self.pool_starts)
        return hits * (1 / np.maximum(tied, 1))[:, self.pool]

    @cached_property
    def _n_searches(self) -> int:
        sizes = self.design.sizes[self.design.items]
        if self.statistic.uses_sessions:
            return int(np.sum((sizes - 1) * (self.pool_sizes > 1)[self.pool]))
        return int(np.sum(sizes > 1))

    @cached_property
    def _credits(self) -> RowMatrix:
        return self.data.derive(self._credit)

    @cached_property
    def value(self) -> float:
        items = self.design.items
        found = self._credits.scan(lambda rows, block: block[items[rows, None] == items].sum())
        return min(float(sum(found) / self._n_searches), 1.0) if self._n_searches else np.nan

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        found = within_sums(self._credits, self.design, orders, symmetric=False)
        return found.sum(axis=1) / (self._n_searches or np.nan)

    def without_items(self) -> np.ndarray:
        return self._leave_out(self.design.items) if self.design.n_items > 2 else np.full(2, np.nan)

    def without_measurements(self) -> np.ndarray:
        if not self.statistic.uses_sessions:  # a search would get another target
            return super().without_measurements()
        return self._leave_out(np.arange(len(self.design)))

    def _leave_out(self, units: np.ndarray) -> np.ndarray:
        """A unit takes away its own searches and those for it, and may decide some others."""
        n_units, order = units.max() + 1, self.order
        items, pool, position = self.design.items[order], self.pool[order], np.argsort(order)
        cells = np.flatnonzero(np.diff(pool * self.design.n_items + items, prepend=-1))
        cell_unit, cell_pool = units[order][cells], pool[cells]

        def work(rows: np.ndarray, block: np.ndarray) -> np.ndarray:
            """The change in the total score, and in the number of searches, without each unit."""
            own, block = units[rows], block[:, order]
            block[np.arange(len(rows)), position[rows]] = np.inf
            same = self.design.items[rows, None] == items
            target = np.minimum.reduceat(np.where(same, block, np.inf), self.pool_starts, axis=1)
            valid = np.isfinite(target) & (self.pool_sizes > 1)
            nearer, tied = block < target[:, pool], block == target[:, pool]
            n_nearer, n_tied, n_right = (
                _count(m, self.pool_starts) for m in (nearer, tied, tied & same)
            )
            score = valid * (n_nearer == 0) * n_right / np.maximum(n_tied, 1)
            # Only a unit that holds all the nearer candidates, or some tied ones, changes a score.
            its_nearer, its_tied = _count(nearer, cells), _count(tied, cells)
            decides = (its_nearer == n_nearer[:, cell_pool]) & (its_nearer + its_tied > 0)
            ends = (self.pool_sizes == 2)[cell_pool] | same[:, cells]
            row, cell = np.nonzero(
                (decides | ends) & valid[:, cell_pool] & (own[:, None] != cell_unit)
            )
            search, ended = (row, cell_pool[cell]), ends[row, cell]
            after = ~ended * n_right[search] / np.maximum(n_tied[search] - its_tied[row, cell], 1)
            changed = np.append(cell_unit[cell], own)
            scores = np.append(after - score[search], -score.sum(axis=1))
            searches = -np.append(ended, valid.sum(axis=1))
            return np.array([np.bincount(changed, each, n_units) for each in (scores, searches)])

        scores, searches = self.data.total(work)
        total, searches = self.value * self._n_searches + scores, self._n_searches + searches
        return np.where(searches > 0, total / np.maximum(searches, 1), np.nan)


def _count(mask: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The true entries in each run of columns."""
    return np.add.reduceat(mask, starts, axis=1, dtype=np.int32)
