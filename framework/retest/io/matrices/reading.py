"""Reading file × subject matrices."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.file_matrix import CellState, FileMatrix
from retest.data.names import called, is_unnamed, plain
from retest.errors import InputError
from retest.interfaces import check_values
from retest.io.formats import read_table
from retest.io.matrices.saved import read_saved
from retest.io.matrices.totals import without_margins
from retest.io.records import RESULT
from retest.io.tables.table import Table
from retest.utils.text import count, is_number, listing

_STATES = {plain(state.name): state for state in CellState if state}
_FIELDS = ["file", "subject", "value", "order"]


def side_files(path: Path) -> list[Path]:
    """The index files beside a matrix, which `read_matrix` reads too."""
    return [file for file in _index_files(path) if file.is_file()] if path.is_file() else []


def read_matrix(path: Path) -> FileMatrix:
    """Read `matrix.csv`, or lines of `file;subject;value;order` with their index files."""
    path = Path(path)
    matrix = read_saved(path, "file,", _from_saved) or _from_table(read_table(path))
    if not path.with_name(RESULT).exists():
        matrix = without_margins(matrix, path)
    if len(odd := np.argwhere(matrix.values < 0)):
        cells = [f"{matrix.files[row]} of {matrix.subjects[column]}" for row, column in odd[:11]]
        raise InputError(
            f"{path}: {listing(cells)} cannot be negative. A cell holds 0, 1 or the "
            "size of a difference, and is empty if it is not computed."
        )
    if np.isinf(matrix.values).any():
        note = f"Some differences in {path.name} have no size (inf), so all were read as 0 or 1."
        return replace(matrix, values=np.sign(matrix.values), notes=(*matrix.notes, note))
    return matrix


def refuse_repeats(names: Iterable[str], what: str, path: Path) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"{path} lists the {what} {listing(twice)} more than once. Keep one.")


def _from_saved(saved: pd.DataFrame) -> FileMatrix | None:
    matrix = FileMatrix.from_frame(saved)
    are_names = all(len({*own} - {""}) == len(own) for own in (matrix.files, matrix.subjects))
    return matrix if are_names and sorted(map(plain, saved.columns)) != sorted(_FIELDS) else None


def _from_table(table: Table) -> FileMatrix:
    table.require_rows()
    headings = list(map(plain, table.names))
    if len(headings) == len(_FIELDS) and headings[-1].isdigit() and headings[0] != "file":
        lines = read_table(table.path, header=False)
        if len(set(lines.text(0))) < len(lines.rows):  # A matrix would name each file once.
            table = lines
    if sorted(headings) == sorted(_FIELDS):
        return _from_lines(table, [headings.index(field) for field in _FIELDS])
    if table.has_header:
        return _from_grid(table)
    if len(table.names) == len(_FIELDS):
        return _from_lines(table, list(range(len(_FIELDS))))
    raise InputError(
        f"{table.path} has no header and {count(len(table.names), 'column')}. Give it a header "
        "'file,subject1,subject2,...', or write lines of file;subject;value;order."
    )


def _from_grid(table: Table) -> FileMatrix:
    path = table.path
    first = table.names.index(next(iter(called(table.names, "file")), table.names[0]))
    if first == 0 and not table.words[:, 0].any() and plain(table.names[0]) not in ("", "file"):
        raise InputError(f"{path} has no column 'file'. Put the files' names in one, first.")
    columns = [c for c in range(len(table.names)) if c != first]
    if is_unnamed(table.names[0]) and first:
        columns.remove(0)  # Row numbers.
    remarks = [c for c in columns if _is_remarks(table, c)]
    columns = [c for c in columns if c not in remarks]
    files, subjects = table.text(first), [table.names[column] for column in columns]
    if not subjects:
        raise InputError(f"{path} has no subjects. Give each a column after 'file'.")
    if "" in files or "" in subjects:
        where = listing(table.origins[files == ""]) or f"column {columns[subjects.index('')] + 1}"
        raise InputError(f"{path}: {where} has no name. Name it, or remove it.")
    refuse_repeats(files, "file", path)
    refuse_repeats(subjects, "subject", path)

    words = table.words.copy()
    stated = np.zeros(words.shape, np.int8)
    for column in np.array(columns)[words[:, columns].any(axis=0)]:
        rows = np.flatnonzero(words[:, column])
        stated[rows, column] = [_STATES.get(plain(text), 0) for text in table.text(column)[rows]]
    values = replace(table, words=words & (stated == 0)).numeric(columns)
    matrix = FileMatrix.of(values, tuple(files), tuple(subjects))
    note = f"Left out the columns with text: {listing(table.names[c] for c in remarks)}."
    states = np.maximum(matrix.states, stated[:, columns])
    return replace(matrix, states=states, notes=(*table.notes, note) if remarks else table.notes)


def _is_remarks(table: Table, column: int) -> bool:
    """Whether the column holds words, and none that could be meant as a cell's value."""
    if not table.words[:, column].any() or not np.isnan(table.numbers[:, column]).all():
        return False
    words = set(table.text(column)[table.words[:, column]])
    values = {*_STATES, "true", "false", "yes", "no", "same", "differ", "differs", "different"}
    return not any(plain(word) in values or is_number(word) for word in words)


def _from_lines(table: Table, columns: list[int]) -> FileMatrix:
    path = table.path
    values, orders = table.numeric(columns[2:]).T
    files, subjects = (table.text(column) for column in columns[:2])
    if (blank := (files == "") | (subjects == "") | np.isnan(orders)).any():
        raise InputError(
            f"{path}: {listing(table.origins[blank])} must have a file, a subject and an order."
        )
    file_codes, file_ids = pd.factorize(files)
    subject_codes, subject_ids = pd.factorize(subjects)
    check_values(path, len(file_ids) * len(subject_ids), bytes_each=24)
    cells = pd.Series(file_codes * len(subject_ids) + subject_codes)
    if (twice := cells.duplicated(keep=False).to_numpy()).any():
        raise InputError(
            f"{path}: {listing(table.origins[twice])} repeat a file and subject. Keep one of each."
        )
    order = orders[np.unique(file_codes, return_index=True)[1]]
    if (torn := orders != order[file_codes]).any():
        raise InputError(
            f"{path}: the fourth field is the file's place in the creation order, but "
            f"{listing(table.origins[torn])} give a file a second one. A matrix with a column "
            "per subject needs a header."
        )
    grid = np.full((len(file_ids), len(subject_ids)), np.nan)
    grid[file_codes, subject_codes] = values
    rows = np.argsort(order, kind="stable")
    numbered = all(map(str.isdecimal, subject_ids))
    across = np.argsort(list(map(int, subject_ids))) if numbered else np.arange(len(subject_ids))
    row_index, column_index = _index_files(path)
    matrix = FileMatrix.of(
        grid[rows][:, across],
        _named(file_ids[rows], row_index),
        _named(subject_ids[across], column_index),
    )
    notes = [f"Took names from {file.name}." for file in side_files(path)]
    return replace(matrix, notes=(*table.notes, *notes))


def _index_files(path: Path) -> list[Path]:
    stem = path.name.partition(".")[0].removesuffix("matrix").removesuffix("utility_").rstrip("_")
    return [path.with_name(f"{stem}_{axis}_index.txt".lstrip("_")) for axis in ("row", "column")]


def _named(ids: np.ndarray, index: Path) -> tuple[str, ...]:
    """The names that an index file, if there is one, gives these numbers."""
    if not index.is_file():
        return tuple(ids)
    table = read_table(index, header=False)
    pairs = set(map(tuple, table.all_text())) if len(table.names) == 2 else set()
    names = dict(pairs)
    is_one_to_one = len(pairs) == len(names) == len(set(names.values()))
    if not (is_one_to_one and names.keys() >= {*ids}):
        raise InputError(
            f"{index} must give each number in the matrix a name of its own, in lines of "
            "number;name. Correct it, or move it away."
        )
    return tuple(names[number] for number in ids)
