"""Measurements from a table in which each has many rows: one a feature, or one a trial."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from retest.data.measurements import Measurements
from retest.data.names import ID, SESSION, SUBJECT, called, folded, is_unnamed, named_like
from retest.data.runs import RUN
from retest.errors import InputError
from retest.io.labels.spelling import settle_spelling
from retest.io.request import Request
from retest.io.tables.columns import TRIAL, Columns
from retest.io.tables.gathering import Rows, from_long, from_trials, gathered
from retest.io.tables.table import Coded, Table
from retest.io.tables.totals import names_totals, settled, summary_rows
from retest.utils.text import MOST_NAMED, listing


def long_measurements(
    table: Table, request: Request, of_files: Callable[[np.ndarray], dict[str, Any]] | None = None
) -> Measurements:
    """`of_files` gives the Labeller what the paths of some of the table's `files` say."""
    options = request.options
    if not options.value:
        raise InputError("feature= needs value=, the column that holds each feature's value.")
    parts = _own_parts(table, options.feature or "")
    table = request.chosen_rows(table, find_totals=0 not in parts and names_totals(table))
    columns = Columns(table, request)

    # Labels are looked up once for all the rows that share them.
    owners = _joint([table.coded(c)[0] for c in _label_columns(table, request, parts)], table)
    first = _first_rows(owners)
    distinct = table.take(first)
    about = of_files(distinct.files) if of_files and distinct.files is not None else {}
    labeller = columns.labeller(None, distinct, **about)
    if len(labeller.kept) < len(first):
        places = np.full(len(first), -1)
        places[labeller.kept] = np.arange(len(labeller.kept))
        columns.keep(rows := np.flatnonzero(places[owners] >= 0))
        table, owners = columns.table, places[owners[rows]]
    if parts:
        features, names = _spelled_alike(*_features(table, parts), request)
    elif options.feature:
        features, names = pd.factorize(labeller.role(options.feature))
        features = features[owners]
    else:
        features, names = np.zeros(len(owners), int), np.array([options.value], object)

    used = labeller.used.union(table.names[column] for column in parts)
    labels = labeller.measurements().noted(*table.notes)
    used |= labeller.used | {*called(table.names, (options.contrast or "").partition(":")[0])}
    held = columns.with_values(labels, used)
    data, places = gathered(replace(held, values=None))
    found = Rows(table, held.values[:, 0], places[owners], features, names)
    if options.aggregate:
        data = from_trials(data, found, options.aggregate, options.contrast)
        request.trials = data, found
    else:
        data = _without_totals(from_long(data, found), options.totals)
    return request.without_labels(data) if options.feature else data


def _own_parts(table: Table, name: str) -> list[int]:
    """The columns of 'a' or 'a+b', if the table has them all."""
    parts = [name] if name in table.names else name.split("+")
    return list(map(table.find, parts)) if all(called(table.names, p) for p in parts) else []


def _label_columns(table: Table, request: Request, features: Sequence[int]) -> list[int]:
    """Every column that could be given a role, or be taken for one."""
    options = request.options
    asked = [options.item, options.session, options.runs, options.strata, options.cluster]
    asked += [options.id, options.join, request.selection.by, None if features else options.feature]
    asked += [*request.covariates, *request.categorical, *request.facets]
    wanted = {part for name in filter(None, asked) for part in (name, *name.split("+"))}
    names = {found for name in wanted for found in called(table.names, name)}
    guessed = set(named_like(table.names, SUBJECT, ID, SESSION, RUN))
    guessed -= set(named_like(guessed, TRIAL) if options.aggregate else ())
    guessed -= {table.names[column] for column in (*features, table.find(options.value or ""))}
    found = [column for column, name in enumerate(table.names) if name in names | guessed]
    is_ids = is_unnamed(table.names[0]) and (table.words[:, 0].any() or not found)
    return [0, *found] if is_ids else found


def _joint(codes: list[np.ndarray], table: Table) -> np.ndarray:
    """A code for each combination of these codes and the row's file, in order of appearance."""
    if table.files is not None:
        codes = [*codes, pd.factorize(table.files)[0]]
    joint = codes[0] if codes else np.arange(len(table.rows))
    for own in codes[1:]:
        pairs = np.multiply(joint, int(own.max()) + 1, dtype=np.int64)
        pairs += own
        joint = pa.array(pairs).dictionary_encode().indices.to_numpy()
    return joint


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Of codes in order of appearance."""
    n_codes = codes.max() + 1
    until_the_last = codes[: codes.argmax() + 1]
    return np.searchsorted(np.maximum.accumulate(until_the_last), np.arange(n_codes))


def _features(table: Table, parts: Sequence[int]) -> Coded:
    coded = [table.coded(column) for column in parts]
    codes = _joint([own for own, _ in coded], replace(table, files=None))
    first = _first_rows(codes)
    words = zip(*(texts[own[first]] for own, texts in coded), strict=True)
    names = np.array([normalize("NFC", "_".join(filter(None, own))) for own in words], object)
    again, names = pd.factorize(names)
    codes = again[codes] if len(names) < len(again) else codes
    if "" in names:
        blank = table.take(np.flatnonzero(names[codes] == "")).origins
        raise InputError(
            f"{table.path}: '{table.names[parts[0]]}' is empty for {listing(blank, MOST_NAMED)}. "
            "Fill it in for each (a merged cell counts for its first row only), or remove them."
        )
    return codes, names


def _spelled_alike(codes: np.ndarray, names: np.ndarray, request: Request) -> Coded:
    """A feature typed in two ways would be two, with gaps. If both are whole, they are two."""
    forms, spelled = pd.Series(list(map(folded, names))), names.copy()
    if forms.is_unique:
        return codes, names
    times = np.bincount(codes)
    is_rare = pd.Series(times < times.max()).groupby(forms).transform("any")
    places = np.flatnonzero(is_rare & forms.duplicated(keep=False))
    own = names[places]
    request.notes += settle_spelling(request.path, own, request.options.loose_ids)
    spelled[places] = own
    again, names = pd.factorize(spelled)
    return again[codes], names


def _without_totals(data: Measurements, totals: str | None) -> Measurements:
    """Measurements may summarise others too, as the item 'Mean' or the session 'average' does."""
    if totals == "keep":
        return data
    labels = [pd.factorize(own)[0] for own in (data.items, data.sessions) if own is not None]
    sure, doubtful = summary_rows(data.values, data.items, labels)
    if not (sure | doubtful).any():
        return data
    gone, note = settled(data.source, data.where, sure, doubtful, totals)
    return data.take(np.flatnonzero(~gone)).noted(note)
