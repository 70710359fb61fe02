"""Reads the file of one measurement, and takes from it what feature= and value= say."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from retest.data.names import called, find_column, made_unique, texts_of
from retest.data.spaces import Grid
from retest.errors import InputError
from retest.interfaces import Array, Graph, Quantities, Reader, check_values
from retest.io.formats import blaming, load
from retest.io.options import ReadOptions
from retest.io.scans.tabulated import from_table
from retest.io.selecting import Selection
from retest.io.tables.layout import numbered_header
from retest.io.tables.table import Table, empty_file, table_of_frame
from retest.utils.text import listing

_OVERALL = "Measure"


class NoSuchLabelError(Exception):
    """`where=` or `by=` names nothing in a file. The arguments are the columns that it has."""


class Contents:
    """Reads one folder's files."""

    def __init__(self, options: ReadOptions, left: Selection) -> None:
        """`left` has the conditions that no label has met, which are for each file's rows."""
        self.options = options
        self._left = replace(options, where=tuple(left.pending), by=left.by)
        self._chooses = bool(left.pending or left.by)
        self.unused = options.value.split("+") if options.value else []
        """The names in value= that no file has had so far."""
        self._names: dict[int, tuple[Any, list[str]]] = {}

    def read(self, path: Path, reader: Reader) -> Array | Graph:
        """One file, as dense numbers with any names, or as a graph."""
        options = self.options
        picks = options.value or options.feature or self._chooses
        with blaming(path, reader):
            if not path.stat().st_size:
                raise empty_file(path)
            quantities = None if options.lays_out or options.part else reader.read_quantities(path)
            is_plain = not (picks or options.lays_out or options.part or options.decimal == "comma")
            numbers = reader.read_numbers(path) if is_plain and not quantities else None
        if quantities:
            return self._from_quantities(path, quantities)
        if numbers is not None and not numbered_header(numbers[:80], len(numbers)):
            return Array(numbers)
        content, notes = load(path, options, header=True if picks else None, reader=reader)
        if isinstance(content, Table):
            if options.value or options.feature:
                content.require_header()
            content.require_rows()
            rows, chosen_by, told = self._chosen(content)
            content = content.take(rows, *told) if told else content
            content = from_table(content, options, self._wanted(path, content.names), chosen_by)
        elif self._chooses:
            raise NoSuchLabelError
        elif isinstance(content, Array) and content.maps and options.value and not options.feature:
            content = self._one_map(path, content)
        elif picks:
            option = "feature" if options.feature else "value"
            raise InputError(f"{path} has no named columns for {option}=. Leave it out.")
        if isinstance(content, Graph):
            return _with_numbered_nodes(content)
        notes = tuple(note.replace(path.name, "each file") for note in (*notes, *content.notes))
        return replace(content, values=dense_numbers(path, content.values), notes=notes)

    def _chosen(self, table: Table) -> tuple[np.ndarray, set[str], list[str]]:
        """The rows that `where=` and `by=` choose, the columns that chose them, and notes."""
        selection = Selection(table.path, self._left)
        if self._chooses and not selection.asks_of(table.names):
            raise NoSuchLabelError(*filter(None, table.names))
        rows, notes = selection.in_table(table)
        selection.finish(table.names)
        return rows, selection.columns, notes

    def _wanted(self, path: Path, names: Sequence[str]) -> list[str]:
        """Those of the names that value= gives. With 'a+b', a file needs only one of the two."""
        if not (value := self.options.value):
            return []
        if called(names, value):
            self.unused = []
            return [find_column(names, value, path)]
        found = [part for part in value.split("+") if called(names, part)]
        self.unused = [part for part in self.unused if part not in found]
        return [find_column(names, part, path) for part in found or [value]]

    def _one_map(self, path: Path, array: Array) -> Array:
        maps, value = list(array.maps or ()), self.options.value or ""
        numbers = [str(number + 1) for number in range(len(maps))]
        names = numbers if value in numbers and value not in maps else maps
        at, self.unused = names.index(find_column(names, value, path, "map")), []
        values, space = array.values[at : at + 1], array.space
        if isinstance(space, Grid):
            space = replace(space, shape=values.shape)
        return replace(array, values=values, space=space, maps=None, holds="values", notes=())

    def _from_quantities(self, path: Path, found: Quantities) -> Array:
        columns, overall, told = found.columns, found.overall, list[str]()
        if self._chooses:
            frame = pd.DataFrame({name: np.asarray(cells) for name, cells in columns.items()})
            kept, _, told = self._chosen(table_of_frame(path, frame, self.options.decimal))
            columns = {name: frame[name].to_numpy()[kept] for name in columns}
        offered = [*found.measured, *([_OVERALL] if overall else [])]
        usual = found.usual if columns else _OVERALL
        names = dict.fromkeys([*offered, *columns, *(n for n in overall if not called(columns, n))])
        if not (wanted := self._wanted(path, list(names)) or ([usual] if usual else [])):
            raise InputError(
                f"{path} holds {found.program}'s {listing(offered, 20)}. Choose one, as in "
                f"value={offered[0]}."
            )
        by_row = [name for name in wanted if name in columns]
        whole = [name for name in overall if _OVERALL in wanted or name in set(wanted) - {*by_row}]
        key = (
            find_column(columns, self.options.feature, path) if self.options.feature else found.key
        )
        rows = self._row_names(path, columns[key], key) if by_row else []
        if len(by_row) > 1:
            rows = [f"{row} {name}" for name in by_row for row in rows]
        vectors = [self._numbers(path, name, columns[name]) for name in by_row]
        notes = [f"Read {listing(wanted)} of {found.program}'s output."]
        if others := [name for name in found.measured if name not in wanted]:
            notes.append(f"Left out its columns {listing(others)}; value= names another.")
        if others := [name for name in overall if name not in whole]:
            notes.append(
                f"Left out the header's {listing(others, 4)}; value={_OVERALL} reads them."
            )
        return Array(
            np.concatenate([*vectors, [overall[name] for name in whole]]),
            rows + whole if whole else rows,
            holds="values",
            notes=(*notes, *found.notes, *told),
        )

    def _row_names(self, path: Path, cells: Any, key: str) -> list[str]:
        """Files that name their rows alike share one list."""
        cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        last = self._names.get(len(cells))
        if not last or not cells.equals(last[0]):
            names = texts_of(cells.to_pylist()).tolist()
            if self.options.feature and len(set(names)) < len(names):
                raise InputError(f"{path}: several rows have the same '{key}'. Leave out feature=.")
            self._names[len(cells)] = last = cells, made_unique(names)
        return last[1]

    def _numbers(self, path: Path, name: str, cells: Any) -> np.ndarray:
        if (vector := np.asarray(cells)).dtype.kind in "iuf":
            return vector
        frame = pd.DataFrame({name: vector.astype(object)})
        return table_of_frame(path, frame, self.options.decimal).numeric([0])[:, 0]


def dense_numbers(path: Path, values: np.ndarray) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        check_values(path, values.shape[0] * values.shape[1])
        values = values.toarray()
    if values.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {values.dtype} values. Save real numbers.")
    return np.atleast_1d(values)


def _with_numbered_nodes(graph: Graph) -> Graph:
    """The graph with whole numbers for nodes, if that is what their names are."""
    if graph.sources.dtype.kind == "i":
        return graph
    names = {*graph.sources.tolist(), *graph.targets.tolist(), *graph.nodes}
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,15}", str(name)) for name in names):
        return graph
    nodes = np.array(graph.nodes, int).tolist()
    return Graph(graph.sources.astype(int), graph.targets.astype(int), graph.weights, nodes)
