"""Which measurement belongs to which item, session and stratum."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np


def encode(labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Codes 0, 1, … in order of first appearance, and the label of each code."""
    names, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], names[order]


def split_by(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that hold each code."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


@dataclass(frozen=True, eq=False)
class Design:
    """Labels as codes 0, 1, …, one a measurement. Build one with `Design.of`."""

    items: np.ndarray
    item_names: np.ndarray
    sessions: np.ndarray | None = None

    @classmethod
    def of(cls, items: Any, sessions: Any = None) -> "Design":
        return cls(*encode(items), None if sessions is None else encode(sessions)[0])

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: np.ndarray) -> "Design":
        """The design of some measurements, coded afresh."""
        items, kept = encode(self.items[rows])
        sessions = None if self.sessions is None else encode(self.sessions[rows])[0]
        return Design(items, self.item_names[kept], sessions)

    def permuted(self, order: np.ndarray) -> "Design":
        """The design in which row `order[a]` has the labels of row `a`."""
        source = np.argsort(order)
        sessions = None if self.sessions is None else self.sessions[source]
        return replace(self, items=self.items[source], sessions=sessions)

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
