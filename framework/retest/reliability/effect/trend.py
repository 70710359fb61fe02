"""Do more reliable pipelines carry more information about a phenotype?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from retest.errors import InputError, NotApplicableError
from retest.inference.jackknife import pooled
from retest.interfaces import Jackknife, Statistic
from retest.registry import resolve
from retest.reliability.checks.forms import fair_to_sessions, require_comparable
from retest.reliability.checks.scales import check_scales
from retest.reliability.effect.phenotype import FEWEST_UNITS, Phenotype, known_values
from retest.reliability.inputs import Seed, as_distance, as_transform, seeded
from retest.reliability.pipeline import Pipeline, data_notes
from retest.results.effect import EffectResult
from retest.utils.citations import references
from retest.utils.progress import progress

STATISTICS = ("discriminability", "picc", "fingerprint", "i2c2", "disco")
FEWEST_PIPELINES = 4
MOST_MEASUREMENTS = 3_000


def effect_size(
    pipelines: Sequence[Pipeline],
    phenotypes: Mapping[str, Mapping[str, Any]],
    *,
    statistics: Sequence[str | Statistic] = STATISTICS,
    rng: Seed = None,
) -> EffectResult:
    """Test whether pipelines' DCorr with a phenotype rises with their reliability.

    Parameters
    ----------
    pipelines : sequence of Pipeline
    phenotypes
        `phenotypes[name][study]` has a value per measurement, NaN or '' if unknown. Numbers are
        compared by their difference, and text as categories.
    rng
        Orders the repeats, if they have no sessions.

    Returns
    -------
    EffectResult
        With `slopes` by study, and `combined`.

    Examples
    --------
    >>> from retest.reliability import dataset
    >>> age, noise = np.arange(80) // 2, np.random.default_rng(0).normal(size=80)
    >>> data = {sd: dataset(age + sd * noise, age).measurements for sd in (1, 5, 10, 30)}
    >>> pipelines = [Pipeline(f"noise {sd}", {"": each}) for sd, each in data.items()]
    >>> str(effect_size(pipelines, {"age": {"": age}}, rng=0))[:17]
    'There is evidence'
    """
    if len(pipelines) < FEWEST_PIPELINES:
        raise InputError(
            f"A trend needs at least {FEWEST_PIPELINES} pipelines, and there are {len(pipelines)}. "
            "Give more inputs, or alternatives such as transform=raw,rank,log,zscore."
        )
    generator, seed = seeded(rng)
    notes = data_notes(pipelines)
    methods = _comparable([resolve("statistic", name) for name in statistics], pipelines, notes)
    points, slopes = [], []
    trends: dict[tuple[str, str], list[tuple[Jackknife, int]]] = {}
    for study, first in pipelines[0].studies.items():
        if len(first.items) > MOST_MEASUREMENTS:
            raise InputError(
                f"A study may have {MOST_MEASUREMENTS:,} measurements here, not "
                f"{len(first.items):,}. Use a random sample of whole items."
            )
        known = _phenotypes(phenotypes, pipelines[0], study, generator, notes)
        reliabilities, effects = _scored(pipelines, study, methods, known, notes)
        for name, label in [(name, label) for name in known for label in methods]:
            x, y = reliabilities[label], effects[name]
            place = {"phenotype": name, "statistic": label, "study": study}
            names = [pipeline.name for pipeline in pipelines]
            points.append(
                pd.DataFrame({**place, "pipeline": names, "value": x[:, -1], "dcorr": y[:, -1]})
            )
            try:
                trend = _trend(x, y, known[name])
            except NotApplicableError as error:
                notes.append(f"'{label}' has no slope{_within(study)}. {error}")
                continue
            n_items = known[name].n_items
            trends.setdefault((name, label), []).append((trend, n_items))
            slope = _scaled_slope(x[:, -1], y[:, -1])
            slopes.append(
                {**place, "n_items": n_items, "slope": slope, "pvalue": trend.pvalue("greater")}
            )
    if not slopes:
        raise NotApplicableError(" ".join(dict.fromkeys(notes)))
    pvalues = {
        key: pooled([trend for trend, _ in own], np.array([n for _, n in own])).pvalue("greater")
        for key, own in trends.items()
    }
    return EffectResult(
        pd.DataFrame(slopes),
        pd.concat(points, ignore_index=True),
        pvalues,
        seed,
        tuple(dict.fromkeys(notes)),
        references(*methods.values()),
    )


def _within(study: str) -> str:
    return f" in '{study}'" if study else ""


def _comparable(
    statistics: list[Statistic], pipelines: Sequence[Pipeline], notes: list[str]
) -> dict[str, Statistic]:
    if taught := [p.name for p in pipelines if as_transform(p.transform).is_supervised]:
        raise NotApplicableError(
            f"'{taught[0]}' learns from the item labels, which leaves it no features for half of "
            "the items. Fit it to other items, and give its output as an input."
        )
    kept = {}
    for statistic in statistics:
        try:
            fair = fair_to_sessions(statistic, [p.removes_session_means for p in pipelines])
            require_comparable(fair, [as_distance(p.distance) for p in pipelines])
            kept[statistic.label] = fair
        except NotApplicableError as error:
            notes.append(str(error))
    return kept


def _phenotypes(
    given: Mapping[str, Mapping[str, Any]],
    pipeline: Pipeline,
    study: str,
    rng: np.random.Generator,
    notes: list[str],
) -> dict[str, Phenotype]:
    """Those that vary in this study."""
    data, found = pipeline.studies[study], {}
    for name, by_study in given.items():
        values = known_values(name, by_study.get(study), len(data.items))
        phenotype = Phenotype(values, data, rng)
        if not phenotype.is_usable:
            notes.append(
                f"'{name}' was left out{_within(study)}: it must vary, and be known for at least "
                f"{FEWEST_UNITS} unrelated items."
            )
            continue
        notes += phenotype.notes(name, _within(study))
        found[name] = phenotype
    return found


def _scored(
    pipelines: Sequence[Pipeline],
    study: str,
    methods: Mapping[str, Statistic],
    phenotypes: Mapping[str, Phenotype],
    notes: list[str],
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Reliabilities and DCorrs: a row per pipeline, without each unit and last with them all."""
    reliabilities: dict[str, list[np.ndarray]] = {label: [] for label in methods}
    effects: dict[str, list[np.ndarray]] = {name: [] for name in phenotypes}
    for pipeline in progress(pipelines, "Pipelines"):
        with pipeline.named_in_errors(study):
            data = pipeline.dataset(study)
            for label, method in methods.items():
                if pipeline.transform is None and (warning := check_scales(data, method)):
                    notes.append(f"{pipeline.place(study)}: {warning}")
                values = np.full(data.design.units.max() + 2, np.nan)
                try:
                    estimate = data.estimate(method)
                    notes += estimate.notes
                    values = np.append(
                        estimate.replicates_for(data.design), estimate.jackknife.value
                    )
                except NotApplicableError as error:
                    notes.append(str(error))
                reliabilities[label].append(values)
            for name, phenotype in phenotypes.items():
                effects[name].append(phenotype.correlations(data))
    return (
        {label: np.array(rows) for label, rows in reliabilities.items()},
        {name: np.array(rows) for name, rows in effects.items()},
    )


def _trend(reliability: np.ndarray, dcorr: np.ndarray, phenotype: Phenotype) -> Jackknife:
    """Σ (reliability − its mean) × DCorr over pipelines.

    Both come from the same items, so their errors go together. That bias is corrected.
    """
    if not np.isfinite(reliability).all():
        raise NotApplicableError("A pipeline's reliability is undefined or infinite.")
    for what, values in (("reliability", reliability[:, -1]), ("effect size", dcorr[:, -1])):
        if np.ptp(values) <= 1e-10 * np.abs(values).max():
            raise NotApplicableError(f"Every pipeline has the same {what}.")
    *replicates, value = np.sum((reliability - reliability.mean(axis=0)) * dcorr, axis=0)
    bias = (len(replicates) - 1) * (np.mean(replicates) - value)
    df = phenotype.n_units - 1
    return Jackknife(value - bias, np.array(replicates) - bias, "item", df)


def _scaled_slope(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.polyfit((x - x.min()) / np.ptp(x), y / np.ptp(y), 1)[0])
