"""Do more reliable pipelines carry more information about a phenotype?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError
from retest.interfaces import Dataset, Statistic, resampling_pvalue, serial_blas, split_by
from retest.interfaces.component import references
from retest.progress import progress
from retest.registry import resolve
from retest.reliability.covariate import distance_correlation, u_centred
from retest.reliability.effect_result import EffectResult
from retest.reliability.inputs import Seed, require_resamples, seeded
from retest.reliability.ranking import Pipeline
from retest.reliability.slopes import MIN_POINTS, Covariance, slope_test
from retest.reliability.wording import unit_notes
from retest.text import count

STATISTICS = ("discriminability", "picc", "fingerprint", "i2c2", "disco")
MOST_MEASUREMENTS = 3_000  # a study; each shuffle of the phenotype passes over every pair


def effect_size(
    pipelines: Sequence[Pipeline],
    phenotypes: Mapping[str, Mapping[str, Any]],
    *,
    statistics: Sequence[str | Statistic] = STATISTICS,
    covariance: Covariance = "hc3",
    n_resamples: int = 999,
    rng: Seed = None,
) -> EffectResult:
    """Regress each pipeline's DCorr with a phenotype on its reliability, in each study.

    `phenotypes[name][study]` has a value per measurement, NaN or '' if unknown. Numbers are
    compared by their difference, and text as categories.
    """
    if len(pipelines) < MIN_POINTS:
        raise InputError(
            f"A trend needs at least {MIN_POINTS} pipelines, and there are {len(pipelines)}. Give "
            "more inputs, or alternatives such as transform=raw,rank,log,zscore."
        )
    require_resamples(n_resamples)
    methods = {m.label: m for m in (resolve("statistic", name) for name in statistics)}
    generator, seed = seeded(rng)
    notes = [note for method in methods.values() for note in unit_notes(method)]
    points, slopes = [], []
    for study, first in pipelines[0].studies.items():
        if len(first.items) > MOST_MEASUREMENTS:
            raise InputError(
                f"A study may have {MOST_MEASUREMENTS:,} measurements here, not "
                f"{len(first.items):,}. Use a random sample of whole items."
            )
        known = _known(phenotypes, study, len(first.items), notes)
        scored = _scored(pipelines, study, methods, known, notes)
        points.append(scored)
        for name, values in known.items():
            own = scored[scored["phenotype"] == name]
            x = own.pivot(index="pipeline", columns="statistic", values="value")
            x = x.loc[[pipeline.name for pipeline in pipelines], list(methods)]
            shuffled = _shuffle_test(pipelines, study, x, values, n_resamples, generator)
            for label, rows in own.groupby("statistic", sort=False):
                row = {"phenotype": name, "statistic": label, "study": study}
                row["n_items"] = len(set(first.items[values.notna()]))
                try:
                    row |= vars(slope_test(rows["value"], rows["dcorr"], covariance))
                    slopes.append(row | {"shuffle_pvalue": shuffled[label]})
                except NotApplicableError as error:
                    notes.append(f"'{label}' has no slope{_within(study)}. {error}")
    if not slopes:
        raise NotApplicableError(" ".join(dict.fromkeys(notes)))
    return EffectResult(
        pd.DataFrame(slopes),
        pd.concat(points, ignore_index=True),
        covariance,
        n_resamples,
        seed,
        tuple(dict.fromkeys(notes)),
        references(*methods.values()),
    )


def _within(study: str) -> str:
    return f" in '{study}'" if study else ""


def _known(
    phenotypes: Mapping[str, Mapping[str, Any]], study: str, size: int, notes: list[str]
) -> dict[str, pd.Series]:
    """The phenotypes that vary in this study."""
    known = {}
    for name, by_study in phenotypes.items():
        values = pd.Series(list(by_study.get(study, [None] * size)))
        values = values.where(values != "").infer_objects()
        if len(values) != size:
            raise InputError(f"'{name}' has {len(values):,} values for {size:,} measurements.")
        if values.count() < 4 or values.nunique() < 2:
            notes.append(f"'{name}' was left out{_within(study)}: too few values, or all alike.")
            continue
        if lacking := size - values.count():
            notes.append(
                f"'{name}' is unknown for {count(lacking, 'measurement')}{_within(study)}, which "
                "count for reliability but not for DCorr."
            )
        kind = count(values.nunique(), "category", "categories") if _is_text(values) else "numbers"
        notes.append(f"'{name}' was read as {kind}.")
        known[name] = values
    return known


def _is_text(values: pd.Series) -> bool:
    return values.dtype.kind not in "iuf"


def _scored(
    pipelines: Sequence[Pipeline],
    study: str,
    methods: Mapping[str, Statistic],
    phenotypes: Mapping[str, pd.Series],
    notes: list[str],
) -> pd.DataFrame:
    rows = []
    for pipeline in progress(pipelines, "Pipelines"):
        try:
            data = pipeline.dataset(study)
            values = {label: _value(data, method, notes) for label, method in methods.items()}
            for name, y in phenotypes.items():
                dcorr = distance_correlation(data, y, categorical=_is_text(y))
                rows += [(name, s, study, pipeline.name, x, dcorr) for s, x in values.items()]
        except InputError as error:
            raise type(error)(f"Pipeline '{pipeline.name}'{_within(study)}: {error}") from None
    columns = ["phenotype", "statistic", "study", "pipeline", "value", "dcorr"]
    return pd.DataFrame(rows, columns=columns)


def _value(data: Dataset, statistic: Statistic, notes: list[str]) -> float:
    try:
        estimate = data.estimate(statistic)
        notes += estimate.notes
        return estimate.value
    except NotApplicableError as error:
        notes.append(str(error))
        return np.nan


def _shuffle_test(
    pipelines: Sequence[Pipeline],
    study: str,
    reliability: pd.DataFrame,
    phenotype: pd.Series,
    n_resamples: int,
    rng: np.random.Generator,
) -> pd.Series:
    """For each statistic: how often a phenotype dealt to other items gives as steep a slope.

    Repeats share their phenotype, so a reliable pipeline has a higher DCorr even with a random one;
    and pipelines share their data. The regression allows for neither. This test allows for both.
    A slope is linear in the DCorrs, so one weighted sum of the centred distances stands for all.
    """
    rows = np.flatnonzero(phenotype.notna())
    finite = reliability.where(np.isfinite(reliability))
    weights = (finite - finite.mean()).fillna(0).to_numpy()
    contrast = np.zeros((weights.shape[1], len(rows) ** 2))
    for pipeline, weight in zip(pipelines, weights, strict=True):
        data = pipeline.dataset(study)
        centred = u_centred(data.distances.take(rows).whole()).ravel()
        contrast += weight[:, None] * (centred / (np.sqrt(np.sum(centred**2)) or 1))

    text, known = _is_text(phenotype), phenotype.iloc[rows]
    y, strata = pd.factorize(known)[0] if text else known.to_numpy(float), data.measurements.strata
    alike: dict[Any, list[np.ndarray]] = {}  # only items of one size and stratum swap
    for own in split_by(data.design.take(rows).items):
        alike.setdefault(len(own) if strata is None else (*strata[rows[own]],), []).append(own)
    groups = [np.array(members) for members in alike.values()]

    def steepness(y: np.ndarray) -> np.ndarray:
        return contrast @ (y[:, None] != y if text else np.abs(y[:, None] - y)).ravel()

    def shuffled() -> np.ndarray:
        dealt = np.empty_like(y)
        for members in groups:
            dealt[members] = y[rng.permutation(members)]
        return dealt

    with serial_blas():
        observed = steepness(y)
        null = np.array([steepness(shuffled()) for _ in progress(range(n_resamples), "Shuffles")])
    shares = (null >= observed - 1e-9 * np.abs(null).max(axis=0)).mean(axis=0)
    return pd.Series([resampling_pvalue(s, n_resamples) for s in shares], reliability.columns)
