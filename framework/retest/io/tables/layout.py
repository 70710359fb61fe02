"""Finds the table among rows as people lay them out: titles, headers, blanks and footers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from retest.data.names import called
from retest.errors import InputError
from retest.interfaces import Cells
from retest.io.options import ReadOptions
from retest.io.tables.grid import CellGrid, grid_of
from retest.io.tables.headers import crossed_header, with_upper_row
from retest.io.tables.numbers import MISSING, parse_numbers
from retest.io.tables.table import Table, empty_file, true_counts
from retest.utils.limits import MAX_ROWS
from retest.utils.text import count, is_number, listing

_TOP_ROWS, _TOP_COLUMNS = 60, 40
_BELOW = ", below the table"


def table_of_cells(
    path: Path, cells: Cells, options: ReadOptions, header: bool | None = None
) -> Table:
    """The table in these rows. With `header=None`, the options or cells say if there is one."""
    listed = () if isinstance(options.skip, int) else options.skip
    grid = grid_of(path, cells, [*range(1, min(options.rows_above, MAX_ROWS) + 1), *listed])
    if not len(grid.lines) and len(grid.skipped):
        raise InputError(f"{path}: skip= and header= leave none of its rows. Give lower numbers.")
    if not len(grid.lines):
        raise empty_file(path)
    top, evident = _top_row(grid)
    if (settled := _said_of_header(path, grid, options)) is not None:
        top, evident, header = 0, settled, settled
    elif options.rows_above and top:
        raise InputError(
            f"{path}: row {grid.lines[0]} does not look like the top of the table, and row "
            f"{grid.lines[top]} does. Say which holds the column names, with header=ROW."
        )
    crossed = None if settled is not None or header is False else crossed_header(grid, top)
    if crossed:
        top, evident = crossed.last, True
    end = _end(grid, top)
    columns = np.flatnonzero(grid.filled[top:end].any(axis=0))
    first = crossed.names if crossed else grid.row(top)
    if not crossed and header is not False and _lacks_corner(grid, top, end):
        first, evident = ["", *first[:-1]], True
    names = [first[column] for column in columns]
    if evident and top and not crossed and grid.lines[top] - grid.lines[top - 1] == 1:
        above = grid.row(top - 1)
        names = with_upper_row(names, [above[column] for column in columns])
    names[0] = names[0].removeprefix("# ")

    rows, notes = np.arange(top, end, dtype=np.int32), []
    rows = rows[1:] if evident and header is not False else rows
    if chosen := evident and _chosen_columns(names, options.columns):
        others = [name for place, name in enumerate(names) if place not in chosen]
        notes += [f"columns= leaves out {listing(others)}."] if others else []
        names, columns = [names[place] for place in chosen], columns[chosen]
    numbers, words = parse_numbers(
        grid.pieces(rows, columns), len(columns), cells.decimal, options.decimal
    )
    if not evident and header is not False:
        numeric = ~words.any(axis=0)
        evident = numbered_header(numbers[:80, numeric], len(numbers)) or bool(
            header and words[0].any()
        )
    has_header = evident and header is not False
    skipped = {
        ", as asked": grid.skipped,
        ": comments": grid.comments,
        ", above the table": grid.lines[: crossed.first if crossed else top],
        _BELOW: grid.lines[end:],
    }
    body = slice(int(has_header and top in rows[:1]), None)
    rows = rows[body]
    table = Table(
        path,
        names if has_header else [""] * len(columns),
        grid.lines[end - len(rows) : end],
        numbers[body],
        words[body],
        lambda wanted, places: grid.text(rows[wanted], columns[places]),
        has_header,
        (*(_skipped(path, lines, why) for why, lines in skipped.items() if len(lines)), *notes),
        coder=lambda wanted, place: grid.coded(rows[wanted], columns[place]),
    )
    table = _without_extra_rows(table) if has_header and len(table.rows) > 1 else table
    if options.columns and not chosen:
        return _renamed(table, options.columns, grid.places[columns], grid.lengths[top:end].max())
    return table


def _said_of_header(path: Path, grid: CellGrid, options: ReadOptions) -> bool | None:
    """Whether the first row is a header, if `header=` or `columns=` settles that."""
    if type(options.header) is int and grid.lines[0] != options.header:
        raise InputError(f"{path}: row {options.header}, which header= names, holds no names.")
    if options.header is not None:
        return bool(options.header)
    if not options.columns:
        return None
    first, *others = map(grid.row, range(min(len(grid.lines), _TOP_ROWS)))
    if any(map(is_number, first)):
        return False
    if not any(is_number(cell) for row in others for cell in row):
        raise InputError(f"{path}: say if its first row is a header: header=true or header=false.")
    return None


def _chosen_columns(names: list[str], wanted: Sequence[str]) -> list[int]:
    """The places of the wanted columns, if the header has them all."""
    found = [called(names, name) for name in wanted]
    return sorted({names.index(own[0]) for own in found}) if all(found) else []


def _renamed(table: Table, names: Sequence[str], places: np.ndarray, width: int) -> Table:
    if not places.max() < len(names) <= width:
        lacking = [name for name in names if not called(table.names, name)]
        others = f" Nor are they all in its header, which lacks {listing(lacking)}."
        raise InputError(
            f"{table.path} has {count(places.max() + 1, 'column')}, and columns= names "
            f"{len(names)}. Give each a name.{others if table.has_header else ''}"
        )
    note = f"columns= replaces the names {listing(table.names)} in {table.path.name}."
    notes = (*table.notes, note) if table.has_header else table.notes
    return replace(table, names=[names[place] for place in places], has_header=True, notes=notes)


def numbered_header(numbers: np.ndarray, n_rows: int) -> bool:
    """Whether the first row numbers the columns, as 0, 1, 2, ... or an atlas's codes do."""
    first, below = numbers[0].tolist(), numbers[1:]
    rising = all(a < b and b.is_integer() for a, b in pairwise(first))
    if len(first) < 3 or not len(below) or not rising:
        return False
    counts = first[0] in (0, 1) and first[-1] - first[0] == len(first) - 1
    if counts and 3 < len(first) != n_rows:
        return True
    with np.errstate(invalid="ignore"):
        return bool(first[0] % 1 == 0 and ((below % 1 > 0).mean(axis=0) > 0.5).all())


def _top_row(grid: CellGrid) -> tuple[int, bool]:
    """The table's first row, and whether it is evidently a header."""
    filled = grid.filled[:_TOP_ROWS].sum(axis=1)
    usual = (true_counts(grid.filled) > min(1, len(grid.lines) - 1)).sum()
    sample = grid.text(np.arange(len(filled)), np.arange(min(grid.filled.shape[1], _TOP_COLUMNS)))
    numbers = np.vectorize(is_number, [bool])(sample)
    words = ~numbers & ~np.vectorize(MISSING.__contains__, [bool])(sample)
    top = int(np.argmax(filled + ~grid.filled[:_TOP_ROWS, 0] >= usual))

    def names_numbers(row: int) -> bool:
        below = slice(row + 1, None)
        return bool((words[row] & (numbers[below].sum(axis=0) > words[below].sum(axis=0))).any())

    # Group names or a comment may fill the row above the column names.
    while top + 2 < len(filled) and not numbers[top + 1].any() and names_numbers(top + 1):
        is_comment = sample[top, 0].startswith("# ")
        if not is_comment and filled[top + 1] <= filled[top] + (sample[top, 0] == ""):
            break
        top += 1
    # A header with unnamed columns is less full than the data under it.
    while (
        top
        and (not names_numbers(top) or numbers[top].any() > numbers[top - 1].any())
        and grid.lines[top] - grid.lines[top - 1] == 1
        and filled[top - 1] > max(usual / 2, 1)
    ):
        top -= 1
    has_corner = sample[top, 0] == "" and usual > 1 and grid.filled[top + 1 :, 0].all()
    return top, names_numbers(top) or bool(has_corner) or not numbers[top:].any()


def _end(grid: CellGrid, top: int) -> int:
    """Where the notes under the table start: lone cells that are set apart or lack separators."""
    filled = grid.filled
    if filled[top].sum() < 2 or filled[-1].sum() > 1:
        return len(filled)
    last_full = int(np.flatnonzero(filled.sum(axis=1) > 1)[-1])
    for row in range(last_full + 1, len(filled)):
        if grid.lines[row] - grid.lines[row - 1] > 1:
            return row
        if grid.lengths[row] == 1 and re.search(r"\s\S+\s|: ", grid.row(row)[0]):
            return row
    return len(filled)


def _lacks_corner(grid: CellGrid, top: int, end: int) -> bool:
    """Whether the header is one cell short because the rows start with their names, as R's do."""
    lengths, filled = grid.lengths[top + 1 : end], grid.filled[top + 1 : end]
    if not len(lengths) or (lengths != grid.lengths[top] + 1).any():
        return False
    if grid.filled[top, -1] or not grid.filled[top, 0] or not filled[:, 0].all():
        return False
    row_names = grid.text(np.arange(top + 1, end), np.array([0]))[:, 0]
    return len(set(row_names)) == len(row_names)


def _without_extra_rows(table: Table) -> Table:
    """Leave out a row of units, and repeats of the header."""
    n_rows, every_column = len(table.rows), np.arange(len(table.names))
    wordy = np.flatnonzero(np.isnan(table.numbers[:, np.isnan(table.numbers[-1]).argmin()]))
    wordy = wordy[np.isnan(table.numbers[wordy]).all(axis=1)]
    extra = {}

    def cells(row: int, columns: np.ndarray) -> list[str]:
        return table.cells(np.array([row]), columns)[0].tolist()

    if 0 in wordy[:1] and len(wordy) < n_rows:
        numeric = table.words.sum(axis=0) < (~np.isnan(table.numbers)).sum(axis=0)
        first = cells(0, every_column)
        labels = {first[0], *np.array(first, object)[~numeric]}
        blank = labels <= {"", "-"} and any(first[1:])
        if blank or (all(cell[:1] in "([-" for cell in first) and table.words[0, numeric].any()):
            extra[0] = "units"
    for row in wordy[table.cells(wordy, np.array([0]))[:, 0] == table.names[0]].tolist():
        if cells(row, every_column) == table.names:
            extra[row] = "the header again"
    if not extra:
        return table
    notes = [
        _skipped(table.path, table.rows[[row for row in extra if extra[row] == what]], f": {what}")
        for what in dict.fromkeys(extra.values())
    ]
    return table.take(np.delete(np.arange(n_rows), list(extra)), *notes)


def without_blank_rows(table: Table) -> Table:
    """A DataFrame, or a typed file, keeps those of the sheet that it came from."""
    if table.words[:, :1].all():
        return table
    rows = np.flatnonzero(np.isnan(table.numbers[:, :1]) & ~table.words[:, :1])
    rows = rows[(np.isnan(table.numbers[rows]) & ~table.words[rows]).all(axis=1)]
    blank = (
        rows[(table.cells(rows, np.arange(len(table.names))) == "").all(axis=1)]
        if len(rows)
        else rows
    )
    return table.take(np.delete(np.arange(len(table.rows)), blank)) if len(blank) else table


def without_footnotes(table: Table) -> Table:
    """Leave out final rows that hold only a phrase. A file matrix may end so; measurements not."""

    def filled(row: int) -> np.ndarray:
        return np.flatnonzero(table.words[row] | ~np.isnan(table.numbers[row]))

    end = len(table.rows)
    while end > 1 and len(filled(end - 1)) == 1 < len(filled(0)):
        if " " not in table.cells(np.array([end - 1]), filled(end - 1)).item():
            break
        end -= 1
    if end == len(table.rows):
        return table
    return table.take(np.arange(end), _skipped(table.path, table.rows[end:], _BELOW))


def _skipped(path: Path, lines: np.ndarray, why: str) -> str:
    numbers = listing(lines).replace("'", "")
    rows = f"row {numbers}" if len(lines) == 1 else f"{count(len(lines), 'row')} ({numbers})"
    return f"Skipped {rows} of {path.name}{why}."
