"""Ranking pipelines from their measurements, in one study or several."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from retest.errors import InputError
from retest.interfaces import Statistic, Tester
from retest.registry import resolve
from retest.reliability.checks.forms import scale_name
from retest.reliability.covariates.columns import as_covariates
from retest.reliability.inputs import DistanceLike, Seed, TransformLike, as_distance
from retest.reliability.matching import gather
from retest.reliability.pipeline import Pipeline
from retest.reliability.ranking.comparing import comparison_question
from retest.reliability.ranking.field import Field
from retest.reliability.ranking.stages import stage_effects
from retest.reliability.ranking.standings import standings
from retest.reliability.scoring.permutation import as_tester
from retest.results.rank import RankResult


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
    runs: Any = None,
    covariates: Any = None,
    tester: str | Tester = "paired_jackknife",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
    **options: Any,
) -> pd.DataFrame:
    """Pipelines from best to worst, with the set that cannot be told from the best.

    Parameters
    ----------
    pipelines : mapping from name to data
        Matched as in `compare`; or by item and session, if those are column names or mappings by
        pipeline. Only measurements that all share are used, with a warning if some are not.
    items, ...
        As for `score`.

    Returns
    -------
    DataFrame
        pipeline, value, low, high, pvalue, tied_with_best, adjusted, and the difference from the
        best with its interval. `.attrs["notes"]` has the notes.

    Examples
    --------
    >>> versions = {"noisy": [0, 10, 1, 3, 6, 7], "clean": [0, 1, 5, 6, 9, 10]}
    >>> list(rank(versions, list("AABBCC"))["pipeline"])
    ['clean', 'noisy']
    """
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise InputError("Give the pipelines as a mapping from name to data: {'name': X, ...}.")
    labels, given = (items, sessions, strata, clusters, runs), as_covariates(covariates)
    method, metric = resolve("statistic", statistic), as_distance(distance)
    shared, notes, some_are_lost = gather(pipelines, labels, metric, options, given, method)
    if some_are_lost:
        warn(" ".join(notes), stacklevel=2)
    result = rank_pipelines(
        [
            Pipeline(name, {"": data}, transform, distance, covariates=tuple(given))
            for name, data in shared.items()
        ],
        statistic=method,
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


def rank_pipelines(
    pipelines: Sequence[Pipeline],
    *,
    statistic: str | Statistic = "discriminability",
    tester: str | Tester = "paired_jackknife",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> RankResult:
    """Rank by the mean over studies, weighted by their numbers of items, with stage effects.

    Parameters
    ----------
    pipelines : sequence of Pipeline
    statistic, ...
        As for `compare`.

    Returns
    -------
    RankResult
        With `table`, as `rank` gives it, and `stage_effects()`.

    Examples
    --------
    >>> from retest.reliability import dataset
    >>> studies = {"": dataset([1, 2, 4, 9, 30, 70], list("AABBCC")).measurements}
    >>> rank_pipelines([Pipeline(t, studies, t) for t in ("raw", "log")]).table["pipeline"][0]
    'log'
    """
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=2)
    question, seed = comparison_question(test, "two-sided", confidence_level, n_resamples, rng)
    field = Field(pipelines, method, confidence_level)

    def pvalue(better: str, worse: str) -> float:
        fresh = question if seed is None else replace(question, rng=np.random.default_rng(seed))
        outcome = field.ask(test, fresh, better, worse)
        field.notes += outcome.notes
        return outcome.pvalue

    table = standings(field.entrants, confidence_level, pvalue)
    stages = pd.DataFrame([dict(p.stages) for p in pipelines], list(field.pipelines))
    values = [[study.jackknife().value for study in own] for own in field.by_study.values()]
    distance = as_distance(pipelines[0].distance)
    return RankResult(
        table=table,
        effects=stage_effects(field.entrants, stages, confidence_level),
        by_study=pd.DataFrame(values, list(field.pipelines), field.studies),
        weights=field.weights,
        stages=stages,
        title=field.title,
        scale=" or ".join(
            scale_name(own, distance, pipelines[0].covariates) for own in field.settled.values()
        ),
        confidence_level=confidence_level,
        counts={
            "n_items": sum(field.n_items.values()),
            "n_measurements": sum(field.n_measurements.values()),
        },
        warnings=tuple(dict.fromkeys(field.warnings)),
        notes=tuple(dict.fromkeys(field.notes)),
        statistics=tuple(field.settled.values()),
        tester=test,
        unit=field.entrants[pipelines[0].name].jackknife().unit,
        stratified=pipelines[0].studies[field.studies[0]].strata is not None,
        covariates=pipelines[0].covariates,
        has_runs=field.has_runs,
    )
