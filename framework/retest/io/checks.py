"""The last checks on measurements: repeats, label columns, infinities and missing values."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from retest.data.label_columns import find_labels
from retest.data.measurements import Measurements
from retest.data.names import SESSION, is_unnamed, named_like, selected
from retest.errors import InputError
from retest.io.labels.finding import noted
from retest.io.options import ReadOptions
from retest.io.tables.table import MOST_NAMED
from retest.utils.text import count, list_argument, listing


def duplicates(data: Measurements) -> list[str]:
    """A message if an item has the same session, or an ID occurs, more than once."""
    origins = defaultdict(list)
    for row, origin in enumerate(_origins(data)):
        if data.sessions is not None:
            origins[f"item '{data.items[row]}', session '{data.sessions[row]}'"].append(origin)
        elif data.ids is not None:
            origins[f"item '{data.items[row]}', ID '{data.ids[row]}'"].append(origin)
    lines = [f"\n  {key}: {listing(found)}" for key, found in origins.items() if len(found) > 1]
    if not lines:
        return []
    return [
        f"{count(len(lines), 'measurement')} given more than once:{bounded(lines)}\n"
        "Remove the copies. If they are real repeats, tell them apart, as in session=session+run; "
        "if they are the rows of a long table, give feature= and value=."
    ]


def refuse_labels(
    path: Path, values: np.ndarray, names: Sequence[str], items: np.ndarray, options: ReadOptions
) -> None:
    """Stop if a column of `values` looks like a label and is not in `include`."""
    found, why = find_labels(values, names, items, selected(names, options.include, path))
    if found:
        columns = [name for name in found if not is_unnamed(name)]
        repeat = [name for name in named_like(columns, SESSION) if not options.session]
        raise InputError(
            f"{path}: {why}\nLeave them out with "
            f"{list_argument('exclude', [*options.exclude, *columns])}, "
            f"or keep them with {list_argument('include', [*options.include, *columns])}."
            + (f" If '{repeat[0]}' names the repeat, give it as session=." if repeat else "")
        )


def bounded(lines: Sequence[str]) -> str:
    more = len(lines) - MOST_NAMED
    return "".join(lines[:MOST_NAMED]) + (f"\n  and {more:,} more" if more > 0 else "")


def checked(
    path: Path,
    data: Measurements,
    missing: str,
    problems: Sequence[str],
    gap: str = "missing value",
) -> Measurements:
    """The measurements with nothing missing, or one error that adds to `problems` all it finds."""
    problems = list(problems)
    gaps: tuple[np.ndarray, ...]
    gaps = infinite = (np.empty(0, int), np.empty(0, int))
    if data.values.ndim == 1:
        gaps = np.nonzero((data.values == "")[:, None])
    elif data.values.dtype.kind == "f" and not data.precomputed:
        gaps, infinite = _not_finite(data.values)
    if len(infinite[0]):
        problems.append(
            f"{_where(data, 'infinite value', *infinite)}\nReplace them, or leave their features "
            "out with exclude=. A logarithm of 0 or a division by 0 is the usual cause."
        )
    if len(gaps[0]) and missing == "stop":
        problems.append(
            f"{_where(data, gap, *gaps)}\nChoose missing=drop_features, "
            "missing=drop_measurements or missing=median."
        )
    if problems:
        raise InputError(f"{path}: " + "\n".join(problems))
    return _repaired(path, data, missing, *gaps) if len(gaps[0]) else data


def _not_finite(values: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """The rows and columns of the NaNs, and those of the infinities."""
    if isinstance(values, np.ndarray):
        rows, columns = np.nonzero(~np.isfinite(values))
        found = values[rows, columns]
    else:
        stored = values.tocoo()
        odd = ~np.isfinite(stored.data)
        rows, columns, found = stored.row[odd], stored.col[odd], stored.data[odd]
    return [(rows[kind], columns[kind]) for kind in (np.isnan(found), np.isinf(found))]


def _origins(data: Measurements) -> np.ndarray:
    return np.arange(len(data.items)) + 1 if data.origins is None else data.origins


def _features(data: Measurements, columns: np.ndarray) -> str:
    names = columns + 1 if data.feature_names is None else data.feature_names[columns]
    return listing(names, MOST_NAMED)


def _where(data: Measurements, what: str, rows: np.ndarray, columns: np.ndarray) -> str:
    affected, per_row = np.unique(rows, return_counts=True)
    is_empty = per_row == np.prod(data.values.shape[1:])
    partly = np.unique(columns[np.isin(rows, affected[~is_empty])])
    lines = [f"{count(len(rows), what)}."]
    if is_empty.any() and data.values.shape[1:] > (1,):
        lines.append(
            f"  No usable value in {listing(_origins(data)[affected[is_empty]], MOST_NAMED)}"
        )
        affected = affected[~is_empty]
    else:
        partly = np.unique(columns)
    if len(affected):
        lines.append(f"  In {count(len(partly), 'feature')}: {_features(data, partly)}")
        lines.append(
            f"  In {count(len(affected), 'measurement')}: "
            + listing(_origins(data)[affected], MOST_NAMED)
        )
    return "\n".join(lines)


def _repaired(
    path: Path, data: Measurements, missing: str, rows: np.ndarray, columns: np.ndarray
) -> Measurements:
    """Drop what is wholly empty, then treat the remaining gaps as `missing` says."""
    n_rows, n_columns = len(data.items), int(np.prod(data.values.shape[1:]))
    lost_rows = np.bincount(rows, minlength=n_rows) == n_columns
    lost_columns = np.bincount(columns, minlength=n_columns) == n_rows
    left = ~lost_rows[rows] & ~lost_columns[columns]
    rows, columns = rows[left], columns[left]
    if missing == "drop_features":
        lost_columns[columns] = True
    elif missing == "drop_measurements":
        lost_rows[rows] = True
    if lost_rows.all() or lost_columns.all():
        raise InputError(f"{path}: missing={missing} leaves nothing. Choose another way.")
    if missing == "median" and len(rows):
        data = noted(
            replace(data, values=_with_medians(data.values, np.unique(columns))),
            f"Filled {count(len(rows), 'missing value')} with their feature's median, in "
            f"{count(len(set(columns)), 'feature')}: {_features(data, np.unique(columns))}.",
        )
    if lost_rows.any():
        data = noted(
            data.take(np.flatnonzero(~lost_rows)),
            f"Dropped {count(lost_rows.sum(), 'measurement')} with missing values: "
            f"{listing(_origins(data)[lost_rows], MOST_NAMED)}.",
        )
    if lost_columns.any():
        kept, names = np.flatnonzero(~lost_columns), data.feature_names
        data = noted(
            replace(
                data,
                values=data.values[:, kept],
                feature_names=None if names is None else names[kept],
            ),
            f"Dropped {count(lost_columns.sum(), 'feature')} with missing values: "
            f"{_features(data, np.flatnonzero(lost_columns))}.",
        )
    return data


def _with_medians(values: Any, columns: np.ndarray) -> Any:
    if isinstance(values, np.ndarray):
        filled, part = values.copy(), values[:, columns]
        filled[:, columns] = np.where(np.isnan(part), np.nanmedian(part, axis=0), part)
        return filled
    by_column = values.tocsc(copy=True)
    for column in columns:
        stored = by_column.data[by_column.indptr[column] : by_column.indptr[column + 1]]
        stored[np.isnan(stored)] = np.nanmedian(np.pad(stored, (0, values.shape[0] - len(stored))))
    return by_column.tocsr()
