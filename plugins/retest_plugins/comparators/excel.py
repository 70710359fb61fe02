"""Excel workbooks."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from retest.interfaces import (
    ContentComparator,
    Criteria,
    Part,
    Raw,
    cell,
    fields,
    is_ignored,
    open_content,
    read_chunks,
)
from retest_plugins.comparators._shared import require_ends
from retest_plugins.comparators._table import SAMPLE, Row, has_header, table, text

_EMBEDDED = (
    "xl/media/",
    "xl/charts/",
    "xl/drawings/drawing",
    "xl/comments",
    "xl/embeddings/",
    "xl/vbaProject",
)


@dataclass(frozen=True)
class Excel(ContentComparator):
    """Excel: each sheet as a table of values and formulas, and pictures, charts and notes."""

    name = "excel"
    suffixes = (".xlsx", ".xlsm")
    ignores = "a workbook's dates, author, styles and order of sheets"

    def parts(self, path: Path, criteria: Criteria) -> Iterator[Part]:
        self.check(path)
        with (
            open_content(path) as stream,
            closing(_workbook(stream, False)) as formulas,
            ZipFile(stream) as archive,
            ExitStack() as later,
        ):
            values = cache(lambda: later.enter_context(closing(_workbook(stream, True))))
            defined = {name: one.value for name, one in formulas.defined_names.items()}
            yield fields("defined names", defined, criteria)
            for name in sorted(sheet.title for sheet in formulas.worksheets):
                if not is_ignored(name, criteria.ignore_keys):
                    rows = _rows(formulas[name], _results(values, name))
                    sample = list(islice(rows, SAMPLE))
                    named = has_header(sample, criteria)
                    header = [text(value) for value in sample.pop(0)] if named else None
                    # A row key that is meant for another sheet is no mistake.
                    fits = set(criteria.row_key) <= set(header or ())
                    own = criteria if fits else replace(criteria, row_key=())
                    records = table(f"sheet {name}", header, chain(sample, rows), own)
                    yield replace(records, printed=False)
            for name in sorted(name for name in archive.namelist() if name.startswith(_EMBEDDED)):
                with archive.open(name) as member:
                    yield Raw(name, read_chunks(member))

    def check(self, path: Path) -> None:
        require_ends(path, b"PK", b"PK\5\6", 1024, followed_by=18)


def _workbook(stream: IO[bytes], values: bool) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles that it would not write back
        return load_workbook(stream, read_only=True, data_only=values)


def _cells(sheet: Any, **options: bool) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return sheet.iter_rows(**options)


def _results(values: Callable[[], Any], sheet: str) -> Iterator[Any]:
    """The workbook is loaded again for them, but only if a formula turns up."""
    yield from _cells(values()[sheet], values_only=True)


def _rows(formulas: Any, results: Iterator[Any]) -> Iterator[Row]:
    """Without the empty cells and rows at the ends."""
    n_read = n_empty = 0
    for number, row in enumerate(_cells(formulas), 1):
        cells = [b"" if one.value is None else cell(one.value) for one in row]
        if places := [i for i, one in enumerate(row) if one.data_type == "f"]:
            result, n_read = next(islice(results, number - n_read - 1, None)), number
            for i in places:
                formula = row[i].value
                formula = formula if isinstance(formula, str) else sorted(vars(formula).items())
                cells[i] = b"%s gives %s" % (cell(formula), cell(result[i]))
        while cells and not cells[-1]:
            cells.pop()
        n_empty += 1
        if cells:
            yield from [[b""]] * (n_empty - 1) + [cells]
            n_empty = 0
