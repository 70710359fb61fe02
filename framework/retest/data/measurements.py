"""Repeated measurements with their labels."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from retest.data.features import taken
from retest.data.spaces import FeatureSpace, Grid
from retest.errors import InputError, MeasurementError


@dataclass(frozen=True, eq=False)
class Measurements:
    """A row of `values` per measurement. Every label array has one entry a row."""

    values: Any
    """A 2-D array, a SciPy sparse array, a table on disk, a 1-D array of strings, or distances."""
    items: np.ndarray
    sessions: np.ndarray | None = None
    strata: np.ndarray | None = None
    clusters: np.ndarray | None = None
    """Groups of items that are not independent, such as families."""
    ids: np.ndarray | None = None
    """The data's own name for each measurement, such as a sample ID, where it has one."""
    origins: np.ndarray | None = None
    """Where each measurement was read, for messages: a file, or 'row 17'."""
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Further columns that were asked for: floats with NaN for a gap, or text with ''."""
    space: FeatureSpace = field(default_factory=lambda: Grid((1,)))
    """What the columns of `values` are. One that does not fit them gives way to a bare `Grid`."""
    precomputed: bool = False
    """True if `values` is a matrix of distances between the measurements."""
    notes: tuple[str, ...] = ()
    """What was assumed, left out or filled in on the way here, in sentences."""
    source: str = ""
    """The file, folder or table that was read."""
    levels: Mapping[float, str] | None = None
    """If the values are categories, the name of each code, in rising order. A gap is then NaN."""
    ordered: bool = False
    """Whether those codes have an order: they were numbers, or the user listed the levels."""
    facets: tuple[str, ...] = ()
    """The covariates that say how a repeat was taken. With any, an item may repeat a session."""
    runs: np.ndarray | None = None
    """What tells an item's measurements in one session apart. They are not retests."""

    def __post_init__(self) -> None:
        shape = getattr(self.values, "shape", None)
        if shape and prod(shape[1:]) != self.space.size:
            object.__setattr__(self, "space", Grid(shape[1:], first=0))

    @property
    def feature_names(self) -> np.ndarray | None:
        return self.space.names

    @cached_property
    def where(self) -> np.ndarray:
        """The origins, or else the rows' numbers."""
        if self.origins is not None:
            return self.origins
        return np.array([f"row {row}" for row in range(len(self.items))], object)

    def take(self, rows: np.ndarray) -> "Measurements":
        """Some of the measurements, in the order given."""
        size = len(self.items)
        if np.array_equal(rows, np.arange(size)):
            return self
        labels: dict[str, Any] = {
            name: column[rows]
            for name in ("items", "sessions", "runs", "strata", "clusters", "ids")
            if (column := getattr(self, name)) is not None
        }
        values = taken(self.values, rows, axis=0) if self.values is not None else None
        if self.precomputed and np.shape(self.values) == (size, size):
            values = taken(values, rows, axis=1)
        covariates = {name: column[rows] for name, column in self.covariates.items()}
        return replace(
            self, values=values, **labels, origins=self.where[rows], covariates=covariates
        )

    def take_features(self, features: np.ndarray) -> "Measurements":
        values = taken(self.values, features, axis=1)
        return replace(self, values=values, space=self.space.take(features))

    def noted(self, *notes: str) -> "Measurements":
        return replace(self, notes=self.notes + notes)

    def error(self, message: str) -> InputError:
        """A refusal that names the source."""
        return InputError(f"{self.source}: {message}" if self.source else message)

    def place(self, row: int) -> str:
        return f"{self.where[row]} (item '{self.items[row]}')"

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Turn a `MeasurementError` into a message that names the measurement."""
        try:
            yield
        except MeasurementError as error:
            place = self.place(error.row)
            if error.column is not None:
                place += f", feature '{self.space.names_of([error.column])[0]}'"
            raise InputError(f"The measurement at {place} {error.problem}") from None
