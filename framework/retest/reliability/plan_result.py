"""A study plan: the target, the cheapest design that meets it, and its words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Statistic
from retest.interfaces.component import references
from retest.record import Record
from retest.reliability.pilot import Basis
from retest.results import Result

POWERS = ("power_chance", "power_threshold", "power_difference")


@dataclass(frozen=True)
class Target:
    width: float | None
    threshold: float | None
    power: float
    cost_per_item: float
    cost_per_repeat: float

    def __post_init__(self) -> None:
        if not (self.width is None or 0 < self.width < np.inf):
            raise InputError(f"width must be above 0, not {self.width:g}.")
        if not 0 < self.power < 1:
            raise InputError(f"power must lie between 0 and 1, such as 0.8, not {self.power:g}.")
        costs = np.array([self.cost_per_item, self.cost_per_repeat])
        if not ((costs >= 0).all() and 0 < costs.sum() < np.inf):
            raise InputError("cost_per_item and cost_per_repeat must be from 0 up, and not both 0.")

    def met(self, grid: pd.DataFrame, cautious: bool = False) -> pd.Series:
        """Which designs meet the target; if `cautious`, at the poor end of every range."""
        powers = [name + "_low" * cautious for name in POWERS if name in grid]
        narrow = grid["width" + "_high" * cautious] <= (self.width or np.inf)
        return narrow & (grid[powers] >= self.power).all(axis=1)


@dataclass(frozen=True, eq=False)
class StudyPlan(Result):
    grid: pd.DataFrame = field(repr=False)
    """A row per design: items, repeats, cost, width and each power, with `_low` and `_high`."""
    target: Target
    basis: Basis = field(repr=False)
    statistic: Statistic
    pipelines: tuple[str, ...]
    confidence_level: float
    seed: int | None
    notes: tuple[str, ...]

    def cheapest(self, cautious: bool = False) -> pd.Series | None:
        """The design's row, or None. A `cautious` one meets the target across the pilot's range."""
        rows = self.grid[self.target.met(self.grid, cautious)]
        return rows.sort_values(["cost", "width"]).iloc[0] if len(rows) else None

    def to_frame(self) -> pd.DataFrame:
        return self.grid

    def to_record(self) -> Record:
        best, cautious, belief = (
            self.cheapest(),
            self.cheapest(cautious=True),
            self.basis.reliability,
        )
        measures = [name for name in ("width", *POWERS) if name in self.grid]
        figures: dict[str, Any] = {
            name: None if best is None else best[name]
            for name in ("cost", "items", "repeats", *measures)
        }
        figures |= {
            "meets_target": best is not None,
            "cautious_items": None if cautious is None else cautious["items"],
            "cautious_repeats": None if cautious is None else cautious["repeats"],
            "value": belief.value,
            "interval": list(belief.limits),
            "target_width": self.target.width,
            "target_power": self.target.power,
            "threshold": self.target.threshold,
        }
        if gap := self.basis.difference:
            figures |= {"difference": gap.value, "difference_interval": list(gap.limits)}
        # For each number of repeats: the fewest items that meet the target, or else the most.
        passed = self.grid.groupby("repeats")["meets_target"]
        rows = passed.idxmax().where(passed.any(), passed.apply(lambda met: met.index[-1]))
        short = self.grid.loc[rows, ["items", "repeats", "cost", *measures, "meets_target"]]
        return Record(
            "power",
            self._summary(best, cautious),
            figures,
            {"designs": short, "grid": self.grid},
            notes=self.notes,
            methods=self._methods(),
            references=references(self.statistic),
        )

    def _aims(self) -> dict[str, str]:
        """The columns that decide, in words."""
        aims = {"power_chance": "to beat chance"}
        if self.target.threshold is not None:
            aims["power_threshold"] = f"to show more than {self.target.threshold:g}"
        if self.basis.difference:
            aims["power_difference"] = "to tell '{}' from '{}'".format(*self.pipelines)
        return aims

    def _outlook(self, row: pd.Series) -> str:
        def ranged(name: str, style: str) -> str:
            low, high = (f"{row[name + end]:{style}}" for end in ("_low", "_high"))
            return f"{row[name]:{style}}" + f" ({low} to {high})" * (low != high)

        powers = ", and ".join(f"{ranged(name, '.0%')} {aim}" for name, aim in self._aims().items())
        return f"an interval {ranged('width', '.3f')} wide, and power of {powers}"

    def _summary(self, best: pd.Series | None, cautious: pd.Series | None) -> str:
        target, belief, gap = self.target, self.basis.reliability, self.basis.difference
        goal = f"{target.power:.0%} power" + (f", width {target.width:g}" if target.width else "")
        basis = f"{self.statistic.title} is planned from {self.basis.description}"
        if gap:
            basis += f" for '{self.pipelines[0]}'; the difference is {gap.value:+.3f}"
        if best is None:
            largest = self.grid.iloc[-1]
            cure = "Try larger n_items or n_repeats, or an easier target."
            if belief.value <= max(self.basis.chance, target.threshold or -np.inf):
                cure = "If the true value is as low as that, a larger study would not help."
            return (
                f"No design on the grid meets the target ({goal}). The largest, "
                f"{_design(largest)}, gives {self._outlook(largest)}. {basis}. {cure}"
            )
        text = (
            f"The cheapest design that meets the target ({goal}) is {_design(best)}, at a "
            f"cost of {best['cost']:,.10g}. Expect {self._outlook(best)}. {basis}."
        )
        if cautious is None:
            return f"{text} At the poor end of the pilot's range, no design on the grid meets it."
        if cautious.name != best.name:
            return f"{text} At the poor end of the pilot's range, it takes {_design(cautious)}."
        return text

    def _methods(self) -> str:
        text = (
            f"We planned the study from {self.basis.description}. The mean jackknife standard "
            "error was simulated under a random-effects model, and extended to other designs by "
            "its components per item, measurement and pair of measurements. Intervals are at "
            f"{100 * self.confidence_level:g}% and tests at {1 - self.confidence_level:g}: "
            "one-sided against chance, and two-sided otherwise."
        )
        if np.isfinite(self.basis.reliability.df):
            text += (
                " The model had the pilot's value, effective dimensions and unevenness of noise, "
                "and was scaled to its standard error. Each power's range spans the pilot's "
                "interval."
            )
        return text


def _design(row: pd.Series) -> str:
    return f"{row['items']:,} items × {row['repeats']:,} repeats"
