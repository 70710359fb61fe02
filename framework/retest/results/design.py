"""The design of a study that is to find an effect, and its words."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from retest.results.costs import Costs
from retest.results.phrases import estimate_text
from retest.results.power import power_text, range_text
from retest.results.record import Record
from retest.results.result import Result
from retest.results.variance import VarianceResult
from retest.utils.text import count

if TYPE_CHECKING:
    from retest.reliability.power.detection import Effect

_ENDS = ("", "_low", "_high")
_MOST_SHOWN = 10
_ENDLESS = 1_000_000
"""The items of a design that no number of them would save."""
_ADVISED_ITEMS = 20
_COUNTING_SESSIONS = Costs(item=0, repeat=1)
_REFERENCES = (
    "Spearman (1904), The proof and measurement of association between two things, American "
    "Journal of Psychology 15:72",
    "Brennan (2001), Generalizability Theory, Springer",
)


@dataclass(frozen=True, eq=False)
class Pilot:
    variance: VarianceResult
    n_runs: int
    """In a typical session."""
    has_runs: bool
    notes: tuple[str, ...]
    unit: Any = None
    """'minutes' or 'trials', if lengths are planned."""
    length: float = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignPlan(Result):
    protocols: pd.DataFrame = field(repr=False)
    """A row per way to measure an item: repeats, runs and length, its cost and its reliability."""
    grid: pd.DataFrame = field(repr=False)
    """With an effect, a row per protocol and number of items, with the cost and the power."""
    length_curve: Callable[[], pd.DataFrame] | None = field(repr=False)
    effect: "Effect | None"
    power: float
    target_reliability: float | None
    budget: float | None
    costs: Costs
    pilot: Pilot | None = field(repr=False)
    assumed: float | None
    confidence_level: float

    @cached_property
    def by_length(self) -> pd.DataFrame | None:
        """One run's reliability against its length, if the pilot could be shortened."""
        return self.length_curve() if self.length_curve else None

    def cheapest(self, cautious: bool = True) -> pd.Series | None:
        """The design's row, or None. Unless `cautious`, the pilot's value is taken to be exact."""
        column = "meets_target" if cautious else "enough_at_pilot_value"
        if column not in self.grid or not self.grid[column].any():
            return None
        return _first(self._by_cost(self.grid[self.grid[column]]))

    def most_powerful(self) -> pd.Series | None:
        """Within the budget, at the pilot's value. Without a budget, None."""
        return None if self.budget is None else _first(self._by_power())

    def to_frame(self) -> pd.DataFrame:
        return self.grid

    def to_record(self) -> Record:
        tables = {"designs": self._shortlist(), "grid": self.grid, "protocols": self.protocols}
        if self.by_length is not None:
            tables["length"] = self.by_length
        if self.pilot:
            tables["variance"] = self.pilot.variance.whole.drop(columns=["low", "high"])
        return Record(
            "power",
            self._summary(),
            self._figures(),
            tables,
            self._power_curves(),
            notes=self.notes,
            methods=self._methods(),
            references=_REFERENCES,
        )

    @property
    def _axes(self) -> list[str]:
        return list(self.protocols.columns[: self.protocols.columns.get_loc("cost_of_item")])

    @property
    def _sizes(self) -> list[str]:
        return ["items", *self._axes] if self.effect else self._axes

    @property
    def _cost(self) -> str:
        return "cost" if self.effect else "cost_of_item"

    def _by_cost(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.sort_values([self._cost, "reliability"], ascending=[True, False])

    def _by_power(self) -> pd.DataFrame:
        """Powers that round to 1 are told apart by their noncentrality."""
        rows = self.grid if self.budget is None else self.grid[self.grid["within_budget"]]
        keys = rows["cost"], -rows["items"] * rows["reliability"], -rows["power"].round(6)
        return rows.iloc[np.lexsort(keys)]

    def _featured(self) -> pd.Series:
        """The design that the answer ends on."""
        for row in (self.cheapest(), self.most_powerful(), self.cheapest(cautious=False)):
            if row is not None:
                return row
        if self.effect:
            return _first(self._by_power())
        return _first(self.grid.sort_values("reliability_low", ascending=False))

    def _shortlist(self) -> pd.DataFrame:
        """The best design of each of the best protocols."""
        rows = self.grid
        if self.effect:
            others = self._by_power()
            if self.budget is None:
                others = pd.concat([self._by_cost(rows[rows["enough_at_pilot_value"]]), others])
            rows = pd.concat([self._by_cost(rows[rows["meets_target"]]), others])
            rows = rows.drop_duplicates(self._axes).head(_MOST_SHOWN)
        elif self.target_reliability:
            others = rows.sort_values("reliability_low", ascending=False)
            rows = pd.concat([self._by_cost(rows[rows["meets_target"]]), others])
            rows = rows.drop_duplicates(self._axes).head(_MOST_SHOWN)
        shown = ["reliability", *_ended("power")] if self.effect else _ended("reliability")
        rows = rows if self.pilot and self.pilot.has_runs else rows.drop(columns="runs")
        return rows.filter([*self._sizes, self._cost, *shown, "meets_target"])

    def _figures(self) -> dict[str, Any]:
        best, hopeful = self.cheapest(), self.cheapest(cautious=False)
        measures = [*_ended("reliability"), *(_ended("power") if self.effect else [])]
        value, *interval = self._one_run()
        figures: dict[str, Any] = {}
        if "meets_target" in self.grid:
            figures = _entries(best, [self._cost, *self._sizes, *measures], "{}")
            figures["meets_target"] = best is not None
            figures |= _entries(hopeful, [self._cost, *self._sizes], "{}_at_pilot_value")
        if self.budget is not None:
            names = [*self._sizes, *_ended("power")]
            figures |= _entries(self.most_powerful(), names, "most_powerful_{}")
        figures |= {"value": value, "interval": interval}
        if self.effect:
            figures |= {
                "target_correlation": self.effect.correlation,
                "target_difference": self.effect.difference,
                "target_power": self.power,
                "budget": self.budget,
            }
        return figures | {"target_reliability": self.target_reliability}

    def _power_curves(self) -> dict[str, np.ndarray]:
        """For the plots: the featured protocol's power against items, and a perfect measure's."""
        row = self._featured()
        arrays = {"featured": row[self._sizes].to_numpy(float)}
        if self.effect:
            most = min(max(3 * row["items"], 60), _ENDLESS)
            n_items = np.unique(np.geomspace(max(most / 60, 6), most, 120).astype(int))
            reliability = np.append(row[_ended("reliability")].to_numpy(float), 1)
            powers = self.effect.power(reliability[:, None], n_items)
            arrays["power_by_items"] = np.vstack([n_items, powers])
        return arrays

    def _one_run(self) -> list[float]:
        if self.pilot is None:
            return [float(self.assumed or 0)] * 3
        return self.pilot.variance.coefficients.loc["consistency"].tolist()

    def _design(self, row: pd.Series) -> str:
        parts = [count(row["items"], "item")] if self.effect else []
        parts.append(count(row["repeats"], "session"))
        if self.pilot and self.pilot.has_runs:
            parts.append(count(row["runs"], "run"))
        if self.pilot and self.pilot.unit:
            parts.append(f"{row[self.pilot.unit]:,g} {self.pilot.unit}")
        text = " × ".join(parts)
        if self.costs == _COUNTING_SESSIONS and self.budget is None:
            return text
        return f"{text} (cost {row[self._cost]:,.10g}{'' if self.effect else ' an item'})"

    def _outlook(self, row: pd.Series) -> str:
        if self.effect:
            return f"power of {power_text(row, 'power')}"
        return f"a reliability of {_reliability(row)}"

    def _shrinking(self, row: pd.Series) -> str:
        assert self.effect
        low, high = self.effect.observed(
            row[["reliability_low", "reliability_high"]].to_numpy(float)
        )
        outcome = self.effect.outcome_reliability
        also = f", and the outcome's of {outcome:g}" if outcome < 1 else ""
        size = range_text(low, high, ".2f" if abs(high) >= 0.1 else ".2g")
        return f"At its reliability of {_reliability(row)}{also}, the effect would measure {size}."

    def _goal(self) -> str:
        aims = [f"{self.power:.0%} power for {self._effect()}"] if self.effect else []
        if self.target_reliability:
            aims.append(f"a reliability of {self.target_reliability:g}")
        within = "" if self.budget is None else f", within {self.budget:,.10g}"
        return " and ".join(aims) + within

    def _effect(self) -> str:
        assert self.effect
        if self.effect.correlation is None:
            return f"a true difference of {self.effect.difference:g} SD between two equal groups"
        return f"a true correlation of {self.effect.correlation:g}"

    def _source(self) -> str:
        if self.pilot is None:
            return f"an assumed ICC of {self.assumed:g} for one session"
        (value, low, high), pilot = self._one_run(), self.pilot
        one = "one run" if pilot.has_runs else "one session"
        one += f" of {pilot.length:,g} {pilot.unit}" if pilot.unit else ""
        text = estimate_text(value, (low, high), self.confidence_level)
        if (n_features := len(pilot.variance.features)) > 1:
            text += f", averaged over {n_features:,} features"
        return (
            f"a pilot of {pilot.variance.n_items:,} items, where {one} has a reliability of {text}"
        )

    def _summary(self) -> str:
        if "meets_target" not in self.grid:
            return f"{self._gains()} That is from {self._source()}."
        best, hopeful = self.cheapest(), self.cheapest(cautious=False)
        target, strongest = f"target ({self._goal()})", self.most_powerful()
        sentences = []
        if hopeful is not None and not hopeful["meets_target"]:
            beyond = "any design tried" if self.budget is None else "the budget"
            most = f"more than {beyond}" if best is None else self._design(best)
            sentences += [
                f"The {target} takes from {self._design(hopeful)}, if the pilot's value is exact, "
                f"to {most}, at the poor end of the pilot's range.",
                f"The first has {self._outlook(hopeful)}.",
                "No design is sure to reach the target."
                if best is None
                else f"Only the second meets the target, with {self._outlook(best)}.",
            ]
        elif best is not None:
            sentences.append(
                f"The cheapest design that meets the {target} is {self._design(best)}, with "
                f"{self._outlook(best)}."
            )
        else:
            reaches = "is sure to reach" if self.pilot else "reaches"
            sentences.append(f"No design tried {reaches} the {target}.")
        if best is not None and self.effect:
            sentences.append(self._shrinking(best))
        if strongest is not None:
            sentences.append(
                f"The most powerful within the budget is {self._design(strongest)}, with "
                f"{self._outlook(strongest)}."
            )
            if self.costs == _COUNTING_SESSIONS:
                sentences.append("No cost was given, so the budget counts sessions.")
        elif hopeful is None and self._featured().get("items", 0) < _ENDLESS:
            sentences.append(f"The best, {self._best_tried()}.")
        sentences += self._edges()
        sentences.append(f"The plan is from {self._source()}.")
        if best is None and self._one_run()[1] < 0.01:
            sentences.append(
                "That leaves open that no study would succeed: enlarge the pilot, or look for "
                "extreme values in it."
            )
        return " ".join(sentences)

    def _edges(self) -> list[str]:
        """A best design with the most of something may be beaten by one that was not tried."""
        row, tried = self._featured(), self.protocols[self._axes]
        ends = [f"n_{n}=" for n in tried if tried[n].min() < row[n] == tried[n].max()]
        if not ends or row["reliability"] == 0:
            return []
        return [f"Larger {' or '.join(ends)} than were tried may do better."]

    def _best_tried(self) -> str:
        row = self._featured()
        text = f"{self._design(row)}, has {self._outlook(row)}"
        if self.effect and self.target_reliability:
            text += f" and a reliability of {_reliability(row)}"
        return text

    def _gains(self) -> str:
        """Of the first and the last protocol, at the fewest sessions and runs if lengths differ."""
        rows = self.protocols
        if self.pilot and self.pilot.unit and rows[self.pilot.unit].nunique() > 1:
            rows = rows.head(rows[self.pilot.unit].nunique())
        first, last = _first(rows), _first(rows.tail(1))
        text = f"With {self._design(first)}, expect {self._outlook(first)}"
        if len(rows) > 1:
            text += f"; with {self._design(last)}, {_reliability(last)}"
        return f"{text}."

    @property
    def notes(self) -> tuple[str, ...]:
        uncosted = []
        if self.effect and self.costs == _COUNTING_SESSIONS:
            uncosted = ["Costs count sessions. Give yours as cost_per_item= and cost_per_repeat=."]
        if self.pilot is None:
            return ("An assumed reliability is taken to be exact, so there is no range.", *uncosted)
        pilot, fit, notes = self.pilot, self.pilot.variance, []
        if len(fit.features) > 1:
            low, high = fit.features["consistency"].quantile([0.1, 0.9])
            notes.append(
                f"Features differ: the middle 80% have a reliability of {low:.2f} to {high:.2f}. "
                "To plan for one of them, give it alone as the pilot."
            )
        if pilot.unit:
            notes.append(
                f"Up to the pilot's {pilot.length:,g} {pilot.unit}, reliability is measured on "
                "shortened recordings. Beyond that it is extrapolated, as if nobody tired."
            )
        if pilot.unit == "trials":
            notes.append("Trials count only if they enter the measure: add those you will discard.")
        if self.effect and fit.n_clusters:
            notes.append("The planned items are unrelated. Relatives would give less power.")
        if fit.n_items < _ADVISED_ITEMS:
            notes.append(f"The pilot has only {fit.n_items} items, so rely on the ranges.")
        return (*pilot.notes, *notes, *uncosted)

    def _methods(self) -> str:
        text = f"We planned the study from {self._source()}."
        if self.pilot:
            text += (
                " The reliability of an item's mean was its generalizability coefficient, from "
                f"variance components estimated by REML, with a {100 * self.confidence_level:g}% "
                "interval."
            )
        if self.pilot and self.pilot.unit:
            text += (
                " Shorter recordings were scored on consecutive pieces of the pilot's, between "
                "sessions. The error of longer ones was extrapolated from halves and quarters, "
                "with a jackknife interval that allows for slow fluctuations."
            )
        if self.effect:
            test = "Pearson's correlation" if self.effect.difference is None else "the two means"
            text += (
                f" Power is that of a two-sided t test of {test} at {self.effect.alpha:g}, for "
                f"{self._effect()}, attenuated by the square root of the reliability"
            )
            if self.effect.outcome_reliability < 1:
                text += f" and of the outcome's, {self.effect.outcome_reliability:g}"
            text += "."
        return text


def _first(rows: pd.DataFrame) -> pd.Series:
    """Whole numbers stay so."""
    return rows.head(1).astype(object).iloc[0]


def _ended(name: str) -> list[str]:
    return [name + end for end in _ENDS]


def _entries(row: pd.Series | None, names: list[str], spelling: str) -> dict[str, Any]:
    return {spelling.format(name): None if row is None else row[name] for name in names}


def _reliability(row: pd.Series) -> str:
    return range_text(row["reliability_low"], row["reliability_high"], ".2f")
