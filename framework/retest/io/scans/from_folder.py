"""Measurements from a folder with a file each."""

import os
import re
from collections import Counter
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.measurements import Measurements
from retest.data.time_series import TimeSeries
from retest.errors import InputError
from retest.interfaces import Array, Graph, check_values
from retest.io.formats import Formats
from retest.io.labels.finding import Labeller
from retest.io.labels.patterns import Fields, as_columns, fields_of
from retest.io.options import ReadOptions
from retest.io.request import Request
from retest.io.scans.contents import masking, read_content
from retest.io.scans.series import confound_files
from retest.io.scans.stacking import stacked
from retest.io.tables.table import table_of_frame
from retest.io.walking import visible_files
from retest.utils.limits import TooLargeError
from retest.utils.progress import progress
from retest.utils.text import MOST_NAMED, count, listing, natural_order

_SIDECAR = re.compile(
    r"\.(json|bval|bvec|html?|log|md|pdf|png|svg)$|_(events|scans|sessions|channels|electrodes)\.tsv$"
    r"|_desc-confounds_|_(physio|stim)\.tsv"
)


def labelled_files(request: Request) -> Measurements:
    """The folder's measurements without values. `where` gives each one's relative path."""
    folder, options, formats = request.path, request.options, Formats(request.options)
    if request.precomputed:
        raise InputError(f"{folder} is a folder, and distance=precomputed needs one square matrix.")
    everything = sorted(visible_files(folder), key=natural_order)
    named = _named_files(folder, everything, formats, options)
    files = np.array(list(named), object)
    bare = np.array([name.rpartition("/")[2] for name in files], object)
    stems = np.array([_stem(name, formats) for name in bare], object)
    keys = {"path": files, "file name": bare, "file stem": stems}
    fields = as_columns(list(named.values()))
    no_columns = table_of_frame(folder, pd.DataFrame())
    data = Labeller(request, no_columns, files, fields=fields, keys=keys).measurements()
    if fields and not (options.files or options.pattern or options.session):
        _refuse_mixed_kinds(folder, bare)
    if passed := [name for name in everything if name not in named]:
        data = data.noted(f"Passed over {count(len(passed), 'other file')}: {listing(passed, 3)}.")
    if fields:
        session = "" if data.sessions is None else f", session '{data.sessions[0]}'"
        data = data.noted(
            f"Took the labels from file names: {files[0]} is item '{data.items[0]}'{session}."
        )
    return data


def folder_measurements(request: Request) -> Measurements | TimeSeries:
    folder, options, formats = request.path, request.options, Formats(request.options)
    data = labelled_files(request)
    files = data.where
    contents: list[Array | Graph | str] = []
    masked, total = masking(options.mask), 0
    for name in progress(files, f"Reading {folder.name}"):
        file = folder / name
        reader = formats.reader(file)
        try:
            contents.append(content := masked(read_content(file, reader, options), name))
        except InputError as error:
            if isinstance(error, TooLargeError) or isinstance(error.__cause__, ImportError):
                raise
            contents.append(str(error).replace(str(file), name).replace("\n", "\n  "))
            continue
        values = content.values if isinstance(content, Array) else content.weights
        if not total and isinstance(content, Array):  # the others are probably as large
            check_values(folder, values.size * len(files), values.itemsize)
        check_values(folder, total := total + values.size, values.itemsize)
    return stacked(data, contents, request)


def files_read(folder: Path, options: ReadOptions) -> list[str]:
    """The measurements and confounds that reading this folder opens, as sorted relative paths."""
    names = sorted(visible_files(folder), key=natural_order)
    files = set(_named_files(folder, names, Formats(options), options))
    pairs = product(list(files), options.confound_globs)
    beside = (path for name, glob in pairs for path in confound_files(folder / name, glob))
    files.update(path.relative_to(folder).as_posix() for path in beside)
    return sorted(files)


def _stem(name: str, formats: Formats) -> str:
    return name[: len(name) - len(formats.suffix(name))]


def _named_files(
    folder: Path, names: list[str], formats: Formats, options: ReadOptions
) -> dict[str, Fields]:
    """The files that are measurements, with the labels in their paths."""
    given = {os.path.realpath(path) for path in (options.metadata, options.mask) if path}
    confounds = options.confound_globs

    def matches(name: str, glob: str) -> bool:
        return fnmatch(name, glob) or fnmatch(name, f"*/{glob}")

    def is_wanted(name: str) -> bool:
        if any(matches(name, glob) for glob in confounds):
            return False
        if given and os.path.realpath(folder / name) in given:
            return False
        if options.files and not matches(name, options.files):
            return False
        if options.files and formats.suffix(name):
            return True
        return not _SIDECAR.search(name) and bool(options.reader or formats.suffix(name))

    files = list(filter(is_wanted, names))
    if not files:
        which = f"that matches files={options.files} and " if options.files else "that "
        cure = f" It holds {listing(names, 3)}. For text under another suffix, add reader=text."
        raise InputError(f"{folder} has no file {which}has a reader.{cure if names else ''}")
    stems = [_stem(name, formats) for name in files]
    fields = fields_of(stems, options.pattern)
    if options.pattern:  # It may include the suffix.
        whole = fields_of(files, options.pattern)
        fields = [b if a is None else a for a, b in zip(fields, whole, strict=True)]
    named = {name: row for name, row in zip(files, fields, strict=True) if row is not None}
    if named and not options.pattern:
        kinds = {formats.suffix(name) for name in named}
        odd = [name for name in files if name not in named and formats.suffix(name) in kinds]
        if odd := [name for name in odd if re.search(r"(?i)(sub|ses)[a-z]*\W?_?\d", name)]:
            raise InputError(
                f"{folder}: {listing(odd, MOST_NAMED)} are not named like {next(iter(named))}. "
                "Rename them, or choose the files with files= or pattern=."
            )
    if not named and options.metadata and not options.pattern:
        return {name: {} for name in files}
    if not named:
        expected = f"pattern={options.pattern}" if options.pattern else "sub-01_ses-1_..."
        raise InputError(
            f"{folder}: no file is named like {expected}; it holds {listing(files, 3)}. Describe "
            "the paths, as in 'pattern=visit_{session}/{item}/scan.txt', or list the files in a "
            "table given as metadata=."
        )
    return named


def _refuse_mixed_kinds(folder: Path, names: np.ndarray) -> None:
    """Stop if the names differ by more than their labels, as a T1w's and a BOLD's do."""
    endings = [
        re.split(r"(?i)(?:^|_)(?:sub|ses|session|visit|scan|rep|run)[-_]?[^_.]+", name)[-1]
        for name in names
    ]
    kinds = Counter(re.sub(r"\d+", "*", ending.partition(".")[0]) for ending in endings)
    tasks = {task for name in names for task in re.findall(r"_(task-[^_.]+)", name)}
    for globs in ([f"*{kind}.*" for kind in kinds], [f"*{task}_*" for task in sorted(tasks)]):
        if len(globs) > 1:
            raise InputError(
                f"{folder} holds more than one kind of file: {listing(globs)}. Choose one, as in "
                f"'files={globs[0]}', or take them all with 'files=*'."
            )
