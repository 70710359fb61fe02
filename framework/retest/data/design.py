"""Which measurement belongs to which item, session and stratum."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

_FEWEST_IN_A_SESSION = 3


def encode(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Codes 0, 1, … in order of first appearance, and the label of each code."""
    names, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], names[order]


def joint_codes(first: Any, second: Any) -> np.ndarray:
    """A code for each pair of labels that occurs, in order of first appearance."""
    codes = encode(second)[0]
    return encode(encode(first)[0] * (codes.max() + 1) + codes)[0]


def split_by(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that hold each code."""
    order, ends = np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)).tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


def group_sums(X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The sum of the rows of each code."""
    from scipy.sparse import csr_array

    size = len(codes)
    return csr_array((np.ones(size), codes, np.arange(size + 1))).T @ X


def effective_number(weights: np.ndarray) -> float:
    """How many equally weighted units would give as steady a mean (Kish)."""
    weights = np.asarray(weights, float)
    return float(weights.sum() ** 2 / (weights @ weights))


@dataclass(frozen=True, eq=False)
class Design:
    """Labels as codes 0, 1, …, one a measurement. Build one with `Design.of`."""

    items: np.ndarray
    item_names: np.ndarray
    sessions: np.ndarray | None = None
    clusters: np.ndarray | None = None
    runs: np.ndarray | None = None
    """If an item has several measurements in one session: numbers that sort the rows by their
    labels. An item's session is then a *cell*, and statistics are given a design of cells."""

    @classmethod
    def of(cls, items: Any, sessions: Any = None, clusters: Any = None) -> "Design":
        codes = (None if labels is None else encode(labels)[0] for labels in (sessions, clusters))
        return cls(*encode(items), *codes)

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: np.ndarray) -> "Design":
        """The design of some measurements, coded afresh."""
        taken = Design.of(self.items[rows], *self._others_at(rows))
        taken = replace(taken, item_names=self.item_names[taken.item_names])
        return taken if self.runs is None else taken.with_runs(self.runs[rows])

    def with_runs(self, runs: np.ndarray) -> "Design":
        """With these `runs`, if any cell has several."""
        has_several = joint_codes(self.items, self.sessions).max() + 1 < len(self)
        return replace(self, runs=runs) if has_several else self

    @cached_property
    def first_runs(self) -> np.ndarray:
        """The row of each cell's first run, rising."""
        if self.runs is None:
            return np.arange(len(self))
        order, cells = np.argsort(self.runs), joint_codes(self.items, self.sessions)
        return np.sort(order[np.unique(cells[order], return_index=True)[1]])

    @cached_property
    def cells(self) -> np.ndarray:
        """Each measurement's row in `by_session`."""
        if self.runs is None:
            return np.arange(len(self))
        codes = joint_codes(self.items, self.sessions)
        return np.argsort(codes[self.first_runs])[codes]

    @cached_property
    def n_runs(self) -> np.ndarray:
        """Of each cell."""
        return np.bincount(self.cells)

    @property
    def by_session(self) -> "Design":
        """The design with a row per cell, whose repeats are all retests."""
        return self if self.runs is None else self._of_cells

    @cached_property
    def _of_cells(self) -> "Design":
        # Items and clusters keep their codes.
        return Design(
            self.items[self.first_runs], self.item_names, *self._others_at(self.first_runs)
        )

    def permuted(self, order: np.ndarray) -> "Design":
        """The design in which row `order[a]` has the labels of row `a`."""
        source = np.argsort(order)
        return Design(self.items[source], self.item_names, *self._others_at(source))

    def _others_at(self, rows: np.ndarray) -> list[np.ndarray | None]:
        return [None if codes is None else codes[rows] for codes in (self.sessions, self.clusters)]

    @property
    def units(self) -> np.ndarray:
        """Each measurement's independent unit: its cluster, or else its item."""
        return self.items if self.clusters is None else self.clusters

    @cached_property
    def unit_of_item(self) -> np.ndarray:
        return self.units[np.unique(self.items, return_index=True)[1]]

    @cached_property
    def shared_sessions(self) -> np.ndarray | None:
        """The sessions, if items share any. Labels that few have, such as dates, count as one."""
        if self.sessions is None:
            return None
        shared = np.bincount(self.sessions) >= min(_FEWEST_IN_A_SESSION, self.n_items)
        if not shared.any():
            return None
        return encode(np.where(shared[self.sessions], self.sessions, -1))[0]

    @property
    def is_seen_together(self) -> bool:
        """Whether most measurements have those of other items beside them in their session."""
        if self.sessions is None:
            return False
        beside = np.bincount(self.sessions)[self.sessions] >= min(
            _FEWEST_IN_A_SESSION, self.n_items
        )
        return bool(beside.mean() >= 0.5)

    @property
    def is_crossed(self) -> bool:
        """Whether every item has every session."""
        return self.sessions is not None and bool((self.sizes > self.sessions.max()).all())

    @property
    def is_lopsided(self) -> bool:
        """Whether a few items hold most of the within-item pairs."""
        return effective_number(self.sizes * (self.sizes - 1)) < int(np.sum(self.sizes > 1)) / 3

    @property
    def n_items(self) -> int:
        return len(self.item_names)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of measurements of each item."""
        return np.bincount(self.items)

    @cached_property
    def n_pairs(self) -> int:
        """The number of ordered pairs of measurements of the same item."""
        return int(self.sizes @ (self.sizes - 1))

    @property
    def scorable(self) -> bool:
        return self.n_items >= 2 and self.n_pairs > 0

    @cached_property
    def members(self) -> list[np.ndarray]:
        """For each number of repeats that occurs, rising, an items × repeats array of rows."""
        by_item = np.argsort(self.items, kind="stable")
        size = self.sizes[self.items[by_item]]
        return [by_item[size == repeats].reshape(-1, repeats) for repeats in np.unique(self.sizes)]
