"""The answer of a search, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retest.inference.jackknife import Interval
from retest.interfaces import Statistic, Strategy
from retest.results.phrases import estimate_text, number_text
from retest.results.rank import _stage_sentences
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references
from retest.utils.text import count, listing


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SearchResult(Result):
    best: dict[str, Any]
    """The winner's option at each stage."""
    value: float
    """The winner's reliability, without what it gained by being chosen."""
    interval: Interval
    n_calls: int
    """The runs that the search took, of `n_possible`. An earlier one had made `n_reused`."""
    n_possible: int
    n_reused: int
    table: pd.DataFrame
    """pipeline; the n_items that it reached, with the value measured on them and n_failed; pvalue
    and tied_with_best. The winner is first."""
    race: pd.DataFrame
    """round, n_items, pipeline, measured."""
    runs_by_round: tuple[int, ...]
    stages: pd.DataFrame
    """Pipelines × stages: the name of the option that each takes."""
    option_values: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What those names stand for, where that is not text."""
    effects: tuple[pd.DataFrame, pd.DataFrame]
    failures: pd.DataFrame
    """pipeline, item, cause."""
    undefined: Mapping[str, str]
    """Why some pipelines have no value."""
    hopeless: tuple[str, ...]
    """The items on which no pipeline that was tried succeeded."""
    n_items: int
    n_fresh: int
    """The items from which `value` comes."""
    n_for_stages: int
    statistic: Statistic
    strategy: Strategy
    scale: str
    confidence_level: float
    is_held_out: bool
    seed: int | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        shown = f"best={self.best}, value={self.value:.4g}, n_calls={self.n_calls}"
        return (
            f"SearchResult({shown}, interval=({self.interval.low:.4g}, {self.interval.high:.4g}))"
        )

    @property
    def tied(self) -> list[dict[str, Any]]:
        """The options of each pipeline that may be the best, the winner's first."""
        return [
            {
                stage: self.option_values.get(stage, {}).get(name, name)
                for stage, name in own.items()
            }
            for own in self.stages.loc[self._tied_names].to_dict("records")
        ]

    @property
    def _tied_names(self) -> list[str]:
        return list(self.table.loc[self.table["tied_with_best"], "pipeline"])

    @property
    def rounds(self) -> pd.DataFrame:
        """round, n_pipelines, n_items, n_runs, and the leader with its measured value."""
        by_round = self.race.assign(order=self.race["measured"].round(12)).groupby("round")
        leaders = self.race.loc[by_round["order"].idxmax()].reset_index(drop=True)
        leaders.insert(1, "n_pipelines", by_round.size().to_numpy())
        leaders.insert(3, "n_runs", self.runs_by_round)
        return leaders.rename(columns={"pipeline": "leader"})

    def stage_effects(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each stage's leading option against its runner-up; and the mean of every option."""
        return self.effects

    def to_record(self) -> Record:
        winner, rounds, (effects, options) = self.table.iloc[0], self.rounds, self.effects
        shown = effects.dropna(subset="best")
        figures = {
            "value": self.value,
            "interval": list(self.interval),
            "best": self.stages.loc[winner["pipeline"]].to_dict(),
            "measured": winner["measured"],
            "tied_with_best": self._tied_names,
            "n_tied": len(self._tied_names),
            "best_options": dict(zip(shown["stage"], shown["best"], strict=True)),
            "n_pipelines": len(self.table),
            "n_items": self.n_items,
            "n_fresh": self.n_fresh,
            "n_calls": self.n_calls,
            "n_saved": self.n_possible - self.n_calls,
            "n_reused": self.n_reused,
            "n_failed": len(self.failures),
            "title": self.statistic.title,
            "scale": self.scale,
        }
        tables = {"results": self.table, "rounds": rounds, "race": self.race}
        if len(effects):
            tables |= {"stages": effects, "stage_options": options}
        if len(self.failures):
            tables["failures"] = self.failures
        series = {
            "leader": rounds["measured"],
            "median": self.race.groupby("round")["measured"].median(),
            "n_pipelines": rounds["n_pipelines"],
            "n_items": rounds["n_items"],
            "n_calls": rounds["n_runs"].cumsum(),
        }
        return Record(
            "search",
            self._summary(),
            figures,
            tables,
            curves={f"round_{name}": list(enumerate(own, 1)) for name, own in series.items()},
            notes=self._notes(),
            methods=self._methods(),
            references=references(self.statistic, self.strategy),
        )

    @property
    def failure_sentence(self) -> str:
        if not len(self.failures):
            return ""
        own = self.failures[self.failures["pipeline"] == self.table["pipeline"][0]]
        first = (own if len(own) else self.failures).iloc[0]
        left_out = (
            f" The values leave out {count(len(self.hopeless), 'item')} on which every pipeline "
            f"that was tried failed: {listing(self.hopeless, 3)}."
            if self.hopeless
            else ""
        )
        return (
            f"There were {count(len(self.failures), 'failure')}, {len(own):,} of them the "
            f"winner's; '{first['pipeline']}' on '{first['item']}': {first['cause']}.{left_out}"
        )

    def _summary(self) -> str:
        winner, others = self.table.iloc[0], self._tied_names[1:]
        text = (
            f"'{winner['pipeline']}' wins among {count(len(self.table), 'pipeline')}, from "
            f"{self.n_calls:,} of {count(self.n_possible, 'run')} "
            f"({1 - self.n_calls / self.n_possible:.0%} saved). "
        )
        measured = (
            f"{number_text(winner['measured'], self.interval)} as measured on "
            f"{count(winner['n_items'], 'item')}"
        )
        if np.isnan(self.value):
            text += (
                f"{self.statistic.title} is {measured}, which its having been chosen inflates. "
                "There were too few items to allow for that."
            )
        else:
            estimate = estimate_text(self.value, self.interval, self.confidence_level)
            basis = (
                f" on its last {self.n_fresh:,} items," if self.n_fresh < winner["n_items"] else ""
            )
            text += (
                f"{self.statistic.title} is {estimate}{basis} after allowing for its having been "
                f"chosen; it is {measured}."
            )
        if others:
            n_finalists = np.sum(
                self.table["tied_with_best"] & self.table["n_items"].eq(winner["n_items"])
            )
            text += f" It cannot be told from {count(len(others), 'other')}"
            if early := len(others) + 1 - n_finalists:
                text += f", {early:,} of them dropped on fewer items"
            text += f": {listing(others, 3)}."
        else:
            text += " Every other pipeline is significantly worse" + (
                ", or has no value." if self.undefined else "."
            )
        if len(self.effects[0]):
            text += _stage_sentences(self.effects[0])
        return " ".join(filter(None, [text, self.failure_sentence, *self.warnings]))

    def _notes(self) -> list[str]:
        notes = [
            f"The stages' effects rest on the {self.n_for_stages:,} items that every pipeline ran."
        ]
        if self.n_fresh < self.table["n_items"][0]:
            notes.append(
                f"The winner's value and interval come from the last {self.n_fresh:,} items, which "
                "had no say in which pipelines were dropped."
            )
        if self.n_reused:
            notes.append(f"An earlier search had made {self.n_reused:,} of the runs.")
        if self.is_held_out:
            notes.append(
                "What is fitted to the data flatters itself, so from 6 items on, each was scored "
                "under a fit that left it out."
            )
        if (~self.failures["item"].isin(self.hopeless)).any():
            notes.append(
                "Every comparison with an item on which a pipeline failed counts as lost for it."
                if np.isfinite(self.statistic.bounds).all()
                else "Only the pipelines with the fewest failures stayed in the race."
            )
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.undefined.items():
            by_reason.setdefault(reason, []).append(name)
        notes += [f"No value for {listing(own, 3)}: {why}." for why, own in by_reason.items()]
        return [*notes, *self.notes]

    def _methods(self) -> str:
        rounds, level = self.rounds, f"{100 * self.confidence_level:g}%"
        schedule = ", ".join(
            f"{row.n_pipelines:,} on {row.n_items:,}" for row in rounds.itertuples()
        )
        return (
            f"Pipelines were run on items in a random order, by the strategy "
            f"'{self.strategy.label}': {schedule}. {self.statistic.title} is "
            f"{self.statistic.definition}. The winner's value is from the items that were added "
            "after the last pipeline was dropped, less its expected gain from being chosen among "
            "the finalists, which was simulated from the jackknife's covariance. In each round, "
            "each pipeline was compared with all others by paired jackknife tests, combined by "
            "Simes's rule, with Bonferroni's correction for the rounds. Those that were never "
            f"worse form a set that holds the truly best with {level} confidence. A stage's "
            "options were compared by their means over the other stages before any pipeline was "
            "dropped, with Bonferroni's correction for all pairs and stages."
        )
