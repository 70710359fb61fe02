"""Comparing two versions of the same measurements."""

from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Question, Statistic, Tester
from retest.interfaces.component import references
from retest.interfaces.jackknife import Alternative, Interval
from retest.record import Record
from retest.registry import resolve
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    as_distance,
    dataset,
    require_level,
    require_resamples,
    seeded,
)
from retest.reliability.matching import gather
from retest.reliability.permutation import as_tester
from retest.reliability.wording import interval_text, number_text, p_text, unit_notes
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
    n_items: int
    n_measurements: int
    statistic: Statistic
    tester: Tester
    alternative: Alternative
    confidence_level: float = field(repr=False)
    null_distribution: np.ndarray | None = field(repr=False)
    seed: int | None = field(repr=False)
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
        return Record(
            "compare",
            f"{self.statistic.title} is {number_text(self.values[0])} for a and "
            f"{number_text(self.values[1])} for b, on {count(self.n_measurements, 'measurement')}. "
            f"The difference is {number_text(self.difference)} "
            f"({interval_text(self.interval, self.confidence_level)}; {p_text(self.pvalue)}, "
            f"{self.alternative}, {self.tester.label}).",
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
    transform: TransformLike = "raw",
    sessions: Any = None,
    strata: Any = None,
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
    shared, notes = gather({"a": X_a, "b": X_b}, items, sessions, strata, precomputed)
    pair = [dataset(data, distance=distance, transform=transform) for data in shared.values()]
    outcome = test(method, pair, question)
    a, b = (data.estimate(method) for data in pair)
    notes += [*a.notes, *b.notes, *outcome.notes, *unit_notes(method)]
    notes += [f"{n} is undefined: {e.reason}." for n, e in (("a", a), ("b", b)) if e.reason]
    return ComparisonResult(
        outcome.statistic,
        Interval(*outcome.interval),
        outcome.pvalue,
        (a.value, b.value),
        (a.jackknife.interval(confidence_level), b.jackknife.interval(confidence_level)),
        a.design.n_items,
        len(a.design),
        a.statistic if a.statistic.label == b.statistic.label else method,
        test,
        alternative,
        confidence_level,
        outcome.null_distribution,
        None if outcome.null_distribution is None else seed,
        tuple(dict.fromkeys(notes)),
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
