"""Finding the measurements that several pipelines share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from retest.data.checks import duplicates
from retest.data.measurements import Measurements
from retest.data.names import loose_id
from retest.data.runs import repeat_names
from retest.errors import InputError
from retest.interfaces import Distance, Statistic
from retest.reliability.covariates.columns import with_covariates
from retest.reliability.inputs import read
from retest.utils.text import count, listing

_ROWS_DIFFER = (
    "The pipelines' rows differ, and row numbers cannot say which are the same. Index "
    "every DataFrame by the measurements' IDs, or name its columns of items and sessions."
)


def gather(
    pipelines: Mapping[str, Any],
    labels: Sequence[Any],
    distance: Distance,
    options: Mapping[str, Any],
    covariates: Any = (),
    statistic: Statistic | None = None,
) -> tuple[dict[str, Measurements], list[str], bool]:
    """The shared measurements of pipelines as Python passes them, notes, and whether any are lost.

    `labels` are the items, sessions, strata, clusters and runs. Each describes the rows of every
    array, or the rows of the first DataFrame, to which the others are matched by index. Each may
    also be a column's name, or a mapping by pipeline. `covariates` come from `as_covariates`.
    """
    own_labels = labels[0] is None or isinstance(labels[0], str | Mapping)
    indexes = [X.index for X in pipelines.values() if isinstance(X, pd.DataFrame | pd.Series)]
    by_index = not own_labels and any(not index.equals(indexes[0]) for index in indexes)
    counts = {len(index) for index in indexes if index.equals(pd.RangeIndex(len(index)))}
    has_arrays = len(indexes) < len(pipelines)
    if by_index and (has_arrays or len(counts) > 1):
        raise InputError(_ROWS_DIFFER)

    def labels_of(name: str, X: Any, given: Any) -> Any:
        if isinstance(given, Mapping):
            if name not in given:
                raise InputError(f"There are no labels for it, only for {listing(given)}.")
            return given[name]
        if given is None or isinstance(given, str) or not by_index:
            return given
        if not isinstance(given, pd.Series) or not X.index.isin(given.index).all():
            given = _labels_by_index(given, X, indexes)
        return given.loc[X.index]

    found = {}
    for name, X in pipelines.items():
        try:
            own, columns = [labels_of(name, X, given) for given in labels], covariates
            if isinstance(covariates, Mapping):
                columns = {key: labels_of(name, X, given) for key, given in covariates.items()}
            data = read(X, own, columns, distance, statistic, options)
        except InputError as error:
            raise InputError(f"Pipeline '{name}': {error}") from None
        found[name] = data
        has_ids = isinstance(X, pd.DataFrame | pd.Series) and not isinstance(X.index, pd.RangeIndex)
        if own_labels and has_ids and data.ids is None:
            found[name] = _known_by_row(data)
    if not own_labels:
        forms = {(len(data.items), data.sessions is None) for data in found.values()}
        if not by_index and len(forms) == 1 and len(data.items) == len(labels[0]):
            return found, [], False
        if has_arrays and indexes and not counts:
            raise InputError(_ROWS_DIFFER)
        found = {name: _known_by_row(data) for name, data in found.items()}
    shared, notes = match(found, by_id=not own_labels, loose_ids=bool(options.get("loose_ids")))
    return shared, notes, any(len(shared[name].items) < len(found[name].items) for name in found)


def _known_by_row(data: Measurements) -> Measurements:
    """With the index or number of the row that each measurement came from as its ID."""
    return replace(data, ids=np.array([row.removeprefix("row ") for row in data.where], object))


def _labels_by_index(labels: Any, X: Any, indexes: list[pd.Index]) -> pd.Series:
    index = next((index for index in indexes if len(index) == len(labels)), indexes[0])
    if len(labels) != len(index) or not index.is_unique or not X.index.isin(index).all():
        raise InputError(
            "The DataFrames have different indexes, and the labels do not cover them all. Give "
            "the labels as a Series over every measurement's ID, or as the name of a column."
        )
    return pd.Series(np.asarray(labels, dtype=object), index)


def match(
    pipelines: Mapping[str, Measurements],
    *,
    by_id: bool = False,
    loose_ids: bool = False,
    covariates: Sequence[str] = (),
    missing: str = "stop",
) -> tuple[dict[str, Measurements], list[str]]:
    """Each pipeline's share of the measurements that all have, in one order, and notes.

    One that lacks any of the `covariates` is refused, or dropped if `missing` says so.
    """
    pipelines = {
        name: with_covariates(data, covariates, missing) for name, data in pipelines.items()
    }
    if len(pipelines) == 1:
        return dict(pipelines), []
    pipelines = _spelled_alike(pipelines, loose_ids)
    pipelines = _with_runs_alike(pipelines)
    everyone, notes = list(pipelines.values()), []
    if not by_id and all(data.sessions is not None for data in everyone):
        what, seconds = "item and session", [repeat_names(data) for data in everyone]
    elif all(data.ids is not None for data in everyone):
        what, seconds = "item and ID", [data.ids for data in everyone]
    else:
        what, seconds = "item", [_repeat_numbers(data) for data in everyone]
        _require_equal_repeats(pipelines)
        notes.append(
            "The measurements have no session or ID, so pipelines were matched item by item; "
            "each shared item has the same number of measurements in all of them."
        )
    rows = {}
    for (name, data), second in zip(pipelines.items(), seconds, strict=True):
        if twice := duplicates(replace(data, sessions=None, runs=None, ids=second)):
            raise InputError(f"Pipeline '{name}' cannot be matched by {what}: {twice[0]}")
        keys = zip(map(str, data.items), map(str, np.asarray(second)), strict=True)
        rows[name] = {key: row for row, key in enumerate(keys)}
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


def _with_runs_alike(pipelines: Mapping[str, Measurements]) -> Mapping[str, Measurements]:
    """Runs that only some pipelines name must tell nothing apart, and are then left out."""
    named = {name: data for name, data in pipelines.items() if data.runs is not None}
    if len(named) in (0, len(pipelines)):
        return pipelines
    if several := [name for name, data in named.items() if duplicates(replace(data, runs=None))]:
        raise InputError(
            f"{listing(several)} has several runs in a session, and "
            f"{listing(name for name in pipelines if name not in named)} names no runs within "
            "sessions. Label the sessions and runs alike in every pipeline."
        )
    return {name: replace(data, runs=None) for name, data in pipelines.items()}


def _repeat_numbers(data: Measurements) -> np.ndarray:
    return pd.Series(data.items).groupby(data.items).cumcount().to_numpy() + 1


def _spelled_alike(pipelines: Mapping[str, Measurements], loose: bool) -> dict[str, Measurements]:
    """Labels that differ only in zeros or letter case are refused, or if `loose` made alike."""
    spelled = dict(pipelines)
    for role in ("items", "sessions", "runs", "ids"):
        columns = {name: getattr(data, role) for name, data in spelled.items()}
        own = {name: list(map(str, found)) for name, found in columns.items() if found is not None}
        forms = [Counter(map(loose_id, set(labels))) for labels in own.values()]
        first, renamed = dict[str, str](), {}
        for label in (label for labels in own.values() for label in sorted(set(labels))):
            form = loose_id(label)
            # Two spellings within one pipeline are two labels.
            if first.setdefault(form, label) != label and all(times[form] < 2 for times in forms):
                renamed[label] = first[form]
        if renamed and not loose:
            raise InputError(
                f"The pipelines' {role} differ only by leading zeros or letter case, as in "
                f"{listing(next(iter(renamed.items())))}. Spell them alike, or add loose_ids=true."
            )
        for name in own if renamed else ():
            column: Any = np.array([renamed.get(label, label) for label in own[name]])
            spelled[name] = replace(spelled[name], **{role: column})
    return spelled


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
                f"Pipelines '{first_name}' and '{name}' put {data.place(int(differ.argmax()))} "
                f"in different {role}. Correct one of them."
            )
