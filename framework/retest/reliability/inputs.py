"""From arrays, tables and names to a checked `Dataset`."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Number, Real
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from retest.data.features import first_cell, is_text, stored
from retest.data.label_columns import find_labels
from retest.data.measurements import Measurements
from retest.data.places import locating, place
from retest.errors import InputError, NotApplicableError
from retest.interfaces import Chain, Dataset, Design, Distance, MeasurementError, Transform
from retest.registry import resolve
from retest.reliability.function_distance import FunctionDistance
from retest.utils.text import count, listing

MOST_MEASUREMENTS = 100_000
MOST_MAGNITUDE = 1e60  # some statistics sum fourth powers

DistanceLike = str | Distance | Callable[[Any, Any], float]
TransformLike = str | Transform | list[Any] | tuple[Any, ...] | None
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
) -> Dataset:
    """Check and transform measurements once, for any number of statistics and tests."""
    data = as_measurements(X, items, sessions, strata, clusters)
    metric, change = as_distance(distance), as_transform(transform)
    if data.precomputed:
        if not (metric.is_plain or metric.takes_distances):
            raise NotApplicableError(
                f"The input already holds distances, so '{metric.label}' cannot be used on it."
            )
        metric = resolve("distance", "precomputed")
    design = _checked_design(data)
    text = is_text(data.values)
    if text != metric.takes_text and not isinstance(metric, FunctionDistance):
        raise NotApplicableError(
            f"The distance '{metric.name}' compares text, but the measurements are numbers."
            if metric.takes_text
            else f"The measurements are text, such as '{data.values[0]!s:.40}', which the distance "
            f"'{metric.name}' cannot compare. Give numbers, or use the distance 'edit'."
        )
    _require_finite(data, "Remove that measurement or feature, or fill the gap.")
    if change.is_identity:
        return Dataset(data, design, metric)
    if text or metric.takes_distances:
        raise NotApplicableError(
            f"The transform '{change.label}' needs numeric features, but the input holds "
            "distances or text. Use the transform 'raw'."
        )

    def transformed(fit_rows: np.ndarray | None) -> Measurements:
        with locating(data):
            changed = change.transformed(data, fit_rows)
        changed = replace(changed, values=_as_values(changed.values))
        _require_finite(changed, f"It became so under the transform '{change.label}'.")
        return changed

    refit = (lambda rows: transformed(rows).values) if change.is_fitted else None
    return Dataset(transformed(None), design, metric, change.uses_sessions(data), refit)


def as_distance(given: DistanceLike) -> Distance:
    if isinstance(given, str | Distance | type) or not callable(given):
        return resolve("distance", cast(Distance, given))
    return FunctionDistance(given)


def as_transform(given: TransformLike) -> Transform:
    if isinstance(given, list | tuple):
        return Chain(tuple(map(as_transform, given)))
    return resolve("transform", "raw" if given is None else given)


def as_measurements(
    X: Any, items: Any, sessions: Any = None, strata: Any = None, clusters: Any = None
) -> Measurements:
    """Labels are sequences, or names of columns of a DataFrame. A Series is matched by index."""
    if isinstance(X, Measurements):
        if any(labels is not None for labels in (items, sessions, strata, clusters)):
            raise InputError("Measurements carry their own items, sessions, strata and clusters.")
        return replace(X, values=_as_values(X.values))
    if items is None:
        raise InputError("Give `items`: the item, such as the subject, of each measurement.")
    roles = {"items": items, "sessions": sessions, "strata": strata, "clusters": clusters}
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    names, notes, held_labels = None, [], False
    if isinstance(X, pd.DataFrame):
        columns = {role: name for role, name in roles.items() if isinstance(name, str)}
        if absent := [name for name in columns.values() if name not in X]:
            raise InputError(f"X has no column {listing(absent)}. It has {listing(X.columns)}.")
        roles |= {role: X[name] for role, name in columns.items()}
        width = X.shape[1]
        # A label that is also a column would tell the items apart all by itself.
        X = X.drop(columns=[s.name for s in roles.values() if _is_column_of(X, s)])
        copies = [name for given in roles.values() for name in _copies_of(given, X)]
        if 0 < len(set(copies)) < X.shape[1]:
            X = X.drop(columns=copies)
            notes.append(f"Left out the columns of X that equal the labels: {listing(copies)}.")
        names, held_labels = np.array([str(name) for name in X.columns]), X.shape[1] < width
    values = _as_values(X)
    labels: dict[str, Any] = {
        role: None if given is None else _as_labels(role, given, values.shape[0], index)
        for role, given in roles.items()
    }
    if held_labels and isinstance(values, np.ndarray) and values.ndim == 2:
        _refuse_labels(values, X.columns, labels["items"])
    ids = None if index is None else np.array([str(key) for key in index])
    origins = None if ids is None else np.char.add("row ", ids)
    return Measurements(
        values, **labels, ids=ids, origins=origins, feature_names=names, notes=tuple(notes)
    )


def _refuse_labels(values: np.ndarray, columns: pd.Index, items: np.ndarray) -> None:
    """A table that holds some labels tends to hold others too."""
    found, why = find_labels(values, list(map(str, columns)), items)
    if found:
        own = columns[columns.map(str).isin(found)].tolist()
        raise InputError(
            f"X: {why}\nLeave them out with X.drop(columns={own}). To keep them, give an X of "
            "features alone, and the labels apart from it."
        )


def _is_column_of(table: pd.DataFrame, labels: Any) -> bool:
    return (
        isinstance(labels, pd.Series) and labels.name in table and labels.equals(table[labels.name])
    )


def _copies_of(given: Any, table: pd.DataFrame) -> list[Any]:
    """The columns that hold these labels row for row, as after `table["id"].to_numpy()`."""
    labels = np.asarray(given, dtype=object)
    if labels.shape != (len(table),) or table.empty or pd.isna(labels).any():
        return []
    texts = labels.astype(str)
    firsts = table.iloc[:1].to_numpy(object)[0].astype(str)
    return [
        table.columns[column]
        for column in np.flatnonzero(firsts == texts[0])
        if np.array_equal(table.iloc[:, column].to_numpy(object).astype(str), texts)
    ]


def _as_values(X: Any) -> Any:
    """Floats with a row per measurement, dense or CSR; or a string or object for each."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if isinstance(X, pd.DataFrame):
        X = _table_values(X.infer_objects())
    if sparse.issparse(X):
        X = sparse.csr_array(X.reshape(X.shape[0], -1), dtype=float, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
    else:
        try:
            X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
            if (
                is_text(X)
                and X.ndim
                and X.size == len(X)
                and not any(x is None or isinstance(x, Number) for x in X.flat)
            ):
                return X.ravel().astype(object)
            if X.dtype.kind in "cmM" or not X.ndim:
                raise ValueError(f"it is {X.dtype} with the shape {X.shape}")
            X = np.ascontiguousarray(X, float).reshape(len(X), int(np.prod(X.shape[1:])))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"X must be real numbers, in a row of equal length per measurement: {error}"
            ) from None
    if 0 in X.shape:
        raise InputError(f"X is empty: it has {X.shape[0]} measurements of {X.shape[1]} features.")
    return X


def _table_values(table: pd.DataFrame) -> Any:
    kinds = set(table.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return table.sparse.to_coo()
    if all(kind.kind in "biuf" for kind in kinds):
        return table.to_numpy(float, na_value=np.nan)
    if table.shape[1] == 1:
        return table.to_numpy(object)
    others = [name for name, kind in table.dtypes.items() if kind.kind not in "biuf"]
    raise InputError(f"These columns of X are not numbers: {listing(others)}. Drop them.")


def _as_labels(role: str, given: Any, size: int, index: pd.Index | None) -> np.ndarray:
    if isinstance(given, pd.Series) and index is not None and not given.index.equals(index):
        given = _in_order_of(index, given, role)
    if isinstance(given, str):
        raise InputError(f"`{role}` needs a label per measurement, not the one text '{given}'.")
    if isinstance(given, list | tuple) and given and isinstance(given[0], tuple):
        given = pd.Series(given)  # a tuple, such as (site, subject), is one label
    labels = given if isinstance(given, np.ndarray) else np.asarray(given, dtype=object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != (size,):
        raise InputError(
            f"X has {count(size, 'measurement')} (rows), but `{role}` has the shape "
            f"{labels.shape}. Give one label per row, or transpose X."
        )
    if (gaps := np.flatnonzero(pd.isna(labels))).size:
        raise InputError(f"`{role}` is missing in the rows {listing(gaps)}. Label or remove them.")
    if labels.dtype != object:
        return labels
    whole = pd.api.types.infer_dtype(labels) == "integer" and np.abs(labels).max() < 2**63
    return labels.astype(np.int64) if whole else np.array([str(label) for label in labels])


def _in_order_of(index: pd.Index, labels: pd.Series, role: str) -> pd.Series:
    if not (labels.index.is_unique and index.isin(labels.index).all()):
        return labels
    counting = pd.RangeIndex(len(index))
    if len(labels) == len(index) and (index.equals(counting) or labels.index.equals(counting)):
        raise InputError(
            f"X and `{role}` have the same row numbers in different orders. Pass "
            f"`{role}.loc[X.index]` to match them by index, or `{role}.to_numpy()` by position."
        )
    return labels.loc[index]


def _checked_design(data: Measurements) -> Design:
    if len(data.items) > MOST_MEASUREMENTS:
        raise InputError(
            f"There are {len(data.items):,} measurements, and the limit is {MOST_MEASUREMENTS:,}. "
            f"A random sample of whole items with up to {MOST_MEASUREMENTS:,} measurements fits."
        )
    design = Design.of(data.items, data.sessions, data.clusters)
    if not design.scorable:
        raise InputError(
            "Reliability needs at least 2 items, and one of them measured twice or more. There "
            f"are {count(len(design), 'measurement')} of {count(design.n_items, 'item')}: "
            f"{listing(design.item_names, 4)}. Check that the item label names the subject."
        )
    if design.sessions is not None and data.sessions is not None:
        cells = design.items * len(design) + design.sessions
        if len(np.unique(cells)) < len(cells):
            row = int(pd.Index(cells).duplicated().argmax())
            first = int(np.argmax(cells == cells[row]))
            raise InputError(
                f"Both {place(data, first)} and {place(data, row)} are session "
                f"'{data.sessions[row]}'. Delete one, or give the repeat its own session label."
            )
    if data.clusters is not None:
        strays = design.units != design.unit_of_item[design.items]
        if strays.any():
            row = int(strays.argmax())
            first = int(np.argmax(design.items == design.items[row]))
            raise InputError(
                f"{place(data, first)} is in the cluster '{data.clusters[first]}', and "
                f"{place(data, row)} in '{data.clusters[row]}'. Give each item one cluster."
            )
    return design


def _require_finite(data: Measurements, cure: str) -> None:
    X = data.values
    if is_text(X):
        return
    largest = max(-stored(X).min(initial=0), stored(X).max(initial=0))
    if largest == 0 or 1 / MOST_MAGNITUDE <= largest <= MOST_MAGNITUDE:
        return
    if (finite := np.isfinite(stored(X))).all():
        raise InputError(
            f"The largest value is {largest:g}, and sums of its powers cannot be held. Rescale "
            f"the data to lie between {1 / MOST_MAGNITUDE:g} and {MOST_MAGNITUDE:g}."
        )
    row, column = first_cell(X, ~finite)
    with locating(data):
        problem = f"is {X[row, column]}; in all, {count(int((~finite).sum()), 'value')} missing"
        raise MeasurementError(row, f"{problem} or infinite. {cure}", column)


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
