"""The statistic interface."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from retest.data.design import Design
from retest.inference.prepared import Prepared, take_rows
from retest.inference.row_matrix import RowMatrix
from retest.inference.runs import ChosenRuns
from retest.interfaces.component import Component


@dataclass(frozen=True)
class Statistic(Component):
    """How well measurements tell items apart. Higher is more reliable.

    Only `__call__` is required. Strata, intervals and every tester are built on it.
    """

    kind: ClassVar[str] = "statistic"
    needs: ClassVar[Literal["distances", "features"]] = "distances"
    accepts_disk: ClassVar[bool] = False
    """Whether the features may be a table on disk, which it then reads by blocks."""
    accepts_sparse: ClassVar[bool] = False
    takes_categories: ClassVar[bool] = False
    """Whether the features are categories. They then come as codes, with NaN for a gap."""
    undefined_when: ClassVar[str] = "its formula has no value for these data"
    """The reason that is given when the value is NaN."""
    screens: ClassVar[bool] = False
    """Whether `contributions` are shares of rivals beaten, by which broken scans can be found."""
    per_feature: ClassVar[bool] = False
    """Whether it sums up a value of each feature, which its details give as `maps`."""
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

    @property
    def needs_order(self) -> bool:
        """Of categories: whether it weighs a disagreement by how far apart they are."""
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

    def prepare(self, data: Any, design: Design) -> Prepared:
        """The form that testers use. `data` is the features, or a `RowMatrix` of distances."""
        return Prepared(self, data, design)

    def prepare_runs(self, data: Any, design: Design) -> Prepared:
        """The same if sessions hold several runs. The result's design is `design.by_session`."""
        return ChosenRuns(self, data, design)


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
