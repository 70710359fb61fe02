"""Scoring one set of repeated measurements."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retest.interfaces import Dataset, Details, Estimate, Question, Statistic, Tester
from retest.registry import component, resolve
from retest.reliability.diagnostics import Diagnosis, diagnose
from retest.reliability.forms import entrant, fair_to_sessions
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
from retest.reliability.permutation import as_tester, run_test
from retest.reliability.scales import check_scales
from retest.reliability.score_result import ScoreResult, Shift
from retest.reliability.sessions import session_shift
from retest.text import count, listing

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
    confidence_level: float = 0.95,
    n_resamples: int = 0,
    rng: Seed = None,
    tester: str | Tester = "permutation",
) -> ScoreResult:
    """How reliably the measurements tell their items apart, with an interval over items.

    `X` has a row per measurement: an array, a DataFrame, a sparse matrix, or strings. `items`,
    `sessions` and `strata` have a label per row, or name columns of a DataFrame. With `strata`,
    measurements are compared only within a stratum, and `clusters` groups related items.
    `distance` may be a function of two rows, or "precomputed"; `transform` may be a list. With
    `n_resamples`, a test against chance is added.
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
    )
    method = fair_to_sessions(method, [data.within_sessions])
    warning = check_scales(data, method) if transform is None else ""
    result = _scored(data, method, test, question)
    estimate, shift = data.estimate(method), _shift(data, method, confidence_level)
    diagnosis = _diagnosis(data, method)
    result = replace(
        result,
        transform=as_transform(transform),
        shift=shift,
        warning=warning,
        seed=seed if n_resamples else None,
        items=_item_table(estimate, diagnosis),
        measurements=diagnosis.measurements if diagnosis else None,
        arrays=diagnosis.arrays if diagnosis else {},
        notes=(*data.measurements.notes, *_design_notes(data, diagnosis), *result.notes),
    )
    if data.measurements.strata is None:
        return result
    table, whole = _strata_table(estimate), data.with_strata(None)
    del data, estimate  # large matrices go before the next are made
    return replace(result, strata=table, pooled=_scored(whole, method, test, question))


def _scored(data: Dataset, method: Statistic, tester: Tester, question: Question) -> ScoreResult:
    # The test comes first: it may refuse, and the rest reuses what it computes.
    outcome = run_test(tester, method, data, question) if question.n_resamples else None
    estimate, level, about = data.estimate(method), question.confidence_level, data.measurements
    null = None if outcome is None else outcome.null_distribution
    details, jackknife = _details(estimate, level, about.feature_names), estimate.jackknife
    found, own = entrant(data, method, level), estimate.own_interval(level)
    others = [name for name in found.forms if name != "usual"]
    has_features = about.values.ndim == 2 and not data.distance.takes_distances
    return ScoreResult(
        value=jackknife.value,
        interval=found.interval,
        other_forms={name: (found.forms[name].value, found.intervals[name]) for name in others},
        tested_value=estimate.value,
        standard_error=jackknife.standard_error,
        chance=_chance(data, estimate, null),
        pvalue=np.nan if outcome is None else outcome.pvalue,
        reason=estimate.reason,
        n_items=estimate.design.n_items,
        n_measurements=len(estimate.design),
        n_singletons=int(np.sum(estimate.design.sizes == 1)),
        n_features=about.values.shape[1] if has_features else None,
        statistic=estimate.statistic,
        distance=data.distance,
        tester=None if outcome is None else tester,
        confidence_level=level,
        interval_method=own.method if own else f"leave-one-{jackknife.unit}-out jackknife",
        null_distribution=null,
        within_sessions=estimate.within_sessions,
        means_removed=data.within_sessions,
        source=about.source,
        details=details,
        notes=(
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
    found = None if data.within_sessions else session_shift(data)
    if found is None:
        return None
    pvalue, fair = found.pvalue, method.within_sessions()
    shown = pvalue <= round(1 - confidence_level, 12)
    unshifted = (
        data.estimate(fair)
        if shown and fair and not data.estimate(method).statistic.uses_sessions
        else None
    )
    return Shift(found.share, pvalue, shown, unshifted.value if unshifted else np.nan)


def _details(estimate: Estimate, level: float, feature_names: np.ndarray | None) -> Details:
    """The statistic's own report; with strata, the tables and notes of each."""
    each = {part.name: part.prepared.details(level, feature_names) for part in estimate.parts}
    first = next(iter(each.values()))
    if len(each) == 1:
        return first
    tables = {
        table: pd.concat(own.tables[table].assign(stratum=name) for name, own in each.items())
        for table in first.tables
    }
    notes = [f"Stratum '{name}': {note}" for name, own in each.items() for note in own.notes]
    return Details(tables=tables, notes=tuple(notes))


def _diagnosis(data: Dataset, method: Statistic) -> Diagnosis | None:
    estimate = data.estimate(method)
    if method.name != "discriminability" or method.uses_sessions:
        if len(data.design) > MOST_DIAGNOSED:
            return None
        estimate = data.estimate(component("statistic", "discriminability"))
    return diagnose(data, estimate)


def _item_table(estimate: Estimate, diagnosis: Diagnosis | None) -> pd.DataFrame:
    design, jackknife = estimate.design, estimate.jackknife
    table = pd.DataFrame({"item": design.item_names, "n_measurements": design.sizes})
    if diagnosis:
        scores = diagnosis.measurements["discriminability"].iloc[estimate.rows]
        table["discriminability"] = scores.groupby(design.items).mean().to_numpy()
    by_unit = jackknife.unit != "measurement"
    table["value_without"] = jackknife.replicates[design.unit_of_item] if by_unit else np.nan
    return table


def _strata_table(estimate: Estimate) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "stratum": part.name,
            "value": part.prepared.value,
            "n_items": part.prepared.design.n_items,
            "n_measurements": len(part.rows),
        }
        for part in estimate.parts
    )


def _design_notes(data: Dataset, diagnosis: Diagnosis | None) -> list[str]:
    design, strata, notes = data.design, data.measurements.strata, []
    if len(once := design.item_names[design.sizes == 1]):
        notes.append(f"{count(len(once), 'item')} had no repeat: {listing(once)}.")
    if len(repeats := np.unique(design.sizes[design.sizes > 1])) > 1:
        notes.append(f"Unbalanced: repeated items have {repeats[0]} to {repeats[-1]} measurements.")
    if strata is not None:
        spread = pd.Series(strata).groupby(design.items).nunique().to_numpy() > 1
        if spread.any():
            notes.append(
                f"Repeats in different strata were not compared, which affects "
                f"{count(int(spread.sum()), 'item')}: {listing(design.item_names[spread])}."
            )
    if data.within_sessions:
        notes.append(
            "Removing session means makes measurements of different sessions look alike, so a "
            "value that compares them is raised even on noise."
        )
    if diagnosis is None:
        notes.append(
            f"Above {MOST_DIAGNOSED:,} measurements, only the statistic 'discriminability' looks "
            "for mislabelled or broken ones."
        )
    elif len(flagged := diagnosis.measurements[diagnosis.measurements["flag"] != ""]):
        worst = flagged.sort_values("discriminability", kind="stable").head(5)
        named = "; ".join(
            f"item '{row.item}' at {row.source} ({row.flag}{': ' * bool(row.detail)}{row.detail})"
            for row in worst.itertuples()
        )
        more = "; and more in the table of measurements" * (len(flagged) > len(worst))
        notes.append(f"Check {count(len(flagged), 'measurement')}, all kept: {named}{more}.")
    return notes
