"""Scoring one set of repeated measurements."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retest.interfaces import Dataset, Design, Estimate, Question, Statistic, Tester
from retest.registry import component, resolve
from retest.reliability.checks.forms import entrant, fair_to_sessions, scale_name
from retest.reliability.checks.scales import check_scales
from retest.reliability.checks.sessions import one_session, session_shift
from retest.reliability.features.details import details_of
from retest.reliability.features.request import FeatureRequest, wants_distances
from retest.reliability.inputs import (
    DistanceLike,
    Seed,
    TransformLike,
    as_transform,
    dataset,
    require_level,
    require_resamples,
    seeded,
)
from retest.reliability.scoring.diagnostics import Diagnosis, diagnose
from retest.reliability.scoring.permutation import as_tester
from retest.results.score import ScoreResult, Shift

MOST_DIAGNOSED = 5000  # beyond this, a second statistic's pass over all pairs is not worth it
_DRAWS_FOR_CHANCE = 100


def score(
    X: Any,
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
    confidence_level: float = 0.95,
    n_resamples: int = 0,
    rng: Seed = None,
    tester: str | Tester = "permutation",
    atlas: Any = None,
    keep: float | None = None,
    agreement: bool | None = None,
    **options: Any,
) -> ScoreResult:
    """How reliably the measurements tell their items apart, with an interval over items.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix, strings or Measurements
        A row per measurement.
    items, sessions, strata, clusters : a label per row, or the name of a DataFrame's column
        Measurements are compared only within a stratum. A cluster is a group of related items.
    runs : the same
        What tells an item's measurements in one session apart. They do not count as repeats.
    covariates : names of a DataFrame's columns, or a table with a row per measurement
        Their linear effect is taken out of each feature, after the transform. Text is groups.
    statistic, distance, transform, tester : a component, or its name
        `distance` may be a function of two rows, or "precomputed". `transform` may be a list.
    n_resamples, rng
        The permutations of the test against chance, and their seed.
    atlas : a path, an image of labels, a dict or Series of groups, or a label per feature
        Also score each region, network or group, in `regions`.
    keep : float
        List in `kept` the features whose interval starts here or above.
    agreement : bool
        Whether to give the SEM, bias and limits of agreement. By default, for few features.
    **options
        `exclude` and `missing`; for a DataFrame that holds its labels, any option of a table.

    Returns
    -------
    ScoreResult
        With `value`, `interval`, `chance`, `pvalue`, and the tables `items` and `measurements`.
        The ICC also gives `maps`, in the input's own shape.

    Examples
    --------
    >>> score([0, 10, 1, 3, 6, 7], list("AABBCC")).value
    0.625
    """
    method, test = resolve("statistic", statistic), as_tester(tester, n_datasets=1)
    require_level(confidence_level)
    require_resamples(n_resamples, least=0)
    generator, seed = seeded(rng)
    question = Question(generator, n_resamples, "greater", confidence_level)
    data = dataset(
        X,
        items,
        distance=distance,
        transform=transform,
        sessions=sessions,
        strata=strata,
        clusters=clusters,
        runs=runs,
        covariates=covariates,
        statistic=method,
        options=options,
    )
    method = fair_to_sessions(method, [data.within_sessions])
    scales = check_scales(data, method) if transform is None else ""
    warning = " ".join(filter(None, [one_session(data), scales]))
    request = FeatureRequest.of(data, method, atlas, keep, agreement)
    result = _scored(data, method, test, question)
    estimate, shift = data.estimate(method), _shift(data, method, confidence_level)
    diagnosis = _diagnosis(data, method)
    result = replace(
        result,
        transform=as_transform(transform),
        shift=shift,
        split_items=_split_items(data),
        scale=scale_name(result.statistic, data.distance, data.covariates),
        warning=warning,
        seed=seed if n_resamples else None,
        items=_item_table(estimate, data.design, diagnosis),
        measurements=diagnosis.measurements if diagnosis else None,
        arrays=diagnosis.arrays if diagnosis else {},
        data_notes=(*data.measurements.notes, *result.data_notes),
    )
    result = request.answered(result, data)
    if data.measurements.strata is None:
        return result
    table, whole = _strata_table(estimate), data.with_strata(None)
    del data, estimate  # large matrices go before the next are made
    return replace(result, strata=table, pooled=_scored(whole, method, test, question))


def _scored(data: Dataset, method: Statistic, tester: Tester, question: Question) -> ScoreResult:
    # The test comes first: the rest reuses what it computes.
    outcome = tester(method, [data], question) if question.n_resamples else None
    estimate, level, about = data.estimate(method), question.confidence_level, data.measurements
    null = None if outcome is None else outcome.null_distribution
    details, jackknife = details_of(estimate, level, about.space), estimate.jackknife
    found, own = entrant(data, method, level), estimate.own_interval(level)
    others = [name for name in found.forms if name != "usual"]
    has_features = about.values.ndim == 2 and not data.distance.takes_distances
    return ScoreResult(
        value=jackknife.value,
        interval=found.interval,
        other_forms={name: (found.forms[name].value, found.intervals[name]) for name in others},
        tested_value=estimate.tested if outcome else estimate.value,
        standard_error=jackknife.standard_error,
        chance=_chance(data, estimate, null),
        pvalue=np.nan if outcome is None else outcome.pvalue,
        reason=estimate.reason,
        n_items=estimate.design.n_items,
        n_measurements=estimate.n_measurements,
        n_singletons=int(np.sum(estimate.design.sizes == 1)),
        n_features=about.values.shape[1] if has_features else None,
        statistic=estimate.statistic,
        distance=data.distance,
        tester=None if outcome is None else tester,
        test_method="" if outcome is None else outcome.method,
        confidence_level=level,
        interval_method=own.method if own else f"leave-one-{jackknife.unit}-out jackknife",
        null_distribution=null,
        means_removed=data.within_sessions,
        covariates=data.covariates,
        source=about.source or None,
        details=details,
        data_notes=(
            *estimate.notes,
            *details.notes,
            *estimate.caveats,
            *(() if outcome is None else outcome.notes),
        ),
    )


def _chance(data: Dataset, estimate: Estimate, null: np.ndarray | None) -> float:
    """The formula's level, unless there is none or the sessions move it."""
    chance = estimate.chance
    moved = estimate.within_sessions and not estimate.statistic.uses_sessions
    if (
        null is None
        and moved
        and estimate.statistic.needs == "distances"
        and data.distances.is_held
    ):
        null = estimate.null(_DRAWS_FOR_CHANCE, np.random.default_rng(0))
    if null is None or not np.isfinite(null).all():
        return np.nan if moved and data.within_sessions else chance
    if np.isnan(chance) or (moved and abs(null.mean() - chance) > null.std() and len(null) > 20):
        return float(null.mean())
    return chance


def _shift(data: Dataset, method: Statistic, confidence_level: float) -> Shift | None:
    found = (
        None if data.within_sessions or not wants_distances(data, method) else session_shift(data)
    )
    if found is None:
        return None
    pvalue, fair = found.pvalue, method.within_sessions()
    # An adjusted shift holds the error of the slopes, so the measurements must show one too.
    if data.unadjusted is not None and (measured := session_shift(data.unadjusted)):
        pvalue = max(pvalue, measured.pvalue)
    shown = pvalue <= round(1 - confidence_level, 12)
    unshifted = (
        data.estimate(fair)
        if shown and fair and not data.estimate(method).statistic.uses_sessions
        else None
    )
    return Shift(found.share, pvalue, shown, unshifted.value if unshifted else np.nan)


def _diagnosis(data: Dataset, method: Statistic) -> Diagnosis | None:
    if method.takes_categories:
        return None
    estimate = data.estimate(method)
    if not method.screens or method.uses_sessions:
        if len(data.design) > MOST_DIAGNOSED or not wants_distances(data, method):
            return None
        estimate = data.estimate(component("statistic", "discriminability"))
    return diagnose(data, estimate)


def _item_table(estimate: Estimate, whole: Design, diagnosis: Diagnosis | None) -> pd.DataFrame:
    design, jackknife = estimate.design, estimate.jackknife
    table: dict[str, Any] = {"item": design.item_names, "n_measurements": design.sizes}
    if diagnosis:
        used = np.concatenate([part.measured for part in estimate.parts])
        scores = diagnosis.measurements["discriminability"].to_numpy()[used]
        items, known = whole.items[used], ~np.isnan(scores)
        with np.errstate(invalid="ignore"):
            means = np.bincount(items, np.where(known, scores, 0)) / np.bincount(items, known)
        first_rows = estimate.rows[np.unique(design.items, return_index=True)[1]]
        table["discriminability"] = means[whole.items[first_rows]]
    by_unit = jackknife.unit != "measurement"
    table["value_without"] = jackknife.replicates[design.unit_of_item] if by_unit else np.nan
    return pd.DataFrame(table)


def _strata_table(estimate: Estimate) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "stratum": part.name,
            "value": part.prepared.value,
            "n_items": part.prepared.design.n_items,
            "n_measurements": len(part.measured),
        }
        for part in estimate.parts
    )


def _split_items(data: Dataset) -> np.ndarray:
    design, strata = data.design, data.measurements.strata
    if strata is None:
        return design.item_names[:0]
    return design.item_names[pd.Series(strata).groupby(design.items).nunique().to_numpy() > 1]
