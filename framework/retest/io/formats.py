"""Chooses the reader for a file, and the sheet or variable within it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from isal.igzip import IGzipFile

from retest.data.names import called
from retest.errors import InputError, PluginError
from retest.interfaces import Array, Cells, Graph, Reader, check_values, is_sparse
from retest.io.options import ReadOptions
from retest.io.tables.layout import table_of_cells
from retest.io.tables.table import Table, empty_file, table_of_frame
from retest.registry import installed, resolve
from retest.utils.limits import MAX_VALUES, TooLargeError
from retest.utils.text import listing

Loaded = Table | Array | Graph
IfLong = Callable[[Table], None] | None
"""Is shown the first rows of a table of over `MAX_MEASUREMENTS`, and may refuse to read on."""

MAX_MEASUREMENTS = 1_000_000
_FIRST_ROWS, _FIRST_CELLS = 1000, 200_000
_START = 2**13


class Formats:
    """The installed readers by suffix, or the one that the user chose."""

    def __init__(self, options: ReadOptions) -> None:
        self.chosen = options.reader
        self._settings = {"encoding": options.encoding, "rows_above": options.rows_above}
        self.readers: dict[str, list[Reader]] = {}
        self._by_content: list[Reader] = []
        for reader in installed("reader"):
            if type(reader).recognises is not Reader.recognises:
                self._by_content.append(reader)
            for suffix in reader.suffixes:
                self.readers.setdefault(suffix, []).append(reader)

    def suffix(self, name: str) -> str:
        """The longest ending of the name that has a reader, or ''."""
        name = name.lower()
        endings = (name[start:] for start, letter in enumerate(name) if letter == ".")
        return next((ending for ending in endings if ending in self.readers), "")

    def reader(self, path: Path) -> Reader:
        found: list[Any] = self.readers.get(self.suffix(path.name), [])
        if self.chosen:
            found = [resolve("reader", self.chosen)]
        if not found:
            known = " ".join(suffix for suffix in self.readers if not suffix.endswith(".gz"))
            raise InputError(
                f"{path}: no reader takes this suffix. Save it as one of {known}, or name its "
                "format, as in reader=text. Pickles are never read, since they can run code."
            )
        if len(found) > 1:
            raise InputError(
                f"{path} could be read by {listing(reader.name for reader in found)}. "
                "Choose one with reader=NAME."
            )
        return self._configured(found[0])

    def recognised(self, path: Path) -> Reader | None:
        """The reader that knows this file by its content, if it is text or of no known suffix."""
        usual = self.reader(path) if self.chosen or self.suffix(path.name) else None
        if usual and ("encoding" not in usual.parameters or usual in self._by_content):
            return None
        if not self._by_content or not path.is_file():
            return None
        opener = IGzipFile if path.suffix.lower() == ".gz" else open
        # A file that cannot be opened is reported when it is read.
        with (
            suppress(InputError),
            blaming(path, usual or self._by_content[0]),
            opener(path, "rb") as file,
        ):
            start = file.read(_START)
            for reader in map(self._configured, self._by_content):
                if reader.recognises(path, start):
                    return reader
        return None

    def _configured(self, reader: Any) -> Reader:
        own = {key: v for key, v in self._settings.items() if v and key in reader.parameters}
        return replace(reader, **own) if own else reader


@contextmanager
def blaming(path: Path, reader: Reader) -> Iterator[None]:
    """Turn what a library raises on a damaged file into a message that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"{path} could not be read as {reader.name} ({type(error).__name__}: {error}). "
            "Check that it is whole, and of the format that its name says."
        ) from error


def load_parts(
    path: Path,
    options: ReadOptions,
    header: bool | None,
    reader: Reader | None = None,
    if_long: IfLong = None,
) -> dict[str, Loaded]:
    """The file's sheets or variables that are not blank. A file without parts has one, ''."""
    if not path.is_file():
        found = "is not a file" if path.exists() else "does not exist"
        raise InputError(f"{path} {found}. Check the path.")
    reader = reader or Formats(options).reader(path)
    if not path.stat().st_size:
        raise empty_file(path)
    with blaming(path, reader):
        content = reader.read(path)
    if not isinstance(content, Mapping):
        return {"": _loaded(path, content, options, header, if_long)}
    return {
        name: _loaded(path, part, options, header)
        for name, part in content.items()
        if not isinstance(part, Cells) or any(cell.strip() for row in part.rows for cell in row)
    }


def load(
    path: Path,
    options: ReadOptions,
    header: bool | None = None,
    reader: Reader | None = None,
    if_long: IfLong = None,
) -> tuple[Loaded, tuple[str, ...]]:
    """The part of the file that holds the data, and notes on what was passed over."""
    parts = load_parts(path, options, header, reader, if_long)
    name = _main_part(path, parts, options.part)
    main = parts.pop(name)
    if isinstance(main, Array):
        vectors = {
            key.rpartition(".")[2]: np.ravel(part.values)
            for key, part in parts.items()
            if isinstance(part, Array) and _is_vector(part)
        }
        main = replace(main, labels={**vectors, **main.labels})
    notes = main.notes if isinstance(main, Array) else ()
    if parts:
        notes += (f"Read '{name}' of {path.name}, which also has {listing(parts)}.",)
    return main, notes


def read_table(path: Path, options: ReadOptions | None = None, header: bool = True) -> Table:
    """Any table as people save it, with its notes on what was skipped."""
    table, notes = load(Path(path), options or ReadOptions(), header)
    if not isinstance(table, Table):
        raise InputError(f"{path} is not a table. Give a CSV, TSV, xlsx or Parquet file.")
    return replace(table, notes=notes + table.notes)


def _loaded(
    path: Path, content: Any, options: ReadOptions, header: bool | None, if_long: IfLong = None
) -> Loaded:
    if isinstance(content, Cells):

        def table(rows: Iterable[Sequence[str]]) -> Table:
            return table_of_cells(path, Cells(rows, content.decimal), options, header)

        if if_long and content.n_rows > MAX_MEASUREMENTS + 1:
            rows = iter(content.rows)
            if_long(table(top := list(islice(rows, _FIRST_ROWS + options.rows_above))))
            content = replace(content, rows=chain(top, rows))
        elif if_long and not content.n_rows:
            content = replace(content, rows=_watched(content.rows, lambda t: if_long(table(t))))
        return table_of_cells(path, content, options, header)
    options.refuse(options.lays_out, f"{path} is not text or a sheet, and has its own layout")
    if isinstance(content, Array) and is_sparse(content.values):
        _check_sides(path, content.values.shape)
    if isinstance(content, Array | Graph):
        return content
    if isinstance(content, np.ndarray):
        return Array(content)
    if not isinstance(content, pd.DataFrame):
        raise PluginError(
            f"The reader of {path} returned {type(content).__name__}. It must return a "
            "DataFrame, a NumPy array, Cells, an Array or a Graph, or a dict of those."
        )
    if if_long and len(content) > MAX_MEASUREMENTS:
        if_long(table_of_frame(path, content[:_FIRST_ROWS], options.decimal))
    typed = table_of_frame(path, content, options.decimal)
    return replace(typed, notes=(*content.attrs.get("notes", ()), *typed.notes))


def _watched(
    rows: Iterable[Sequence[str]], if_long: Callable[[list], None]
) -> Iterator[Sequence[str]]:
    first, cells, filled = [], 0, 0
    for row in rows:
        if any(row):
            filled += 1
            if filled <= _FIRST_ROWS and cells < _FIRST_CELLS:
                first.append(row)
                cells += len(row)
            elif filled == MAX_MEASUREMENTS + 2:  # one is the header
                if_long(first)
        yield row


def _check_sides(path: Path, shape: tuple[int, ...]) -> None:
    """However few values a sparse matrix holds, work on it keeps a few for each row and column."""
    if max(shape) > MAX_VALUES:
        raise TooLargeError(
            f"{path} is {' × '.join(f'{side:,}' for side in shape)}, and the limit for a side is "
            f"{MAX_VALUES:,}. Leave out the features that are always 0."
        )
    check_values(path, max(shape), bytes_each=32)


def too_many_measurements(path: Path, cure: str = "") -> TooLargeError:
    return TooLargeError(
        f"{path} has more than {MAX_MEASUREMENTS:,} measurements, the limit for one input. "
        f"Give a sample of its items.{cure}"
    )


def _is_vector(array: Array) -> bool:
    return isinstance(array.values, np.ndarray) and sum(n > 1 for n in array.values.shape) < 2


def _main_part(path: Path, parts: Mapping[str, Loaded], wanted: str | None) -> str:
    if not parts:
        raise empty_file(path)
    found = [name for name, part in parts.items() if len(parts) == 1 or _holds_data(part)]
    if wanted and "" in parts:
        raise InputError(f"{path} has no sheets or variables to choose from. Leave out part=.")
    if wanted:
        found = called(parts, wanted)
    elif (usual := called(found or parts, "X")) and isinstance(parts[usual[0]], Array):
        found = usual
    if len(found) != 1:
        raise InputError(
            f"{path} holds {listing(parts, 30)}. Say which has the data with part=NAME."
        )
    return found[0]


def _holds_data(part: Loaded) -> bool:
    """Whether this is more than a sheet of notes or a vector of labels."""
    if isinstance(part, Table):
        return len(part.names) > 1 and bool(((~np.isnan(part.numbers)).sum(axis=0) > 1).any())
    return isinstance(part, Graph) or not _is_vector(part)
