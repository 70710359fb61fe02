"""The statistic interface."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from retest.interfaces.component import Component
from retest.interfaces.design import Design
from retest.interfaces.row_matrix import RowMatrix
from retest.progress import progress

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Statistic(Component):
    """How well measurements tell items apart. Higher is more reliable.

    Only `__call__` is required. Strata, intervals and every tester are built on it.
    """

    kind: ClassVar[str] = "statistic"
    needs: ClassVar[Literal["distances", "features"]] = "distances"
    accepts_sparse: ClassVar[bool] = False
    undefined_when: ClassVar[str] = "its formula has no value for these data"
    """The reason that is given when the value is NaN."""
    test_limit: ClassVar[int] = 20_000
    """The most measurements that a permutation test can hold in memory."""
    scale_free: ClassVar[bool] = False
    """Whether rescaling one feature leaves the value alone."""
    bias: ClassVar[Literal["ignored", "allowed for", "corrected"]] = "ignored"
    """What is done about a bias that fades with more items. Ignore it if there is none, or if the
    true value itself depends on the number of items. Otherwise the jackknife estimates it, and
    either the interval allows for it or the value is corrected."""

    @abstractmethod
    def __call__(self, data: np.ndarray, design: Design) -> float:
        """The value, from the distance matrix or the features. NaN if it is undefined."""

    @property
    def title(self) -> str:
        """The name in a sentence."""
        return self.label

    @property
    def definition(self) -> str:
        """Exactly what is computed, in a phrase."""
        return (type(self).__doc__ or self.label).strip().splitlines()[0].rstrip(".")

    @property
    def bounds(self) -> tuple[float, float]:
        """The possible values. Intervals are built on a scale that stays inside them."""
        return -np.inf, np.inf

    @property
    def uses_sessions(self) -> bool:
        """If so, labels are permuted only within a session."""
        return False

    @property
    def has_units(self) -> bool:
        """Whether rescaling the data changes the value."""
        return False

    def chance(self, design: Design) -> float:
        """The value without item information. NaN means the mean of the permutations."""
        return np.nan

    def item_weights(self, sizes: np.ndarray) -> np.ndarray:
        """About how much items with these numbers of measurements count. By default, by pairs."""
        return sizes * (sizes - 1)

    def by_items(self) -> "Statistic | None":
        """The form in which items count equally, to check a value that rests on a few of them."""
        return None

    def held_out(self) -> "Statistic | None":
        """If it is fitted to the data: the form that scores each item under a fit without it."""
        return None

    def within_sessions(self) -> "Statistic | None":
        """The form that removing session means cannot raise on noise, if there is one."""
        return None

    def planning_notes(self, value: float, width: float, confidence_level: float) -> list[str]:
        """What a plan for an interval of this width should be compared with."""
        return []

    def settle(self, data: Any, design: Design) -> "tuple[Statistic, list[str]]":
        """This statistic with its automatic parameters chosen, and notes on the choice."""
        return self, []

    def select(self, design: Design) -> tuple[np.ndarray, str]:
        """A mask of the measurements that it uses, and why it leaves out the other items."""
        return np.ones(len(design), bool), ""

    def prepare(self, data: Any, design: Design) -> "Prepared":
        """The form that testers use. `data` is the features, or a `RowMatrix` of distances."""
        return Prepared(self, data, design)


@dataclass(frozen=True)
class Details:
    """What a statistic reports beside its value."""

    figures: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warning: str = ""
    """A sentence without which the value would mislead. It joins the answer."""


@dataclass(frozen=True)
class OwnInterval:
    """A statistic's own interval. Its ends are NaN if the data support none."""

    ends: tuple[float, float]
    method: str
    notes: tuple[str, ...] = ()


class Prepared:
    """A statistic bound to data. Each method recomputes it; override them with shortcuts."""

    def __init__(self, statistic: Statistic, data: Any, design: Design) -> None:
        self.statistic, self.data, self.design = statistic, data, design

    @cached_property
    def value(self) -> float:
        return float(self.statistic(self._array(), self.design))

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

    def contributions(self) -> np.ndarray | None:
        """Each measurement's own score, if the value is a mean of such scores."""
        return None

    def interval(self, confidence_level: float) -> OwnInterval | None:
        """An interval to use in place of the jackknife's."""
        return None

    def details(self, confidence_level: float, feature_names: np.ndarray | None) -> Details:
        return Details()

    def _array(self) -> Any:
        return self.data.whole() if isinstance(self.data, RowMatrix) else self.data

    def _without(self, units: np.ndarray) -> np.ndarray:
        data, values = self._array(), np.full(units.max() + 1, np.nan)
        for unit in progress(range(len(values)), "Jackknife"):
            rows = np.flatnonzero(units != unit)
            design = self.design.take(rows)
            if design.scorable:
                rest = data[rows][:, rows] if self.statistic.needs == "distances" else data[rows]
                values[unit] = self.statistic(rest, design)
        return values


@dataclass(frozen=True)
class PreparedStatistic(Statistic):
    """A statistic that is written as its prepared form."""

    @abstractmethod
    def prepare(self, data: Any, design: Design) -> Prepared:
        """A `Prepared` that overrides at least `value`."""

    def __call__(self, data: np.ndarray, design: Design) -> float:
        given: Any = RowMatrix.of(data) if self.needs == "distances" else data
        statistic, _ = self.settle(given, design)
        rows = np.flatnonzero(statistic.select(design)[0])
        if len(rows) < len(design):
            given, design = take_rows(given, rows), design.take(rows)
        return statistic.prepare(given, design).value if design.scorable else np.nan


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """The features or distances of some measurements."""
    return data.take(rows) if isinstance(data, RowMatrix) else data[rows]
