"""One measurement's table: which columns name its rows, and whether the rows are edges."""

import re
from collections.abc import Sequence, Set

import numpy as np

from retest.data.names import called, is_unnamed, made_unique, named_like, plain, spelled_like
from retest.data.stray_labels import are_whole, counts_rows
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.options import ReadOptions
from retest.io.tables.programs import recognised
from retest.io.tables.table import Table
from retest.utils.text import listing

_SOURCE = re.compile("source|from|src|u|i|(node|roi|region)[1ai]")
_TARGET = re.compile("target|to|dst|v|j|(node|roi|region)[2bj]")
_THIRD = re.compile("k|(node|roi|region)[3ck]")
_ROW_NAMES = re.compile(r"(roi|region|node|label|parcel|gene|feature)?(id|name|index)?")
_TIME = re.compile(r"t|time(s|sec|seconds|point)?|frame|tr")


def from_table(
    table: Table, options: ReadOptions, wanted: Sequence[str], chosen_by: Set[str] = frozenset()
) -> Array | Graph:
    """The table's numbers with their names. `wanted` are the columns that value= gives."""
    table, export = recognised(table)
    records = (export.bookkeeping | chosen_by) - {
        n for kept in options.include for n in called(table.names, kept)
    }
    names, first = table.names, table.numbers[:, 0]
    counted = table.has_header and bool(counts_rows(table.numbers[:, :1])[0])
    indexed = counted and is_unnamed(names[0])
    may_be_edges = options.content in (None, "edges") and not options.feature
    if may_be_edges and (graph := _edge_list(table, indexed, options, wanted)):
        return graph

    # A first column of numbers names the rows only if its values bear that out.
    is_text = table.text_columns()
    labels, timed = is_text.copy(), False
    if table.has_header and len(names) > 1 and len(table.rows) > 1 and not is_text[0]:
        timed = bool(_TIME.fullmatch(plain(names[0])) and (np.diff(first) > 0).all())
        are_codes = _ROW_NAMES.fullmatch(plain(names[0])) and are_whole(first).all()
        labels[0] = timed or counted or is_unnamed(names[0]) or bool(are_codes)
    if options.feature:
        parts = [options.feature] if called(names, options.feature) else options.feature.split("+")
        naming = list(map(table.find, parts))
        labels[naming] = True
    else:
        naming = _naming_columns(table, labels, is_text)
    free = [at for at in np.flatnonzero(~labels).tolist() if names[at] not in records]
    places = list(map(table.find, wanted)) or free
    if not places:
        raise InputError(f"{table.path} holds no numbers.")
    values, columns = table.numeric(places), [names[place] for place in places]
    rows = [" ".join(words) for words in zip(*map(table.text, naming), strict=True)]
    if len(rows) == len(columns):
        columns = spelled_like(rows, columns)
    if not options.feature and [names[at] for at in naming] == ["Sub-brick"]:
        rows = []  # AFNI's volumes are most often time points.
    if naming == [0] and (indexed or timed) and not options.feature and {*rows} != {*columns}:
        rows = []

    notes = list(table.notes)
    if len(set(rows)) < len(rows):
        if options.feature:
            raise InputError(
                f"{table.path}: several rows have the same '{options.feature}'. Add the column "
                f"that tells them apart, as in feature={options.feature}+NAME."
            )
        notes.append("Rows of the same name were matched in their order.")
    if table.has_header and rows and not options.feature and any(names[at] for at in naming):
        notes.append(f"Named each file's rows by {listing(names[at] for at in naming)}.")
    unused = set(range(len(names))) - {*places, *(naming if rows else ())}
    if left := [names[at] or at + 1 for at in sorted(unused) if at or not indexed]:
        notes.append(f"Left out the columns {listing(left)} of each file.")
    return Array(
        values,
        made_unique(rows) if rows else None,
        made_unique(columns) if table.has_header else None,
        labels={names[0]: first} if not rows and wanted and 0 not in places else {},
        holds="values" if options.feature and not options.for_series else None,
        notes=tuple(notes),
    )


def _naming_columns(table: Table, labels: np.ndarray, is_text: np.ndarray) -> list[int]:
    """The first label that is each row's own, text before numbers; or else all that vary."""
    sizes = {at: len(set(table.text(at))) for at in np.flatnonzero(labels).tolist()}
    varying = [at for at, size in sizes.items() if size > 1]
    texts = [at for at in varying if is_text[at]]
    return [at for at in texts if sizes[at] == len(table.rows)][:1] or varying


def _edge_list(
    table: Table, indexed: bool, options: ReadOptions, wanted: Sequence[str]
) -> Graph | None:
    """The graph, if two columns hold nodes, and their names or shared nodes show it."""
    columns, told = list(range(int(indexed), len(table.names))), options.content == "edges"
    named = [named_like(table.names, end) for end in (_SOURCE, _TARGET)]
    by_name = all(len(found) == 1 for found in named) and len(table.rows) + 1 != len(columns) < 12
    by_name &= not named_like(table.names, _THIRD) and not options.for_series
    ends = [table.names.index(found[0]) for found in named] if by_name else columns[:2]
    if len(ends) < 2:
        return None
    is_text = table.text_columns()[ends]
    numbered = not is_text.any() and are_whole(table.numbers[:, ends]).all()
    if not (told or (by_name and numbered) or is_text.all()):
        return None
    sources, targets = map(table.text, ends)
    # An ID beside a name that is sometimes the same is no edge: an edge joins two nodes.
    apart = sources != targets
    if not (by_name or told or set(sources[apart]) & set(targets[apart])):
        return None
    rest = [column for column in columns if column not in ends]
    rest = list(map(table.find, wanted)) or rest
    rest = [column for column in rest if plain(table.names[column]) == "weight"] or rest
    rest = [column for column in rest if not table.words[:, column].all()] or rest
    if len(rest) > 1:
        weights = listing(table.names[column] for column in rest)
        raise InputError(f"{table.path} has several weights an edge: {weights}. Give value=NAME.")
    if numbered:
        sources, targets = table.numbers[:, ends].T.astype(int)
    elif not (is_text.all() and all(sources) and all(targets)):
        raise InputError(f"{table.path}: each edge needs two nodes, as names or whole numbers.")
    return Graph(sources, targets, table.numeric(rest)[:, 0] if rest else np.ones(len(sources)))
