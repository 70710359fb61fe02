"""A statistic bound to its data, which is where a fast one keeps its shortcuts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retest.data.design import Design
from retest.data.features import taken
from retest.errors import InputError
from retest.inference.row_matrix import RowMatrix
from retest.utils.progress import progress

if TYPE_CHECKING:
    import pandas as pd

    from retest.interfaces import Statistic

_MOST_WHOLE = 20_000


@dataclass(frozen=True)
class Details:
    """What a statistic reports beside its value."""

    figures: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warning: str = ""
    """A sentence without which the value would mislead. It joins the answer."""
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    """A value per feature each: NAME first, then NAME_low, NAME_high, NAME_pvalue and any more."""


@dataclass(frozen=True)
class OwnInterval:
    """A statistic's own interval. Its ends are NaN if the data support none."""

    ends: tuple[float, float]
    method: str
    notes: tuple[str, ...] = ()


class Prepared:
    """A statistic bound to data. Each method recomputes it; override them with shortcuts."""

    def __init__(self, statistic: "Statistic", data: Any, design: Design) -> None:
        self.statistic, self.data, self.design = statistic, data, design

    @cached_property
    def value(self) -> float:
        return float(self.statistic(self._array(), self.design))

    @property
    def tested(self) -> float:
        """What `permuted` gives for the labels as they are: the value, or a cheaper stand-in."""
        return self.value

    def permuted(self, orders: np.ndarray) -> np.ndarray:
        """The value for each order, in which row `order[a]` has the labels of row `a`."""
        data = self._array()
        designs = (self.design.permuted(order) for order in progress(orders, "Permutations"))
        return np.array([self.statistic(data, design) for design in designs], float)

    def without_items(self) -> np.ndarray:
        """The value with each item left out altogether."""
        return self._without(self.design.items)

    def without_clusters(self) -> np.ndarray:
        """The value with each cluster left out, here by adding up the pulls of its items."""
        design = self.design
        pulls = (self.without_items() - self.value) * (len(design) - design.sizes)
        left = len(design) - np.bincount(design.units)
        return self.value + np.bincount(design.unit_of_item, pulls) / left

    def without_measurements(self) -> np.ndarray:
        """The value with each measurement left out."""
        return self._without(np.arange(len(self.design)))

    def in_form(self, statistic: "Statistic") -> "Prepared | None":
        """The same data under its statistic's `held_out` or `by_items`, if that can share work."""
        return None

    def contributions(self) -> np.ndarray | None:
        """Each measurement's own score, if the value is a mean of such scores."""
        return None

    def interval(self, confidence_level: float) -> OwnInterval | None:
        """An interval to use in place of the jackknife's."""
        return None

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        return Details()

    def _array(self) -> Any:
        if not isinstance(self.data, RowMatrix):
            return self.data
        if self.data.size > _MOST_WHOLE and not self.data.is_held:
            raise InputError(
                f"The statistic '{self.statistic.name}' needs all distances in memory for this, so "
                f"its limit is {_MOST_WHOLE:,} measurements; there are {self.data.size:,}. Use "
                "'discriminability', or a random sample of whole items."
            )
        return self.data.whole()

    def _without(self, units: np.ndarray) -> np.ndarray:
        data, values = self._array(), np.full(units.max() + 1, np.nan)
        for unit in progress(range(len(values)), "Jackknife"):
            rows = np.flatnonzero(units != unit)
            design = self.design.take(rows)
            if design.scorable:
                rest = data[rows][:, rows] if self.statistic.needs == "distances" else data[rows]
                values[unit] = self.statistic(rest, design)
        return values


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """The features or distances of some measurements."""
    return data.take(rows) if isinstance(data, RowMatrix) else taken(data, rows, axis=0)
