"""The result of `compare`, and its words."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from retest.inference.jackknife import Alternative, Interval
from retest.interfaces import Statistic, Tester
from retest.results.adjusted import adjusted_title
from retest.results.phrases import estimate_text, number_text, p_text
from retest.results.record import Record
from retest.results.result import Result
from retest.utils.citations import references
from retest.utils.text import count


@dataclass(frozen=True, eq=False)
class ComparisonResult(Result):
    difference: float
    """The first pipeline's value minus the second's."""
    interval: Interval
    pvalue: float
    values: tuple[float, float]
    intervals: tuple[Interval, Interval] = field(repr=False)
    held_out: tuple[float, float] | None = field(repr=False)
    """If anything was fitted to the data: the values with each item left out of the fit."""
    n_items: int
    n_measurements: int
    statistic: Statistic
    tester: Tester
    alternative: Alternative
    confidence_level: float = field(repr=False)
    null_distribution: np.ndarray | None = field(repr=False)
    seed: int | None = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    notes: tuple[str, ...]
    covariates: tuple[str, ...] = ()

    def to_record(self) -> Record:
        low, high = np.transpose([*self.intervals, self.interval])
        table = pd.DataFrame(
            {
                "pipeline": ["a", "b", "a − b"],
                "value": [*self.values, self.difference],
                "low": low,
                "high": high,
                "pvalue": [np.nan, np.nan, self.pvalue],
            }
        )
        a, b = map(number_text, self.values, self.intervals)
        sentences = [
            f"{adjusted_title(self.statistic.title, self.covariates)} is {a} for a and {b} for b, "
            f"on {count(self.n_measurements, 'measurement')}. The difference is "
            f"{estimate_text(self.difference, self.interval, self.confidence_level)}; "
            f"{p_text(self.pvalue)}, {self.alternative}, {self.tester.label}."
        ]
        if self.held_out:
            table["held_out"] = [*self.held_out, self.held_out[0] - self.held_out[1]]
            a, b = map(number_text, self.held_out, self.intervals)
            sentences.append(f"With each item left out of the fit, the values are {a} and {b}.")
        return Record(
            "compare",
            " ".join([*sentences, *self.warnings]),
            {
                "difference": self.difference,
                "interval": list(self.interval),
                "pvalue": self.pvalue,
                "title": self.statistic.title,
            },
            {"comparison": table},
            notes=self.notes,
            references=references(self.statistic, self.tester),
        )
