"""Measurements from one table."""

from dataclasses import replace

import numpy as np

from retest.data.measurements import Measurements
from retest.data.names import selected, spelled_like
from retest.errors import InputError
from retest.io.formats import too_many_measurements
from retest.io.labels.finding import Labeller
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.tables.columns import Columns
from retest.io.tables.layout import without_footnotes
from retest.io.tables.reshaping import from_long, from_session_columns, likely_sessions, split_names
from retest.io.tables.table import Table
from retest.io.tables.transposing import is_transposed, transposed
from retest.utils.text import count, list_argument, listing


def table_measurements(table: Table, request: Request) -> Measurements:
    """Read a table of any layout: a row per measurement or subject, long, or transposed."""
    request.options.refuse_for_one_table(table.path)
    table.require_rows()
    table, ids = without_footnotes(table), None
    if request.precomputed:
        return _distances(table, request)
    if is_transposed(table, request):
        table, ids = transposed(table, request)
    elif _is_plainly_long(table, request.options):
        request.options = replace(request.options, feature="feature", value="value")
    options = request.options
    if options.feature and not options.value:
        raise InputError("feature= needs value=, the column that holds each feature's value.")

    columns = Columns(table, request)
    labeller = columns.labeller(ids)
    features = labeller.role(options.feature) if options.feature else None
    data = labeller.measurements().noted(*table.notes)
    if features is not None:
        return request.without_labels(from_long(columns.with_values(data, labeller.used), features))
    has_no_repeats = len(set(data.items)) == len(data.items) and data.sessions is None
    if options.session_columns or has_no_repeats:
        data = columns.with_values(data, labeller.used)
        names = list(np.asarray(data.feature_names))
        # If the item was a guess, a column of text may be the real one, and 'a1', 'a2' features.
        any_stem = bool(options.item) or not columns.unused_text
        if not options.session_columns and not split_names(names, any_stem):
            raise InputError(_no_repeats(table, labeller, names))
        return from_session_columns(data, names)
    selected(table.names, request.patterns, table.path)  # Here exclude= can only mean columns.
    data = columns.with_values(data, labeller.used)
    columns.refuse_long(data)
    return data if options.value or data.values.ndim == 1 else request.without_labels(data)


def refuse_a_measurement_per_row(first: Table, request: Request) -> None:
    """For a table with too many rows to be measurements, of which these are the first."""
    if request.options.feature or _is_plainly_long(first, request.options):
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
    size = len(table.rows)
    columns = Columns(table, request)
    selected(table.names, request.patterns, table.path)
    has_row_names = len(table.names) > size
    _require_square(table, min(len(table.names), size))
    ids = table.text(0) if has_row_names else np.array(table.names, object)
    labeller = columns.labeller(ids)
    data = labeller.measurements().noted(*table.notes)
    places = [
        c for c in columns.free(labeller.used) if c >= has_row_names and not columns.is_text[c]
    ]
    names = spelled_like(list(ids), [table.names[column] for column in places])
    if len(set(ids)) == size and set(ids) & set(names):
        place_of = dict(zip(names, places, strict=True))
        if lacking := [name for name in ids if name not in place_of]:
            raise InputError(f"{table.path} has rows but no columns for {listing(lacking)}.")
        places = [place_of.pop(name) for name in ids] + list(place_of.values())
    elif names != list(ids) and sorted(names) == sorted(ids):
        raise InputError(f"{table.path}: put the columns in the order of the rows.")
    _require_square(table, len(places))
    unique_ids = data.ids if data.ids is not None and len(set(data.ids)) == size else None
    return replace(data, values=table.numeric(places), ids=unique_ids, precomputed=True)


def _require_square(table: Table, width: int) -> None:
    if width != len(table.rows):
        raise InputError(
            f"{table.path} has {count(len(table.rows), 'row')} and {count(width, 'column')}, so it "
            "is not a square matrix of distances. Leave other columns out with exclude=, or drop "
            "distance=precomputed if these are features."
        )


def _no_repeats(table: Table, labeller: Labeller, names: list[str]) -> str:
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
