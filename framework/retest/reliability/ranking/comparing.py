"""Comparing two versions of the same measurements."""

from typing import Any, get_args

import numpy as np

from retest.errors import InputError
from retest.inference.jackknife import Alternative, Interval, hull
from retest.interfaces import Question, Statistic, Tester
from retest.registry import resolve
from retest.reliability.checks.forms import forms_among
from retest.reliability.covariates.columns import as_covariates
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
from retest.reliability.pipeline import Pipeline
from retest.reliability.ranking.field import Field
from retest.reliability.scoring.permutation import as_tester
from retest.results.compare import ComparisonResult
from retest.utils.text import listing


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
    runs: Any = None,
    covariates: Any = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> ComparisonResult:
    """Test whether two pipelines are equally reliable.

    Parameters
    ----------
    X_a, X_b, items, ...
        As for `score`. Arrays hold the same measurements row for row. DataFrames are matched by
        index, and compared on the rows that both have.
    alternative : "two-sided", "greater" or "less"
        "greater" means that `X_a` is the more reliable.

    Returns
    -------
    ComparisonResult
        With `difference` (a − b), `interval` and `pvalue`.

    Examples
    --------
    >>> compare([0, 1, 5, 6, 9, 10], [0, 10, 1, 3, 6, 7], list("AABBCC")).difference
    0.375
    """
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=2)
    question, seed = comparison_question(test, alternative, confidence_level, n_resamples, rng)
    labels, given = (items, sessions, strata, clusters, runs), as_covariates(covariates)
    both = {"a": X_a, "b": X_b}
    shared, notes, _ = gather(both, labels, as_distance(distance), options, given, method)
    pair = [
        Pipeline(name, {"": data}, transform, distance, covariates=tuple(given))
        for name, data in shared.items()
    ]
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
        tuple(dict.fromkeys(rivals.warnings)),
        tuple(dict.fromkeys([*notes, *rivals.notes, *usual.notes])),
        tuple(given),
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
