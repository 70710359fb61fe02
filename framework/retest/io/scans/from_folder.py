"""Measurements from a folder with a file each."""

import os
import re
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, Graph
from retest.io.labels.finding import Labeller
from retest.io.labels.patterns import as_columns
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.choosing import Folder
from retest.io.scans.contents import Contents, NoSuchLabelError
from retest.io.scans.images import beside_mask, masking
from retest.io.scans.parts import joined, part_names, shared_start
from retest.io.scans.series import confound_files
from retest.io.scans.shelf import Shelf
from retest.io.scans.stacking import stacked
from retest.io.selecting import GroupNeededError, Selection
from retest.io.tables.table import table_of_frame
from retest.utils.limits import TooLargeError
from retest.utils.progress import progress
from retest.utils.text import listing


def _labelled_files(request: Request, folder: Folder) -> tuple[Measurements, list[str]]:
    """The measurements without values, whose `where` are relative paths; and the labels' names."""
    files = np.array(list(folder.scans), object)
    fields = as_columns([scan.fields for scan in folder.scans.values()])
    no_columns = table_of_frame(request.path, pd.DataFrame())
    folder.refuse_mixed_kinds()
    about: dict[str, Any] = {"fields": fields, "keys": _keys(folder), "settles_selection": False}
    data = Labeller(request, no_columns, files, **about).measurements().noted(*folder.notes())
    if fields:
        session = "" if data.sessions is None else f", session '{data.sessions[0]}'"
        data = data.noted(
            f"Took the labels from file names: {data.where[0]} is item '{data.items[0]}'{session}."
        )
    return data, [*fields, *(request.metadata.names if request.metadata else ())]


def folder_measurements(request: Request) -> Measurements | TimeSeries:
    path, options = request.path, request.options
    if options.session_columns:
        raise InputError(f"{path} has a file per measurement, and session_columns= is for a table.")
    if request.precomputed:
        raise InputError(f"{path} is a folder, and distance=precomputed needs one square matrix.")
    folder = Folder(path, options)
    data, labels = _labelled_files(request, folder)
    reading = _Reading(folder, request.selection, labels)
    shelf = Shelf(path, len(data.where))
    for name in progress(data.where, f"Reading {path.name}"):
        shelf.add(reading.scan(name))
    if reading.groups:
        raise GroupNeededError.of(path, reading.groups, options.loose_ids)
    if shelf.n_values and reading.contents.unused:
        raise InputError(f"{path}: no file has {listing(reading.contents.unused)} of value=.")
    found = stacked(data, shelf.contents(), request)
    if options.transpose and not isinstance(found, TimeSeries):
        raise InputError(f"{path} holds no time series, and transpose= turns only those.")
    return found


def files_read(folder: Path, options: ReadOptions) -> list[str]:
    """The measurements and confounds that reading this folder opens, as sorted relative paths."""
    files = set(Folder(folder, options).files())
    pairs = product(list(files), options.confound_globs)
    beside = (path for name, glob in pairs for path in confound_files(folder / name, glob))
    files.update(path.relative_to(folder).as_posix() for path in beside)
    files.update(os.path.relpath(path, folder) for path in beside_mask(options.mask))
    return sorted(files)


class _Reading:
    """Reads each scan of a folder, from its one file or its several."""

    def __init__(self, folder: Folder, selection: Selection, labels: list[str]) -> None:
        self.folder, self.contents = folder, Contents(folder.options, selection)
        self._selection, self._labels = selection, labels
        self.groups: set[str] = set()
        """The values of `by=` within the files, if none has been chosen."""
        self._masked = masking(folder.options.mask)
        self._parts = {
            name: part_names(list(map(folder.stem, scan.files))) if scan.files[1:] else [""]
            for name, scan in folder.scans.items()
        }
        self._usual = max(Counter(map(tuple, self._parts.values())), key=len)

    def scan(self, name: str) -> Array | Graph | str:
        """Its content, or why it cannot be used."""
        files, parts = self.folder.scans[name].files, self._parts[name]
        if tuple(parts) != self._usual:
            return f"{listing(files)}: others have a file for each of {listing(self._usual)}"
        try:
            found = list(map(self._file, files))
            return joined(dict(zip(parts, found, strict=True)), files) if found[1:] else found[0]
        except NoSuchLabelError as error:
            self._selection.finish([*self._labels, *error.args])
            raise
        except InputError as error:
            self.groups.update(getattr(error, "groups", ()))
            if isinstance(error, TooLargeError) or isinstance(error.__cause__, ImportError):
                raise
            message = str(error)
            for file in files:
                message = message.replace(str(self.folder.path / file), file)
            return message.replace("\n", "\n  ")

    def _file(self, name: str) -> Array | Graph:
        content = self.contents.read(self.folder.path / name, self.folder.readers[name])
        return self._masked(content, name)


def _keys(folder: Folder) -> dict[str, np.ndarray]:
    """The ways in which a sample sheet may name each measurement."""
    paths = list(folder.scans)
    bare = [path.rpartition("/")[2] for path in paths]
    keys = {"path": paths, "file name": bare, "file stem": list(map(folder.stem, bare))}
    ending = shared_start([name[::-1] for name in bare])[::-1]
    ending = re.sub(r"^[a-z\d]*", "", ending)  # S1 and S11 share a 1, which is not the program's.
    others = {
        "sample": [name.removesuffix(ending) for name in bare],
        "file's first word": [name.partition(".")[0] for name in bare],
        "folder": [path.rpartition("/")[0].rpartition("/")[2] for path in paths],
        "top folder": [path.partition("/")[0] for path in paths],
    }
    keys |= {key: names for key, names in others.items() if len(set(names)) == len(paths)}
    return {key: np.array(names, object) for key, names in keys.items()}
