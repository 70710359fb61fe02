"""From arrays, tables and names to a checked `Dataset`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from retest.adapters import FunctionDistance, adapted_distance, adapted_transform
from retest.data.checks import checked, checked_design
from retest.data.features import dense, is_text
from retest.data.measurements import Measurements
from retest.data.runs import label_ranks
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Chain, Dataset, Design, Distance, Statistic, Transform
from retest.io.from_python import as_measurements, as_values
from retest.registry import resolve
from retest.reliability.covariates.adjustment import Adjustment
from retest.reliability.covariates.columns import (
    as_covariates,
    with_covariates,
    with_groups_as_text,
)
from retest.reliability.covariates.limits import require_features, require_few_ties, require_smooth
from retest.reliability.supervised import unseen_half
from retest.utils.text import listing

DistanceLike = str | Distance | Callable[[Any, Any], Any]
TransformLike = Any
"""A name, a `Transform`, a function, a scikit-learn transformer, a list of those, or None."""
Seed = int | np.random.Generator | np.random.SeedSequence | None


def dataset(
    X: Any,
    items: Any = None,
    *,
    distance: DistanceLike = "euclidean",
    transform: TransformLike = "raw",
    sessions: Any = None,
    strata: Any = None,
    clusters: Any = None,
    runs: Any = None,
    covariates: Any = None,
    statistic: Statistic | None = None,
    options: Mapping[str, Any] = {},
) -> Dataset:
    """Check, transform and adjust measurements once, for any number of statistics and tests.

    With a `statistic`, they are read in the form that it takes, and refused if they do not suit it.
    """
    metric, change, given = (
        as_distance(distance),
        as_transform(transform),
        as_covariates(covariates),
    )
    data = read(X, (items, sessions, strata, clusters, runs), given, metric, statistic, options)
    if data.precomputed and not metric.takes_distances:
        if not metric.is_plain:
            raise NotApplicableError(
                f"The input already holds distances, so '{metric.label}' cannot be used on it."
            )
        metric = resolve("distance", "precomputed")
    design, text = _design(data), is_text(data.values)
    if text != metric.takes_text and not isinstance(metric, FunctionDistance):
        raise NotApplicableError(
            f"The distance '{metric.name}' compares text, but the measurements are numbers."
            if metric.takes_text
            else f"The measurements are text, such as '{data.values[0]!s:.40}', which the distance "
            f"'{metric.name}' cannot compare. Give numbers, or use the distance 'edit'. For "
            "categories, use the statistic 'cohen_kappa', 'fleiss_kappa' or 'krippendorff_alpha'."
        )
    if not text:  # Until here, the values had their file's precision.
        data = replace(data, values=data.values.astype(float, copy=False))
    if change.is_supervised and not (text or metric.takes_distances or data.levels):
        data, change = unseen_half(data, change)
        design = _design(data)
    if design.runs is not None:
        data = data.noted(
            f"Sessions hold up to {design.n_runs.max():,} runs. Only runs of different sessions "
            "count as repeats, and each session counts once, however many runs it has."
        )
    found = _transformed(Dataset(data, design, metric), change)
    return _adjusted(found, data, list(given), statistic) if given else found


def read(
    X: Any,
    labels: Sequence[Any],
    covariates: Any,
    distance: Distance,
    statistic: Statistic | None,
    options: Mapping[str, Any],
) -> Measurements:
    """Checked measurements that have all the `covariates`, as `as_covariates` gives them."""
    names = list(covariates)
    if isinstance(covariates, list) and isinstance(X, Measurements):
        covariates = ()
    X = with_groups_as_text(X, covariates)
    categories = bool(statistic and statistic.takes_categories)
    data = as_measurements(
        X, *labels, covariates=covariates, distance=distance, categories=categories, options=options
    )
    if statistic and statistic.needs_order and not data.ordered:
        raise NotApplicableError(
            f"{statistic.title} weighs a disagreement by its size, and these categories have no "
            f"order: {listing((data.levels or {}).values())}. List them in order with levels=."
        )
    return with_covariates(data, names, options.get("missing", "stop"))


def _design(data: Measurements) -> Design:
    design = checked_design(data)
    return design if data.runs is None else design.with_runs(label_ranks(data))


def _adjusted(
    found: Dataset, raw: Measurements, names: list[str], statistic: Statistic | None
) -> Dataset:
    require_features(raw, found.distance)
    X = dense(found.features, "covariates")
    require_smooth(found.distance, X)
    if statistic:
        require_few_ties(statistic, X, found.design)
    adjustment, fit = Adjustment(raw, found.design, names, X), found.refit

    def refit(rows: np.ndarray) -> np.ndarray:
        assert fit
        return adjustment(dense(fit(adjustment.rows[rows]), "covariates"))

    data = adjustment.applied_to(replace(found.measurements, values=X))
    return replace(
        found,
        measurements=data,
        design=adjustment.design,
        refit=refit if fit else None,
        covariates=tuple(names),
        unadjusted=found,
    )


def _transformed(plain: Dataset, change: Transform) -> Dataset:
    data, design, metric = plain.measurements, plain.design, plain.distance
    if change.is_identity:
        return plain
    if data.levels is not None:
        raise NotApplicableError(f"Categories cannot take the transform '{change.label}'.")
    if is_text(data.values) or metric.takes_distances:
        raise NotApplicableError(
            f"The transform '{change.label}' needs numeric features, but the input holds "
            "distances or text. Use the transform 'raw'."
        )

    def transformed(fit_rows: np.ndarray | None) -> Measurements:
        with data.locating():
            changed = change.transformed(data, fit_rows)
        changed = replace(changed, values=as_values(changed.values).astype(float, copy=False))
        return checked(changed, cure=f"It became so under the transform '{change.label}'.")

    refit = (lambda rows: transformed(rows).values) if change.is_fitted else None
    return Dataset(transformed(None), design, metric, change.uses_sessions(data), refit)


def as_distance(given: DistanceLike) -> Distance:
    return resolve("distance", adapted_distance(given))


def as_transform(given: TransformLike) -> Transform:
    if isinstance(given, list | tuple):
        return Chain(tuple(map(as_transform, given)))
    return resolve("transform", "raw" if given is None else adapted_transform(given))


def seeded(rng: Seed) -> tuple[np.random.Generator, int | None]:
    """A generator, and the seed that repeats it. With no `rng`, one is drawn."""
    if rng is None:
        rng = int(np.random.default_rng().integers(2**31))
    try:
        return np.random.default_rng(rng), int(rng) if isinstance(rng, Integral) else None
    except (TypeError, ValueError):
        raise InputError(
            f"The seed must be a whole number from 0 or a Generator, not {rng!r}."
        ) from None


def require_level(confidence_level: float) -> None:
    if not (isinstance(confidence_level, Real) and 0 < confidence_level < 1):
        raise InputError(f"confidence_level must lie between 0 and 1, not {confidence_level!r}.")


def require_resamples(n_resamples: int, least: int = 1) -> None:
    if not (isinstance(n_resamples, Integral) and least <= n_resamples <= 10_000_000):
        raise InputError(
            f"n_resamples must be a whole number from {least} to 10,000,000, not {n_resamples!r}."
        )


def as_dataset(
    draws: np.ndarray, distance: DistanceLike = "euclidean", transform: TransformLike = "raw"
) -> Dataset:
    """Items × repeats × features as measurements. A session is the index within the item."""
    items, sessions = np.indices(draws.shape[:2]).reshape(2, -1)
    rows = draws.reshape(len(items), -1)
    return dataset(rows, items, sessions=sessions, distance=distance, transform=transform)
