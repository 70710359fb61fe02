"""Measurements from the folders that a command wrote, one for each item."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from fnmatch import fnmatch
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from retest.data.checks import checked, without_features
from retest.data.features import dense
from retest.data.measurements import Measurements
from retest.data.names import is_unnamed
from retest.errors import InputError
from retest.interfaces import Array
from retest.io.formats import Formats, load
from retest.io.options import ReadOptions
from retest.io.reading import read_frame, read_versions
from retest.io.request import Request
from retest.io.tables.table import Table
from retest.io.walking import visible_files
from retest.utils.text import count, listing

_ITEM = "^(?P<item>[^/]+)/"
_RUN = r"(?:.*run-?(?P<run>\d+))?.*"
_REPEATS = (
    rf".*ses-(?P<session>[A-Za-z0-9]+){_RUN}",
    rf".*(?i:session|sess?|visit)[-_]?(?P<session>\d+){_RUN}",
    r"(?:.*\D)?(?P<session>\d+)\D*",
)
"""How a file's path may name its repeat, from the most to the least explicit."""
_MOST_ROWS = 20  # of one file, for them to be taken as repeats without being told
_FOR_BARE_ROWS = {"files", "reader", "part", "content", "transpose", "exclude", "missing"}
_FOR_BARE_ROWS |= {"decimal", "encoding", "header", "skip"}
_SUBJECT = "{subject}"


def read_outputs(
    folders: Mapping[str, Path], options: ReadOptions
) -> tuple[Measurements, dict[str, str]]:
    """Each item's folder holds a file per repeat, or one file with a row per repeat.

    Also returns why some items have no measurement. Those with gaps are left out, unless
    `missing=` says otherwise.
    """
    if options.missing == "stop":
        options = replace(options, missing="drop_measurements")
    files = {item: _readable(folder, options) for item, folder in folders.items()}
    failures: dict[str, str] = {}
    if pattern := _pattern(files, options):
        data = _from_files(folders, replace(options, pattern=pattern))
    else:
        data, failures = _from_rows(folders, files, options)
    lost = folders.keys() - set(data.items) - failures.keys()
    why = "its output cannot be read, has gaps or is unlike the others; see {}"
    return data, failures | {item: why.format(folders[item]) for item in sorted(lost)}


def _readable(folder: Path, options: ReadOptions) -> list[str]:
    formats, glob = Formats(options), options.files or "*"
    return sorted(
        name
        for name in visible_files(folder)
        if (options.reader or formats.suffix(name))
        and (fnmatch(name, glob) or fnmatch(name, f"*/{glob}"))
    )


def _pattern(files: Mapping[str, list[str]], options: ReadOptions) -> str | None:
    """How the paths name the repeats; None if there is one file."""
    if options.pattern:
        pieces = re.split(r"(\{\w+\}|\*)", options.pattern)
        if "{item}" in pieces or "(?P<" in options.pattern:
            raise InputError("pattern= describes the files within {out}, as in '{session}.csv'")
        for at, piece in enumerate(pieces):
            field = "[^/]*" if piece == "*" else f"(?P<{piece[1:-1]}>[^/]+?)"
            pieces[at] = field if at % 2 else re.escape(piece)
        return f"{_ITEM}(?:.*/)?{''.join(pieces)}"
    formats = Formats(options)
    stems = [
        [name[: len(name) - len(formats.suffix(name))] for name in own] for own in files.values()
    ]
    for repeat in _REPEATS:
        for own in stems:
            found = filter(None, (re.fullmatch(repeat, stem) for stem in own))
            # One file that names its session is one measurement; a bare number proves nothing.
            if len({match.groups() for match in found}) > (repeat == _REPEATS[-1]):
                has_runs = any(re.search(r"run-?\d", stem) for stem in own)
                return _ITEM + (repeat if has_runs else repeat.replace(_RUN, ".*"))
    return f"{_ITEM}.*" if options.windows > 1 else None


def _from_files(folders: Mapping[str, Path], options: ReadOptions) -> Measurements:
    """Read as one folder, through links to just these items."""
    real = next(iter(folders.values())).parent
    with TemporaryDirectory() as temporary:
        (view := Path(temporary, real.name)).mkdir()
        for folder in folders.values():
            (view / folder.name).symlink_to(folder)
        try:
            ((_, data),) = read_versions(view, options)
        except InputError as error:
            raise type(error)(str(error).replace(str(view), str(real))) from None
    items = {folder.name: item for item, folder in folders.items()}
    named = np.array([items[name] for name in data.items], object)
    return replace(data, items=named, source=str(real), values=dense(data.values, "a search"))


def _from_rows(
    folders: Mapping[str, Path], files: Mapping[str, list[str]], options: ReadOptions
) -> tuple[Measurements, dict[str, str]]:
    real, failures, tables = next(iter(folders.values())).parent, {}, {}
    for item, names in files.items():
        if len(names) > 1:
            raise InputError(
                f"{folders[item]} holds {listing(names, 4)}. Choose the one with a row per repeat "
                "with files=, or say how a file's name gives its repeat: 'pattern={session}.csv'"
            )
        try:
            if not names:
                raise InputError(f"{folders[item]} has no file that has a reader")
            tables[item] = _rows(folders[item] / names[0], options)
        except InputError as error:
            failures[item] = str(error).rstrip(".")
    if not tables:
        raise InputError(next(iter(failures.values())))
    usual = mode(map(_layout, tables.values()))
    tables = {item: table for item, table in tables.items() if _layout(table) == usual}
    items = np.repeat(np.array(list(tables), object), [len(own) for own in tables.values()])
    rest = replace(options, reader=None, part=None, files=None, content=None)  # those were used
    if isinstance(usual, frozenset):
        frame = pd.concat(tables.values(), ignore_index=True).replace([np.inf, -np.inf], np.nan)
        frame.insert(0, _SUBJECT, items)
        return read_frame(frame, Request(real, replace(rest, item=_SUBJECT))), failures
    for field in fields(ReadOptions):
        is_set = getattr(options, field.name) != getattr(type(options)(), field.name)
        if is_set and field.name not in _FOR_BARE_ROWS:
            raise InputError(f"{real} holds bare rows of numbers, which take no {field.name}=")
    values = np.concatenate(list(tables.values()), dtype=float)
    sessions = np.array([str(row) for own in tables.values() for row in range(len(own))], object)
    data = Measurements(
        np.where(np.isinf(values), np.nan, values), items, sessions, source=str(real)
    )
    first = next(iter(tables))
    note = f"Read {files[first][0]} as {count(len(tables[first]), 'repeat')} of {usual:,} features."
    return checked(without_features(data, options.exclude), options.missing).noted(note), failures


def _layout(rows: np.ndarray | pd.DataFrame) -> frozenset[str] | int:
    return frozenset(rows.columns) if isinstance(rows, pd.DataFrame) else rows.shape[1]


def _rows(path: Path, options: ReadOptions) -> np.ndarray | pd.DataFrame:
    """A table with its columns' names, or an array."""
    content, _ = load(path, options)
    if isinstance(content, Table) and content.has_header:
        is_text, names = content.text_columns(), np.array(content.names)
        numbers = pd.DataFrame(content.numeric(np.flatnonzero(~is_text)), columns=names[~is_text])
        texts = pd.DataFrame({names[at]: content.text(at) for at in np.flatnonzero(is_text)})
        rows = pd.concat([texts, numbers], axis=1)
        if is_unnamed(names[0]):  # The rows' names, as pandas and R save them.
            rows = rows.drop(columns=names[0])
    elif isinstance(content, Table):
        rows = content.numeric(range(len(content.names)))
    elif isinstance(content, Array) and not content.space and content.values.dtype.kind in "biuf":
        rows = np.atleast_1d(dense(content.values, "a search"))
    else:
        raise InputError(f"{path} is one measurement. Write a file for each repeat, as ses-1")
    if isinstance(rows, np.ndarray):
        rows = rows.T if options.transpose else rows
        rows = rows.reshape(len(rows), -1)
    is_long = isinstance(rows, pd.DataFrame) and (options.feature or options.session)
    is_matrix = len(rows) > 2 and np.array_equal(rows, np.transpose(rows))
    if (is_matrix or len(rows) > _MOST_ROWS) and not is_long and options.content != "values":
        raise InputError(
            f"{path} has {len(rows):,} rows. If each is a repeat, add content=values. If the file "
            "is one measurement, write one for each repeat, as ses-1"
        )
    return rows
