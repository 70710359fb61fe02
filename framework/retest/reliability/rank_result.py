"""A ranking of pipelines: the tied set, and its words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Jackknife
from retest.record import Record
from retest.reliability.stages import stage_effects
from retest.reliability.wording import interval_text, number_text
from retest.results import Result
from retest.text import count, listing


def ranking_table(
    jackknives: Mapping[str, Jackknife],
    confidence_level: float,
    against: Callable[[str, str], float] | None = None,
) -> pd.DataFrame:
    """Pipelines from best to worst, with the set that cannot be told from the best.

    Each is tested against the observed best, two-sided, and p is multiplied by m − 1. The truly
    best pipeline is left out only if one of its own m − 1 comparisons errs, whichever pipeline
    happens to win, so the set holds it with at least the stated confidence.
    """
    values = pd.Series({name: jackknife.value for name, jackknife in jackknives.items()})
    if values.isna().all():
        raise InputError("The statistic is undefined for every pipeline, so there is no ranking.")
    rounded = values.map(lambda value: float(f"{value:.12g}"))
    order = rounded.sort_values(ascending=False, kind="stable").index
    best, rivals, rows = order[0], max(values.count() - 1, 1), []
    for name in order:
        jackknife = jackknives[name]
        gap = jackknife - jackknives[best]
        if name == best or np.isnan(jackknife.value):
            pvalue = 1.0 if name == best else np.nan
        else:
            pvalue = np.minimum(1, rivals * (against(best, name) if against else gap.pvalue()))
        low, high = jackknife.interval(confidence_level)
        rows.append(
            {
                "pipeline": name,
                "value": jackknife.value,
                "low": low,
                "high": high,
                "pvalue": pvalue,
                "tied_with_best": not (np.isnan(jackknife.value) or pvalue < 1 - confidence_level),
                "difference": gap.value,
            }
        )
    table = pd.DataFrame(rows)
    table["rank"] = rounded[order].rank(method="min", ascending=False).astype("Int64").array
    return table


@dataclass(frozen=True, eq=False, kw_only=True)
class RankResult(Result):
    table: pd.DataFrame
    """pipeline, value, low, high, pvalue, tied_with_best, difference from the best, rank."""
    by_study: pd.DataFrame = field(repr=False)
    """Pipelines × studies."""
    weights: pd.Series = field(repr=False)
    """The weight of each study."""
    stages: pd.DataFrame = field(repr=False)
    """Pipelines × stages: the option that each takes."""
    title: str
    confidence_level: float
    counts: Mapping[str, int]
    notes: tuple[str, ...]
    methods: str = field(repr=False)
    references: tuple[str, ...] = field(default=(), repr=False)

    def stage_effects(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each stage's best option against its runner-up; and the mean of every option."""
        return stage_effects(self.by_study, self.stages, self.weights)

    def to_record(self) -> Record:
        best, tables = self.table.iloc[0], {"results": self.table}
        tied = list(self.table.loc[self.table["tied_with_best"], "pipeline"])
        figures = {
            "value": best["value"],
            "best": best["pipeline"],
            "interval": [best["low"], best["high"]],
            "tied_with_best": tied,
            "n_tied": len(tied),
            "n_pipelines": len(self.table),
            "n_studies": len(self.weights),
            **self.counts,
            "title": self.title,
        }
        summary, notes = self._summary(tied[1:]), list(self.notes)
        methods = (
            f"{self.methods} Each pipeline was compared with the best, two-sided, with Bonferroni "
            f"correction for {count(len(self.table) - 1, 'comparison')}; those not rejected form a "
            "set that holds the truly best pipeline with at least "
            f"{100 * self.confidence_level:g}% confidence."
        )
        if (self.stages.nunique() > 1).sum() + (len(self.weights) > 1) > 1:
            effects, options = self.stage_effects()
            if len(effects):
                tables |= {"stages": effects, "stage_options": options}
                figures["best_options"] = dict(zip(effects["stage"], effects["best"], strict=True))
                chosen = ", ".join(f"{k}={v}" for k, v in figures["best_options"].items())
                summary += f" Stage by stage, the best options are {chosen}."
                notes.append(
                    "Stage effects are tested over pairs of pipelines that share their data, so "
                    "those p-values are optimistic."
                )
                methods += (
                    " For each stage, the best option was compared with the runner-up, holding the "
                    "study and the other stages fixed (Wilcoxon signed-rank test, Bonferroni)."
                )
        if len(self.weights) > 1:
            wide = self.by_study.loc[self.table["pipeline"]].rename_axis(
                index="pipeline", columns="study"
            )
            long = wide.stack().rename("value").reset_index()
            tables["studies"] = long.assign(weight=long["study"].map(self.weights))
        return Record(
            "rank",
            summary,
            figures,
            tables,
            notes=notes,
            methods=methods,
            references=self.references,
        )

    def _summary(self, tied: list[str]) -> str:
        best = self.table.iloc[0]
        interval = interval_text((best["low"], best["high"]), self.confidence_level)
        basis = ""
        if len(self.weights) > 1:
            basis = f", as a weighted mean of {len(self.weights):,} studies"
        if "n_measurements" in self.counts:
            basis += f", on {count(self.counts['n_measurements'], 'shared measurement')}"
        if "n_most_given" in self.counts:
            basis += f", fewer than the {self.counts['n_most_given']:,} of the largest input"
        place = "shares first place" if (self.table["rank"] == 1).sum() > 1 else "ranks first"
        text = (
            f"'{best['pipeline']}' {place} of {count(len(self.table), 'pipeline')}: "
            f"{self.title} is {number_text(best['value'])} ({interval}){basis}."
        )
        if self.table["pvalue"].iloc[1:].isna().all():
            return f"{text} The differences could not be tested."
        if not tied:
            return f"{text} Every other pipeline is significantly worse."
        return f"{text} It is tied with {count(len(tied), 'other')}: {listing(tied, 5)}."
