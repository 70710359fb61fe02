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
from retest.io.tables.totals import names_totals, settled, summary_rows, without_totals
from retest.utils.text import MOST_NAMED, listing

_FOR_TOTALS = 24


def long_measurements(
    table: Table, request: Request, of_files: Callable[[np.ndarray], dict[str, Any]] | None = None
) -> Measurements:
    """`of_files` gives the Labeller what the paths of some of the table's `files` say."""
    options = request.options
    if not options.value:
        raise InputError("feature= needs value=, the column that holds each feature's value.")
    parts = _own_parts(table, options.feature or "")
    by_label = _label_columns(table, request, parts)
    if options.aggregate:
        table = request.selection.of_table(table, among=_steady(table, by_label, request))
        table = without_totals(table, options.totals) if names_totals(table) else table
    else:
        table = request.chosen_rows(table, find_totals=0 not in parts and names_totals(table))

    # Labels are looked up once for all the rows that share them.
    owners = _owners(table, by_label)
    distinct, notes = table.take(_first_rows(owners)), list[str]()
    wanted = np.arange(len(distinct.rows))
    if request.selection.asks_of(table.names):
        rows, notes = request.selection.in_table(table)
        table, owners = table.take(rows, *notes), owners[rows]
        wanted, notes = _left_with_trials(distinct, owners, by_label, options.aggregate)
    columns = Columns(table, request)
    chosen = distinct.take(wanted)
    about = of_files(chosen.files) if of_files and chosen.files is not None else {}
    labeller = columns.labeller(None, chosen, **about)
    if len(labeller.kept) < len(distinct.rows):
        places = np.full(len(distinct.rows), -1)
        places[wanted[labeller.kept]] = np.arange(len(labeller.kept))
        columns.keep(rows := np.flatnonzero(places[owners] >= 0))
        if not len(rows):
            raise InputError(f"{table.path}: no row meets all of where=. Loosen it.")
        table, owners = columns.table, places[owners[rows]]
    if parts:
        features, names = _spelled_alike(*_features(table, parts), request)
    elif options.feature:
        features, names = pd.factorize(labeller.role(options.feature))
        features = features[owners]
    else:
        features, names = np.zeros(len(owners), int), np.array([options.value], object)

    used = labeller.used.union(table.names[column] for column in parts)
    labels = labeller.measurements().noted(*table.notes, *notes)
    used |= labeller.used | {*called(table.names, (options.contrast or "").partition(":")[0])}
    held = columns.with_values(labels, used)
    data, places = gathered(replace(held, values=None))
    found = Rows(table, held.values[:, 0], places.astype(np.int32)[owners], features, names)
    if options.aggregate:
        data = from_trials(data, found, options.aggregate, options.contrast)
        request.trials = data, found
    else:
        data = _without_totals(from_long(data, found), options.totals)
        data = _without_summed_features(data, request)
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


def _owners(table: Table, by_label: Sequence[int]) -> np.ndarray:
    return _joint([table.coded(column)[0] for column in by_label], table)


def _steady(table: Table, by_label: Sequence[int], request: Request) -> list[str]:
    """The columns of `where=` and `by=` that choose whole measurements, and not their trials."""
    if not (asked := request.selection.asks_of(table.names)):
        return []
    owners = _owners(table, by_label)
    first = _first_rows(owners)[owners]
    codes = {name: table.coded(table.find(name))[0] for name in asked}
    steady = [name for name, own in codes.items() if np.array_equal(own, own[first])]
    crossed = [
        name for part in (request.selection.by or "").split("+") for name in called(asked, part)
    ]
    return [*dict.fromkeys(steady + crossed)] if set(crossed) & set(steady) else steady


def _left_with_trials(
    distinct: Table, owners: np.ndarray, by_label: Sequence[int], aggregate: str | None
) -> tuple[np.ndarray, list[str]]:
    """The rows of `distinct` that remain, and a note of those whose trials have all gone."""
    has_trials = np.bincount(owners, minlength=len(distinct.rows)) > 0
    texts = distinct.cells(np.arange(len(has_trials)), np.array(by_label, int))
    emptied = ~has_trials & (texts != "").all(axis=1)
    if not emptied.any():
        return np.flatnonzero(has_trials), []
    names = distinct.files[emptied] if distinct.files is not None else map(" ".join, texts[emptied])
    note = f"where= leaves no trial of {listing(dict.fromkeys(names), MOST_NAMED)}"
    if aggregate in ("count", "sum"):
        return np.flatnonzero(has_trials | emptied), [f"{note}, so the {aggregate} is 0."]
    return np.flatnonzero(has_trials), [f"{note}, so there is no {aggregate} to take."]


def _joint(codes: list[np.ndarray], table: Table) -> np.ndarray:
    """A code for each combination of these codes and the row's file, in order of appearance."""
    if table.files is not None:
        codes = [*codes, pd.factorize(table.files)[0]]
    joint = codes[0] if codes else np.arange(len(table.rows))
    for own in codes[1:]:
        size = int(own.max()) + 1
        pairs = np.multiply(joint, size, dtype=np.int32 if len(own) * size < 2**31 else np.int64)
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


def _without_summed_features(data: Measurements, request: Request) -> Measurements:
    """Each measurement may have a row that adds up its others."""
    names = np.asarray(data.feature_names)
    some = data.values[:: 1 + len(data.values) // _FOR_TOTALS].T
    gone, notes = request.summed_features(names, some)
    return data.take_features(np.flatnonzero(~gone)).noted(*notes) if notes else data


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
