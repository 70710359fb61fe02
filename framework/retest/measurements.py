"""Repeated measurements with their labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
