"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from retest.interfaces import (
    Cells,
    InputError,
    Reader,
    check_bytes,
    check_values,
    is_number,
    progress,
    read_bytes,
)

_MOST_ROWS, _MOST_CELLS = 2**20, 10**8  # the first is Excel's own limit
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]{1,3})([1-9]\d*):\1(\d+)"')


@dataclass(frozen=True)
class Excel(Reader):
    """The visible sheets of an Excel workbook. A formula gives its saved value."""

    name = "excel"
    suffixes = (".xlsx", ".xlsm", ".xlsx.gz")

    def read(self, path: Path) -> dict[str, Cells]:
        from openpyxl import load_workbook

        file = BytesIO(read_bytes(path))
        with ZipFile(file) as archive:
            check_bytes(path, sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),  # They concern styles and validation.
            closing(load_workbook(file, read_only=True, data_only=True)) as book,
        ):
            return {
                sheet.title: Cells(_merged_down(list(_rows(path, sheet)), sheet), "point")
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    size = characters = 0
    for number, cells in enumerate(progress(sheet.iter_rows(), f"Reading {path.name}"), 1):
        row = ["" if cell.value is None else _text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        size += len(row)
        if number > _MOST_ROWS or size > _MOST_CELLS:
            raise InputError(
                f"{path}: the sheet '{sheet.title}' spans more than {_MOST_ROWS:,} rows or "
                f"{_MOST_CELLS:,} cells, the limit. Delete stray cells, or save it as Parquet."
            )
        check_values(path, size, bytes_each=80)
        check_bytes(path, characters := characters + len("".join(row)))  # cells may share a text
        yield row


def _merged_down(rows: list[list[str]], sheet: Any) -> list[list[str]]:
    """A label that is merged down its column holds for each of those rows, as pandas means it."""
    from openpyxl.utils import column_index_from_string

    if not any("" in row and any(row) for row in rows):
        return rows
    with sheet._get_source() as source:  # A sheet that is streamed does not list its merged cells.
        ranges = _MERGED_DOWN.findall(source.read())
    filled = set()
    for letters, first, last in ranges:
        column, top = column_index_from_string(letters.decode()) - 1, int(first)
        label = "".join(rows[top - 1][column : column + 1]) if top <= len(rows) else ""
        # A decimal is no label, and a heading has no numbers to its right.
        if label and not ("." in label and is_number(label)):
            for number in range(top, min(int(last), len(rows))):
                if (number, column) in filled:
                    break
                filled.add((number, column))
                if any(map(is_number, rows[number][column + 1 :])):
                    rows[number][column] = label
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # The ID 007, stored as 7.
    return str(value)
