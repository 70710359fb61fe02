"""Comparing two versions of the same measurements."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Question, Statistic, Tester
from retest.interfaces.component import references
from retest.interfaces.jackknife import Alternative, Interval, hull
from retest.record import Record
from retest.registry import resolve
from retest.reliability.field import Field
from retest.reliability.forms import forms_among
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    as_distance,
    require_level,
    require_resamples,
    seeded,
)
from retest.reliability.matching import gather
from retest.reliability.permutation import as_tester
from retest.reliability.pipeline import Pipeline
from retest.reliability.wording import estimate_text, number_text, p_text
from retest.results import Result
from retest.text import count, listing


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
            f"{self.statistic.title} is {a} for a and {b} for b, on "
            f"{count(self.n_measurements, 'measurement')}. The difference is "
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


def compare(
    X_a: Any,
    X_b: Any,
    items: Any = None,
    *,
    tester: str | Tester = "paired_jackknife",
    alternative: Alternative = "two-sided",
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> ComparisonResult:
    """Test whether two pipelines are equally reliable; "greater" means that `X_a` is more so.

    Arrays hold the same measurements row for row. DataFrames are matched by index, and compared
    on the rows that both have. `n_resamples` and `rng` are for testers that resample.
    """
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=2)
    question, seed = comparison_question(test, alternative, confidence_level, n_resamples, rng)
    precomputed = as_distance(distance).takes_distances
    shared, notes = gather({"a": X_a, "b": X_b}, items, sessions, strata, clusters, precomputed)
    pair = [Pipeline(name, {"": data}, transform, distance) for name, data in shared.items()]
    rivals = Field(pair, method, confidence_level)
    a, b = rivals.entrants.values()
    names = forms_among([a, b])
    usual = rivals.ask(test, question, "a", "b")
    gaps = [a.jackknife(form) - b.jackknife(form) for form in names[1:]]
    pvalue = float(np.max([usual.pvalue, *(gap.pvalue(alternative) for gap in gaps)]))
    interval = hull(usual.interval, *(gap.interval(confidence_level) for gap in gaps))
    if alternative == "two-sided" and any(gap.value * usual.statistic < 0 for gap in gaps):
        pvalue = 1.0
    if np.isnan([a.interval, b.interval]).any() and not np.isnan(interval).any():
        pvalue, interval = np.nan, Interval(np.nan, np.nan)
    held_out = a.jackknife("held out").value, b.jackknife("held out").value
    return ComparisonResult(
        usual.statistic,
        interval,
        pvalue,
        (a.jackknife().value, b.jackknife().value),
        (a.interval, b.interval),
        held_out if "held out" in names else None,
        rivals.n_items[""],
        rivals.n_measurements[""],
        rivals.settled.get(rivals.title, rivals.statistic),
        test,
        alternative,
        confidence_level,
        usual.null_distribution,
        None if usual.null_distribution is None else seed,
        tuple(rivals.warnings),
        tuple(dict.fromkeys([*notes, *rivals.notes, *usual.notes])),
    )


def comparison_question(
    tester: Tester, alternative: Alternative, level: float, n_resamples: int | None, rng: Seed
) -> tuple[Question, int | None]:
    """The checked settings of a comparison, and its seed."""
    if alternative not in get_args(Alternative):
        raise InputError(
            f"alternative must be one of {listing(get_args(Alternative))}, not {alternative!r}."
        )
    n_resamples = tester.default_resamples if n_resamples is None else n_resamples
    require_resamples(n_resamples)
    require_level(level)
    generator, seed = seeded(rng)
    return Question(generator, n_resamples, alternative, level), seed
