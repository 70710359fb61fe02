"""Ranking pipelines from their measurements, in one study or several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Statistic, Tester
from retest.interfaces.component import references
from retest.measurements import Measurements
from retest.registry import resolve
from retest.reliability.comparing import comparison_question
from retest.reliability.field import Field
from retest.reliability.forms import scale_name
from retest.reliability.inputs import DistanceLike, Seed, TransformLike, as_distance
from retest.reliability.matching import gather
from retest.reliability.permutation import as_tester
from retest.reliability.pipeline import Pipeline
from retest.reliability.rank_result import RankResult
from retest.reliability.standings import standings


def rank(
    pipelines: Mapping[Any, Any],
    items: Any = None,
    *,
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = None,
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    tester: str | Tester = "paired_jackknife",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Pipelines from best to worst: pipeline, value, low, high, pvalue, tied_with_best, and more.

    Arrays hold the same measurements row for row. DataFrames are matched by index. If the labels
    are column names or mappings by pipeline, measurements are matched by item and session. Only
    those that all share are used, with a warning if some are not. `.attrs["notes"]` has the notes.
    """
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise InputError("Give the pipelines as a mapping from name to data: {'name': X, ...}.")
    precomputed = as_distance(distance).takes_distances
    shared, notes = gather(pipelines, items, sessions, strata, clusters, precomputed)
    if any(len(shared[name].items) < _length(X) for name, X in pipelines.items()):
        warn(" ".join(notes), stacklevel=2)
    result = rank_pipelines(
        [Pipeline(name, {"": data}, transform, distance) for name, data in shared.items()],
        statistic=statistic,
        tester=tester,
        confidence_level=confidence_level,
        n_resamples=n_resamples,
        rng=rng,
    )
    for warning in result.warnings:
        warn(warning, stacklevel=2)
    table = result.table.drop(columns="rank")
    table.attrs = {"notes": [*notes, *result.warnings, *result.notes], **result.counts}
    return table


def _length(X: Any) -> int:
    return len(X.items) if isinstance(X, Measurements) else np.shape(X)[0]


def rank_pipelines(
    pipelines: Sequence[Pipeline],
    *,
    statistic: str | Statistic = "discriminability",
    tester: str | Tester = "paired_jackknife",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> RankResult:
    """Rank by the mean over studies, weighted by their numbers of items, with stage effects."""
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=2)
    question, seed = comparison_question(test, "two-sided", confidence_level, n_resamples, rng)
    field = Field(pipelines, method, confidence_level)

    def pvalue(better: str, worse: str) -> float:
        fresh = question if seed is None else replace(question, rng=np.random.default_rng(seed))
        outcome = field.ask(test, fresh, better, worse)
        field.notes += outcome.notes
        return outcome.pvalue

    table = standings(field.entrants, confidence_level, pvalue)
    methods = "Pipelines were scored on the measurements that all share. "
    methods += " ".join(f"{title} is {own.definition}." for title, own in field.settled.items())
    if pipelines[0].studies[field.studies[0]].strata is not None:
        methods += " Measurements were compared only within their stratum."
    if len(field.studies) > 1:
        methods += " Studies were weighted by their numbers of items, and are taken as fixed."
    unit = field.entrants[pipelines[0].name].jackknife().unit
    methods += f" Intervals are from the leave-one-{unit}-out jackknife,"
    methods += f" and p-values from the test '{test.label}'."
    values = [[study.jackknife().value for study in own] for own in field.by_study.values()]
    distance = as_distance(pipelines[0].distance)
    return RankResult(
        table=table,
        entrants=field.entrants,
        by_study=pd.DataFrame(values, list(field.pipelines), field.studies),
        weights=field.weights,
        stages=pd.DataFrame([dict(p.stages) for p in pipelines], list(field.pipelines)),
        title=field.title,
        scale=" or ".join(scale_name(own, distance) for own in field.settled.values()),
        confidence_level=confidence_level,
        counts={
            "n_items": sum(field.n_items.values()),
            "n_measurements": sum(field.n_measurements.values()),
        },
        warnings=tuple(dict.fromkeys(field.warnings)),
        notes=tuple(dict.fromkeys(field.notes)),
        methods=methods,
        references=references(method, test),
    )
