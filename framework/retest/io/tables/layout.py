"""Finds the table among rows as people lay them out: titles, headers, blanks and footers."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from retest.data.names import plain
from retest.interfaces import Cells, check_values
from retest.io.tables.numbers import MISSING, Mark, parse_numbers
from retest.io.tables.table import Table, empty_file
from retest.utils.text import count, is_number, listing, unescape_cell

_TOP_ROWS, _TOP_COLUMNS = 60, 40
_BATCH = 2**15
_BELOW = ", below the table"
TOTAL = re.compile(r"(Grand [Tt]otal|Totals?|Average|Mean|GRAND TOTAL|TOTALS?|AVERAGE|MEAN):?")
_SUMMARY = re.compile(r"(totals?|sum|mean|average|avg|median|sd|std|stdev|min|max)[.:]?", re.I)


class _Grid:
    """Trimmed cells without blank rows and columns. Short rows read as if padded."""

    def __init__(self, path: Path, rows: Iterable[Sequence[str]]) -> None:
        chunks, lengths, size = [], [], 0
        batch: list[str] = []
        for row in rows:
            batch += row
            lengths.append(len(row))
            if len(batch) > _BATCH:
                chunks.append(_trimmed(batch))
                batch = []
                check_values(path, size := size + len(chunks[-1]), bytes_each=32)
        chunks.append(_trimmed([*batch, ""]))
        self._flat = pa.concat_arrays(chunks)
        all_lengths = np.array(lengths, int)
        rows_in_use = np.flatnonzero(all_lengths)
        self.lengths = all_lengths[rows_in_use]
        width = int(self.lengths.max(initial=0))
        check_values(path, len(rows_in_use) * width, bytes_each=48)
        filled = np.zeros((len(rows_in_use), width), bool)
        sizes = pc.binary_length(self._flat).to_numpy()[:-1]
        filled[np.arange(width) < self.lengths[:, None]] = sizes > 0
        kept = filled.any(axis=1)
        self._starts = (np.cumsum(self.lengths) - self.lengths)[kept]
        self._columns = np.flatnonzero(filled.any(axis=0))
        self.lines = rows_in_use[kept] + 1
        self.lengths = self.lengths[kept]
        self.filled = filled[kept][:, self._columns]

    def by_column(self, rows: np.ndarray, columns: np.ndarray) -> pa.Array:
        places = self._columns[columns][:, None]
        index = places + self._starts[rows]
        index[places >= self.lengths[rows]] = len(self._flat) - 1
        return self._flat.take(index.ravel())

    def text(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        flat = self.by_column(rows, columns)
        cells = flat.to_numpy(zero_copy_only=False)
        for place in np.flatnonzero(pc.starts_with(flat, "'").to_numpy(zero_copy_only=False)):
            cells[place] = unescape_cell(cells[place])
        return cells.reshape(len(columns), len(rows)).T

    def row(self, row: int) -> list[str]:
        return self.text(np.array([row]), np.arange(self.filled.shape[1])).ravel().tolist()


def _trimmed(cells: list[str]) -> pa.Array:
    array = pa.array(cells, pa.large_string())
    # As signed bytes, whatever could be white space is at most 32.
    has_spaces = np.frombuffer(array.buffers()[2], np.int8).min(initial=127) <= 32
    return pc.utf8_trim_whitespace(array) if has_spaces else array


def table_of_cells(
    path: Path, cells: Cells, decimal: Mark = None, header: bool | None = None
) -> Table:
    """The table in these rows. With `header=None`, the cells say whether there is one."""
    grid = _Grid(path, cells.rows)
    if not len(grid.lines):
        raise empty_file(path)
    top, evident = _top_row(grid)
    end = _end(grid, top)
    columns = np.flatnonzero(grid.filled[top:end].any(axis=0))
    first = grid.row(top)
    if _lacks_corner(grid, top, end):
        first, evident = ["", *first[:-1]], True
    names = [first[column] for column in columns]
    names[0] = names[0].removeprefix("# ")

    rows = np.arange(top, end)
    rows = rows[1:] if evident and header is not False else rows
    numbers, words = parse_numbers(
        grid.by_column(rows, columns), len(columns), cells.decimal, decimal
    )
    if not evident:
        numeric = ~words.any(axis=0)
        evident = numbered_header(numbers[:80, numeric], len(numbers)) or bool(
            header and words[0].any()
        )
    has_header = evident and header is not False
    skipped = {", above the table": grid.lines[:top], _BELOW: grid.lines[end:]}
    body = slice(int(has_header and top in rows[:1]), None)
    table = Table(
        path,
        names if has_header else [""] * len(columns),
        grid.lines[rows[body]],
        numbers[body],
        words[body],
        lambda wanted, places: grid.text(rows[body][wanted], columns[places]),
        has_header,
        tuple(_skipped(path, lines, why) for why, lines in skipped.items() if len(lines)),
    )
    return _without_extra_rows(table) if has_header and len(table.rows) > 1 else table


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


def _top_row(grid: _Grid) -> tuple[int, bool]:
    """The table's first row, and whether it is evidently a header."""
    filled = grid.filled[:_TOP_ROWS].sum(axis=1)
    usual = (grid.filled.sum(axis=0) > min(1, len(grid.lines) - 1)).sum()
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


def _end(grid: _Grid, top: int) -> int:
    """Where the notes under the table start: lone cells that are set apart or lack separators."""
    filled = grid.filled.sum(axis=1)
    if filled[top] < 2:
        return len(filled)
    last_full = int(np.flatnonzero(filled > 1)[-1])
    for row in range(last_full + 1, len(filled)):
        if grid.lines[row] - grid.lines[row - 1] > 1:
            return row
        if grid.lengths[row] == 1 and re.search(r"\s\S+\s|: ", grid.row(row)[0]):
            return row
    return len(filled)


def _lacks_corner(grid: _Grid, top: int, end: int) -> bool:
    """Whether the header is one cell short because the rows start with their names, as R's do."""
    lengths, filled = grid.lengths[top + 1 : end], grid.filled[top + 1 : end]
    if not len(lengths) or (lengths != grid.lengths[top] + 1).any():
        return False
    if grid.filled[top, -1] or not grid.filled[top, 0] or not filled[:, 0].all():
        return False
    row_names = grid.text(np.arange(top + 1, end), np.array([0]))[:, 0]
    return len(set(row_names)) == len(row_names)


def _without_extra_rows(table: Table) -> Table:
    """Leave out a row of units, repeats of the header, and totals."""
    n_rows, every_column = len(table.rows), np.arange(len(table.names))
    has_numbers = ~np.isnan(table.numbers).all(axis=1)
    numeric = table.words.sum(axis=0) < (~np.isnan(table.numbers)).sum(axis=0)
    extra = {}

    def cells(row: int, columns: np.ndarray) -> list[str]:
        return table.cells(np.array([row]), columns)[0].tolist()

    if not has_numbers[0] and has_numbers.any():
        first = cells(0, every_column)
        labels = {first[0], *np.array(first, object)[~numeric]}
        blank = labels <= {"", "-"} and any(first[1:])
        if blank or (all(cell[:1] in "([-" for cell in first) and table.words[0, numeric].any()):
            extra[0] = "units"
    for row in np.flatnonzero(table.text(0) == table.names[0]).tolist():
        if not has_numbers[row] and cells(row, every_column) == table.names:
            extra[row] = "the header again"
    first_summary, labels_below = n_rows, list[str]()
    while first_summary > 2 and table.words[first_summary - 1].any():
        (label,) = cells(first_summary - 1, every_column[table.words[first_summary - 1]][:1])
        if not (_SUMMARY.fullmatch(label) or TOTAL.fullmatch(label)):
            break
        first_summary, labels_below = first_summary - 1, [label, *labels_below]
    for row, label in enumerate(labels_below, first_summary):
        above = table.numbers[:first_summary]
        # A file may be called 'total', and sums of 0s and 1s agree by chance.
        is_file = plain(table.names[0]) == "file"
        is_total = TOTAL.fullmatch(label) and labels_below.count(label) == 1  # else it is a subject
        if is_total or (not is_file and _sums_up(table.numbers[row], above)):
            extra[row] = f"'{label}'"
    if not extra:
        return table
    notes = [
        _skipped(table.path, table.rows[[row for row in extra if extra[row] == what]], f": {what}")
        for what in dict.fromkeys(extra.values())
    ]
    return table.take(np.delete(np.arange(n_rows), list(extra)), *notes)


def without_footnotes(table: Table) -> Table:
    """Leave out final rows that hold only a phrase. A file matrix may end so; measurements not."""
    filled = table.words | ~np.isnan(table.numbers)
    end = len(filled)
    while end > 1 and filled[end - 1].sum() == 1 < filled[0].sum():
        if " " not in table.cells(np.array([end - 1]), np.flatnonzero(filled[end - 1])).item():
            break
        end -= 1
    if end == len(filled):
        return table
    return table.take(np.arange(end), _skipped(table.path, table.rows[end:], _BELOW))


def _sums_up(row: np.ndarray, above: np.ndarray) -> bool:
    """Whether the row is a summary of those above, and not a subject with the initials SD."""
    given = ~np.isnan(row) & ((~np.isnan(above)).sum(axis=0) > 1)
    row, above = row[given], above[:, given]
    summaries = [
        f(above, axis=0) for f in (np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax)
    ]
    summaries += [np.nanstd(above, axis=0, ddof=ddof) for ddof in (0, 1)]
    return bool(given.any()) and any(np.allclose(row, s, 0.005, 0.005) for s in summaries)


def _skipped(path: Path, lines: np.ndarray, why: str) -> str:
    numbers = listing(lines).replace("'", "")
    rows = f"row {numbers}" if len(lines) == 1 else f"{count(len(lines), 'row')} ({numbers})"
    return f"Skipped {rows} of {path.name}{why}."
