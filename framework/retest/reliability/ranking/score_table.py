"""Ranking pipelines from a table of scores that were computed elsewhere."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retest.data.design import effective_number
from retest.errors import InputError
from retest.interfaces import Jackknife
from retest.reliability.checks.forms import Entrant
from retest.reliability.inputs import require_level
from retest.reliability.ranking.stages import stage_effects
from retest.reliability.ranking.standings import standings
from retest.results.rank import RankResult
from retest.utils.text import listing


def rank_scores(
    table: pd.DataFrame,
    *,
    value: str,
    stages: Sequence[str] = (),
    pipeline: str | None = None,
    study: str | None = None,
    weight: str | None = None,
    confidence_level: float = 0.95,
) -> RankResult:
    """Rank finished scores by their weighted mean over the studies that have every pipeline.

    Parameters
    ----------
    table : DataFrame
        A row per pipeline and study. Higher is better.
    value, stages, pipeline, study, weight : names of its columns
        A pipeline is named by `pipeline`, or else by its options in `stages`.

    Returns
    -------
    RankResult
        Its intervals and tests leave out one study at a time.

    Examples
    --------
    >>> table = pd.DataFrame({"name": list("abab"), "site": [1, 1, 2, 2], "d": [5, 8, 6, 7]})
    >>> rank_scores(table, value="d", pipeline="name", study="site").table["pipeline"][0]
    'b'
    """
    require_level(confidence_level)
    stages = list(stages)
    if not (pipeline or stages):
        raise InputError("Say which columns name the pipeline, with pipeline= or stages=.")
    labels = [name for name in (*stages, pipeline, study) if name]
    if absent := [name for name in (value, weight, *labels) if name and name not in table]:
        raise InputError(
            f"There is no column {listing(absent)}, only {listing(table.columns, 30)}."
        )
    text = table[list(dict.fromkeys(labels))].astype("string").fillna("").astype(str)
    if len(blank := table.index[(text[[n for n in (pipeline, study) if n]] == "").any(axis=1)]):
        raise InputError(f"The rows {listing(blank)} name no pipeline or no study. Fill them in.")
    rows = pd.DataFrame(
        {
            "pipeline": text[pipeline] if pipeline else _names(text[stages]),
            "study": text[study] if study else "",
            "value": _numbers(table, value),
            "weight": _numbers(table, weight) if weight else 1.0,
        }
    )
    if len(twice := rows[rows.duplicated(["pipeline", "study"], keep=False)]):
        first = twice.iloc[0]
        same = twice.index[
            (twice["pipeline"] == first["pipeline"]) & (twice["study"] == first["study"])
        ]
        raise InputError(
            f"The pipeline '{first['pipeline']}' has several scores in one study, in the rows "
            f"{listing(same, 5)}. Name the column that tells them apart in study= or stages=."
        )
    values, notes = _complete_studies(rows)
    used = rows[rows["study"].isin(values.columns)]
    if len(bad := used.index[~(used["weight"] > 0)]):
        raise InputError(
            f"'{weight}' must be a positive number, but is not in the rows {listing(bad)}."
        )
    by_study = used.groupby("study")["weight"]
    weights = by_study.mean()[values.columns]
    if len(uneven := weights.index[by_study.nunique()[values.columns] > 1]):
        notes.append(
            f"'{weight}' differs between pipelines in {listing(uneven)}, so those scores may come "
            "from different measurements. Each study's mean weight was used."
        )
    if len(weights) == 1:
        notes.append("One score per pipeline gives no interval or test. Rank the measurements.")
    bounds = (0.0, 1.0) if ((values >= 0) & (values <= 1)).all(axis=None) else (-np.inf, np.inf)
    entrants = {
        name: Entrant.of(
            {"usual": _over_studies(scores, weights.to_numpy(), bounds)}, confidence_level
        )
        for name, scores in zip(values.index, values.to_numpy(), strict=True)
    }
    options = text[stages].groupby(rows["pipeline"].to_numpy()).first().reindex(values.index)
    return RankResult(
        table=standings(entrants, confidence_level),
        effects=stage_effects(entrants, options, confidence_level),
        by_study=values,
        weights=weights,
        stages=options,
        title=value,
        scale=value,
        confidence_level=confidence_level,
        counts={},
        notes=tuple(notes),
        weighted_by=weight,
    )


def _names(options: pd.DataFrame) -> pd.Series:
    """One-letter codes run together, as FNNNCP; longer ones are joined by a slash."""
    return options.agg(("" if (options.map(len) == 1).all(axis=None) else "/").join, axis=1)


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    numbers = pd.to_numeric(table[column], errors="coerce").astype(float)
    if len(bad := table.index[~np.isfinite(numbers) & table[column].notna()]):
        raise InputError(f"'{column}' is not a finite number in the rows {listing(bad)}.")
    return numbers


def _complete_studies(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    values = rows.pivot(index="pipeline", columns="study", values="value")
    gaps = values.isna()
    if gaps.any().all():
        raise InputError(
            "No study has a score for every pipeline, and a pipeline must not gain by missing a "
            f"hard study. Add the scores of {listing(values.index[gaps.any(axis=1)])}, or remove "
            "those pipelines."
        )
    if not gaps.any(axis=None):
        return values, []
    dropped = values.columns[gaps.any()]
    return values.drop(columns=dropped), [
        f"This is on fewer studies than were given. Left out {listing(dropped)}, for want of "
        f"scores of {listing(values.index[gaps.any(axis=1)])}."
    ]


def _over_studies(
    scores: np.ndarray, weights: np.ndarray, bounds: tuple[float, float]
) -> Jackknife:
    total, weight = np.sum(scores * weights), weights.sum()
    with np.errstate(invalid="ignore"):
        replicates = (total - scores * weights) / (weight - weights)
    df = effective_number(weights) - 1
    return Jackknife(float(total / weight), replicates, "study", df, bounds)
