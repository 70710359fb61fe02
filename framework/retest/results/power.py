"""A study plan: the target, the cheapest design that meets it, and its words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Statistic
from retest.results.costs import affordable, require_budget
from retest.results.phrases import estimate_text, number_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references
from retest.utils.text import count

if TYPE_CHECKING:
    from retest.reliability.power.pilot import Basis

POWERS = ("power_chance", "power_threshold", "power_difference")
_ADVISED_ITEMS = 20


@dataclass(frozen=True)
class Goal:
    width: float | None
    threshold: float | None
    power: float
    budget: float | None

    def __post_init__(self) -> None:
        if not (self.width is None or 0 < self.width < np.inf):
            raise InputError(f"width must be above 0, not {self.width:g}.")
        if not 0 < self.power < 1:
            raise InputError(f"power must lie between 0 and 1, such as 0.8, not {self.power:g}.")
        require_budget(self.budget)

    def met(self, grid: pd.DataFrame, cautious: bool = True) -> pd.Series:
        """Which designs meet it: at the poor end of every range, or else at the pilot's value."""
        low, high = ("_low", "_high") if cautious else ("", "")
        powers = [name + low for name in POWERS if name in grid]
        narrow = grid["width" + high] <= (self.width or np.inf)
        return narrow & (grid[powers] >= self.power).all(axis=1) & affordable(grid, self.budget)


@dataclass(frozen=True, eq=False)
class StudyPlan(Result):
    grid: pd.DataFrame = field(repr=False)
    """A row per design: items, repeats, cost, width and each power, with `_low` and `_high`."""
    target: Goal
    basis: "Basis" = field(repr=False)
    statistic: Statistic
    pipelines: tuple[str, ...]
    confidence_level: float
    seed: int | None
    data_notes: tuple[str, ...] = field(repr=False)
    caution: str = field(default="", repr=False)
    """What the answer must not be read without."""

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.data_notes, *self._assumptions())

    def cheapest(self, cautious: bool = True) -> pd.Series | None:
        """The design's row, or None. Unless `cautious`, the pilot's value is taken to be exact."""
        rows = self.grid[self.target.met(self.grid, cautious)]
        return rows.sort_values(["cost", "width"]).iloc[0] if len(rows) else None

    @property
    def _affordable(self) -> pd.DataFrame:
        return self.grid[affordable(self.grid, self.target.budget)]

    def to_frame(self) -> pd.DataFrame:
        return self.grid

    def to_record(self) -> Record:
        best, hopeful = self.cheapest(), self.cheapest(cautious=False)
        belief = self.basis.reliability
        measures = [name for name in ("width", *POWERS) if name in self.grid]
        figures: dict[str, Any] = {
            name: None if best is None else best[name]
            for name in ("cost", "items", "repeats", *measures)
        }
        figures |= {
            "meets_target": best is not None,
            "items_at_pilot_value": None if hopeful is None else hopeful["items"],
            "repeats_at_pilot_value": None if hopeful is None else hopeful["repeats"],
            "value": belief.value,
            "interval": list(belief.limits),
            "target_width": self.target.width,
            "target_power": self.target.power,
            "threshold": self.target.threshold,
            "budget": self.target.budget,
        }
        if gap := self.basis.difference:
            figures |= {"difference": gap.value, "difference_interval": list(gap.limits)}
        # For each number of repeats: the fewest items that meet the target, or else the most.
        passed = self._affordable.groupby("repeats")["meets_target"]
        rows = passed.idxmax().where(passed.any(), passed.apply(lambda met: met.index[-1]))
        ends = [f"{name}_{end}" for name in measures for end in ("low", "high")]
        short = self.grid.loc[rows, ["items", "repeats", "cost", *ends, "meets_target"]]
        return Record(
            "power",
            f"{self._summary(best, hopeful)} {self.caution}".rstrip(),
            figures,
            {"designs": short, "grid": self.grid},
            notes=self.notes,
            methods=self._methods(),
            references=references(self.statistic),
        )

    def _source(self) -> str:
        basis, belief = self.basis, self.basis.reliability
        if basis.pilot is None:
            dimensions = count(round(basis.dimensions), "dimension")
            return f"an assumed value of {belief.value:g} in {dimensions}"
        scores = estimate_text(basis.pilot.value, belief.limits, self.confidence_level)
        text = f"a pilot of {basis.pilot.n_items:,} repeated items, which scores {scores}"
        if basis.pilot.is_flattered:
            text += f", and {number_text(belief.value, belief.limits)} on items left out of its fit"
        return text

    def _assumptions(self) -> list[str]:
        pilot, planned = self.basis.pilot, self.basis.reliability.value
        if pilot is None:
            return [
                "Without a pilot, the powers have no range, and the noise is taken to be Gaussian "
                "and alike for everyone. Real data with poor subjects or scans need more items."
            ]
        notes = [
            f"Designs with more than the pilot's {pilot.repeats:.3g} repeats rest on a model "
            "fitted to it. New items, repeats and clusters are taken to be like the pilot's, and "
            "to join its strata."
        ]
        if pilot.value != planned and not pilot.is_flattered:
            notes.append(
                f"The pilot scores a perfect {pilot.value:g}, but rare failures may remain. "
                f"The plan assumes {planned:.4f}, as if half an item had scored at chance."
            )
        if pilot.n_items < _ADVISED_ITEMS:
            notes.append(
                f"The pilot has only {pilot.n_items} repeated items, so rely on the ranges."
            )
        return notes

    def _aims(self) -> dict[str, str]:
        """The columns that decide, in words."""
        aims = {"power_chance": "to beat chance"}
        if self.target.threshold is not None:
            aims["power_threshold"] = f"to show more than {self.target.threshold:g}"
        if self.basis.difference:
            aims["power_difference"] = "to tell '{}' from '{}'".format(*self.pipelines)
        return aims

    def _outlook(self, row: pd.Series) -> str:
        aims = self._aims().items()
        powers = ", and ".join(f"{power_text(row, name)} {aim}" for name, aim in aims)
        low, high = row["width_low"], row["width_high"]
        width = range_text(low, high, ".2g") if low > high / 20 else f"up to {high:.2g}"
        return f"power of {powers}, with an interval {width} wide"

    def _summary(self, best: pd.Series | None, hopeful: pd.Series | None) -> str:
        target, belief, gap = self.target, self.basis.reliability, self.basis.difference
        goal = f"{target.power:.0%} power" + (f", width {target.width:g}" if target.width else "")
        if target.budget is not None:
            goal += f", within {target.budget:,.10g}"
        basis = f"{self.statistic.title} is planned from {self._source()}"
        if gap:
            difference = estimate_text(gap.value, gap.limits, self.confidence_level)
            basis += f" for '{self.pipelines[0]}'; the difference is {difference}"
        sentences = []
        if hopeful is not None and (best is None or hopeful.name != best.name):
            beyond = "any design on the grid" if target.budget is None else "the budget"
            most = f"more than {beyond}" if best is None else _design(best)
            sentences += [
                f"The target ({goal}) takes from {_design(hopeful)}, if the pilot's value is "
                f"exact, to {most}, at the poor end of the pilot's range.",
                f"The first has {self._outlook(hopeful)}.",
            ]
        if best is not None:
            sentences.append(
                f"The cheapest design that meets the target ({goal}) is {_design(best)}, at a cost "
                f"of {best['cost']:,.10g}. Expect {self._outlook(best)}."
            )
            return " ".join([*sentences, f"{basis}."])
        largest, floor = self.grid.iloc[-1], max(self.basis.chance, target.threshold or -np.inf)
        cure = "Try larger n_items or n_repeats, or an easier target."
        which = "The largest"
        if target.budget is not None:
            largest = self._affordable.loc[self._affordable["width"].idxmin()]
            which, cure = "The most precise within the budget", "Raise it, or ease the target."
        if belief.value <= floor:
            cure = "If the true value is as low as that, a larger study would not help."
        elif belief.limits[0] <= floor or (gap and gap.limits[0] <= 0 <= gap.limits[1]):
            cure = (
                "The pilot leaves open that no study would succeed; a larger pilot can settle it."
            )
        sentences.append(
            f"No design on the grid is sure to reach the target ({goal}). {which}, "
            f"{_design(largest)}, has {self._outlook(largest)}. {basis}. {cure}"
        )
        return " ".join(sentences)

    def _methods(self) -> str:
        text = (
            f"We planned the study from {self._source()}. The mean jackknife standard "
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


def range_text(low: float, high: float, style: str) -> str:
    """'0.4 to 0.6', or one figure if both read alike."""
    return " to ".join(dict.fromkeys(f"{end:{style}}" for end in (low, high)))


def power_text(row: pd.Series, name: str) -> str:
    """Rounded down, so that a power just short of its target does not read as the target."""
    low, high = (np.floor(100 * row[name + end] + 1e-6) / 100 for end in ("_low", "_high"))
    return range_text(low, high, ".0%")


def _design(row: pd.Series) -> str:
    return f"{row['items']:,} items × {row['repeats']:,} repeats"
