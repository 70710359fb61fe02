"""Ranking pipelines from their measurements, in one study or several."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from warnings import warn

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError
from retest.interfaces import Dataset, Jackknife, Statistic, Tester
from retest.interfaces.component import references
from retest.measurements import Measurements
from retest.progress import progress
from retest.registry import resolve
from retest.reliability.comparing import comparison_question
from retest.reliability.inputs import DistanceLike, Seed, TransformLike, as_distance, dataset
from retest.reliability.matching import gather
from retest.reliability.permutation import as_tester
from retest.reliability.rank_result import RankResult, ranking_table
from retest.reliability.wording import unit_notes
from retest.text import count, listing


@dataclass(frozen=True, eq=False)
class Pipeline:
    """One candidate of a ranking."""

    name: str
    studies: Mapping[str, Measurements]
    """Its measurements in each study, row for row those of the other pipelines: see `match`."""
    transform: TransformLike = "raw"
    distance: DistanceLike = "euclidean"
    stages: Mapping[str, str] = field(default_factory=dict)
    """The option that it takes at each stage."""

    def dataset(self, study: str) -> Dataset:
        return dataset(self.studies[study], transform=self.transform, distance=self.distance)


def rank(
    pipelines: Mapping[Any, Any],
    items: Any = None,
    *,
    statistic: str | Statistic = "discriminability",
    distance: DistanceLike = "euclidean",
    transform: TransformLike = "raw",
    sessions: Any = None,
    strata: Any = None,
    tester: str | Tester = "paired_jackknife",
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Pipelines from best to worst: pipeline, value, low, high, pvalue, tied_with_best.

    Arrays hold the same measurements row for row. DataFrames are matched by index. If the labels
    are column names or mappings by pipeline, measurements are matched by item and session. Only
    those that all share are used, with a warning if some are not. `.attrs["notes"]` has the notes.
    """
    if not isinstance(pipelines, Mapping) or not pipelines:
        raise InputError("Give the pipelines as a mapping from name to data: {'name': X, ...}.")
    precomputed = as_distance(distance).takes_distances
    shared, notes = gather(pipelines, items, sessions, strata, precomputed)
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
    table = result.table.drop(columns=["difference", "rank"])
    table.attrs = {"notes": [*notes, *result.notes], **result.counts}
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
    by_name, studies = {p.name: p for p in pipelines}, list(pipelines[0].studies)
    if len(by_name) < len(pipelines):
        raise InputError(f"Some pipelines are the same: {listing(p.name for p in pipelines)}.")
    resamples = test.name != "paired_jackknife"
    if resamples and len(studies) > 1:
        raise NotApplicableError(
            f"The tester '{test.name}' compares within one study. Use 'paired_jackknife'."
        )
    notes, sizes, n_rows, settled = unit_notes(method), {}, {}, set()
    jackknives: dict[str, list[Jackknife]] = {name: [] for name in by_name}
    for pipeline, study in progress([(p, s) for p in pipelines for s in studies], "Pipelines"):
        where = f"Pipeline '{pipeline.name}'" + (f" in '{study}'" if study else "")
        try:
            estimate = pipeline.dataset(study).estimate(method)
        except InputError as error:
            raise type(error)(f"{where}: {error}") from None
        settled.add(estimate.statistic.label)
        jackknives[pipeline.name].append(estimate.jackknife)
        sizes[study], n_rows[study] = estimate.design.n_items, len(estimate.design)
        notes += [*estimate.notes, *estimate.jackknife.caveats]
        if once := int(np.sum(estimate.design.sizes == 1)):
            notes.append(f"{count(once, 'item')}{f' of {study}' if study else ''} had no repeat.")
        if estimate.reason:
            notes.append(f"{where} is not ranked, since its value is undefined: {estimate.reason}.")

    def against(best: str, other: str) -> float:
        pair = [by_name[name].dataset(studies[0]) for name in (best, other)]
        fresh = question if seed is None else replace(question, rng=np.random.default_rng(seed))
        outcome = test(method, pair, fresh)
        notes.extend(outcome.notes)
        return outcome.pvalue

    weights = pd.Series(sizes)
    pooled = {name: _weighted(each, weights.to_numpy()) for name, each in jackknives.items()}
    table = ranking_table(pooled, confidence_level, against if resamples else None)
    named = estimate.statistic if len(settled) == 1 else method
    methods = "Pipelines were scored on the measurements that all share. "
    methods += f"{named.title} is {named.definition}."
    if pipelines[0].studies[studies[0]].strata is not None:
        methods += " Measurements were compared only within their stratum."
    if len(studies) > 1:
        methods += " Studies were weighted by their numbers of items, and are taken as fixed."
    methods += f" Intervals are from the leave-one-{estimate.jackknife.unit}-out jackknife, and "
    methods += (
        f"p-values from the test '{test.label}'."
        if resamples
        else "p-values from its paired t test."
    )
    return RankResult(
        table=table,
        by_study=pd.DataFrame(
            [[j.value for j in each] for each in jackknives.values()], list(by_name), studies
        ),
        weights=weights,
        stages=pd.DataFrame([dict(p.stages) for p in pipelines], list(by_name)),
        title=named.title,
        confidence_level=confidence_level,
        counts={"n_items": sum(sizes.values()), "n_measurements": sum(n_rows.values())},
        notes=tuple(dict.fromkeys(notes)),
        methods=methods,
        references=references(method, test),
    )


def _weighted(studies: list[Jackknife], weights: np.ndarray) -> Jackknife:
    """The weighted mean of independent studies, with Satterthwaite's degrees of freedom."""
    if len(studies) == 1:
        return studies[0]
    shares = weights / weights.sum()
    value = float(np.average([study.value for study in studies], weights=weights))
    replicates, groups, start = [], [], 0
    for share, study in zip(shares, studies, strict=True):
        replicates.append(value + share * (study.replicates - study.value))
        own = np.zeros(len(study.replicates), int) if study.groups is None else study.groups
        groups.append(start + own)
        start += own.max() + 1
    # A study's variance is taken as inversely proportional to its number of items.
    df = 1 / np.sum(shares**2 / [max(study.df, 1) for study in studies])
    first = studies[0]
    return Jackknife(
        value, np.concatenate(replicates), first.unit, df, first.bounds, np.concatenate(groups)
    )
