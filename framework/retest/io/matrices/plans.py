"""Reading plans, costs, lists of names, and the results that a next round starts from."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from retest.data.file_matrix import CellState, FileMatrix
from retest.data.names import called, find_column
from retest.data.target import WHOLE, Target
from retest.errors import InputError
from retest.io.formats import read_table
from retest.io.matrices.reading import read_matrix, refuse_repeats
from retest.io.matrices.saved import read_saved
from retest.io.records import RESULT, read_record
from retest.io.tables.totals import TOTAL
from retest.utils.limits import read_text
from retest.utils.text import listing, natural_order

SUBJECT_COLUMNS = ("subject", "subjects", "subject_id", "participant_id", "participant", "id")
FILE_COLUMNS = ("file", "files", "filename", "path", "name")
_PREDICTING, _RUNNING = ("predict", "reproduce"), ("execute", "reproduce")


def read_names(path: Path, columns: tuple[str, ...]) -> list[str]:
    """A name a line, the first of `columns` that a table has, or the folders in a folder."""
    if path.is_dir():
        folders = (child.name for child in path.iterdir() if child.is_dir())
        names = sorted((name for name in folders if name[0] != "."), key=natural_order)
    else:
        heading, *rows = _cells(path, columns) or [[""]]
        headings = [name.lower() for name in heading]
        column = next((headings.index(name) for name in columns if name in headings), None)
        if column is None and len(heading) > 1:
            raise InputError(
                f"{path} has no column '{columns[0]}'. Its first row is {listing(heading)}. "
                "Add that heading, or save the names one a line."
            )
        listed = [heading, *rows] if column is None else rows
        names = list(filter(None, (row[column or 0] for row in listed)))
    if not names:
        raise InputError(f"{path} lists no {columns[0]}. Write one name a line.")
    refuse_repeats(names, columns[0], path)
    return names


def read_plan(path: Path) -> list[Target]:
    """A table with `subject`, and `n_files` or `last_file` or both; or the folder of a plan."""
    return read_noted_plan(path)[0]


def read_noted_plan(path: Path) -> tuple[list[Target], tuple[str, ...]]:
    """As `read_plan`, with notes on the rows that were left out."""
    path = path / "plan.csv" if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give a plan, as `retest plan` writes it.")
    parse = partial(_prefixes, path)
    if targets := read_saved(path, "subject,n_files", parse):
        is_own = path.with_name(RESULT).exists()
        return (targets, ()) if is_own else _without_total(targets, (), path)
    table = read_table(path)
    return _without_total(parse(table.to_frame()), table.notes, path)


def _prefixes(path: Path, table: pd.DataFrame) -> list[Target]:
    find_column(table.columns, "subject", path)
    known = ("subject", "n_files", "last_file")
    table = table.rename(columns={own: name for name in known for own in called(table, name)[:1]})
    if not {"n_files", "last_file"} & set(table.columns):
        find_column(table.columns, "n_files", path)
    prefixes = []
    for row, cells in table.iterrows():
        subject, length = cells["subject"], cells.get("n_files", "")
        last_file = cells.get("last_file", "")
        number = length
        with suppress(ValueError):  # A spreadsheet may write 3 as 3.0 or 3E+00.
            number = f"{float(length):.15g}"
        if not subject or "\0" in subject:
            raise InputError(f"{path}, row {row}: the subject has no valid name. Give it one.")
        if not (number.isdecimal() or length.lower() == WHOLE or (last_file and not length)):
            raise InputError(
                f"{path}, row {row}: n_files is '{length}'. Write a whole number of files, "
                f"0 to leave the subject out, or '{WHOLE}'."
            )
        whole = length.lower() == WHOLE
        n_files = int(number) if number.isdecimal() else None
        prefixes.append(Target(subject, n_files, None if whole else last_file or None))
    if not prefixes:
        raise InputError(f"{path} has no subjects. Add a row for each.")
    refuse_repeats(table["subject"], "subject", path)
    return prefixes


def _without_total(
    targets: list[Target], notes: tuple[str, ...], path: Path
) -> tuple[list[Target], tuple[str, ...]]:
    """One column of small numbers proves little, so a total must also be named as one."""
    named = [target for target in targets if TOTAL.match(target.subject)]
    others = [target for target in targets if target not in named]
    sizes = [target.n_files or 0 for target in others]
    for target in named:
        if target.n_files != sum(sizes) or target.n_files == max(sizes, default=0):
            raise InputError(
                f"{path}: '{target.subject}' may be a total, but the numbers do not prove it. "
                "Remove its row. If it is a subject, let `retest plan` write the plan."
            )
    gone = listing(target.subject for target in named)
    return others, (*notes, f"Left out {gone} of {path.name}, a total.") if named else notes


def read_costs(path: Path, files: Sequence[str]) -> np.ndarray:
    """The cost of each of `files`, from a table with the columns `file` and `cost`."""
    table = read_saved(path, "file,cost,repeats", lambda saved: saved.astype({"cost": float}))
    table = read_table(path).to_frame(["cost"]) if table is None else table
    names, given = (table[find_column(table.columns, name, path)] for name in ("file", "cost"))
    refuse_repeats(names, "file", path)
    costs = given.set_axis(names).reindex(files)
    if (bad := costs.index[~np.isfinite(costs) | (costs < 0)]).size:
        raise InputError(
            f"{path} has no cost of 0 or more for {listing(bad)}. "
            "Give every file of the matrix a row, with its cost in one unit."
        )
    return costs.to_numpy()


def observed_file(path: Path) -> Path:
    """The matrix that a path stands for. Of a prediction, that is only the observed cells."""
    path = path / "matrix.csv" if path.is_dir() else path
    if path.name in ("matrix.csv", "probabilities.csv") and _task_beside(path) in _PREDICTING:
        return path.with_name("observed.csv")
    return path


def read_observed(path: Path, sizes: bool) -> FileMatrix:
    """A stray matrix that could be a prediction is refused, unless it is known to hold `sizes`."""
    path = observed_file(path)
    matrix = read_matrix(path)
    if not sizes and _could_be_predicted(matrix) and _task_beside(path) is None:
        raise InputError(
            f"{path} has no empty cell, and fractions beside its 0s or 1s, like the result of "
            "`retest predict`. Predicted cells are not observations: give that result's folder or "
            "its observed.csv. If the fractions are measured sizes, add sizes=true."
        )
    return matrix


def _could_be_predicted(matrix: FileMatrix) -> bool:
    values = matrix.values
    certain, fraction = np.isin(values, (0, 1)), (values > 0) & (values < 1)
    empty = matrix.states == CellState.NOT_COMPUTED
    return bool(certain.any() and fraction.any() and not (empty.any() or np.any(values > 1)))


def read_reruns(paths: tuple[Path, ...], files: tuple[str, ...]) -> tuple[np.ndarray, bool]:
    """From the results of `execute` among these: each file's repeats, and `resumable`."""
    repeats, resumable = np.zeros(len(files)), False
    for path in map(observed_file, paths):
        if _task_beside(path) in _RUNNING:
            record = read_record(path.parent)
            costs = record.tables["costs"].set_index("file")
            repeats += costs["repeats"].reindex(list(files), fill_value=0).to_numpy(float)
            resumable = record.figures["resumable"]
    return repeats, resumable


def read_timings(paths: tuple[Path, ...], files: Sequence[str]) -> tuple[np.ndarray, float] | None:
    """If retest ran all these results itself: each file's seconds, and those of all runs."""
    matrices = list(map(observed_file, paths))
    if not (matrices and all(_task_beside(path) in _RUNNING for path in matrices)):
        return None
    records = [read_record(path.parent) for path in matrices]
    costs = pd.concat([record.tables["costs"] for record in records]).groupby("file")["cost"].mean()
    spent = sum(record.number("seconds_spent") for record in records)
    return costs.reindex(list(files), fill_value=0).to_numpy(float), spent


def _cells(path: Path, columns: tuple[str, ...]) -> list[list[str]]:
    """In a plain list, a line is one name, whatever spaces and commas it holds."""
    if path.suffix.lower() in ("", ".txt", ".lst", ".list"):
        text = read_text(path)
        lines = [line.strip() for line in text.split("\n") if line.strip() and line[:2] != "# "]
        first = re.split("[,;]", lines[0].lower()) if lines else []
        if not ("\t" in "".join(lines) or (first[1:] and set(first) & set(columns))):
            return [[line] for line in lines]
    return read_table(path, header=False).all_text().tolist()


def _task_beside(path: Path) -> str | None:
    return read_record(path.parent, tables=False).task if path.with_name(RESULT).exists() else None
