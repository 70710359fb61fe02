"""A ranking of pipelines, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from retest.interfaces import Statistic, Tester
from retest.results.adjusted import ACROSS_RUNS, adjusted_title, adjustment_methods
from retest.results.phrases import interval_text, number_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references
from retest.utils.text import count, listing


@dataclass(frozen=True, eq=False, kw_only=True)
class RankResult(Result):
    table: pd.DataFrame
    """pipeline, value, low, high, pvalue, tied_with_best, adjusted, difference from the best with
    difference_low and difference_high, held_out if anything was fitted, and rank."""
    effects: tuple[pd.DataFrame, pd.DataFrame] = field(repr=False)
    by_study: pd.DataFrame = field(repr=False)
    """Pipelines × studies."""
    weights: pd.Series = field(repr=False)
    """The weight of each study."""
    stages: pd.DataFrame = field(repr=False)
    """Pipelines × stages: the option that each takes."""
    title: str
    scale: str = field(repr=False)
    confidence_level: float
    counts: Mapping[str, int]
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...]
    statistics: tuple[Statistic, ...] = field(default=(), repr=False)
    """As settled on the data. There are none for a table of scores."""
    tester: Tester | None = field(default=None, repr=False)
    unit: str = "study"
    stratified: bool = False
    weighted_by: str | None = None
    covariates: tuple[str, ...] = ()
    has_runs: bool = False

    def stage_effects(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each stage's leading option against its runner-up; and the mean of every option."""
        return self.effects

    def to_record(self) -> Record:
        best, tables = self.table.iloc[0], {"results": self.table}
        tied = list(self.table.loc[self.table["tied_with_best"], "pipeline"])
        figures = {
            "value": best["value"],
            "adjusted": best["adjusted"],
            "best": best["pipeline"],
            "interval": [best["low"], best["high"]],
            "tied_with_best": tied,
            "n_tied": len(tied),
            "n_pipelines": len(self.table),
            "n_studies": len(self.weights),
            **self.counts,
            "title": self.title,
            "scale": self.scale,
        }
        summary, level = self._summary(tied[1:]), f"{100 * self.confidence_level:g}%"
        methods = (
            f"{self._scoring()} A pipeline is worse if some other is ahead of it, after correction "
            "for the number of others and their correlation (multiple comparisons with the best). "
            f"The rest form a set that holds the truly best with {level} confidence. The intervals "
            "of the differences hold together. The winner's expected gain from being chosen was "
            "simulated from the jackknife's covariance, and taken off its value and lower bound."
        )
        if (self.stages.nunique() > 1).sum() + (len(self.weights) > 1) > 1:
            effects, options = self.stage_effects()
            if len(effects):
                tables |= {"stages": effects, "stage_options": options}
                shown = effects.dropna(subset="best")
                figures["best_options"] = dict(zip(shown["stage"], shown["best"], strict=True))
                summary += _stage_sentences(effects)
                methods += (
                    " A stage's options were compared by their means over the other stages, with "
                    "the same jackknife and Bonferroni's correction for all pairs and stages."
                )
        if len(self.weights) > 1:
            wide = self.by_study.loc[self.table["pipeline"]].rename_axis(
                index="pipeline", columns="study"
            )
            long = wide.stack().rename("value").reset_index()
            tables["studies"] = long.assign(weight=long["study"].map(self.weights))
        return Record(
            "rank",
            " ".join([summary, *self.warnings]),
            figures,
            tables,
            notes=self.notes,
            methods=methods,
            references=references(*self.statistics, self.tester or ""),
        )

    def _scoring(self) -> str:
        if self.tester is None:
            weighting = f"by '{self.weighted_by}'" if self.weighted_by else "equally"
            return (
                f"Pipelines were ranked by the mean of '{self.title}' over "
                f"{count(len(self.weights), 'study', 'studies')}, weighted {weighting}. Intervals "
                "and paired t tests are from the leave-one-study-out jackknife."
            )
        text = "Pipelines were scored on the measurements that all share. "
        text += "".join(f"{each.title} is {each.definition}. " for each in self.statistics)
        text += adjustment_methods(self.covariates)
        if self.has_runs:
            text += ACROSS_RUNS
        if self.stratified:
            text += "Measurements were compared only within their stratum. "
        if len(self.weights) > 1:
            text += "Studies were weighted by their numbers of items, and are taken as fixed. "
        return (
            f"{text}Intervals are from the leave-one-{self.unit}-out jackknife, and p-values from "
            f"the test '{self.tester.label}'."
        )

    def _summary(self, tied: list[str]) -> str:
        best = self.table.iloc[0]
        ends = best["low"], best["high"]
        value, adjusted = (number_text(best[name], ends) for name in ("value", "adjusted"))
        basis = ""
        if len(self.weights) > 1:
            basis = f", as a weighted mean of {len(self.weights):,} studies"
        if "n_measurements" in self.counts:
            basis += f", on {count(self.counts['n_measurements'], 'shared measurement')}"
        if "n_most_given" in self.counts:
            basis += f", fewer than the {self.counts['n_most_given']:,} of the largest input"
        place = "shares first place" if (self.table["rank"] == 1).sum() > 1 else "ranks first"
        if adjusted != value:
            value = (
                f"{adjusted} after allowing for its having been chosen, from {value} as measured"
            )
        text = (
            f"'{best['pipeline']}' {place} of {count(len(self.table), 'pipeline')}{basis}. "
            f"{adjusted_title(self.title, self.covariates)} is {value} "
            f"({interval_text(ends, self.confidence_level)})."
        )
        if "held_out" in self.table and self.table["held_out"].notna().any():
            text += self._held_out_sentence(ends)
        if self.table["pvalue"].iloc[1:].isna().all():
            return f"{text} The differences could not be tested."
        if not tied:
            return f"{text} Every other pipeline is significantly worse."
        return f"{text} It is tied with {count(len(tied), 'other')}: {listing(tied, 5)}."

    def _held_out_sentence(self, ends: tuple[float, float]) -> str:
        values = self.table.set_index("pipeline")["held_out"]
        text = f" With each item left out of any fit, it is {number_text(values.iloc[0], ends)}"
        if values.max() > values.iloc[0]:
            text += f", and '{values.idxmax()}' leads with {number_text(values.max(), ends)}"
        return f"{text}."


def _stage_sentences(effects: pd.DataFrame) -> str:
    shown, text = effects["best"].notna(), ""
    if shown.any():
        chosen = ", ".join(f"{row.stage}={row.best}" for row in effects[shown].itertuples())
        text += f" Stage by stage, these options beat the others: {chosen}."
    if not shown.all():
        text += f" No option is shown to be better for {listing(effects.loc[~shown, 'stage'])}."
    return text
