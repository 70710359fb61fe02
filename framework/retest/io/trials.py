"""Measurements from a folder with tables of trials."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.names import called, made_unique, spelled_like
from retest.errors import InputError
from retest.interfaces import check_values
from retest.io.formats import load
from retest.io.labels.patterns import as_columns
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.choosing import Folder
from retest.io.tables.from_long import long_measurements
from retest.io.tables.table import Table
from retest.io.tables.totals import names_totals, without_totals
from retest.utils.progress import progress
from retest.utils.text import listing


def trial_folder(path: Path, options: ReadOptions) -> Folder:
    """With `item=`, the labels may be columns of the files, whose names then need not say them."""
    if options.item and not options.pattern:
        with suppress(InputError):
            return Folder(path, options)
        options = replace(options, pattern="*")
    return Folder(path, options)


def trial_measurements(request: Request) -> Measurements:
    """The files are read as one table. A label may be in a path, in a column or in the metadata."""
    path, options = request.path, request.options
    for_scans = ("content", "nodes", "directed", "mask", "transpose", *options.for_series)
    options.refuse(for_scans, f"aggregate= reads the files of {path} as tables of trials")
    if request.precomputed:
        raise InputError("aggregate= makes features, and distance=precomputed takes none.")
    folder = trial_folder(path, options)
    folder.refuse_mixed_kinds()
    fields = {name: scan.fields for scan in folder.scans.values() for name in scan.files}
    tables, size = {}, 0
    for name in progress(list(fields), f"Reading {path.name}"):
        tables[name] = _trials(folder, name, options)
        check_values(path, size := size + tables[name].numbers.size, bytes_each=48)

    def of_files(files: np.ndarray) -> dict[str, Any]:
        bare = [name.rpartition("/")[2] for name in files]
        keys = {"path": files, "file name": bare, "file stem": list(map(folder.stem, bare))}
        return {
            "fields": as_columns([fields[name] for name in files]),
            "keys": {key: np.array(names, object) for key, names in keys.items()},
        }

    return long_measurements(_stacked(path, tables, options), request, of_files).noted(
        *folder.notes()
    )


def _trials(folder: Folder, name: str, options: ReadOptions) -> Table:
    table, notes = load(folder.path / name, options, True, folder.readers[name])
    if not isinstance(table, Table):
        raise InputError(f"{folder.path / name} is not a table, which aggregate= needs.")
    if not table.has_header:
        raise InputError(f"{table.path} has no header. Name its columns, as in columns=[a,b,c].")
    table.require_rows()
    table = without_totals(table, options.totals) if names_totals(table) else table
    return replace(table, notes=notes + table.notes)


def _stacked(path: Path, tables: Mapping[str, Table], options: ReadOptions) -> Table:
    """One table, of the columns that every file has."""
    parts = list(tables.values())
    headers = [made_unique(spelled_like(parts[0].names, table.names)) for table in parts]
    every = list(dict.fromkeys(name for header in headers for name in header))
    shared = set(every).intersection(*headers)
    asked = [options.value, options.feature, options.item, options.session, options.by]
    asked += [text.partition(":")[0] for text in (*options.where, options.contrast or "")]
    for name in {name for text in filter(None, asked) for name in called(every, text)} - shared:
        lacking = [file for file, own in zip(tables, headers, strict=True) if name not in own]
        raise InputError(f"{path}: {listing(lacking)} lack the column '{name}' of the other files.")
    names = [name for name in every if name in shared]
    places = [np.array([header.index(name) for name in names], int) for header in headers]
    sizes = [len(table.rows) for table in parts]
    owners, starts = np.repeat(np.arange(len(parts)), sizes), np.cumsum([0, *sizes])

    def cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        texts = np.empty((len(rows), len(columns)), object)
        for file, own in pd.Series(rows).groupby(owners[rows]).indices.items():
            texts[own] = parts[file].cells(rows[own] - starts[file], places[file][columns])
        return texts

    notes = [note for table in parts for note in table.notes]
    if len(notes) > 5:
        notes = [*notes[:4], f"There are {len(notes) - 4:,} more such notes on the files' rows."]
    if len(names) < len(every):
        notes.append(
            f"Left out the columns that some files lack: {listing(sorted(set(every) - shared))}."
        )
    return Table(
        path,
        names,
        np.concatenate([table.rows for table in parts]),
        np.concatenate([table.numbers[:, own] for table, own in zip(parts, places, strict=True)]),
        np.concatenate([table.words[:, own] for table, own in zip(parts, places, strict=True)]),
        cells,
        notes=tuple(notes),
        files=np.array(list(tables), object)[owners],
    )
