"""The one validator. Files, DataFrames and arrays all pass through it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from retest.data.design import Design
from retest.data.features import by_columns, cells_where, is_on_disk, is_sparse, stored
from retest.data.measurements import Measurements
from retest.data.names import selected
from retest.data.runs import repeat_names, with_repeats
from retest.data.spaces import Grid
from retest.errors import InputError
from retest.utils.text import MOST_NAMED, bulleted, count, listing

MOST_MEASUREMENTS = 100_000
MOST_MAGNITUDE = 1e60  # some statistics sum fourth powers

_FOR_GAPS = "Choose missing=drop_features, missing=drop_measurements or missing=median."
_FOR_INFINITIES = (
    "Replace them, or leave their features out with exclude=. A logarithm of 0 or a division by 0 "
    "is the usual cause."
)


def checked(
    data: Measurements,
    missing: str = "stop",
    problems: Sequence[str] = (),
    *,
    gap: str = "missing value",
    cure: str = "",
) -> Measurements:
    """The measurements with nothing missing, or one error that adds to `problems` all it finds.

    `gap` is what to call a NaN, and `cure` replaces the usual advice.
    """
    if data.precomputed:
        missing, cure = "stop", "Give every distance, or remove those measurements."
    data = with_repeats(data)
    problems = [*duplicates(data), *problems]
    gaps, infinities = _odd_cells(data)
    if data.levels is not None and missing == "median":
        raise data.error("categories have no median. Leave missing= out: a gap then stays a gap.")
    if data.levels is not None and missing == "stop" and not (problems or len(infinities[0])):
        return _without_absent(data)
    if len(infinities[0]):
        problems.append(f"{_where(data, 'infinite value', *infinities)}\n{cure or _FOR_INFINITIES}")
    if len(gaps[0]) and missing == "stop" and data.levels is None:
        problems.append(f"{_where(data, gap, *gaps)}\n{cure or _FOR_GAPS}")
    if problems:
        raise data.error("\n".join(problems))
    return checked(_repaired(data, missing, *gaps)) if len(gaps[0]) else data


def _without_absent(data: Measurements) -> Measurements:
    """A rating that was not given is no measurement."""
    absent = np.isnan(data.values).all(axis=1)
    if absent.all():
        raise data.error("every value is missing. Name the column of categories with value=.")
    if not absent.any():
        return data
    return data.take(np.flatnonzero(~absent)).noted(
        f"Empty cells were taken as {count(absent.sum(), 'absent measurement')}: "
        f"{listing(data.where[absent])}."
    )


def without_features(data: Measurements, patterns: Sequence[str]) -> Measurements:
    """Apply `exclude=` to the features' names, or to the positions in a bare array."""
    if patterns:
        gone = _excluded(data, patterns)
        note = f"exclude= leaves out {_features(data, np.flatnonzero(gone), 10)}."
        data = data.take_features(np.flatnonzero(~gone)).noted(note)
    if not all(data.values.shape):
        raise data.error("no feature is left. Exclude fewer.")
    return data


def _excluded(data: Measurements, patterns: Sequence[str]) -> np.ndarray:
    is_table = data.values.ndim == 2 and not data.precomputed
    if not is_table or not (data.space.is_named or type(data.space) is Grid):
        raise data.error(
            f"exclude= cannot find {listing(patterns)}, as these features have no names. "
            "To choose voxels, give mask=."
        )
    names = list(data.space.names_of(np.arange(data.space.size)))
    return selected(names, patterns, data.source or "X", "feature")


def duplicates(data: Measurements) -> list[str]:
    """A message if an item has the same session, or else the same ID, more than once."""
    sessions = repeat_names(data)
    kind, repeats = ("ID", data.ids) if sessions is None else ("session", sessions)
    if repeats is None or data.facets:
        return []
    keys = list(zip(data.items.tolist(), repeats.tolist(), strict=True))
    if len(set(keys)) == len(keys):
        return []
    origins = defaultdict(list)
    for (item, repeat), origin in zip(keys, data.where, strict=True):
        origins[f"item '{item}', {kind} '{repeat}'"].append(origin)
    lines = [f"{key}: {listing(found)}" for key, found in origins.items() if len(found) > 1]
    return [
        f"{count(len(lines), 'measurement')} given more than once:{bulleted(lines)}\n"
        "Remove the copies. If they are runs of one session, name those with runs=; if they are "
        "the rows of a long table, give feature= and value=; if trials, value= and aggregate=."
    ]


def checked_design(data: Measurements) -> Design:
    """The design, if reliability can be measured on it."""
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
    if data.clusters is not None:
        strays = design.units != design.unit_of_item[design.items]
        if strays.any():
            row = int(strays.argmax())
            first = int(np.argmax(design.items == design.items[row]))
            raise InputError(
                f"{data.place(first)} is in the cluster '{data.clusters[first]}', and "
                f"{data.place(row)} in '{data.clusters[row]}'. Give each item one cluster."
            )
    return design


def _odd_cells(data: Measurements) -> list[Any]:
    """The rows and columns of the gaps, and those of the infinities."""
    values, none = data.values, np.empty((2, 0), int)
    if values.ndim == 1:  # In a table, an empty cell is no string.
        return [np.nonzero((values == "")[:, None]) if data.source else none, none]
    held = stored(values)
    if _is_plainly_usable(held):
        return [none, none]
    largest = max(-float(held.min(initial=0)), float(held.max(initial=0)))
    if largest == 0 or 1 / MOST_MAGNITUDE <= largest <= MOST_MAGNITUDE:
        return [none, none]
    if np.isfinite(largest):
        raise data.error(
            f"The largest value is {largest:g}, and sums of its powers cannot be held. Rescale "
            f"the data to lie between {1 / MOST_MAGNITUDE:g} and {MOST_MAGNITUDE:g}."
        )
    if not is_sparse(values):
        return [cells_where(is_odd, values) for is_odd in (np.isnan, np.isinf)]
    cells = np.array(values.tocoo().coords)
    return [cells[:, is_odd(held)] for is_odd in (np.isnan, np.isinf)]


def _is_plainly_usable(values: Any) -> bool:
    """The sum of squares bounds the largest value both ways, and takes one pass."""
    if not (isinstance(values, np.ndarray) and values.dtype == float and values.flags.forc):
        return False
    flat = values.ravel("K")
    return bool(flat.size / MOST_MAGNITUDE**2 <= np.einsum("i,i", flat, flat) <= MOST_MAGNITUDE**2)


def _features(data: Measurements, columns: np.ndarray, most: int = MOST_NAMED) -> str:
    return listing(data.space.names_of(columns[:most]), most, total=len(columns))


def _where(data: Measurements, what: str, rows: np.ndarray, columns: np.ndarray) -> str:
    lines = [f"{count(len(rows), what)}."]
    is_empty = np.bincount(rows, minlength=len(data.items)) == data.space.size
    if is_empty.any() and data.space.size > 1:
        lines.append(f"No usable value in {listing(data.where[is_empty], MOST_NAMED)}")
        rows, columns = rows[~is_empty[rows]], columns[~is_empty[rows]]
    if len(rows):
        origins, columns = data.where[np.unique(rows)], np.unique(columns)
        lines.append(f"In {count(len(columns), 'feature')}: {_features(data, columns)}")
        lines.append(f"In {count(len(origins), 'measurement')}: {listing(origins, MOST_NAMED)}")
    return "\n  ".join(lines)


def _repaired(
    data: Measurements, missing: str, rows: np.ndarray, columns: np.ndarray
) -> Measurements:
    """Drop what is wholly empty, then treat the remaining gaps as `missing` says."""
    n_rows, n_columns = len(data.items), data.space.size
    lost_rows = np.bincount(rows, minlength=n_rows) == n_columns
    lost_columns = np.bincount(columns, minlength=n_columns) == n_rows
    left = ~lost_rows[rows] & ~lost_columns[columns]
    rows, columns = rows[left], np.unique(columns[left])
    if missing == "drop_features":
        lost_columns[columns] = True
    elif missing == "drop_measurements":
        lost_rows[rows] = True
    if lost_rows.all() or lost_columns.all():
        raise data.error(f"missing={missing} leaves nothing. Choose another way.")
    if missing == "median" and len(rows):
        data = replace(data, values=_with_medians(data.values, columns)).noted(
            f"Filled {count(len(rows), 'missing value')} with their feature's median, in "
            f"{count(len(columns), 'feature')}: {_features(data, columns)}."
        )
    if lost_rows.any():
        data = data.take(np.flatnonzero(~lost_rows)).noted(
            f"Dropped {count(lost_rows.sum(), 'measurement')} with missing values: "
            f"{listing(data.where[lost_rows], MOST_NAMED)}."
        )
    if lost_columns.any():
        data = data.take_features(np.flatnonzero(~lost_columns)).noted(
            f"Dropped {count(lost_columns.sum(), 'feature')} with missing values: "
            f"{_features(data, np.flatnonzero(lost_columns))}."
        )
    return data


def _with_medians(values: Any, columns: np.ndarray) -> Any:
    if is_on_disk(values):
        wanted = np.isin(np.arange(values.shape[1]), columns)[None]
        return by_columns(lambda X, own: _with_medians(X, np.flatnonzero(own)), values, wanted)
    if isinstance(values, np.ndarray):
        filled, part = values.copy(), values[:, columns]
        filled[:, columns] = np.where(np.isnan(part), np.nanmedian(part, axis=0), part)
        return filled
    by_column = values.tocsc(copy=True)
    for column in columns:
        held = by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]
        held[np.isnan(held)] = np.nanmedian(np.pad(held, (0, values.shape[0] - len(held))))
    return by_column.tocsr()
