"""Finding the measurements that several pipelines share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.places import place
from retest.errors import InputError
from retest.reliability.inputs import as_measurements
from retest.utils.text import count, listing


def gather(
    pipelines: Mapping[str, Any],
    items: Any,
    sessions: Any,
    strata: Any,
    clusters: Any,
    precomputed: bool,
) -> tuple[dict[str, Measurements], list[str]]:
    """The shared measurements of pipelines as Python passes them, and notes.

    One sequence of labels describes the rows of every array, or the rows of the first DataFrame,
    to which the others are matched by index. Labels may also be given per pipeline, in a mapping.
    """
    own_labels = items is None or isinstance(items, str | Mapping)
    indexes = [X.index for X in pipelines.values() if isinstance(X, pd.DataFrame | pd.Series)]
    by_index = not own_labels and any(not index.equals(indexes[0]) for index in indexes)
    counts = {len(index) for index in indexes if index.equals(pd.RangeIndex(len(index)))}
    if by_index and (len(indexes) < len(pipelines) or len(counts) > 1):
        raise InputError(
            "The pipelines' rows differ, and row numbers cannot say which are the same. Index "
            "every DataFrame by the measurements' IDs, or name its columns of items and sessions."
        )

    def labels_of(name: str, X: Any, given: Any) -> Any:
        if isinstance(given, Mapping):
            if name not in given:
                raise InputError(f"There are no labels for it, only for {listing(given)}.")
            return given[name]
        if given is None or not by_index:
            return given
        if not isinstance(given, pd.Series) or not X.index.isin(given.index).all():
            given = _labels_by_index(given, X, indexes)
        return given.loc[X.index]

    found = {}
    for name, X in pipelines.items():
        try:
            data = as_measurements(
                X, *(labels_of(name, X, given) for given in (items, sessions, strata, clusters))
            )
        except InputError as error:
            raise InputError(f"Pipeline '{name}': {error}") from None
        if own_labels and isinstance(getattr(X, "index", None), pd.RangeIndex | None):
            data = X if isinstance(X, Measurements) else replace(data, ids=None)
        found[name] = replace(data, precomputed=data.precomputed or precomputed)
    return match(found, by_id=by_index) if own_labels or by_index else (found, [])


def _labels_by_index(labels: Any, X: Any, indexes: list[pd.Index]) -> pd.Series:
    index = next((index for index in indexes if len(index) == len(labels)), indexes[0])
    if len(labels) != len(index) or not index.is_unique or not X.index.isin(index).all():
        raise InputError(
            "The DataFrames have different indexes, and the labels do not cover them all. Give "
            "the labels as a Series over every measurement's ID, or as the name of a column."
        )
    return pd.Series(np.asarray(labels, dtype=object), index)


def match(
    pipelines: Mapping[str, Measurements], *, by_id: bool = False
) -> tuple[dict[str, Measurements], list[str]]:
    """Each pipeline's share of the measurements that all have, in one order, and notes."""
    if len(pipelines) == 1:
        return dict(pipelines), []
    everyone, notes = list(pipelines.values()), []
    if not by_id and all(data.sessions is not None for data in everyone):
        what, seconds = "item and session", [data.sessions for data in everyone]
    elif all(data.ids is not None for data in everyone):
        what, seconds = "item and ID", [data.ids for data in everyone]
    else:
        what, seconds = "item", [_repeat_numbers(data) for data in everyone]
        _require_equal_repeats(pipelines)
        notes.append(
            "The measurements have no session or ID, so pipelines were matched item by item; "
            "each shared item has the same number of measurements in all of them."
        )
    rows = {
        name: _rows_by_key(name, data, second, what)
        for (name, data), second in zip(pipelines.items(), seconds, strict=True)
    }
    shared = sorted(set.intersection(*map(set, rows.values())))
    if not shared:
        examples = "; ".join(f"'{name}' has {min(keys)}" for name, keys in list(rows.items())[:4])
        raise InputError(
            f"The pipelines share no measurement when matched by {what}: {examples}. Label them "
            "alike, with the same item and session in each."
        )
    if lost := sorted(set().union(*rows.values()).difference(shared)):
        held = ", ".join(f"'{name}' has {len(keys):,}" for name, keys in list(rows.items())[:10])
        left_out = listing((f"{item} {second}" for item, second in lost), 6)
        notes.append(
            f"This is on fewer measurements than were given: the {len(shared):,} that every "
            f"pipeline has ({held}). Left out {count(len(lost), 'measurement')}: {left_out}."
        )
    matched = {
        name: data.take(np.array([rows[name][key] for key in shared]))
        for name, data in pipelines.items()
    }
    for role in ("strata", "clusters"):
        _require_equal(role, matched)
    if any(data.sessions is None for data in everyone):
        matched = {name: replace(data, sessions=None) for name, data in matched.items()}
    return matched, notes


def _repeat_numbers(data: Measurements) -> np.ndarray:
    return pd.Series(data.items).groupby(data.items).cumcount().to_numpy() + 1


def _rows_by_key(name: str, data: Measurements, second: Any, what: str) -> dict[Any, int]:
    rows: dict[Any, int] = {}
    for row, key in enumerate(zip(map(str, data.items), map(str, second), strict=True)):
        if rows.setdefault(key, row) != row:
            raise InputError(
                f"Pipeline '{name}': {place(data, rows[key])} and {place(data, row)} have the same "
                f"{what}, so they cannot be matched. Delete one, or give each its own session."
            )
    return rows


def _require_equal_repeats(pipelines: Mapping[str, Measurements]) -> None:
    counts = pd.DataFrame(
        {name: pd.Series(data.items).astype(str).value_counts() for name, data in pipelines.items()}
    ).dropna()
    uneven = counts.index[counts.nunique(axis=1) > 1]
    if len(uneven) or len(counts) == 2:  # with two items, single measurements are paired
        raise InputError(
            "The measurements have no session or ID, and row order cannot say which repeats "
            f"of {listing(uneven if len(uneven) else counts.index)} are the same in each "
            "pipeline. Name the repeats with session= or id= (in Python, `sessions`)."
        )


def _require_equal(role: str, matched: Mapping[str, Measurements]) -> None:
    (first_name, first), *others = matched.items()
    for name, data in others:
        differ = np.not_equal(*(np.asarray(getattr(m, role)).astype(str) for m in (first, data)))
        if differ.any():
            raise InputError(
                f"Pipelines '{first_name}' and '{name}' put {place(data, int(differ.argmax()))} "
                f"in different {role}. Correct one of them."
            )
