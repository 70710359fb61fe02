"""Measurements from one table."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import plain, selected, spelled_like
from retest.errors import InputError
from retest.io.formats import too_many_measurements
from retest.io.labels.finding import Labeller
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.tables.columns import Columns
from retest.io.tables.from_long import long_measurements
from retest.io.tables.layout import without_blank_rows, without_footnotes
from retest.io.tables.programs import recognised
from retest.io.tables.reshaping import (
    from_session_columns,
    likely_sessions,
    numbers_sessions,
    say_sessions,
)
from retest.io.tables.table import Table
from retest.io.tables.totals import without_totals
from retest.io.tables.transposing import is_transposed, transposed
from retest.utils.text import bulleted, count, list_argument, listing


def table_measurements(table: Table, request: Request) -> Measurements:
    """Read a table of any layout: a row per measurement or subject, long, or transposed."""
    request.options.refuse_for_one_table(table.path)
    table = without_blank_rows(table)
    table.require_rows()
    if request.precomputed:
        return _distances(without_footnotes(table), request)
    table, request.export = recognised(without_footnotes(table))
    table.require_rows()
    ids = None
    if is_transposed(table, request):
        table, ids = transposed(request.chosen_rows(table), request)
    else:
        _take_defaults(table, request)
        if request.options.feature or request.options.aggregate:
            return long_measurements(table, request)
        table = request.chosen_rows(table)
    options = request.options
    if ids is not None:
        options.refuse(["feature", "aggregate"], f"the columns of {table.path} are samples")
    _refuse_mixed_forms(table, request)

    columns = Columns(table, request)
    labeller = columns.labeller(ids)
    columns.keep(labeller.kept)
    data = labeller.measurements().noted(*table.notes)
    has_no_repeats = len(set(data.items)) == len(data.items) and data.sessions is None
    if options.session_columns or has_no_repeats:
        data = columns.with_values(data, labeller.used)
        names = list(np.asarray(data.feature_names))
        # If the item was a guess, a column of text may be the real one, and 'a1', 'a2' features.
        is_whole = (options.item or not columns.unused_text) and not _hold_repeats(data.items)
        if not (
            options.session_columns or say_sessions(names) or (is_whole and numbers_sessions(names))
        ):
            raise InputError(_no_repeats(table, labeller, names))
        options.refuse(["include"], f"the columns of {table.path} are sessions")
        return from_session_columns(data, names)
    selected(table.names, request.patterns, table.path)  # Here exclude= can only mean columns.
    data = columns.with_values(data, labeller.used)
    columns.refuse_long(data)
    if options.value or data.values.ndim == 1:
        options.refuse(["include"], "only one column holds values")
        return data
    _refuse_an_item_twice(data, request)
    return request.without_labels(data)


def _take_defaults(table: Table, request: Request) -> None:
    """Fill in the options that the table's program, or columns 'feature' and 'value', settle."""
    options, defaults = request.options, dict(request.export.defaults)
    if _is_plainly_long(table, options):
        defaults |= {"feature": "feature", "value": "value"}
    if options.item:
        defaults.pop("id", None)
    if options.session_columns:
        defaults.pop("session", None)
    unset: dict[str, Any] = {
        key: name for key, name in defaults.items() if not getattr(options, key)
    }
    request.options = replace(options, **unset)
    request.notes += [
        f"Took '{name}' as the {key}; {key}= names another." for key, name in unset.items()
    ]


def _refuse_mixed_forms(table: Table, request: Request) -> None:
    """REDCap gives each repeating form rows of its own, in which the other forms are empty."""
    if request.export.program == "REDCap":
        for name in request.export.bookkeeping:
            forms = table.coded(table.names.index(name))[1]
            if plain(name).endswith("repeatinstrument") and len(forms) > 1:
                raise InputError(
                    f"{table.path} has rows of several forms: {listing(forms)}. Choose one, as in "
                    f"'where={name}:{max(forms)}', or the rows of no repeating form with "
                    f"'where={name}:'."
                )


def _hold_repeats(ids: np.ndarray) -> bool:
    """Whether the IDs are like S1_1, S1_2, S2_1, S2_2, or S1a, S1b: few endings to many stems."""
    parts = [re.fullmatch(r"(.+)(?:[\W_]|(?<=\d)(?=[A-Za-z]))([^\W_]+)", str(text)) for text in ids]
    stems, endings = ({part[n] for part in parts if part} for n in (1, 2))
    return all(parts) and 1 < len(endings) <= len(stems) <= len(ids) / 1.5


def _refuse_an_item_twice(data: Measurements, request: Request) -> None:
    """In a table with a column per session, a second row must not turn those into features."""
    names, times = list(np.asarray(data.feature_names)), Counter(data.items)
    twice = [item for item in times if times[item] > 1]
    if data.sessions is not None or request.options.include or 2 * len(twice) > len(times):
        return
    if say_sessions(names) or numbers_sessions(names):
        lines = [f"'{item}': {listing(data.where[data.items == item])}" for item in twice[:20]]
        raise data.error(
            f"{listing(names)} look like sessions, but some items have several rows:"
            f"{bulleted(lines, total=len(twice))}\nGive each item one row. If the columns are "
            f"features, add {list_argument('include', ['*'], data.source)}."
        )


def refuse_a_measurement_per_row(first: Table, request: Request) -> None:
    """For a table with too many rows to be measurements, of which these are the first."""
    options = request.options
    if (
        options.feature
        or options.aggregate
        or options.where
        or options.by
        or _is_plainly_long(first, options)
    ):
        return
    if first.has_header and is_transposed(first, request):
        return
    cure = " If it is long, give feature= and value=; if its rows are features, transpose=true."
    if first.has_header or not request.metadata:  # else its length says which axis is which
        raise too_many_measurements(first.path, cure)


def _is_plainly_long(table: Table, options: ReadOptions) -> bool:
    names = {name.lower() for name in table.names[:20]}
    return not (options.feature or options.value) and {"feature", "value"} <= names


def _distances(table: Table, request: Request) -> Measurements:
    """Read a square table of distances, whose columns may be in another order than its rows."""
    unused = ("feature", "value", "session_columns", "include", "aggregate", "transpose", "totals")
    request.options.refuse(
        [*unused, "missing_codes"], f"{table.path} is read as a matrix of distances"
    )
    if len(table.rows) >= len(table.names):
        table = without_totals(table, None)
    size = len(table.rows)
    columns = Columns(table, request)
    selected(table.names, request.patterns, table.path)
    has_row_names = len(table.names) > size
    _require_square(table, min(len(table.names), size))
    naming = int(columns.is_text.argmax()) if has_row_names else -1
    ids = table.text(naming) if has_row_names else np.array(table.names, object)
    labeller = columns.labeller(ids)
    data = labeller.measurements().noted(*table.notes)
    places = [c for c in columns.free(labeller.used) if c != naming and not columns.is_text[c]]
    names = spelled_like(list(ids), [table.names[column] for column in places])
    if len(set(ids)) == size and set(ids) & set(names):
        place_of = dict(zip(names, places, strict=True))
        if lacking := [name for name in ids if name not in place_of]:
            raise InputError(f"{table.path} has rows but no columns for {listing(lacking)}.")
        places = [place_of.pop(name) for name in ids] + list(place_of.values())
    elif names != list(ids) and sorted(names) == sorted(ids):
        raise InputError(f"{table.path}: put the columns in the order of the rows.")
    _require_square(table, len(places))
    kept = labeller.kept
    unique_ids = data.ids if data.ids is not None and len(set(data.ids)) == len(kept) else None
    values = table.numeric(places)
    values = values if len(kept) == size else values[np.ix_(kept, kept)]
    return replace(data, values=values, ids=unique_ids, precomputed=True)


def _require_square(table: Table, width: int) -> None:
    if width != len(table.rows):
        raise InputError(
            f"{table.path} has {count(len(table.rows), 'row')} and {count(width, 'column')}, so it "
            "is not a square matrix of distances. Leave other columns out with exclude=, or drop "
            "distance=precomputed if these are features."
        )


def _no_repeats(table: Table, labeller: Labeller, names: list[str]) -> str:
    if table.row_word == "column":
        return (
            f"{table.path}: its columns were read as samples, and no subject occurs twice among "
            "them. Split their names into the subject and the repeat, as in "
            "'pattern={item}_{session}', or give their sample sheet as metadata=, with item=."
        )
    repeats = likely_sessions(names) or names[:12]
    item = f"value of '{labeller.item_name}'" if labeller.item_name else "row name"
    return (
        f"{table.path}: no {item} occurs twice, so the rows are not repeats."
        f"\n  If another column names the subject, give it as item=.{labeller.candidates()}"
        "\n  If the IDs hold the subject and the repeat, split them: 'pattern={item}_{session}'."
        "\n  If some columns are the repeats, name them, as in "
        f"{list_argument('session_columns', repeats, table.path)}."
        "\n  If the columns are samples, give their sample sheet as metadata=."
    )
