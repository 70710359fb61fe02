"""Repeated measurements with their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Measurements:
    """A row of `values` per measurement. Every label array is text, one entry a row."""

    values: Any
    """A 2-D array, a SciPy sparse array, a 1-D array of strings, or distances."""
    items: np.ndarray
    sessions: np.ndarray | None = None
    strata: np.ndarray | None = None
    ids: np.ndarray | None = None
    """The data's own name for each measurement, such as a sample ID, where it has one."""
    origins: np.ndarray | None = None
    """Where each measurement was read, for messages: a file, or 'row 17'."""
    feature_names: np.ndarray | None = None
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other columns that were asked for, such as a phenotype. A missing entry is ''."""
    precomputed: bool = False
    """True if `values` is a matrix of distances between the measurements."""
    notes: tuple[str, ...] = ()
    """What was assumed, left out or filled in on the way here, in sentences."""
    clusters: np.ndarray | None = None
    """Groups of items that are not independent, such as families."""
    source: str | None = None
    """The file or folder that was read."""

    def take(self, rows: np.ndarray) -> "Measurements":
        """Some of the measurements, in the order given."""
        size = len(self.items)
        if np.array_equal(rows, np.arange(size)):
            return self
        taken: dict[str, Any] = {
            name: column[rows]
            for name in ("values", "items", "sessions", "strata", "clusters", "ids", "origins")
            if (column := getattr(self, name)) is not None
        }
        if self.origins is None:
            taken["origins"] = np.array([f"row {row}" for row in rows])
        if self.precomputed and np.shape(self.values) == (size, size):
            taken["values"] = taken["values"][:, rows]
        return replace(self, **taken, labels={k: texts[rows] for k, texts in self.labels.items()})
