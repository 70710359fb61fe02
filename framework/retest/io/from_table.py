"""Measurements from one table."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retest.errors import InputError
from retest.io.checks import duplicates
from retest.io.joining import Metadata
from retest.io.label_columns import counts_rows, refuse_labels
from retest.io.labels import Labeller, Source, noted
from retest.io.names import ID, SUBJECT, find_column, is_unnamed, matching, named_like, selected
from retest.io.options import ReadOptions
from retest.io.patterns import compile_pattern, conventional_fields
from retest.io.reshaping import from_long, from_session_columns, split_names
from retest.io.table import Table
from retest.measurements import Measurements
from retest.text import count, list_argument, listing

_DECORATED = re.compile(r"[-+(<>~$€£¥\s]*\d[\d.,\s]*(e[-+]?\d+)?\s?[^\d_]{0,7}", re.IGNORECASE)
_MISSING_CODES = (-999, -9999)


def table_measurements(
    table: Table, options: ReadOptions, metadata: Metadata | None, wanted: Sequence[str]
) -> Measurements:
    """Read a table of any layout: a row per measurement or subject, long, or transposed."""
    ids = None
    if _is_transposed(table, options, metadata):
        table, options, ids = _transposed(table, options)
    elif not (options.feature or options.value) and {"feature", "value"} <= {
        name.lower() for name in table.names[:20]
    }:
        options = replace(options, feature="feature", value="value")
    if options.feature and not options.value:
        raise InputError("feature= needs value=, the column that holds each feature's value.")

    columns = _Columns(table, options)
    labeller = Labeller(columns.source(ids), options, metadata)
    features = labeller.role(options.feature) if options.feature else None
    data = noted(labeller.measurements(wanted), *table.notes)
    data = columns.with_values(data, labeller.used)
    names = list(np.asarray(data.feature_names))

    if features is not None:
        data = from_long(table.path, data, features)
        kept = ~selected(list(np.asarray(data.feature_names)), columns.other_excludes, table.path)
        names = list(np.asarray(data.feature_names)[kept])
        data = replace(data, values=data.values[:, kept], feature_names=np.array(names, object))
    elif options.session_columns or (
        len(set(data.items)) == len(data.items) and data.sessions is None
    ):
        if not options.session_columns and not split_names(names):
            raise InputError(_no_repeats(table, labeller, names, options))
        return from_session_columns(data, names)
    else:
        columns.refuse_long(data)
    if data.values.ndim == 2 and not (options.value and features is None) and not duplicates(data):
        refuse_labels(table.path, data.values, names, data.items, options)
    return data


def distance_measurements(
    table: Table, options: ReadOptions, metadata: Metadata | None, wanted: Sequence[str]
) -> Measurements:
    """Read a square table of distances, whose columns may be in another order than its rows."""
    size = len(table.rows)
    columns = _Columns(table, options)
    has_row_names = len(table.names) > size
    ids = table.text(0) if has_row_names else np.array(table.names, object)
    source = columns.source(ids)
    labeller = Labeller(source, options, metadata)
    data = noted(labeller.measurements(wanted), *table.notes)
    places = [
        c for c in columns.free(labeller.used) if c >= has_row_names and not columns.is_text[c]
    ]
    names = [table.names[column] for column in places]
    if len(set(ids)) == size and set(ids) & set(names):
        if lacking := [name for name in ids if name not in set(names)]:
            raise InputError(f"{table.path} has rows but no columns for {listing(lacking)}.")
        place_of = dict(zip(names, places, strict=True))
        places = [place_of.pop(name) for name in ids] + list(place_of.values())
    elif names != list(ids) and sorted(names) == sorted(ids):
        raise InputError(f"{table.path}: put the columns in the order of the rows.")
    if len(places) != size:
        raise InputError(
            f"{table.path} has {count(size, 'row')} and {count(len(places), 'column')} of "
            "numbers, so it is not a square matrix of distances. Leave other columns out with "
            "exclude=, or drop distance=precomputed if these are features."
        )
    unique_ids = data.ids if data.ids is not None and len(set(data.ids)) == size else None
    return replace(data, values=table.numeric(places), ids=unique_ids, precomputed=True)


class _Columns:
    """Sorts a table's columns into labels, features, and those left out."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.is_text = table.text_columns()
        # In a long table, exclude= may also name features.
        own = [p for p in options.exclude if not options.feature or matching(table.names, p)]
        self.other_excludes = [pattern for pattern in options.exclude if pattern not in own]
        self.excluded = selected(table.names, own, table.path)
        self.unnamed = np.array([is_unnamed(name) for name in table.names])
        self.row_numbers = self.unnamed.copy()
        cells = table.numbers[:, self.unnamed]
        self.row_numbers[self.unnamed] = (cells % 1 == 0).all(axis=0) & (
            np.diff(np.sort(cells, axis=0), axis=0) > 0
        ).all(axis=0) | counts_rows(cells)
        self._unused_text: list[int] = []

    def source(self, ids: np.ndarray | None) -> Source:
        table = self.table
        if ids is None and self.unnamed[0] and not self.row_numbers[0]:
            ids = table.text(0)
        names = np.array(table.names, object)
        texts = list(names[self.is_text & ~self.excluded])
        open_to_roles = texts if table.row_word == "column" else list(names[~self.excluded])
        return Source(
            table.path,
            table.origins,
            table.names,
            lambda name: table.text(table.names.index(name)),
            item_guesses=open_to_roles,
            session_guesses=open_to_roles if self.options.feature else texts,
            ids=ids,
        )

    def free(self, used: set[str]) -> list[int]:
        """The columns that have no role and are not excluded."""
        taken = self.excluded | [name in used - {""} for name in self.table.names]
        return np.flatnonzero(~taken).tolist()

    def with_values(self, data: Measurements, used: set[str]) -> Measurements:
        table, options = self.table, self.options
        free = np.array(self.free(used), int)
        free = free[~(self.unnamed[free] & (free == 0) & ~self.row_numbers[free])]
        empty = np.isnan(table.numbers).all(axis=0) & ~table.words.any(axis=0)
        numeric = ~self.is_text & ~self.row_numbers & ~empty
        if options.value:
            chosen = np.array(
                [table.names.index(find_column(table.names, options.value, table.path))]
            )
        elif options.session_columns:
            chosen = np.flatnonzero(selected(table.names, options.session_columns, table.path))
        else:
            chosen = free[numeric[free]]
            self._refuse_doubtful(free)
            if not len(chosen):
                chosen = free[self.is_text[free]]
                if len(chosen) != 1:
                    raise InputError(
                        f"{table.path} has no column of numbers left to use as a feature. For a "
                        "column of strings, name it with value=."
                    )
        rest = np.setdiff1d(free, chosen)
        self._unused_text = rest[self.is_text[rest]].tolist()
        reasons = {
            "text": self.is_text,
            "row numbers": self.row_numbers,
            "no values": empty,
            "other values": numeric,
        }
        notes = [
            f"Left out {count(len(found), table_word(table))} with {what}: "
            f"{listing(table.names[column] or f'column {column + 1}' for column in found)}."
            for what, holds in reasons.items()
            if len(found := rest[holds[rest]])
        ]
        names = np.array(table.names, object)[chosen]
        if len(chosen) == 1 and self.is_text[chosen[0]] and not options.feature:
            return noted(replace(data, values=table.text(chosen[0]), feature_names=names), *notes)
        values = table.numeric(chosen, ", or leave the column out with exclude=")
        return noted(
            replace(data, values=values, feature_names=names), *notes, *_uncode(values, names)
        )

    def refuse_long(self, data: Measurements) -> None:
        """Stop if the one column of values holds several features, named by a column of text."""
        if data.values.shape[1:] != (1,) or data.sessions is not None:
            return
        for column in self._unused_text:
            texts = self.table.text(column)
            pairs = len(set(zip(data.items, texts, strict=True)))
            if 2 * len(set(data.items)) <= pairs <= len(texts) / 1.5:
                name = self.table.names[column]
                raise InputError(
                    f"{self.table.path} looks like a long table, in which '{name}' names the "
                    "feature. Give feature=, value= and session=, or pool the rows with "
                    f"{list_argument('exclude', [*self.options.exclude, name])}."
                )

    def _refuse_doubtful(self, free: np.ndarray) -> None:
        """Stop at numbers that have no column name, or that are written with units or signs."""
        table = self.table
        for column in free[self.unnamed[free] & ~self.row_numbers[free] & ~self.is_text[free]]:
            if (given := ~np.isnan(table.numbers[:, column])).any():
                raise InputError(
                    f"{table.path}: {table_word(table)} {column + 1} has numbers but no name, at "
                    f"{listing(table.origins[given])}. Name or remove it. If those rows are too "
                    "long, look for a stray separator in them."
                )
        for column in free[self.is_text[free]]:
            cells = table.text(column)[table.words[:, column]][:200]
            fits = np.mean([_DECORATED.fullmatch(cell) is not None for cell in cells])
            if fits > 0.5 and not named_like([table.names[column]], SUBJECT, ID):
                name = list_argument("exclude", [*self.options.exclude, table.names[column]])
                table.numeric([column], f", or leave the column out with {name}")


def table_word(table: Table) -> str:
    """What the file calls the table's columns."""
    return "row" if table.row_word == "column" else "column"


def _uncode(values: np.ndarray, names: np.ndarray) -> list[str]:
    """Blank -999 and -9999 in columns that otherwise come nowhere near them."""
    coded = []
    for column in np.flatnonzero(np.isin(np.fmin.reduce(values), _MISSING_CODES)):
        is_code = np.isin(values[:, column], _MISSING_CODES)
        if not (values[~is_code, column] < -100).any():
            values[is_code, column] = np.nan
            coded.append(names[column])
    return [f"Took -999 and -9999 as missing in {listing(coded)}."] if coded else []


def _no_repeats(table: Table, labeller: Labeller, names: list[str], options: ReadOptions) -> str:
    repeats = [name for name in names if not name.isdigit()][:20] or names[:20]
    item = f"value of '{labeller.item_name}'" if labeller.item_name else "row name"
    return (
        f"{table.path}: no {item} occurs twice, so the rows are not repeats."
        f"\n  If another column names the subject, give it as item=.{labeller.candidates()}"
        "\n  If the IDs hold the subject and the repeat, split them: 'pattern={item}_{session}'."
        "\n  If some columns are the repeats, name them, as in "
        f"{list_argument('session_columns', repeats)}."
        "\n  If the columns are samples, give their sample sheet as metadata=."
    )


def _is_transposed(table: Table, options: ReadOptions, metadata: Metadata | None) -> bool:
    """Whether the header names samples: the metadata, the pattern or BIDS recognises it."""
    if options.transpose is not None:
        return options.transpose
    names = [table.names[column] for column in np.flatnonzero(~table.text_columns()) if column]
    if len(names) < 2 or options.feature or matching(table.names, options.id or options.item or ""):
        return False
    has_ids = bool(named_like(table.names[:20], SUBJECT, ID))
    if metadata:
        numbered = has_ids and all(map(str.isdigit, names))
        return not numbered and metadata.most_matches(names) > max(len(names) / 2, 1)
    if options.pattern:
        fits = compile_pattern(options.pattern).fullmatch
        return all(map(fits, names)) and not all(map(fits, table.text(0))) and not has_ids
    return names[0].startswith("sub-") and all(conventional_fields(names))


def _transposed(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions, np.ndarray]:
    """The table with a row per sample, the options that still apply to it, and the samples."""
    of_columns = [pattern for pattern in options.exclude if matching(table.names, pattern)]
    is_text = table.text_columns()
    samples = np.flatnonzero(~is_text & ~selected(table.names, of_columns, table.path))
    samples = samples[samples > 0]
    described = [table.names[column] for column in np.flatnonzero(is_text) if column]
    notes = [f"Read the columns of {table.path.name} as samples, and its rows as features."]
    notes += [f"Left out the columns with text: {listing(described)}."] * bool(described)
    rest = tuple(pattern for pattern in options.exclude if pattern not in of_columns)
    return (
        table.transposed(samples, list(table.text(0)), *notes),
        replace(options, exclude=rest),
        np.array(table.names, object)[samples],
    )
