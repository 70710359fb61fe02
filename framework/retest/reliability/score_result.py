"""The result of `score`, and its words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from retest.interfaces import Chain, Details, Distance, Statistic, Tester, Transform
from retest.interfaces.component import references
from retest.interfaces.jackknife import Interval
from retest.record import Record
from retest.reliability.wording import interval_text, number_text, p_text
from retest.results import Result
from retest.text import count


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoreResult(Result):
    value: float
    interval: Interval
    standard_error: float = field(repr=False)
    chance: float
    pvalue: float
    """NaN unless `n_resamples` was given."""
    reason: str = field(repr=False)
    """Why the value is undefined, if it is."""
    n_items: int
    n_measurements: int
    n_singletons: int = field(repr=False)
    n_features: int | None = field(repr=False)
    statistic: Statistic
    """With its automatic parameters filled in."""
    distance: Distance = field(repr=False)
    transform: Transform = field(default=Chain(), repr=False)
    tester: Tester | None = field(repr=False)
    confidence_level: float = field(repr=False)
    interval_method: str = field(repr=False)
    null_distribution: np.ndarray | None = field(repr=False)
    within_sessions: bool = field(repr=False)
    seed: int | None = field(default=None, repr=False)
    items: pd.DataFrame | None = field(default=None, repr=False)
    """Each item's own discriminability, and the value without that item."""
    measurements: pd.DataFrame | None = field(default=None, repr=False)
    """Each measurement's own discriminability, and a flag if it looks wrong."""
    strata: pd.DataFrame | None = field(default=None, repr=False)
    pooled: "ScoreResult | None" = field(default=None, repr=False)
    """The result that ignoring the strata would give."""
    details: Details = field(repr=False)
    """The statistic's own figures and tables, such as each feature's ICCs."""
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...]

    @property
    def definition(self) -> str:
        return self.statistic.definition

    def to_record(self) -> Record:
        rows = [self._row()]
        figures = {
            "value": self.value,
            "interval": list(self.interval),
            "pvalue": self.pvalue,
            "chance": self.chance,
            "standard_error": self.standard_error,
            "n_items": self.n_items,
            "n_measurements": self.n_measurements,
            "n_singletons": self.n_singletons,
            "n_features": self.n_features,
            "title": self.statistic.title,
            "definition": self.definition,
            **({"reason": self.reason} if self.reason else {}),
            **self.details.figures,
        }
        arrays = dict(self.arrays)
        if self.null_distribution is not None:
            arrays["null"] = self.null_distribution[:100_000]
        if self.pooled:
            rows = [
                {"compared": "within strata", **rows[0]},
                {"compared": "pooled", **self.pooled._row()},
            ]
            figures |= {"pooled_value": self.pooled.value, "pooled_pvalue": self.pooled.pvalue}
        tables = {
            "score": pd.DataFrame(rows),
            "strata": self.strata,
            **self.details.tables,
            "items": self.items,
            "measurements": self.measurements,
        }
        return Record(
            "score",
            self._summary(),
            figures,
            {name: table for name, table in tables.items() if table is not None},
            arrays,
            notes=(f"{self.statistic.title} is {self.definition}.", *self.notes),
            methods=self._methods(),
            references=references(
                self.statistic, self.distance, self.transform, self.tester or self.statistic
            ),
        )

    def _row(self) -> dict[str, Any]:
        return {
            "statistic": self.statistic.title,
            "value": self.value,
            "low": self.interval[0],
            "high": self.interval[1],
            "chance": self.chance,
            "pvalue": self.pvalue,
        }

    def _sample(self) -> str:
        features = f", {count(self.n_features, 'feature')} each" if self.n_features else ""
        return f"{self.n_measurements:,} measurements of {self.n_items:,} items{features}"

    def _summary(self) -> str:
        title = self.statistic.title + (" within strata" if self.pooled else "")
        if self.reason:
            return f"{title} is undefined: {self.reason}."
        interval = interval_text(self.interval, self.confidence_level)
        text = f"{title} is {number_text(self.value)} ({interval}), from {self._sample()}."
        level = "chance" if np.isnan(self.chance) else f"the chance level of {self.chance:.3g}"
        if not np.isnan(self.pvalue):
            above = self.pvalue <= round(1 - self.confidence_level, 12)
            verdict = "is above" if above else "cannot be shown to be above"
            text += f" That {verdict} {level} ({p_text(self.pvalue)})."
            null = self.null_distribution
            if not above and null is not None and null.min() < null.max() <= self.value + 1e-11:
                text += " No permutation beat it: a smaller p needs more items or permutations."
        elif not np.isnan(self.chance):
            text += f" Chance is {self.chance:.3g}."
        if self.pooled:
            text += (
                f" Pooled, where differences between strata pass for differences between items, "
                f"it is {number_text(self.pooled.value)} ({p_text(self.pooled.pvalue)})."
            )
        return text

    def _methods(self) -> str:
        text = f"Reliability was measured on {self._sample()}. "
        text += f"{self.statistic.title} is {self.definition}."
        if self.transform.label != "raw":
            text += f" The features were first transformed ({self.transform.label})."
        if self.statistic.needs == "distances":
            text += f" The distance was {self.distance.label}."
        if self.pooled:
            text += (
                " Measurements were compared only within their stratum, and strata were weighted "
                "by their numbers of within-item pairs."
            )
        text += (
            f" The {100 * self.confidence_level:g}% interval is from the {self.interval_method}."
        )
        if self.tester and self.tester.name != "permutation":
            text += f" The p-value is from the test '{self.tester.label}'."
        elif self.null_distribution is not None:
            blocks = ["stratum"] * bool(self.pooled) + ["session"] * self.within_sessions
            within = f" within each {' and '.join(blocks)}" if blocks else ""
            text += (
                f" The p-value is from {len(self.null_distribution):,} random permutations of the "
                f"item labels{within}."
            )
        return text
